// A kernel whose code would overflow is unrolled less than its plan allows, and the schedule says so.
// RUN: echo '{"revision": 2, "graph": {"unroll": 4096}, "layers": {"curve": {"variant": 0, "tile_column": 1}}}' > %t.json
// RUN: gaia-opt %s --convert-nn-to-loop --aie1-schedule='layer-config=%t.json search-effort=0.02 max-tiles=1' -o %t
// RUN: FileCheck %s < %t
// RUN: gaia-opt %t --convert-sched-to-kernel --kernel-expand-math --kernel-simplify --convert-kernel-to-aie1 --aie1-place -o /dev/null
// RUN: sed 's/, unrolls = .[0-9]*.//' %t | not gaia-opt --convert-sched-to-kernel --kernel-expand-math --kernel-simplify \
// RUN:   --convert-kernel-to-aie1 --aie1-place 2>&1 | FileCheck %s --check-prefix=WHOLE

// CHECK: unroll = 4096, unrolls = [{{[0-9]+}}]
// WHOLE: error: {{.*}}program memory
func.func @f(%x: tensor<1x256xf32>) -> tensor<1x256xf32> {
  %0 = "nn.tanh"(%x) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("curve")
  %1 = "nn.erf"(%0) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("second")
  %2 = "nn.log"(%1) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("third")
  return %2 : tensor<1x256xf32>
}
