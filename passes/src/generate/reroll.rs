//! Rolls runs of equal steps, whose addresses advance evenly, into loops.

use std::ops::Index;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::step::{Bases, Template};

/// The most steps and inner loops in the body of one loop.
const MAX_PERIOD: usize = 96;

/// A loop that is no longer than this when written out costs more to enter than to run, so any budget unrolls it.
const TINY_LOOP: usize = 24;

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
#[derive(Default)]
pub struct Shapes {
    all: IndexSet<Shape, FxBuildHasher>,
    /// For a loop that has tasks, the first of its first two trips.
    pub trips: FxHashMap<usize, [TaskId; 2]>,
}

impl Shapes {
    pub fn add(&mut self, shape: Shape) -> usize {
        self.all.insert_full(shape).0
    }

    fn iter(&self) -> impl Iterator<Item = &Shape> {
        self.all.iter()
    }
}

impl Index<usize> for Shapes {
    type Output = Shape;

    fn index(&self, shape: usize) -> &Shape {
        &self.all[shape]
    }
}

/// A piece, and one of its tasks.
pub type TaskId = (u32, u32);

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub shape: usize,
    pub bases: Bases,
    /// The first task in it.
    pub task: Option<TaskId>,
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
fn reroll(mut instances: Vec<Instance>, shapes: &mut Shapes) -> Vec<Instance> {
    let mut period = 1;
    while period <= MAX_PERIOD.min(instances.len() / 2) {
        let before = instances.len();
        if repeats(&instances, period, |instance| instance.shape) {
            instances = roll(instances, period, shapes);
        }
        period = if instances.len() < before { 1 } else { period + 1 };
    }
    instances
}

/// Whether some `period` items are followed by as many with the same keys. It takes about one look for each period.
fn repeats<T, K: PartialEq>(items: &[T], period: usize, key: impl Fn(&T) -> K) -> bool {
    let (pairs, same) = (items.len().saturating_sub(period), |at: &usize| key(&items[*at]) == key(&items[at + period]));
    (0..pairs).step_by(period).filter(same).any(|at| {
        let before = (0..at).rev().take(period).take_while(same).count();
        before + (at..pairs).take(period).take_while(same).count() >= period
    })
}

/// If the code is longer than `enough`, rolls by rows as well, and keeps the shorter. Where rows of several lengths
/// follow each other, short periods first would join the end of one row to the start of the next, and leave each length
/// written out several times.
pub fn reroll_within(instances: Vec<Instance>, shapes: &mut Shapes, enough: usize) -> Vec<Instance> {
    let size =
        |way: &[Instance], shapes: &Shapes| total(way, &sizes_from(step_sizes(shapes), shapes, &steps_only(shapes)));
    let by_steps = reroll(instances.clone(), shapes);
    if size(&by_steps, shapes) <= enough {
        return by_steps;
    }
    let (mut before, mut by_rows) = (instances.len(), roll_longest(&instances, shapes));
    while by_rows.len() < before {
        (before, by_rows) = (by_rows.len(), roll_longest(&by_rows, shapes));
    }
    std::cmp::min_by_key(by_steps, by_rows, |way| size(way, shapes))
}

/// At each place, takes the period whose run reaches furthest, and rolls each trip by itself first.
fn roll_longest(mut instances: &[Instance], shapes: &mut Shapes) -> Vec<Instance> {
    let mut rolled = Vec::new();
    while !instances.is_empty() {
        let (period, count) = furthest_run(instances.len(), |period| run(instances, period).map_or(1, |run| run.0));
        let reach = period * count;
        let trips = instances[..reach].chunks(period).flat_map(|trip| reroll(trip.to_vec(), shapes)).collect_vec();
        let period = trips.len().div_ceil(count);
        rolled.extend(roll(trips, period, shapes));
        instances = &instances[reach..];
    }
    rolled
}

/// The period and the trips of the run that covers most of a sequence's beginning, given the trips of each period.
fn furthest_run(length: usize, trips: impl Fn(usize) -> usize) -> (usize, usize) {
    (1..=MAX_PERIOD.min(length / 2)).fold((1, 1), |(period, count), other| {
        let is_known = other.is_multiple_of(period) && 2 * other <= period * count;
        let found = if is_known { 1 } else { trips(other) };
        if found > 1 && other * found > period * count { (other, found) } else { (period, count) }
    })
}

/// The trips and the strides of the loop with this period that some instances begin with.
fn run(instances: &[Instance], period: usize) -> Option<(usize, Vec<i64>)> {
    let mut trips = instances.chunks_exact(period).tuple_windows();
    let alike = |a: &[Instance], b: &[Instance]| a.iter().zip(b).all(|(a, b)| a.shape == b.shape);
    let (first, second) = trips.next().filter(|(first, second)| alike(first, second))?;
    let strides = bases(second).zip(bases(first)).map(|(later, earlier)| later - earlier).collect_vec();
    let even = |a: &[Instance], b: &[Instance]| bases(b).zip(bases(a)).map(|(b, a)| b - a).eq(strides.iter().copied());
    Some((2 + trips.take_while(|(a, b)| alike(a, b) && even(a, b)).count(), strides))
}

fn bases(instances: &[Instance]) -> impl Iterator<Item = i64> {
    instances.iter().flat_map(|instance| &instance.bases).copied()
}

fn roll(mut instances: Vec<Instance>, period: usize, shapes: &mut Shapes) -> Vec<Instance> {
    let (mut rolled, mut at) = (Vec::with_capacity(instances.len()), 0);
    while at < instances.len() {
        let Some((count, strides)) = run(&instances[at..], period) else {
            rolled.push(std::mem::take(&mut instances[at]));
            at += 1;
            continue;
        };
        let first = &instances[at..at + period];
        let body = first.iter().map(|instance| instance.shape).collect();
        let shape = shapes.add(Shape::Loop { count, body, strides });
        let trips = first.iter().zip(&instances[at + period..]).find_map(|(a, b)| Some([a.task?, b.task?]));
        shapes.trips.extend(trips.map(|trips| (shape, trips)));
        rolled.push(Instance { shape, bases: bases(first).collect(), task: trips.map(|trips| trips[0]) });
        at += count * period;
    }
    rolled
}

fn steps_only(shapes: &Shapes) -> Vec<bool> {
    shapes.iter().map(|shape| matches!(shape, Shape::Step(_))).collect()
}

fn step_sizes(shapes: &Shapes) -> Vec<usize> {
    shapes.iter().map(|shape| if let Shape::Step(template) = shape { template.size() } else { 0 }).collect()
}

/// The size of each shape, given those of the steps and which shapes are written out flat.
fn sizes_from(mut sizes: Vec<usize>, shapes: &Shapes, flat: &[bool]) -> Vec<usize> {
    for (index, shape) in shapes.iter().enumerate() {
        if let Shape::Loop { count, body, .. } = shape {
            // The fill and drain of an innermost loop repeat its body.
            let copies = if flat[index] { *count } else { 1 + usize::from(body.iter().all(|&inner| flat[inner])) };
            let body = body.iter().fold(0usize, |sum, &inner| sum.saturating_add(sizes[inner]));
            sizes[index] = body.saturating_mul(copies).saturating_add(if flat[index] { 0 } else { LOOP_SIZE });
        }
    }
    sizes
}

fn total(instances: &[Instance], sizes: &[usize]) -> usize {
    instances.iter().map(|instance| sizes[instance.shape]).sum()
}

/// For each shape, whether it is written out flat: the smallest loops are, while the code stays within `budget`
/// or does not grow. Also gives the size of the code then.
pub fn choose_unrolled(instances: &[Instance], shapes: &Shapes, budget: usize) -> (Vec<bool>, usize) {
    let own = step_sizes(shapes);
    let sizes = |flat: &[bool]| sizes_from(own.clone(), shapes, flat);
    let flat_sizes = sizes(&vec![true; own.len()]);
    let mut flat = steps_only(shapes);
    let total = |flat: &[bool]| total(instances, &sizes(flat));
    let mut size = total(&flat);
    for index in (0..own.len())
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
    (flat, size)
}
