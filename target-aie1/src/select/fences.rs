//! Keeps reads behind writes where the vendor's compiler could otherwise move a read ahead of the very write that it
//! waits for: in the kernels of a cycle, and between the events of one call.

use gaia_dialects::ir::{Attrs, Op, Region, Value};
use gaia_dialects::kernel::Port;
use gaia_dialects::{Result, feedback};
use itertools::Itertools;

use crate::aie1::{FENCE, KERNEL, OUTPUT, READ, READ_V, WRITE, WRITE_V};

pub(super) fn insert(graph: &mut Region) -> Result<()> {
    // Each stream that is fed back, and the ops from its first reader to its writer.
    let span = |(start, end): (usize, usize)| {
        let (stream, source) = (&graph.ops[start].results[0], &graph.ops[end].operands[0]);
        let first = graph.ops.iter().position(|op| op.operands.contains(stream))?;
        Some((stream.clone(), first..=graph.ops.iter().position(|op| op.results.contains(source))?))
    };
    let cycles = feedback::cycles(graph)?.into_iter().filter_map(span).collect_vec();
    // The planner puts a fence between events. IR from elsewhere does not show where they end, so any read may begin one.
    let has_several =
        |op: &Op| Some(Port::read_all(&op.attrs).ok()?.first()?.turn.share(op.attrs.get("events").ok()?) > 1);
    let mut hides_events = graph.ops.iter().any(|op| op.name == OUTPUT && has_several(op) == Some(true));
    graph.walk(&mut |op| hides_events &= op.name != FENCE);
    for (at, kernel) in graph.ops.iter_mut().enumerate().filter(|(_, op)| op.name == KERNEL) {
        let around = cycles.iter().filter(|cycle| cycle.1.contains(&at));
        let ports: Option<Vec<_>> =
            around.map(|cycle| kernel.operands.iter().position(|port| *port == cycle.0)).collect();
        let Some(body) = kernel.regions.first_mut() else { continue };
        // Reads keep their order, so what follows from a state is safe in a kernel that has read that state.
        let guarded = ports
            .filter(|_| !hides_events)
            .map_or(body.args.clone(), |ports| ports.iter().map(|&port| body.args[port].clone()).collect());
        if !guarded.is_empty() {
            guard(body, &guarded, false);
        }
    }
    Ok(())
}

/// `unfenced` tells whether a write may have come since the last fence. Gives the same for the end of the block.
pub(super) fn guard(block: &mut Region, channels: &[Value], mut unfenced: bool) -> bool {
    for mut op in std::mem::take(&mut block.ops) {
        let (mut reads, mut writes) = (false, false);
        op.walk(&mut |op| {
            reads |= matches!(&*op.name, READ | READ_V) && channels.contains(&op.operands[0]);
            writes |= matches!(&*op.name, WRITE | WRITE_V);
        });
        if unfenced && reads && !writes {
            block.ops.push(Op::new(FENCE, Vec::new(), Attrs::default(), Vec::new()));
        }
        unfenced = match op.regions.first_mut() {
            Some(body) if reads && writes => guard(body, channels, true),
            _ => writes || (unfenced && !reads && op.name != FENCE),
        };
        block.ops.push(op);
    }
    unfenced
}
