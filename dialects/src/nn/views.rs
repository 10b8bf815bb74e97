//! Ops that move elements without changing them.

use super::layout::in_any_layout;
use super::{GATHER, float_result, float_shape, indexed_axis};
use crate::common_ops::{concat, reshape};
use crate::ir::{Attrs, OpDef, Tensor, Type, shape};
use crate::op;
use crate::{Result, ensure};

op! {
    /// Reorders the axes.
    pub Transpose = ["nn.transpose"](x) {
        /// For each axis of the result, the axis of x.
        perm: Vec<usize>,
    }

    /// Repeats x to a larger shape, as NumPy does.
    pub Broadcast = ["nn.broadcast"](x) {
        /// The result's shape.
        shape: Vec<usize>,
    }

    /// A run of elements along one axis.
    pub Slice = ["nn.slice"](x) {
        /// The axis to cut.
        axis: usize,
        /// The first element kept.
        start: usize,
        /// How many are kept.
        size: usize,
    }

    /// For each index, the element of x there along one axis, or 0 if it is negative. Other axes broadcast.
    pub Gather = [GATHER](x, indices) {
        /// The axis to index. Indices are whole numbers below its size.
        axis: usize,
    }
}

pub fn ops() -> [OpDef; 5] {
    let transpose = Transpose::declare()
        .invertible()
        .infer(|types, attrs| {
            let shape = shape::permute(types[0].tensor_shape()?, &attrs.get::<Vec<_>>("perm")?)?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].transposed(&attrs.get::<Vec<_>>("perm")?)?]))
        // Elements move one at a time, where arithmetic takes a vector of them.
        .cost(|_, _, results| results[0].count() as u64 * 8);
    let broadcast = Broadcast::declare()
        .infer(|types, attrs| {
            let to = attrs.get::<Vec<usize>>("shape")?;
            shape::broadcast_strides(types[0].tensor_shape()?, &to)?;
            Ok(vec![Type::tensor(&to, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].broadcast(&attrs.get::<Vec<_>>("shape")?)?]));
    let slice = Slice::declare()
        .infer(|types, attrs| {
            let shape =
                shape::slice(types[0].tensor_shape()?, attrs.get("axis")?, attrs.get("start")?, attrs.get("size")?)?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].sliced(attrs.get("axis")?, attrs.get("start")?, attrs.get("size")?)?]));
    [reshape("nn.reshape"), transpose, broadcast, in_any_layout(slice), in_any_layout(concat("nn.concat"))]
}

fn gathered_shape(x: &[usize], indices: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    ensure!(x.len() == indices.len(), "expected indices of {} axes, found {indices:?}", x.len());
    let mut rows = x.to_vec();
    rows[indexed_axis(x, attrs)?] = 1;
    shape::broadcast(&rows, indices)
}

pub fn gather() -> OpDef {
    Gather::declare()
        .infer(|types, attrs| float_result(&gathered_shape(float_shape(&types[0])?, float_shape(&types[1])?, attrs)?))
        .eval(|operands, attrs| {
            let (x, axis) = (&operands[0], attrs.get::<usize>("axis")?);
            let result = gathered_shape(x.shape(), operands[1].shape(), attrs)?;
            let (mut strides, indices) =
                (shape::broadcast_strides(x.shape(), x.shape())?, operands[1].broadcast(&result)?);
            let (step, last, values) = (std::mem::take(&mut strides[axis]), x.shape()[axis] - 1, x.floats()?);
            let pick = |(start, &index): (usize, &f32)| {
                if index >= 0.0 { values[start + (index as usize).min(last) * step] } else { 0.0 }
            };
            let picked = shape::offsets(&result, &strides).zip(indices.floats()?).map(pick).collect();
            Ok(vec![Tensor::from_floats(&result, picked)?])
        })
        .cost(|types, attrs, results| 2 * results[0].count() as u64 * super::steps(&types[0], attrs))
}
