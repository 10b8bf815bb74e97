// Only exact rules apply on the way into a decision.
// RUN: gaia-opt %s --canonicalize | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @quotient(
// CHECK-NEXT: "nn.div"
// CHECK-NEXT: "nn.round"
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: return
func.func @quotient(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<41.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.div"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %1 = "nn.round"(%0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<41.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.div"(%1, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @root(
// CHECK-NEXT: "nn.sqrt"
// CHECK-NEXT: "nn.div"
// CHECK-NEXT: "nn.less"
// CHECK-NEXT: return
func.func @root(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.sqrt"(%x) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %1 = "nn.div"(%x, %0) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %c0 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.less"(%1, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @way_ends_at_a_product(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: "nn.round"
// CHECK-NEXT: return
func.func @way_ends_at_a_product(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<41.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.div"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c2 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.dense"(%0, %c1, %c2) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c3 = "nn.constant"() {value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.mul"(%1, %c3) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %3 = "nn.round"(%2) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %3 : tensor<1x2xf32>
}
