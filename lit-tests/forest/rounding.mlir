// RUN: gaia-opt %s --canonicalize --verify-numerics | FileCheck %s

// Before the forest, only the exact rule x * 1 => x applies. After it, the two scales merge.
// CHECK: value = dense<0.1>
// CHECK-NEXT: "nn.mul"(%arg0
// CHECK-NEXT: value = dense<0.3>
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: "nn.forest"
// CHECK-NEXT: value = dense<0.030000001>
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: return
func.func @f(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %a = "nn.constant"() {value = dense<0.1> : tensor<f32>} : () -> tensor<f32>
  %b = "nn.constant"() {value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%x, %a) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %1 = "nn.mul"(%0, %one) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %2 = "nn.mul"(%1, %b) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %3 = "nn.forest"(%2) {children = dense<[[-1, -2]]> : tensor<1x2xi32>, features = dense<0> : tensor<1xi32>, kind = "add", nan_left = dense<0> : tensor<1xi8>, targets = 1, thresholds = dense<0.5> : tensor<1xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[1, 2, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  %4 = "nn.mul"(%3, %a) : (tensor<1x1xf32>, tensor<f32>) -> tensor<1x1xf32>
  %5 = "nn.mul"(%4, %b) : (tensor<1x1xf32>, tensor<f32>) -> tensor<1x1xf32>
  return %5 : tensor<1x1xf32>
}
