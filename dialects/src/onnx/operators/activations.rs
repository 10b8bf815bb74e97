//! Elementwise functions of one operand.

use super::arithmetic::greater;
use crate::Result;
use crate::ir::{Attrs, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::map;
use crate::onnx::operator::Operator;

pub fn operators() -> Vec<Operator> {
    vec![
        direct("Neg", "-X.", "neg", |x| -x),
        direct("Abs", "|X|.", "abs", f64::abs),
        direct("Reciprocal", "1 / X.", "recip", f64::recip),
        direct("Exp", "e to the power X.", "exp", f64::exp),
        direct("Log", "The natural logarithm of X.", "log", f64::ln),
        direct("Relu", "max(X, 0).", "relu", |x| greater(x, 0.0)),
        direct("Sigmoid", "1 / (1 + exp(-X)).", "sigmoid", sigmoid),
        direct("Tanh", "The hyperbolic tangent of X.", "tanh", f64::tanh),
        composed(
            ("LeakyRelu", "X where it is positive, else alpha * X."),
            [("alpha", 0.01, "0.01 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * x } else { x },
            |nn, x, [alpha]| {
                if alpha == 0.0 {
                    return nn.unary("relu", x);
                }
                let scaled = nn.scale(x, alpha)?;
                nn.binary(if alpha <= 1.0 { "max" } else { "min" }, x, &scaled)
            },
        ),
        composed(
            ("Elu", "X where it is positive, else alpha * (exp(X) - 1)."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * x.exp_m1() } else { x },
            |nn, x, [alpha]| elu(nn, x, alpha),
        ),
        composed(
            ("Selu", "gamma * Elu(X)."),
            [("alpha", 1.673_263_2, "1.6732632 by default."), ("gamma", 1.050_701, "1.050701 by default.")],
            |x, [alpha, gamma]| gamma * if x < 0.0 { alpha * x.exp_m1() } else { x },
            |nn, x, [alpha, gamma]| elu(nn, x, alpha).and_then(|y| nn.scale(&y, gamma)),
        ),
        composed(
            ("Softplus", "log(1 + exp(X))."),
            [],
            |x, []| greater(x, 0.0) + (-x.abs()).exp().ln_1p(),
            |nn, x, []| {
                // Written so that the exponential cannot overflow.
                let small = ["abs", "neg", "exp"].into_iter().try_fold(x.clone(), |x, step| nn.unary(step, &x))?;
                let sum = nn.with_scalar("add", &small, 1.0)?;
                let (positive, rest) = (nn.unary("relu", x)?, nn.unary("log", &sum)?);
                nn.binary("add", &positive, &rest)
            },
        ),
        composed(
            ("Softsign", "X / (1 + |X|)."),
            [],
            |x, []| x / (1.0 + x.abs()),
            |nn, x, []| {
                let size = nn.unary("abs", x)?;
                let divisor = nn.with_scalar("add", &size, 1.0)?;
                nn.binary("div", x, &divisor)
            },
        ),
        composed(
            ("HardSigmoid", "alpha * X + beta, held between 0 and 1."),
            [("alpha", 0.2, "0.2 by default."), ("beta", 0.5, "0.5 by default.")],
            |x, [alpha, beta]| (alpha * x + beta).clamp(0.0, 1.0),
            |nn, x, [alpha, beta]| hard_sigmoid(nn, x, alpha, beta),
        ),
        composed(
            ("HardSwish", "X times X / 6 + 0.5 held between 0 and 1."),
            [],
            |x, []| x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
            |nn, x, []| hard_sigmoid(nn, x, 1.0 / 6.0, 0.5).and_then(|gate| nn.binary("mul", x, &gate)),
        ),
        composed(
            ("Swish", "X * Sigmoid(alpha * X)."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| x * sigmoid(alpha * x),
            |nn, x, [alpha]| {
                let scaled = nn.scale(x, alpha)?;
                let gate = nn.unary("sigmoid", &scaled)?;
                nn.binary("mul", x, &gate)
            },
        ),
    ]
}

/// A function that `nn` has too.
fn direct(name: &'static str, summary: &str, function: &'static str, apply: fn(f64) -> f64) -> Operator {
    Operator::new(name, summary, &["X"])
        .eval(move |x, _| map(&x[0], apply))
        .nn(move |nn, x, _| nn.unary(function, &x[0]))
}

/// A function of several `nn` ops. Each parameter is an attribute's name, default and summary.
fn composed<const N: usize>(
    (name, summary): (&'static str, &str),
    parameters: [(&'static str, f32, &'static str); N],
    apply: fn(f64, [f64; N]) -> f64,
    lower: fn(&mut Nn, &Value, [f32; N]) -> Result<Value>,
) -> Operator {
    let read = move |attrs: &Attrs| -> Result<[f32; N]> {
        let mut values = [0.0; N];
        for (value, (name, default, _)) in values.iter_mut().zip(parameters) {
            *value = attrs.optional(name)?.unwrap_or(default);
        }
        Ok(values)
    };
    let operator = Operator::new(name, summary, &["X"])
        .eval(move |x, attrs| read(attrs).and_then(|values| map(&x[0], |x| apply(x, values.map(f64::from)))))
        .nn(move |nn, x, attrs| lower(nn, &x[0], read(attrs)?));
    parameters.into_iter().fold(operator, |operator, (name, _, summary)| operator.attr::<f32>(name, summary))
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn elu(nn: &mut Nn, x: &Value, alpha: f32) -> Result<Value> {
    let negative = nn.with_scalar("min", x, 0.0)?;
    let curve = nn.unary("exp", &negative)?;
    let curve = nn.with_scalar("add", &curve, -1.0)?;
    let (positive, curve) = (nn.unary("relu", x)?, nn.scale(&curve, alpha)?);
    nn.binary("add", &positive, &curve)
}

fn hard_sigmoid(nn: &mut Nn, x: &Value, alpha: f32, beta: f32) -> Result<Value> {
    let steps = [("mul", alpha), ("add", beta), ("max", 0.0), ("min", 1.0)];
    steps.into_iter().try_fold(x.clone(), |x, (function, scalar)| nn.with_scalar(function, &x, scalar))
}
