// RUN: gaia-opt %s --canonicalize='explain-rules egraph-dot=%t.dot' 2> %t.why | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t.why
// RUN: FileCheck %s --check-prefix=DOT < %t.dot
// RUN: not gaia-opt %s --simplify=egraph-dot=%t.dot/inside 2>&1 | FileCheck %s --check-prefix=UNWRITABLE

// The layer has the folded numbers, and the names of all that it replaces.
// CHECK: "nn.constant"() {value = dense<{{\[\[}}2.0, 6.0], [6.0, 15.0]]>
// CHECK-NEXT: "nn.constant"() {value = dense<[1.0, -3.0]>
// CHECK-NEXT: "nn.dense"{{.*}} {activation = "relu"} {{.*}} loc(fused["fc", "bias", "act", "gain"])
// CHECK-NEXT: "nn.constant"
// CHECK-NEXT: "nn.add"{{.*}} loc("offset")
// CHECK-NEXT: "nn.exp"{{.*}} loc("out")
// CHECK-NEXT: return

// WHY: @main, round 1: cost {{[0-9]+}} -> {{[0-9]+}}; {{.*}} stopped as no rule adds anything
// WHY-NEXT: made nn.dense at 'fc', 'bias', 'act', 'gain' by 'dense_from_matmul', {{.*}}'fold_scale_after', {{.*}}'fuse_activation' (relu)
// WHY-NEXT: removed ops at 'view' by 'reshape_to_same'
// WHY: declined 'dense_on_rows' at 'fc': `len(rows) != 1` does not hold
// WHY: @main, round 2

// DOT: digraph "main" {
// DOT: subgraph cluster_
// DOT-DAG: [label="nn.matmul"]
// DOT-DAG: [label="nn.dense {activation = \"relu\"}" style=filled]
// DOT: -> n0_0

// UNWRITABLE: error: cannot write
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 5.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "nn.constant"() {value = dense<[0.5, -1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %s = "nn.constant"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.matmul"(%x, %w) : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32> loc("fc")
  %1 = "nn.add"(%0, %b) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("bias")
  %2 = "nn.relu"(%1) : (tensor<1x2xf32>) -> tensor<1x2xf32> loc("act")
  %3 = "nn.mul"(%2, %s) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("gain")
  %4 = "nn.add"(%3, %b) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("offset")
  %5 = "nn.exp"(%4) : (tensor<1x2xf32>) -> tensor<1x2xf32> loc("out")
  %6 = "nn.reshape"(%5) {shape = [1, 2]} : (tensor<1x2xf32>) -> tensor<1x2xf32> loc("view")
  return %6 : tensor<1x2xf32>
}
