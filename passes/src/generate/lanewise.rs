//! Scalar regions on terms. The bounds of integers choose the narrowest arithmetic that is exact.

use gaia_dialects::elementwise::Function;
use gaia_dialects::fixed_point::{MAX_SHIFT, narrow, shift_of};
use gaia_dialects::ir::machine::{GROUP_LANES, MAX_LANES};
use gaia_dialects::ir::{Elem, Op, Region, Type, ValueMap};
use gaia_dialects::loops::{self, WIDE, conversion_bits, start_of};
use gaia_dialects::{Result, bail, error};
use itertools::{Itertools, iproduct};

use super::step::{Operation, Vector};
use super::terms::{Bounds, Form, Lanewise, Term, are_short, bounds_of};

/// A sum of 16 lanes holds less than 2 to this.
const PAIR_BITS: usize = 47;

fn magnitude(bounds: Bounds) -> i128 {
    bounds[0].unsigned_abs().max(bounds[1].unsigned_abs()).into()
}

/// A number as an integer and a shift.
fn odd_part(number: i64) -> (Term, usize) {
    let shift = (number.trailing_zeros() as usize).min(MAX_SHIFT) * usize::from(number != 0);
    (Term::number(number >> shift), shift)
}

impl Lanewise<'_> {
    /// What a region yields.
    pub fn inline(&mut self, region: &Region, args: &[Term]) -> Result<Term> {
        let values = self.values_of(region, args)?;
        region.yielded().first().map(|value| values[value]).ok_or_else(|| error!("a region yields nothing"))
    }

    /// Every value of a region, but for an integer sum and its product.
    pub fn values_of(&mut self, region: &Region, args: &[Term]) -> Result<ValueMap<Term>> {
        let mut values: ValueMap<Term> = region.args.iter().cloned().zip(args.iter().copied()).collect();
        for op in region.body().iter().filter(|op| op.results.iter().all(|result| *result.ty() != WIDE)) {
            let result = self.op(op, &op.operands.iter().map(|operand| values[operand]).collect_vec())?;
            values.insert(op.result()?.clone(), result);
        }
        Ok(values)
    }

    fn op(&mut self, op: &Op, operands: &[Term]) -> Result<Term> {
        Ok(match (&*op.name, operands, Function::named(op.mnemonic())) {
            (_, &[a, ..], Some(function)) if *op.result()?.ty() == Type::Scalar(Elem::F32) => {
                Term::words(self.on_words(function.name, a, operands.get(1).copied()))
            }
            (_, &[a, ..], Some(function)) => self.on_integers(function.name, a, operands[operands.len() - 1]),
            (loops::SCALAR, ..) => Term::words([self.step.splat(op.attrs.get("value")?, self.lanes); 2]),
            (loops::INTEGER, ..) => Term::number(op.attrs.get("value")?),
            (loops::MUL_SHIFT, ..) => self.products(operands.as_chunks().0, start_of(&op.attrs)?, shift_of(&op.attrs)?),
            (loops::TO_FLOAT, &[x], _) => {
                let bits = conversion_bits(&op.attrs)?.min(magnitude(x.bounds).max(1).ilog2() as usize + 2);
                let words = self.words(x);
                Term::words(self.each(|step, half| step.float_of(words[half], bits)))
            }
            (loops::TO_INTEGER, &[x], _) => {
                let (bits, floats) = (conversion_bits(&op.attrs)?, self.words(x));
                let words = self.each(|step, half| step.integer_of(floats[half], bits));
                Term::new(Form::Words(words), [-1 << (bits - 1), (1 << (bits - 1)) - 1])
            }
            _ => bail!("'{}' cannot be in a scalar body", op.name),
        })
    }

    fn on_words(&mut self, function: &'static str, a: Term, b: Option<Term>) -> [Vector; 2] {
        let (a, b, lanes) = (self.words(a), b.map(|b| self.words(b)), self.lanes);
        self.each(|step, half| step.effect(Operation::Apply { function, a: a[half], b: b.map(|b| b[half]) }, lanes))
    }

    /// A function of one integer ignores `b`.
    pub fn on_integers(&mut self, function: &'static str, a: Term, b: Term) -> Term {
        let ([low, high], [least, most], zero) = (a.bounds, b.bounds, Term::number(0));
        let (short, bounds) = match (function, a.as_number(), b.as_number()) {
            ("neg", ..) => return self.on_integers("sub", zero, a),
            ("relu", ..) => return self.on_integers("max", a, zero),
            ("abs", ..) => {
                let negated = self.on_integers("sub", zero, a);
                let size = self.on_integers("max", a, negated);
                // The least word is its own negative.
                let is_positive = low > i32::MIN.into() && size.bounds[0] < 0;
                return if is_positive { Term::new(size.form, [0, size.bounds[1]]) } else { size };
            }
            ("max", _, Some(bound)) => return a.clamped([bound, i64::MAX]),
            ("min", _, Some(bound)) => return a.clamped([i64::MIN, bound]),
            ("max" | "min", Some(_), _) => return self.on_integers(function, b, a),
            ("add", ..) => (Some("short_add"), [low + least, high + most]),
            ("sub", ..) => (Some("short_sub"), [low - most, high - least]),
            ("max", ..) => (Some("short_max"), [low.max(least), high.max(most)]),
            ("min", ..) => (Some("short_min"), [low.min(least), high.min(most)]),
            ("less", ..) => (None, [0, 1]),
            _ => (None, bounds_of(Elem::I32)),
        };
        let is_packed = [a, b].iter().any(|term| term.as_number().is_none() && !term.is_in_words());
        match short.filter(|_| is_packed && [a.bounds, b.bounds, bounds].into_iter().all(are_short)) {
            Some(function) => {
                let (a, b) = (self.shorts(a), Some(self.shorts(b)));
                let shorts = self.step.effect(Operation::Apply { function, a, b }, GROUP_LANES);
                Term::new(Form::Samples(shorts, Elem::I16), bounds)
            }
            None => {
                let words = self.on_words(function, a, Some(b));
                let wraps = bounds.iter().any(|&bound| i32::try_from(bound).is_err());
                if wraps { Term::words(words) } else { Term::new(Form::Words(words), bounds) }
            }
        }
    }

    /// `start` and some products, over 2^shift.
    fn products(&mut self, pairs: &[[Term; 2]], start: i64, shift: usize) -> Term {
        let (mut ends, mut reach) = ([i128::from(start); 2], i128::from(start).abs());
        for [a, b] in pairs {
            let (low, high) =
                iproduct!(a.bounds, b.bounds).map(|(a, b)| a * b).minmax().into_option().unwrap_or_default();
            (ends, reach) = ([ends[0] + i128::from(low), ends[1] + i128::from(high)], reach + magnitude([low, high]));
        }
        let bounds =
            if reach > i64::MAX.into() { bounds_of(Elem::I32) } else { ends.map(|end| narrow(end as i64, shift)) };
        // The machine has no product of two samples alone, but it can take the same one twice.
        let is_sample = |term: &Term| term.is_short() && term.as_number().is_none() && !term.is_in_words();
        let doubles = usize::from(shift < MAX_SHIFT && pairs.as_flattened().iter().all(is_sample));
        if reach >> (PAIR_BITS - doubles) != 0 || !pairs.iter().all(|[a, b]| a.is_short() || b.is_short()) {
            return Term::new(Form::Words(self.long_products(pairs, start, shift)), bounds);
        }
        let sum = match (pairs, pairs[0][1].as_number().map(odd_part)) {
            ([[x, _]], Some((odd, by))) if start == 0 && odd.as_number() == Some(1) => self.widen(*x, by),
            _ => {
                let (start, by) = odd_part(start << doubles);
                let start = self.widen(start, by);
                pairs.iter().fold(start, |sum, &[a, b]| match doubles {
                    0 => self.add_product(sum, a, b),
                    _ => {
                        let [x, factor] = [a, b].map(|term| self.shorts(term));
                        self.step.effect(Operation::Scale { sum, factor, x, high: None, wide: false }, MAX_LANES)
                    }
                })
            }
        };
        Term::new(Form::Sum(sum, shift + doubles), bounds)
    }

    /// Adds to 16 lanes. One of the factors must be short.
    pub fn add_product(&mut self, sum: Vector, a: Term, b: Term) -> Vector {
        let suits =
            |term: Term| (term.is_short(), term.as_number().is_none() && !term.is_in_words(), !term.is_in_words());
        let (short, other) = if suits(b) > suits(a) { (b, a) } else { (a, b) };
        let (shorts, [low, high]) = (self.shorts(short), self.whole_words(other));
        let operation = match low == high && short.as_number().is_none() && !matches!(other.form, Form::Sum(..)) {
            true => Operation::Scale { sum, factor: low, x: shorts, high: None, wide: true },
            false => Operation::Scale { sum, factor: shorts, x: low, high: Some(high), wide: false },
        };
        self.step.effect(operation, MAX_LANES)
    }

    fn long_products(&mut self, pairs: &[[Term; 2]], start: i64, shift: usize) -> [Vector; 2] {
        let (start, by) = odd_part(start);
        let (start, pairs) = (self.words(start), pairs.iter().map(|pair| pair.map(|x| self.words(x))).collect_vec());
        self.each(|step, half| {
            let start = step.widen(start[half], by);
            let sum = pairs.iter().fold(start, |sum, [a, b]| step.mac(sum, a[half], b[half]));
            step.narrow(sum, shift)
        })
    }
}
