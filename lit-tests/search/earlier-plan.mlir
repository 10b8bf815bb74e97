// A saved plan whose code is too long is refused, unless an earlier release saved it: that one counted less code.
// RUN: echo '{"revision": 3, "layers": {"curve": {"variant": 2, "tile_column": 1, "fusion": "last"}}}' > %t.json
// RUN: not gaia-opt %s --convert-nn-to-loop --aie1-schedule='layer-config=%t.json search-effort=0.02 max-tiles=1' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TODAY
// RUN: sed -i 's/"revision": 3, //' %t.json
// RUN: gaia-opt %s --convert-nn-to-loop --aie1-schedule='layer-config=%t.json search-effort=0.02 max-tiles=1' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EARLIER

// TODAY: error: node 'curve'{{.*}} a kernel needs {{[0-9]+}} bytes of program memory, and has 14181
// EARLIER: warning: the plan is from an earlier release, and its code may not fit, so only its ports are kept
func.func @f(%x: tensor<1x256xf32>) -> tensor<1x256xf32> {
  %0 = "nn.tanh"(%x) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("curve")
  %1 = "nn.erf"(%0) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("second")
  %2 = "nn.log"(%1) : (tensor<1x256xf32>) -> tensor<1x256xf32> loc("third")
  %3 = "nn.tanh"(%2) : (tensor<1x256xf32>) -> tensor<1x256xf32>
  %4 = "nn.erf"(%3) : (tensor<1x256xf32>) -> tensor<1x256xf32>
  %5 = "nn.log"(%4) : (tensor<1x256xf32>) -> tensor<1x256xf32>
  %6 = "nn.exp"(%5) : (tensor<1x256xf32>) -> tensor<1x256xf32>
  %7 = "nn.tanh"(%6) : (tensor<1x256xf32>) -> tensor<1x256xf32>
  return %7 : tensor<1x256xf32>
}
