// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @dense_from_matmul(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @dense_from_matmul(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, 0.875, -0.125], [-0.375, 0.875, -0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.matmul"(%x, %0) : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  return %1 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @run_time_weights(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.matmul"(%arg0, %arg1) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @run_time_weights(%x: tensor<1x2xf32>, %y: tensor<2x3xf32>) -> tensor<1x3xf32> {
  %0 = "nn.matmul"(%x, %y) : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @squeeze_weights(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.reshape"(%[[V0]]) {shape = [1, 1, 3]} : {{.*}} -> tensor<1x1x3xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @squeeze_weights(%x: tensor<1x2xf32>) -> tensor<1x1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[[0.875, -0.375, 0.125], [0.875, -0.625, -0.375]]]> : tensor<1x2x3xf32>} : () -> tensor<1x2x3xf32>
  %1 = "nn.matmul"(%x, %0) : (tensor<1x2xf32>, tensor<1x2x3xf32>) -> tensor<1x1x3xf32>
  return %1 : tensor<1x1x3xf32>
}

// CHECK-LABEL: func.func @weights_on_the_left(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [1, 2]} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.reshape"(%[[V1]]) {shape = [3, 1]} : {{.*}} -> tensor<3x1xf32>
// CHECK-NEXT: return %[[V2]] :
func.func @weights_on_the_left(%x: tensor<2x1xf32>) -> tensor<3x1xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, -0.875], [0.625, -0.875], [-0.375, 0.125]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %1 = "nn.matmul"(%0, %x) : (tensor<3x2xf32>, tensor<2x1xf32>) -> tensor<3x1xf32>
  return %1 : tensor<3x1xf32>
}

// CHECK-LABEL: func.func @dense_on_rows(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @dense_on_rows(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.375, -0.625, -0.125], [0.375, 0.125, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.125, 0.375, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.reshape"(%2) {shape = [1, 1, 3]} : (tensor<1x3xf32>) -> tensor<1x1x3xf32>
  %4 = "nn.constant"() {value = dense<[[1.125, -0.125], [-0.875, 0.625], [0.125, 0.875]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %5 = "nn.constant"() {value = dense<[0.125, -0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %6 = "nn.dense"(%3, %4, %5) {activation = "none"} : (tensor<1x1x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<1x1x2xf32>
  %7 = "nn.reshape"(%6) {shape = [1, 2]} : (tensor<1x1x2xf32>) -> tensor<1x2xf32>
  return %7 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @fuse_activation(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "tanh"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fuse_activation(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.125, 0.875, 0.375], [0.125, 0.625, 0.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[1.125, 0.625, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.tanh"(%2) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @fuse_bias(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fuse_bias(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.125, 0.875, -0.125]]> : tensor<1x3xf32>} : () -> tensor<1x3xf32>
  %1 = "nn.constant"() {value = dense<[[-0.625, 0.125, -0.875], [-0.625, 0.875, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %2 = "nn.matmul"(%x, %1) : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  %3 = "nn.add"(%0, %2) : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
  return %3 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @fold_shift_after(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fold_shift_after(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.875, 0.375, -0.375], [0.625, -0.125, 0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[1.125, -0.375, 0.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[-0.625, 0.625, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.add"(%2, %3) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// This is no bias, though it has as many elements as one.
// CHECK-LABEL: func.func @shift_for_each_row(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.add"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @shift_for_each_row(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.125, 1.125], [0.875, -0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.375]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %3 = "nn.constant"() {value = dense<[[1.125], [-0.875]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %4 = "nn.add"(%2, %3) : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @fold_scale_after(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fold_scale_after(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[0.375, -0.375, -0.375], [0.625, 0.625, 0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.625, 0.875, 0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[-0.375, -0.875, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.mul"(%2, %3) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @fold_scale_before(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fold_scale_before(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[0.625, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.mul"(%x, %0) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<[[0.375, -0.125, 0.125], [-0.875, 0.375, -0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[0.125, -0.125, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @fold_shift_before(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @fold_shift_before(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[-0.625, -0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.add"(%x, %0) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<[[0.875, 0.875, -0.375], [0.375, -0.875, 0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %3 = "nn.constant"() {value = dense<[-0.375, -0.125, 1.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @batch_norm_on_both_sides(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @batch_norm_on_both_sides(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[-0.375, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "nn.sub"(%x, %0) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "nn.constant"() {value = dense<[1.125, -0.375]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.div"(%1, %2) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %4 = "nn.constant"() {value = dense<[1.125, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.mul"(%3, %4) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %6 = "nn.constant"() {value = dense<[-0.625, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %7 = "nn.add"(%5, %6) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %8 = "nn.constant"() {value = dense<[[0.625, -0.625, -0.625], [-0.125, -0.875, -0.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %9 = "nn.constant"() {value = dense<[0.125, 0.375, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %10 = "nn.dense"(%7, %8, %9) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %11 = "nn.constant"() {value = dense<[0.125, -0.625, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %12 = "nn.sub"(%10, %11) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %13 = "nn.constant"() {value = dense<[0.125, 0.875, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %14 = "nn.div"(%12, %13) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %15 = "nn.constant"() {value = dense<[0.625, 0.375, -0.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %16 = "nn.mul"(%14, %15) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %17 = "nn.constant"() {value = dense<[-0.375, 0.125, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %18 = "nn.add"(%16, %17) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %19 = "nn.relu"(%18) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %19 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @gemm(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.transpose"(%arg0) {perm = [1, 0]} : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<3x4xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @gemm(%x: tensor<2x3xf32>) -> tensor<3x4xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "nn.constant"() {value = dense<[[0.375, -0.625], [1.125, 0.875], [0.625, -0.625], [0.875, 0.625]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<4x2xf32>) -> tensor<2x4xf32>
  %3 = "nn.matmul"(%0, %2) : (tensor<3x2xf32>, tensor<2x4xf32>) -> tensor<3x4xf32>
  %4 = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %5 = "nn.mul"(%3, %4) : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  %6 = "nn.constant"() {value = dense<[0.625, 0.625, 0.375, -0.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %7 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %8 = "nn.mul"(%6, %7) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %9 = "nn.add"(%5, %8) : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  return %9 : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @merge_consecutive(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_consecutive(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, -0.875, 0.125, 0.375], [-0.625, -0.375, -0.625, 1.125]]> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %1 = "nn.constant"() {value = dense<[0.125, -0.375, 0.875, 1.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x4xf32>, tensor<4xf32>) -> tensor<1x4xf32>
  %3 = "nn.constant"() {value = dense<[[-0.375, 1.125], [0.625, 0.875], [0.125, 1.125], [-0.625, -0.875]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %4 = "nn.constant"() {value = dense<[1.125, 0.125]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "relu"} : (tensor<1x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %5 : tensor<1x2xf32>
}

// Merged, it would take 4096 multiply-adds, not 1024.
// CHECK-LABEL: func.func @bottleneck_is_kept(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x64xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @bottleneck_is_kept(%x: tensor<1x64xf32>) -> tensor<1x64xf32> {
  %0 = "nn.constant"() {value = dense<0.375> : tensor<64x8xf32>} : () -> tensor<64x8xf32>
  %1 = "nn.constant"() {value = dense<[-0.125, 1.125, -0.375, -0.875, 0.875, 0.375, -0.125, 1.125]> : tensor<8xf32>} : () -> tensor<8xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x64xf32>, tensor<64x8xf32>, tensor<8xf32>) -> tensor<1x8xf32>
  %3 = "nn.constant"() {value = dense<0.375> : tensor<8x64xf32>} : () -> tensor<8x64xf32>
  %4 = "nn.constant"() {value = dense<0.125> : tensor<64xf32>} : () -> tensor<64xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x8xf32>, tensor<8x64xf32>, tensor<64xf32>) -> tensor<1x64xf32>
  return %5 : tensor<1x64xf32>
}

// CHECK-LABEL: func.func @merge_through_a_dearer_form(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_through_a_dearer_form(%x: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %0 = "nn.constant"() {value = dense<0.375> : tensor<8x64xf32>} : () -> tensor<8x64xf32>
  %1 = "nn.constant"() {value = dense<0.375> : tensor<64xf32>} : () -> tensor<64xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x8xf32>, tensor<8x64xf32>, tensor<64xf32>) -> tensor<1x64xf32>
  %3 = "nn.constant"() {value = dense<0.375> : tensor<64x8xf32>} : () -> tensor<64x8xf32>
  %4 = "nn.constant"() {value = dense<[-0.625, -0.875, 1.125, 0.625, 0.625, 0.875, -0.125, 0.875]> : tensor<8xf32>} : () -> tensor<8xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x64xf32>, tensor<64x8xf32>, tensor<8xf32>) -> tensor<1x8xf32>
  %6 = "nn.constant"() {value = dense<0.25> : tensor<8x64xf32>} : () -> tensor<8x64xf32>
  %7 = "nn.constant"() {value = dense<0.25> : tensor<64xf32>} : () -> tensor<64xf32>
  %8 = "nn.dense"(%5, %6, %7) {activation = "none"} : (tensor<1x8xf32>, tensor<8x64xf32>, tensor<64xf32>) -> tensor<1x64xf32>
  %9 = "nn.constant"() {value = dense<0.25> : tensor<64x8xf32>} : () -> tensor<64x8xf32>
  %10 = "nn.constant"() {value = dense<[-0.125, -0.125, 0.625, 0.125, -0.875, -0.875, -0.625, 0.125]> : tensor<8xf32>} : () -> tensor<8xf32>
  %11 = "nn.dense"(%8, %9, %10) {activation = "none"} : (tensor<1x64xf32>, tensor<64x8xf32>, tensor<8xf32>) -> tensor<1x8xf32>
  return %11 : tensor<1x8xf32>
}

// Merging from the left, as a greedy rewriter would, loses the narrow layer.
// CHECK-LABEL: func.func @only_the_wide_pair_merges(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.dense"(%[[V0]], %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x64xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @only_the_wide_pair_merges(%x: tensor<1x64xf32>) -> tensor<1x64xf32> {
  %0 = "nn.constant"() {value = dense<0.375> : tensor<64x8xf32>} : () -> tensor<64x8xf32>
  %1 = "nn.constant"() {value = dense<[-0.125, -0.875, 0.875, -0.375, -0.125, 1.125, -0.125, -0.375]> : tensor<8xf32>} : () -> tensor<8xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x64xf32>, tensor<64x8xf32>, tensor<8xf32>) -> tensor<1x8xf32>
  %3 = "nn.constant"() {value = dense<0.15625> : tensor<8x128xf32>} : () -> tensor<8x128xf32>
  %4 = "nn.constant"() {value = dense<0.375> : tensor<128xf32>} : () -> tensor<128xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<1x8xf32>, tensor<8x128xf32>, tensor<128xf32>) -> tensor<1x128xf32>
  %6 = "nn.constant"() {value = dense<0.15625> : tensor<128x64xf32>} : () -> tensor<128x64xf32>
  %7 = "nn.constant"() {value = dense<0.25> : tensor<64xf32>} : () -> tensor<64xf32>
  %8 = "nn.dense"(%5, %6, %7) {activation = "none"} : (tensor<1x128xf32>, tensor<128x64xf32>, tensor<64xf32>) -> tensor<1x64xf32>
  return %8 : tensor<1x64xf32>
}

// CHECK-LABEL: func.func @merge_summed(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_summed(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, -0.625, 0.125], [0.125, -0.125, 1.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.125, 0.875, -0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[[-0.125, -0.375, -0.625], [0.375, -0.625, -0.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<[0.625, 0.875, 0.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %6 = "nn.add"(%2, %5) : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
  return %6 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @merge_concatenated(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x5xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_concatenated(%x: tensor<1x2xf32>) -> tensor<1x5xf32> {
  %0 = "nn.constant"() {value = dense<[[0.375, -0.375, -0.375], [-0.125, 0.875, 0.875]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.375, 0.125, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[[1.125, 1.125], [-0.125, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %4 = "nn.constant"() {value = dense<[0.125, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %6 = "nn.concat"(%2, %5) {axis = 1} : (tensor<1x3xf32>, tensor<1x2xf32>) -> tensor<1x5xf32>
  return %6 : tensor<1x5xf32>
}

// The merged layer is dearer than either, and pays only if both use it.
// CHECK-LABEL: func.func @merge_siblings(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "relu"} : {{.*}} -> tensor<1x5xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 3, start = 0} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 2, start = 3} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V1]], %[[V2]] :
func.func @merge_siblings(%x: tensor<1x2xf32>) -> (tensor<1x3xf32>, tensor<1x2xf32>) {
  %0 = "nn.constant"() {value = dense<[[1.125, -0.625, -0.125], [0.625, 0.125, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[0.375, -0.625, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[[1.125, 0.875], [-0.625, 0.625]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %4 = "nn.constant"() {value = dense<[0.125, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %2, %5 : tensor<1x3xf32>, tensor<1x2xf32>
}

// CHECK-LABEL: func.func @siblings_with_other_activations(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 3, start = 0} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.relu"(%[[V1]]) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V3:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 1, start = 3} : {{.*}} -> tensor<1x1xf32>
// CHECK-NEXT: %[[V4:[0-9]+]] = "nn.sigmoid"(%[[V3]]) : {{.*}} -> tensor<1x1xf32>
// CHECK-NEXT: return %[[V2]], %[[V4]] :
func.func @siblings_with_other_activations(%x: tensor<1x2xf32>) -> (tensor<1x3xf32>, tensor<1x1xf32>) {
  %0 = "nn.constant"() {value = dense<[[-0.625, 0.375, 0.125], [-0.375, 0.125, 1.125]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[1.125, -0.375, 1.125]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<[[-0.625], [0.875]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %4 = "nn.constant"() {value = dense<[-0.125]> : tensor<1xf32>} : () -> tensor<1xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "sigmoid"} : (tensor<1x2xf32>, tensor<2x1xf32>, tensor<1xf32>) -> tensor<1x1xf32>
  return %2, %5 : tensor<1x3xf32>, tensor<1x1xf32>
}

// CHECK-LABEL: func.func @three_siblings(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x6xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 1, start = 0} : {{.*}} -> tensor<1x1xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 2, start = 1} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: %[[V3:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 3, start = 3} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]], %[[V2]], %[[V3]] :
func.func @three_siblings(%x: tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x2xf32>, tensor<1x3xf32>) {
  %0 = "nn.constant"() {value = dense<[[-0.875], [-0.625]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %1 = "nn.constant"() {value = dense<[0.375]> : tensor<1xf32>} : () -> tensor<1xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x1xf32>, tensor<1xf32>) -> tensor<1x1xf32>
  %3 = "nn.constant"() {value = dense<[[-0.125, -0.625], [-0.875, 1.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %4 = "nn.constant"() {value = dense<[0.375, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %6 = "nn.constant"() {value = dense<[[-0.375, 0.375, -0.375], [0.625, -0.375, 0.375]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %7 = "nn.constant"() {value = dense<[-0.875, 0.875, 0.625]> : tensor<3xf32>} : () -> tensor<3xf32>
  %8 = "nn.dense"(%x, %6, %7) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %2, %5, %8 : tensor<1x1xf32>, tensor<1x2xf32>, tensor<1x3xf32>
}

// Fusing would compute the product three times.
// CHECK-LABEL: func.func @shared_layer_is_computed_once(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.relu"(%[[V0]]) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.tanh"(%[[V0]]) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V3:[0-9]+]] = "nn.mul"(%[[V0]], %{{[0-9]+}}) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]], %[[V2]], %[[V3]] :
func.func @shared_layer_is_computed_once(%x: tensor<1x2xf32>) -> (tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>) {
  %0 = "nn.constant"() {value = dense<[[0.625, -0.625, -0.625], [-0.375, -0.125, -0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, -0.125, -0.875]> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.relu"(%2) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %4 = "nn.tanh"(%2) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %5 = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %6 = "nn.mul"(%2, %5) : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
  return %3, %4, %6 : tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>
}

// CHECK-LABEL: func.func @shared_layer_is_unfused(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.dense"(%arg0, %{{[0-9]+}}, %{{[0-9]+}}) {activation = "none"} : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.relu"(%[[V0]]) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: %[[V2:[0-9]+]] = "nn.tanh"(%[[V0]]) : {{.*}} -> tensor<1x3xf32>
// CHECK-NEXT: return %[[V1]], %[[V2]] :
func.func @shared_layer_is_unfused(%x: tensor<1x2xf32>) -> (tensor<1x3xf32>, tensor<1x3xf32>) {
  %0 = "nn.constant"() {value = dense<0.25> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %1 = "nn.constant"() {value = dense<0.5> : tensor<3xf32>} : () -> tensor<3xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %3 = "nn.constant"() {value = dense<0.25> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %4 = "nn.constant"() {value = dense<0.5> : tensor<3xf32>} : () -> tensor<3xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "tanh"} : (tensor<1x2xf32>, tensor<2x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %2, %5 : tensor<1x3xf32>, tensor<1x3xf32>
}

// CHECK-LABEL: func.func @fold_shift_after_scale(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @fold_shift_after_scale(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%x, %c0) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c1 = "nn.constant"() {value = dense<0.7> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%0, %c1) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c3 = "nn.constant"() {value = dense<[0.4, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%1, %c2, %c3) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @fold_shift_between(
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @fold_shift_between(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %c0 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c1 = "nn.constant"() {value = dense<[0.4, -0.6]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %c0, %c1) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %c2 = "nn.constant"() {value = dense<0.7> : tensor<f32>} : () -> tensor<f32>
  %1 = "nn.add"(%0, %c2) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %c3 = "nn.constant"() {value = dense<[[0.3, -0.7], [1.1, 0.9]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %c4 = "nn.constant"() {value = dense<[0.4, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%1, %c3, %c4) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}
