//! What a nest is, as far as strategies care.

use std::fmt;

use gaia_passes::plan::{Data, Layer, Operand};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A product with a constant matrix.
    Dense,
    /// Any other nest with a reduction.
    Reduction,
    Elementwise,
}

impl Kind {
    /// Whether the options that force strategies and splits apply to it.
    pub fn has_weights(self) -> bool {
        self == Self::Dense
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The ways to deal a layer out to kernels, from the outermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Batch,
    Output,
    Reduction,
}

impl Split {
    pub const ALL: [Self; 3] = [Self::Batch, Self::Output, Self::Reduction];

    /// The value of `multi-tile` that asks for it.
    pub fn mode(self) -> &'static str {
        ["batch_split", "output_split", "reduction_split"][self as usize]
    }

    /// The option that sets the size of its pieces.
    pub fn option(self) -> &'static str {
        ["tile-batch", "tile-output", "tile-input"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub kind: Kind,
    /// The parallel axes, then the reduction's.
    pub extents: Vec<usize>,
    pub parallel: usize,
    /// The axis that each kind of split cuts.
    axes: [Option<usize>; 3],
    /// Whether the steps of the reduction may be regrouped.
    pub regroupable: bool,
    /// The lanes that a vector may use.
    pub width: usize,
}

impl Shape {
    pub fn of(layer: &Layer, width: usize) -> Self {
        let (extents, parallel) = (layer.nest.extents(), layer.nest.parallel.len());
        let is_constant = |operand: &Operand| matches!(operand.data, Data::Constant(_));
        let dense_axis = match layer.inputs() {
            [a, b] if layer.nest.reduction.len() == 1 && is_constant(a) != is_constant(b) => {
                let (x, weights) = if is_constant(b) { (a, b) } else { (b, a) };
                (0..parallel).rfind(|&axis| weights.varies_along(axis) && !x.varies_along(axis))
            }
            _ => None,
        };
        let kind = match dense_axis {
            Some(_) => Kind::Dense,
            None if layer.nest.reduction.is_empty() => Kind::Elementwise,
            None => Kind::Reduction,
        };
        let long = |axis: &usize| extents[*axis] > 1;
        let output = dense_axis.or((0..parallel).rfind(long));
        let batch = (0..parallel).filter(|&axis| Some(axis) != output).find(long);
        let regroupable = layer.combiner.is_some();
        let reduction = (parallel..extents.len()).find(long).filter(|_| regroupable);
        Self { kind, extents, parallel, axes: [batch, output, reduction], regroupable, width }
    }

    pub fn axis(&self, split: Split) -> Option<usize> {
        self.axes[split as usize]
    }

    /// The length of the axis that a split cuts; 1 if there is none.
    pub fn extent(&self, split: Split) -> usize {
        self.axis(split).map_or(1, |axis| self.extents[axis])
    }

    /// The shape of the largest piece, given each split's piece size.
    pub fn piece(&self, sizes: [usize; 3]) -> Self {
        let mut piece = self.clone();
        for (axis, size) in self.axes.into_iter().zip(sizes) {
            if let Some(axis) = axis {
                piece.extents[axis] = size.min(self.extents[axis]);
            }
        }
        piece
    }

    /// What limits the layer, in words for a report.
    pub fn class(&self) -> &'static str {
        let (outputs, depth) = (self.extent(Split::Output), self.extent(Split::Reduction));
        match self.kind {
            Kind::Elementwise => "elementwise",
            _ if self.points() <= 16 * self.width => "latency_bound",
            _ if outputs < self.width && depth > outputs => "few_outputs",
            _ if depth >= 4 * outputs => "reduction_heavy",
            _ if outputs >= 4 * depth => "output_heavy",
            _ => "balanced",
        }
    }

    pub fn points(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn reduction_axes(&self) -> std::ops::Range<usize> {
        self.parallel..self.extents.len()
    }
}
