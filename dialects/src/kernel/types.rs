//! The types of integer sums and of packed samples.

use super::lanes_of;
use crate::fixed_point::{is_packed, storage_type};
use crate::ir::machine::{GROUP_LANES, MAX_LANES, is_wide};
use crate::ir::{Attrs, Elem, Type};
use crate::{Result, bail, ensure};

/// The words of a cell of packed samples: 16 of 8 bits, or 8 of 16.
pub const PACKED_WORDS: usize = GROUP_LANES / 2;

/// Two vectors of sums that are worked on together.
pub const SUM_PAIR: Type = Type::Vector(MAX_LANES, Elem::I48);

pub(super) fn packed_type(attrs: &Attrs) -> Result<Elem> {
    let elem = storage_type(attrs)?;
    ensure!(is_packed(elem), "only samples of 8 or 16 bits are packed");
    Ok(elem)
}

pub(super) fn words(ty: &Type) -> Result<usize> {
    ensure!(ty.elem() == Elem::I32, "expected a vector of i32, found {ty}");
    ensure!(ty.count() <= GROUP_LANES, "sums and packed samples have at most {GROUP_LANES} lanes");
    lanes_of(ty)
}

pub(super) fn sum_lanes(ty: &Type) -> Result<usize> {
    match ty {
        Type::Vector(lanes @ 1..=GROUP_LANES, _) if is_wide(ty) => Ok(*lanes),
        _ => bail!("expected a vector of i48 or i64, found {ty}"),
    }
}
