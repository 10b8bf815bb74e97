//! Tells which kernels get the same code, without generating it.

use std::hash::{BuildHasher, Hash, Hasher};

use gaia_dialects::sched::Mode;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::{Cell, CellId, Item, Plan, Stage};

impl Plan<'_> {
    /// A number for each kernel. Kernels with the same number differ only in their weights, in any plan of this network.
    pub fn signatures(&self) -> Vec<u64> {
        let patterns = self.work.patterns.iter().map(|pattern| FxBuildHasher.hash_one(pattern)).collect_vec();
        let mut numbers = vec![0; self.work.cells.len() * self.graph.replicas];
        (0..self.programs.len()).map(|kernel| self.signature(kernel, &patterns, &mut numbers)).collect()
    }

    /// A cell counts by its place among those that the kernel has had, which `numbers` has room for.
    fn signature(&self, kernel: usize, patterns: &[u64], numbers: &mut [u32]) -> u64 {
        let (state, routes, first_cell) = (&mut FxHasher::default(), self.routes_of(kernel), self.first_cell(kernel));
        (self.graph.unroll, self.graph.recycle, self.graph.rounds, &self.fences[kernel], routes[0].len()).hash(state);
        let routes = routes.concat();
        for route in routes.iter().map(|&route| &self.routes[route]) {
            let wire = self.port_of(route).map(|port| (port.wire, self.graph.replicas));
            (route.channel, self.carried_by(route), wire).hash(state);
        }
        for piece in self.pieces_in(kernel) {
            let schedule = &self.schedules[piece.layer];
            let loops = &schedule.loops[schedule.level(Mode::Split).len()..];
            let trees = piece.demand.as_ref().map(|demand| &demand.share);
            (piece.layer, piece.starts, piece.ends, loops, schedule.chains, schedule.width(), trees).hash(state);
            piece.ranges.iter().for_each(|range| range.len().hash(state));
        }
        let (port, mut count) = (|route: usize| routes.iter().position(|&own| own == route), 0);
        let mut firsts = FxHashMap::default();
        for item in &self.programs[kernel] {
            let number = |cell: CellId| numbers[cell as usize];
            match *item {
                Item::Get { route, cell, keep } => (0, port(route), self.cell(cell).lanes, keep).hash(state),
                Item::Put { route, cell, ref lanes } => (1, port(route), number(cell), lanes).hash(state),
                Item::Repack { route, ref runs } => {
                    self.repacked(route, runs).for_each(|(cell, lane)| (2, port(route), number(cell), lane).hash(state))
                }
                Item::Pad { route, words } => (3, port(route), words).hash(state),
                Item::Task { piece, task } => {
                    let (piece, task) = (&self.work.pieces[piece], &self.work.pieces[piece].tasks[task]);
                    (4, piece.layer, patterns[task.pattern as usize], task.ends_round).hash(state);
                    task.ranges.iter().zip(&piece.ranges).for_each(|(own, all)| (own.start - all.start).hash(state));
                    task.needs.iter().for_each(|cell| number(cell + first_cell).hash(state));
                    match &task.stage {
                        Stage::Keys(block) => block.hash(state),
                        Stage::Update { first, opens, spills } => (first, opens, spills).hash(state),
                        Stage::Finish { partials, .. } => partials.each_ref().map(|cells| cells.len()).hash(state),
                    }
                }
            }
            for cell in self.defined(kernel, item) {
                let &Cell { tensor, rank, .. } = self.cell(cell);
                (tensor, rank.wrapping_sub(*firsts.entry(tensor).or_insert(rank))).hash(state);
                (numbers[cell as usize], count) = (count, count + 1);
            }
        }
        state.finish()
    }
}
