//! The table of supported operators.

mod activations;
mod arithmetic;
mod attention;
mod columns;
mod constants;
mod cumulative;
mod dynamic;
mod einsum;
mod encoders;
mod features;
mod fourier;
mod functions;
mod gathers;
mod grid_sample;
mod indexing;
mod linear;
mod linear_models;
mod logic;
mod losses;
mod normalization;
mod padding;
mod powers;
pub mod qonnx;
mod quantized;
mod recurrences;
mod reductions;
mod resize;
mod rotary;
mod scatters;
mod selections;
mod sequences;
mod support_vectors;
mod top_k;
mod transposed;
mod trees;
mod views;
mod windows;

use std::sync::LazyLock;

use indexmap::IndexMap;

pub use self::quantized::SOFTMAX_OPSET;
use super::operator::{Operator, Role};
use crate::ir::{Attrs, Op, Tensor};
use crate::{Result, error};

static TABLE: LazyLock<IndexMap<&str, Operator>> = LazyLock::new(|| {
    let families = [
        linear::operators(),
        einsum::operators(),
        windows::operators(),
        transposed::operators(),
        columns::operators(),
        resize::operators(),
        grid_sample::operators(),
        fourier::operators(),
        padding::operators(),
        arithmetic::operators(),
        powers::operators(),
        logic::operators(),
        activations::operators(),
        functions::operators(),
        normalization::operators(),
        reductions::operators(),
        cumulative::operators(),
        recurrences::operators(),
        attention::operators(),
        rotary::operators(),
        sequences::operators(),
        losses::operators(),
        views::operators(),
        selections::operators(),
        gathers::operators(),
        scatters::operators(),
        top_k::operators(),
        indexing::operators(),
        constants::operators(),
        trees::operators(),
        linear_models::operators(),
        support_vectors::operators(),
        features::operators(),
        encoders::operators(),
        quantized::operators(),
        dynamic::operators(),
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

pub fn of(op: &Op) -> Option<&'static Operator> {
    find(op.mnemonic()).filter(|_| op.dialect() == "onnx")
}

/// The first result of another operator, for a meaning that is stated in its terms.
pub fn evaluate(op_type: &str, operands: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let operator = find(op_type).ok_or_else(|| error!("operator {op_type} is not supported"))?;
    operator.evaluate(operands, attrs)?.into_iter().next().ok_or_else(|| error!("expected a result"))
}

/// What the manual says of an operator.
pub struct OperatorSummary {
    pub name: &'static str,
    /// Empty for the default domain.
    pub domain: &'static str,
    pub meaning: &'static str,
    /// The inputs that may not depend on those of the model, or `None` if no input may.
    pub constant_inputs: Option<Vec<&'static str>>,
}

pub fn supported_operators() -> impl Iterator<Item = OperatorSummary> {
    // The importer resolves these, since their attributes are graphs.
    let with_subgraphs = [
        ("If", "One of two subgraphs. Both run, unless the condition is constant.", vec![]),
        ("Loop", "A subgraph, repeated a constant number of times.", vec!["M", "cond"]),
        ("Scan", "A subgraph, repeated for each step of some sequences.", vec![]),
    ]
    .map(|(name, meaning, constant)| OperatorSummary {
        name,
        domain: "",
        meaning,
        constant_inputs: Some(constant),
    });
    let table = all().map(|operator| {
        let constant = operator.inputs.iter().filter(|input| matches!(input.role, Role::Constant(_)));
        let reads_elements = operator.inputs.iter().any(|input| !matches!(input.role, Role::TypeOnly));
        OperatorSummary {
            name: operator.name,
            domain: operator.domain,
            meaning: &operator.summary,
            constant_inputs: (!operator.needs_constants() || !reads_elements)
                .then(|| constant.map(|input| input.name).collect()),
        }
    });
    table.chain(with_subgraphs)
}
