//! Random numbers, tensors and attributes for the checker.

use gaia_dialects::Result;
use gaia_dialects::elementwise::FUNCTIONS;
use gaia_dialects::ir::shape::strides;
use gaia_dialects::ir::{Attr, Tensor};
use itertools::Itertools;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::arithmetic::number;
use crate::language::{Form, Rule};

/// Where any rule must hold.
const EDGES: [f32; 8] = [0.0, 1.0, 0.5, 2.0, 1e-3, 10.0, 100.0, 1e4];
/// Where an exact rule must hold too.
const EXTREMES: [f32; 7] = [f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, 1e-45, 1e30, 1e-30];

/// The literals in a rule, which are likely what its guards look for.
#[derive(Default)]
pub struct Hints {
    pub counts: Vec<usize>,
    numbers: Vec<f32>,
    strings: Vec<Attr>,
    /// Whether a guard looks for structure, which random numbers never have.
    structured: bool,
}

impl Hints {
    pub fn of(rule: &Rule) -> Self {
        let mut hints = Self::default();
        let clauses = rule.clauses.iter().flat_map(|clause| clause.pattern.iter().chain([&clause.value]));
        for expr in rule.left.iter().chain(clauses) {
            expr.walk(&mut |part| match &part.form {
                Form::Call(called, _) => hints.structured |= matches!(called.name, "sparsity" | "varying"),
                Form::Literal(text @ Attr::Str(_)) => hints.strings.push(text.clone()),
                Form::Literal(literal) => {
                    hints.numbers.extend(number(literal).map(|value| value as f32));
                    if let Attr::Int(count @ 2..=4096) = *literal {
                        hints.counts.extend([count as usize, count as usize + 1]);
                    }
                }
                _ => {}
            });
        }
        hints
    }

    pub fn number(&self, rng: &mut ChaCha8Rng) -> f32 {
        let hinted = self.numbers.choose(rng).copied().filter(|_| rng.random());
        hinted.unwrap_or_else(|| if rng.random() { signed(&EDGES, rng) } else { ordinary(rng) })
    }

    /// A word that the attribute's summary quotes, an op's name, or a text from the rule.
    pub fn string(&self, summary: &str, rng: &mut ChaCha8Rng) -> Attr {
        let quoted = summary.split('"').skip(1).step_by(2).map(Attr::from).collect_vec();
        let ops = FUNCTIONS.iter().map(|function| Attr::from(function.name)).collect_vec();
        let pool = [&quoted, &ops, &self.strings][rng.random_range(0..3)];
        pool.choose(rng).cloned().unwrap_or_else(|| "".into())
    }

    /// Each tensor is of one kind, so that guards on all its elements can hold.
    pub fn tensor(&self, shape: &[usize], edges: bool, extremes: bool, rng: &mut ChaCha8Rng) -> Result<Tensor> {
        let (kind, filler) = (rng.random_range(0..10), self.number(rng));
        let element = |_| {
            let value = match rng.random_range(0..4) {
                0 if extremes => signed(&EXTREMES, rng),
                1 | 2 if edges => self.number(rng),
                _ => ordinary(rng),
            };
            match kind {
                0 | 1 => value.abs(),
                2 => -value.abs(),
                3 => filler,
                4 => signed(&[0.25, 0.5, 1.0, 2.0, 8.0], rng),
                _ => value,
            }
        };
        let mut values = (0..shape.iter().product()).map(element).collect_vec();
        if self.structured {
            add_structure(&mut values, shape, rng);
        }
        Tensor::from_floats(shape, values)
    }
}

/// Fills some slices with one number, or leaves one element or one block in each row or column.
fn add_structure(values: &mut [f32], shape: &[usize], rng: &mut ChaCha8Rng) {
    let axis = rng.random_range(0..shape.len().max(1));
    let Some((&size, &step)) = shape.get(axis).zip(strides(shape).get(axis)) else { return };
    let (kind, others) = (rng.random_range(0..8), values.len() / size);
    let filled = (0..size).map(|_| rng.random::<bool>().then(|| ordinary(rng))).collect_vec();
    let mut hot = (0..others).map(|other| other % size).collect_vec();
    hot.shuffle(rng);
    for (at, value) in values.iter_mut().enumerate() {
        let (index, other) = (at / step % size, at / step / size * step + at % step);
        *value = match (kind, filled[index]) {
            (0 | 1, Some(_)) => 0.0,
            (2, Some(filler)) => filler,
            (3, _) => (hot[other] == index).into(),
            (4, _) if hot[other] != index => 0.0,
            (5, _) if index / 8 != other / 8 => 0.0,
            // A product with no bias.
            (3.., _) if shape.len() == 1 => 0.0,
            _ => *value,
        };
    }
}

/// Few digits, so that a counterexample can be read, but not a power of two, so that products round.
fn ordinary(rng: &mut ChaCha8Rng) -> f32 {
    rng.random_range(-300..=300) as f32 / 100.0
}

pub fn signed(sizes: &[f32], rng: &mut ChaCha8Rng) -> f32 {
    let size = sizes.choose(rng).copied().unwrap_or(1.0);
    if rng.random() { size } else { -size }
}

/// A list that may suit an op on an operand of this shape.
pub fn list(shape: &[usize], rng: &mut ChaCha8Rng) -> Vec<usize> {
    let mut axes = (0..shape.len()).collect_vec();
    match rng.random_range(0..6) {
        0 => {
            axes.shuffle(rng);
            axes
        }
        1 => axes.into_iter().filter(|_| rng.random()).collect(),
        2 => regrouped(shape, rng),
        3 => {
            let added = std::iter::repeat_n(&1, rng.random_range(0..2));
            added.chain(shape).map(|&dim| if dim == 1 { rng.random_range(1..4) } else { dim }).collect()
        }
        _ => {
            // One or two items for each axis, or each spatial axis: strides, windows, pads.
            let length = shape.len().saturating_sub(2 * rng.random_range(0..2)) * rng.random_range(1..=2);
            let least = rng.random_range(0..2);
            (0..length).map(|_| rng.random_range(least..least + 3)).collect()
        }
    }
}

/// Another shape with as many elements.
fn regrouped(shape: &[usize], rng: &mut ChaCha8Rng) -> Vec<usize> {
    let mut dims: Vec<usize> = Vec::new();
    for &dim in shape {
        match (rng.random_range(0..6), dims.last_mut()) {
            (0 | 1, Some(last)) => *last *= dim,
            (2, _) => dims.extend([1, dim]),
            (3, _) if dim % 2 == 0 => dims.extend([2, dim / 2]),
            _ => dims.push(dim),
        }
    }
    if rng.random_ratio(1, 4) {
        dims.shuffle(rng);
    }
    dims
}
