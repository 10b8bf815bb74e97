// RUN: not gaia-opt %s --split-input-file --aie1-place 2>&1 | FileCheck %s

// A FIFO in memory moves whole 128 bits, so it cannot save this graph.
// CHECK: error: the graph deadlocks: {{.*}} input PLIO 0 waits to write to kernel 'join'
func.func @model(%x: tensor<126xf32>) -> tensor<126xf32> {
  %port = "aie1.input"(%x) {count = 126, offset = 0, wire = 126} : (tensor<126xf32>) -> !aie1.stream<f32>
  %late = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %a = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      %b = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      "aie1.yield"() : () -> ()
    }) {count = 63} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %word = "aie1.extract"(%zero) {lane = 0} : (vector<8xf32>) -> f32
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.write"(%word, %out) : (f32, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 126} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "long way"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %result = "aie1.kernel"(%late, %port) ({
  ^bb0(%first: !aie1.stream<f32>, %second: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %a = "aie1.read"(%first) : (!aie1.stream<f32>) -> f32
      %b = "aie1.read"(%second) : (!aie1.stream<f32>) -> f32
      "aie1.write"(%a, %out) : (f32, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 126} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "join"} : (!aie1.stream<f32>, !aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 126, offset = 0, wire = 126}], shape = [126]} : (!aie1.stream<f32>) -> tensor<126xf32>
  return %y : tensor<126xf32>
}

// -----

// CHECK: error: kernel 'long' needs about {{[0-9]+}} bytes of program memory, and only 14181 are sure to fit
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %power = "timing.unrolled"(%v) ({
    ^bb0(%k: index, %p: vector<8xf32>):
      %next = "aie1.fpmul"(%p, %v) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.yield"(%next) : (vector<8xf32>) -> ()
    }) {count = 1500} : (vector<8xf32>) -> (vector<8xf32>)
    "aie1.write_v"(%power, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "long"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
