// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @sum_before_dense(
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return
func.func @sum_before_dense(%x: tensor<4x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, -0.625, -0.625], [0.375, 0.375, 0.75]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.375, 0.375, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<4x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %3 = "nn.reduce"(%2) {axes = [0], kind = "add"} : (tensor<4x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @activation_between(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<4x3xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return
func.func @activation_between(%x: tensor<4x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.75, 0.375, -0.625], [-0.875, 0.375, 0.75]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.625, -0.875, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<4x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %3 = "nn.reduce"(%2) {axes = [0], kind = "add"} : (tensor<4x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @sum_before_a_decision(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<4x3xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: "nn.round"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return
func.func @sum_before_a_decision(%x: tensor<4x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.75, -0.375, 0.75], [-0.625, 0.875, -0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.625, 0.375, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<4x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %3 = "nn.reduce"(%2) {axes = [0], kind = "add"} : (tensor<4x3xf32>) -> tensor<1x3xf32>
  %4 = "nn.round"(%3) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @sum_before_reshaped_dense(
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x2x2xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<2x1x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x1x3xf32>
// CHECK-NEXT: return
func.func @sum_before_reshaped_dense(%x: tensor<4x2xf32>) -> tensor<2x1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, 0.375, -0.625], [0.375, -0.875, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.875, -0.375, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<4x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %3 = "nn.reshape"(%2) {shape = [2, 2, 3]} : (tensor<4x3xf32>) -> tensor<2x2x3xf32>
  %4 = "nn.reduce"(%3) {axes = [1], kind = "add"} : (tensor<2x2x3xf32>) -> tensor<2x1x3xf32>
  return %4 : tensor<2x1x3xf32>
}

// CHECK-LABEL: func.func @sum_before_residual(
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return
func.func @sum_before_residual(%x: tensor<4x3xf32>, %y: tensor<4x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.625, 0.875, -0.625], [-0.625, -0.375, 0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.375, -0.875, -0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%y, %0, %1) {activation = "none"} : (tensor<4x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %3 = "nn.add"(%x, %2) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  %4 = "nn.reduce"(%3) {axes = [0], kind = "add"} : (tensor<4x3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @sum_before_pointwise_conv(
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x2x1xf32>
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: return
func.func @sum_before_pointwise_conv(%x: tensor<1x2x4xf32>) -> tensor<1x3x1xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.875], [-0.875]], [[-0.625], [0.875]], [[-0.875], [0.625]]]> : tensor<3x2x1xf32>} : () -> tensor<3x2x1xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.75, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x4xf32>, tensor<3x2x1xf32>, tensor<3xf32>) -> tensor<1x3x4xf32>
  %3 = "nn.reduce"(%2) {axes = [2], kind = "add"} : (tensor<1x3x4xf32>) -> tensor<1x3x1xf32>
  return %3 : tensor<1x3x1xf32>
}

// CHECK-LABEL: func.func @sum_before_scale_and_shift(
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.mul"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return
func.func @sum_before_scale_and_shift(%x: tensor<4x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<-0.375> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %2 = "nn.constant"() {value = dense<[0.875, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.add"(%1, %2) : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %4 = "nn.reduce"(%3) {axes = [0], kind = "add"} : (tensor<4x2xf32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}
