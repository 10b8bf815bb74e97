//! Builds a scalar region of integer arithmetic, and proves from each value's range that none of it overflows.

use itertools::{Itertools, iproduct};

use super::shift_to_fit;
use crate::fixed_point::{MAX_SHIFT, narrow, round_shift};
use crate::ir::{Attrs, Elem, Op, Quant, Region, Tensor, Type, Value, shape, storage_bounds};
use crate::loops::{self, ScalarProgram};
use crate::{Result, attrs, ensure};

/// The bits of a multiplier, and of one that is a sample itself.
const MULTIPLIER_BITS: i32 = 30;
const SHORT_BITS: i32 = 15;

/// An `i32` of a body, with the least and the greatest value that it can have.
#[derive(Clone, Copy)]
pub struct Term {
    index: usize,
    pub range: [i64; 2],
}

impl Term {
    pub fn magnitude(self) -> i64 {
        self.range[0].abs().max(self.range[1].abs())
    }

    /// States a range that holds for a reason which interval arithmetic cannot see.
    pub fn known_within(self, range: [i64; 2]) -> Self {
        Self { range, ..self }
    }
}

#[derive(Default)]
pub struct Body {
    region: Region,
    values: Vec<Value>,
    overflows: bool,
}

impl Body {
    /// The multipliers, and their common shift, that stand for some real factors.
    pub fn multipliers(factors: &[f64]) -> (Vec<i64>, usize) {
        Self::multipliers_of(MULTIPLIER_BITS, factors)
    }

    fn multipliers_of(bits: i32, factors: &[f64]) -> (Vec<i64>, usize) {
        let greatest = factors.iter().fold(f64::MIN_POSITIVE, |most, factor| most.max(factor.abs()));
        let shift = (bits - greatest.log2().ceil() as i32).clamp(0, MAX_SHIFT as i32);
        let limit = f64::from(i32::MAX);
        let scaled = factors.iter().map(|factor| (factor * 2f64.powi(shift)).round().clamp(-limit, limit) as i64);
        let scaled = scaled.collect_vec();
        let spare = scaled.iter().map(|multiplier| multiplier.trailing_zeros()).fold(shift as u32, u32::min);
        (scaled.into_iter().map(|multiplier| multiplier >> spare).collect(), (shift as u32 - spare) as usize)
    }

    fn define(&mut self, value: Value, range: [i64; 2]) -> Term {
        self.overflows |= range.iter().any(|&bound| i32::try_from(bound).is_err());
        self.values.push(value);
        Term { index: self.values.len() - 1, range: range.map(|bound| narrow(bound, 0)) }
    }

    /// Any scalar op with a result of this type.
    pub(super) fn op(&mut self, name: &'static str, terms: &[Term], attrs: Attrs, elem: Elem, range: [i64; 2]) -> Term {
        let operands = terms.iter().map(|term| self.values[term.index].clone()).collect();
        let op = Op::new(name, operands, attrs, vec![Type::Scalar(elem)]);
        let result = op.results[0].clone();
        self.region.ops.push(op);
        self.define(result, range)
    }

    fn call(&mut self, name: &'static str, terms: &[Term], range: [i64; 2]) -> Term {
        self.op(name, terms, attrs!(), Elem::I32, range)
    }

    pub(super) fn argument_of(&mut self, elem: Elem, range: [i64; 2]) -> Term {
        let value = Value::new(Type::Scalar(elem));
        self.region.args.push(value.clone());
        self.define(value, range)
    }

    pub(super) fn argument(&mut self, range: [i64; 2]) -> Term {
        self.argument_of(Elem::I32, range)
    }

    /// The next argument, less its zero point.
    pub(super) fn centred(&mut self, quant: Quant) -> Term {
        let stored = self.argument(quant.bounds());
        self.offset(stored, -quant.zero_point())
    }

    pub(super) fn integer(&mut self, value: i64) -> Term {
        self.op(loops::INTEGER, &[], attrs! { value = value }, Elem::I32, [value; 2])
    }

    pub(super) fn add(&mut self, a: Term, b: Term) -> Term {
        self.call("loop.add", &[a, b], [0, 1].map(|end| a.range[end] + b.range[end]))
    }

    pub(super) fn sub(&mut self, a: Term, b: Term) -> Term {
        self.call("loop.sub", &[a, b], [0, 1].map(|end| a.range[end] - b.range[1 - end]))
    }

    pub(super) fn max(&mut self, a: Term, b: Term) -> Term {
        self.call("loop.max", &[a, b], [0, 1].map(|end| a.range[end].max(b.range[end])))
    }

    pub(super) fn min(&mut self, a: Term, b: Term) -> Term {
        self.call("loop.min", &[a, b], [0, 1].map(|end| a.range[end].min(b.range[end])))
    }

    pub(super) fn less(&mut self, a: Term, b: Term) -> Term {
        self.call("loop.less", &[a, b], [0, 1])
    }

    pub(super) fn abs(&mut self, x: Term) -> Term {
        let x = self.clamp(x, [-i64::from(i32::MAX), i32::MAX.into()]);
        self.call("loop.abs", &[x], [0, x.magnitude()])
    }

    pub(super) fn mul_shift(&mut self, a: Term, b: Term, shift: usize) -> Term {
        self.products(&[[a, b]], 0, shift)
    }

    /// `start` and some products, over 2^shift. `start` is rounded to the bits of an i32.
    pub(super) fn products(&mut self, pairs: &[[Term; 2]], start: i64, shift: usize) -> Term {
        let spare = shift_to_fit(start.unsigned_abs().into(), i32::MAX.into());
        let (start, mut attrs) = (round_shift(start, spare) << spare, attrs! { shift = shift });
        if start != 0 {
            attrs.set("start", start);
        }
        let mut range = [start; 2];
        for [a, b] in pairs {
            let (low, high) =
                iproduct!(a.range, b.range).map(|(a, b)| a * b).minmax().into_option().unwrap_or_default();
            range = [range[0].saturating_add(low), range[1].saturating_add(high)];
            self.overflows |= range[0] == i64::MIN || range[1] == i64::MAX;
        }
        self.op(loops::MUL_SHIFT, pairs.as_flattened(), attrs, Elem::I32, range.map(|bound| narrow(bound, shift)))
    }

    /// A function of x and one number.
    pub(super) fn with(&mut self, function: fn(&mut Self, Term, Term) -> Term, x: Term, number: i64) -> Term {
        let number = self.integer(number);
        function(self, x, number)
    }

    pub(super) fn offset(&mut self, x: Term, by: i64) -> Term {
        if by == 0 { x } else { self.with(Self::add, x, by) }
    }

    /// x times a real factor, rounded to even and saturated.
    pub(super) fn scale(&mut self, x: Term, factor: f64) -> Term {
        let (multipliers, shift) = Self::multipliers(&[factor]);
        if (multipliers[0], shift) == (1, 0) {
            return x;
        }
        let multiplier = self.integer(multipliers[0]);
        self.mul_shift(x, multiplier, shift)
    }

    pub(super) fn clamp(&mut self, x: Term, [low, high]: [i64; 2]) -> Term {
        let x = if x.range[0] < low { self.with(Self::max, x, low) } else { x };
        if x.range[1] > high { self.with(Self::min, x, high) } else { x }
    }

    pub(super) fn finish(mut self, result: Term) -> Result<Region> {
        ensure!(!self.overflows, "its integer arithmetic could overflow 32 bits");
        let yielded = vec![self.values[result.index].clone()];
        self.region.ops.push(Op::new(loops::YIELD, yielded, attrs!(), Vec::new()));
        Ok(self.region)
    }

    /// Yields `x + by` within the bounds of a type. The nest saturates to the storage type at no cost.
    pub(super) fn finish_offset(mut self, mut x: Term, by: i64, quant: Quant) -> Result<Region> {
        if by != 0 {
            let one = self.integer(1);
            x = self.products(&[[x, one]], by, 0);
        }
        let (bounds, free) = (quant.bounds(), storage_bounds(quant.storage()));
        let limit = |end: usize| if bounds[end] == free[end] { [i64::MIN, i64::MAX][end] } else { bounds[end] };
        let stored = self.clamp(x, [0, 1].map(limit));
        self.finish(stored)
    }

    /// Yields [`Self::products`] as steps of a type.
    pub(super) fn finish_products(
        mut self,
        pairs: &[[Term; 2]],
        start: i64,
        shift: usize,
        to: Quant,
    ) -> Result<Region> {
        // An even zero point moves no tie, so it can go into the sum.
        let early = i128::from(to.zero_point()) << shift;
        let early = if (to.zero_point() % 2 == 0 || shift == 0) && early.abs() >> 60 == 0 { early as i64 } else { 0 };
        let steps = self.products(pairs, start + early, shift);
        self.finish_offset(steps, to.zero_point() - (early >> shift), to)
    }

    /// Yields, in a quantised type, the sum of some integers, each less a zero point and times a real step.
    pub(super) fn finish_sum(mut self, terms: &[(Term, i64, f64)], to: Quant) -> Result<Region> {
        let factors = terms.iter().map(|term| term.2 / to.step()).collect_vec();
        // A word is multiplied faster by a sample, which is as precise as a result of 8 bits needs.
        let is_short = to.storage().bytes() == 1 && matches!(terms, [(x, ..)] if x.magnitude() > 1 << SHORT_BITS);
        let (multipliers, shift) = Self::multipliers_of(if is_short { SHORT_BITS } else { MULTIPLIER_BITS }, &factors);
        let start = terms.iter().zip(&multipliers).map(|(term, multiplier)| -term.1 * multiplier).sum();
        let pairs = terms.iter().zip(multipliers).map(|(term, multiplier)| [term.0, self.integer(multiplier)]);
        let pairs = pairs.collect_vec();
        self.finish_products(&pairs, start, shift, to)
    }

    /// Yields, in a quantised type, the real number `x * step`.
    pub(super) fn finish_as(self, x: Term, step: f64, to: Quant) -> Result<Region> {
        self.finish_sum(&[(x, 0, step)], to)
    }
}

/// Runs a body on the elements that broadcasting lines up.
pub(super) fn apply(body: &Region, operands: &[Tensor], elem: Elem) -> Result<Tensor> {
    let shape = operands.iter().try_fold(Vec::new(), |all, operand| shape::broadcast(&all, operand.shape()))?;
    let spread: Vec<_> = operands.iter().map(|operand| operand.broadcast(&shape)).try_collect()?;
    let (program, mut columns) = (ScalarProgram::new(body)?, spread.iter().map(Tensor::bits).collect_vec());
    let mut slots = program.slots();
    let results = (0..shape.iter().product()).map(|_| {
        slots.iter_mut().zip(&mut columns).for_each(|(slot, column)| *slot = column.next().unwrap_or(0) as i64);
        program.run(&mut slots);
        slots[program.yielded[0]]
    });
    loops::to_tensor(&shape, elem, results.collect())
}
