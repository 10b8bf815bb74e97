// RUN: gaia-opt %s --nn-quantize=quantize=int32 --convert-nn-to-loop | FileCheck %s
// RUN: gaia-opt %s --gaia-aie1-pipeline='quantize=int32 search-effort=0' --verify-numerics -o %t.mlir

// Eight products of any two words could overflow the accumulator. Those of these operands cannot, and the nest says so.
// CHECK: reduction = [8], {{.*}}sum_bits = {{5[0-9]|6[01]}}}
func.func @f(%a: tensor<3x8xf32>, %b: tensor<8x5xf32>) -> tensor<3x5xf32> {
  %0 = "nn.matmul"(%a, %b) : (tensor<3x8xf32>, tensor<8x5xf32>) -> tensor<3x5xf32> loc("product")
  return %0 : tensor<3x5xf32>
}
