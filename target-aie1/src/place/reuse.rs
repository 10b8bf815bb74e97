//! Lets buffers that are never live together be one array.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::slice::from_ref;

use gaia_dialects::ir::{Region, Value, ValueMap};
use gaia_dialects::state;
use itertools::Itertools;

use crate::aie1;

/// A buffer is live from the first op of the body that touches it to the last. A loop within an event
/// counts as one op, because a buffer may carry words from trip to trip.
pub fn share_buffers(body: &mut Region) {
    let mut lives: ValueMap<RangeInclusive<usize>> = ValueMap::default();
    let ops =
        body.ops.iter().flat_map(|op| if aie1::is_event_loop(op) { &op.regions[0].ops[..] } else { from_ref(op) });
    for (time, op) in ops.enumerate() {
        op.walk(&mut |op| {
            for operand in &op.operands {
                let life = lives.entry(operand.clone()).or_insert(time..=time);
                *life = *life.start()..=time;
            }
        });
    }
    let buffers =
        body.ops.iter().filter(|op| op.name == aie1::BUFFER && !state::is_kept(op)).flat_map(|op| &op.results);
    let mut arrays: Vec<(&Value, Vec<&RangeInclusive<usize>>)> = Vec::new();
    let mut replacements = ValueMap::default();
    for buffer in buffers.sorted_by_key(|buffer| Reverse(buffer.ty().count())) {
        let Some(life) = lives.get(buffer) else { continue };
        let is_apart = |other: &&RangeInclusive<usize>| other.end() < life.start() || life.end() < other.start();
        let is_alike = |other: &Value| other.ty().elem() == buffer.ty().elem();
        match arrays.iter_mut().find(|(larger, lives)| is_alike(larger) && lives.iter().all(is_apart)) {
            Some((larger, lives)) => {
                lives.push(life);
                replacements.insert(buffer.clone(), (*larger).clone());
            }
            None => arrays.push((buffer, vec![life])),
        }
    }
    body.ops.retain(|op| !op.results.iter().any(|result| replacements.contains_key(result)));
    body.replace_all_uses(replacements);
    body.ops.sort_by_key(|op| op.name != aie1::BUFFER);
}
