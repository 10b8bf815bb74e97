//! Operators whose elements depend on their own indices.

use itertools::Itertools;

use crate::ir::{Attrs, Elem, Tensor};
use crate::onnx::addressing::checked_positions;
use crate::onnx::numbers::{self, numbers, tensor, wrap_index};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, bail};

pub fn operators() -> Vec<Operator> {
    vec![one_hot(), triangle()]
}

/// OneHot's axis, the result's shape, and its values off and on.
fn encoding(indices: &[usize], attrs: &Attrs) -> Result<(usize, Vec<usize>, [f64; 2])> {
    let axis = numbers::axis(attrs.optional("axis")?.unwrap_or(-1), indices.len() + 1)?;
    let shape = [&indices[..axis], &[attrs.get::<f32>("depth")? as usize], &indices[axis..]].concat();
    let [off, on] = numbers(&attrs.get("values")?)[..] else { bail!("expected two 'values'") };
    checked_positions(&shape).map(|_| (axis, shape, [off, on]))
}

fn one_hot() -> Operator {
    Operator::new("OneHot", "A new axis that holds one value at each index, and another elsewhere.", &["indices"])
        .constant::<f32>("depth", "The size of that axis.")
        .constant::<Tensor>("values", "The value elsewhere, then that at the index.")
        .attr::<i64>("axis", "Its place; last by default.")
        .eval(|x, attrs| {
            let ((axis, shape, values), indices) = (encoding(x[0].shape(), attrs)?, numbers(&x[0]));
            let (depth, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
            let element = |at: usize| {
                let index = indices[at / inner / depth * inner + at % inner];
                values[usize::from(wrap_index(index as i64, depth) == Some(at / inner % depth))]
            };
            let elem = if x[0].elem() == Elem::F32 { Elem::F32 } else { attrs.get::<Tensor>("values")?.elem() };
            tensor(&shape, elem, (0..shape.iter().product()).map(element))
        })
        .nn(|nn, x, attrs| {
            let (axis, shape, [off, on]) = encoding(x[0].shape(), attrs)?;
            let hot = nn.one_hot(&x[0], axis, shape[axis])?;
            if [off, on] == [0.0, 1.0] {
                return Ok(hot);
            }
            let (off, on) = (nn.scalar(off as f32)?, nn.scalar(on as f32)?);
            nn.choose(&hot, &on, &off)
        })
}

/// 1 in the part of a matrix that Trilu keeps.
fn kept(shape: &[usize], attrs: &Attrs) -> Result<Tensor> {
    let &[.., rows, columns] = shape else { bail!("expected matrices, found shape {shape:?}") };
    let (k, upper) = (attrs.optional::<i64>("k")?.unwrap_or(0), attrs.optional::<i64>("upper")? != Some(0));
    let diagonals = (0..rows as i64).cartesian_product(0..columns as i64).map(|(row, column)| column - row);
    tensor(
        &[rows, columns],
        Elem::F32,
        diagonals.map(|diagonal| if upper { diagonal >= k } else { diagonal <= k }.into()),
    )
}

fn triangle() -> Operator {
    Operator::new("Trilu", "One triangle of each matrix, and zeros elsewhere.", &["input"])
        .on_integers(OnIntegers::Moves)
        .constant::<i64>("k", "The last diagonal that is kept; by default 0, the main one.")
        .attr::<i64>("upper", "Whether it is the upper triangle. It is by default.")
        .eval(|x, attrs| {
            numbers::zip(
                &[kept(x[0].shape(), attrs)?, x[0].clone()],
                x[0].elem(),
                |v| if v[0] > 0.0 { v[1] } else { 0.0 },
            )
        })
        .nn(|nn, x, attrs| nn.constant(kept(x[0].shape(), attrs)?).and_then(|kept| nn.binary("when", &kept, &x[0])))
}
