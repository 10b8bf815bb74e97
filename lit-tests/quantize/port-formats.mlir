// RUN: gaia-opt %s --nn-fix-ports='port-format=x=int12:6,8 port-format=y=uint8:4' | FileCheck %s
// RUN: not gaia-opt %s --nn-fix-ports=port-format=z=int8:4 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not gaia-opt %s --nn-fix-ports=port-format=x=int40:4 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not gaia-opt %s --nn-fix-ports='port-format=x=int8:1,2,3' 2>&1 | FileCheck %s --check-prefix=COUNT
// RUN: not gaia-opt %s --nn-fix-ports=port-format=x=int8:4 --nn-fix-ports=port-format=y=int8:4 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TWICE

// The port has the scale of its coarsest feature, and the finer one is multiplied by its unit.
// CHECK: gaia.port_formats = [{port = 0, type = {{.*}}i16<-2048:2047>:f32, 0.015625{{.*}}port = 1, type = {{.*}}0.0625
// CHECK: dense<[1.0, 0.25]>
// CHECK: "nn.mul"
// NAME: the model has no input or output 'z'
// FORM: 'int40:4' is no format
// COUNT: 3 counts of fractional bits are given; give 1, or one for each feature (2) or value (4)
// TWICE: the formats of the ports are fixed already
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> attributes {gaia.inputs = ["x"], gaia.outputs = ["y"]} {
  %y = "nn.relu"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
