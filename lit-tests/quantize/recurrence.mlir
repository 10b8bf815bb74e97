// RUN: gaia-opt %s --nn-quantize=quantize=int8 | FileCheck %s --check-prefix=SMALL
// RUN: echo '{"layers": {"gru": {"precision": "int8"}, "lstm": {"precision": "int16"}}}' > %t.json
// RUN: gaia-opt %s --nn-quantize=layer-config=%t.json -o %t.mlir
// RUN: FileCheck %s --input-file %t.mlir
// RUN: gaia-opt %t.mlir --convert-nn-to-loop | FileCheck %s --check-prefix=LOOP

// The C++ agrees with the interpreter, and both with the float model.
// RUN: echo '{"layers": {"first": {"precision": "int8"}, "second": {"precision": "int16"}}}' > %t.json
// RUN: gaia_ml compile %testdata/sequences/stacked_lstm.onnx -o %t --layer-config %t.json --search-effort 0 --verify \
// RUN:   --data-file %testdata/sequences/stacked_lstm_input.csv

// A small recurrence stays in float unless it is named.
// SMALL: its state is so small that converting would cost more than it saves

// CHECK: "nn.recurrence"{{.*}} type = !quant.uniform<i8:f32{{.*}} tensor<1x3xi8>
// CHECK: "nn.recurrence"{{.*}} type = !quant.uniform<i16:f32{{.*}} tensor<1x4xi16>

// This GRU has two products in a step.
// LOOP: "loop.feedback"
// LOOP-COUNT-2: "loop.product"
// LOOP: "loop.close"
// LOOP: "loop.product"
func.func @f(%x: tensor<5x1x3xf32>, %y: tensor<5x1x4xf32>) -> (tensor<5x1x1xf32>, tensor<5x1x1xf32>) {
  %w = "nn.constant"() {value = dense<[[0.3, -0.7, 0.9]]> : tensor<1x3xf32>} : () -> tensor<1x3xf32>
  %h = "nn.constant"() {value = dense<0.0> : tensor<1x1x1xf32>} : () -> tensor<1x1x1xf32>
  %gru = "nn.recurrence"(%x, %w, %h) {cell = "gru", activations = [{name = "sigmoid"}, {name = "tanh"}]} : (tensor<5x1x3xf32>, tensor<1x3xf32>, tensor<1x1x1xf32>) -> tensor<5x1x1xf32> loc("gru")
  %v = "nn.constant"() {value = dense<[[0.3, -0.7, 0.9, 0.2]]> : tensor<1x4xf32>} : () -> tensor<1x4xf32>
  %c = "nn.constant"() {value = dense<0.5> : tensor<2x1x1xf32>} : () -> tensor<2x1x1xf32>
  %lstm, %memory = "nn.recurrence"(%y, %v, %c) {cell = "lstm", activations = [{name = "sigmoid"}, {name = "tanh"}, {name = "tanh"}]} : (tensor<5x1x4xf32>, tensor<1x4xf32>, tensor<2x1x1xf32>) -> (tensor<5x1x1xf32>, tensor<5x1x1xf32>) loc("lstm")
  return %gru, %lstm : tensor<5x1x1xf32>, tensor<5x1x1xf32>
}
