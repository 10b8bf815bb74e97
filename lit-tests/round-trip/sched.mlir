// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
module {
  func.func @dense(%arg0: tensor<2x3xf32>) -> tensor<2x2xf32> {
    %0 = "loop.constant"() {value = dense<[[1.0, -2.0], [3.0, 4.0], [0.5, 6.0]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
    %1 = "loop.constant"() {value = dense<[0.25, -1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
    %2 = "sched.nest"(%arg0, %0, %1) ({
    ^bb0(%arg1: f32, %arg2: f32, %arg3: f32):
      %3 = "loop.mul"(%arg1, %arg2) : (f32, f32) -> f32
      %4 = "loop.add"(%arg3, %3) : (f32, f32) -> f32
      "loop.yield"(%4) : (f32) -> ()
    }, {
    ^bb0(%arg4: f32):
      "loop.yield"(%arg4) : (f32) -> ()
    }) {kernels = [0, 1], loops = ["d0:split", "d0", "d1/2", "d2/2", "d2:unroll", "d1:lanes"], maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d1)>], parallel = [2, 2], reduction = [3]} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32> loc("fc")
    return %2 : tensor<2x2xf32>
  }
}
