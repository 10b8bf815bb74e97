//! Matrix products and dense layers.

use super::{apply, float_result, float_shape};
use crate::elementwise::Function;
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, OpDef, Tensor, Type};
use crate::op;
use crate::{Result, bail, ensure, error};

/// The work that a layer costs beyond its arithmetic: filling and draining the pipeline.
pub(super) const LAYER_OVERHEAD: u64 = 200;
/// Outputs are computed this many at a time, so a narrower layer is no cheaper.
pub(super) const LANES: u64 = 8;

op! {
    /// The matrix product over the last two axes. Axes before them broadcast.
    pub Matmul = ["nn.matmul"](a, b) {}

    /// activation(x * weights + bias) over the last axis of x. Weights are inputs by outputs.
    pub Dense = ["nn.dense"](x, weights, bias) {
        /// "none", or an elementwise op of one operand such as "relu".
        activation: String,
    }
}

pub fn ops() -> [OpDef; 2] {
    let matmul = Matmul::declare()
        .infer(|types, _| float_result(&product_shape(float_shape(&types[0])?, float_shape(&types[1])?)?))
        .eval(|operands, _| Ok(vec![product(&operands[0], &operands[1])?]))
        // Dearer than a dense layer of the same size with a reshape on each side: that is the canonical form.
        .cost(|types, _, results| product_cost(&types[0], &results[0]) + LAYER_OVERHEAD);
    let dense = Dense::declare().infer(infer_dense).eval(eval_dense).cost(|types, attrs, results| {
        let per_output = activation(attrs).ok().flatten().map_or(0, |function| function.cost);
        product_cost(&types[0], &results[0]) + results[0].count() as u64 * per_output
    });
    [matmul, dense]
}

/// The function that an op's `activation` attribute names.
pub fn activation(attrs: &Attrs) -> Result<Option<&'static Function>> {
    match attrs.get("activation")? {
        "none" => Ok(None),
        name => match Function::named(name) {
            Some(function) if function.operands.len() == 1 => Ok(Some(function)),
            _ => Err(error!("\"{name}\" is not an activation")),
        },
    }
}

pub(super) fn product_cost(a: &Type, result: &Type) -> u64 {
    let [depth, outputs] = [a, result].map(|ty| *ty.shape().last().unwrap_or(&1) as u64);
    let rows = result.count() as u64 / outputs.max(1);
    rows * outputs.next_multiple_of(LANES) * depth + LAYER_OVERHEAD
}

pub(crate) fn product_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let ([a_batch @ .., rows, a_depth], [b_batch @ .., b_depth, columns]) = (a, b) else {
        bail!("expected operands of two or more axes, found {a:?} and {b:?}");
    };
    ensure!(a_depth == b_depth, "cannot multiply {a:?} by {b:?}");
    Ok([&shape::broadcast(a_batch, b_batch)?[..], &[*rows, *columns]].concat())
}

/// Sums are kept in double precision: this is the reference for every later stage.
pub(super) fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let result = product_shape(a.shape(), b.shape())?;
    let batch = &result[..result.len() - 2];
    let (rows, columns, depth) = (result[batch.len()], result[batch.len() + 1], a.shape()[a.shape().len() - 1]);
    let matrices = |x: &Tensor| shape::broadcast_strides(&x.shape()[..x.shape().len() - 2], batch);
    let (a_values, b_values, mut values) = (a.floats()?, b.floats()?, Vec::new());
    for (a_matrix, b_matrix) in offsets(batch, &matrices(a)?).zip(offsets(batch, &matrices(b)?)) {
        for row in 0..rows {
            let mut sums = vec![0.0; columns];
            for (k, &factor) in a_values[(a_matrix * rows + row) * depth..][..depth].iter().enumerate() {
                for (sum, &weight) in sums.iter_mut().zip(&b_values[(b_matrix * depth + k) * columns..]) {
                    *sum += f64::from(factor) * f64::from(weight);
                }
            }
            values.extend(sums.into_iter().map(|sum| sum as f32));
        }
    }
    Tensor::from_floats(&result, values)
}

fn infer_dense(types: &[Type], attrs: &Attrs) -> Result<Vec<Type>> {
    activation(attrs).and_then(|_| float_result(&dense_shape(types)?))
}

pub(crate) fn dense_shape(types: &[Type]) -> Result<Vec<usize>> {
    let (x, weights, bias) = (float_shape(&types[0])?, float_shape(&types[1])?, float_shape(&types[2])?);
    match (x, weights, bias) {
        ([rows @ .., depth], [inputs, outputs], [biases]) if depth == inputs && outputs == biases => {
            Ok([rows, bias].concat())
        }
        _ => bail!("expected shapes [..., K], [K, N] and [N], found {x:?}, {weights:?} and {bias:?}"),
    }
}

fn eval_dense(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let ([x, weights, bias], Some(add)) = (operands, Function::named("add")) else { bail!("expected 3 operands") };
    let rows = &x.shape()[..x.shape().len() - 1];
    let sums = product(&x.reshaped(&[rows.iter().product(), weights.shape()[0]])?, weights)?;
    let y = apply(add, &sums, bias)?.reshaped(&[rows, bias.shape()].concat())?;
    Ok(vec![activation(attrs)?.map_or(Ok(y.clone()), |function| apply(function, &y, &y))?])
}
