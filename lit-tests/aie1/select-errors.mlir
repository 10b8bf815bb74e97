// RUN: gaia-opt %s --convert-kernel-to-aie1 --split-input-file --verify-diagnostics

!s = !kernel.stream<f32>
!v = vector<8xf32>
func.func @math(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    // expected-error @+1 {{AIE1 has no instruction for 'kernel.exp'}}
    %b = "kernel.exp"(%a) : (!v) -> !v
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// -----

!s = !kernel.stream<f32>
!v = vector<8xf32>
!m = memref<30xf32>
func.func @bounds(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    "kernel.for"() ({
    ^bb0(%i: index):
      // expected-error @+1 {{this touches words 0 to 31 of a memory of 30}}
      %a = "kernel.load"(%m, %i) {offset = 0, strides = [8], lanes = 8} : (!m, index) -> !v
      "kernel.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// -----

!s = !kernel.stream<f32>
!v = vector<8xf32>
func.func @bytes(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    // expected-error @+1 {{a table holds f32 or i32, not i8}}
    %t = "kernel.table"() {value = dense<1> : tensor<4xi8>} : () -> memref<4xi8>
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// -----

func.func @early(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected a graph in the kernel dialect, found 'nn.relu'}}
  %y = "nn.relu"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}
