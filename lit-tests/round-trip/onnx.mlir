// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
module {
  func.func @main(%arg0: tensor<1x3xf32>) -> tensor<2x1xf32> attributes {gaia.inputs = ["input"], gaia.model = "model", gaia.outputs = ["output"]} {
    %0 = "onnx.constant"() {name = "weights", value = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
    %1 = "onnx.constant"() {name = "bias", value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
    %2 = "onnx.Gemm"(%arg0, %0, %1) {alpha = 0.75 : f32, opset = 13, transB = 1} : (tensor<1x3xf32>, tensor<2x3xf32>, tensor<f32>) -> tensor<1x2xf32> loc("/fc/Gemm")
    %3 = "onnx.Softmax"(%2) {axis = -1, opset = 13} : (tensor<1x2xf32>) -> tensor<1x2xf32> loc("softmax")
    %4 = "onnx.Transpose"(%3) {opset = 13, perm = [1, 0]} : (tensor<1x2xf32>) -> tensor<2x1xf32> loc("transpose")
    return %4 : tensor<2x1xf32>
  }
}
