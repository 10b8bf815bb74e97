// RUN: gaia-opt %s --split-input-file --verify-diagnostics --convert-loop-to-sched --convert-sched-to-kernel

func.func @overflow(%x: tensor<4xf32>) -> tensor<2xf32> {
  %q = "loop.quantize"(%x) {scale = 1.0 : f32, type = "i32", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi32>
  %w = "loop.constant"() {value = dense<2000000000> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %b = "loop.constant"() {value = dense<[3, -2]> : tensor<2xi32>} : () -> tensor<2xi32>
  // expected-error @below {{an integer sum could reach 2^63 and overflow its accumulator}}
  %s = "loop.generic"(%q, %w, %b) ({
  ^bb0(%sample: i32, %weight: i32, %sum: i64):
    %0 = "loop.product"(%sample, %weight) : (i32, i32) -> i64
    %1 = "loop.add"(%sum, %0) : (i64, i64) -> i64
    "loop.yield"(%1) : (i64) -> ()
  }) {maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0)>], parallel = [2], reduction = [4], shift = 3} : (tensor<4xi32>, tensor<4x2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %y = "loop.dequantize"(%s) {scale = 0.25 : f32, zero_point = 1} : (tensor<2xi32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @inside(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  // expected-error @below {{'loop.quantize' must be all that stands between a port and the nests}}
  %q = "loop.quantize"(%x) {scale = 0.5 : f32, type = "i8", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi8>
  %y = "loop.dequantize"(%q) {scale = 0.5 : f32, zero_point = 0} : (tensor<4xi8>) -> tensor<4xf32>
  return %y, %x : tensor<4xf32>, tensor<4xf32>
}
