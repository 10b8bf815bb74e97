// RUN: gaia-opt %s --aie1-place=plio-bits=128 --split-input-file --verify-diagnostics

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{kernel 'k' reads 3 streams, and a tile has ports for 2}}
  %k = "aie1.kernel"(%p, %p, %p) ({
  ^bb0(%in0: !s, %in1: !s, %in2: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %v1 = "aie1.read_v"(%in1) {lanes = 8} : (!s) -> !v
    %v2 = "aie1.read_v"(%in2) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s, !s, !s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!c = !aie1.cascade<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{kernel 'k' writes 2 cascades, and a tile has ports for 1}}
  %k:3 = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s, %out1: !c, %out2: !c):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.write_v"(%v0, %out1) {lanes = 8} : (!v, !c) -> ()
    "aie1.write_v"(%v0, %out2) {lanes = 8} : (!v, !c) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> (!s, !c, !c)
  %y = "aie1.output"(%k#0) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{nothing reads a stream that kernel 'k' writes}}
  %k:2 = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s, %out1: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.write_v"(%v0, %out1) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> (!s, !s)
  %y = "aie1.output"(%k#0) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!c = !aie1.cascade<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{the cascade of kernel 'head' can have only one reader}}
  %head = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !c):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !c) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "head"} : (!s) -> !c
  %a = "aie1.kernel"(%head) ({
  ^bb0(%in0: !c, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!c) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "a"} : (!c) -> !s
  %k = "aie1.kernel"(%head, %a) ({
  ^bb0(%in0: !c, %in1: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!c) -> !v
    %v1 = "aie1.read_v"(%in1) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!c, !s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{kernel 'k' writes 4 words to a stream from which output PLIO 0 reads 8}}
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 4} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    // expected-error @+1 {{'aie1.write_v' goes against the direction of its port}}
    "aie1.write_v"(%v0, %in0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{input PLIO 0 feeds output PLIO 0 with no kernel between them}}
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%p) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!w = !aie1.window<f32>
func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  // expected-error @+1 {{has 6 words, which is not a multiple of 4}}
  %p = "aie1.input"(%x) {offset = 0, count = 6, wire = 6} : (tensor<6xf32>) -> !w
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: memref<6xf32>, %out0: memref<6xf32>):
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!w) -> !w
  %y = "aie1.output"(%k) {shape = [6], ports = [{offset = 0, count = 6, wire = 6}]} : (!w) -> tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

!s = !aie1.stream<f32>
func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  // expected-error @+1 {{do not fill 128-bit beats}}
  %p = "aie1.input"(%x) {offset = 0, count = 1, wire = 1} : (tensor<1xf32>) -> !s
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v = "aie1.read"(%in0) : (!s) -> f32
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [1], ports = [{offset = 0, count = 1, wire = 1}]} : (!s) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// -----

!s = !aie1.stream<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  // expected-error @+1 {{kernel 'k' needs 33312 bytes of data memory, and the limit is 32768: 0 of tables, 32000 of buffers}}
  %k = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %a = "aie1.buffer"() {size = 8000} : () -> memref<8000xf32>
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @early(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected a model in the aie1 dialect, found 'nn.relu'}}
  %y = "nn.relu"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}
