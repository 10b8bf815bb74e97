//! The post-transforms of scores.

use std::f32::consts::PI;

use crate::ir::Value;
use crate::onnx::lowering::Nn;
use crate::{Result, attrs};

/// SOFTMAX_ZERO takes a score of up to this size for zero.
const NEGLIGIBLE: f32 = 1e-7;
/// The constant of Winitzki's approximation to the inverse error function, by which ONNX Runtime computes PROBIT.
const WINITZKI: f32 = 0.147;
/// Below the logarithm of any positive float32.
const LEAST_LOGARITHM: f32 = -104.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    None,
    Softmax,
    Logistic,
    SoftmaxZero,
    Probit,
}

impl Transform {
    /// In the order of TreeEnsemble's numbers.
    pub const ALL: [(&str, Self); 5] = [
        ("NONE", Self::None),
        ("SOFTMAX", Self::Softmax),
        ("LOGISTIC", Self::Logistic),
        ("SOFTMAX_ZERO", Self::SoftmaxZero),
        ("PROBIT", Self::Probit),
    ];

    pub fn apply(self, scores: &[f32]) -> Vec<f64> {
        let values = scores.iter().map(|&score| f64::from(score));
        match self {
            Self::None => values.collect(),
            Self::Logistic => values.map(|value| 1.0 / (1.0 + (-value).exp())).collect(),
            Self::Probit => values.map(probit).collect(),
            Self::Softmax | Self::SoftmaxZero => {
                let peak = values.clone().fold(f64::NEG_INFINITY, f64::max);
                let counts = |value: f64| self == Self::Softmax || value.abs() > NEGLIGIBLE.into();
                let powers = values.map(|value| if counts(value) { (value - peak).exp() } else { 0.0 });
                let sum: f64 = powers.clone().sum();
                powers.map(|power| power / sum).collect()
            }
        }
    }

    /// For scores of shape [rows, targets].
    pub fn lower(self, nn: &mut Nn, scores: &Value) -> Result<Value> {
        match self {
            Self::None => Ok(scores.clone()),
            Self::Logistic => nn.unary("sigmoid", scores),
            Self::Softmax => nn.op("softmax", &[scores], attrs! { axis = 1usize }),
            Self::Probit => lower_probit(nn, scores),
            Self::SoftmaxZero => {
                let (peak, sizes) = (nn.reduce("max", scores, &[1])?, nn.unary("abs", scores)?);
                let (shifted, counts) = (nn.binary("sub", scores, &peak)?, nn.exceeds(&sizes, NEGLIGIBLE)?);
                let powers = nn.unary("exp", &shifted)?;
                let powers = nn.binary("mul", &powers, &counts)?;
                let sum = nn.reduce("add", &powers, &[1])?;
                nn.binary("div", &powers, &sum)
            }
        }
    }
}

fn probit(p: f64) -> f64 {
    let (log, a) = ((4.0 * p * (1.0 - p)).ln(), f64::from(WINITZKI));
    let v = 2.0 / (f64::from(PI) * a) + log / 2.0;
    (2.0 * ((v * v - log / a).sqrt() - v).abs()).sqrt().copysign(p - 0.5)
}

/// sqrt(v^2 + w) - v is written w / (sqrt(v^2 + w) + v), which does not cancel around p = 1/2.
fn lower_probit(nn: &mut Nn, p: &Value) -> Result<Value> {
    let (scaled, rest) = (nn.scale(p, -4.0)?, nn.with_scalar("sub", p, 1.0)?);
    let product = nn.binary("mul", &scaled, &rest)?;
    let log = nn.unary("log", &product)?;
    let log = nn.with_scalar("min", &log, 0.0)?;
    // The infinities for 0 and 1 are split off and added last, as a target's exp may saturate.
    let finite = nn.with_scalar("max", &log, LEAST_LOGARITHM)?;
    let excess = nn.binary("sub", &finite, &log)?;
    let (half, w) = (nn.scale(&finite, 0.5)?, nn.scale(&finite, -1.0 / WINITZKI)?);
    let v = nn.with_scalar("add", &half, 2.0 / (PI * WINITZKI))?;
    let square = nn.binary("mul", &v, &v)?;
    let sum = nn.binary("add", &square, &w)?;
    let root = nn.power(&sum, 0.5)?;
    let (dividend, divisor) = (nn.scale(&finite, -2.0 / WINITZKI)?, nn.binary("add", &root, &v)?);
    let square = nn.binary("div", &dividend, &divisor)?;
    let (size, upper) = (nn.power(&square, 0.5)?, nn.exceeds(p, 0.5)?);
    let size = nn.binary("add", &size, &excess)?;
    let sign = nn.affine(&upper, &[2.0], &[-1.0])?;
    nn.binary("mul", &size, &sign)
}
