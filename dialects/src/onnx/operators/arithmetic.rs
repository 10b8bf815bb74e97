//! Elementwise arithmetic on several operands.

use super::linear::flag;
use crate::ir::{Attrs, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, map, zip};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, Role};
use crate::{Result, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        binary("Add", "A + B.", "add", |a, b| a + b).on_integers(OnIntegers::Computes),
        binary("Sub", "A - B.", "sub", |a, b| a - b).on_integers(OnIntegers::Computes),
        binary("Mul", "A * B.", "mul", |a, b| a * b).on_integers(OnIntegers::Computes),
        binary("Div", "A / B.", "div", |a, b| a / b),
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
        Operator::new("PRelu", "X where it is positive, else slope * X.", &["X", "slope"])
            .eval(|x, attrs| {
                let slope = x[1].reshaped(&slope_shape(x[0].shape(), x[1].shape(), attrs)?)?;
                zip(&[x[0].clone(), slope], x[0].elem(), |v| if v[0] < 0.0 { v[0] * v[1] } else { v[0] })
            })
            .nn(|nn, x, attrs| {
                let slope = nn.reshape(&x[1], &slope_shape(x[0].shape(), x[1].shape(), attrs)?)?;
                let (positive, negative) = (nn.unary("relu", &x[0])?, nn.with_scalar("min", &x[0], 0.0)?);
                let negative = nn.binary("mul", &negative, &slope)?;
                nn.binary("add", &positive, &negative)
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
        .eval(move |x, attrs| {
            ensure!(x[0].elem() == x[1].elem(), "the element types of {} and {} differ", x[0].ty(), x[1].ty());
            let b = x[1].reshaped(&aligned(x[0].shape(), x[1].shape(), attrs)?)?;
            zip(&[x[0].clone(), b], x[0].elem(), |v| apply(v[0], v[1]))
        })
        .nn(move |nn, x, attrs| {
            let b = nn.reshape(&x[1], &aligned(x[0].shape(), x[1].shape(), attrs)?)?;
            nn.binary(function, &x[0], &b)
        })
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

/// Before opset 7, a list of slopes runs along the channels.
fn slope_shape(x: &[usize], slope: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let by_channel = attrs.get::<i64>(OPSET)? < 7 && slope.len() == 1 && x.len() > 2;
    let shape = [slope, &vec![1; if by_channel { x.len() - 2 } else { 0 }]].concat();
    crate::ir::shape::broadcast_strides(&shape, x).map(|_| shape)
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
