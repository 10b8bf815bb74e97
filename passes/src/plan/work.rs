//! Cuts nests into tasks, and tensors into cells.

use std::ops::Range;
use std::rc::Rc;

use gaia_dialects::ir::machine::MAX_LANES;
use gaia_dialects::kernel::Port;
use gaia_dialects::sched::{GraphSchedule, MAX_KERNELS, Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Element, Layer, Network, Node, Operand};
use crate::forest::{Block, Demand};

const MAX_TASKS: usize = 1 << 22;
/// The planner keeps a few bits for each pair of a kernel and a cell.
const MAX_PAIRS: usize = 1 << 31;

pub type CellId = u32;

/// Some lanes of a cell.
pub type Run = (CellId, Range<u8>);

#[derive(Clone, Copy, Debug)]
pub struct Cell {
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
    /// Turns them into cells, after adding those of the piece before, if the reduction is split.
    Finish { partials: Range<CellId>, defines: Range<CellId> },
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
    pub demand: Option<Rc<Demand>>,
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
    /// For each element, its cell and lane.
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

/// Groups accumulators into cells. Those that have the reduction in their lanes give one result each, and share one.
pub fn cells_of<'a, T>(layer: &Layer, schedule: &Schedule, accumulators: &'a [T]) -> std::slice::Chunks<'a, T> {
    let across = schedule.lane_axis().is_some_and(|axis| !layer.nest.is_parallel(axis));
    accumulators.chunks(if across { MAX_LANES } else { 1 })
}

fn ports(count: usize, slice: Option<&usize>, beat: usize) -> impl Iterator<Item = Port> + use<> {
    let slice = slice.map_or(count, |&slice| slice);
    (0..count).step_by(slice).map(move |offset| {
        let count = slice.min(count - offset);
        Port { offset, count, wire: count.next_multiple_of(beat) }
    })
}

impl Work {
    pub(super) fn new(network: &Network, schedules: &[Schedule], graph: &GraphSchedule) -> Result<Self> {
        let mut work = Self { homes: vec![(0, 0); network.elements], kernels: 1, ..Self::default() };
        for (tensor, &(first, shape)) in network.inputs.iter().enumerate() {
            for port in ports(shape.iter().product(), graph.input_slices.get(tensor), graph.beat) {
                work.add_input(tensor, first, shape, port);
            }
        }
        for (index, (layer, schedule)) in network.layers.iter().zip(schedules).enumerate() {
            let tensor = network.inputs.len() + 2 * index;
            work.add_layer(index, tensor, layer, schedule).map_err(|error| error.at(&layer.op.location))?;
        }
        for (tensor, elements) in network.outputs.iter().enumerate() {
            for port in ports(elements.len(), graph.output_slices.get(tensor), graph.beat) {
                let homes = elements[port.offset..][..port.count].iter().map(|&element| work.homes[element as usize]);
                let runs = homes.map(|(cell, lane)| (cell, lane..lane + 1)).coalesce(|a, b| {
                    if a.0 == b.0 && a.1.end == b.1.start { Ok((a.0, a.1.start..b.1.end)) } else { Err((a, b)) }
                });
                work.outputs.push(Wire { tensor, port, contents: runs.collect() });
            }
        }
        let size = work.kernels.max(work.inputs.len()).max(work.outputs.len()) * graph.replicas;
        ensure!(size <= MAX_KERNELS, "a graph has at most {MAX_KERNELS} kernels and ports");
        ensure!(work.tasks * graph.replicas <= MAX_TASKS, "the replicas have more than {MAX_TASKS} blocks of work");
        let pairs = size * work.cells.len() * graph.replicas;
        ensure!(pairs <= MAX_PAIRS, "{size} kernels or ports are too many for tensors this large");
        Ok(work)
    }

    fn add_cell(&mut self, origin: Node, tensor: usize, lanes: usize, elements: impl Iterator<Item = Element>) {
        let id = self.cells.len() as CellId;
        elements.zip(0..).for_each(|(element, lane)| self.homes[element as usize] = (id, lane));
        self.cells.push(Cell { lanes, origin, tensor });
    }

    /// Cells hold whole pixels and end where rows do, so that all look alike in memory and one loop serves them.
    fn add_input(&mut self, tensor: usize, first: Element, shape: &[usize], port: Port) {
        let (origin, cells) = (Node::Input(self.inputs.len()), self.cells.len() as CellId);
        let row = shape.iter().rev().fold(1, |row, size| if row < MAX_LANES { row * size } else { row });
        let pixel = shape.iter().rfind(|&&size| size > 1).map_or(1, |&size| size.min(MAX_LANES));
        let (mut at, end) = (port.offset, port.offset + port.count);
        while at < end {
            let lanes = (MAX_LANES / pixel * pixel).min(end - at).min(row - at % row);
            self.add_cell(origin, tensor, lanes, (first + at as Element..).take(lanes));
            at += lanes;
        }
        for at in (port.count..port.wire).step_by(MAX_LANES) {
            self.add_cell(origin, tensor, MAX_LANES.min(port.wire - at), std::iter::empty());
        }
        self.inputs.push(Wire { tensor, port, contents: cells..self.cells.len() as CellId });
    }

    fn add_layer(&mut self, index: usize, tensor: usize, layer: &Layer, schedule: &Schedule) -> Result<()> {
        let parallel = layer.nest.parallel.len();
        let pieces =
            schedule.pieces(&layer.nest).zip(&schedule.kernels).sorted_by_key(|(_, kernel)| **kernel).collect_vec();
        let mut left = pieces.iter().map(|(ranges, _)| &ranges[..parallel]).counts();
        // For each box of results, the cells that hold its sums so far.
        let mut sums = FxHashMap::default();
        for (ranges, kernel) in &pieces {
            let (results, kernel) = (&ranges[..parallel], **kernel);
            let partials = sums.remove(results);
            let ends = left.get_mut(results).is_some_and(|left| std::mem::replace(left, *left - 1) == 1);
            let (starts, ranges) = (partials.is_none(), ranges.clone());
            let demand = layer.demand(schedule, &ranges)?;
            let mut piece = Piece { demand, layer: index, kernel, ranges, starts, ends, tasks: Vec::new() };
            sums.insert(results, self.cells.len() as CellId);
            self.add_tasks(&mut piece, tensor + usize::from(!ends), layer, schedule, partials)?;
            self.gate(&mut piece, schedule)?;
            self.kernels = self.kernels.max(kernel + 1);
            self.pieces.push(piece);
        }
        Ok(())
    }

    fn add_tasks(
        &mut self,
        piece: &mut Piece,
        tensor: usize,
        layer: &Layer,
        schedule: &Schedule,
        mut next_partial: Option<CellId>,
    ) -> Result<()> {
        let (parallel, position) = (layer.nest.parallel.len(), layer.nest.result_position());
        let loops = schedule.level(Mode::Sequential);
        let depth = loops.iter().position(|level| level.mode != Mode::Sequential).map_or(0, |at| at + 1);
        let mut opens = true;
        for round in tiles(&loops[..depth], piece.ranges.clone()) {
            let mut blocks = tiles(&loops[depth..], round).peekable();
            while let Some(ranges) = blocks.next() {
                self.tasks += 1;
                ensure!(self.tasks <= MAX_TASKS, "the schedule has more than {MAX_TASKS} blocks of work");
                let reduction = || ranges.iter().zip(&piece.ranges).skip(parallel);
                let first = reduction().all(|(block, whole)| block.start == whole.start);
                let last = reduction().all(|(block, whole)| block.end == whole.end);
                let stays = !last && blocks.peek().is_some_and(|next| next[..parallel] == ranges[..parallel]);
                let start = layer.start().filter(|_| first && piece.starts);
                let inputs = layer.inputs().iter().filter(|_| piece.demand.is_none());
                let needs = self.cells_read(inputs.chain(start), &ranges);
                piece.tasks.extend(piece.demand.iter().flat_map(|demand| self.key_tasks(layer, demand, &ranges)));
                let stage = Stage::Update { first, opens, spills: !last && !stays };
                let in_round = depth > 0 && blocks.peek().is_some();
                let task = |stage, needs, holds: bool| {
                    let ends_round = depth > 0 && !in_round && !holds;
                    Task {
                        ranges: ranges.clone(),
                        stage,
                        needs,
                        gate: Vec::new(),
                        holds: holds || in_round,
                        ends_round,
                    }
                };
                piece.tasks.push(task(stage, needs, last || stays));
                opens = !stays;
                if !last {
                    continue;
                }
                let defined = self.cells.len() as CellId;
                for boxes in cells_of(layer, schedule, &accumulators(layer, schedule, &ranges)) {
                    let results = boxes.iter().flat_map(|ranges| position.over(ranges));
                    let elements = results.map(|at| layer.first + at as Element).collect_vec();
                    let finished = elements.iter().copied().filter(|_| piece.ends);
                    self.add_cell(Node::Kernel(piece.kernel), tensor, elements.len(), finished);
                }
                let defines = defined..self.cells.len() as CellId;
                let partials = next_partial.map_or(0..0, |next| next..next + defines.len() as CellId);
                next_partial = next_partial.map(|_| partials.end);
                let mut needs = self.cells_read(layer.extras().iter().filter(|_| piece.ends), &ranges);
                needs.extend(partials.clone());
                piece.tasks.push(task(Stage::Finish { partials, defines }, needs, false));
            }
        }
        Ok(())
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
        let mut cells = Vec::new();
        for operand in operands.filter(|operand| !operand.is_constant()) {
            let used =
                |(axis, range): (usize, &Range<usize>)| if operand.varies_along(axis) { range.clone() } else { 0..1 };
            let positions = operand.position.over(&ranges.iter().enumerate().map(used).collect_vec());
            let elements = positions.filter_map(|position| operand.data.element(position));
            cells.extend(elements.map(|element| self.homes[element as usize].0).dedup());
        }
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    /// Tasks that hold the kernel may wait for other kernels, but not for this one: nothing else can run here then.
    /// A round waits for all its operands first.
    fn gate(&self, piece: &mut Piece, schedule: &Schedule) -> Result<()> {
        let rounds = schedule.loops.iter().any(|level| level.mode.is_round());
        for unit in piece.tasks.split_inclusive_mut(|task| !task.holds) {
            let mut gate = Vec::new();
            for task in &*unit {
                let partials = if let Stage::Finish { partials, .. } = &task.stage { partials.clone() } else { 0..0 };
                for &cell in task.needs.iter().filter(|cell| !partials.contains(cell)) {
                    match self.cells[cell as usize].origin {
                        Node::Kernel(source) if source > piece.kernel => {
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
