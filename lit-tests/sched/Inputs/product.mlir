// Two rows of 32 inputs to 40 outputs, then a ReLU.
func.func @main(%x: tensor<2x32xf32>, %w: tensor<32x40xf32>) -> tensor<2x40xf32> {
  %b = "nn.constant"() {value = dense<0.5> : tensor<40xf32>} : () -> tensor<40xf32>
  %y = "nn.dense"(%x, %w, %b) {activation = "relu"} : (tensor<2x32xf32>, tensor<32x40xf32>, tensor<40xf32>) -> tensor<2x40xf32> loc("fc")
  return %y : tensor<2x40xf32>
}
