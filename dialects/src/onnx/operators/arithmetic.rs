//! Elementwise arithmetic on several operands.

use super::linear::flag;
use crate::ir::{Attrs, Tensor, Value};
use crate::onnx::integers::HOLDS;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, map, zip};
use crate::onnx::operator::{OnIntegers, Operator, Role, elementwise};
use crate::{Result, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        binary("Add", "A + B.", "add", |a, b| a + b).on_integers(OnIntegers::Computes),
        binary("Sub", "A - B.", "sub", |a, b| a - b).on_integers(OnIntegers::Computes),
        binary("Mul", "A * B.", "mul", |a, b| a * b).on_integers(OnIntegers::Computes),
        binary("Div", "A / B.", "div", |a, b| a / b)
            .attr_in::<String>(
                0..0,
                HOLDS,
                "Present if the operands hold integers, whose quotient is rounded towards 0.",
            )
            .eval(|x, attrs| match attrs.raw(HOLDS) {
                Some(_) => eval_binary(x, attrs, |a, b| (a / b).trunc()),
                None => eval_binary(x, attrs, |a, b| a / b),
            })
            .nn(|nn, x, attrs| match attrs.raw(HOLDS) {
                Some(_) => lower_binary(nn, "exact_div", x, attrs).and_then(|quotient| nn.truncate(&quotient)),
                None => lower_binary(nn, "div", x, attrs),
            }),
        Operator::new("Mod", "The remainder of A / B.", &["A", "B"])
            .on_integers(OnIntegers::Moves)
            .attr_or("fmod", 0i64, "Whether it has the sign of A, and not of B.")
            .eval(|x, attrs| {
                let truncates = flag(attrs, "fmod")?;
                zip(x, x[0].elem(), |v| {
                    let remainder = v[0] % v[1];
                    if truncates || remainder * v[1].signum() >= 0.0 { remainder } else { remainder + v[1] }
                })
            })
            .by_rule(|x, attrs| {
                ensure!(matches!(attrs.get::<i64>("fmod")?, 0 | 1), "'fmod' must be 0 or 1");
                elementwise(x, attrs)
            }),
        variadic("Sum", "The sum of the inputs.", "add", |a, b| a + b),
        variadic("Max", "The greatest of the inputs.", "max", greater).on_integers(OnIntegers::Moves),
        variadic("Min", "The least of the inputs.", "min", lesser).on_integers(OnIntegers::Moves),
        Operator::new("Mean", "The mean of the inputs.", &[])
            .input("data", Role::Variadic)
            .eval(|x, _| zip(x, x[0].elem(), |v| v.iter().sum::<f64>() / v.len() as f64))
            .nn(|nn, x, _| chain(nn, "add", x).and_then(|sum| nn.divide(&sum, x.len() as f32))),
        Operator::new("Clip", "The input, held between two bounds.", &["input"])
            .on_integers(OnIntegers::Moves)
            .constant_since::<f32>(11, "min", "The lower bound, if any.")
            .constant_since::<f32>(11, "max", "The upper bound, if any. It wins over the lower one.")
            .eval(|x, attrs| {
                let low = attrs.optional("min")?.unwrap_or(f32::NEG_INFINITY).into();
                let high = attrs.optional("max")?.unwrap_or(f32::INFINITY).into();
                map(&x[0], |x| lesser(greater(x, low), high))
            })
            .nn(|nn, x, attrs| {
                [("min", "max"), ("max", "min")].into_iter().try_fold(x[0].clone(), |x, (bound, function)| {
                    attrs.optional(bound)?.map_or(Ok(x.clone()), |bound| nn.with_scalar(function, &x, bound))
                })
            }),
    ]
}

/// Unlike `f64::max`, this keeps a NaN.
pub fn greater(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

pub fn lesser(a: f64, b: f64) -> f64 {
    if a.is_nan() || a < b { a } else { b }
}

fn binary(name: &'static str, summary: &str, function: &'static str, apply: fn(f64, f64) -> f64) -> Operator {
    legacy_broadcast(Operator::new(name, summary, &["A", "B"]))
        .eval(move |x, attrs| eval_binary(x, attrs, apply))
        .nn(move |nn, x, attrs| lower_binary(nn, function, x, attrs))
}

fn eval_binary(x: &[Tensor], attrs: &Attrs, apply: fn(f64, f64) -> f64) -> Result<Tensor> {
    ensure!(x[0].elem() == x[1].elem(), "the element types of {} and {} differ", x[0].ty(), x[1].ty());
    let b = x[1].reshaped(&aligned(x[0].shape(), x[1].shape(), attrs)?)?;
    zip(&[x[0].clone(), b], x[0].elem(), |v| apply(v[0], v[1]))
}

fn lower_binary(nn: &mut Nn, function: &str, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let b = nn.reshape(&x[1], &aligned(x[0].shape(), x[1].shape(), attrs)?)?;
    nn.binary(function, &x[0], &b)
}

/// Adds the attributes that [`aligned`] reads.
pub fn legacy_broadcast(operator: Operator) -> Operator {
    operator.attr_in::<i64>(0..7, "broadcast", "Whether B is repeated to the shape of A.").attr_in::<i64>(
        0..7,
        "axis",
        "The axis of A where B's axes start. By default their last axes line up.",
    )
}

/// The shape under which `b` broadcasts in NumPy's way as it did under opset 6's `axis`.
pub fn aligned(a: &[usize], b: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let Some(axis) = attrs.optional("axis")?.filter(|_| flag(attrs, "broadcast").is_ok_and(|set| set)) else {
        return Ok(b.to_vec());
    };
    let trailing = a.len().checked_sub(numbers::axis(axis, a.len())? + b.len());
    let trailing = trailing.ok_or_else(|| error!("shape {b:?} does not fit {a:?} from axis {axis}"))?;
    Ok([b, &vec![1; trailing]].concat())
}

fn variadic(name: &'static str, summary: &str, function: &'static str, apply: fn(f64, f64) -> f64) -> Operator {
    Operator::new(name, summary, &[])
        .input("data", Role::Variadic)
        .eval(move |x, _| zip(x, x[0].elem(), |v| v[1..].iter().copied().fold(v[0], apply)))
        .nn(move |nn, x, _| chain(nn, function, x))
}

fn chain(nn: &mut Nn, function: &str, x: &[Value]) -> Result<Value> {
    x[1..].iter().try_fold(x[0].clone(), |all, next| nn.binary(function, &all, next))
}
