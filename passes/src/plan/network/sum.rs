//! What an integer sum needs, proved from its weights and from the range of its operands' types.

use gaia_dialects::fixed_point::{ACCUMULATOR_BITS, NARROW_ACCUMULATOR_BITS, is_packed, range};
use gaia_dialects::ir::{Elem, Op, Value};
use gaia_dialects::kernel::Taps;
use gaia_dialects::loops::{INTEGER, Nest, summed_product};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::{Data, Operand};

/// An unfinished sum is kept as two words: its highest bits, this many, and the low ones.
const WORD_BITS: usize = 31;

/// One side of the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    Operand(usize),
    Number(i64),
    Computed,
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub shift: usize,
    pub accumulator: Elem,
    /// No sum is greater in magnitude.
    pub bound: i64,
    /// Where a sum that does not fit one word is cut in two.
    pub low_bits: Option<usize>,
    /// The operand whose packed samples are multiplied where they lie, and their weights.
    pub packed: Option<(usize, Factor)>,
}

impl Sum {
    /// If the nest is one.
    pub(super) fn of(op: &Op, nest: &Nest, operands: &[Operand], is_reloadable: bool) -> Result<Option<Self>> {
        let body = &op.regions[0];
        let (Some(product), Some(shift)) = (summed_product(body)?, Nest::shift(op)?) else { return Ok(None) };
        let factor = |value: &Value| {
            let number = body.defining_op(value).filter(|op| op.name == INTEGER);
            let number = number.and_then(|op| op.attrs.get("value").ok()).map(Factor::Number);
            body.args.iter().position(|arg| arg == value).map(Factor::Operand).or(number).unwrap_or(Factor::Computed)
        };
        let [a, b] = [0, 1].map(|at| factor(&product.operands[at]));
        let terms = [a, b, Factor::Operand(body.args.len() - 1)].map(|factor| match Term::of(factor, operands) {
            Term::Table(operand, _) if is_reloadable && operand.splat.is_none() => Term::Any(operand.elem),
            term => term,
        });
        let promised = op.attrs.optional::<usize>("sum_bits")?.filter(|&bits| bits <= ACCUMULATOR_BITS);
        let bound = worst_case(nest, &terms, shift).min(promised.map_or(u128::MAX, |bits| (1 << bits) - 1));
        let packs = |&(data, weights): &(Factor, Factor)| {
            let Factor::Operand(index) = data else { return None };
            let (x, allowed) = (&operands[index], range(Taps::weight_type(operands[index].elem)));
            let usable = is_packed(x.elem) && matches!(x.data, Data::Run(_) | Data::Picked(_));
            let fit = match weights {
                Factor::Operand(at) if !operands[at].is_constant() => operands[at].elem == Taps::weight_type(x.elem),
                _ => Term::of(weights, operands).values().is_some_and(|all| all.iter().all(|w| allowed.contains(w))),
            };
            (usable && fit).then_some((index, weights))
        };
        let packed = [(a, b), (b, a)].iter().find_map(packs).filter(|_| bound >> NARROW_ACCUMULATOR_BITS == 0);
        let (accumulator, bits) =
            if packed.is_some() { (Elem::I48, NARROW_ACCUMULATOR_BITS) } else { (Elem::I64, ACCUMULATOR_BITS) };
        ensure!(bound >> bits == 0, "an integer sum could reach 2^{} and overflow its accumulator", bound.ilog2());
        let low_bits = (bound >> WORD_BITS > 0).then_some(bits - WORD_BITS);
        Ok(Some(Self { shift, accumulator, bound: bound as i64, low_bits, packed }))
    }

    /// The words that hold one lane of an unfinished sum.
    pub fn parts(self) -> usize {
        1 + usize::from(self.low_bits.is_some())
    }

    /// Whether the words of eight lanes can be added up without overflow.
    pub fn folds(self) -> bool {
        self.low_bits.is_none_or(|bits| bits + 3 < WORD_BITS)
    }
}

/// What is known of a factor or of the start.
enum Term<'a> {
    Table(&'a Operand, &'a [i64]),
    Number([i64; 1]),
    Any(Elem),
}

impl<'a> Term<'a> {
    fn of(factor: Factor, operands: &'a [Operand]) -> Self {
        match factor {
            Factor::Operand(index) => match &operands[index].data {
                Data::Constant(tensor) if let Ok(values) = tensor.ints() => Self::Table(&operands[index], values),
                _ => Self::Any(operands[index].narrowest),
            },
            Factor::Number(number) => Self::Number([number]),
            Factor::Computed => Self::Any(Elem::I32),
        }
    }

    fn values(&self) -> Option<&[i64]> {
        match self {
            Self::Table(_, values) => Some(values),
            Self::Number(number) => Some(number),
            Self::Any(_) => None,
        }
    }

    fn magnitude(&self, point: &[usize]) -> u128 {
        let magnitude = match self {
            Self::Table(operand, values) => values[operand.position.at(point)].unsigned_abs(),
            Self::Number([number]) => number.unsigned_abs(),
            Self::Any(elem) => range(*elem).start().unsigned_abs().max(range(*elem).end().unsigned_abs()),
        };
        magnitude.into()
    }
}

/// The greatest magnitude that any result's sum can have, at any step and in any order.
fn worst_case(nest: &Nest, terms: &[Term; 3], shift: usize) -> u128 {
    let varies = |axis| terms.iter().any(|term| matches!(term, Term::Table(operand, _) if operand.varies_along(axis)));
    let (extents, parallel) = (nest.extents(), nest.parallel.len());
    let ranges = (0..extents.len()).map(|axis| 0..if varies(axis) { extents[axis] } else { 1 }).collect_vec();
    let repeats: u128 = (parallel..extents.len()).map(|axis| (extents[axis] / ranges[axis].end) as u128).product();
    let (mut point, mut worst, mut sum) = (vec![0; extents.len()], 0, 0);
    loop {
        sum += terms[0].magnitude(&point) * terms[1].magnitude(&point);
        if point[parallel..].iter().zip(&ranges[parallel..]).all(|(at, range)| at + 1 == range.end) {
            worst = worst.max(std::mem::take(&mut sum) * repeats + (terms[2].magnitude(&point) << shift));
        }
        if !gaia_dialects::loops::advance(&mut point, &ranges) {
            return worst;
        }
    }
}
