//! What a nest is, as far as strategies care.

use std::fmt;
use std::sync::Arc;

use gaia_dialects::ir::Elem;
use gaia_dialects::sched::forest::{Method, ROWS, TREES};
use gaia_passes::forest::Ensemble;
use gaia_passes::plan::{Layer, Sum, samples_per_cell};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::device::LANES;

/// The kinds of layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A product with a constant matrix.
    Dense,
    /// A convolution.
    Conv,
    /// A convolution in which each output channel reads one input channel.
    Depthwise,
    /// A window that slides, with no weights.
    Pool,
    /// A tree ensemble.
    Forest,
    /// Any other nest with a reduction.
    Reduction,
    /// A nest without one.
    Elementwise,
}

impl Kind {
    /// Whether the options that force strategies and splits apply to it.
    pub fn has_weights(self) -> bool {
        matches!(self, Self::Dense | Self::Conv | Self::Depthwise | Self::Forest)
    }

    /// Whether a window slides over an image.
    pub fn has_window(self) -> bool {
        self.is_convolution() || self == Self::Pool
    }

    /// The ways in which such a layer can be split, if it has the axis.
    pub fn splits(self) -> &'static [Split] {
        match self {
            Self::Forest => &[Split::Batch, Split::Output],
            Self::Depthwise | Self::Pool | Self::Elementwise => &[Split::Batch, Split::Column, Split::Output],
            Self::Dense | Self::Conv | Self::Reduction => &Split::ALL,
        }
    }

    pub fn is_convolution(self) -> bool {
        matches!(self, Self::Conv | Self::Depthwise)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The ways to deal a layer out to kernels, from the outermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// The rows of a batch or of an image.
    Batch,
    /// The columns of an image.
    Column,
    /// Outputs, output channels, or the trees of a forest.
    Output,
    /// The inputs of a dense layer, or the input channels of a convolution.
    Reduction,
}

/// The size of a piece along each kind of split.
pub type Sizes = [usize; Split::ALL.len()];

impl Split {
    pub const ALL: [Self; 4] = [Self::Batch, Self::Column, Self::Output, Self::Reduction];

    /// Its name in reports, for a layer of some kind.
    pub fn mode(self, kind: Kind) -> &'static str {
        match self {
            Self::Batch if kind.has_window() => "spatial_split",
            Self::Output if kind == Kind::Forest => "forest_split",
            _ => ["batch_split", "column_split", "output_split", "reduction_split"][self as usize],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub kind: Kind,
    /// The parallel axes, then the reduction's.
    pub extents: Vec<usize>,
    pub parallel: usize,
    /// The steps of a recurrence, which run in turn whatever the strategy. `extents` are those of one step.
    pub steps: usize,
    /// The axis that each kind of split cuts.
    axes: [Option<usize>; Split::ALL.len()],
    /// Whether the steps of the reduction may be regrouped.
    pub regroupable: bool,
    /// Whether they may lie in lanes, which are combined at the end.
    pub folds: bool,
    /// Whether its accumulators hold floats, which are slow to take their next term.
    pub floats: bool,
    /// A block takes this many times the usual steps: one instruction takes 16 samples of 8 bits.
    pub depth: usize,
    /// Whether one instruction works on two accumulators, as it does for most integers.
    pub takes_pairs: bool,
    /// The lanes that a vector may use.
    pub width: usize,
    pub(super) forest: Option<Arc<Facts>>,
}

/// The axes of a convolution's nest, which are batch, row, column and output channel, then row and column of the
/// window and input channel. A pool has the first six.
const IMAGE_AXES: usize = 4;
const INPUT_CHANNEL: usize = 6;
/// A step down a tree takes about as long as this many multiply-adds.
const LEVEL_POINTS: usize = 32;

impl Shape {
    pub fn of(layer: &Layer, width: usize) -> Self {
        let (mut extents, parallel) = (layer.nest.extents(), layer.nest.parallel.len());
        let steps =
            extents[..parallel].first_mut().filter(|_| layer.recurrent).map_or(1, |time| std::mem::replace(time, 1));
        // The input, and the axis along which only the weights vary.
        let weighted = match layer.inputs() {
            [a, b] if a.is_constant() != b.is_constant() => {
                let (x, weights) = if b.is_constant() { (a, b) } else { (b, a) };
                Some((x, (0..parallel).rfind(|&axis| weights.varies_along(axis) && !x.varies_along(axis))))
            }
            _ => None,
        };
        let slides = |map: &gaia_dialects::ir::AffineMap| {
            map.results
                .iter()
                .any(|index| index.coefficients.iter().filter(|&&coefficient| coefficient != 0).count() > 1)
        };
        let kind = match (weighted, layer.nest.reduction.len()) {
            _ if layer.ensemble.is_some() => Kind::Forest,
            (_, 0) => Kind::Elementwise,
            (Some((_, Some(_))), 1) => Kind::Dense,
            (Some((x, _)), 3) if parallel == IMAGE_AXES => {
                if x.varies_along(IMAGE_AXES - 1) && extents[INPUT_CHANNEL] == 1 { Kind::Depthwise } else { Kind::Conv }
            }
            (None, 2) if parallel == IMAGE_AXES && layer.nest.maps.iter().any(slides) => Kind::Pool,
            _ => Kind::Reduction,
        };
        let (long, regroupable) = (|axis: &usize| extents[*axis] > 1, layer.combiner.is_some());
        let axes = match kind {
            Kind::Forest => [Some(ROWS), None, Some(TREES), None],
            Kind::Conv | Kind::Depthwise | Kind::Pool => {
                [Some(1), Some(2), Some(3), regroupable.then_some(INPUT_CHANNEL)]
            }
            _ => {
                let output =
                    weighted.filter(|_| kind == Kind::Dense).and_then(|found| found.1).or((0..parallel).rfind(long));
                let mut others = (0..parallel).filter(|&axis| Some(axis) != output).filter(long);
                [others.next(), others.next(), output, (parallel..extents.len()).find(long).filter(|_| regroupable)]
            }
        };
        let axes = Split::ALL.map(|split| axes[split as usize].filter(|_| kind.splits().contains(&split)));
        let forest = layer.ensemble.as_ref().map(|ensemble| Arc::new(Facts::of(ensemble)));
        // Any number of trees will do for a piece.
        let width = if forest.is_some() { 1 } else { width };
        let (folds, floats) = (regroupable && layer.sum.is_none_or(Sum::folds), layer.running_type() == Elem::F32);
        let samples = layer.sum.and_then(|sum| sum.packed).map(|(data, _)| layer.operands()[data].elem);
        let depth = samples.map_or(1, |elem| samples_per_cell(elem) / LANES);
        let takes_pairs = layer.takes_pairs();
        Self { kind, extents, parallel, steps, axes, regroupable, folds, floats, depth, takes_pairs, width, forest }
    }

    pub fn axis(&self, split: Split) -> Option<usize> {
        self.axes[split as usize]
    }

    /// The length of the axis that a split cuts; 1 if there is none.
    pub fn extent(&self, split: Split) -> usize {
        self.axis(split).map_or(1, |axis| self.extents[axis])
    }

    /// The sizes of a single piece.
    pub fn whole(&self) -> Sizes {
        Split::ALL.map(|split| self.extent(split))
    }

    /// The shape of the largest piece.
    pub fn piece(&self, sizes: Sizes) -> Self {
        let mut piece = self.clone();
        for (axis, size) in self.axes.into_iter().zip(sizes) {
            if let Some(axis) = axis {
                piece.extents[axis] = size.min(self.extents[axis]);
            }
        }
        piece
    }

    /// The accumulators of a block that has more than two, or the pairs of them.
    pub fn large_block(&self) -> usize {
        if self.takes_pairs { 4 } else { 3 }
    }

    /// The points of the window of a convolution or pool.
    pub fn window(&self) -> usize {
        self.extents.iter().skip(IMAGE_AXES).take(2).product()
    }

    /// What limits the layer, in words for a report.
    pub fn class(&self) -> &'static str {
        let (outputs, depth) = (self.extent(Split::Output), self.extent(Split::Reduction));
        match self.kind {
            Kind::Elementwise => "elementwise",
            Kind::Forest if self.forest.as_ref().is_some_and(|facts| facts.oblivious) => "oblivious_trees",
            Kind::Forest => "trees",
            Kind::Pool => "pooling",
            Kind::Depthwise => "depthwise",
            Kind::Conv if self.window() == 1 => "pointwise",
            Kind::Conv if self.extent(Split::Batch) * self.extent(Split::Column) <= 4 => "small_image",
            Kind::Conv if outputs >= self.width => "channel_rich",
            Kind::Conv if self.window() >= 25 => "large_window",
            Kind::Conv => "few_channels",
            _ if self.points() <= 16 * self.width => "latency_bound",
            _ if outputs < self.width && depth > outputs => "few_outputs",
            _ if depth >= 4 * outputs => "reduction_heavy",
            _ if outputs >= 4 * depth => "output_heavy",
            _ => "balanced",
        }
    }

    /// Its work, in multiply-adds or what takes as long.
    pub fn points(&self) -> usize {
        match &self.forest {
            Some(facts) => (self.extents[ROWS] * self.extents[TREES]).saturating_mul(LEVEL_POINTS * facts.depth.max(1)),
            None => self.steps * self.extents.iter().product::<usize>(),
        }
    }

    /// The split whose pieces add up their results.
    pub fn summed(&self) -> Split {
        if self.kind == Kind::Forest { Split::Output } else { Split::Reduction }
    }

    /// The sizes of pieces that are worth trying along a split, from the whole axis down. They keep vectors whole.
    pub fn piece_sizes(&self, split: Split) -> Vec<usize> {
        let extent = self.extent(split);
        let unit = match split {
            Split::Output => self.width,
            Split::Reduction => self.width * self.depth,
            Split::Batch | Split::Column => 1,
        };
        let counts = std::iter::successors(Some(1usize), |count| Some(count + 1 + count / 8));
        let counts = counts.take_while(|&count| count < 2 * extent.div_ceil(unit));
        let sizes = counts.map(|count| extent.div_ceil(count).next_multiple_of(unit).min(extent));
        if self.kind == Kind::Forest && split == Split::Output {
            // Trees are taken 4 or 16 at a time.
            let whole_groups = |size: usize| [1, 4, 16].map(|group| size.next_multiple_of(group).min(extent));
            return sizes.flat_map(whole_groups).sorted().rev().dedup().collect();
        }
        // With pixels in lanes, a few channels are enough for a kernel.
        let narrow = [8, 4, 3, 2, 1].into_iter().filter(|&size| self.kind.is_convolution() && size < unit.min(extent));
        sizes.chain(narrow).dedup().collect()
    }

    pub fn reduction_axes(&self) -> std::ops::Range<usize> {
        self.parallel..self.extents.len()
    }

    /// The outermost axis that has more than one point, along which data arrives.
    pub fn streaming_axis(&self) -> Option<usize> {
        let reduces_all = self.extents[..self.parallel].iter().filter(|&&extent| extent > 1).count() <= 1;
        let reduction = self.reduction_axes().find(|&axis| self.extents[axis] > 1);
        let is_image = self.kind.has_window();
        let rows = self.axis(Split::Batch).filter(|&axis| is_image && self.extents[axis] > 1);
        rows.or(reduction.filter(|_| reduces_all && !self.kind.is_convolution()))
            .or((0..self.parallel).find(|&axis| self.extents[axis] > 1))
    }
}

/// What strategies and reports need to know about a forest.
#[derive(Debug)]
pub struct Facts {
    pub obstacles: [Option<String>; Method::ALL.len()],
    pub depth: usize,
    pub oblivious: bool,
}

impl Facts {
    pub fn of(ensemble: &Ensemble) -> Self {
        let obstacles = Method::ALL.map(|method| ensemble.obstacle(method));
        Self { obstacles, depth: ensemble.forest.depth(), oblivious: ensemble.forest.is_oblivious() }
    }
}
