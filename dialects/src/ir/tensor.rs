//! Constant tensors: cheap to clone, hashed once, equal when their bits are.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHasher;

use super::shape::{self, offsets};
use super::{Elem, Type, element_count};
use crate::{Result, bail, ensure};

/// The elements of a tensor, in row-major order.
#[derive(Debug)]
pub enum Data {
    Float(Vec<f32>),
    Int(Vec<i64>),
}

#[derive(Debug)]
struct Storage {
    data: Data,
    hash: OnceLock<u64>,
}

///
/// ```
/// let matrix = gaia_dialects::ir::Tensor::from_floats(&[2, 2], vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(matrix.transposed(&[1, 0])?.floats()?, [1.0, 3.0, 2.0, 4.0]);
/// assert_eq!(matrix.sliced(0, 1, 1)?.ty().to_string(), "tensor<1x2xf32>");
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    shape: Arc<[usize]>,
    elem: Elem,
    storage: Arc<Storage>,
}

impl Tensor {
    fn new(shape: &[usize], elem: Elem, data: Data) -> Result<Self> {
        let found = match &data {
            Data::Float(values) => values.len(),
            Data::Int(values) => values.len(),
        };
        let expected = element_count(shape)?;
        ensure!(found == expected, "shape {shape:?} needs {expected} elements, found {found}");
        let storage = Arc::new(Storage { data, hash: OnceLock::new() });
        Ok(Self { shape: shape.into(), elem, storage })
    }

    pub fn from_floats(shape: &[usize], values: Vec<f32>) -> Result<Self> {
        Self::new(shape, Elem::F32, Data::Float(values))
    }

    /// Values are wrapped to the width of `elem`.
    pub fn from_ints(shape: &[usize], elem: Elem, mut values: Vec<i64>) -> Result<Self> {
        ensure!(elem != Elem::F32, "expected an integer type, found {elem}");
        values.iter_mut().for_each(|value| *value = elem.wrap(*value));
        Self::new(shape, elem, Data::Int(values))
    }

    /// A list of f32 or i32, from their bits.
    pub fn from_words(words: &[u32], elem: Elem) -> Result<Self> {
        match elem {
            Elem::F32 => Self::from_floats(&[words.len()], words.iter().copied().map(f32::from_bits).collect()),
            _ => Self::from_ints(&[words.len()], elem, words.iter().copied().map(i64::from).collect()),
        }
    }

    pub fn splat(shape: &[usize], value: f32) -> Result<Self> {
        Self::from_floats(shape, vec![value; element_count(shape)?])
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn elem(&self) -> Elem {
        self.elem
    }

    pub fn ty(&self) -> Type {
        Type::Tensor(self.shape.clone(), self.elem)
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn data(&self) -> &Data {
        &self.storage.data
    }

    pub fn floats(&self) -> Result<&[f32]> {
        match self.data() {
            Data::Float(values) => Ok(values),
            Data::Int(_) => bail!("expected f32 elements, found {}", self.ty()),
        }
    }

    pub fn ints(&self) -> Result<&[i64]> {
        match self.data() {
            Data::Int(values) => Ok(values),
            Data::Float(_) => bail!("expected integer elements, found {}", self.ty()),
        }
    }

    /// Each element's bit pattern.
    pub fn bits(&self) -> impl Iterator<Item = u64> + Clone + '_ {
        (0..self.count()).map(|index| self.bits_at(index))
    }

    pub fn bits_at(&self, position: usize) -> u64 {
        match self.data() {
            Data::Float(values) => values[position].to_bits().into(),
            Data::Int(values) => values[position] as u64,
        }
    }

    /// The same elements under another shape, without a copy.
    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        ensure!(element_count(shape)? == self.count(), "cannot reshape {:?} to {shape:?}", self.shape);
        Ok(Self { shape: shape.into(), ..self.clone() })
    }

    /// A tensor of the elements at these row-major positions.
    pub fn gather(&self, shape: &[usize], positions: impl Iterator<Item = usize>) -> Result<Self> {
        fn pick<T: Copy>(values: &[T], positions: impl Iterator<Item = usize>) -> Result<Vec<T>> {
            let picked = positions.map(|at| values.get(at).copied()).collect::<Option<_>>();
            picked.ok_or_else(|| crate::error!("an index lies outside its tensor"))
        }
        element_count(shape)?;
        let data = match self.data() {
            Data::Float(values) => Data::Float(pick(values, positions)?),
            Data::Int(values) => Data::Int(pick(values, positions)?),
        };
        Self::new(shape, self.elem, data)
    }

    pub fn broadcast(&self, to: &[usize]) -> Result<Self> {
        if self.shape() == to {
            return Ok(self.clone());
        }
        element_count(to)?;
        self.gather(to, offsets(to, &shape::broadcast_strides(&self.shape, to)?))
    }

    pub fn transposed(&self, perm: &[usize]) -> Result<Self> {
        let to = shape::permute(&self.shape, perm)?;
        self.gather(&to, offsets(&to, &shape::permute(&shape::strides(&self.shape), perm)?))
    }

    /// The elements `start..start + size` of one axis.
    pub fn sliced(&self, axis: usize, start: usize, size: usize) -> Result<Self> {
        let to = shape::slice(&self.shape, axis, start, size)?;
        let strides = shape::strides(&self.shape);
        self.gather(&to, offsets(&to, &strides).map(|at| at + start * strides[axis]))
    }

    pub fn concat(parts: &[Tensor], axis: usize) -> Result<Self> {
        fn join<T: Copy>(parts: &[&[T]], rows: usize) -> Vec<T> {
            let row = |row| parts.iter().flat_map(move |part| &part[row * (part.len() / rows)..][..part.len() / rows]);
            (0..rows).flat_map(row).copied().collect()
        }
        let to = shape::concat(parts.iter().map(Tensor::shape), axis)?;
        let (elem, rows) = (parts[0].elem, to[..axis].iter().product());
        let data = match elem {
            Elem::F32 => Data::Float(join(&parts.iter().map(Tensor::floats).collect::<Result<Vec<_>>>()?, rows)),
            _ => Data::Int(join(&parts.iter().map(Tensor::ints).collect::<Result<Vec<_>>>()?, rows)),
        };
        Self::new(&to, elem, data)
    }

    fn content_hash(&self) -> u64 {
        *self.storage.hash.get_or_init(|| {
            let mut hasher = FxHasher::default();
            self.bits().for_each(|bits| hasher.write_u64(bits));
            hasher.finish()
        })
    }
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        let same_bits = || self.content_hash() == other.content_hash() && self.bits().eq(other.bits());
        self.shape == other.shape
            && self.elem == other.elem
            && (Arc::ptr_eq(&self.storage, &other.storage) || same_bits())
    }
}

impl Eq for Tensor {}

impl Hash for Tensor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.shape, self.elem, self.content_hash()).hash(state);
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
