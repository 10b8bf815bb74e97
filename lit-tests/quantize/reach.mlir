// RUN: printf '1,1.01\n-1,-0.99\n0.5,0.49\n' > %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int32 calibration-data=%t.csv' | FileCheck %s
// RUN: printf '1,-1\n-1,1\n0.5,0.49\n' > %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int32 calibration-data=%t.csv' | FileCheck %s --check-prefix=WIDE

// The difference can reach 3200 times its usual size. That leaves int32 too few steps, so the layer stays in float.
// CHECK: "nn.dense"
// WIDE-NOT: "nn.dense"
// WIDE: "qnn.dense"
func.func @f(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = "nn.constant"() {value = dense<[[1.0], [-1.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %b = "nn.constant"() {value = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = "nn.dense"(%x, %w, %b) {activation = "none"} : (tensor<1x2xf32>, tensor<2x1xf32>, tensor<1xf32>) -> tensor<1x1xf32> loc("fc")
  return %0 : tensor<1x1xf32>
}
