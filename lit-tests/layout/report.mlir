// RUN: gaia-opt %s --nn-assign-layouts | FileCheck %s

// A dense layer along the width needs its input in row-major order.
// CHECK: gaia.layout_conversions = [
// CHECK-SAME: {after = "0", before = "first", from_order = [0, 1, 2], place = "input", shape = [1, 2, 3], to_order = [0, 2, 3, 1]},
// CHECK-SAME: {after = "first", before = "mix", from_order = [0, 2, 3, 1], place = "between_layers", shape = [1, 2, 3], to_order = [0, 1, 2]},
// CHECK-SAME: {after = "mix", before = "last", from_order = [0, 1, 2], place = "between_layers", shape = [1, 2, 2], to_order = [0, 2, 3, 1]},
// CHECK-SAME: {after = "last", before = "0", from_order = [0, 2, 3, 1], place = "output", shape = [1, 2, 2], to_order = [0, 1, 2]}]
// CHECK-LABEL: func.func @model(
func.func @model(%x: tensor<1x2x3xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.neg"(%x) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = "nn.pool"(%0) {dilations = [1], high = [0], kernel = [1], kind = "max", low = [0], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32> loc("first")
  %2 = "nn.relu"(%1) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %3 = "nn.constant"() {value = dense<[[-0.25, 0.5], [0.75, -1.5], [2.0, -0.75]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %4 = "nn.constant"() {value = dense<[1.25, -0.75]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32> loc("mix")
  %6 = "nn.pool"(%5) {dilations = [1], high = [0], kernel = [1], kind = "add", low = [0], strides = [1]} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32> loc("last")
  return %6 : tensor<1x2x2xf32>
}
