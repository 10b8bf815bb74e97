//! Integer sums: wide accumulators, and the ways into and out of them.

use std::array::from_fn;

use super::samples::{sample_ops, samples, scale_op};
use super::types::{PACKED_WORDS, SUM_PAIR, packed_type, sum_lanes, words};
use super::{DOT, HALF, MAC, NARROW, PACK, SCALE, WIDEN, dot_op};
use crate::fixed_point::{self, narrow, per_word, round_shift, saturate, shift_of};
use crate::ir::machine::{GROUP_LANES, UNDEFINED};
use crate::ir::{Attrs, Elem, OpDef, Type};
use crate::{Result, bail, ensure};

/// What 8 lanes of i48 can multiply by.
pub const SHORT_FACTORS: std::ops::RangeInclusive<i64> = 0..=i16::MAX as i64;

/// The attribute `bits`, as the element type of a sum.
pub fn sum_type(attrs: &Attrs) -> Result<Elem> {
    match attrs.get::<usize>("bits")? {
        48 => Ok(Elem::I48),
        64 => Ok(Elem::I64),
        bits => bail!("a sum has 48 or 64 bits, not {bits}"),
    }
}

/// Declares a dialect's way from integers into a sum.
pub fn widen_op(name: &str, summary: &str) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["x"])
        .variadic("x_high")
        .attr::<usize>("bits", "Those of the sum: 48 or 64. Only one of 48 can have 16 lanes.")
        .attr::<usize>("shift", "From 0 to 62.")
        .optional_attr::<bool>("samples", "Whether x holds 16 samples of 16 bits.")
        .infer(|types, attrs| {
            let (sum, has_samples) = (sum_type(attrs)?, attrs.optional("samples")? == Some(true));
            shift_of(attrs)?;
            if types.len() == 1 && !has_samples {
                return Ok(vec![Type::Vector(words(&types[0])?, sum)]);
            }
            let halves = vec![Type::Vector(GROUP_LANES, Elem::I32); if has_samples { 1 } else { 2 }];
            ensure!(sum == Elem::I48 && types == halves, "16 lanes of i48 come from {} of {}", halves.len(), halves[0]);
            Ok(vec![SUM_PAIR])
        })
        .step(|op, compiler| {
            let (shift, has_samples) = (shift_of(&op.attrs)?, op.attrs.optional("samples")? == Some(true));
            compiler.emit_halves(op, move |x, half| {
                let lanes = if has_samples { samples(x[0], Elem::I16).as_chunks().0[half] } else { x[half] };
                lanes.map(|lane| lane << shift)
            })
        })
}

/// Declares a dialect's name for 8 of the 16 lanes of a sum.
pub fn half_op(name: &str, summary: &str) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["sum"])
        .attr::<usize>("half", "0 for the lower lanes, or 1.")
        .infer(|types, attrs| {
            ensure!(types[0] == SUM_PAIR && attrs.get::<usize>("half")? < 2, "expected half 0 or 1 of a {SUM_PAIR}");
            Ok(vec![Type::Vector(GROUP_LANES, Elem::I48)])
        })
        .step(|op, compiler| {
            let half: usize = op.attrs.get("half")?;
            compiler.emit_integers(op, move |x| x[half])
        })
}

/// Declares a dialect's way from a sum to i32.
pub fn narrow_op(name: &str, summary: &str) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["sum"])
        .attr::<usize>("shift", "From 0 to 62.")
        .infer(|types, attrs| shift_of(attrs).and(Ok(vec![Type::Vector(sum_lanes(&types[0])?, Elem::I32)])))
        .step(|op, compiler| {
            let shift = shift_of(&op.attrs)?;
            compiler.emit_integers(op, move |x| x[0].map(|lane| narrow(lane, shift)))
        })
}

/// Declares a dialect's way from sums to packed samples, in a vector of at least so many words.
pub fn pack_op(name: &str, summary: &str, lanes: usize) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["sum"])
        .variadic("second")
        .attr::<String>("type", "\"i16\" for 8 or 16 lanes. \"i8\" or \"ui8\" for 16, in one sum or in two.")
        .attr::<usize>("shift", "From 0 to 62.")
        .infer(move |types, attrs| {
            let sums = per_word(packed_type(attrs)?) / 2;
            shift_of(attrs)?;
            if types == [SUM_PAIR] {
                return Ok(vec![Type::Vector(lanes.max(GROUP_LANES / sums), Elem::I32)]);
            }
            let fits = types.iter().all(|ty| sum_lanes(ty).is_ok() && ty.elem() == Elem::I48);
            ensure!(fits && types.len() == sums, "expected {sums} of i48 vectors");
            Ok(vec![Type::Vector(lanes, Elem::I32)])
        })
        .step(|op, compiler| {
            let (elem, shift) = (packed_type(&op.attrs)?, shift_of(&op.attrs)?);
            let halves = op.operands.iter().map(|sum| sum.ty().count().div_ceil(GROUP_LANES)).sum();
            compiler.emit_integers(op, move |x| {
                let samples = [x[0], x[1]].map(|sum| sum.map(|lane| saturate(round_shift(lane, shift), elem)));
                let mut packed = fixed_point::pack(samples[..halves].as_flattened(), elem);
                from_fn(|_| packed.next().unwrap_or(UNDEFINED).into())
            })
        })
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let mac = OpDef::new(
        MAC,
        "sum + a * b, for each lane. With a sum of i48, b is from 0 to 32767, or one constant that fits 16 bits.",
    )
    .operands(&["sum", "a", "b"])
    .infer(|types, _| {
        let lanes = sum_lanes(&types[0])?;
        ensure!(words(&types[1])? == lanes && words(&types[2])? == lanes, "the operands' lanes differ");
        Ok(vec![types[0].clone()])
    })
    .step(|op, compiler| compiler.emit_integers(op, |x| from_fn(|at| x[0][at].wrapping_add(x[1][at] * x[2][at]))));
    let ops = [
        widen_op(WIDEN, "x * 2^shift, as a sum."),
        narrow_op(NARROW, "sum / 2^shift, rounded to even and saturated to i32."),
        pack_op(PACK, "sum / 2^shift, rounded to even, saturated and packed into words.", PACKED_WORDS),
        dot_op(DOT, "Adds to each lane the products of its weights and of samples picked from packed words.", None),
        mac,
        half_op(HALF, "8 of the 16 lanes of a sum."),
        scale_op(SCALE, "sum + x * factor, for 16 lanes. If both have 16 bits, the product is added twice.", true),
    ];
    ops.into_iter().chain(sample_ops("kernel"))
}
