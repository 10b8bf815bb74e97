// Each function is named after the rule that it needs.
// RUN: gaia-opt %s --canonicalize --verify-numerics | grep -v nn.constant | FileCheck %s
// RUN: gaia-opt %s --canonicalize --nn-expand-attention --verify-numerics | FileCheck %s --check-prefix=STAGES

// Several of them together, on an export:
// RUN: gaia-translate --import-onnx %testdata/sequences/spelled_gqa.onnx \
// RUN:   | gaia-opt --convert-onnx-to-nn --simplify --canonicalize --verify-numerics | FileCheck %s --check-prefix=GROUPS
// GROUPS-NOT: nn.broadcast
// GROUPS: "nn.attention"({{.*}} (tensor<1x2x2x16x8xf32>, tensor<1x2x1x8x16xf32>, tensor<1x2x1x16x8xf32>,
// GROUPS-NOT: nn.softmax

// CHECK-LABEL: func.func @attention(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 1.0 : f32}
// STAGES-LABEL: func.func @attention(
// STAGES: "nn.matmul"{{.*}}"head/scores"
// STAGES-NEXT: "nn.softmax"{{.*}}"head/softmax"
// STAGES-NEXT: "nn.matmul"{{.*}}"head/values"
func.func @attention(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %0 = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32> loc("head")
  %1 = "nn.softmax"(%0) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("head")
  %2 = "nn.matmul"(%1, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32> loc("head")
  return %2 : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @other_axis(
// CHECK-NOT: nn.attention
func.func @other_axis(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %0 = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %1 = "nn.softmax"(%0) {axis = 0} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = "nn.matmul"(%1, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %2 : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @scaled_attention(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 0.5 : f32}
func.func @scaled_attention(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %0 = "nn.mul"(%s, %c) : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%0) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @masked_attention(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, %arg3) {scale = 1.0 : f32}
func.func @masked_attention(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>, %m: tensor<2x2xf32>) -> tensor<2x5xf32> {
  %s = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %0 = "nn.add"(%s, %m) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%0) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @scaled_masked_attention(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, %arg3) {scale = 0.5 : f32}
func.func @scaled_masked_attention(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>, %m: tensor<2x2xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %0 = "nn.mul"(%s, %c) : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  %1 = "nn.add"(%0, %m) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%1) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @scale_of_queries(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 0.5 : f32}
func.func @scale_of_queries(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%q, %c) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  %s = "nn.matmul"(%0, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%s) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @scale_of_keys(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 0.5 : f32}
func.func @scale_of_keys(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %0 = "nn.mul"(%k, %c) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %s = "nn.matmul"(%q, %0) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%s) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @filled_scores(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 1.0 : f32}
func.func @filled_scores(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<[[0.0, 1.0], [0.0, 0.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %m = "nn.constant"() {value = dense<[[0.0, -1.0e9], [0.0, 0.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %s = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %0 = "nn.unless"(%c, %s) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "nn.add"(%0, %m) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%1) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @kept_scores(
// CHECK-NEXT: "nn.attention"(%arg0, %arg1, %arg2, {{.*}}) {scale = 1.0 : f32}
func.func @kept_scores(%q: tensor<2x3xf32>, %k: tensor<3x2xf32>, %v: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %c = "nn.constant"() {value = dense<[[1.0, 0.0], [1.0, 1.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %m = "nn.constant"() {value = dense<[[0.0, -1.0e9], [0.0, 0.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %s = "nn.matmul"(%q, %k) : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %0 = "nn.when"(%c, %s) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "nn.add"(%0, %m) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %p = "nn.softmax"(%1) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = "nn.matmul"(%p, %v) : (tensor<2x2xf32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @grouped_values(
// CHECK-NOT: nn.broadcast
// CHECK: "nn.matmul"({{.*}}, %arg1)
func.func @grouped_values(%a: tensor<1x6x2x4xf32>, %v: tensor<1x2x1x4x5xf32>) -> tensor<1x6x2x5xf32> {
  %0 = "nn.broadcast"(%v) {shape = [1, 2, 3, 4, 5]} : (tensor<1x2x1x4x5xf32>) -> tensor<1x2x3x4x5xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 6, 4, 5]} : (tensor<1x2x3x4x5xf32>) -> tensor<1x6x4x5xf32>
  %2 = "nn.matmul"(%a, %1) : (tensor<1x6x2x4xf32>, tensor<1x6x4x5xf32>) -> tensor<1x6x2x5xf32>
  return %2 : tensor<1x6x2x5xf32>
}

// CHECK-LABEL: func.func @grouped_keys(
// CHECK-NOT: nn.broadcast
// CHECK: "nn.matmul"({{.*}} tensor<1x2x1x5x4xf32>) ->
func.func @grouped_keys(%q: tensor<1x6x2x5xf32>, %k: tensor<1x2x1x4x5xf32>) -> tensor<1x6x2x4xf32> {
  %0 = "nn.broadcast"(%k) {shape = [1, 2, 3, 4, 5]} : (tensor<1x2x1x4x5xf32>) -> tensor<1x2x3x4x5xf32>
  %1 = "nn.reshape"(%0) {shape = [1, 6, 4, 5]} : (tensor<1x2x3x4x5xf32>) -> tensor<1x6x4x5xf32>
  %2 = "nn.transpose"(%1) {perm = [0, 1, 3, 2]} : (tensor<1x6x4x5xf32>) -> tensor<1x6x5x4xf32>
  %3 = "nn.matmul"(%q, %2) : (tensor<1x6x2x5xf32>, tensor<1x6x5x4xf32>) -> tensor<1x6x2x4xf32>
  return %3 : tensor<1x6x2x4xf32>
}

// What replaces this score still counts.
// CHECK-LABEL: func.func @mild_fill(
// CHECK-NEXT: "nn.unless"
func.func @mild_fill(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = "nn.constant"() {value = dense<[0.0, 1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %m = "nn.constant"() {value = dense<[0.0, -3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.unless"(%c, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = "nn.add"(%0, %m) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "nn.softmax"(%1) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}
