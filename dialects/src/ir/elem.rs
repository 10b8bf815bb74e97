//! The types of single numbers.

mod quant;

use std::fmt;
use std::ops::RangeInclusive;

pub use quant::{Quant, storage_bounds, storage_name};

/// The types that a tensor of integers can have below `nn`.
pub const STORAGE_TYPES: [Elem; 4] = [Elem::I8, Elem::U8, Elem::I16, Elem::I32];

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Elem {
    F32,
    I1,
    I8,
    U8,
    I16,
    I32,
    I48,
    I64,
    Quant(Quant),
}

impl Elem {
    const ALL: [Elem; 8] = [Self::F32, Self::I1, Self::I8, Self::U8, Self::I16, Self::I32, Self::I48, Self::I64];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::I1 => "i1",
            Self::I8 => "i8",
            Self::U8 => "ui8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I48 => "i48",
            Self::I64 => "i64",
            Self::Quant(quant) => quant.storage().name(),
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|elem| elem.name() == name)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::I1 | Self::I8 | Self::U8 => 1,
            Self::I16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::I48 => 6,
            Self::I64 => 8,
            Self::Quant(quant) => quant.storage().bytes(),
        }
    }

    /// Keeps the bits of an integer that this type has room for.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Self::I1 => value & 1,
            Self::I8 => (value as i8).into(),
            Self::U8 => (value as u8).into(),
            Self::I16 => (value as i16).into(),
            Self::I32 => (value as i32).into(),
            Self::I48 => value << 16 >> 16,
            Self::F32 | Self::I64 => value,
            Self::Quant(quant) => quant.storage().wrap(value),
        }
    }

    /// The plain type that holds its numbers.
    pub fn storage(self) -> Self {
        if let Self::Quant(quant) = self { quant.storage() } else { self }
    }
}

impl fmt::Display for Elem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Quant(quant) = self { quant.fmt(f) } else { f.write_str(self.name()) }
    }
}

/// The values of a storage type.
pub fn range(elem: Elem) -> RangeInclusive<i64> {
    match elem.storage() {
        Elem::I8 => i8::MIN.into()..=i8::MAX.into(),
        Elem::U8 => 0..=u8::MAX.into(),
        Elem::I16 => i16::MIN.into()..=i16::MAX.into(),
        _ => i32::MIN.into()..=i32::MAX.into(),
    }
}

pub fn saturate(value: i64, elem: Elem) -> i64 {
    value.clamp(*range(elem).start(), *range(elem).end())
}

/// How the host converts between the real values of a row and the integers on a wire.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub elem: Elem,
    pub scale: f32,
    pub zero_point: i64,
}

impl Eq for Format {}

impl Format {
    /// NaN becomes the zero point.
    pub fn encode(self, value: f32) -> i64 {
        saturate(((value / self.scale).round_ties_even() as i64).saturating_add(self.zero_point), self.elem)
    }

    pub fn decode(self, integer: i64) -> f32 {
        (integer - self.zero_point) as f32 * self.scale
    }
}

/// An `f32` that compares by its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FloatBits(u32);

impl From<f32> for FloatBits {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

impl FloatBits {
    pub fn value(self) -> f32 {
        f32::from_bits(self.0)
    }
}
