//! Cuts nests into tasks, and tensors into cells.

mod cover;
mod excerpt;
mod pieces;
mod tasks;
mod wires;

use std::ops::Range;
use std::sync::Arc;

use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::kernel::Port;
use gaia_dialects::sched::{Core, GraphSchedule, MAX_KERNELS, Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, ensure};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::cover::{Dot, Matrix, NO_WEIGHT, samples_per_cell};
use super::{Element, Layer, Masks, Network};
use crate::forest::Demand;

const MAX_TASKS: usize = 1 << 22;
/// The planner keeps a few bits for each pair of a kernel and a cell.
const MAX_PAIRS: usize = 1 << 31;

pub type CellId = u32;

/// The home of an element that is never computed, because a mask settles its value.
pub const ABSENT: CellId = CellId::MAX;

/// An element's cell, and its lane or sample there.
pub type Home = (CellId, u8);

/// Some lanes of a cell.
pub type Run = (CellId, Range<u8>);

/// What can write to a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Input(usize),
    Kernel(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Its words. Those of a packed tensor hold several elements each.
    pub lanes: usize,
    pub origin: Node,
    /// Cells of one tensor share a buffer in each kernel that keeps them.
    pub tensor: usize,
    /// Orders the cells of a tensor as they would come if one kernel made them all, a vector at a time.
    pub rank: Element,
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
    /// The number of the way in which it picks its operands' lanes from those.
    pub pattern: u32,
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

pub struct Work {
    pub core: Core,
    pub cells: Vec<Cell>,
    /// The type of the elements of each tensor that cells belong to.
    pub elems: Vec<Elem>,
    pub(super) homes: Vec<Home>,
    /// The homes of what is recomputed, by kernel.
    copies: FxHashMap<(u32, Element), Home>,
    pub pieces: Vec<Piece>,
    pub inputs: Vec<Wire<Range<CellId>>>,
    pub outputs: Vec<Wire<Vec<Run>>>,
    /// The kernels of a replica.
    pub kernels: usize,
    /// Each is the runs of lanes that some tasks read, with a cell's place among their needs for the cell.
    pub(super) patterns: IndexSet<Vec<(u32, u8, u8)>, FxBuildHasher>,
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
pub fn vectors_of<'a, T>(
    layer: &Layer,
    schedule: &Schedule,
    accumulators: &'a [T],
    lanes: usize,
) -> std::slice::Chunks<'a, T> {
    let across = schedule.lane_axis().is_some_and(|axis| !layer.nest.is_parallel(axis));
    accumulators.chunks(if across { lanes } else { 1 })
}

/// The vectors of results that share a cell.
pub fn vectors_per_cell(elem: Elem) -> usize {
    (samples_per_cell(elem) / GROUP_LANES).max(1)
}

impl Work {
    fn empty(network: &Network, core: Core) -> Self {
        let (cells, elems, copies, pieces, inputs, outputs, patterns) = Default::default();
        let homes = vec![(ABSENT, 0); network.elements];
        let mut work =
            Self { core, cells, elems, homes, copies, pieces, inputs, outputs, kernels: 1, patterns, tasks: 0 };
        let input_formats = &network.formats[..network.inputs.len()];
        work.elems.extend(input_formats.iter().map(|format| format.map_or(Elem::F32, |format| format.elem)));
        work.elems.extend(network.layers.iter().flat_map(|layer| [layer.elem, layer.running_type()]));
        work.patterns.insert(Vec::new());
        work
    }

    pub(super) fn new(network: &Network, schedules: &[Schedule], graph: &GraphSchedule) -> Result<Self> {
        let mut work = Self::empty(network, graph.core);
        let is_general = work.elems.iter().all(|&elem| elem == Elem::F32)
            && network.layers.iter().all(|layer| layer.ensemble.is_none());
        ensure!(
            is_general || graph.core.lanes == GROUP_LANES,
            "integers and forests need a core with {GROUP_LANES} lanes"
        );
        work.add_inputs(network, graph);
        let masks = if graph.skip_masked { &network.masks } else { &Masks::default() };
        for (index, boxes) in pieces::boxes(network, schedules)?.into_iter().enumerate() {
            work.add_layer(network, (index, &schedules[index]), &boxes, masks, graph.branch_sums)
                .map_err(|error| error.at(&network.layers[index].op.location))?;
        }
        let mut pieces = std::mem::take(&mut work.pieces);
        for piece in &mut pieces {
            let layer = &network.layers[piece.layer];
            work.add_needs(piece, layer, masks);
            work.gate(piece, layer, &schedules[piece.layer]).map_err(|error| error.at(&layer.op.location))?;
        }
        work.pieces = pieces;
        work.add_outputs(network, graph);
        let size = work.kernels.max(work.inputs.len()).max(work.outputs.len()) * graph.replicas
            + work.outputs.len() * graph.gatherers
            + work.inputs.len() * graph.dealers;
        ensure!(size * graph.groups <= MAX_KERNELS, "a graph has at most {MAX_KERNELS} kernels and ports");
        ensure!(work.tasks * graph.replicas <= MAX_TASKS, "the replicas have more than {MAX_TASKS} blocks of work");
        let pairs = size * work.cells.len() * graph.replicas;
        ensure!(pairs <= MAX_PAIRS, "{size} kernels or ports are too many for tensors this large");
        Ok(work)
    }

    /// A state lies in the memory of one set of kernels, each of which fetches what it has put there.
    pub(super) fn check_states(&self, network: &Network, graph: &GraphSchedule) -> Result<()> {
        let pieces = |layer| self.pieces.iter().filter(move |it| it.layer == layer).map(|it| (it.kernel, &it.ranges));
        for (index, layer) in network.layers.iter().enumerate().filter(|(_, layer)| layer.lasts) {
            ensure!(graph.replicas * graph.groups == 1, "replicas cannot share a state");
            ensure!(pieces(index).eq(pieces(layer.buffer)), "a state's two nests need the same pieces and kernels");
        }
        Ok(())
    }

    /// Where the pieces in a kernel of a replica find an element.
    #[inline]
    pub fn home(&self, kernel: usize, element: Element) -> Home {
        match self.homes[element as usize] {
            absent @ (ABSENT, _) => self.copies.get(&(kernel as u32, element)).copied().unwrap_or(absent),
            home => home,
        }
    }

    /// The first kernel of a replica. Dealers come before them all. Replica 0 has the highest kernels: results are
    /// gathered towards them, and its event is the first to leave.
    pub fn first_kernel(&self, graph: &GraphSchedule, replica: usize) -> usize {
        self.inputs.len() * graph.dealers + (graph.replicas - 1 - replica) * self.kernels
    }

    /// A kernel's replica and its number there, unless it serves them all.
    pub fn replica_of(&self, graph: &GraphSchedule, kernel: usize) -> Option<(usize, usize)> {
        let number = kernel.checked_sub(self.inputs.len() * graph.dealers)?;
        Some((graph.replicas.checked_sub(number / self.kernels + 1)?, number % self.kernels))
    }

    /// A cell of any replica.
    #[inline]
    pub fn cell(&self, id: CellId) -> &Cell {
        self.cells.get(id as usize).unwrap_or_else(|| &self.cells[id as usize % self.cells.len()])
    }
}
