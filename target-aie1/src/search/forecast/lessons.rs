//! What the prices of whole designs have shown about their forecasts. A sample runs by itself, but a piece shares its
//! kernel with others and with its transfers.

use std::hash::BuildHasher;

use gaia_dialects::Error;
use gaia_dialects::sched::GraphSchedule;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{IDLE, LayerChoice, Usage};
use crate::layer_config::Fusion;
use crate::search::catalogue::Candidate;
use crate::search::design::Design;
use crate::search::price::Price;
use crate::search::problem::Problem;
use crate::strategy::Rounds;
use crate::timing::MOST_CODE_BYTES;

/// A kernel that has overflowed is taken to be this much fuller again, so that the next try is not a near miss.
const MARGIN: f64 = 1.03;

/// The candidates of a layer that a lesson holds for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    All,
    /// By lanes, rounds, steps and the reduction's first axis.
    Form(Option<usize>, Option<Rounds>, usize, Option<usize>),
    /// By lanes and the axes that are cut.
    Cut(Option<usize>, u32),
    Own(u64),
}

/// For the wider scopes of a candidate, the share of a lesson that each takes, for its cycles, data and code.
const SHARES: [Usage; 3] = [[0.5, 0.3, 0.1], [0.0, 0.4, 0.4], [0.5, 0.3, 0.3]];
/// One design may be far off for reasons of its own, so a wider scope takes no more than this from it.
const MOST: [f64; 3] = [1.3, 2.0, 2.0];

/// While no design has fitted, each of the first few that overflow makes the unproven candidates this much larger.
const OVERFLOW_GROWTH: Usage = [1.0, 1.02, 1.18];
const MOST_GROWTH_STEPS: i32 = 6;
/// So many overflow before that.
const IGNORED_OVERFLOWS: i32 = 2;
/// The share of its program memory that a candidate may be suspected of, if it is to have a kernel by itself.
const LONE_CODE_SHARE: f64 = 0.55;
/// The risk that each such design adds to those candidates, and how much more if their like has overflowed.
const RISK: f64 = 0.004;
const OVERFLOW_RISK_FACTOR: f64 = 10.0;

/// What the lessons say of one candidate.
#[derive(Clone, Copy)]
pub struct Lesson {
    /// What to multiply its cycles, data and code by.
    pub factors: Usage,
    /// The share that it adds to a design's cost, for the chance that it overflows.
    pub risk: f64,
}

#[derive(Clone, Default)]
pub struct Lessons {
    /// The designs that overflowed before one fitted.
    pub misfits: i32,
    /// The logarithm of how much slower replicas have been than their forecasts, for what they do for each other.
    pub sharing: f64,
    /// The candidates that have been seen to fit.
    proven: FxHashSet<(usize, Scope)>,
    factors: FxHashMap<(usize, Scope), Usage>,
    /// For a layer, the bytes of code that it adds by sharing the kernels of the one before.
    pub joined: FxHashMap<usize, f64>,
    /// The layers whose pieces have read from later kernels when fused piecewise.
    pub unfused: FxHashSet<usize>,
    /// The layers that have overfilled the one kernel that they shared with the pieces before.
    pub apart: FxHashSet<usize>,
    /// For each way to use the ports, the tiles that relays have taken in a replica, beyond those of the layers.
    relays: FxHashMap<[Vec<usize>; 2], usize>,
}

fn scopes(Candidate { blocking, cut, .. }: &Candidate) -> [Scope; 4] {
    [
        Scope::All,
        Scope::Form(blocking.lanes, blocking.rounds, blocking.steps, blocking.first_reduction),
        Scope::Cut(blocking.lanes, cut.axes()),
        Scope::Own(FxBuildHasher.hash_one((blocking, cut.sizes))),
    ]
}

fn slices(graph: &GraphSchedule) -> [Vec<usize>; 2] {
    [graph.input_slices.clone(), graph.output_slices.clone()]
}

fn product(a: Usage, b: Usage) -> Usage {
    [0, 1, 2].map(|at| a[at] * b[at])
}

impl Lessons {
    pub fn of(&self, layer: usize, candidate: &Candidate) -> Lesson {
        let [wider @ .., own] = scopes(candidate);
        let learnt = |scope| self.factors.get(&(layer, scope)).copied().unwrap_or([1.0; 3]);
        let misfits = if self.proven.contains(&(layer, own)) { 0 } else { self.misfits };
        let doubts = OVERFLOW_GROWTH.map(|doubt| doubt.powi((misfits - IGNORED_OVERFLOWS).clamp(0, MOST_GROWTH_STEPS)));
        let [time, data, code] = wider.into_iter().map(learnt).fold(doubts, product);
        // What others have shown makes a candidate less likely, but only its own failure rules it out.
        let room = (LONE_CODE_SHARE * MOST_CODE_BYTES as f64 / candidate.code).max(1.0);
        let suspicion = (code / room).max(1.0).ln();
        Lesson {
            factors: product([time, data.min(MOST[1]), code.min(room)], learnt(own)),
            risk: RISK
                * f64::from(misfits)
                * (1.0 + (candidate.cut.pieces as f64).ln() + OVERFLOW_RISK_FACTOR * suspicion),
        }
    }

    pub fn relays(&self, graph: &GraphSchedule) -> usize {
        self.relays.get(&slices(graph)).copied().unwrap_or(0)
    }

    /// For a design that has taken more tiles than it may.
    pub fn learn_from_tiles(&mut self, problem: &Problem, design: &Design, tiles: usize) {
        let planned = problem.tiles(design) - design.collectors * design.graph.replicas;
        let known = self.relays.entry(slices(&design.graph)).or_default();
        *known = tiles.saturating_sub(planned).div_ceil(design.graph.replicas).max(*known);
    }

    pub fn learn_from_fault(&mut self, problem: &Problem, error: &Error) {
        let is_named = |&layer: &usize| {
            let location = &problem.network.layers[layer].op.location;
            error.0.iter().any(|fault| !fault.location.is_unknown() && fault.location == *location)
        };
        self.unfused.extend((0..problem.shapes.len()).filter(is_named));
    }

    /// `steps` are the design's forecast under the lessons so far.
    pub fn learn(&mut self, problem: &Problem, design: &Design, steps: &[LayerChoice], price: &Price) {
        let Some(kernels) = design.kernels(&problem.shapes) else { return };
        let count = kernels.iter().flatten().max().map_or(0, |last| last + 1);
        let (mut forecast, mut found) = (vec![IDLE; count], vec![[0.0f64; 3]; count]);
        for (step, &kernel) in
            steps.iter().zip(&kernels).flat_map(|(step, own)| own.iter().map(move |kernel| (step, kernel)))
        {
            forecast[kernel] = [0, 1, 2].map(|at| forecast[kernel][at] + step.stage.own[at]);
        }
        for (load, kernel) in
            price.loads.iter().filter_map(|load| Some((load, load.kernel.filter(|&own| own < count)?)))
        {
            // A replica's time also has what it does for the others.
            let is_own = design.graph.replicas == 1 || !load.reads_port && kernel + 1 < count;
            let usage = [load.busy.filter(|_| is_own).unwrap_or(0.0), load.bytes[0] as f64, load.bytes[1] as f64];
            found[kernel] = [0, 1, 2].map(|at| found[kernel][at].max(usage[at]));
        }
        for (layer, (step, own)) in steps.iter().zip(&kernels).enumerate() {
            let fits = |&kernel: &usize| {
                found[kernel][1..].iter().zip(problem.limits()).all(|(&bytes, limit)| bytes <= limit as f64)
            };
            // Where two groups of pieces meet, one kernel has both. It says little about the others.
            let company = |kernel: &usize| kernels.iter().filter(|own| own.contains(kernel)).count();
            let (all, own) = (own, own.iter().copied().min_set_by_key(company));
            if step.fusion == Fusion::Last && layer > 0 && all.len().max(kernels[layer - 1].len()) > 1 {
                self.apart.extend(all.iter().min().filter(|kernel| !fits(kernel)).map(|_| layer));
            }
            if own.iter().all(fits) {
                self.proven.insert((layer, scopes(&step.candidate)[3]));
            }
            for at in 0..3 {
                let Some(&worst) = own.iter().max_by(|&&a, &&b| found[a][at].total_cmp(&found[b][at])) else {
                    continue;
                };
                let (is, thought) = (found[worst][at] - IDLE[at], forecast[worst][at] - IDLE[at]);
                let ratio = match at.checked_sub(1).map(|memory| problem.limits()[memory] as f64) {
                    _ if is <= 0.0 || thought <= 0.0 => continue,
                    Some(limit) if found[worst][at] > limit => (is / thought).max(1.0) * MARGIN,
                    // Code that fits may have been unrolled, so only less than was thought teaches anything.
                    Some(_) => (is / thought * MARGIN).min(1.0),
                    None => is / thought,
                };
                // What is recomputed cannot part from the next layer.
                let is_joined = |next: usize| {
                    kernels.get(next).is_some_and(|own| own.contains(&worst))
                        && next
                            .checked_sub(1)
                            .is_some_and(|at| kernels[at].contains(&worst) && design.layers[at].copies.is_none())
                };
                let (shares_kernel, joins) =
                    (is_joined(layer), (0..kernels.len()).filter(|&next| is_joined(next)).count());
                // Code that overflows a shared kernel is put down to the sharing first.
                let left = if at == 2 && ratio > 1.0 && joins > 0 { ratio.min(MOST[0]).sqrt() } else { ratio };
                if shares_kernel && left < ratio {
                    *self.joined.entry(layer).or_default() += (ratio - left) * thought / joins as f64;
                }
                let (whole, before) = (left, self.of(layer, &step.candidate).factors[at]);
                for (index, scope) in scopes(&step.candidate).into_iter().enumerate() {
                    let left = whole * before / self.of(layer, &step.candidate).factors[at];
                    let own = SHARES.get(index).map_or(left, |shares| whole.powf(shares[at]).min(MOST[index]));
                    self.factors.entry((layer, scope)).or_insert([1.0; 3])[at] *= own;
                }
            }
        }
    }
}
