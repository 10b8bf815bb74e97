//! Rolls runs of equal steps, whose addresses advance evenly, into loops.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::step::Template;

/// The most steps and inner loops in the body of one loop.
const MAX_PERIOD: usize = 96;

/// A loop that is no longer than this when written out costs more to enter than to run, so any budget unrolls it.
pub const TINY_LOOP: usize = 24;

/// What a loop costs in instruction words, beyond its body.
const LOOP_SIZE: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Step(Template),
    /// Its base addresses are those of its body's shapes, end to end. Each advances by its stride on every trip.
    Loop {
        count: usize,
        body: Vec<usize>,
        strides: Vec<i64>,
    },
}

/// Shapes by number. A loop comes after the shapes of its body.
pub type Shapes = IndexSet<Shape, FxBuildHasher>;

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub shape: usize,
    pub bases: Vec<i64>,
}

impl Shape {
    pub fn base_count(&self) -> usize {
        match self {
            Self::Step(template) => template.memories.len(),
            Self::Loop { strides, .. } => strides.len(),
        }
    }
}

/// Short periods go first, so that inner loops form before the loops around them.
pub fn reroll(mut instances: Vec<Instance>, shapes: &mut Shapes) -> Vec<Instance> {
    let mut period = 1;
    while period <= MAX_PERIOD.min(instances.len() / 2) {
        let before = instances.len();
        instances = roll(instances, period, shapes);
        period = if instances.len() < before { 1 } else { period + 1 };
    }
    instances
}

fn bases(instances: &[Instance]) -> impl Iterator<Item = i64> {
    instances.iter().flat_map(|instance| &instance.bases).copied()
}

fn roll(mut instances: Vec<Instance>, period: usize, shapes: &mut Shapes) -> Vec<Instance> {
    let (mut rolled, mut at) = (Vec::with_capacity(instances.len()), 0);
    while at < instances.len() {
        let mut trips = instances[at..].chunks_exact(period).tuple_windows();
        let alike = |a: &[Instance], b: &[Instance]| a.iter().zip(b).all(|(a, b)| a.shape == b.shape);
        let Some((first, second)) = trips.next().filter(|(first, second)| alike(first, second)) else {
            rolled.push(std::mem::take(&mut instances[at]));
            at += 1;
            continue;
        };
        let strides = bases(second).zip(bases(first)).map(|(later, earlier)| later - earlier).collect_vec();
        let even =
            |a: &[Instance], b: &[Instance]| bases(b).zip(bases(a)).map(|(b, a)| b - a).eq(strides.iter().copied());
        let count = 2 + trips.take_while(|(a, b)| alike(a, b) && even(a, b)).count();
        let body = first.iter().map(|instance| instance.shape).collect();
        rolled.push(Instance {
            shape: shapes.insert_full(Shape::Loop { count, body, strides }).0,
            bases: bases(first).collect(),
        });
        at += count * period;
    }
    rolled
}

/// For each shape, whether it is written out flat: the smallest loops are, while the code stays within `budget`
/// or does not grow.
pub fn choose_unrolled(instances: &[Instance], shapes: &Shapes, budget: usize) -> Vec<bool> {
    let own =
        shapes.iter().map(|shape| if let Shape::Step(template) = shape { template.size() } else { 0 }).collect_vec();
    let sizes = |flat: &[bool]| {
        let mut sizes = own.clone();
        for (index, shape) in shapes.iter().enumerate() {
            if let Shape::Loop { count, body, .. } = shape {
                // The fill and drain of an innermost loop repeat its body.
                let copies = if flat[index] { *count } else { 1 + usize::from(body.iter().all(|&inner| flat[inner])) };
                let body = body.iter().fold(0usize, |sum, &inner| sum.saturating_add(sizes[inner]));
                sizes[index] = body.saturating_mul(copies).saturating_add(if flat[index] { 0 } else { LOOP_SIZE });
            }
        }
        sizes
    };
    let flat_sizes = sizes(&vec![true; shapes.len()]);
    let mut flat = shapes.iter().map(|shape| matches!(shape, Shape::Step(_))).collect_vec();
    let total = |flat: &[bool]| {
        let sizes = sizes(flat);
        instances.iter().map(|instance| sizes[instance.shape]).sum::<usize>()
    };
    let mut size = total(&flat);
    for index in (0..shapes.len())
        .filter(|&index| flat_sizes[index] <= budget.max(TINY_LOOP))
        .sorted_by_key(|&index| flat_sizes[index])
    {
        if matches!(&shapes[index], Shape::Loop { body, .. } if body.iter().all(|&inner| flat[inner])) {
            flat[index] = true;
            let unrolled = total(&flat);
            flat[index] = unrolled <= budget.max(size) || (budget > 0 && flat_sizes[index] <= TINY_LOOP);
            size = if flat[index] { unrolled } else { size };
        }
    }
    flat
}
