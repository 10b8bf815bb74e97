// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
// Rules leave a function with layouts alone.
// RUN: gaia-opt %s --canonicalize | diff - <(grep -v '^//' %s)
// RUN: gaia-opt %s --convert-nn-to-loop --verify-numerics -o /dev/null
module {
  func.func @model(%arg0: tensor<1x3x2xf32>) -> tensor<1x2x3xf32> {
    %0 = "nn.reinterpret"(%arg0) {from = [0, 1, 2], order = [0, 2, 3, 1], shape = [1, 2, 3]} : (tensor<1x3x2xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>
    %1 = "nn.border"(%0) {high = [0, 0, 0], low = [0, 0, 1], value = 0xFF800000 : f32} : (tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>) -> tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0xFF800000 : f32}>
    %2 = "nn.pool"(%1) {dilations = [1], high = [0], kernel = [2], kind = "max", low = [1], strides = [1]} : (tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0xFF800000 : f32}>) -> tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>
    %3 = "nn.pack"(%2) {order = [2, 1, 0]} : (tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>) -> tensor<1x2x3xf32, {order = [2, 1, 0]}>
    %4 = "nn.unpack"(%3) : (tensor<1x2x3xf32, {order = [2, 1, 0]}>) -> tensor<1x2x3xf32>
    return %4 : tensor<1x2x3xf32>
  }
}
