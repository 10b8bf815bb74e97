//! Integer sums: wide accumulators, and products of samples that are packed several to a word.

use std::array::from_fn;

use super::{DOT, MAC, NARROW, PACK, WIDEN, lanes_of};
use crate::fixed_point::{self, is_packed, narrow, per_word, round_shift, saturate, shift_of, storage_type};
use crate::ir::machine::{GROUP_LANES, Integers, UNDEFINED, is_wide};
use crate::ir::{Attrs, Elem, OpDef, Type};
use crate::{Result, attrs, bail, ensure, error};

/// The words that [`PACK`] gives: 16 samples of 8 bits, or 8 of 16.
pub const PACKED_WORDS: usize = GROUP_LANES / 2;
/// The most weights of one [`DOT`].
pub const MAX_WEIGHTS: usize = 16 * GROUP_LANES;

/// What a sum of i48 can multiply by, lane by lane.
pub const SHORT_FACTORS: std::ops::RangeInclusive<i64> = 0..=i16::MAX as i64;

/// The samples that each lane of a [`DOT`] multiplies, one for each column of its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Taps {
    pub samples: Elem,
    pub start: u8,
    /// A nibble for each lane, lowest first. Lanes of 8-bit samples have none.
    pub offsets: u32,
    pub step: u8,
}

impl Taps {
    pub const MAX_STEP: u8 = 16;

    /// The neighbouring samples that are taken together, before the next step.
    pub fn group(samples: Elem) -> usize {
        if samples == Elem::I16 { 1 } else { 2 }
    }

    pub fn columns(samples: Elem) -> usize {
        if samples == Elem::I16 { 4 } else { 16 }
    }

    pub fn weight_type(samples: Elem) -> Elem {
        if samples == Elem::I16 { Elem::I16 } else { Elem::I8 }
    }

    /// The full vectors of words that the weights fill.
    pub fn weight_vectors(samples: Elem) -> usize {
        Self::columns(samples) / per_word(samples)
    }

    /// Where a lane's weight for a column is. Weights of 16 bits lie in pairs of columns.
    pub fn slot(samples: Elem, lane: usize, column: usize) -> usize {
        match samples {
            Elem::I16 => (column / 2 * GROUP_LANES + lane) * 2 + column % 2,
            _ => column * GROUP_LANES + lane,
        }
    }

    pub fn sample(self, lane: usize, column: usize) -> usize {
        let (group, own) = (Self::group(self.samples), (self.offsets >> (4 * lane) & 15) as usize);
        let at = usize::from(self.start) + own + column / group * usize::from(self.step) + column % group;
        at % (GROUP_LANES * per_word(self.samples))
    }

    pub fn read(attrs: &Attrs) -> Result<Self> {
        let (samples, start, step) = (packed_type(attrs)?, attrs.get::<usize>("start")?, attrs.get::<usize>("step")?);
        let offsets = u32::try_from(attrs.optional::<i64>("offsets")?.unwrap_or(0));
        let offsets = offsets.map_err(|_| error!("'offsets' must fit 32 bits"))?;
        ensure!(start < GROUP_LANES * per_word(samples), "'start' must be a sample of one vector");
        ensure!(step <= Self::MAX_STEP.into(), "'step' is at most {}", Self::MAX_STEP);
        let in_pairs = start.is_multiple_of(2) && step.is_multiple_of(2) && offsets == 0;
        ensure!(samples == Elem::I16 || in_pairs, "8-bit samples need an even start and step, and no offsets");
        Ok(Self { samples, start: start as u8, offsets, step: step as u8 })
    }

    pub fn attrs(self) -> Attrs {
        let mut attrs = attrs! { start = usize::from(self.start), step = usize::from(self.step) };
        attrs.set("type", self.samples.name());
        if self.offsets != 0 {
            attrs.set("offsets", i64::from(self.offsets));
        }
        attrs
    }
}

fn packed_type(attrs: &Attrs) -> Result<Elem> {
    let elem = storage_type(attrs)?;
    ensure!(is_packed(elem), "only samples of 8 or 16 bits are packed");
    Ok(elem)
}

fn words(ty: &Type) -> Result<usize> {
    ensure!(ty.elem() == Elem::I32, "expected a vector of i32, found {ty}");
    ensure!(ty.count() <= GROUP_LANES, "sums and packed samples have at most {GROUP_LANES} lanes");
    lanes_of(ty)
}

fn sum_lanes(ty: &Type) -> Result<usize> {
    match ty {
        Type::Vector(lanes @ 1..=GROUP_LANES, _) if is_wide(ty) => Ok(*lanes),
        _ => bail!("expected a vector of i48 or i64, found {ty}"),
    }
}

/// The attribute `bits`, as the element type of a sum.
pub fn sum_type(attrs: &Attrs) -> Result<Elem> {
    match attrs.get::<usize>("bits")? {
        48 => Ok(Elem::I48),
        64 => Ok(Elem::I64),
        bits => bail!("a sum has 48 or 64 bits, not {bits}"),
    }
}

/// Declares a dialect's way from i32 into a sum.
pub fn widen_op(name: &str, summary: &str) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["x"])
        .attr::<usize>("bits", "Those of the sum: 48 or 64.")
        .attr::<usize>("shift", "From 0 to 62.")
        .infer(|types, attrs| shift_of(attrs).and(Ok(vec![Type::Vector(words(&types[0])?, sum_type(attrs)?)])))
        .step(|op, compiler| {
            let shift = shift_of(&op.attrs)?;
            compiler.emit_integers(op, move |x| x[0].map(|lane| lane << shift))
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

/// Declares a dialect's way from sums to packed samples, in a vector of so many words.
pub fn pack_op(name: &str, summary: &str, lanes: usize) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["sum"])
        .variadic("second")
        .attr::<String>("type", "\"i16\" for one sum, or \"i8\" or \"ui8\" for two, each of which gives 8 samples.")
        .attr::<usize>("shift", "From 0 to 62.")
        .infer(move |types, attrs| {
            let sums = per_word(packed_type(attrs)?) / 2;
            let fits = types.iter().all(|ty| sum_lanes(ty).is_ok() && ty.elem() == Elem::I48);
            ensure!(fits && types.len() == sums, "expected {sums} of i48 vectors");
            shift_of(attrs).map(|_| vec![Type::Vector(lanes, Elem::I32)])
        })
        .step(|op, compiler| {
            let (elem, shift, sums) = (packed_type(&op.attrs)?, shift_of(&op.attrs)?, op.operands.len());
            compiler.emit_integers(op, move |x| {
                let samples = [x[0], x[1]].map(|sum| sum.map(|lane| saturate(round_shift(lane, shift), elem)));
                let mut packed = fixed_point::pack(samples[..sums].as_flattened(), elem);
                from_fn(|_| packed.next().unwrap_or(UNDEFINED).into())
            })
        })
}

/// Declares a dialect's product of packed samples and weights, which is added to a sum if it `accumulates`.
pub fn dot_op(name: &str, summary: &str, accumulates: bool) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["sum", "samples"][usize::from(!accumulates)..])
        .variadic("weights")
        .attr::<String>(
            "type",
            "Of the samples: \"i8\" or \"ui8\" with 16 columns of i8 weights, or \"i16\" with 4 of i16.",
        )
        .attr::<usize>("start", "The sample of the first column.")
        .attr::<usize>("step", "From one column's sample to the next, or for 8 bits from one pair's to the next.")
        .optional_attr::<i64>("offsets", "For i16, a nibble for each lane that is added to the start; 0 if absent.")
        .infer(move |types, attrs| {
            let (sum, factors) = types.split_at(usize::from(accumulates));
            let vectors = Taps::weight_vectors(Taps::read(attrs)?.samples);
            let full = Type::Vector(GROUP_LANES, Elem::I32);
            ensure!(factors[1..] == vec![full.clone(); vectors], "expected weights in {vectors} of {full}");
            let sum = sum.first().cloned().unwrap_or(Type::Vector(GROUP_LANES, Elem::I48));
            ensure!(sum.elem() == Elem::I48, "expected a sum of i48, found {sum}");
            words(&factors[0]).and(sum_lanes(&sum)).map(|_| vec![sum])
        })
        .step(move |op, compiler| {
            let (taps, first) = (Taps::read(&op.attrs)?, usize::from(accumulates));
            compiler.emit_integers(op, move |x| dot(taps, if accumulates { x[0] } else { [0; _] }, &x[first..]))
        })
}

fn dot(taps: Taps, sum: Integers, factors: &[Integers]) -> Integers {
    let (elem, words) = (taps.samples, from_fn::<_, 5, _>(|at| factors[at].map(|word| word as u32)));
    let product = |lane, column| {
        let weight =
            fixed_point::sample(words[1..].as_flattened(), Taps::slot(elem, lane, column), Taps::weight_type(elem));
        weight * fixed_point::sample(&words[0], taps.sample(lane, column), elem)
    };
    from_fn(|lane| (0..Taps::columns(elem)).fold(sum[lane], |sum, column| sum.wrapping_add(product(lane, column))))
}

pub(super) fn ops() -> [OpDef; 5] {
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
    [
        widen_op(WIDEN, "x * 2^shift, as a sum."),
        narrow_op(NARROW, "sum / 2^shift, rounded to even and saturated to i32."),
        pack_op(PACK, "sum / 2^shift, rounded to even, saturated and packed into 4 words.", PACKED_WORDS),
        dot_op(DOT, "Adds to each lane the products of its weights and of samples picked from packed words.", true),
        mac,
    ]
}
