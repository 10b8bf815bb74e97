// RUN: gaia-opt %s --split-input-file --aie1-print-timing=burst=100 -o /dev/null 2>&1 | FileCheck %s

// A word every 4 cycles, in and out.
// CHECK-LABEL: kernel 'wire': busy 80, stalled 176
// CHECK: first output: 342 cycles, 0.2736 us (modelled)
// CHECK-NEXT: interval: 256 cycles, 0.2048 us (modelled), set by input PLIO 0
// CHECK-NEXT: burst of 100: 25686 cycles
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "wire"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.stream<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// Each further switch adds 4 cycles, and a FIFO in memory 18.
// CHECK-LABEL: kernel 'far'
// CHECK: first output: 380 cycles
// CHECK-NEXT: interval: 256 cycles
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {fifo_depths = [64], hops = [7], name = "far"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.stream<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// A deep FIFO lets the input run ahead for many events, which does not shorten the interval.
// CHECK-LABEL: kernel 'slow': busy 1099, stalled 0
// CHECK: interval: 1099 cycles, {{.*}} set by kernel 'slow'
func.func @model(%x: tensor<64xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%t: index):
      %busy = "aie1.fpneg"(%zero) : (vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 1000} : () -> ()
    "aie1.write_v"(%zero, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {fifo_depths = [8188], name = "slow"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: kernel 'head'
// CHECK: first output: 351 cycles
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.stream<f32>
  %link = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.cascade<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.cascade<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "head"} : (!aie1.stream<f32>) -> (!aie1.cascade<f32>)
  %result = "aie1.kernel"(%link) ({
  ^bb0(%in: !aie1.cascade<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.cascade<f32>) -> vector<8xf32>
      "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "tail"} : (!aie1.cascade<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.stream<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// A kernel starts only once its buffer is full.
// CHECK-LABEL: kernel 'copy'
// CHECK: first output: 634 cycles
// CHECK-NEXT: interval: 256 cycles
func.func @model(%x: tensor<64xf32>) -> tensor<64xf32> {
  %port = "aie1.input"(%x) {count = 64, offset = 0, wire = 64} : (tensor<64xf32>) -> !aie1.window<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: memref<64xf32>, %out: memref<64xf32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.load_v"(%in, %i) {lanes = 8, offset = 0, strides = [8]} : (memref<64xf32>, index) -> vector<8xf32>
      "aie1.store_v"(%v, %out, %i) {lanes = 8, offset = 0, strides = [8]} : (vector<8xf32>, memref<64xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "copy", window_addresses = [0, 8192, 16384, 24576]} : (!aie1.window<f32>) -> (!aie1.window<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 64, offset = 0, wire = 64}], shape = [64]} : (!aie1.window<f32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
