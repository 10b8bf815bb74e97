//! The latency of every event, when events come at a rate and cannot be held back.
//!
//! Times in the simulation are sums and maxima of earlier ones, so an event is never later for a gap before it. The
//! worst case is therefore in a run with no gaps, and the best case is an event that finds the graph idle.

use gaia_dialects::Result;

use super::network::{Network, Route};
use super::simulate::Simulation;

const MOST_ITERATIONS: usize = 256;
const LEAST_ITERATIONS: usize = 4;
const ROUNDING: f64 = 1e-6;

/// In core cycles, from an event's first input word to its last output word.
#[derive(Clone, Debug)]
pub struct Paced {
    /// Of each event of a run with no gaps, up to an iteration that no later one exceeds.
    pub latencies: Vec<f64>,
    pub worst_case: f64,
    pub fifos: Vec<InputFifo>,
    /// The steps that were simulated.
    pub(super) work: usize,
}

/// The way from an input PLIO to one of its readers, in words.
#[derive(Clone, Copy, Debug)]
pub struct InputFifo {
    pub input: usize,
    pub capacity: usize,
    pub most_used: usize,
}

/// Absent if the graph falls behind, or an input would have to wait.
pub fn run(network: &Network, routes: &[Route], period: f64) -> Result<Option<Paced>> {
    let arrival = |event: usize| event as f64 * period;
    let (mut simulation, mut before) = (Simulation::new(network, routes).paced(&arrival), Vec::new());
    for iterations in 1..=network.affordable(MOST_ITERATIONS).max(LEAST_ITERATIONS) {
        simulation.run(iterations)?;
        let (state, span) = (simulation.state(), arrival(network.events) + ROUNDING);
        if simulation.has_pushed_back {
            break;
        }
        if iterations > 1 && state.iter().zip(&before).all(|(now, before)| now - before <= span) {
            let events = 0..iterations * network.events;
            return Ok(conclude(
                network,
                routes,
                &simulation,
                events.map(|it| simulation.event_end(it) - arrival(it)).collect(),
            ));
        }
        before = state;
    }
    Ok(None)
}

/// An event starts on a clock of the PLIOs, so it can follow earlier ones up to a clock sooner than the period says.
/// The phase of that clock against the core's can move its result by another.
fn conclude(network: &Network, routes: &[Route], simulation: &Simulation, latencies: Vec<f64>) -> Option<Paced> {
    let mut fifos = Vec::new();
    for (input, wire) in network.inputs.iter().map(|input| &network.wires[input.port]).enumerate() {
        fifos.extend(wire.taps.iter().map(|&tap| InputFifo {
            input,
            capacity: routes[tap].words >> wire.shift << wire.shift,
            most_used: simulation.room_used(tap, network.plio_clock),
        }));
    }
    let worst_case = latencies.iter().copied().fold(0.0, f64::max) + 2.0 * network.plio_clock;
    let has_room = fifos.iter().all(|fifo| fifo.most_used <= fifo.capacity);
    has_room.then_some(Paced { latencies, worst_case, fifos, work: simulation.work })
}

/// The latencies of events that come at these times, and whether an input had to wait.
pub fn replay(network: &Network, arrivals: &[f64]) -> Result<(Vec<f64>, bool)> {
    // The last iteration is filled with events that come long after.
    let (last, apart) = (arrivals.last().copied().unwrap_or(0.0), network.own_bound().0 * network.actors.len() as f64);
    let arrival = |event: usize| {
        arrivals.get(event).copied().unwrap_or_else(|| last + (event + 1 - arrivals.len()) as f64 * apart)
    };
    let mut simulation = Simulation::new(network, &network.declared_routes()).paced(&arrival);
    simulation.run(arrivals.len().div_ceil(network.events))?;
    let latencies = arrivals.iter().enumerate().map(|(event, arrival)| simulation.event_end(event) - arrival);
    Ok((latencies.collect(), simulation.has_pushed_back))
}

pub fn best_case(network: &Network, paced: &Paced, period: f64) -> Result<f64> {
    let apart = Vec::from_iter((0..network.events).map(|event| event as f64 * (paced.worst_case + period)));
    Ok(replay(network, &apart)?.0.into_iter().fold(f64::INFINITY, f64::min) - network.plio_clock)
}
