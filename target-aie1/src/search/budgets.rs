//! Searches a budget of tiles and its halves, each by itself, and lets the timing model pick among their best designs.
//! A budget so has the designs of its half too, unless those start far behind.

use gaia_dialects::Result;
use gaia_dialects::sched::MAX_KERNELS;
use itertools::Itertools;

use super::catalogue::Catalogue;
use super::design::{Design, unequal_pieces};
use super::forecast::Forecaster;
use super::forecast::Lessons;
use super::fronts::front;
use super::goal::{Figures, Goal};
use super::misfit::Misfit;
use super::price::{Effort, Pricer};
use super::problem::Problem;
use super::trials::{Trial, Trials};
use crate::threads::side_by_side;

/// The effort of one budget: for any model, for each layer, and at most for each layer of a large model and in all.
const EFFORTS: [Effort; 4] = [700_000, 50_000, 1_000_000, 9_000_000];
/// Each multiply-add of the model earns so much of that, without a budget of tiles and with one.
const EFFORT_PER_POINT: [Effort; 2] = [24, 60];
/// A request with neither a budget of tiles nor a rate is a first look, and a small model then gets this share of the effort.
const UNBUDGETED_EFFORT: f64 = 0.4;
/// A smaller budget is improved only if its best seed is at most this much slower than the best design so far.
/// A large model gets less benefit of the doubt.
const PRUNING_RATIOS: [f64; 2] = [1.5, 1.15];
/// A glance takes this fraction of the effort.
const QUICK_SEARCH_DIVISOR: Effort = 8;
/// How often a plan that keeps to its limits is challenged with fewer tiles.
const CUTS: usize = 6;
/// At a given rate, more than the fewest tiles are taken only to cut the worst case to this share.
const WORTH_SPARE_TILES: f64 = 0.5;
/// The finalists, and how many are tried while none keeps to the limits.
const FINALISTS: [usize; 2] = [3, 8];
/// A design is a finalist only if its price is this near the best, and if the finalists take a fraction of the effort.
const CLOSE: f64 = 1.03;

pub struct Finalist {
    pub design: Design,
    pub price: Figures,
    pub modelled: Result<Figures>,
}

pub struct Outcome {
    pub design: Design,
    pub figures: Figures,
    pub finalists: Vec<Finalist>,
    /// How many designs were priced.
    pub priced: usize,
    pub catalogue: Catalogue,
}

fn effort(problem: &Problem, goal: &Goal) -> Effort {
    let (layers, points) =
        (problem.shapes.len(), problem.shapes.iter().fold(0usize, |all, shape| all.saturating_add(shape.points())));
    let earned = points.saturating_mul(EFFORT_PER_POINT[usize::from(goal.has_budget)]).min(layers * EFFORTS[2]);
    let share = if goal.has_budget || goal.period.is_some() { 1.0 } else { UNBUDGETED_EFFORT };
    let usual = (share * (EFFORTS[0] + layers * EFFORTS[1]).saturating_add(earned) as f64).min(EFFORTS[3] as f64);
    (usual * problem.effort * if problem.is_aggressive { 2.0 } else { 1.0 }) as Effort
}

fn best_of(searches: &[Trials], goal: &Goal) -> Option<Figures> {
    searches.iter().flat_map(Trials::iter).filter_map(Trial::figures).min_by(|a, b| goal.score(a).order(&goal.score(b)))
}

pub fn search(problem: &Problem, goal: &Goal) -> Result<Outcome, Misfit> {
    let (catalogue, pricer, effort) =
        (Catalogue::new(problem)?, Pricer::new(problem, goal.fifo_aim()), effort(problem, goal));
    tracing::debug!(effort, "catalogue");
    let within = |goal: &Goal, max_tiles: usize| {
        let mut goal = goal.clone();
        goal.max_tiles = max_tiles;
        Trials::new(&pricer, &catalogue, goal)
    };
    let mut searches = vec![within(goal, goal.max_tiles).run(effort)];
    let Some(first) = best_of(&searches, goal) else {
        return Err(searches[0].misfit().unwrap_or_else(|| too_many_pieces(problem, &catalogue, goal)));
    };
    if goal.has_limits() && goal.exact_tiles.is_none() && goal.score(&first).0 > 0.0 {
        // A limit that seems out of reach gets one search for sheer speed, which also finds the figure to report.
        searches.push(within(&goal.fastest(), (goal.max_tiles / goal.groups(&first)).max(1)).run(effort));
    }
    let mut tried = Vec::new();
    while tried.len() < CUTS
        && let Some(figures) = best_of(&searches, goal)
        && let Some(bold) = goal.tighter_budget(&figures)
        // If a bold cut fails, one tile fewer may still succeed.
        && let Some(max_tiles) = [bold, figures.tiles - 1].into_iter().find(|budget| !tried.contains(budget))
    {
        tried.push(max_tiles);
        searches.push(within(&goal.fastest(), max_tiles).without_rescue().run(effort));
    }
    let fewest = best_of(&searches, goal)
        .filter(|best| goal.period.is_some() && goal.wants_fewest_tiles() && goal.score(best).0 == 0.0);
    let mut goal = goal.clone();
    if let Some(fewest) = fewest.map(|best| goal.whole(&best).tiles) {
        // Of the plans with the fewest tiles for a rate, the one with the least worst case wins.
        goal = goal.least_worst_case();
        let mut best_on = |goal: &Goal, tiles: usize| {
            searches.push(within(goal, tiles).without_rescue().run(effort));
            goal.whole(&best_of(&searches, goal).unwrap_or(first))
        };
        let least = best_on(&goal, fewest);
        if let Some(ample) = goal.with_spare_tiles(least.tiles)
            && best_on(&ample, ample.max_tiles).first_output <= least.first_output * WORTH_SPARE_TILES
        {
            goal = ample;
        }
    }
    let goal = &goal;
    let mut budget = goal.max_tiles;
    while goal.has_budget && !goal.wants_fewest_tiles() && goal.exact_tiles.is_none() {
        budget /= 2;
        let (mut trials, rival) = (within(goal, budget).without_rescue(), best_of(&searches, goal).unwrap_or(first));
        let rival = rival.scaled([PRUNING_RATIOS[usize::from(effort > EFFORTS[3] / 2)]; 2]);
        trials.seed(effort, Some(rival));
        if !trials.best().and_then(Trial::figures).is_some_and(|own| goal.score(&own) < goal.score(&rival)) {
            break;
        }
        trials.improve(effort);
        searches.push(trials);
    }
    let finalists = hold_final(&pricer, &searches, goal, effort);
    let priced = pricer.count();
    drop(searches);
    match winner(&finalists, goal) {
        Some((design, figures)) => Ok(Outcome { design: design.clone(), figures, finalists, priced, catalogue }),
        None => {
            let error = |Finalist { price, modelled, .. }| match (modelled.err()?, goal.period) {
                (error, Some(_)) => {
                    Some(error.context(format!("the nearest plan for this rate has {} tiles", price.tiles)))
                }
                (error, None) => Some(error),
            };
            Err(finalists.into_iter().find_map(error).unwrap_or_else(unequal_pieces).into())
        }
    }
}

/// The price of the best design that a small share of the usual effort finds.
pub fn glance(problem: &Problem, catalogue: &Catalogue, goal: &Goal) -> Option<Figures> {
    let pricer = Pricer::new(problem, goal.fifo_aim());
    Trials::new(&pricer, catalogue, goal.clone())
        .without_rescue()
        .run(effort(problem, goal) / QUICK_SEARCH_DIVISOR)
        .best()?
        .figures()
}

/// Why the pins allow no design within the budget.
fn too_many_pieces(problem: &Problem, catalogue: &Catalogue, goal: &Goal) -> Misfit {
    let (mut goal, lessons, graph) = (goal.fastest(), Lessons::default(), problem.port_plans().swap_remove(0));
    (goal.max_tiles, goal.exact_tiles) = (16 * MAX_KERNELS, None);
    let (points, _) = front(Forecaster { problem, catalogue, lessons: &lessons, graph: &graph }, &goal, None);
    let smallest = points.iter().min_by_key(|point| point.figures.tiles);
    smallest.map_or_else(
        || unequal_pieces().into(),
        |point| Misfit::too_many_tiles(problem, &point.design, point.figures.tiles),
    )
}

fn winner<'f>(finalists: &'f [Finalist], goal: &Goal) -> Option<(&'f Design, Figures)> {
    let timed = finalists.iter().filter_map(|finalist| Some((&finalist.design, *finalist.modelled.as_ref().ok()?)));
    timed.min_by(|a, b| goal.score(&a.1).order(&goal.score(&b.1)))
}

/// Compiles the best designs whole.
fn hold_final(pricer: &Pricer, searches: &[Trials], goal: &Goal, effort: Effort) -> Vec<Finalist> {
    let fitting = searches.iter().flat_map(Trials::iter).filter_map(|trial| Some((trial, trial.figures()?)));
    let ranked =
        fitting.sorted_by(|a, b| goal.score(&a.1).order(&goal.score(&b.1))).dedup_by(|a, b| a.1 == b.1).collect_vec();
    let cost = |trial: &Trial| {
        trial
            .price
            .iter()
            .map(|price| 4 * price.effort + price.loads.iter().map(|load| load.effort).sum::<usize>())
            .sum::<usize>()
    };
    let places = ranked.first().map_or(0, |best| (effort / 8 / cost(best.0).max(1)).clamp(1, FINALISTS[0]));
    let near = |best: &Figures| Figures {
        groups: [goal.groups(best); 2],
        ..best.scaled([CLOSE, goal.period.map_or(CLOSE, |_| 1.0)])
    };
    let is_close = |own: &&(&Trial, Figures)| goal.score(&own.1) <= goal.score(&near(&ranked[0].1));
    let (first, rest) = ranked.split_at(ranked.iter().take(places).take_while(is_close).count());
    let enter = |&(trial, price): &(&Trial, Figures)| {
        let mut design = trial.position.design.clone();
        design.graph.unrolls = trial.price.iter().flat_map(|price| price.unrolls.clone()).collect();
        design.graph.groups = goal.groups(&price);
        let price = goal.whole(&price);
        let modelled = pricer.problem.model(&design, pricer.aim);
        tracing::debug!(?price, ?modelled, %design, "finalist");
        Finalist { design, price, modelled }
    };
    let mut finalists = side_by_side(first, enter);
    for next in rest.iter().take(FINALISTS[1]) {
        // Only a failure or a missed limit calls for more.
        if winner(&finalists, goal).is_some_and(|(_, best)| goal.score(&best).0 <= goal.score(&next.1).0) {
            break;
        }
        finalists.push(enter(next));
    }
    finalists
}
