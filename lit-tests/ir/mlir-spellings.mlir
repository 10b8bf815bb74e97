// What mlir-opt prints and we do not: aliases, properties, typed integers and the generic module.
// RUN: gaia-opt %s | FileCheck %s

// CHECK: func.func @f(%arg0: tensor<2xf32>) -> tensor<2xf32> attributes {
// CHECK-SAME: bits = dense<[true, false, true]> : tensor<3xi1>
// CHECK-SAME: map = affine_map<(d0, d1) -> (d0 * 2 + d1 * -2 + -1)>
// CHECK-SAME: scale = 0.25 : f32
// CHECK-NEXT: "nn.softmax"(%arg0) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32> loc(fused["a", "b"])
#map = affine_map<(i, j) -> ((i - j) * 2 - 1)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2xf32>) -> tensor<2xf32>, sym_name = "f"}> ({
  ^bb0(%the-input: tensor<2xf32> loc(unknown)):
    %0 = "nn.softmax"(%the-input) {axis = 0 : i64} : (tensor<2xf32>) -> tensor<2xf32> loc(#loc1)
    "func.return"(%0) : (tensor<2xf32>) -> ()
  }) {bits = dense<"0x05"> : tensor<3xi1>, map = #map, scale = 2.500000e-01 : f64} : () -> ()
}) : () -> ()
#loc = loc("a"("model.py":3:1))
#loc1 = loc(fused[#loc, "b"])
