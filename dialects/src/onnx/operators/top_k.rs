//! The greatest or least elements along an axis.

use itertools::Itertools;

use super::reductions::groups;
use crate::ir::{Attrs, Elem, Tensor, shape};
use crate::onnx::numbers::{self, numbers};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs, ensure};

pub fn operators() -> Vec<Operator> {
    let summary =
        "The k greatest or least elements along one axis, in order, and their indices. The first of equal ones wins.";
    let top_k = Operator::new("TopK", summary, &["X"])
        .on_integers(OnIntegers::Moves)
        .constant_since::<i64>(10, "k", "How many.")
        .attr::<i64>("axis", "The axis to search; last by default.")
        .attr_in::<i64>(11..i64::MAX, "largest", "Whether they are the greatest. They are by default.")
        .attr_in::<i64>(11..i64::MAX, "sorted", "Whether they must be in order. They always are.")
        .eval_many(|x, attrs| evaluate(&x[0], attrs))
        .nn_many(|nn, x, attrs| {
            let (axis, count, largest) = request(x[0].shape(), attrs)?;
            let indices = nn.op("arg_sort", &[&x[0]], attrs! { axis = axis, count = count, descending = largest })?;
            Ok(vec![nn.gather(&x[0], &indices, axis)?, indices])
        });
    vec![top_k]
}

/// The axis, k, and whether the greatest are wanted.
fn request(shape: &[usize], attrs: &Attrs) -> Result<(usize, usize, bool)> {
    let (axis, k) = (numbers::axis(attrs.optional("axis")?.unwrap_or(-1), shape.len())?, attrs.get::<i64>("k")?);
    ensure!((0..=shape[axis] as i64).contains(&k), "cannot take {k} of the {} elements of axis {axis}", shape[axis]);
    Ok((axis, k as usize, attrs.optional::<i64>("largest")? != Some(0)))
}

/// ONNX does not say where NaN belongs. It counts as the infinity that is taken last.
fn evaluate(x: &Tensor, attrs: &Attrs) -> Result<Vec<Tensor>> {
    let ((axis, k, largest), values) = (request(x.shape(), attrs)?, numbers(x));
    let result = shape::slice(x.shape(), axis, 0, k)?;
    let key = |at: usize| {
        if values[at].is_nan() {
            f64::INFINITY
        } else if largest {
            0.0 - values[at]
        } else {
            0.0 + values[at]
        }
    };
    let count = result.iter().product();
    let (mut positions, mut indices) = (vec![0; count], vec![0; count]);
    for (row, targets) in groups(x.shape(), &[axis])?.zip(groups(&result, &[axis])?) {
        let order = (0..).zip(row).sorted_by(|a, b| key(a.1).total_cmp(&key(b.1)));
        targets.into_iter().zip(order).for_each(|(target, found)| (indices[target], positions[target]) = found);
    }
    Ok(vec![x.gather(&result, positions.into_iter())?, Tensor::from_ints(&result, Elem::I64, indices)?])
}
