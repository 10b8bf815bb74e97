// RUN: gaia-opt %s --saturate --rules %S/Inputs/custom.rules --exact-only | FileCheck %s
// RUN: echo > %t,empty.rules; echo > %t.rules
// RUN: gaia-opt %s --saturate=rules=%t.rules,%S/Inputs/custom.rules --rules %t,empty.rules | FileCheck %s

// CHECK-LABEL: func.func @attributes
// CHECK-NEXT: %[[BETA:.*]] = "nn.constant"() {value = dense<1.5>
// CHECK-NEXT: %[[SCALED:.*]] = "nn.mul"(%[[BETA]], %arg0)
// CHECK-NEXT: %[[GATE:.*]] = "nn.sigmoid"(%[[SCALED]])
// CHECK-NEXT: "nn.mul"(%arg0, %[[GATE]]) {{.*}} loc("swish")
func.func @attributes(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "nn.opaque"(%x) {op_type = "Swish", domain = "lab", beta = 1.5 : f32} : (tensor<4xf32>) -> tensor<4xf32> loc("swish")
  return %0 : tensor<4xf32>
}

// An attribute that the rule does not list is never dropped.
// CHECK-LABEL: func.func @unlisted_attribute
// CHECK-NEXT: "nn.opaque"
func.func @unlisted_attribute(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "nn.opaque"(%x) {op_type = "Swish", beta = 1.5 : f32, clip = 6} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @several_results
// CHECK-NEXT: %[[HIGH:.*]] = "nn.slice"(%arg0) {axis = 0, size = 2, start = 2}
// CHECK-NEXT: %[[LOW:.*]] = "nn.slice"(%arg0) {axis = 0, size = 2, start = 0}
// CHECK-NEXT: return %[[HIGH]], %[[LOW]]
func.func @several_results(%x: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0:2 = "nn.opaque"(%x) {op_type = "halves"} : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %0#1, %0#0 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func.func @several_results_kept
// CHECK-NEXT: %[[BOTH:.*]]:2 = "nn.opaque"(%arg0)
// CHECK-NEXT: return %[[BOTH]]#1, %[[BOTH]]#0
func.func @several_results_kept(%x: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %unused = "nn.neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %0:2 = "nn.opaque"(%x) {op_type = "Other"} : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %0#1, %0#0 : tensor<2xf32>, tensor<2xf32>
}

// `saturate` has no rules of its own.
// CHECK-LABEL: func.func @no_built_in_rules
// CHECK-COUNT-2: "nn.neg"
func.func @no_built_in_rules(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "nn.neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "nn.neg"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
