//! Even votes. The training library finds them exactly and takes the first class, but float32 sums hide them.
//!
//! They are found in a classifier with no negative vote, no base value and no transform, which is how a random forest
//! is exported.
//!
//! The exporter divides each vote by the number of trees `n`. GAIA multiplies it back, and divides the sums instead.
//! Pure leaves then vote 0 or 1, and their sums are exact in any order. With mixed leaves, a score counts as tied if it
//! is within the rounding of its sum: `(n + 2) * 2^-24` of its size, or twice that between two sums.

use super::ensemble::Ensemble;

/// The shares that are restored exactly are the multiples of one over this.
const GRID: f64 = 64.0;
/// The greatest relative error of one rounding.
const ROUNDING: f32 = f32::EPSILON / 2.0;

/// How to read the sums of an ensemble's votes.
#[derive(Clone, Copy)]
pub struct Ties {
    /// A score is a sum divided by this.
    pub divisor: f32,
    /// Whether every vote is a whole number, so that sums are exact in any order.
    whole: bool,
    /// The most that rounding can change a sum, as a share of it.
    error: f32,
}

impl Ties {
    /// For boosted scores, whose ties are accidents.
    pub const AS_COMPUTED: Self = Self { divisor: 1.0, whole: false, error: 0.0 };

    /// For votes that are not negative. An exporter divides a random forest's by the number of trees, and this undoes
    /// that, so that a pure leaf votes 1 again.
    pub fn restore(ensemble: &mut Ensemble) -> Self {
        let trees = ensemble.roots.len() as f64;
        if trees < 2.0 {
            return Self::AS_COMPUTED;
        }
        let share = |weight: f32| {
            let share = f64::from(weight) * trees;
            let nearest = (share * GRID).round() / GRID;
            (if (share - nearest).abs() <= share * f64::from(f32::EPSILON) { nearest } else { share }) as f32
        };
        let is_averaged = ensemble.votes().all(|vote| share(vote.weight) <= 1.0);
        if is_averaged {
            ensemble.votes_mut().for_each(|vote| vote.weight = share(vote.weight));
        }
        let whole = is_averaged && ensemble.votes().all(|vote| vote.weight.fract() == 0.0);
        // The exporter rounds each vote and `share` does so again. Then each tree's is added.
        let error = if whole { 0.0 } else { (trees as f32 + 2.0) * ROUNDING };
        Self { divisor: if is_averaged { trees as f32 } else { 1.0 }, whole, error }
    }

    /// What a sum must exceed for its score to exceed `threshold`. Whole votes leave room for a quantised sum's error.
    pub fn beyond(self, threshold: f32) -> f32 {
        threshold * self.divisor * (1.0 + self.error) + if self.whole { 0.25 } else { 0.0 }
    }

    /// The share of the greatest sum that another must reach to tie with it.
    pub fn reach(self) -> f32 {
        1.0 - 2.0 * self.error
    }
}
