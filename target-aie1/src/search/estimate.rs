//! The estimate that steers the search: the kernels' sketches, joined by their channels, and whether they fit.

use gaia_dialects::sched::Schedule;
use gaia_passes::plan::{Item, Layer, Node, Piece, Plan, Scratch, Stage, slot_words};
use itertools::Itertools;

use super::flow::flow;
use super::goal::Figures;
use super::sketch::{LayerCost, Sketcher};
use crate::Platform;
use crate::device::{HEAP_BYTES, LANES, STACK_BYTES, SYNC_BYTES, WORD_BYTES};

/// The operations that program memory holds.
pub const CODE_CAPACITY: f32 = 1200.0;
/// Each array is rounded up and aligned.
const ARRAY_SLACK: usize = 2 * LANES;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub figures: Figures,
    /// The fullest kernel's share of its data memory, and of its program memory.
    pub fullness: [f64; 2],
    /// The shares beyond 1, summed over the kernels.
    pub overflow: f64,
    /// The kernel that has the most code.
    pub longest: usize,
}

/// The words that a kernel's arrays may take.
pub fn memory_capacity(platform: &Platform) -> usize {
    (platform.memory_limit.saturating_sub(STACK_BYTES + HEAP_BYTES + SYNC_BYTES) / WORD_BYTES).max(1)
}

/// The words of the tables of a piece that has these extents.
pub fn table_words(layer: &Layer, schedule: &Schedule, extents: &[usize]) -> usize {
    let lanes = schedule.lane_axis().map(|axis| (axis, schedule.width()));
    let constants = layer.operands().iter().filter(|operand| operand.is_constant() && operand.splat.is_none());
    let words = constants.map(|operand| {
        let along = |axis: usize| match lanes {
            Some((lane_axis, width)) if lane_axis == axis => {
                extents[axis] / width * slot_words(width) + slot_words(extents[axis] % width)
            }
            _ => extents[axis],
        };
        (0..extents.len()).filter(|&axis| operand.varies_along(axis)).map(along).product::<usize>() + ARRAY_SLACK
    });
    words.sum()
}

fn piece_words(plan: &Plan, piece: &Piece) -> usize {
    let (layer, schedule) = (&plan.network.layers[piece.layer], &plan.schedules[piece.layer]);
    let results = |ranges: &[std::ops::Range<usize>]| {
        ranges[..layer.nest.parallel.len()].iter().map(|range| range.len()).product::<usize>()
    };
    let per_result = if schedule.lane_axis().is_some_and(|axis| layer.nest.is_parallel(axis)) { 1 } else { LANES };
    let spilled =
        piece.tasks.iter().filter(|task| matches!(task.stage, Stage::Update { first: true, spills: true, .. }));
    let spills: usize = spilled.map(|task| (results(&task.ranges) * per_result).next_multiple_of(LANES)).sum();
    let trees = piece.demand.as_ref().map_or(0, |demand| demand.cost.words);
    trees
        + table_words(layer, schedule, &piece.ranges.iter().map(|range| range.len()).collect_vec())
        + spills
        + ARRAY_SLACK
}

/// The words that a kernel needs, and the vectors that its line buffers move.
fn memory(plan: &Plan, kernel: usize, capacity: usize) -> (usize, usize) {
    let (items, first_cell) = (&plan.programs[kernel], plan.first_cell(kernel));
    let mut words: usize = plan.pieces_in(kernel).map(|piece| piece_words(plan, piece)).sum();
    if plan.graph.windows {
        let ports =
            plan.work.inputs.iter().map(|input| input.port).chain(plan.work.outputs.iter().map(|output| output.port));
        let own = ports
            .zip(&plan.routes)
            .filter(|(_, route)| route.writer == Node::Kernel(kernel) || route.readers.contains(&kernel));
        words += own.map(|(port, _)| 2 * port.wire * plan.graph.replicas + ARRAY_SLACK).sum::<usize>();
    }
    let defined = |item: &Item| match *item {
        Item::Get { cell, keep: true, .. } => cell..cell + 1,
        Item::Task { piece, task } => plan.work.pieces[piece].tasks[task].defined(first_cell),
        _ => 0..0,
    };
    let slides = plan.pieces_in(kernel).any(|piece| plan.schedules[piece.layer].sliding_loop().is_some());
    let at_most = words + items.iter().map(|item| defined(item).len() * LANES).sum::<usize>();
    if at_most <= capacity / 2 && !slides {
        return (at_most, 0);
    }
    let (mut scratch, mut moved) = (Scratch::new(plan, kernel), 0);
    for (index, item) in items.iter().enumerate() {
        for cell in defined(item) {
            scratch.keep(cell);
        }
        if let Item::Task { piece, task } = *item
            && plan.work.pieces[piece].tasks[task].ends_round
        {
            moved += scratch.end_round(piece, index).len();
        }
    }
    (words + scratch.peak_words(), moved)
}

/// `caution` scales what each kernel is thought to need of its two memories.
pub fn estimate(plan: &Plan, layers: &[LayerCost], platform: &Platform, caution: [f64; 2]) -> Estimate {
    let (mut sketcher, capacity) = (Sketcher::new(plan, layers), memory_capacity(platform));
    let (mut sketches, mut free_words, mut fullness, mut overflow) = (Vec::new(), Vec::new(), [0.0f64; 2], 0.0);
    for kernel in 0..plan.programs.len() {
        let (mut sketch, (words, moved)) = (sketcher.kernel(kernel), memory(plan, kernel, capacity));
        sketch.busy += 2.0 * moved as f32;
        let shares = [words as f64 / capacity as f64, f64::from(sketch.code / CODE_CAPACITY)];
        for ((most, share), caution) in fullness.iter_mut().zip(shares).zip(caution) {
            (*most, overflow) = (most.max(share), overflow + (share * caution - 1.0).max(0.0));
        }
        sketches.push(sketch);
        free_words.push(capacity.saturating_sub(words));
    }
    let (first_output, call) = flow(plan, &sketches, &free_words, platform.cycles_per_word() as f32);
    let interval = f64::from(call) / plan.graph.replicas as f64;
    let figures = Figures { first_output: first_output.into(), interval, tiles: plan.kernel_count() };
    let longest = sketches.iter().position_max_by(|a, b| a.code.total_cmp(&b.code)).unwrap_or(0) % plan.work.kernels;
    Estimate { figures, fullness, overflow, longest }
}
