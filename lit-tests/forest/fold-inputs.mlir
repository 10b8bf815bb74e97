// RUN: gaia-opt %s --fold-forest-inputs --verify-numerics | FileCheck %s

// (x - 1) * 2 <= 0.5
// CHECK-LABEL: @scaler
// CHECK-NEXT: "nn.forest"(%arg0) {{.*}} thresholds = dense<1.25>
func.func @scaler(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %a = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %b = "nn.constant"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %s = "nn.sub"(%x, %a) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %y = "nn.mul"(%s, %b) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %r = "nn.forest"(%y) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

// The sum is rounded, so it passes for inputs a little above 0.
// CHECK-LABEL: @rounded
// CHECK-NEXT: thresholds = dense<2.9802322e-8>
func.func @rounded(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %a = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %y = "nn.add"(%x, %a) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %r = "nn.forest"(%y) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

// CHECK-LABEL: @reversed
// CHECK-NEXT: children = dense<{{\[\[}}-2, -1]]>{{.*}} nan_left = dense<1>{{.*}} thresholds = dense<-1.0000001>
func.func @reversed(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %a = "nn.constant"() {value = dense<-2.0> : tensor<f32>} : () -> tensor<f32>
  %y = "nn.div"(%x, %a) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %r = "nn.forest"(%y) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

// It would turn infinity into NaN.
// CHECK-LABEL: @zero_factor
// CHECK: "nn.mul"
func.func @zero_factor(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %a = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %y = "nn.mul"(%x, %a) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %r = "nn.forest"(%y) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

// CHECK-LABEL: @by_rows
// CHECK: "nn.add"
func.func @by_rows(%x: tensor<2x2xf32>) -> tensor<2x1xf32> {
  %a = "nn.constant"() {value = dense<[[1.0], [2.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %y = "nn.add"(%x, %a) : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  %r = "nn.forest"(%y) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<2x2xf32>) -> tensor<2x1xf32>
  return %r : tensor<2x1xf32>
}
