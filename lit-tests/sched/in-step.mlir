// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-vectorize='nest=0 axis=1' \
// RUN:   --sched-vectorize='nest=1 axis=1' --sched-vectorize='nest=2 axis=1' --sched-unroll='nest=1 axis=0 factor=2' \
// RUN:   --sched-slide='nest=0 axis=0' --sched-slide='nest=1 axis=0' --sched-slide='nest=2 axis=0' \
// RUN:   --sched-assign='nest=1 kernels=1' --sched-assign='nest=2 kernels=2' -o %t

// Both branches have all their input at once, and one takes two rows a round. It waits until its rows are wanted, so
// the sum keeps a row or two of each.
// RUN: gaia-opt %t --convert-sched-to-kernel --verify-numerics | FileCheck %s --check-prefix=STEP
// STEP-COUNT-3: "kernel.program"
// STEP-NOT: memref<{{[0-9][0-9][0-9]}}xf32>

// Otherwise it gets a whole branch before the first row of the other.
// RUN: sed 's/in_step = true/in_step = false/' %t | gaia-opt --convert-sched-to-kernel --verify-numerics \
// RUN:   | FileCheck %s --check-prefix=RUSH
// RUSH-COUNT-3: "kernel.program"
// RUSH: memref<{{[0-9][0-9][0-9]}}xf32>
func.func @main(%x: tensor<1x8xf32>) -> tensor<64x8xf32> attributes {sched.graph = {in_step = true}} {
  %rows = "nn.broadcast"(%x) {shape = [64, 8]} : (tensor<1x8xf32>) -> tensor<64x8xf32>
  %a = "nn.relu"(%rows) : (tensor<64x8xf32>) -> tensor<64x8xf32>
  %b = "nn.abs"(%rows) : (tensor<64x8xf32>) -> tensor<64x8xf32>
  %y = "nn.add"(%a, %b) : (tensor<64x8xf32>, tensor<64x8xf32>) -> tensor<64x8xf32>
  return %y : tensor<64x8xf32>
}
