//! Scaled dot-product attention.

use super::linear::{LAYER_OVERHEAD, product, product_cost, product_shape};
use super::{apply, float_result, float_shape};
use crate::elementwise::{Function, maximum};
use crate::ir::{Attrs, Elem, Example, OpDef, Tensor, Type, shape};
use crate::op;
use crate::{Result, attrs, bail, ensure};

pub const ATTENTION: &str = "nn.attention";

op! {
    /// softmax(scale * queries @ keys + mask) @ values, with softmax along the last axis. The keys are columns. Axes
    /// broadcast as in `nn.matmul`, which is how a group of heads shares keys and values.
    pub Attention = [ATTENTION](queries, keys, values, mask) {
        /// The factor of the scores.
        scale: f32,
    }
}

pub(super) fn op() -> OpDef {
    Attention::declare()
        .infer(|types, _| float_result(&product_shape(&scores_shape(types)?, float_shape(&types[2])?)?))
        .eval(evaluate)
        .example(|queries, below| {
            let (depth, keys) = (queries.last().copied().unwrap_or(1), 1 + below(4));
            let operands = vec![vec![depth, keys], vec![keys, 1 + below(4)], vec![keys]];
            Example { operands, attrs: attrs! { scale = 0.25f32 } }
        })
        // Less than its parts, so that it is the canonical form.
        .cost(|types, _, results| {
            let scores = Type::tensor(&scores_shape(types).unwrap_or_default(), Elem::F32);
            let products = product_cost(&types[0], &scores) + product_cost(&scores, &results[0]);
            products + scores.count() as u64 * 20 - LAYER_OVERHEAD
        })
}

fn scores_shape(types: &[Type]) -> Result<Vec<usize>> {
    let scores = product_shape(float_shape(&types[0])?, float_shape(&types[1])?)?;
    ensure!(crate::ir::element_count(&scores)? > 0, "attention cannot be empty");
    shape::broadcast_strides(float_shape(&types[3])?, &scores).map(|_| scores)
}

fn evaluate(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let ([queries, keys, values, mask], Some(add), Some(mul)) =
        (operands, Function::named("add"), Function::named("mul"))
    else {
        bail!("expected 4 operands");
    };
    let scaled = apply(mul, &product(queries, keys)?, &Tensor::splat(&[], attrs.get("scale")?)?)?;
    let (scores, mut weights) = (apply(add, &scaled, mask)?, Vec::new());
    for row in scores.floats()?.chunks(keys.shape()[keys.shape().len() - 1]) {
        let peak = f64::from(row.iter().copied().fold(f32::NEG_INFINITY, maximum));
        let powers = row.iter().map(|&score| (f64::from(score) - peak).exp());
        let sum: f64 = powers.clone().sum();
        weights.extend(powers.map(|power| (power / sum) as f32));
    }
    Ok(vec![product(&Tensor::from_floats(scores.shape(), weights)?, values)?])
}
