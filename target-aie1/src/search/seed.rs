//! The designs that the search starts from.

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::ir::Code;
use gaia_dialects::sched::{GraphSchedule, Mode, Schedule, tiles};
use gaia_dialects::{Result, error};
use gaia_passes::plan::Layer;
use itertools::{Itertools, iproduct};

use super::design::{Choice, Design, Fusion};
use super::estimate::{CODE_CAPACITY, memory_capacity, table_words};
use super::problem::Problem;
use crate::device::LANES;
use crate::strategy::{Blocking, Kind, Rounds, Shape, Sizes, Split, Strategy};

/// The operations that a layer's rolled code is taken to need, for packing layers into kernels.
const LAYER_CODE: f64 = 140.0;
const CONVOLUTION_CODE: f64 = 600.0;
/// How often a seed whose code is too long is changed before it is given up.
const REPAIRS: usize = 10;

/// How a seed deals with images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Whole tensors in memory, each row computed when it can be.
    Resident,
    /// One layer after another, which takes the least code, and forests in their smallest tables.
    Compact,
    /// Line buffers, for large channels-last images.
    Streaming,
    /// Bands of rows on tiles of their own, where results wait. It is for large images that come a channel at a time.
    Banded,
}

impl Style {
    /// The strategy and variant that suit a piece best.
    fn preference(self, strategies: &[&'static Strategy], piece: &Shape) -> Option<(&'static Strategy, usize)> {
        let depth: usize = piece.extents[piece.parallel..].iter().product();
        let few_outputs = piece.has_few_outputs && depth > 2 * piece.width;
        let rank = |blocking: &Blocking| {
            let lanes = match blocking.lanes {
                None if piece.points() > 1 => 3,
                Some(axis) if axis >= piece.parallel => {
                    if few_outputs && !piece.kind.is_convolution() {
                        0
                    } else {
                        2
                    }
                }
                axis if (self == Self::Banded || piece.has_few_outputs) && axis == piece.axis(Split::Column) => 0,
                _ => 1,
            };
            let wanted = match self {
                Self::Streaming if piece.kind != Kind::Dense => blocking.rounds == Some(Rounds::Sliding),
                Self::Compact => blocking.rounds == Some(Rounds::Whole) && blocking.steps <= 2 * piece.width,
                _ => blocking.rounds != Some(Rounds::Sliding),
            };
            (lanes > 1, !wanted, lanes)
        };
        let variants = strategies.iter().flat_map(|&strategy| {
            let blockings = strategy.variants(piece).unwrap_or_default().into_iter().enumerate();
            blockings.map(move |(variant, blocking)| (strategy, variant, blocking))
        });
        let unwanted = |strategy: &Strategy| {
            piece.kind == Kind::Forest && strategy.contract.lanes != "trees" && self != Self::Compact
        };
        variants
            .min_by_key(|found| (unwanted(found.0), rank(&found.2)))
            .map(|(strategy, variant, _)| (strategy, variant))
    }
}

/// The piece sizes worth trying along a split, from the whole axis down. They keep vectors whole.
pub fn piece_sizes(shape: &Shape, split: Split) -> Vec<usize> {
    let extent = shape.extent(split);
    let in_vectors = split == Split::Output || (split == Split::Reduction && !shape.kind.is_convolution());
    let unit = if in_vectors { shape.width * if split == Split::Reduction { shape.depth } else { 1 } } else { 1 };
    let counts = std::iter::successors(Some(1usize), |count| Some(count + 1 + count / 8));
    let counts = counts.take_while(|&count| count < 2 * extent.div_ceil(unit));
    let sizes = counts.map(|count| extent.div_ceil(count).next_multiple_of(unit).min(extent));
    if shape.kind == Kind::Forest && split == Split::Output {
        // Trees are taken 4 or 16 at a time.
        let whole_groups = |size: usize| [1, 4, 16].map(|group| size.next_multiple_of(group).min(extent));
        return sizes.flat_map(whole_groups).sorted().rev().dedup().collect();
    }
    // With pixels in lanes, a few channels are enough for a kernel.
    let narrow = [4, 3, 2, 1].into_iter().filter(|&size| shape.kind.is_convolution() && size < unit.min(extent));
    sizes.chain(narrow).dedup().collect()
}

/// The words of a nest's variable operands that its first piece keeps at once, if it takes `rows` one by one.
fn operand_words(layer: &Layer, schedule: &Schedule, rows: impl Iterator<Item = usize>) -> usize {
    let outer = schedule.sliding_loop().map_or(schedule.level(Mode::Split), |at| &schedule.loops[..=at]);
    let mut kept = tiles(outer, layer.nest.ranges()).next().unwrap_or_default();
    rows.for_each(|axis| kept[axis] = 0..1);
    let variables = layer.operands().iter().zip(&layer.nest.maps).filter(|(operand, _)| !operand.is_constant());
    let span = |index: &gaia_dialects::ir::AffineExpr| {
        let (low, high) = index.extremes(&kept);
        (high - low + 1) as usize
    };
    // Cells of packed samples are often half empty.
    let words = |elements: usize, elem| elements * 5 / 4 / per_word(elem).div_ceil(2);
    variables.map(|(operand, map)| words(map.results.iter().map(span).product(), operand.elem)).sum()
}

impl Problem<'_> {
    /// The words that one piece of a layer needs.
    pub fn piece_words(&self, index: usize, choice: &Choice, style: Style, recycles: bool) -> Result<usize> {
        let (layer, shape) = (&self.network.layers[index], &self.shapes[index]);
        let (piece, schedule) = (shape.piece(choice.sizes), choice.schedule(layer, shape)?);
        let holds = style == Style::Banded && index + 1 == self.shapes.len();
        let results = if holds { piece.extents[..piece.parallel].iter().product::<usize>() * 5 / 4 } else { 0 };
        let mut trees = 0;
        for ranges in schedule.pieces(&layer.nest).take_while(|ranges| layer.ensemble.is_some() && ranges[0].start == 0)
        {
            trees = trees.max(
                layer
                    .demand(&schedule, &ranges)?
                    .map_or(0, |demand| demand.cost.words + demand.awaited.len().max(demand.blocks.len()) * LANES),
            );
        }
        let rows = (0..shape.parallel)
            .filter(|&axis| recycles && !shape.kind.has_window() && Some(axis) != shape.axis(Split::Output));
        Ok(trees
            + table_words(layer, &schedule, &piece.extents, None)
            + operand_words(layer, &schedule, rows)
            + results)
    }

    /// The choice with the fewest pieces that fit `room`, none of which has more than `points` of the layer's work.
    /// Failing that, the nearest. Also gives the words of a piece.
    fn fewest_pieces(
        &self,
        index: usize,
        [room, points]: [usize; 2],
        largest: Sizes,
        style: Style,
    ) -> Result<(Choice, usize)> {
        let (shape, pins) = (&self.shapes[index], &self.pins.layers[index]);
        let is_image = shape.extent(Split::Column) > 1;
        let sizes = |split| match (split, style) {
            (Split::Column, Style::Banded) | (Split::Batch, Style::Streaming) if is_image => {
                vec![shape.extent(split)]
            }
            _ => {
                let most = largest[split as usize];
                let smaller = piece_sizes(shape, split).into_iter().filter(|&size| size < most);
                // A size that divides a port's slice keeps each piece to one port.
                std::iter::once(most)
                    .chain(smaller.filter(|&size| most == shape.extent(split) || most.is_multiple_of(size)))
                    .collect()
            }
        };

        let [batch, column, output, reduction] = Split::ALL.map(sizes);
        let choices = iproduct!(reduction, batch, column, output).map(|(reduction, batch, column, output)| {
            let sizes = [batch, column, output, reduction];
            let mut choice = Choice { strategy: pins.strategies[0], variant: 0, sizes, fusion: Fusion::None };
            pins.enforce(&mut choice, shape);
            choice
        });
        let choices = choices.filter(|choice| {
            choice.pieces(shape) <= 4 * self.platform.device.tile_count() || pins.sizes.iter().any(Option::is_some)
        });
        let (mut best, mut fault) = (None::<((usize, usize), Choice, usize)>, None);
        for mut choice in choices.sorted_by_key(|choice| choice.pieces(shape)) {
            let piece = shape.piece(choice.sizes);
            let excess = piece.padded_points().saturating_sub(points);
            if best.is_some_and(|best| best.0 <= (0, excess)) {
                continue;
            }
            if let Some((strategy, variant)) = style.preference(&pins.strategies, &piece) {
                (choice.strategy, choice.variant) = (strategy, pins.variant.unwrap_or(variant));
            }
            let Ok(words) = self
                .piece_words(index, &choice, style, self.network.is_recurrent())
                .map_err(|error| fault.get_or_insert(error))
            else {
                continue;
            };
            let miss = (words.saturating_sub(room), excess);
            if best.is_none_or(|best| miss < best.0) {
                best = Some((miss, choice, words));
            }
        }
        let fault = || fault.unwrap_or_else(|| error!("no strategy serves this layer").code(Code::ScheduleIllegal));
        best.map(|(_, choice, words)| (choice, words)).ok_or_else(fault)
    }

    /// The largest pieces of a layer that each meet one port, if it is a dense layer at an end of a sliced model.
    fn along_ports(&self, index: usize, graph: &GraphSchedule) -> Sizes {
        let (shape, mut sizes) = (&self.shapes[index], self.shapes[index].whole());
        let ends = [
            (0, Split::Reduction, graph.input_slices.first()),
            (self.shapes.len() - 1, Split::Output, graph.output_slices.last()),
        ];
        for (_, split, slice) in ends.into_iter().filter(|end| end.0 == index && shape.kind == Kind::Dense) {
            sizes[split as usize] = slice.map_or(usize::MAX, |&slice| slice).min(shape.extent(split));
        }
        sizes
    }

    pub fn has_images(&self) -> bool {
        self.shapes.iter().any(|shape| shape.kind.has_window())
    }

    /// Whether all of an event's tensors fit one tile with room to spare.
    pub fn fits_a_tile(&self) -> bool {
        self.network.elements < memory_capacity(&self.platform) / 2
    }

    /// The styles that differ for this model.
    pub fn styles(&self) -> &'static [Style] {
        match (self.has_images(), self.fits_a_tile()) {
            (false, _) if self.shapes.iter().any(|shape| shape.kind == Kind::Forest) => {
                &[Style::Resident, Style::Compact]
            }
            (false, _) if self.network.is_recurrent() => &[Style::Resident, Style::Compact],
            (false, true) => &[Style::Resident],
            (false, false) => &[Style::Resident, Style::Streaming],
            (true, true) => &[Style::Resident, Style::Compact],
            (true, false) => &[Style::Streaming, Style::Resident, Style::Banded],
        }
    }

    /// Shortens the code of a kernel: by moving its last layer out, else by giving that layer shorter blocks or
    /// smaller pieces.
    pub fn repair(&self, design: &mut Design, kernel: usize, attempt: usize) -> Option<()> {
        let inside = design.kernels(&self.shapes)?.iter().positions(|kernels| kernels.contains(&kernel)).collect_vec();
        let movable = inside.iter().skip(1).rfind(|&&layer| {
            // A state moves with its initial value.
            self.pins.layers[layer].fusion.is_none() && self.network.layers[layer - 1].buffer != layer
        });
        if let Some(&layer) = movable {
            design.layers[layer].fusion = Fusion::None;
        } else {
            let layer = self.network.layers[*inside.first()?].buffer;
            let (choice, shape) = (&mut design.layers[layer], &self.shapes[layer]);
            let piece = shape.piece(choice.sizes);
            let (own, variants) = (choice.blocking(&piece).ok()?, choice.strategy.variants(&piece).ok()?);
            let shorter = |other: &Blocking| {
                // The body of a state is long, and takes no steps.
                let is_single =
                    shape.steps > 1 && own.steps == 1 && own.accumulators.is_some() && other.accumulators.is_none();
                (other.steps < own.steps || is_single) && (other.lanes, other.rounds) == (own.lanes, own.rounds)
            };
            match variants.iter().position(shorter) {
                Some(variant) => choice.variant = variant,
                None => {
                    let longest = Split::ALL.into_iter().max_by_key(|&split| choice.sizes[split as usize])? as usize;
                    choice.sizes[longest] = choice.sizes[longest].div_ceil(2);
                }
            }
        }
        self.settle(design);
        (attempt < REPAIRS).then_some(())
    }

    /// A design whose kernels each have at most about `points` of work, and as many layers as then fit.
    pub fn seed(&self, points: usize, style: Style, graph: &GraphSchedule, caution: [f64; 2]) -> Result<Design> {
        let room = (memory_capacity(&self.platform) as f64 / caution[0]) as usize;
        let (mut layers, mut used, mut work, mut code) = (Vec::<Choice>::new(), 0, 0, 0.0);
        for (index, shape) in self.shapes.iter().enumerate() {
            let (mut choice, words) =
                self.fewest_pieces(index, [room, points], self.along_ports(index, graph), style)?;
            let own_code = caution[1]
                * if shape.kind.is_convolution() && style != Style::Compact { CONVOLUTION_CODE } else { LAYER_CODE };
            let (own_work, alone) = (shape.piece(choice.sizes).padded_points(), choice.pieces(shape) == 1);
            (used, work, code) = (used + words, own_work + work, code + own_code);
            if alone && used <= room && (work <= points || !shape.kind.has_weights()) && code <= CODE_CAPACITY.into() {
                choice.fusion = Fusion::Last;
            } else {
                (used, work, code) = (words, own_work, own_code);
            }
            layers.push(choice);
        }
        let mut design = Design { layers, collectors: 0, graph: graph.clone() };
        design.graph.hold_results = style == Style::Banded;
        // A kernel that computes a row at a time cannot drain a link meanwhile.
        design.graph.links = !self.has_images();
        self.settle(&mut design);
        // More ports than the first kernels can read come in through kernels of their own.
        while self.pins.graph.collectors.is_none()
            && self.ports(&design.graph) > 3
            && 2 * design.collectors < self.ports(&design.graph)
            && self.with_plan(&design, |_| Ok(())).is_err()
        {
            design.collectors += 1;
        }
        Ok(design)
    }
}
