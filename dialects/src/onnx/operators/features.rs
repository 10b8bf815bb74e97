//! What exporters put around a classical model: scalers, column pickers, labels and maps of probabilities.

use itertools::Itertools;

use super::linear::flag;
use super::trees::{choice, matrix, rows};
use crate::ir::{Attrs, Code, Data, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, map, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        scaler(),
        normalizer(),
        extractor(),
        arg_extreme("ArgMax", "greatest", "max", |a, b| a > b).on_integers(OnIntegers::Labels),
        arg_extreme("ArgMin", "least", "min", |a, b| a < b).on_integers(OnIntegers::Labels),
        Operator::ml("Binarizer", "1 where X exceeds a threshold, else 0.", &["X"])
            .attr::<f32>("threshold", "0 by default.")
            .eval(|x, attrs| {
                let threshold = attrs.optional::<f32>("threshold")?.unwrap_or(0.0).into();
                map(&x[0], |x| (x > threshold).into())
            })
            .nn(|nn, x, attrs| nn.exceeds(&x[0], attrs.optional("threshold")?.unwrap_or(0.0))),
        Operator::ml("ZipMap", "The scores themselves, in the order of the classes.", &["X"])
            .attr::<Vec<i64>>("classlabels_int64s", "The label of each column.")
            .attr::<Vec<String>>("classlabels_strings", "The same, as strings.")
            .eval(|x, attrs| check_keys(x[0].shape(), attrs).map(|()| x[0].clone()))
            .nn(|_, x, attrs| check_keys(x[0].shape(), attrs).map(|()| x[0].clone())),
    ]
}

fn check_keys(shape: &[usize], attrs: &Attrs) -> Result<()> {
    let keys = attrs.optional::<Vec<i64>>("classlabels_int64s")?.map_or(0, |keys| keys.len())
        + attrs.optional::<Vec<&str>>("classlabels_strings")?.map_or(0, |keys| keys.len());
    let [_, columns] = matrix(shape)?;
    ensure!(keys == columns, "it has {keys} labels for {columns} scores");
    Ok(())
}

/// Scaler's offsets and scales: of each, one for all features or one for each.
fn scaling(shape: &[usize], attrs: &Attrs) -> Result<[Vec<f32>; 2]> {
    let [_, features] = matrix(shape)?;
    let list = |name, default| {
        let values = attrs.optional::<Vec<f32>>(name)?.unwrap_or(vec![default]);
        ensure!([1, features].contains(&values.len()), "'{name}' has {} values for {features} features", values.len());
        Ok(values)
    };
    Ok([list("offset", 0.0)?, list("scale", 1.0)?])
}

fn scaler() -> Operator {
    Operator::ml("Scaler", "(X - offset) * scale, rounded after each step.", &["X"])
        .on_integers(OnIntegers::Reads)
        .attr::<Vec<f32>>("offset", "One value, or one for each feature.")
        .attr::<Vec<f32>>("scale", "Likewise.")
        .eval(|x, attrs| {
            let [offsets, scales] = scaling(x[0].shape(), attrs)?;
            let values = itertools::izip!(x[0].floats()?, offsets.iter().cycle(), scales.iter().cycle());
            Tensor::from_floats(x[0].shape(), values.map(|(x, offset, scale)| (x - offset) * scale).collect())
        })
        .nn(|nn, x, attrs| {
            let [offsets, scales] = scaling(x[0].shape(), attrs)?;
            let centred = nn.with_list("sub", &x[0], &offsets)?;
            nn.with_list("mul", &centred, &scales)
        })
}

#[derive(Clone, Copy)]
enum Norm {
    Max,
    L1,
    L2,
}

fn norm(attrs: &Attrs) -> Result<Norm> {
    choice(attrs, "norm", "MAX", &[("MAX", Norm::Max), ("L1", Norm::L1), ("L2", Norm::L2)])
}

fn normalizer() -> Operator {
    Operator::ml("Normalizer", "Each row over its norm, unless that is 0.", &["X"])
        .on_integers(OnIntegers::Reads)
        .attr::<String>("norm", "MAX, the default, for the greatest element, or L1 or L2.")
        .eval(|x, attrs| {
            let norm = norm(attrs)?;
            let normalized = rows(&x[0])?.flat_map(|row| {
                let values = row.iter().map(|&value| f64::from(value));
                let divisor = match norm {
                    Norm::Max => values.clone().fold(f64::NEG_INFINITY, f64::max),
                    Norm::L1 => values.clone().map(f64::abs).sum(),
                    Norm::L2 => values.clone().map(|value| value * value).sum::<f64>().sqrt(),
                };
                values.map(move |value| if divisor == 0.0 { value } else { value / divisor })
            });
            tensor(x[0].shape(), Elem::F32, normalized)
        })
        .nn(|nn, x, attrs| {
            let (x, norm) = (&x[0], norm(attrs)?);
            let last = matrix(x.shape()).map(|_| x.shape().len() - 1)?;
            let (kind, terms) = match norm {
                Norm::Max => ("max", x.clone()),
                Norm::L1 => ("add", nn.unary("abs", x)?),
                Norm::L2 => ("add", nn.binary("mul", x, x)?),
            };
            let total = nn.reduce(kind, &terms, &[last])?;
            let size = if let Norm::Max = norm { nn.unary("abs", &total)? } else { total.clone() };
            let is_zero = nn.with_scalar("less", &size, f32::MIN_POSITIVE)?;
            let total = nn.binary("add", &total, &is_zero)?;
            let divisor = if let Norm::L2 = norm { nn.unary("sqrt", &total)? } else { total };
            nn.binary("div", x, &divisor)
        })
}

/// The shape of what ArrayFeatureExtractor picks from `shape`.
fn extracted(shape: &[usize], count: usize) -> Result<Vec<usize>> {
    match shape {
        [] => bail!("X has no axes"),
        [_] => Ok(vec![1, count]),
        [outer @ .., _] => Ok([outer, &[count]].concat()),
    }
}

fn columns(shape: &[usize], indices: &Tensor) -> Result<Vec<usize>> {
    let size = shape.last().copied().unwrap_or(0);
    let column = |&index: &i64| {
        let found = usize::try_from(index).ok().filter(|&column| column < size);
        found.ok_or_else(|| error!("index {index} is outside the last axis of shape {shape:?}"))
    };
    indices.ints()?.iter().map(column).collect()
}

/// The constant X that computed indices pick from.
fn table(attrs: &Attrs) -> Result<Vec<f32>> {
    let Some(table) =
        attrs.optional::<Tensor>("X")?.filter(|table| table.shape().last() == Some(&table.count().max(1)))
    else {
        return Err(error!("indices that depend on the inputs need a constant list as X").code(Code::UnsupportedOp));
    };
    match table.data() {
        Data::Float(values) => {
            ensure!(values.iter().all(|value| value.is_finite()), "X must be finite");
            Ok(values.clone())
        }
        Data::Int(values) => values.iter().copied().map(numbers::as_float).collect(),
    }
}

fn extractor() -> Operator {
    Operator::ml("ArrayFeatureExtractor", "The entries Y of the last axis of X. One of the two is constant.", &[])
        .operand_or_constant("X", "The array, if it is constant.")
        .operand_or_constant("Y", "The indices, if they are constant.")
        .eval(|operands, attrs| match (operands, attrs.optional::<Tensor>("Y")?) {
            (_, Some(indices)) => {
                let x = operands.first().cloned().map_or_else(|| attrs.get::<Tensor>("X"), Ok)?;
                let columns = columns(x.shape(), &indices)?;
                let (shape, size) = (extracted(x.shape(), columns.len())?, x.shape()[x.shape().len() - 1]);
                let source = |at: usize| at / columns.len() * size + columns[at % columns.len()];
                x.gather(&shape, (0..checked_count(&shape)?).map(source))
            }
            ([indices, ..], None) => {
                let table = table(attrs)?;
                let entry = |index: f64| table.get(index as usize).map_or(f64::NAN, |&entry| entry.into());
                map(indices, entry)?.reshaped(&[1, indices.count()])
            }
            ([], None) => bail!("input 'Y' is missing"),
        })
        .nn(|nn, operands, attrs| match (operands, attrs.optional::<Tensor>("Y")?) {
            ([x], Some(indices)) => {
                let (columns, shape) = (columns(x.shape(), &indices)?, extracted(x.shape(), indices.count())?);
                let taken = nn.take(x, x.shape().len() - 1, columns.into_iter())?;
                nn.reshape(&taken, &shape)
            }
            ([indices, ..], None) => {
                let entries = nn.look_up(&table(attrs)?, indices)?;
                nn.reshape(&entries, &[1, indices.ty().count()])
            }
            _ => bail!("expected one input that is not constant"),
        })
}

/// ArgMax's axis, and the result's shape.
fn searched(shape: &[usize], attrs: &Attrs) -> Result<(usize, Vec<usize>)> {
    let (axis, mut result) = (numbers::axis(attrs.optional("axis")?.unwrap_or(0), shape.len())?, shape.to_vec());
    ensure!(shape[axis] > 0, "axis {axis} is empty");
    result.splice(axis..=axis, (attrs.optional::<i64>("keepdims")? != Some(0)).then_some(1));
    Ok((axis, result))
}

fn arg_extreme(name: &'static str, extreme: &str, kind: &'static str, beats: fn(f64, f64) -> bool) -> Operator {
    let eval = move |x: &[Tensor], attrs: &Attrs| {
        let ((axis, shape), values) = (searched(x[0].shape(), attrs)?, numbers::numbers(&x[0]));
        let last = flag(attrs, "select_last_index")?;
        let index = |group: Vec<usize>| {
            let row = group.into_iter().map(|at| values[at]).collect_vec();
            let replaces = |best: usize, next: usize| beats(row[next], row[best]) || last && row[next] == row[best];
            (0..row.len()).fold(0, |best, next| if replaces(best, next) { next } else { best }) as f64
        };
        tensor(&shape, Elem::F32, super::reductions::groups(x[0].shape(), &[axis])?.map(index))
    };
    Operator::new(name, format!("The index, as a float, of the {extreme} element along one axis."), &["data"])
        .attr::<i64>("axis", "The axis to search; 0 by default.")
        .attr::<i64>("keepdims", "Whether it stays, with size 1. It does by default.")
        .attr_in::<i64>(12..i64::MAX, "select_last_index", "Whether the last of equal elements wins, not the first.")
        .eval(eval)
        .nn(move |nn: &mut Nn, x: &[Value], attrs| {
            let (axis, shape) = searched(x[0].shape(), attrs)?;
            let index = nn.arg_extreme(kind, &x[0], axis, flag(attrs, "select_last_index")?)?;
            nn.reshape(&index, &shape)
        })
}
