//! The quantised element type: integers that stand for evenly spaced real numbers.

use std::fmt;

use super::{Elem, FloatBits, Format, STORAGE_TYPES, range};
use crate::{Result, ensure, error};

/// A border holds the zero point as a float, which is exact up to here.
const MAX_ZERO_POINT: u64 = 1 << 24;

/// An integer `q` between two bounds stands for `(q - zero point) * scale`. It prints as MLIR's `!quant.uniform`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Quant {
    /// An index into [`STORAGE_TYPES`].
    storage: u8,
    scale: FloatBits,
    zero_point: i32,
    bounds: [i32; 2],
}

impl Quant {
    pub fn new(storage: Elem, scale: f32, zero_point: i64, [low, high]: [i64; 2]) -> Result<Self> {
        let index = STORAGE_TYPES.iter().position(|&elem| elem == storage);
        let index = index.ok_or_else(|| error!("expected storage in i8, u8, i16 or i32, found {storage}"))?;
        ensure!(scale.is_normal() && scale > 0.0, "a scale must be positive and finite, not {scale}");
        let stored = |value: i64| range(storage).contains(&value);
        ensure!(stored(low) && stored(high) && low <= high, "{low} to {high} is not a range of {storage}");
        let usable = stored(zero_point)
            && zero_point.unsigned_abs() <= MAX_ZERO_POINT
            && [low, high].iter().all(|bound| i32::try_from(bound - zero_point).is_ok());
        ensure!(usable, "{zero_point} cannot be a zero point of {storage}");
        let (zero_point, bounds) = (zero_point as i32, [low as i32, high as i32]);
        Ok(Self { storage: index as u8, scale: scale.into(), zero_point, bounds })
    }

    /// With every value of the storage type.
    pub fn full(storage: Elem, scale: f32, zero_point: i64) -> Result<Self> {
        Self::new(storage, scale, zero_point, storage_bounds(storage))
    }

    /// In the narrowest storage that holds the bounds and the zero point.
    pub fn narrowest(scale: f32, zero_point: i64, bounds: [i64; 2]) -> Result<Self> {
        let holds = |elem: &Elem| [bounds[0], bounds[1], zero_point].iter().all(|value| range(*elem).contains(value));
        Self::new(STORAGE_TYPES.into_iter().find(holds).unwrap_or(Elem::I32), scale, zero_point, bounds)
    }

    pub fn storage(self) -> Elem {
        STORAGE_TYPES[usize::from(self.storage)]
    }

    pub fn scale(self) -> f32 {
        self.scale.value()
    }

    /// The scale, for arithmetic in double precision.
    pub fn step(self) -> f64 {
        self.scale().into()
    }

    pub fn zero_point(self) -> i64 {
        self.zero_point.into()
    }

    /// The least and the greatest integer.
    pub fn bounds(self) -> [i64; 2] {
        self.bounds.map(i64::from)
    }

    pub fn with_bounds(self, bounds: [i64; 2]) -> Result<Self> {
        Self::new(self.storage(), self.scale(), self.zero_point(), bounds)
    }

    /// The most steps that a value can be from 0.
    pub fn steps(self) -> i64 {
        let [low, high] = self.bounds().map(|bound| (bound - self.zero_point()).abs());
        low.max(high)
    }

    /// The greatest absolute real value.
    pub fn magnitude(self) -> f64 {
        self.steps() as f64 * self.step()
    }

    pub fn format(self) -> Format {
        Format { elem: self.storage(), scale: self.scale(), zero_point: self.zero_point() }
    }

    /// The nearest integer within the bounds, and the even one of two. NaN counts as 0.
    pub fn encode(self, value: f32) -> i64 {
        self.format().encode(value).clamp(self.bounds[0].into(), self.bounds[1].into())
    }

    pub fn decode(self, integer: i64) -> f32 {
        self.format().decode(integer)
    }
}

/// The least and the greatest value of a storage type.
pub fn storage_bounds(storage: Elem) -> [i64; 2] {
    range(storage).into_inner().into()
}

/// As MLIR spells it in a quantised type.
pub fn storage_name(storage: Elem) -> &'static str {
    if storage == Elem::U8 { "u8" } else { storage.name() }
}

impl fmt::Display for Quant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "!quant.uniform<{}", storage_name(self.storage()))?;
        if self.bounds() != storage_bounds(self.storage()) {
            write!(f, "<{}:{}>", self.bounds[0], self.bounds[1])?;
        }
        // MLIR reads a float only if it has a point.
        let scale = format!("{:?}", self.scale());
        write!(f, ":f32, {}", if scale.contains('.') { scale } else { scale.replace('e', ".0e") })?;
        if self.zero_point != 0 {
            write!(f, ":{}", self.zero_point)?;
        }
        f.write_str(">")
    }
}
