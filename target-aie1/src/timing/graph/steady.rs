//! The first output and the steady-state interval of a network.
//!
//! One iteration maps the simulation's state to the next by sums and maxima alone. For such a map, the most that any
//! time in the state advances over some iterations is an upper bound on the steady state's advance, whatever FIFOs are
//! still filling. The least such bound is reported, so the interval is never too short.

use gaia_dialects::Result;

use super::network::{Network, Route};
use super::simulate::Simulation;

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub first_output: f64,
    /// The cycles of one iteration.
    pub period: f64,
    /// The steps that were simulated.
    pub work: usize,
}

/// The search for a tighter bound ends after so many iterations without one, and at this limit.
const PATIENCE: usize = 4;
const MOST_ITERATIONS: usize = 96;
/// The steady state may repeat only every few iterations.
const SPANS: [usize; 6] = [1, 2, 3, 4, 6, 12];
const ROUNDING: f64 = 1e-6;

/// Stops early once the period is known to be at most `enough`. If any will do, it is only that of the busiest actor.
pub fn figures(network: &Network, routes: &[Route], enough: f64) -> Result<Figures> {
    let mut simulation = Simulation::new(network, routes);
    simulation.run(1)?;
    let (first_output, least) = (simulation.event_end(0), network.own_bound().0);
    if enough == f64::INFINITY {
        return Ok(Figures { first_output, period: least, work: simulation.work });
    }
    // A full FIFO remembers the iterations that it holds.
    let held = network.taps.iter().zip(routes).map(|(tap, route)| route.words / network.wires[tap.wire].words.max(1));
    let patience = PATIENCE + held.max().unwrap_or(0);
    let (mut states, mut period, mut improved) = (vec![simulation.state()], f64::INFINITY, 1);
    for iterations in 2..=network.affordable(MOST_ITERATIONS) {
        simulation.run(iterations)?;
        let state = simulation.state();
        for span in SPANS.into_iter().chain([iterations / 2]).filter(|&span| span <= states.len()) {
            let advances = state.iter().zip(&states[states.len() - span]).map(|(now, before)| now - before);
            let bound = advances.fold(0.0, f64::max) / span as f64;
            if bound < period - ROUNDING {
                (period, improved) = (bound, iterations);
            }
        }
        if period <= least.max(enough) + ROUNDING || iterations >= improved + patience {
            break;
        }
        states.push(state);
    }
    Ok(Figures { first_output, period: if period < least + ROUNDING { least } else { period }, work: simulation.work })
}
