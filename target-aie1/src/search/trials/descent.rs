//! Improves priced designs, one move at a time.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Trials;
use crate::search::goal::{Figures, Score};
use crate::search::moves::{Move, Mover, Position, crowding};
use crate::search::price::Effort;

/// The designs that are priced side by side.
const BATCH_SIZE: usize = 4;
/// The effort that is kept for designs other than the best.
const LAST_EFFORT: Effort = 150_000;
/// A move must gain this much to be taken, as a logarithm.
const LEAST_GAIN: f64 = 2e-4;
/// What a move may promise to lose and still be tried: at first, and then for the best design while effort is left.
const ALLOWED_LOSSES: [f64; 3] = [0.015, 0.15, 1.0];
/// What it takes to weigh one move, and to forecast one layer of it.
const MOVE_EFFORT: [Effort; 2] = [600, 12];

impl Trials<'_> {
    /// Improves the best seeds in turn, while the effort lasts.
    pub fn improve(&mut self, effort: Effort) {
        let mut seeds = self.seeds.clone();
        seeds.sort_by(|&a, &b| self.all[a].score.order(&self.all[b].score));
        // No move changes the replicas by much, so the best seed with one and the best with several both come early.
        let is_replicated = |seed: usize| self.all[seed].position.design.graph.replicas > 1;
        if let Some(unlike) = seeds
            .iter()
            .position(|&seed| is_replicated(seed) != is_replicated(seeds[0]) && self.all[seed].figures().is_some())
        {
            seeds[1..=unlike].rotate_right(1);
        }
        let (mut reached, last) = (Vec::new(), seeds.len().saturating_sub(1));
        for (at, seed) in seeds.into_iter().enumerate() {
            // A seed that does not fit is worth mending only if none does.
            if self.may_go_on(effort) && (self.all[seed].figures().is_some() || (at < 2 && !self.fits())) {
                self.descend(seed, effort, ALLOWED_LOSSES[0]);
            }
            for &worst in &ALLOWED_LOSSES[1..] {
                let best = self.best_of(0..self.all.len());
                if let Some(best) =
                    best.filter(|&best| (at % 3 == 1 || at == last) && self.fits() && !reached.contains(&(best, worst)))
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
            self.descend(next, end, ALLOWED_LOSSES[0]);
        }
        if self.goal.has_budget {
            self.try_handovers(effort);
        }
    }

    /// A forecast cannot tell which of two kernels has time for a light layer, so the best design's are priced outright.
    fn try_handovers(&mut self, effort: Effort) {
        let fitting = (0..self.all.len()).filter(|&number| self.all[number].figures().is_some());
        let Some(best) = self.best_of(fitting) else { return };
        let from = &self.all[best].position;
        let forecaster = self.forecaster(&from.design.graph);
        let mover = Mover { forecaster, goal: &self.goal, from, fits: true, worst: f64::INFINITY };
        let untried = mover.handovers().into_iter().filter(|to| !self.all.contains_key(&to.design));
        let numbers = self.price(untried.take(BATCH_SIZE).collect());
        let winner = self.best_of(numbers);
        if let Some(winner) = winner.filter(|&winner| self.all[winner].score < self.all[best].score) {
            self.descend(winner, self.spent + effort / 4, ALLOWED_LOSSES[0]);
        }
    }

    /// At best, the figures of as many copies of a design as the budget holds.
    fn replicated(&self, figures: Figures) -> Figures {
        let copies = if self.goal.has_budget && self.goal.has_use_for_replicas() && self.goal.period.is_none() {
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
        let (graph, groups) = (&trial.position.design.graph, [self.goal.groups(&figures); 2]);
        let (replicas, loads) = (graph.replicas as f64, price.loads.iter().filter_map(|load| load.busy));
        let shares = loads.map(|busy| (busy / replicas / figures.interval).powi(8));
        let pressure = figures.interval * (shares.sum::<f64>() / replicas).powf(0.125);
        let eased = Figures { interval: figures.interval + 0.1 * pressure, groups, ..figures };
        Score(trial.score.0, self.goal.score(&eased).1 + crowding(&self.goal, figures.tiles))
    }

    /// The moves of some layers, or with none of all that could help, and of the settings.
    fn moves(&mut self, number: usize, layers: Option<Vec<usize>>, worst: f64) -> Vec<Move> {
        let (problem, trial) = (self.pricer.problem, &self.all[number]);
        let (from, fits) = (&trial.position, trial.figures().is_some());
        let mover = Mover { forecaster: self.forecaster(&from.design.graph), goal: &self.goal, from, fits, worst };
        let mut moves = if layers.is_none() { mover.settings() } else { Vec::new() };
        let overfull = self.overfull_layers(number);
        let mut layers = layers.unwrap_or_else(|| (0..problem.shapes.len()).collect());
        layers.retain(|&layer| !overfull.contains(&true) || overfull.iter().skip(layer).take(2).any(|&own| own));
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
            while batch.len() < BATCH_SIZE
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
                let loss = if height.0 > now.0 { ALLOWED_LOSSES[1] } else { height.1 - now.1 };
                losses.extend(
                    (height.0 >= now.0 && loss >= -LEAST_GAIN)
                        .then(|| (own.key(), loss + ALLOWED_LOSSES[0] * 2.0 / 3.0)),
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
}
