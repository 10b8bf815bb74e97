//! Simulated annealing over designs, on estimates. Its effort is counted in steps, never in time, and its random
//! numbers are seeded, so that the same request always gives the same plan.

use gaia_dialects::Error;
use indexmap::IndexMap;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;

use super::design::Design;
use super::estimate::Estimate;
use super::goal::{Goal, Score};
use super::problem::Problem;

/// Worse than any miss of a latency.
pub const MISFIT: f64 = 1e12;
/// What it costs to draw a design that is known or plainly illegal.
const DRAW_EFFORT: usize = 60;

pub type Scored = (Score, Design);

/// The designs that have been estimated, and what that took.
#[derive(Default)]
pub struct Log {
    /// An illegal design has no estimate.
    pub seen: IndexMap<Design, Option<Estimate>, FxBuildHasher>,
    pub first_fault: Option<Error>,
    pub spent: usize,
}

impl Log {
    pub fn absorb(&mut self, other: Self) {
        self.seen.extend(other.seen);
        self.first_fault = self.first_fault.take().or(other.first_fault);
        self.spent += other.spent;
    }
}

#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub problem: &'a Problem<'a>,
    pub goal: &'a Goal,
    /// How much more of data and program memory a kernel is taken to need than the estimate says.
    pub caution: [f64; 2],
    /// What the estimates of first output and interval are multiplied by.
    pub bias: [f64; 2],
}

impl Scorer<'_> {
    pub fn score(&self, estimate: &Estimate) -> Score {
        let score = self.goal.score(&estimate.figures.scaled(self.bias));
        let excess = estimate.overflow + estimate.figures.tiles.saturating_sub(self.goal.max_tiles) as f64;
        if excess > 0.0 { Score(MISFIT * (1.0 + excess), score.1) } else { score }
    }

    pub fn estimate(&self, design: &Design, log: &mut Log) -> Option<Estimate> {
        log.spent += DRAW_EFFORT;
        if let Some(&known) = log.seen.get(design) {
            return known;
        }
        let result = self.problem.estimate(design, self.caution).map_err(|error| log.first_fault.get_or_insert(error));
        log.spent += result.as_ref().map_or(DRAW_EFFORT * design.layers.len(), |found| found.1);
        let estimate = result.ok().map(|found| found.0);
        log.seen.insert(design.clone(), estimate);
        estimate
    }

    /// Walks for some effort while cooling from `heat`. Gives the best design on the way, and those not in `earlier`.
    pub fn walk(&self, start: Scored, effort: usize, heat: f64, seed: u64, earlier: &Log) -> (Scored, Log) {
        let (problem, mut current, mut best) = (self.problem, start.clone(), start);
        let (mut log, mut random) = (Log::default(), ChaCha8Rng::seed_from_u64(seed));
        while log.spent < effort {
            let mut design = current.1.clone();
            problem.mutate(&mut design, self.goal, &mut random);
            while random.random_bool(0.4) {
                problem.mutate(&mut design, self.goal, &mut random);
            }
            problem.settle(&mut design);
            let tiles = self.goal.max_tiles.max(problem.tiles(&current.1));
            let is_excessive = problem.tiles(&design) > tiles || problem.ports(&design.graph) > problem.max_ports;
            let estimate = match if is_excessive { Some(&None) } else { earlier.seen.get(&design) } {
                Some(&known) => {
                    log.spent += DRAW_EFFORT;
                    known
                }
                None => self.estimate(&design, &mut log),
            };
            let Some(score) = estimate.map(|estimate| self.score(&estimate)) else { continue };
            let temperature = heat * (1.0 - log.spent as f64 / effort as f64).max(0.0);
            let allowance = -temperature * random.random::<f64>().ln();
            if score < best.0 {
                best = (score, design.clone());
            }
            if score <= Score(current.0.0, current.0.1 + allowance) {
                current = (score, design);
            }
        }
        (best, log)
    }
}
