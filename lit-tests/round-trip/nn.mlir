// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
module {
  func.func @model(%arg0: tensor<2x3xf32>) -> (tensor<1x4xf32>, tensor<4xf32>) attributes {gaia.inputs = ["x"], gaia.model = "a \22model\22"} {
    %0 = "nn.constant"() {value = dense<[[1.0, -2.5e-7], [0x7F800000, -0.0], [0.1, 3.0e20]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
    %1 = "nn.constant"() {value = dense<0.5> : tensor<2xf32>} : () -> tensor<2xf32>
    %2 = "nn.dense"(%arg0, %0, %1) {activation = "relu"} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32> loc(fused["fc", "act"])
    %3 = "nn.matmul"(%2, %2) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("square")
    %4 = "nn.transpose"(%3) {perm = [1, 0]} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %5 = "nn.add"(%4, %1) : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
    %6 = "nn.reduce"(%5) {axes = [0], kind = "max"} : (tensor<2x2xf32>) -> tensor<1x2xf32>
    %7 = "nn.broadcast"(%6) {shape = [3, 2]} : (tensor<1x2xf32>) -> tensor<3x2xf32>
    %8 = "nn.slice"(%7) {axis = 0, size = 1, start = 2} : (tensor<3x2xf32>) -> tensor<1x2xf32>
    %9 = "nn.concat"(%8, %6) {axis = 1} : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x4xf32>
    %10 = "nn.softmax"(%9) {axis = 1} : (tensor<1x4xf32>) -> tensor<1x4xf32>
    %11 = "nn.reshape"(%10) {shape = [4]} : (tensor<1x4xf32>) -> tensor<4xf32>
    %12:2 = "nn.opaque"(%11) {alpha = 0.25 : f32, domain = "lab", op_type = "Fork"} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
    return %10, %12#1 : tensor<1x4xf32>, tensor<4xf32>
  }
}
