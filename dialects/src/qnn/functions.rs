//! Sigmoid, tanh and softmax in fixed point. Each takes only as many terms as the step of its result needs.

use super::body::{Body, Term};
use super::shift_to_fit;
use crate::ir::{Quant, Region};
use crate::{Result, ensure};

/// The fraction bits of every intermediate result.
const BITS: usize = 29;
const ONE: i64 = 1 << BITS;
const STEP: f64 = 1.0 / ONE as f64;

/// exp(-t) is the square of the square, so many times, of exp(-t / 2^SQUARINGS).
const SQUARINGS: usize = 4;
/// Beyond it, t is clamped: exp(-16) is 1.1e-7.
const REACH: f64 = (1 << SQUARINGS) as f64;
/// The degrees of the Taylor polynomial, and the absolute error of exp(-t) with each.
const DEGREES: [(i32, f64); 4] = [(3, 6e-5), (4, 3.5e-6), (5, 3e-7), (6, 0.0)];
/// No result can be more accurate than this.
const FINEST: f64 = 2e-8;

/// A longer row would leave too few bits for its sum.
pub const MAX_SOFTMAX_LENGTH: usize = 1 << 12;

fn fixed(value: f64) -> i64 {
    (value * ONE as f64).round() as i64
}

/// exp(REACH * u), for u from -1 to 0.
fn exponential(body: &mut Body, u: Term, tolerance: f64) -> Term {
    let degree = DEGREES.iter().find(|(_, error)| *error <= tolerance).map_or(6, |(degree, _)| *degree);
    let coefficient = |power: i32| fixed(1.0 / (1..=power).map(f64::from).product::<f64>());
    let mut sum = body.integer(coefficient(degree));
    for power in (0..degree).rev() {
        let product = body.mul_shift(sum, u, BITS);
        sum = body.offset(product, coefficient(power));
    }
    (0..SQUARINGS).fold(sum, |root, _| body.mul_shift(root, root, BITS))
}

/// 1 / d, for d from 1 to n with `bits` fraction bits: the best straight line, then Newton's iteration.
fn reciprocal(body: &mut Body, d: Term, bits: usize, n: usize, tolerance: f64) -> Term {
    let (n, spread) = (n as f64, (n * n + 6 * n + 1) as f64);
    let falling = body.scale(d, -8.0 / spread * 2f64.powi((BITS - bits) as i32));
    let (mut estimate, mut error) = (body.offset(falling, fixed(8.0 * (n + 1.0) / spread)), (n - 1.0).powi(2) / spread);
    while error > tolerance.max(FINEST) {
        // d * estimate is within `error` of 1, and `error` is below 1.
        let product = body.mul_shift(d, estimate, bits).known_within([0, 2 * ONE]);
        let two = body.integer(2 * ONE);
        let correction = body.sub(two, product);
        (estimate, error) = (body.mul_shift(estimate, correction, BITS).known_within([0, 2 * ONE]), error * error);
    }
    estimate
}

/// sigmoid(x * step) - 1/2, which is odd.
fn centred_sigmoid(body: &mut Body, x: Term, step: f64, tolerance: f64) -> Term {
    let negative = body.with(Body::less, x, 0);
    let doubled = body.add(negative, negative);
    let one = body.integer(1);
    let (sign, size) = (body.sub(one, doubled), body.abs(x));
    let u = body.scale(size, -step / REACH / STEP);
    let u = body.clamp(u, [-ONE, 0]);
    let power = exponential(body, u, tolerance);
    let denominator = body.offset(power, ONE);
    let upper = reciprocal(body, denominator, BITS, 2, tolerance);
    let above_half = body.offset(upper, -ONE / 2);
    body.mul_shift(above_half, sign, 0)
}

/// sigmoid(x * step) and its step, for a result of step `result_step`.
pub(super) fn sigmoid(body: &mut Body, x: Term, step: f64, result_step: f64) -> (Term, f64) {
    let centred = centred_sigmoid(body, x, step, result_step / 4.0);
    (body.offset(centred, ONE / 2), STEP)
}

/// As [`sigmoid`]: tanh(x) is 2 sigmoid(2x) - 1.
pub(super) fn tanh(body: &mut Body, x: Term, step: f64, result_step: f64) -> (Term, f64) {
    (centred_sigmoid(body, x, 2.0 * step, result_step / 8.0), 2.0 * STEP)
}

/// The steps of a softmax, between which the peak and the sum of each row are taken. All but the last give `i32`.
pub struct Softmax {
    /// Of an element and its row's peak.
    pub power: Region,
    /// The sum of the powers is divided by 2 to this.
    pub shift: usize,
    /// Of that sum.
    pub reciprocal: Region,
    /// Of a power and its row's reciprocal.
    pub share: Region,
}

impl Softmax {
    pub fn new(from: Quant, to: Quant, length: usize) -> Result<Self> {
        ensure!((1..=MAX_SOFTMAX_LENGTH).contains(&length), "a row has from 1 to {MAX_SOFTMAX_LENGTH} elements");
        let (tolerance, shift) = (to.step() / 4.0, length.next_power_of_two().ilog2() as usize);

        let (mut body, [low, high]) = (Body::default(), from.bounds());
        let halvings = 2f64.powi(shift_to_fit((high - low) as u128, i64::from(i32::MAX) - 1) as i32);
        let [x, peak] = [(); 2].map(|()| body.argument(from.bounds()));
        let [x, peak] = [x, peak].map(|term| body.scale(term, halvings.recip()));
        let below = body.sub(x, peak);
        let u = body.scale(below.known_within([below.range[0], 0]), from.step() * halvings / REACH / STEP);
        let u = body.clamp(u, [-ONE, 0]);
        let power = exponential(&mut body, u, tolerance / length as f64);
        let power = body.finish(power)?;

        let mut body = Body::default();
        let sum = body.argument([ONE >> shift, length as i64 * (ONE >> shift)]);
        let inverse = reciprocal(&mut body, sum, BITS - shift, length, tolerance);
        let reciprocal = body.finish(inverse)?;

        let mut body = Body::default();
        let [term, inverse] = [ONE, 2 * ONE].map(|greatest| body.argument([0, greatest]));
        let share = body.mul_shift(term, inverse, BITS);
        Ok(Self { power, shift, reciprocal, share: body.finish_as(share, STEP, to)? })
    }
}
