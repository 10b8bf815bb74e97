//! Ops that move elements without changing them.

use super::layout::layout_blind;
use crate::ensure;
use crate::ir::{OpDef, Tensor, Type, element_count, shape};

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
