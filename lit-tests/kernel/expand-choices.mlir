// RUN: gaia-opt %s --verify-numerics --kernel-expand-math --kernel-simplify -o %t
// RUN: FileCheck %s < %t
// RUN: not grep -E 'kernel.(less|when|unless|r?sqrt|erf|softplus|round)"' %t

// A comparison and its two branches are one select.
// CHECK: [[MASK:%[0-9]+]] = "kernel.compare"
// CHECK-NEXT: [[CHOSEN:%[0-9]+]] = "kernel.select"([[MASK]],
// CHECK-NEXT: "kernel.put"([[CHOSEN]],
// CHECK: "kernel.shift"{{.*}} {by = -1}
!s = !kernel.stream<f32>
!v = vector<4xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "kernel.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "kernel.program"(%p) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 4} : (!s) -> !v
    %b = "kernel.get"(%in) {lanes = 4} : (!s) -> !v
    %less = "kernel.less"(%a, %b) : (!v, !v) -> !v
    %then = "kernel.when"(%less, %a) : (!v, !v) -> !v
    %else = "kernel.unless"(%less, %b) : (!v, !v) -> !v
    %0 = "kernel.add"(%then, %else) : (!v, !v) -> !v
    "kernel.put"(%0, %out) : (!v, !s) -> ()
    %1 = "kernel.round"(%a) : (!v) -> !v
    %2 = "kernel.erf"(%1) : (!v) -> !v
    %3 = "kernel.softplus"(%2) : (!v) -> !v
    %4 = "kernel.sqrt"(%3) : (!v) -> !v
    %5 = "kernel.rsqrt"(%4) : (!v) -> !v
    "kernel.put"(%5, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "kernel.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
