//! ONNX's operators on images whose channels come last, as qonnx converts them for hls4ml.

use itertools::{Itertools, chain};

use super::CHANNELS_LAST;
use crate::ir::{Attrs, shape};
use crate::onnx::compose::{Definition, Nodes, Term};
use crate::onnx::operator::Operator;
use crate::onnx::operators::{linear, windows};
use crate::{Result, ensure};

/// ONNX's name, and the table's.
const FORMS: [(&str, &str, Definition); 3] = [
    ("Conv", "channels_last.Conv", |nodes, x, attrs| around(nodes, "Conv", x, attrs)),
    ("MaxPool", "channels_last.MaxPool", |nodes, x, attrs| around(nodes, "MaxPool", x, attrs)),
    ("BatchNormalization", "channels_last.BatchNormalization", |nodes, x, attrs| {
        around(nodes, "BatchNormalization", x, attrs)
    }),
];

pub fn name_of(op_type: &str) -> Option<&'static str> {
    FORMS.iter().find(|form| form.0 == op_type).map(|form| form.1)
}

/// Each has the inputs and attributes of ONNX's own.
pub fn operators() -> impl Iterator<Item = Operator> {
    chain(windows::operators(), linear::operators()).filter_map(|mut operator| {
        let (like, name, definition) = FORMS.into_iter().find(|form| form.0 == operator.name)?;
        (operator.name, operator.summary) = (name, format!("{like}, with the channels on the last axis."));
        Some(operator.in_domain(CHANNELS_LAST).composed(definition))
    })
}

/// The operator between transposes, which cancel those of its neighbours. Filters have their channels last too.
pub fn around(nodes: &mut Nodes, op_type: &str, x: &[Term], attrs: &Attrs) -> Result<Term> {
    let rank = x[0].shape().len();
    ensure!(rank > 1, "expected a batch and channels, found shape {:?}", x[0].shape());
    let (perm, mut operands) = (chain([0, rank - 1], 1..rank - 1).collect_vec(), x.to_vec());
    for operand in operands.iter_mut().take(2) {
        *operand = nodes.transpose(operand, &perm)?;
    }
    let y = nodes.node(op_type, &operands, attrs.clone())?;
    nodes.transpose(&y, &shape::inverse(&perm))
}
