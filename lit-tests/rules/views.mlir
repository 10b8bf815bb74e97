// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --simplify --verify-numerics | grep -v nn.constant | FileCheck %s

// CHECK-LABEL: func.func @reshape_to_same(
// CHECK-NEXT: return %arg0 :
func.func @reshape_to_same(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.reshape"(%x) {shape = [2, 3]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @merge_reshapes(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [3, 2]} : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_reshapes(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = "nn.reshape"(%x) {shape = [6]} : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = "nn.reshape"(%0) {shape = [3, 2]} : (tensor<6xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @merge_transposes(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.transpose"(%arg0) {perm = [1, 2, 0]} : {{.*}} -> tensor<3x4x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_transposes(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0, 2]} : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %1 = "nn.transpose"(%0) {perm = [0, 2, 1]} : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: func.func @transposes_cancel(
// CHECK-NEXT: return %arg0 :
func.func @transposes_cancel(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 2, 0]} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %1 = "nn.transpose"(%0) {perm = [2, 0, 1]} : (tensor<3x4x2xf32>) -> tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: func.func @transpose_to_reshape(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [2, 1]} : {{.*}} -> tensor<2x1xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @transpose_to_reshape(%x: tensor<1x2xf32>) -> tensor<2x1xf32> {
  %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<1x2xf32>) -> tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: func.func @broadcast_to_reshape(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.reshape"(%arg0) {shape = [1, 2]} : {{.*}} -> tensor<1x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @broadcast_to_reshape(%x: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [1, 2]} : (tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @merge_broadcasts(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.broadcast"(%arg0) {shape = [4, 3, 2]} : {{.*}} -> tensor<4x3x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_broadcasts(%x: tensor<2xf32>) -> tensor<4x3x2xf32> {
  %0 = "nn.broadcast"(%x) {shape = [3, 2]} : (tensor<2xf32>) -> tensor<3x2xf32>
  %1 = "nn.broadcast"(%0) {shape = [4, 3, 2]} : (tensor<3x2xf32>) -> tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}

// CHECK-LABEL: func.func @implicit_broadcast_right(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.add"(%arg0, %arg1) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @implicit_broadcast_right(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.broadcast"(%y) {shape = [2, 3]} : (tensor<3xf32>) -> tensor<2x3xf32>
  %1 = "nn.add"(%x, %0) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @implicit_broadcast_left(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.sub"(%arg1, %arg0) : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @implicit_broadcast_left(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.broadcast"(%y) {shape = [2, 3]} : (tensor<3xf32>) -> tensor<2x3xf32>
  %1 = "nn.sub"(%0, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @slice_of_all(
// CHECK-NEXT: return %arg0 :
func.func @slice_of_all(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.slice"(%x) {axis = 1, size = 3, start = 0} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @merge_slices(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.slice"(%arg0) {axis = 0, size = 3, start = 3} : {{.*}} -> tensor<3xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @merge_slices(%x: tensor<8xf32>) -> tensor<3xf32> {
  %0 = "nn.slice"(%x) {axis = 0, size = 5, start = 2} : (tensor<8xf32>) -> tensor<5xf32>
  %1 = "nn.slice"(%0) {axis = 0, size = 3, start = 1} : (tensor<5xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: func.func @concat_of_one(
// CHECK-NEXT: return %arg0 :
func.func @concat_of_one(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "nn.concat"(%x) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @concat_of_slices(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.slice"(%arg0) {axis = 0, size = 6, start = 1} : {{.*}} -> tensor<6xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @concat_of_slices(%x: tensor<8xf32>) -> tensor<6xf32> {
  %0 = "nn.slice"(%x) {axis = 0, size = 2, start = 1} : (tensor<8xf32>) -> tensor<2xf32>
  %1 = "nn.slice"(%x) {axis = 0, size = 4, start = 3} : (tensor<8xf32>) -> tensor<4xf32>
  %2 = "nn.concat"(%0, %1) {axis = 0} : (tensor<2xf32>, tensor<4xf32>) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// CHECK-LABEL: func.func @slice_of_first(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.slice"(%arg0) {axis = 1, size = 2, start = 1} : {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V0]] :
func.func @slice_of_first(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = "nn.concat"(%x, %y) {axis = 1} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %1 = "nn.slice"(%0) {axis = 1, size = 2, start = 1} : (tensor<2x6xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @slice_of_second(
// CHECK-NEXT: return %arg1 :
func.func @slice_of_second(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "nn.concat"(%x, %y) {axis = 1} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %1 = "nn.slice"(%0) {axis = 1, size = 3, start = 3} : (tensor<2x6xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @slice_of_both(
// CHECK-NEXT: %[[V0:[0-9]+]] = "nn.concat"(%arg0, %arg1) {axis = 1} : {{.*}} -> tensor<2x6xf32>
// CHECK-NEXT: %[[V1:[0-9]+]] = "nn.slice"(%[[V0]]) {axis = 1, size = 2, start = 2} : {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: return %[[V1]] :
func.func @slice_of_both(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = "nn.concat"(%x, %y) {axis = 1} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %1 = "nn.slice"(%0) {axis = 1, size = 2, start = 2} : (tensor<2x6xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
