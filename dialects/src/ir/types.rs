//! The types of values.

use std::fmt;
use std::sync::Arc;

use super::{Layout, Quant};
use crate::{Result, ensure};

/// The most elements that one tensor may hold, so that no input can ask for unbounded memory.
pub const MAX_ELEMENTS: usize = 1 << 28;

/// The most axes of a tensor. A constant nests one list for each, and the parser bounds nesting.
pub(super) const MAX_RANK: usize = 32;

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Elem {
    F32,
    I1,
    I8,
    U8,
    I16,
    I32,
    I48,
    I64,
    Quant(Quant),
}

impl Elem {
    const ALL: [Elem; 8] = [Self::F32, Self::I1, Self::I8, Self::U8, Self::I16, Self::I32, Self::I48, Self::I64];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::I1 => "i1",
            Self::I8 => "i8",
            Self::U8 => "ui8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I48 => "i48",
            Self::I64 => "i64",
            Self::Quant(quant) => quant.storage().name(),
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|elem| elem.name() == name)
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I1 | Self::I8 | Self::U8 => 1,
            Self::I16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::I48 => 6,
            Self::I64 => 8,
            Self::Quant(quant) => quant.storage().bytes(),
        }
    }

    /// Keeps the bits of an integer that this type has room for.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Self::I1 => value & 1,
            Self::I8 => (value as i8).into(),
            Self::U8 => (value as u8).into(),
            Self::I16 => (value as i16).into(),
            Self::I32 => (value as i32).into(),
            Self::I48 => value << 16 >> 16,
            Self::F32 | Self::I64 => value,
            Self::Quant(quant) => quant.storage().wrap(value),
        }
    }

    /// The plain type that holds its numbers.
    pub fn storage(self) -> Self {
        if let Self::Quant(quant) = self { quant.storage() } else { self }
    }
}

impl fmt::Display for Elem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Quant(quant) = self { quant.fmt(f) } else { f.write_str(self.name()) }
    }
}

/// The number of elements of a shape, or an error past [`MAX_ELEMENTS`].
pub fn element_count(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor of {} axes exceeds the limit of {MAX_RANK}", shape.len());
    // Empty dimensions count as 1 here, so that no stride of an accepted shape can overflow.
    let bound = shape.iter().fold(1usize, |count, &dim| count.saturating_mul(dim.max(1)));
    ensure!(bound <= MAX_ELEMENTS, "a tensor of shape {shape:?} exceeds the limit of {MAX_ELEMENTS} elements");
    Ok(shape.iter().product())
}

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

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(elem) => write!(f, "{elem}"),
            Self::Index => f.write_str("index"),
            Self::Tensor(shape, elem) | Self::Packed(shape, elem, _) => {
                f.write_str("tensor<")?;
                shape.iter().try_for_each(|dim| write!(f, "{dim}x"))?;
                if self.is_packed() { write!(f, "{elem}, {}>", self.layout().attrs()) } else { write!(f, "{elem}>") }
            }
            Self::Vector(lanes, elem) => write!(f, "vector<{lanes}x{elem}>"),
            Self::MemRef(count, elem) => write!(f, "memref<{count}x{elem}>"),
            Self::Dialect(name, elem) => write!(f, "!{name}<{elem}>"),
        }
    }
}
