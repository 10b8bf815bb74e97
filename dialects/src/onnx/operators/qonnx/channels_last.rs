//! ONNX's operators on images whose channels come last, as qonnx converts them for hls4ml.

use itertools::{Itertools, chain};

use super::CHANNELS_LAST;
use crate::ir::{Attrs, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::operator::Operator;
use crate::onnx::operators::{evaluate, linear, windows};
use crate::{Result, ensure};

/// ONNX's name, and the table's.
const FORMS: [(&str, &str); 3] = [
    ("Conv", "channels_last.Conv"),
    ("MaxPool", "channels_last.MaxPool"),
    ("BatchNormalization", "channels_last.BatchNormalization"),
];

pub fn name_of(op_type: &str) -> Option<&'static str> {
    FORMS.iter().find(|form| form.0 == op_type).map(|form| form.1)
}

/// Each has the inputs and attributes of ONNX's own.
pub fn operators() -> impl Iterator<Item = Operator> {
    chain(windows::operators(), linear::operators()).filter_map(|mut operator| {
        let (like, name) = FORMS.into_iter().find(|form| form.0 == operator.name)?;
        (operator.name, operator.summary) = (name, format!("{like}, with the channels on the last axis."));
        let operator = operator.in_domain(CHANNELS_LAST).eval(move |x, attrs| eval_transposed(like, x, attrs));
        Some(operator.nn(move |nn, x, attrs| lower_transposed(nn, like, x, attrs)))
    })
}

/// The permutation that moves the channels of an image forward. Filters, of the same rank, have theirs last too.
fn channels_first(image: &[usize]) -> Result<Vec<usize>> {
    ensure!(image.len() > 1, "expected a batch and channels, found shape {image:?}");
    Ok(chain([0, image.len() - 1], 1..image.len() - 1).collect())
}

pub fn eval_transposed(op_type: &str, x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let perm = channels_first(x[0].shape())?;
    let turned = |x: &Tensor| if x.shape().len() == perm.len() { x.transposed(&perm) } else { Ok(x.clone()) };
    let operands: Vec<_> = x.iter().map(turned).try_collect()?;
    evaluate(op_type, &operands, attrs)?.transposed(&shape::inverse(&perm))
}

/// The operator between transposes, which cancel those of its neighbours.
pub fn lower_transposed(nn: &mut Nn, op_type: &str, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let perm = channels_first(x[0].shape())?;
    let turned = |x: &Value| if x.shape().len() == perm.len() { nn.transpose(x, &perm) } else { Ok(x.clone()) };
    let operands: Vec<_> = x.iter().map(turned).try_collect()?;
    let y = nn.onnx(op_type, &operands, attrs.clone())?;
    nn.transpose(&y, &shape::inverse(&perm))
}
