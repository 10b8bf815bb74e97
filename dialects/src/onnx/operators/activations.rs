//! Elementwise functions of one operand.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::arithmetic::greater;
use super::trees::choice;
use crate::Result;
use crate::ir::{Attrs, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::map;
use crate::onnx::operator::{OnIntegers, Operator};

/// The constants of Gelu's form with tanh.
const GELU_SLOPE: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
const GELU_CUBIC: f64 = 0.044715;
/// Beyond this, Mish's gate rounds to 1.
const MISH_LIMIT: f32 = 20.0;

pub fn operators() -> Vec<Operator> {
    vec![
        direct("Neg", "-X.", "neg", |x| -x).on_integers(OnIntegers::Computes),
        direct("Abs", "|X|.", "abs", f64::abs).on_integers(OnIntegers::Computes),
        direct("Reciprocal", "1 / X.", "recip", f64::recip),
        direct("Exp", "e to the power X.", "exp", f64::exp),
        direct("Log", "The natural logarithm of X.", "log", f64::ln),
        direct("Relu", "max(X, 0).", "relu", |x| greater(x, 0.0)).on_integers(OnIntegers::Moves),
        direct("Sigmoid", "1 / (1 + exp(-X)).", "sigmoid", sigmoid),
        direct("Tanh", "The hyperbolic tangent of X.", "tanh", f64::tanh),
        direct("Sqrt", "The square root of X.", "sqrt", f64::sqrt),
        direct("Erf", "The error function of X.", "erf", libm::erf),
        direct("Round", "The nearest whole number, or the even one of two.", "round", f64::round_ties_even),
        composed(("Floor", "Rounds down."), [], |x, []| x.floor(), |nn, x, []| nn.floor(x)),
        composed(("Ceil", "Rounds up."), [], |x, []| x.ceil(), |nn, x, []| nn.ceil(x)),
        composed(
            ("Sign", "1 for a positive X, -1 for a negative one, else X."),
            [],
            |x, []| if x == 0.0 { 0.0 } else { x.signum() },
            |nn, x, []| {
                let (sign, size) = (nn.sign(x)?, nn.unary("abs", x)?);
                nn.with_scalar("min", &size, 0.0).and_then(|zero_or_nan| nn.binary("add", &sign, &zero_or_nan))
            },
        )
        .on_integers(OnIntegers::Moves),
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
            |nn, x, [alpha]| elu(nn, x, alpha, 1.0),
        ),
        composed(
            ("Selu", "gamma * Elu(X)."),
            [("alpha", 1.673_263_2, "1.6732632 by default."), ("gamma", 1.050_701, "1.050701 by default.")],
            |x, [alpha, gamma]| gamma * if x < 0.0 { alpha * x.exp_m1() } else { x },
            |nn, x, [alpha, gamma]| elu(nn, x, alpha, 1.0).and_then(|y| nn.scale(&y, gamma)),
        ),
        composed(
            ("Celu", "X where it is positive, else alpha * (exp(X / alpha) - 1)."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * (x / alpha).exp_m1() } else { x },
            |nn, x, [alpha]| elu(nn, x, alpha, alpha),
        ),
        composed(
            ("ThresholdedRelu", "X where it exceeds alpha, else 0."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x > alpha { x } else { 0.0 },
            |nn, x, [alpha]| nn.exceeds(x, alpha).and_then(|passes| nn.binary("when", &passes, x)),
        ),
        composed(
            ("Shrink", "X moved towards 0 by bias, or 0 if it is within lambd of that."),
            [("bias", 0.0, "0 by default."), ("lambd", 0.5, "0.5 by default.")],
            |x, [bias, limit]| {
                if x < -limit {
                    x + bias
                } else if x > limit {
                    x - bias
                } else {
                    0.0
                }
            },
            |nn, x, [bias, limit]| {
                let (below, above) = (nn.with_scalar("less", x, -limit)?, nn.exceeds(x, limit)?);
                let (raised, lowered) = (nn.affine(x, &[], &[bias])?, nn.affine(x, &[], &[-bias])?);
                let rest = nn.binary("when", &above, &lowered)?;
                nn.choose(&below, &raised, &rest)
            },
        ),
        direct("Softplus", "log(1 + exp(X)).", "softplus", softplus),
        composed(
            ("Mish", "X * Tanh(Softplus(X))."),
            [],
            |x, []| x * softplus(x).tanh(),
            |nn, x, []| {
                // With e = exp(X) and n = e (e + 2), the gate is n / (n + 2).
                let held = nn.with_scalar("min", x, MISH_LIMIT)?;
                let power = nn.unary("exp", &held)?;
                let factor = nn.with_scalar("add", &power, 2.0)?;
                let numerator = nn.binary("mul", &power, &factor)?;
                let denominator = nn.with_scalar("add", &numerator, 2.0)?;
                let gate = nn.binary("div", &numerator, &denominator)?;
                nn.binary("mul", x, &gate)
            },
        ),
        gelu(),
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

fn softplus(x: f64) -> f64 {
    greater(x, 0.0) + (-x.abs()).exp().ln_1p()
}

fn gelu() -> Operator {
    let by_tanh = |attrs: &Attrs| choice(attrs, "approximate", "none", &[("none", false), ("tanh", true)]);
    Operator::new("Gelu", "X times the normal distribution's probability below X.", &["X"])
        .attr::<String>("approximate", "none, the default, or tanh.")
        .eval(move |x, attrs| match by_tanh(attrs)? {
            true => map(&x[0], |x| 0.5 * x * (1.0 + (GELU_SLOPE * (x + GELU_CUBIC * x.powi(3))).tanh())),
            false => map(&x[0], |x| 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2)),
        })
        .nn(move |nn, x, attrs| {
            let x = &x[0];
            let gate = if by_tanh(attrs)? {
                // (1 + tanh(u)) / 2 is sigmoid(2 u).
                let square = nn.binary("mul", x, x)?;
                let slope =
                    nn.affine(&square, &[(2.0 * GELU_SLOPE * GELU_CUBIC) as f32], &[2.0 * GELU_SLOPE as f32])?;
                nn.binary("mul", x, &slope).and_then(|argument| nn.unary("sigmoid", &argument))?
            } else {
                let scaled = nn.scale(x, FRAC_1_SQRT_2 as f32)?;
                nn.unary("erf", &scaled).and_then(|erf| nn.affine(&erf, &[0.5], &[0.5]))?
            };
            nn.binary("mul", x, &gate)
        })
}

/// x where it is positive, else alpha * (exp(x / width) - 1).
fn elu(nn: &mut Nn, x: &Value, alpha: f32, width: f32) -> Result<Value> {
    let negative = nn.with_scalar("min", x, 0.0)?;
    let exponent = nn.divide(&negative, width)?;
    let curve = nn.unary(if width > 0.0 { "bounded_exp" } else { "exp" }, &exponent)?;
    let curve = nn.with_scalar("add", &curve, -1.0)?;
    let (positive, curve) = (nn.unary("relu", x)?, nn.scale(&curve, alpha)?);
    nn.binary("add", &positive, &curve)
}

fn hard_sigmoid(nn: &mut Nn, x: &Value, alpha: f32, beta: f32) -> Result<Value> {
    let steps = [("mul", alpha), ("add", beta), ("max", 0.0), ("min", 1.0)];
    steps.into_iter().try_fold(x.clone(), |x, (function, scalar)| nn.with_scalar(function, &x, scalar))
}
