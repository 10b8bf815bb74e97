//! The three tree ensembles of the domain `ai.onnx.ml`.

mod canonical;
mod classifier;
mod ensemble;
mod read;
mod regressor;
mod ties;
mod transform;

use std::slice::Chunks;

use itertools::Itertools;

use self::classifier::Classifier;
pub(super) use self::classifier::class_labels;
pub(super) use self::read::list;
use self::regressor::Regressor;
pub(super) use self::transform::Transform;
use crate::ir::{Attrs, Tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![regressor(), classifier(), ensemble()]
}

/// What all three have.
fn trees(name: &'static str, summary: &str) -> Operator {
    Operator::ml(name, summary, &["X"])
        .layer()
        .attr::<Vec<i64>>("nodes_featureids", "For each node, the feature that it reads.")
        .attr::<Vec<i64>>("nodes_truenodeids", "For each node, its child if the test holds.")
        .attr::<Vec<i64>>("nodes_falsenodeids", "For each node, its child if not.")
        .attr::<Vec<i64>>("nodes_missing_value_tracks_true", "For each node, whether NaN passes. By default not.")
}

/// `votes` names the lists of the votes' trees, nodes, targets, weights and double weights.
fn trees_by_ids(name: &'static str, summary: &str, votes: [&'static str; 5]) -> Operator {
    trees(name, summary)
        .attr::<Vec<i64>>("nodes_treeids", "For each node, its tree.")
        .attr::<Vec<i64>>("nodes_nodeids", "For each node, its id within that tree.")
        .attr::<Vec<String>>("nodes_modes", "For each node, LEAF or how it compares.")
        .attr::<Vec<f32>>("nodes_values", "For each node, its threshold.")
        .unrounded("nodes_values_as_tensor", "The same. Doubles are held as their bits, in i64.")
        .attr::<Vec<f32>>("nodes_hitrates", "A hint that changes no result.")
        .attr::<Tensor>("nodes_hitrates_as_tensor", "The same.")
        .attr::<Vec<i64>>(votes[0], "For each vote, its tree.")
        .attr::<Vec<i64>>(votes[1], "For each vote, its leaf.")
        .attr::<Vec<i64>>(votes[2], "For each vote, the score that it goes to.")
        .attr::<Vec<f32>>(votes[3], "For each vote, its value.")
        .unrounded(votes[4], "The same.")
        .attr::<Vec<f32>>("base_values", "Added to the scores.")
        .unrounded("base_values_as_tensor", "The same.")
        .attr::<String>("post_transform", "NONE, the default, or SOFTMAX, LOGISTIC, SOFTMAX_ZERO or PROBIT.")
}

fn regressor() -> Operator {
    let votes = ["target_treeids", "target_nodeids", "target_ids", "target_weights", "target_weights_as_tensor"];
    trees_by_ids("TreeEnsembleRegressor", "The scores of a tree ensemble.", votes)
        .on_integers(OnIntegers::Reads)
        .attr::<usize>("n_targets", "The number of scores.")
        .attr::<String>("aggregate_function", "SUM, the default, or AVERAGE, MIN or MAX.")
        .eval(|x, attrs| Regressor::by_ids(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Regressor::by_ids(x[0].shape(), attrs)?.lower(nn, &x[0]))
}

fn classifier() -> Operator {
    let votes = ["class_treeids", "class_nodeids", "class_ids", "class_weights", "class_weights_as_tensor"];
    trees_by_ids("TreeEnsembleClassifier", "The label, as a float, and the scores of a tree ensemble.", votes)
        .on_integers(OnIntegers::Labels)
        .attr::<Vec<i64>>("classlabels_int64s", "The label of each class.")
        .attr::<Vec<String>>("classlabels_strings", "The name of each class. Its label is then its index.")
        .remarks(|x, attrs| Ok(Classifier::read(x[0].shape(), attrs)?.remarks))
        .eval_many(|x, attrs| Classifier::read(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn_many(|nn, x, attrs| Classifier::read(x[0].shape(), attrs)?.lower(nn, &x[0]))
}

fn ensemble() -> Operator {
    trees("TreeEnsemble", "The scores of a tree ensemble, in the encoding of opset 5.")
        .attr::<Vec<i64>>("tree_roots", "For each tree, its first node.")
        .attr::<Tensor>("nodes_modes", "For each node: 0 to 6 for <=, <, >=, >, ==, != and membership.")
        .unrounded("nodes_splits", "For each node, its threshold. Doubles are held as their bits, in i64.")
        .unrounded("membership_values", "The set of each membership test in turn, ended by NaN.")
        .attr::<Vec<i64>>("nodes_trueleafs", "For each node, whether its true child is a leaf.")
        .attr::<Vec<i64>>("nodes_falseleafs", "For each node, whether its false child is a leaf.")
        .attr::<Tensor>("nodes_hitrates", "A hint that changes no result.")
        .attr::<Vec<i64>>("leaf_targetids", "For each leaf, the score that it goes to.")
        .unrounded("leaf_weights", "For each leaf, its value.")
        .attr::<usize>("n_targets", "The number of scores.")
        .attr::<usize>("aggregate_function", "0 to 3 for average, sum, min and max. The default is sum.")
        .attr::<usize>("post_transform", "0 to 4 for none, softmax, logistic, softmax_zero and probit.")
        .eval(|x, attrs| Regressor::by_positions(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Regressor::by_positions(x[0].shape(), attrs)?.lower(nn, &x[0]))
}

/// The rows and features of an input.
pub(super) fn matrix(shape: &[usize]) -> Result<[usize; 2]> {
    match *shape {
        [features] if features > 0 => Ok([1, features]),
        [rows, features] if features > 0 => Ok([rows, features]),
        _ => bail!("expected an input of shape [rows, features] or [features], found {shape:?}"),
    }
}

pub(super) fn rows(x: &Tensor) -> Result<Chunks<'_, f32>> {
    Ok(x.floats()?.chunks(matrix(x.shape())?[1]))
}

/// What a string attribute names.
pub(super) fn choice<T: Copy>(attrs: &Attrs, name: &str, default: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = attrs.optional(name)?.unwrap_or(default);
    let found = choices.iter().find(|(known, _)| *known == given).map(|&(_, choice)| choice);
    let known = || choices.iter().map(|(known, _)| known).join(", ");
    found.ok_or_else(|| error!("'{name}' must be one of {}, but is {given:?}", known()))
}

fn base_values(attrs: &Attrs, counts: &[usize]) -> Result<Vec<f32>> {
    let values = read::reals(attrs, "base_values")?;
    let found = values.len();
    ensure!(counts.contains(&found), "expected {} base values, found {found}", counts.iter().dedup().join(" or "));
    Ok(values.into_iter().map(|value| value as f32).collect())
}
