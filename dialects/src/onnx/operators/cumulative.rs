//! Running sums and products along one axis.

use super::linear::flag;
use super::reductions::{groups, log_sum_exp};
use crate::ir::{Attrs, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs};

type Combine = fn(&mut Nn, &Value, &Value) -> Result<Value>;

pub fn operators() -> Vec<Operator> {
    let directed = |name, summary| {
        Operator::new(name, summary, &["x"])
            .on_integers(OnIntegers::Computes)
            .constant::<i64>("axis", "That axis.")
            .attr::<i64>("exclusive", "Whether an element is left out of its own result.")
            .attr::<i64>("reverse", "Whether it runs from the end.")
    };
    let sum = directed("CumSum", "The running sum along one axis.");
    let product = directed("CumProd", "The running product along one axis.");
    let logarithm = Operator::new("LogCumSumExp", "The logarithm of the running sum of exponentials.", &["X"]).attr_or(
        "axis",
        0i64,
        "The axis that it runs along; 0 by default.",
    );
    vec![
        running(sum, 0.0, |a, b| a + b, |nn, a, b| nn.binary("add", a, b)),
        running(product, 1.0, |a, b| a * b, |nn, a, b| nn.binary("mul", a, b)),
        running(logarithm, f32::NEG_INFINITY, |a, b| log_sum_exp(&[a, b]), log_add_exp),
    ]
}

fn log_add_exp(nn: &mut Nn, a: &Value, b: &Value) -> Result<Value> {
    let (high, low) = (nn.binary("max", a, b)?, nn.binary("min", a, b)?);
    // An infinity would be taken from itself.
    let finite = nn.with_scalar("max", &high, f32::MIN).and_then(|high| nn.with_scalar("min", &high, f32::MAX))?;
    let rest = nn.binary("sub", &low, &finite).and_then(|gap| nn.unary("softplus", &gap))?;
    nn.binary("add", &high, &rest)
}

fn running(operator: Operator, identity: f32, apply: fn(f64, f64) -> f64, combine: Combine) -> Operator {
    let read = |shape: &[usize], attrs: &Attrs| -> Result<_> {
        Ok((numbers::axis(attrs.get("axis")?, shape.len())?, flag(attrs, "exclusive")?, flag(attrs, "reverse")?))
    };
    operator
        .eval(move |x, attrs| {
            let ((axis, exclusive, reverse), mut values) = (read(x[0].shape(), attrs)?, numbers(&x[0]));
            for mut group in groups(x[0].shape(), &[axis])? {
                if reverse {
                    group.reverse();
                }
                group.into_iter().fold(identity.into(), |before, at| {
                    let total = apply(before, values[at]);
                    values[at] = if exclusive { before } else { total };
                    total
                });
            }
            tensor(x[0].shape(), x[0].elem(), values)
        })
        .nn(move |nn, x, attrs| {
            let (shape, (axis, exclusive, reverse)) = (x[0].shape(), read(x[0].shape(), attrs)?);
            let shifted = |nn: &mut Nn, x: &Value, by: usize| {
                let (mut border, none) = (vec![0; shape.len()], vec![0usize; shape.len()]);
                border[axis] = by;
                let (low, high) = if reverse { (none, border) } else { (border, none) };
                let padded = nn.op("pad", &[x], attrs! { low = low, high = high, value = identity })?;
                nn.slice(&padded, axis, if reverse { by } else { 0 }, shape[axis])
            };
            // Each round doubles the number of elements in a result.
            let start = if exclusive { shifted(nn, &x[0], 1)? } else { x[0].clone() };
            (0..).map(|round| 1 << round).take_while(|&by| by < shape[axis]).try_fold(start, |totals, by| {
                shifted(nn, &totals, by).and_then(|earlier| combine(nn, &totals, &earlier))
            })
        })
}
