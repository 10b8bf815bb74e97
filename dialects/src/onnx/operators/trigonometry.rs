//! Circular and hyperbolic functions, spelt out in `nn` arithmetic.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2};

use crate::Result;
use crate::ir::Value;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::map;
use crate::onnx::operator::Operator;

/// Pi in parts, the first two so short that their products with a count of half turns up to 2^12 are exact.
const PI_PARTS: [f32; 3] = [3.140_625, 9.675_026e-4, 1.509_958e-7];
/// Beyond this, not even the product with the first part is exact, so the result is NaN.
const MAX_ANGLE: f32 = 1e5;
/// Taylor's series of sin(r) / r in r^2, lowest power first, which is enough for |r| <= pi / 2.
const SINE: [f32; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
/// atan(r) / r in r^2 for |r| <= 1: Abramowitz and Stegun, formula 4.4.49.
const ARCTANGENT: [f32; 9] = [
    1.0,
    -0.333_331_45,
    0.199_935_51,
    -0.142_089,
    0.106_562_64,
    -0.075_289_64,
    0.042_909_615,
    -0.016_165_737,
    0.002_866_225_7,
];

pub fn operators() -> Vec<Operator> {
    vec![
        function("Sin", "The sine of X.", f64::sin).nn(|nn, x, _| sine(nn, &x[0], 0.0)),
        function("Cos", "The cosine of X.", f64::cos).nn(|nn, x, _| sine(nn, &x[0], 0.5)),
        function("Tan", "The tangent of X.", f64::tan).nn(|nn, x, _| {
            let (sine, cosine) = (sine(nn, &x[0], 0.0)?, sine(nn, &x[0], 0.5)?);
            nn.binary("div", &sine, &cosine)
        }),
        function("Atan", "The arctangent of X.", f64::atan).nn(|nn, x, _| arctangent(nn, &x[0])),
        function("Cosh", "The hyperbolic cosine of X.", f64::cosh).nn(|nn, x, _| hyperbolic_cosine(nn, &x[0])),
        // The difference of two exponentials would lose a small X.
        function("Sinh", "The hyperbolic sine of X.", f64::sinh).nn(|nn, x, _| {
            let (cosine, tangent) = (hyperbolic_cosine(nn, &x[0])?, nn.unary("tanh", &x[0])?);
            nn.binary("mul", &cosine, &tangent)
        }),
        function("Asin", "The arcsine of X.", f64::asin),
        function("Acos", "The arccosine of X.", f64::acos),
        function("Asinh", "The inverse hyperbolic sine of X.", f64::asinh),
        function("Acosh", "The inverse hyperbolic cosine of X.", f64::acosh),
        function("Atanh", "The inverse hyperbolic tangent of X.", f64::atanh),
    ]
}

fn function(name: &'static str, summary: &str, apply: fn(f64) -> f64) -> Operator {
    Operator::new(name, summary, &["X"]).eval(move |x, _| map(&x[0], apply))
}

/// x times a polynomial in its square.
fn odd_polynomial(nn: &mut Nn, x: &Value, coefficients: &[f32]) -> Result<Value> {
    let (square, (lower, highest)) = (nn.binary("mul", x, x)?, coefficients.split_at(coefficients.len() - 1));
    let mut sum = nn.scalar(highest[0])?;
    for &coefficient in lower.iter().rev() {
        let product = nn.binary("mul", &square, &sum)?;
        sum = nn.with_scalar("add", &product, coefficient)?;
    }
    nn.binary("mul", x, &sum)
}

/// sin(x + phase * pi), from the nearest zero of that function.
fn sine(nn: &mut Nn, x: &Value, phase: f32) -> Result<Value> {
    let turns = nn.affine(x, &[FRAC_1_PI], &[phase])?;
    let turns = nn.unary("round", &turns)?;
    let (zero, mut rest) = (nn.affine(&turns, &[], &[-phase])?, x.clone());
    for part in PI_PARTS {
        let step = nn.scale(&zero, part)?;
        rest = nn.binary("sub", &rest, &step)?;
    }
    let too_large = nn.unary("abs", x).and_then(|size| nn.exceeds(&size, MAX_ANGLE))?;
    let undefined = nn.with_scalar("when", &too_large, f32::NAN)?;
    let half = nn.scale(&turns, 0.5)?;
    let whole = nn.unary("round", &half)?;
    let odd = nn.binary("sub", &half, &whole).and_then(|difference| nn.unary("abs", &difference))?;
    let (sign, size) = (nn.affine(&odd, &[-4.0], &[1.0])?, odd_polynomial(nn, &rest, &SINE)?);
    let sign = nn.binary("add", &sign, &undefined)?;
    nn.binary("mul", &size, &sign)
}

fn arctangent(nn: &mut Nn, x: &Value) -> Result<Value> {
    let size = nn.unary("abs", x)?;
    let inverse = nn.unary("recip", &size)?;
    let small = nn.binary("min", &size, &inverse)?;
    let (angle, steep) = (odd_polynomial(nn, &small, &ARCTANGENT)?, nn.exceeds(&size, 1.0)?);
    let complement = nn.affine(&angle, &[-1.0], &[FRAC_PI_2])?;
    let (angle, sign) = (nn.choose(&steep, &complement, &angle)?, nn.sign(x)?);
    nn.binary("mul", &angle, &sign)
}

/// From exp(|x| / 2), since exp(|x|) overflows before the result does.
fn hyperbolic_cosine(nn: &mut Nn, x: &Value) -> Result<Value> {
    let half = nn.unary("abs", x).and_then(|size| nn.scale(&size, 0.5))?;
    let root = nn.unary("bounded_exp", &half)?;
    let rising = nn.scale(&root, 0.5).and_then(|halved| nn.binary("mul", &halved, &root))?;
    let falling = nn.unary("recip", &rising).and_then(|inverse| nn.scale(&inverse, 0.25))?;
    nn.binary("add", &rising, &falling)
}
