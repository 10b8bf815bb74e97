//! Instruction selection: `kernel` to `aie1`.
//!
//! `convert-kernel-to-aie1` keeps every value in 8-lane registers.
//!
//! Each op becomes this in C++:
//!
//! - **`add` or `sub` of a product with one user.** `fpmac`, `fpmsc`.
//! - **A shuffle that feeds float arithmetic.** The intrinsic's start and offsets. A broadcast goes in Z, and lanes
//!   from two registers in X.
//! - **A constant.** A load from a table. Scalars share one register and are picked by offset.
//! - **A load whose strides are multiples of 4 words.** Up to three `load_v`, which neighbouring loads share.
//! - **Any other load.** `load_unaligned_v`, or scalar loads.
//! - **A store.** `store_v` of 8 or 4 lanes where it is aligned and the words may be written; else scalar stores.
//! - **`get` and `put` on a stream.** 128-bit accesses, then single words. The last of an event for a PLIO has TLAST.
//! - **`fence`.** `chess_separator_scheduler`.
//! - **A link, a window.** A cascade of `accfloat`, a ping-pong buffer.
//! - **`dot`, `mac`, `widen`, `narrow`, `pack`.** The integer intrinsics.
//! - **`recip`.** The scalar `inv`, once for each different lane.
//!
//! A load or store that can leave its array is an error. Arrays are padded for vector loads that read past their lanes.

mod body;
mod fences;
mod order;
mod tlast;

use gaia_dialects::ir::{Code, Module, Op, Region, Value, ValueMap};
use gaia_dialects::{Result, bail, kernel};
use gaia_passes::PassDef;

use crate::aie1::{self, Channel};
use crate::threads::try_side_by_side;

pub fn pass() -> PassDef {
    let summary = "Selects AI Engine instructions for each kernel, and ADF objects for the graph.";
    PassDef::new("convert-kernel-to-aie1", summary, |module, _, _| select(module))
}

/// Converts a verified module from the `kernel` dialect to the `aie1` dialect.
pub fn select(module: &mut Module) -> Result<()> {
    let mut bodies = module.bodies_mut();
    bodies.try_for_each(convert_graph).map_err(|error| error.code(Code::AieLowering))
}

/// Converts the body of one kernel outside its graph. `guarded` are the arguments that a cycle runs through, and
/// `outputs` those that lead to a PLIO, each with its words for each of `events`.
pub(crate) fn select_alone(
    body: &mut Region,
    guarded: &[usize],
    outputs: &[(usize, usize)],
    events: usize,
) -> Result<()> {
    *body = body::select_body(body)?;
    let guarded: Vec<_> = guarded.iter().map(|&port| body.args[port].clone()).collect();
    if !guarded.is_empty() {
        fences::guard(body, &guarded, false);
    }
    outputs.iter().try_for_each(|&(port, wire)| tlast::mark_port(body, port, wire, events))
}

fn convert_graph(graph: &mut Region) -> Result<()> {
    // Vitis refuses a PLIO that nothing reads.
    let read: ValueMap<()> = graph.ops.iter().flat_map(|op| &op.operands).map(|value| (value.clone(), ())).collect();
    graph.ops.retain(|op| op.name != kernel::INPUT || op.results.iter().any(|result| read.contains_key(result)));
    let mut channels = ValueMap::default();
    let Some((_, ops)) = graph.ops.split_last_mut() else { return Ok(()) };
    let is_new: Vec<_> = ops.iter().map(|op| op.dialect() != "aie1").collect();
    ops.iter_mut().try_for_each(|op| convert_node(op, &mut channels).map_err(|error| error.at(&op.location)))?;
    try_side_by_side(ops.iter_mut().zip(is_new).filter(|(_, is_new)| *is_new), |(op, _)| {
        let select = |body: &mut Region| body::select_body(body).map(|selected| *body = selected);
        op.regions.iter_mut().try_for_each(select).map_err(|error| error.at(&op.location))
    })?;
    release_results(graph)
}

fn release_results(graph: &mut Region) -> Result<()> {
    fences::insert(graph).and_then(|()| tlast::mark(graph))
}

/// Gives a verified module of the `aie1` dialect the fences and TLAST marks that it lacks, so that no result waits for a
/// later event.
pub fn complete(module: &mut Module) -> Result<()> {
    module.bodies_mut().try_for_each(release_results)
}

fn convert_node(op: &mut Op, channels: &mut ValueMap<Value>) -> Result<()> {
    op.name = match &*op.name {
        kernel::INPUT => aie1::INPUT.into(),
        kernel::OUTPUT => aie1::OUTPUT.into(),
        kernel::PROGRAM => aie1::KERNEL.into(),
        kernel::FEEDBACK => aie1::FEEDBACK.into(),
        kernel::CLOSE => aie1::CLOSE.into(),
        _ if op.dialect() == "aie1" => return Ok(()),
        other => bail!("expected a graph in the kernel dialect, found '{other}'"),
    };
    for operand in &mut op.operands {
        *operand = channels.get(operand).unwrap_or(operand).clone();
    }
    for result in &mut op.results {
        if let Some(converted) = convert_channel(result) {
            channels.insert(std::mem::replace(result, converted.clone()), converted);
        }
    }
    Ok(())
}

/// A new value for the same channel in the `aie1` dialect, if this is a channel.
fn convert_channel(value: &Value) -> Option<Value> {
    let channel = match kernel::Channel::of(value.ty()).ok()? {
        kernel::Channel::Stream => Channel::Stream,
        kernel::Channel::Link => Channel::Cascade,
        kernel::Channel::Window => Channel::Window,
    };
    Some(Value::new(channel.carrying(value.ty().elem())))
}
