// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{must be multiples of 4 words}}
  %r = "aie1.load_v"(%m) {offset = 2, lanes = 4} : (memref<8xf32>) -> vector<8xf32>
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{expected 8 lanes, or 4 lanes of half 0 or 1}}
  "aie1.store_v"(%v, %m) {offset = 0, lanes = 5} : (vector<8xf32>, memref<8xf32>) -> ()
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{a cascade moves 8 lanes at a time}}
  %r = "aie1.read"(%c) : (!aie1.cascade<f32>) -> f32
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{'xstart' must be below 16}}
  %r = "aie1.fpneg"(%v) {xstart = 16} : (vector<8xf32>) -> vector<8xf32>
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{'zoffsets' must fit 32 bits}}
  %r = "aie1.fpmul"(%v, %v) {zoffsets = -1} : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{X has at most two halves}}
  %r = "aie1.fpabs"(%v, %v, %v) : (vector<8xf32>, vector<8xf32>, vector<8xf32>) -> vector<8xf32>
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{there are only 8 lanes}}
  %r = "aie1.extract"(%v) {lane = 8} : (vector<8xf32>) -> f32
  return
}

// -----

func.func @bad(%v: vector<8xf32>, %m: memref<8xf32>, %c: !aie1.cascade<f32>) {
  // expected-error @+1 {{the mode is "floor" or "conv_even"}}
  "aie1.set_rounding"() {mode = "ceil"} : () -> ()
  return
}

// -----

func.func @modes(%x: !aie1.stream<i32>) {
  %y = "aie1.kernel"(%x) ({
  ^bb0(%in: !aie1.stream<i32>, %out: !aie1.stream<i32>):
    %v = "aie1.undefined"() : () -> vector<8xi32>
    %sum = "aie1.ups"(%v) {bits = 48, shift = 0} : (vector<8xi32>) -> vector<8xi48>
    // expected-error @+1 {{'aie1.srs' does not agree with the modes that the kernel has set}}
    %r = "aie1.srs"(%sum) {shift = 1} : (vector<8xi48>) -> vector<8xi32>
    "aie1.yield"() : () -> ()
  }) {name = "k"} : (!aie1.stream<i32>) -> !aie1.stream<i32>
  return
}
