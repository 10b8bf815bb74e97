//! The search within one budget of tiles: the best designs of the fronts are priced, and then improved move by move.

mod descent;
mod seeds;

use std::sync::Arc;

use gaia_dialects::Result;
use gaia_dialects::sched::GraphSchedule;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::catalogue::Catalogue;
use super::design::Design;
use super::forecast::Forecaster;
use super::forecast::Lessons;
use super::goal::{Figures, Goal, Score};
use super::misfit::{Misfit, Need};
use super::moves::Position;
use super::price::{Effort, Price, Pricer};
use crate::threads::side_by_side;

/// Worse than any miss of a latency.
const MISFIT: f64 = 1e12;
/// Whatever the effort, a model that does not fit yet gets so much in which to find room.
const LEAST_FITTING_EFFORT: Effort = 12_000_000;

pub struct Trial {
    pub position: Position,
    pub price: Result<Arc<Price>>,
    pub score: Score,
}

impl Trial {
    pub fn figures(&self) -> Option<Figures> {
        self.price.as_ref().ok()?.figures.filter(|_| self.score.0 < MISFIT)
    }
}

pub struct Trials<'a> {
    pricer: &'a Pricer<'a>,
    catalogue: &'a Catalogue,
    goal: Goal,
    lessons: Lessons,
    all: IndexMap<Design, Trial, FxBuildHasher>,
    /// The kernels that it has paid for. Others may have priced them already, which must not change what it does.
    paid: FxHashSet<u64>,
    spent: Effort,
    /// The effort that it may take while nothing fits.
    rescue: Effort,
    /// Those of the trials that came from fronts.
    seeds: Vec<usize>,
    /// Those whose moves have been weighed.
    left: FxHashSet<usize>,
}

impl<'a> Trials<'a> {
    pub fn new(pricer: &'a Pricer<'a>, catalogue: &'a Catalogue, goal: Goal) -> Self {
        let (lessons, all, paid, left) = Default::default();
        Self {
            pricer,
            catalogue,
            goal,
            lessons,
            all,
            paid,
            spent: 0,
            rescue: LEAST_FITTING_EFFORT,
            seeds: Vec::new(),
            left,
        }
    }

    /// For a budget that need not give a plan.
    pub fn without_rescue(self) -> Self {
        Self { rescue: 0, ..self }
    }

    pub fn run(mut self, effort: Effort) -> Self {
        self.seed(effort, None);
        self.improve(effort);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Trial> {
        self.all.values()
    }

    pub fn best(&self) -> Option<&Trial> {
        self.iter().min_by(|a, b| a.score.order(&b.score))
    }

    /// The number of the trial with the best score among these.
    fn best_of(&self, numbers: impl IntoIterator<Item = usize>) -> Option<usize> {
        numbers.into_iter().min_by(|&a, &b| self.all[a].score.order(&self.all[b].score))
    }

    fn fits(&self) -> bool {
        self.best().is_some_and(|best| best.score.0 < MISFIT)
    }

    fn may_go_on(&self, effort: Effort) -> bool {
        self.spent < if self.fits() { effort } else { self.rescue.max(effort) }
    }

    fn forecaster<'s>(&'s self, graph: &'s GraphSchedule) -> Forecaster<'s> {
        Forecaster { problem: self.pricer.problem, catalogue: self.catalogue, lessons: &self.lessons, graph }
    }

    fn score(&self, price: &Price) -> Score {
        let over = |bytes: [usize; 2]| {
            bytes
                .into_iter()
                .zip(self.pricer.problem.limits())
                .map(|(own, limit)| own.saturating_sub(limit) as f64 / limit as f64)
        };
        let excess = price.loads.iter().flat_map(|load| over(load.bytes)).sum::<f64>()
            + price.loads.len().saturating_sub(self.goal.max_tiles) as f64;
        match price.figures {
            Some(figures) if excess == 0.0 => self.goal.score(&figures),
            _ => Score(MISFIT * (1.0 + excess), 0.0),
        }
    }

    /// For each layer of a trial, whether a kernel of its own overflows.
    fn overfull_layers(&self, number: usize) -> Vec<bool> {
        let (problem, trial) = (self.pricer.problem, &self.all[number]);
        let loads = trial.price.iter().flat_map(|price| &price.loads);
        let overfull =
            loads.filter(|load| load.bytes.iter().zip(problem.limits()).any(|(&bytes, limit)| bytes > limit));
        let overfull: FxHashSet<_> = overfull.filter_map(|load| load.kernel).collect();
        let kernels = trial.position.design.kernels(&problem.shapes).unwrap_or_default();
        kernels.iter().map(|own| own.iter().any(|kernel| overfull.contains(kernel))).collect()
    }

    /// Prices some designs, and gives the numbers of their trials.
    fn price(&mut self, positions: Vec<Position>) -> Vec<usize> {
        let prices = side_by_side(&positions, |position| self.pricer.price(&position.design));
        let enter = |(position, price): (Position, Result<Arc<Price>>)| {
            let score = price.as_ref().map_or(Score(f64::INFINITY, 0.0), |price| self.score(price));
            self.spent += price.as_ref().map_or(self.pricer.problem.network.elements / 10 + 500, |price| {
                price.effort
                    + price
                        .loads
                        .iter()
                        .filter(|load| self.paid.insert(load.signature))
                        .map(|load| load.effort)
                        .sum::<usize>()
            });
            let figures = price.as_ref().map(|price| price.figures).map_err(|error| error.message());
            tracing::trace!(self.spent, ?score, ?figures, design = %position.design, "priced");
            self.all.insert_full(position.design.clone(), Trial { position, price, score }).0
        };
        positions.into_iter().zip(prices).map(enter).collect()
    }

    /// Why its best design is no plan. It has none if the pins allow no design within the budget.
    pub fn misfit(&self) -> Option<Misfit> {
        let (problem, trial) = (self.pricer.problem, self.best()?);
        let (design, limits) = (&trial.position.design, problem.limits());
        let price = match &trial.price {
            Ok(price) => price,
            Err(error) => return Some(Misfit::Illegal(error.clone())),
        };
        if price.loads.len() > self.goal.max_tiles {
            return Some(Misfit::too_many_tiles(problem, design, price.loads.len()));
        }
        let shares = price
            .loads
            .iter()
            .cartesian_product(0..2)
            .map(|(load, at)| (load.bytes[at] as f64 / limits[at] as f64, load, at));
        let (_, load, memory) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let (kernels, steps) = (
            design.kernels(&problem.shapes)?,
            self.forecaster(&design.graph).steps(design, &trial.position.candidates),
        );
        let inside = kernels.iter().positions(|own| load.kernel.is_some_and(|kernel| own.contains(&kernel)));
        let layer = inside.max_by(|&a, &b| steps[a].stage.own[memory + 1].total_cmp(&steps[b].stage.own[memory + 1]));
        Some([Misfit::Data, Misfit::Code][memory](Need { amount: load.bytes[memory], layer }))
    }
}
