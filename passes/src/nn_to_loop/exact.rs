//! Makes nests round as their `nn` ops do, where the last bit counts.

use gaia_dialects::elementwise::is_power_of_two;
use gaia_dialects::ir::{AffineMap, Builder, Op, Region, Registry, Tensor, Value, ValueMap, convert_region};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::{Result, attrs, nn, qnn};

use super::{add_nest, constant, scalar};

/// A bias below this share of the weights is a guard, which the sum of products would round away.
const GUARD_SHARE: f32 = 1.0 / 1024.0;

/// For each op, whether it is on the way into a decision, or is a quantiser that the model was trained with.
pub(super) fn before_decisions(body: &Region, registry: &Registry) -> Vec<bool> {
    let is_trained = |op: &Op| op.attrs.get::<bool>(qnn::TRAINED).is_ok_and(|trained| trained);
    let decision =
        |op: &Op| registry.get(&op.name).ok()?.decides.filter(|_| op.name != qnn::QUANTIZE || is_trained(op));
    // A softmax is an approximation whichever way it divides.
    let is_exact = |(op, way): (&Op, Option<_>)| (way.is_some() && op.name != "nn.softmax") || is_trained(op);
    body.ops.iter().zip(nn::ways(body, decision)).map(is_exact).collect()
}

/// Replaces the quotients and roots in these nests by correctly rounded ones.
pub(super) fn round_correctly(nests: &mut [Op], registry: &Registry) -> Result<()> {
    let replace = |op: &mut Op, body: &mut Builder| {
        let operands = match op.mnemonic() {
            "sqrt" => return body.op("loop.exact_sqrt", &op.operands, attrs!()).map(Some),
            "div" => op.operands.clone(),
            "recip" => vec![body.value(loops::SCALAR, &[], attrs! { value = 1f32 })?, op.operands[0].clone()],
            "rsqrt" => vec![
                body.value(loops::SCALAR, &[], attrs! { value = 1f32 })?,
                scalar(body, "exact_sqrt", &op.operands)?,
            ],
            _ => return Ok(None),
        };
        body.op("loop.exact_div", &operands, attrs!()).map(Some)
    };
    nests.iter_mut().flat_map(|nest| &mut nest.regions).try_for_each(|body| convert_region(body, registry, replace))
}

/// Kernels start a layer's sums from its bias, which saves an addition. This adds the bias last instead, before a
/// decision or where the products may cancel exactly. The layer's nests are those of the builder from `first` on.
pub(super) fn add_bias_last(
    builder: &mut Builder,
    first: usize,
    decides: bool,
    constants: &ValueMap<Tensor>,
) -> Result<()> {
    let Some(at) = builder.ops[first..].iter().position(|op| op.name == loops::GENERIC) else { return Ok(()) };
    let [_, weights, bias] = &builder.ops[first + at].operands[..] else { return Ok(()) };
    let [weights, terms] = [weights, bias].map(|value| constants.get(value).and_then(|tensor| tensor.floats().ok()));
    let peak = |values: &[f32]| values.iter().fold(0.0, |peak, value| value.abs().max(peak));
    let may_be_lost = weights.zip(terms).is_some_and(|(weights, terms)| {
        weights.iter().all(|&weight| weight == 0.0 || is_power_of_two(weight))
            || peak(terms) < GUARD_SHARE * peak(weights)
    });
    if !(decides || may_be_lost) || terms.is_some_and(|terms| terms.iter().all(|&term| term == 0.0)) {
        return Ok(());
    }
    let (bias, mut later) = (bias.clone(), builder.ops.split_off(first + at));
    let mut products = later.remove(0);
    let (parallel, result) = (Nest::read(&products.attrs)?.parallel, products.result()?.clone());
    products.operands[2] = constant(builder, Tensor::splat(bias.shape(), 0.0)?)?;
    products.results = vec![Value::new(result.ty().clone())];
    let operands = [builder.push(products), vec![bias]].concat();
    let rank = parallel.len();
    let maps = vec![AffineMap::projection(rank, 0..rank), AffineMap::projection(rank, [rank - 1])];
    let nest = Nest { parallel, reduction: Vec::new(), maps };
    add_nest(builder, &nest, &operands, |body, args| scalar(body, "add", args))?;
    builder.ops.last_mut().into_iter().for_each(|sum| sum.results = vec![result.clone()]);
    builder.ops.extend(later);
    Ok(())
}
