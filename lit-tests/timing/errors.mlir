// RUN: not gaia-opt %s --split-input-file --aie1-print-timing 2>&1 | FileCheck %s

// CHECK: error: the graph deadlocks: kernel 'long way' waits to read from input PLIO 0;
// CHECK-SAME: input PLIO 0 waits to write to kernel 'join'; kernel 'join' waits to read from kernel 'long way'
func.func @model(%x: tensor<128xf32>) -> tensor<128xf32> {
  %port = "aie1.input"(%x) {count = 128, offset = 0, wire = 128} : (tensor<128xf32>) -> !aie1.stream<f32>
  %late = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %a = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      %b = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      "aie1.yield"() : () -> ()
    }) {count = 64} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %word = "aie1.extract"(%zero) {lane = 0} : (vector<8xf32>) -> f32
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.write"(%word, %out) : (f32, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 128} : () -> ()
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
    }) {count = 128} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "join"} : (!aie1.stream<f32>, !aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 128, offset = 0, wire = 128}], shape = [128]} : (!aie1.stream<f32>) -> tensor<128xf32>
  return %y : tensor<128xf32>
}

// -----

// CHECK: error: input PLIO 0 writes 8 words an iteration, but kernel 'greedy' reads 16
func.func @model(%x: tensor<8xf32>) -> tensor<16xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "greedy"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 16, offset = 0, wire = 16}], shape = [16]} : (!aie1.stream<f32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// CHECK: error: 'aie1.read_v' goes against the direction of its port
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%out) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.yield"() : () -> ()
  }) {name = "against"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK: error: the route to kernel 'deep' has a deeper FIFO or more hops than the device can have
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 1} : () -> ()
    "aie1.yield"() : () -> ()
  }) {fifo_depths = [2000000000], name = "deep"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK: error: kernel 'endless' repeats a loop's body more than {{[0-9]+}} times a call
func.func @model(%x: tensor<16xf32>) -> tensor<16xf32> {
  %port = "aie1.input"(%x) {count = 16, offset = 0, wire = 16} : (tensor<16xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.for"() ({
      ^bb0(%j: index):
        "aie1.yield"() : () -> ()
      }) {count = 2000000000} : () -> ()
      "aie1.yield"() : () -> ()
    }) {count = 2000000000} : () -> ()
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "endless"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 16, offset = 0, wire = 16}], shape = [16]} : (!aie1.stream<f32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// CHECK: error: kernel 'chatty' uses its ports more than {{[0-9]+}} times a call
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 2000000000} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "chatty"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK: error: kernel 'unrolled' has too many operations for 16384 bytes of program memory
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "timing.unrolled"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 2000000000} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "unrolled"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
