//! Simulated annealing over designs, on estimates. Its effort is counted in steps, never in time, and its random
//! numbers are seeded, so that the same request always gives the same plan.

use gaia_dialects::ir::Code;
use gaia_dialects::sched::GraphSchedule;
use gaia_dialects::{Error, Result, error};
use indexmap::IndexMap;
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;

use super::design::Design;
use super::estimate::{Estimate, memory_capacity};
use super::goal::{Goal, Score};
use super::problem::Problem;
use super::seed::Style;
use crate::device::LANES;

/// How many walks set out, from the best seeds. Each later round halves their number.
const WALKS: usize = 8;
/// A walk starts by accepting a design this much worse, as a logarithm, about a third of the time.
const TEMPERATURE: f64 = 0.05;
/// Past this many, one more tile cannot buy 2%.
const WORTHWHILE_TILES: usize = 50;
/// Worse than any miss of a latency.
const MISFIT: f64 = 1e12;
const PIPELINE_TRIES: usize = 4;
const RESCUES: usize = 4;
const RESCUE_PLANS: usize = 300;
const MOST_RESCUE_EFFORT: usize = 20_000_000;
/// The effort from which a plan counts as costly, and the fewest of those that a walk is worth starting for.
const COSTLY_PLAN: usize = 100_000;
const SHORTEST_WALK: usize = 20;
/// What it costs to draw a design that is known or plainly illegal.
const DRAW_EFFORT: usize = 60;

pub struct Explorer<'a> {
    problem: &'a Problem<'a>,
    goal: &'a Goal,
    /// How much more of data and program memory a kernel is taken to need than the estimate says.
    caution: [f64; 2],
    /// What the estimates of first output and interval are multiplied by.
    bias: [f64; 2],
    pub seen: IndexMap<Design, Option<Estimate>, FxBuildHasher>,
    first_fault: Option<Error>,
    random: ChaCha8Rng,
    spent: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(problem: &'a Problem<'a>, goal: &'a Goal, caution: [f64; 2], bias: [f64; 2]) -> Self {
        let (seen, random) = (IndexMap::default(), ChaCha8Rng::seed_from_u64(0));
        Self { problem, goal, caution, bias, seen, first_fault: None, random, spent: 0 }
    }

    fn score(&self, estimate: &Estimate) -> Score {
        let score = self.goal.score(&estimate.figures.scaled(self.bias));
        let excess = estimate.overflow + estimate.figures.tiles.saturating_sub(self.goal.max_tiles) as f64;
        if excess > 0.0 { Score(MISFIT * (1.0 + excess), score.1) } else { score }
    }

    fn evaluate(&mut self, design: &Design) -> Option<Score> {
        self.spent += DRAW_EFFORT;
        if !self.seen.contains_key(design) {
            let result =
                self.problem.estimate(design, self.caution).map_err(|error| self.first_fault.get_or_insert(error));
            self.spent += result.as_ref().map_or(DRAW_EFFORT * design.layers.len(), |found| found.1);
            let estimate = result.ok().map(|found| found.0);
            self.seen.insert(design.clone(), estimate);
        }
        self.seen[design].map(|estimate| self.score(&estimate))
    }

    fn repair(&mut self, seed: &mut Design) {
        for attempt in 0.. {
            self.evaluate(seed);
            let mut repaired = seed.clone();
            let too_long = self.seen[&*seed].filter(|estimate| estimate.fullness[1] * self.caution[1] > 1.0);
            if too_long.and_then(|estimate| self.problem.repair(&mut repaired, estimate.longest, attempt)).is_none() {
                return;
            }
            *seed = repaired;
        }
    }

    /// The fewest kernels, then ever more and fewer around the number that would keep up with the wire.
    fn seeds(&mut self, style: Style, graph: &GraphSchedule, effort: usize) -> Result<Vec<(Score, Design)>> {
        let (problem, mut seeds, limit) = (self.problem, Vec::new(), self.spent + effort);
        let whole = problem.shapes.iter().map(|shape| shape.padded_points()).sum::<usize>();
        let by_wire = problem.wire_cycles(graph) * LANES as f64 * 0.7;
        let balanced = by_wire.max(1.5 * whole as f64 / self.goal.max_tiles.min(WORTHWHILE_TILES) as f64);
        let smaller = std::iter::successors(Some(whole * 2 / 3), |points| Some(points * 2 / 3))
            .take_while(|&points| points >= 64);
        let smaller = smaller.sorted_by_key(|&points| ((points as f64 / balanced).ln().abs() * 1e3) as u64);
        let mut too_small = 0;
        for (tried, points) in std::iter::once(whole).chain(smaller).enumerate() {
            if tried > 1 && (self.spent > limit || points < too_small) {
                continue;
            }
            let mut seed = problem.seed(points, style, graph, self.caution)?;
            if tried > 0 && seed.tiles(&problem.shapes) > self.goal.max_tiles {
                too_small = points;
                continue;
            }
            self.repair(&mut seed);
            let (tiles, mut last) = (seed.tiles(&problem.shapes) / seed.graph.replicas, None);
            let counts = std::iter::successors(Some(1), |count| Some(count + 1 + count / 4));
            for replicas in counts.take_while(|&replicas| replicas == 1 || replicas * tiles <= self.goal.max_tiles) {
                seed.graph.replicas = replicas;
                problem.settle(&mut seed);
                let Some(score) = self.evaluate(&seed).filter(|&score| last.is_none_or(|last| score < last)) else {
                    break;
                };
                tracing::trace!(?style, points, replicas, estimate = ?self.seen[&seed], "seed");
                seeds.push((score, seed.clone()));
                last = Some(score);
                if self.spent > limit {
                    break;
                }
            }
        }
        Ok(seeds.into_iter().unique_by(|seed| seed.1.clone()).collect())
    }

    /// A pipeline's stages are sized without what waits between them, so they get less room until it all fits.
    fn pipelines(&mut self) -> Vec<(Score, Design)> {
        let mut seeds = Vec::new();
        for share in 1..=PIPELINE_TRIES {
            let room = memory_capacity(&self.problem.platform) / share;
            let Some(mut seed) = self.problem.fastest_pipeline(self.goal.max_tiles, room) else { break };
            self.repair(&mut seed);
            let estimate = self.seen[&seed];
            tracing::trace!(?seed, ?estimate, "pipeline");
            seeds.extend(self.evaluate(&seed).map(|score| (score, seed)));
            if estimate.is_none_or(|estimate| estimate.fullness[0] * self.caution[0] <= 1.0) {
                break;
            }
        }
        seeds
    }

    /// Walks for some effort while cooling from `heat`, and gives the best design on the way.
    fn walk(&mut self, start: (Score, Design), effort: usize, heat: f64) -> (Score, Design) {
        let (problem, began, mut current, mut best) = (self.problem, self.spent, start.clone(), start);
        while self.spent - began < effort {
            let mut design = current.1.clone();
            problem.mutate(&mut design, &mut self.random);
            while self.random.random_bool(0.4) {
                problem.mutate(&mut design, &mut self.random);
            }
            problem.settle(&mut design);
            let tiles = self.goal.max_tiles.max(problem.tiles(&current.1));
            if problem.tiles(&design) > tiles || problem.ports(&design.graph) > problem.max_ports {
                self.spent += DRAW_EFFORT;
                continue;
            }
            let Some(score) = self.evaluate(&design) else { continue };
            let temperature = heat * (1.0 - (self.spent - began) as f64 / effort as f64).max(0.0);
            let allowance = -temperature * self.random.random::<f64>().ln();
            if score < best.0 {
                best = (score, design.clone());
            }
            if score <= Score(current.0.0, current.0.1 + allowance) {
                current = (score, design);
            }
        }
        best
    }

    /// The designs that seem to fit, best first. Of those that seem equally good, only the first found is kept.
    pub fn run(&mut self, effort: usize) -> Result<Vec<(Design, Estimate)>> {
        let (styles, mut walks) = (self.problem.styles(), Vec::new());
        walks.extend(self.pipelines());
        // Where each plan takes much of the effort, a pipeline that fits is a better start than any that is found later.
        let is_costly = self.spent > COSTLY_PLAN * self.seen.len() && !self.goal.wants_fewest_tiles();
        let (graphs, effort) = match is_costly && walks.iter().any(|walk| walk.0.0 < MISFIT) {
            true => (Vec::new(), if effort / 4 < SHORTEST_WALK * self.spent { 0 } else { effort / 4 }),
            false => (self.problem.port_plans(), effort),
        };
        for (&style, graph) in styles.iter().cartesian_product(&graphs) {
            walks.extend(self.seeds(style, graph, effort / 2 / styles.len() / graphs.len())?);
        }
        let (rounds, left) = (WALKS.ilog2() as usize + 1, effort.saturating_sub(self.spent));
        for round in 0..rounds {
            walks.sort_by(|a, b| a.0.order(&b.0));
            walks.truncate(WALKS >> round);
            let share = left / rounds / walks.len().max(1);
            walks = walks.into_iter().map(|walk| self.walk(walk, share, TEMPERATURE / (round + 1) as f64)).collect();
        }
        // Whatever the effort, a model that does not fit yet gets some hundreds of plans in which to find room.
        for _ in 0..RESCUES {
            let Some(nearest) = walks.pop_if(|walk| walk.0.0 >= MISFIT) else { break };
            let effort = RESCUE_PLANS * self.spent / self.seen.len();
            let rescued = self.walk(nearest.clone(), effort.min(MOST_RESCUE_EFFORT), TEMPERATURE);
            walks.extend((rescued.0.0 < nearest.0.0).then_some(rescued));
        }
        let found = self.seen.iter().filter_map(|(design, estimate)| Some((design, (*estimate)?)));
        let order = |a: &Estimate, b: &Estimate| self.score(a).order(&self.score(b));
        let ranked =
            found.sorted_by(|a, b| order(&a.1, &b.1)).dedup_by(|a, b| a.1.figures == b.1.figures).collect_vec();
        let Some(&(_, best)) = ranked.first() else {
            return Err(self.first_fault.take().unwrap_or_else(|| error!("no plan was found")));
        };
        let fits = |estimate: &Estimate| estimate.overflow == 0.0 && estimate.figures.tiles <= self.goal.max_tiles;
        if !fits(&best) {
            return Err(self.misfit(&best));
        }
        Ok(ranked
            .into_iter()
            .filter(|found| fits(&found.1))
            .map(|(design, estimate)| (design.clone(), estimate))
            .collect())
    }

    fn misfit(&self, nearest: &Estimate) -> Error {
        let (most, [data, code]) = (self.goal.max_tiles, nearest.fullness);
        let help = "allow more tiles or memory, force fewer choices, or use a smaller model";
        if nearest.figures.tiles > most {
            let error =
                error!("the smallest plan found needs {} tiles, but only {most} may be used", nearest.figures.tiles);
            return error.code(Code::ResourceFit).help(help);
        }
        let (share, memory) =
            if data * self.caution[0] >= code * self.caution[1] { (data, "data") } else { (code, "program") };
        let error = error!(
            "no plan fits {most} tiles: in the nearest, a kernel needs {:.0}% of its {memory} memory",
            share * 100.0
        );
        error.code(Code::MemoryFit).help(help)
    }
}
