//! The one timing model: how long an `aie1` module takes, in core cycles.
//!
#![doc = include_str!("model.md")]
//!
#![doc = include_str!("validation.md")]

mod core;
mod graph;
pub(crate) mod instructions;
pub(crate) mod machine;
mod print;
mod stand_in;

use std::sync::Arc;

use gaia_dialects::ir::{Attrs, Module, Registry};
use gaia_dialects::{Result, error, ir};
use gaia_passes::PassRegistry;

use self::core::allocate::allocate;
use self::core::banks::dma_stalls;
use self::core::code::{Code, Part};
use self::core::program::Program;
pub(crate) use self::core::translate::MOST_OPS;
use self::core::translate::translate;
use self::graph::network::{Network, Route};
pub use self::graph::paced::{InputFifo, Paced};
use self::graph::simulate::Simulation;
pub(crate) use self::graph::tape::Tape;
pub use self::graph::trace::{Party, Track, Wait};
use self::graph::{fifos, paced, steady};
pub use self::machine::MOST_CODE_BYTES;
use self::machine::{BRANCH, BUFFER_CODE_BYTES, FRAME_BYTES, WRAPPER_BYTES};
use crate::aie1::{Graph, Kernel, Reader, Role};
use crate::device::{STACK_BYTES, WORD_BYTES};
use crate::threads::try_side_by_side;

pub(crate) fn register(dialects: &mut Registry, passes: &mut PassRegistry) {
    dialects.add(stand_in::dialect());
    passes.add(print::pass());
}

/// The modelled figures of a graph, in core cycles.
#[derive(Clone, Debug)]
pub struct Timing {
    /// From the first input word of the first event to the last output word of that event, on an idle graph.
    pub first_output: f64,
    /// From one event to the next, in the steady state.
    pub interval: f64,
    /// In words: the kernel or port that sets the interval to within 1%, or that none does on its own.
    pub bottleneck: String,
    /// In the order of [`Graph::kernels`].
    pub kernels: Vec<KernelTiming>,
    /// Present if events come at a rate, and the graph keeps it.
    pub paced: Option<Paced>,
    network: Network,
}

/// One call of a kernel, which is one iteration of the graph.
#[derive(Clone, Debug)]
pub struct KernelTiming {
    pub name: String,
    /// With the overhead of the call and its locks.
    pub busy: f64,
    /// Waiting for a stream, a cascade, a lock or a DMA in its bank, in the steady state.
    pub stalled: f64,
    /// Its function alone, up to the return, as a profile would show it.
    pub function: u64,
    /// The initiation interval of each innermost loop, in program order, before bank conflicts.
    pub loop_periods: Vec<u64>,
    pub footprint: Footprint,
}

/// What a kernel needs of its tile, besides its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub code_bytes: usize,
    /// The stack that its spilled registers take.
    pub spill_bytes: usize,
}

impl Footprint {
    /// For a kernel of a verified module, placed or not.
    pub fn of(kernel: &Kernel) -> Result<Self> {
        Ok(Self::new(kernel, &compile(kernel)?.1))
    }

    fn new(kernel: &Kernel, code: &Code) -> Self {
        let code_bytes =
            WRAPPER_BYTES + (windows(kernel) + kernel.parameters().len()) * BUFFER_CODE_BYTES + code.bytes();
        Self { code_bytes, spill_bytes: code.spill_words * WORD_BYTES }
    }

    pub(crate) fn stack_bytes(self) -> usize {
        stack_for(self.spill_bytes)
    }
}

/// The stack to give a kernel.
pub fn stack_bytes(kernel: &Kernel) -> Result<usize> {
    Ok(stack_for(allocate(&translate(kernel)?).1 * WORD_BYTES))
}

/// The vendor's compiler may spill more than the model does, so there is room for twice that.
fn stack_for(spill_bytes: usize) -> usize {
    STACK_BYTES.max(FRAME_BYTES + 2 * spill_bytes)
}

fn windows(kernel: &Kernel) -> usize {
    kernel.arrays.iter().filter(|array| matches!(array.role, Role::Window(_))).count()
}

fn compile(kernel: &Kernel) -> Result<(Program, Code)> {
    let program = translate(kernel)?;
    let code = Code::new(&program);
    Ok((program, code))
}

/// The code of each kernel of a graph. FIFO depths do not change it.
pub(crate) struct Compiled(Vec<(Program, Code)>);

impl Compiled {
    pub fn of(graph: &Graph) -> Result<Self> {
        try_side_by_side(&graph.kernels, compile).map(Self)
    }
}

fn timed_tape(kernel: &Kernel, code: &Code) -> Arc<Tape> {
    let mut tape = Tape::timed(kernel, code);
    // A lone event meets no DMA, so this only delays the next call.
    tape.rest += dma_stalls(kernel, code);
    tape.steps.shrink_to_fit();
    Arc::new(tape)
}

fn timed_network(graph: &Graph, compiled: &[(Program, Code)]) -> Result<Network> {
    Network::new(graph, graph.kernels.iter().zip(compiled).map(|(kernel, (_, code))| timed_tape(kernel, code)))
}

/// All that the graph sees of a kernel, and what that needs of its tile.
pub(crate) fn time_alone(kernel: &Kernel) -> Result<(Arc<Tape>, Footprint)> {
    compile(kernel).map(|(_, code)| (timed_tape(kernel, &code), Footprint::new(kernel, &code)))
}

/// The steps for which [`time_briefly`] lets one simulation run on.
const BRIEF_STEPS: usize = 1 << 17;

/// A placed graph whose kernels have some tapes, for short simulations: FIFOs may stay deeper than they need be, and
/// the steady state may not be reached.
pub(crate) struct Brief<'a> {
    graph: &'a Graph<'a>,
    network: Network,
    free_bytes: &'a [usize],
}

impl<'a> Brief<'a> {
    pub fn new(graph: &'a Graph, tapes: Vec<Arc<Tape>>, free_bytes: &'a [usize]) -> Result<Self> {
        Ok(Self { graph, network: Network { patience: BRIEF_STEPS, ..Network::new(graph, tapes)? }, free_bytes })
    }

    fn routes(&mut self, period: Option<f64>, aim: Aim) -> Result<Vec<Route>> {
        self.network.period = period;
        let depths = fifos::deepen(self.graph, &self.network, vec![0; self.network.taps.len()], self.free_bytes, aim)?;
        Ok(fifos::routes(&self.network, &depths))
    }

    /// The first output and the interval. Where only the first counts, the interval is that of the busiest actor.
    pub fn figures(&mut self, aim: Aim) -> Result<[f64; 2]> {
        let routes = self.routes(None, aim)?;
        let figures = steady::figures(&self.network, &routes, aim.enough())?;
        Ok([figures.first_output, figures.period / self.graph.events as f64])
    }

    /// With an event every `period`, if it keeps that rate.
    pub fn worst_case(&mut self, period: f64) -> Result<Option<f64>> {
        let routes = self.routes(Some(period), Aim::Interval)?;
        Ok(paced::run(&self.network, &routes, period)?.map(|paced| paced.worst_case))
    }
}

/// Times a verified `aie1` module. Before placement, routes are as short as can be and all arrays share a bank.
pub fn analyse(module: &Module) -> Result<Timing> {
    let graph = Graph::new(module)?;
    analyse_compiled(&graph, &Compiled::of(&graph)?)
}

pub(crate) fn analyse_compiled(graph: &Graph, Compiled(compiled): &Compiled) -> Result<Timing> {
    let network = timed_network(graph, compiled)?;
    let routes = network.declared_routes();
    let mut figures = steady::figures(&network, &routes, 0.0)?;
    let paced = network.period.map(|period| paced::run(&network, &routes, period)).transpose()?.flatten();
    // A rate that is kept is one more bound on the steady state.
    if let Some(period) = paced.as_ref().and(network.period) {
        figures.period = figures.period.min(period * graph.events as f64);
    }
    let kernels = graph.kernels.iter().zip(compiled).zip(&network.actors).map(|((kernel, (_, code)), actor)| {
        let (name, footprint) = (kernel.name.to_string(), Footprint::new(kernel, code));
        let busy = actor.tape.busy() - dma_stalls(kernel, code);
        let function = code.cycles() + BRANCH;
        let loop_periods = loop_periods(&code.parts);
        KernelTiming { name, busy, stalled: figures.period - busy, function, loop_periods, footprint }
    });
    let bottleneck = match network.own_bound() {
        (bound, Some(actor)) if bound * fifos::TOLERANCE >= figures.period => actor.label.clone(),
        _ => "kernels that wait for each other".to_string(),
    };
    let interval = figures.period / graph.events as f64;
    Ok(Timing { first_output: figures.first_output, interval, bottleneck, kernels: kernels.collect(), paced, network })
}

fn loop_periods(parts: &[Part]) -> Vec<u64> {
    let periods = |part: &Part| match part {
        Part::Block(..) => Vec::new(),
        Part::Pipelined(_, scheduled, _) => vec![scheduled.schedule.period as u64],
        Part::Nest(_, body) => loop_periods(body),
    };
    parts.iter().flat_map(periods).collect()
}

/// What FIFOs are sized for. A deep one shortens the interval, and delays the first output a little.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Interval,
    FirstOutput,
}

impl Aim {
    const ATTRIBUTE: &str = "aie1.fifos_for_first_output";

    /// A period that need not be bettered.
    fn enough(self) -> f64 {
        if self == Self::Interval { 0.0 } else { f64::INFINITY }
    }

    /// From a module's attributes.
    pub fn read(attrs: &Attrs) -> Result<Self> {
        Ok(if attrs.optional(Self::ATTRIBUTE)? == Some(true) { Self::FirstOutput } else { Self::Interval })
    }

    pub fn record(self, attrs: &mut Attrs) {
        match self {
            Self::Interval => drop(attrs.remove(Self::ATTRIBUTE)),
            Self::FirstOutput => attrs.set(Self::ATTRIBUTE, true),
        }
    }
}

/// The depth that each reader's FIFO should have, for [`crate::aie1::set_reader_attr`]: the least with which the
/// graph cannot deadlock and is within 1% of its speed with all the FIFOs that fit. `free_bytes` is the data memory
/// that each kernel leaves on its tile. A kernel whose code outgrows its tile is refused.
pub(crate) fn size_fifos(
    graph: &Graph,
    Compiled(compiled): &Compiled,
    free_bytes: &[usize],
    aim: Aim,
) -> Result<Vec<(Reader, usize)>> {
    for (kernel, (_, code)) in graph.kernels.iter().zip(compiled) {
        let (name, bytes) = (kernel.name.escape_debug(), Footprint::new(kernel, code).code_bytes);
        if bytes > MOST_CODE_BYTES {
            let error = error!(
                "kernel '{name}' needs about {bytes} bytes of program memory, and only {MOST_CODE_BYTES} are sure to fit"
            );
            return Err(error.code(ir::Code::ResourceFit).help("unroll it less").at(&kernel.op.location));
        }
    }
    let timed = timed_network(graph, compiled)?;
    let tapes = graph
        .kernels
        .iter()
        .zip(compiled)
        .map(|(kernel, (program, _))| Arc::new(Tape::in_source_order(kernel, program)));
    let depths = fifos::choose(graph, &timed, &Network::new(graph, tapes)?, free_bytes, aim)?;
    Ok(timed.taps.iter().zip(depths).filter_map(|(tap, depth)| Some((tap.reader?, depth))).collect())
}

/// A longer run is taken to go on at the steady-state interval.
const SIMULATED_ITERATIONS: usize = 32;

impl Timing {
    fn run(&self, iterations: usize) -> Result<Simulation<'_>> {
        let mut simulation = Simulation::new(&self.network, &self.network.declared_routes());
        simulation.run(iterations).map(|_| simulation)
    }

    /// What each kernel, PLIO and DMA does in the first iteration of an idle graph. The kernels come first, in order.
    pub fn trace(&self) -> Result<Vec<Track>> {
        graph::trace::first_iteration(&self.network, self.kernels.len(), self.interval * self.network.events as f64)
    }

    /// The least latency of any event, if the graph keeps a rate.
    pub fn best_case(&self) -> Result<Option<f64>> {
        let kept = self.paced.as_ref().zip(self.network.period);
        kept.map(|(paced, period)| paced::best_case(&self.network, paced, period)).transpose()
    }

    /// The latency of each of some events that come at these times, and whether any input had to wait for room.
    pub fn replay(&self, arrivals: &[f64]) -> Result<(Vec<f64>, bool)> {
        paced::replay(&self.network, arrivals)
    }

    /// From the first input word to the last output word of so many events, sent back to back to an idle graph.
    pub fn burst(&self, events: usize) -> Result<f64> {
        let (last, each) = (events.saturating_sub(1), self.network.events);
        let skipped = (last / each).saturating_sub(self.network.affordable(SIMULATED_ITERATIONS) - 1) * each;
        let (simulation, groups) =
            (self.run((last - skipped) / each + 1)?, self.network.outputs.first().map_or(1, |it| it.turn.groups));
        let ends = (0..=last - skipped).rev().take(groups).map(|event| simulation.event_end(event));
        Ok(ends.fold(0.0, f64::max) + skipped as f64 * self.interval)
    }

    /// From an event's first input word to its first output word while the inputs never pause, so with the wait
    /// in full FIFOs. AMD's library benchmarks report this.
    pub fn loaded_latency(&self) -> Result<f64> {
        let iterations = self.network.affordable(SIMULATED_ITERATIONS);
        Ok(self.run(iterations)?.first_word_latency((iterations - 1) * self.network.events))
    }
}
