//! How far a result may be from the expected one.
//!
//! A column's size is its root mean square over the events, and no more than that of its output tensor. Where a column
//! has few values other than 0, it may look small by chance, and its size is raised by a factor that tends to 1 as they
//! grow in number. The allowance is at least 1e-6, or 1e-4 of the tensor's size if that is less.

use std::iter::repeat_n;

use gaia_dialects::Result;
use gaia_passes::quantize::Accuracy;
use gaia_passes::sizes::Size;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Functions such as log-softmax are exact only to about this near 0, in a tensor of ordinary size.
const NOISE: f64 = 1e-6;
/// Beyond this, float32 itself leaves a value few decimals.
const SHOWS_DECIMALS: f32 = 1.0;

/// A [`Tolerance`] before the expected values are known.
#[derive(Clone)]
pub struct Leeway {
    /// Of a value's own size, and as much of the size of its column.
    share: f64,
    /// On top of that, for each run of columns in a row, after its length.
    allowances: Vec<(usize, f64)>,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// Each column has its own size.
    Columns,
    /// The same, and the values may have been saved with few decimals.
    RoundedColumns,
    /// Every column has the root mean square of its whole tensor.
    Tensors,
}

impl Leeway {
    /// Against the interpreter. Integers must agree to the bit. Where floats are rounded to integers on the tiles, some
    /// may land a step apart.
    pub fn of(accuracy: Option<&Accuracy>) -> Self {
        let is_exact = accuracy.is_some_and(|accuracy| accuracy.all_integer);
        let allowances = accuracy.map_or(Vec::new(), |accuracy| match &accuracy.rounding_tolerances[..] {
            [] => vec![(usize::MAX, accuracy.rounding_tolerance)],
            runs => runs.to_vec(),
        });
        Self { share: if is_exact { 0.0 } else { Tolerance::INTERPRETER }, allowances, basis: Basis::Columns }
    }

    /// Against the golden outputs of the project that has this manifest.
    pub fn of_project(manifest: &Value) -> Self {
        match manifest["input_data"]["golden_output"].as_str() {
            Some("interpreter") | None => Self::of(Accuracy::deserialize(&manifest["accuracy"]).ok().as_ref()),
            Some(_) if manifest["compiler"]["name"] == "gaia" => Self::of_file(),
            Some(_) => Self::of_tensors(Tolerance::FILE),
        }
    }

    /// Against a file that another runtime made.
    pub fn of_file() -> Self {
        Self { share: Tolerance::FILE, allowances: Vec::new(), basis: Basis::RoundedColumns }
    }

    /// For kernels whose error follows the largest values, as with the tables of gaia-ml.
    pub fn of_tensors(share: f64) -> Self {
        Self { share, allowances: Vec::new(), basis: Basis::Tensors }
    }

    /// For each column of one tensor, which begins at `start` in a row. `events` has its expected values.
    pub fn around(&self, start: usize, events: impl Iterator<Item = Result<Vec<f32>>>) -> Result<Vec<Tolerance>> {
        let (mut sizes, mut decimals) = (Vec::new(), 0);
        for event in events {
            let event = event?;
            sizes.resize(event.len(), Size::default());
            sizes.iter_mut().zip(&event).for_each(|(size, &value)| size.add(value));
            for value in
                event.iter().filter(|value| self.basis == Basis::RoundedColumns && value.abs() < SHOWS_DECIMALS)
            {
                decimals += (decimals..7).take_while(|&decimals| !has_decimals(*value, decimals)).count() as i32;
            }
        }
        let whole = Size::pooled(&sizes).rms();
        let least = if (3..7).contains(&decimals) { 10f64.powi(-decimals) / 2.0 } else { 0.0 } + NOISE;
        let allowances = self.allowances.iter().flat_map(|&(count, allowance)| repeat_n(allowance, count));
        let tolerance = |(size, allowance): (&Size, f64)| {
            let own = if self.basis == Basis::Tensors { whole } else { size.at_most(sizes.len()) };
            let absolute = (self.share * own + least).min(self.share * whole) + allowance;
            Tolerance { absolute, relative: self.share }
        };
        Ok(sizes.iter().zip(allowances.skip(start).chain(std::iter::repeat(0.0))).map(tolerance).collect())
    }
}

fn has_decimals(value: f32, decimals: i32) -> bool {
    let power = 10f64.powi(decimals);
    ((f64::from(value) * power).round() / power) as f32 == value
}

/// Reads the value of a flag that sets a tolerance.
pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("expected a number from 0 up")
}

#[derive(Clone, Copy, Default, Serialize)]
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
    /// Wider, since another runtime made the file.
    pub const FILE: f64 = 1e-3;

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
