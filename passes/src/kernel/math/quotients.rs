//! Quotients over the whole range of floats, and correctly rounded quotients and square roots.
//!
//! The float unit has no fused multiply-add. So the correctly rounded forms find their result in two digits of 12 bits,
//! whose products are exact, and an exact remainder then settles the last bit. They work on mantissas, so that no step
//! overflows or is flushed, and need only 15 good bits of the hardware's reciprocal.

use gaia_dialects::elementwise::is_power_of_two;
use gaia_dialects::ir::{Op, Value, ValueMap};
use gaia_dialects::{Result, attrs, kernel};
use itertools::Itertools;

use super::{MANTISSA_BITS, Math};

/// The distance between floats from 1 to 2.
const ULP: f32 = f32::EPSILON;
/// Adding and subtracting these rounds a small number to a multiple of 2^-11, and of [`ULP`].
const HIGH_DIGIT: f32 = 6144.0;
const LOW_DIGIT: f32 = 1.5;
/// The reciprocal of a larger number may be subnormal.
const LARGE: f32 = 1e37;
const EXPONENT_BIAS: i32 = 127;

/// What is known of a region's vectors that makes dividing by them cheaper.
#[derive(Default)]
pub struct Divisors {
    numbers: ValueMap<f32>,
    /// For each lane of a shuffle, the first that is a copy of the same lane.
    copies: ValueMap<Vec<usize>>,
}

impl Divisors {
    pub fn record(&mut self, op: &Op) -> Result<()> {
        if let Some(shuffle) = kernel::Shuffle::of(op) {
            let picks = shuffle.picks()?;
            let firsts = picks.iter().filter_map(|pick| picks.iter().position(|other| other == pick));
            self.copies.insert(op.result()?.clone(), firsts.collect());
        } else if let Some(lanes) = op.constant().filter(|lanes| lanes.bits().all_equal())
            && let Ok(&[number, ..]) = lanes.floats()
        {
            self.numbers.insert(op.result()?.clone(), number);
        }
        Ok(())
    }
}

/// A float taken apart. The mantissa is from 1 to 2 whatever the float is.
struct Parts {
    /// The bits of its magnitude.
    size: Value,
    /// With its bias.
    exponent: Value,
    mantissa: Value,
}

impl Math<'_, '_> {
    /// 1 / x, where x is made lane by lane from `divisor`. Each different lane takes a scalar instruction.
    fn reciprocal(&mut self, x: &Value, divisor: &Value) -> Result<Value> {
        let x = match self.divisors.copies.get(divisor).cloned() {
            Some(picks) => self.with("shuffle", &[x], attrs! { picks = picks })?,
            None => x.clone(),
        };
        self.op("recip", &[&x])
    }

    pub(super) fn quotient(&mut self, a: &Value, b: &Value) -> Result<Value> {
        if self.divisors.numbers.get(b).is_some_and(|number| number.abs() < LARGE) {
            return self.divide(a, b);
        }
        let (size, one, quarter) = (self.op("abs", &[b])?, self.splat(1.0)?, self.splat(0.25)?);
        let factor = self.choose(&size, "lt", LARGE, &one, &quarter)?;
        let (dividend, divisor) = (self.op("mul", &[a, &factor])?, self.op("mul", &[b, &factor])?);
        let inverse = self.reciprocal(&divisor, b)?;
        self.op("mul", &[&dividend, &inverse])
    }

    fn parts(&mut self, x: &Value) -> Result<Parts> {
        if let Some(size) = self.divisors.numbers.get(x).map(|number| number.abs().to_bits()) {
            let mantissa = self.splat(f32::from_bits(size & ((1 << MANTISSA_BITS) - 1) | 1f32.to_bits()))?;
            return Ok(Parts { size: self.bits(size)?, exponent: self.bits(size >> MANTISSA_BITS)?, mantissa });
        }
        let size = self.op("abs", &[x]).and_then(|size| self.op("bitcast", &[&size]))?;
        let exponent = self.shift(&size, -MANTISSA_BITS)?;
        let fraction = self.shift(&exponent, MANTISSA_BITS).and_then(|power| self.op("isub", &[&size, &power]))?;
        let mantissa = self.by_bits("iadd", &fraction, 1.0).and_then(|bits| self.op("bitcast", &[&bits]))?;
        Ok(Parts { size, exponent, mantissa })
    }

    /// sum - a * b
    fn less_product(&mut self, sum: &Value, a: &Value, b: &Value) -> Result<Value> {
        self.op("mul", &[a, b]).and_then(|product| self.op("sub", &[sum, &product]))
    }

    fn digit(&mut self, x: &Value, rounder: f32) -> Result<Value> {
        self.by("add", x, rounder).and_then(|rounded| self.by("sub", &rounded, rounder))
    }

    /// The low digit that makes the result right or one [`ULP`] too small, from a remainder and its factor.
    fn low_digit(&mut self, remainder: &Value, factor: &Value) -> Result<Value> {
        let bias = self.splat(-ULP / 2.0)?;
        self.add_product(&bias, remainder, factor).and_then(|estimate| self.digit(&estimate, LOW_DIGIT))
    }

    /// `then` where a < b, else `otherwise`.
    fn if_less(&mut self, a: &Value, b: &Value, then: &Value, otherwise: &Value) -> Result<Value> {
        let mask = self.with("compare", &[a, b], attrs! { predicate = "lt" })?;
        self.op("select", &[&mask, then, otherwise])
    }

    /// Two normal powers of two whose product is 2^n, for n from -252 to 254.
    pub(super) fn powers_of_two(&mut self, n: &Value) -> Result<[Value; 2]> {
        let bias = self.bits(2 * EXPONENT_BIAS as u32)?;
        let both = self.op("iadd", &[n, &bias])?;
        let first = self.shift(&both, -1)?;
        let second = self.op("isub", &[&both, &first])?;
        let mut power = |biased| self.shift(biased, MANTISSA_BITS).and_then(|bits| self.op("bitcast", &[&bits]));
        Ok([power(&first)?, power(&second)?])
    }

    /// The correctly rounded a / b, for a quotient from 1 to 2. `inverse` is about 1 / b.
    fn long_division(&mut self, a: &Value, b: &Value, inverse: &Value) -> Result<Value> {
        let b_high = self.digit(b, HIGH_DIGIT)?;
        let b_low = self.op("sub", &[b, &b_high])?;
        let take = |math: &mut Self, from: &Value, digit: &Value| {
            math.less_product(from, digit, &b_high).and_then(|rest| math.less_product(&rest, digit, &b_low))
        };
        let high = self.op("mul", &[a, inverse]).and_then(|estimate| self.digit(&estimate, HIGH_DIGIT))?;
        let remainder = take(self, a, &high)?;
        let low = self.low_digit(&remainder, inverse)?;
        let (remainder, halfway) = (take(self, &remainder, &low)?, self.by("mul", b, ULP / 2.0)?);
        let down = self.op("add", &[&high, &low])?;
        let up = self.by("add", &down, ULP)?;
        self.if_less(&halfway, &remainder, &up, &down)
    }

    pub(super) fn exact_quotient(&mut self, a: &Value, b: &Value) -> Result<Value> {
        if self.divisors.numbers.get(b).copied().is_some_and(is_power_of_two) {
            return self.divide(a, b);
        }
        let (top, bottom) = (self.parts(a)?, self.parts(b)?);
        let (inverse, doubled) = (self.reciprocal(&bottom.mantissa, b)?, self.by("mul", &top.mantissa, 2.0)?);
        let smaller = self.with("compare", &[&top.mantissa, &bottom.mantissa], attrs! { predicate = "lt" })?;
        let dividend = self.op("select", &[&smaller, &doubled, &top.mantissa])?;
        let mantissa = self.long_division(&dividend, &bottom.mantissa, &inverse)?;

        let (exponent, one) = (self.op("isub", &[&top.exponent, &bottom.exponent])?, self.bits(1)?);
        let lowered = self.op("isub", &[&exponent, &one])?;
        let exponent = self.op("select", &[&smaller, &lowered, &exponent])?;
        let (least, most) = (self.bits((2 - 2 * EXPONENT_BIAS) as u32)?, self.bits(2 * EXPONENT_BIAS as u32)?);
        let exponent = self.op("imax", &[&exponent, &least]).and_then(|held| self.op("imin", &[&held, &most]))?;
        let [first, second] = self.powers_of_two(&exponent)?;

        let mut first = self.unless_special(&top, &bottom, &first)?;
        for operand in [a, b] {
            let (bits, zero, negated) = (self.op("bitcast", &[operand])?, self.bits(0)?, self.op("neg", &[&first])?);
            first = self.if_less(&bits, &zero, &negated, &first)?;
        }
        self.op("mul", &[&mantissa, &first]).and_then(|partly| self.op("mul", &[&partly, &second]))
    }

    /// `ordinary` if both operands are normal numbers. Else the size of their quotient: 0, infinity or NaN.
    fn unless_special(&mut self, top: &Parts, bottom: &Parts, ordinary: &Value) -> Result<Value> {
        let (infinity, least) = (self.bits(f32::INFINITY.to_bits())?, self.bits(f32::MIN_POSITIVE.to_bits())?);
        // Mirroring the exponent swaps 0 and infinity, and keeps a normal number normal.
        let power = self.shift(&bottom.exponent, MANTISSA_BITS)?;
        let mirrored = self.op("isub", &[&infinity, &power])?;
        let inverse = self.if_less(&infinity, &bottom.size, &bottom.size, &mirrored)?;
        let (size, inverse) = (self.op("bitcast", &[&top.size])?, self.op("bitcast", &[&inverse])?);
        let special = self.op("mul", &[&size, &inverse])?;
        let (smaller, larger) =
            (self.op("imin", &[&top.size, &bottom.size])?, self.op("imax", &[&top.size, &bottom.size])?);
        let finite = self.if_less(&larger, &infinity, ordinary, &special)?;
        self.if_less(&smaller, &least, &special, &finite)
    }

    pub(super) fn exact_sqrt(&mut self, x: &Value) -> Result<Value> {
        // x is m * 4^n, with m from 1 to 4.
        let bits = self.op("abs", &[x]).and_then(|size| self.op("bitcast", &[&size]))?;
        let n = self.by_bits("isub", &bits, 1.0).and_then(|unbiased| self.shift(&unbiased, -MANTISSA_BITS - 1))?;
        let m = self.shift(&n, MANTISSA_BITS + 1).and_then(|power| self.op("isub", &[&bits, &power]))?;
        let m = self.op("bitcast", &[&m])?;

        let inverse = self.root(&m, true)?;
        let high = self.op("mul", &[&m, &inverse]).and_then(|estimate| self.digit(&estimate, HIGH_DIGIT))?;
        let (remainder, slope) = (self.less_product(&m, &high, &high)?, self.by("mul", &inverse, 0.5)?);
        let (low, doubled) = (self.low_digit(&remainder, &slope)?, self.by("mul", &high, 2.0)?);
        let remainder = self.less_product(&remainder, &doubled, &low)?;
        let (remainder, down) = (self.less_product(&remainder, &low, &low)?, self.op("add", &[&high, &low])?);
        // The square of the point halfway up exceeds that of `down` by this, and by less than a unit of the remainder.
        let (halfway, up) = (self.by("mul", &down, ULP)?, self.by("add", &down, ULP)?);
        let root = self.if_less(&halfway, &remainder, &up, &down).and_then(|root| self.op("bitcast", &[&root]))?;

        let root = self.shift(&n, MANTISSA_BITS).and_then(|power| self.op("iadd", &[&root, &power]))?;
        let (root, zero) = (self.op("bitcast", &[&root])?, self.splat(0.0)?);
        self.within_domain(x, &root, &zero, x)
    }
}
