//! Operators that are supported on constants only, as exporters use them to compute shapes. They fold away.

use itertools::iproduct;

use crate::ir::{Attr, Attrs, Elem, Tensor};
use crate::onnx::data_type::DataType;
use crate::onnx::numbers::{checked_count, numbers, sizes, tensor};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, Role};
use crate::{Result, bail, ensure};

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Constant", "A constant.", &[])
            .attr::<Tensor>("value", "A tensor.")
            .attr::<f32>("value_float", "One float.")
            .attr::<Vec<f32>>("value_floats", "A list of floats.")
            .attr::<i64>("value_int", "One integer.")
            .attr::<Vec<i64>>("value_ints", "A list of integers.")
            .eval(|_, attrs| constant(attrs)),
        Operator::new("ConstantOfShape", "One value, repeated.", &[])
            .constant::<Vec<i64>>("shape", "The result's shape.")
            .attr::<Tensor>("value", "The value; a float 0 by default.")
            .eval(|_, attrs| {
                let shape = sizes(&attrs.get::<Vec<i64>>("shape")?)?;
                let value = attrs.optional("value")?.map_or_else(|| Tensor::splat(&[], 0.0), Ok)?;
                checked_count(&shape).and_then(|_| value.reshaped(&[])?.broadcast(&shape))
            }),
        Operator::new("Shape", "The sizes of a tensor's axes.", &[])
            .on_integers(OnIntegers::Reads)
            .input("data", Role::TypeOnly)
            .attr_in::<i64>(15..i64::MAX, "start", "The first axis.")
            .attr_in::<i64>(15..i64::MAX, "end", "The axis after the last.")
            .eval(|x, attrs| {
                let rank = x[0].shape().len() as i64;
                let bound = |name, default| -> Result<usize> {
                    let axis: i64 = attrs.optional(name)?.unwrap_or(default);
                    Ok(if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize)
                };
                let sizes = x[0].shape().get(bound("start", 0)?..bound("end", rank)?).unwrap_or_default();
                tensor(&[sizes.len()], Elem::I64, sizes.iter().map(|&size| size as f64))
            }),
        Operator::new("Size", "A tensor's number of elements.", &[])
            .on_integers(OnIntegers::Reads)
            .input("data", Role::TypeOnly)
            .eval(|x, _| tensor(&[], Elem::I64, [x[0].count() as f64])),
        Operator::new("Range", "Evenly spaced values.", &["start", "limit", "delta"]).eval(|x, _| range(x)),
        Operator::new("EyeLike", "A matrix with ones on one diagonal, and zeros elsewhere.", &[])
            .on_integers(OnIntegers::Reads)
            .input("input", Role::TypeOnly)
            .attr::<i64>("dtype", "ONNX's number for the type; that of the input by default.")
            .attr_or("k", 0i64, "How far that diagonal lies above the main one.")
            .eval(|x, attrs| {
                let &[rows, columns] = x[0].shape() else { bail!("expected a matrix, found {}", x[0].ty()) };
                let (k, stated) = (attrs.get::<i64>("k")?, attrs.optional::<i64>("dtype")?);
                let elem = stated.map(DataType::from_code).transpose()?.map_or(x[0].elem(), |stated| stated.elem);
                let ones = iproduct!(0..rows as i64, 0..columns as i64).map(|(row, column)| column - row == k);
                tensor(x[0].shape(), elem, ones.map(f64::from))
            }),
    ]
}

fn constant(attrs: &Attrs) -> Result<Tensor> {
    let given: Vec<_> = attrs.iter().filter(|(name, _)| *name != OPSET).collect();
    match given[..] {
        [(_, Attr::Dense(value))] => Ok(value.clone()),
        [(_, Attr::Float(value))] => Tensor::splat(&[], value.value()),
        [(_, Attr::Int(value))] => Tensor::from_ints(&[], Elem::I64, vec![*value]),
        [(name @ "value_floats", Attr::Array(items))] => Tensor::from_floats(&[items.len()], attrs.get(name)?),
        [(name, Attr::Array(items))] => Tensor::from_ints(&[items.len()], Elem::I64, attrs.get(name)?),
        _ => bail!("expected one value attribute, found {}", given.len()),
    }
}

fn range(x: &[Tensor]) -> Result<Tensor> {
    ensure!(x.iter().all(|bound| bound.count() == 1), "start, limit and delta must each be one value");
    let [start, limit, delta] = [0, 1, 2].map(|index| numbers(&x[index])[0]);
    ensure!(delta != 0.0, "delta is 0");
    let count = ((limit - start) / delta).ceil() as usize;
    tensor(&[count], x[0].elem(), (0..count).map(|index| start + index as f64 * delta))
}
