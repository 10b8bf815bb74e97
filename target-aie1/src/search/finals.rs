//! Lowers, places and times the designs that the estimates like best, and picks among them by the timing model.

use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::design::Design;
use super::estimate::{CODE_CAPACITY, Estimate};
use super::explore::Explorer;
use super::goal::{Figures, Goal};
use super::pool::Pool;
use super::problem::Problem;
use super::walk::Scorer;
use crate::place::place_and_time;
use crate::threads::side_by_side;
use crate::timing::{Aim, overflows_program_memory};

/// The effort of one exploration, in steps of plans.
const EXPLORATION: usize = 1_500_000;
/// The ops that the finalists may have together, and the most finalists.
const FINAL_OPS: usize = 45_000;
const FINALISTS: usize = 12;
/// Finalists are modelled two at a time, unless the model has so many elements that one may be all that it gets.
const MOST_PAIRED_ELEMENTS: usize = 100_000;
/// How often the search starts again, because no finalist fitted or kept to the limits.
const ATTEMPTS: usize = 4;

/// How often a plan that keeps to its limits is challenged with fewer tiles.
const CUTS: usize = 6;

pub struct Finalist {
    pub design: Design,
    pub estimate: Estimate,
    pub modelled: Result<Figures>,
}

pub struct Outcome {
    pub design: Design,
    pub figures: Figures,
    pub finalists: Vec<Finalist>,
    pub estimated: usize,
}

impl Problem<'_> {
    /// The figures that the rest of the pipeline will give a design, and the ops that it took to find out.
    fn model(&self, design: &Design, aim: Aim) -> (Result<Figures>, usize) {
        let mut ops = 0;
        let figures = self.lower(design, &mut ops).and_then(|mut module| {
            aim.record(&mut module.attrs);
            let timing = place_and_time(&mut module, self.platform)?;
            Ok(Figures { first_output: timing.first_output, interval: timing.interval, tiles: timing.kernels.len() })
        });
        (figures, ops)
    }

    /// Models a design, with less unrolling if its code is too long. Also gives the ops that it took.
    fn enter(&self, mut design: Design, estimate: Estimate, aim: Aim) -> (Finalist, usize) {
        let (mut modelled, mut ops) = self.model(&design, aim);
        let unrolls = estimate.fullness[1] * f64::from(CODE_CAPACITY) < design.graph.unroll as f64
            && self.pins.graph.unroll.is_none();
        while unrolls && design.graph.unroll > 0 && modelled.as_ref().is_err_and(overflows_program_memory) {
            design.graph.unroll = if design.graph.unroll > 400 { design.graph.unroll / 2 } else { 0 };
            let again = self.model(&design, aim);
            (modelled, ops) = (again.0, ops + again.1);
        }
        tracing::debug!(?estimate.figures, ?modelled, %design, "finalist");
        (Finalist { design, estimate, modelled }, ops)
    }

    fn hold_final(&self, ranked: Vec<(Design, Estimate)>, goal: &Goal, aim: Aim, finalists: &mut Vec<Finalist>) {
        let is_new =
            |entry: &(Design, Estimate)| finalists.iter().all(|other| other.estimate.figures != entry.1.figures);
        let mut pool = Pool::new(ranked.into_iter().filter(is_new), self, goal);
        let (mut ops_left, mut places) = (self.scaled(FINAL_OPS).max(1), self.scaled(FINALISTS).max(1));
        let abreast = if self.network.elements <= MOST_PAIRED_ELEMENTS { 2 } else { 1 };
        while ops_left > 0 {
            let leader = best(finalists, goal).map(|best| best.1);
            let entrants = (0..abreast.min(places)).map_while(|_| pool.pick(leader)).collect_vec();
            if entrants.is_empty() {
                return;
            }
            let results = side_by_side(&entrants, |entrant| self.enter(entrant.design.clone(), entrant.estimate, aim));
            for (entrant, (finalist, ops)) in entrants.iter().zip(results) {
                (ops_left, places) = (ops_left.saturating_sub(ops), places - 1);
                pool.learn(entrant, finalist.modelled.as_ref().ok().copied());
                finalists.push(finalist);
            }
        }
    }

    fn scaled(&self, usual: usize) -> usize {
        (usual as f64 * self.effort) as usize
    }

    /// Images have more choices, and so do cheap tiles. A large model gets more too, so that it still sees some dozens of plans.
    fn exploration(&self) -> usize {
        let points = self.shapes.iter().fold(0usize, |points, shape| points.saturating_add(shape.points()));
        self.scaled(
            EXPLORATION * if self.has_images() || self.is_aggressive { 2 } else { 1 }
                + points.saturating_mul(4).min(16 * EXPLORATION),
        )
    }

    pub fn search(&self, goal: &Goal) -> Result<Outcome> {
        let (mut finalists, mut estimated, mut caution, mut bias) = (Vec::new(), 0, [1.0; 2], [1.0; 2]);
        let fastest = goal.fastest();
        for attempt in 1..=ATTEMPTS {
            // A limit that seems out of reach gets one search for sheer speed, which also finds the figure to report.
            let steering = if attempt == ATTEMPTS && best(&finalists, goal).is_some() { &fastest } else { goal };
            let mut explorer = Explorer::new(Scorer { problem: self, goal: steering, caution, bias });
            match explorer.run(self.exploration()) {
                Ok(ranked) => self.hold_final(ranked, steering, goal.fifo_aim(), &mut finalists),
                Err(error) if finalists.is_empty() => return Err(error),
                Err(_) => break,
            }
            estimated += explorer.estimated();
            match best(&finalists, goal) {
                Some((_, figures)) if !goal.has_limits() || goal.score(&figures).0 == 0.0 => break,
                Some((finalist, figures)) => {
                    let guess = finalist.estimate.figures;
                    let ratios = [figures.first_output / guess.first_output, figures.interval / guess.interval];
                    bias = [0, 1].map(|at| ratios[at].max(bias[at] * 1.03));
                }
                None => match finalists.last().and_then(|last| last.modelled.as_ref().err()) {
                    Some(error) if overflows_program_memory(error) => caution[1] *= 1.6,
                    _ => caution[0] *= 1.12,
                },
            }
        }
        let too_long = finalists.iter().filter(|it| it.modelled.as_ref().is_err_and(overflows_program_memory));
        if best(&finalists, goal).is_none()
            && let Some(smallest) = too_long.min_by_key(|it| it.estimate.figures.tiles)
            && let Some((design, estimate)) = self.shorten(smallest.design.clone(), goal)
        {
            let (modelled, _) = self.model(&design, goal.fifo_aim());
            finalists.push(Finalist { design, estimate, modelled });
        }
        // An estimate can be too gloomy as well, so see what fewer tiles can really do.
        let mut tried = Vec::new();
        while tried.len() < CUTS
            && let Some((_, figures)) = best(&finalists, goal)
            && let Some(bold) = goal.tighter_budget(&figures)
            // If a bold cut fails, one tile fewer may still succeed.
            && let Some(max_tiles) = [bold, figures.tiles - 1].into_iter().find(|budget| !tried.contains(budget))
        {
            tried.push(max_tiles);
            let mut smaller = fastest.clone();
            smaller.max_tiles = max_tiles;
            let mut explorer = Explorer::new(Scorer { problem: self, goal: &smaller, caution, bias: [1.0; 2] });
            if let Ok(ranked) = explorer.run(self.exploration() / 2) {
                self.hold_final(ranked, &smaller, goal.fifo_aim(), &mut finalists);
            }
            estimated += explorer.estimated();
        }
        let Some((winner, figures)) = best(&finalists, goal) else {
            let fault = finalists.into_iter().find_map(|finalist| finalist.modelled.err());
            return Err(match fault {
                Some(fault) if overflows_program_memory(&fault) => {
                    fault.help("allow more tiles, or raise search-effort")
                }
                fault => fault.unwrap_or_else(|| error!("no plan was found")),
            });
        };
        Ok(Outcome { design: winner.design.clone(), figures, finalists, estimated })
    }
}

fn best<'a>(finalists: &'a [Finalist], goal: &Goal) -> Option<(&'a Finalist, Figures)> {
    let timed = finalists.iter().filter_map(|finalist| Some((finalist, *finalist.modelled.as_ref().ok()?)));
    timed.reduce(|best, next| if goal.score(&next.1) < goal.score(&best.1) { next } else { best })
}
