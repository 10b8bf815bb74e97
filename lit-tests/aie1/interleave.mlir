// RUN: gaia-opt %s --convert-kernel-to-aie1 --verify-numerics | FileCheck %s

// Two chains that are written one after the other take turns, so that each hides the other's waits.
// CHECK: %[[A:.*]] = "aie1.fpmul"
// CHECK-NOT: "aie1.fpmul"(%[[A]]
// CHECK: %[[B:.*]] = "aie1.fpmul"
// CHECK: "aie1.fpmul"(%[[A]]
// CHECK: "aie1.fpmul"(%[[B]]
!s = !kernel.stream<f32>
!v = vector<8xf32>
func.func @chains(%row: tensor<16xf32>) -> tensor<16xf32> {
  %x = "kernel.input"(%row) {offset = 0, count = 16, wire = 16} : (tensor<16xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %a2 = "kernel.mul"(%a, %a) : (!v, !v) -> !v
    %a4 = "kernel.mul"(%a2, %a2) : (!v, !v) -> !v
    %b2 = "kernel.mul"(%b, %b) : (!v, !v) -> !v
    %b4 = "kernel.mul"(%b2, %b2) : (!v, !v) -> !v
    "kernel.put"(%a4, %out) : (!v, !s) -> ()
    "kernel.put"(%b4, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %r = "kernel.output"(%y) {ports = [{count = 16, offset = 0, wire = 16}], shape = [16]} : (!s) -> tensor<16xf32>
  return %r : tensor<16xf32>
}
