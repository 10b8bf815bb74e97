// RUN: gaia-opt %s --convert-nn-to-loop --convert-loop-to-sched --sched-vectorize=axis=2 --convert-sched-to-kernel \
// RUN:   --kernel-simplify --verify-numerics | FileCheck %s

// Eight lanes are halved once. The last four are added in turn, so that no shuffle waits for a sum.
// CHECK: "kernel.add"{{.*}} -> vector<4xf32>
// CHECK-COUNT-4: "kernel.shuffle"{{.*}} (vector<4xf32>) -> vector<1xf32>
// CHECK-NEXT: "kernel.add"
// CHECK-NEXT: "kernel.add"
// CHECK-NEXT: "kernel.add"
// CHECK-NEXT: "kernel.put"
func.func @main(%x: tensor<1x8xf32>) -> tensor<1x1xf32> {
  %y = "nn.reduce"(%x) {axes = [1], kind = "add"} : (tensor<1x8xf32>) -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
