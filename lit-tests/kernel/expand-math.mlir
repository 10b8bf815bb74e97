// RUN: gaia-opt %s --verify-numerics --kernel-expand-math -o %t
// RUN: FileCheck %s < %t
// RUN: not grep -E 'kernel.(exp|log|sigmoid|tanh|div)"' %t

// CHECK: "kernel.shift"{{.*}} {by = 23}
// CHECK: "kernel.recip"
// CHECK: "kernel.shift"{{.*}} {by = -23}
// CHECK: "kernel.select"
!s = !kernel.stream<f32>
!v = vector<5xf32>
func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> {
  %p = "kernel.input"(%x) {offset = 0, count = 5, wire = 5} : (tensor<5xf32>) -> !s
  %k = "kernel.program"(%p) ({
  ^bb0(%in: !s, %out: !s):
    %0 = "kernel.get"(%in) {lanes = 5} : (!s) -> !v
    %1 = "kernel.tanh"(%0) : (!v) -> !v
    %2 = "kernel.sigmoid"(%1) : (!v) -> !v
    %3 = "kernel.log"(%2) : (!v) -> !v
    %4 = "kernel.exp"(%3) : (!v) -> !v
    %5 = "kernel.div"(%0, %4) : (!v, !v) -> !v
    "kernel.put"(%5, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "kernel.output"(%k) {shape = [5], ports = [{offset = 0, count = 5, wire = 5}]} : (!s) -> tensor<5xf32>
  return %y : tensor<5xf32>
}
