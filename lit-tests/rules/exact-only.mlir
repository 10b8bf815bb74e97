// Only rules that change no bit.
// RUN: gaia-opt %s --canonicalize --exact-only --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @layer(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @layer(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.625, 0.125, -0.875], [0.375, 0.375, -0.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.matmul"(%x, %0) : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  %2 = "nn.constant"() {value = dense<[0.625, 1.125, 1.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %3 = "nn.add"(%1, %2) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %4 = "nn.relu"(%3) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @scale(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @scale(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.625, -0.375, -0.875], [1.125, 0.625, 1.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.875, 0.375, 1.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @zero(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @third(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.div"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @third(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @quarter(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @quarter(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<4.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @two_layers(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @two_layers(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, 0.875, -0.625, 0.625], [1.125, 0.125, 0.625, -0.125]]> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %1 = "nn.constant"() {value = dense<[0.875, 0.625, -0.875, -0.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x4xf32>, tensor<4xf32>) -> tensor<1x4xf32>
  %3 = "nn.constant"() {value = dense<[[0.625, 0.125], [-0.125, 0.125], [-0.125, 0.125], [0.625, -0.375]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %4 = "nn.constant"() {value = dense<[-0.375, 0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %5 : tensor<1x2xf32>
}
