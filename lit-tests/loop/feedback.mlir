// RUN: gaia-opt %s --convert-nn-to-loop --split-input-file --verify-diagnostics --verify-numerics | FileCheck %s

// CHECK-LABEL: @recurrence
// CHECK: %[[OLD:[0-9]+]] = "loop.feedback"() {id = 0, shape = [4, 1, 2]}
// CHECK: %[[SUMS:[0-9]+]] = "loop.generic"(%[[OLD]], %arg1, %arg0)
// CHECK: %[[FIRST:[0-9]+]] = "loop.generic"(%arg2)
// CHECK: %[[STATES:[0-9]+]] = "loop.generic"(%[[SUMS]])
// CHECK: "loop.tanh"
// CHECK: "loop.close"(%[[FIRST]], %[[STATES]]) {id = 0}
// CHECK: "loop.view"(%[[STATES]])
func.func @recurrence(%x: tensor<4x1x2xf32>, %w: tensor<2x2xf32>, %h: tensor<1x1x2xf32>) -> tensor<4x1x2xf32> {
  %y = "nn.recurrence"(%x, %w, %h) {cell = "rnn", activations = [{name = "tanh"}]} : (tensor<4x1x2xf32>, tensor<2x2xf32>, tensor<1x1x2xf32>) -> tensor<4x1x2xf32>
  %z = "nn.reverse"(%y) : (tensor<4x1x2xf32>) -> tensor<4x1x2xf32>
  return %z : tensor<4x1x2xf32>
}

// -----

func.func @gates(%x: tensor<4x1x2xf32>, %w: tensor<2x2xf32>, %h: tensor<1x1x2xf32>) -> tensor<4x1x2xf32> {
  // expected-error @below {{expected operands of shapes [[4, 1, 6], [2, 6], [1, 1, 2]]}}
  %y = "nn.recurrence"(%x, %w, %h) {cell = "gru", activations = [{name = "sigmoid"}, {name = "tanh"}]} : (tensor<4x1x2xf32>, tensor<2x2xf32>, tensor<1x1x2xf32>) -> tensor<4x1x2xf32>
  return %y : tensor<4x1x2xf32>
}

// -----

func.func @two_first_steps(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  // expected-error @below {{expected one step and several of the same shape}}
  %y = "loop.close"(%x, %x) {id = 0} : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
