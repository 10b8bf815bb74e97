//! The estimate that steers the search: the kernels' sketches, joined by their channels, and whether they fit.

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::sched::Schedule;
use gaia_passes::plan::{Factor, Item, Layer, Node, Piece, Plan, Scratch, Stage, Sum, slot_words};
use itertools::Itertools;

use super::flow::flow;
use super::goal::Figures;
use super::packed::{PackedCost, gathering_words};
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

/// The words of the tables of a piece that has these extents. `matrices` are those of its packed weights, if known.
pub fn table_words(layer: &Layer, schedule: &Schedule, extents: &[usize], matrices: Option<usize>) -> usize {
    let packed = layer.sum.and_then(|sum| sum.packed);
    let lanes = schedule.lane_axis().map(|axis| (axis, schedule.width()));
    let operands = layer.operands().iter().enumerate().filter(|(_, operand)| operand.splat.is_none());
    let words = operands.map(|(index, operand)| {
        let along = |axis: usize| match lanes {
            Some((lane_axis, width)) if lane_axis == axis => {
                extents[axis] / width * slot_words(width) + slot_words(extents[axis] % width)
            }
            _ => extents[axis],
        };
        let words = || (0..extents.len()).filter(|&axis| operand.varies_along(axis)).map(along).product::<usize>();
        match packed {
            Some((data, _)) if data == index => matrices.unwrap_or(0) + ARRAY_SLACK,
            // The matrices of a window are mostly zeros.
            Some((data, weights)) if weights == Factor::Operand(index) => {
                let density = if layer.nest.reduction.len() > 1 { 1 } else { per_word(layer.operands()[data].elem) };
                matrices.map_or_else(|| words() / density, |_| 0) + ARRAY_SLACK
            }
            _ if operand.is_constant() => words() + ARRAY_SLACK,
            _ => gathering_words(operand.elem),
        }
    });
    words.sum()
}

fn piece_words(plan: &Plan, piece: &Piece, packed: Option<PackedCost>) -> usize {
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
        + table_words(
            layer,
            schedule,
            &piece.ranges.iter().map(|range| range.len()).collect_vec(),
            packed.map(|cost| cost.table_words),
        )
        + spills * layer.sum.map_or(1, Sum::parts)
        + ARRAY_SLACK
}

/// The words that a kernel needs, given those of each kernel's pieces, and the vectors that its line buffers move.
fn memory(plan: &Plan, piece_words: &[usize], kernel: usize, capacity: usize) -> (usize, usize) {
    let items = &plan.programs[kernel];
    let mut words = if plan.pieces_in(kernel).next().is_some() { piece_words[kernel % plan.work.kernels] } else { 0 };
    if plan.graph.windows {
        let ports =
            plan.work.inputs.iter().map(|input| input.port).chain(plan.work.outputs.iter().map(|output| output.port));
        let own = ports
            .zip(&plan.routes)
            .filter(|(_, route)| route.writer == Node::Kernel(kernel) || route.readers.contains(&kernel));
        words += own.map(|(port, _)| 2 * port.wire * plan.graph.replicas + ARRAY_SLACK).sum::<usize>();
    }
    let defined = |item: &Item| plan.defined(kernel, item);
    let slides = plan.pieces_in(kernel).any(|piece| plan.schedules[piece.layer].sliding_loop().is_some());
    let at_most = words + items.iter().map(|item| defined(item).len() * LANES).sum::<usize>();
    if at_most <= capacity / 2 && !slides {
        return (at_most, 0);
    }
    let (mut scratch, mut moved) = (Scratch::new(plan, kernel), 0);
    for (index, item) in items.iter().enumerate() {
        scratch.reach(index);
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
    let packed = plan.work.pieces.iter().map(|piece| PackedCost::of(plan, piece)).collect_vec();
    let (mut sketcher, capacity) = (Sketcher::new(plan, layers, &packed), memory_capacity(platform));
    let mut own_words = vec![0; plan.work.kernels];
    for (piece, &packed) in plan.work.pieces.iter().zip(&packed) {
        own_words[piece.kernel] += piece_words(plan, piece, packed);
    }
    let (mut sketches, mut free_words, mut fullness, mut overflow) = (Vec::new(), Vec::new(), [0.0f64; 2], 0.0);
    for kernel in 0..plan.programs.len() {
        let (mut sketch, (words, moved)) = (sketcher.kernel(kernel), memory(plan, &own_words, kernel, capacity));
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
