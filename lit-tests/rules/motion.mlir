// Each function is named after the rule that it needs. No first step lowers the cost.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @negation_as_scale(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @negation_as_scale(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.125, 1.125, 0.875], [0.625, 0.625, -0.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[1.125, -0.625, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.neg"(%2) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @scale_through_relu(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @scale_through_relu(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[1.125, 1.125, -0.875], [0.375, 1.125, -0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.625, -0.625, 1.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[2.0, 0.5, 3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @scale_forward_through_relu(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.relu"(%arg0) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @scale_forward_through_relu(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "nn.relu"(%1) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %3 = "nn.constant"() {value = dense<[[0.375, 0.875, 1.125], [0.875, 0.125, 1.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<[-0.875, 0.625, 0.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %5 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @negative_scale_stays(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @negative_scale_stays(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, -0.375], [1.125, -0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 1.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %3 = "nn.constant"() {value = dense<[2.0, -1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @sink_transpose(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.relu"(%arg0) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.tanh"(%[[V0]]) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @sink_transpose(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "nn.relu"(%0) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "nn.tanh"(%1) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %3 = "nn.transpose"(%2) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %3 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @sink_transpose_pair(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.sub"(%arg0, %arg1) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @sink_transpose_pair(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "nn.transpose"(%y) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %2 = "nn.sub"(%0, %1) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %3 = "nn.transpose"(%2) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %3 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @sink_transpose_softmax(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.softmax"(%arg0) {axis = 1} : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @sink_transpose_softmax(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "nn.softmax"(%0) {axis = 0} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @sink_transpose_reduce(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reduce"(%arg0) {axes = [2], kind = "add"} : {{.*}} -> tensor<2x3x1xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @sink_transpose_reduce(%x: tensor<2x3x4xf32>) -> tensor<2x3x1xf32> {
  %0 = "nn.transpose"(%x) {perm = [2, 0, 1]} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = "nn.reduce"(%0) {axes = [0], kind = "add"} : (tensor<4x2x3xf32>) -> tensor<1x2x3xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 2, 0]} : (tensor<1x2x3xf32>) -> tensor<2x3x1xf32>
  return %2 : tensor<2x3x1xf32>
}

// CHECK-LABEL: func.func @sink_transpose_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.max"(%arg0, %{{[0-9]+}}) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @sink_transpose_constant(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "nn.constant"() {value = dense<[-0.125, 1.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.max"(%0, %1) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %3 = "nn.transpose"(%2) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %3 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @hoist_transpose_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.transpose"(%arg0) {perm = [1, 0]} : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @hoist_transpose_constant(%x: tensor<2x3xf32>) -> tensor<3x4xf32> {
  %0 = "nn.constant"() {value = dense<[[0.125], [-0.125]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %3 = "nn.constant"() {value = dense<[[-0.125, 0.875, 0.375, 0.125], [1.125, -0.375, 0.125, 1.125]]> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %4 = "nn.constant"() {value = dense<[0.875, 0.375, -0.875, 0.375]> : tensor<4xf32>} : () -> tensor<4xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<3x2xf32>, tensor<2x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  return %5 : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @columns_as_events(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @columns_as_events(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.625, -0.875, -0.625, -0.875], [0.875, -0.625, 1.125, -0.625]]> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %1 = "nn.constant"() {value = dense<0.375> : tensor<4x3xf32>} : () -> tensor<4x3xf32>
  %2 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %3 = "nn.matmul"(%1, %2) : (tensor<4x3xf32>, tensor<3x2xf32>) -> tensor<4x2xf32>
  %4 = "nn.constant"() {value = dense<[[1.125], [-0.875], [-0.875], [-0.375]]> : tensor<4x1xf32>} : () -> tensor<4x1xf32>
  %5 = "nn.add"(%3, %4) : (tensor<4x2xf32>, tensor<4x1xf32>) -> tensor<4x2xf32>
  %6 = "nn.relu"(%5) : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %7 = "nn.matmul"(%0, %6) : (tensor<2x4xf32>, tensor<4x2xf32>) -> tensor<2x2xf32>
  %8 = "nn.transpose"(%7) {perm = [1, 0]} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %8 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @sink_reshape(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.reshape"(%[[V0]]) {shape = [3]} : {{.*}} -> tensor<3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @sink_reshape(%x: tensor<1x2xf32>) -> tensor<3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.625, -0.875, 0.125], [-0.375, 0.875, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.375, 0.875, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.reshape"(%2) {shape = [3]} : (tensor<1x3xf32>) -> tensor<3xf32>
  %4 = "nn.relu"(%3) : (tensor<3xf32>) -> tensor<3xf32>
  return %4 : tensor<3xf32>
}

// CHECK-LABEL: func.func @sink_reshape_pair(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.mul"(%arg0, %arg1) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.reshape"(%[[V0]]) {shape = [6]} : {{.*}} -> tensor<6xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @sink_reshape_pair(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<6xf32> {
  %0 = "nn.reshape"(%x) {shape = [6]} : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = "nn.reshape"(%y) {shape = [6]} : (tensor<2x3xf32>) -> tensor<6xf32>
  %2 = "nn.mul"(%0, %1) : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// CHECK-LABEL: func.func @sink_reshape_softmax(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.softmax"(%arg0) {axis = 1} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @sink_reshape_softmax(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.reshape"(%x) {shape = [2]} : (tensor<1x2xf32>) -> tensor<2xf32>
  %1 = "nn.softmax"(%0) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "nn.reshape"(%1) {shape = [1, 2]} : (tensor<2xf32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @sink_reshape_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.reshape"(%[[V0]]) {shape = [1, 2, 2]} : {{.*}} -> tensor<1x2x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @sink_reshape_constant(%x: tensor<1x2xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.875, 0.875, -0.625, -0.625], [0.375, -0.125, -0.625, 1.125]]> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %1 = "nn.constant"() {value = dense<[-0.375, -0.625, 0.125, -0.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x4xf32>, tensor<4xf32>) -> tensor<1x4xf32>
  %3 = "nn.reshape"(%2) {shape = [1, 2, 2]} : (tensor<1x4xf32>) -> tensor<1x2x2xf32>
  %4 = "nn.constant"() {value = dense<[[0.125], [-0.375]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %5 = "nn.mul"(%3, %4) : (tensor<1x2x2xf32>, tensor<2x1xf32>) -> tensor<1x2x2xf32>
  return %5 : tensor<1x2x2xf32>
}

// CHECK-LABEL: func.func @hoist_reshape_constant(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [3, 4]} : {{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @hoist_reshape_constant(%x: tensor<3x2x2xf32>) -> tensor<3x2xf32> {
  %0 = "nn.constant"() {value = dense<[[1.125], [-0.375]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<3x2x2xf32>, tensor<2x1xf32>) -> tensor<3x2x2xf32>
  %2 = "nn.reshape"(%1) {shape = [3, 4]} : (tensor<3x2x2xf32>) -> tensor<3x4xf32>
  %3 = "nn.constant"() {value = dense<[[0.125, 0.625], [-0.375, -0.625], [-0.625, 0.125], [0.125, 0.625]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %4 = "nn.constant"() {value = dense<[-0.125, 0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<3x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %5 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @explicit_reshape(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [1, 2]} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @explicit_reshape(%x: tensor<2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, 0.875]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>
  %1 = "nn.add"(%x, %0) : (tensor<2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<[[-0.375, 0.875, -0.625], [1.125, -0.625, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[0.125, -0.625, -0.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}
