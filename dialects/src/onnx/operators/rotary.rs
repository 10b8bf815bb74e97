//! RotaryEmbedding. Its rules are in `rewrites/rules/onnx/layers.rules`.

use itertools::iproduct;

use super::linear::flag;
use crate::ir::{Attrs, Elem, Example, Tensor};
use crate::onnx::numbers::{numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::{Result, attrs, bail, ensure};

pub fn operators() -> Vec<Operator> {
    let summary = "Turns pairs of elements of each head by the angles of its token.";
    let rotary = Operator::new("RotaryEmbedding", summary, &["X", "cos_cache", "sin_cache"])
        .on_integers(OnIntegers::Indexes)
        .input("position_ids", Role::Optional)
        .attr_or("interleaved", 0i64, "Whether a pair is two neighbours, and not one element of each half.")
        .attr_or("num_heads", 0usize, "For an input of 3 axes.")
        .attr_or("rotary_embedding_dim", 0usize, "How many elements of a head are turned; all by default.")
        .eval(evaluate)
        .by_rule(|x, attrs| Heads::read(x, attrs).map(|_| x[0].to_vec()))
        .example(example);
    vec![rotary]
}

/// A node whose attributes and shapes have been checked.
struct Heads {
    /// The size and the stride of the batch, the heads and the tokens.
    axes: [(usize, usize); 3],
    pairs: usize,
}

impl Heads {
    fn read(shapes: &[&[usize]], attrs: &Attrs) -> Result<Self> {
        let (axes, size) = match (shapes[0], attrs.get::<usize>("num_heads")?) {
            (&[batch, heads, tokens, size], _) => {
                ([(batch, heads * tokens * size), (heads, tokens * size), (tokens, size)], size)
            }
            (&[batch, tokens, width], heads @ 1..) if width % heads == 0 => {
                ([(batch, tokens * width), (heads, width / heads), (tokens, width)], width / heads)
            }
            (shape, _) => bail!("an input of shape {shape:?} does not fit 'num_heads'"),
        };
        let turned = Some(attrs.get::<usize>("rotary_embedding_dim")?).filter(|&turned| turned > 0).unwrap_or(size);
        ensure!(
            turned % 2 == 0 && (2..=size).contains(&turned),
            "cannot turn {turned} of the {size} elements of a head"
        );
        let (tokens, pairs) = match (shapes[1], shapes.get(3)) {
            (&[1..=usize::MAX, pairs], Some(&tokens)) => (tokens, pairs),
            (&[_, _, pairs], None) => (&shapes[1][..2], pairs),
            (shape, _) => bail!("expected caches of 2 axes with position_ids, or else of 3, found {shape:?}"),
        };
        let [(batch, _), _, (length, _)] = axes;
        let fits =
            shapes[1] == shapes[2] && 2 * pairs == turned && (tokens == [batch, length] || tokens == [1, length]);
        ensure!(fits, "the caches and positions do not give {} angles for each of {length} tokens", turned / 2);
        Ok(Self { axes, pairs })
    }
}

fn evaluate(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let Heads { axes: [batch, heads, tokens], pairs } =
        Heads::read(&x.iter().map(Tensor::shape).collect::<Vec<_>>(), attrs)?;
    let (interleaved, mut values) = (flag(attrs, "interleaved")?, numbers(&x[0]));
    let tables = match x.get(3) {
        Some(positions) => {
            [&x[1], &x[2]].map(|cache| super::evaluate("Gather", &[cache.clone(), positions.clone()], &attrs!()))
        }
        None => [Ok(x[1].clone()), Ok(x[2].clone())],
    };
    let [cos, sin] = tables.map(|table| table.map(|table| numbers(&table)));
    let (cos, sin) = (cos?, sin?);
    for (row, head, token, pair) in iproduct!(0..batch.0, 0..heads.0, 0..tokens.0, 0..pairs) {
        let (start, angle) =
            (row * batch.1 + head * heads.1 + token * tokens.1, (row * tokens.0 + token) * pairs + pair);
        let [a, b] = if interleaved { [2 * pair, 2 * pair + 1] } else { [pair, pairs + pair] }.map(|at| start + at);
        let (cos, sin) = (cos[angle % cos.len()], sin[angle % sin.len()]);
        (values[a], values[b]) = (cos * values[a] - sin * values[b], sin * values[a] + cos * values[b]);
    }
    tensor(x[0].shape(), Elem::F32, values)
}

fn example(x: &[usize], random: &mut dyn FnMut(usize) -> usize) -> Example {
    let &[batch, .., tokens, size] = x else { return Example::default() };
    let pairs = 1 + random((size / 2).max(1));
    let cache = if random(2) == 0 { vec![batch, tokens, pairs] } else { vec![3, pairs] };
    let attrs = attrs! { num_heads = 1usize, rotary_embedding_dim = 2 * pairs };
    Example { operands: vec![cache.clone(), cache, vec![batch, tokens]], attrs }
}
