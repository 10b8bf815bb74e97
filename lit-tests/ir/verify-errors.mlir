// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{unknown op 'nn.nothing'}}
  "nn.nothing"() : () -> ()
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{'func.return' op: must be the last op of a region}}
  return
  return
}

// -----

// expected-error @below {{each region must end with 'func.return'}}
func.func @f() {}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected 0 regions, found 1}}
  %y = "nn.relu"(%x) ({}) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{node 'sum': 'nn.add' op: expected 2 operands, found 1}}
  %y = "nn.add"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("sum")
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected at least 1 operands, found 0}}
  %y = "nn.concat"() {axis = 0} : () -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{attribute 'axis' is missing}}
  %y = "nn.softmax"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{attribute 'axis': expected count, found -1}}
  %y = "nn.softmax"(%x) {axis = -1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{unknown attribute 'alpha'}}
  %y = "nn.relu"(%x) {alpha = 0.1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected results (tensor<4xf32>), found (tensor<5xf32>)}}
  %y = "nn.relu"(%x) : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

%c = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
// expected-error @below {{its region uses a value from outside}}
func.func @f() -> tensor<f32> { return %c : tensor<f32> }

// -----

// expected-error @below {{'gaia.events' is 2, but not every argument and result has that many events}}
func.func @f(%x: tensor<4xf32>) attributes {gaia.events = 2} { return }

// -----

func.func @f() { return }
// expected-error @below {{an earlier function has this name}}
func.func @f() { return }

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{axis 1 is out of range for shape [4]}}
  %y = "nn.softmax"(%x) {axis = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %z: tensor<3xf32>) {
  // expected-error @below {{shapes [4] and [3] do not broadcast}}
  %y = "nn.add"(%x, %z) : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xi32>) {
  // expected-error @below {{expected f32 elements, found tensor<4xi32>}}
  %y = "nn.relu"(%x) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected kind "add", "max" or "min", found "sub"}}
  %y = "nn.reduce"(%x) {axes = [0], kind = "sub"} : (tensor<4xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{cannot reshape [4] to [5]}}
  %y = "nn.reshape"(%x) {shape = [5]} : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{[1] is not a permutation of 1 axes}}
  %y = "nn.transpose"(%x) {perm = [1]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{4 elements from 1 do not fit axis 0 of shape [4]}}
  %y = "nn.slice"(%x) {axis = 0, size = 4, start = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{shape [4] does not broadcast to [1]}}
  %y = "nn.broadcast"(%x) {shape = [1]} : (tensor<4xf32>) -> tensor<1xf32>
  return
}
