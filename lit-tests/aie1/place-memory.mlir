// RUN: gaia-opt %s --aie1-place --split-input-file | FileCheck %s

// Arrays that are touched together get a bank each, and so do the halves of a window.
// CHECK: "aie1.buffer"() {address = 0, size = 64}
// CHECK: "aie1.buffer"() {address = 8192, size = 32}
// CHECK: stack_address = 31456, stack_bytes = 1024, tile = [29, 0], window_addresses = [16384, 24576]
!s = !aie1.stream<f32>
!w = !aie1.window<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !w
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: memref<8xf32>, %out0: !s):
    %a = "aie1.buffer"() {size = 64} : () -> memref<64xf32>
    %b = "aie1.buffer"() {size = 32} : () -> memref<32xf32>
    %v0 = "aie1.load_v"(%in0) {offset = 0, lanes = 8} : (memref<8xf32>) -> !v
    "aie1.store_v"(%v0, %a) {offset = 0, lanes = 8} : (!v, memref<64xf32>) -> ()
    "aie1.store_v"(%v0, %b) {offset = 0, lanes = 8} : (!v, memref<32xf32>) -> ()
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!w) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// The three buffers do not fit, so the two that are never live together become one.
// CHECK: %[[SHARED:.*]] = "aie1.buffer"() {address = 0, size = 4000}
// CHECK-NEXT: %[[OWN:.*]] = "aie1.buffer"() {address = {{.*}}, size = 2000}
// CHECK-NOT: aie1.buffer
// CHECK: "aie1.store_v"(%{{.*}}, %[[SHARED]])
// CHECK-NEXT: "aie1.store_v"(%{{.*}}, %[[OWN]])
// CHECK-NEXT: "aie1.store_v"(%{{.*}}, %[[SHARED]])
// CHECK-NEXT: "aie1.store_v"(%{{.*}}, %[[SHARED]])
!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %a = "aie1.buffer"() {size = 3000} : () -> memref<3000xf32>
    %b = "aie1.buffer"() {size = 4000} : () -> memref<4000xf32>
    %c = "aie1.buffer"() {size = 2000} : () -> memref<2000xf32>
    "aie1.store_v"(%v0, %a) {offset = 0, lanes = 8} : (!v, memref<3000xf32>) -> ()
    "aie1.store_v"(%v0, %c) {offset = 0, lanes = 8} : (!v, memref<2000xf32>) -> ()
    "aie1.store_v"(%v0, %a) {offset = 0, lanes = 8} : (!v, memref<3000xf32>) -> ()
    "aie1.store_v"(%v0, %b) {offset = 0, lanes = 8} : (!v, memref<4000xf32>) -> ()
    "aie1.store_v"(%v0, %c) {offset = 0, lanes = 8} : (!v, memref<2000xf32>) -> ()
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// A buffer of integers shares only with its like, though the one of floats is free too.
// CHECK: %[[FLOATS:.*]] = "aie1.buffer"() {{.*}}memref<4000xf32>
// CHECK-NEXT: %[[WORDS:.*]] = "aie1.buffer"() {{.*}}memref<3000xi32>
// CHECK-NOT: aie1.buffer
// CHECK: "aie1.store_v"(%{{.*}}, %[[FLOATS]])
// CHECK-NEXT: "aie1.store_v"(%{{.*}}, %[[WORDS]])
// CHECK-NEXT: "aie1.store_v"(%{{.*}}, %[[WORDS]])
!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %w = "aie1.cast"(%v) : (!v) -> vector<8xi32>
    %a = "aie1.buffer"() {size = 4000} : () -> memref<4000xf32>
    %b = "aie1.buffer"() {size = 3000, integers = true} : () -> memref<3000xi32>
    %c = "aie1.buffer"() {size = 2000, integers = true} : () -> memref<2000xi32>
    "aie1.store_v"(%v, %a) {offset = 0, lanes = 8} : (!v, memref<4000xf32>) -> ()
    "aie1.store_v"(%w, %b) {offset = 0, lanes = 8} : (vector<8xi32>, memref<3000xi32>) -> ()
    "aie1.store_v"(%w, %c) {offset = 0, lanes = 8} : (vector<8xi32>, memref<2000xi32>) -> ()
    "aie1.write_v"(%v, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
