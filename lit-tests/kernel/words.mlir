// RUN: gaia-opt %s --convert-kernel-to-aie1 --aie1-place -o %t
// RUN: FileCheck %s < %t
// RUN: gaia-opt %t --aie1-print-timing=bundles=true -o /dev/null 2>&1 | FileCheck %s --check-prefix=TIME
// RUN: rm -rf %t.d && gaia-translate --emit-adf %t -o %t.d && cat %t.d/kernels/*.cpp | FileCheck %s --check-prefix=CXX

// Words live in scalar registers, across trips too. A small constant is a move, and a large one a load.
// CHECK: "aie1.buffer"{{.*}}integers = true
// CHECK: "aie1.load"
// CHECK: "aie1.less_picked"{{.*}} i32, i32) -> i32
// CHECK: "aie1.for"
// CHECK-NEXT: index, %{{.*}}: i32)
// CHECK: "aie1.immediate"() {value = 28}
// CHECK: "aie1.lookup"{{.*}} : (memref<8xi32>, i32) -> i32
// CHECK: "aie1.mask"
// CHECK: "aie1.select"

// A lookup is a pointer add and a load, which with the ALU's cycle make a trip of 11.
// TIME: VEC {{v[0-9]+}} = cmp
// TIME: loop of 3: {{.*}} II 11
// TIME: ALU [[BYTES:v[0-9]+]] = alu
// TIME-NEXT: MV0 [[POINTER:v[0-9]+]] = padd [[BYTES]]
// TIME-NEXT: load [[POINTER]]

// CXX: ::lt16(::aie::concat({{.*}}), 0, 0x76543210, 0xfedcba98, ::aie::concat({{.*}}), 0, {{[a-z_0-9]+}}, {{[a-z_0-9]+}});
// CXX: = *(const int32*)((const char*)(scratch_buffer) + {{[a-z_0-9]+}});
// CXX: ::clb(uint32(
// CXX: ::aie::mask<8>::from_uint32(
func.func @model(%arg: tensor<8xf32>) -> tensor<8xf32> {
  %port = "kernel.input"(%arg) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !kernel.stream<f32>
  %result = "kernel.program"(%port) ({
  ^bb0(%in: !kernel.stream<f32>, %out: !kernel.stream<f32>):
    %keys = "kernel.buffer"() {integers = true, size = 8} : () -> memref<8xi32>
    %x = "kernel.get"(%in) {lanes = 8} : (!kernel.stream<f32>) -> vector<8xf32>
    %bits = "kernel.bitcast"(%x) : (vector<8xf32>) -> vector<8xi32>
    "kernel.store"(%bits, %keys) {offset = 0} : (vector<8xi32>, memref<8xi32>) -> ()
    %picks = "kernel.constant"() {value = dense<19088743> : tensor<1xi32>} : () -> vector<1xi32>
    %less = "kernel.less_picked"(%bits, %bits, %bits, %bits, %picks, %picks) : (vector<8xi32>, vector<8xi32>, vector<8xi32>, vector<8xi32>, vector<1xi32>, vector<1xi32>) -> vector<1xi32>
    %last = "kernel.for"(%less) ({
    ^bb0(%trip: index, %word: vector<1xi32>):
      %range = "kernel.constant"() {value = dense<28> : tensor<1xi32>} : () -> vector<1xi32>
      %bytes = "kernel.word_and"(%word, %range) : (vector<1xi32>, vector<1xi32>) -> vector<1xi32>
      %next = "kernel.lookup"(%keys, %bytes) {lanes = 1, offset = 0} : (memref<8xi32>, vector<1xi32>) -> vector<1xi32>
      "kernel.yield"(%next) : (vector<1xi32>) -> ()
    }) {count = 3} : (vector<1xi32>) -> vector<1xi32>
    %zeros = "kernel.word_clz"(%last) : (vector<1xi32>) -> vector<1xi32>
    %mask = "kernel.mask"(%zeros) : (vector<1xi32>) -> vector<8xi1>
    %minus = "kernel.neg"(%x) : (vector<8xf32>) -> vector<8xf32>
    %y = "kernel.select"(%mask, %minus, %x) : (vector<8xi1>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
    "kernel.put"(%y, %out) : (vector<8xf32>, !kernel.stream<f32>) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "words"} : (!kernel.stream<f32>) -> !kernel.stream<f32>
  %y = "kernel.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!kernel.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
