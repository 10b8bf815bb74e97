func.func @opaque(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "nn.opaque"(%x) {op_type = "Mystery"} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
