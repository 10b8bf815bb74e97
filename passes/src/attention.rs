//! Takes attention apart into stages that can each have their own precision, strategy and tiles.
//!
//! The stages are named after the first node:
//!
//! - **`NAME/keys`.** Scales the keys and lays them out for the lanes. With fewer than 4 queries for each set of keys,
//!   `NAME/queries` scales those instead.
//! - **`NAME/scores`.** Multiplies each query by the keys.
//! - **`NAME/softmax`.** Adds the mask and normalises. Its further nests are `NAME/softmax#2` to `#4`.
//! - **`NAME/values`.** Multiplies the weights by the values.
//!
//! The plans for a large layer are pipelines:
//!
//! - **Keys and values stay.** A tile holds some keys, or some columns of the values, while the queries of every head
//!   in the group flow past. The next group then takes the same memory.
//! - **Stages are balanced.** The tiles go to the slowest stages, and light ones share a tile.
//! - **Masked work is skipped.** Where a constant mask holds minus infinity, or -1e9 or less, whole vectors of scores,
//!   exponentials and products are left out. An infinity or NaN in a hidden key or value may therefore not reach the
//!   result.
//! - **Ports are shared.** Within `--max-plios`, each copy of the pipeline gets a slice of each tensor and takes
//!   several groups in turn. An input is multicast to its tiles, and results are gathered into one stream. The order is
//!   fixed, so no packet headers are needed.

use gaia_dialects::ir::{Builder, Location, Op, Region, Registry, Tensor, UseDef, Value, apply_patterns};
use gaia_dialects::{Result, attrs, nn};

use crate::PassDef;
use gaia_dialects::nn::Attention;

/// Copying the keys into columns pays once this many queries read them.
const REUSE: usize = 4;
/// Exporters write numbers below this for minus infinity. Beside a term above `VISIBLE`, they weigh nothing either.
const HIDDEN: f32 = -1e9;
const VISIBLE: f32 = -1e4;

pub fn pass() -> PassDef {
    let summary = "Spells each nn.attention out as the layers NAME/keys, NAME/scores, NAME/softmax and NAME/values.";
    PassDef::new("nn-expand-attention", summary, |module, _, context| {
        let mut bodies = module.bodies_mut();
        bodies.try_for_each(|body| expand_attention(body, context.registry))
    })
}

pub fn expand_attention(body: &mut Region, registry: &Registry) -> Result<()> {
    let pattern = |op: &Op, chains: &UseDef, builder: &mut Builder| {
        Attention::of(op).map(|attention| expand(attention, chains, builder).map(|y| vec![y])).transpose()
    };
    apply_patterns(body, registry, &[&pattern]).map(drop)
}

fn expand(op: Attention, chains: &UseDef, builder: &mut Builder) -> Result<Value> {
    let (queries, keys, values, mask) = (op.queries(), op.keys(), op.values(), op.mask());
    let name = op.location.names.first().map_or("attention", |name| name);
    let begin = |builder: &mut Builder, stage: &str| {
        builder.location = Location::named(&format!("{name}/{stage}")).fused(&op.location);
    };
    let depth = queries.shape()[queries.shape().len() - 1];
    let key_sets = keys.ty().count() / depth / keys.shape()[keys.shape().len() - 1];
    let scaled = usize::from(queries.ty().count() / depth >= REUSE * key_sets);
    // The scaling is also the copy that lays the keys out for the lanes, so it is there even if the scale is 1.
    begin(builder, ["queries", "keys"][scaled]);
    let mut factors = [queries.clone(), keys.clone()];
    let scale = builder.value(nn::CONSTANT, &[], attrs! { value = Tensor::splat(&[], op.scale()?)? })?;
    factors[scaled] = builder.value("nn.mul", &[factors[scaled].clone(), scale], attrs!())?;
    begin(builder, "scores");
    let mut scores = builder.value("nn.matmul", &factors, attrs!())?;
    begin(builder, "softmax");
    let mask = match chains.constant(mask) {
        Some(terms) if terms.floats()?.iter().all(|&term| term == 0.0) => None,
        Some(terms) => Some(builder.value(nn::CONSTANT, &[], attrs! { value = with_infinities(&terms)? })?),
        None => Some(mask.clone()),
    };
    if let Some(mask) = mask {
        scores = builder.value("nn.add", &[scores, mask], attrs!())?;
    }
    let axis = scores.shape().len() - 1;
    let weights = builder.value("nn.softmax", &[scores], attrs! { axis = axis })?;
    begin(builder, "values");
    builder.value("nn.matmul", &[weights, values.clone()], attrs!())
}

/// The mask with minus infinity wherever that is what it means, so that the planner can skip those scores.
fn with_infinities(mask: &Tensor) -> Result<Tensor> {
    let mut terms = mask.floats()?.to_vec();
    let rows = terms.chunks_mut(mask.shape().last().copied().unwrap_or(1));
    for row in rows.filter(|row| row.iter().any(|&term| term > VISIBLE)) {
        row.iter_mut().filter(|term| **term <= HIDDEN).for_each(|term| *term = f32::NEG_INFINITY);
    }
    Tensor::from_floats(mask.shape(), terms)
}
