// RUN: gaia-opt %s --gaia-aie1-pipeline='search-effort=0.1 max-tiles=16' --verify-numerics | FileCheck %s

// The state's code is too long for one kernel.
// CHECK: "aie1.kernel"
func.func @f(%x: tensor<7x1x7xf32>, %h: tensor<1x1x21xf32>) -> tensor<7x1x1x21xf32> {
  %0 = "onnx.constant"() {name = "weight0", value = dense<0.125> : tensor<1x63x7xf32>} : () -> tensor<1x63x7xf32>
  %1 = "onnx.constant"() {name = "weight1", value = dense<0.125> : tensor<1x63x21xf32>} : () -> tensor<1x63x21xf32>
  %2 = "onnx.constant"() {name = "weight2", value = dense<0.125> : tensor<1x126xf32>} : () -> tensor<1x126xf32>
  %3:2 = "onnx.GRU"(%x, %0, %1, %2, %h) {direction = "reverse", given = ["B", "initial_h"], hidden_size = 21, linear_before_reset = 1, opset = 18} : (tensor<7x1x7xf32>, tensor<1x63x7xf32>, tensor<1x63x21xf32>, tensor<1x126xf32>, tensor<1x1x21xf32>) -> (tensor<7x1x1x21xf32>, tensor<1x1x21xf32>) loc("gru0")
  return %3#0 : tensor<7x1x1x21xf32>
}
