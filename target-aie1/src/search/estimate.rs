//! The estimate that steers the search: the kernels' sketches, joined by their channels, and whether they fit.

use gaia_dialects::kernel::Channel;
use gaia_dialects::sched::{Mode, Schedule};
use gaia_passes::plan::{Item, Layer, Node, Piece, Plan, Scratch, Stage, slot_words};
use itertools::Itertools;

use super::goal::Figures;
use super::sketch::{LayerCost, Sketch, Sketcher};
use crate::Platform;
use crate::device::{HEAP_BYTES, LANES, STACK_BYTES, SYNC_BYTES, WORD_BYTES};

/// From a PLIO to a kernel or back, and from kernel to kernel, in cycles.
const PORT_DELAY: f32 = 28.0;
const STREAM_DELAY: f32 = 8.0;
/// Kernels with far numbers are far apart. Each number between costs about half a switch.
const DISTANCE_DELAY: f32 = 2.5;
const LINK_DELAY: f32 = 8.0;
const LINK_DEPTH: usize = 4;
/// The operations that program memory holds.
pub const CODE_CAPACITY: f32 = 950.0;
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
        Item::Task { piece, task } => match &plan.work.pieces[piece].tasks[task].stage {
            Stage::Finish { defines, .. } => defines.start + first_cell..defines.end + first_cell,
            Stage::Update { .. } => 0..0,
        },
        _ => 0..0,
    };
    let slides = plan
        .pieces_in(kernel)
        .any(|piece| plan.schedules[piece.layer].loops.iter().any(|level| level.mode == Mode::Slide));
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
    let (mut sketches, mut fullness, mut overflow) = (Vec::new(), [0.0f64; 2], 0.0);
    for kernel in 0..plan.programs.len() {
        let (mut sketch, (words, moved)) = (sketcher.kernel(kernel), memory(plan, kernel, capacity));
        sketch.busy += 2.0 * moved as f32;
        let shares = [words as f64 / capacity as f64, f64::from(sketch.code / CODE_CAPACITY)];
        for ((most, share), caution) in fullness.iter_mut().zip(shares).zip(caution) {
            (*most, overflow) = (most.max(share), overflow + (share * caution - 1.0).max(0.0));
        }
        sketches.push(sketch);
    }
    let pace = platform.cycles_per_word() as f32;
    let wires = plan
        .work
        .inputs
        .iter()
        .map(|input| input.port.wire)
        .chain(plan.work.outputs.iter().map(|output| output.port.wire));
    let links = (0..plan.routes.len()).filter(|&route| plan.routes[route].channel == Channel::Link);
    let periods =
        links.map(|route| linked_period(plan, &sketches, route)).chain(sketches.iter().map(|sketch| sketch.busy));
    let interval =
        (periods.fold(0.0, f32::max) / plan.graph.replicas as f32).max(wires.max().unwrap_or(0) as f32 * pace);
    let figures = Figures {
        first_output: first_output(plan, &sketches, pace).into(),
        interval: interval.into(),
        tiles: plan.kernel_count(),
    };
    let longest = sketches.iter().position_max_by(|a, b| a.code.total_cmp(&b.code)).unwrap_or(0) % plan.work.kernels;
    Estimate { figures, fullness, overflow, longest }
}

/// Channels are taken to have all the room they need, so each kernel depends only on those before it.
fn first_output(plan: &Plan, sketches: &[Sketch], pace: f32) -> f32 {
    // For each route, when each transfer is complete at its readers.
    let mut arrivals = vec![Vec::new(); plan.routes.len()];
    for (input, times) in plan.work.inputs.iter().zip(&mut arrivals) {
        let cells = (0..plan.graph.replicas).flat_map(|_| input.contents.clone());
        times.extend(cells.scan(PORT_DELAY, |time, cell| {
            *time += plan.cell(cell).lanes as f32 * pace;
            Some(*time)
        }));
        if let Some(&last) = times.last().filter(|_| plan.graph.windows) {
            times.fill(last);
        }
    }
    // For each output port, when its wire is free, and the words of the first event still to come.
    let mut outputs = plan.work.outputs.iter().map(|output| (0.0f32, output.port.wire as i64)).collect_vec();
    let mut taken = vec![0; plan.routes.len()];
    for (kernel, sketch) in sketches.iter().enumerate() {
        let mut stalled = 0.0f32;
        for transfer in &sketch.transfers {
            let (index, words) = (transfer.route as usize, f32::from(transfer.words));
            let route = &plan.routes[index];
            let duration = if route.channel == Channel::Stream { words } else { 0.0 };
            if !transfer.is_put {
                let source = match route.writer {
                    Node::Kernel(writer) => writer,
                    Node::Input(_) => route.readers[route.readers.len() / 2 / plan.graph.replicas],
                };
                let distance = kernel.abs_diff(source).saturating_sub(1) as f32 * DISTANCE_DELAY;
                stalled = stalled.max(arrivals[index][taken[index]] + distance - duration - transfer.time);
                taken[index] += 1;
            } else if let Some((free, left)) =
                route.output.map(|output| &mut outputs[output]).filter(|output| output.1 > 0)
            {
                let sent = if route.channel == Channel::Window { sketch.busy } else { transfer.time } + stalled;
                (*free, *left) = (free.max(sent) + words * pace, *left - i64::from(transfer.words));
            } else {
                let delay = if route.channel == Channel::Link { LINK_DELAY } else { STREAM_DELAY };
                arrivals[index].push(transfer.time + stalled + duration + delay);
            }
        }
        sketch.transfers.iter().for_each(|transfer| taken[transfer.route as usize] = 0);
    }
    outputs.iter().map(|output| output.0).fold(0.0, f32::max) + PORT_DELAY
}

/// A link holds little, so its ends wait for each other wherever they move its values at different paces.
fn linked_period(plan: &Plan, sketches: &[Sketch], route: usize) -> f32 {
    let (Node::Kernel(writer), &[reader]) = (plan.routes[route].writer, &plan.routes[route].readers[..]) else {
        return 0.0;
    };
    let times = |kernel: usize| {
        let transfers = sketches[kernel].transfers.iter().filter(|transfer| transfer.route as usize == route);
        transfers.map(|transfer| transfer.time).collect_vec()
    };
    let (puts, gets) = (times(writer), times(reader));
    // How far the reader must lag for a value to be there, and the writer for there to be room.
    let reader_lag = |at: usize| puts[at] + LINK_DELAY - gets[at];
    let writer_lag = |at: usize| gets[at - LINK_DEPTH] - puts[at];
    let (mut most_reader, mut most_writer, mut period) = (f32::MIN, f32::MIN, 0.0f32);
    for at in LINK_DEPTH..puts.len().min(gets.len()) {
        (most_reader, most_writer) = (most_reader.max(reader_lag(at - LINK_DEPTH)), most_writer.max(writer_lag(at)));
        period = period.max(sketches[writer].busy + most_reader + writer_lag(at));
        period = period.max(sketches[reader].busy + most_writer + reader_lag(at));
    }
    period
}
