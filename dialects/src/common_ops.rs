//! Ops on tensors that both `nn` and `loop` have.

use itertools::{Itertools, izip};

use crate::fixed_point::range;
use crate::ir::{Attrs, Data, Elem, OpDef, Tensor, Type, element_count, shape};
use crate::op;
use crate::{Result, ensure};

op! {
    /// The same elements, in row-major order, under another shape.
    pub Reshape = ["nn.reshape", "loop.reshape"](x) {
        /// The new shape.
        shape: Vec<usize>,
    }

    /// Joins tensors along one axis.
    pub Concat = ["nn.concat", "loop.concat"](first; rest) {
        /// The axis to join.
        axis: usize,
    }

    /// x with a border of one value.
    pub Pad = ["nn.pad", "loop.pad"](x) {
        /// The border before each axis.
        low: Vec<usize>,
        /// The border after each axis.
        high: Vec<usize>,
        /// What the border holds.
        value: f32,
    }
}

/// Declares a dialect's constant tensor.
pub fn constant(name: &str) -> OpDef {
    OpDef::new(name, "A constant tensor.")
        .attr::<Tensor>("value", "Its elements.")
        .infer(|_, attrs| Ok(vec![attrs.get::<Tensor>("value")?.ty()]))
        .eval(|_, attrs| Ok(vec![attrs.get("value")?]))
        .cost(|_, _, _| 0)
}

/// Declares a dialect's reshape.
pub fn reshape(name: &str) -> OpDef {
    Reshape::declare_as(name)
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
    Concat::declare_as(name)
        .infer(|types, attrs| {
            let elem = types[0].elem();
            types.iter().try_for_each(|ty| ty.tensor_shape().map(drop))?;
            ensure!(types.iter().all(|ty| ty.elem() == elem), "the operands' element types differ");
            Ok(vec![Type::tensor(&shape::concat(types.iter().map(Type::shape), attrs.get("axis")?)?, elem)])
        })
        .eval(|parts, attrs| Ok(vec![Tensor::concat(parts, attrs.get("axis")?)?]))
}

fn padded_shape(source: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let (low, high) = (attrs.get::<Vec<usize>>("low")?, attrs.get::<Vec<usize>>("high")?);
    ensure!(low.len() == source.len() && high.len() == source.len(), "expected borders for {} axes", source.len());
    let shape = izip!(low, source, high).map(|(low, size, high)| low + size + high).collect_vec();
    element_count(&shape).map(|_| shape)
}

/// For each element of a source of this shape, its row-major position once padded.
pub fn padded_positions(source: &[usize], attrs: &Attrs) -> Result<impl Iterator<Item = usize> + use<>> {
    let strides = shape::strides(&padded_shape(source, attrs)?);
    let start: usize = attrs.get::<Vec<usize>>("low")?.iter().zip(&strides).map(|(low, stride)| low * stride).sum();
    Ok(shape::offsets(source, &strides).map(move |offset| start + offset))
}

/// The float that a border holds for an integer. The greatest `i32` has none, and takes the next below.
pub fn border_value(integer: i64) -> f32 {
    (integer as f32).min((i32::MAX as f32).next_down())
}

/// Declares a dialect's padding.
pub fn pad(name: &str) -> OpDef {
    Pad::declare_as(name)
        .infer(|types, attrs| {
            let (elem, value) = (types[0].elem(), attrs.get::<f32>("value")?);
            let fits = elem == Elem::F32 || (value.fract() == 0.0 && range(elem).contains(&(value as i64)));
            ensure!(fits, "a border of {elem} cannot hold {value}");
            Ok(vec![Type::tensor(&padded_shape(types[0].tensor_shape()?, attrs)?, elem)])
        })
        .eval(|x, attrs| {
            let (shape, value) = (padded_shape(x[0].shape(), attrs)?, attrs.get::<f32>("value")?);
            let (count, inside) = (shape.iter().product(), padded_positions(x[0].shape(), attrs)?);
            Ok(vec![match x[0].data() {
                Data::Float(values) => Tensor::from_floats(&shape, scatter(vec![value; count], inside, values))?,
                Data::Int(values) => {
                    Tensor::from_ints(&shape, x[0].elem(), scatter(vec![value as i64; count], inside, values))?
                }
            }])
        })
}

fn scatter<T: Copy>(mut all: Vec<T>, positions: impl Iterator<Item = usize>, values: &[T]) -> Vec<T> {
    positions.zip(values).for_each(|(at, &value)| all[at] = value);
    all
}
