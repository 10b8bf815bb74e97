// RUN: gaia-opt %s --convert-nn-to-loop --verify-numerics | FileCheck %s

// CHECK-LABEL: func.func @only_before_a_decision(
// CHECK: "loop.exact_div"
// CHECK: "loop.exact_sqrt"
// CHECK: "loop.round"
// CHECK: "loop.sqrt"
func.func @only_before_a_decision(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.recip"(%x) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %1 = "nn.sqrt"(%0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %2 = "nn.round"(%1) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %3 = "nn.sqrt"(%2) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %3 : tensor<1x2xf32>
}

// The sums start from 0, and the bias is added last.
// CHECK-LABEL: func.func @back_to_a_product(
// CHECK: "loop.div"
// CHECK: dense<0.0> : tensor<2xf32>
// CHECK: "loop.mul"
// CHECK-NEXT: "loop.add"
// CHECK: "loop.add"
// CHECK: "loop.exact_div"
func.func @back_to_a_product(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.div"(%x, %x) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.dense"(%0, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<41.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.div"(%1, %c2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c3 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.less"(%2, %c3) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %3 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @bias_that_guards(
// CHECK: "loop.mul"
// CHECK-NEXT: "loop.add"
// CHECK: "loop.add"
func.func @bias_that_guards(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[1.0e-08, 1.0e-08]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @ordinary_bias(
// CHECK: "loop.mul"
// CHECK-NEXT: "loop.add"
// CHECK-NOT: "loop.add"
func.func @ordinary_bias(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
