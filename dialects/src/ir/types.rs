//! The types of values.

use std::sync::Arc;

use super::{Elem, Layout};
use crate::{Result, ensure};

/// A type. Every shape is static.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Scalar(Elem),
    /// The counter of a loop.
    Index,
    Tensor(Arc<[usize]>, Elem),
    /// A tensor with an encoding: it is not simply stored in row-major order. Few ops take one.
    Packed(Arc<[usize]>, Elem, Arc<Layout>),
    Vector(usize, Elem),
    /// A flat array in memory.
    MemRef(usize, Elem),
    /// A dialect's own type, such as `!kernel.stream<f32>`.
    Dialect(Arc<str>, Elem),
}

impl Type {
    pub fn tensor(shape: &[usize], elem: Elem) -> Self {
        Self::Tensor(shape.into(), elem)
    }

    /// A tensor in this layout, which is packed unless the layout is row-major.
    pub fn stored(shape: &[usize], elem: Elem, layout: Layout) -> Result<Self> {
        layout.check(shape)?;
        let plain = layout == Layout::row_major(shape.len());
        Ok(if plain { Self::tensor(shape, elem) } else { Self::Packed(shape.into(), elem, Arc::new(layout)) })
    }

    pub fn is_packed(&self) -> bool {
        matches!(self, Self::Packed(..))
    }

    pub fn layout(&self) -> Layout {
        if let Self::Packed(_, _, layout) = self {
            Layout::clone(layout)
        } else {
            Layout::row_major(self.shape().len())
        }
    }

    /// The type without its encoding.
    pub fn unpacked(&self) -> Self {
        if let Self::Packed(shape, elem, _) = self { Self::Tensor(shape.clone(), *elem) } else { self.clone() }
    }

    /// The dimensions of a tensor. Other types have none.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Tensor(shape, _) | Self::Packed(shape, ..) => shape,
            _ => &[],
        }
    }

    /// The dimensions of a tensor, or an error for a packed one and for any other type.
    pub fn tensor_shape(&self) -> Result<&[usize]> {
        ensure!(!self.is_packed(), "expected a tensor in row-major order, found {self}");
        ensure!(matches!(self, Self::Tensor(..)), "expected a tensor, found {self}");
        Ok(self.shape())
    }

    #[inline]
    pub fn elem(&self) -> Elem {
        match self {
            Self::Index => Elem::I32,
            Self::Scalar(elem)
            | Self::Tensor(_, elem)
            | Self::Packed(_, elem, _)
            | Self::Vector(_, elem)
            | Self::MemRef(_, elem)
            | Self::Dialect(_, elem) => *elem,
        }
    }

    /// How many numbers a value of this type holds.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Vector(count, _) | Self::MemRef(count, _) => *count,
            _ => self.shape().iter().fold(1, |count, &dim| dim.saturating_mul(count)),
        }
    }
}

/// The shape of a tensor of `f32`.
pub fn float_shape(ty: &Type) -> Result<&[usize]> {
    ensure!(ty.elem() == Elem::F32, "expected f32 elements, found {ty}");
    ty.tensor_shape()
}
