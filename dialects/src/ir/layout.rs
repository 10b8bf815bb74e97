//! The encoding of a tensor type: how its elements are stored.
//!
//! ```text
//! tensor<1x4x8x6xf32, {order = [0, 2, 3, 1]}>
//! tensor<1x4x8x6xf32, {high = [0, 0, 1, 1], low = [0, 0, 1, 1], order = [0, 2, 3, 1], value = 0.0 : f32}>
//! ```
//!
//! The shape stays the logical one, and every `axis` attribute counts logical axes. A tensor with an encoding is
//! *packed*; one without is stored in row-major order. A model's arguments and results are never packed.
//!
//! - **`order`.** The logical axes, outermost first. A number past the last axis is a stored axis of size 1, so under
//!   `[0, 2, 3, 1]` a sequence `[N, C, L]` is stored as `[N, L, 1, C]`.
//! - **`low`, `high`, `value`.** A border before and after each logical axis, and what it holds.
//!
//! The two types above are stored as `1x8x6x4` and `1x10x8x4`. Padding channels to whole vectors is not part of a
//! layout: the schedule decides it.

use itertools::Itertools;

use super::shape::MAX_RANK;
use super::{FloatBits, element_count, shape};
use crate::{Result, ensure};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Layout {
    /// The logical axes, outermost first. One past the tensor's last stands for a stored axis of size 1.
    pub order: Vec<usize>,
    pub border: Option<Border>,
}

/// Elements that are stored around the tensor's own, before and after each logical axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Border {
    pub low: Vec<usize>,
    pub high: Vec<usize>,
    pub value: FloatBits,
}

impl From<Vec<usize>> for Layout {
    fn from(order: Vec<usize>) -> Self {
        Self { order, border: None }
    }
}

impl Layout {
    /// That of a tensor without an encoding.
    pub fn row_major(rank: usize) -> Self {
        (0..rank).collect_vec().into()
    }

    /// `[batch, channels, spatial...]` pixel by pixel. A sequence is stored as an image of width 1.
    pub fn channels_last(rank: usize) -> Self {
        std::iter::once(0).chain(2..rank.max(4)).chain([1]).collect_vec().into()
    }

    pub fn check(&self, shape: &[usize]) -> Result<()> {
        let (order, rank) = (&self.order, shape.len());
        let complete = (rank..=MAX_RANK).contains(&order.len()) && shape::permute(order, order).is_ok();
        ensure!(complete, "{order:?} is not an order of {rank} axes");
        let Some(Border { low, high, .. }) = &self.border else { return Ok(()) };
        ensure!(low.len() == rank && high.len() == rank, "expected borders for {rank} axes");
        element_count(&(0..rank).map(|axis| low[axis] + shape[axis] + high[axis]).collect_vec()).map(drop)
    }

    /// An item for each stored axis, from one for each logical axis.
    pub fn arrange(&self, items: &[usize], missing: usize) -> Vec<usize> {
        self.order.iter().map(|&axis| items.get(axis).copied().unwrap_or(missing)).collect()
    }

    /// The shape in memory, without the border.
    pub fn stored_shape(&self, shape: &[usize]) -> Vec<usize> {
        self.arrange(shape, 1)
    }

    /// The order of the axes that are longer than 1. Between layouts that agree in it, no element moves.
    pub fn effective_order(&self, shape: &[usize]) -> Vec<usize> {
        self.order.iter().copied().filter(|&axis| shape.get(axis).is_some_and(|&size| size != 1)).collect()
    }
}
