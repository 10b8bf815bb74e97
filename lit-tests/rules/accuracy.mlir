// Folds that would overflow, underflow or cancel are not made.
// RUN: gaia-opt %s --canonicalize | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @scales_that_overflow(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @scales_that_overflow(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0e+30> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<1.0e+30> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.mul"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @scales_that_underflow(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @scales_that_underflow(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0e-30> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<1.0e-30> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.mul"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @scales_that_cancel(
// CHECK-NEXT: return %arg0 :
func.func @scales_that_cancel(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<7.888609052210118e-31> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<1.2676506002282294e+30> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.mul"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @divisor_without_a_reciprocal(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.div"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @divisor_without_a_reciprocal(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0e-39> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @zero_divisor(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.div"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @zero_divisor(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<[0.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @weights_that_overflow(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @weights_that_overflow(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<1.0e+25> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<1.0e+25> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %3 = "nn.constant"() {value = dense<[-0.125, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @one_feature_underflows(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @one_feature_underflows(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[1.0, 1.0e-30]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<1.0e-15> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %3 = "nn.constant"() {value = dense<[-0.125, 0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @bias_that_overflows(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @bias_that_overflows(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.125, 1.125], [0.125, -0.875]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %1 = "nn.constant"() {value = dense<1.0e+30> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %3 = "nn.constant"() {value = dense<10000000000.0> : tensor<f32>} : () -> tensor<f32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @merged_weights_overflow(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @merged_weights_overflow(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<1.0e+25> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %1 = "nn.constant"() {value = dense<[1.125, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %3 = "nn.constant"() {value = dense<1.0e+25> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %4 = "nn.constant"() {value = dense<[0.625, 0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %5 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @inputs_far_from_zero(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @inputs_far_from_zero(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<-1000000.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<10.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.mul"(%1, %2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %4 = "nn.constant"() {value = dense<[[0.875, -0.875], [1.125, -0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %5 = "nn.constant"() {value = dense<[-0.625, 0.375]> : tensor<2xf32>} : () -> tensor<2xf32>
  %6 = "nn.dense"(%3, %4, %5) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %6 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @small_shift_after_a_large_one(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.add"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @small_shift_after_a_large_one(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<-100000000.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.add"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @guard_after_a_shift(
// CHECK-NEXT: "nn.sub"
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: return
func.func @guard_after_a_shift(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.sub"(%c0, %x) : (tensor<f32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<1.0e-08> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @guard_after_a_bias(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: return
func.func @guard_after_a_bias(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<1.0e-08> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%0, %c2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// The layer's own rounding hides it.
// CHECK-LABEL: func.func @shift_with_a_tiny_element(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @shift_with_a_tiny_element(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<[0.3, 1.0e-08]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.add"(%0, %c2) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @scale_after_an_exact_difference(
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: return
func.func @scale_after_an_exact_difference(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<-1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.mul"(%1, %c2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @shift_that_drowns_the_bias(
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @shift_that_drowns_the_bias(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<-1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.add"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c2 = "nn.constant"() {value = dense<[0.4, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.dense"(%0, %c1, %c2) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @layer_that_cancels_exactly(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @layer_that_cancels_exactly(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[-1.0, -1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c3 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.dense"(%0, %c2, %c3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @layer_that_takes_off_a_large_mean(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @layer_that_takes_off_a_large_mean(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[-1000000.0, -1000000.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c3 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.dense"(%0, %c2, %c3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}
