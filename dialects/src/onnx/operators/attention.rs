//! The Attention operator.

use itertools::{Itertools, iproduct};

use super::linear::{MAX_WORK, flag};
use crate::ir::{Attrs, Elem, Tensor, Value, shape};
use crate::onnx::integers::HOLDS;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor, zip};
use crate::onnx::operator::{Operator, given};
use crate::{Result, attrs, bail, ensure};

const MASK: &str = "attn_mask";
const PAST: [&str; 2] = ["past_key", "past_value"];
const LENGTHS: &str = "nonpad_kv_seqlen";
const WINDOW: [&str; 2] = ["left_window_size", "right_window_size"];
const SHOWS_SCORES: &str = "shows_scores";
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
        .constant::<Vec<i64>>(LENGTHS, "For each member of the batch, how many keys are not padding.")
        .attr::<i64>("is_causal", "Whether a query sees no later key.")
        .attr::<i64>("q_num_heads", "For inputs of 3 axes.")
        .attr::<i64>("kv_num_heads", "For inputs of 3 axes.")
        .attr::<f32>("scale", "1 / sqrt(head size) by default.")
        .attr::<f32>("softcap", "Unless 0, the size that tanh limits the scores to.")
        .attr_in::<String>(0..0, HOLDS, "Present if the mask is an operand that holds booleans.")
        .attr::<i64>("softmax_precision", "Softmax is computed in float32 whatever this says.")
        .attr_or(
            "qk_matmul_output_mode",
            0usize,
            "The fourth output is the scaled scores (0), after the cap (1), the mask (2) or softmax (3).",
        )
        .attr_in::<i64>(25..i64::MAX, WINDOW[0], "How many earlier keys a query sees; all by default.")
        .attr_in::<i64>(25..i64::MAX, WINDOW[1], "How many later keys a query sees; all by default.")
        .attr_in::<bool>(0..0, SHOWS_SCORES, "Present if the node has its fourth output.")
        .outputs(|count, attrs| {
            if count > 3 {
                attrs.set(SHOWS_SCORES, true);
            }
            Ok(())
        })
        .eval_many(evaluate)
        .nn_many(lower);
    vec![attention]
}

/// What is added to the scores once a mask is. One that `selects` holds booleans.
fn with_mask(terms: Tensor, mask: Tensor, selects: bool) -> Result<Tensor> {
    zip(&[terms, mask], Elem::F32, |v| v[0] + if selects { v[1].ln() } else { v[1] })
}

/// Minus infinity for the keys that a query does not see: later ones, those outside its window, and padding.
fn visibility([batch, _, queries, keys]: [usize; 4], past: usize, attrs: &Attrs) -> Result<Tensor> {
    let reach = |name| match attrs.optional::<i64>(name)?.unwrap_or(-1) {
        -1 => Ok(i64::MAX),
        reach @ 0.. => Ok(reach),
        other => bail!("'{name}' cannot be {other}"),
    };
    let (before, after) = (reach(WINDOW[0])?, reach(WINDOW[1])?);
    let after = if flag(attrs, "is_causal")? { 0 } else { after };
    // Each entry is the place of the first query among the keys, and the number of keys that count.
    let (shape, spans) = match attrs.optional::<Vec<usize>>(LENGTHS)? {
        Some(lengths) => {
            ensure!(lengths.len() == batch && past == 0, "'{LENGTHS}' needs {batch} lengths, and no past");
            let spans = lengths.into_iter().map(|length| (length as i64 - queries as i64, length as i64));
            (vec![batch, 1, queries, keys], spans.collect())
        }
        None if [before, after] == [i64::MAX; 2] => return Tensor::splat(&[], -0.0),
        None => (vec![queries, keys], vec![(past as i64, keys as i64)]),
    };
    let terms = iproduct!(spans, 0..queries as i64, 0..keys as i64).map(|((first, length), query, key)| {
        if key < length && (-before..=after).contains(&(key - first - query)) { -0.0 } else { f64::NEG_INFINITY }
    });
    tensor(&shape, Elem::F32, terms)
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
    /// After which step the scores are an output, if they are one.
    shown: Option<usize>,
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
        checked_count(&scores)?;
        let mut bias = visibility(scores, past, attrs)?;
        if let Some(mask) = attrs.optional::<Tensor>(MASK)? {
            let selects = mask.elem() == Elem::I1;
            // A mask hides the keys that it is too short for.
            let missing =
                mask.shape().last().filter(|&&size| size > 1).map_or(0, |&size| scores[3].saturating_sub(size));
            let hidden = if selects { 0.0 } else { f32::NEG_INFINITY };
            let border = attrs! { pads = vec![0, missing], axes = vec![-1i64], constant_value = hidden };
            let mask = if missing > 0 { super::evaluate("Pad", &[mask], &border)? } else { mask };
            bias = with_mask(bias, mask, selects)?;
        }
        for mask in optional(MASK)?.copied().into_iter().chain([bias.shape()]) {
            shape::broadcast_strides(mask, &scores).map_err(|error| error.context(MASK))?;
        }
        let (softcap, selects) = (attrs.optional("softcap")?.filter(|&cap| cap > 0.0), attrs.raw(HOLDS).is_some());
        let scale = attrs.optional("scale")?.unwrap_or((q[3] as f64).sqrt().recip() as f32);
        let (mode, shows) = (attrs.get::<usize>("qk_matmul_output_mode")?, attrs.raw(SHOWS_SCORES).is_some());
        ensure!(mode <= 3, "'qk_matmul_output_mode' must be 0 to 3, not {mode}");
        Ok(Self { shapes: [q, k, v], scores, scale, softcap, selects, bias, shown: shows.then_some(mode) })
    }
}

fn lower(nn: &mut Nn, operands: &[Value], attrs: &Attrs) -> Result<Vec<Value>> {
    let Heads { shapes, scores, scale, softcap, selects, bias, shown } =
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
    // A query that sees no key gives zeros.
    let zeroed = |nn: &mut Nn, rows: Value| {
        if !may_hide_all {
            return Ok(rows);
        }
        let peak = nn.reduce("max", &mask, &[KEYS])?;
        nn.with_scalar("less", &peak, f32::MIN).and_then(|fully_masked| nn.binary("unless", &fully_masked, &rows))
    };
    let y = if softcap.is_none() && shown.is_none() {
        nn.op("attention", &[&q, &k, &v, &mask], attrs! { scale = scale })?
    } else {
        let products = nn.binary("matmul", &q, &k)?;
        let capped = match softcap {
            Some(cap) => {
                let bounded = nn.scale(&products, scale / cap).and_then(|scores| nn.unary("tanh", &scores))?;
                nn.scale(&bounded, cap)?
            }
            None => nn.scale(&products, scale)?,
        };
        let masked = nn.binary("add", &capped, &mask)?;
        let weights = nn.op("softmax", &[&masked], attrs! { axis = KEYS })?;
        if let Some(step) = shown {
            let shown = match step {
                0 => nn.scale(&products, scale)?,
                1 => capped,
                2 => masked,
                _ => zeroed(nn, weights.clone())?,
            };
            inputs.push(nn.reshape(&shown, &scores)?);
        }
        nn.binary("matmul", &weights, &v)?
    };
    let y = zeroed(nn, y)?;
    let ([batch, heads, tokens, _], size) = (scores, shapes[2][3]);
    inputs[0] = nn.reshape(&y, &[batch, heads, tokens, size])?;
    if operands[0].shape().len() == 3 {
        inputs[0] =
            nn.transpose(&inputs[0], &HEADS_FIRST).and_then(|y| nn.reshape(&y, &[batch, tokens, heads * size]))?;
    }
    Ok(inputs)
}

fn evaluate(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let Heads { shapes, scores, scale, softcap, selects, bias, shown } =
        Heads::read(&operands.iter().map(Tensor::shape).collect_vec(), attrs)?;
    let ([batch, heads, tokens, keys], [_, groups, _, depth], size) = (scores, shapes[1], shapes[2][3]);
    let work = checked_count(&scores)? as u64 * (depth + size) as u64;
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
    let mut y = Vec::with_capacity(checked_count(&[batch, heads, tokens, size])?);
    let mut all_shown = Vec::<f64>::new();
    for (row, (query, mask)) in q.chunks(depth).zip(mask.chunks(keys)).enumerate() {
        let (first, is_fully_masked) =
            (row / tokens / (heads / groups) * keys, mask.iter().all(|&term| term == f64::NEG_INFINITY));
        let dot = |key: &[f64]| f64::from(scale) * query.iter().zip(key).map(|(a, b)| a * b).sum::<f64>();
        let scaled = k[first * depth..].chunks(depth).take(keys).map(dot).collect_vec();
        let limited = scaled.iter().copied().map(capped).collect_vec();
        let masked = limited.iter().zip(mask).map(|(score, term)| score + term).collect_vec();
        let peak = masked.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = masked.iter().map(|score| (score - peak).exp()).sum();
        let unless_masked = |value: f64| if is_fully_masked { 0.0 } else { value };
        let weights = masked.iter().map(|score| unless_masked((score - peak).exp() / total)).collect_vec();
        let weighted = |at: usize| weights.iter().zip(v[first * size + at..].iter().step_by(size));
        y.extend((0..size).map(|at| unless_masked(weighted(at).map(|(weight, value)| weight * value).sum())));
        all_shown.extend(shown.into_iter().flat_map(|step| [&scaled, &limited, &masked, &weights][step]));
    }
    inputs.extend(shown.map(|_| tensor(&scores, Elem::F32, all_shown)).transpose()?);
    inputs[0] = tensor(&[batch, heads, tokens, size], Elem::F32, y)?;
    if operands[0].shape().len() == 3 {
        inputs[0] = inputs[0].transposed(&HEADS_FIRST)?.reshaped(&[batch, tokens, heads * size])?;
    }
    Ok(inputs)
}
