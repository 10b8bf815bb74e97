//! Puts each kernel's work in order: a task runs as soon as its cells are there, and a cell leaves as soon as it exists.
//!
//! All kernels see their transfers in one common order, so the graph cannot deadlock even with no buffering. That holds
//! because the next transfer is always one from the highest kernel that has any waiting, and its readers are higher.
//! Only the state of a recurrence goes to lower ones, which take it before what they have waiting.

mod teams;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use fixedbitset::FixedBitSet;
use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::kernel::{Channel, PACKED_WORDS};
use gaia_dialects::sched::{GraphSchedule, Schedule};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::route::{Route, Routing};
use super::{CellId, Network, Node, Piece, Stage, Work, samples_per_cell};

/// One thing that a kernel does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Task {
        piece: usize,
        task: usize,
    },
    Get {
        route: usize,
        cell: CellId,
        keep: bool,
    },
    Put {
        route: usize,
        cell: CellId,
        lanes: Range<u8>,
    },
    /// Packed samples that do not lie as a port wants them: these runs of its [`Work::run`].
    Repack {
        route: usize,
        runs: Range<usize>,
    },
    /// Zeros that fill the last beat of an event.
    Pad {
        route: usize,
        words: usize,
    },
}

/// How far a piece has got: its next task, and how many of that task's cells are known to be there.
struct Progress {
    piece: usize,
    task: usize,
    found: usize,
    /// Whether its next round must wait for its turn.
    is_paused: bool,
}

#[derive(Default)]
struct Kernel {
    items: Vec<Item>,
    fences: Vec<usize>,
    /// The first item of the event at hand.
    event_start: usize,
    has: FixedBitSet,
    first_cell: CellId,
    pieces: Vec<Progress>,
    /// The piece whose tasks may not be interrupted.
    held_by: Option<usize>,
    /// The cells that leave when their round is complete. A state's do, so that the step's code is the same if none does.
    unsent: Vec<CellId>,
    /// The routes that it writes, and for one to a port, the runs of lanes sent so far.
    writes: Vec<(usize, usize)>,
}

struct Orderer<'a> {
    work: &'a Work,
    /// For each piece, whether its results wait for the end of their round.
    in_bursts: Vec<bool>,
    /// In the order of their layers.
    teams: Vec<teams::Team>,
    /// For each piece, whether it is in a team.
    is_paced: Vec<bool>,
    routing: &'a Routing,
    replicas: usize,
    kernels: Vec<Kernel>,
    /// For each kernel that has any, what it has sent and its readers have not yet been given.
    in_flight: BTreeMap<usize, VecDeque<(usize, CellId)>>,
    /// The cells of one replica that stay where they were made until an output port wants them next.
    holdable: FixedBitSet,
    /// Those that are waiting, with their kernels.
    held: FxHashMap<CellId, usize>,
}

/// For each kernel, the items that need a fence before them.
type Fences = Vec<Vec<usize>>;

/// Each kernel's items, and its fences.
pub(super) fn order(
    network: &Network,
    schedules: &[Schedule],
    work: &Work,
    routing: &Routing,
    graph: &GraphSchedule,
) -> Result<(Vec<Vec<Item>>, Fences)> {
    let (replicas, mut holdable) = (graph.replicas, FixedBitSet::with_capacity(work.cells.len()));
    if graph.hold_results {
        holdable.extend(work.outputs.iter().flat_map(|output| &output.contents).map(|run| run.0 as usize));
        let needed = work.pieces.iter().flat_map(|piece| &piece.tasks).flat_map(|task| &task.needs);
        needed.for_each(|&cell| holdable.remove(cell as usize));
    }
    let kernel = |wanted: &FixedBitSet| Kernel { has: FixedBitSet::with_capacity(wanted.len()), ..Kernel::default() };
    let mut kernels = routing.wanted.iter().map(kernel).collect_vec();
    let rounds = work
        .pieces
        .iter()
        .map(|piece| teams::first_round(network, schedules, piece).filter(|_| graph.in_step))
        .collect_vec();
    let mut teams = BTreeMap::<_, Vec<_>>::new();
    for (replica, (index, piece)) in (0..replicas).cartesian_product(work.pieces.iter().enumerate()) {
        let number = work.first_kernel(graph, replica) + piece.kernel;
        let kernel = &mut kernels[number];
        kernel.first_cell = (replica * work.cells.len()) as CellId;
        if let Some(round) = rounds[index] {
            teams.entry((replica, piece.layer, round)).or_default().push((number, kernel.pieces.len()));
        }
        kernel.pieces.push(Progress { piece: index, task: 0, found: 0, is_paused: rounds[index].is_some() });
    }
    for (index, route) in routing.routes.iter().enumerate() {
        if let Node::Kernel(writer) = route.writer {
            kernels[writer].writes.push((index, 0));
        }
    }
    // The pieces of a layer are heard in turn. One that sent as it went would stall until its turn came.
    let counts = work.pieces.iter().filter(|piece| piece.ends).counts_by(|piece| piece.layer);
    let in_bursts = |piece: &Piece| {
        let has_rounds = piece.tasks.last().is_some_and(|task| task.ends_round);
        let writer = Node::Kernel(work.first_kernel(graph, 0) + piece.kernel);
        let mut routes = routing.routes.iter().filter(|route| route.writer == writer);
        // A link has no FIFO. And blocks that send on different streams each need their own code.
        let is_awkward = |route: &Route| {
            let mut carried =
                piece.tasks.iter().flat_map(|task| task.defined(0)).map(|cell| route.cells.contains(cell as usize));
            if route.channel == Channel::Link {
                carried.any(|is_carried| is_carried)
            } else {
                graph.hold_results && !carried.all_equal()
            }
        };
        let is_heard_in_turn = graph.hold_results && counts.get(&piece.layer) > Some(&1);
        network.layers[piece.layer].feeds_back
            || (has_rounds && piece.ends && if graph.in_step { routes.any(is_awkward) } else { is_heard_in_turn })
    };
    let mut orderer = Orderer {
        work,
        in_bursts: work.pieces.iter().map(in_bursts).collect(),
        teams: teams::all(network, &teams),
        is_paced: rounds.iter().map(Option::is_some).collect(),
        routing,
        replicas,
        kernels,
        in_flight: BTreeMap::new(),
        holdable,
        held: FxHashMap::default(),
    };
    (0..orderer.kernels.len()).for_each(|kernel| orderer.run_ready(kernel));
    orderer.take_turns();
    // The ports send side by side, or else in turns. A shorter one likely holds what the rows of a longer one share.
    let sent = work.inputs.iter().enumerate().map(|(route, input)| {
        let (length, later) = (input.contents.len(), work.inputs.len() - route);
        let when =
            move |at: usize| if graph.turns == 0 { [at, 0, 0] } else { [at * graph.turns / length, length, later] };
        input.contents.clone().enumerate().map(move |(at, cell)| (when(at), route, cell))
    });
    let sent = sent.kmerge().collect_vec();
    for replica in 0..replicas {
        for &(_, route, cell) in &sent {
            orderer.deliver(route, cell + (replica * work.cells.len()) as CellId);
            orderer.take_turns();
        }
        orderer.finish_rounds((replica * work.cells.len()) as CellId);
        orderer.kernels.iter_mut().for_each(Kernel::end_event);
    }
    let done = |progress: &Progress| progress.task == work.pieces[progress.piece].tasks.len();
    ensure!(orderer.kernels.iter().flat_map(|kernel| &kernel.pieces).all(done), "a nest never gets its operands");
    if network.has_state() {
        orderer.kernels.iter_mut().enumerate().for_each(|(index, kernel)| kernel.skip_last(index, routing));
    }
    Ok(orderer.kernels.into_iter().map(|kernel| (kernel.items, kernel.fences)).unzip())
}

impl Kernel {
    /// Whether the cells for the next task of one of its pieces are there, unless that has no more.
    fn is_ready(&mut self, work: &Work, at: usize) -> Option<bool> {
        let progress = &mut self.pieces[at];
        let task = work.pieces[progress.piece].tasks.get(progress.task)?;
        let cells = task.gate.iter().chain(&task.needs).skip(progress.found);
        progress.found += cells.take_while(|&cell| self.has.contains((cell + self.first_cell) as usize)).count();
        Some(progress.found == task.gate.len() + task.needs.len())
    }

    /// Kernels that exchange a state work side by side, so none waits in mid-event for a result that it only drops.
    fn skip_last(&mut self, index: usize, routing: &Routing) {
        let (mut is_needed, mut skipped) = (vec![false; routing.routes.len()], Vec::new());
        for at in (0..self.items.len()).rev() {
            if let Item::Get { route, keep, .. } = self.items[at] {
                is_needed[route] |= keep;
                if !is_needed[route] && matches!(routing.routes[route].writer, Node::Kernel(writer) if writer > index) {
                    skipped.push(self.items.remove(at));
                }
            }
        }
        self.items.extend(skipped.into_iter().rev());
    }

    /// A read may pass an earlier write. One of the next event must not, or this one's result would wait for it.
    fn end_event(&mut self) {
        let start = std::mem::replace(&mut self.event_start, self.items.len());
        if self.items[start..].iter().any(|item| !matches!(item, Item::Task { .. } | Item::Get { .. })) {
            self.fences.push(self.items.len());
        }
    }
}

impl Orderer<'_> {
    fn settle(&mut self) {
        self.drain();
        while let Some((cell, kernel)) = self.awaited().and_then(|cell| self.held.remove_entry(&cell)) {
            self.send(kernel, cell);
            self.drain();
        }
    }

    /// A held cell that an output port wants next.
    fn awaited(&self) -> Option<CellId> {
        let ports = self.routing.routes.iter().enumerate().skip(self.work.inputs.len()).take(self.work.outputs.len());
        let wanted = ports.enumerate().filter_map(|(output, (index, route))| {
            let Node::Kernel(writer) = route.writer else { return None };
            let sent = self.kernels[writer].writes.iter().find(|write| write.0 == index)?.1;
            Some(self.work.transfer(output, sent).map(move |run| self.work.run(output, run).0))
        });
        wanted.flatten().take_while(|_| !self.held.is_empty()).find(|cell| self.held.contains_key(cell))
    }

    fn drain(&mut self) {
        while let Some(mut entry) = self.in_flight.last_entry() {
            let next = entry.get_mut().pop_front();
            if entry.get().is_empty() {
                entry.remove();
            }
            if let Some((route, cell)) = next {
                self.deliver(route, cell);
            }
        }
    }

    fn deliver(&mut self, route: usize, cell: CellId) {
        for &reader in &self.routing.routes[route].readers {
            let keep = self.routing.wanted[reader].contains(cell as usize)
                && !self.kernels[reader].has.contains(cell as usize);
            let at = self.first_undelivered(reader);
            self.kernels[reader].items.insert(at, Item::Get { route, cell, keep });
            if keep {
                self.send(reader, cell);
                self.run_ready(reader);
            }
        }
    }

    /// Where in a kernel's items the next transfer goes: before any of its own that are still in flight.
    fn first_undelivered(&self, kernel: usize) -> usize {
        let items = &self.kernels[kernel].items;
        let Some(waiting) = self.in_flight.get(&kernel) else { return items.len() };
        let is_sent =
            |item: &Item| matches!(item, Item::Put { route, .. } if self.routing.routes[*route].output.is_none());
        items.iter().positions(is_sent).nth_back(waiting.len() - 1).unwrap_or(items.len())
    }

    /// Sends what a kernel can, now that it has a cell.
    fn send(&mut self, index: usize, cell: CellId) {
        let (kernel, work) = (&mut self.kernels[index], self.work);
        kernel.has.insert(cell as usize);
        for (route, sent) in &mut kernel.writes {
            let Some(output) = self.routing.routes[*route].output else {
                if self.routing.routes[*route].cells.contains(cell as usize) {
                    let lanes = 0..work.cell(cell).lanes as u8;
                    kernel.items.push(Item::Put { route: *route, cell, lanes });
                    self.in_flight.entry(index).or_default().push_back((*route, cell));
                }
                continue;
            };
            let (route, port, per_event) = (*route, work.outputs[output].port, work.outputs[output].contents.len());
            while *sent < per_event * self.replicas {
                let runs = work.transfer(output, *sent);
                if !runs.clone().all(|run| kernel.has.contains(work.run(output, run).0 as usize)) {
                    break;
                }
                let (cell, lanes) = work.run(output, std::mem::replace(sent, runs.end));
                kernel.items.push(match is_packed(port.elem()) {
                    false => Item::Put { route, cell, lanes },
                    true if lanes.len() == samples_per_cell(port.elem()) => {
                        Item::Put { route, cell, lanes: 0..PACKED_WORDS as u8 }
                    }
                    true => Item::Repack { route, runs },
                });
                if sent.is_multiple_of(per_event) && port.wire > port.filled_words() {
                    kernel.items.push(Item::Pad { route, words: port.wire - port.filled_words() });
                }
            }
        }
    }

    /// Runs every task that can run, those of later nests first, so that results leave early and little is kept.
    fn run_ready(&mut self, index: usize) {
        loop {
            let (work, kernel) = (self.work, &mut self.kernels[index]);
            let candidates = kernel.held_by.map_or(0..kernel.pieces.len(), |held| held..held + 1);
            let ready =
                candidates.rev().find(|&at| !kernel.pieces[at].is_paused && kernel.is_ready(work, at) == Some(true));
            let Some(at) = ready else { return };
            let Progress { piece, task: number, .. } = kernel.pieces[at];
            let task = &work.pieces[piece].tasks[number];
            kernel.pieces[at] =
                Progress { piece, task: number + 1, found: 0, is_paused: task.ends_round && self.is_paced[piece] };
            kernel.held_by = task.holds.then_some(at);
            kernel.items.push(Item::Task { piece, task: number });
            if let Stage::Finish { defines, .. } = &task.stage {
                let first_cell = kernel.first_cell;
                for cell in defines.clone() {
                    if self.holdable.contains(cell as usize) {
                        self.held.insert(cell + first_cell, index);
                    } else if self.in_bursts[piece] {
                        self.kernels[index].unsent.push(cell + first_cell);
                    } else {
                        self.send(index, cell + first_cell);
                    }
                }
                if !task.holds {
                    std::mem::take(&mut self.kernels[index].unsent).into_iter().for_each(|cell| self.send(index, cell));
                }
            }
        }
    }
}
