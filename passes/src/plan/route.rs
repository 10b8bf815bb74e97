//! Chooses the channels. Where a kernel has too many sources or readers, cells are relayed through others.

mod shortcuts;

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use gaia_dialects::kernel::Channel;
use gaia_dialects::sched::GraphSchedule;
use gaia_dialects::{Result, bail, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{CellId, Node, Work};

/// More cells than this would keep a kernel waiting at a link while the next one is busy. A stream can have a FIFO.
pub const FEW_CELLS: usize = 16;

#[derive(Clone, Debug)]
pub struct Route {
    pub channel: Channel,
    pub writer: Node,
    /// Kernels. Each gets every cell, and drops those that it has no use for.
    pub readers: Vec<usize>,
    /// The output port that it ends in, if it has no readers.
    pub output: Option<usize>,
    pub(super) cells: FixedBitSet,
}

pub(super) struct Routing {
    pub routes: Vec<Route>,
    /// For each kernel, the cells that it keeps when they arrive.
    pub wanted: Vec<FixedBitSet>,
}

/// The cells that a kernel is to get from one source.
#[derive(Default)]
struct Demand {
    cells: Vec<CellId>,
    /// They are only passing through, so should not use up a stream.
    relayed: bool,
}

struct Router<'a> {
    work: &'a Work,
    graph: &'a GraphSchedule,
    /// The first kernel that runs no nest.
    spare: usize,
    cell_count: usize,
    routes: Vec<Route>,
    demands: Vec<BTreeMap<Node, Demand>>,
    /// For each kernel, how many output ports it writes, and its one stream to other kernels.
    ports: Vec<usize>,
    streams: Vec<Option<usize>>,
    /// For each kernel, the readers of that stream, each with the cells that are for it.
    listeners: Vec<Vec<(usize, Vec<CellId>)>>,
    /// For each kernel, the kernels that need any of its cells.
    audiences: Vec<Vec<usize>>,
    wanted: Vec<FixedBitSet>,
}

pub(super) fn route(work: &Work, graph: &GraphSchedule) -> Result<Routing> {
    let (spare, cell_count) = (work.first_kernel(graph, 0) + work.kernels, work.cells.len() * graph.replicas);
    let kernels = spare + work.outputs.len() * graph.gatherers.max(1);
    let demands = (0..kernels).map(|_| BTreeMap::new()).collect();
    let mut router = Router {
        work,
        graph,
        spare,
        cell_count,
        routes: Vec::new(),
        demands,
        ports: vec![0; kernels],
        streams: vec![None; kernels],
        listeners: vec![Vec::new(); kernels],
        audiences: vec![Vec::new(); kernels],
        wanted: vec![FixedBitSet::with_capacity(cell_count); kernels],
    };
    // The number of a replica's cell, and who makes it.
    let of_replica = |replica: usize, cell: CellId| {
        let origin = match work.cells[cell as usize].origin {
            Node::Kernel(kernel) => Node::Kernel(kernel + work.first_kernel(graph, replica)),
            input => input,
        };
        (origin, cell + (replica * work.cells.len()) as CellId)
    };
    for input in 0..work.inputs.len() {
        router.add_route(router.port_channel(), Node::Input(input));
    }
    for piece in &work.pieces {
        let mut needs = FixedBitSet::with_capacity(work.cells.len());
        needs.extend(piece.tasks.iter().flat_map(|task| &task.needs).map(|&cell| cell as usize));
        for replica in 0..graph.replicas {
            let reader = piece.kernel + work.first_kernel(graph, replica);
            for (origin, cell) in needs.ones().map(|cell| of_replica(replica, cell as CellId)) {
                router.demand(reader, origin, &[cell], false);
            }
        }
    }
    for (index, output) in work.outputs.iter().enumerate() {
        let cells =
            (0..graph.replicas).cartesian_product(output.contents.iter().map(|run| run.0).dedup().collect_vec());
        router.add_output(index, cells.map(|(replica, cell)| of_replica(replica, cell)).sorted().dedup().collect());
    }
    for input in 0..work.inputs.len() {
        router.deal(input);
    }
    for input in 0..work.inputs.len() {
        // A port that the model ignores must still be emptied.
        if !router.demands.iter().any(|sources| sources.contains_key(&Node::Input(input))) {
            let busy = |kernel: &usize| {
                router.demands[*kernel].keys().filter(|source| matches!(source, Node::Input(_))).count()
            };
            let reader = (0..work.kernels).find(|kernel| busy(kernel) < graph.core.streams).unwrap_or(work.kernels - 1);
            router.demand(reader, Node::Input(input), &[], false);
        }
    }
    for (reader, demands) in router.demands.iter().enumerate() {
        for (source, demand) in demands {
            router.wanted[reader].extend(demand.cells.iter().map(|&cell| cell as usize));
            if let Node::Kernel(source) = *source {
                router.audiences[source].push(reader);
            }
        }
    }
    // From the last kernel back, since relaying asks more of earlier ones.
    for reader in (0..kernels).rev() {
        let demands = std::mem::take(&mut router.demands[reader]);
        router.wanted[reader].extend(demands.values().flat_map(|demand| &demand.cells).map(|&cell| cell as usize));
        router.connect(reader, demands)?;
    }
    (0..kernels).for_each(|writer| router.fork(writer));
    Ok(Routing { routes: router.routes, wanted: router.wanted })
}

impl Router<'_> {
    fn port_channel(&self) -> Channel {
        if self.graph.windows { Channel::Window } else { Channel::Stream }
    }

    fn add_route(&mut self, channel: Channel, writer: Node) -> usize {
        let cells = FixedBitSet::with_capacity(self.cell_count);
        self.routes.push(Route { channel, writer, readers: Vec::new(), output: None, cells });
        self.routes.len() - 1
    }

    fn demand(&mut self, reader: usize, source: Node, cells: &[CellId], relayed: bool) {
        if source != Node::Kernel(reader) {
            let demand = self.demands[reader].entry(source).or_default();
            demand.cells.extend(cells);
            demand.relayed |= relayed;
        }
    }

    fn add_output(&mut self, index: usize, cells: Vec<(Node, CellId)>) {
        let writer = match self.graph.gatherers {
            0 => self.pass_along(&cells),
            count => {
                let last = self.spare + (index + 1) * count - 1;
                cells.iter().for_each(|&(source, cell)| self.demand(last, source, &[cell], false));
                last
            }
        };
        self.ports[writer] += 1;
        let route = self.add_route(self.port_channel(), Node::Kernel(writer));
        self.routes[route].output = Some(index);
    }

    /// Passes the cells of an output from each of their sources to the next, and gives the kernel that is to send them.
    fn pass_along(&mut self, cells: &[(Node, CellId)]) -> usize {
        let (mut gathered, mut holder, first) = (Vec::new(), None, self.work.inputs.len() * self.graph.dealers);
        for (&source, group) in &cells.iter().chunk_by(|(source, _)| source) {
            match (source, holder) {
                (Node::Input(_), _) => group.for_each(|&(_, cell)| {
                    self.demand(first, source, &[cell], false);
                    gathered.push(cell);
                    holder = Some(first);
                }),
                (Node::Kernel(kernel), _) => {
                    if let Some(holder) = holder {
                        self.demand(kernel, Node::Kernel(holder), &gathered, self.graph.replicas == 1);
                    }
                    gathered.extend(group.map(|&(_, cell)| cell));
                    holder = Some(kernel);
                }
            }
        }
        let holder = holder.unwrap_or(first);
        // A state that goes back needs a stream of its own.
        let feeds_back =
            |kernel: usize| self.demands[..kernel].iter().any(|from| from.contains_key(&Node::Kernel(kernel)));
        let has_room = |&kernel: &usize| self.ports[kernel] + usize::from(feeds_back(kernel)) < self.graph.core.streams;
        let writer = (holder..self.ports.len()).find(has_room).unwrap_or(holder);
        self.demand(writer, Node::Kernel(holder), &gathered, true);
        writer
    }

    fn connect(&mut self, reader: usize, demands: BTreeMap<Node, Demand>) -> Result<()> {
        let (mut free, mut sources, mut linked) = (self.graph.core.streams, Vec::new(), Vec::new());
        let (back, demands): (Vec<_>, Vec<_>) =
            demands.into_iter().partition(|(source, _)| *source > Node::Kernel(reader));
        for (source, demand) in back {
            let (Node::Kernel(kernel), 1..) = (source, free) else {
                bail!("kernel {reader} would read the states of more than {} later kernels", self.graph.core.streams);
            };
            ensure!(self.ports[kernel] < self.graph.core.streams, "kernel {kernel} has no stream left for a state");
            self.stream(kernel, reader, &self.every_step(kernel, &demand.cells));
            free -= 1;
        }
        for (source, demand) in demands {
            match source {
                Node::Input(input) if free > 0 => {
                    self.routes[input].readers.push(reader);
                    free -= 1;
                }
                Node::Kernel(kernel) => sources.push((kernel, demand)),
                Node::Input(_) => linked.push((source, demand)),
            }
        }
        // Neighbours gather their cells in the last of them. Each reader of the same sources decides alike.
        let helped = self.graph.gatherers > 0
            && reader >= self.spare
            && !(reader - self.spare).is_multiple_of(self.graph.gatherers);
        if self.graph.hand_on && reader > 0 {
            self.hand_on(reader, &mut sources, &mut linked);
        }
        let room = |sources: &[(usize, Demand)]| {
            (free + usize::from(sources.last().is_some_and(|last| last.0 + 1 == reader))).max(1)
        };
        if sources.len() > free.max(1) && self.graph.gatherers == 0 {
            let audiences = std::mem::take(&mut self.audiences);
            sources = self.merge(sources, |a, b, _| a + 1 == b && audiences[a] == audiences[b]);
            self.audiences = audiences;
            let room = room(&sources);
            self.ride(room, &mut sources);
            self.borrow(reader, room, &mut sources, &mut linked);
            if sources.len() > room {
                sources = self.merge(sources, |a, b, _| a + 1 == b);
            }
        } else if sources.len() > free.max(1) && !helped {
            sources = self.share_out(sources, free.max(1));
        }
        let room = if helped { usize::MAX } else { room(&sources) };
        sources = self.merge(sources, |_, _, left| left > room);
        let crowded = sources.len() > free;
        for (kernel, demand) in sources {
            let next_door = kernel + 1 == reader
                && kernel >= self.work.inputs.len() * self.graph.dealers
                && (self.graph.links
                    || crowded
                    || self.keeps_step(reader)
                    || (demand.relayed && demand.cells.len() <= FEW_CELLS));
            if next_door || free == 0 || self.ports[kernel] == self.graph.core.streams {
                linked.push((Node::Kernel(kernel), demand));
                continue;
            }
            self.stream(kernel, reader, &demand.cells);
            free -= 1;
        }
        if linked.is_empty() {
            return Ok(());
        }
        let previous = reader.checked_sub(1).ok_or_else(|| {
            error!("kernel 0 would read more than {} ports", self.graph.core.streams)
                .help("leave the lowest kernel numbers unused")
        })?;
        let route = self.add_route(Channel::Link, Node::Kernel(previous));
        for (source, demand) in linked {
            self.carry(route, reader, &demand.cells);
            self.demand(previous, source, &demand.cells, true);
        }
        Ok(())
    }

    /// All of a kernel's cells of the states that some cells belong to. The last step is sent back too, so that it
    /// needs no code of its own.
    fn every_step(&self, kernel: usize, some: &[CellId]) -> Vec<CellId> {
        let (cells, origin) =
            (&self.work.cells, Node::Kernel(self.work.replica_of(self.graph, kernel).map_or(0, |own| own.1)));
        let first = some.first().map_or(0, |cell| cell - cell % cells.len() as CellId);
        let tensors = some.iter().map(|cell| cells[(cell - first) as usize].tensor).dedup().unique().collect_vec();
        let own = cells.iter().positions(|cell| cell.origin == origin && tensors.contains(&cell.tensor));
        own.map(|cell| first + cell as CellId).collect()
    }

    fn stream(&mut self, writer: usize, reader: usize, cells: &[CellId]) {
        let route = self.streams[writer].unwrap_or_else(|| self.add_route(Channel::Stream, Node::Kernel(writer)));
        self.streams[writer] = Some(route);
        self.listeners[writer].push((reader, cells.to_vec()));
        self.carry(route, reader, cells);
    }

    /// Takes from the last source whatever it gathers anyway, and cuts the others into equal chains.
    fn share_out(&mut self, mut sources: Vec<(usize, Demand)>, streams: usize) -> Vec<(usize, Demand)> {
        let Some((last, mut own)) = sources.pop() else { return sources };
        sources.retain(|(kernel, demand)| {
            let gathered =
                self.demands[last].get(&Node::Kernel(*kernel)).map(|had| had.cells.iter().collect::<FxHashSet<_>>());
            let covered = gathered.is_some_and(|gathered| demand.cells.iter().all(|cell| gathered.contains(cell)));
            own.cells.extend(demand.cells.iter().filter(|_| covered));
            !covered
        });
        sources.push((last, own));
        let length = sources.len().div_ceil(streams);
        let chains = sources.into_iter().chunks(length);
        chains.into_iter().flat_map(|chain| self.merge(chain.collect(), |a, b, _| a + 1 == b)).collect()
    }

    /// Has each source pass its cells to the next one when `joins` says so, given both and how many sources are left.
    fn merge(
        &mut self,
        sources: Vec<(usize, Demand)>,
        joins: impl Fn(usize, usize, usize) -> bool,
    ) -> Vec<(usize, Demand)> {
        let (mut left, mut merged) = (sources.len(), Vec::<(usize, Demand)>::new());
        for (kernel, mut demand) in sources {
            if let Some((earlier, passed)) = merged.pop_if(|(earlier, _)| joins(*earlier, kernel, left)) {
                self.demand(kernel, Node::Kernel(earlier), &passed.cells, true);
                demand.cells.extend(passed.cells);
                left -= 1;
            }
            merged.push((kernel, demand));
        }
        merged
    }

    fn carry(&mut self, route: usize, reader: usize, cells: &[CellId]) {
        let route = &mut self.routes[route];
        route.cells.extend(cells.iter().map(|&cell| cell as usize));
        if !route.readers.contains(&reader) {
            route.readers.push(reader);
        }
    }
}
