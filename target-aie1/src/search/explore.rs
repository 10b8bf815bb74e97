//! One exploration: seeds, and then rounds of walks from the best of them.

use gaia_dialects::ir::Code;
use gaia_dialects::sched::GraphSchedule;
use gaia_dialects::{Error, Result, error};
use itertools::Itertools;

use super::design::Design;
use super::estimate::{Estimate, memory_capacity};
use super::goal::Score;
use super::seed::Style;
use super::walk::{Log, MISFIT, Scored, Scorer};
use crate::device::LANES;
use crate::threads::side_by_side;

/// How many walks set out, from the best seeds. Each later round halves their number.
const WALKS: usize = 8;
/// A walk starts by accepting a design this much worse, as a logarithm, about a third of the time.
const TEMPERATURE: f64 = 0.05;
/// Past this many, one more tile cannot buy 2%.
const WORTHWHILE_TILES: usize = 50;
const PIPELINE_TRIES: usize = 4;
const RESCUES: usize = 4;
const RESCUE_PLANS: usize = 300;
const MOST_RESCUE_EFFORT: usize = 20_000_000;
/// The effort from which a plan counts as costly, and the fewest of those that a walk is worth starting for.
const COSTLY_PLAN: usize = 100_000;
const SHORTEST_WALK: usize = 20;

pub struct Explorer<'a> {
    scorer: Scorer<'a>,
    log: Log,
    /// The walks so far, which numbers the random stream of the next.
    walked: u64,
}

impl<'a> Explorer<'a> {
    pub fn new(scorer: Scorer<'a>) -> Self {
        Self { scorer, log: Log::default(), walked: 0 }
    }

    /// How many designs it has estimated.
    pub fn estimated(&self) -> usize {
        self.log.seen.len()
    }

    fn evaluate(&mut self, design: &Design) -> Option<Score> {
        self.scorer.estimate(design, &mut self.log).map(|estimate| self.scorer.score(&estimate))
    }

    fn repair(&mut self, seed: &mut Design) {
        for attempt in 0.. {
            self.evaluate(seed);
            let mut repaired = seed.clone();
            let too_long = self.log.seen[&*seed].filter(|estimate| estimate.fullness[1] * self.scorer.caution[1] > 1.0);
            if too_long
                .and_then(|estimate| self.scorer.problem.repair(&mut repaired, estimate.longest, attempt))
                .is_none()
            {
                return;
            }
            *seed = repaired;
        }
    }

    fn branch_if_better(&mut self, seed: &mut Design) {
        let mut branched = seed.clone();
        branched.graph.branch_sums = true;
        self.scorer.problem.settle(&mut branched);
        if self.evaluate(&branched).zip(self.evaluate(seed)).is_some_and(|(tree, chain)| tree < chain) {
            *seed = branched;
        }
    }

    /// The fewest kernels, then ever more and fewer around the number that would keep up with the wire.
    fn seeds(&mut self, style: Style, graph: &GraphSchedule, effort: usize) -> Result<Vec<Scored>> {
        let (problem, mut seeds, limit) = (self.scorer.problem, Vec::new(), self.log.spent + effort);
        let whole = problem.shapes.iter().map(|shape| shape.padded_points()).sum::<usize>();
        let by_wire = problem.wire_cycles(graph) * LANES as f64 * 0.7;
        let balanced = by_wire.max(1.5 * whole as f64 / self.scorer.goal.max_tiles.min(WORTHWHILE_TILES) as f64);
        let smaller = std::iter::successors(Some(whole * 2 / 3), |points| Some(points * 2 / 3))
            .take_while(|&points| points >= 64);
        let smaller = smaller.sorted_by_key(|&points| ((points as f64 / balanced).ln().abs() * 1e3) as u64);
        let mut too_small = 0;
        for (tried, points) in std::iter::once(whole).chain(smaller).enumerate() {
            if tried > 1 && (self.log.spent > limit || points < too_small) {
                continue;
            }
            let mut seed = problem.seed(points, style, graph, self.scorer.caution)?;
            if tried > 0 && seed.tiles(&problem.shapes) > self.scorer.goal.max_tiles {
                too_small = points;
                continue;
            }
            self.repair(&mut seed);
            self.branch_if_better(&mut seed);
            let (tiles, mut last) = (seed.tiles(&problem.shapes) / seed.graph.replicas, None);
            let room = if self.scorer.goal.has_use_for_replicas() { self.scorer.goal.max_tiles } else { 0 };
            let counts = std::iter::successors(Some(1), |count| Some(count + 1 + count / 4));
            for replicas in counts.take_while(|&replicas| replicas == 1 || replicas * tiles <= room) {
                seed.graph.replicas = replicas;
                problem.settle(&mut seed);
                let Some(score) = self.evaluate(&seed).filter(|&score| last.is_none_or(|last| score < last)) else {
                    break;
                };
                tracing::trace!(?style, points, replicas, estimate = ?self.log.seen[&seed], "seed");
                seeds.push((score, seed.clone()));
                last = Some(score);
                if self.log.spent > limit {
                    break;
                }
            }
        }
        Ok(seeds.into_iter().unique_by(|seed| seed.1.clone()).collect())
    }

    /// A pipeline's stages are sized without what waits between them, so they get less room until it all fits.
    fn pipelines(&mut self) -> Vec<Scored> {
        let mut seeds = Vec::new();
        for share in 1..=PIPELINE_TRIES {
            let room = memory_capacity(&self.scorer.problem.platform) / share;
            let Some(mut seed) = self.scorer.problem.fastest_pipeline(self.scorer.goal.max_tiles, room) else { break };
            self.repair(&mut seed);
            let estimate = self.log.seen[&seed];
            tracing::trace!(?seed, ?estimate, "pipeline");
            seeds.extend(self.evaluate(&seed).map(|score| (score, seed)));
            if estimate.is_none_or(|estimate| estimate.fullness[0] * self.scorer.caution[0] <= 1.0) {
                break;
            }
        }
        seeds
    }

    /// Walks from each start, and gives the best that each met.
    fn walk(&mut self, starts: Vec<Scored>, effort: usize, heat: f64) -> Vec<Scored> {
        let jobs = starts.into_iter().zip(self.walked..).collect_vec();
        self.walked += jobs.len() as u64;
        let walks = side_by_side(jobs, |(start, seed)| self.scorer.walk(start, effort, heat, seed, &self.log));
        let (ends, logs): (_, Vec<_>) = walks.into_iter().unzip();
        logs.into_iter().for_each(|log| self.log.absorb(log));
        ends
    }

    /// The designs that seem to fit, best first. Of those that seem equally good, only the first found is kept.
    pub fn run(&mut self, effort: usize) -> Result<Vec<(Design, Estimate)>> {
        let (styles, mut walks) = (self.scorer.problem.styles(), Vec::new());
        walks.extend(self.pipelines());
        // Where each plan takes much of the effort, a pipeline that fits is a better start than any that is found later.
        let is_costly = self.log.spent > COSTLY_PLAN * self.log.seen.len() && !self.scorer.goal.wants_fewest_tiles();
        let (graphs, effort) = match is_costly && walks.iter().any(|walk| walk.0.0 < MISFIT) {
            true => (Vec::new(), if effort / 4 < SHORTEST_WALK * self.log.spent { 0 } else { effort / 4 }),
            false => (self.scorer.problem.port_plans(), effort),
        };
        let sown = side_by_side(styles.iter().cartesian_product(&graphs), |(&style, graph)| {
            let mut sower = Self::new(self.scorer);
            (sower.seeds(style, graph, effort / 2 / styles.len() / graphs.len()), sower.log)
        });
        for (seeds, log) in sown {
            walks.extend(seeds?);
            self.log.absorb(log);
        }
        let (rounds, left) = (WALKS.ilog2() as usize + 1, effort.saturating_sub(self.log.spent));
        for round in 0..rounds {
            walks.sort_by(|a, b| a.0.order(&b.0));
            walks.truncate(WALKS >> round);
            // A lone start sets out twice, so that two cores stay busy.
            if let [alone] = &walks[..] {
                walks.push(alone.clone());
            }
            let share = left / rounds / walks.len().max(1);
            walks = self.walk(walks, share, TEMPERATURE / (round + 1) as f64);
        }
        // Whatever the effort, a model that does not fit yet gets some hundreds of plans in which to find room.
        for _ in 0..RESCUES {
            let nearest = walks.into_iter().min_by(|a, b| a.0.order(&b.0));
            let Some(nearest) = nearest.filter(|walk| walk.0.0 >= MISFIT) else { break };
            let (effort, miss) = (RESCUE_PLANS * self.log.spent / self.log.seen.len(), nearest.0.0);
            walks = self.walk(vec![nearest; 2], effort.min(MOST_RESCUE_EFFORT), TEMPERATURE);
            walks.retain(|rescued| rescued.0.0 < miss);
        }
        let found = self.log.seen.iter().filter_map(|(design, estimate)| Some((design, (*estimate)?)));
        let order = |a: &Estimate, b: &Estimate| self.scorer.score(a).order(&self.scorer.score(b));
        let ranked =
            found.sorted_by(|a, b| order(&a.1, &b.1)).dedup_by(|a, b| a.1.figures == b.1.figures).collect_vec();
        let Some(&(_, best)) = ranked.first() else {
            return Err(self.log.first_fault.take().unwrap_or_else(|| error!("no plan was found")));
        };
        let fits =
            |estimate: &Estimate| estimate.overflow == 0.0 && estimate.figures.tiles <= self.scorer.goal.max_tiles;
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
        let (most, [data, code]) = (self.scorer.goal.max_tiles, nearest.fullness);
        let help = "allow more tiles or memory, force fewer choices, or use a smaller model";
        if nearest.figures.tiles > most {
            let error =
                error!("the smallest plan found needs {} tiles, but only {most} may be used", nearest.figures.tiles);
            return error.code(Code::ResourceFit).help(help);
        }
        let (share, memory) = if data * self.scorer.caution[0] >= code * self.scorer.caution[1] {
            (data, "data")
        } else {
            (code, "program")
        };
        let error = error!(
            "no plan fits {most} tiles: in the nearest, a kernel needs {:.0}% of its {memory} memory",
            share * 100.0
        );
        error.code(Code::MemoryFit).help(help)
    }
}
