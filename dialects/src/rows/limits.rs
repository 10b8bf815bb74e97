//! Which integers and doubles a column takes, since every value travels as a float32.

use crate::ir::Tensor;
use crate::{Result, ensure, error};

/// float32 holds every integer up to this size.
pub const MAX_WHOLE: f32 = 16_777_216.0;
/// Within this share of a pole, rounding could change the distance to it by over 1e-3 of itself.
const NEAR_POLE: f64 = 1.0 / 16384.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Whether the input holds integers or booleans.
    pub whole: bool,
    pub low: f32,
    pub high: f32,
    /// A value up to this size may be rounded to float32. It is infinite if the model itself does that.
    pub rounded: f32,
    /// The values at which a logarithm or a quotient of the model is infinite, or else 0. Those near one must be exact.
    pub poles: [f32; 2],
}

impl Limits {
    /// Those of a float32 input.
    pub const NONE: Self =
        Self { whole: false, low: f32::NEG_INFINITY, high: f32::INFINITY, rounded: f32::INFINITY, poles: [0.0; 2] };

    /// Those of ONNX's element type of this name, whatever the model.
    pub fn of_type(name: &str) -> Self {
        let integers = |low, high| Self { whole: true, low, high, ..Self::NONE };
        match name {
            "bool" => integers(0.0, 1.0),
            "int8" => integers(i8::MIN.into(), i8::MAX.into()),
            "uint8" => integers(0.0, u8::MAX.into()),
            "int16" => integers(i16::MIN.into(), i16::MAX.into()),
            "uint16" => integers(0.0, u16::MAX.into()),
            "int32" => integers(i32::MIN as f32, i32::MAX as f32),
            "uint32" => integers(0.0, u32::MAX as f32),
            "int64" => integers(i64::MIN as f32, i64::MAX as f32),
            "uint64" => integers(0.0, u64::MAX as f32),
            _ => Self::NONE,
        }
    }

    /// The float32 that stands for a value. `shown` is how the file spells it.
    pub fn admit(self, value: f64, shown: impl Fn() -> String) -> Result<f32> {
        let (sent, size) = (value as f32, value.abs());
        ensure!(sent.is_finite() || !value.is_finite(), "{} is too large for float32", shown());
        ensure!(!self.whole || value.fract() == 0.0, "{} is not a whole number, as this input's must be", shown());
        if !value.is_finite() {
            return Ok(sent);
        }
        let Self { low, high, rounded, .. } = self;
        let way_out = "take a common offset off the data and the model, or export the model with float32 inputs";
        if value < low.into() || value > high.into() {
            let fault = error!("{} is outside {low:?} to {high:?}, which this input takes in float32", shown());
            return Err(fault.help(way_out));
        }
        let vanishes = size < f32::MIN_POSITIVE.into() && rounded.is_finite();
        let is_near = |pole: f64| (value - pole).abs() < pole.abs() * NEAR_POLE;
        let is_steep = self.poles.map(f64::from).into_iter().any(is_near);
        if f64::from(sent) != value && (size > rounded.into() || vanishes || is_steep) {
            let sent = f64::from(sent);
            let fault = error!("{} would become {sent:?} in float32, and this model needs the lost digits", shown());
            return Err(fault.help(way_out));
        }
        Ok(sent)
    }

    /// A value that is admitted, for a small one that was made up.
    pub fn nearest(self, value: f32) -> f32 {
        let inside = value.max(self.low).min(self.high);
        if self.whole { inside.trunc() + 0.0 } else { inside }
    }

    /// The form in the IR: a row of low, high, rounded and two poles for each element, or one row for them all.
    pub(crate) fn to_tensor(elements: &[Self]) -> Result<Tensor> {
        let values = elements.iter().flat_map(|it| [it.low, it.high, it.rounded, it.poles[0], it.poles[1]]);
        Tensor::from_floats(&[elements.len(), 5], values.collect())
    }

    pub(super) fn from_tensor(element_type: &str, tensor: &Tensor, count: usize) -> Result<Vec<Self>> {
        let fits = matches!(tensor.shape(), &[rows, 5] if rows == 1 || rows == count);
        ensure!(fits, "expected 5 limits for one element or for all {count}, found {}", tensor.ty());
        let whole = Self::of_type(element_type).whole;
        Ok(tensor
            .floats()?
            .as_chunks()
            .0
            .iter()
            .map(|&[low, high, rounded, first, second]| Self { whole, low, high, rounded, poles: [first, second] })
            .collect())
    }
}
