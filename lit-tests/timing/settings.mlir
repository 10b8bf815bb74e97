// RUN: gaia-opt %s --split-input-file --aie1-print-timing=bundles=true -o /dev/null 2>&1 | FileCheck %s

// fpshuffle is a multiply, and its result takes 7 cycles. A shuffle's takes 2.
// CHECK-LABEL: kernel 'shuffles'
// CHECK: 6: {{.*}} VEC [[A:v[0-9]+]] = fpmul
// CHECK: 13: VEC [[B:v[0-9]+]] = permute [[A]]
// CHECK-NEXT: 15: MV1 put [[B]]
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %a = "aie1.fpshuffle"(%v) : (vector<8xf32>) -> vector<8xf32>
    %b = "aie1.shuffle"(%a) : (vector<8xf32>) -> vector<8xf32>
    "aie1.write_v"(%b, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "shuffles"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Zeros are loaded, from an address that is made first.
// CHECK-LABEL: kernel 'zeros'
// CHECK-COUNT-2: constant
// CHECK: load array1[0]
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %zero = "aie1.zeros"() : () -> vector<8xf32>
    "aie1.write_v"(%zero, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "zeros"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// A step of 7 vectors is an immediate. One of 8 needs a modifier register, besides the pointer.
// CHECK-LABEL: kernel 'steps'
// CHECK-COUNT-3: constant
// CHECK-NOT: constant
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %table = "aie1.buffer"() {size = 128} : () -> memref<128xf32>
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %a = "aie1.load_v"(%table) {lanes = 8, offset = 0} : (memref<128xf32>) -> vector<8xf32>
    %b = "aie1.load_v"(%table) {lanes = 8, offset = 56} : (memref<128xf32>) -> vector<8xf32>
    %c = "aie1.load_v"(%table) {lanes = 8, offset = 120} : (memref<128xf32>) -> vector<8xf32>
    "aie1.write_v"(%c, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "steps"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Six words of offsets stay in the configuration registers, beside those of Z and the mode.
// CHECK-LABEL: kernel 'six offsets'
// CHECK: loop of 4
// CHECK-NOT: constant
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %s1 = "aie1.fpadd"(%v, %v) {xoffsets = 1985229313} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s2 = "aie1.fpadd"(%s1, %v) {xoffsets = 1985229314} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s3 = "aie1.fpadd"(%s2, %v) {xoffsets = 1985229315} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s4 = "aie1.fpadd"(%s3, %v) {xoffsets = 1985229316} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s5 = "aie1.fpadd"(%s4, %v) {xoffsets = 1985229317} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s6 = "aie1.fpadd"(%s5, %v) {xoffsets = 1985229318} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "six offsets"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// With seven, they are made again in every trip.
// CHECK-LABEL: kernel 'seven offsets'
// CHECK: loop of 4
// CHECK: constant
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %s1 = "aie1.fpadd"(%v, %v) {xoffsets = 1985229313} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s2 = "aie1.fpadd"(%s1, %v) {xoffsets = 1985229314} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s3 = "aie1.fpadd"(%s2, %v) {xoffsets = 1985229315} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s4 = "aie1.fpadd"(%s3, %v) {xoffsets = 1985229316} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s5 = "aie1.fpadd"(%s4, %v) {xoffsets = 1985229317} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s6 = "aie1.fpadd"(%s5, %v) {xoffsets = 1985229318} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      %s7 = "aie1.fpadd"(%s6, %v) {xoffsets = 1985229319} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.write_v"(%v, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "seven offsets"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// Without the pragma, a trip starts once the one before has issued.
// CHECK-LABEL: kernel 'unhinted'
// CHECK: II 17, stages 1, bound by the lack of a pipelining pragma
func.func @model(%x: tensor<32xf32>) -> tensor<32xf32> {
  %port = "aie1.input"(%x) {count = 32, offset = 0, wire = 32} : (tensor<32xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    "timing.unhinted"() ({
    ^bb0(%i: index):
      %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
      %a = "aie1.fpneg"(%v) : (vector<8xf32>) -> vector<8xf32>
      "aie1.write_v"(%a, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "unhinted"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 32, offset = 0, wire = 32}], shape = [32]} : (!aie1.stream<f32>) -> tensor<32xf32>
  return %y : tensor<32xf32>
}

// -----

// A DMA that fills a bank which the core reads all the time costs it half a cycle for every four words.
// CHECK-LABEL: kernel 'shared bank': busy {{[0-9]+}}, stalled 32,
func.func @model(%x: tensor<256xf32>) -> tensor<256xf32> {
  %port = "aie1.input"(%x) {count = 256, offset = 0, wire = 256} : (tensor<256xf32>) -> !aie1.window<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: memref<256xf32>, %out: memref<256xf32>):
    %table = "aie1.buffer"() {address = 8192, size = 8} : () -> memref<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.load_v"(%table) {lanes = 8, offset = 0} : (memref<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 1000} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "shared bank", window_addresses = [0, 12288, 16384, 24576]} : (!aie1.window<f32>) -> (!aie1.window<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 256, offset = 0, wire = 256}], shape = [256]} : (!aie1.window<f32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}

// -----

// CHECK-LABEL: kernel 'own bank': busy {{[0-9]+}}, stalled 0,
func.func @model(%x: tensor<256xf32>) -> tensor<256xf32> {
  %port = "aie1.input"(%x) {count = 256, offset = 0, wire = 256} : (tensor<256xf32>) -> !aie1.window<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: memref<256xf32>, %out: memref<256xf32>):
    %table = "aie1.buffer"() {address = 8192, size = 8} : () -> memref<8xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      %v = "aie1.load_v"(%table) {lanes = 8, offset = 0} : (memref<8xf32>) -> vector<8xf32>
      "aie1.yield"() : () -> ()
    }) {count = 1000} : () -> ()
    "aie1.yield"() : () -> ()
  }) {name = "own bank", window_addresses = [0, 4096, 16384, 24576]} : (!aie1.window<f32>) -> (!aie1.window<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 256, offset = 0, wire = 256}], shape = [256]} : (!aie1.window<f32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}
