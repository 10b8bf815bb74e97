//! Transcendental functions as short polynomials. Chains of dependent operations are kept shallow, since a lone
//! vector waits for each in turn.
//!
//! `docs/arithmetic.md` states the error bounds. The methods are these:
//!
//! - **Exp.** Range reduction and a polynomial of degree 5.
//! - **Log.** A polynomial of degree 9.
//! - **Sqrt.** A guess from the bits, and one polynomial correction.
//! - **Div.** A reciprocal and a product.
//! - **Round.** An addition that pushes the fraction out.
//! - **Pow, to a multiple of 1/2.** Products, and at most one root.
//! - **Pow, to any other.** Exp and Log.
//! - **Sigmoid.** Exp and a reciprocal.
//! - **Tanh.** exp(2x) - 1 and a reciprocal.
//! - **Erf.** A quotient of polynomials.
//! - **Softplus.** Exp and a polynomial for log(1 + u).
//! - **Softsign.** A reciprocal.
//! - **Elu.** Exp.
//! - **Celu.** Exp.
//! - **Selu.** Exp.
//! - **Gelu.** Erf.
//! - **Gelu, by tanh.** Sigmoid.
//! - **Swish.** Sigmoid.
//! - **Mish.** Exp and a reciprocal.
//! - **Softmax.** Exp, after the maximum is taken off.
//! - **LogSoftmax.** Exp and Log.
//! - **Sin.** Reduction to half a turn, and a polynomial of degree 11.
//! - **Tan.** Sin over Cos.
//! - **Atan.** A reciprocal and a polynomial of degree 17.
//! - **Cosh.** The square of exp(x / 2), and a reciprocal.
//! - **Sinh.** Cosh times Tanh.
//!
//! Cos works as Sin does, and 1 / Sqrt as Sqrt does. Softmax and Elu never take the exponential of a large number, so
//! they use the shorter `bounded_exp`. `exact_div` needs only the first 15 bits of the hardware's reciprocal.

mod choices;
mod quotients;
mod special;

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Registry, Tensor, Value, convert_region};
use gaia_dialects::{Result, attrs, kernel};

use choices::Choices;
use quotients::Divisors;

/// Adding this rounds a small number to an integer, which is then in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;
const EXPONENT_BIAS: f32 = 127.0;
const MANTISSA_BITS: i64 = 23;
/// ln 2 in two parts, the first so short that its product with an exponent is exact.
const LN_2_HIGH: f32 = 0.693_359_4;
const LN_2_LOW: f32 = -2.121_944_4e-4;
/// At minus this, the bits of 2^round(x / ln 2) are those of 0. Up to it, they are those of a finite number.
const EXP_LIMIT: f32 = 88.0;
/// Beyond this, e^x has vanished or overflowed.
const EXP_RANGE: [f32; 2] = [-104.0, 89.0];
/// Beyond this, tanh rounds to 1.
const TANH_LIMIT: f32 = 10.0;
/// Minimax fits, lowest power first: (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2, and (ln(1 + f) - f) / f^2 for
/// 1 + f from sqrt(1/2) to sqrt(2).
const EXP_TAIL: [f32; 4] = [0.499_992_3, 0.166_671_16, 0.041_890_275, 0.008_312_507_5];
const LOG_TAIL: [f32; 8] =
    [-0.499_999_9, 0.333_339_5, -0.250_017_64, 0.199_620_25, -0.165_702_63, 0.149_182_65, -0.143_096_28, 0.087_367_26];

pub fn expand_math(function: &mut Op, registry: &Registry) -> Result<()> {
    super::programs(function).try_for_each(|body| expand(body, registry))
}

pub(super) fn expand(region: &mut Region, registry: &Registry) -> Result<()> {
    let (mut choices, mut divisors) = (Choices::default(), Divisors::default());
    convert_region(region, registry, |op, builder| {
        op.regions.iter_mut().try_for_each(|nested| expand(nested, registry))?;
        divisors.record(op)?;
        let Some(x) = op.operands.first() else { return Ok(None) };
        let mut math = Math { builder, lanes: x.ty().count(), choices: &mut choices, divisors: &divisors };
        let result = match &*op.name {
            "kernel.exp" => math.exp(x)?,
            "kernel.bounded_exp" => math.exponentials(x, 1.0, [-EXP_LIMIT, EXP_LIMIT], [0.0]).map(|[power]| power)?,
            "kernel.log" => math.log(x)?,
            "kernel.sigmoid" => math.sigmoid(x)?,
            "kernel.tanh" => math.tanh(x)?,
            "kernel.div" => math.quotient(x, &op.operands[1])?,
            "kernel.exact_div" => math.exact_quotient(x, &op.operands[1])?,
            "kernel.exact_sqrt" => math.exact_sqrt(x)?,
            "kernel.less" => math.truth(x, "lt", &op.operands[1])?,
            "kernel.less_equal" => math.truth(&op.operands[1], "ge", x)?,
            "kernel.when" => math.branch(x, true, &op.operands[1])?,
            "kernel.unless" => math.branch(x, false, &op.operands[1])?,
            "kernel.add" => return Ok(math.join(x, &op.operands[1])?.map(|joined| vec![joined])),
            "kernel.round" => math.round(x)?,
            "kernel.sqrt" => math.sqrt(x)?,
            "kernel.rsqrt" => math.rsqrt(x)?,
            "kernel.erf" => math.erf(x)?,
            "kernel.softplus" => math.softplus(x)?,
            _ => return Ok(None),
        };
        Ok(Some(vec![result]))
    })
}

struct Math<'a, 'r> {
    builder: &'a mut Builder<'r>,
    lanes: usize,
    choices: &'a mut Choices,
    divisors: &'a Divisors,
}

impl Math<'_, '_> {
    fn with(&mut self, name: &str, operands: &[&Value], attrs: Attrs) -> Result<Value> {
        let operands: Vec<_> = operands.iter().copied().cloned().collect();
        self.builder.value(format!("kernel.{name}"), &operands, attrs)
    }

    fn op(&mut self, name: &str, operands: &[&Value]) -> Result<Value> {
        self.with(name, operands, attrs!())
    }

    fn splat(&mut self, value: f32) -> Result<Value> {
        self.builder.value(kernel::CONSTANT, &[], attrs! { value = Tensor::splat(&[self.lanes], value)? })
    }

    /// An op on a vector and a number.
    fn by(&mut self, name: &str, x: &Value, number: f32) -> Result<Value> {
        let number = self.splat(number)?;
        self.op(name, &[x, &number])
    }

    fn bits(&mut self, bits: u32) -> Result<Value> {
        let value = Tensor::from_ints(&[self.lanes], Elem::I32, vec![bits.into(); self.lanes])?;
        self.builder.value(kernel::CONSTANT, &[], attrs! { value = value })
    }

    /// An integer op on a vector and the bits of a number.
    fn by_bits(&mut self, name: &str, x: &Value, number: f32) -> Result<Value> {
        let bits = self.bits(number.to_bits())?;
        self.op(name, &[x, &bits])
    }

    fn shift(&mut self, x: &Value, by: i64) -> Result<Value> {
        self.with("shift", &[x], attrs! { by = by })
    }

    fn clamp(&mut self, x: &Value, [low, high]: [f32; 2]) -> Result<Value> {
        let x = self.by("max", x, low)?;
        self.by("min", &x, high)
    }

    /// sum + a * b
    fn add_product(&mut self, sum: &Value, a: &Value, b: &Value) -> Result<Value> {
        let product = self.op("mul", &[a, b])?;
        self.op("add", &[sum, &product])
    }

    fn add_multiple(&mut self, sum: &Value, x: &Value, factor: f32) -> Result<Value> {
        let factor = self.splat(factor)?;
        self.add_product(sum, x, &factor)
    }

    /// For a `b` whose reciprocal is not subnormal.
    fn divide(&mut self, a: &Value, b: &Value) -> Result<Value> {
        let inverse = self.op("recip", &[b])?;
        self.op("mul", &[a, &inverse])
    }

    /// By Estrin's scheme, from x, its square and an even number of coefficients, lowest power first.
    fn polynomial(&mut self, x: &Value, square: &Value, coefficients: &[f32]) -> Result<Value> {
        let mut terms = Vec::new();
        for pair in coefficients.chunks(2) {
            let low = self.splat(pair[0])?;
            terms.push(self.add_multiple(&low, x, pair[1])?);
        }
        let mut power = square.clone();
        while terms.len() > 1 {
            let join = |pair: &[Value]| match pair {
                [low, high] => self.add_product(low, high, &power),
                _ => Ok(pair[0].clone()),
            };
            terms = terms.chunks(2).map(join).collect::<Result<_>>()?;
            if terms.len() > 1 {
                power = self.op("mul", &[&power, &power])?;
            }
        }
        Ok(terms.swap_remove(0))
    }

    /// x + x^2 * tail(x)
    fn series(&mut self, x: &Value, tail: &[f32]) -> Result<Value> {
        let square = self.op("mul", &[x, x])?;
        let tail = self.polynomial(x, &square, tail)?;
        self.add_product(x, &tail, &square)
    }

    /// For x clamped to a range, the integer n + bias and the small r with which e^(factor * x) is 2^n e^(factor * r).
    fn reduce(&mut self, x: &Value, factor: f32, range: [f32; 2], bias: f32) -> Result<(Value, Value)> {
        let x = self.clamp(x, range)?;
        let rounder = self.splat(ROUNDER + bias)?;
        let rounded = self.add_multiple(&rounder, &x, factor * LOG2_E)?;
        let exponent = self.op("sub", &[&rounded, &rounder])?;
        let rest = self.add_multiple(&x, &exponent, -LN_2_HIGH / factor)?;
        let rest = self.add_multiple(&rest, &exponent, -LN_2_LOW / factor)?;
        let bits = self.op("bitcast", &[&rounded])?;
        Ok((self.by_bits("isub", &bits, ROUNDER)?, rest))
    }

    /// e^(factor * x) plus each offset, for x clamped to a range. An offset goes to the power of two before the series
    /// does, so that e^x - 1 loses nothing for small x.
    fn exponentials<const N: usize>(
        &mut self,
        x: &Value,
        factor: f32,
        range: [f32; 2],
        offsets: [f32; N],
    ) -> Result<[Value; N]> {
        let (biased, rest) = self.reduce(x, factor, range, EXPONENT_BIAS)?;
        let bits = self.shift(&biased, MANTISSA_BITS)?;
        let scale = self.op("bitcast", &[&bits])?;
        let slope = if factor == 1.0 { scale.clone() } else { self.by("mul", &scale, factor)? };
        let tail: Vec<_> = (1..).zip(EXP_TAIL).map(|(power, coefficient)| coefficient * factor.powi(power)).collect();
        let square = self.op("mul", &[&rest, &rest])?;
        let tail = self.polynomial(&rest, &square, &tail)?;
        let curve = self.op("mul", &[&slope, &square])?;
        let mut sums = offsets.map(|_| scale.clone());
        for (sum, offset) in sums.iter_mut().zip(offsets) {
            let start = if offset == 0.0 { scale.clone() } else { self.by("add", &scale, offset)? };
            let line = self.add_product(&start, &slope, &rest)?;
            *sum = self.add_product(&line, &tail, &curve)?;
        }
        Ok(sums)
    }

    /// The power of two comes in two factors, so that only the last product can overflow or vanish.
    fn exp(&mut self, x: &Value) -> Result<Value> {
        let (exponent, rest) = self.reduce(x, 1.0, EXP_RANGE, 0.0)?;
        let ([first, second], series) = (self.powers_of_two(&exponent)?, self.series(&rest, &EXP_TAIL)?);
        self.add_product(&first, &first, &series).and_then(|partly| self.op("mul", &[&partly, &second]))
    }

    /// At the limit, the reciprocal is subnormal and so is flushed to 0.
    fn sigmoid(&mut self, x: &Value) -> Result<Value> {
        let [denominator] = self.exponentials(x, -1.0, [-EXP_LIMIT, EXP_LIMIT], [1.0])?;
        self.op("recip", &[&denominator])
    }

    /// (e^2x - 1) / (e^2x + 1)
    fn tanh(&mut self, x: &Value) -> Result<Value> {
        let [denominator, numerator] = self.exponentials(x, 2.0, [-TANH_LIMIT, TANH_LIMIT], [1.0, -1.0])?;
        self.divide(&numerator, &denominator)
    }

    fn choose(&mut self, x: &Value, predicate: &str, limit: f32, then: &Value, otherwise: &Value) -> Result<Value> {
        let limit = self.splat(limit)?;
        let mask = self.with("compare", &[x, &limit], attrs! { predicate = predicate })?;
        self.op("select", &[&mask, then, otherwise])
    }

    /// `ordinary` for a normal positive x, `at_zero` for 0 and subnormal numbers, NaN for negative ones, and `beyond`
    /// for infinity and NaN.
    fn within_domain(&mut self, x: &Value, ordinary: &Value, at_zero: &Value, beyond: &Value) -> Result<Value> {
        let undefined = self.splat(f32::NAN)?;
        let small = self.choose(x, "ge", 0.0, at_zero, &undefined)?;
        let large = self.choose(x, "lt", f32::INFINITY, ordinary, beyond)?;
        self.choose(x, "lt", f32::MIN_POSITIVE, &small, &large)
    }

    fn log(&mut self, x: &Value) -> Result<Value> {
        let normal = self.by("max", x, f32::MIN_POSITIVE)?;
        let bits = self.op("bitcast", &[&normal])?;
        let shifted = self.by_bits("isub", &bits, FRAC_1_SQRT_2)?;
        let exponent = self.shift(&shifted, -MANTISSA_BITS)?;
        let scale = self.shift(&exponent, MANTISSA_BITS)?;
        let mantissa = self.op("isub", &[&bits, &scale])?;
        let mantissa = self.op("bitcast", &[&mantissa])?;
        let fraction = self.by("sub", &mantissa, 1.0)?;
        let exponent = self.by_bits("iadd", &exponent, ROUNDER)?;
        let exponent = self.op("bitcast", &[&exponent])?;
        let exponent = self.by("sub", &exponent, ROUNDER)?;
        let series = self.series(&fraction, &LOG_TAIL)?;
        let logarithm = self.add_multiple(&series, &exponent, LN_2)?;
        let lowest = self.splat(f32::NEG_INFINITY)?;
        self.within_domain(x, &logarithm, &lowest, x)
    }
}
