//! Pow.

use itertools::Itertools;

use crate::ir::{Attrs, Code, Elem, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{numbers, tensor, zip};
use crate::onnx::operator::Operator;
use crate::{Result, bail, error};

/// The largest exponent that is multiplied out.
const MAX_EXPONENT: f64 = 64.0;

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Pow", "X to the power Y.", &["X"])
            .operand_or_constant("Y", "The exponent, if it is constant.")
            .attr_in::<i64>(0..7, "broadcast", "Whether Y may be smaller than X. It always may.")
            .eval(|x, attrs| {
                let exponent = x.get(1).cloned().map_or_else(|| attrs.get("Y"), Ok)?;
                zip(&[x[0].clone(), exponent], x[0].elem(), |v| v[0].powf(v[1]))
            })
            .nn(lower),
    ]
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    if x[0].ty().elem() != Elem::F32 {
        return Err(error!("the base must be a float, not {}", x[0].ty()).code(Code::UnsupportedOp));
    }
    let exponents = match (x.get(1), attrs.optional::<Tensor>("Y")?) {
        (Some(exponent), _) => return any_power(nn, &x[0], exponent),
        (None, Some(exponents)) => exponents,
        (None, None) => bail!("input 'Y' is missing"),
    };
    let (values, shape) = (numbers(&exponents), shape::broadcast(x[0].shape(), exponents.shape())?);
    let power = match values.iter().copied().all_equal_value() {
        Ok(exponent) if exponent.is_finite() => nn.fixed_power(&x[0], exponent)?,
        _ => {
            let exponents = nn.constant(tensor(exponents.shape(), Elem::F32, values)?)?;
            any_power(nn, &x[0], &exponents)?
        }
    };
    nn.broadcast(&power, &shape)
}

impl Nn<'_, '_> {
    /// Small multiples of a half take products and a square root, and no logarithm.
    pub fn fixed_power(&mut self, x: &Value, exponent: f64) -> Result<Value> {
        if exponent == 0.0 {
            let one = self.scalar(1.0)?;
            return self.broadcast(&one, x.shape());
        }
        if (2.0 * exponent).fract() != 0.0 || exponent.abs() > MAX_EXPONENT {
            if exponent.fract() != 0.0 {
                // The logarithm of a negative base is NaN, as the power should be.
                return self.power(x, exponent as f32);
            }
            let exponent = self.scalar(exponent as f32)?;
            return any_power(self, x, &exponent);
        }
        let (base, times) = match (exponent.fract() == 0.0, exponent < 0.0) {
            (true, false) => (x.clone(), exponent),
            (false, false) => (self.unary("sqrt", x)?, 2.0 * exponent),
            (_, true) => return self.fixed_power(x, -exponent).and_then(|power| self.unary("recip", &power)),
        };
        let (times, mut result) = (times as u32, base.clone());
        for bit in (0..times.ilog2()).rev() {
            result = self.binary("mul", &result, &result)?;
            if times >> bit & 1 == 1 {
                result = self.binary("mul", &result, &base)?;
            }
        }
        Ok(result)
    }
}

/// exp(y log |x|), with the sign and the special cases of C's `pow`.
fn any_power(nn: &mut Nn, x: &Value, y: &Value) -> Result<Value> {
    let size = nn.unary("abs", x)?;
    let log = nn.unary("log", &size)?;
    // If either factor is 0 the power is 1, even if the other is infinite.
    let (flat, unit) = (nn.is_zero(y)?, nn.is_zero(&log)?);
    let (trivial, product) = (nn.binary("max", &flat, &unit)?, nn.binary("mul", y, &log)?);
    let product = nn.binary("unless", &trivial, &product)?;
    let magnitude = nn.unary("exp", &product)?;

    let half = nn.scale(y, 0.5)?;
    let (fractional, odd) = (has_fraction(nn, y)?, has_fraction(nn, &half)?);
    let (sign, undefined) = (nn.affine(&odd, &[-2.0], &[1.0])?, nn.scalar(f32::NAN)?);
    let (sign, negative) = (nn.choose(&fractional, &undefined, &sign)?, nn.with_scalar("less", x, 0.0)?);
    let one = nn.scalar(1.0)?;
    let sign = nn.choose(&negative, &sign, &one)?;
    nn.binary("mul", &magnitude, &sign)
}

fn has_fraction(nn: &mut Nn, x: &Value) -> Result<Value> {
    let nearest = nn.unary("round", x)?;
    let rest = nn.binary("sub", x, &nearest)?;
    let distance = nn.unary("abs", &rest)?;
    nn.exceeds(&distance, 0.0)
}
