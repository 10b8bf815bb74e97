//! How far a result may be from the expected one.

use gaia_dialects::Result;
use gaia_passes::quantize::Accuracy;
use serde::Serialize;

/// A [`Tolerance`] before the expected values are known.
#[derive(Clone, Copy)]
pub struct Leeway {
    /// Of a value's own size, and as much of the expected values' root mean square.
    pub share: f64,
    /// On top of that.
    pub allowance: f64,
}

impl Leeway {
    pub fn share(share: f64) -> Self {
        Self { share, allowance: 0.0 }
    }

    /// Against the interpreter. Integers must agree to the bit. Where floats are rounded to integers on the tiles, some
    /// may land a step apart.
    pub fn of(accuracy: Option<&Accuracy>) -> Self {
        let is_exact = accuracy.is_some_and(|accuracy| accuracy.all_integer);
        let allowance = accuracy.map_or(0.0, |accuracy| accuracy.rounding_tolerance);
        Self { share: if is_exact { 0.0 } else { Tolerance::INTERPRETER }, allowance }
    }

    pub fn around(self, expected: impl Iterator<Item = Result<f32>>) -> Result<Tolerance> {
        let (mut squares, mut count) = (0.0, 0usize);
        for value in expected {
            let value = f64::from(value?);
            if value.is_finite() {
                (squares, count) = (squares + value * value, count + 1);
            }
        }
        let absolute = self.share * (squares / count.max(1) as f64).sqrt() + self.allowance;
        Ok(Tolerance { absolute, relative: self.share })
    }
}

/// Reads the value of a flag that sets a tolerance.
pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("expected a number from 0 up")
}

#[derive(Clone, Copy, Serialize)]
pub struct Tolerance {
    #[serde(rename = "absolute_tolerance")]
    pub absolute: f64,
    /// A share of the expected value's size, on top of that.
    #[serde(rename = "relative_tolerance")]
    pub relative: f64,
}

impl Tolerance {
    /// The share by which floats may differ from the interpreter's, whose sums are grouped otherwise.
    pub const INTERPRETER: f64 = 1e-4;

    /// The error, and whether it is allowed. A NaN or an infinity must match.
    pub fn judge(&self, got: f32, want: f32) -> (f64, bool) {
        if got == want || (got.is_nan() && want.is_nan()) {
            return (0.0, true);
        }
        if !(got.is_finite() && want.is_finite()) {
            return (f64::INFINITY, false);
        }
        let error = (f64::from(got) - f64::from(want)).abs();
        (error, error <= self.absolute + self.relative * f64::from(want).abs())
    }
}
