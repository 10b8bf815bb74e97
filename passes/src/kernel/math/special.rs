//! Square roots, the error function and softplus.

use gaia_dialects::Result;
use gaia_dialects::ir::Value;

use super::{EXP_LIMIT, Math};

/// Less half the bits of x, these are the bits of 1 / sqrt(x) to within 3.5%.
const ROOT_GUESS: u32 = 0x5f37_5a86;
/// Minimax fits, lowest power first: (1 / sqrt(1 - e) - 1) / e for |e| <= 0.07, and (ln(1 + u) - u) / u^2 for u from
/// 0 to 1.
const ROOT_CORRECTION: [f32; 4] = [0.499_998_33, 0.375_000_36, 0.313_935_34, 0.274_079_32];
const LOG_1P_TAIL: [f32; 8] = [
    -0.499_996_48,
    0.333_213_24,
    -0.248_571_63,
    0.191_536_55,
    -0.137_538_02,
    0.079_204_52,
    -0.030_065_786,
    0.005_364_822_7,
];
/// A minimax fit of erf(x) / x for |x| <= 4, as a quotient of polynomials in x^2.
const ERF_NUMERATOR: [f32; 6] =
    [std::f32::consts::FRAC_2_SQRT_PI, 0.193_545_55, 0.053_101_815, 3.883_367e-3, 2.845_668_4e-4, 1.986_783_7e-6];
const ERF_DENOMINATOR: [f32; 6] = [1.0, 0.504_857_84, 0.115_350_21, 0.015_207_296, 1.185_577_5e-3, 3.742_023_5e-5];
/// Here the fit is safely above 1, so that erf saturates at exactly 1 and Gelu at exactly 0.
const ERF_LIMIT: f32 = 4.25;

impl Math<'_, '_> {
    /// sqrt(x), or its reciprocal, of a normal positive number. One polynomial corrects the guess, where Newton's
    /// method would take three dependent rounds.
    pub(super) fn root(&mut self, x: &Value, reciprocal: bool) -> Result<Value> {
        let bits = self.op("bitcast", &[x])?;
        let (start, half) = (self.bits(ROOT_GUESS)?, self.shift(&bits, -1)?);
        let guess = self.op("isub", &[&start, &half])?;
        let guess = self.op("bitcast", &[&guess])?;
        let root = self.op("mul", &[x, &guess])?;
        let (one, nearly_one) = (self.splat(1.0)?, self.op("mul", &[&root, &guess])?);
        let error = self.op("sub", &[&one, &nearly_one])?;
        let rough = if reciprocal { guess } else { root };
        let (square, step) = (self.op("mul", &[&error, &error])?, self.op("mul", &[&rough, &error])?);
        let correction = self.polynomial(&error, &square, &ROOT_CORRECTION)?;
        self.add_product(&rough, &step, &correction)
    }

    pub(super) fn sqrt(&mut self, x: &Value) -> Result<Value> {
        let (root, zero) = (self.root(x, false)?, self.splat(0.0)?);
        self.within_domain(x, &root, &zero, x)
    }

    pub(super) fn rsqrt(&mut self, x: &Value) -> Result<Value> {
        let (root, infinity, zero) = (self.root(x, true)?, self.splat(f32::INFINITY)?, self.splat(0.0)?);
        let beyond = self.choose(x, "ge", f32::INFINITY, &zero, x)?;
        self.within_domain(x, &root, &infinity, &beyond)
    }

    pub(super) fn erf(&mut self, x: &Value) -> Result<Value> {
        let x = self.clamp(x, [-ERF_LIMIT, ERF_LIMIT])?;
        let square = self.op("mul", &[&x, &x])?;
        let fourth = self.op("mul", &[&square, &square])?;
        let denominator = self.polynomial(&square, &fourth, &ERF_DENOMINATOR)?;
        let numerator = self.polynomial(&square, &fourth, &ERF_NUMERATOR)?;
        let numerator = self.op("mul", &[&numerator, &x])?;
        let quotient = self.divide(&numerator, &denominator)?;
        self.clamp(&quotient, [-1.0, 1.0])
    }

    /// max(x, 0) + ln(1 + e^-|x|), which cannot overflow. The 1 is never added, so that small results lose nothing.
    pub(super) fn softplus(&mut self, x: &Value) -> Result<Value> {
        let size = self.op("abs", &[x])?;
        let [small] = self.exponentials(&size, -1.0, [f32::NEG_INFINITY, EXP_LIMIT], [0.0])?;
        let (positive, rest) = (self.op("relu", &[x])?, self.series(&small, &LOG_1P_TAIL)?);
        self.op("add", &[&rest, &positive])
    }
}
