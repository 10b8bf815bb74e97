// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
// It holds every op of the dialect: driver/tests/mlir.rs exports it, and runs it under the JIT.
module {
  func.func @functions(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<56xf32> {
    %0:14 = "loop.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "loop.add"(%arg2, %arg3) : (f32, f32) -> f32
      %2 = "loop.sub"(%arg2, %arg3) : (f32, f32) -> f32
      %3 = "loop.mul"(%arg2, %arg3) : (f32, f32) -> f32
      %4 = "loop.div"(%arg2, %arg3) : (f32, f32) -> f32
      %5 = "loop.max"(%arg2, %arg3) : (f32, f32) -> f32
      %6 = "loop.min"(%arg2, %arg3) : (f32, f32) -> f32
      %7 = "loop.neg"(%arg2) : (f32) -> f32
      %8 = "loop.abs"(%arg2) : (f32) -> f32
      %9 = "loop.recip"(%arg2) : (f32) -> f32
      %10 = "loop.relu"(%arg2) : (f32) -> f32
      %11 = "loop.exp"(%arg2) : (f32) -> f32
      %12 = "loop.log"(%arg2) : (f32) -> f32
      %13 = "loop.sigmoid"(%arg2) : (f32) -> f32
      %14 = "loop.tanh"(%arg2) : (f32) -> f32
      "loop.yield"(%1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14) : (f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32) -> ()
    }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>)
    %15 = "loop.concat"(%0#0, %0#1, %0#2, %0#3, %0#4, %0#5, %0#6, %0#7, %0#8, %0#9, %0#10, %0#11, %0#12, %0#13) {axis = 0} : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<56xf32>
    return %15 : tensor<56xf32>
  }
  func.func @dense(%arg0: tensor<2x3xf32>) -> tensor<2x2xf32> {
    %0 = "loop.constant"() {value = dense<[[1.0, -2.0], [3.0, 4.0], [0.5, 6.0]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
    %1 = "loop.constant"() {value = dense<[0.25, -1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
    %2 = "loop.generic"(%arg0, %0, %1) ({
    ^bb0(%arg1: f32, %arg2: f32, %arg3: f32):
      %3 = "loop.mul"(%arg1, %arg2) : (f32, f32) -> f32
      %4 = "loop.add"(%arg3, %3) : (f32, f32) -> f32
      "loop.yield"(%4) : (f32) -> ()
    }) {maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d1)>], parallel = [2, 2], reduction = [3]} : (tensor<2x3xf32>, tensor<3x2xf32>, tensor<2xf32>) -> tensor<2x2xf32> loc("fc")
    return %2 : tensor<2x2xf32>
  }
  func.func @pool(%arg0: tensor<3x7xf32>, %arg1: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
    %0 = "loop.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "loop.max"(%arg3, %arg2) : (f32, f32) -> f32
      "loop.yield"(%1) : (f32) -> ()
    }) {maps = [affine_map<(d0, d1, d2) -> (d0, d1 * 2 + d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], parallel = [2, 3], reduction = [3]} : (tensor<3x7xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    return %0, %arg1 : tensor<2x3xf32>, tensor<2x3xf32>
  }
  func.func @views(%arg0: tensor<2x3xf32>) -> (tensor<2x2x2xf32>, tensor<f32>, tensor<1x1xf32>) {
    %0 = "loop.view"(%arg0) {map = affine_map<(d0, d1) -> (d1, d0 * -1 + 2)>, shape = [2, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
    %1 = "loop.view"(%arg0) {map = affine_map<(d0, d1) -> (d0, d1)>, shape = [2, 2]} : (tensor<2x3xf32>) -> tensor<2x2xf32>
    %2 = "loop.concat"(%0, %1) {axis = 1} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x4xf32>
    %3 = "loop.reshape"(%2) {shape = [2, 2, 2]} : (tensor<2x4xf32>) -> tensor<2x2x2xf32>
    %4 = "loop.generic"() ({
      %5 = "loop.scalar"() {value = 1.5 : f32} : () -> f32
      "loop.yield"(%5) : (f32) -> ()
    }) {maps = [], parallel = [1], reduction = []} : () -> tensor<1xf32>
    %6 = "loop.reshape"(%4) {shape = []} : (tensor<1xf32>) -> tensor<f32>
    %7 = "loop.reshape"(%6) {shape = [1, 1]} : (tensor<f32>) -> tensor<1x1xf32>
    return %3, %6, %7 : tensor<2x2x2xf32>, tensor<f32>, tensor<1x1xf32>
  }
  func.func @forests(%arg0: tensor<2x2xf32>) -> (tensor<2x3xf32>, tensor<2x1xf32>) {
    %0 = "loop.forest"(%arg0) {children = dense<[[-1, 1], [-2, -1], [-1, -2]]> : tensor<3x2xi32>, features = dense<[0, 1, 1]> : tensor<3xi32>, kind = "add", nan_left = dense<[0, 1, 0]> : tensor<3xi8>, targets = 3, thresholds = dense<[0.0, 1.5, -1.0]> : tensor<3xf32>, tree_targets = dense<[0, 2, 2]> : tensor<3xi32>, trees = dense<[[2, 2, 2], [1, 2, 1]]> : tensor<2x3xi32>, votes = dense<[1.0, 2.0, 4.0, 8.0, 16.0, 32.0]> : tensor<6xf32>} : (tensor<2x2xf32>) -> tensor<2x3xf32>
    %1 = "loop.forest"(%arg0) {children = dense<> : tensor<0x2xi32>, features = dense<> : tensor<0xi32>, kind = "min", nan_left = dense<> : tensor<0xi8>, targets = 1, thresholds = dense<> : tensor<0xf32>, tree_targets = dense<0> : tensor<2xi32>, trees = dense<[[0, 1, 1], [0, 1, 1]]> : tensor<2x3xi32>, votes = dense<[2.0, 1.0]> : tensor<2xf32>} : (tensor<2x2xf32>) -> tensor<2x1xf32>
    return %0, %1 : tensor<2x3xf32>, tensor<2x1xf32>
  }
  func.func @less(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
    %0 = "loop.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "loop.less"(%arg2, %arg3) : (f32, f32) -> f32
      "loop.yield"(%1) : (f32) -> ()
    }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    return %0 : tensor<4xf32>
  }
  func.func @uneven_forests(%arg0: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x2xf32>) {
    %0 = "loop.forest"(%arg0) {children = dense<[[1, -1], [-2, -3], [-2, -1]]> : tensor<3x2xi32>, features = dense<[2, 0, 1]> : tensor<3xi32>, kind = "add", nan_left = dense<[1, 0, 1]> : tensor<3xi8>, targets = 3, thresholds = dense<[0.5, 0.0, -1.0]> : tensor<3xf32>, tree_targets = dense<[0, 2, 1, 2]> : tensor<4xi32>, trees = dense<[[2, 3, 2], [0, 1, 1], [1, 2, 1]]> : tensor<3x3xi32>, votes = dense<[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0]> : tensor<9xf32>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %1 = "loop.forest"(%arg0) {children = dense<> : tensor<0x2xi32>, features = dense<> : tensor<0xi32>, kind = "max", nan_left = dense<> : tensor<0xi8>, targets = 2, thresholds = dense<> : tensor<0xf32>, tree_targets = dense<1> : tensor<1xi32>, trees = dense<[[0, 1, 1]]> : tensor<1x3xi32>, votes = dense<-3.0> : tensor<1xf32>} : (tensor<2x3xf32>) -> tensor<2x2xf32>
    return %0, %1 : tensor<2x3xf32>, tensor<2x2xf32>
  }
  func.func @border(%arg0: tensor<2x3xf32>) -> tensor<3x6xf32> {
    %0 = "loop.pad"(%arg0) {high = [0, 1], low = [1, 2], value = -1.5 : f32} : (tensor<2x3xf32>) -> tensor<3x6xf32>
    return %0 : tensor<3x6xf32>
  }
  func.func @integers(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
    %0 = "loop.quantize"(%arg0) {scale = 0.02 : f32, type = "ui8", zero_point = 100} : (tensor<4xf32>) -> tensor<4xui8>
    %1:2 = "loop.generic"(%0, %arg1) ({
    ^bb0(%arg2: i32, %arg3: f32):
      %2 = "loop.to_integer"(%arg3) {bits = 6} : (f32) -> i32
      %3 = "loop.integer"() {value = 90} : () -> i32
      %4 = "loop.sub"(%arg2, %3) : (i32, i32) -> i32
      %5 = "loop.mul_shift"(%4, %2) {shift = 1} : (i32, i32) -> i32
      %6 = "loop.less"(%5, %2) : (i32, i32) -> i32
      %7 = "loop.neg"(%5) : (i32) -> i32
      %8 = "loop.abs"(%2) : (i32) -> i32
      %9 = "loop.relu"(%4) : (i32) -> i32
      %10 = "loop.max"(%6, %7) : (i32, i32) -> i32
      %11 = "loop.min"(%8, %9) : (i32, i32) -> i32
      %12 = "loop.add"(%10, %11) : (i32, i32) -> i32
      %13 = "loop.to_float"(%12) {bits = 16} : (i32) -> f32
      "loop.yield"(%5, %13) : (i32, f32) -> ()
    }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xui8>, tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>)
    %14 = "loop.dequantize"(%1#0) {scale = 0.5 : f32, zero_point = -3} : (tensor<4xi8>) -> tensor<4xf32>
    return %14, %1#1 : tensor<4xf32>, tensor<4xf32>
  }
  func.func @integer_sum(%arg0: tensor<4xf32>) -> tensor<3xf32> {
    %0 = "loop.quantize"(%arg0) {scale = 0.02 : f32, type = "i8", zero_point = 0} : (tensor<4xf32>) -> tensor<4xi8>
    %1 = "loop.pad"(%0) {high = [0], low = [1], value = -7.0 : f32} : (tensor<4xi8>) -> tensor<5xi8>
    %2 = "loop.constant"() {value = dense<[2, -5, 7]> : tensor<3xi8>} : () -> tensor<3xi8>
    %3 = "loop.constant"() {value = dense<50> : tensor<i32>} : () -> tensor<i32>
    %4 = "loop.generic"(%1, %2, %3) ({
    ^bb0(%arg1: i32, %arg2: i32, %arg3: i64):
      %5 = "loop.product"(%arg1, %arg2) : (i32, i32) -> i64
      %6 = "loop.add"(%arg3, %5) : (i64, i64) -> i64
      "loop.yield"(%6) : (i64) -> ()
    }) {maps = [affine_map<(d0, d1) -> (d0 + d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> ()>], parallel = [3], reduction = [3], shift = 2} : (tensor<5xi8>, tensor<3xi8>, tensor<i32>) -> tensor<3xui8>
    %7 = "loop.dequantize"(%4) {scale = 1.0 : f32, zero_point = 0} : (tensor<3xui8>) -> tensor<3xf32>
    return %7 : tensor<3xf32>
  }
  func.func @general(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
    %0:8 = "loop.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "loop.sqrt"(%arg2) : (f32) -> f32
      %2 = "loop.rsqrt"(%arg2) : (f32) -> f32
      %3 = "loop.erf"(%arg2) : (f32) -> f32
      %4 = "loop.softplus"(%arg2) : (f32) -> f32
      %5 = "loop.round"(%arg2) : (f32) -> f32
      %6 = "loop.less_equal"(%arg2, %arg3) : (f32, f32) -> f32
      %7 = "loop.when"(%arg2, %arg3) : (f32, f32) -> f32
      %8 = "loop.unless"(%arg2, %arg3) : (f32, f32) -> f32
      "loop.yield"(%1, %2, %3, %4, %5, %6, %7, %8) : (f32, f32, f32, f32, f32, f32, f32, f32) -> ()
    }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>)
    return %0#0, %0#1, %0#2, %0#3, %0#4, %0#5, %0#6, %0#7 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
  }
  func.func @forms(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
    %0:3 = "loop.generic"(%arg0, %arg1) ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "loop.exact_div"(%arg2, %arg3) : (f32, f32) -> f32
      %2 = "loop.exact_sqrt"(%arg2) : (f32) -> f32
      %3 = "loop.bounded_exp"(%arg2) : (f32) -> f32
      "loop.yield"(%1, %2, %3) : (f32, f32, f32) -> ()
    }) {maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], parallel = [4], reduction = []} : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>)
    return %0#0, %0#1, %0#2 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
  }
}
