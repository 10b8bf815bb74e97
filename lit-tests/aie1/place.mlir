// RUN: gaia-opt %s --aie1-place | FileCheck %s
// Placing again keeps the recorded options.
// RUN: gaia-opt %s --aie1-place='target=xcvc1902 plio-bits=128 plio-frequency-mhz=500' --aie1-place | FileCheck %s --check-prefix=OTHER
// RUN: not gaia-opt %s --aie1-place=target=xcve2802 2>&1 | FileCheck %s --check-prefix=TARGET
// RUN: not gaia-opt %s --aie1-place=plio-bits=48 2>&1 | FileCheck %s --check-prefix=BITS
// RUN: not gaia-opt %s --aie1-place=plio-frequency-mhz=700 2>&1 | FileCheck %s --check-prefix=CLOCK
// RUN: not gaia-opt %s --aie1-place=memory-limit-bytes=1000000 2>&1 | FileCheck %s --check-prefix=LIMIT

// OTHER: aie1.plio_bits = 128, aie1.plio_mhz = 500.0{{.*}} aie1.target = "xcvc1902"
// OTHER: "aie1.input"(%arg0) {column = 25,
// TARGET: unknown target 'xcve2802'
// BITS: a PLIO has 32, 64 or 128 bits, not 48
// CLOCK: a PLIO runs at 1 to 625 MHz, not 700
// LIMIT: must be from 1 to the 32768 of a tile

// The chain lies along the cascade on row 0, above its PLIOs, and a cascade passes no switch.
// CHECK: aie1.memory_limit_bytes = 32768, aie1.plio_bits = 32, aie1.plio_mhz = 312.5{{.*}} aie1.target = "xcvp2802"
// CHECK: "aie1.input"(%arg0) {column = 29,
// CHECK: hops = [2], name = "head", {{.*}} tile = [29, 0]
// CHECK: hops = [3, 0], name = "k", {{.*}} tile = [30, 0]
// CHECK: "aie1.output"(%{{.*}}) {columns = [30], {{.*}}hops = [2]
!s = !aie1.stream<f32>
!c = !aie1.cascade<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %head = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !c):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !c) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "head"} : (!s) -> !c
  %k = "aie1.kernel"(%p, %head) ({
  ^bb0(%in0: !s, %in1: !c, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %v1 = "aie1.read_v"(%in1) {lanes = 8} : (!c) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s, !c) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
