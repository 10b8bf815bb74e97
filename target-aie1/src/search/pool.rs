//! The designs that may become finalists, and what is believed of the estimate's error on each.
//!
//! The estimate errs alike on designs that are alike, so the errors are taken as a Gaussian process. Each finalist
//! teaches something about the rest, and the next is the one that could then be best.

use std::hash::{BuildHasher, Hash};

use itertools::{Itertools, izip};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::design::{Design, Fusion};
use super::estimate::Estimate;
use super::goal::{Figures, Goal, Score};
use super::problem::Problem;
use crate::strategy::{Shape, Split};

const SIZE: usize = 200;
/// Past so many, the designs of one family get only the room that is left, so that near copies crowd out no others.
const KIN: usize = 6;
/// The spread of the error, as a logarithm: that which all designs share, that of a kind of design, and each one's own.
const COMMON_ERROR: f64 = 0.05;
const KIND_ERROR: f64 = 0.06;
const OWN_ERROR: f64 = 0.005;
/// How quickly the errors of two designs part as their traits do.
const DECAY: f64 = 3.0;
/// How much slower than was believed a design that does not fit is taken to be, as a logarithm.
const FAILURE: f64 = 0.15;
/// The spreads below its expected time at which a design is ranked, and at which it must still beat the leader.
const HOPE: f64 = 1.5;
const BEST_CASE: f64 = 2.0;
/// The most by which the spreads are widened, when the finalists surprise more than they should.
const MOST_DOUBT: f64 = 2.0;

pub struct Pool<'g> {
    goal: &'g Goal,
    entries: Vec<(Design, Estimate)>,
    untried: Vec<usize>,
    /// The cycles that each design's busiest port needs for an event. No error of the estimate makes it faster.
    wires: Vec<f64>,
    /// The logarithm of each design's modelled time over its estimate, as far as it is known.
    errors: Vec<f64>,
    covariance: Vec<Vec<f64>>,
    /// The square of each surprise so far, over the variance that was expected of it.
    surprises: Vec<f64>,
}

/// A design that has been picked.
pub struct Entrant {
    pub design: Design,
    pub estimate: Estimate,
    index: usize,
    /// The share of its surprise that each design inherits.
    gains: Vec<f64>,
    /// That which is expected of its surprise.
    variance: f64,
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// What the estimate's error depends on, each with its weight. The weights add up to 1.
fn traits(design: &Design, tiles: usize, shapes: &[Shape]) -> Vec<(u64, f64)> {
    let (graph, points) = (&design.graph, shapes.iter().map(|shape| shape.points() as f64).sum::<f64>());
    let whole = [hash(graph.links), hash(graph.branch_sums), hash(graph.replicas), hash(tiles)];
    let mut traits = whole.map(|value| (value, 0.05)).to_vec();
    for (choice, shape) in design.layers.iter().zip(shapes) {
        let weight = 0.4 * (shape.points() as f64 / points + 1.0 / shapes.len() as f64);
        let blocking = choice.blocking(&shape.piece(choice.sizes)).unwrap_or_default();
        let pieces = Split::ALL.map(|split| choice.pieces_along(shape, split));
        let own = [
            hash(blocking.lanes),
            hash(&blocking),
            hash(pieces.map(|count| count > 1)),
            hash(pieces),
            hash(choice.fusion == Fusion::None),
        ];
        traits.extend(own.map(|value| (value, weight / own.len() as f64)));
    }
    traits
}

impl<'g> Pool<'g> {
    /// From the designs that seem to fit, best first.
    pub fn new(ranked: impl Iterator<Item = (Design, Estimate)>, problem: &Problem, goal: &'g Goal) -> Self {
        let (shapes, mut families) = (&problem.shapes, FxHashMap::<_, usize>::default());
        let (mut entries, mut crowd) = (Vec::new(), Vec::new());
        for entry in ranked {
            let kin = *families.entry(entry.0.family(shapes)).and_modify(|count| *count += 1).or_insert(1);
            if kin <= KIN { &mut entries } else { &mut crowd }.push(entry);
            if entries.len() == SIZE {
                break;
            }
        }
        entries.extend(crowd.into_iter().take(SIZE - entries.len()));
        let traits = entries.iter().map(|entry| traits(&entry.0, entry.1.figures.tiles, shapes)).collect_vec();
        let covariance = |a: &[(u64, f64)], b: &[(u64, f64)]| {
            let distance: f64 = izip!(a, b).filter(|(a, b)| a.0 != b.0).map(|(a, _)| a.1).sum();
            COMMON_ERROR.powi(2) + KIND_ERROR.powi(2) * (-DECAY * distance).exp()
        };
        let covariance = traits.iter().map(|a| traits.iter().map(|b| covariance(a, b)).collect()).collect();
        let wires = entries.iter().map(|entry| problem.wire_cycles(&entry.0.graph)).collect();
        Self {
            goal,
            wires,
            untried: (0..entries.len()).collect(),
            errors: vec![0.0; entries.len()],
            entries,
            covariance,
            surprises: Vec::new(),
        }
    }

    /// How much larger the errors have been than their spreads say. The spreads themselves count as one finalist.
    fn doubt(&self) -> f64 {
        let mean = (1.0 + self.surprises.iter().sum::<f64>()) / (1 + self.surprises.len()) as f64;
        mean.sqrt().clamp(1.0, MOST_DOUBT)
    }

    /// The design with the best prospect, unless even that is no better than `best`.
    pub fn pick(&mut self, best: Option<Figures>) -> Option<Entrant> {
        let doubt = self.doubt();
        let prospect = |index: usize, spreads: f64| {
            let error = self.errors[index] - spreads * doubt * self.covariance[index][index].max(0.0).sqrt();
            let figures = self.entries[index].1.figures.scaled([error.exp(); 2]);
            self.goal.score(&Figures { interval: figures.interval.max(self.wires[index]), ..figures })
        };
        let could_win = |index: &&usize| best.is_none_or(|best| prospect(**index, BEST_CASE) < self.goal.score(&best));
        let prospects = self.untried.iter().filter(could_win).map(|&index| (index, prospect(index, HOPE)));
        let (index, _) = prospects.min_by(|a, b| Score::order(&a.1, &b.1))?;
        self.untried.retain(|&other| other != index);
        // How much a finalist will teach is known before it is modelled, so the next can be picked meanwhile.
        let shared = self.covariance[index].clone();
        let variance = shared[index] + OWN_ERROR.powi(2);
        let gains = shared.iter().map(|each| each / variance).collect_vec();
        for (row, gain) in self.covariance.iter_mut().zip(&gains) {
            row.iter_mut().zip(&shared).for_each(|(entry, shared)| *entry -= gain * shared);
        }
        let (design, estimate) = self.entries[index].clone();
        Some(Entrant { design, estimate, index, gains, variance })
    }

    /// Takes in the figures of an entrant, if it fitted. Entrants come back in the order in which they were picked.
    pub fn learn(&mut self, entrant: &Entrant, modelled: Option<Figures>) {
        let cost = |figures: Figures| self.goal.score(&figures).1;
        let surprise = modelled
            .map_or(FAILURE, |modelled| cost(modelled) - cost(entrant.estimate.figures) - self.errors[entrant.index]);
        self.surprises.extend(modelled.map(|_| surprise.powi(2) / entrant.variance));
        self.errors.iter_mut().zip(&entrant.gains).for_each(|(error, gain)| *error += gain * surprise);
    }
}
