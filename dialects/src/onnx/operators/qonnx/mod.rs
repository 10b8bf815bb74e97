//! QONNX, as Brevitas, QKeras, HGQ and FINN write it. Its operators take floats and give floats.

mod channels_last;
mod finn;
mod floats;
mod integers;
mod rounding;
mod thresholds;

use itertools::Itertools;

use crate::ir::{Attrs, Code, Elem, Tensor, shape};
use crate::onnx::numbers::{numbers, tensor};
use crate::onnx::operator::Operator;
use crate::{Error, Result, error};

pub const GENERAL: &str = "qonnx.custom_op.general";
pub const CHANNELS_LAST: &str = "qonnx.custom_op.channels_last";

pub fn operators() -> Vec<Operator> {
    let quantizers = integers::operators().into_iter().chain([floats::operator(), thresholds::operator()]);
    let general = quantizers.chain(finn::operators()).map(|operator| operator.in_domain(GENERAL));
    general.chain(channels_last::operators()).collect()
}

/// Today's domain and the table's name for a node of QONNX, whose domains have had several names.
pub fn canonical<'n>(domain: &str, op_type: &'n str) -> Option<(&'static str, &'n str)> {
    match (domain, op_type) {
        (GENERAL | "finn.custom_op.general", "MaxPoolNHWC") => canonical(CHANNELS_LAST, "MaxPool"),
        (GENERAL | "finn.custom_op.general" | "onnx.brevitas", _) => Some((GENERAL, op_type)),
        (CHANNELS_LAST, _) => channels_last::name_of(op_type).map(|name| (CHANNELS_LAST, name)),
        _ => None,
    }
}

fn unsupported(error: Error) -> Error {
    error.code(Code::UnsupportedOp)
}

/// A parameter as floats that broadcast to the shape `x`, without axes if they are all one number.
fn parameter(name: &str, x: &[usize], attrs: &Attrs) -> Result<Tensor> {
    let given: Tensor = attrs.get(name)?;
    if given.count() != 1 {
        shape::broadcast_strides(given.shape(), x).map_err(|error| unsupported(error.context(name)))?;
    }
    let values = numbers(&given);
    match values.iter().all_equal_value() {
        Ok(&value) => Tensor::splat(&[], value as f32),
        Err(_) => tensor(given.shape(), Elem::F32, values),
    }
}

/// The same, if each of its numbers is as `wanted` says.
fn checked(name: &str, x: &[usize], attrs: &Attrs, wanted: &str, holds: impl Fn(f32) -> bool) -> Result<Tensor> {
    let values = parameter(name, x, attrs)?;
    match values.floats()?.iter().find(|&&value| !holds(value)) {
        Some(value) => Err(unsupported(error!("'{name}' must be {wanted}, not {value}"))),
        None => Ok(values),
    }
}

fn positive(name: &str, x: &[usize], attrs: &Attrs) -> Result<Tensor> {
    checked(name, x, attrs, "positive and finite", |value| value.is_normal() && value > 0.0)
}

fn whole(name: &str, x: &[usize], attrs: &Attrs, [low, high]: [f32; 2]) -> Result<Tensor> {
    let wanted = format!("a whole number from {low} to {high}");
    checked(name, x, attrs, &wanted, |value| value.fract() == 0.0 && (low..=high).contains(&value))
}

/// The least and the greatest of some numbers and 0.
fn span(values: &Tensor) -> Result<[f32; 2]> {
    Ok(values.floats()?.iter().fold([0.0; 2], |[low, high], &value| [value.min(low), value.max(high)]))
}
