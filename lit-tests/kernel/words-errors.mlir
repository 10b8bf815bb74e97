// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @f(%v: vector<8xi32>) {
  // expected-error @below {{expected vector<1xi32>, found vector<8xi32>}}
  %0 = "kernel.word_and"(%v, %v) : (vector<8xi32>, vector<8xi32>) -> vector<8xi32>
  return
}

// -----

func.func @f(%m: memref<8xi8>, %w: vector<1xi32>) {
  // expected-error @below {{expected a memref of f32 or i32}}
  %0 = "kernel.lookup"(%m, %w) {lanes = 1, offset = 0} : (memref<8xi8>, vector<1xi32>) -> vector<1xi32>
  return
}

// -----

func.func @f(%m: memref<8xi32>, %w: index) {
  // expected-error @below {{expected a distance of type vector<1xi32>}}
  %0 = "kernel.lookup"(%m, %w) {lanes = 1, offset = 0} : (memref<8xi32>, index) -> vector<1xi32>
  return
}

// -----

func.func @f(%m: memref<8xi32>, %w: vector<1xi32>) {
  // expected-error @below {{expected one index for each stride}}
  %0 = "kernel.lookup"(%m, %w) {lanes = 1, offset = 0, strides = [1]} : (memref<8xi32>, vector<1xi32>) -> vector<1xi32>
  return
}

// -----

func.func @f(%m: memref<8xi32>, %w: vector<1xi32>) {
  // expected-error @below {{a lookup reads 1, 4 or 8 lanes}}
  %0 = "kernel.lookup"(%m, %w) {lanes = 2, offset = 0} : (memref<8xi32>, vector<1xi32>) -> vector<1xi32>
  return
}

// -----

func.func @f(%m: memref<8xi32>, %w: vector<1xi32>) {
  // expected-error @below {{the offset and strides must be multiples of 4 words}}
  %0 = "kernel.lookup"(%m, %w) {lanes = 4, offset = 2} : (memref<8xi32>, vector<1xi32>) -> vector<1xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{an immediate has 12 bits}}
  %0 = "aie1.immediate"() {value = 2048} : () -> i32
  return
}
