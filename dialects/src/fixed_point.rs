//! Integer arithmetic as `loop`, `kernel` and the targets share it, and the number format of an integer port.

pub use crate::ir::elem::{Format, STORAGE_TYPES, range, saturate};
use crate::ir::{Attrs, Elem, OpDef, Quant, Type};
use crate::{Result, attrs, bail, ensure, error};

pub const MAX_SHIFT: usize = 62;
/// A sum of products must stay below 2 to this.
pub const ACCUMULATOR_BITS: usize = 61;
/// The same for the 48-bit accumulator, which takes products of 8 or 16 bits.
pub const NARROW_ACCUMULATOR_BITS: usize = 45;

/// How many numbers of a type share a 32-bit word.
#[inline]
pub fn per_word(elem: Elem) -> usize {
    match elem.bytes() {
        1 => 4,
        2 => 2,
        _ => 1,
    }
}

/// Whether several numbers of a type share a word.
pub fn is_packed(elem: Elem) -> bool {
    per_word(elem) > 1
}

/// Samples into words, the first in the lowest bits. Zeros fill the last word.
pub fn pack(samples: &[i64], elem: Elem) -> impl Iterator<Item = u32> {
    let bits = 32 / per_word(elem);
    let low_bits = move |sample: i64| sample as u32 & (u32::MAX >> (32 - bits));
    samples.chunks(per_word(elem)).map(move |word| (0..).zip(word).map(|(at, &x)| low_bits(x) << (at * bits)).sum())
}

/// One of the samples in some words.
pub fn sample(words: &[u32], index: usize, elem: Elem) -> i64 {
    elem.wrap((words[index / per_word(elem)] >> (index % per_word(elem) * 32 / per_word(elem))).into())
}

/// value / 2^shift, to the nearest integer, and to the even one of two.
pub fn round_shift(value: i64, shift: usize) -> i64 {
    let (floor, rest, half) = (value >> shift, value & ((1 << shift) - 1), (1 << shift) >> 1);
    floor + i64::from(shift > 0 && (rest > half || (rest == half && floor & 1 == 1)))
}

/// [`round_shift`], saturated to `i32`.
pub fn narrow(value: i64, shift: usize) -> i64 {
    saturate(round_shift(value, shift), Elem::I32)
}

/// The attribute `shift`, or 0.
pub fn shift_of(attrs: &Attrs) -> Result<usize> {
    let shift = attrs.optional("shift")?.unwrap_or(0);
    ensure!(shift <= MAX_SHIFT, "a shift is from 0 to {MAX_SHIFT}");
    Ok(shift)
}

/// The attribute `type`.
pub fn storage_type(attrs: &Attrs) -> Result<Elem> {
    let name: &str = attrs.get("type")?;
    let found = STORAGE_TYPES.into_iter().find(|elem| elem.name() == name);
    found.ok_or_else(|| error!("expected type \"i8\", \"ui8\", \"i16\" or \"i32\", found \"{}\"", name.escape_debug()))
}

/// The attribute `type`.
pub fn stated_type(attrs: &Attrs) -> Result<Quant> {
    match attrs.get("type")? {
        Type::Scalar(Elem::Quant(quant)) => Ok(quant),
        other => bail!("attribute 'type': expected a quantised type, found {other}"),
    }
}

/// Attributes with `type` added.
pub fn with_type(mut attrs: Attrs, quant: Quant) -> Attrs {
    attrs.set("type", Type::Scalar(Elem::Quant(quant)));
    attrs
}

/// The least shift that brings a magnitude within `limit`.
pub fn shift_to_fit(magnitude: u128, limit: i64) -> usize {
    (0..128).find(|shift| magnitude >> shift < limit as u128).unwrap_or(128)
}

impl Format {
    /// From the attributes `scale` and `zero_point`.
    pub fn read(attrs: &Attrs, elem: Elem) -> Result<Self> {
        let format = Self { elem, scale: attrs.get("scale")?, zero_point: attrs.get("zero_point")? };
        ensure!(STORAGE_TYPES.contains(&elem), "expected i8, ui8, i16 or i32 elements, found {elem}");
        ensure!(format.scale.is_normal() && format.scale > 0.0, "a scale must be positive and finite");
        ensure!(range(elem).contains(&format.zero_point), "the zero point must be a value of {elem}");
        Ok(format)
    }

    /// From those and `type`, if it is there.
    pub fn optional(attrs: &Attrs) -> Result<Option<Self>> {
        attrs.raw("type").map(|_| Self::read(attrs, storage_type(attrs)?)).transpose()
    }

    /// Adds the attributes that [`Self::optional`] reads to a declaration.
    pub fn declare_optional(def: OpDef) -> OpDef {
        def.optional_attr::<String>("type", "The type of the integers that it carries; it carries floats if absent.")
            .optional_attr::<f32>("scale", "The real value of one step of those.")
            .optional_attr::<i64>("zero_point", "The integer that stands for 0.")
    }

    pub fn attrs(self) -> Attrs {
        let mut attrs = attrs! { scale = self.scale, zero_point = self.zero_point };
        attrs.set("type", self.elem.name());
        attrs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_round_to_even() {
        let quarters = [-10, -7, -6, -2, -1, 0, 2, 3, 6, 10].map(|value| round_shift(value, 2));
        assert_eq!(quarters, [-2, -2, -2, 0, 0, 0, 0, 1, 2, 2]);
        assert_eq!([round_shift(-3, 0), round_shift(i64::MAX, MAX_SHIFT)], [-3, 2]);
    }

    #[test]
    fn the_first_sample_is_lowest() {
        let words = Vec::from_iter(pack(&[1, -1, 2, -128, 5], Elem::I8));
        assert_eq!(words, [0x8002_ff01, 5]);
        assert_eq!([sample(&words, 3, Elem::I8), sample(&words, 3, Elem::U8)], [-128, 128]);
        assert_eq!([sample(&words, 1, Elem::I16), sample(&words, 1, Elem::I32)], [-0x7ffe, 5]);
    }
}
