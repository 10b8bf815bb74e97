// RUN: rm -rf %t && gaia-opt %s --aie1-place -o %t.mlir && gaia-translate --emit-adf %t.mlir -o %t
// RUN: FileCheck %s --check-prefix=KERNEL < %t/kernels/k0_head.cpp
// RUN: FileCheck %s --check-prefix=GRAPH < %t/graph/model_graph.hpp

// KERNEL: void k0_head(input_stream<float>* __restrict in0, output_cascade<accfloat>* __restrict out0) {
// KERNEL-NEXT: float* __restrict scratch_buffer = scratch_buffer_of_k0;
// KERNEL: ++trip_1) chess_prepare_for_pipelining {
// KERNEL-NEXT: ::aie::store_v(scratch_buffer + 8 * trip_1,

// GRAPH: adf::input_plio::create("modelInput0", adf::plio_32_bits, "testVectors/input_axi.csv", 312.5);
// GRAPH-NEXT: adf::location<adf::PLIO>(input0) = adf::shim(29);
// GRAPH: adf::location<adf::kernel>(layer_0) = adf::tile(29, 0);
// GRAPH: adf::location<adf::parameter>(parameter_scratch_buffer_of_k0) = adf::address(29, 0, 0);
// GRAPH: adf::connect<adf::cascade> net1(layer_0.out[0], layer_1.in[0]);

// An edited placement is checked again.
// RUN: not gaia-translate --emit-adf %s -o %t.refused 2>&1 | FileCheck %s --check-prefix=UNPLACED
// RUN: sed 's/tile = .30, 0./tile = [28, 0]/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=AGAINST
// RUN: sed 's/tile = .30, 0./tile = [29, 0]/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: sed 's/tile = .30, 0./tile = [30, 8]/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=OFF
// RUN: sed 's/column = 29/column = 2/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=COLUMN
// RUN: sed 's/address = 0/address = 32000/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=ADDRESS
// RUN: sed 's/hops = .0.,/fifo_depths = [8], &/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=CASCADE
// RUN: sed 's/hops = .2., name/fifo_depths = [9000], &/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=DEEP
// RUN: sed 's/stack_bytes = 1024/stack_bytes = 9000/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=STACK
// CASCADE: the cascade into kernel 'k' cannot have a FIFO
// DEEP: the FIFO of kernel 'head' has 9000 words; the most is 8188
// STACK: kernel 'head' needs a stack of 9024 bytes, which does not fit a bank
// UNPLACED: kernel 'head' has no tile
// AGAINST: the cascade from tile (29, 0) does not lead to tile (28, 0)
// SHARED: kernel 'k' shares tile (29, 0) with another
// OFF: is on tile (30, 8), which xcvp2802 does not have
// COLUMN: each PLIO needs a column from 6 to 52
// ADDRESS: the arrays of kernel 'head' need aligned addresses that do not overlap
!s = !aie1.stream<f32>
!c = !aie1.cascade<f32>
!v = vector<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %p = "aie1.input"(%x) {offset = 0, count = 8, wire = 8} : (tensor<8xf32>) -> !s
  %head = "aie1.kernel"(%p) ({
  ^bb0(%in0: !s, %out0: !c):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!s) -> !v
    %a = "aie1.buffer"() {size = 32} : () -> memref<32xf32>
    "aie1.for"() ({
    ^bb0(%i: index):
      "aie1.store_v"(%v0, %a, %i) {offset = 0, strides = [8], lanes = 8} : (!v, memref<32xf32>, index) -> ()
      "aie1.yield"() : () -> ()
    }) {count = 4} : () -> ()
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !c) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "head"} : (!s) -> !c
  %k = "aie1.kernel"(%head) ({
  ^bb0(%in0: !c, %out0: !s):
    %v0 = "aie1.read_v"(%in0) {lanes = 8} : (!c) -> !v
    "aie1.write_v"(%v0, %out0) {lanes = 8} : (!v, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!c) -> !s
  %y = "aie1.output"(%k) {shape = [8], ports = [{offset = 0, count = 8, wire = 8}]} : (!s) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
