// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{[0, 0, 1] is not an order of 3 axes}}
  %0 = "nn.pack"(%x) {order = [0, 0, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{[1, 0] is not an order of 3 axes}}
  %0 = "nn.neg"(%x) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [1, 0]}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{a layout has 'order'}}
  %0 = "nn.neg"(%x) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {lanes = 8, order = [0, 2, 1]}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{comes from 'nn.unpack'}}
  %0 = "nn.pack"(%x) {order = [0, 1, 2]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{expected a packed tensor}}
  %0 = "nn.unpack"(%x) : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{expected borders for 3 axes}}
  %0 = "nn.border"(%x) {high = [0], low = [1], value = 0.0 : f32} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{cannot reinterpret [1, 2, 3] as [5]}}
  %0 = "nn.reinterpret"(%x) {from = [0, 1, 2], order = [0], shape = [5]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  // expected-error @below {{expected padding for 1 spatial axes}}
  %0 = "nn.pool"(%x) {kernel = [1], kind = "add", dilations = [1], high = [0], low = [], strides = [1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  // expected-error @below {{the layouts of}}
  %0 = "nn.add"(%p, %x) : (tensor<1x2x3xf32, {order = [0, 2, 1]}>, tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  // expected-error @below {{expected a tensor in row-major order}}
  %0 = "nn.reshape"(%p) {shape = [6]} : (tensor<1x2x3xf32, {order = [0, 2, 1]}>) -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  // expected-error @below {{'from' is not the order of}}
  %0 = "nn.reinterpret"(%p) {from = [0, 1, 2], order = [0], shape = [6]} : (tensor<1x2x3xf32, {order = [0, 2, 1]}>) -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  // expected-error @below {{expected the order [0, 2, 3, 1]}}
  %0 = "nn.pool"(%p) {kernel = [1], kind = "add", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32, {order = [0, 2, 1]}>) -> tensor<1x2x3xf32, {order = [0, 2, 1]}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 3, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>
  %b = "nn.border"(%p) {high = [0, 0, 0], low = [0, 0, 1], value = 0.0 : f32} : (tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>) -> tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>
  // expected-error @below {{is not the one that it reads}}
  %0 = "nn.pool"(%b) {kernel = [1], kind = "add", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>) -> tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>) {
  %p = "nn.pack"(%x) {order = [0, 2, 3, 1]} : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>
  %b = "nn.border"(%p) {high = [0, 0, 0], low = [0, 0, 1], value = 0.0 : f32} : (tensor<1x2x3xf32, {order = [0, 2, 3, 1]}>) -> tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>
  // expected-error @below {{only a convolution or a pool reads a border}}
  %0 = "nn.neg"(%b) : (tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>) -> tensor<1x2x3xf32, {high = [0, 0, 0], low = [0, 0, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>, %w: tensor<3x1x1xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{do not divide 2 channels into groups}}
  %0 = "nn.conv"(%x, %w, %b) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<3x1x1xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x3xf32>, %w: tensor<4x1x1xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{expected a bias of shape [4]}}
  %0 = "nn.conv"(%x, %w, %b) {activation = "none", dilations = [1], high = [0], low = [0], strides = [1]} : (tensor<1x2x3xf32>, tensor<4x1x1xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

// expected-error @below {{arguments and results must be in row-major order}}
func.func @f(%x: tensor<1x2x3xf32, {order = [0, 2, 1]}>) {
  return
}
