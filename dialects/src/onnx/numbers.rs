//! What the evaluators share. They compute in double precision, for floats and for the integers of shapes alike.

use itertools::Itertools;

use crate::ir::{Code, Data, Elem, Tensor, element_count, shape};
use crate::{Result, ensure, error};

/// The most elements that an evaluator makes, so that a small file cannot ask for gigabytes.
pub const MAX_COMPUTED: usize = 1 << 25;

/// Integers up to this size are exact in double precision.
const MAX_EXACT: f64 = (1u64 << 53) as f64;

/// float32 holds every integer up to this size.
pub const MAX_WHOLE: u64 = 1 << 24;

/// The number of elements of a result that is about to be allocated.
pub fn checked_count(shape: &[usize]) -> Result<usize> {
    let count = element_count(shape)?;
    ensure!(count <= MAX_COMPUTED, "a result of shape {shape:?} exceeds the limit of {MAX_COMPUTED} elements");
    Ok(count)
}

pub fn numbers(tensor: &Tensor) -> Vec<f64> {
    match tensor.data() {
        Data::Float(values) => values.iter().map(|&value| value.into()).collect(),
        Data::Int(values) => values.iter().map(|&value| value as f64).collect(),
    }
}

/// Rounds to float32, or towards zero for an integer type.
pub fn tensor(shape: &[usize], elem: Elem, values: impl IntoIterator<Item = f64>) -> Result<Tensor> {
    checked_count(shape)?;
    let integer = |value: f64| {
        let exact = value.abs() <= MAX_EXACT;
        ensure!(exact, "{value} is out of range for integer arithmetic");
        Ok(value as i64)
    };
    let values = values.into_iter();
    match elem {
        Elem::F32 => Tensor::from_floats(shape, values.map(|value| value as f32).collect()),
        Elem::I1 => Tensor::from_ints(shape, elem, values.map(|value| (value != 0.0).into()).collect()),
        _ => Tensor::from_ints(shape, elem, values.map(integer).collect::<Result<_>>()?),
    }
}

pub fn as_float(value: i64) -> Result<f32> {
    if value.unsigned_abs() > MAX_WHOLE {
        let message = error!("{value} is beyond {MAX_WHOLE}, up to which float32 holds every integer");
        return Err(message
            .help("use smaller integers; for example, number the classes from 0")
            .code(Code::UnsupportedOp));
    }
    Ok(value as f32)
}

/// A tensor as floats of the same values.
pub fn as_floats(tensor: &Tensor) -> Result<Tensor> {
    match tensor.data() {
        Data::Float(_) => Ok(tensor.clone()),
        Data::Int(values) => Tensor::from_floats(tensor.shape(), values.iter().copied().map(as_float).try_collect()?),
    }
}

/// The greatest float32 that is at most `value`.
pub fn float_at_most(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) > value { nearest.next_down() } else { nearest }
}

pub fn map(x: &Tensor, function: impl Fn(f64) -> f64) -> Result<Tensor> {
    tensor(x.shape(), x.elem(), numbers(x).into_iter().map(function))
}

/// A function of the elements that broadcasting lines up.
pub fn zip(operands: &[Tensor], elem: Elem, function: impl Fn(&[f64]) -> f64) -> Result<Tensor> {
    let shape = operands.iter().try_fold(Vec::new(), |all, operand| shape::broadcast(&all, operand.shape()))?;
    let count = checked_count(&shape)?;
    let mut columns = Vec::new();
    for operand in operands {
        let positions = shape::offsets(&shape, &shape::broadcast_strides(operand.shape(), &shape)?);
        columns.push((numbers(operand), positions));
    }
    let mut row = Vec::new();
    let values = (0..count).map(|_| {
        row.clear();
        row.extend(columns.iter_mut().filter_map(|(values, positions)| Some(values[positions.next()?])));
        function(&row)
    });
    tensor(&shape, elem, values)
}

pub fn join(parts: &[Tensor], axis: usize) -> Result<Tensor> {
    checked_count(&shape::concat(parts.iter().map(Tensor::shape), axis)?).and_then(|_| Tensor::concat(parts, axis))
}

/// An index that counts from the end if it is negative.
pub fn wrap_index(index: i64, size: usize) -> Option<usize> {
    let wrapped = if index < 0 { index + size as i64 } else { index };
    usize::try_from(wrapped).ok().filter(|&index| index < size)
}

pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    wrap_index(axis, rank).ok_or_else(|| error!("axis {axis} is out of range for {rank} axes"))
}

/// Distinct axes, in ascending order.
pub fn axes(given: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = given.iter().map(|&given| axis(given, rank)).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    ensure!(axes.is_sorted_by(|a, b| a < b), "axes {given:?} name an axis twice");
    Ok(axes)
}

pub fn sizes(given: &[i64]) -> Result<Vec<usize>> {
    let size = |&size: &i64| usize::try_from(size).map_err(|_| error!("{given:?} holds a negative size"));
    given.iter().map(size).collect()
}
