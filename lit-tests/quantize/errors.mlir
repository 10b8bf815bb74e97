// RUN: gaia-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a scale must be positive and finite}}
func.func @f(%x: tensor<2x!quant.uniform<i8:f32, 0.0>>) {
  return
}

// -----

// expected-error @below {{0 to 300 is not a range of ui8}}
func.func @f(%x: tensor<2x!quant.uniform<u8<0:300>:f32, 1.0>>) {
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{expected quantised elements}}
  %0 = "qnn.dequantize"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2x!quant.uniform<i8:f32, 1.0:3>>) {
  // expected-error @below {{the zero points must be 0}}
  %0 = "qnn.matmul"(%x, %x) {type = !quant.uniform<i8:f32, 1.0>} : (tensor<2x2x!quant.uniform<i8:f32, 1.0:3>>, tensor<2x2x!quant.uniform<i8:f32, 1.0:3>>) -> tensor<2x2x!quant.uniform<i8:f32, 1.0>>
  return
}

// -----

func.func @f(%x: tensor<2x2x!quant.uniform<i32:f32, 1.0>>) {
  // expected-error @below {{a sum could exceed 61 bits}}
  %0 = "qnn.matmul"(%x, %x) {type = !quant.uniform<i8:f32, 1.0>} : (tensor<2x2x!quant.uniform<i32:f32, 1.0>>, tensor<2x2x!quant.uniform<i32:f32, 1.0>>) -> tensor<2x2x!quant.uniform<i8:f32, 1.0>>
  return
}
