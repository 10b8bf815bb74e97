//! Cuts nests into tasks, and tensors into cells.

use std::ops::Range;
use std::sync::Arc;

use gaia_dialects::fixed_point::{Format, is_packed, per_word};
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::MAX_LANES;
use gaia_dialects::kernel::{PACKED_WORDS, Port};
use gaia_dialects::sched::{GraphSchedule, MAX_KERNELS, Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::joins::joined_pieces;
use super::mask::visible;
use super::{Element, Layer, Masks, Network, Node, Operand, Sum, samples_per_cell};
use crate::forest::{Block, Demand};

const MAX_TASKS: usize = 1 << 22;
/// The planner keeps a few bits for each pair of a kernel and a cell.
const MAX_PAIRS: usize = 1 << 31;

pub type CellId = u32;

/// The home of an element that is never computed, because a mask settles its value.
pub const ABSENT: CellId = CellId::MAX;

/// Some lanes of a cell.
pub type Run = (CellId, Range<u8>);

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Its words. Those of a packed tensor hold several elements each.
    pub lanes: usize,
    pub origin: Node,
    /// Cells of one tensor share a buffer in each kernel that keeps them.
    pub tensor: usize,
}

/// What a task does to the accumulators of its box.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before a forest's update: turns a block of its features into keys.
    Keys(usize),
    /// Runs the body on them.
    Update {
        /// No step has been taken on them yet.
        first: bool,
        /// They are not in registers when it starts.
        opens: bool,
        /// They go to memory afterwards, unfinished.
        spills: bool,
    },
    /// Turns them into cells, after adding those of up to two earlier pieces, if the reduction is split.
    Finish { partials: [Range<CellId>; 2], defines: Range<CellId> },
}

#[derive(Clone, Debug)]
pub struct Task {
    pub ranges: Ranges,
    pub stage: Stage,
    /// The cells that it reads.
    pub needs: Vec<CellId>,
    /// Further cells to wait for, on behalf of the tasks that must follow it without a break.
    pub gate: Vec<CellId>,
    /// Whether the next task must follow before any other nest runs.
    pub holds: bool,
    pub ends_round: bool,
}

impl Task {
    /// The cells that it makes, in the replica whose cells start at `first_cell`.
    #[inline]
    pub fn defined(&self, first_cell: CellId) -> Range<CellId> {
        match &self.stage {
            Stage::Finish { defines, .. } => defines.start + first_cell..defines.end + first_cell,
            Stage::Keys(_) | Stage::Update { .. } => 0..0,
        }
    }
}

/// The part of a nest that one kernel runs.
#[derive(Clone, Debug)]
pub struct Piece {
    pub layer: usize,
    pub kernel: usize,
    pub ranges: Ranges,
    /// Whether no piece of the same reduction comes before it, and whether none comes after.
    pub starts: bool,
    pub ends: bool,
    pub tasks: Vec<Task>,
    /// Present for a forest.
    pub demand: Option<Arc<Demand>>,
}

/// A port of the model: which tensor, which slice, and its cells or runs of lanes in wire order.
#[derive(Clone, Debug)]
pub struct Wire<T> {
    pub tensor: usize,
    pub port: Port,
    pub contents: T,
}

#[derive(Default)]
pub struct Work {
    pub cells: Vec<Cell>,
    /// The type of the elements of each tensor that cells belong to.
    pub elems: Vec<Elem>,
    /// For each element, its cell, and its lane or sample there.
    pub homes: Vec<(CellId, u8)>,
    pub pieces: Vec<Piece>,
    pub inputs: Vec<Wire<Range<CellId>>>,
    pub outputs: Vec<Wire<Vec<Run>>>,
    pub kernels: usize,
    tasks: usize,
}

/// The box of each accumulator of a task: a vector of results, or one result.
pub fn accumulators(layer: &Layer, schedule: &Schedule, ranges: &Ranges) -> Vec<Ranges> {
    let unrolled = schedule.level(Mode::Unrolled).iter().copied();
    let loops = unrolled.filter(|level| layer.nest.is_parallel(level.axis)).collect_vec();
    let mut results = ranges.clone();
    results[layer.nest.parallel.len()..].fill(0..1);
    tiles(&loops, results).collect()
}

/// Groups accumulators into vectors of results. Those that have the reduction in their lanes give one result each, and share one.
pub fn vectors_of<'a, T>(layer: &Layer, schedule: &Schedule, accumulators: &'a [T]) -> std::slice::Chunks<'a, T> {
    let across = schedule.lane_axis().is_some_and(|axis| !layer.nest.is_parallel(axis));
    accumulators.chunks(if across { MAX_LANES } else { 1 })
}

/// The vectors of results that share a cell.
pub fn vectors_per_cell(elem: Elem) -> usize {
    (samples_per_cell(elem) / MAX_LANES).max(1)
}

fn ports(
    count: usize,
    slice: Option<&usize>,
    beat: usize,
    format: Option<Format>,
) -> impl Iterator<Item = Port> + use<> {
    let slice = slice.map_or(count, |&slice| slice);
    (0..count).step_by(slice).map(move |offset| {
        let count = slice.min(count - offset);
        let port = Port { offset, count, wire: 0, format };
        let beat = if is_packed(port.elem()) { beat.next_multiple_of(PACKED_WORDS) } else { beat };
        Port { wire: port.filled_words().next_multiple_of(beat), ..port }
    })
}

impl Work {
    pub(super) fn new(network: &Network, schedules: &[Schedule], graph: &GraphSchedule) -> Result<Self> {
        let mut work = Self { homes: vec![(ABSENT, 0); network.elements], kernels: 1, ..Self::default() };
        let (input_formats, output_formats) = network.formats.split_at(network.inputs.len());
        work.elems.extend(input_formats.iter().map(|format| format.map_or(Elem::F32, |format| format.elem)));
        work.elems.extend(network.layers.iter().flat_map(|layer| [layer.elem, layer.running_type()]));
        for (tensor, &(first, shape)) in network.inputs.iter().enumerate() {
            for port in ports(shape.iter().product(), graph.input_slices.get(tensor), graph.beat, input_formats[tensor])
            {
                work.add_input(tensor, first, shape, port, network.is_recurrent());
            }
        }
        let masks = if graph.skip_masked { &network.masks } else { &Masks::default() };
        for (index, (layer, schedule)) in network.layers.iter().zip(schedules).enumerate() {
            let tensor = network.inputs.len() + 2 * layer.buffer;
            work.add_layer(index, tensor, layer, schedule, masks, graph.branch_sums)
                .map_err(|error| error.at(&layer.op.location))?;
        }
        let mut pieces = std::mem::take(&mut work.pieces);
        for piece in &mut pieces {
            let layer = &network.layers[piece.layer];
            work.add_needs(piece, layer);
            work.gate(piece, layer, &schedules[piece.layer]).map_err(|error| error.at(&layer.op.location))?;
        }
        work.pieces = pieces;
        for (tensor, elements) in network.outputs.iter().enumerate() {
            for port in ports(elements.len(), graph.output_slices.get(tensor), graph.beat, output_formats[tensor]) {
                let homes = elements[port.offset..][..port.count].iter().map(|&element| work.homes[element as usize]);
                // A run of packed samples ends where their transfer does.
                let transfers =
                    homes.chunks(if is_packed(port.elem()) { samples_per_cell(port.elem()) } else { port.count });
                let runs = transfers.into_iter().flat_map(|homes| {
                    homes.map(|(cell, lane)| (cell, lane..lane + 1)).coalesce(|a, b| {
                        if a.0 == b.0 && a.1.end == b.1.start { Ok((a.0, a.1.start..b.1.end)) } else { Err((a, b)) }
                    })
                });
                work.outputs.push(Wire { tensor, port, contents: runs.collect() });
            }
        }
        let size = work.kernels.max(work.inputs.len()).max(work.outputs.len()) * graph.replicas
            + work.outputs.len() * graph.gatherers;
        ensure!(size <= MAX_KERNELS, "a graph has at most {MAX_KERNELS} kernels and ports");
        ensure!(work.tasks * graph.replicas <= MAX_TASKS, "the replicas have more than {MAX_TASKS} blocks of work");
        let pairs = size * work.cells.len() * graph.replicas;
        ensure!(pairs <= MAX_PAIRS, "{size} kernels or ports are too many for tensors this large");
        Ok(work)
    }

    /// A cell of any replica.
    #[inline]
    pub fn cell(&self, id: CellId) -> &Cell {
        self.cells.get(id as usize).unwrap_or_else(|| &self.cells[id as usize % self.cells.len()])
    }

    /// A run of an output port, counted on through the replicas.
    pub fn run(&self, output: usize, number: usize) -> Run {
        let runs = &self.outputs[output].contents;
        let (cell, lanes) = runs[number % runs.len()].clone();
        (cell + (number / runs.len() * self.cells.len()) as CellId, lanes)
    }

    /// The runs of an output port, from this one, that go out together.
    pub fn transfer(&self, output: usize, first: usize) -> Range<usize> {
        let Wire { port, contents, .. } = &self.outputs[output];
        let mut room = if is_packed(port.elem()) { samples_per_cell(port.elem()) } else { 1 };
        let mut end = first;
        while room > 0 && (end == first || !end.is_multiple_of(contents.len())) {
            (room, end) = (room.saturating_sub(contents[end % contents.len()].1.len()), end + 1);
        }
        first..end
    }

    fn add_cell(&mut self, origin: Node, tensor: usize, lanes: usize, elements: impl Iterator<Item = Element>) {
        let id = self.cells.len() as CellId;
        elements.zip(0..).for_each(|(element, lane)| self.homes[element as usize] = (id, lane));
        self.cells.push(Cell { lanes, origin, tensor });
    }

    /// Cells hold whole pixels and end where rows do, so that all look alike in memory and one loop serves them.
    /// With `by_steps` they hold one innermost row at most, so that all the steps of a recurrence look alike too.
    fn add_input(&mut self, tensor: usize, first: Element, shape: &[usize], port: Port, by_steps: bool) {
        let (origin, cells) = (Node::Input(self.inputs.len()), self.cells.len() as CellId);
        let row = shape.iter().rev().fold(1, |row, size| if row < MAX_LANES { row * size } else { row });
        let row = shape.last().copied().filter(|_| by_steps).unwrap_or(row);
        let pixel = shape.iter().rfind(|&&size| size > 1).map_or(1, |&size| size.min(MAX_LANES));
        let (mut at, end) = (port.offset, port.offset + port.count);
        while at < end {
            let words = match is_packed(port.elem()) {
                true => PACKED_WORDS,
                false => (MAX_LANES / pixel * pixel).min(end - at).min(row - at % row),
            };
            let count = (words * per_word(port.elem())).min(end - at);
            self.add_cell(origin, tensor, words, (first + at as Element..).take(count));
            at += count;
        }
        for at in (port.filled_words()..port.wire).step_by(MAX_LANES) {
            self.add_cell(origin, tensor, MAX_LANES.min(port.wire - at), std::iter::empty());
        }
        self.inputs.push(Wire { tensor, port, contents: cells..self.cells.len() as CellId });
    }

    fn add_layer(
        &mut self,
        index: usize,
        tensor: usize,
        layer: &Layer,
        schedule: &Schedule,
        masks: &Masks,
        branches: bool,
    ) -> Result<()> {
        let parallel = layer.nest.parallel.len();
        let folds = schedule.lane_axis().is_none_or(|axis| axis < parallel) || layer.sum.is_none_or(Sum::folds);
        ensure!(folds, "a sum this large cannot have its steps in lanes");
        let pieces =
            schedule.pieces(&layer.nest).zip(&schedule.kernels).sorted_by_key(|(_, kernel)| **kernel).collect_vec();
        let counts = pieces.iter().map(|(ranges, _)| &ranges[..parallel]).counts();
        // For each box of results, the first cell of each piece so far.
        let mut sums = FxHashMap::<_, Vec<CellId>>::default();
        for (ranges, kernel) in &pieces {
            let (results, kernel) = (&ranges[..parallel], **kernel);
            let (earlier, count) = (sums.entry(results).or_default(), counts[results]);
            let partials = joined_pieces(earlier.len(), count, branches).map(|piece| piece.map(|piece| earlier[piece]));
            let (starts, ends, ranges) = (earlier.is_empty(), earlier.len() + 1 == count, ranges.clone());
            let demand = layer.demand(schedule, &ranges)?;
            let mut piece = Piece { demand, layer: index, kernel, ranges, starts, ends, tasks: Vec::new() };
            earlier.push(self.cells.len() as CellId);
            self.add_tasks(&mut piece, tensor + usize::from(!ends), layer, schedule, masks, partials)?;
            self.kernels = self.kernels.max(kernel + 1);
            self.pieces.extend((!piece.tasks.is_empty()).then_some(piece));
        }
        Ok(())
    }

    fn add_tasks(
        &mut self,
        piece: &mut Piece,
        tensor: usize,
        layer: &Layer,
        schedule: &Schedule,
        masks: &Masks,
        mut next_partials: [Option<CellId>; 2],
    ) -> Result<()> {
        let parallel = layer.nest.parallel.len();
        let loops = schedule.level(Mode::Sequential);
        let depth = loops.iter().position(|level| level.mode != Mode::Sequential).map_or(0, |at| at + 1);
        let mut opens = true;
        for round in tiles(&loops[..depth], piece.ranges.clone()) {
            let mut blocks = visible(tiles(&loops[depth..], round), piece, layer, masks).peekable();
            while let Some((ranges, [first, last])) = blocks.next() {
                self.tasks += 1;
                ensure!(self.tasks <= MAX_TASKS, "the schedule has more than {MAX_TASKS} blocks of work");
                let stays = !last && blocks.peek().is_some_and(|next| next.0[..parallel] == ranges[..parallel]);
                piece.tasks.extend(piece.demand.iter().flat_map(|demand| self.key_tasks(layer, demand, &ranges)));
                let stage = Stage::Update { first, opens, spills: !last && !stays };
                let in_round = depth > 0 && blocks.peek().is_some();
                let task = |stage, holds: bool| {
                    let ends_round = depth > 0 && !in_round && !holds;
                    Task {
                        ranges: ranges.clone(),
                        stage,
                        needs: Vec::new(),
                        gate: Vec::new(),
                        holds: holds || in_round,
                        ends_round,
                    }
                };
                piece.tasks.push(task(stage, last || stays));
                opens = !stays;
                if !last {
                    continue;
                }
                let defined = self.cells.len() as CellId;
                let unfinished = self.add_results(piece, tensor, layer, schedule, &ranges);
                let defines = defined..self.cells.len() as CellId;
                let partials = next_partials.map(|next| next.map_or(0..0, |next| next..next + unfinished as CellId));
                next_partials = next_partials.map(|next| Some(next? + unfinished as CellId));
                piece.tasks.push(task(Stage::Finish { partials, defines }, false));
            }
        }
        Ok(())
    }

    /// Adds the cells of a finished block. Gives how many its unfinished sums take.
    fn add_results(
        &mut self,
        piece: &Piece,
        tensor: usize,
        layer: &Layer,
        schedule: &Schedule,
        ranges: &Ranges,
    ) -> usize {
        let (position, origin) = (layer.nest.result_position(), Node::Kernel(piece.kernel));
        let (parts, accumulators) = (layer.sum.map_or(1, Sum::parts), accumulators(layer, schedule, ranges));
        let vectors = vectors_of(layer, schedule, &accumulators);
        let (count, per_cell) = (vectors.len(), vectors_per_cell(layer.elem));
        for (index, boxes) in vectors.enumerate() {
            let (mut lanes, first_lane) = (0, (index % per_cell * MAX_LANES) as u8);
            let cell = self.cells.len() as CellId - CellId::from(first_lane > 0 && piece.ends);
            for at in boxes.iter().flat_map(|ranges| position.over(ranges)) {
                if piece.ends {
                    self.homes[layer.first as usize + at] = (cell, first_lane + lanes as u8);
                }
                lanes += 1;
            }
            let (lanes, cells) = match piece.ends {
                true if is_packed(layer.elem) => (PACKED_WORDS, usize::from(first_lane == 0)),
                true => (lanes, 1),
                false => (lanes, parts),
            };
            self.cells.extend(std::iter::repeat_n(Cell { lanes, origin, tensor }, cells));
        }
        count * parts
    }

    /// This waits until every nest has its cells, since a recurrence reads those of later nests.
    fn add_needs(&self, piece: &mut Piece, layer: &Layer) {
        for task in &mut piece.tasks {
            match &task.stage {
                Stage::Keys(_) => {}
                Stage::Update { first, .. } => {
                    let start = layer.start().filter(|_| *first && piece.starts);
                    let inputs = layer.inputs().iter().filter(|_| piece.demand.is_none());
                    task.needs = self.cells_read(inputs.chain(start), &task.ranges);
                }
                Stage::Finish { partials, .. } => {
                    task.needs = self.cells_read(layer.extras().iter().filter(|_| piece.ends), &task.ranges);
                    task.needs.extend(partials.iter().cloned().flatten());
                }
            }
        }
    }

    /// Each runs as soon as its features are there.
    fn key_tasks(&self, layer: &Layer, demand: &Demand, ranges: &Ranges) -> Vec<Task> {
        let (x, row) = (&layer.inputs()[0], layer.row_start(ranges));
        let task = |(number, block): (usize, &Block)| {
            let awaited = demand.awaited.iter().filter(|_| number == 0).cloned().flatten();
            let elements = block.features.iter().copied().chain(awaited).filter_map(|at| x.data.element(row + at));
            let needs = elements.map(|element| self.homes[element as usize].0).dedup().sorted().dedup().collect();
            Task {
                ranges: ranges.clone(),
                stage: Stage::Keys(number),
                needs,
                gate: Vec::new(),
                holds: false,
                ends_round: false,
            }
        };
        demand.blocks.iter().enumerate().map(task).collect()
    }

    fn cells_read<'a>(&self, operands: impl Iterator<Item = &'a Operand>, ranges: &Ranges) -> Vec<CellId> {
        let (mut cells, mut last) = (Vec::new(), ABSENT);
        for operand in operands.filter(|operand| !operand.is_constant()) {
            for element in operand.positions(ranges).filter_map(|position| operand.data.element(position)) {
                let cell = self.homes[element as usize].0;
                if std::mem::replace(&mut last, cell) != cell {
                    cells.push(cell);
                }
            }
        }
        cells.sort_unstable();
        cells.dedup();
        cells.pop_if(|cell| *cell == ABSENT);
        cells
    }

    /// Tasks that hold the kernel may wait for other kernels, but not for this one: nothing else can run here then.
    /// A round waits for all its operands first.
    fn gate(&self, piece: &mut Piece, layer: &Layer, schedule: &Schedule) -> Result<()> {
        let rounds = schedule.loops.iter().any(|level| level.mode.is_round());
        for unit in piece.tasks.split_inclusive_mut(|task| !task.holds) {
            let mut gate = Vec::new();
            for task in &*unit {
                let partials = if let Stage::Finish { partials, .. } = &task.stage { &partials[..] } else { &[] };
                for &cell in task.needs.iter().filter(|cell| !partials.iter().any(|sums| sums.contains(cell))) {
                    match self.cells[cell as usize].origin {
                        Node::Kernel(source) if source > piece.kernel && !layer.recurrent => {
                            let error = error!("kernel {} reads a result of kernel {source}", piece.kernel);
                            return Err(error.help("number the kernels so that data flows to higher numbers"));
                        }
                        origin if rounds || origin == Node::Kernel(piece.kernel) => gate.push(cell),
                        _ => {}
                    }
                }
            }
            gate.sort_unstable();
            gate.dedup();
            unit[0].gate = gate;
        }
        Ok(())
    }
}
