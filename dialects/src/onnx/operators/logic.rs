//! Comparisons, logic and choices. A boolean that depends on the inputs is a float, 0 or 1.

use super::arithmetic::{aligned, legacy_broadcast};
use super::linear::flag;
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::zip;
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs};

pub fn operators() -> Vec<Operator> {
    vec![
        predicate("Equal", "A = B.", |a, b| a == b, |nn, a, b| nn.equal(a, b)),
        predicate("Less", "A < B.", |a, b| a < b, |nn, a, b| nn.binary("less", a, b)),
        predicate("LessOrEqual", "A <= B.", |a, b| a <= b, |nn, a, b| nn.binary("less_equal", a, b)),
        predicate("Greater", "A > B.", |a, b| a > b, |nn, a, b| nn.binary("less", b, a)),
        predicate("GreaterOrEqual", "A >= B.", |a, b| a >= b, |nn, a, b| nn.binary("less_equal", b, a)),
        predicate("And", "Both A and B.", |a, b| a != 0.0 && b != 0.0, |nn, a, b| nn.binary("mul", a, b)),
        predicate("Or", "A or B.", |a, b| a != 0.0 || b != 0.0, |nn, a, b| nn.binary("max", a, b)),
        predicate(
            "Xor",
            "A or B, but not both.",
            |a, b| (a != 0.0) != (b != 0.0),
            |nn, a, b| nn.binary("sub", a, b).and_then(|difference| nn.unary("abs", &difference)),
        ),
        Operator::new("Not", "Logical negation.", &["X"])
            .on_integers(OnIntegers::Tests)
            .eval(|x, _| zip(x, Elem::I1, |v| (v[0] == 0.0).into()))
            .nn(|nn, x, _| nn.not(&x[0])),
        Operator::new("IsNaN", "Whether X is NaN.", &["X"])
            .on_integers(OnIntegers::Tests)
            .eval(|x, _| zip(x, Elem::I1, |v| v[0].is_nan().into()))
            .nn(|nn, x, _| nn.is_number(&x[0]).and_then(|number| nn.not(&number))),
        Operator::new("IsInf", "Whether X is infinite.", &["X"])
            .on_integers(OnIntegers::Tests)
            .attr::<i64>("detect_negative", "Whether minus infinity counts. It does by default.")
            .attr::<i64>("detect_positive", "Whether plus infinity counts. It does by default.")
            .eval(|x, attrs| {
                let detected = detected(attrs)?;
                zip(x, Elem::I1, |v| (v[0].is_infinite() && detected[usize::from(v[0] > 0.0)]).into())
            })
            .nn(|nn, x, attrs| match detected(attrs)? {
                [true, true] => nn.unary("abs", &x[0]).and_then(|size| nn.exceeds(&size, f32::MAX)),
                [true, false] => nn.with_scalar("less", &x[0], f32::MIN),
                [false, true] => nn.exceeds(&x[0], f32::MAX),
                [false, false] => nn.exceeds(&x[0], f32::INFINITY),
            }),
        Operator::new("Where", "X where the condition holds, else Y.", &["condition", "X", "Y"])
            .eval(|x, _| choose(x))
            .nn(|nn, x, _| nn.choose(&x[0], &x[1], &x[2])),
    ]
}

/// Whether minus and plus infinity count.
fn detected(attrs: &Attrs) -> Result<[bool; 2]> {
    let counts = |name| Ok::<_, crate::Error>(attrs.raw(name).is_none() || flag(attrs, name)?);
    Ok([counts("detect_negative")?, counts("detect_positive")?])
}

fn choose(x: &[Tensor]) -> Result<Tensor> {
    zip(x, x[1].elem(), |v| if v[0] != 0.0 { v[1] } else { v[2] })
}

fn predicate(
    name: &'static str,
    summary: &str,
    holds: fn(f64, f64) -> bool,
    lower: fn(&mut Nn, &Value, &Value) -> Result<Value>,
) -> Operator {
    legacy_broadcast(Operator::new(name, summary, &["A", "B"]))
        .on_integers(OnIntegers::Tests)
        .eval(move |x, attrs| {
            let b = x[1].reshaped(&aligned(x[0].shape(), x[1].shape(), attrs)?)?;
            zip(&[x[0].clone(), b], Elem::I1, |v| holds(v[0], v[1]).into())
        })
        .nn(move |nn, x, attrs| {
            let b = nn.reshape(&x[1], &aligned(x[0].shape(), x[1].shape(), attrs)?)?;
            lower(nn, &x[0], &b)
        })
}

impl Nn<'_, '_> {
    /// Nothing of the branch that is not taken reaches the result, be it infinite or NaN.
    pub fn choose(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Result<Value> {
        let (then, otherwise) = (self.binary("when", condition, then)?, self.binary("unless", condition, otherwise)?);
        self.binary("add", &then, &otherwise)
    }

    pub fn equal(&mut self, a: &Value, b: &Value) -> Result<Value> {
        let (at_most, at_least) = (self.binary("less_equal", a, b)?, self.binary("less_equal", b, a)?);
        self.binary("mul", &at_most, &at_least)
    }

    pub fn not(&mut self, x: &Value) -> Result<Value> {
        self.with_scalar("less", x, 0.5)
    }

    pub fn is_number(&mut self, x: &Value) -> Result<Value> {
        self.op("less_equal", &[x, x], attrs!())
    }

    pub fn is_zero(&mut self, x: &Value) -> Result<Value> {
        let size = self.unary("abs", x)?;
        self.with_scalar("less_equal", &size, 0.0)
    }

    /// Rounds towards zero.
    pub fn truncate(&mut self, x: &Value) -> Result<Value> {
        let size = self.unary("abs", x)?;
        let (positive, negative) = (self.exceeds(x, 0.0)?, self.with_scalar("less", x, 0.0)?);
        let (whole, sign) = (self.onnx("Floor", &[size], attrs!())?, self.binary("sub", &positive, &negative)?);
        self.binary("mul", &whole, &sign)
    }
}
