//! Reductions and softmax.

use super::arithmetic::{greater, lesser};
use super::linear::flag;
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, numbers, tensor};
use crate::onnx::operator::{OPSET, OnIntegers, Operator};
use crate::{Result, attrs, ensure};

pub fn operators() -> Vec<Operator> {
    vec![
        normalizer("Softmax", "exp(input) over its sum.", "softmax", f64::exp),
        normalizer("LogSoftmax", "The logarithm of Softmax.", "log_softmax", |log| log),
        hardmax(),
        reduction("ReduceSum", "The sum", 13, sum)
            .on_integers(OnIntegers::Computes)
            .nn(reducing(|nn, x, axes| nn.reduce("add", x, axes))),
        reduction("ReduceMax", "The greatest element", 18, peak)
            .on_integers(OnIntegers::Moves)
            .nn(reducing(|nn, x, axes| nn.reduce("max", x, axes))),
        reduction("ReduceMin", "The least element", 18, |v| v.iter().copied().fold(f64::INFINITY, lesser))
            .on_integers(OnIntegers::Moves)
            .nn(reducing(|nn, x, axes| nn.reduce("min", x, axes))),
        reduction("ReduceMean", "The mean", 18, |v| sum(v) / v.len() as f64),
        reduction("ReduceL1", "The sum of magnitudes", 18, |v| v.iter().map(|x| x.abs()).sum()),
        reduction("ReduceL2", "The root of the sum of squares", 18, |v| v.iter().map(|x| x * x).sum::<f64>().sqrt()),
        reduction("ReduceSumSquare", "The sum of squares", 18, |v| v.iter().map(|x| x * x).sum()),
        reduction("ReduceLogSum", "The logarithm of the sum", 18, |v| sum(v).ln()),
        reduction("ReduceLogSumExp", "The logarithm of the sum of exponentials", 18, log_sum_exp),
        reduction("ReduceProd", "The product", 18, |v| v.iter().product()).nn(reducing(product)),
    ]
}

/// Multiplies one half of each axis by the other until one element is left.
pub fn product(nn: &mut Nn, x: &Value, axes: &[usize]) -> Result<Value> {
    let mut x = x.clone();
    for &axis in axes {
        let mut odd_ones = Vec::new();
        while let size @ 2.. = x.shape()[axis] {
            if size % 2 == 1 {
                odd_ones.push(nn.slice(&x, axis, size - 1, 1)?);
            }
            let (low, high) = (nn.slice(&x, axis, 0, size / 2)?, nn.slice(&x, axis, size / 2, size / 2)?);
            x = nn.binary("mul", &low, &high)?;
        }
        x = odd_ones.iter().try_fold(x, |x, odd| nn.binary("mul", &x, odd))?;
    }
    Ok(x)
}

fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

pub fn peak(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, greater)
}

pub fn log_sum_exp(values: &[f64]) -> f64 {
    let peak = peak(values).clamp(f64::MIN, f64::MAX);
    peak + values.iter().map(|value| (value - peak).exp()).sum::<f64>().ln()
}

/// The positions of each group of elements that differ only along `axes`.
pub fn groups(shape: &[usize], axes: &[usize]) -> Result<impl Iterator<Item = Vec<usize>> + use<>> {
    let sizes = |along: bool| -> Vec<usize> {
        shape.iter().enumerate().map(|(axis, &size)| if axes.contains(&axis) == along { size } else { 1 }).collect()
    };
    let (strides, within, across) = (shape::strides(shape), sizes(true), sizes(false));
    checked_count(&across)?;
    Ok(offsets(&across, &strides).map(move |start| offsets(&within, &strides).map(|at| start + at).collect()))
}

/// The axes to combine, and the result's shape.
fn reduced(shape: &[usize], attrs: &Attrs) -> Result<(Vec<usize>, Vec<usize>)> {
    let mut axes = numbers::axes(&attrs.get::<Vec<i64>>("axes")?, shape.len())?;
    if axes.is_empty() && !flag(attrs, "noop_with_empty_axes")? {
        axes = (0..shape.len()).collect();
    }
    let kept = flag(attrs, "keepdims")?.then_some(1);
    let result =
        shape.iter().enumerate().filter_map(|(axis, &size)| if axes.contains(&axis) { kept } else { Some(size) });
    let result = result.collect();
    Ok((axes, result))
}

/// `axes_input` is the opset from which the axes are an input. A rule lowers it, unless it is given a function.
fn reduction(name: &'static str, what: &str, axes_input: i64, combine: fn(&[f64]) -> f64) -> Operator {
    Operator::new(name, format!("{what} along some axes."), &["data"])
        .constant_since::<Vec<i64>>(axes_input, "axes", "The axes to combine; all by default.")
        .default("axes", Vec::<i64>::new())
        .attr_or("keepdims", 1i64, "Whether they stay, with size 1. They do by default.")
        .attr_in::<i64>(axes_input..i64::MAX, "noop_with_empty_axes", "Whether no axes means none, and not all.")
        .default("noop_with_empty_axes", 0i64)
        .by_rule(|x, attrs| Ok(reduced(x[0], attrs)?.1))
        .eval(move |x, attrs| {
            let ((axes, shape), values) = (reduced(x[0].shape(), attrs)?, numbers(&x[0]));
            ensure!(x[0].elem() != Elem::I1 || matches!(name, "ReduceMax" | "ReduceMin"), "booleans cannot be summed");
            let total = |group: Vec<usize>| combine(&group.into_iter().map(|at| values[at]).collect::<Vec<_>>());
            tensor(&shape, x[0].elem(), groups(x[0].shape(), &axes)?.map(total))
        })
}

/// The `nn` form of a reduction, from one that keeps the axes.
fn reducing(
    lower: fn(&mut Nn, &Value, &[usize]) -> Result<Value>,
) -> impl Fn(&mut Nn, &[Value], &Attrs) -> Result<Value> {
    move |nn, x, attrs| {
        let (axes, shape) = reduced(x[0].shape(), attrs)?;
        let combined = lower(nn, &x[0], &axes)?;
        nn.reshape(&combined, &shape)
    }
}

/// The axes that Softmax normalises together: before opset 13, all from `axis` on.
fn normalized_axes(rank: usize, attrs: &Attrs) -> Result<std::ops::Range<usize>> {
    let flattens = attrs.get::<i64>(OPSET)? < 13;
    let first = numbers::axis(attrs.optional("axis")?.unwrap_or(if flattens { 1 } else { -1 }), rank)?;
    Ok(first..if flattens { rank } else { first + 1 })
}

/// `finish` takes the logarithm of an element's softmax.
fn normalizer(name: &'static str, summary: &str, mnemonic: &'static str, finish: fn(f64) -> f64) -> Operator {
    let eval = move |x: &[Tensor], attrs: &Attrs| {
        let (axes, mut values) = (Vec::from_iter(normalized_axes(x[0].shape().len(), attrs)?), numbers(&x[0]));
        for group in groups(x[0].shape(), &axes)? {
            let row: Vec<_> = group.iter().map(|&at| values[at]).collect();
            // Subtracting the peak first keeps the logarithm from vanishing beside large inputs.
            let shifted: Vec<_> = row
                .iter()
                .map({
                    let peak = peak(&row);
                    move |value| value - peak
                })
                .collect();
            let log_total = log_sum_exp(&shifted);
            group.into_iter().zip(shifted).for_each(|(at, value)| values[at] = finish(value - log_total));
        }
        tensor(x[0].shape(), x[0].elem(), values)
    };
    Operator::new(name, summary, &["input"])
        .attr::<i64>(
            "axis",
            "From opset 13 the one axis, by default the last. Before, the first of all that follow: 1.",
        )
        .eval(eval)
        .nn(move |nn, x, attrs| {
            let (rows, axis) = merge_normalized(nn, &x[0], attrs)?;
            let normalized = nn.op(mnemonic, &[&rows], attrs! { axis = axis })?;
            nn.reshape(&normalized, x[0].shape())
        })
}

/// `x` with the normalised axes as one, and that axis.
fn merge_normalized(nn: &mut Nn, x: &Value, attrs: &Attrs) -> Result<(Value, usize)> {
    let (shape, axes) = (x.shape(), normalized_axes(x.shape().len(), attrs)?);
    let merged = [&shape[..axes.start], &[shape[axes.clone()].iter().product()], &shape[axes.end..]].concat();
    Ok((nn.reshape(x, &merged)?, axes.start))
}

fn hardmax() -> Operator {
    Operator::new("Hardmax", "1 for the first greatest element along an axis, and 0 for the others.", &["input"])
        .attr::<i64>("axis", "As for Softmax.")
        .eval(|x, attrs| {
            let (axes, values) = (Vec::from_iter(normalized_axes(x[0].shape().len(), attrs)?), numbers(&x[0]));
            let mut flags = vec![0.0; values.len()];
            for group in groups(x[0].shape(), &axes)? {
                let best = group.into_iter().reduce(|best, at| if values[at] > values[best] { at } else { best });
                best.into_iter().for_each(|at| flags[at] = 1.0);
            }
            tensor(x[0].shape(), x[0].elem(), flags)
        })
        .nn(|nn, x, attrs| {
            let (rows, axis) = merge_normalized(nn, &x[0], attrs)?;
            let (best, mut others) = (nn.arg_extreme("max", &rows, axis, false)?, rows.shape().to_vec());
            let depth = others.remove(axis);
            let best = nn.reshape(&best, &others)?;
            nn.one_hot(&best, axis, depth).and_then(|flags| nn.reshape(&flags, x[0].shape()))
        })
}
