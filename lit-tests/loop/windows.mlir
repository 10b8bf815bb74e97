// RUN: gaia-opt %s --nn-assign-layouts --convert-nn-to-loop --verify-numerics | FileCheck %s

// Without layouts each layer is between two views.
// RUN: gaia-opt %s --convert-nn-to-loop --verify-numerics | FileCheck %s --check-prefix=PLAIN
// PLAIN-LABEL: func.func @conv(
// PLAIN: loop.view
// PLAIN: parallel = [1, 2, 3, 3], reduction = [2, 1, 2]
// PLAIN: loop.view
// PLAIN: parallel = [1, 3, 2, 3], reduction = []

// No window reads the last row of padding. The scale keeps the nest's shape, so it can fuse.
// CHECK-LABEL: func.func @conv(
// CHECK: "loop.view"(%arg0){{.*}}shape = [1, 4, 3, 2]
// CHECK: "loop.pad"{{.*}}{high = [0, 0, 0, 0], low = [0, 1, 0, 0], value = 0.0 : f32}
// CHECK: -> (d0, d1 * 2 + d4 * 2, d2 + d5, d6)>{{.*}}parallel = [1, 2, 3, 3], reduction = [2, 1, 2]
// CHECK-NOT: loop.view
// CHECK: parallel = [1, 2, 3, 3], reduction = []
// CHECK: "loop.view"{{.*}}shape = [1, 3, 2, 3]
func.func @conv(%x: tensor<1x2x4x3xf32>) -> tensor<1x3x2x3xf32> {
  %0 = "nn.constant"() {value = dense<[[[[0.75], [0.75]], [[-0.75], [2.0]]], [[[-1.5], [2.0]], [[0.75], [2.0]]], [[[2.0], [2.0]], [[-0.25], [-1.5]]]]> : tensor<3x2x2x1xf32>} : () -> tensor<3x2x2x1xf32>
  %1 = "nn.constant"() {value = dense<[2.0, 1.25, -1.5]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [2, 1], high = [1, 0], low = [1, 0], strides = [2, 1]} : (tensor<1x2x4x3xf32>, tensor<3x2x2x1xf32>, tensor<3xf32>) -> tensor<1x3x2x3xf32>
  %3 = "nn.constant"() {value = dense<[[[-1.5]], [[2.0]], [[-1.5]]]> : tensor<3x1x1xf32>} : () -> tensor<3x1x1xf32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x3x2x3xf32>, tensor<3x1x1xf32>) -> tensor<1x3x2x3xf32>
  return %4 : tensor<1x3x2x3xf32>
}

// A sequence has width 1, and each of the 6 outputs sees the 2 inputs of its group.
// CHECK-LABEL: func.func @groups(
// CHECK: -> (d0, d1, d2, d3 * 2 + d5)>, shape = [1, 3, 1, 2, 3, 2]
// CHECK-NEXT: "loop.reshape"{{.*}}{shape = [1, 3, 1, 6, 2]}
// CHECK: -> (d0, d1 + d4, d2 + d5, d3, d6)>{{.*}}parallel = [1, 2, 1, 6], reduction = [2, 1, 2]
func.func @groups(%x: tensor<1x4x3xf32>) -> tensor<1x6x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.5, -1.5], [2.0, 2.0]], [[-0.25, -0.75], [-0.25, -1.5]], [[2.0, 0.75], [-0.75, -0.25]], [[-0.25, -1.5], [-0.75, -0.75]], [[-0.25, 0.75], [-0.75, 1.25]], [[-0.25, 1.25], [1.25, -0.25]]]> : tensor<6x2x2xf32>} : () -> tensor<6x2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.5, 1.25, -0.25, 0.5, 0.5, -1.5]> : tensor<6xf32>} : () -> tensor<6xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x4x3xf32>, tensor<6x2x2xf32>, tensor<6xf32>) -> tensor<1x6x2xf32>
  return %2 : tensor<1x6x2xf32>
}

// CHECK-LABEL: func.func @pool(
// CHECK: "loop.pad"{{.*}}{high = [0, 0, 1, 0], low = [0, 0, 0, 0], value = 0xFF800000 : f32}
// CHECK: loop.max
// CHECK: parallel = [1, 2, 2, 2], reduction = [2, 2]
// CHECK: parallel = [1, 1, 1, 2], reduction = [2, 2]
func.func @pool(%x: tensor<1x2x4x3xf32>) -> tensor<1x2x1x1xf32> {
  %0 = "nn.pool"(%x) {dilations = [1, 1], high = [0, 1], kernel = [2, 2], kind = "max", low = [0, 0], strides = [2, 2]} : (tensor<1x2x4x3xf32>) -> tensor<1x2x2x2xf32>
  %1 = "nn.reduce"(%0) {axes = [2, 3], kind = "add"} : (tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32>
  return %1 : tensor<1x2x1x1xf32>
}
