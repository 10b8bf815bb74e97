// RUN: gaia-opt %s --nn-assign-layouts --verify-numerics -o %t
// RUN: grep -v nn.constant %t | FileCheck %s

// A second run changes no conversion, and the result lowers.
// RUN: gaia-opt %t --nn-assign-layouts | grep -v nn.constant | FileCheck %s
// RUN: gaia-opt %t --convert-nn-to-loop --verify-numerics -o /dev/null

// CHECK-LABEL: func.func @channels_first(
// CHECK-NEXT: "nn.pack"(%arg0) {order = [0, 2, 3, 1]}
// CHECK-NEXT: "nn.conv"{{.*}}-> tensor<1x2x3x3xf32, {order = [0, 2, 3, 1]}>
// CHECK-NEXT: "nn.border"{{.*}} {high = [0, 0, 0, 0], low = [0, 0, 1, 0], value = 0xFF800000 : f32}
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.unpack"
// CHECK-NEXT: return
func.func @channels_first(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x2x2xf32> {
  %0 = "nn.constant"() {value = dense<[[[[0.5]], [[2.0]]], [[[2.0]], [[2.0]]]]> : tensor<2x2x1x1xf32>} : () -> tensor<2x2x1x1xf32>
  %1 = "nn.constant"() {value = dense<[1.25, 0.75]> : tensor<2xf32>} : () -> tensor<2xf32>
  %2 = "nn.conv"(%x, %0, %1) {activation = "none", dilations = [1, 1], high = [0, 0], low = [0, 0], strides = [1, 1]} : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>, tensor<2xf32>) -> tensor<1x2x3x3xf32>
  %3 = "nn.pool"(%2) {dilations = [1, 1], high = [1, 0], kernel = [2, 2], kind = "max", low = [1, 0], strides = [2, 1]} : (tensor<1x2x3x3xf32>) -> tensor<1x2x2x2xf32>
  return %3 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @transposes_cancel(
// CHECK-NEXT: "nn.reinterpret"(%arg0)
// CHECK-NEXT: "nn.conv"
// CHECK-NEXT: "nn.reinterpret"{{.*}}-> tensor<1x3x4x2xf32>
// CHECK-NEXT: return
func.func @transposes_cancel(%x: tensor<1x3x4x2xf32>) -> tensor<1x3x4x2xf32> {
  %0 = "nn.transpose"(%x) {perm = [0, 3, 1, 2]} : (tensor<1x3x4x2xf32>) -> tensor<1x2x3x4xf32>
  %1 = "nn.constant"() {value = dense<[[[[2.0]], [[-0.75]]], [[[0.75]], [[2.0]]]]> : tensor<2x2x1x1xf32>} : () -> tensor<2x2x1x1xf32>
  %2 = "nn.constant"() {value = dense<[0.75, -0.75]> : tensor<2xf32>} : () -> tensor<2xf32>
  %3 = "nn.conv"(%0, %1, %2) {activation = "none", dilations = [1, 1], high = [0, 0], low = [0, 0], strides = [1, 1]} : (tensor<1x2x3x4xf32>, tensor<2x2x1x1xf32>, tensor<2xf32>) -> tensor<1x2x3x4xf32>
  %4 = "nn.transpose"(%3) {perm = [0, 2, 3, 1]} : (tensor<1x2x3x4xf32>) -> tensor<1x3x4x2xf32>
  return %4 : tensor<1x3x4x2xf32>
}

// No element moves.
// CHECK-LABEL: func.func @one_channel(
// CHECK-NEXT: "nn.reinterpret"(%arg0)
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.reinterpret"
// CHECK-NEXT: return
func.func @one_channel(%x: tensor<1x1x3x3xf32>) -> tensor<1x1x2x2xf32> {
  %0 = "nn.pool"(%x) {dilations = [1, 1], high = [0, 0], kernel = [2, 2], kind = "add", low = [0, 0], strides = [1, 1]} : (tensor<1x1x3x3xf32>) -> tensor<1x1x2x2xf32>
  return %0 : tensor<1x1x2x2xf32>
}

// The input is packed once for its three readers.
// CHECK-LABEL: func.func @layout_blind(
// CHECK-NEXT: %[[X:[0-9]+]] = "nn.pack"(%arg0)
// CHECK-NEXT: "nn.pool"(%[[X]])
// CHECK-NEXT: "nn.sub"(%[[X]],
// CHECK-NEXT: "nn.concat"
// CHECK-NEXT: "nn.pad"
// CHECK-NEXT: "nn.slice"
// CHECK-NEXT: "nn.softmax"
// CHECK-NEXT: "nn.reduce"{{.*}}-> tensor<1x5x1xf32, {order = [0, 2, 3, 1]}>
// CHECK-NEXT: "nn.reinterpret"
// CHECK-NEXT: return
func.func @layout_blind(%x: tensor<1x2x3xf32>) -> tensor<1x5x1xf32> {
  %0 = "nn.pool"(%x) {dilations = [1], high = [0], kernel = [1], kind = "max", low = [0], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = "nn.sub"(%x, %0) : (tensor<1x2x3xf32>, tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %2 = "nn.concat"(%1, %x) {axis = 1} : (tensor<1x2x3xf32>, tensor<1x2x3xf32>) -> tensor<1x4x3xf32>
  %3 = "nn.pad"(%2) {high = [0, 0, 1], low = [0, 1, 0], value = 0.0 : f32} : (tensor<1x4x3xf32>) -> tensor<1x5x4xf32>
  %4 = "nn.slice"(%3) {axis = 2, size = 3, start = 1} : (tensor<1x5x4xf32>) -> tensor<1x5x3xf32>
  %5 = "nn.softmax"(%4) {axis = 1} : (tensor<1x5x3xf32>) -> tensor<1x5x3xf32>
  %6 = "nn.reduce"(%5) {axes = [2], kind = "add"} : (tensor<1x5x3xf32>) -> tensor<1x5x1xf32>
  return %6 : tensor<1x5x1xf32>
}

// CHECK-LABEL: func.func @constant_is_packed(
// CHECK-NEXT: "nn.pack"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.reinterpret"{{.*}}(tensor<1x3x1x2xf32>) ->
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: "nn.unpack"
// CHECK-NEXT: return
func.func @constant_is_packed(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.pool"(%x) {dilations = [1], high = [0], kernel = [1], kind = "max", low = [0], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = "nn.constant"() {value = dense<[[0.5, -1.5, 0.5], [2.0, -0.25, 0.75]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %2 = "nn.mul"(%0, %1) : (tensor<1x2x3xf32>, tensor<2x3xf32>) -> tensor<1x2x3xf32>
  return %2 : tensor<1x2x3xf32>
}

// The permutation passes an elementwise op and a concatenation on its way to the weights.
// CHECK-LABEL: func.func @flatten(
// CHECK-NEXT: "nn.pack"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.reinterpret"
// CHECK-NEXT: "nn.max"
// CHECK-NEXT: "nn.concat"
// CHECK-NEXT: "nn.dense"
// CHECK-NEXT: return
func.func @flatten(%x: tensor<1x2x3xf32>, %y: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %0 = "nn.pool"(%x) {dilations = [1], high = [0], kernel = [1], kind = "max", low = [0], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 6]} : (tensor<1x2x3xf32>) -> tensor<1x6xf32>
  %2 = "nn.constant"() {value = dense<[0.75, -0.75, 0.75, 0.5, 0.5, 2.0]> : tensor<6xf32>} : () -> tensor<6xf32>
  %3 = "nn.max"(%1, %2) : (tensor<1x6xf32>, tensor<6xf32>) -> tensor<1x6xf32>
  %4 = "nn.concat"(%y, %3) {axis = 1} : (tensor<1x2xf32>, tensor<1x6xf32>) -> tensor<1x8xf32>
  %5 = "nn.constant"() {value = dense<[[-0.25], [0.5], [-0.25], [-1.5], [0.75], [0.75], [0.75], [2.0]]> : tensor<8x1xf32>} : () -> tensor<8x1xf32>
  %6 = "nn.constant"() {value = dense<[0.75]> : tensor<1xf32>} : () -> tensor<1xf32>
  %7 = "nn.dense"(%4, %5, %6) {activation = "none"} : (tensor<1x8xf32>, tensor<8x1xf32>, tensor<1xf32>) -> tensor<1x1xf32>
  return %7 : tensor<1x1xf32>
}

// CHECK-LABEL: func.func @flatten_to_output(
// CHECK-NEXT: "nn.pack"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.unpack"
// CHECK-NEXT: "nn.reshape"
// CHECK-NEXT: return
func.func @flatten_to_output(%x: tensor<1x2x3xf32>) -> tensor<1x6xf32> {
  %0 = "nn.pool"(%x) {dilations = [1], high = [0], kernel = [1], kind = "max", low = [0], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 6]} : (tensor<1x2x3xf32>) -> tensor<1x6xf32>
  return %1 : tensor<1x6xf32>
}

// Rows and columns are stored together, so they merge in place.
// CHECK-LABEL: func.func @merged_pixels(
// CHECK-NEXT: "nn.pack"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.reinterpret"
// CHECK-NEXT: "nn.pool"
// CHECK-NEXT: "nn.unpack"
// CHECK-NEXT: return
func.func @merged_pixels(%x: tensor<1x2x2x3xf32>) -> tensor<1x2x5xf32> {
  %0 = "nn.pool"(%x) {dilations = [1, 1], high = [0, 0], kernel = [1, 1], kind = "max", low = [0, 0], strides = [1, 1]} : (tensor<1x2x2x3xf32>) -> tensor<1x2x2x3xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 2, 6]} : (tensor<1x2x2x3xf32>) -> tensor<1x2x6xf32>
  %2 = "nn.pool"(%1) {dilations = [1], high = [0], kernel = [2], kind = "add", low = [0], strides = [1]} : (tensor<1x2x6xf32>) -> tensor<1x2x5xf32>
  return %2 : tensor<1x2x5xf32>
}

// CHECK-LABEL: func.func @pair_cancels(
// CHECK-NEXT: "nn.neg"(%arg0)
// CHECK-NEXT: return
func.func @pair_cancels(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %0 = "nn.pack"(%x) {order = [2, 1, 0]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [2, 1, 0]}>
  %1 = "nn.unpack"(%0) : (tensor<1x2x3xf32, {order = [2, 1, 0]}>) -> tensor<1x2x3xf32>
  %2 = "nn.neg"(%1) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return %2 : tensor<1x2x3xf32>
}
