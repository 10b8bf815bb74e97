// RUN: gaia-opt %s --convert-kernel-to-aie1 | FileCheck %s

!s = !kernel.stream<f32>
!v = vector<8xf32>
!m = memref<30xf32>

// An aligned load may read past its lanes, and the array grows to allow it.
// CHECK-LABEL: @aligned
// CHECK: "aie1.buffer"() {size = 32}
// CHECK-NEXT: "aie1.load_v"(%{{.*}}) {lanes = 8, offset = 24}
// CHECK-NEXT: "aie1.yield"
func.func @aligned(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    %a = "kernel.load"(%m) {offset = 24, lanes = 6} : (!m) -> vector<6xf32>
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Neighbouring broadcasts share one load, until a store comes between them.
// CHECK-LABEL: @broadcasts
// CHECK: %[[X:.*]] = "aie1.load_v"(%{{.*}}) {lanes = 8, offset = 8}
// CHECK-NEXT: "aie1.fpmul"(%[[X]], %[[X]]) {xoffsets = 0, xstart = 1, zoffsets = 0, zstart = 6}
// CHECK-NEXT: "aie1.store_v"
// CHECK-NEXT: "aie1.load_v"(%{{.*}}) {lanes = 8, offset = 8}
func.func @broadcasts(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    %a = "kernel.load"(%m) {offset = 9, step = 0, lanes = 8} : (!m) -> !v
    %b = "kernel.load"(%m) {offset = 14, step = 0, lanes = 8} : (!m) -> !v
    %p = "kernel.mul"(%a, %b) : (!v, !v) -> !v
    "kernel.store"(%p, %m) {offset = 8} : (!v, !m) -> ()
    %c = "kernel.load"(%m) {offset = 9, step = 0, lanes = 8} : (!m) -> !v
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// A known misalignment costs no shuffle of its own.
// CHECK-LABEL: @misaligned
// CHECK: %[[LOW:.*]] = "aie1.load_v"(%{{.*}}) {lanes = 8, offset = 0, strides = [4]}
// CHECK-NEXT: %[[HIGH:.*]] = "aie1.load_v"(%{{.*}}) {lanes = 8, offset = 8, strides = [4]}
// CHECK-NEXT: "aie1.fpabs"(%[[LOW]], %[[HIGH]]) {xstart = 3}
func.func @misaligned(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    "kernel.for"() ({
    ^bb0(%i: index):
      %a = "kernel.load"(%m, %i) {offset = 3, strides = [4], lanes = 8} : (!m, index) -> !v
      %b = "kernel.abs"(%a) : (!v) -> !v
      "kernel.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// An alignment that changes from trip to trip.
// CHECK-LABEL: @unaligned
// CHECK: "aie1.load_unaligned_v"(%{{.*}}) {lanes = 8, offset = 0, strides = [3]}
// CHECK-NEXT: "aie1.load"(%{{.*}}) {offset = 1, strides = [1]}
// CHECK-NEXT: "aie1.yield"
func.func @unaligned(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    "kernel.for"() ({
    ^bb0(%i: index):
      %a = "kernel.load"(%m, %i) {offset = 0, strides = [3], lanes = 8} : (!m, index) -> !v
      %b = "kernel.load"(%m, %i) {offset = 1, strides = [1], step = 0, lanes = 8} : (!m, index) -> !v
      "kernel.yield"() : () -> ()
    }) {count = 2} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Spare words allow a whole store. Without them the last lanes go one by one.
// CHECK-LABEL: @stores
// CHECK: "aie1.store_v"(%{{.*}}) {lanes = 8, offset = 0}
// CHECK-NEXT: "aie1.extract"(%{{.*}}) {lane = 4}
// CHECK-NEXT: "aie1.store_v"(%{{.*}}) {lanes = 4, offset = 8}
// CHECK-NEXT: "aie1.store"(%{{.*}}) {offset = 12}
// CHECK-NEXT: "aie1.yield"
func.func @stores(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %m = "kernel.buffer"() {size = 30} : () -> !m
    %a = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.shuffle"(%a) {picks = [0, 1, 2, 3, 4]} : (!v) -> vector<5xf32>
    "kernel.store"(%b, %m) {offset = 0, spare = 3} : (vector<5xf32>, !m) -> ()
    "kernel.store"(%b, %m) {offset = 8} : (vector<5xf32>, !m) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// Five words are 128 bits and a scalar. An unused get still reads. The upper half needs no shuffle.
// CHECK-LABEL: @streams
// CHECK: "aie1.read_v"(%{{.*}}) {lanes = 4}
// CHECK-NEXT: %[[W:.*]] = "aie1.read"
// CHECK-NEXT: "aie1.write_v"(%{{.*}}) {lanes = 4}
// CHECK-NEXT: "aie1.write"(%[[W]],
// CHECK-NEXT: "aie1.read_v"
// CHECK-NEXT: "aie1.read_v"
// CHECK-NEXT: "aie1.write_v"(%{{.*}}) {half = 1, lanes = 4}
func.func @streams(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !s):
    %a = "kernel.get"(%in) {lanes = 5} : (!s) -> vector<5xf32>
    "kernel.put"(%a, %out) : (vector<5xf32>, !s) -> ()
    %unused = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %b = "kernel.get"(%in) {lanes = 8} : (!s) -> !v
    %c = "kernel.shuffle"(%b) {picks = [4, 5, 6, 7]} : (!v) -> vector<4xf32>
    "kernel.put"(%c, %out) : (vector<4xf32>, !s) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  return
}

// A link is a cascade, which moves whole registers.
// CHECK-LABEL: @link
// CHECK: "aie1.write_v"(%{{.*}}) {lanes = 8} : (vector<8xf32>, !aie1.cascade<f32>)
func.func @link(%row: tensor<8xf32>) {
  %x = "kernel.input"(%row) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %y = "kernel.program"(%x) ({
  ^bb0(%in: !s, %out: !kernel.link<f32>):
    %a = "kernel.get"(%in) {lanes = 4} : (!s) -> vector<4xf32>
    "kernel.put"(%a, %out) : (vector<4xf32>, !kernel.link<f32>) -> ()
    "kernel.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !kernel.link<f32>
  return
}
