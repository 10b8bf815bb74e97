//! Works out what a schedule means: what each kernel computes, receives and sends, and in which order.
//!
//! Code generation and a target's search both start from a [`Plan`]. It is made in three steps.
//!
//! 1. **Cells.** Every tensor is cut into the vectors that its nest or port produces. A cell is the unit that is stored
//!    and sent, and a reader picks its lanes out of whichever cells hold them. Views therefore cost nothing. A kernel
//!    keeps a tensor's cells in the order of the loops that made them, so they lie alike however that layer is split.
//!    Constants are packed in the order in which they are read.
//! 2. **Routes.** A kernel has a few streams each way, and a link to the next kernel, which becomes a cascade. A stream
//!    is multicast, and each reader drops what it does not need, so readers with different needs get different streams.
//!    A kernel with too many sources takes cells from one that keeps them anyway. Failing that, the sources pass their
//!    cells along to the last of them. Partial sums travel the same way.
//! 3. **Order.** A block of work runs as soon as its cells are there, and a cell leaves as soon as it exists. All
//!    kernels see their transfers in one common order, so the graph cannot deadlock even without FIFOs. The nests of a
//!    large image take turns, a row each and only when a reader will soon want it. Otherwise one branch would run ahead
//!    of another, and the last rows would rush through together and give each layer more code than the one before.
//!
//! The lanes of a vector and the streams of a kernel come from the target. Integer sums, dot products and the lookups
//! of forests are ops of one shape, with 8 lanes, so only floats can be planned for another width.

mod joins;
mod network;
mod order;
mod route;
mod scratch;
mod signature;
mod work;

pub use network::{Data, Element, Factor, Layer, Masks, Network, Operand, Sum};
pub use order::Item;
pub use route::{FEW_CELLS, Route};
pub use scratch::{Place, Scratch};
pub use work::{
    ABSENT, Cell, CellId, Dot, Home, Matrix, NO_WEIGHT, Node, Piece, Stage, Task, Wire, Work, accumulators,
    samples_per_cell, vectors_of, vectors_per_cell,
};

use std::ops::Range;

use fixedbitset::FixedBitSet;
use gaia_dialects::Result;
use gaia_dialects::ir::{Code, Elem};
use gaia_dialects::kernel::{Channel, Port};
use gaia_dialects::sched::{GraphSchedule, Ranges, Schedule};
use itertools::Itertools;

pub struct Plan<'n> {
    pub network: &'n Network<'n>,
    pub schedules: Vec<Schedule>,
    pub graph: GraphSchedule,
    /// What one replica does. Replica `r` numbers its cells from `r * work.cells.len()`.
    pub work: Work,
    /// The ports' channels come first: the inputs', then the outputs'.
    pub routes: Vec<Route>,
    /// For each kernel, what it does for one call. A kernel that nothing needs does nothing.
    pub programs: Vec<Vec<Item>>,
    /// For each kernel, the items that must not start before its earlier results have left.
    pub fences: Vec<Vec<usize>>,
}

impl<'n> Plan<'n> {
    pub fn new(network: &'n Network<'n>, schedules: &[Schedule], graph: &GraphSchedule) -> Result<Self> {
        let build = || {
            let work = Work::new(network, schedules, graph)?;
            work.check_states(network, graph)?;
            let routing = route::route(&work, graph)?;
            let (programs, fences) = order::order(network, schedules, &work, &routing, graph)?;
            let (schedules, graph) = (schedules.to_vec(), graph.clone());
            Ok(Self { network, schedules, graph, work, routes: routing.routes, programs, fences })
        };
        build().map_err(|error: gaia_dialects::Error| error.code(Code::ScheduleIllegal))
    }

    /// A box of one layer by itself, in kernel 0, for a target to price. All its operands come first, over a link, and
    /// each result leaves over another.
    pub fn excerpt(
        network: &'n Network<'n>,
        layer: usize,
        schedule: &Schedule,
        ranges: Ranges,
        graph: GraphSchedule,
    ) -> Result<Self> {
        let work = Work::excerpt(network, graph.core, layer, schedule, ranges)?;
        let given = work.cells.iter().take_while(|cell| cell.origin != Node::Kernel(0)).count();
        let mut items = (0..given as CellId).map(|cell| Item::Get { route: 0, cell, keep: true }).collect_vec();
        for (number, task) in work.pieces[0].tasks.iter().enumerate() {
            let put = |cell| Item::Put { route: 1, cell, lanes: 0..work.cell(cell).lanes as u8 };
            items.push(Item::Task { piece: 0, task: number });
            items.extend(task.defined(0).map(put));
        }
        let link = |writer, reader| Route {
            channel: Channel::Link,
            writer: Node::Kernel(writer),
            readers: vec![reader],
            output: None,
            cells: FixedBitSet::new(),
        };
        Ok(Self {
            network,
            schedules: vec![schedule.clone(); layer + 1],
            graph,
            work,
            routes: vec![link(1, 0), link(0, 1)],
            programs: vec![items],
            fences: vec![vec![given]],
        })
    }

    /// The routes that a kernel reads, and those that it writes.
    pub fn routes_of(&self, kernel: usize) -> [Vec<usize>; 2] {
        [
            self.routes.iter().positions(|route| route.readers.contains(&kernel)).collect(),
            self.routes.iter().positions(|route| route.writer == Node::Kernel(kernel)).collect(),
        ]
    }

    /// The kernels that have anything to do.
    pub fn kernels(&self) -> impl Iterator<Item = usize> {
        self.programs.iter().positions(|items| !items.is_empty())
    }

    #[inline]
    pub fn cell(&self, id: CellId) -> &Cell {
        self.work.cell(id)
    }

    /// The type of a cell's elements.
    pub fn elem(&self, cell: CellId) -> Elem {
        self.work.elems[self.cell(cell).tensor]
    }

    /// The type of the numbers that a route carries. Between kernels, packed samples travel as words, and words as the
    /// bits of floats if they share the way with any.
    pub fn carried_by(&self, route: &Route) -> Elem {
        let floats =
            || route.channel == Channel::Link || route.cells.ones().any(|cell| self.elem(cell as CellId) == Elem::F32);
        self.port_of(route).map_or_else(|| if floats() { Elem::F32 } else { Elem::I32 }, Port::elem)
    }

    /// The words that some lanes take on a route. A stream between kernels moves whole halves of a register, since
    /// single words would each need a move on both sides.
    pub fn words_on(&self, route: usize, lanes: usize) -> usize {
        let route = &self.routes[route];
        let between_kernels = route.output.is_none() && matches!(route.writer, Node::Kernel(_));
        if between_kernels && route.channel == Channel::Stream { self.graph.core.slot_words(lanes) } else { lanes }
    }

    /// The port that a route starts or ends in.
    pub fn port_of(&self, route: &Route) -> Option<Port> {
        match (route.writer, route.output) {
            (Node::Input(input), _) => Some(self.work.inputs[input].port),
            (_, output) => output.map(|output| self.work.outputs[output].port),
        }
    }

    /// The cell and lane of each sample that an [`Item::Repack`] sends.
    pub fn repacked(&self, route: usize, runs: &Range<usize>) -> impl Iterator<Item = (CellId, u8)> {
        let output = self.routes[route].output.into_iter();
        let runs = output.cartesian_product(runs.clone()).map(|(output, run)| self.work.run(output, run));
        runs.flat_map(|(cell, lanes)| lanes.map(move |lane| (cell, lane)))
    }

    /// The number of the first cell of the replica that a kernel belongs to.
    pub fn first_cell(&self, kernel: usize) -> CellId {
        let replica = self.work.replica_of(&self.graph, kernel).map_or(0, |(replica, _)| replica);
        (replica * self.work.cells.len()) as CellId
    }

    /// The pieces of nests that a kernel runs.
    pub fn pieces_in(&self, kernel: usize) -> impl Iterator<Item = &Piece> {
        let own = self.work.replica_of(&self.graph, kernel).map(|(_, own)| own);
        self.work.pieces.iter().filter(move |piece| Some(piece.kernel) == own)
    }

    /// The cells that a kernel has once it has done an item.
    #[inline]
    pub fn defined(&self, kernel: usize, item: &Item) -> std::ops::Range<CellId> {
        match *item {
            Item::Get { cell, keep: true, .. } => cell..cell + 1,
            Item::Task { piece, task } => self.work.pieces[piece].tasks[task].defined(self.first_cell(kernel)),
            _ => 0..0,
        }
    }
}
