func.func @model(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %0 = "loop.forest"(%x) {children = dense<[[-1, -2], [-1, -2], [-1, -2]]> : tensor<3x2xi32>, features = dense<[0, 1, 1]> : tensor<3xi32>, kind = "add", nan_left = dense<[0, 0, 1]> : tensor<3xi8>, targets = 1, thresholds = dense<[1.0, -1.0, 0.0]> : tensor<3xf32>, tree_targets = dense<0> : tensor<3xi32>, trees = dense<[[1, 2, 1], [1, 2, 1], [1, 2, 1]]> : tensor<3x3xi32>, votes = dense<[1.0, 2.0, 10.0, 20.0, 100.0, 200.0]> : tensor<6xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}
