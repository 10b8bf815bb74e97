//! The table of supported operators.

mod activations;
mod arithmetic;
mod constants;
mod features;
mod linear;
mod linear_models;
mod logic;
mod normalization;
mod padding;
mod powers;
mod qonnx;
mod quantized;
mod reductions;
mod selections;
mod trees;
mod views;
mod windows;

use std::sync::LazyLock;

use indexmap::IndexMap;

pub use self::qonnx::DOMAINS as QONNX_DOMAINS;
pub use self::quantized::SOFTMAX_OPSET;
use super::operator::Operator;

static TABLE: LazyLock<IndexMap<&str, Operator>> = LazyLock::new(|| {
    let families = [
        linear::operators(),
        windows::operators(),
        padding::operators(),
        arithmetic::operators(),
        powers::operators(),
        logic::operators(),
        activations::operators(),
        normalization::operators(),
        reductions::operators(),
        views::operators(),
        selections::operators(),
        constants::operators(),
        trees::operators(),
        linear_models::operators(),
        features::operators(),
        quantized::operators(),
        qonnx::operators(),
    ];
    families.into_iter().flatten().map(|operator| (operator.name, operator)).collect()
});

pub fn all() -> impl Iterator<Item = &'static Operator> {
    TABLE.values()
}

/// No two domains share a name.
pub fn find(op_type: &str) -> Option<&'static Operator> {
    TABLE.get(op_type)
}
