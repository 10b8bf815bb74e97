// RUN: gaia-opt %s --convert-loop-to-sched --sched-fuse --split-input-file --verify-diagnostics --verify-numerics | FileCheck %s

// Only a kernel can send an input to an output.
// CHECK-LABEL: @passed_through
// CHECK-NEXT: %[[COPY:[0-9]+]] = "sched.nest"(%arg0)
// CHECK: return %[[COPY]]
func.func @passed_through(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}

// -----

// CHECK-LABEL: @border_is_stored
// CHECK-NEXT: %[[PADDED:[0-9]+]] = "loop.pad"
// CHECK-NEXT: "sched.nest"(%[[PADDED]])
func.func @border_is_stored(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "loop.pad"(%x) {low = [1], high = [2], value = 0.5 : f32} : (tensor<4xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// -----

// CHECK-LABEL: @two_results
// CHECK: "sched.nest"(%arg0, %arg1)
// CHECK: "loop.add"
// CHECK: "sched.nest"(%arg0, %arg1)
// CHECK: "loop.max"
func.func @two_results(%x: tensor<4xf32>, %s: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %y:2 = "loop.generic"(%x, %s, %s) ({
  ^bb0(%a: f32, %sum: f32, %peak: f32):
    %0 = "loop.add"(%sum, %a) : (f32, f32) -> f32
    %1 = "loop.max"(%peak, %a) : (f32, f32) -> f32
    "loop.yield"(%0, %1) : (f32, f32) -> ()
  }) {parallel = [], reduction = [4], maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>, affine_map<(d0) -> ()>]} : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %y#0, %y#1 : tensor<f32>, tensor<f32>
}

// -----

func.func @coupled(%x: tensor<4xf32>, %s: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  // expected-error @+1 {{results of one reduction cannot depend on each other}}
  %y:2 = "loop.generic"(%x, %s, %s) ({
  ^bb0(%a: f32, %last: f32, %before: f32):
    "loop.yield"(%a, %last) : (f32, f32) -> ()
  }) {parallel = [], reduction = [4], maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>, affine_map<(d0) -> ()>]} : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %y#0, %y#1 : tensor<f32>, tensor<f32>
}

// -----

// A value that is read in another order, or by two nests, is not fused away.
// CHECK-LABEL: @not_fused
// CHECK-COUNT-2: "sched.nest"
func.func @not_fused(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %t = "loop.generic"(%x) ({
  ^bb0(%a: f32):
    %0 = "loop.neg"(%a) : (f32) -> f32
    "loop.yield"(%0) : (f32) -> ()
  }) {parallel = [2, 2], reduction = [], maps = [affine_map<(d0, d1) -> (d0, d1)>]} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "loop.generic"(%t) ({
  ^bb0(%a: f32):
    "loop.yield"(%a) : (f32) -> ()
  }) {parallel = [2, 2], reduction = [], maps = [affine_map<(d0, d1) -> (d1, d0)>]} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
