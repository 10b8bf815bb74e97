// RUN: gaia-opt %s --aie1-place -o %t.mlir
// RUN: sed 's/hops = /fifo_depths = [100], &/' %t.mlir | not gaia-translate --emit-adf -o %t.refused 2>&1 | FileCheck %s --check-prefix=DMA
// DMA: the DMA FIFO of kernel 'k' moves 4 words at a time, but gets 1

// RUN: sed -e '/^  .k = /,/name = "k"/d' -e 's/(.k)/(%in)/' %s | not gaia-opt --aie1-place 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: the graph has no kernel

!s = !aie1.stream<f32>
func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %in = "aie1.input"(%x) {offset = 0, count = 1, wire = 1} : (tensor<1xf32>) -> !s
  %k = "aie1.kernel"(%in) ({
  ^bb0(%in0: !s, %out0: !s):
    %v = "aie1.read"(%in0) : (!s) -> f32
    "aie1.write"(%v, %out0) : (f32, !s) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!s) -> !s
  %y = "aie1.output"(%k) {shape = [1], ports = [{offset = 0, count = 1, wire = 1}]} : (!s) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
