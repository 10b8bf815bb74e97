// RUN: gaia-opt %s --nn-quantize=quantize=int16 | FileCheck %s

// The layers are integers, but what lies between a layer and a sort or an index is not.
// CHECK: "qnn.dense"
// CHECK: "nn.matmul"
// CHECK: "nn.arg_sort"
// CHECK: "nn.abs"(%arg1)
// CHECK: "nn.add"
// CHECK: "nn.gather"
// CHECK: "qnn.dense"
func.func @f(%x: tensor<4x2xf32>, %offset: tensor<1x1xf32>) -> tensor<4x2xf32> {
  %w = "nn.constant"() {value = dense<[[0.3, -0.7], [0.9, 0.2]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "nn.constant"() {value = dense<[0.1, 0.2]> : tensor<2xf32>} : () -> tensor<2xf32>
  %h = "nn.dense"(%x, %w, %b) {activation = "none"} : (tensor<4x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %t = "nn.transpose"(%h) {perm = [1, 0]} : (tensor<4x2xf32>) -> tensor<2x4xf32>
  %scores = "nn.matmul"(%h, %t) : (tensor<4x2xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  %best = "nn.arg_sort"(%scores) {axis = 1, count = 1, descending = true} : (tensor<4x4xf32>) -> tensor<4x1xf32>
  %size = "nn.abs"(%offset) : (tensor<1x1xf32>) -> tensor<1x1xf32>
  %at = "nn.add"(%best, %size) : (tensor<4x1xf32>, tensor<1x1xf32>) -> tensor<4x1xf32>
  %rows = "nn.gather"(%h, %at) {axis = 0} : (tensor<4x2xf32>, tensor<4x1xf32>) -> tensor<4x2xf32>
  %y = "nn.dense"(%rows, %w, %b) {activation = "none"} : (tensor<4x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
