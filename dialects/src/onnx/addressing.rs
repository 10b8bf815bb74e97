//! Which elements the indices of a gather or a scatter name, and how `nn` ops find those that are computed.

use super::lowering::Nn;
use super::numbers::{self, checked_count, numbers, wrap_index};
use super::take::{MAX_POSITIONS, too_many_positions};
use crate::ir::{Attrs, Op, Tensor, Value, shape};
use crate::{Result, attrs, ensure, error, nn};

/// An operator's tensors, under shapes of one rank in which a single axis is indexed.
pub struct Addressing {
    pub data: Vec<usize>,
    pub axis: usize,
    /// The shape of the named elements.
    pub named: Vec<usize>,
    /// The same as the operator has it: that of a gather's result, or of a scatter's updates.
    pub stated: Vec<usize>,
    /// The shape of the tuples of indices, which broadcasts to `named`.
    tuples: Vec<usize>,
    /// For each index of a tuple, the operator's own axis and its size. `axis` stands for them together.
    indexed: Vec<(usize, usize)>,
}

pub fn checked_positions(shape: &[usize]) -> Result<usize> {
    checked_count(shape).and_then(|count| if count > MAX_POSITIONS { Err(too_many_positions()) } else { Ok(count) })
}

fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

impl Addressing {
    /// As in Gather: each index names a whole entry of the axis.
    pub fn entries(shape: &[usize], indices: &[usize], axis: usize) -> Result<Self> {
        let (outer, inner, list) =
            (&shape[..axis], &shape[axis + 1..], if indices.is_empty() { &[1] } else { indices });
        let [stated, named] = [indices, list].map(|indices| [outer, indices, inner].concat());
        checked_positions(&stated)?;
        let data = [outer, &vec![1; list.len() - 1], &shape[axis..]].concat();
        let tuples = [&vec![1; outer.len()], list, &vec![1; inner.len()]].concat();
        Ok(Self { data, axis: axis + list.len() - 1, named, stated, tuples, indexed: vec![(axis, shape[axis])] })
    }

    /// As in GatherElements: each index replaces one coordinate of its own place.
    pub fn elements(shape: &[usize], indices: &[usize], attrs: &Attrs) -> Result<Self> {
        let axis = numbers::axis(attrs.optional("axis")?.unwrap_or(0), shape.len())?;
        let fits = indices.len() == shape.len() && (0..shape.len()).all(|at| at == axis || indices[at] <= shape[at]);
        ensure!(fits, "indices of shape {indices:?} do not fit data of shape {shape:?}");
        checked_positions(indices)?;
        let [named, stated, tuples] = [(); 3].map(|()| indices.to_vec());
        Ok(Self { data: shape.to_vec(), axis, named, stated, tuples, indexed: vec![(axis, shape[axis])] })
    }

    /// As in GatherND: each tuple along the last axis names a slice.
    pub fn slices(shape: &[usize], indices: &[usize], attrs: &Attrs) -> Result<Self> {
        let batch: usize = attrs.optional("batch_dims")?.unwrap_or(0);
        let misfit = || error!("indices of shape {indices:?} do not fit data of shape {shape:?}");
        let (&depth, outer) = indices.split_last().ok_or_else(misfit)?;
        let inner = shape.get(batch.saturating_add(depth)..).filter(|_| outer.get(..batch) == shape.get(..batch));
        let inner = inner.ok_or_else(misfit)?;
        let (stated, axes) = ([outer, inner].concat(), batch..batch + depth);
        checked_positions(&stated)?;
        let [samples, each] = [&outer[..batch], &outer[batch..]].map(count);
        let [data, named] = [count(&shape[axes.clone()]), each].map(|size| vec![samples, size, count(inner)]);
        let indexed = axes.map(|axis| (axis, shape[axis])).collect();
        Ok(Self { data, axis: 1, named, stated, tuples: vec![samples, each, 1], indexed })
    }

    /// Refuses a constant index that is out of range.
    pub fn check(&self, indices: &Tensor) -> Result<()> {
        for (index, &(axis, size)) in numbers(indices).into_iter().zip(self.indexed.iter().cycle()) {
            ensure!(place(index, size).is_some(), "index {index} is outside axis {axis}, of size {size}");
        }
        Ok(())
    }

    /// The row-major position in the data of each named element, unless its index is out of range.
    pub fn positions(&self, indices: &Tensor) -> Result<Vec<Option<usize>>> {
        let (indices, mut strides) = (numbers(indices), shape::broadcast_strides(&self.data, &self.data)?);
        let (step, depth) = (std::mem::take(&mut strides[self.axis]), self.indexed.len());
        let position = |(start, tuple): (usize, usize)| {
            let mut parts = indices[tuple * depth..].iter().zip(&self.indexed);
            Some(start + step * parts.try_fold(0, |all, (&index, &(_, size))| Some(all * size + place(index, size)?))?)
        };
        let tuples = shape::offsets(&self.named, &shape::broadcast_strides(&self.tuples, &self.named)?);
        Ok(shape::offsets(&self.named, &strides).zip(tuples).map(position).collect())
    }

    /// The indices for `nn.gather` and `nn.scatter`. They are negative for a tuple that is out of range.
    pub fn places(&self, nn: &mut Nn, indices: &Value) -> Result<Value> {
        let total = self.data[self.axis];
        if let [_] = self.indexed[..] {
            // PyTorch repeats each index for all the features, which can then share one comparison.
            let repeated =
                nn.defining_op(indices).filter(|op| op.mnemonic() == "broadcast" && indices.shape() == self.tuples);
            let (list, shape) = match repeated.map(|op| &op.operands[0]) {
                Some(list) => (list, [&vec![1; self.tuples.len() - list.shape().len()], list.shape()].concat()),
                None => (indices, self.tuples.clone()),
            };
            // Nodes that read one list under several shapes can share this work.
            let list = nn.source_through(list, &["reshape"]);
            return wrapped(nn, &list, total, total).and_then(|places| nn.reshape(&places, &shape));
        }
        let table = nn.reshape(indices, &[count(&self.tuples), self.indexed.len()])?;
        let mut places = None;
        for (column, &(_, size)) in self.indexed.iter().enumerate() {
            let part = nn.slice(&table, 1, column, 1).and_then(|part| wrapped(nn, &part, size, total))?;
            places = Some(match places {
                Some(before) => nn.scale(&before, size as f32).and_then(|before| nn.binary("add", &before, &part))?,
                None => part,
            });
        }
        match places {
            Some(places) => nn.reshape(&places, &self.tuples),
            None => nn.filled(&self.tuples, 0.0),
        }
    }
}

fn place(index: f64, size: usize) -> Option<usize> {
    wrap_index(index as i64, size).filter(|_| index.fract() == 0.0)
}

/// Indices that count from the start of their axis. One out of range is `-total`, which outweighs the rest of a tuple.
fn wrapped(nn: &mut Nn, indices: &Value, size: usize, total: usize) -> Result<Value> {
    let source = nn.source_through(indices, &["reshape", "transpose", "slice", "broadcast"]);
    let is_inside = |op: &Op| op.attrs.get("axis").is_ok_and(|axis: usize| op.operands[0].shape()[axis] <= size);
    if nn.defining_op(&source).is_some_and(|op| op.name == nn::ARG_SORT && is_inside(op)) {
        return Ok(indices.clone());
    }
    let size = size as f32;
    let lift = nn.with_scalar("less", indices, 0.0).and_then(|negative| nn.with_scalar("when", &negative, size))?;
    let lifted = nn.binary("add", indices, &lift)?;
    let off_centre = nn.with_scalar("add", &lifted, (1.0 - size) / 2.0).and_then(|offset| nn.unary("abs", &offset))?;
    let (inside, nowhere) = (nn.with_scalar("less", &off_centre, size / 2.0)?, nn.scalar(-(total as f32))?);
    nn.choose(&inside, &lifted, &nowhere)
}

impl Nn<'_, '_> {
    pub fn gather(&mut self, x: &Value, places: &Value, axis: usize) -> Result<Value> {
        self.op("gather", &[x, places], attrs! { axis = axis })
    }

    pub fn scatter(&mut self, kind: &str, [x, places, updates]: [&Value; 3], axis: usize) -> Result<Value> {
        self.op("scatter", &[x, places, updates], attrs! { axis = axis, kind = kind })
    }
}
