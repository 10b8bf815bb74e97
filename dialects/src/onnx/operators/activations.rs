//! Activations. Their rules are in `rewrites/rules/onnx/activations.rules`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::arithmetic::greater;
use super::functions::{function, with_parameters};
use super::trees::choice;
use crate::ir::{Attrs, Elem, shape};
use crate::onnx::numbers::{map, zip};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, elementwise};
use crate::{Result, ensure};

const APPROXIMATE: &str = "\"none\", the default, or \"tanh\".";

pub fn operators() -> Vec<Operator> {
    vec![
        function("Relu", "max(X, 0).", |x| greater(x, 0.0)).on_integers(OnIntegers::Moves),
        function("Sigmoid", "1 / (1 + exp(-X)).", sigmoid),
        function("Tanh", "The hyperbolic tangent of X.", f64::tanh),
        function("Softplus", "log(1 + exp(X)).", softplus),
        function("Softsign", "X / (1 + |X|).", |x| x / (1.0 + x.abs())),
        function("Mish", "X * Tanh(Softplus(X)).", |x| x * softplus(x).tanh()),
        function("HardSwish", "X times X / 6 + 0.5 held between 0 and 1.", |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
        with_parameters(
            ("LeakyRelu", "X where it is positive, else alpha * X."),
            [("alpha", 0.01, "0.01 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * x } else { x },
        ),
        with_parameters(
            ("Elu", "X where it is positive, else alpha * (exp(X) - 1)."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * x.exp_m1() } else { x },
        ),
        with_parameters(
            ("Selu", "gamma * Elu(X)."),
            [("alpha", 1.673_263_2, "1.6732632 by default."), ("gamma", 1.050_701, "1.050701 by default.")],
            |x, [alpha, gamma]| gamma * if x < 0.0 { alpha * x.exp_m1() } else { x },
        ),
        with_parameters(
            ("Celu", "X where it is positive, else alpha * (exp(X / alpha) - 1)."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x < 0.0 { alpha * (x / alpha).exp_m1() } else { x },
        )
        .by_rule(|x, attrs| {
            ensure!(attrs.get::<f32>("alpha")? != 0.0, "'alpha' cannot be 0");
            elementwise(x, attrs)
        }),
        with_parameters(
            ("ThresholdedRelu", "X where it exceeds alpha, else 0."),
            [("alpha", 1.0, "1 by default.")],
            |x, [alpha]| if x > alpha { x } else { 0.0 },
        ),
        with_parameters(
            ("Shrink", "X moved towards 0 by bias, or 0 if it is within lambd of that."),
            [("bias", 0.0, "0 by default."), ("lambd", 0.5, "0.5 by default.")],
            |x, [bias, limit]| match x {
                _ if x < -limit => x + bias,
                _ if x > limit => x - bias,
                _ => 0.0,
            },
        ),
        with_parameters(
            ("HardSigmoid", "alpha * X + beta, held between 0 and 1."),
            [("alpha", 0.2, "0.2 by default."), ("beta", 0.5, "0.5 by default.")],
            |x, [alpha, beta]| (alpha * x + beta).clamp(0.0, 1.0),
        ),
        with_parameters(("Swish", "X * Sigmoid(alpha * X)."), [("alpha", 1.0, "1 by default.")], |x, [alpha]| {
            x * sigmoid(alpha * x)
        }),
        Operator::new("PRelu", "X where it is positive, else slope * X.", &["X", "slope"])
            .eval(|x, attrs| {
                let slope = x[1].reshaped(&slope_shape(x[0].shape(), x[1].shape(), attrs)?)?;
                zip(&[x[0].clone(), slope], x[0].elem(), |v| if v[0] < 0.0 { v[0] * v[1] } else { v[0] })
            })
            .by_rule(|x, attrs| slope_shape(x[0], x[1], attrs).map(|_| x[0].to_vec())),
        Operator::new("Gelu", "X times the normal distribution's probability below X.", &["X"])
            .attr_or("approximate", "none".to_owned(), APPROXIMATE)
            .eval(|x, attrs| map(&x[0], gelu(attrs)?))
            .by_rule(|x, attrs| gelu(attrs).and_then(|_| elementwise(x, attrs))),
        Operator::new("GeGLU", "Gelu(A) * B.", &["A", "B"])
            .attr_or("approximate", "none".to_owned(), APPROXIMATE)
            .eval(|x, attrs| gelu(attrs).and_then(|gelu| zip(x, Elem::F32, |v| gelu(v[0]) * v[1])))
            .by_rule(|x, attrs| gelu(attrs).and_then(|_| gated_shape(x, attrs))),
        Operator::new("SwiGLU", "Swish(A) * B.", &["A", "B"])
            .attr_or("alpha", 1f32, "As for Swish.")
            .eval(|x, attrs| {
                let alpha = f64::from(attrs.get::<f32>("alpha")?);
                zip(x, Elem::F32, |v| v[0] * sigmoid(alpha * v[0]) * v[1])
            })
            .by_rule(gated_shape),
    ]
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    greater(x, 0.0) + (-x.abs()).exp().ln_1p()
}

fn gelu(attrs: &Attrs) -> Result<fn(f64) -> f64> {
    let exact: fn(f64) -> f64 = |x| 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2);
    let by_tanh = |x: f64| 0.5 * x * (1.0 + (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x.powi(3))).tanh());
    choice(attrs, "approximate", "none", &[("none", exact), ("tanh", by_tanh)])
}

fn gated_shape(x: &[&[usize]], _: &Attrs) -> Result<Vec<usize>> {
    ensure!(x[0] == x[1], "the shapes of A {:?} and B {:?} differ", x[0], x[1]);
    Ok(x[0].to_vec())
}

/// Before opset 7, a list of slopes runs along the channels.
fn slope_shape(x: &[usize], slope: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let by_channel = attrs.get::<i64>(OPSET)? < 7 && slope.len() == 1 && x.len() > 2;
    let shape = [slope, &vec![1; if by_channel { x.len() - 2 } else { 0 }]].concat();
    shape::broadcast_strides(&shape, x).map(|_| shape)
}
