// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{expected x of shape [rows, features]}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{expected kind "add", "max" or "min"}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "mul", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'trees' needs 3 columns}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<1> : tensor<3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'votes' needs the shape [2], found [3]}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<1.0> : tensor<3xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{expected a count or an index, found -1}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<-1> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{a branch reads feature 2, but x has 2}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<2> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{tree 0 votes for target 1, of 1}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<1> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{tree 0: a threshold is NaN}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0x7FC00000> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{branch 0 leads to branch 0, which is not among those after it}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, 0]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{branch 0 leads to leaf 2, of 2}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -3]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{nothing leads to leaf 1}}
  %0 = "nn.forest"(%x) {children = dense<-1> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{expected one or more ascending targets}}
  %0 = "nn.forest"(%x) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<2xi32>, trees = dense<[[1, 2, 2]]> : tensor<1x3xi32>, votes = dense<1.0> : tensor<4xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}
