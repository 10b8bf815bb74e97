func.func @model(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %0 = "loop.forest"(%x) {children = dense<[[1, 1], [2, 2], [3, 3], [4, 4], [5, 5], [6, 6], [7, 7], [8, 8], [9, 9], [10, 10], [11, 11], [12, 12], [13, 13], [14, 14], [15, 15], [16, 16], [17, 17], [18, 18], [19, 20], [-1, -2], [-2, -1]]> : tensor<21x2xi32>, features = dense<0> : tensor<21xi32>, kind = "add", nan_left = dense<0> : tensor<21xi8>, targets = 1, thresholds = dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0, 18.0, 19.0, 20.0]> : tensor<21xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[21, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}
