// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --simplify --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @multiply_by_one(
// CHECK-NEXT: return %arg0 :
func.func @multiply_by_one(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%0, %x) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @divide_by_one(
// CHECK-NEXT: return %arg0 :
func.func @divide_by_one(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @subtract_zero(
// CHECK-NEXT: return %arg0 :
func.func @subtract_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.sub"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @add_negative_zero(
// CHECK-NEXT: return %arg0 :
func.func @add_negative_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<-0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @add_zero(
// CHECK-NEXT: return %arg0 :
func.func @add_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// The product is larger than x.
// CHECK-LABEL: func.func @one_that_broadcasts(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @one_that_broadcasts(%x: tensor<2xf32>) -> tensor<3x2xf32> {
  %0 = "nn.constant"() {value = dense<1.0> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @double_negation(
// CHECK-NEXT: return %arg0 :
func.func @double_negation(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.neg"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @multiply_by_minus_one(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.neg"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @multiply_by_minus_one(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<-1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @add_negated(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.sub"(%arg0, %arg1) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @add_negated(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.neg"(%y) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.add"(%0, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @subtract_negated(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %arg1) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @subtract_negated(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.neg"(%y) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.sub"(%x, %0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @reciprocal(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.recip"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @reciprocal(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%0, %x) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @relu_from_max(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.relu"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @relu_from_max(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.max"(%0, %x) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @idempotent(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.relu"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @idempotent(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.relu"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @same_operands(
// CHECK-NEXT: return %arg0 :
func.func @same_operands(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.min"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @abs_of_negated(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.abs"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @abs_of_negated(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.abs"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @relu_of_nonnegative(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.sigmoid"(%arg0) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @relu_of_nonnegative(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.sigmoid"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.relu"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @log_of_softmax(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.log_softmax"(%arg0) {axis = 0} : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @log_of_softmax(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.softmax"(%x) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.log"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @subtract_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @subtract_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.sub"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.add"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @subtract_from_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.add"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @subtract_from_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.add"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %4 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %5 = "nn.sub"(%4, %3) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
  return %5 : tensor<2xf32>
}

// CHECK-LABEL: func.func @divide_by_power_of_two(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @divide_by_power_of_two(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<4.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @divide_by_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @divide_by_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @scale_of_negated(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @scale_of_negated(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %2 = "nn.mul"(%0, %1) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// CHECK-LABEL: func.func @merge_scales(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_scales(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.mul"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @merge_shifts(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_shifts(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.add"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @merge_scale_shift_scale(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.add"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @merge_scale_shift_scale(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<2.5> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.mul"(%x, %0) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.add"(%1, %2) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %4 = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %5 = "nn.mul"(%3, %4) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %5 : tensor<2xf32>
}

// CHECK-LABEL: func.func @folded_constants(
// CHECK-NEXT: return %arg0 :
func.func @folded_constants(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.exp"(%0) : (tensor<f32>) -> tensor<f32>
  %2 = "nn.constant"() {value = dense<-2.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "nn.relu"(%2) : (tensor<f32>) -> tensor<f32>
  %4 = "nn.add"(%1, %3) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %5 = "nn.mul"(%x, %4) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %5 : tensor<2xf32>
}

// CHECK-LABEL: func.func @reciprocal_root(
// CHECK-NEXT: "nn.rsqrt"(%arg0)
// CHECK-NEXT: return
func.func @reciprocal_root(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.sqrt"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.recip"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @divide_by_root(
// CHECK-NEXT: %[[INVERSE:[0-9]+]] = "nn.rsqrt"(%arg1)
// CHECK-NEXT: "nn.mul"(%arg0, %[[INVERSE]])
func.func @divide_by_root(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.sqrt"(%y) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.div"(%x, %0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
