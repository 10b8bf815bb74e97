//! Seeds for models with products of two activations, such as attention: pipelines through which rows flow past a
//! resident operand, with each stage given the tiles that it needs to keep a common pace.

use gaia_dialects::sched::GraphSchedule;
use gaia_passes::plan::Layer;
use itertools::{Itertools, iproduct};

use super::design::{Choice, Design, Fusion};
use super::problem::Problem;
use super::seed::{Style, piece_sizes};
use crate::device::{LANES, STREAM_PORTS};
use crate::strategy::{Blocking, Kind, Shape, Sizes, Split};

/// Each pace that is tried is this much slower than the one before.
const SLOWER: f64 = 1.15;
/// The layers whose code fits one kernel when their rows are unrolled.
const LAYERS_IN_A_KERNEL: usize = 3;
/// A row must be unrolled for its reads to overlap its arithmetic.
const UNROLL: usize = 760;
const ROWS: [Split; 2] = [Split::Batch, Split::Column];

/// The cycles and the words that a kernel may take.
type Limits = (f64, usize);

fn is_product(layer: &Layer) -> bool {
    layer.start().is_some() && matches!(layer.inputs(), [a, b] if !a.is_constant() && !b.is_constant())
}

/// Whether a layer combines each row into one value.
fn folds_rows(layer: &Layer, shape: &Shape) -> bool {
    shape.kind == Kind::Reduction && layer.nest.parallel.last().is_none_or(|&extent| extent == 1)
}

impl Problem<'_> {
    /// The fastest pipeline that fits a budget of tiles, if each kernel's layers may take `room` words. There is none
    /// for a model with no such product.
    pub fn fastest_pipeline(&self, max_tiles: usize, room: usize) -> Option<Design> {
        let layers = &self.network.layers;
        let suits =
            !self.has_images() && !self.network.is_recurrent() && layers.iter().all(|layer| layer.ensemble.is_none());
        let product = layers.iter().position(is_product).filter(|_| suits)?;
        // Along these axes both operands vary, so the work falls into sets that share nothing.
        let sets = ROWS.map(|split| {
            let paired = |axis| layers[product].inputs().iter().all(|operand| operand.varies_along(axis));
            let extent = self.shapes[product].extent(split);
            let everywhere = self.shapes.iter().all(|shape| shape.extent(split) == extent);
            if everywhere && self.shapes[product].axis(split).is_some_and(paired) { extent } else { 1 }
        });
        let cuts = iproduct!(1..=sets[0], 1..=sets[1])
            .filter(|&(outer, inner)| sets[0] % outer == 0 && sets[1] % inner == 0 && (inner == 1 || outer == sets[0]));
        let cuts = cuts
            .map(<[usize; 2]>::from)
            .filter(|[outer, inner]| outer * inner * self.port_sizes.len() <= self.max_ports);
        cuts.collect_vec().into_iter().rev().find_map(|cut| {
            let copies = cut[0] * cut[1];
            let mut input_slices = self.port_sizes.iter().map(|size| size.div_ceil(copies)).collect_vec();
            let output_slices = input_slices.split_off(self.network.inputs.len());
            let graph = GraphSchedule {
                input_slices,
                output_slices,
                turns: sets[0] * sets[1] / copies,
                recycle: true,
                links: false,
                unroll: UNROLL,
                skip_masked: self.network.masks.hide_work(),
                ..GraphSchedule::default()
            };
            let whole = self.shapes.iter().map(Shape::padded_points).sum::<usize>() as f64 * LANES as f64;
            let paces = std::iter::successors(Some(self.wire_cycles(&graph) * SLOWER), |pace| Some(pace * SLOWER));
            let paces = paces.enumerate().take_while(|&(tried, pace)| tried == 0 || pace < whole);
            let designs = paces.filter_map(|(_, pace)| self.pipeline(cut, &graph, (pace, room)));
            designs.flat_map(|design| self.gathered(design)).find(|design| self.tiles(design) <= max_tiles)
        })
    }

    fn pipeline(&self, cut: [usize; 2], graph: &GraphSchedule, limits: Limits) -> Option<Design> {
        let ((pace, room), count) = (limits, self.shapes.len());
        let mut stages: Vec<_> = (0..count).map(|layer| self.stage(layer, cut, limits, None)).collect::<Option<_>>()?;
        for (layer, user) in (0..count).filter_map(|layer| Some((layer, self.resident_in(layer)?))) {
            stages[layer] = self.stage(layer, cut, limits, Some(stages[user].0.sizes[Split::Output as usize]))?;
            // Each piece hears all that its port sends, and no row can pass meanwhile.
            stages[layer].1 += (self.shapes[layer].points() / cut[0] / cut[1]) as f64;
        }
        let (mut cycles, mut words, mut sharing) = (0.0, 0, 0);
        for layer in 0..count {
            let (choice, own_cycles, own_words) = stages[layer];
            let alike =
                |before: usize| stages[before].0.pieces(&self.shapes[before]) == choice.pieces(&self.shapes[layer]);
            let fits = cycles + own_cycles <= pace && words + own_words <= room && sharing < LAYERS_IN_A_KERNEL;
            let joins = fits && layer.checked_sub(1).is_some_and(alike);
            if joins {
                stages[layer].0.fusion = Fusion::Piecewise;
            } else {
                (cycles, words, sharing) = (0.0, 0, 0);
            }
            (cycles, words, sharing) = (cycles + own_cycles, words + own_words, sharing + 1);
        }
        let mut design =
            Design { layers: stages.iter().map(|stage| stage.0).collect(), collectors: 0, graph: graph.clone() };
        self.settle(&mut design);
        Some(design)
    }

    /// A design with enough gatherers for each last piece to have a stream, then with one, where the pieces relay.
    fn gathered(&self, design: Design) -> impl Iterator<Item = Design> {
        let last = design.layers.last().zip(self.shapes.last());
        let sources = last.map_or(1, |(choice, shape)| choice.pieces_along(shape, Split::Output));
        let enough = if sources > STREAM_PORTS { sources.div_ceil(STREAM_PORTS) } else { 0 };
        [enough, enough.min(1)].into_iter().dedup().map(move |gatherers| {
            let mut design = design.clone();
            design.graph.gatherers = gatherers;
            self.settle(&mut design);
            design
        })
    }

    /// The product whose outputs a layer holds the columns for, if it only prepares them.
    fn resident_in(&self, index: usize) -> Option<usize> {
        let (layers, shape) = (&self.network.layers, &self.shapes[index]);
        let uses = |&user: &usize| {
            let (other, first) = (&self.shapes[user], layers[index].first);
            let reads = layers[user].inputs().iter().any(|operand| {
                operand.data.element(0) == Some(first)
                    && other.axis(Split::Output).is_some_and(|axis| operand.varies_along(axis))
            });
            is_product(&layers[user]) && reads && other.extent(Split::Output) == shape.extent(Split::Output)
        };
        (index + 1..layers.len()).find(uses).filter(|_| shape.kind == Kind::Elementwise)
    }

    /// The fewest pieces of a layer that fit and keep the pace, else the fastest. Also a piece's cycles and words.
    fn stage(
        &self,
        index: usize,
        cut: [usize; 2],
        limits: Limits,
        outputs: Option<usize>,
    ) -> Option<(Choice, f64, usize)> {
        let (layer, shape, (pace, room)) = (&self.network.layers[index], &self.shapes[index], limits);
        let sizes = match outputs {
            Some(size) => vec![size],
            None if folds_rows(layer, shape) => vec![shape.extent(Split::Output)],
            None => piece_sizes(shape, Split::Output),
        };
        let mut fastest = None;
        for size in sizes {
            let mut sizes = shape.whole();
            ROWS.iter().zip(cut).for_each(|(&split, parts)| sizes[split as usize] /= parts);
            sizes[Split::Output as usize] = size;
            let choice = self.row_by_row(index, sizes)?;
            let words = self.piece_words(index, &choice, Style::Resident, true).ok()?;
            let cycles = self.cycles(index, &shape.piece(choice.sizes));
            fastest = Some((choice, cycles, words));
            if words <= room && cycles <= pace {
                break;
            }
        }
        fastest
    }

    fn cycles(&self, index: usize, piece: &Shape) -> f64 {
        let (layer, results) = (&self.network.layers[index], piece.extents[..piece.parallel].iter().product::<usize>());
        let (depth, cost) = (piece.points() / results, self.costs[index]);
        if folds_rows(layer, piece) {
            return results as f64 * cost.row(1, depth.div_ceil(piece.width), true);
        }
        let outputs = piece.extent(Split::Output);
        // A mask may hide nothing of one piece of a row.
        let is_whole = outputs == self.shapes[index].extent(Split::Output);
        let share = if is_whole { self.network.masks.visible_share(index, layer, piece.width) } else { 1.0 };
        share * (results / outputs) as f64 * cost.row(outputs.div_ceil(piece.width), depth, false)
    }

    /// The variant that finishes a row before it waits for the next, in blocks no larger than a mask can hide.
    fn row_by_row(&self, index: usize, sizes: Sizes) -> Option<Choice> {
        let (shape, pins) = (&self.shapes[index], &self.pins.layers[index]);
        let (piece, folds) = (shape.piece(sizes), folds_rows(&self.network.layers[index], shape));
        let lanes = piece.axis(if folds { Split::Reduction } else { Split::Output });
        let paired = !folds && piece.kind != Kind::Elementwise && piece.extent(Split::Output) > piece.width;
        let rank = |blocking: &Blocking| {
            let accumulators = blocking.accumulators == lanes.filter(|_| paired).map(|axis| (axis, 2));
            (blocking.lanes != lanes, blocking.rounds.is_some(), !accumulators, folds && blocking.steps > 1)
        };
        let variants = pins.strategies.iter().flat_map(|&strategy| {
            let blockings = strategy.variants(&piece).unwrap_or_default().into_iter().enumerate();
            blockings.map(move |(variant, blocking)| (strategy, variant, blocking))
        });
        let (strategy, variant, _) = variants.min_by_key(|found| rank(&found.2))?;
        let mut choice = Choice { strategy, variant, sizes, fusion: Fusion::None };
        pins.enforce(&mut choice, shape);
        Some(choice)
    }
}
