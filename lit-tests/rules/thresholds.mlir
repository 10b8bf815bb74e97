// RUN: gaia-opt %s --fold-thresholds --verify-numerics | FileCheck %s

// CHECK-LABEL: func.func @change_of_unit(
// CHECK-NEXT: value = dense<25000.0>
// CHECK-NEXT: "nn.less"(%{{[0-9]+}}, %arg0)
// CHECK-NEXT: return
func.func @change_of_unit(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<1000.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.div"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<25.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.less"(%c1, %0) : (tensor<f32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @reversed(
// CHECK-NEXT: value = dense<1.0>
// CHECK-NEXT: "nn.less_equal"(%{{[0-9]+}}, %arg0)
// CHECK-NEXT: return
func.func @reversed(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.sub"(%c0, %x) : (tensor<f32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.less_equal"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @gains_of_both_signs(
// CHECK-NEXT: value = dense<[1.0, -1.0]>
// CHECK-NEXT: value = dense<[3.0, -3.0]>
// CHECK-NEXT: "nn.mul"(%arg0
// CHECK-NEXT: "nn.less"
// CHECK-NEXT: return
func.func @gains_of_both_signs(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.sub"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<[2.0, -3.0e-08]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.mul"(%0, %c1) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.less"(%1, %c2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @not_monotone(
// CHECK: "nn.div"
func.func @not_monotone(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.div"(%c0, %x) : (tensor<f32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.less"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// Kernels would take the cut for 0, and 0 would then fail.
// CHECK-LABEL: func.func @subnormal_cut(
// CHECK: "nn.mul"
func.func @subnormal_cut(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<1.0e+30> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<1.0e-10> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.less"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}
