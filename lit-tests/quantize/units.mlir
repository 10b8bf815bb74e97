// RUN: printf '1000,-1\n-900,0.9\n800,0.8\n-700,-0.7\n600,0.6\n500,-0.5\n1000,1\n-1000,0.3\n' > %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv' | FileCheck %s
// RUN: printf '1000,-1000\n-900,900\n800,800\n' > %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv' | FileCheck %s --check-prefix=ONE

// The host divides the small column by its unit, and the weights multiply that back.
// CHECK: gaia.input_columns = [{{.*}}count = 1{{.*}}unit = 1.0 : f32}, {{.*}}count = 1{{.*}}unit = 0.001953125 : f32}]
// CHECK-SAME: gaia.range_source = "calibration"
// CHECK: dense<{{.}}[65], [127]]> : tensor<2x1xi8>

// ONE: gaia.input_columns = [{accepted = [-4000.0 : f32, 4000.0 : f32], count = 2,
func.func @f(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = "nn.constant"() {value = dense<[[0.001], [1.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %b = "nn.constant"() {value = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = "nn.dense"(%x, %w, %b) {activation = "none"} : (tensor<1x2xf32>, tensor<2x1xf32>, tensor<1xf32>) -> tensor<1x1xf32> loc("fc")
  return %0 : tensor<1x1xf32>
}
