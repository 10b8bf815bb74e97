//! Works out what a schedule means: what each kernel computes, receives and sends, and in which order.
//!
//! Every tensor is cut into *cells*, the vectors that its nest or port produces. A cell is the unit that is stored
//! and sent, and a reader picks its lanes out of whichever cells hold them. Views therefore cost nothing.
//! Code generation and a target's search both start from a [`Plan`].

mod network;
mod order;
mod route;
mod scratch;
mod work;

pub use network::{Data, Element, Layer, Network, Operand};
pub use order::Item;
pub use route::{Node, Route};
pub use scratch::{Place, Scratch, slot_words};
pub use work::{Cell, CellId, Piece, Stage, Task, Wire, Work, accumulators, cells_of};

use gaia_dialects::Result;
use gaia_dialects::ir::Code;
use gaia_dialects::sched::{GraphSchedule, Schedule};

/// The streams that a kernel may read, and that it may write.
pub const MAX_STREAMS: usize = 2;

pub struct Plan<'n> {
    pub network: &'n Network<'n>,
    pub schedules: &'n [Schedule],
    pub graph: &'n GraphSchedule,
    /// What one replica does. Replica `r` numbers its cells from `r * work.cells.len()`.
    pub work: Work,
    /// The ports' channels come first: the inputs', then the outputs'.
    pub routes: Vec<Route>,
    /// For each kernel, what it does for one call. A kernel that nothing needs does nothing.
    pub programs: Vec<Vec<Item>>,
}

impl<'n> Plan<'n> {
    pub fn new(network: &'n Network<'n>, schedules: &'n [Schedule], graph: &'n GraphSchedule) -> Result<Self> {
        let build = || {
            let work = Work::new(network, schedules, graph)?;
            let routing = route::route(&work, graph)?;
            let programs = order::order(&work, &routing, graph)?;
            Ok(Self { network, schedules, graph, work, routes: routing.routes, programs })
        };
        build().map_err(|error: gaia_dialects::Error| error.code(Code::ScheduleIllegal))
    }

    pub fn cell(&self, id: CellId) -> &Cell {
        &self.work.cells[id as usize % self.work.cells.len()]
    }

    /// The number of the first cell of the replica that a kernel belongs to.
    pub fn first_cell(&self, kernel: usize) -> CellId {
        let replica = self.graph.replicas.saturating_sub(kernel / self.work.kernels + 1);
        (replica * self.work.cells.len()) as CellId
    }

    /// The pieces of nests that a kernel runs.
    pub fn pieces_in(&self, kernel: usize) -> impl Iterator<Item = &Piece> {
        let own = (kernel < self.graph.replicas * self.work.kernels).then_some(kernel % self.work.kernels);
        self.work.pieces.iter().filter(move |piece| Some(piece.kernel) == own)
    }

    pub fn kernel_count(&self) -> usize {
        self.programs.iter().filter(|items| !items.is_empty()).count()
    }
}
