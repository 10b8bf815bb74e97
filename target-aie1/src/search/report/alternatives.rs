//! Other splits of each convolution and other fusions, each with all else as in the winner.

use itertools::Itertools;

use super::{Reporter, TOO_LARGE, parallelism, verdict};
use crate::layer_config::Fusion;
use crate::manifest::{Alternative, CrossValidation, Evidence, FusionEntry, Parallelism, StrategyTrial, Variation};
use crate::search::design::Choice;
use crate::strategy::Split;

impl Reporter<'_> {
    /// The latency of the winner with one choice changed, whether that is legal, and how it compares.
    fn alternative(&self, layer: usize, choice: Choice) -> Alternative {
        let mut design = self.outcome.design.clone();
        design.layers[layer] = choice;
        let wanted = design.clone();
        self.problem.settle(&mut design);
        if design != wanted {
            return Alternative { legal: true, latency: self.bound(), reason: "another is forced".into() };
        }
        match self.estimate(layer, choice) {
            Ok((figures, fits)) => {
                let reason = match fits {
                    false => TOO_LARGE.into(),
                    true if figures.tiles > self.goal.max_tiles => "it needs more tiles than are allowed".into(),
                    true => self.comparison(&figures, &self.outcome.figures),
                };
                Alternative { legal: fits, latency: self.figures(&figures, Evidence::Estimate), reason }
            }
            Err(reason) => Alternative { legal: false, latency: self.bound(), reason },
        }
    }

    /// A layer's winner beside the other strategies, other splits, and the finalists that chose otherwise.
    pub(super) fn cross_validation(&self, layer: usize, strategies: &[StrategyTrial]) -> CrossValidation {
        let (outcome, shape) = (self.outcome, &self.problem.shapes[layer]);
        let own = outcome.design.layers[layer];
        let entry = |varies: &str, name: &str, split: Parallelism, Alternative { legal, latency, reason }| Variation {
            varies: varies.into(),
            implementation: name.into(),
            parallel_mode: split.mode,
            tiles: split.tiles,
            legal,
            codegen_ready: legal,
            first_output_us: latency.first_output_us,
            steady_state_ii_us: latency.steady_state_ii_us,
            verdict: verdict(&latency, (varies != "nothing").then_some(reason)),
        };
        let of_choice =
            |varies, choice: &Choice, found| entry(varies, choice.strategy.name, parallelism(choice, shape), found);
        let modelled =
            |figures, reason| Alternative { legal: true, latency: self.figures(figures, Evidence::Modelled), reason };
        let mut entries = vec![of_choice("nothing", &own, modelled(&outcome.figures, String::new()))];
        for other in strategies.iter().filter(|other| !other.verdict.selected) {
            let found =
                Alternative { legal: other.legal, latency: other.latency, reason: other.verdict.reason.clone() };
            entries.push(entry("strategy", &other.implementation, other.parallelism.clone(), found));
        }
        // Along each axis, one piece fewer and one more.
        for split in Split::ALL {
            let (pieces, extent) = (own.pieces_along(shape, split), shape.extent(split));
            for count in [pieces - 1, pieces + 1].into_iter().filter(|count| (1..=extent).contains(count)) {
                let mut choice = own;
                choice.sizes[split as usize] = extent.div_ceil(count);
                if choice.pieces_along(shape, split) != pieces {
                    entries.push(of_choice("split", &choice, self.alternative(layer, choice)));
                }
            }
        }
        for finalist in outcome.finalists.iter().filter(|finalist| finalist.design.layers[layer] != own) {
            if let Ok(figures) = &finalist.modelled {
                let found = modelled(figures, self.comparison(figures, &outcome.figures));
                entries.push(of_choice("plan", &finalist.design.layers[layer], found));
            }
        }
        CrossValidation { selected: entries[0].clone(), candidates: entries }
    }

    /// For each layer after the first, whether it shares kernels with the one before, and what the opposite gives.
    pub(super) fn region_opportunities(&self) -> Vec<FusionEntry> {
        let (names, layers) = (&self.problem.names, &self.outcome.design.layers);
        let region = |(layer, own): (usize, &Choice)| {
            let applied = own.fusion != Fusion::None;
            let opposite = Choice { fusion: if applied { Fusion::None } else { Fusion::Last }, ..*own };
            let (operations, opposite) = (names[layer - 1..=layer].to_vec(), self.alternative(layer, opposite));
            FusionEntry { kind: "fusion".into(), operations, applied, opposite }
        };
        layers.iter().enumerate().skip(1).map(region).collect_vec()
    }
}
