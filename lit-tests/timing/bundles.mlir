// RUN: gaia-opt %s --split-input-file --aie1-print-timing=bundles=true -o /dev/null 2>&1 | FileCheck %s

// The pointer, the mode and the offsets take two long moves each, and the start lane a move.
// Loads and reads come just in time. An accumulator waits 2 cycles; a Z operand waits 7 and a move.
// CHECK-LABEL: kernel 'block'
// CHECK-NEXT: block: 33 cycles
// CHECK-NEXT: 1: MV0 v2 = constant
// CHECK-NEXT: 2: MV0 v3 = constant
// CHECK-NEXT: 3: LDA v4 = load array0[0] | MV0 v5 = constant
// CHECK-NEXT: 4: MV1 v0 = get port0
// CHECK-NEXT: 5: LDA v11 = load array0[8] | MV0 v6 = constant
// CHECK-NEXT: 6: MV0 v7 = constant
// CHECK-NEXT: 7: MV0 v8 = constant
// CHECK-NEXT: 10: MV0 v9 = move | MV1 v1 = get v0, port0
// CHECK-NEXT: 11: VEC v10 = fpmul v4, v1, v9
// CHECK-NEXT: 13: LDA v13 = load array0[16] | VEC v12 = fpmac v10, v11, v1, v9
// CHECK-NEXT: 20: MV0 v14 = move v12
// CHECK-NEXT: 21: VEC v15 = fpmul v13, v14, v9
// CHECK-NEXT: 28: MV1 put v15, port1
// CHECK-NEXT: 32: MV1 put v15, port1
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %weights = "aie1.buffer"() {size = 24} : () -> memref<24xf32>
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %w0 = "aie1.load_v"(%weights) {lanes = 8, offset = 0} : (memref<24xf32>) -> vector<8xf32>
    %a = "aie1.fpmul"(%w0, %v) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
    %w1 = "aie1.load_v"(%weights) {lanes = 8, offset = 8} : (memref<24xf32>) -> vector<8xf32>
    %b = "aie1.fpmac"(%a, %w1, %v) : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
    %w2 = "aie1.load_v"(%weights) {lanes = 8, offset = 16} : (memref<24xf32>) -> vector<8xf32>
    %c = "aie1.fpmul"(%w2, %b) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
    "aie1.write_v"(%c, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "block"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Ten vectors do not fit eight registers.
// CHECK-LABEL: kernel 'reverse': {{.*}} spills 64 bytes
// CHECK: ST store v1, array0[0]
// CHECK: LDA [[FIRST:v[0-9]+]] = load array0[0]
// CHECK: put [[FIRST]], port1
func.func @model(%x: tensor<80xf32>) -> tensor<80xf32> {
  %port = "aie1.input"(%x) {count = 80, offset = 0, wire = 80} : (tensor<80xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v0 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v1 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v2 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v3 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v4 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v5 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v6 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v7 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v8 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %v9 = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.write_v"(%v9, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v8, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v7, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v6, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v5, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v4, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v3, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v2, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v1, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%v0, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "reverse"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 80, offset = 0, wire = 80}], shape = [80]} : (!aie1.stream<f32>) -> tensor<80xf32>
  return %y : tensor<80xf32>
}
