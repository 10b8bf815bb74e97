//! Takes values from registers rather than from memory, and drops what is then never read.

use std::ops::Range;

use gaia_dialects::ir::{Elem, Op, Region, Value, ValueMap};
use gaia_dialects::kernel::{Address, BUFFER, FOR, LOAD, LOOKUP, Load, SHUFFLE, STORE, Store, TABLE, WORD};
use gaia_dialects::{Result, attrs};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Registers are few. Only this many values are kept in them, and only until this many ops pass without a use.
const KEPT_VALUES: usize = 3;
const KEPT_FOR: usize = 72;

/// A load or store.
struct Access {
    /// The memory, then the indices.
    place: Vec<Value>,
    address: Address,
    /// The lanes, and the words that a store may spoil after them.
    lanes: usize,
    spare: usize,
    /// What the memory holds after it.
    value: Value,
}

impl Access {
    fn of(op: &Op) -> Result<Option<Self>> {
        let (value, memory, indices, spare) = match (Load::of(op), Store::of(op)) {
            (Some(load), _) => (op.result()?, load.memory(), load.indices(), 0),
            (_, Some(store)) => (store.value(), store.memory(), store.indices(), store.spare()?.unwrap_or(0)),
            _ => return Ok(None),
        };
        let (address, place) = (Address::read(&op.attrs)?, std::iter::once(memory).chain(indices).cloned().collect());
        Ok(Some(Self { place, address, lanes: value.ty().count(), spare, value: value.clone() }))
    }

    /// The words that it may touch on any trip, given each index's trips.
    fn span(&self, trips: &ValueMap<usize>) -> Range<i64> {
        let indices = self.place[1..].iter().map(|index| trips.get(index).copied().unwrap_or(1));
        let terms =
            indices.zip(self.address.strides.iter().copied()).chain([(self.lanes + self.spare, self.address.step)]);
        let start = self.address.offset as i64;
        terms.fold(start..start + 1, |span, (count, stride)| {
            let reach = (count as i64 - 1) * stride;
            span.start + reach.min(0)..span.end + reach.max(0)
        })
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let in_step = self.place == other.place && self.address.strides == other.address.strides;
        let same_trip = ValueMap::default();
        self.place[0] == other.place[0] && (!in_step || overlap(&self.span(&same_trip), &other.span(&same_trip)))
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn defined_by(body: &Region, name: &str) -> FxHashSet<Value> {
    body.ops.iter().filter(|op| op.name == name).flat_map(|op| op.results.iter().cloned()).collect()
}

/// Turns a load of something just stored or loaded into a shuffle of that value.
pub(super) fn forward_memory(body: &mut Region) -> Result<()> {
    let tables = defined_by(body, TABLE);
    forward(body, &tables)
}

fn forward(region: &mut Region, tables: &FxHashSet<Value>) -> Result<()> {
    // Least recently used first, each with the op of its last use.
    let mut recent: Vec<(Access, usize)> = Vec::new();
    for (now, op) in region.ops.iter_mut().enumerate() {
        for nested in &mut op.regions {
            forward(nested, tables)?;
            recent.clear();
        }
        let reads_table = Load::of(op).is_some_and(|load| tables.contains(load.memory()));
        let Some(mut access) = (if reads_table { None } else { Access::of(op)? }) else { continue };
        recent.retain(|(known, used)| now - used <= KEPT_FOR && !(op.name == STORE && known.may_overlap(&access)));
        let holds = |(known, _): &(Access, usize)| {
            known.place == access.place && known.address == access.address && known.lanes >= access.lanes
        };
        if let Some(at) = recent.iter().position(holds).filter(|_| op.name == LOAD && *access.value.ty() != WORD) {
            let picks = (0..access.lanes).collect_vec();
            access = recent.remove(at).0;
            (op.name, op.operands, op.attrs) = (SHUFFLE.into(), vec![access.value.clone()], attrs! { picks = picks });
        }
        // Integers are mostly samples, which a multiplication wants in one of fewer registers still.
        if op.name == LOAD && access.value.ty().elem() == Elem::I32 {
            continue;
        }
        if recent.len() == KEPT_VALUES {
            recent.remove(0);
        }
        recent.push((access, now));
    }
    Ok(())
}

/// Drops loads that are not used, stores to words of a buffer that no load reads, and buffers that are then unused.
pub(super) fn drop_unread(body: &mut Region) -> Result<()> {
    let (buffers, uses) = (defined_by(body, BUFFER), body.use_counts());
    retain(body, &mut |op| Ok(op.name != LOAD || uses.contains_key(op.result()?)))?;
    let (mut trips, mut loads, mut looked_up) = (ValueMap::default(), Vec::new(), Vec::new());
    body.walk(&mut |op| match &*op.name {
        FOR => trips.extend(op.regions[0].args.first().cloned().zip(op.attrs.get::<usize>("count").ok())),
        _ if Load::of(op).is_some_and(|load| buffers.contains(load.memory())) => {
            loads.extend(Access::of(op).ok().flatten())
        }
        LOOKUP => looked_up.push((op.operands[0].clone(), 0..i64::MAX)),
        _ => {}
    });
    let read =
        loads.iter().map(|load| (load.place[0].clone(), load.span(&trips))).chain(looked_up).unique().into_group_map();
    retain(body, &mut |op| {
        let Some(store) = (if op.name == STORE { Access::of(op)? } else { None }) else { return Ok(true) };
        let written = store.span(&trips);
        Ok(!buffers.contains(&store.place[0])
            || read.get(&store.place[0]).is_some_and(|spans| spans.iter().any(|span| overlap(span, &written))))
    })?;
    body.ops.retain(|op| op.name != BUFFER || op.results.iter().any(|buffer| read.contains_key(buffer)));
    Ok(())
}

fn retain(region: &mut Region, keep: &mut impl FnMut(&Op) -> Result<bool>) -> Result<()> {
    let mut outcome = Ok(());
    region.ops.retain_mut(|op| {
        let kept = op.regions.iter_mut().try_for_each(|nested| retain(nested, keep)).and_then(|()| keep(op));
        kept.map_err(|error| outcome = Err(error)).unwrap_or(true)
    });
    outcome
}
