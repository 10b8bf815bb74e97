// RUN: gaia-opt %s --split-input-file --convert-loop-to-sched --aie1-schedule=search-effort=0 --convert-sched-to-kernel --convert-kernel-to-aie1 --aie1-place --verify-numerics | FileCheck %s

// A maximum of bytes runs on 16 lanes of 16 bits, and never on words.
// CHECK-LABEL: @maximum
// CHECK: "aie1.unpack"
// CHECK: "aie1.short_max"
// CHECK-NOT: "aie1.max"
func.func @maximum(%x: tensor<2x16xf32>) -> tensor<16xf32> {
  %q = "loop.quantize"(%x) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<2x16xf32>) -> tensor<2x16xi8>
  %least = "loop.constant"() {value = dense<-128> : tensor<i32>} : () -> tensor<i32>
  %r = "loop.generic"(%q, %least) ({
  ^bb0(%sample: i32, %most: i32):
    %0 = "loop.max"(%most, %sample) : (i32, i32) -> i32
    "loop.yield"(%0) : (i32) -> ()
  }) {maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> ()>], parallel = [16], reduction = [2]} : (tensor<2x16xi8>, tensor<i32>) -> tensor<16xi8>
  %y = "loop.dequantize"(%r) {scale = 0.25 : f32, zero_point = 0} : (tensor<16xi8>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// A residual sum is two products into one accumulator, and one rounding.
// CHECK-LABEL: @residual
// CHECK-COUNT-2: "aie1.m{{ul|ac}}16_lanes"
// CHECK-NEXT: "aie1.srs_pack"{{.*}}shift = 14, type = "i8"
func.func @residual(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xf32> {
  %p = "loop.quantize"(%a) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<16xf32>) -> tensor<16xi8>
  %q = "loop.quantize"(%b) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<16xf32>) -> tensor<16xi8>
  %r = "loop.generic"(%p, %q) ({
  ^bb0(%first: i32, %second: i32):
    %0 = "loop.integer"() {value = 9001} : () -> i32
    %1 = "loop.integer"() {value = -7003} : () -> i32
    %2 = "loop.mul_shift"(%first, %0, %second, %1) {shift = 14, start = 49152} : (i32, i32, i32, i32) -> i32
    "loop.yield"(%2) : (i32) -> ()
  }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [16], reduction = []} : (tensor<16xi8>, tensor<16xi8>) -> tensor<16xi8>
  %y = "loop.dequantize"(%r) {scale = 0.25 : f32, zero_point = 0} : (tensor<16xi8>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// A product of two activations takes one of them as its matrix.
// CHECK-LABEL: @activations
// CHECK-NOT: "aie1.lmac8"
// CHECK: "aie1.mac16"
// CHECK-NOT: "aie1.lmac8"
func.func @activations(%a: tensor<2x16xf32>, %b: tensor<16x16xf32>) -> tensor<2x16xf32> {
  %p = "loop.quantize"(%a) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<2x16xf32>) -> tensor<2x16xi8>
  %q = "loop.quantize"(%b) {scale = 0.03125 : f32, type = "i8", zero_point = 0} : (tensor<16x16xf32>) -> tensor<16x16xi8>
  %start = "loop.constant"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %r = "loop.generic"(%p, %q, %start) ({
  ^bb0(%first: i32, %second: i32, %sum: i64):
    %0 = "loop.product"(%first, %second) : (i32, i32) -> i64
    %1 = "loop.add"(%sum, %0) : (i64, i64) -> i64
    "loop.yield"(%1) : (i64) -> ()
  }) {maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> ()>], parallel = [2, 16], reduction = [16], shift = 7} : (tensor<2x16xi8>, tensor<16x16xi8>, tensor<i32>) -> tensor<2x16xi8>
  %y = "loop.dequantize"(%r) {scale = 0.25 : f32, zero_point = 0} : (tensor<2x16xi8>) -> tensor<2x16xf32>
  return %y : tensor<2x16xf32>
}
