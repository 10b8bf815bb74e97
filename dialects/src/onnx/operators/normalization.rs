//! Normalisation by statistics of the input itself. The rules are in `rewrites/rules/onnx/layers.rules`.

use itertools::Itertools;

use super::reductions::groups;
use crate::ir::{Attrs, Elem, Tensor, shape};
use crate::onnx::numbers::{self, numbers, tensor, zip};
use crate::onnx::operator::{OPSET, Operator, Role};
use crate::{Result, attrs, bail, ensure};

/// The most channels in the window of LRN, each of which takes an addition.
const MAX_RESPONSE: usize = 256;
const STASH_TYPE: &str = "The precision of the statistics, which is always float32.";

pub fn operators() -> Vec<Operator> {
    let layer =
        "(X - mean) / sqrt(variance + epsilon) * Scale + B over the last axes, then the mean and 1 / that root.";
    let instance = "Gives each channel of each sample mean 0 and variance 1, then scales and shifts it.";
    vec![
        over_last_axes("LayerNormalization", layer, &["X", "Scale"], true).input("B", Role::Optional),
        over_last_axes("RMSNormalization", "X / sqrt(mean(X * X) + epsilon) * scale.", &["X", "scale"], false),
        by_group(Operator::new("InstanceNormalization", instance, &["input", "scale", "B"]), |channels, _| {
            Ok(channels)
        }),
        by_group(
            Operator::new("GroupNormalization", "The same, for each group of channels.", &["X", "scale", "bias"]),
            |_, attrs| attrs.get("num_groups"),
        )
        .attr::<usize>("num_groups", "How many groups the channels form.")
        .attr_in::<i64>(21..i64::MAX, "stash_type", STASH_TYPE)
        .default("stash_type", 1i64),
        lp_normalization(),
        mean_variance(),
        local_response(),
    ]
}

/// A function of each group of elements along `axes`, which keep a size of 1.
fn statistic(x: &Tensor, axes: &[usize], of: impl Fn(&[f64]) -> f64) -> Result<Tensor> {
    let (values, mut shape) = (numbers(x), x.shape().to_vec());
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let each = groups(x.shape(), axes)?.map(|group| of(&group.into_iter().map(|at| values[at]).collect_vec()));
    tensor(&shape, Elem::F32, each)
}

/// The mean, or 0 if not `centred`, and the mean square distance from it.
fn moments(x: &Tensor, axes: &[usize], centred: bool) -> Result<[Tensor; 2]> {
    let mean = |v: &[f64]| if centred { v.iter().sum::<f64>() / v.len() as f64 } else { 0.0 };
    let variance = |v: &[f64]| {
        let mean = mean(v);
        v.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / v.len() as f64
    };
    Ok([statistic(x, axes, mean)?, statistic(x, axes, variance)?])
}

/// The normalised tensor, the mean, and the reciprocal of the deviation.
fn eval_standard(x: &Tensor, axes: &[usize], centred: bool, attrs: &Attrs) -> Result<[Tensor; 3]> {
    let ([mean, variance], epsilon) = (moments(x, axes, centred)?, f64::from(attrs.get::<f32>("epsilon")?));
    let factor = zip(&[variance], Elem::F32, |v| (v[0] + epsilon).sqrt().recip())?;
    Ok([zip(&[x.clone(), mean.clone(), factor.clone()], Elem::F32, |v| (v[0] - v[1]) * v[2])?, mean, factor])
}

/// y times a scale, plus a shift if there is one.
fn eval_affine(y: Tensor, parameters: &[Tensor]) -> Result<Tensor> {
    zip(&[&[y], parameters].concat(), Elem::F32, |v| v[0] * v[1] + v.get(2).unwrap_or(&0.0))
}

fn over_last_axes(name: &'static str, summary: &str, operands: &[&'static str], centred: bool) -> Operator {
    let axes = |shape: &[usize], attrs: &Attrs| -> Result<Vec<usize>> {
        Ok((numbers::axis(attrs.get("axis")?, shape.len())?..shape.len()).collect())
    };
    let results = if centred { 3 } else { 1 };
    Operator::new(name, summary, operands)
        .attr_or("axis", -1i64, "The first of the axes; by default only the last.")
        .attr_or("epsilon", 1e-5f32, "1e-5 by default.")
        .attr_or("stash_type", 1i64, STASH_TYPE)
        .eval_many(move |x, attrs| {
            let [y, mean, factor] = eval_standard(&x[0], &axes(x[0].shape(), attrs)?, centred, attrs)?;
            Ok([eval_affine(y, &x[1..])?, mean, factor][..results].to_vec())
        })
        .by_rule_many(move |x, attrs| {
            x[1..].iter().try_for_each(|parameter| shape::broadcast_strides(parameter, x[0]).map(drop))?;
            let mut statistics = x[0].to_vec();
            axes(x[0], attrs)?.into_iter().for_each(|axis| statistics[axis] = 1);
            Ok([x[0].to_vec(), statistics.clone(), statistics][..results].to_vec())
        })
}

/// The shapes under which groups of channels are normalised.
struct Grouping {
    /// The input's. Unless each channel is a group, its channel axis is cut in two.
    shape: Vec<usize>,
    axes: Vec<usize>,
    parameters: Vec<usize>,
}

impl Grouping {
    fn of(image: &[usize], count: fn(usize, &Attrs) -> Result<usize>, given: usize, attrs: &Attrs) -> Result<Self> {
        let [batch, channels, spatial @ ..] = image else { bail!("expected a batch and channels, found {image:?}") };
        let count = count(*channels, attrs)?;
        ensure!(count > 0 && channels % count == 0, "{channels} channels do not form {count} groups");
        let mut parameters = if count == *channels { vec![count] } else { vec![count, channels / count] };
        let shape = [&[*batch], &parameters[..], spatial].concat();
        // Before opset 21 a group shares its scale and its shift.
        if given == count && attrs.get::<i64>(OPSET)? < 21 {
            parameters.truncate(1);
        }
        parameters.resize(shape.len() - 1, 1);
        Ok(Self { axes: (2..shape.len()).collect(), shape, parameters })
    }
}

fn by_group(operator: Operator, count: fn(usize, &Attrs) -> Result<usize>) -> Operator {
    operator
        .attr_or("epsilon", 1e-5f32, "1e-5 by default.")
        .eval(move |x, attrs| {
            let Grouping { shape, axes, parameters } = Grouping::of(x[0].shape(), count, x[1].count(), attrs)?;
            let [y, ..] = eval_standard(&x[0].reshaped(&shape)?, &axes, true, attrs)?;
            eval_affine(y, &[x[1].reshaped(&parameters)?, x[2].reshaped(&parameters)?])?.reshaped(x[0].shape())
        })
        .by_rule(move |x, attrs| {
            let [scales, biases] = [x[1], x[2]].map(|given| given.iter().product::<usize>());
            let needed: usize = Grouping::of(x[0], count, scales, attrs)?.parameters.iter().product();
            ensure!(
                [scales, biases] == [needed; 2],
                "expected {needed} scales and biases, found {scales} and {biases}"
            );
            Ok(x[0].to_vec())
        })
}

fn lp_normalization() -> Operator {
    let read = |shape: &[usize], attrs: &Attrs| {
        let p = attrs.get::<i64>("p")?;
        ensure!(p == 1 || p == 2, "'p' must be 1 or 2, not {p}");
        Ok((numbers::axis(attrs.get("axis")?, shape.len())?, p as i32))
    };
    Operator::new("LpNormalization", "The input over its norm along one axis, unless that is 0.", &["input"])
        .attr_or("axis", -1i64, "The last by default.")
        .attr_or("p", 2i64, "1, or by default 2.")
        .eval(move |x, attrs| {
            let (axis, p) = read(x[0].shape(), attrs)?;
            let norm = |v: &[f64]| v.iter().map(|x| x.abs().powi(p)).sum::<f64>().powf(1.0 / f64::from(p));
            let operands = [x[0].clone(), statistic(&x[0], &[axis], norm)?];
            zip(&operands, Elem::F32, |v| if v[1] == 0.0 { 0.0 } else { v[0] / v[1] })
        })
        .by_rule(move |x, attrs| read(x[0], attrs).map(|_| x[0].to_vec()))
}

fn mean_variance() -> Operator {
    let axes = |shape: &[usize], attrs: &Attrs| match &attrs.get::<Vec<i64>>("axes")?[..] {
        [] => Ok((0..shape.len()).collect()),
        given => numbers::axes(given, shape.len()),
    };
    Operator::new("MeanVarianceNormalization", "(X - mean) / (deviation + epsilon) along some axes.", &["X"])
        .attr_in::<Vec<i64>>(9..i64::MAX, "axes", "0, 2 and 3 by default. An empty list means all.")
        .default("axes", vec![0i64, 2, 3])
        .attr_in::<f32>(29..i64::MAX, "epsilon", "1e-9 by default.")
        .default("epsilon", 1e-9f32)
        .eval(move |x, attrs| {
            let [mean, variance] = moments(&x[0], &axes(x[0].shape(), attrs)?, true)?;
            let epsilon = f64::from(attrs.get::<f32>("epsilon")?);
            zip(&[x[0].clone(), mean, variance], Elem::F32, |v| (v[0] - v[1]) / (v[2].sqrt() + epsilon))
        })
        .by_rule(move |x, attrs| axes(x[0], attrs).map(|_| x[0].to_vec()))
}

/// LRN's window of channels, and its alpha over that size, beta and bias.
fn response(shape: &[usize], attrs: &Attrs) -> Result<(usize, [f32; 3])> {
    let (size, number) = (attrs.get::<usize>("size")?, |name, default| Ok(attrs.optional(name)?.unwrap_or(default)));
    ensure!(
        shape.len() > 1 && (1..=MAX_RESPONSE).contains(&size),
        "expected channels, and a size of 1 to {MAX_RESPONSE}"
    );
    let numbers: [Result<f32>; 3] = [number("alpha", 1e-4), number("beta", 0.75), number("bias", 1.0)];
    let [alpha, beta, bias] = numbers;
    Ok((size, [alpha? / size as f32, beta?, bias?]))
}

fn local_response() -> Operator {
    Operator::new("LRN", "X / (bias + alpha * the mean square of neighbouring channels) to the power beta.", &["X"])
        .attr::<usize>("size", "How many channels that mean takes.")
        .attr::<f32>("alpha", "1e-4 by default.")
        .attr::<f32>("beta", "0.75 by default.")
        .attr::<f32>("bias", "1 by default.")
        .eval(|x, attrs| {
            let ((size, parameters), mut values) = (response(x[0].shape(), attrs)?, numbers(&x[0]));
            let [alpha, beta, bias] = parameters.map(f64::from);
            for group in groups(x[0].shape(), &[1])? {
                let squares = group.iter().map(|&at| values[at].powi(2)).collect_vec();
                for (channel, at) in group.into_iter().enumerate() {
                    let near = squares.iter().take(channel + size / 2 + 1).skip(channel.saturating_sub((size - 1) / 2));
                    values[at] /= (bias + alpha * near.sum::<f64>()).powf(beta);
                }
            }
            tensor(x[0].shape(), Elem::F32, values)
        })
        .nn(|nn, x, attrs| {
            let (shape, (size, [alpha, beta, bias])) = (x[0].shape(), response(x[0].shape(), attrs)?);
            let border = |by: usize| (0..shape.len()).map(|axis| if axis == 1 { by } else { 0 }).collect_vec();
            let squares = nn.binary("mul", &x[0], &x[0])?;
            let borders = attrs! { low = border((size - 1) / 2), high = border(size / 2), value = 0.0f32 };
            let padded = nn.op("pad", &[&squares], borders)?;
            let mut total = nn.slice(&padded, 1, 0, shape[1])?;
            for start in 1..size {
                total = nn.slice(&padded, 1, start, shape[1]).and_then(|next| nn.binary("add", &total, &next))?;
            }
            let base = nn.affine(&total, &[alpha], &[bias])?;
            nn.fixed_power(&base, beta.into()).and_then(|divisor| nn.binary("div", &x[0], &divisor))
        })
}
