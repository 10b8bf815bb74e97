// RUN: gaia-opt %s --cse --dce | FileCheck %s

// CHECK-LABEL: func.func @shared
// CHECK-NEXT: %[[R:.*]] = "nn.relu"(%arg0)
// CHECK-NEXT: "nn.add"(%[[R]], %[[R]])
// CHECK-NEXT: return
func.func @shared(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = "nn.relu"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("a")
  %b = "nn.relu"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %unused = "nn.constant"() {value = dense<[1.0, -2.5e-7]> : tensor<2xf32>} : () -> tensor<2xf32>
  %sum = "nn.add"(%a, %b) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %sum : tensor<4xf32>
}
