func.func @model(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "lab.squash"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
