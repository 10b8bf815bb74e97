//! Loads and stores: vector accesses wherever the alignment is known, and scalars otherwise.

use std::ops::RangeInclusive;

use gaia_dialects::ir::{Attrs, Op, Type, Value};
use gaia_dialects::kernel::{Address, Load, Store, WORD};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::lanes::Lane;
use super::{Contents, Selector, register_type};
use crate::aie1;
use crate::device::{HALF, LANES};

/// Beyond this many vector loads for one value, their shuffles cost more than scalar loads do.
const MOST_LOADS: usize = 3;
/// An unaligned load reads this many words from the boundary below its address.
const UNALIGNED_WORDS: usize = 16;

/// A word of a memory, which moves with some loops.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    memory: Value,
    terms: Vec<(Value, i64)>,
    pub offset: usize,
}

impl Place {
    pub fn fixed(memory: &Value, offset: usize) -> Self {
        Self { memory: memory.clone(), terms: Vec::new(), offset }
    }

    fn operands(&self, value: Option<Value>) -> Vec<Value> {
        value.into_iter().chain([self.memory.clone()]).chain(self.terms.iter().map(|term| term.0.clone())).collect()
    }

    fn attrs(&self, lanes: Option<usize>) -> Attrs {
        let strides = self.terms.iter().map(|term| term.1).collect();
        let mut attrs = Address { offset: self.offset, strides, step: 1 }.attrs();
        lanes.into_iter().for_each(|lanes| attrs.set("lanes", lanes));
        attrs
    }
}

/// The words that one load or store touches.
struct Access {
    origin: Place,
    /// The offset of each lane.
    words: Vec<usize>,
    /// How far the loops move it down, and up.
    travel: (usize, usize),
}

impl Access {
    fn at(&self, offset: usize) -> Place {
        Place { offset, ..self.origin.clone() }
    }

    /// Whether each word is at the same place within 128 bits on every trip.
    fn keeps_alignment(&self) -> bool {
        self.origin.terms.iter().all(|(_, stride)| stride % HALF as i64 == 0)
    }

    fn span(&self) -> RangeInclusive<usize> {
        let (low, high) = self.words.iter().copied().minmax().into_option().unwrap_or_default();
        low..=high
    }

    fn is_contiguous(&self) -> bool {
        self.words.iter().tuple_windows().all(|(a, b)| a + 1 == *b)
    }

    /// The starts of the 8-word blocks from `base` that hold a lane.
    fn blocks(&self, base: usize) -> Vec<usize> {
        self.words.iter().map(|word| base + (word - base) / LANES * LANES).dedup().collect()
    }
}

impl Selector {
    /// Checks the bounds here, because the C++ will not.
    fn access(&mut self, op: &Op, operands: &[Value], lanes: usize) -> Result<Access> {
        let (address, memory) = (Address::read(&op.attrs)?, &operands[0]);
        let last_trip = |index: &Value| self.trip_counts.get(index).map_or(0, |count| *count as i128 - 1);
        let mut terms: Vec<(Value, i64)> = Vec::new();
        for (index, &stride) in operands[1..].iter().zip(&address.strides) {
            match terms.iter_mut().find(|(known, _)| known == index) {
                Some((_, sum)) => *sum += stride,
                None => terms.push((index.clone(), stride)),
            }
        }
        terms.retain(|(index, stride)| *stride != 0 && last_trip(index) > 0);
        let moves = terms.iter().map(|(index, stride)| last_trip(index) * i128::from(*stride));
        let (down, up): (i128, i128) = (moves.clone().map(|by| -by.min(0)).sum(), moves.map(|by| by.max(0)).sum());
        let word = |lane: usize| address.offset as i128 + lane as i128 * i128::from(address.step);
        let (first, last) = (word(0).min(word(lanes - 1)) - down, word(0).max(word(lanes - 1)) + up);
        let size = memory.ty().count();
        ensure!(first >= 0 && last < size as i128, "this touches words {first} to {last} of a memory of {size}");
        self.arrays.reach(memory, last as usize + 1);
        Ok(Access {
            origin: Place { memory: memory.clone(), terms, offset: address.offset },
            words: (0..lanes).map(|lane| word(lane) as usize).collect(),
            travel: (down as usize, up as usize),
        })
    }

    fn may_read(&mut self, access: &Access, start: usize, words: usize) -> bool {
        start >= access.travel.0 && self.arrays.reach(&access.origin.memory, start + words + access.travel.1)
    }

    pub fn load_vector(&mut self, name: &'static str, place: Place, lanes: usize) -> Value {
        let contents = Contents::Loaded { stores: self.arrays.stores(&place.memory), place: place.clone(), lanes };
        let ty = register_type(place.memory.ty().elem());
        // Integers are mostly samples, which a multiplication wants in one of only two registers.
        let is_kept = ty == aie1::FLOATS || self.arrays.is_pool(&place.memory);
        let load = |this: &mut Self| this.value(name, place.operands(None), place.attrs(Some(lanes)), ty);
        if is_kept { self.reusing(contents, load) } else { load(self) }
    }

    pub fn load_word(&mut self, place: &Place) -> Value {
        self.value(aie1::LOAD, place.operands(None), place.attrs(None), Type::Scalar(place.memory.ty().elem()))
    }

    pub fn load(&mut self, op: Load) -> Result<()> {
        let access = self.access(&op, &op.operands, op.result()?.ty().count())?;
        let vectors = match access.keeps_alignment() {
            _ if *op.result()?.ty() == WORD => None,
            true => self.load_aligned(&access),
            false => self.load_unaligned(&access),
        };
        let lanes = vectors.unwrap_or_else(|| {
            let loads = access.words.iter().dedup_with_count();
            loads.flat_map(|(count, &word)| vec![Lane::Scalar(self.load_word(&access.at(word))); count]).collect()
        });
        self.bind(op.result()?, lanes);
        Ok(())
    }

    /// Loads that must be picked from anyway start at a multiple of 8 words, so that neighbours share them.
    fn load_aligned(&mut self, access: &Access) -> Option<Vec<Lane>> {
        let (low, count) = (*access.span().start(), access.words.len());
        let is_exact = count > 1 && access.is_contiguous() && low.is_multiple_of(HALF);
        let (near, shared) = (low / HALF * HALF, low / LANES * LANES);
        let shares = !is_exact && shared >= access.travel.0 && access.blocks(shared).len() <= access.blocks(near).len();
        let blocks = access.blocks(if shares { shared } else { near });
        if blocks.len() > MOST_LOADS || (blocks.len() > 1 && blocks.len() == count) {
            return None;
        }
        let mut widths = Vec::new();
        for &start in &blocks {
            let needs_whole = access.words.iter().any(|word| (start + HALF..start + LANES).contains(word));
            let whole = (needs_whole || !is_exact) && self.may_read(access, start, LANES);
            (whole || (!needs_whole && self.may_read(access, start, HALF))).then_some(())?;
            widths.push(if whole { LANES } else { HALF });
        }
        Some(self.load_blocks(aie1::LOAD_V, access, &blocks, &widths))
    }

    fn load_unaligned(&mut self, access: &Access) -> Option<Vec<Lane>> {
        let blocks = access.blocks(*access.span().start());
        // Each costs two loads and a shuffle.
        let pays = access.words.iter().dedup().count() > 2 * blocks.len() && blocks.len() <= 2;
        (pays && blocks.iter().all(|&start| self.may_read(access, start, UNALIGNED_WORDS)))
            .then(|| self.load_blocks(aie1::LOAD_UNALIGNED_V, access, &blocks, &[LANES; 2]))
    }

    fn load_blocks(&mut self, name: &'static str, access: &Access, starts: &[usize], widths: &[usize]) -> Vec<Lane> {
        let load = |(&start, &width)| (start, self.load_vector(name, access.at(start), width));
        let blocks = starts.iter().zip(widths).map(load).collect_vec();
        let lane = |word: &usize| {
            let (start, register) = blocks.iter().find(|(start, _)| (*start..start + LANES).contains(word))?;
            Some(Lane::Of(register.clone(), word - start))
        };
        access.words.iter().filter_map(lane).collect()
    }

    pub fn store(&mut self, op: Store) -> Result<()> {
        let value = self.lanes(op.value())?;
        let count = value.lanes.len();
        let writable = LANES.min(count + op.spare()?.unwrap_or(0));
        let access = self.access(&op, &op.operands[1..], writable)?;
        let takes_vectors = access.keeps_alignment() && access.is_contiguous();
        let mut lane = 0;
        while lane < count {
            let place = access.at(access.words[lane]);
            let room = if takes_vectors && place.offset.is_multiple_of(HALF) { writable - lane } else { 1 };
            let is_in_order = matches!(value.lanes[lane], Lane::Of(_, 0 | HALF));
            if room == LANES && count > HALF {
                let register = self.arrange(&value);
                self.effect(aie1::STORE_V, place.operands(Some(register)), place.attrs(Some(LANES)));
                lane += LANES;
            } else if room >= HALF && (count - lane > 1 || is_in_order) {
                let (register, half) = self.half(&value, lane);
                self.effect(aie1::STORE_V, place.operands(Some(register)), with_half(place.attrs(Some(HALF)), half));
                lane += HALF;
            } else {
                let scalar = self.scalar(value.elem, &value.lanes[lane]);
                self.effect(aie1::STORE, place.operands(Some(scalar)), place.attrs(None));
                lane += 1;
            }
        }
        self.arrays.count_store(&access.origin.memory);
        Ok(())
    }
}

pub fn with_half(mut attrs: Attrs, half: usize) -> Attrs {
    if half > 0 {
        attrs.set("half", half);
    }
    attrs
}
