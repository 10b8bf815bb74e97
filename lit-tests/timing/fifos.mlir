// RUN: gaia-opt %s --split-input-file --aie1-place | FileCheck %s

// A path that waits for a whole event on another must hold that event.
// CHECK-LABEL: tensor<128xf32>
// CHECK: fifo_depths = [0, 1{{[12][0-9]}}], {{.*}} name = "join"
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

// A short one fits the FIFOs of a switch.
// CHECK: func.func @model(%arg0: tensor<30xf32>)
// CHECK: fifo_depths = [0, 20], {{.*}} name = "join"
func.func @model(%x: tensor<30xf32>) -> tensor<30xf32> {
  %port = "aie1.input"(%x) {count = 30, offset = 0, wire = 30} : (tensor<30xf32>) -> !aie1.stream<f32>
  %late = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %a = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      %b = "aie1.read"(%in) : (!aie1.stream<f32>) -> f32
      "aie1.yield"() : () -> ()
    }) {count = 15} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    %word = "aie1.extract"(%zero) {lane = 0} : (vector<8xf32>) -> f32
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.write"(%word, %out) : (f32, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 30} : () -> ()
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
    }) {count = 30} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "join"} : (!aie1.stream<f32>, !aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 30, offset = 0, wire = 30}], shape = [30]} : (!aie1.stream<f32>) -> tensor<30xf32>
  return %y : tensor<30xf32>
}

// -----

// While a replica works, its FIFO takes the other's event.
// CHECK: gaia.events = 2
// CHECK: fifo_depths = [{{[4-9][0-9]}}], {{.*}} name = "replica 0"
// CHECK: fifo_depths = [{{[4-9][0-9]}}], {{.*}} name = "replica 1"
func.func @model(%x: tensor<2x64xf32>) -> tensor<2x4xf32> attributes {gaia.events = 2} {
  %port = "aie1.input"(%x) {count = 64, events = 2, offset = 0, wire = 64} : (tensor<2x64xf32>) -> !aie1.stream<f32>
  %part0 = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %own = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%t: index):
      %busy = "aie1.fpneg"(%zero) : (vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 330} : () -> ()
    "aie1.write_v"(%zero, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.for"() ({
    ^bb0(%i: index):
      %other = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "replica 0"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %part1 = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %other = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.for"() ({
    ^bb0(%i: index):
      %own = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%t: index):
      %busy = "aie1.fpneg"(%zero) : (vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 330} : () -> ()
    "aie1.write_v"(%zero, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "replica 1"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %result = "aie1.kernel"(%part0, %part1) ({
  ^bb0(%even: !aie1.stream<f32>, %odd: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %veven = "aie1.read_v"(%even) {lanes = 4} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.write_v"(%veven, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    %vodd = "aie1.read_v"(%odd) {lanes = 4} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.write_v"(%vodd, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "merge"} : (!aie1.stream<f32>, !aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {events = 2, ports = [{count = 4, offset = 0, wire = 4}], shape = [2, 4]} : (!aie1.stream<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// That FIFO would only delay the first output.
// CHECK: aie1.fifos_for_first_output
// CHECK-NOT: fifo_depths
module attributes {aie1.fifos_for_first_output = true} {
func.func @model(%x: tensor<2x64xf32>) -> tensor<2x4xf32> attributes {gaia.events = 2} {
  %port = "aie1.input"(%x) {count = 64, events = 2, offset = 0, wire = 64} : (tensor<2x64xf32>) -> !aie1.stream<f32>
  %part0 = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %own = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%t: index):
      %busy = "aie1.fpneg"(%zero) : (vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 330} : () -> ()
    "aie1.write_v"(%zero, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.for"() ({
    ^bb0(%i: index):
      %other = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "replica 0"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %part1 = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "aie1.for"() ({
    ^bb0(%i: index):
      %other = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    "aie1.for"() ({
    ^bb0(%i: index):
      %own = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 8} : () -> ()
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%t: index):
      %busy = "aie1.fpneg"(%zero) : (vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 330} : () -> ()
    "aie1.write_v"(%zero, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "replica 1"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %result = "aie1.kernel"(%part0, %part1) ({
  ^bb0(%even: !aie1.stream<f32>, %odd: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %veven = "aie1.read_v"(%even) {lanes = 4} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.write_v"(%veven, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    %vodd = "aie1.read_v"(%odd) {lanes = 4} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.write_v"(%vodd, %out) {lanes = 4} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "merge"} : (!aie1.stream<f32>, !aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {events = 2, ports = [{count = 4, offset = 0, wire = 4}], shape = [2, 4]} : (!aie1.stream<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
}

// -----

// A plain chain needs none.
// CHECK: func.func @model(%arg0: tensor<64xf32>)
// CHECK-NOT: fifo_depths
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
