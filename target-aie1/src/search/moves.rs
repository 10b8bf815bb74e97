//! Small random changes to a design.

use itertools::Itertools;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::design::{Design, Fusion};
use super::goal::Goal;
use super::problem::Problem;
use super::seed::piece_sizes;
use crate::device::LANES;
use crate::strategy::{Split, Strategy};

impl Problem<'_> {
    pub fn mutate(&self, design: &mut Design, goal: &Goal, random: &mut impl Rng) {
        let layer = self.pick_layer(random);
        match random.random_range(0..20) {
            0..=3 => self.restyle(design, layer, random),
            4..=9 => {
                self.resize(design, layer, random);
                if random.random_bool(0.3) {
                    self.restyle(design, layer, random);
                }
            }
            10..=12 => {
                design.layers[layer].fusion = *[Fusion::None, Fusion::Last, Fusion::Last, Fusion::Piecewise]
                    .choose(random)
                    .unwrap_or(&Fusion::None)
            }
            13..=15 => self.pair_up(design, layer, random),
            16 if design.can_branch(&self.shapes) && random.random_bool(0.5) => design.graph.branch_sums ^= true,
            16 | 17 if !goal.has_use_for_replicas() => self.restyle(design, layer, random),
            16 | 17 => {
                let replicas = design.graph.replicas;
                design.graph.replicas = if random.random_bool(0.5) { replicas + 1 } else { (replicas - 1).max(1) };
            }
            18 if self.network.masks.hide_work() && random.random_bool(0.5) => design.graph.skip_masked ^= true,
            18 if random.random_bool(0.3) => design.graph.hold_results ^= true,
            18 => design.graph.links ^= true,
            _ if self.max_ports > self.port_sizes.len() => self.reslice(design, random),
            _ => design.graph.windows ^= true,
        }
    }

    /// Of two layers, the heavier is the likelier.
    fn pick_layer(&self, random: &mut impl Rng) -> usize {
        let [a, b] = [(); 2].map(|()| random.random_range(0..self.shapes.len()));
        if self.shapes[b].points() > self.shapes[a].points() && random.random_bool(0.7) { b } else { a }
    }

    /// Mostly a variant that is like the present one, of this strategy or of another.
    fn restyle(&self, design: &mut Design, layer: usize, random: &mut impl Rng) {
        let choice = &mut design.layers[layer];
        let piece = self.shapes[layer].piece(choice.sizes);
        let present = choice.blocking(&piece).ok();
        if random.random_bool(0.5) {
            // A baseline takes long to estimate, and can only win where there is nothing to put in lanes.
            let is_useful =
                |strategy: &Strategy| strategy.contract.lanes != "nothing" || piece.points() <= LANES * LANES;
            // A line buffer costs time, and saves only memory.
            let worthwhile =
                |strategy: &&&Strategy| is_useful(strategy) && !(strategy.contract.line_buffer && self.fits_a_tile());
            choice.strategy =
                self.pins.layers[layer].strategies.iter().filter(worthwhile).choose(random).unwrap_or(&choice.strategy);
        }
        let variants = choice.strategy.variants(&piece).unwrap_or_default();
        let near = present.filter(|_| random.random_bool(0.7)).and_then(|present| {
            let others =
                variants.iter().map(|variant| variant.distance(&present)).enumerate().filter(|found| found.1 > 0);
            others.min_set_by_key(|found| found.1).choose(random).map(|found| found.0)
        });
        let variant = near.unwrap_or_else(|| random.random_range(0..variants.len().max(1)));
        choice.variant = variants.iter().position(|other| *other == variants[variant]).unwrap_or(0);
    }

    /// Mostly a neighbouring size.
    fn other_size(&self, layer: usize, split: Split, size: usize, random: &mut impl Rng) -> usize {
        let sizes = piece_sizes(&self.shapes[layer], split);
        let at = match (sizes.iter().position(|&known| known <= size).unwrap_or(0), random.random_range(0..5)) {
            (at, 0 | 1) => at + 1,
            (at, 2 | 3) => at.saturating_sub(1),
            _ => random.random_range(0..sizes.len()),
        };
        sizes[at.min(sizes.len() - 1)]
    }

    fn resize(&self, design: &mut Design, layer: usize, random: &mut impl Rng) {
        let splits: Vec<_> = Split::ALL.into_iter().filter(|&split| self.shapes[layer].extent(split) > 1).collect();
        let Some(&split) = splits.choose(random) else { return };
        let choice = &mut design.layers[layer];
        choice.sizes[split as usize] = self.other_size(layer, split, choice.sizes[split as usize], random);
        if choice.fusion == Fusion::Piecewise {
            choice.fusion = Fusion::Last;
        }
        self.follow(design, layer);
    }

    /// Cuts the layers that are fused piecewise after this one to match it, or lets them go if they cannot.
    fn follow(&self, design: &mut Design, layer: usize) {
        for next in layer + 1..design.layers.len() {
            let (before, shape) = (design.layers[next - 1], &self.shapes[next]);
            let choice = &mut design.layers[next];
            if choice.fusion != Fusion::Piecewise {
                return;
            }
            let ([batch, column, output, _], whole) = (before.sizes, shape.whole());
            let reduces = shape.extent(Split::Reduction) > 1;
            choice.sizes =
                if reduces { [batch, column, shape.extent(Split::Output), output] } else { [batch, column, output, 1] };
            if choice.pieces(shape) != before.pieces(&self.shapes[next - 1]) {
                (choice.sizes, choice.fusion) = (whole, Fusion::Last);
            }
        }
    }

    /// Splits a layer by outputs and the next by inputs, in the same kernels, so that nothing is gathered between them.
    fn pair_up(&self, design: &mut Design, layer: usize, random: &mut impl Rng) {
        let Some(next) = design.layers.get_mut(layer + 1) else { return };
        next.fusion = Fusion::Piecewise;
        let choice = &mut design.layers[layer];
        choice.sizes[Split::Reduction as usize] = self.shapes[layer].extent(Split::Reduction);
        if choice.pieces(&self.shapes[layer]) == 1 || random.random_bool(0.3) {
            let size = &mut choice.sizes[Split::Output as usize];
            *size = self.other_size(layer, Split::Output, *size, random);
        }
        if choice.fusion == Fusion::Piecewise {
            choice.fusion = Fusion::Last;
        }
        self.follow(design, layer);
    }

    /// Changes the ports of one tensor, and usually cuts the first or last layer to match.
    fn reslice(&self, design: &mut Design, random: &mut impl Rng) {
        let (tensor, inputs) = (random.random_range(0..self.port_sizes.len()), self.network.inputs.len());
        let ports =
            random.random_range(1..=(self.max_ports - self.port_sizes.len()).min(self.port_sizes[tensor] / LANES) + 1);
        let slice = self.port_sizes[tensor].div_ceil(ports).next_multiple_of(LANES).min(self.port_sizes[tensor]);
        let mut weighted = (0..self.shapes.len()).filter(|&layer| self.shapes[layer].kind.has_weights());
        let (layer, split) = match tensor.checked_sub(inputs) {
            None => (weighted.next(), Split::Reduction),
            Some(_) => (weighted.next_back(), Split::Output),
        };
        let graph = &mut design.graph;
        graph
            .input_slices
            .iter_mut()
            .chain(&mut graph.output_slices)
            .skip(tensor)
            .take(1)
            .for_each(|size| *size = slice);
        if let Some(layer) = layer.filter(|_| random.random_bool(0.8)) {
            design.layers[layer].sizes[split as usize] = slice;
            self.follow(design, layer);
        }
    }
}
