// RUN: gaia-opt %s --split-input-file --aie1-print-timing -o /dev/null 2>&1 | FileCheck %s

// Two accumulators keep the vector unit full.
// CHECK-LABEL: kernel 'two accumulators': busy 181, stalled 75, code 1740 bytes, spills 0 bytes
// CHECK: loop of 8: 142 cycles, II 16, stages 2, bound by the vector unit
func.func @model(%x: tensor<64xf32>) -> tensor<16xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %weights = "aie1.buffer"() {size = 1024} : () -> memref<1024xf32>
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %sum0, %sum1 = "aie1.for"(%zero, %zero) ({
    ^bb0(%i: index, %in0: vector<8xf32>, %in1: vector<8xf32>):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      %out0, %out1 = "timing.unrolled"(%in0, %in1) ({
      ^bb0(%k: index, %acc0: vector<8xf32>, %acc1: vector<8xf32>):
        %w0 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 0, strides = [128, 16]} : (memref<1024xf32>, index, index) -> vector<8xf32>
        %next0 = "aie1.fpmac"(%acc0, %w0, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w1 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 8, strides = [128, 16]} : (memref<1024xf32>, index, index) -> vector<8xf32>
        %next1 = "aie1.fpmac"(%acc1, %w1, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%next0, %next1) : (vector<8xf32>, vector<8xf32>) -> ()
      }) {count = 8} : (vector<8xf32>, vector<8xf32>) -> (vector<8xf32>, vector<8xf32>)
      "aie1.yield"(%out0, %out1) : (vector<8xf32>, vector<8xf32>) -> ()
    }) {count = 8} : (vector<8xf32>, vector<8xf32>) -> (vector<8xf32>, vector<8xf32>)
    "aie1.write_v"(%sum0, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%sum1, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "two accumulators"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 16, offset = 0, wire = 16}], shape = [16]} : (!aie1.stream<f32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// One takes a term every second cycle.
// CHECK-LABEL: kernel 'one accumulator'
// CHECK: II 16, stages 2, bound by a carried value
func.func @model(%x: tensor<64xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %weights = "aie1.buffer"() {size = 512} : () -> memref<512xf32>
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %sum0 = "aie1.for"(%zero) ({
    ^bb0(%i: index, %in0: vector<8xf32>):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      %out0 = "timing.unrolled"(%in0) ({
      ^bb0(%k: index, %acc0: vector<8xf32>):
        %w0 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 0, strides = [64, 8]} : (memref<512xf32>, index, index) -> vector<8xf32>
        %next0 = "aie1.fpmac"(%acc0, %w0, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%next0) : (vector<8xf32>) -> ()
      }) {count = 8} : (vector<8xf32>) -> (vector<8xf32>)
      "aie1.yield"(%out0) : (vector<8xf32>) -> ()
    }) {count = 8} : (vector<8xf32>) -> (vector<8xf32>)
    "aie1.write_v"(%sum0, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "one accumulator"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Five do not fit the four registers of float results.
// CHECK-LABEL: kernel 'five accumulators': {{.*}} spills {{[1-9][0-9]*}} bytes
// CHECK: II {{[5-9][0-9]}},
func.func @model(%x: tensor<64xf32>) -> tensor<40xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %weights = "aie1.buffer"() {size = 2560} : () -> memref<2560xf32>
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %sum0, %sum1, %sum2, %sum3, %sum4 = "aie1.for"(%zero, %zero, %zero, %zero, %zero) ({
    ^bb0(%i: index, %in0: vector<8xf32>, %in1: vector<8xf32>, %in2: vector<8xf32>, %in3: vector<8xf32>, %in4: vector<8xf32>):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      %out0, %out1, %out2, %out3, %out4 = "timing.unrolled"(%in0, %in1, %in2, %in3, %in4) ({
      ^bb0(%k: index, %acc0: vector<8xf32>, %acc1: vector<8xf32>, %acc2: vector<8xf32>, %acc3: vector<8xf32>, %acc4: vector<8xf32>):
        %w0 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 0, strides = [320, 40]} : (memref<2560xf32>, index, index) -> vector<8xf32>
        %next0 = "aie1.fpmac"(%acc0, %w0, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w1 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 8, strides = [320, 40]} : (memref<2560xf32>, index, index) -> vector<8xf32>
        %next1 = "aie1.fpmac"(%acc1, %w1, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w2 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 16, strides = [320, 40]} : (memref<2560xf32>, index, index) -> vector<8xf32>
        %next2 = "aie1.fpmac"(%acc2, %w2, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w3 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 24, strides = [320, 40]} : (memref<2560xf32>, index, index) -> vector<8xf32>
        %next3 = "aie1.fpmac"(%acc3, %w3, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w4 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 32, strides = [320, 40]} : (memref<2560xf32>, index, index) -> vector<8xf32>
        %next4 = "aie1.fpmac"(%acc4, %w4, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%next0, %next1, %next2, %next3, %next4) : (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>) -> ()
      }) {count = 8} : (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>) -> (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>)
      "aie1.yield"(%out0, %out1, %out2, %out3, %out4) : (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>) -> ()
    }) {count = 8} : (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>) -> (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>)
    "aie1.write_v"(%sum0, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%sum1, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%sum2, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%sum3, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.write_v"(%sum4, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "five accumulators"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 40, offset = 0, wire = 40}], shape = [40]} : (!aie1.stream<f32>) -> tensor<40xf32>
  return %y : tensor<40xf32>
}

// -----

// A sum holds its register from its first term until it is stored.
// CHECK-LABEL: kernel 'sums in memory'
// CHECK: II 22, stages 2, bound by the life of a value in its register
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %weights = "aie1.buffer"() {address = 0, size = 512} : () -> memref<512xf32>
    %sums = "aie1.buffer"() {address = 8192, size = 64} : () -> memref<64xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %old0 = "aie1.load_v"(%sums, %i) {lanes = 8, offset = 0, strides = [16]} : (memref<64xf32>, index) -> vector<8xf32>
      %old1 = "aie1.load_v"(%sums, %i) {lanes = 8, offset = 8, strides = [16]} : (memref<64xf32>, index) -> vector<8xf32>
      %new0, %new1 = "timing.unrolled"(%old0, %old1) ({
      ^bb0(%k: index, %acc0: vector<8xf32>, %acc1: vector<8xf32>):
        %w0 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 0, strides = [128, 16]} : (memref<512xf32>, index, index) -> vector<8xf32>
        %next0 = "aie1.fpmac"(%acc0, %w0, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        %w1 = "aie1.load_v"(%weights, %i, %k) {lanes = 8, offset = 8, strides = [128, 16]} : (memref<512xf32>, index, index) -> vector<8xf32>
        %next1 = "aie1.fpmac"(%acc1, %w1, %v) {zoffsets = 0} : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%next0, %next1) : (vector<8xf32>, vector<8xf32>) -> ()
      }) {count = 8} : (vector<8xf32>, vector<8xf32>) -> (vector<8xf32>, vector<8xf32>)
      "aie1.store_v"(%new0, %sums, %i) {lanes = 8, offset = 0, strides = [16]} : (vector<8xf32>, memref<64xf32>, index) -> ()
      "aie1.store_v"(%new1, %sums, %i) {lanes = 8, offset = 8, strides = [16]} : (vector<8xf32>, memref<64xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "sums in memory"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// The trips of a long dependent body are not interleaved.
// CHECK-LABEL: kernel 'powers'
// CHECK: II 22, {{.*}} bound by a long chain of float operations
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %factors = "aie1.buffer"() {size = 32} : () -> memref<32xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      %power = "timing.unrolled"(%v) ({
      ^bb0(%k: index, %p: vector<8xf32>):
        %c = "aie1.load_v"(%factors, %k) {lanes = 8, offset = 0, strides = [8]} : (memref<32xf32>, index) -> vector<8xf32>
        %next = "aie1.fpmul"(%p, %c) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%next) : (vector<8xf32>) -> ()
      }) {count = 4} : (vector<8xf32>) -> (vector<8xf32>)
      "aie1.write_v"(%power, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "powers"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.stream<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// Each trip loads what the one before stored.
// CHECK-LABEL: kernel 'running sum'
// CHECK: II 16, stages 1, bound by a dependence through memory
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %sums = "aie1.buffer"() {size = 80} : () -> memref<80xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %old = "aie1.load_v"(%sums, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<80xf32>, index) -> vector<8xf32>
      %sum = "aie1.fpadd"(%old, %v) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.store_v"(%sum, %sums, %i) {lanes = 8, offset = 8, strides = [8]} : (vector<8xf32>, memref<80xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "running sum"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Two loads in a cycle stall if their arrays share a bank.
// CHECK-LABEL: kernel 'one bank'
// CHECK: loop of 32: 94 cycles, II 1, {{.*}}, bank conflicts 1
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %a = "aie1.buffer"() {address = 0, size = 256} : () -> memref<256xf32>
    %b = "aie1.buffer"() {address = 1024, size = 256} : () -> memref<256xf32>
    %c = "aie1.buffer"() {address = 16384, size = 256} : () -> memref<256xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %u = "aie1.load_v"(%a, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<256xf32>, index) -> vector<8xf32>
      %w = "aie1.load_v"(%b, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<256xf32>, index) -> vector<8xf32>
      %p = "aie1.fpmul"(%u, %w) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.store_v"(%p, %c, %i) {lanes = 8, offset = 0, strides = [8]} : (vector<8xf32>, memref<256xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 32} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "one bank"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: kernel 'two banks'
// CHECK: loop of 32: 47 cycles, II 1, stages 16, bound by the vector unit{{$}}
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %a = "aie1.buffer"() {address = 0, size = 256} : () -> memref<256xf32>
    %b = "aie1.buffer"() {address = 8192, size = 256} : () -> memref<256xf32>
    %c = "aie1.buffer"() {address = 16384, size = 256} : () -> memref<256xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %u = "aie1.load_v"(%a, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<256xf32>, index) -> vector<8xf32>
      %w = "aie1.load_v"(%b, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<256xf32>, index) -> vector<8xf32>
      %p = "aie1.fpmul"(%u, %w) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.store_v"(%p, %c, %i) {lanes = 8, offset = 0, strides = [8]} : (vector<8xf32>, memref<256xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 32} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "two banks"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// An outer loop pays for the set-up of the inner one, but for what its fill hides, and for its own branch.
// CHECK-LABEL: kernel 'nest'
// CHECK-NEXT: outer loop of 4: 108 cycles
// CHECK-NEXT: block: 3 cycles
// CHECK-NEXT: loop of 2: 18 cycles, II 8, stages 2, bound by a port
// CHECK-NEXT: block: 6 cycles
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.for"() ({
      ^bb0(%j: index):
        %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
        "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
        "aie1.yield"() : () -> ()
      }) {count = 2} : () -> ()
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "nest"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.stream<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
