//! Ops that move elements without changing them.

use super::layout::layout_blind;
use super::{GATHER, float_result, float_shape, indexed_axis};
use crate::ir::{Attrs, OpDef, Tensor, Type, element_count, shape};
use crate::{Result, ensure};

/// Declares a dialect's reshape.
pub fn reshape(name: &str) -> OpDef {
    OpDef::new(name, "The same elements, in row-major order, under another shape.")
        .operands(&["x"])
        .attr::<Vec<usize>>("shape", "The new shape.")
        .invertible()
        .infer(|types, attrs| {
            let (from, to) = (types[0].tensor_shape()?, attrs.get::<Vec<usize>>("shape")?);
            ensure!(element_count(&to)? == types[0].count(), "cannot reshape {from:?} to {to:?}");
            Ok(vec![Type::tensor(&to, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].reshaped(&attrs.get::<Vec<_>>("shape")?)?]))
        .cost(|_, _, _| 1)
}

/// Declares a dialect's concatenation.
pub fn concat(name: &str) -> OpDef {
    OpDef::new(name, "Joins tensors along one axis.")
        .operands(&["first"])
        .variadic("rest")
        .attr::<usize>("axis", "The axis to join.")
        .infer(|types, attrs| {
            let elem = types[0].elem();
            types.iter().try_for_each(|ty| ty.tensor_shape().map(drop))?;
            ensure!(types.iter().all(|ty| ty.elem() == elem), "the operands' element types differ");
            Ok(vec![Type::tensor(&shape::concat(types.iter().map(Type::shape), attrs.get("axis")?)?, elem)])
        })
        .eval(|parts, attrs| Ok(vec![Tensor::concat(parts, attrs.get("axis")?)?]))
}

pub fn ops() -> [OpDef; 5] {
    let transpose = OpDef::new("nn.transpose", "Reorders the axes.")
        .operands(&["x"])
        .attr::<Vec<usize>>("perm", "For each axis of the result, the axis of x.")
        .invertible()
        .infer(|types, attrs| {
            let shape = shape::permute(types[0].tensor_shape()?, &attrs.get::<Vec<_>>("perm")?)?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].transposed(&attrs.get::<Vec<_>>("perm")?)?]))
        // Elements move one at a time, where arithmetic takes a vector of them.
        .cost(|_, _, results| results[0].count() as u64 * 8);
    let broadcast = OpDef::new("nn.broadcast", "Repeats x to a larger shape, as NumPy does.")
        .operands(&["x"])
        .attr::<Vec<usize>>("shape", "The result's shape.")
        .infer(|types, attrs| {
            let to = attrs.get::<Vec<usize>>("shape")?;
            shape::broadcast_strides(types[0].tensor_shape()?, &to)?;
            Ok(vec![Type::tensor(&to, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].broadcast(&attrs.get::<Vec<_>>("shape")?)?]));
    let slice = OpDef::new("nn.slice", "A run of elements along one axis.")
        .operands(&["x"])
        .attr::<usize>("axis", "The axis to cut.")
        .attr::<usize>("start", "The first element kept.")
        .attr::<usize>("size", "How many are kept.")
        .infer(|types, attrs| {
            let shape =
                shape::slice(types[0].tensor_shape()?, attrs.get("axis")?, attrs.get("start")?, attrs.get("size")?)?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].sliced(attrs.get("axis")?, attrs.get("start")?, attrs.get("size")?)?]));
    [reshape("nn.reshape"), transpose, broadcast, layout_blind(slice), layout_blind(concat("nn.concat"))]
}

fn gathered_shape(x: &[usize], indices: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    ensure!(x.len() == indices.len(), "expected indices of {} axes, found {indices:?}", x.len());
    let mut rows = x.to_vec();
    rows[indexed_axis(x, attrs)?] = 1;
    shape::broadcast(&rows, indices)
}

pub fn gather() -> OpDef {
    let summary =
        "For each index, the element of x there along one axis, or 0 if it is negative. Other axes broadcast.";
    OpDef::new(GATHER, summary)
        .operands(&["x", "indices"])
        .attr::<usize>("axis", "The axis to index. Indices are whole numbers below its size.")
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
