//! A record of the simulation, for people to look at. No figure depends on it.

use gaia_dialects::Result;

use super::fifos::TOLERANCE;
use super::network::{Network, Terminal};
use super::simulate::Simulation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    /// With its index in the graph.
    Kernel(usize),
    Input,
    Output,
    Dma,
}

/// A stall, in cycles after the first input word.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub from: f64,
    pub to: f64,
    /// Whether it waits for data to read, and not for room to write.
    pub for_data: bool,
}

/// One iteration of one party. From `start` to `end` it works, unless it waits.
#[derive(Clone, Debug)]
pub struct Track {
    pub party: Party,
    pub label: String,
    /// In cycles after the first input word. A kernel starts before that.
    pub start: f64,
    pub end: f64,
    /// In order.
    pub waits: Vec<Wait>,
    /// The share of the steady state in which it works.
    pub load: f64,
}

impl Track {
    /// Whether its own work sets the interval, to within 1%.
    pub fn is_bottleneck(&self) -> bool {
        self.load * TOLERANCE >= 1.0
    }
}

/// `period` is the cycles of an iteration in the steady state.
pub fn first_iteration(network: &Network, kernels: usize, period: f64) -> Result<Vec<Track>> {
    let arrival = |event: usize| event as f64 * network.period.unwrap_or(0.0);
    let mut simulation = Simulation::new(network, &network.declared_routes()).paced(&arrival);
    let (zero, mut waits) = (simulation.start, vec![Vec::new(); network.actors.len()]);
    let finished = simulation.advance_watched(1, |actor, action, due, done| {
        if done > due {
            waits[actor].push(Wait { from: due - zero, to: done - zero, for_data: action.reads() });
        }
    });
    if !finished {
        return Err(simulation.deadlock(1));
    }
    let tracks = network.actors.iter().zip(waits).enumerate().map(|(index, (actor, waits))| {
        let is_among = |terminals: &[Terminal]| terminals.iter().any(|terminal| terminal.actor == index);
        let party = match index {
            _ if index < kernels => Party::Kernel(index),
            _ if is_among(&network.inputs) => Party::Input,
            _ if is_among(&network.outputs) => Party::Output,
            _ => Party::Dma,
        };
        let (start, end) = (if party == Party::Input { 0.0 } else { -zero }, simulation.clock(index) - zero);
        Track { party, label: actor.label.clone(), start, end, waits, load: actor.tape.busy() / period }
    });
    Ok(tracks.collect())
}
