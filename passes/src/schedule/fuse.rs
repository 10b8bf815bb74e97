//! Fuses an elementwise nest into the nest that feeds it, so that the value between them never reaches memory.

use gaia_dialects::fixed_point::{is_packed, range};
use gaia_dialects::ir::{AffineMap, Builder, Op, Registry, UseDef, Value, apply_patterns};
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
    function.regions.iter_mut().map(|body| apply_patterns(body, registry, &[&fuse_latest])).sum()
}

/// Fuses a nest with the latest one that it can. The result is tried again, since a fusion may have joined the last
/// readers of a value, as in Selu.
fn fuse_latest(consumer: &Op, chains: &UseDef, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    // A state is made in one go from finished sums, so that it can take the memory of the one before.
    let makes_state = |user: &Op| user.name == loops::CLOSE || user.name == loops::KEEP;
    if !sched::is_scheduled(consumer) || chains.users(consumer.result()?).any(makes_state) {
        return Ok(None);
    }
    let only_here =
        |value: &&Value| consumer.operands.iter().filter(|other| other == value).count() == chains.use_count(value);
    let values = consumer.operands.iter().filter(only_here).sorted_by_key(|value| chains.position(value)).rev();
    for producer in values.filter_map(|value| chains.defining_op(value)).filter(|op| sched::is_scheduled(op)) {
        if let Some(both) = fuse(producer, consumer, builder.registry)? {
            return Ok(Some(builder.push(both)));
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
    (op.results, op.location) =
        (vec![Value::new(consumer.result()?.ty().clone())], producer.location.fused(&consumer.location));
    Ok(Some(op))
}
