//! The search within one budget of tiles: the best designs of the fronts are priced, and then improved move by move.

use std::sync::Arc;

use gaia_dialects::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::catalogue::Catalogue;
use super::design::Design;
use super::forecast::Forecaster;
use super::fronts::{Point, front};
use super::goal::{Figures, Goal, Score};
use super::lessons::Lessons;
use super::misfit::{Misfit, Need};
use super::moves::{Move, Mover, Position, crowding};
use super::price::{Effort, Price, Pricer};
use crate::device::STREAM_PORTS;
use crate::threads::side_by_side;

/// Worse than any miss of a latency.
const MISFIT: f64 = 1e12;
/// The designs that are priced side by side.
const ABREAST: usize = 4;
/// The share of the effort that goes to designs from the fronts.
const SEEDING: f64 = 0.5;
/// How much better than its forecast a design from a front may turn out.
const LUCK: f64 = 0.85;
/// Whatever the effort, a model that does not fit yet gets so many fronts, and so much effort, in which to find room.
/// The first number is for fronts that are not even forecast to fit.
const MOST_FRONTS: [usize; 2] = [8, 48];
const RESCUE: Effort = 12_000_000;
/// The most that one design adds to [`Lessons::sharing`].
const MOST_SHARING: f64 = 0.2;
/// The effort that is kept for designs other than the best.
const LAST_EFFORT: Effort = 150_000;
/// A move must gain this much to be taken, as a logarithm.
const LEAST_GAIN: f64 = 2e-4;
/// What a move may promise to lose and still be tried: at first, and then for the best design while effort is left.
const WORST: [f64; 3] = [0.015, 0.15, 1.0];
/// What it takes to weigh one move, and to forecast one layer of it.
const MOVE_EFFORT: [Effort; 2] = [600, 12];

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
        Self { pricer, catalogue, goal, lessons, all, paid, spent: 0, rescue: RESCUE, seeds: Vec::new(), left }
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

    fn fits(&self) -> bool {
        self.best().is_some_and(|best| best.score.0 < MISFIT)
    }

    fn may_go_on(&self, effort: Effort) -> bool {
        self.spent < if self.fits() { effort } else { self.rescue.max(effort) }
    }

    fn forecaster<'s>(&'s self, graph: &'s gaia_dialects::sched::GraphSchedule) -> Forecaster<'s> {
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

    /// The designs on the fronts of every way to use the ports, best first.
    fn points(&mut self) -> Vec<Point> {
        let (mut points, mut spent) = (Vec::new(), 0);
        for graph in self.pricer.problem.port_plans() {
            let (own, effort) = front(self.forecaster(&graph), &self.goal);
            (spent, _) = (spent + effort, points.extend(own));
        }
        self.spent += spent;
        let order = |point: &Point| (point.excess, self.goal.score(&point.figures.scaled([1.0 + point.risk; 2])));
        points.sort_by(|a, b| a.excess.total_cmp(&b.excess).then(order(a).1.order(&order(b).1)));
        points
    }

    /// Prices designs from the fronts, which learn from each, while one could still be the best. Gives up at once if
    /// none could come near `rival`.
    pub fn seed(&mut self, effort: Effort, rival: Option<Figures>) {
        let effort = (effort as f64 * SEEDING) as Effort;
        let (mut families, mut bias) = (FxHashSet::default(), None::<[f64; 2]>);
        let mut hopeless = 0;
        for round in 0.. {
            if round > 0
                && (!self.may_go_on(effort)
                    || (!self.fits()
                        && (hopeless >= MOST_FRONTS[0]
                            || round >= MOST_FRONTS[1]
                            || self.spent > self.rescue.max(effort) * 3 / 4)))
            {
                break;
            }
            let (points, before) = (self.points(), self.spent);
            let best = self.best().and_then(Trial::figures).or(rival).map(|best| self.goal.score(&best));
            // The first designs say little about the forecasts of others.
            let bias_so_far = bias.filter(|_| self.spent > effort / 4 || rival.is_some()).unwrap_or([1.0; 2]);
            let hope = |point: &Point| self.goal.score(&point.figures.scaled(bias_so_far.map(|bias| bias * LUCK)));
            let is_new = |point: &Point| !self.all.contains_key(&point.design) && !families.contains(&point.family());
            let picks = points
                .into_iter()
                .filter(|point| is_new(point) && best.is_none_or(|best| point.excess == 0.0 && hope(point) < best));
            let mut picks = picks.unique_by(Point::family).collect_vec();
            // In every other round the second has another count of replicas, since forecasts err by kinds.
            let is_unlike =
                |point: &Point| round % 2 == 0 && point.design.graph.replicas != picks[0].design.graph.replicas;
            if let Some(unlike) = picks.iter().position(is_unlike) {
                picks.swap(1, unlike);
            }
            picks.truncate(if self.fits() { 2 } else { 1 });
            if picks.is_empty() {
                break;
            }
            hopeless += usize::from(picks[0].excess > 0.0);
            picks.iter_mut().for_each(|point| self.collect_ports(&mut point.design));
            let positions = picks
                .iter()
                .map(|point| Position { design: point.design.clone(), candidates: point.candidates.clone() });
            for (point, number) in picks.iter().zip(self.price(positions.collect())) {
                let trial = &self.all[number];
                tracing::debug!(round, cost = self.spent - before, forecast = ?point.figures, point.excess, price = ?trial.figures(), score = trial.score.0, design = %point.design, "seed");
                families.extend((trial.figures().is_some() || trial.price.is_err()).then(|| point.family()));
                self.learn(number);
                if let Some(figures) = self.all[number].figures() {
                    let forecast = self.forecaster(&point.design.graph).figures(&point.design, &point.candidates).0;
                    let ratios = [figures.first_output / forecast.first_output, figures.interval / forecast.interval];
                    if point.design.graph.replicas > 1 && self.goal.concerns()[1] > 0.0 {
                        self.lessons.sharing = (self.lessons.sharing + ratios[1].ln().min(MOST_SHARING)).max(0.0);
                    }
                    bias = Some([0, 1].map(|at| bias.map_or(ratios[at], |bias| bias[at].min(ratios[at]))));
                }
                self.seeds.push(number);
            }
            self.lessons.misfits += if self.fits() { 0 } else { 1 };
        }
    }

    /// More ports than the first kernels can read come in through kernels of their own.
    fn collect_ports(&self, design: &mut Design) {
        let problem = self.pricer.problem;
        let (ports, mut more) = (problem.ports(&design.graph), design.clone());
        while problem.pins.graph.collectors.is_none() && ports > STREAM_PORTS + 1 && 2 * more.collectors <= ports {
            if self.pricer.price(&more).is_ok() {
                return *design = more;
            }
            more.collectors += 1;
        }
    }

    fn learn(&mut self, number: usize) {
        let (problem, Trial { position: Position { design, candidates }, price, .. }) =
            (self.pricer.problem, &self.all[number]);
        match price {
            Ok(price) => {
                let steps = self.forecaster(&design.graph).steps(design, candidates);
                self.lessons.learn(problem, design, &steps, price);
                if price.loads.len() > self.goal.max_tiles {
                    let planned = problem.tiles(design) - design.collectors * design.graph.replicas;
                    self.lessons.relays = self.lessons.relays.max(price.loads.len().saturating_sub(planned));
                }
            }
            Err(error) => self.lessons.learn_from_fault(problem, error),
        }
    }

    /// Improves the best seeds in turn, while the effort lasts.
    pub fn improve(&mut self, effort: Effort) {
        let mut seeds = self.seeds.clone();
        seeds.sort_by(|&a, &b| self.all[a].score.order(&self.all[b].score));
        let mut reached = Vec::new();
        for (at, seed) in seeds.into_iter().enumerate() {
            // A seed that does not fit is worth mending only if none does.
            if self.may_go_on(effort) && (self.all[seed].figures().is_some() || (at < 2 && !self.fits())) {
                self.descend(seed, effort, WORST[0]);
            }
            for &worst in &WORST[1..] {
                let best = (0..self.all.len()).min_by(|&a, &b| self.all[a].score.order(&self.all[b].score));
                if let Some(best) = best.filter(|&best| at % 3 == 0 && self.fits() && !reached.contains(&(best, worst)))
                {
                    reached.push((best, worst));
                    self.descend(best, effort.min(self.spent + effort / 6), worst);
                }
            }
        }
        // Some gains take two moves, of which the first loses.
        let end = (effort / 2).max(self.spent + LAST_EFFORT.min(effort / 5));
        while self.spent < end {
            let fresh = self.all.values().enumerate().filter(|(at, _)| !self.left.contains(at));
            let promises =
                fresh.filter_map(|(at, trial)| Some((at, self.goal.score(&self.replicated(trial.figures()?)))));
            let Some((next, _)) = promises.min_by(|a, b| a.1.order(&b.1)) else { break };
            self.descend(next, end, WORST[0]);
        }
    }

    /// At best, the figures of as many copies of a design as the budget holds.
    fn replicated(&self, figures: Figures) -> Figures {
        let copies = if self.goal.has_budget && self.goal.has_use_for_replicas() {
            self.goal.max_tiles / figures.tiles
        } else {
            1
        };
        Figures { interval: figures.interval / copies as f64, tiles: figures.tiles * copies, ..figures }
    }

    /// What a descent minimises. Where several kernels are the busiest, easing one of them is a gain too.
    fn height(&self, number: usize) -> Score {
        let trial = &self.all[number];
        let (Some(figures), Ok(price)) = (trial.figures(), &trial.price) else { return trial.score };
        let (replicas, loads) =
            (trial.position.design.graph.replicas as f64, price.loads.iter().filter_map(|load| load.busy));
        let shares = loads.map(|busy| (busy / replicas / figures.interval).powi(8));
        let pressure = figures.interval * (shares.sum::<f64>() / replicas).powf(0.125);
        let eased = Figures { interval: figures.interval + 0.1 * pressure, ..figures };
        Score(trial.score.0, self.goal.score(&eased).1 + crowding(&self.goal, figures.tiles))
    }

    /// The moves of some layers, or with none of all that could help, and of the settings.
    fn moves(&mut self, number: usize, layers: Option<Vec<usize>>, worst: f64) -> Vec<Move> {
        let (problem, trial) = (self.pricer.problem, &self.all[number]);
        let (from, fits) = (&trial.position, trial.figures().is_some());
        let mover = Mover { forecaster: self.forecaster(&from.design.graph), goal: &self.goal, from, fits, worst };
        let mut moves = if layers.is_none() { mover.settings() } else { Vec::new() };
        let overfull = trial
            .price
            .iter()
            .flat_map(|price| &price.loads)
            .filter(|load| load.bytes[0] > problem.limits()[0] || load.bytes[1] > problem.limits()[1]);
        let (overfull, kernels) = (
            overfull.filter_map(|load| load.kernel).collect_vec(),
            from.design.kernels(&problem.shapes).unwrap_or_default(),
        );
        let is_overfull =
            |layer: usize| kernels.get(layer).is_some_and(|own| own.iter().any(|kernel| overfull.contains(kernel)));
        let mut layers = layers.unwrap_or_else(|| (0..problem.shapes.len()).collect());
        layers.retain(|&layer| overfull.is_empty() || is_overfull(layer) || is_overfull(layer + 1));
        moves.extend(mover.of_layers(&layers));
        self.left.insert(number);
        self.spent += layers.len() * (MOVE_EFFORT[0] + MOVE_EFFORT[1] * problem.shapes.len());
        moves
    }

    /// Takes moves that gain, the most promising first, until none does.
    fn descend(&mut self, mut current: usize, effort: Effort, worst: f64) {
        let (mut queue, mut has_gained) = (Vec::<Move>::new(), true);
        // What each move that has failed now promises.
        let mut losses = FxHashMap::<u64, f64>::default();
        while self.may_go_on(effort) {
            if queue.is_empty() {
                if !std::mem::take(&mut has_gained) {
                    return;
                }
                queue = self.moves(current, None, worst);
            }
            // A move that has failed is likely to fail again.
            queue.iter_mut().for_each(|own| own.promise = losses.get(&own.key()).map_or(own.promise, |&loss| loss));
            queue.retain(|own| own.promise < worst);
            queue.sort_by(|a, b| b.promise.total_cmp(&a.promise));
            let (from, mut batch) = (&self.all[current].position, Vec::<(Move, Position)>::new());
            let forecaster = self.forecaster(&from.design.graph);
            while batch.len() < ABREAST
                && let Some(own) = queue.pop()
            {
                let most = self.goal.max_tiles.max(self.pricer.problem.tiles(&from.design));
                let to = own.apply(from, &forecaster).filter(|to| self.pricer.problem.tiles(&to.design) <= most);
                let to = to.filter(|to| {
                    !self.all.contains_key(&to.design) && batch.iter().all(|other| other.1.design != to.design)
                });
                batch.extend(to.map(|to| (own, to)));
            }
            let (moves, positions): (Vec<_>, _) = batch.into_iter().unzip();
            let (numbers, now) = (self.price(positions), self.height(current));
            for (own, height) in moves.iter().zip(&numbers).map(|(own, &number)| (own, self.height(number))) {
                let loss = if height.0 > now.0 { WORST[1] } else { height.1 - now.1 };
                losses.extend(
                    (height.0 >= now.0 && loss >= -LEAST_GAIN).then(|| (own.key(), loss + WORST[0] * 2.0 / 3.0)),
                );
            }
            let gains = moves
                .into_iter()
                .zip(numbers)
                .filter(|(_, number)| self.height(*number) < Score(now.0, now.1 - LEAST_GAIN));
            let mut gains = gains.sorted_by(|a, b| self.height(a.1).order(&self.height(b.1)));
            let Some((taken, number)) = gains.next() else { continue };
            // What gained before may gain again.
            queue.extend(gains.map(|(own, _)| own.promising()));
            let is_mended = self.all[current].figures().is_none() && self.all[number].figures().is_some();
            (current, has_gained) = (number, true);
            if is_mended {
                queue.clear();
            } else {
                queue.extend(self.moves(current, Some(taken.layers().collect()), worst));
            }
        }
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
