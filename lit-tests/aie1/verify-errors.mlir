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
  // expected-error @+1 {{the only mode is "floor"}}
  "aie1.set_rounding"() {mode = "ceil"} : () -> ()
  return
}
