// A window that gets another number of words than it holds is an error, when it is run too.
// RUN: not gaia-opt %s --cse --verify-numerics 2>&1 | FileCheck %s
// CHECK: the kernel's window on input 0 has 4 words, but is sent 3

!w = !kernel.window<f32>
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %in = "kernel.input"(%x) {offset = 0, count = 3, wire = 3} : (tensor<3xf32>) -> !w
  %k = "kernel.program"(%in) ({
  ^bb0(%from: memref<4xf32>, %to: memref<4xf32>):
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!w) -> !w
  %y = "kernel.output"(%k) {shape = [3], ports = [{offset = 0, count = 3, wire = 4}]} : (!w) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
