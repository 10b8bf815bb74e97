//! Chooses the depth of each FIFO: enough that the graph cannot deadlock, and then the least that keeps its speed.

use gaia_dialects::Result;
use itertools::Itertools;

use super::memory::Memory;
use super::network::{Network, Route, Tap, Terminal};
use super::paced;
use super::simulate::Simulation;
use super::steady::{Figures, figures};
use crate::aie1::Graph;
use crate::device::{DMA_FIFO_WORDS, HALF, MAX_FIFO_WORDS};
use crate::timing::Aim;
use crate::timing::machine::{LEAST_SWITCHES, SWITCH_FIFO_MOST, SWITCH_WORDS};

/// What smaller FIFOs may cost, in first output and in interval.
pub const TOLERANCE: f64 = 1.01;
/// Shrinking stops after simulating this many steps, and leaves the remaining FIFOs as deep as they were.
const MOST_WORK: usize = 1 << 20;
const BISECTIONS: usize = 5;
/// Limits on watching how much of unbounded FIFOs is used.
const WATCHES: usize = 4;
const MOST_WATCHED_ITERATIONS: usize = 64;

/// A depth for each tap. `timed` and `source_order` are the same graph; `free_bytes` is for each kernel's tile.
pub fn choose(
    graph: &Graph,
    timed: &Network,
    source_order: &Network,
    free_bytes: &[usize],
    aim: Aim,
) -> Result<Vec<usize>> {
    let mut least = vec![0; timed.taps.len()];
    // The vendor's router and scheduler may differ from ours, so only the room that any route has is relied on.
    let guaranteed = |route: Route| Route { words: route.words.min(LEAST_SWITCHES * SWITCH_WORDS), ..route };
    avoid_deadlock(source_order, guaranteed, &mut least)?;
    let depths = deepen(graph, timed, least, free_bytes, aim)?;
    Simulation::new(timed, &routes(timed, &depths)).check_lone_events()?;
    Ok(depths)
}

/// The depths, from `least` up, with which a graph runs and keeps its speed.
pub fn deepen(graph: &Graph, timed: &Network, mut least: Vec<usize>, free: &[usize], aim: Aim) -> Result<Vec<usize>> {
    avoid_deadlock(timed, |route| route, &mut least)?;
    let mut wanted = wanted_depths(timed, least.clone());
    // Replicas that find their events waiting keep in step, and then none waits to pass on another's result.
    let has_replicas = graph.events_on_port() > 1 && timed.period.is_none();
    let is_entry = |&tap: &usize| has_replicas && wanted[tap] >= DMA_FIFO_WORDS && enters_replica(graph, timed, tap);
    let entries = (0..wanted.len()).filter(is_entry).collect_vec();
    for &tap in &entries {
        wanted[tap] = legal(timed.wires[timed.taps[tap].wire].words).clamp(wanted[tap], deepest(timed, tap));
    }
    let depths = Memory::new(graph, free).grant(timed, &least, &wanted, &entries)?;
    if least == depths || timed.steps() > timed.patience / 2 {
        return Ok(depths);
    }
    let Some(best) = measure(timed, &depths, aim.enough())? else { return Ok(depths) };
    let best = Figures { period: best.period.max(aim.enough()), ..best };
    Ok(Shrinker { network: timed, least, depths, best }.finish())
}

/// At a given rate only the worst case counts, in place of the first output. There is none if the rate is not kept.
fn measure(network: &Network, depths: &[usize], enough: f64) -> Result<Option<Figures>> {
    let routes = routes(network, depths);
    let Some(period) = network.period else { return figures(network, &routes, enough).map(Some) };
    Ok(paced::run(network, &routes, period)?.map(|it| Figures { first_output: it.worst_case, period, work: it.work }))
}

/// Whether a tap brings an input to a kernel that works on it, straight from its PLIO or through a relay.
fn enters_replica(graph: &Graph, network: &Network, tap: usize) -> bool {
    let is_relay = |actor: usize| {
        graph
            .kernels
            .get(actor)
            .is_some_and(|kernel| kernel.op.attrs.get::<&str>("kind").is_ok_and(|kind| kind == "relay"))
    };
    let Tap { wire, actor, .. } = network.taps[tap];
    let writer = network.wires[wire].writer;
    let is_dealt =
        |input: &Terminal| network.wires[input.port].taps.iter().any(|&tap| network.taps[tap].actor == writer);
    !is_relay(actor) && network.inputs.iter().any(|input| input.port == wire || is_relay(writer) && is_dealt(input))
}

/// The next depth that a FIFO can have.
fn legal(words: usize) -> usize {
    let depth = words.next_multiple_of(HALF);
    if depth > SWITCH_FIFO_MOST { depth.max(DMA_FIFO_WORDS) } else { depth }
}

/// A FIFO in memory would keep back the end of an event that is not a whole 128 bits.
fn deepest(network: &Network, tap: usize) -> usize {
    match network.taps[tap].reader {
        Some(_) if network.wires[network.taps[tap].wire].is_aligned => MAX_FIFO_WORDS,
        Some(_) => SWITCH_FIFO_MOST,
        None => 0,
    }
}

pub fn routes(network: &Network, depths: &[usize]) -> Vec<Route> {
    network.taps.iter().zip(depths).map(|(tap, &depth)| tap.route.with_fifo(depth)).collect()
}

/// Whenever an iteration stops, deepens a full FIFO in the ring of waits (Parks' method).
fn avoid_deadlock(network: &Network, base: impl Fn(Route) -> Route, depths: &mut [usize]) -> Result<()> {
    let route = |tap: usize, depth| base(network.taps[tap].route).with_fifo(depth);
    let routes: Vec<_> = depths.iter().enumerate().map(|(tap, &depth)| route(tap, depth)).collect();
    let mut simulation = Simulation::new(network, &routes);
    while !simulation.advance(1) {
        let full = simulation
            .wait_cycle(1)
            .into_iter()
            .filter(|&(_, tap, reads)| !reads && depths[tap] < deepest(network, tap));
        // One that has grown already goes on growing, so that a path gets one deep FIFO and not many.
        let chosen = full.map(|(_, tap, _)| tap).max_by_key(|&tap| (deepest(network, tap), depths[tap]));
        let tap = chosen.ok_or_else(|| simulation.deadlock(1))?;
        depths[tap] = legal(depths[tap] + depths[tap] / 16 + 1).min(deepest(network, tap));
        simulation.widen(tap, route(tap, depths[tap]));
    }
    Ok(())
}

/// The depths at which no write waits when events come at their rate, or else as fast as the slowest actor allows.
fn wanted_depths(network: &Network, mut depths: Vec<usize>) -> Vec<usize> {
    let interval = network.period.unwrap_or(network.own_bound().0 / network.events as f64);
    let (arrival, early) = (|event| event as f64 * interval, network.period.map_or(0.0, |_| network.plio_clock));
    // A FIFO's delay changes what the others need, so the run is repeated with the FIFOs found so far.
    for _ in 0..WATCHES.min(1 + network.patience / 4 / network.steps().max(1)) {
        let mut simulation = Simulation::new(network, &routes(network, &depths)).paced(&arrival).unbounded();
        simulation.advance(1);
        let under_way = (simulation.event_end(network.events - 1) / network.own_bound().0) as usize;
        simulation.advance(network.affordable((under_way + 2).min(MOST_WATCHED_ITERATIONS)));
        let mut is_slower = false;
        for (index, (tap, depth)) in network.taps.iter().zip(&mut depths).enumerate() {
            let lacking = simulation.room_used(index, early).saturating_sub(tap.route.words);
            let before = tap.route.with_fifo(*depth).latency;
            *depth = legal(lacking).clamp(*depth, deepest(network, index));
            is_slower |= tap.route.with_fifo(*depth).latency > before;
        }
        if !is_slower {
            break;
        }
    }
    depths
}

/// Takes depth away for as long as the figures hold.
struct Shrinker<'n> {
    network: &'n Network,
    least: Vec<usize>,
    depths: Vec<usize>,
    /// The best of each figure so far.
    best: Figures,
}

impl Shrinker<'_> {
    /// Limits some FIFOs to a depth, if that costs nothing that matters.
    fn limit(&mut self, taps: &[usize], most: usize) -> bool {
        let mut depths = self.depths.clone();
        taps.iter().for_each(|&tap| depths[tap] = depths[tap].min(most).max(self.least[tap]));
        let best = &mut self.best;
        if depths == self.depths || best.work >= MOST_WORK.min(self.network.patience / 2) {
            return depths == self.depths;
        }
        let Ok(Some(tried)) = measure(self.network, &depths, best.period * TOLERANCE) else {
            return false;
        };
        best.work += tried.work;
        let holds = tried.period <= best.period * TOLERANCE && tried.first_output <= best.first_output * TOLERANCE;
        if holds {
            (best.first_output, self.depths) = (best.first_output.min(tried.first_output), depths);
        }
        holds
    }

    fn finish(mut self) -> Vec<usize> {
        let all: Vec<_> = (0..self.depths.len()).collect();
        if !self.limit(&all, 0) {
            self.limit(&all, SWITCH_FIFO_MOST);
        }
        // Sibling kernels need alike, so the FIFOs into those with the same traffic shrink together.
        let likeness = |&tap: &usize| {
            let tap = &self.network.taps[tap];
            let wire = &self.network.wires[tap.wire];
            (wire.words, wire.taps.len(), self.network.actors[tap.actor].tape.steps.len())
        };
        let groups = all.into_iter().filter(|&tap| self.depths[tap] > self.least[tap]).into_group_map_by(likeness);
        let deepest = |this: &Self, taps: &[usize]| taps.iter().map(|&tap| this.depths[tap]).max().unwrap_or(0);
        for taps in groups.into_values().sorted_by_key(|taps| (std::cmp::Reverse(deepest(&self, taps)), taps[0])) {
            let (mut too_few, mut tried) = (0, 0);
            for _ in 0..=BISECTIONS {
                if !self.limit(&taps, tried) {
                    too_few = tried;
                }
                let enough = deepest(&self, &taps).min(if too_few == tried { usize::MAX } else { tried });
                tried = match legal((too_few + enough) / 2) {
                    _ if too_few < SWITCH_FIFO_MOST && enough > SWITCH_FIFO_MOST => SWITCH_FIFO_MOST,
                    middle if too_few < middle && middle < enough => middle,
                    _ => break,
                };
            }
        }
        self.depths
    }
}
