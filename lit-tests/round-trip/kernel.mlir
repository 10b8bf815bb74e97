// RUN: gaia-opt %s | gaia-opt | diff - <(grep -v '^//' %s)
module {
  func.func @model(%arg0: tensor<4xf32>) -> tensor<2xf32> {
    %0 = "kernel.input"(%arg0) {count = 4, offset = 0, wire = 4} : (tensor<4xf32>) -> !kernel.stream<f32>
    %1 = "kernel.program"(%0) ({
    ^bb0(%arg1: !kernel.stream<f32>, %arg2: !kernel.stream<f32>):
      %2 = "kernel.table"() {value = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>} : () -> memref<4xf32>
      %3 = "kernel.buffer"() {size = 4} : () -> memref<4xf32>
      %4 = "kernel.load"(%2) {lanes = 2, offset = 0, step = 2} : (memref<4xf32>) -> vector<2xf32>
      %5 = "kernel.for"(%4) ({
      ^bb0(%arg3: index, %arg4: vector<2xf32>):
        %6 = "kernel.get"(%arg1) {lanes = 2} : (!kernel.stream<f32>) -> vector<2xf32>
        "kernel.store"(%6, %3, %arg3) {offset = 0, strides = [2]} : (vector<2xf32>, memref<4xf32>, index) -> ()
        %7 = "kernel.add"(%arg4, %6) : (vector<2xf32>, vector<2xf32>) -> vector<2xf32>
        "kernel.yield"(%7) : (vector<2xf32>) -> ()
      }) {count = 2} : (vector<2xf32>) -> vector<2xf32>
      "kernel.put"(%5, %arg2) : (vector<2xf32>, !kernel.stream<f32>) -> ()
      "kernel.yield"() : () -> ()
    }) {name = "sum"} : (!kernel.stream<f32>) -> !kernel.stream<f32> loc("pool")
    %8 = "kernel.output"(%1) {ports = [{count = 2, offset = 0, wire = 2}], shape = [2]} : (!kernel.stream<f32>) -> tensor<2xf32>
    return %8 : tensor<2xf32>
  }
}
