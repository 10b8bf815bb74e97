// RUN: echo 0,1,1 > %t.csv
// RUN: echo 0,-1,0.5 >> %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv max-error=2' 2>&1 >/dev/null | FileCheck %s
// RUN: not gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv' 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: gaia-opt %s --nn-quantize='quantize=int16 calibration-data=%t.csv' 2>&1 | FileCheck %s --check-prefix=WIDE

// One huge weight leaves the others no steps.
// CHECK: warning: node 'fc': quantisation ruins this layer: its relative RMS error is 100%, and 67% of its weights round to zero
// CHECK-NEXT: help: {{.*}} --layer-config
// REFUSED: node 'fc': this layer loses too much in int8: on the calibration data, output 1 has a relative RMS error of 1.00e0, and --max-error is 0.1
// REFUSED-NEXT: help: int16 would pass
// WIDE-NOT: warning
// WIDE: "qnn.dense"
func.func @f(%x: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %w = "nn.constant"() {value = dense<[[1000.0], [1.0], [2.0]]> : tensor<3x1xf32>} : () -> tensor<3x1xf32>
  %b = "nn.constant"() {value = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = "nn.dense"(%x, %w, %b) {activation = "none"} : (tensor<1x3xf32>, tensor<3x1xf32>, tensor<1xf32>) -> tensor<1x1xf32> loc("fc")
  return %0 : tensor<1x1xf32>
}
