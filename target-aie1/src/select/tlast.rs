//! Sets TLAST on the last word of each event that goes to an output PLIO, which would otherwise hold an unpaired word.
//!
//! TLAST ends each event on an output. A FIFO in memory drops it, and so stands only where an event is a multiple of
//! four words. With replicas, events may be padded to four words, so that the inputs can have such FIFOs. That is done
//! only if it adds at most a quarter to the longest input, and never under `--io-vectorization compact` or `logical`.

use gaia_dialects::ir::{Op, Region, Value, ValueMap};
use gaia_dialects::kernel::{Address, Port};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use crate::aie1::{ANY_TRIP, KERNEL, OUTPUT, TLAST, WRITE, WRITE_V, is_event_loop};

pub(super) fn mark(graph: &mut Region) -> Result<()> {
    let mut streams = Vec::new();
    for op in graph.ops.iter().filter(|op| op.name == OUTPUT) {
        let events: usize = op.attrs.optional("events")?.unwrap_or(1);
        streams.extend(
            op.operands
                .iter()
                .zip(Port::read_all(&op.attrs)?)
                .map(|(to, port)| (to.clone(), port.wire, port.turn.share(events))),
        );
    }
    for kernel in graph.ops.iter_mut().filter(|op| op.name == KERNEL) {
        for (stream, wire, events) in &streams {
            let place = kernel.results.iter().position(|result| result == stream);
            let Some((place, body)) = place.zip(kernel.regions.first_mut()) else { continue };
            mark_port(body, kernel.operands.len() + place, *wire, *events)?;
        }
    }
    Ok(())
}

pub(super) fn mark_port(body: &mut Region, argument: usize, wire: usize, events: usize) -> Result<()> {
    let port = body.args[argument].clone();
    peel_last_trips(body, &port, wire)?;
    mark_block(body, &port, (1..=events).map(|event| (event * wire, Vec::new())).collect(), &[])
}

/// The words that an op writes to a port.
fn words(op: &Op, port: &Value) -> Result<usize> {
    match op.regions.first() {
        Some(body) => {
            let trip = body.ops.iter().map(|op| words(op, port)).fold_ok(0, usize::saturating_add)?;
            Ok(trip.saturating_mul(op.attrs.get("count")?))
        }
        None if matches!(&*op.name, WRITE | WRITE_V) && op.operands[1] == *port => {
            Ok(op.attrs.optional("lanes")?.unwrap_or(1))
        }
        None => Ok(0),
    }
}

/// Takes the last trip out of a plain loop that ends an event, so that its other trips need not test for that.
fn peel_last_trips(body: &mut Region, port: &Value, wire: usize) -> Result<()> {
    let mut written = 0usize;
    for mut op in std::mem::take(&mut body.ops) {
        if is_event_loop(&op) {
            peel_last_trips(&mut op.regions[0], port, wire)?;
        }
        let (own, mut last_trip) = (words(&op, port)?, Vec::new());
        written = written.saturating_add(own);
        let is_plain = |trip: &&Region| op.operands.is_empty() && trip.ops.iter().all(|op| op.regions.is_empty());
        let ends_event = (1..=wire).contains(&own) && written.is_multiple_of(wire);
        if let Some(trip) = op.regions.first().filter(is_plain).filter(|_| ends_event)
            && let count @ 2.. = op.attrs.get::<usize>("count")?
        {
            let mut copies = ValueMap::default();
            last_trip = trip
                .body()
                .iter()
                .map(|op| at_trip(op.duplicate(&mut copies), &trip.args[0], count - 1))
                .try_collect()?;
            op.attrs.set("count", count - 1);
        }
        body.ops.push(op);
        body.ops.append(&mut last_trip);
    }
    Ok(())
}

/// An op of a loop's body with a number in place of its counter, which only addresses use.
fn at_trip(mut op: Op, counter: &Value, trip: usize) -> Result<Op> {
    while let Some(operand) = op.operands.iter().position(|operand| operand == counter) {
        let mut address = Address::read(&op.attrs)?;
        let index = (operand + address.strides.len()).checked_sub(op.operands.len());
        let stride = address.strides.remove(index.ok_or_else(|| error!("a loop's counter must be an index"))?);
        op.operands.remove(operand);
        op.attrs.set("offset", address.offset as i64 + stride * trip as i64);
        op.attrs.set("strides", address.strides);
    }
    Ok(op)
}

/// Each of `ends` is the words that the block has written when an event ends, and the trips of the loops around it.
/// `counts` are those loops' own.
fn mark_block(block: &mut Region, port: &Value, ends: Vec<(usize, Vec<i64>)>, counts: &[usize]) -> Result<()> {
    let mut before = 0usize;
    for op in &mut block.ops {
        let (start, written) = (before, words(op, port)?);
        before = before.saturating_add(written);
        let inside = ends.iter().filter(|end| start < end.0 && end.0 <= before).map(|(at, trips)| (at - start, trips));
        match op.regions.first_mut() {
            Some(body) if written > 0 => {
                let count: usize = op.attrs.get("count")?;
                let each = (written / count).max(1);
                let ends =
                    inside.map(|(at, trips)| ((at - 1) % each + 1, [trips, &[((at - 1) / each) as i64][..]].concat()));
                mark_block(body, port, ends.collect(), &[counts, &[count]].concat())?;
            }
            _ => {
                let trips = inside.filter(|&(at, _)| at == written).map(|(_, trips)| trips.clone()).collect_vec();
                if !trips.is_empty() {
                    op.attrs.set(TLAST, simplified(trips, counts));
                }
            }
        }
    }
    Ok(())
}

/// Replaces the cases that name every trip of a loop by one that names none.
fn simplified(mut cases: Vec<Vec<i64>>, counts: &[usize]) -> Vec<Vec<i64>> {
    for (depth, &count) in counts.iter().enumerate() {
        let general = |case: &Vec<i64>| [&case[..depth], &[ANY_TRIP], &case[depth + 1..]].concat();
        let alike = cases.iter().counts_by(general);
        let merged = cases.iter().map(|case| if alike[&general(case)] == count { general(case) } else { case.clone() });
        cases = merged.unique().collect();
    }
    cases
}
