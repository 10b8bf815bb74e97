// RUN: gaia-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{node 0 leads back to itself}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [0], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{node 0: child node 1 is out of range}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [0], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{node 0: child leaf 2 is out of range}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [2], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{root node 1 is out of range}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [1]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'tree_roots' is missing or empty}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = []} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{node 0: mode 7 is out of range}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<7> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'membership_values' has no set for it}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<6> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'membership_values' has more sets}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, membership_values = dense<1.0> : tensor<1xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{leaf 1: target 1 is out of range}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 1], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'aggregate_function' must be less than 4}}
  %0 = "onnx.TreeEnsemble"(%x) {aggregate_function = 4, leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  // expected-error @below {{'n_targets' is 0}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 0, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x1x2xf32>) {
  // expected-error @below {{expected an input of shape [rows, features] or [features]}}
  %0 = "onnx.TreeEnsemble"(%x) {leaf_targetids = [0, 0], leaf_weights = dense<1.0> : tensor<2xf32>, n_targets = 1, nodes_falseleafs = [1], nodes_falsenodeids = [1], nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.5> : tensor<1xf32>, nodes_trueleafs = [1], nodes_truenodeids = [0], opset = 5, tree_roots = [0]} : (tensor<1x1x2xf32>) -> tensor<1x1xf32>
  return
}
