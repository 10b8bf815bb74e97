// RUN: gaia-opt %s --convert-nn-to-loop --split-input-file --verify-diagnostics --verify-numerics | FileCheck %s

// Few elements of a long axis are found one after another, and the gather of so long an axis is a sum.
// CHECK-LABEL: func.func @rounds(
// CHECK: "loop.max"
// CHECK: "loop.min"
// CHECK: "loop.max"
// CHECK: "loop.min"
// CHECK: "loop.concat"
// CHECK: "loop.abs"
// CHECK: parallel = [2], reduction = [300]
func.func @rounds(%x: tensor<300xf32>) -> tensor<2xf32> {
  %at = "nn.arg_sort"(%x) {axis = 0, count = 2, descending = false} : (tensor<300xf32>) -> tensor<2xf32>
  %y = "nn.gather"(%x, %at) {axis = 0} : (tensor<300xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// A sort is a decision. It ranks every element, and then finds the first ranks.
// CHECK-LABEL: func.func @ranks(
// CHECK: "loop.exact_sqrt"
// CHECK: parallel = [2, 6], reduction = [6]
// CHECK: parallel = [2, 3], reduction = [6]
func.func @ranks(%x: tensor<2x6xf32>) -> tensor<2x3xf32> {
  %roots = "nn.sqrt"(%x) : (tensor<2x6xf32>) -> tensor<2x6xf32>
  %at = "nn.arg_sort"(%roots) {axis = 1, count = 3, descending = true} : (tensor<2x6xf32>) -> tensor<2x3xf32>
  return %at : tensor<2x3xf32>
}

// -----

func.func @f(%x: tensor<2x6xf32>, %at: tensor<2xf32>) {
  // expected-error @below {{expected indices of 2 axes, found [2]}}
  %y = "nn.gather"(%x, %at) {axis = 0} : (tensor<2x6xf32>, tensor<2xf32>) -> tensor<2x6xf32>
  return
}

// -----

func.func @f(%x: tensor<2x6xf32>, %u: tensor<3x5xf32>) {
  // expected-error @below {{updates of shape [3, 5] do not fit [2, 6]}}
  %y = "nn.scatter"(%x, %u, %u) {axis = 0, kind = "add"} : (tensor<2x6xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<2x6xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{found "sub"}}
  %y = "nn.scatter"(%x, %x, %x) {axis = 0, kind = "sub"} : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}
