// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s
// RUN: gaia-opt %s --canonicalize=quantize=int8 | FileCheck %s --check-prefix=INT8

// CHECK-LABEL: func.func @gather_from_product(
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: return
func.func @gather_from_product(%x: tensor<2x4xf32>) -> tensor<8x4xf32> {
  %0 = "nn.constant"() {value = dense<[[1.0, 0.0], [1.0, 0.0], [1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0], [0.0, 1.0], [0.0, 1.0]]> : tensor<8x2xf32>} : () -> tensor<8x2xf32>
  %1 = "nn.matmul"(%0, %x) : (tensor<8x2xf32>, tensor<2x4xf32>) -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @not_one_hot(
// CHECK-NEXT: "nn.matmul"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: return
func.func @not_one_hot(%x: tensor<2x4xf32>) -> tensor<8x4xf32> {
  %0 = "nn.constant"() {value = dense<[[1.5, 0.0], [1.0, 0.5], [1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0], [0.0, 1.0], [0.0, 1.0]]> : tensor<8x2xf32>} : () -> tensor<8x2xf32>
  %1 = "nn.matmul"(%0, %x) : (tensor<8x2xf32>, tensor<2x4xf32>) -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @segment_sum_from_product(
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x4x4xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<2x1x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.mul"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: return
func.func @segment_sum_from_product(%x: tensor<8x4xf32>) -> tensor<2x4xf32> {
  %0 = "nn.constant"() {value = dense<[[0.25, 0.25, 0.25, 0.25, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.25, 0.25, 0.25, 0.25]]> : tensor<2x8xf32>} : () -> tensor<2x8xf32>
  %1 = "nn.matmul"(%0, %x) : (tensor<2x8xf32>, tensor<8x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @weighted_sum_from_product(
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<16x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<8x2x4xf32>
// CHECK-NEXT: "nn.mul"{{.*}} -> tensor<8x2x4xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<8x1x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: return
// INT8-LABEL: func.func @weighted_sum_from_product(
// INT8: "nn.matmul"
func.func @weighted_sum_from_product(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = "nn.constant"() {value = dense<[[0.375, 0.75, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.375, 0.75, 0.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.375, 0.75, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.375, 0.75, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.375, 0.75, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.375, 0.75, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.375, 0.75], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.375]]> : tensor<8x8xf32>} : () -> tensor<8x8xf32>
  %1 = "nn.matmul"(%0, %x) : (tensor<8x8xf32>, tensor<8x4xf32>) -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @reshape_of_matrices(
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return
func.func @reshape_of_matrices(%x: tensor<1x2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.transpose"(%x) {perm = [0, 2, 1]} : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %1 = "nn.reshape"(%0) {shape = [3, 2]} : (tensor<1x3x2xf32>) -> tensor<3x2xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @dense_before_take(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x2xf32>
// CHECK-NEXT: return
func.func @dense_before_take(%x: tensor<2x4xf32>) -> tensor<8x2xf32> {
  %0 = "nn.take"(%x) {axis = 0, indices = [0, 0, 0, 0, 1, 1, 1, 1]} : (tensor<2x4xf32>) -> tensor<8x4xf32>
  %1 = "nn.constant"() {value = dense<[[-0.875, 0.875], [0.375, 0.875], [-0.875, 0.625], [0.625, 0.375]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %2 = "nn.constant"() {value = dense<[0.625, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.dense"(%0, %1, %2) {activation = "relu"} : (tensor<8x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<8x2xf32>
  return %3 : tensor<8x2xf32>
}

// This is how Gather with constant indices arrives.
// CHECK-LABEL: func.func @imported_gather(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<5x2xf32>
// CHECK-NEXT: return
func.func @imported_gather(%x: tensor<2x4xf32>) -> tensor<5x2xf32> {
  %0 = "nn.slice"(%x) {axis = 0, size = 1, start = 0} : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %1 = "nn.slice"(%x) {axis = 0, size = 1, start = 1} : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %2 = "nn.concat"(%1, %1, %x, %0) {axis = 0} : (tensor<1x4xf32>, tensor<1x4xf32>, tensor<2x4xf32>, tensor<1x4xf32>) -> tensor<5x4xf32>
  %3 = "nn.constant"() {value = dense<[[-0.875, 0.625], [0.75, 0.875], [0.75, 0.375], [0.875, -0.875]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %4 = "nn.constant"() {value = dense<[0.625, 0.375]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<5x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<5x2xf32>
  return %5 : tensor<5x2xf32>
}

// CHECK-LABEL: func.func @dense_before_broadcast(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT: return
func.func @dense_before_broadcast(%x: tensor<1x3xf32>) -> tensor<4x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [4, 3]} : (tensor<1x3xf32>) -> tensor<4x3xf32>
  %1 = "nn.constant"() {value = dense<[[0.625, 0.875], [-0.625, 0.75], [-0.875, 0.375]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %2 = "nn.constant"() {value = dense<[-0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.dense"(%0, %1, %2) {activation = "relu"} : (tensor<4x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %3 : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @dense_before_tiling(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x2x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2x2xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<8x2xf32>
// CHECK-NEXT: return
func.func @dense_before_tiling(%x: tensor<1x2x3xf32>) -> tensor<8x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [4, 2, 3]} : (tensor<1x2x3xf32>) -> tensor<4x2x3xf32>
  %1 = "nn.reshape"(%0) {shape = [8, 3]} : (tensor<4x2x3xf32>) -> tensor<8x3xf32>
  %2 = "nn.constant"() {value = dense<[[0.875, -0.375], [0.625, 0.875], [0.875, -0.875]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %3 = "nn.constant"() {value = dense<[-0.375, 0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "relu"} : (tensor<8x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<8x2xf32>
  return %4 : tensor<8x2xf32>
}

// CHECK-LABEL: func.func @transpose_before_take(
// CHECK-NEXT: "nn.transpose"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: return
func.func @transpose_before_take(%x: tensor<4x2xf32>) -> tensor<8x4xf32> {
  %0 = "nn.take"(%x) {axis = 1, indices = [0, 0, 0, 0, 1, 1, 1, 1]} : (tensor<4x2xf32>) -> tensor<4x8xf32>
  %1 = "nn.transpose"(%0) {perm = [1, 0]} : (tensor<4x8xf32>) -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @reshape_before_take(
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x2xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x2xf32>
// CHECK-NEXT: return
func.func @reshape_before_take(%x: tensor<1x2x4xf32>) -> tensor<8x2xf32> {
  %0 = "nn.take"(%x) {axis = 1, indices = [0, 0, 0, 0, 1, 1, 1, 1]} : (tensor<1x2x4xf32>) -> tensor<1x8x4xf32>
  %1 = "nn.reshape"(%0) {shape = [8, 4]} : (tensor<1x8x4xf32>) -> tensor<8x4xf32>
  %2 = "nn.constant"() {value = dense<[[0.75, -0.375], [-0.875, 0.625], [-0.625, 0.875], [-0.625, 0.375]]> : tensor<4x2xf32>} : () -> tensor<4x2xf32>
  %3 = "nn.constant"() {value = dense<0.375> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<8x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<8x2xf32>
  return %4 : tensor<8x2xf32>
}

// CHECK-LABEL: func.func @dense_of_parts(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: return
func.func @dense_of_parts(%x: tensor<1x4xf32>, %y: tensor<32x1xf32>) -> tensor<32x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [32, 4]} : (tensor<1x4xf32>) -> tensor<32x4xf32>
  %1 = "nn.concat"(%0, %y) {axis = 1} : (tensor<32x4xf32>, tensor<32x1xf32>) -> tensor<32x5xf32>
  %2 = "nn.constant"() {value = dense<[[0.375, 0.75], [0.375, -0.375], [-0.375, 0.75], [0.625, 0.375], [0.875, -0.625]]> : tensor<5x2xf32>} : () -> tensor<5x2xf32>
  %3 = "nn.constant"() {value = dense<[0.375, 0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<32x5xf32>, tensor<5x2xf32>, tensor<2xf32>) -> tensor<32x2xf32>
  return %4 : tensor<32x2xf32>
}

// CHECK-LABEL: func.func @three_parts(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: return
func.func @three_parts(%x: tensor<1x4xf32>, %y: tensor<32x1xf32>, %z: tensor<32x1xf32>) -> tensor<32x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [32, 4]} : (tensor<1x4xf32>) -> tensor<32x4xf32>
  %1 = "nn.concat"(%0, %y, %z) {axis = 1} : (tensor<32x4xf32>, tensor<32x1xf32>, tensor<32x1xf32>) -> tensor<32x6xf32>
  %2 = "nn.constant"() {value = dense<[[0.75, 0.625], [-0.875, 0.375], [-0.375, 0.875], [0.375, 0.625], [0.625, -0.375], [-0.625, 0.375]]> : tensor<6x2xf32>} : () -> tensor<6x2xf32>
  %3 = "nn.constant"() {value = dense<[-0.375, 0.75]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<32x6xf32>, tensor<6x2xf32>, tensor<2xf32>) -> tensor<32x2xf32>
  return %4 : tensor<32x2xf32>
}

// CHECK-LABEL: func.func @four_parts(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: return
func.func @four_parts(%x: tensor<1x4xf32>, %y: tensor<32x1xf32>, %z: tensor<32x1xf32>, %u: tensor<32x1xf32>) -> tensor<32x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [32, 4]} : (tensor<1x4xf32>) -> tensor<32x4xf32>
  %1 = "nn.concat"(%0, %y, %z, %u) {axis = 1} : (tensor<32x4xf32>, tensor<32x1xf32>, tensor<32x1xf32>, tensor<32x1xf32>) -> tensor<32x7xf32>
  %2 = "nn.constant"() {value = dense<[[0.875, 0.375], [0.625, -0.625], [0.625, -0.625], [-0.875, -0.625], [-0.875, 0.875], [-0.625, 0.875], [-0.875, 0.625]]> : tensor<7x2xf32>} : () -> tensor<7x2xf32>
  %3 = "nn.constant"() {value = dense<[0.875, -0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %4 = "nn.dense"(%1, %2, %3) {activation = "none"} : (tensor<32x7xf32>, tensor<7x2xf32>, tensor<2xf32>) -> tensor<32x2xf32>
  return %4 : tensor<32x2xf32>
}

// CHECK-LABEL: func.func @transpose_of_parts(
// CHECK-NEXT: "nn.transpose"{{.*}} -> tensor<2x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.slice"{{.*}} -> tensor<1x4xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<8x1xf32>
// CHECK-NEXT: "nn.concat"{{.*}} -> tensor<8x5xf32>
// CHECK-NEXT: return
func.func @transpose_of_parts(%x: tensor<4x2xf32>, %y: tensor<1x8xf32>) -> tensor<8x5xf32> {
  %0 = "nn.take"(%x) {axis = 1, indices = [0, 0, 0, 0, 1, 1, 1, 1]} : (tensor<4x2xf32>) -> tensor<4x8xf32>
  %1 = "nn.concat"(%0, %y) {axis = 0} : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<5x8xf32>
  %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<5x8xf32>) -> tensor<8x5xf32>
  return %2 : tensor<8x5xf32>
}

// CHECK-LABEL: func.func @reshape_of_parts(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<1x1x2xf32>
// CHECK-NEXT: "nn.broadcast"{{.*}} -> tensor<1x32x2xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<32x1xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<32x2xf32>
// CHECK-NEXT: return
func.func @reshape_of_parts(%x: tensor<1x1x4xf32>, %y: tensor<1x32x1xf32>) -> tensor<32x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [1, 32, 4]} : (tensor<1x1x4xf32>) -> tensor<1x32x4xf32>
  %1 = "nn.concat"(%0, %y) {axis = 2} : (tensor<1x32x4xf32>, tensor<1x32x1xf32>) -> tensor<1x32x5xf32>
  %2 = "nn.reshape"(%1) {shape = [32, 5]} : (tensor<1x32x5xf32>) -> tensor<32x5xf32>
  %3 = "nn.constant"() {value = dense<[[-0.875, -0.625], [-0.375, 0.375], [-0.875, -0.875], [0.625, -0.875], [-0.875, -0.375]]> : tensor<5x2xf32>} : () -> tensor<5x2xf32>
  %4 = "nn.constant"() {value = dense<[-0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %5 = "nn.dense"(%2, %3, %4) {activation = "none"} : (tensor<32x5xf32>, tensor<5x2xf32>, tensor<2xf32>) -> tensor<32x2xf32>
  return %5 : tensor<32x2xf32>
}

// CHECK-LABEL: func.func @edges_by_node(
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x1x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<2x4x4xf32>
// CHECK-NEXT: "nn.add"{{.*}} -> tensor<2x4x4xf32>
// CHECK-NEXT: "nn.reshape"{{.*}} -> tensor<8x4xf32>
// CHECK-NEXT: return
func.func @edges_by_node(%x: tensor<2x4xf32>, %y: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = "nn.take"(%x) {axis = 0, indices = [0, 0, 0, 0, 1, 1, 1, 1]} : (tensor<2x4xf32>) -> tensor<8x4xf32>
  %1 = "nn.add"(%0, %y) : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// The layers for receivers and senders stay apart.
// CHECK-LABEL: func.func @unaligned_siblings(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<8x9xf32>
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<8x9xf32>
// CHECK-NEXT: "nn.mul"{{.*}} -> tensor<8x9xf32>
// CHECK-NEXT: return
func.func @unaligned_siblings(%x: tensor<8x1xf32>) -> tensor<8x9xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.875, 0.375, -0.625, 0.75, 0.625, -0.375, 0.75, -0.625, -0.625]]> : tensor<1x9xf32>} : () -> tensor<1x9xf32>
  %1 = "nn.constant"() {value = dense<[-0.875, -0.625, -0.375, 0.75, -0.375, 0.75, 0.75, -0.875, 0.75]> : tensor<9xf32>} : () -> tensor<9xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "none"} : (tensor<8x1xf32>, tensor<1x9xf32>, tensor<9xf32>) -> tensor<8x9xf32>
  %3 = "nn.constant"() {value = dense<[[0.75, -0.375, 0.75, 0.75, -0.625, -0.625, 0.625, -0.375, -0.625]]> : tensor<1x9xf32>} : () -> tensor<1x9xf32>
  %4 = "nn.constant"() {value = dense<[0.875, -0.625, -0.625, 0.375, -0.375, 0.375, -0.375, 0.375, 0.375]> : tensor<9xf32>} : () -> tensor<9xf32>
  %5 = "nn.dense"(%x, %3, %4) {activation = "none"} : (tensor<8x1xf32>, tensor<1x9xf32>, tensor<9xf32>) -> tensor<8x9xf32>
  %6 = "nn.mul"(%2, %5) : (tensor<8x9xf32>, tensor<8x9xf32>) -> tensor<8x9xf32>
  return %6 : tensor<8x9xf32>
}

// CHECK-LABEL: func.func @dense_by_node(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x3x2xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<2x1x2xf32>
// CHECK-NEXT: return
func.func @dense_by_node(%x: tensor<2x3x2xf32>) -> tensor<2x1x2xf32> {
  %0 = "nn.reshape"(%x) {shape = [6, 2]} : (tensor<2x3x2xf32>) -> tensor<6x2xf32>
  %1 = "nn.constant"() {value = dense<[[0.375, 0.875], [-0.625, -0.375]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %2 = "nn.constant"() {value = dense<[0.75, 0.875]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.dense"(%0, %1, %2) {activation = "relu"} : (tensor<6x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<6x2xf32>
  %4 = "nn.reshape"(%3) {shape = [2, 3, 2]} : (tensor<6x2xf32>) -> tensor<2x3x2xf32>
  %5 = "nn.reduce"(%4) {axes = [1], kind = "add"} : (tensor<2x3x2xf32>) -> tensor<2x1x2xf32>
  return %5 : tensor<2x1x2xf32>
}

// CHECK-LABEL: func.func @scale_before_segment_sum(
// CHECK-NEXT: "nn.dense"{{.*}} -> tensor<2x3x2xf32>
// CHECK-NEXT: "nn.reduce"{{.*}} -> tensor<2x1x2xf32>
// CHECK-NEXT: return
func.func @scale_before_segment_sum(%x: tensor<2x3x2xf32>) -> tensor<2x1x2xf32> {
  %0 = "nn.constant"() {value = dense<[[-0.625, 0.875], [0.875, -0.625]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %1 = "nn.constant"() {value = dense<[0.375, 0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.dense"(%x, %0, %1) {activation = "relu"} : (tensor<2x3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x3x2xf32>
  %3 = "nn.reduce"(%2) {axes = [1], kind = "add"} : (tensor<2x3x2xf32>) -> tensor<2x1x2xf32>
  %4 = "nn.constant"() {value = dense<0.375> : tensor<f32>} : () -> tensor<f32>
  %5 = "nn.mul"(%3, %4) : (tensor<2x1x2xf32>, tensor<f32>) -> tensor<2x1x2xf32>
  return %5 : tensor<2x1x2xf32>
}
