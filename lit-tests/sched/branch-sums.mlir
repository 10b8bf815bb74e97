// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-fuse --sched-vectorize=axis=1 \
// RUN:   --sched-split='axis=2 size=8' --convert-sched-to-kernel --verify-numerics | FileCheck %s

// Of seven pieces, the third sends the sum of three straight to the last. On that stream, 3 lanes take 4 words.
// CHECK-COUNT-2: "kernel.program"
// CHECK: %[[THIRD:[0-9]+]] = "kernel.program"
// CHECK: (vector<4xf32>, !kernel.stream<f32>) -> ()
// CHECK-COUNT-2: "kernel.program"
// CHECK: %[[SIXTH:[0-9]+]] = "kernel.program"
// CHECK: "kernel.program"(%{{[0-9]+}}, %[[THIRD]], %[[SIXTH]])
// CHECK: {lanes = 4} : (!kernel.stream<f32>)
// CHECK: "kernel.relu"
// CHECK: (vector<3xf32>, !kernel.stream<f32>) -> ()
func.func @main(%x: tensor<1x56xf32>) -> tensor<1x3xf32> attributes {sched.graph = {branch_sums = true}} {
  %w = "nn.constant"() {value = dense<0.25> : tensor<56x3xf32>} : () -> tensor<56x3xf32>
  %b = "nn.constant"() {value = dense<0.5> : tensor<3xf32>} : () -> tensor<3xf32>
  %y = "nn.dense"(%x, %w, %b) {activation = "relu"} : (tensor<1x56xf32>, tensor<56x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}
