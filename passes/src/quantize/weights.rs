//! A layer's weights as integers: those that they were trained as, or the nearest at a given step.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::range;
use gaia_dialects::ir::{Elem, Tensor};
use itertools::Itertools;

/// The most steps of a trained weight: 16 bits, less a zero point.
const MAX_TRAINED_STEPS: u32 = 1 << 16;
/// How far the roundings of float32 can move a trained number from its step, relative to the greatest.
pub(super) const GRID_TOLERANCE: f64 = 4e-7;

/// Float weights, by the output that they serve.
pub(super) struct Filters {
    shape: Vec<usize>,
    /// Whether the outputs run along the last axis, and not the first.
    outputs_last: bool,
    pub filters: Vec<Vec<f64>>,
}

/// Integer weights, by output.
pub(super) struct Weights {
    pub filters: Vec<Vec<i64>>,
    pub steps: Vec<f64>,
}

impl Filters {
    pub fn new(weights: &Tensor, outputs: usize, outputs_last: bool) -> Result<Self> {
        let (mut filters, depth) = (vec![Vec::new(); outputs], weights.count() / outputs);
        for (at, &weight) in weights.floats()?.iter().enumerate() {
            filters[if outputs_last { at % outputs } else { at / depth }].push(weight.into());
        }
        Ok(Self { shape: weights.shape().to_vec(), outputs_last, filters })
    }

    pub fn rounded(&self, steps: Vec<f64>) -> Weights {
        let round =
            |(filter, step): (&Vec<f64>, &f64)| filter.iter().map(|w| (w / step).round_ties_even() as i64).collect();
        Weights { filters: self.filters.iter().zip(&steps).map(round).collect(), steps }
    }

    /// The integers that the weights are multiples of: with one step, unless a step for each output needs fewer bits.
    /// This sees through whatever transposes and scales have been folded into them.
    pub fn trained(&self) -> Option<Weights> {
        let shared = common_step(&self.filters.concat()).map(|step| self.rounded(vec![step; self.filters.len()]));
        if shared.as_ref().is_some_and(|weights| weights.storage() == Elem::I8) {
            return shared;
        }
        let live = |filter: &&Vec<f64>| peak(filter) > 0.0;
        let own = self.filters.iter().filter(live).map(|filter| common_step(filter)).collect::<Option<Vec<_>>>().map(
            |steps| {
                let (mut own, least) = (steps.iter().copied(), steps.iter().copied().reduce(f64::min).unwrap_or(1.0));
                let step = |filter| live(&filter).then(|| own.next()).flatten().unwrap_or(least);
                self.rounded(self.filters.iter().map(step).collect())
            },
        );
        shared.into_iter().chain(own).min_by_key(|weights| weights.storage().bytes())
    }

    /// The share of the weights other than 0 that become 0.
    pub fn lost_share(&self, weights: &Weights) -> f64 {
        let pairs = self.filters.iter().flatten().zip(weights.filters.iter().flatten());
        let lost = pairs.filter(|(real, _)| **real != 0.0).map(|(_, integer)| *integer == 0).collect_vec();
        lost.iter().filter(|&&lost| lost).count() as f64 / lost.len().max(1) as f64
    }

    pub fn tensor(&self, weights: &Weights, elem: Elem) -> Result<Tensor> {
        let (outputs, count) = (weights.filters.len(), self.shape.iter().product());
        let integers = match self.outputs_last {
            true => (0..count).map(|at| weights.filters[at % outputs][at / outputs]).collect(),
            false => weights.filters.concat(),
        };
        Tensor::from_ints(&self.shape, elem, integers)
    }
}

impl Weights {
    /// The narrowest signed type that holds them.
    pub fn storage(&self) -> Elem {
        let holds = |elem: &Elem| self.filters.iter().flatten().all(|weight| range(*elem).contains(weight));
        [Elem::I8, Elem::I16].into_iter().find(holds).unwrap_or(Elem::I32)
    }
}

pub(super) fn peak(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

/// The greatest step that all values are multiples of.
pub(super) fn common_step(values: &[f64]) -> Option<f64> {
    let peak = peak(values);
    if peak == 0.0 {
        return Some(1.0);
    }
    let distinct = values.iter().map(|value| value.abs() / peak).sorted_by(f64::total_cmp).dedup().collect_vec();
    let divides = |&steps: &f64| {
        distinct.iter().all(|share| (share * steps - (share * steps).round()).abs() <= GRID_TOLERANCE * steps)
    };
    (1..=MAX_TRAINED_STEPS).map(f64::from).find(divides).map(|steps| peak / steps)
}
