// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s
// RUN: gaia-opt %s --canonicalize=quantize=int8 | FileCheck %s --check-prefix=INT8

// CHECK-LABEL: func.func @unread_features(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @unread_features(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.375, 0.375, 0.75], [0.875, -0.875, -0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.75, 0.875, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[[-0.375, 0.875], [0.0, 0.0], [0.75, -0.625]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %4 = "nn.constant"() {value = dense<[-0.375, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @unread_channels(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x4xf32>
// CHECK-NEXT: return
func.func @unread_channels(%x: tensor<1x1x6xf32>) -> tensor<1x2x4xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.375, -0.875]], [[-0.875, 0.875]], [[0.75, 0.75]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.75, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "tanh", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.constant"() {value = dense<[[[0.375, 0.75], [0.0, 0.0], [-0.875, 0.375]], [[0.875, -0.875], [0.0, 0.0], [0.875, -0.625]]]> : tensor<2x3x2xf32>} : () -> tensor<2x3x2xf32>
  %4 = "nn.constant"() {value = dense<[0.375, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.conv"(%2, %3, %4) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x3x5xf32>, tensor<2x3x2xf32>, tensor<2xf32>) -> tensor<1x2x4xf32>
  return %5 : tensor<1x2x4xf32>
}

// CHECK-LABEL: func.func @fixed_features(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @fixed_features(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, 0.0, -0.875], [-0.625, 0.0, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, 0.875, 0.75]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "sigmoid"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[[0.875, -0.875], [0.75, -0.375], [0.375, 0.875]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %4 = "nn.constant"() {value = dense<[-0.625, 0.75]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @fixed_channels(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x4xf32>
// CHECK-NEXT: return
func.func @fixed_channels(%x: tensor<1x1x6xf32>) -> tensor<1x2x4xf32> {
  %0 = "nn.constant"() {value = dense<[[[-0.625, -0.375]], [[0.0, 0.0]], [[0.375, -0.375]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.875, 0.375, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "relu", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.constant"() {value = dense<[[[0.375, 0.75], [-0.375, 0.625], [0.75, 0.875]], [[-0.375, -0.875], [0.75, 0.375], [0.875, 0.375]]]> : tensor<2x3x2xf32>} : () -> tensor<2x3x2xf32>
  %4 = "nn.constant"() {value = dense<[0.375, 0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.conv"(%2, %3, %4) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x3x5xf32>, tensor<2x3x2xf32>, tensor<2xf32>) -> tensor<1x2x4xf32>
  return %5 : tensor<1x2x4xf32>
}

// CHECK-LABEL: func.func @fixed_channels_with_padding(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x3x5xf32>
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: return
func.func @fixed_channels_with_padding(%x: tensor<1x1x6xf32>) -> tensor<1x2x5xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.0, 0.0]], [[0.75, 0.75]], [[0.0, 0.0]], [[0.75, -0.625]]]> : tensor<4x1x2xf32>} : () -> tensor<4x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.75, 0.625, 0.375]> : tensor<4xf32>} : () -> tensor<4xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "relu", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<4x1x2xf32>, tensor<4xf32>) -> tensor<1x4x5xf32>
  %3 = "nn.constant"() {value = dense<[[[0.625, 0.375, 0.875], [0.75, -0.875, -0.625], [0.375, 0.75, -0.875], [0.625, 0.75, 0.75]], [[0.875, -0.625, 0.375], [0.75, -0.375, -0.625], [0.375, -0.875, -0.625], [0.75, 0.625, 0.875]]]> : tensor<2x4x3xf32>} : () -> tensor<2x4x3xf32>
  %4 = "nn.constant"() {value = dense<[0.75, 0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.conv"(%2, %3, %4) {activation = "none", dilations = [1], high = [1], low = [1], strides = [1]} : (tensor<1x4x5xf32>, tensor<2x4x3xf32>, tensor<2xf32>) -> tensor<1x2x5xf32>
  return %5 : tensor<1x2x5xf32>
}

// An input reaches the dead neuron after all.
// CHECK-LABEL: func.func @fixed_then_added_to(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @fixed_then_added_to(%x: tensor<2x2xf32>, %y: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, 0.0, 0.625], [-0.625, 0.0, -0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.75, 0.625, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.add"(%2, %y) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<[[0.75, -0.375], [0.75, 0.875], [-0.625, 0.375]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %5 = "nn.constant"() {value = dense<[-0.625, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %6 = "nn.dense"(%3, %4, %5) {activation = "none"} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %6 : tensor<2x2xf32>
}

// No layer can absorb this selection, and it saves too little.
// CHECK-LABEL: func.func @scattered_inputs(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @scattered_inputs(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.625, 0.75], [0.0, 0.0], [0.875, 0.875]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %1 = "nn.constant"() {value = dense<[-0.625, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @split_at_blocks(
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<128x8xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<128x8xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<128x8xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<128x8xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<128x16xf32>
// CHECK-NEXT: return
// INT8-LABEL: func.func @split_at_blocks(
// INT8: "nn.dense"(%arg0, {{.*}} -> tensor<128x16xf32>
func.func @split_at_blocks(%x: tensor<128x16xf32>) -> tensor<128x16xf32> {
  %0 = "nn.constant"() {value = dense<[[0.375, -0.375, 0.875, 0.75, -0.375, 0.625, 0.625, 0.875, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.875, -0.875, 0.625, -0.625, -0.625, 0.625, 0.75, 0.875, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [-0.625, -0.625, -0.375, 0.75, -0.375, -0.875, 0.625, 0.75, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [-0.375, 0.625, -0.875, -0.375, 0.625, 0.75, -0.375, -0.875, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.625, -0.875, 0.75, -0.625, -0.375, 0.875, 0.375, 0.875, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [-0.875, 0.875, -0.625, 0.875, 0.75, -0.625, 0.625, 0.75, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.375, -0.625, 0.625, 0.375, 0.75, 0.625, 0.75, 0.625, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [-0.625, -0.375, -0.625, -0.625, -0.375, 0.75, -0.375, 0.875, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.375, 0.375, -0.875, -0.875, 0.375, 0.375, -0.625, -0.625], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.75, 0.75, 0.375, 0.875, -0.625, -0.875, 0.875, 0.375], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.75, 0.625, -0.625, 0.875, -0.375, 0.875, -0.625, -0.875], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.625, 0.625, 0.375, 0.375, -0.375, -0.625, -0.375, 0.625], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.375, 0.875, 0.625, 0.625, -0.375, -0.375, -0.375, 0.625], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.625, 0.375, 0.75, 0.875, 0.375, 0.75, -0.625, 0.375], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.625, -0.625, 0.75, -0.625, 0.625, -0.625, 0.75, 0.75], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.375, 0.375, -0.375, 0.875, 0.375, 0.75, -0.875, -0.375]]> : tensor<16x16xf32>} : () -> tensor<16x16xf32>
  %1 = "nn.constant"() {value = dense<[-0.625, -0.625, 0.375, -0.875, -0.375, 0.625, 0.75, 0.375, 0.625, -0.375, 0.875, -0.625, 0.75, -0.875, 0.625, -0.625]> : tensor<16xf32>} : () -> tensor<16xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<128x16xf32>, tensor<16x16xf32>, tensor<16xf32>) -> tensor<128x16xf32>
  return %2 : tensor<128x16xf32>
}

// CHECK-LABEL: func.func @take_of_dense(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_dense(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, -0.375, 0.75], [0.75, -0.625, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, 0.875, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.take"(%2) {axis = 1, indices = [0, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return %3 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_conv(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: return
func.func @take_of_conv(%x: tensor<1x1x6xf32>) -> tensor<1x2x5xf32> {
  %0 = "nn.constant"() {value = dense<[[[-0.375, 0.375]], [[0.375, 0.75]], [[-0.875, 0.375]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.75, 0.625, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "tanh", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.take"(%2) {axis = 1, indices = [0, 2]} : (tensor<1x3x5xf32>) -> tensor<1x2x5xf32>
  return %3 : tensor<1x2x5xf32>
}

// CHECK-LABEL: func.func @take_of_depthwise(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x4xf32>
// CHECK-NEXT: return
func.func @take_of_depthwise(%x: tensor<1x1x6xf32>) -> tensor<1x2x4xf32> {
  %0 = "nn.constant"() {value = dense<[[[-0.875, 0.875]], [[-0.625, -0.375]], [[0.625, 0.375]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.625, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "tanh", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.constant"() {value = dense<[[[-0.875, 0.875]], [[0.75, -0.625]], [[0.625, 0.375]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %4 = "nn.constant"() {value = dense<[0.75, 0.625, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.conv"(%2, %3, %4) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x3x5xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x4xf32>
  %6 = "nn.take"(%5) {axis = 1, indices = [0, 2]} : (tensor<1x3x4xf32>) -> tensor<1x2x4xf32>
  return %6 : tensor<1x2x4xf32>
}

// CHECK-LABEL: func.func @take_of_unary(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.erf"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_unary(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.75, 0.875, -0.625], [0.375, -0.875, -0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, 0.375, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.erf"(%2) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_both(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.tanh"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.max"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_both(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.75, -0.625, 0.625], [0.375, -0.375, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.875, 0.875, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[[0.875, -0.625, 0.75], [-0.375, 0.625, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<[0.75, -0.375, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "none"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %6 = "nn.max"(%2, %5) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %7 = "nn.take"(%6) {axis = 1, indices = [0, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return %7 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_first(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.div"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_first(%x: tensor<2x2xf32>, %y: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.875, -0.875, -0.875], [-0.875, 0.625, -0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.625, -0.875, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.div"(%2, %y) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_second(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.sub"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_second(%x: tensor<2x1xf32>, %y: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.625, -0.875, -0.625], [0.625, -0.625, 0.75]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.375, 0.625, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%y, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.sub"(%x, %2) : (tensor<2x1xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_reduce(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return
func.func @take_of_reduce(%x: tensor<2x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.75, 0.75, 0.375], [0.625, -0.875, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.375, -0.875, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.reduce"(%2) {axes = [0], kind = "max"} : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<1x3xf32>) -> tensor<1x2xf32>
  return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @take_of_pool(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: "nn.pool"{{.*}} -> tensor<1x2x2xf32>
// CHECK-NEXT: return
func.func @take_of_pool(%x: tensor<1x1x6xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.375, 0.75]], [[0.625, -0.625]], [[-0.625, -0.625]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.875, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "tanh", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.pool"(%2) {dilations = [1], high = [0], kernel = [2], kind = "max", low = [0], strides = [2]} : (tensor<1x3x5xf32>) -> tensor<1x3x2xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<1x3x2xf32>) -> tensor<1x2x2xf32>
  return %4 : tensor<1x2x2xf32>
}

// CHECK-LABEL: func.func @take_of_pad(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.pad"{{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: return
func.func @take_of_pad(%x: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, -0.875, -0.625], [-0.625, -0.375, -0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, 0.375, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.pad"(%2) {high = [1, 0], low = [0, 0], value = 1.5 : f32} : (tensor<2x3xf32>) -> tensor<3x3xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 2]} : (tensor<3x3xf32>) -> tensor<3x2xf32>
  return %4 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @take_of_transpose(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.transpose"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @take_of_transpose(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[0.875, -0.875, -0.375], [0.625, -0.875, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.75, 0.75, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.transpose"(%2) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %4 = "nn.take"(%3) {axis = 0, indices = [0, 2]} : (tensor<3x2xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_reshape(
// CHECK-NEXT: "nn.conv"{{.*}} -> tensor<1x2x5xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<1x10xf32>
// CHECK-NEXT: return
func.func @take_of_reshape(%x: tensor<1x1x6xf32>) -> tensor<1x10xf32> {
  %0 = "nn.constant"() {value = dense<[[[-0.625, -0.875]], [[0.375, 0.875]], [[0.75, 0.75]]]> : tensor<3x1x2xf32>} : () -> tensor<3x1x2xf32>
  %1 = "nn.constant"() {value = dense<[0.75, 0.375, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "tanh", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x6xf32>, tensor<3x1x2xf32>, tensor<3xf32>) -> tensor<1x3x5xf32>
  %3 = "nn.reshape"(%2) {shape = [1, 15]} : (tensor<1x3x5xf32>) -> tensor<1x15xf32>
  %4 = "nn.take"(%3) {axis = 1, indices = [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]} : (tensor<1x15xf32>) -> tensor<1x10xf32>
  return %4 : tensor<1x10xf32>
}

// CHECK-LABEL: func.func @take_of_concat(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: return
func.func @take_of_concat(%x: tensor<2x2xf32>, %y: tensor<2x2xf32>) -> tensor<2x4xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, -0.875, -0.375], [0.375, -0.375, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.875, 0.375, -0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[[0.625, -0.875, 0.875], [0.875, -0.875, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<[0.875, -0.875, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.dense"(%y, %3, %4) {activation = "tanh"} : (tensor<2x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %6 = "nn.concat"(%2, %5) {axis = 1} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %7 = "nn.take"(%6) {axis = 1, indices = [0, 2, 3, 5]} : (tensor<2x6xf32>) -> tensor<2x4xf32>
  return %7 : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @merge_takes(
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return
func.func @merge_takes(%x: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.take"(%x) {axis = 0, indices = [2, 0, 2, 1]} : (tensor<3x2xf32>) -> tensor<4x2xf32>
  %1 = "nn.take"(%0) {axis = 0, indices = [1, 3]} : (tensor<4x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @take_of_all(
// CHECK-NEXT: return
func.func @take_of_all(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = "nn.take"(%x) {axis = 0, indices = [0, 1, 2]} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
