// RUN: gaia-opt %s --convert-kernel-to-aie1 --aie1-place --verify-numerics -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: gaia-translate --emit-adf %t.mlir -o %t --force
// RUN: cat %t/kernels/*.cpp | FileCheck %s --check-prefix=CPP
// RUN: make -s -C %t hostsim LOCKSTEP=1
// RUN: grep -v aie1.fence %t.mlir | not gaia-opt --aie1-place 2>&1 | FileCheck %s --check-prefix=HELD

// A result takes 7 cycles, so without the fence the next event's read would go ahead of its write.
// HELD: the result of event 1 of an iteration waits for a later event: output PLIO 0 waits for kernel 'square' waits for input PLIO 0

// CHECK: "aie1.write_v"{{.*}}tlast = {{.}}[]]
// CHECK-NEXT: "aie1.fence"
// A plain loop gives up its last trip.
// CHECK: "aie1.for"
// CHECK-NOT: tlast
// CHECK: {count = 2}
// CHECK: "aie1.load_v"{{.*}}offset = 8
// CHECK: "aie1.write_v"{{.*}}tlast = {{.}}[]]
// CHECK-NEXT: "aie1.fence"
// Any other tests its counters.
// CHECK: "aie1.write_v"{{.*}}tlast = {{.}}[-1, 2]]
// CPP: writeincr({{.*}}, trip_{{[0-9]+}} == 2);
func.func @f(%x: tensor<3x4xf32>) -> tensor<3x12xf32> attributes {gaia.events = 3} {
  %in = "kernel.input"(%x) {count = 4, events = 3, offset = 0, wire = 4} : (tensor<3x4xf32>) -> !kernel.stream<f32>
  %out = "kernel.program"(%in) ({
  ^bb0(%from: !kernel.stream<f32>, %to: !kernel.stream<f32>):
    %table = "kernel.table"() {value = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]> : tensor<12xf32>} : () -> memref<12xf32>
    %a = "kernel.get"(%from) {lanes = 4} : (!kernel.stream<f32>) -> vector<4xf32>
    %square = "kernel.mul"(%a, %a) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    "kernel.put"(%square, %to) : (vector<4xf32>, !kernel.stream<f32>) -> ()
    "kernel.put"(%square, %to) : (vector<4xf32>, !kernel.stream<f32>) -> ()
    "kernel.put"(%square, %to) : (vector<4xf32>, !kernel.stream<f32>) -> ()
    "kernel.fence"() : () -> ()
    %b = "kernel.get"(%from) {lanes = 4} : (!kernel.stream<f32>) -> vector<4xf32>
    "kernel.for"() ({
    ^bb0(%i: index):
      %factor = "kernel.load"(%table, %i) {lanes = 4, offset = 0, strides = [4]} : (memref<12xf32>, index) -> vector<4xf32>
      %product = "kernel.mul"(%b, %factor) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
      "kernel.put"(%product, %to) : (vector<4xf32>, !kernel.stream<f32>) -> ()
      "kernel.yield"() : () -> ()
    }) {count = 3} : () -> ()
    "kernel.fence"() : () -> ()
    %c = "kernel.get"(%from) {lanes = 4} : (!kernel.stream<f32>) -> vector<4xf32>
    "kernel.for"() ({
    ^bb0(%i: index):
      "kernel.for"() ({
      ^bb0(%j: index):
        "kernel.put"(%c, %to) : (vector<4xf32>, !kernel.stream<f32>) -> ()
        "kernel.yield"() : () -> ()
      }) {count = 3} : () -> ()
      "kernel.yield"() : () -> ()
    }) {count = 1} : () -> ()
    "kernel.yield"() : () -> ()
  }) {name = "square"} : (!kernel.stream<f32>) -> !kernel.stream<f32>
  %y = "kernel.output"(%out) {events = 3, ports = [{count = 12, offset = 0, wire = 12}], shape = [3, 12]} : (!kernel.stream<f32>) -> tensor<3x12xf32>
  return %y : tensor<3x12xf32>
}
