// RUN: echo 1,-1 > %t.csv
// RUN: echo -1,0.5 >> %t.csv
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv' | FileCheck %s --check-prefix=INT8
// RUN: gaia-opt %s --nn-quantize='schedule-dtype=int16 data-file=%t.csv' | FileCheck %s --check-prefix=INT16
// RUN: gaia-opt %s --nn-quantize='quantize=int8 calibration-data=%t.csv' --convert-nn-to-loop | FileCheck %s --check-prefix=LOOP
// RUN: gaia-opt %s --nn-quantize | FileCheck %s --check-prefix=FLOAT

func.func @f(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 0.01], [-0.25, 0.04]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "nn.constant"() {value = dense<[0.5, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.dense"(%x, %w, %b) {activation = "relu"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("fc1")
  %1 = "nn.dense"(%0, %w, %b) {activation = "sigmoid"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("fc2")
  return %1 : tensor<1x2xf32>
}

// Each output has its own scale, so small weights keep their steps. The ReLU is the bound of an unsigned type.
// INT8: "qnn.quantize"(%arg0) {type = !quant.uniform<i8:f32, 0.008661417>}
// INT8-NEXT: dense<{{.}}[127, 32], [-32, 127]]> : tensor<2x2xi8>
// INT8: "qnn.dense"{{.*}} {multiplier_shift = {{[0-9]+}}, type = !quant.uniform<u8:f32, 0.0075490195>}
// INT8: "qnn.dense"{{.*}} type = !quant.uniform<i16:
// INT8-NEXT: "qnn.sigmoid"{{.*}} {type = !quant.uniform<u8:
// INT8-NEXT: "qnn.dequantize"

// A shift alone rescales the sums.
// INT16: dense<{{.}}[18725, 187], [-4681, 749]]> : tensor<2x2xi16>
// INT16: "qnn.dense"(%0, %1, %2) {shift = 14, type = !quant.uniform<i16:f32, 5.3406577e-5:-32768>}

// The host converts at the ports, and the tiles see no float.
// LOOP: "loop.quantize"(%arg0) {scale = 0.008661417 : f32, type = "i8", zero_point = 0}{{.*}}
// LOOP-NOT: f32
// LOOP: "loop.product"
// LOOP-NOT: f32
// LOOP: "loop.mul_shift"
// LOOP-NOT: f32
// LOOP: "loop.dequantize"

// FLOAT-NOT: qnn
// FLOAT: "nn.dense"
