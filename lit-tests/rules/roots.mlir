// RUN: gaia-opt %s --simplify | FileCheck %s

// A reciprocal root takes no reciprocal.
// CHECK: [[OF_Y:%[0-9]+]] = "nn.rsqrt"(%arg1)
// CHECK: "nn.mul"(%arg0, [[OF_Y]])
// CHECK: "nn.rsqrt"(%arg0)
// CHECK-NEXT: return
!t = tensor<8xf32>
func.func @main(%x: !t, %y: !t) -> (!t, !t) {
  %0 = "nn.sqrt"(%y) : (!t) -> !t
  %1 = "nn.div"(%x, %0) : (!t, !t) -> !t
  %2 = "nn.sqrt"(%x) : (!t) -> !t
  %3 = "nn.recip"(%2) : (!t) -> !t
  return %1, %3 : !t, !t
}
