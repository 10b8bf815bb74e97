//! Sigmoid, tanh and softmax in fixed point. Each takes only as many bits and terms as the step of its result needs.

use super::body::{Body, Term};
use crate::ir::{Elem, Quant, Region};
use crate::{Result, ensure};

/// The fraction bits of intermediate results that are words, and of those that are samples of 16 bits.
const WORD_BITS: usize = 29;
const SAMPLE_BITS: usize = 14;

/// exp(-t) is the square of the square, so many times, of exp(-t / 2^SQUARINGS).
const SQUARINGS: usize = 4;
/// Beyond it, t is clamped: exp(-16) is 1.1e-7.
const REACH: f64 = (1 << SQUARINGS) as f64;
/// The degrees of the Taylor polynomial, and the absolute error of exp(-t) with each.
const DEGREES: [(i32, f64); 4] = [(3, 6e-5), (4, 3.5e-6), (5, 3e-7), (6, 0.0)];

/// A longer row would leave too few bits for its sum.
pub const MAX_SOFTMAX_LENGTH: usize = 1 << 12;
/// In a longer row, the powers that round to 0 as samples could add up to a step of the result.
const MAX_SHORT_LENGTH: usize = 64;

/// The number of fraction bits.
#[derive(Clone, Copy)]
struct Fixed(usize);

impl Fixed {
    /// Samples are enough for a result of 8 bits, unless its step is very fine.
    fn for_result(to: Quant) -> Self {
        Self(if to.storage().bytes() == 1 && to.step() >= 1.0 / 1024.0 { SAMPLE_BITS } else { WORD_BITS })
    }

    fn one(self) -> i64 {
        1 << self.0
    }

    fn step(self) -> f64 {
        1.0 / self.one() as f64
    }

    /// A number, as the start of a sum of products that is then divided by 2^shift.
    fn start(self, value: f64, shift: usize) -> i64 {
        ((value * self.one() as f64).round() as i64) << shift
    }

    /// exp(-t), where t is the sum of some integers times their factors, and is not negative.
    fn exponential(self, body: &mut Body, terms: &[(Term, f64)], tolerance: f64) -> Term {
        // u = -t / REACH has a bit more, so that a sample saturates where it is clamped.
        let bits = self.0 + 1;
        let factors: Vec<_> = terms.iter().map(|term| -term.1 / REACH * 2f64.powi(bits as i32)).collect();
        let (multipliers, shift) = Body::multipliers(&factors);
        let pairs: Vec<_> =
            terms.iter().zip(multipliers).map(|(term, factor)| [term.0, body.integer(factor)]).collect();
        let u = body.products(&pairs, 0, shift);
        let u = body.clamp(u, [-1 << bits, 0]);

        let degree = DEGREES.iter().find(|(_, error)| *error <= tolerance.max(self.step())).map_or(6, |found| found.0);
        let coefficient = |power: i32| 1.0 / (1..=power).map(f64::from).product::<f64>();
        let highest = body.integer(self.start(coefficient(degree), 0));
        let add_term = |sum, power| body.products(&[[sum, u]], self.start(coefficient(power), bits), bits);
        let root = (0..degree).rev().fold(highest, add_term);
        (0..SQUARINGS).fold(root, |root, _| body.mul_shift(root, root, self.0))
    }

    /// 1 / d, for d from 1 to n with `bits` fraction bits: the best straight line, then Newton's iteration.
    fn reciprocal(self, body: &mut Body, d: Term, bits: usize, n: usize, tolerance: f64) -> Term {
        let (n, spread) = (n as f64, (n * n + 6 * n + 1) as f64);
        let (slope, shift) = Body::multipliers(&[8.0 / spread * 2f64.powi((self.0 - bits) as i32)]);
        let (slope, negated) = (body.integer(slope[0]), body.integer(0));
        let negated = body.sub(negated, d);
        let mut estimate = body.products(&[[negated, slope]], self.start(8.0 * (n + 1.0) / spread, shift), shift);
        let mut error = (n - 1.0).powi(2) / spread;
        while error > tolerance.max(10.0 * self.step()) {
            // d * estimate is within `error` of 1, and `error` is below 1.
            let correction = body.products(&[[negated, estimate]], self.start(2.0, bits), bits);
            estimate = body.mul_shift(estimate, correction.known_within([0, 2 * self.one()]), self.0);
            (estimate, error) = (estimate.known_within([0, 2 * self.one()]), error * error);
        }
        estimate
    }

    /// `middle` plus sigmoid(x * step) - 1/2, which is odd.
    fn sigmoid(self, body: &mut Body, x: Term, step: f64, middle: f64, tolerance: f64) -> Term {
        let (sign, size) = (body.clamp(x, [-1, 1]), body.abs(x));
        let power = self.exponential(body, &[(size, step)], tolerance);
        let denominator = body.offset(power, self.one());
        let upper = self.reciprocal(body, denominator, self.0, 2, tolerance);
        let above_half = body.offset(upper, -self.one() / 2);
        body.products(&[[above_half, sign]], self.start(middle, 0), 0)
    }
}

/// sigmoid(x * step) and its step, for a result of type `to`.
pub(super) fn sigmoid(body: &mut Body, x: Term, step: f64, to: Quant) -> (Term, f64) {
    let fixed = Fixed::for_result(to);
    (fixed.sigmoid(body, x, step, 0.5, to.step() / 4.0), fixed.step())
}

/// As [`sigmoid`]: tanh(x) is 2 sigmoid(2x) - 1.
pub(super) fn tanh(body: &mut Body, x: Term, step: f64, to: Quant) -> (Term, f64) {
    let fixed = Fixed::for_result(to);
    (fixed.sigmoid(body, x, 2.0 * step, 0.0, to.step() / 8.0), 2.0 * fixed.step())
}

/// The steps of a softmax, between which the peak and the sum of each row are taken.
pub struct SoftmaxSteps {
    /// Of an element and its row's peak.
    pub power: Region,
    /// The type of the powers, and of the reciprocals.
    pub elem: Elem,
    /// The sum of the powers is divided by 2 to this, into `i32`.
    pub shift: usize,
    /// Of that sum.
    pub reciprocal: Region,
    /// Of a power and its row's reciprocal.
    pub share: Region,
}

impl SoftmaxSteps {
    pub fn new(from: Quant, to: Quant, length: usize) -> Result<Self> {
        ensure!((1..=MAX_SOFTMAX_LENGTH).contains(&length), "a row has from 1 to {MAX_SOFTMAX_LENGTH} elements");
        let (tolerance, words) = (to.step() / 4.0, Fixed(WORD_BITS));
        let fixed = if length <= MAX_SHORT_LENGTH { Fixed::for_result(to) } else { words };
        let sum_bits = fixed.0.min(WORD_BITS - length.next_power_of_two().ilog2() as usize);

        let mut body = Body::default();
        let [x, peak] = [(); 2].map(|()| body.argument(from.bounds()));
        let power = fixed.exponential(&mut body, &[(peak, from.step()), (x, -from.step())], tolerance / length as f64);
        let power = body.finish(power)?;

        // The reciprocal takes in the result's step, less a power of two that keeps it within its bits.
        let (mut body, scale) = (Body::default(), (1.0 / to.step()).log2().ceil().clamp(0.0, 2.0 * fixed.0 as f64));
        let sum = body.argument([1 << sum_bits, (length as i64) << sum_bits]);
        let inverse = words.reciprocal(&mut body, sum, sum_bits, length, tolerance);
        let inverse = body.scale(inverse, words.step() / fixed.step() / to.step() / scale.exp2());
        let reciprocal = body.finish(inverse)?;

        let mut body = Body::default();
        let factors = [fixed.one(), inverse.magnitude()].map(|greatest| body.argument([0, greatest]));
        let share = body.finish_products(&[factors], 0, 2 * fixed.0 - scale as usize, to)?;
        let elem = if fixed.0 == SAMPLE_BITS { Elem::I16 } else { Elem::I32 };
        Ok(Self { power, elem, shift: fixed.0 - sum_bits, reciprocal, share })
    }
}
