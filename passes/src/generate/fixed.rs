//! Integer arithmetic on words: long sums, unfinished sums, and conversions to and from floats.

use gaia_dialects::ir::Elem;

use super::step::{Operation, Step, Vector};
use super::terms::{Lanewise, Term};
use crate::plan::Sum;

/// Adding this rounds a float to an integer of up to [`ROUNDED_BITS`], which is then in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;
const ROUNDED_BITS: usize = 23;
/// A wider number is converted in two parts, the lower of this many bits.
const LOW_BITS: usize = 16;

impl Step {
    pub fn integer(&mut self, value: i32, lanes: usize) -> Vector {
        self.pure(Operation::Integer(value), lanes)
    }

    /// value * 2^shift, as a long sum.
    pub fn widen(&mut self, value: Vector, shift: usize) -> Vector {
        self.effect(Operation::Widen { value, high: None, shift: shift as u8, elem: Elem::I64 }, value.lanes.into())
    }

    pub fn narrow(&mut self, sum: Vector, shift: usize) -> Vector {
        match self.operation(sum) {
            Operation::Widen { value, shift: own, .. } if usize::from(own) == shift => value,
            _ => self.pure(Operation::Narrow { sum, shift: shift as u8 }, sum.lanes.into()),
        }
    }

    pub fn mac(&mut self, sum: Vector, a: Vector, b: Vector) -> Vector {
        self.effect(Operation::Mac { sum, a, b }, sum.lanes.into())
    }

    fn add_multiple(&mut self, sum: Vector, x: Vector, factor: i32) -> Vector {
        let factor = self.integer(factor, x.lanes.into());
        self.mac(sum, x, factor)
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

    pub fn float_of(&mut self, x: Vector, bits: usize) -> Vector {
        if bits <= ROUNDED_BITS {
            let rounded = self.with_integer("add", x, ROUNDER.to_bits() as i32);
            let rounded = self.effect(Operation::Bitcast(rounded), x.lanes.into());
            return self.with_float("sub", rounded, ROUNDER);
        }
        let whole = self.widen(x, 0);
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

    pub fn integer_of(&mut self, x: Vector, bits: usize) -> Vector {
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
        let whole = self.widen(low, 0);
        let whole = self.add_multiple(whole, high, 1 << LOW_BITS);
        let whole = self.narrow(whole, 0);
        self.with_integer("min", whole, most)
    }
}

impl Lanewise<'_> {
    /// Adds a multiple of some words to a sum, or makes a sum of them.
    pub fn add_words(&mut self, onto: Option<Vector>, x: Term, shift: usize, sum: Sum) -> Vector {
        match (onto, sum.packed) {
            (Some(onto), _) => self.add_multiple(onto, x, 1 << shift, sum),
            (None, Some(_)) => self.widen(x, shift),
            (None, None) => {
                let [x, _] = self.words(x);
                self.step.widen(x, shift)
            }
        }
    }

    fn add_multiple(&mut self, onto: Vector, x: Term, factor: i32, sum: Sum) -> Vector {
        if sum.packed.is_some() {
            return self.add_product(onto, x, Term::number(factor.into()));
        }
        let [x, _] = self.words(x);
        self.step.add_multiple(onto, x, factor)
    }

    /// An unfinished sum as words, exactly: the low ones, then any high ones.
    pub fn split(&mut self, value: Vector, sum: Sum) -> Vec<[Vector; 2]> {
        let Some(bits) = sum.low_bits else { return vec![self.narrow(value, 0)] };
        let high = self.narrow(value, bits);
        let low = self.add_multiple(value, Term::words(high), -1 << bits, sum);
        vec![self.narrow(low, 0), high]
    }

    /// Adds what [`Self::split`] gave to a sum, or makes one of it.
    pub fn rejoin(&mut self, onto: Option<Vector>, parts: &[[Vector; 2]], sum: Sum) -> Vector {
        let low = self.add_words(onto, Term::words(parts[0]), 0, sum);
        sum.low_bits.map_or(low, |bits| self.add_words(Some(low), Term::words(parts[1]), bits, sum))
    }
}
