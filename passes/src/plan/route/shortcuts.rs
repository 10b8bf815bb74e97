//! The ways to spare a kernel the cells that are for others, or a relay through all of its sources.

use fixedbitset::FixedBitSet;
use gaia_dialects::kernel::Channel;
use itertools::Itertools;

use super::{CellId, Demand, FEW_CELLS, Node, Router};

impl Router<'_> {
    /// Gives each dealer of a port some of its readers, which follow each other on the wire.
    pub(super) fn deal(&mut self, input: usize) {
        let (port, dealers) = (Node::Input(input), self.graph.dealers);
        let demands = self.demands.iter_mut().enumerate().filter(|_| dealers > 0);
        let readers = demands.filter_map(|(reader, sources)| Some((reader, sources.remove(&port)?.cells)));
        let readers = readers.sorted_by_key(|(_, cells)| cells.iter().min().copied()).collect_vec();
        for (at, (reader, cells)) in readers.iter().enumerate() {
            let dealer = input * dealers + at * dealers / readers.len();
            self.demand(dealer, port, cells, false);
            self.demand(*reader, Node::Kernel(dealer), cells, false);
        }
    }

    /// Takes from the kernel before all that it keeps anyway, if that is enough to gain by the width of a link.
    pub(super) fn hand_on(&self, reader: usize, sources: &mut Vec<(usize, Demand)>, linked: &mut Vec<(Node, Demand)>) {
        let is_shared = |cell: &CellId| self.wanted[reader - 1].contains(*cell as usize);
        if sources.iter().flat_map(|source| &source.1.cells).filter(|cell| is_shared(cell)).count() > FEW_CELLS {
            sources.retain_mut(|(kernel, demand)| {
                let cells = demand.cells.extract_if(.., |cell| is_shared(cell)).collect_vec();
                linked.extend((!cells.is_empty()).then_some((Node::Kernel(*kernel), Demand { cells, relayed: true })));
                !demand.cells.is_empty()
            });
        }
    }

    /// While there are too many sources, takes the cells of one from a later one that keeps them anyway. The input of a
    /// residual block comes that way.
    pub(super) fn ride(&mut self, room: usize, sources: &mut Vec<(usize, Demand)>) {
        while sources.len() > room
            && let Some((from, to)) =
                (0..sources.len()).tuple_combinations().find(|&(from, to)| self.keeps(sources[to].0, &sources[from].1))
        {
            let (kernel, demand) = sources.remove(from);
            self.demand(sources[to - 1].0, Node::Kernel(kernel), &demand.cells, false);
            sources[to - 1].1.cells.extend(demand.cells);
        }
    }

    /// Whether a kernel takes its rounds together with the one before, so that neither waits long at their link.
    pub(super) fn keeps_step(&self, kernel: usize) -> bool {
        let own = self.work.replica_of(self.graph, kernel).map(|own| own.1).filter(|_| self.graph.in_step);
        let mut neighbours = self.work.pieces.iter().tuple_windows();
        neighbours.any(|(a, b)| a.layer == b.layer && Some(a.kernel + 1) == own && Some(b.kernel) == own)
    }

    fn keeps(&self, kernel: usize, demand: &Demand) -> bool {
        demand.cells.iter().all(|&cell| self.wanted[kernel].contains(cell as usize))
    }

    /// Takes the smallest sources from the kernel before, if it keeps their cells anyway and streams do for the rest.
    /// The edge of a neighbouring strip of an image comes that way.
    pub(super) fn borrow(
        &self,
        reader: usize,
        room: usize,
        sources: &mut Vec<(usize, Demand)>,
        linked: &mut Vec<(Node, Demand)>,
    ) {
        let shared = sources
            .iter()
            .filter(|source| self.keeps(reader - 1, &source.1))
            .sorted_by_key(|source| source.1.cells.len());
        let borrowed = shared.map(|source| source.0).take(sources.len().saturating_sub(room)).collect_vec();
        if sources.len() == room + borrowed.len() {
            let borrowed = sources.extract_if(.., |source| borrowed.contains(&source.0));
            linked.extend(borrowed.map(|(kernel, demand)| (Node::Kernel(kernel), demand)));
        }
    }

    /// Moves some readers of a kernel's stream to a second one, if that spares each a cell or more.
    pub(super) fn fork(&mut self, writer: usize) {
        let mut listeners = std::mem::take(&mut self.listeners[writer]);
        let is_free = self.ports[writer] + 1 < self.graph.core.streams && listeners.iter().all(|own| own.0 > writer);
        let Some(route) = self.streams[writer].filter(|_| is_free && listeners.len() > 1) else { return };
        // For each count of listeners, the cells that a stream to them moves at all its ends.
        let traffic = |listeners: &mut dyn Iterator<Item = &(usize, Vec<CellId>)>| {
            let (mut heard, mut count) = (FixedBitSet::with_capacity(self.cell_count), 0);
            let each = listeners.zip(2..).map(|((_, cells), ends)| {
                count += cells.iter().filter(|&&cell| !heard.put(cell as usize)).count();
                count * ends
            });
            each.collect_vec()
        };
        let orders: [fn(&[CellId]) -> usize; 2] =
            [|cells| cells.iter().min().map_or(0, |&cell| cell as usize), <[_]>::len];
        let mut cuts = Vec::new();
        for order in orders {
            listeners.sort_by_cached_key(|own| (order(&own.1), own.0));
            let (front, back) = (traffic(&mut listeners.iter()), traffic(&mut listeners.iter().rev()));
            let gain = |at: usize| front[front.len() - 1].saturating_sub(front[at - 1] + back[back.len() - 1 - at]);
            cuts.extend((1..listeners.len()).map(|at| (gain(at), at, order)));
        }
        let best = cuts.into_iter().max_by_key(|cut| cut.0).filter(|cut| cut.0 > listeners.len());
        let Some((_, at, order)) = best else { return };
        listeners.sort_by_cached_key(|own| (order(&own.1), own.0));
        self.routes[route].readers.clear();
        self.routes[route].cells.clear();
        let second = self.add_route(Channel::Stream, Node::Kernel(writer));
        for (number, (reader, cells)) in listeners.iter().enumerate() {
            self.carry(if number < at { route } else { second }, *reader, cells);
        }
    }
}
