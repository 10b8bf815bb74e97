// A channels-last image of 64 x 8 x 2, which is 4096 bytes.
func.func @main(%x: tensor<1x64x8x2xf32>) -> tensor<1x63x7x1xf32> {
  %w = "nn.constant"() {value = dense<[[[[1.0, -2.0], [0.5, 3.0]], [[0.25, 1.5], [-1.0, 2.0]]]]> : tensor<1x2x2x2xf32>} : () -> tensor<1x2x2x2xf32>
  %b = "nn.constant"() {value = dense<0.5> : tensor<1xf32>} : () -> tensor<1xf32>
  %first = "nn.transpose"(%x) {perm = [0, 3, 1, 2]} : (tensor<1x64x8x2xf32>) -> tensor<1x2x64x8xf32>
  %sums = "nn.conv"(%first, %w, %b) {activation = "relu", strides = [1, 1], dilations = [1, 1], low = [0, 0], high = [0, 0]} : (tensor<1x2x64x8xf32>, tensor<1x2x2x2xf32>, tensor<1xf32>) -> tensor<1x1x63x7xf32>
  %y = "nn.transpose"(%sums) {perm = [0, 2, 3, 1]} : (tensor<1x1x63x7xf32>) -> tensor<1x63x7x1xf32>
  return %y : tensor<1x63x7x1xf32>
}
