// RUN: gaia-opt %s --nn-assign-layouts --convert-nn-to-loop --convert-loop-to-sched --sched-fuse --verify-numerics | FileCheck %s

// The pool has two readers, which meet again, so all fuse into one nest.
// CHECK: "sched.nest"
// CHECK-NOT: "sched.nest"
func.func @model(%x: tensor<1x1x4xf32>) -> tensor<1x1x3xf32> {
  %0 = "nn.pool"(%x) {dilations = [1], high = [0], kernel = [2], kind = "add", low = [0], strides = [1]} : (tensor<1x1x4xf32>) -> tensor<1x1x3xf32>
  %1 = "nn.relu"(%0) : (tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  %2 = "nn.exp"(%0) : (tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  %3 = "nn.sub"(%1, %2) : (tensor<1x1x3xf32>, tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  return %3 : tensor<1x1x3xf32>
}
