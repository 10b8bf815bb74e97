// RUN: gaia-opt %s --gaia-aie1-pipeline='quantize=int8 max-tiles=1 search-effort=0.01' -o %t.mlir
// RUN: rm -rf %t.d && gaia-translate --emit-adf %t.mlir -o %t.d && gaia_ml simulate %t.d

// Three floats become samples on the tile. The fourth lane shares their word, and the emulation refuses it undefined.
func.func @f(%x: tensor<1x3xf32>) -> tensor<1x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 0.5], [-0.25, 0.75], [0.5, -1.0]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %b = "nn.constant"() {value = dense<0.5> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "nn.erf"(%x) : (tensor<1x3xf32>) -> tensor<1x3xf32> loc("erf")
  %1 = "nn.dense"(%0, %w, %b) {activation = "none"} : (tensor<1x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<1x2xf32> loc("fc")
  return %1 : tensor<1x2xf32>
}
