//! The Attention operator.

use itertools::{Itertools, iproduct};

use super::linear::{MAX_WORK, flag};
use crate::ir::{Attrs, Code, Elem, Tensor, Value, shape};
use crate::onnx::integers::HOLDS;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{numbers, room_for, tensor, zip};
use crate::onnx::operator::{Operator, given};
use crate::{Result, attrs, bail, ensure, error};

const MASK: &str = "attn_mask";
const PAST: [&str; 2] = ["past_key", "past_value"];
/// From [batch, tokens, heads, size] to heads first, and back.
const HEADS_FIRST: [usize; 4] = [0, 2, 1, 3];
/// The axis of the keys in scores of [batch, groups, heads of a group, queries, keys].
const KEYS: usize = 4;

pub fn operators() -> Vec<Operator> {
    let attention = Operator::new("Attention", "Multi-head, grouped-query and causal attention.", &["Q", "K", "V"])
        .layer()
        .skippable_or_constant(MASK, "What is added to the scores, or which of them count.")
        .skippable(PAST[0])
        .skippable(PAST[1])
        .attr::<i64>("is_causal", "Whether a query sees no later key.")
        .attr::<i64>("q_num_heads", "For inputs of 3 axes.")
        .attr::<i64>("kv_num_heads", "For inputs of 3 axes.")
        .attr::<f32>("scale", "1 / sqrt(head size) by default.")
        .attr::<f32>("softcap", "Unless 0, the size that tanh limits the scores to.")
        .attr_in::<String>(0..0, HOLDS, "Present if the mask is an operand that holds booleans.")
        .attr::<i64>("softmax_precision", "Softmax is computed in float32 whatever this says.")
        .attr::<i64>("qk_matmul_output_mode", "It concerns an output that is not supported.")
        .outputs(|count, _| {
            let refusal = || error!("the output qk_matmul_output is not supported").help("export the model without it");
            if count > 3 { Err(refusal().code(Code::UnsupportedOp)) } else { Ok(()) }
        })
        .eval_many(evaluate)
        .nn_many(lower);
    vec![attention]
}

/// What is added to the scores once a mask is. One that `selects` holds booleans.
fn with_mask(terms: Tensor, mask: Tensor, selects: bool) -> Result<Tensor> {
    zip(&[terms, mask], Elem::F32, |v| v[0] + if selects { v[1].ln() } else { v[1] })
}

/// A node whose attributes and shapes have been checked.
struct Heads {
    /// Q, K and V as [batch, heads, tokens, size], without the past.
    shapes: [[usize; 4]; 3],
    /// Batch, heads, queries, and keys with the past.
    scores: [usize; 4],
    scale: f32,
    softcap: Option<f32>,
    /// Whether a mask that is an operand tells which scores count.
    selects: bool,
    /// What a constant mask and causality add to the scores.
    bias: Tensor,
}

impl Heads {
    fn read(operands: &[&[usize]], attrs: &Attrs) -> Result<Self> {
        let split = |shape: &[usize], name: &str| match (shape, attrs.optional::<usize>(name)?) {
            (&[batch, heads, tokens, size], count) if count.is_none_or(|count| count == heads) => {
                Ok([batch, heads, tokens, size])
            }
            (&[batch, tokens, width], Some(heads @ 1..)) if width % heads == 0 => {
                Ok([batch, heads, tokens, width / heads])
            }
            _ => bail!("an input of shape {shape:?} does not fit '{name}'"),
        };
        let (q, k) = (split(operands[0], "q_num_heads")?, split(operands[1], "kv_num_heads")?);
        let v = split(operands[2], "kv_num_heads")?;
        ensure!([q, k, v].as_flattened().iter().all(|&size| size > 0), "attention cannot be empty");
        let fits = q[0] == k[0] && q[1] % k[1] == 0 && q[3] == k[3] && k[..3] == v[..3];
        ensure!(fits, "the heads of Q {q:?}, K {k:?} and V {v:?} do not fit each other");
        let optional = |name| given(&operands[3..], attrs, name);
        let past = match (optional(PAST[0])?, optional(PAST[1])?) {
            (None, None) => 0,
            (Some(&keys @ &[_, _, past, _]), Some(&values))
                if keys == [k[0], k[1], past, k[3]] && values == [v[0], v[1], past, v[3]] =>
            {
                past
            }
            _ => bail!("past_key and past_value must both fit K and V"),
        };
        let scores = [q[0], q[1], q[2], past + k[2]];
        let (mut bias, causal) = (Tensor::splat(&[], -0.0)?, flag(attrs, "is_causal")?);
        room_for(&scores)?;
        if causal {
            let hidden = iproduct!(0..q[2], 0..scores[3]).map(|(query, key)| key > past + query);
            bias = tensor(&scores[2..], Elem::F32, hidden.map(|hidden| if hidden { f64::NEG_INFINITY } else { -0.0 }))?;
        }
        if let Some(mask) = attrs.optional::<Tensor>(MASK)? {
            let selects = mask.elem() == Elem::I1;
            bias = with_mask(bias, mask, selects)?;
        }
        for mask in optional(MASK)?.copied().into_iter().chain([bias.shape()]) {
            shape::broadcast_strides(mask, &scores).map_err(|error| error.context(MASK))?;
        }
        let (softcap, selects) = (attrs.optional("softcap")?.filter(|&cap| cap > 0.0), attrs.raw(HOLDS).is_some());
        let scale = attrs.optional("scale")?.unwrap_or((q[3] as f64).sqrt().recip() as f32);
        Ok(Self { shapes: [q, k, v], scores, scale, softcap, selects, bias })
    }
}

fn lower(nn: &mut Nn, operands: &[Value], attrs: &Attrs) -> Result<Vec<Value>> {
    let Heads { shapes, scores, scale, softcap, selects, bias } =
        Heads::read(&operands.iter().map(Value::shape).collect_vec(), attrs)?;
    let (optional, groups) = (|name| given(&operands[3..], attrs, name), shapes[1][1]);
    let mut inputs = Vec::new();
    for ((x, [batch, heads, tokens, size]), past) in operands.iter().zip(shapes).zip(["", PAST[0], PAST[1]]) {
        let x = match x.shape().len() {
            3 => nn.reshape(x, &[batch, tokens, heads, size]).and_then(|x| nn.transpose(&x, &HEADS_FIRST))?,
            _ => x.clone(),
        };
        inputs.push(nn.concat(&optional(past)?.cloned().into_iter().chain([x]).collect_vec(), 2)?);
    }
    let mut rows = bias.floats()?.chunks(bias.shape().last().copied().unwrap_or(1));
    let may_hide_all = optional(MASK)?.is_some() || rows.any(|row| row.iter().all(|&term| term == f32::NEG_INFINITY));
    let mut mask = nn.constant(bias)?;
    if let Some(varying) = optional(MASK)? {
        let terms = if selects { nn.with_scalar("unless", varying, f32::NEG_INFINITY)? } else { varying.clone() };
        mask = nn.binary("add", &terms, &mask)?;
    }
    // The heads of a group get an axis of their own, along which keys and values broadcast.
    let mut grouped = |x: &Value| {
        let sizes = [&[1; 4][x.shape().len()..], x.shape()].concat();
        let groups = groups.min(sizes[1]);
        nn.reshape(x, &[sizes[0], groups, sizes[1] / groups, sizes[2], sizes[3]])
    };
    let (q, k, v, mask) = (grouped(&inputs[0])?, grouped(&inputs[1])?, grouped(&inputs[2])?, grouped(&mask)?);
    let k = nn.transpose(&k, &[0, 1, 2, 4, 3])?;
    let mut y = match softcap {
        None => nn.op("attention", &[&q, &k, &v, &mask], attrs! { scale = scale })?,
        Some(cap) => {
            let scores = nn.binary("matmul", &q, &k).and_then(|scores| nn.scale(&scores, scale / cap))?;
            let scores = nn.unary("tanh", &scores).and_then(|scores| nn.scale(&scores, cap))?;
            let scores = nn.binary("add", &scores, &mask)?;
            nn.op("softmax", &[&scores], attrs! { axis = KEYS })
                .and_then(|weights| nn.binary("matmul", &weights, &v))?
        }
    };
    // A query that sees no key gives zeros.
    if may_hide_all {
        let blind = nn.reduce("max", &mask, &[KEYS]).and_then(|peak| nn.with_scalar("less", &peak, f32::MIN))?;
        y = nn.binary("unless", &blind, &y)?;
    }
    let ([batch, heads, tokens, _], size) = (scores, shapes[2][3]);
    inputs[0] = nn.reshape(&y, &[batch, heads, tokens, size])?;
    if operands[0].shape().len() == 3 {
        inputs[0] =
            nn.transpose(&inputs[0], &HEADS_FIRST).and_then(|y| nn.reshape(&y, &[batch, tokens, heads * size]))?;
    }
    Ok(inputs)
}

fn evaluate(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let Heads { shapes, scores, scale, softcap, selects, bias } =
        Heads::read(&operands.iter().map(Tensor::shape).collect_vec(), attrs)?;
    let ([batch, heads, tokens, keys], [_, groups, _, depth], size) = (scores, shapes[1], shapes[2][3]);
    let work = room_for(&scores)? as u64 * (depth + size) as u64;
    ensure!(work <= MAX_WORK, "the attention exceeds the limit of {MAX_WORK} multiply-adds");
    let (optional, mut inputs) = (|name| given(&operands[3..], attrs, name), Vec::new());
    for ((x, [batch, heads, tokens, size]), past) in operands.iter().zip(shapes).zip(["", PAST[0], PAST[1]]) {
        let x = match x.shape().len() {
            3 => x.reshaped(&[batch, tokens, heads, size])?.transposed(&HEADS_FIRST)?,
            _ => x.clone(),
        };
        inputs.push(Tensor::concat(&optional(past)?.cloned().into_iter().chain([x]).collect_vec(), 2)?);
    }
    let mut mask = bias.broadcast(&scores)?;
    if let Some(varying) = optional(MASK)? {
        mask = with_mask(mask, varying.clone(), selects)?;
    }
    let ([q, k, v], mask) = ([0, 1, 2].map(|at| numbers(&inputs[at])), numbers(&mask));
    let capped = |score: f64| softcap.map(f64::from).map_or(score, |cap| cap * (score / cap).tanh());
    let mut y = Vec::with_capacity(room_for(&[batch, heads, tokens, size])?);
    for (row, (query, mask)) in q.chunks(depth).zip(mask.chunks(keys)).enumerate() {
        if mask.iter().all(|&term| term == f64::NEG_INFINITY) {
            y.extend(std::iter::repeat_n(0.0, size));
            continue;
        }
        let first = row / tokens / (heads / groups) * keys;
        let dot = |key: &[f64]| query.iter().zip(key).map(|(a, b)| a * b).sum::<f64>();
        let scores = mask.iter().zip(k[first * depth..].chunks(depth));
        let scores = scores.map(|(mask, key)| capped(f64::from(scale) * dot(key)) + mask).collect_vec();
        let peak = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let powers = scores.iter().map(|score| (score - peak).exp()).collect_vec();
        let total: f64 = powers.iter().sum();
        let weighted = |at: usize| powers.iter().zip(v[first * size + at..].iter().step_by(size));
        y.extend((0..size).map(|at| weighted(at).map(|(power, value)| power * value).sum::<f64>() / total));
    }
    inputs[0] = tensor(&[batch, heads, tokens, size], Elem::F32, y)?;
    if operands[0].shape().len() == 3 {
        inputs[0] = inputs[0].transposed(&HEADS_FIRST)?.reshaped(&[batch, tokens, heads * size])?;
    }
    Ok(inputs)
}
