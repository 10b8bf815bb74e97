// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
module attributes {aie1.memory_limit_bytes = 32768, aie1.plio_bits = 32, aie1.plio_mhz = 312.5 : f32, aie1.target = "xcvp2802"} {
  func.func @model(%arg0: tensor<4xf32>) -> tensor<2xf32> {
    %0 = "aie1.input"(%arg0) {column = 29, count = 4, offset = 0, wire = 4} : (tensor<4xf32>) -> !aie1.stream<f32>
    %1 = "aie1.kernel"(%0) ({
    ^bb0(%arg1: !aie1.stream<f32>, %arg2: !aie1.stream<f32>):
      %2 = "aie1.table"() {address = 0, value = dense<[1.0, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0, 0.0]> : tensor<8xf32>} : () -> memref<8xf32>
      %3 = "aie1.buffer"() {address = 32, size = 4} : () -> memref<4xf32>
      %4 = "aie1.load_v"(%2) {lanes = 8, offset = 0} : (memref<8xf32>) -> vector<8xf32>
      %5 = "aie1.fpshuffle"(%4) {xoffsets = 32} : (vector<8xf32>) -> vector<8xf32>
      %6 = "aie1.for"(%5) ({
      ^bb0(%arg3: index, %arg4: vector<8xf32>):
        %7 = "aie1.read"(%arg1) : (!aie1.stream<f32>) -> f32
        %8 = "aie1.read"(%arg1) : (!aie1.stream<f32>) -> f32
        "aie1.store"(%7, %3, %arg3) {offset = 0, strides = [2]} : (f32, memref<4xf32>, index) -> ()
        "aie1.store"(%8, %3, %arg3) {offset = 1, strides = [2]} : (f32, memref<4xf32>, index) -> ()
        %9 = "aie1.undefined"() : () -> vector<8xf32>
        %10 = "aie1.insert"(%9, %7) {lane = 0} : (vector<8xf32>, f32) -> vector<8xf32>
        %11 = "aie1.insert"(%10, %8) {lane = 1} : (vector<8xf32>, f32) -> vector<8xf32>
        %12 = "aie1.fpadd"(%arg4, %11) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
        "aie1.yield"(%12) : (vector<8xf32>) -> ()
      }) {count = 2} : (vector<8xf32>) -> vector<8xf32>
      %13 = "aie1.extract"(%6) {lane = 0} : (vector<8xf32>) -> f32
      "aie1.write"(%13, %arg2) : (f32, !aie1.stream<f32>) -> ()
      %14 = "aie1.extract"(%6) {lane = 1} : (vector<8xf32>) -> f32
      "aie1.write"(%14, %arg2) : (f32, !aie1.stream<f32>) -> ()
      "aie1.yield"() : () -> ()
    }) {hops = [2], name = "sum", stack_address = 31456, stack_bytes = 1024, tile = [29, 0]} : (!aie1.stream<f32>) -> !aie1.stream<f32> loc("pool")
    %15 = "aie1.output"(%1) {columns = [29], hops = [2], ports = [{count = 2, offset = 0, wire = 2}], shape = [2]} : (!aie1.stream<f32>) -> tensor<2xf32>
    return %15 : tensor<2xf32>
  }
}
