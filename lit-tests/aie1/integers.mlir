// RUN: gaia-opt %s --split-input-file --convert-loop-to-sched --aie1-schedule=search-effort=0 --convert-sched-to-kernel --convert-kernel-to-aie1 --aie1-place --verify-numerics | FileCheck %s

// One multiplication takes all the samples where they lie, and the result is packed straight from its accumulator.
// CHECK-LABEL: @bytes
// CHECK: "aie1.input"{{.*}}type = "i8", wire = 4
// CHECK-DAG: "aie1.set_rounding"() {mode = "conv_even"}
// CHECK-DAG: "aie1.set_saturation"() {mode = "saturate"}
// CHECK: "aie1.mac16"{{.*}}type = "i8"
// CHECK-NOT: "aie1.mac16"
// CHECK: "aie1.srs_pack"{{.*}}shift = 3, type = "i8"
func.func @bytes(%x: tensor<4xf32>) -> tensor<2xf32> {
  %q = "loop.quantize"(%x) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi8>
  %w = "loop.constant"() {value = dense<[[1, -7], [20, 5], [-3, 9], [11, 0]]> : tensor<4x2xi8>} : () -> tensor<4x2xi8>
  %b = "loop.constant"() {value = dense<[3, -2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %s = "loop.generic"(%q, %w, %b) ({
  ^bb0(%sample: i32, %weight: i32, %sum: i64):
    %0 = "loop.product"(%sample, %weight) : (i32, i32) -> i64
    %1 = "loop.add"(%sum, %0) : (i64, i64) -> i64
    "loop.yield"(%1) : (i64) -> ()
  }) {maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0)>], parallel = [2], reduction = [4], shift = 3} : (tensor<4xi8>, tensor<4x2xi8>, tensor<2xi32>) -> tensor<2xi8>
  %y = "loop.dequantize"(%s) {scale = 0.25 : f32, zero_point = 1} : (tensor<2xi8>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @halves
// CHECK: "aie1.mac16"{{.*}}type = "i16"
// CHECK: "aie1.srs_pack"{{.*}}type = "i16"
func.func @halves(%x: tensor<4xf32>) -> tensor<2xf32> {
  %q = "loop.quantize"(%x) {scale = 0.001 : f32, type = "i16", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi16>
  %w = "loop.constant"() {value = dense<[[1, -7], [20, 5], [-3, 9], [11, 0]]> : tensor<4x2xi16>} : () -> tensor<4x2xi16>
  %b = "loop.constant"() {value = dense<[3, -2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %s = "loop.generic"(%q, %w, %b) ({
  ^bb0(%sample: i32, %weight: i32, %sum: i64):
    %0 = "loop.product"(%sample, %weight) : (i32, i32) -> i64
    %1 = "loop.add"(%sum, %0) : (i64, i64) -> i64
    "loop.yield"(%1) : (i64) -> ()
  }) {maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0)>], parallel = [2], reduction = [4], shift = 3} : (tensor<4xi16>, tensor<4x2xi16>, tensor<2xi32>) -> tensor<2xi16>
  %y = "loop.dequantize"(%s) {scale = 0.25 : f32, zero_point = 1} : (tensor<2xi16>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @words
// CHECK: "aie1.lmac8"
// CHECK: "aie1.srs"
func.func @words(%x: tensor<4xf32>) -> tensor<2xf32> {
  %q = "loop.quantize"(%x) {scale = 0.00001 : f32, type = "i32", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi32>
  %w = "loop.constant"() {value = dense<[[1, -7], [20, 5], [-3, 9], [11, 0]]> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %b = "loop.constant"() {value = dense<[3, -2]> : tensor<2xi32>} : () -> tensor<2xi32>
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

// Words that were unpacked from bytes cannot overflow a sum, as any words could.
// CHECK-LABEL: @unpacked
// CHECK: "aie1.lmac8"
func.func @unpacked(%x: tensor<4xf32>) -> tensor<1xf32> {
  %q = "loop.quantize"(%x) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi8>
  %words = "loop.generic"(%q) ({
  ^bb0(%sample: i32):
    "loop.yield"(%sample) : (i32) -> ()
  }) {maps = [affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xi8>) -> tensor<4xi32>
  %start = "loop.constant"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %s = "loop.generic"(%words, %words, %start) ({
  ^bb0(%a: i32, %b: i32, %sum: i64):
    %0 = "loop.product"(%a, %b) : (i32, i32) -> i64
    %1 = "loop.add"(%sum, %0) : (i64, i64) -> i64
    "loop.yield"(%1) : (i64) -> ()
  }) {maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> ()>], parallel = [1], reduction = [4], shift = 0} : (tensor<4xi32>, tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
  %y = "loop.dequantize"(%s) {scale = 0.25 : f32, zero_point = 0} : (tensor<1xi32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
