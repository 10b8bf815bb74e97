// RUN: gaia-opt %s --nn-quantize=quantize=int16 --verify-numerics --tolerance 2e-3 | FileCheck %s

// A type that held the masked scores would leave the others a few steps, so the mask is added in float.
// CHECK: "qnn.matmul"
// CHECK: "qnn.dequantize"
// CHECK: "nn.add"
// CHECK: "nn.softmax"
func.func @f(%q: tensor<2x4xf32>, %k: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %mask = "nn.constant"() {value = dense<[[0.0, 0.0, -1.0e4], [0.0, 0.0, 0.0]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %0 = "nn.matmul"(%q, %k) : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32> loc("scores")
  %1 = "nn.add"(%0, %mask) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32> loc("mask")
  %2 = "nn.softmax"(%1) {axis = 1} : (tensor<2x3xf32>) -> tensor<2x3xf32> loc("softmax")
  return %2 : tensor<2x3xf32>
}
