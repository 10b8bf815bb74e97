//! Gives each `loop.generic` the plainest schedule.

use gaia_dialects::builtin::RETURN;
use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{
    AffineMap, Builder, Code, Elem, Op, Region, Registry, Target, Tensor, Type, Value, convert_region,
};
use gaia_dialects::loops::{self, Nest, scalar_type};
use gaia_dialects::sched::forest::Method;
use gaia_dialects::sched::{self, Schedule};
use gaia_dialects::{Result, attrs, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::PassDef;
use crate::cleanup::eliminate_dead;
use crate::forest::cut_large_trees;
use crate::nn_to_loop::generic;

pub(super) fn pass() -> PassDef {
    let summary = "Gives each nest a schedule: its axes in order, with no lanes, all in one kernel.";
    PassDef::new("convert-loop-to-sched", summary, |module, _, context| {
        module.functions_mut().try_for_each(|function| convert_function(function, context.registry))
    })
}

pub fn convert_function(function: &mut Op, registry: &Registry) -> Result<()> {
    for body in &mut function.regions {
        // The values that hold nothing but results of nests, and those that hold a constant.
        let (mut computed, mut constant) = (FxHashSet::<Value>::default(), FxHashSet::<Value>::default());
        let (nests, mut states) = (body.ops.iter().filter(|op| sched::is_scheduled(op)), Vec::new());
        let scheduled: FxHashSet<Value> = nests.flat_map(|op| op.operands.iter().cloned()).collect();
        let target = Target { registry, name: "a schedule", illegal: &[loops::GENERIC, loops::FOREST] };
        convert_region(body, target, |op, builder| {
            let copied = match &*op.name {
                // Only a kernel can send a constant or an input to an output.
                RETURN | loops::DEQUANTIZE => {
                    op.operands.iter_mut().filter(|value| !computed.contains(*value)).collect_vec()
                }
                loops::CONCAT => op.operands.iter_mut().filter(|value| constant.contains(*value)).collect_vec(),
                _ => Vec::new(),
            };
            for value in copied {
                *value = add_copy(builder, value)?;
                computed.insert(value.clone());
            }
            // The border is written to memory once, so that its readers need no code for their edges.
            if op.name == loops::PAD && !constant.contains(&op.operands[0]) && !scheduled.contains(op.result()?) {
                let padded = builder.value(loops::PAD, &op.operands, op.attrs.clone())?;
                let copy = add_copy(builder, &padded)?;
                computed.insert(copy.clone());
                return Ok(Some(vec![copy]));
            }
            if op.name == loops::FOREST {
                let scores = add_forest(builder, op)?;
                computed.insert(scores.clone());
                return Ok(Some(vec![scores]));
            }
            if op.name == loops::GENERIC {
                let results: Vec<_> = (0..op.results.len()).map(|index| add_nest(builder, op, index)).try_collect()?;
                computed.extend(results.iter().cloned());
                return Ok(Some(results));
            }
            match (&*op.name, &op.operands[..]) {
                (loops::STATE, _) => states.push((op.attrs.get::<usize>("id")?, op.result()?.clone())),
                (loops::KEEP, [new]) => {
                    let id: usize = op.attrs.get("id")?;
                    let old = states.iter().find(|state| state.0 == id && state.1.ty().count() == new.ty().count());
                    let old =
                        old.ok_or_else(|| error!("no earlier state has the id and size of this '{}'", op.name))?;
                    let (shape, nests) = (new.shape().to_vec(), add_state(builder, &old.1, new)?);
                    let kept = builder.op(loops::KEEP, &nests, op.attrs.clone())?;
                    return builder.op(loops::RESHAPE, &kept, attrs! { shape = shape }).map(Some);
                }
                _ => {}
            }
            if op.name == loops::FEEDBACK || op.name == loops::STATE {
                return Ok(None);
            }
            let all_in = |set: &FxHashSet<Value>| op.operands.iter().all(|operand| set.contains(operand));
            if !sched::is_scheduled(op) && all_in(&constant) {
                constant.extend(op.results.iter().cloned());
            } else if sched::is_scheduled(op) || all_in(&computed) {
                computed.extend(op.results.iter().cloned());
            }
            Ok(None)
        })
        .map_err(|error| error.code(Code::LoopLowering))?;
        eliminate_dead(body, registry);
    }
    Ok(())
}

fn add_copy(builder: &mut Builder, value: &Value) -> Result<Value> {
    let rank = value.ty().tensor_shape()?.len();
    let maps = vec![AffineMap::projection(rank, 0..rank)];
    let nest = Nest { parallel: value.shape().to_vec(), reduction: Vec::new(), maps };
    let copy = Op::new(loops::GENERIC, vec![value.clone()], nest.attrs(), vec![value.ty().clone()]);
    add_nest(builder, &copy.with_region(identity(value.ty(), builder.registry)?), 0)
}

/// The nests that put a state's new value in memory, and that fetch the old one. The first reads the second's result,
/// only so that it runs later.
fn add_state(builder: &mut Builder, old: &Value, new: &Value) -> Result<[Value; 2]> {
    let shape = vec![1, old.ty().count()];
    let [old, new] =
        [old, new].map(|x| builder.value(loops::RESHAPE, std::slice::from_ref(x), attrs! { shape = shape.clone() }));
    let (old, nest) = (
        add_copy(builder, &old?)?,
        Nest { parallel: shape, reduction: Vec::new(), maps: vec![AffineMap::projection(2, 0..2); 2] },
    );
    let copy = generic(builder.registry, &nest, &[new?, old.clone()], |_, args| Ok(args[0].clone()))?;
    Ok([add_nest(builder, &copy, 0)?, old])
}

/// A region that yields the element of a tensor that it takes.
fn identity(tensor: &Type, registry: &Registry) -> Result<Region> {
    let value = Value::new(scalar_type(tensor.elem())?);
    Ok(Builder::new(registry).finish(vec![value.clone()], loops::YIELD, vec![value]))
}

/// Adds the nest that computes one result of a `loop.generic`.
fn add_nest(builder: &mut Builder, generic: &Op, result: usize) -> Result<Value> {
    let (mut nest, mut body) = (Nest::read(&generic.attrs)?, generic.regions[0].duplicate(&mut Default::default()));
    if let Some(terminator) = body.ops.last_mut() {
        terminator.operands = vec![terminator.operands[result].clone()];
    }
    eliminate_dead(&mut body, builder.registry);
    let starts = generic.operands.len() - if nest.reduction.is_empty() { 0 } else { generic.results.len() };
    let (uses, mut operands) = (body.use_counts(), generic.operands.clone());
    for index in (starts..operands.len()).rev().filter(|&index| index != starts + result) {
        ensure!(!uses.contains_key(&body.args.remove(index)), "results of one reduction cannot depend on each other");
        operands.remove(index);
        nest.maps.remove(index);
    }
    let mut attrs = nest.attrs();
    Schedule::plain(&nest).write(&mut attrs);
    Nest::shift(generic)?.into_iter().for_each(|shift| attrs.set("shift", shift));
    generic.attrs.optional::<usize>("sum_bits")?.into_iter().for_each(|bits| attrs.set("sum_bits", bits));
    let op = Op::new(sched::NEST, operands, attrs, vec![generic.results[result].ty().clone()]);
    add_unfinished(builder, op.with_region(body))
}

/// Adds an op with a `finish` that does nothing.
fn add_unfinished(builder: &mut Builder, op: Op) -> Result<Value> {
    let finish = identity(op.result()?.ty(), builder.registry)?;
    Ok(builder.push(op.with_region(finish)).swap_remove(0))
}

fn add_forest(builder: &mut Builder, op: &Op) -> Result<Value> {
    let (forest, rows) = (cut_large_trees(&Forest::from_attrs(&op.attrs)?)?, op.operands[0].shape()[0]);
    let mut attrs = forest.attrs()?;
    sched::forest::nest(rows, &forest).attrs().iter().for_each(|(name, attr)| attrs.set(name.to_owned(), attr.clone()));
    sched::forest::schedule(Method::Traversal.name(), rows, forest.trees().len()).write(&mut attrs);
    let start = builder.value(loops::CONSTANT, &[], attrs! { value = Tensor::splat(&[], forest.identity())? })?;
    let (args, mut body) = ([(); 2].map(|()| Value::new(Type::Scalar(Elem::F32))), Builder::new(builder.registry));
    let joined = body.value(format!("loop.{}", forest.aggregate().name), &args, attrs!())?;
    let op = Op::new(sched::FOREST, vec![op.operands[0].clone(), start], attrs, vec![op.result()?.ty().clone()]);
    add_unfinished(builder, op.with_region(body.finish(args.into(), loops::YIELD, vec![joined])))
}
