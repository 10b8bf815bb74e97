// RUN: gaia-opt %s --convert-onnx-to-nn --verify-numerics --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: "nn.transpose"(%arg0) {perm = [0, 2, 1]}
// CHECK-NEXT: "nn.matmul"({{.*}}) -> tensor<2x4x5xf32>
func.func @opset29(%a: tensor<2x3x4xf32>, %b: tensor<3x5xf32>) -> tensor<2x4x5xf32> {
  %y = "onnx.Gemm"(%a, %b) {opset = 29, transA = 1} : (tensor<2x3x4xf32>, tensor<3x5xf32>) -> tensor<2x4x5xf32>
  return %y : tensor<2x4x5xf32>
}

// -----

func.func @opset13(%a: tensor<2x4x3xf32>, %b: tensor<3x5xf32>) -> tensor<2x4x5xf32> {
  // expected-error @+1 {{expected two matrices}}
  %y = "onnx.Gemm"(%a, %b) {opset = 13} : (tensor<2x4x3xf32>, tensor<3x5xf32>) -> tensor<2x4x5xf32>
  return %y : tensor<2x4x5xf32>
}
