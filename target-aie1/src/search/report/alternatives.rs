//! Other splits of each convolution and other fusions, each with all else as in the winner.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{Reporter, parallelism};
use crate::search::design::{Choice, Fusion};
use crate::strategy::Split;

impl Reporter<'_> {
    /// The latency of the winner with one choice changed, whether that is legal, and how it compares.
    fn alternative(&self, layer: usize, choice: Choice) -> (Json, bool, String) {
        let mut design = self.outcome.design.clone();
        design.layers[layer] = choice;
        let wanted = design.clone();
        self.problem.settle(&mut design);
        if design != wanted {
            return (self.bound(), true, "another is forced".into());
        }
        match self.estimate(layer, choice) {
            Ok((figures, fits)) => {
                let reason = match fits {
                    false => "its kernel would not fit a tile".into(),
                    true if figures.tiles > self.goal.max_tiles => "it needs more tiles than are allowed".into(),
                    true => self.comparison(&figures, &self.outcome.figures),
                };
                (self.figures(&figures, "estimate"), fits, reason)
            }
            Err(reason) => (self.bound(), false, reason),
        }
    }

    /// A layer's winner beside the other strategies, other splits, and the finalists that chose otherwise.
    pub(super) fn cross_validation(&self, layer: usize, strategies: &[Json]) -> Json {
        let (outcome, shape) = (self.outcome, &self.problem.shapes[layer]);
        let own = outcome.design.layers[layer];
        let entry = |varies: &str, name: &Json, split: &Json, (latency, legal, reason): (Json, bool, String)| {
            json!({
                "varies": varies,
                "implementation": name,
                "parallel_mode": split["mode"],
                "tiles": split["tiles"],
                "selected": varies == "nothing",
                "legal": legal,
                "codegen_ready": legal,
                "first_output_us": latency["first_output_us"],
                "steady_state_ii_us": latency["steady_state_ii_us"],
                "evidence": latency["evidence"],
                "reason": reason,
            })
        };
        let of_choice = |varies, choice: &Choice, found| {
            entry(varies, &choice.strategy.name.into(), &parallelism(choice, shape), found)
        };
        let mut entries =
            vec![of_choice("nothing", &own, (self.figures(&outcome.figures, "modelled"), true, "chosen".into()))];
        for other in strategies.iter().filter(|other| other["selected"] == false) {
            let found =
                (other["latency"].clone(), other["legal"] == true, other["reason"].as_str().unwrap_or("").into());
            entries.push(entry("strategy", &other["implementation"], &other["parallelism"], found));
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
                let found = (self.figures(figures, "modelled"), true, self.comparison(figures, &outcome.figures));
                entries.push(of_choice("plan", &finalist.design.layers[layer], found));
            }
        }
        json!({ "selected": entries[0], "candidates": entries })
    }

    /// For each layer after the first, whether it shares kernels with the one before, and what the opposite gives.
    pub(super) fn region_opportunities(&self) -> Vec<Json> {
        let (names, layers) = (&self.problem.names, &self.outcome.design.layers);
        let region = |(layer, own): (usize, &Choice)| {
            let applied = own.fusion != Fusion::None;
            let opposite = Choice { fusion: if applied { Fusion::None } else { Fusion::Last }, ..*own };
            let (latency, legal, reason) = self.alternative(layer, opposite);
            json!({
                "kind": "fusion",
                "operations": names[layer - 1..=layer],
                "applied": applied,
                "opposite": { "legal": legal, "latency": latency, "reason": reason },
            })
        };
        layers.iter().enumerate().skip(1).map(region).collect_vec()
    }
}
