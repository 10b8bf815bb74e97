//! Products of a matrix and of samples that are packed several to a word.

use std::array::from_fn;

use super::types::{SUM_PAIR, packed_type, sum_lanes, words};
use crate::fixed_point::{per_word, sample};
use crate::ir::machine::{GROUP_LANES, Integers, MAX_LANES};
use crate::ir::{Attrs, Elem, Op, OpDef, Type};
use crate::{Result, attrs, ensure};

/// The most weights of one dot product.
pub const MAX_WEIGHTS: usize = 16 * GROUP_LANES;

/// The samples that each lane of a dot product multiplies, one for each column of its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Taps {
    pub samples: Elem,
    /// Of the sum: 8 or 16.
    pub lanes: u8,
    pub start: u8,
    /// Nibbles, lowest first. Lanes of 16-bit samples have one each. Four lanes of 8-bit samples share two, which count
    /// pairs of samples.
    pub offsets: u64,
    pub step: u8,
    /// Whether those two serve the even and the odd columns, rather than the even and the odd lanes.
    pub by_columns: bool,
}

impl Taps {
    pub const MAX_STEP: u8 = 16;

    /// The products that one operation takes.
    pub fn products(samples: Elem) -> usize {
        if samples == Elem::I16 { MAX_WEIGHTS / 4 } else { MAX_WEIGHTS }
    }

    #[inline]
    pub fn columns(self) -> usize {
        Self::products(self.samples) / usize::from(self.lanes)
    }

    pub fn weight_type(samples: Elem) -> Elem {
        if samples == Elem::I16 { Elem::I16 } else { Elem::I8 }
    }

    /// The vectors of words that the weights of so many lanes fill.
    pub fn weight_vectors(self, width: usize) -> usize {
        self.columns() * width / (GROUP_LANES * per_word(self.samples))
    }

    /// Where a lane's weight for a column is, in a matrix for `width` lanes.
    #[inline]
    pub fn slot(self, width: usize, lane: usize, column: usize) -> usize {
        match (self.samples, self.lanes.into()) {
            (Elem::I16, GROUP_LANES) => (column / 2 * width + lane % width) * 2 + column % 2,
            _ => column * width + lane % width,
        }
    }

    #[inline]
    pub fn sample(self, lane: usize, column: usize) -> usize {
        let (nibble, step) = (|at: usize| (self.offsets >> (4 * at) & 15) as usize, usize::from(self.step));
        let [pair, within] = if self.by_columns { [column, lane] } else { [lane, column] };
        let own = match self.samples {
            Elem::I16 => nibble(lane) + column * step,
            _ => 2 * nibble(lane / 4 * 2 + pair % 2) + within % 2 + column / 2 * step,
        };
        (usize::from(self.start) + own) & (GROUP_LANES * per_word(self.samples) - 1)
    }

    /// Those of a verified op, and the lanes that its matrix is for.
    pub fn of(op: &Op) -> Result<(Self, usize)> {
        let taps = Self::read(&op.attrs, op.result()?.ty())?;
        let vectors = op.operands.iter().filter(|operand| operand.ty().elem() == Elem::I32).count() - 1;
        Ok((taps, GROUP_LANES * vectors / taps.weight_vectors(GROUP_LANES)))
    }

    fn read(attrs: &Attrs, sum: &Type) -> Result<Self> {
        let (samples, start, step) = (packed_type(attrs)?, attrs.get::<usize>("start")?, attrs.get::<usize>("step")?);
        let (lanes, offsets) = (sum.count().max(GROUP_LANES), attrs.optional::<i64>("offsets")?.unwrap_or(0) as u64);
        let by_columns = attrs.optional("by_columns")?.unwrap_or(false);
        let bits = lanes * if samples == Elem::I16 { 4 } else { 2 };
        ensure!(u128::from(offsets) >> bits == 0, "'offsets' must fit {bits} bits");
        ensure!(start < GROUP_LANES * per_word(samples), "'start' must be a sample of one vector");
        ensure!(step <= Self::MAX_STEP.into(), "'step' is at most {}", Self::MAX_STEP);
        match samples {
            Elem::I16 => ensure!(!by_columns, "only 8-bit samples can be picked by columns"),
            _ => {
                ensure!(start.is_multiple_of(2) && step.is_multiple_of(2), "8-bit samples need an even start and step")
            }
        }
        Ok(Self { samples, lanes: lanes as u8, start: start as u8, offsets, step: step as u8, by_columns })
    }

    pub fn attrs(self) -> Attrs {
        let mut attrs = attrs! { start = usize::from(self.start), step = usize::from(self.step) };
        attrs.set("type", self.samples.name());
        if self.offsets != 0 {
            attrs.set("offsets", self.offsets as i64);
        }
        if self.by_columns {
            attrs.set("by_columns", true);
        }
        attrs
    }
}

/// Declares a dialect's dot product. Without `sum`, the type of a result that starts from zero, it adds to an operand.
pub fn dot_op(name: &str, summary: &str, sum: Option<Type>) -> OpDef {
    let first = usize::from(sum.is_none());
    OpDef::new(name, summary)
        .operands(&["sum", "samples"][1 - first..])
        .variadic("weights")
        .attr::<String>(
            "type",
            "Of the samples: \"i8\" or \"ui8\" with 128 products of i8 weights, or \"i16\" with 32 of i16.",
        )
        .attr::<usize>("start", "The sample of the first column.")
        .attr::<usize>("step", "From one column's sample to the next, or for 8 bits from one pair's to the next.")
        .optional_attr::<i64>(
            "offsets",
            "Nibbles that are added to the start: for i16 one a lane, else two for four lanes, which count pairs.",
        )
        .optional_attr::<bool>("by_columns", "Whether those two serve even and odd columns, not even and odd lanes.")
        .infer(move |types, attrs| {
            let (sum, factors) = (sum.as_ref().unwrap_or(&types[0]), &types[first..]);
            ensure!(sum.elem() == Elem::I48, "expected a sum of i48, found {sum}");
            if *sum != SUM_PAIR {
                sum_lanes(sum)?;
            }
            // Both halves of 16 lanes may have the same weights.
            let (taps, full) = (Taps::read(attrs, sum)?, Type::Vector(GROUP_LANES, Elem::I32));
            let counts = [GROUP_LANES, taps.lanes.into()].map(|width| taps.weight_vectors(width));
            let fits = counts.iter().any(|&count| factors[1..] == vec![full.clone(); count]);
            ensure!(fits, "expected weights in {} of {full}", counts[1]);
            words(&factors[0]).map(|_| vec![sum.clone()])
        })
        .step(move |op, compiler| {
            let (taps, width) = Taps::of(op)?;
            let first = first * usize::from(taps.lanes) / GROUP_LANES;
            let places = |at: usize| {
                let (lane, column) = (at / taps.columns(), at % taps.columns());
                [taps.slot(width, lane, column), taps.sample(lane, column)]
            };
            let places: Vec<_> = (0..Taps::products(taps.samples)).map(places).collect();
            compiler.emit_halves(op, move |x, half| {
                let own = &places[half * MAX_LANES / 2 * taps.columns()..];
                dot(taps, own, if first > 0 { x[half] } else { [0; _] }, &x[first..])
            })
        })
}

/// `places` are the slot and the sample of each lane's products.
fn dot(taps: Taps, places: &[[usize; 2]], sum: Integers, factors: &[Integers]) -> Integers {
    let (elem, words) = (taps.samples, from_fn::<_, 5, _>(|at| factors[at].map(|word| word as u32)));
    let product = |&[slot, at]: &[usize; 2]| {
        sample(words[1..].as_flattened(), slot, Taps::weight_type(elem)) * sample(&words[0], at, elem)
    };
    from_fn(|lane| {
        places[lane * taps.columns()..][..taps.columns()].iter().map(product).fold(sum[lane], i64::wrapping_add)
    })
}
