// RUN: gaia-opt %s --verify-numerics --kernel-simplify | FileCheck %s

// The first store is forwarded and dropped. The second is read in a loop, so it stays.
// CHECK: %[[BUFFER:[0-9]+]] = "kernel.buffer"
// CHECK-NEXT: %[[X:[0-9]+]] = "kernel.get"
// CHECK-NEXT: %[[PICKED:[0-9]+]] = "kernel.shuffle"(%[[X]]) {picks = [6, 6, 7, 7]}
// CHECK-NEXT: %[[SIX:[0-9]+]] = "kernel.constant"() {value = dense<6.0>
// CHECK-NEXT: %[[PRODUCT:[0-9]+]] = "kernel.mul"(%[[PICKED]], %[[SIX]])
// CHECK-NEXT: "kernel.store"(%[[PRODUCT]], %[[BUFFER]]) {offset = 8}
// CHECK-NEXT: "kernel.for"
// CHECK: "kernel.load"
!s = !kernel.stream<f32>
!v = vector<8xf32>
!h = vector<4xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "kernel.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "kernel.program"(%p) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 12} : () -> memref<12xf32>
    %0 = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    "kernel.store"(%0, %m) {offset = 0} : (!v, memref<12xf32>) -> ()
    %1 = "kernel.load"(%m) {offset = 0, lanes = 8} : (memref<12xf32>) -> !v
    %2 = "kernel.shuffle"(%1) {picks = [4, 5, 6, 7]} : (!v) -> !h
    %3 = "kernel.shuffle"(%2) {picks = [2, 2, 3, 3]} : (!h) -> !h
    %three = "kernel.constant"() {value = dense<3.0> : tensor<4xf32>} : () -> !h
    %six = "kernel.add"(%three, %three) : (!h, !h) -> !h
    %zero = "kernel.constant"() {value = dense<-0.0> : tensor<4xf32>} : () -> !h
    %4 = "kernel.mul"(%3, %six) : (!h, !h) -> !h
    %5 = "kernel.add"(%zero, %4) : (!h, !h) -> !h
    "kernel.store"(%5, %m) {offset = 8} : (!h, memref<12xf32>) -> ()
    "kernel.for"() ({
    ^bb0(%i: index):
      %6 = "kernel.load"(%m) {offset = 8, lanes = 4} : (memref<12xf32>) -> !h
      "kernel.put"(%6, %out) : (!h, !s) -> ()
      "kernel.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "kernel.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
