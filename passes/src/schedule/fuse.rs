//! Fuses an elementwise nest into the nest that feeds it, so that the value between them never reaches memory.

use gaia_dialects::fixed_point::{is_packed, range};
use gaia_dialects::ir::{AffineMap, Builder, Op, Registry, Value, ValueMap};
use gaia_dialects::loops::{self, Nest, scalar_type};
use gaia_dialects::sched;
use gaia_dialects::{Result, attrs};
use itertools::Itertools;

use crate::PassDef;

/// Keeps the code of one block small enough to be looped over.
const MAX_FINISH_OPS: usize = 16;

pub(super) fn pass() -> PassDef {
    let summary = "Fuses each elementwise nest into the `finish` of a nest whose result only it reads.";
    PassDef::new("sched-fuse", summary, |module, _, context| {
        for function in module.functions_mut() {
            let fused = fuse_epilogues(function, context.registry)?;
            context.count("nests fused", fused);
        }
        Ok(())
    })
}

/// Returns how many nests it removed.
pub fn fuse_epilogues(function: &mut Op, registry: &Registry) -> Result<usize> {
    let mut fused = 0;
    for body in &mut function.regions {
        let (uses, mut nests) = (body.use_counts(), ValueMap::<usize>::default());
        // A state is made in one go from finished sums, so that it can take the memory of the one before.
        let states = body.ops.iter().filter(|op| op.name == loops::CLOSE || op.name == loops::KEEP);
        let states = states.flat_map(|op| op.operands.clone()).collect_vec();
        let mut ops: Vec<Option<Op>> = Vec::new();
        for mut op in std::mem::take(&mut body.ops) {
            if sched::is_scheduled(&op) {
                // Again after each fusion, which may have joined the last readers of a value, as in Selu.
                while !states.contains(op.result()?)
                    && let Some((at, both)) = fuse_any(&op, &ops, &nests, &uses, registry)?
                {
                    (op, ops[at], fused) = (both, None, fused + 1);
                }
                nests.insert(op.result()?.clone(), ops.len());
            }
            ops.push(Some(op));
        }
        body.ops = ops.into_iter().flatten().collect();
    }
    Ok(fused)
}

/// The place in `ops` of the latest nest that `consumer` fuses with, and the nest for both.
fn fuse_any(
    consumer: &Op,
    ops: &[Option<Op>],
    nests: &ValueMap<usize>,
    uses: &ValueMap<usize>,
    registry: &Registry,
) -> Result<Option<(usize, Op)>> {
    let only_here = |value: &Value| consumer.operands.iter().filter(|other| *other == value).count() == uses[value];
    let producers = consumer.operands.iter().filter(|value| only_here(value)).filter_map(|value| nests.get(value));
    for &at in producers.sorted().rev() {
        if let Some(both) = ops[at].as_ref().map_or(Ok(None), |producer| fuse(producer, consumer, registry))? {
            return Ok(Some((at, both)));
        }
    }
    Ok(None)
}

/// One nest for both, if the consumer takes each element of the producer's result at its own position.
fn fuse(producer: &Op, consumer: &Op, registry: &Registry) -> Result<Option<Op>> {
    let (mut nest, after, between) = (Nest::read(&producer.attrs)?, Nest::read(&consumer.attrs)?, producer.result()?);
    let in_place = |index: usize| {
        let (read, own) = (after.position(index, between.shape()), after.result_position());
        let same_steps = (0..after.parallel.len())
            .all(|axis| after.parallel[axis] == 1 || read.coefficients[axis] == own.coefficients[axis]);
        same_steps && read.constant == 0
    };
    let size: usize = consumer.regions.iter().chain(&producer.regions[1..]).map(|region| region.body().len()).sum();
    if !after.reduction.is_empty()
        || after.parallel != nest.parallel
        || size > MAX_FINISH_OPS
        || !consumer.operands.iter().positions(|operand| operand == between).all(in_place)
    {
        return Ok(None);
    }
    let (mut op, mut builder) = (producer.clone(), Builder::new(registry));
    let mut args = producer.regions[1].args.clone();
    let mut produced = builder.inline(&producer.regions[1], &args).swap_remove(0);
    if is_packed(between.ty().elem()) {
        // Storing it would have saturated it.
        let (least, most) = range(between.ty().elem()).into_inner();
        for (function, limit) in [("loop.max", least), ("loop.min", most)] {
            let limit = builder.value(loops::INTEGER, &[], attrs! { value = limit })?;
            produced = builder.value(function, &[produced, limit], attrs!())?;
        }
    }
    let widen = AffineMap::projection(nest.extents().len(), 0..nest.parallel.len());
    let mut elements = Vec::new();
    for (operand, map) in consumer.operands.iter().zip(&after.maps) {
        if operand == between {
            elements.push(produced.clone());
            continue;
        }
        op.operands.push(operand.clone());
        nest.maps.push(map.after(&widen));
        args.push(Value::new(scalar_type(operand.ty().elem())?));
        elements.extend(args.last().cloned());
    }
    let (for_body, for_finish) = elements.split_at(consumer.regions[0].args.len());
    let value = builder.inline(&consumer.regions[0], for_body);
    let value = builder.inline(&consumer.regions[1], &[&value[..], for_finish].concat());
    op.regions[1] = builder.finish(args, loops::YIELD, value);
    op.attrs.set("maps", nest.maps);
    (op.results, op.location) = (consumer.results.clone(), producer.location.fused(&consumer.location));
    Ok(Some(op))
}
