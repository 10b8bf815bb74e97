// RUN: gaia-opt %s --nn-quantize=quantize=int8 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t

func.func @f(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %0 = "nn.forest"(%x) {children = dense<[[1, 2], [-1, -2], [-3, -4]]> : tensor<3x2xi32>, features = dense<[0, 1, 1]> : tensor<3xi32>, kind = "add", nan_left = dense<0> : tensor<3xi8>, targets = 1, thresholds = dense<[100.9, -2.1, 7.0]> : tensor<3xf32>, tree_targets = dense<0> : tensor<1xi32>, trees = dense<[[3, 4, 1]]> : tensor<1x3xi32>, votes = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>} : (tensor<1x2xf32>) -> tensor<1x1xf32> loc("trees")
  return %0 : tensor<1x1xf32>
}

// A whole number is at most 100.9 if it is at most 100. The second feature is sent in eighths, and at most -2.1 if
// it is at most -17 of those.
// CHECK: unit = 0.125
// CHECK: "qnn.quantize"(%arg0) {type = !quant.uniform<i8:f32, 1.0>}
// CHECK: "nn.forest"{{.*}} thresholds = dense<[100.0, -17.0, 56.0]>
// WARNING: the scale of a forest's features comes from its thresholds alone
