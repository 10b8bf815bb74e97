//! `loop.view`, for transposes, slices and broadcasts, and `loop.pad`.

use itertools::{Itertools, izip};

use super::VIEW;
use super::generic::check_map;
use crate::fixed_point::range;
use crate::ir::{AffineMap, Attrs, Data, Elem, OpDef, Tensor, Type, element_count, shape};
use crate::{Result, ensure};

/// For each element of a view, its row-major position in a source of this shape.
pub fn view_positions(source: &[usize], attrs: &Attrs) -> Result<impl Iterator<Item = usize> + use<>> {
    let ranges = attrs.get::<Vec<usize>>("shape")?.into_iter().map(|size| 0..size).collect_vec();
    let strides = shape::strides(source).into_iter().map(|stride| stride as i64);
    Ok(attrs.get::<AffineMap>("map")?.weighted_sum(strides).over(&ranges))
}

pub(super) fn op() -> OpDef {
    OpDef::new(VIEW, "Elements of x picked by an affine map. It costs nothing: readers take them where they lie.")
        .operands(&["x"])
        .attr::<Vec<usize>>("shape", "The result's shape.")
        .attr::<AffineMap>("map", "From the result's indices to those of x.")
        .infer(|types, attrs| {
            let shape: Vec<usize> = attrs.get("shape")?;
            ensure!(element_count(&shape)? > 0, "a view cannot be empty");
            check_map(&attrs.get("map")?, &shape.iter().map(|&size| 0..size).collect_vec(), &types[0])?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].gather(&attrs.get::<Vec<_>>("shape")?, view_positions(x[0].shape(), attrs)?)?]))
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
    OpDef::new(name, "x with a border of one value.")
        .operands(&["x"])
        .attr::<Vec<usize>>("low", "The border before each axis.")
        .attr::<Vec<usize>>("high", "The border after each axis.")
        .attr::<f32>("value", "What the border holds.")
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
