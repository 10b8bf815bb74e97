//! FloatQuant, which rounds to a small floating-point format.

use super::rounding::{MODES, Rounding, UNBOUNDED, nearest, stored};
use super::{checked, positive, span, unsupported, whole};
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{map, zip};
use crate::onnx::operator::Operator;
use crate::onnx::operators::linear::flag;
use crate::{Result, error};

/// The search for an exponent moves by at most this much at once, since float32 must hold 2 to that.
const MAX_STRIDE: f32 = 64.0;

pub fn operator() -> Operator {
    Operator::new("FloatQuant", "X / scale, rounded to a float of fewer bits, and scaled back.", &["X"])
        .constant::<Tensor>("scale", "The real value of 1.")
        .constant::<Tensor>("exponent_bitwidth", "From 0 to 8.")
        .constant::<Tensor>("mantissa_bitwidth", "From 0 to 23.")
        .constant::<Tensor>("exponent_bias", "The least normal number is 2 to the power 1 less this.")
        .constant::<Tensor>("max_val", "The greatest number, if that is less than the format's own.")
        .attr::<String>("rounding_mode", MODES)
        .attr::<i64>("saturation", "Whether greater numbers become the greatest; 1 by default.")
        .attr::<i64>("has_inf", "Whether they become infinite otherwise.")
        .attr::<i64>("has_nan", "Whether they become NaN, failing that.")
        .attr::<i64>("has_subnormal", "It changes nothing: there always are subnormal numbers.")
        .attr::<i64>("signed", "It changes nothing: there always is a sign.")
        .eval(|x, attrs| Format::read(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Format::read(x[0].shape(), attrs)?.lower(nn, &x[0]))
}

struct Format {
    scale: Tensor,
    /// The steps from one power of two to the next.
    steps: Tensor,
    least_normal: Tensor,
    greatest: Tensor,
    rounding: Rounding,
    /// What a number beyond the greatest is multiplied by, unless it saturates.
    overflow: Option<f32>,
}

impl Format {
    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let exponent = whole("exponent_bitwidth", x, attrs, [0.0, 8.0])?;
        let steps = map(&whole("mantissa_bitwidth", x, attrs, [0.0, 23.0])?, f64::exp2)?;
        let bias = whole("exponent_bias", x, attrs, [-126.0, 127.0])?;
        let stated = checked("max_val", x, attrs, "positive", |value| value > 0.0)?;
        let greatest = zip(&[exponent, steps.clone(), bias.clone(), stated], Elem::F32, |v| {
            ((2.0 - v[1].recip()) * (v[0].exp2() - 1.0 - v[2]).exp2()).min(v[3]).min(f32::MAX.into())
        })?;
        let overflow = match attrs.optional::<i64>("saturation")? {
            Some(0) if flag(attrs, "has_inf")? => Some(f32::INFINITY),
            Some(0) if flag(attrs, "has_nan")? => Some(f32::NAN),
            Some(0) => return Err(unsupported(error!("a format that does not saturate needs 'has_inf' or 'has_nan'"))),
            _ => None,
        };
        let (least_normal, rounding) = (map(&bias, |bias| (1.0 - bias).exp2())?, Rounding::read(attrs, "ROUND")?);
        Ok(Self { scale: positive("scale", x, attrs)?, steps, least_normal, greatest, rounding, overflow })
    }

    fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        let operands = [x, &self.scale, &self.steps, &self.least_normal, &self.greatest].map(Tensor::clone);
        zip(&operands, Elem::F32, |v| {
            let x = f64::from(v[0] as f32 / v[1] as f32);
            let step = x.abs().min(f32::MAX.into()).log2().floor().exp2().max(v[3]) / v[2];
            let rounded = f64::from(self.rounding.apply((x / step) as f32)) * step;
            let overflow = self.overflow.filter(|_| rounded.abs() > v[4]);
            overflow.map_or(rounded.clamp(-v[4], v[4]), |factor| rounded * f64::from(factor)) * v[1]
        })
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let x = nn.with_tensor("div", x, &self.scale)?;
        let power = self.lower_power(nn, &x)?;
        let steps = nn.binary("div", &x, &power).and_then(|share| nn.with_tensor("mul", &share, &self.steps))?;
        let steps = self.rounding.lower(nn, &steps, UNBOUNDED)?;
        let rounded = nn.with_tensor("div", &steps, &self.steps).and_then(|share| nn.binary("mul", &share, &power))?;
        let y = nn.with_tensor("min", &rounded, &self.greatest)?;
        let mut y = nn.with_tensor("max", &y, &map(&self.greatest, |greatest| -greatest)?)?;
        if let Some(factor) = self.overflow {
            let (size, greatest) = (nn.unary("abs", &rounded)?, nn.constant(self.greatest.clone())?);
            let (is_beyond, beyond) = (nn.binary("less", &greatest, &size)?, nn.scale(&rounded, factor)?);
            y = nn.choose(&is_beyond, &beyond, &y)?;
        } else if let Some((finest, bounds)) = self.grid() {
            let integers = nn.divide(&y, finest).and_then(|steps| nearest(nn, &steps, bounds))?;
            y = nn.scale(&integers, finest)?;
        }
        nn.with_tensor("mul", &y, &self.scale)
    }

    /// The finest step and the bounds in such steps, if all the format's numbers are integers of 16 bits in it.
    fn grid(&self) -> Option<(f32, [f32; 2])> {
        let [Ok([least]), Ok([steps]), Ok([greatest])] =
            [&self.least_normal, &self.steps, &self.greatest].map(Tensor::floats)
        else {
            return None;
        };
        let (finest, most) = (least / steps, greatest / least * steps);
        let is_narrow = stored(finest, [-most, most])?.storage() != Elem::I32;
        (is_narrow && most.fract() == 0.0).then_some((finest, [-most, most]))
    }

    /// The greatest power of two within the size of `x`, by bisection from the least normal number to beyond the greatest.
    fn lower_power(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let ends = [self.greatest.clone(), self.least_normal.clone()];
        let mut doublings = span(&zip(&ends, Elem::F32, |v| (v[0] / v[1]).log2().floor() + 1.0)?)?[1];
        let size = nn.unary("abs", x).and_then(|size| nn.with_scalar("min", &size, f32::MAX))?;
        let mut power = nn.constant(self.least_normal.clone())?;
        while doublings > 0.0 {
            let stride = (doublings / 2.0).ceil().min(MAX_STRIDE);
            let greater = nn.scale(&power, stride.exp2())?;
            let within = nn.binary("less_equal", &greater, &size)?;
            power = nn.binary("when", &within, &greater).and_then(|taken| nn.binary("max", &power, &taken))?;
            doublings -= stride;
        }
        Ok(power)
    }
}
