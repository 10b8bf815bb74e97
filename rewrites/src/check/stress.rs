//! Hard values for a rule that changes rounding: constants of very different sizes, and inputs that nearly cancel them.
//!
//! The right side may then err only as far as the left side's own roundings could. To find how far that is, each of
//! those is exaggerated at random. Where the left side cancels exactly, the right side must too.

use gaia_dialects::elementwise::{is_power_of_two, maximum};
use gaia_dialects::ir::{Tensor, shape};
use gaia_dialects::{Result, error};
use itertools::{Itertools, iproduct};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::instance::{Instance, Source};
use super::values::signed;
use crate::graph::Operation;

const SIZES: [f32; 8] = [1e-8, 1e-4, 0.1, 1.0, 1.0, 10.0, 1e3, 1e6];
/// How far the elements of an input lie from a common value, relative to it.
const SPREADS: [f32; 4] = [0.0, 1e-6, 1e-3, 0.5];
/// The relative error of an exaggerated rounding.
const JITTER: f32 = 1e-4;
const TRIALS: u64 = 8;
/// So few trials may have missed the worst.
const MARGIN: f32 = 4.0;

pub struct Stress {
    /// One for each step of the instance.
    pub values: Vec<Tensor>,
    /// For each element of each result, how far the left side's roundings can move it.
    pub slack: Vec<Vec<f32>>,
}

impl Stress {
    pub fn draw(instance: &Instance, rng: &mut ChaCha8Rng) -> Result<Self> {
        let mut values: Vec<Tensor> = Vec::new();
        for step in &instance.steps {
            let value = match &step.source {
                Source::Variable { .. } => input(step.ty.shape(), rng)?,
                Source::Weight => weights(step.ty.shape(), rng)?,
                Source::Number(number) => Tensor::splat(step.ty.shape(), *number)?,
                Source::Op(operation, operands) => {
                    let is_free = |&step: &usize| matches!(instance.steps[step].source, Source::Weight);
                    if let Some(term) = added_term(operation, operands).find(is_free).filter(|_| rng.random()) {
                        cancel(operation, operands, term, &mut values)?;
                    }
                    evaluate(operation, &picked(&values, operands))?
                }
            };
            values.push(value);
        }
        let (values, mut trials) = (replay(instance, &values, None)?, Vec::new());
        // Each trial is made both ways, so that a kink or the edge of a domain is seen from both sides.
        for (seed, by) in iproduct!(0..TRIALS, [JITTER, -JITTER]) {
            trials.push(replay(instance, &values, Some(Jitter { by, rng: ChaCha8Rng::seed_from_u64(seed) }))?);
        }
        let slack = |&root: &usize| {
            let trials: Vec<_> = trials.iter().map(|trial| trial[root].floats()).try_collect()?;
            let of_element = |(at, &exact): (usize, &f32)| {
                let moved = trials.iter().map(|trial| MARGIN * (trial[at] - exact).abs()).fold(0.0, maximum);
                // Rounding could make anything of it, as beside a pole.
                if moved <= exact.abs() { moved } else { f32::INFINITY }
            };
            Ok(values[root].floats()?.iter().enumerate().map(of_element).collect())
        };
        Ok(Self { slack: instance.roots.iter().map(slack).collect::<Result<_>>()?, values })
    }
}

/// Exaggerates roundings.
struct Jitter {
    by: f32,
    rng: ChaCha8Rng,
}

impl Jitter {
    fn shake(&mut self, x: &Tensor) -> Result<Tensor> {
        let moved = x.floats()?.iter().map(|x| x + x * self.by * self.rng.random_range(-1.0..1.0));
        Tensor::from_floats(x.shape(), moved.collect())
    }

    fn evaluate(&mut self, operation: &Operation, mut operands: Vec<Tensor>) -> Result<Tensor> {
        let is_exact = |x: &Tensor| x.floats().is_ok_and(|all| all.iter().all(|&x| x == 0.0 || is_power_of_two(x)));
        let multiplies_exactly = operands.iter().take(2).any(is_exact);
        match operation.def.name.trim_start_matches("nn.") {
            "mul" if multiplies_exactly => return evaluate(operation, &operands),
            // Each product rounds, and not only their sum.
            "dense" | "conv" | "matmul" if !multiplies_exactly => operands[1] = self.shake(&operands[1])?,
            "reduce" | "pool" | "attention" => operands = operands.iter().map(|x| self.shake(x)).try_collect()?,
            _ => {}
        }
        self.shake(&evaluate(operation, &operands)?)
    }
}

fn tensor(shape: &[usize], element: impl FnMut() -> f32) -> Result<Tensor> {
    Tensor::from_floats(shape, std::iter::repeat_with(element).take(shape.iter().product()).collect())
}

/// With a mantissa that makes every product round.
fn near(size: f32, rng: &mut ChaCha8Rng) -> f32 {
    size * rng.random_range(0.5..2.0)
}

fn input(shape: &[usize], rng: &mut ChaCha8Rng) -> Result<Tensor> {
    let (centre, spread) = (near(signed(&SIZES[2..], rng), rng), SPREADS.choose(rng).copied().unwrap_or(0.0));
    tensor(shape, || centre + centre * spread * rng.random_range(-1.0..1.0))
}

fn weights(shape: &[usize], rng: &mut ChaCha8Rng) -> Result<Tensor> {
    let (kind, size) = (rng.random_range(0..6), signed(&SIZES, rng));
    tensor(shape, || match kind {
        0 => 0.0,
        1 => signed(&[1.0, 1.0, 0.0], rng),
        2 => near(signed(&SIZES, rng), rng),
        _ => near(signed(&[size], rng), rng),
    })
}

/// The steps that an op adds to the rest of its result.
fn added_term<'a>(operation: &Operation, operands: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    let is_sum = matches!(operation.def.name.as_str(), "nn.add" | "nn.sub");
    let names = operation.def.operands.clone();
    operands.iter().zip(names).filter(move |(_, name)| is_sum || *name == "bias").map(|(&step, _)| step)
}

/// Sets a term so that each of its elements cancels one element of the op's result.
fn cancel(operation: &Operation, operands: &[usize], term: usize, values: &mut [Tensor]) -> Result<()> {
    let (mut linear, mut shape) = (operation.clone(), values[term].shape().to_vec());
    if linear.attrs.raw("activation").is_some() {
        linear.attrs.set("activation", "none");
    }
    values[term] = Tensor::splat(&shape, 0.0)?;
    let rest = evaluate(&linear, &picked(values, operands))?;
    if operation.def.name == gaia_dialects::nn::CONV {
        shape.resize(rest.shape().len() - 1, 1);
    }
    let sign = if operation.def.name == "nn.sub" && operands.last() == Some(&term) { 1.0 } else { -1.0 };
    let mut terms = vec![0.0; values[term].count()];
    for (at, value) in
        shape::offsets(rest.shape(), &shape::broadcast_strides(&shape, rest.shape())?).zip(rest.floats()?)
    {
        terms[at] = sign * value;
    }
    values[term] = Tensor::from_floats(values[term].shape(), terms)?;
    Ok(())
}

fn picked(values: &[Tensor], steps: &[usize]) -> Vec<Tensor> {
    steps.iter().map(|&step| values[step].clone()).collect()
}

fn evaluate(operation: &Operation, operands: &[Tensor]) -> Result<Tensor> {
    operation.def.evaluate(operands, &operation.attrs)?.pop().ok_or_else(|| error!("an op gave no value"))
}

/// The value of each step, from those of the leaves.
fn replay(instance: &Instance, leaves: &[Tensor], mut jitter: Option<Jitter>) -> Result<Vec<Tensor>> {
    let mut values = leaves.to_vec();
    for (index, step) in instance.steps.iter().enumerate() {
        if let Source::Op(operation, operands) = &step.source {
            let operands = picked(&values, operands);
            values[index] = match &mut jitter {
                Some(jitter) => jitter.evaluate(operation, operands)?,
                None => evaluate(operation, &operands)?,
            };
        }
    }
    Ok(values)
}
