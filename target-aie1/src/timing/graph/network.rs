//! The graph as the simulation sees it: actors that replay a tape, joined by wires with delay and finite room.

use std::sync::Arc;

use gaia_dialects::ir::Code;
use gaia_dialects::kernel::Turn;
use gaia_dialects::{Result, ensure, error};

use super::tape::{Action, Tape};
use crate::aie1::{Channel, End, Graph, Net, Reader};
use crate::device::{DMA_FIFO_WORDS, HALF, MAX_FIFO_WORDS};
use crate::timing::machine::*;

/// A kernel, a PLIO or a DMA channel.
#[derive(Clone, Debug)]
pub struct Actor {
    pub label: String,
    pub tape: Arc<Tape>,
    /// For each port of the tape: the tap that it reads, or the wire that it writes.
    pub ports: Vec<usize>,
}

/// A stream, a cascade, or the two halves of a buffer. It moves in tokens, to keep the simulation short.
#[derive(Clone, Debug)]
pub struct Wire {
    pub writer: usize,
    pub taps: Vec<usize>,
    /// A token is `1 << shift` words.
    pub shift: u32,
    /// The words of one iteration.
    pub words: usize,
    /// Whether every event, or every iteration where events do not show, is a whole number of 128 bits.
    pub is_aligned: bool,
    /// From the start of a write until its first token has left.
    pub fill: f64,
}

/// One reader of a wire.
#[derive(Clone, Debug)]
pub struct Tap {
    pub wire: usize,
    pub actor: usize,
    pub route: Route,
    /// For a stream, the reader whose `fifo_depth` adds to the route.
    pub reader: Option<Reader>,
}

#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub latency: f64,
    /// How far the writer can be ahead of the reader, in words.
    pub words: usize,
    /// The part of the latency in which words are under way without taking any of that room.
    pub unbuffered: f64,
}

impl Route {
    pub fn with_fifo(self, depth: usize) -> Self {
        let delay = match depth {
            DMA_FIFO_WORDS.. => DMA_FIFO_LATENCY,
            _ => depth.div_ceil(SWITCH_FIFO_WORDS) as f64 * SWITCH_FIFO_LATENCY,
        };
        Self { latency: self.latency + delay, words: self.words + depth, ..self }
    }
}

/// A PLIO.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub actor: usize,
    /// The wire that an input writes, or the tap that an output reads.
    pub port: usize,
    pub event_words: usize,
    pub turn: Turn,
}

#[derive(Clone, Debug, Default)]
pub struct Network {
    /// The kernels come first, in the graph's order.
    pub actors: Vec<Actor>,
    pub wires: Vec<Wire>,
    pub taps: Vec<Tap>,
    pub inputs: Vec<Terminal>,
    pub outputs: Vec<Terminal>,
    pub events: usize,
    /// The cycles from one event to the next, if they come at a rate.
    pub period: Option<f64>,
    /// The cycles from one word of a PLIO to the next, and from one of its clocks to the next.
    pub plio_pace: f64,
    pub plio_clock: f64,
    /// The steps after which a simulation takes no more iterations than it must.
    pub patience: usize,
}

/// The most steps of one iteration, over all actors.
const MOST_STEPS: usize = 1 << 24;
const SETTLING: usize = 6;

/// What the kernel's own accesses make of one of its ports.
#[derive(Clone, Copy, Default)]
struct Traffic {
    words: usize,
    has_single_words: bool,
}

struct Builder<'g> {
    graph: &'g Graph<'g>,
    traffic: Vec<Vec<Traffic>>,
    network: Network,
    steps: usize,
}

impl Network {
    /// From a tape for each kernel.
    pub fn new(graph: &Graph, tapes: impl IntoIterator<Item = Arc<Tape>>) -> Result<Self> {
        let (plio_pace, plio_clock) = (graph.platform.cycles_per_word(), graph.platform.plio_clock());
        let network = Self {
            events: graph.events,
            period: graph.platform.event_period(),
            plio_pace,
            plio_clock,
            patience: MOST_STEPS,
            ..Self::default()
        };
        let mut builder = Builder { graph, traffic: Vec::new(), network, steps: 0 };
        for (index, (kernel, tape)) in graph.kernels.iter().zip(tapes).enumerate() {
            let mut traffic = vec![Traffic::default(); kernel.nets.len()];
            for step in tape.steps.iter().filter(|step| matches!(step.action, Action::Get | Action::Put)) {
                traffic[step.port as usize].words += usize::from(step.words);
                traffic[step.port as usize].has_single_words |= usize::from(step.words) < HALF;
            }
            for (traffic, arg) in traffic.iter_mut().zip(&kernel.body.args) {
                if kernel.array(arg).is_some() {
                    traffic.words = arg.ty().count();
                }
            }
            builder.traffic.push(traffic);
            builder.reserve(tape.steps.len())?;
            builder.actor(graph.label(End::Kernel { kernel: index, argument: 0 }), tape, vec![0; kernel.nets.len()]);
        }
        graph.nets.iter().try_for_each(|net| builder.net(net))?;
        Ok(builder.network)
    }

    /// Each tap's route with the FIFO that the module gives it.
    pub fn declared_routes(&self) -> Vec<Route> {
        self.taps.iter().map(|tap| tap.route.with_fifo(tap.reader.map_or(0, |reader| reader.fifo_depth))).collect()
    }

    /// So many iterations, or as many as can be simulated in bounded memory, but at least two. Replicas need a few
    /// more to fall into step.
    pub fn affordable(&self, iterations: usize) -> usize {
        let least = if self.events > 1 { (SETTLING * self.steps()).min(MOST_STEPS) } else { 0 };
        iterations.min(self.patience.max(least) / self.steps().max(1)).max(2)
    }

    /// The steps of an input's tape that send one event.
    pub fn event_steps(&self, input: &Terminal) -> usize {
        input.event_words >> self.wires[input.port].shift
    }

    /// The taps that read the inputs.
    pub fn input_taps(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flat_map(|input| self.wires[input.port].taps.iter().copied())
    }

    /// Those of one iteration.
    pub fn steps(&self) -> usize {
        self.actors.iter().map(|actor| actor.tape.steps.len()).sum()
    }

    /// The cycles of an iteration that its slowest actor needs on its own, and that actor.
    pub fn own_bound(&self) -> (f64, Option<&Actor>) {
        let busy = self.actors.iter().map(|actor| (actor.tape.busy(), Some(actor)));
        busy.fold((0.0, None), |most, next| if next.0 > most.0 { next } else { most })
    }
}

impl Builder<'_> {
    fn reserve(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        let error =
            || error!("one iteration makes more than {MOST_STEPS} transfers, too many to time").code(Code::ResourceFit);
        if self.steps > MOST_STEPS { Err(error()) } else { Ok(()) }
    }

    fn actor(&mut self, label: String, tape: Arc<Tape>, ports: Vec<usize>) -> usize {
        self.network.actors.push(Actor { label, tape, ports });
        self.network.actors.len() - 1
    }

    fn traffic(&self, end: End) -> Traffic {
        let plio = match end {
            End::Kernel { kernel, argument } => return self.traffic[kernel][argument],
            End::Input(index) => &self.graph.inputs[index],
            End::Output(index) => &self.graph.outputs[index],
        };
        Traffic {
            words: plio.port.wire * self.graph.events_on_port(),
            has_single_words: !plio.port.wire.is_multiple_of(HALF),
        }
    }

    fn wire(&mut self, (writer, port): (usize, usize), shift: u32, words: usize, fill: f64) -> usize {
        self.network.actors[writer].ports[port] = self.network.wires.len();
        let is_aligned = words.is_multiple_of(HALF);
        self.network.wires.push(Wire { writer, taps: Vec::new(), shift, words, is_aligned, fill });
        self.network.wires.len() - 1
    }

    fn tap(&mut self, wire: usize, (actor, port): (usize, usize), route: Route, reader: Option<Reader>) -> usize {
        let tap = self.network.taps.len();
        self.network.actors[actor].ports[port] = tap;
        self.network.wires[wire].taps.push(tap);
        self.network.taps.push(Tap { wire, actor, route, reader });
        tap
    }

    fn net(&mut self, net: &Net) -> Result<()> {
        let (graph, sent) = (self.graph, self.traffic(net.writer));
        let mut has_single_words = sent.has_single_words || !sent.words.is_multiple_of(HALF);
        for reader in &net.readers {
            let taken = self.traffic(reader.end);
            let (writer, label) = (graph.label(net.writer), graph.label(reader.end));
            let (written, read, unit) =
                (sent.words, taken.words, if net.channel == Channel::Cascade { "values" } else { "words" });
            ensure!(read == written, "{writer} writes {written} {unit} an iteration, but {label} reads {read}");
            let is_possible =
                reader.fifo_depth <= MAX_FIFO_WORDS && reader.hops <= 2 * graph.platform.device.tile_count();
            ensure!(is_possible, "the route to {label} has a deeper FIFO or more hops than the device can have");
            has_single_words |= taken.has_single_words;
        }
        let token = if has_single_words { 1 } else { HALF };
        let from = self.end(net, net.writer, Action::Put, token)?;
        let pace = if net.writer.kernel().is_some() { 1.0 } else { self.network.plio_pace };
        let fill = if net.channel == Channel::Cascade { 0.0 } else { (token - 1) as f64 * pace + 1.0 };
        let wire = self.wire(from, token.ilog2(), sent.words, fill);
        let plios =
            net.readers.iter().map(|reader| reader.end).chain([net.writer]).filter(|end| end.kernel().is_none());
        self.network.wires[wire].is_aligned &= plios.into_iter().all(|end| !self.traffic(end).has_single_words);
        if let End::Input(index) = net.writer {
            self.network.inputs.push(Terminal {
                actor: from.0,
                port: wire,
                event_words: graph.inputs[index].port.wire,
                turn: graph.inputs[index].port.turn,
            });
        }
        for reader in &net.readers {
            let to = self.end(net, reader.end, Action::Get, token)?;
            let tap =
                self.tap(wire, to, self.route(net, reader), Some(*reader).filter(|_| net.channel != Channel::Cascade));
            if let End::Output(index) = reader.end {
                self.network.outputs.push(Terminal {
                    actor: to.0,
                    port: tap,
                    event_words: graph.outputs[index].port.wire,
                    turn: graph.outputs[index].port.turn,
                });
            }
        }
        Ok(())
    }

    /// The actor and the port at one end of a net's words: a kernel, or a PLIO or a DMA that is added for it.
    fn end(&mut self, net: &Net, end: End, action: Action, token: usize) -> Result<(usize, usize)> {
        let (label, tokens) = (self.graph.label(end), self.traffic(end).words / token);
        let window = match end {
            End::Kernel { kernel, argument } if net.channel != Channel::Window => return Ok((kernel, argument)),
            End::Kernel { kernel, argument } => Some((kernel, argument)),
            End::Input(_) | End::Output(_) => None,
        };
        self.reserve(tokens)?;
        let mut tape = Tape::default();
        let stream = |tape: &mut Tape, pace: f64| {
            for _ in 0..tokens {
                tape.step(action, 0, token);
                tape.rest = token as f64 * pace;
            }
        };
        let Some(window) = window else {
            stream(&mut tape, self.network.plio_pace);
            return Ok((self.actor(label, tape.into(), vec![0]), 0));
        };
        let fills = action == Action::Get;
        tape.rest = DMA_SWAP;
        tape.step(if fills { Action::AwaitRoom } else { Action::AwaitData }, 1, 1);
        stream(&mut tape, 1.0);
        tape.step(if fills { Action::Send } else { Action::Free }, 1, 1);
        let dma = self.actor(format!("a DMA of {label}"), tape.into(), vec![0, 0]);
        let (from, to) = if fills { ((dma, 1), window) } else { (window, (dma, 1)) };
        let buffer = self.wire(from, 0, 1, 0.0);
        self.tap(buffer, to, Route { latency: DMA_LATENCY, words: BUFFER_HALVES, unbuffered: 0.0 }, None);
        Ok((dma, 0))
    }

    fn route(&self, net: &Net, reader: &Reader) -> Route {
        if net.channel == Channel::Cascade {
            let unbuffered = CASCADE_LATENCY - CASCADE_VALUES as f64;
            return Route { latency: CASCADE_LATENCY, words: CASCADE_VALUES, unbuffered };
        }
        let switches = reader.hops.max(LEAST_SWITCHES);
        let plios = [net.writer, reader.end].iter().filter(|end| end.kernel().is_none()).count();
        let latency = switches as f64 * SWITCH_LATENCY + plios as f64 * PLIO_LATENCY;
        if net.readers.len() > 1 {
            // Readers share the trunk of a multicast, so only the end of a branch lets one fall behind another.
            let unbuffered = latency - LEAST_SWITCHES as f64 * SWITCH_LATENCY;
            return Route { latency, words: LEAST_SWITCHES * SWITCH_WORDS, unbuffered };
        }
        let crossing = PLIO_FIFO_BEATS * self.graph.platform.plio_bits.min(PLIO_BEAT_BITS) / 32;
        Route { latency, words: switches * SWITCH_WORDS + plios * crossing, unbuffered: 0.0 }
    }
}
