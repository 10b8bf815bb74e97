// A residual block in three strips of columns. Its nests are a, a border, b, a border and c.
// RUN: gaia-opt %s --nn-assign-layouts --convert-nn-to-loop --convert-loop-to-sched --sched-fuse \
// RUN:   --sched-vectorize='nest=0 axis=3' --sched-slide='nest=0 axis=1' --sched-split='nest=0 axis=2 size=4' \
// RUN:   --sched-vectorize='nest=1 axis=3' --sched-slide='nest=1 axis=1' --sched-recompute=nest=1 \
// RUN:   --sched-vectorize='nest=2 axis=3' --sched-slide='nest=2 axis=1' --sched-split='nest=2 axis=2 size=4' \
// RUN:   --sched-vectorize='nest=3 axis=3' --sched-slide='nest=3 axis=1' --sched-recompute=nest=3 \
// RUN:   --sched-vectorize='nest=4 axis=3' --sched-slide='nest=4 axis=1' --sched-split='nest=4 axis=2 size=4' \
// RUN:   --sched-assign='nest=0 kernels=2,1,0' --sched-assign='nest=2 kernels=5,4,3' \
// RUN:   --sched-assign='nest=4 kernels=8,7,6' -o %t
// RUN: gaia-opt %t --verify-numerics --convert-sched-to-kernel | FileCheck %s

// A kernel of a sends its strip on one stream, and an edge on the other. The middle strip of b has three sources, and
// gets one edge over the link from its neighbour. Each border is written where it is read. Ten rows take one loop.
// CHECK: %[[RIGHT:[0-9]+]] = "kernel.program"
// CHECK: %[[MIDDLE:[0-9]+]]:2 = "kernel.program"
// CHECK: %[[LEFT:[0-9]+]]:2 = "kernel.program"
// CHECK: %[[B0:[0-9]+]]:2 = "kernel.program"(%[[MIDDLE]]#0, %[[RIGHT]])
// CHECK: -> (!kernel.stream<f32>, !kernel.link<f32>)
// CHECK: %[[B1:[0-9]+]]:2 = "kernel.program"(%[[LEFT]]#0, %[[B0]]#1, %[[MIDDLE]]#1)
// CHECK: count = 10
// CHECK: "kernel.program"(%[[MIDDLE]]#0, %[[LEFT]]#1)
// The kernels of c hear only those of b, which pass on a for the sum.
// CHECK: "kernel.program"(%[[B1]]#0, %[[B0]]#0)

// RUN: not gaia-opt %s --nn-assign-layouts --convert-nn-to-loop --convert-loop-to-sched --sched-fuse \
// RUN:   --sched-recompute=nest=4 --convert-sched-to-kernel 2>&1 | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: an output or a part of a recurrence cannot be recomputed by its readers
func.func @main(%x: tensor<1x12x12x8xf32>) -> tensor<1x12x12x8xf32> attributes {sched.graph = {in_step = true, links = false}} {
  %w1 = "nn.constant"() {value = dense<0.25> : tensor<8x8x1x1xf32>} : () -> tensor<8x8x1x1xf32>
  %w3 = "nn.constant"() {value = dense<0.125> : tensor<8x8x3x3xf32>} : () -> tensor<8x8x3x3xf32>
  %bias = "nn.constant"() {value = dense<0.5> : tensor<8xf32>} : () -> tensor<8xf32>
  %image = "nn.transpose"(%x) {perm = [0, 3, 1, 2]} : (tensor<1x12x12x8xf32>) -> tensor<1x8x12x12xf32>
  %a = "nn.conv"(%image, %w1, %bias) {activation = "relu", dilations = [1, 1], high = [0, 0], low = [0, 0], strides = [1, 1]} : (tensor<1x8x12x12xf32>, tensor<8x8x1x1xf32>, tensor<8xf32>) -> tensor<1x8x12x12xf32> loc("a")
  %b = "nn.conv"(%a, %w3, %bias) {activation = "relu", dilations = [1, 1], high = [1, 1], low = [1, 1], strides = [1, 1]} : (tensor<1x8x12x12xf32>, tensor<8x8x3x3xf32>, tensor<8xf32>) -> tensor<1x8x12x12xf32> loc("b")
  %c = "nn.conv"(%b, %w3, %bias) {activation = "none", dilations = [1, 1], high = [1, 1], low = [1, 1], strides = [1, 1]} : (tensor<1x8x12x12xf32>, tensor<8x8x3x3xf32>, tensor<8xf32>) -> tensor<1x8x12x12xf32> loc("c")
  %sum = "nn.add"(%a, %c) : (tensor<1x8x12x12xf32>, tensor<1x8x12x12xf32>) -> tensor<1x8x12x12xf32>
  %y = "nn.transpose"(%sum) {perm = [0, 2, 3, 1]} : (tensor<1x8x12x12xf32>) -> tensor<1x12x12x8xf32>
  return %y : tensor<1x12x12x8xf32>
}
