// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @fuse_conv_activation(
// CHECK-NEXT: "nn.conv"(%arg0,{{.*}}activation = "tanh"
// CHECK-NEXT: return
func.func @fuse_conv_activation(%x: tensor<1x2x3xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[-0.75, 0.75], [2.0, 2.0]], [[2.0, -1.5], [-0.25, -1.5]]]> : tensor<2x2x2xf32>} : () -> tensor<2x2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.5, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %3 = "nn.tanh"(%2) : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  return %3 : tensor<1x2x2xf32>
}

// CHECK-LABEL: func.func @fuse_conv_bias(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: return
func.func @fuse_conv_bias(%x: tensor<1x2x3xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.5, 0.5], [1.25, 0.5]], [[2.0, -0.75], [-1.5, 0.5]]]> : tensor<2x2x2xf32>} : () -> tensor<2x2x2xf32>
  %1 = "nn.constant"() {value = dense<-0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %3 = "nn.constant"() {value = dense<[[-1.5], [2.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %4 = "nn.add"(%2, %3) : (tensor<1x2x2xf32>, tensor<2x1xf32>) -> tensor<1x2x2xf32>
  return %4 : tensor<1x2x2xf32>
}

// CHECK-LABEL: func.func @fold_shift_after_conv(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: return
func.func @fold_shift_after_conv(%x: tensor<1x2x3xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.5, 0.5], [0.75, 2.0]], [[2.0, -1.5], [1.25, 0.5]]]> : tensor<2x2x2xf32>} : () -> tensor<2x2x2xf32>
  %1 = "nn.constant"() {value = dense<[-0.25, 1.25]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %3 = "nn.constant"() {value = dense<[[[2.0], [-0.75]]]> : tensor<1x2x1xf32>} : () -> tensor<1x2x1xf32>
  %4 = "nn.add"(%2, %3) : (tensor<1x2x2xf32>, tensor<1x2x1xf32>) -> tensor<1x2x2xf32>
  return %4 : tensor<1x2x2xf32>
}

// As many values as channels, but along another axis.
// CHECK-LABEL: func.func @shift_by_position(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: return
func.func @shift_by_position(%x: tensor<1x2x3xf32>) -> tensor<1x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.75, -1.5], [-0.25, -1.5]], [[-1.5, -1.5], [1.25, 0.75]]]> : tensor<2x2x2xf32>} : () -> tensor<2x2x2xf32>
  %1 = "nn.constant"() {value = dense<[-1.5, 0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  %3 = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.add"(%2, %3) : (tensor<1x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2xf32>
  return %4 : tensor<1x2x2xf32>
}

// CHECK-LABEL: func.func @fold_scale_after_conv(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: return
func.func @fold_scale_after_conv(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.constant"() {value = dense<[[[1.25, -0.75], [0.5, 1.25]], [[-1.5, 0.75], [-0.75, 2.0]]]> : tensor<2x2x2xf32>} : () -> tensor<2x2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.5, 0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1], high = [0], low = [1], strides = [1]} : (tensor<1x2x3xf32>, tensor<2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  %3 = "nn.constant"() {value = dense<[[2.0], [-3.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x2x3xf32>, tensor<2x1xf32>) -> tensor<1x2x3xf32>
  return %4 : tensor<1x2x3xf32>
}

// With two groups, and padding.
// CHECK-LABEL: func.func @fold_scale_before_conv(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: return
func.func @fold_scale_before_conv(%x: tensor<1x4x3xf32>) -> tensor<1x4x3xf32> {
  %0 = "nn.constant"() {value = dense<[[2.0], [-3.0], [0.5], [5.0]]> : tensor<4x1xf32>} : () -> tensor<4x1xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<1x4x3xf32>, tensor<4x1xf32>) -> tensor<1x4x3xf32>
  %2 = "nn.constant"() {value = dense<[[[0.75, -0.75], [-0.25, -0.75]], [[1.25, -0.75], [2.0, 0.5]], [[-0.25, -1.5], [0.5, 2.0]], [[0.75, 1.25], [-1.5, -0.75]]]> : tensor<4x2x2xf32>} : () -> tensor<4x2x2xf32>
  %3 = "nn.constant"() {value = dense<[1.25, 1.25, 2.0, -0.25]> : tensor<4xf32>} : () -> tensor<4xf32>
  %4 = "nn.conv"(%1, %2, %3) {activation = "none", dilations = [1], high = [0], low = [1], strides = [1]} : (tensor<1x4x3xf32>, tensor<4x2x2xf32>, tensor<4xf32>) -> tensor<1x4x3xf32>
  return %4 : tensor<1x4x3xf32>
}

// CHECK-LABEL: func.func @fold_shift_before_conv(
// CHECK-NEXT: "nn.conv"(%arg0,
// CHECK-NEXT: return
func.func @fold_shift_before_conv(%x: tensor<1x4x3xf32>) -> tensor<1x4x2xf32> {
  %0 = "nn.constant"() {value = dense<[[2.0], [-3.0], [0.5], [5.0]]> : tensor<4x1xf32>} : () -> tensor<4x1xf32>
  %1 = "nn.add"(%x, %0) : (tensor<1x4x3xf32>, tensor<4x1xf32>) -> tensor<1x4x3xf32>
  %2 = "nn.constant"() {value = dense<[[[-1.5, 1.25], [-0.25, 1.25]], [[1.25, 0.75], [0.5, 0.75]], [[2.0, 1.25], [-0.75, -0.25]], [[-0.25, 0.75], [0.5, 2.0]]]> : tensor<4x2x2xf32>} : () -> tensor<4x2x2xf32>
  %3 = "nn.constant"() {value = dense<[0.75, 0.5, 0.75, 2.0]> : tensor<4xf32>} : () -> tensor<4xf32>
  %4 = "nn.conv"(%1, %2, %3) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x4x3xf32>, tensor<4x2x2xf32>, tensor<4xf32>) -> tensor<1x4x2xf32>
  return %4 : tensor<1x4x2xf32>
}

// Folding this would shift the border too.
// CHECK-LABEL: func.func @shift_before_padding(
// CHECK-NEXT: "nn.add"(%arg0,
// CHECK-NEXT: "nn.conv"
// CHECK-NEXT: return
func.func @shift_before_padding(%x: tensor<1x4x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.constant"() {value = dense<[[2.0], [-3.0], [0.5], [5.0]]> : tensor<4x1xf32>} : () -> tensor<4x1xf32>
  %1 = "nn.add"(%x, %0) : (tensor<1x4x3xf32>, tensor<4x1xf32>) -> tensor<1x4x3xf32>
  %2 = "nn.constant"() {value = dense<[[[-1.5, 0.5], [-0.75, 1.25], [2.0, 0.5], [0.5, 1.25]], [[-0.75, -0.25], [0.75, 1.25], [2.0, 1.25], [1.25, -0.25]]]> : tensor<2x4x2xf32>} : () -> tensor<2x4x2xf32>
  %3 = "nn.constant"() {value = dense<[-1.5, 0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.conv"(%1, %2, %3) {activation = "none", dilations = [1], high = [1], low = [0], strides = [1]} : (tensor<1x4x3xf32>, tensor<2x4x2xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  return %4 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @absorb_pad_in_conv(
// CHECK-NEXT: "nn.conv"(%arg0,{{.*}}high = [0, 2], low = [2, 0]
// CHECK-NEXT: return
func.func @absorb_pad_in_conv(%x: tensor<1x1x3x2xf32>) -> tensor<1x2x4x3xf32> {
  %0 = "nn.pad"(%x) {high = [0, 0, 0, 2], low = [0, 0, 1, 0], value = 0.0 : f32} : (tensor<1x1x3x2xf32>) -> tensor<1x1x4x4xf32>
  %1 = "nn.constant"() {value = dense<[[[[1.25, 0.75], [-1.5, 2.0]]], [[[-0.75, 0.75], [2.0, 0.5]]]]> : tensor<2x1x2x2xf32>} : () -> tensor<2x1x2x2xf32>
  %2 = "nn.constant"() {value = dense<[-0.25, 0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.conv"(%0, %1, %2) {activation = "none", dilations = [1, 1], high = [0, 0], low = [1, 0], strides = [1, 1]} : (tensor<1x1x4x4xf32>, tensor<2x1x2x2xf32>, tensor<2xf32>) -> tensor<1x2x4x3xf32>
  return %3 : tensor<1x2x4x3xf32>
}

// CHECK-LABEL: func.func @pad_of_ones(
// CHECK-NEXT: "nn.pad"
// CHECK-NEXT: "nn.conv"
// CHECK-NEXT: return
func.func @pad_of_ones(%x: tensor<1x1x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.pad"(%x) {high = [0, 0, 0], low = [0, 0, 1], value = 1.0 : f32} : (tensor<1x1x3xf32>) -> tensor<1x1x4xf32>
  %1 = "nn.constant"() {value = dense<[[[1.25, -1.5]], [[0.5, -1.5]]]> : tensor<2x1x2xf32>} : () -> tensor<2x1x2xf32>
  %2 = "nn.constant"() {value = dense<[-0.25, 1.25]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.conv"(%0, %1, %2) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x1x4xf32>, tensor<2x1x2xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  return %3 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @absorb_pad_in_pool(
// CHECK-NEXT: "nn.pool"(%arg0){{.*}}high = [1], kernel = [2], kind = "add"
// CHECK-NEXT: "nn.pool"(%arg0){{.*}}kind = "max", low = [1]
// CHECK-NEXT: return
func.func @absorb_pad_in_pool(%x: tensor<1x2x3xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xf32>) {
  %0 = "nn.pad"(%x) {high = [0, 0, 1], low = [0, 0, 0], value = 0.0 : f32} : (tensor<1x2x3xf32>) -> tensor<1x2x4xf32>
  %1 = "nn.pool"(%0) {dilations = [1], high = [0], kernel = [2], kind = "add", low = [0], strides = [1]} : (tensor<1x2x4xf32>) -> tensor<1x2x3xf32>
  %2 = "nn.pad"(%x) {high = [0, 0, 0], low = [0, 0, 1], value = 0xFF800000 : f32} : (tensor<1x2x3xf32>) -> tensor<1x2x4xf32>
  %3 = "nn.pool"(%2) {dilations = [1], high = [0], kernel = [2], kind = "max", low = [0], strides = [1]} : (tensor<1x2x4xf32>) -> tensor<1x2x3xf32>
  return %1, %3 : tensor<1x2x3xf32>, tensor<1x2x3xf32>
}

// Zeros would beat negative data.
// CHECK-LABEL: func.func @zeros_before_max(
// CHECK-NEXT: "nn.pad"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: return
func.func @zeros_before_max(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.pad"(%x) {high = [0, 0, 0], low = [0, 0, 1], value = 0.0 : f32} : (tensor<1x2x3xf32>) -> tensor<1x2x4xf32>
  %1 = "nn.pool"(%0) {dilations = [1], high = [0], kernel = [2], kind = "max", low = [0], strides = [1]} : (tensor<1x2x4xf32>) -> tensor<1x2x3xf32>
  return %1 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @merge_pads(
// CHECK-NEXT: "nn.pad"(%arg0) {high = [2], low = [3]
// CHECK-NEXT: return
func.func @merge_pads(%x: tensor<3xf32>) -> tensor<8xf32> {
  %0 = "nn.pad"(%x) {high = [0], low = [1], value = 0.0 : f32} : (tensor<3xf32>) -> tensor<4xf32>
  %1 = "nn.pad"(%0) {high = [2], low = [2], value = 0.0 : f32} : (tensor<4xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: func.func @pad_after_transpose(
// CHECK-NEXT: "nn.transpose"(%arg0)
// CHECK-NEXT: "nn.conv"{{.*}}high = [0], low = [1]
// CHECK-NEXT: return
func.func @pad_after_transpose(%x: tensor<1x3x2xf32>) -> tensor<1x1x3xf32> {
  %0 = "nn.pad"(%x) {high = [0, 0, 0], low = [0, 1, 0], value = 0.0 : f32} : (tensor<1x3x2xf32>) -> tensor<1x4x2xf32>
  %1 = "nn.transpose"(%0) {perm = [0, 2, 1]} : (tensor<1x4x2xf32>) -> tensor<1x2x4xf32>
  %2 = "nn.constant"() {value = dense<[[[2.0, 0.75], [0.75, 0.75]]]> : tensor<1x2x2xf32>} : () -> tensor<1x2x2xf32>
  %3 = "nn.constant"() {value = dense<[0.5]> : tensor<1xf32>} : () -> tensor<1xf32>
  %4 = "nn.conv"(%1, %2, %3) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x4xf32>, tensor<1x2x2xf32>, tensor<1xf32>) -> tensor<1x1x3xf32>
  return %4 : tensor<1x1x3xf32>
}

// CHECK-LABEL: func.func @pad_after_reshape(
// CHECK-NEXT: "nn.reshape"(%arg0) {shape = [1, 2, 3]}
// CHECK-NEXT: "nn.conv"{{.*}}high = [2], low = [1]
// CHECK-NEXT: return
func.func @pad_after_reshape(%x: tensor<2x3xf32>) -> tensor<1x1x5xf32> {
  %0 = "nn.pad"(%x) {high = [0, 2], low = [0, 1], value = 0.0 : f32} : (tensor<2x3xf32>) -> tensor<2x6xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 2, 6]} : (tensor<2x6xf32>) -> tensor<1x2x6xf32>
  %2 = "nn.constant"() {value = dense<[[[1.25, -0.75], [-0.75, 0.75]]]> : tensor<1x2x2xf32>} : () -> tensor<1x2x2xf32>
  %3 = "nn.constant"() {value = dense<[-0.75]> : tensor<1xf32>} : () -> tensor<1xf32>
  %4 = "nn.conv"(%1, %2, %3) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x6xf32>, tensor<1x2x2xf32>, tensor<1xf32>) -> tensor<1x1x5xf32>
  return %4 : tensor<1x1x5xf32>
}

// CHECK-LABEL: func.func @conv_of_one_row(
// CHECK-NEXT: "nn.conv"(%arg0,{{.*}}dilations = [1], high = [0], low = [1], strides = [2]
// CHECK-NEXT: return
func.func @conv_of_one_row(%x: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.reshape"(%x) {shape = [1, 2, 1, 5]} : (tensor<1x2x5xf32>) -> tensor<1x2x1x5xf32>
  %1 = "nn.constant"() {value = dense<[[[[-1.5, 2.0]], [[-0.75, 0.75]]], [[[2.0, 0.75]], [[-0.75, 0.5]]]]> : tensor<2x2x1x2xf32>} : () -> tensor<2x2x1x2xf32>
  %2 = "nn.constant"() {value = dense<[0.75, -0.25]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.conv"(%0, %1, %2) {activation = "none", dilations = [1, 1], high = [0, 0], low = [0, 1], strides = [1, 2]} : (tensor<1x2x1x5xf32>, tensor<2x2x1x2xf32>, tensor<2xf32>) -> tensor<1x2x1x3xf32>
  %4 = "nn.reshape"(%3) {shape = [1, 2, 3]} : (tensor<1x2x1x3xf32>) -> tensor<1x2x3xf32>
  return %4 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @pool_of_one_row(
// CHECK-NEXT: "nn.pool"(%arg0) {dilations = [2], high = [0], kernel = [2]
// CHECK-NEXT: return
func.func @pool_of_one_row(%x: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.reshape"(%x) {shape = [1, 2, 1, 5]} : (tensor<1x2x5xf32>) -> tensor<1x2x1x5xf32>
  %1 = "nn.pool"(%0) {dilations = [1, 2], high = [0, 0], kernel = [1, 2], kind = "max", low = [0, 0], strides = [1, 1]} : (tensor<1x2x1x5xf32>) -> tensor<1x2x1x3xf32>
  %2 = "nn.reshape"(%1) {shape = [1, 2, 3]} : (tensor<1x2x1x3xf32>) -> tensor<1x2x3xf32>
  return %2 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @conv_of_one_column(
// CHECK-NEXT: "nn.conv"(%arg0,{{.*}}dilations = [1], high = [0], low = [1], strides = [2]
// CHECK-NEXT: return
func.func @conv_of_one_column(%x: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.reshape"(%x) {shape = [1, 2, 5, 1]} : (tensor<1x2x5xf32>) -> tensor<1x2x5x1xf32>
  %1 = "nn.constant"() {value = dense<[[[[2.0], [0.75]], [[-0.25], [0.5]]], [[[-0.25], [1.25]], [[0.75], [0.75]]]]> : tensor<2x2x2x1xf32>} : () -> tensor<2x2x2x1xf32>
  %2 = "nn.constant"() {value = dense<[1.25, -1.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.conv"(%0, %1, %2) {activation = "none", dilations = [1, 1], high = [0, 0], low = [1, 0], strides = [2, 1]} : (tensor<1x2x5x1xf32>, tensor<2x2x2x1xf32>, tensor<2xf32>) -> tensor<1x2x3x1xf32>
  %4 = "nn.reshape"(%3) {shape = [1, 2, 3]} : (tensor<1x2x3x1xf32>) -> tensor<1x2x3xf32>
  return %4 : tensor<1x2x3xf32>
}

// CHECK-LABEL: func.func @pool_of_one_column(
// CHECK-NEXT: "nn.pool"(%arg0) {dilations = [2], high = [0], kernel = [2]
// CHECK-NEXT: return
func.func @pool_of_one_column(%x: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.reshape"(%x) {shape = [1, 2, 5, 1]} : (tensor<1x2x5xf32>) -> tensor<1x2x5x1xf32>
  %1 = "nn.pool"(%0) {dilations = [2, 1], high = [0, 0], kernel = [2, 1], kind = "max", low = [0, 0], strides = [1, 1]} : (tensor<1x2x5x1xf32>) -> tensor<1x2x3x1xf32>
  %2 = "nn.reshape"(%1) {shape = [1, 2, 3]} : (tensor<1x2x3x1xf32>) -> tensor<1x2x3xf32>
  return %2 : tensor<1x2x3xf32>
}
