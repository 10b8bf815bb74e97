// RUN: gaia-opt %s --convert-nn-to-loop --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @dense
// CHECK: %[[SUMS:[0-9]+]] = "loop.generic"(%arg0, %arg1, %arg2)
// CHECK: "loop.mul"
// CHECK-NEXT: "loop.add"
// CHECK: maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d1)>], parallel = [2, 4], reduction = [3]
// CHECK-SAME: loc("fc")
// CHECK: "loop.generic"(%[[SUMS]])
// CHECK: "loop.relu"
func.func @dense(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = "nn.dense"(%x, %w, %b) {activation = "relu"} : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<2x4xf32> loc("fc")
  return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @softmax
// CHECK: "loop.max"
// CHECK: parallel = [2, 1], reduction = [5]
// CHECK: "loop.sub"
// CHECK: "loop.bounded_exp"
// CHECK: "loop.add"
// CHECK: "loop.recip"
// CHECK: "loop.mul"
// CHECK: affine_map<(d0, d1) -> (d0, 0)>
func.func @softmax(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %y = "nn.softmax"(%x) {axis = 1} : (tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// -----

// CHECK-LABEL: @views
// CHECK-NEXT: "loop.view"{{.*}} affine_map<(d0, d1, d2) -> (d1, d2, d0)>, shape = [4, 2, 3]
// CHECK-NEXT: "loop.view"{{.*}} affine_map<(d0, d1, d2) -> (d0 + 1, d1, d2)>, shape = [2, 2, 3]
func.func @views(%x: tensor<2x3x4xf32>) -> tensor<2x2x3xf32> {
  %t = "nn.transpose"(%x) {perm = [2, 0, 1]} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %y = "nn.slice"(%t) {axis = 0, start = 1, size = 2} : (tensor<4x2x3xf32>) -> tensor<2x2x3xf32>
  return %y : tensor<2x2x3xf32>
}

// -----

// CHECK-LABEL: @constants_fold
// CHECK-NEXT: "loop.constant"() {value = dense<[-1.0, 2.0]>
// CHECK-NEXT: return
func.func @constants_fold(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = "nn.constant"() {value = dense<[1.0, -2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %y = "nn.neg"(%c) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @empty(%x: tensor<0xf32>) -> tensor<0xf32> {
  // expected-error @+1 {{only tensors of f32, i8, ui8, i16 or i32 with at least one element can be compiled, not tensor<0xf32>}}
  %y = "nn.neg"(%x) : (tensor<0xf32>) -> tensor<0xf32>
  return %y : tensor<0xf32>
}

// -----

func.func @opaque(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{operator Mystery has no lowering}}
  %y = "nn.opaque"(%x) {op_type = "Mystery"} : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @left_illegal(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  // expected-error @+1 {{'nn.reinterpret' has no lowering to loops}}
  %y = "nn.reinterpret"(%x) {from = [0, 1], order = [0], shape = [6]} : (tensor<2x3xf32>) -> tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

func.func @out_of_range(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{map 0: index d0 + 1 leaves the range 0..4}}
  %y = "loop.generic"(%x) ({
  ^bb0(%a: f32):
    "loop.yield"(%a) : (f32) -> ()
  }) {parallel = [4], reduction = [], maps = [affine_map<(d0) -> (d0 + 1)>]} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @start_varies(%x: tensor<4xf32>) -> tensor<f32> {
  // expected-error @+1 {{map 0 may not use a reduction axis}}
  %y = "loop.generic"(%x) ({
  ^bb0(%a: f32):
    "loop.yield"(%a) : (f32) -> ()
  }) {parallel = [], reduction = [4], maps = [affine_map<(d0) -> (d0)>]} : (tensor<4xf32>) -> tensor<f32>
  return %y : tensor<f32>
}
