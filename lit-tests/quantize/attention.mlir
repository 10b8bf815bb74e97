// RUN: echo '{"layers": {"scores": {"precision": "int8"}}}' > %t.json
// RUN: gaia-opt %s --nn-quantize=layer-config=%t.json | FileCheck %s

func.func @f(%q: tensor<2x3x4xf32>, %k: tensor<2x4x3xf32>, %v: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = "nn.matmul"(%q, %k) : (tensor<2x3x4xf32>, tensor<2x4x3xf32>) -> tensor<2x3x3xf32> loc("scores")
  %1 = "nn.softmax"(%0) {axis = 2} : (tensor<2x3x3xf32>) -> tensor<2x3x3xf32> loc("softmax")
  %2 = "nn.matmul"(%1, %v) : (tensor<2x3x3xf32>, tensor<2x3x4xf32>) -> tensor<2x3x4xf32> loc("values")
  return %2 : tensor<2x3x4xf32>
}

// Only the named layer takes integers, and the report says why the others do not.
// CHECK: softmax{{.*}}float_reason{{.*}}no integer precision was asked for
// CHECK: "qnn.quantize"(%arg0) {type = !quant.uniform<i8:
// CHECK-NEXT: "qnn.quantize"(%arg1) {type = !quant.uniform<i8:
// CHECK-NEXT: "qnn.matmul"
// CHECK-NEXT: "qnn.dequantize"
// CHECK-NEXT: "nn.softmax"
// CHECK-NEXT: "nn.matmul"({{.*}}, %arg2)
