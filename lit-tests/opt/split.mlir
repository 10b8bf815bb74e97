// RUN: not gaia-opt %s --split-input-file 2> %t | FileCheck %s
// RUN: FileCheck %s --input-file %t --check-prefix=ERROR

// CHECK: func.func @first
func.func @first() {
  return
}

// -----

// A part that fails keeps its line numbers, and does not stop the next.
// ERROR: split.mlir:[[@LINE+1]]:1: error: expected an op in generic form
nonsense

// -----

// CHECK: func.func @last
func.func @last() {
  return
}
