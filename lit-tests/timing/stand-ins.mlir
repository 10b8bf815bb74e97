// RUN: gaia-opt %s --aie1-place | not gaia-translate --emit-adf -o %t 2>&1 | FileCheck %s

// A stand-in can be timed, but has no C++.
// CHECK: error: {{.*}}timing.ups
func.func @model(%x: tensor<8xf32>) -> tensor<8xf32> {
  %port = "aie1.input"(%x) {count = 8, offset = 0, wire = 8} : (tensor<8xf32>) -> !aie1.stream<f32>
  %result = "aie1.kernel"(%port) ({
  ^bb0(%in: !aie1.stream<f32>, %out: !aie1.stream<f32>):
    %v = "aie1.read_v"(%in) {lanes = 8} : (!aie1.stream<f32>) -> vector<8xf32>
    %wide = "timing.ups"(%v) : (vector<8xf32>) -> vector<8xf32>
    %narrow = "timing.srs"(%wide) : (vector<8xf32>) -> vector<8xf32>
    "aie1.write_v"(%narrow, %out) {lanes = 8} : (vector<8xf32>, !aie1.stream<f32>) -> ()
    "aie1.yield"() : () -> ()
  }) {name = "integers"} : (!aie1.stream<f32>) -> (!aie1.stream<f32>)
  %y = "aie1.output"(%result) {ports = [{count = 8, offset = 0, wire = 8}], shape = [8]} : (!aie1.stream<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
