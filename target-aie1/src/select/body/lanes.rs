//! Values as lists of lanes. A shuffle, a constant or a scalar emits nothing until an instruction needs it,
//! and then only what that instruction's own lane picking cannot do.

use gaia_dialects::attrs;
use gaia_dialects::ir::{Elem, Type, Value};
use itertools::Itertools;

use super::{Contents, Selector, register_type};
use crate::aie1::{self, FLOATS, Pick};
use crate::device::{HALF, LANES};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Lane {
    /// A lane of a register.
    Of(Value, usize),
    Scalar(Value),
    Constant(u32),
}

#[derive(Clone)]
pub struct Lanes {
    pub elem: Elem,
    pub lanes: Vec<Lane>,
}

/// One or two registers, and the pick that finds a value's lanes in them.
pub struct Picked {
    pub low: Value,
    pub high: Option<Value>,
    pub pick: Pick,
}

impl Lanes {
    pub fn is_constant(&self) -> bool {
        self.lanes.iter().all(|lane| matches!(lane, Lane::Constant(_)))
    }

    pub fn is_broadcast(&self) -> bool {
        self.lanes.len() > 1 && self.lanes.iter().all_equal()
    }

    /// The registers that hold any of its lanes.
    pub fn sources(&self) -> Vec<&Value> {
        let mut sources = Vec::new();
        for lane in &self.lanes {
            if let Lane::Of(register, _) = lane
                && !sources.contains(&register)
            {
                sources.push(register);
            }
        }
        sources
    }

    /// The register that already holds them in order, if there is one.
    pub fn in_order(&self) -> Option<&Value> {
        run_from(&self.lanes).filter(|(_, start)| *start == 0).map(|(register, _)| register)
    }
}

/// The register and first lane, if these are neighbours in one register.
fn run_from(lanes: &[Lane]) -> Option<(&Value, usize)> {
    let Lane::Of(register, start) = lanes.first()? else { return None };
    let follows =
        |(lane, expected): (&Lane, usize)| matches!(lane, Lane::Of(r, at) if r == register && *at == expected);
    lanes.iter().zip(*start..).all(follows).then_some((register, *start))
}

/// The offsets that are taken to be still in the 8 configuration registers, beside the modes.
const KEPT_OFFSETS: usize = 5;

impl Selector {
    /// New offsets cost two long moves, so it prefers any that are in a register and fit from some start lane.
    fn pick_of(&mut self, positions: &[usize]) -> Pick {
        let fitting = |offsets: u32| {
            let nibble = |lane: usize| (offsets >> (4 * lane) & 15) as usize;
            let start = positions.first()?.checked_sub(nibble(0))?;
            let fits = positions.iter().enumerate().all(|(lane, &at)| at == start + nibble(lane));
            fits.then_some(Pick { start, offsets })
        };
        if let Some(pick) = fitting(Pick::IN_ORDER.offsets) {
            return pick;
        }
        let pick = self.offsets.iter().rev().take(KEPT_OFFSETS).copied().find_map(fitting).unwrap_or_else(|| {
            let start = positions.iter().copied().min().unwrap_or(0);
            Pick { start, offsets: positions.iter().rev().fold(0, |offsets, at| offsets << 4 | (at - start) as u32) }
        });
        self.offsets.retain(|&offsets| offsets != pick.offsets);
        self.offsets.push(pick.offsets);
        pick
    }

    /// Moves the lanes into at most two registers.
    pub fn settle(&mut self, value: &mut Lanes) {
        self.load_constants(value);

        self.insert_scalars(value);
        while let [first, second, _, ..] = value.sources()[..] {
            let pair = [first.clone(), second.clone()];
            let is_in_pair = |lane: &Lane| matches!(lane, Lane::Of(register, _) if pair.contains(register));
            let or_any = |lane: &Lane| if is_in_pair(lane) { lane.clone() } else { Lane::Of(pair[0].clone(), 0) };
            let merged = self.arrange(&Lanes { elem: value.elem, lanes: value.lanes.iter().map(or_any).collect() });
            for (at, lane) in value.lanes.iter_mut().enumerate().filter(|(_, lane)| is_in_pair(lane)) {
                *lane = Lane::Of(merged.clone(), at);
            }
        }
    }

    /// The lanes as an X operand.
    pub fn picked(&mut self, mut value: Lanes) -> Picked {
        self.settle(&mut value);
        let sources = value.sources();
        let position = |lane: &Lane| match lane {
            Lane::Of(register, at) if register != sources[0] => LANES + at,
            Lane::Of(_, at) => *at,
            Lane::Scalar(_) | Lane::Constant(_) => 0,
        };
        let pick = self.pick_of(&value.lanes.iter().map(position).collect_vec());
        Picked { low: sources[0].clone(), high: sources.get(1).copied().cloned(), pick }
    }

    /// A register with the lanes in order.
    pub fn arrange(&mut self, value: &Lanes) -> Value {
        if let Some(register) = value.in_order() {
            return register.clone();
        }
        self.reusing(Contents::Arranged(value.elem, value.lanes.clone()), |this| {
            if value.is_constant() {
                let is_sum = matches!(value.elem, Elem::I48 | Elem::I64);
                return if is_sum { this.zero_sums(value) } else { this.constant_vector(value) };
            }
            let mut value = value.clone();
            this.settle(&mut value);
            value.in_order().cloned().unwrap_or_else(|| {
                let x = this.picked(value);
                this.intrinsic(aie1::SHUFFLE, None, x, None)
            })
        })
    }

    /// A register, and which half of it holds these lanes in order. There are at most four.
    pub fn half(&mut self, value: &Lanes, start: usize) -> (Value, usize) {
        let lanes = &value.lanes[start..value.lanes.len().min(start + HALF)];
        match run_from(lanes) {
            Some((register, first)) if first.is_multiple_of(HALF) => (register.clone(), first / HALF),
            _ => (self.arrange(&Lanes { elem: value.elem, lanes: lanes.to_vec() }), 0),
        }
    }

    pub fn scalar(&mut self, elem: Elem, lane: &Lane) -> Value {
        match lane {
            Lane::Scalar(scalar) => scalar.clone(),
            Lane::Of(register, at) => {
                self.value(aie1::EXTRACT, vec![register.clone()], attrs! { lane = *at }, Type::Scalar(elem))
            }
            Lane::Constant(bits) if elem == Elem::I32 && aie1::IMMEDIATES.contains(&(*bits as i32).into()) => self
                .reusing(Contents::Immediate(*bits), |this| {
                    this.value(aie1::IMMEDIATE, Vec::new(), attrs! { value = i64::from(*bits as i32) }, aie1::WORD)
                }),
            Lane::Constant(bits) => {
                let place = self.arrays.pool_word(elem, *bits);
                self.load_word(&place)
            }
        }
    }

    fn constant_vector(&mut self, value: &Lanes) -> Value {
        let bits = |lane: &Lane| if let Lane::Constant(bits) = lane { *bits } else { 0 };
        let mut words = [value.lanes.first().map_or(0, bits); LANES];
        words.iter_mut().zip(&value.lanes).for_each(|(word, lane)| *word = bits(lane));
        if words == [0; LANES] && value.elem == Elem::F32 {
            return self.reusing(Contents::Zeros, |this| this.value(aie1::ZEROS, Vec::new(), attrs!(), FLOATS));
        }
        let place = self.arrays.pool_vector(value.elem, words);
        self.load_vector(aie1::LOAD_V, place, LANES)
    }

    /// One float shares a register with up to seven others.
    fn load_constants(&mut self, value: &mut Lanes) {
        let is_constant = |lane: &Lane| matches!(lane, Lane::Constant(_));
        if !value.lanes.iter().any(is_constant) {
            return;
        }
        let (elem, whole) = (value.elem, value.clone());
        let mut constants = value.lanes.iter_mut().enumerate().filter(|(_, lane)| is_constant(lane)).collect_vec();
        match constants.iter().map(|(_, lane)| (**lane).clone()).all_equal_value() {
            Ok(Lane::Constant(bits)) if bits != 0 && elem == Elem::F32 => {
                let mut place = self.arrays.pool_word(elem, bits);
                let at = place.offset % LANES;
                place.offset -= at;
                let register = self.load_vector(aie1::LOAD_V, place, LANES);
                constants.iter_mut().for_each(|(_, lane)| **lane = Lane::Of(register.clone(), at));
            }
            _ => {
                let register = self.constant_vector(&whole);
                constants.iter_mut().for_each(|(at, lane)| **lane = Lane::Of(register.clone(), *at));
            }
        }
    }

    /// Each scalar goes to the first lane that wants it, in the register of the other lanes if they are in place.
    fn insert_scalars(&mut self, value: &mut Lanes) {
        if !value.lanes.iter().any(|lane| matches!(lane, Lane::Scalar(_))) {
            return;
        }
        let (ty, wanted) = (register_type(value.elem), value.lanes.clone());
        let in_place = wanted.iter().enumerate().all(|(at, lane)| !matches!(lane, Lane::Of(_, from) if *from != at));
        let base = value.sources().into_iter().exactly_one().ok().filter(|_| in_place).cloned();
        let first = |at: usize| wanted.iter().position(|other| *other == wanted[at]).unwrap_or(at);
        let home = |at: usize| if ty == FLOATS { first(at) } else { at };
        let register = self.reusing(Contents::Inserted(value.elem, wanted.clone()), |this| {
            let mut register =
                base.clone().unwrap_or_else(|| this.value(aie1::UNDEFINED, Vec::new(), attrs!(), ty.clone()));
            for (at, lane) in wanted.iter().enumerate() {
                if let Lane::Scalar(scalar) = lane
                    && home(at) == at
                {
                    register =
                        this.value(aie1::INSERT, vec![register, scalar.clone()], attrs! { lane = at }, ty.clone());
                }
            }
            register
        });
        for (at, lane) in value.lanes.iter_mut().enumerate() {
            match lane {
                Lane::Scalar(_) => *lane = Lane::Of(register.clone(), home(at)),
                _ if base.is_some() => *lane = Lane::Of(register.clone(), at),
                _ => {}
            }
        }
    }
}
