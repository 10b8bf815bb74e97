// RUN: printf '1,-1\n-1,1\n0.5,0.25\n' > %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv max-error=0.02' | FileCheck %s

// The second clamp lies wholly above what the first leaves, so every result is its lower end.
// CHECK: "qnn.dense"
func.func @f(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 0.5], [-1.0, 2.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "nn.constant"() {value = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %low = "nn.constant"() {value = dense<0.25> : tensor<f32>} : () -> tensor<f32>
  %high = "nn.constant"() {value = dense<0.75> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.dense"(%x, %w, %b) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %1 = "nn.min"(%0, %low) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %2 = "nn.max"(%1, %high) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %3 = "nn.dense"(%2, %w, %b) {activation = "none"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %3 : tensor<1x2xf32>
}
