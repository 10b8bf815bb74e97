// RUN: gaia-opt %s --split-input-file --verify-diagnostics

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{a sum has 48 or 64 bits, not 32}}
  %0 = "kernel.widen"(%w) {bits = 32, shift = 0} : (!w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected a vector of i48 or i64, found vector<8xi32>}}
  %0 = "kernel.narrow"(%w) {shift = 0} : (!w) -> !w
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected a vector of i32, found vector<8xi48>}}
  %0 = "kernel.widen"(%s) {bits = 48, shift = 0} : (!s) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{only samples of 8 or 16 bits are packed}}
  %0 = "kernel.pack"(%s) {shift = 0, type = "i32"} : (!s) -> vector<4xi32>
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected 2 of i48 vectors}}
  %0 = "kernel.pack"(%s) {shift = 0, type = "i8"} : (!s) -> vector<4xi32>
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected weights in 2 of vector<8xi32>}}
  %0 = "kernel.dot"(%s, %w, %w) {start = 0, step = 1, type = "i16"} : (!s, !w, !w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{'start' must be a sample of one vector}}
  %0 = "kernel.dot"(%s, %w, %w, %w) {start = 16, step = 1, type = "i16"} : (!s, !w, !w, !w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{'step' is at most 16}}
  %0 = "kernel.dot"(%s, %w, %w, %w) {start = 0, step = 17, type = "i16"} : (!s, !w, !w, !w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{'offsets' must fit 32 bits}}
  %0 = "kernel.dot"(%s, %w, %w, %w) {offsets = -1, start = 0, step = 1, type = "i16"} : (!s, !w, !w, !w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{8-bit samples need an even start and step}}
  %0 = "kernel.dot"(%s, %w, %w, %w, %w, %w) {start = 1, step = 2, type = "i8"} : (!s, !w, !w, !w, !w, !w) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: vector<8xi64>, %w: !w) {
  // expected-error @below {{expected a sum of i48, found vector<8xi64>}}
  %0 = "kernel.dot"(%s, %w, %w, %w) {start = 0, step = 1, type = "i16"} : (vector<8xi64>, !w, !w, !w) -> vector<8xi64>
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w, %h: vector<4xi32>) {
  // expected-error @below {{the operands' lanes differ}}
  %0 = "kernel.mac"(%s, %w, %h) : (!s, !w, vector<4xi32>) -> !s
  return
}

// -----

!s = vector<8xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{X has at most two halves}}
  %0 = "aie1.lmul8"(%w, %w, %w, %w) : (!w, !w, !w, !w) -> vector<8xi64>
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{only 8-bit samples can be picked by columns}}
  %0 = "kernel.dot"(%s, %w, %w, %w) {by_columns = true, start = 0, step = 1, type = "i16"} : (!s, !w, !w, !w) -> !s
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{16 lanes of i48 come from 2 of vector<8xi32>}}
  %0 = "kernel.widen"(%w, %w) {bits = 64, shift = 0} : (!w, !w) -> !s
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected half 0 or 1 of a vector<16xi48>}}
  %0 = "kernel.half"(%s) {half = 2} : (!s) -> vector<8xi48>
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected 16 samples of 8 bits}}
  %0 = "kernel.unpack"(%w) {type = "i16"} : (!w) -> !w
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%w: !w, %h: vector<4xi32>) {
  // expected-error @below {{expected operands of type vector<8xi32>}}
  %0 = "kernel.short_max"(%w, %h) : (!w, vector<4xi32>) -> !w
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{the factors are i16 and i16, or i16 and i32}}
  %0 = "kernel.scale"(%s, %w, %w) {type = "i32", wide = true} : (!s, !w, !w) -> !s
  return
}

// -----

!s = vector<16xi48>
!w = vector<8xi32>
func.func @f(%s: !s, %w: !w) {
  // expected-error @below {{expected a vector<16xi48>, and each factor in a vector<8xi32>}}
  %0 = "kernel.scale"(%s, %w, %w, %w) {type = "i16"} : (!s, !w, !w, !w) -> !s
  return
}
