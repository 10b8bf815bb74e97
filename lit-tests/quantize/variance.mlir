// RUN: echo '2,-2,1,-1' > %t.csv && echo '0,0,0,0' >> %t.csv && echo '0.01,0,-0.02,0.01' >> %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int16 calibration-data=%t.csv' --data-file %t.csv --verify-numerics \
// RUN:   --tolerance 1e-2 | FileCheck %s

// In the steps of the first row's variance, those of the others and the epsilon would all round to 0.
// CHECK: "qnn.sub"
// CHECK-NEXT: "qnn.dequantize"
// CHECK-NEXT: "nn.mul"
// CHECK-NEXT: "nn.reduce"
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: "nn.rsqrt"
func.func @f(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %epsilon = "nn.constant"() {value = dense<1.0e-5> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.reduce"(%x) {axes = [1], kind = "min"} : (tensor<1x4xf32>) -> tensor<1x1xf32>
  %1 = "nn.sub"(%x, %0) : (tensor<1x4xf32>, tensor<1x1xf32>) -> tensor<1x4xf32>
  %2 = "nn.mul"(%1, %1) : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<1x4xf32>
  %3 = "nn.reduce"(%2) {axes = [1], kind = "add"} : (tensor<1x4xf32>) -> tensor<1x1xf32>
  %4 = "nn.add"(%3, %epsilon) : (tensor<1x1xf32>, tensor<f32>) -> tensor<1x1xf32>
  %5 = "nn.rsqrt"(%4) : (tensor<1x1xf32>) -> tensor<1x1xf32>
  %6 = "nn.mul"(%1, %5) : (tensor<1x4xf32>, tensor<1x1xf32>) -> tensor<1x4xf32>
  return %6 : tensor<1x4xf32>
}
