//! How far a result may be from the expected one.

use serde::Serialize;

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
