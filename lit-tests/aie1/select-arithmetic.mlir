// RUN: gaia-opt %s --convert-kernel-to-aie1 | FileCheck %s

!s = !kernel.stream<f32>
!v = vector<8xf32>

// A product folds into its only user, and a broadcast into Z.
// CHECK-LABEL: @mac
// CHECK: %[[A:.*]] = "aie1.read_v"
// CHECK-NEXT: %[[W:.*]] = "aie1.read_v"
// CHECK-NEXT: %[[S:.*]] = "aie1.fpmac"(%[[A]], %[[W]], %[[A]]) {zoffsets = 0, zstart = 3}
// CHECK-NEXT: %[[D:.*]] = "aie1.fpmsc"(%[[S]], %[[S]], %[[A]]) {zoffsets = 0, zstart = 3}
// CHECK-NEXT: "aie1.write_v"(%[[D]],
func.func @mac(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %w = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.shuffle"(%a) {picks = [3, 3, 3, 3, 3, 3, 3, 3]} : (!v) -> !v
    %p = "kernel.mul"(%b, %w) : (!v, !v) -> !v
    %s = "kernel.add"(%p, %a) : (!v, !v) -> !v
    %q = "kernel.mul"(%s, %b) : (!v, !v) -> !v
    %d = "kernel.sub"(%s, %q) : (!v, !v) -> !v
    "kernel.put"(%d, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// A product with two users is computed once.
// CHECK-LABEL: @shared_product
// CHECK: %[[P:.*]] = "aie1.fpmul"
// CHECK-NEXT: "aie1.fpadd"(%[[P]], %[[P]])
func.func @shared_product(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %p = "kernel.mul"(%a, %a) : (!v, !v) -> !v
    %s = "kernel.add"(%p, %p) : (!v, !v) -> !v
    "kernel.put"(%s, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// A window over two registers is a 16-lane X.
// CHECK-LABEL: @sliding
// CHECK: %[[A:.*]] = "aie1.read_v"
// CHECK-NEXT: %[[B:.*]] = "aie1.read_v"
// CHECK-NEXT: "aie1.fpmul"(%[[A]], %[[B]], %[[B]]) {xstart = 2}
// CHECK-NEXT: "aie1.write_v"
func.func @sliding(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %w = "kernel.shuffle"(%a, %b) {picks = [2, 3, 4, 5, 6, 7, 8, 9]} : (!v, !v) -> !v
    %p = "kernel.mul"(%b, %w) : (!v, !v) -> !v
    "kernel.put"(%p, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Scalar constants share a register. One that is an accumulator is loaded whole.
// CHECK-LABEL: @constants
// CHECK: "aie1.table"() {name = "constants", value = dense<[2.0, 3.0, 0.0,
// CHECK: %[[K:.*]] = "aie1.load_v"
// CHECK-NEXT: %[[P:.*]] = "aie1.fpmul"(%{{.*}}, %[[K]]) {zoffsets = 0}
// CHECK-NEXT: %[[M:.*]] = "aie1.fpmin"(%[[P]], %[[K]]) {xoffsets = 0, xstart = 1}
// CHECK-NEXT: %[[C:.*]] = "aie1.load_v"
// CHECK-NEXT: %[[H:.*]] = "aie1.fpmac"(%[[C]], %[[M]],
// CHECK-NEXT: %[[Z:.*]] = "aie1.zeros"
// CHECK-NEXT: "aie1.fpmax"(%[[H]], %[[Z]])
func.func @constants(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %two = "kernel.constant"() {value = dense<2.0> : tensor<8xf32>} : () -> !v
    %three = "kernel.constant"() {value = dense<3.0> : tensor<8xf32>} : () -> !v
    %p = "kernel.mul"(%two, %a) : (!v, !v) -> !v
    %m = "kernel.min"(%three, %p) : (!v, !v) -> !v
    %q = "kernel.mul"(%a, %m) : (!v, !v) -> !v
    %h = "kernel.sub"(%q, %two) : (!v, !v) -> !v
    %r = "kernel.relu"(%h) : (!v) -> !v
    "kernel.put"(%r, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// The carried value is the accumulator, whichever side it is on.
// CHECK-LABEL: @carried
// CHECK: ^bb0(%{{.*}}: index, %[[ACC:.*]]: vector<8xf32>):
// CHECK: %[[N:.*]] = "aie1.fpneg"
// CHECK-NEXT: "aie1.fpmax"(%[[ACC]], %[[N]])
func.func @carried(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %m = "kernel.for"(%a) ({
    ^bb0(%i: index, %acc: !v):
      %b = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
      %n = "kernel.neg"(%b) : (!v) -> !v
      %next = "kernel.max"(%n, %acc) : (!v, !v) -> !v
      "kernel.yield"(%next) : (!v) -> ()
    }) {count = 4} : (!v) -> !v
    "kernel.put"(%m, %out) : (!v, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Only lanes that differ are inverted, and the result is inserted before the loop that uses it.
// CHECK-LABEL: @reciprocal
// CHECK: "aie1.extract"(%{{.*}}) {lane = 5}
// CHECK-NEXT: "aie1.inv"
// CHECK-NEXT: "aie1.undefined"
// CHECK-NEXT: %[[R:.*]] = "aie1.insert"
// CHECK-NEXT: "aie1.for"
// CHECK: "aie1.fpmul"(%{{.*}}, %[[R]]) {zoffsets = 0}
func.func @reciprocal(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.shuffle"(%a) {picks = [5, 5, 5, 5, 5, 5, 5, 5]} : (!v) -> !v
    %r = "kernel.recip"(%b) : (!v) -> !v
    "kernel.for"() ({
    ^bb0(%i: index):
      %c = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
      %p = "kernel.mul"(%r, %c) : (!v, !v) -> !v
      "kernel.put"(%p, %out) : (!v, !s) -> ()
      "kernel.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// A shift depends on the tile's modes.
// CHECK-LABEL: @shift
// CHECK: "aie1.set_rounding"() {mode = "floor"}
// CHECK-NEXT: "aie1.set_saturation"() {mode = "none"}
// CHECK: "aie1.downshift"(%{{.*}}) {by = 23}
func.func @shift(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.bitcast"(%a) : (!v) -> vector<8xi32>
    %c = "kernel.shift"(%b) {by = -23} : (vector<8xi32>) -> vector<8xi32>
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Floats move as bits. Offsets that are in a register already serve fewer lanes from another start.
// CHECK-LABEL: @reused_offsets
// CHECK: "aie1.shuffle"(%[[A:.*]]) {xoffsets = 1732584193} : (vector<8xf32>)
// CHECK: "aie1.fpneg"(%[[A]]) {xoffsets = 1732584193, xstart = 2}
func.func @reused_offsets(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.shuffle"(%a) {picks = [1, 0, 3, 2, 5, 4, 7, 6]} : (!v) -> !v
    %c = "kernel.shuffle"(%a) {picks = [3, 2, 5, 4]} : (!v) -> vector<4xf32>
    "kernel.put"(%b, %out) : (!v, !s) -> ()
    %d = "kernel.neg"(%c) : (vector<4xf32>) -> vector<4xf32>
    "kernel.put"(%d, %out) : (vector<4xf32>, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}
