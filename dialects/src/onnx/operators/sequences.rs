//! Operators on sequences that have no recurrence.

use itertools::iproduct;

use super::activations::sigmoid;
use super::linear::MAX_WORK;
use super::trees::choice;
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, join, numbers, sizes, tensor};
use crate::onnx::operator::{OnIntegers, Operator, given};
use crate::{Result, attrs, bail, ensure};

pub fn operators() -> Vec<Operator> {
    let summary = "A depthwise convolution of the past samples and the input, and then the samples to keep.";
    vec![
        Operator::new("CausalConvWithState", summary, &["input", "weight"])
            .layer()
            .skippable("bias")
            .skippable("past_state")
            .attr_or("dilation", 1usize, "The step between taps; 1 by default.")
            .attr::<String>("activation", "none, the default, or silu or swish.")
            .eval_many(eval_causal)
            .nn_many(lower_causal),
        Operator::new(
            "ReverseSequence",
            "The first steps of each sequence backwards, and then its others.",
            &["input"],
        )
        .on_integers(OnIntegers::Moves)
        .constant::<Vec<i64>>("sequence_lens", "How many steps of each sequence are reversed.")
        .attr_or("batch_axis", 1usize, "0, or by default 1.")
        .attr_or("time_axis", 0usize, "1, or by default 0.")
        .eval(|x, attrs| {
            let (rows, width) = reversed_rows(x[0].shape(), attrs)?;
            x[0].gather(x[0].shape(), rows.into_iter().flat_map(|row| row * width..(row + 1) * width))
        })
        .nn(|nn, x, attrs| {
            let (rows, width) = reversed_rows(x[0].shape(), attrs)?;
            let matrix = nn.reshape(&x[0], &[rows.len(), width])?;
            nn.take(&matrix, 0, rows.into_iter()).and_then(|taken| nn.reshape(&taken, x[0].shape()))
        }),
    ]
}

/// With the first two axes as one: the source of each row of the result, and the elements in a row.
fn reversed_rows(shape: &[usize], attrs: &Attrs) -> Result<(Vec<usize>, usize)> {
    let (lengths, batch) = (sizes(&attrs.get::<Vec<i64>>("sequence_lens")?)?, attrs.get::<usize>("batch_axis")?);
    let &[outer, inner, ref rest @ ..] = shape else { bail!("expected a batch and steps, found shape {shape:?}") };
    ensure!(batch + attrs.get::<usize>("time_axis")? == 1, "'batch_axis' and 'time_axis' must be 0 and 1");
    let fits = lengths.len() == shape[batch] && lengths.iter().all(|&length| length <= shape[1 - batch]);
    ensure!(fits, "expected {} lengths of at most {}", shape[batch], shape[1 - batch]);
    checked_count(&[outer, inner])?;
    let source = |(first, second): (usize, usize)| {
        let mut place = [first, second];
        let (length, step) = (lengths[place[batch]], place[1 - batch]);
        place[1 - batch] = length.checked_sub(step + 1).unwrap_or(step);
        place[0] * inner + place[1]
    };
    Ok((iproduct!(0..outer, 0..inner).map(source).collect(), rest.iter().product()))
}

/// A CausalConvWithState whose attributes and shapes have been checked.
struct Causal {
    /// The batch, the channels, and the samples that are kept.
    state: [usize; 3],
    dilation: usize,
    is_gated: bool,
}

impl Causal {
    fn read(shapes: &[&[usize]], attrs: &Attrs) -> Result<Self> {
        let (&[batch, channels, _], &[filters, 1, taps @ 1..=usize::MAX]) = (shapes[0], shapes[1]) else {
            bail!(
                "expected an input of 3 axes and one filter for each channel, found {:?} and {:?}",
                shapes[0],
                shapes[1]
            )
        };
        let dilation = attrs.get::<usize>("dilation")?;
        ensure!(filters == channels && dilation > 0, "expected {channels} filters, and a dilation above 0");
        let state = [batch, channels, (taps - 1).saturating_mul(dilation)];
        checked_count(&state)?;
        for (name, shape) in [("bias", &state[1..2]), ("past_state", &state[..])] {
            ensure!(
                given(&shapes[2..], attrs, name)?.is_none_or(|found| *found == shape),
                "expected {name} of shape {shape:?}"
            );
        }
        let is_gated = choice(attrs, "activation", "none", &[("none", false), ("silu", true), ("swish", true)])?;
        Ok(Self { state, dilation, is_gated })
    }
}

fn eval_causal(x: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let Causal { state, dilation, is_gated } = Causal::read(&x.iter().map(Tensor::shape).collect::<Vec<_>>(), attrs)?;
    let past = given(&x[2..], attrs, "past_state")?.cloned().map_or_else(|| Tensor::splat(&state, 0.0), Ok)?;
    let (samples, bias) = (join(&[past, x[0].clone()], 2)?, given(&x[2..], attrs, "bias")?.map(numbers));
    let (values, weights, length, taps) = (numbers(&samples), numbers(&x[1]), x[0].shape()[2], x[1].shape()[2]);
    ensure!(x[0].count() as u64 * taps as u64 <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
    let output = |(row, time): (usize, usize)| {
        let (channel, window) = (row % state[1], values[row * (state[2] + length) + time..].iter().step_by(dilation));
        let products = weights[channel * taps..][..taps].iter().zip(window).map(|(weight, sample)| weight * sample);
        let sum = products.sum::<f64>() + bias.as_ref().map_or(0.0, |bias| bias[channel]);
        if is_gated { sum * sigmoid(sum) } else { sum }
    };
    let y = tensor(x[0].shape(), Elem::F32, iproduct!(0..state[0] * state[1], 0..length).map(output));
    std::iter::once(y).chain((state[2] > 0).then(|| samples.sliced(2, length, state[2]))).collect()
}

fn lower_causal(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Vec<Value>> {
    let Causal { state, dilation, is_gated } = Causal::read(&x.iter().map(Value::shape).collect::<Vec<_>>(), attrs)?;
    let samples = match given(&x[2..], attrs, "past_state")? {
        Some(past) if state[2] > 0 => nn.concat(&[past.clone(), x[0].clone()], 2)?,
        _ => nn.onnx("Pad", &x[..1], attrs! { pads = vec![0, 0, state[2], 0, 0, 0] })?,
    };
    let operands: Vec<_> = [&samples, &x[1]].into_iter().chain(given(&x[2..], attrs, "bias")?).cloned().collect();
    let sums = nn.onnx("Conv", &operands, attrs! { group = state[1], dilations = vec![dilation] })?;
    let y = if is_gated { nn.onnx("Swish", &[sums], attrs!()) } else { Ok(sums) };
    std::iter::once(y).chain((state[2] > 0).then(|| nn.slice(&samples, 2, x[0].shape()[2], state[2]))).collect()
}
