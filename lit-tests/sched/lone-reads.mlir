// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-fuse --sched-vectorize=axis=1 -o %t

// Each step of the product reads one element of a cell. With no budget for unrolling it loads that by its address, so
// one loop serves the rows of a cell. Otherwise it picks a lane, which takes a copy of the block for each.
// RUN: gaia-opt %t --convert-sched-to-kernel --verify-numerics | FileCheck %s --check-prefix=WORDS
// WORDS: "kernel.load"({{.*}}lanes = 1{{.*}}strides = [1, 16]
// WORDS: count = 8, name = "rows"
// RUN: sed 's/unroll = 0/unroll = 1/' %t | gaia-opt --convert-sched-to-kernel --verify-numerics \
// RUN:   | FileCheck %s --check-prefix=LANES
// LANES-NOT: lanes = 1,
// LANES: picks = [7, 7, 7, 7, 7, 7, 7, 7]

// With its terms in lanes, it reads a column of eight cells in one load.
// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-fuse --sched-vectorize=axis=2 \
// RUN:   --convert-sched-to-kernel --verify-numerics | FileCheck %s --check-prefix=COLUMN
// COLUMN: "kernel.load"({{.*}}lanes = 8{{.*}}step = 16
func.func @main(%x: tensor<24x16xf32>) -> tensor<16x8xf32> attributes {sched.graph = {unroll = 0}} {
  %w = "nn.constant"() {value = dense<0.25> : tensor<24x8xf32>} : () -> tensor<24x8xf32>
  %b = "nn.constant"() {value = dense<0.5> : tensor<8xf32>} : () -> tensor<8xf32>
  %rows = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<24x16xf32>) -> tensor<16x24xf32>
  %y = "nn.dense"(%rows, %w, %b) {activation = "none"} : (tensor<16x24xf32>, tensor<24x8xf32>, tensor<8xf32>) -> tensor<16x8xf32>
  return %y : tensor<16x8xf32>
}
