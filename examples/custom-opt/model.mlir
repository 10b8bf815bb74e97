func.func @model(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = "lab.squash"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "nn.slice"(%0) {axis = 0, start = 1, size = 2} : (tensor<4xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
