//! Integer arithmetic within a step.

use gaia_dialects::fixed_point::{per_word, shift_of};
use gaia_dialects::ir::{Elem, Op};
use gaia_dialects::kernel::{PACKED_WORDS, SHORT_FACTORS};
use gaia_dialects::loops::{self, conversion_bits};
use gaia_dialects::{Result, bail};

use super::step::{Operation, Step, Vector};
use crate::plan::Sum;

/// Adding this rounds a float to an integer of up to [`ROUNDED_BITS`], which is then in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;
const ROUNDED_BITS: usize = 23;
/// A wider number is converted in two parts, the lower of this many bits.
const LOW_BITS: usize = 16;

/// The most samples in a word.
const WORD_LANES: u8 = 4;

impl Step {
    pub fn integer(&mut self, value: i32, lanes: usize) -> Vector {
        self.pure(Operation::Integer(value), lanes)
    }

    /// An op of a scalar region that is no elementwise function.
    pub(super) fn inline_op(&mut self, op: &Op, operands: &[Vector], lanes: usize) -> Result<Vector> {
        Ok(match (&*op.name, operands) {
            (loops::SCALAR, []) => self.splat(op.attrs.get("value")?, lanes),
            (loops::INTEGER, []) => self.integer(op.attrs.get::<i64>("value")? as i32, lanes),
            (loops::MUL_SHIFT, &[a, b]) => self.mul_shift(a, b, shift_of(&op.attrs)?),
            (loops::TO_FLOAT, &[x]) => self.float_of(x, conversion_bits(&op.attrs)?),
            (loops::TO_INTEGER, &[x]) => self.integer_of(x, conversion_bits(&op.attrs)?),
            _ => bail!("'{}' cannot be in a scalar body", op.name),
        })
    }

    pub fn widen(&mut self, value: Vector, shift: usize, elem: Elem) -> Vector {
        self.effect(Operation::Widen { value, shift: shift as u8, elem }, value.lanes.into())
    }

    pub fn narrow(&mut self, sum: Vector, shift: usize) -> Vector {
        match self.operation(sum) {
            Operation::Widen { value, shift: own, .. } if usize::from(own) == shift => value,
            _ => self.effect(Operation::Narrow { sum, shift: shift as u8 }, sum.lanes.into()),
        }
    }

    pub fn mac(&mut self, sum: Vector, a: Vector, b: Vector) -> Vector {
        self.effect(Operation::Mac { sum, a, b }, sum.lanes.into())
    }

    fn add_multiple(&mut self, sum: Vector, x: Vector, factor: i32) -> Vector {
        let factor = self.integer(factor, x.lanes.into());
        self.mac(sum, x, factor)
    }

    fn mul_shift(&mut self, a: Vector, b: Vector, shift: usize) -> Vector {
        let is_one = |factor| self.operation(factor) == Operation::Integer(1);
        let is_short = |factor| match self.operation(factor) {
            Operation::Integer(value) => SHORT_FACTORS.contains(&value.into()),
            _ => self.short_factors.contains(&factor),
        };
        let (x, factor) = if is_short(b) { (a, b) } else { (b, a) };
        let product = if is_one(factor) {
            self.widen(x, 0, Elem::I48)
        } else {
            // Samples can be packed straight from the shorter accumulator.
            let elem = if is_short(factor) { Elem::I48 } else { Elem::I64 };
            let zero = self.integer(0, a.lanes.into());
            let zero = self.widen(zero, 0, elem);
            self.mac(zero, x, factor)
        };
        self.narrow(product, shift)
    }

    /// One or two vectors as a cell of packed samples. What has just left a 48-bit sum is packed straight from it.
    pub fn pack(&mut self, values: &[Vector], elem: Elem) -> Vector {
        let source = |&value: &Vector| match self.operation(value) {
            Operation::Narrow { sum, shift } if self.is_short_sum(sum) && self.fills_words(sum) => Some((sum, shift)),
            _ => None,
        };
        let direct = values.iter().map(source).collect::<Option<Vec<_>>>();
        let sums = direct.filter(|sums| sums.iter().all(|sum| sum.1 == sums[0].1));
        let widen = |&value: &Vector| {
            // A spare lane shares a word with samples that count, so it may not be undefined.
            let filled = (0..value.lanes.next_multiple_of(WORD_LANES)).map(|lane| lane.min(value.lanes - 1));
            let filled = self.shuffle(value, None, filled);
            (self.widen(filled, 0, Elem::I48), 0)
        };
        let sums = sums.unwrap_or_else(|| values.iter().map(widen).collect());
        let ((a, shift), b) = (sums[0], (per_word(elem) > 2).then(|| sums[sums.len() - 1].0));
        self.effect(Operation::Pack { a, b, shift, elem }, PACKED_WORDS)
    }

    /// Whether the lanes that share a word with a value's last one are sure to be defined, as those of dot products are.
    fn fills_words(&self, value: Vector) -> bool {
        match self.operation(value) {
            _ if value.lanes.is_multiple_of(WORD_LANES) => true,
            Operation::Mac { sum, a, b } => [sum, a, b].into_iter().all(|operand| self.fills_words(operand)),
            Operation::Narrow { sum: inner, .. } | Operation::Widen { value: inner, .. } => self.fills_words(inner),
            Operation::Dot { .. } | Operation::Carried(_, Elem::I48) | Operation::Integer(_) => true,
            _ => self.short_factors.contains(&value),
        }
    }

    fn is_short_sum(&self, sum: Vector) -> bool {
        match self.operation(sum) {
            Operation::Mac { sum, .. } => self.is_short_sum(sum),
            Operation::Widen { elem, .. } | Operation::Carried(_, elem) => elem == Elem::I48,
            _ => true,
        }
    }

    /// An unfinished sum as words, exactly: the low ones, then any high ones.
    pub fn split(&mut self, value: Vector, sum: Sum) -> Vec<Vector> {
        let Some(bits) = sum.low_bits else { return vec![self.narrow(value, 0)] };
        let high = self.narrow(value, bits);
        let low = self.add_multiple(value, high, -1 << bits);
        vec![self.narrow(low, 0), high]
    }

    /// Adds what [`Self::split`] gave to a sum, or makes one of it.
    pub fn rejoin(&mut self, onto: Option<Vector>, parts: &[Vector], sum: Sum) -> Vector {
        let low = match onto {
            Some(onto) => self.add_multiple(onto, parts[0], 1),
            None => self.widen(parts[0], 0, sum.accumulator),
        };
        sum.low_bits.map_or(low, |bits| self.add_multiple(low, parts[1], 1 << bits))
    }

    fn with(&mut self, function: &'static str, a: Vector, b: Vector) -> Vector {
        self.effect(Operation::Apply { function, a, b: Some(b) }, a.lanes.into())
    }

    fn with_float(&mut self, function: &'static str, x: Vector, number: f32) -> Vector {
        let number = self.splat(number, x.lanes.into());
        self.with(function, x, number)
    }

    fn with_integer(&mut self, function: &'static str, x: Vector, number: i32) -> Vector {
        let number = self.integer(number, x.lanes.into());
        self.with(function, x, number)
    }

    fn float_of(&mut self, x: Vector, bits: usize) -> Vector {
        if bits <= ROUNDED_BITS {
            let rounded = self.with_integer("add", x, ROUNDER.to_bits() as i32);
            let rounded = self.effect(Operation::Bitcast(rounded), x.lanes.into());
            return self.with_float("sub", rounded, ROUNDER);
        }
        let whole = self.widen(x, 0, Elem::I64);
        let high = self.narrow(whole, LOW_BITS);
        let low = self.add_multiple(whole, high, -1 << LOW_BITS);
        let low = self.narrow(low, 0);
        let [low, high] = [low, high].map(|part| self.float_of(part, ROUNDED_BITS));
        let high = self.with_float("mul", high, (1 << LOW_BITS) as f32);
        self.with("add", low, high)
    }

    /// The integer that adding [`ROUNDER`] has made of a float.
    fn unround(&mut self, rounded: Vector) -> Vector {
        let bits = self.effect(Operation::Bitcast(rounded), rounded.lanes.into());
        self.with_integer("sub", bits, ROUNDER.to_bits() as i32)
    }

    fn integer_of(&mut self, x: Vector, bits: usize) -> Vector {
        let most = i32::MAX >> (32 - bits);
        let x = self.with_float("max", x, !most as f32);
        let x = self.with_float("min", x, most as f32);
        if bits <= ROUNDED_BITS {
            let rounded = self.with_float("add", x, ROUNDER);
            return self.unround(rounded);
        }
        let scaled = self.with_float("mul", x, 1.0 / (1 << LOW_BITS) as f32);
        let high = self.with_float("add", scaled, ROUNDER);
        let taken = self.with_float("sub", high, ROUNDER);
        let taken = self.with_float("mul", taken, (1 << LOW_BITS) as f32);
        let low = self.with("sub", x, taken);
        let low = self.with_float("add", low, ROUNDER);
        let [low, high] = [low, high].map(|rounded| self.unround(rounded));
        let whole = self.widen(low, 0, Elem::I64);
        let whole = self.add_multiple(whole, high, 1 << LOW_BITS);
        let whole = self.narrow(whole, 0);
        self.with_integer("min", whole, most)
    }
}
