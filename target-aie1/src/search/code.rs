//! How long a kernel's code will be once its repeats are rolled into loops, without generating it.

use std::hash::{Hash, Hasher};

use gaia_passes::generate::{TINY_LOOP, furthest_run, repeats};
use gaia_passes::plan::{Cell, Item, Node, Plan, Stage, slot_words};
use rustc_hash::FxHasher;

use crate::device::HALF;

/// The longest loop body that is looked for, in items and inner loops.
const MAX_PERIOD: usize = 40;
/// The operations of a loop's set-up.
const LOOP: f32 = 8.0;
/// The cycles that filling and draining an innermost loop cost, and that each trip of another costs.
const ENTRY: f32 = 22.0;
const BRANCH: f32 = 6.0;

/// Items with the same key become the same code.
#[derive(Clone, Copy)]
struct Code {
    key: u64,
    size: f32,
    /// The cycles lost in it to entering loops. It has no loop if this is 0.
    overhead: f32,
}

impl Code {
    fn new(key: u64, size: f32) -> Self {
        Self { key, size, overhead: 0.0 }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The operations of a kernel's code and the cycles that it loses to entering loops, given the operations of each item.
/// `addresses` has a 0 for each cell, and is left so.
pub fn rolled_size(plan: &Plan, kernel: usize, sizes: &[f32], addresses: &mut [i32]) -> (f32, f32) {
    // Cells lie in the order in which they come.
    let (first_cell, mut ends) = (plan.first_cell(kernel), vec![0; plan.work.elems.len()]);
    let mut codes = Vec::with_capacity(plan.programs[kernel].len());
    for (item, &size) in plan.programs[kernel].iter().zip(sizes) {
        let (key, defined) = match *item {
            Item::Get { route, cell, keep } => {
                (hash((0, route, plan.cell(cell).lanes, keep)), cell..cell + u32::from(keep))
            }
            Item::Put { route, ref lanes, .. } => (hash((1, route, lanes)), 0..0),
            Item::Repack { route, ref runs } => {
                let address = |cell: u32| addresses[cell as usize];
                let base = plan.repacked(route, runs).next().map_or(0, |home| address(home.0));
                let homes = plan.repacked(route, runs);
                (homes.fold(hash((7, route)), |key, (cell, lane)| hash((key, address(cell) - base, lane))), 0..0)
            }
            Item::Pad { route, .. } => (hash((2, route)), 0..0),
            Item::Task { piece, task } => {
                let (layer, task) =
                    (&plan.network.layers[plan.work.pieces[piece].layer], &plan.work.pieces[piece].tasks[task]);
                let address = |cell: u32| addresses[(cell + first_cell) as usize];
                // Each tensor moves at its own pace.
                let mut key = hash(piece);
                for cells in task.needs.chunk_by(|&a, &b| plan.cell(a).tensor == plan.cell(b).tensor) {
                    let base = address(cells[0]);
                    key = cells
                        .iter()
                        .fold(hash((key, base % HALF as i32)), |key, &cell| hash((key, address(cell) - base)));
                }
                key = task.ranges.iter().fold(key, |key, range| hash((key, range.len())));
                match &task.stage {
                    Stage::Update { first, opens, spills } => {
                        for operand in layer.inputs() {
                            let terms = task.ranges.iter().zip(&operand.position.coefficients);
                            let start: i64 = terms.map(|(range, step)| range.start as i64 * step).sum();
                            let element = operand.data.element((operand.position.constant + start) as usize);
                            key = hash((key, element.map(|element| plan.work.homes[element as usize].1)));
                        }
                        // Starting and spilling are steps of their own, so the blocks between can share a loop.
                        codes.extend(opens.then_some(Code::new(hash((3, piece, first)), 2.0)));
                        codes.push(Code::new(key, size));
                        codes.extend(spills.then_some(Code::new(hash((4, piece)), 2.0)));
                        continue;
                    }
                    Stage::Keys(_) => (hash((6, key)), 0..0),
                    Stage::Finish { .. } => (hash((5, key)), task.defined(first_cell)),
                }
            }
        };
        for cell in defined {
            let Cell { lanes, origin, tensor } = *plan.cell(cell);
            let words = if plan.graph.windows && matches!(origin, Node::Input(_)) { lanes } else { slot_words(lanes) };
            addresses[cell as usize] = ends[tensor];
            ends[tensor] += words as i32;
        }
        codes.push(Code::new(key, size));
    }
    plan.programs[kernel]
        .iter()
        .flat_map(|item| plan.defined(kernel, item))
        .for_each(|cell| addresses[cell as usize] = 0);
    let roll_all = |codes: Vec<Code>, unrolled: f32| {
        let total =
            |codes: Vec<Code>| codes.iter().fold((0.0, 0.0), |all, code| (all.0 + code.size, all.1 + code.overhead));
        let by_rows = plan.graph.recycle.then(|| total(roll_rows(codes.clone(), unrolled)));
        let plain = total(roll_shortest(codes, unrolled));
        by_rows.filter(|by_rows: &(f32, f32)| by_rows.0 < plain.0).unwrap_or(plain)
    };
    let (shortest, budget) = (roll_all(codes.clone(), TINY_LOOP as f32), plan.graph.unroll as f32);
    // What is left of the budget unrolls the small loops.
    if shortest.0 < budget / 2.0 && shortest.1 > 0.0 { (shortest.0, roll_all(codes, budget / 5.0).1) } else { shortest }
}

fn roll_shortest(mut codes: Vec<Code>, unrolled: f32) -> Vec<Code> {
    let mut period = 1;
    while period <= MAX_PERIOD.min(codes.len() / 2) {
        period =
            if repeats(&codes, period, |code| code.key) && roll(&mut codes, period, unrolled) { 1 } else { period + 1 };
    }
    codes
}

/// At each place, takes the period whose run reaches furthest.
fn roll_rows(codes: Vec<Code>, unrolled: f32) -> Vec<Code> {
    let (mut left, mut rolled) = (&codes[..], Vec::new());
    while !left.is_empty() {
        let (period, count) = furthest_run(left.len(), |period| trips(left, period));
        let mut run = roll_shortest(left[..period].to_vec(), unrolled).repeat(count);
        let trip = run.len() / count;
        roll(&mut run, trip, unrolled);
        rolled.extend(run);
        left = &left[period * count..];
    }
    if rolled.len() < codes.len() { roll_rows(rolled, unrolled) } else { rolled }
}

fn trips(codes: &[Code], period: usize) -> usize {
    1 + codes.iter().zip(codes.iter().skip(period)).take_while(|(a, b)| a.key == b.key).count() / period
}

/// Replaces each run that has this period by one loop, or by one block if it has at most `unrolled` operations. Gives
/// whether there was any.
fn roll(codes: &mut Vec<Code>, period: usize, unrolled: f32) -> bool {
    let (mut at, mut kept, length) = (0, 0, codes.len());
    while at < length {
        let (count, body) = (trips(&codes[at..], period), &codes[at..length.min(at + period)]);
        (codes[kept], at) = match count {
            1 => (codes[at], at + 1),
            _ => {
                let key = body.iter().fold(count as u64, |key, code| hash((key, code.key)));
                let (size, inner) =
                    body.iter().fold((0.0, 0.0), |all, code| (all.0 + code.size, all.1 + code.overhead));
                let (size, overhead) = match count as f32 {
                    trips if inner > 0.0 => (size + LOOP, trips * (inner + BRANCH)),
                    trips if size * trips <= unrolled || count == 2 => (size * trips, 0.0),
                    // The fill and drain of an innermost loop repeat its body.
                    _ => (2.0 * size + LOOP, ENTRY),
                };
                (Code { key, size, overhead }, at + count * period)
            }
        };
        kept += 1;
    }
    codes.truncate(kept);
    kept < length
}
