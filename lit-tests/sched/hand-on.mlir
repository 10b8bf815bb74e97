// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-fuse --sched-vectorize=axis=1 \
// RUN:   --sched-vectorize='nest=1 axis=1' --sched-split='nest=1 axis=1 size=8' --sched-assign='nest=1 kernels=3,2,1' \
// RUN:   --convert-sched-to-kernel --verify-numerics | FileCheck %s

// All three pieces of the second layer need the 256 results of the first. Each hands them on, so none reads a stream.
// CHECK: (!kernel.stream<f32>) -> !kernel.link<f32>
// CHECK-COUNT-2: (!kernel.link<f32>) -> !kernel.link<f32>
// CHECK: (!kernel.link<f32>) -> !kernel.stream<f32>
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x24xf32> attributes {sched.graph = {hand_on = true}} {
  %w1 = "nn.constant"() {value = dense<0.25> : tensor<4x256xf32>} : () -> tensor<4x256xf32>
  %b1 = "nn.constant"() {value = dense<0.5> : tensor<256xf32>} : () -> tensor<256xf32>
  %w2 = "nn.constant"() {value = dense<0.125> : tensor<256x24xf32>} : () -> tensor<256x24xf32>
  %b2 = "nn.constant"() {value = dense<0.5> : tensor<24xf32>} : () -> tensor<24xf32>
  %h = "nn.dense"(%x, %w1, %b1) {activation = "relu"} : (tensor<1x4xf32>, tensor<4x256xf32>, tensor<256xf32>) -> tensor<1x256xf32>
  %y = "nn.dense"(%h, %w2, %b2) {activation = "none"} : (tensor<1x256xf32>, tensor<256x24xf32>, tensor<24xf32>) -> tensor<1x24xf32>
  return %y : tensor<1x24xf32>
}
