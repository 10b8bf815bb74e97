//! Interleaves independent chains of operations, as far as the registers allow.
//!
//! Registers are given out in the order of the source, so a chain that is written after another waits for that one's
//! registers. Here each op in turn moves up to the place where it could issue, unless a register file would overflow on
//! the way. Loads stay right before their first reader, and transfers keep their order.

use std::array::from_fn;

use gaia_dialects::ir::{Op, Region, Value, ValueMap};
use gaia_dialects::kernel::Address;
use smallvec::SmallVec;

use crate::aie1;
use crate::device::LANES;
use crate::timing::instructions::{files_of, in_turn, instruction};
use crate::timing::machine::{ACCUMULATOR, Files, Kind, PERMUTED, RESULT, VECTOR, X, Z};

/// The sets of registers that can run out.
const SETS: [Files; 6] = [Z, RESULT, PERMUTED, X, VECTOR, ACCUMULATOR];
/// An op moves past at most so many others.
const WINDOW: usize = 48;

/// For each set, how many values have no place outside it.
type Pressure = [i32; SETS.len()];

fn plus(a: Pressure, b: Pressure, sign: i32) -> Pressure {
    from_fn(|set| a[set] + sign * b[set])
}

fn bits(files: Files) -> u8 {
    files.iter().fold(0, |bits, &file| bits | 1 << file as u8)
}

/// What an op does, as far as its place goes.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Another name for its operand.
    Alias,
    /// It brings a value to its reader, in so many cycles.
    Feeds(i32),
    Issues(Kind),
    /// Nothing moves past it. The scalar code of forests is in its best order already.
    Barrier,
}

fn classify(op: &Op) -> (Class, &'static [Files]) {
    match (&*op.name, instruction(op)) {
        (aie1::CAST | aie1::HALF_SUM, _) => (Class::Alias, &[]),
        (aie1::LOAD | aie1::LOAD_V | aie1::LOAD_UNALIGNED_V | aie1::ZEROS | aie1::UNDEFINED | aie1::IMMEDIATE, _) => {
            (Class::Feeds(0), &[])
        }
        (_, Some((kind @ (Kind::Ups | Kind::Insert), files))) => (Class::Feeds(kind.spec().latency), files),
        (aie1::STORE | aie1::STORE_V, _) => (Class::Issues(Kind::Store), &[]),
        (aie1::READ | aie1::READ_V, _) => (Class::Issues(Kind::Get), &[]),
        (aie1::WRITE | aie1::WRITE_V, _) => (Class::Issues(Kind::Put), &[]),
        (aie1::UPSHIFT | aie1::DOWNSHIFT, _) => (Class::Issues(Kind::Srs), &[]),
        (_, Some((kind, files))) if !matches!(kind, Kind::Integer | Kind::Move) => (Class::Issues(kind), files),
        _ => (Class::Barrier, &[]),
    }
}

/// The words of a load or store.
struct Access {
    place: Vec<Value>,
    strides: Vec<i64>,
    words: std::ops::Range<usize>,
    stores: bool,
}

impl Access {
    fn of(op: &Op) -> Option<Self> {
        let (stores, words) = match &*op.name {
            aie1::STORE | aie1::STORE_V => (true, LANES),
            aie1::LOAD | aie1::LOAD_V => (false, LANES),
            aie1::LOAD_UNALIGNED_V => (false, 2 * LANES),
            _ => return None,
        };
        let Address { offset, strides, .. } = Address::read(&op.attrs).ok()?;
        let words = if words > LANES { words } else { op.attrs.get("lanes").unwrap_or(1) };
        Some(Self {
            place: op.operands[usize::from(stores)..].to_vec(),
            strides,
            words: offset..offset + words,
            stores,
        })
    }

    fn conflicts(&self, other: &Self) -> bool {
        let meet = || self.words.start < other.words.end && other.words.start < self.words.end;
        let is_in_step = || self.place == other.place && self.strides == other.strides;
        (self.stores || other.stores) && self.place[0] == other.place[0] && (meet() || !is_in_step())
    }
}

/// A value in a register.
#[derive(Clone, Default)]
struct Held {
    /// A bit for each file that its writer and its readers all reach.
    files: u8,
    /// Its readers that have no place yet. One outside these ops never gets one.
    readers: usize,
    /// The class and the cycle of the op that makes it.
    made: Option<(Option<Kind>, i32)>,
}

impl Held {
    fn pressure(&self) -> Pressure {
        SETS.map(|set| i32::from(self.files != 0 && self.files & !bits(set) == 0))
    }
}

/// An op, after those that feed it.
struct Group {
    ops: SmallVec<[usize; 4]>,
    /// The values that they read or make.
    values: SmallVec<[usize; 8]>,
    transfers: bool,
    cycle: i32,
    peak: Pressure,
    after: Pressure,
}

struct OpNode {
    class: Class,
    access: Option<Access>,
    reads: SmallVec<[usize; 5]>,
    result: Option<usize>,
    /// The feeders of its operands.
    fed_by: SmallVec<[usize; 4]>,
    is_placed: bool,
}

/// Straight-line code, while it is put in order.
#[derive(Default)]
struct Run {
    steps: Vec<OpNode>,
    values: Vec<Held>,
    groups: Vec<Group>,
    start: Pressure,
    /// For each cycle, a bit for each slot that is taken.
    slots: Vec<u8>,
    /// The cycle from which the next transfer can go.
    port_free: i32,
}

pub fn interleave(body: &mut Region) {
    let uses = body.use_counts();
    reorder(body, &uses);
}

fn reorder(region: &mut Region, uses: &ValueMap<usize>) {
    region.ops.iter_mut().flat_map(|op| &mut op.regions).for_each(|inner| reorder(inner, uses));
    let (mut order, mut first) = (Vec::with_capacity(region.ops.len()), 0);
    for ops in region.ops.split(|op| classify(op).0 == Class::Barrier) {
        order.extend(Run::new(ops, uses).order().map(|at| first + at).chain([first + ops.len()]));
        first += ops.len() + 1;
    }
    let mut ops: Vec<_> = std::mem::take(&mut region.ops).into_iter().map(Some).collect();
    region.ops = order.into_iter().filter_map(|at| ops.get_mut(at)?.take()).collect();
}

impl Run {
    fn new(ops: &[Op], uses: &ValueMap<usize>) -> Self {
        // The register of each value, and the op that feeds it.
        let (mut run, mut known) = (Self::default(), ValueMap::<(usize, Option<usize>)>::default());
        let held = |value: &Value, files| Held {
            files: bits(files),
            readers: uses.get(value).copied().unwrap_or(0),
            made: None,
        };
        let mut entering = Vec::new();
        for (at, op) in ops.iter().enumerate() {
            let ((class, files), access) = (classify(op), Access::of(op));
            let mut step = OpNode {
                class,
                access,
                reads: SmallVec::new(),
                result: None,
                fed_by: SmallVec::new(),
                is_placed: false,
            };
            for (operand, files) in op.operands.iter().zip(in_turn(files).map(bits).chain(std::iter::repeat(u8::MAX))) {
                let (value, feeder) = *known.entry(operand.clone()).or_insert_with(|| {
                    entering.push(run.values.len());
                    run.values.push(held(operand, files_of(operand.ty())));
                    (run.values.len() - 1, None)
                });
                // If no file suits all, it is moved to where its reader wants it.
                let own = &mut run.values[value].files;
                *own = if *own & files == 0 { files } else { *own & files };
                step.reads.push(value);
                step.fed_by.extend(feeder);
            }
            if let Some(result) = op.results.first() {
                let writes = if let Class::Issues(kind) = class { kind.spec().writes } else { &[] };
                let own = held(result, if writes.is_empty() { files_of(result.ty()) } else { writes });
                if class == Class::Alias {
                    run.values[step.reads[0]].readers += own.readers;
                } else {
                    step.result = Some(run.values.len());
                    run.values.push(own);
                }
                let feeder = (!matches!(class, Class::Issues(_))).then_some(at);
                known.insert(result.clone(), (step.result.unwrap_or_else(|| step.reads[0]), feeder));
            }
            run.steps.push(step);
        }
        run.start = entering.into_iter().fold([0; _], |all, value| plus(all, run.values[value].pressure(), 1));
        run
    }

    fn order(mut self) -> impl Iterator<Item = usize> {
        let mut waiting = Vec::new();
        for at in 0..self.steps.len() {
            if !matches!(self.steps[at].class, Class::Issues(_)) {
                waiting.push(at);
                continue;
            }
            waiting.retain(|&feeder| !self.steps[feeder].is_placed);
            for &load in &waiting {
                if self.steps[load]
                    .access
                    .as_ref()
                    .zip(self.steps[at].access.as_ref())
                    .is_some_and(|(a, b)| a.conflicts(b))
                {
                    self.place(load);
                }
            }
            self.place(at);
        }
        waiting.into_iter().for_each(|feeder| self.place(feeder));
        self.groups.into_iter().flat_map(|group| group.ops)
    }

    /// An op after its feeders that have no place yet.
    fn collect(&mut self, at: usize, ops: &mut SmallVec<[usize; 4]>) {
        if !std::mem::replace(&mut self.steps[at].is_placed, true) {
            self.steps[at].fed_by.clone().into_iter().for_each(|feeder| self.collect(feeder, ops));
            ops.push(at);
        }
    }

    fn place(&mut self, at: usize) {
        let mut ops = SmallVec::new();
        self.collect(at, &mut ops);
        if ops.is_empty() {
            return;
        }
        let kind = if let Class::Issues(kind) = self.steps[at].class { Some(kind) } else { None };
        let (mut values, mut made, mut freed) =
            (SmallVec::<[usize; 8]>::new(), SmallVec::<[usize; 4]>::new(), SmallVec::<[usize; 4]>::new());
        // What the group adds to the values that are held: at most, and in the end.
        let (mut ready, mut rise, mut change) = (0, [0; _], [0; _]);
        for step in ops.iter().map(|&op| &self.steps[op]) {
            let mut cycle = 0;
            for (operand, &value) in step.reads.iter().enumerate() {
                let held = &mut self.values[value];
                let latency = |maker: Kind| {
                    kind.filter(|_| operand == 0)
                        .map_or(maker.spec().latency, |kind| maker.latency_to_first_input(kind))
                };
                cycle = held.made.map_or(0, |(maker, cycle)| cycle + maker.map_or(0, latency)).max(cycle);
                held.readers = held.readers.saturating_sub(1);
                if held.readers == 0 {
                    change = plus(change, held.pressure(), -1);
                    freed.extend((!made.contains(&value)).then_some(value));
                }
            }
            ready = cycle + if let Class::Feeds(latency) = step.class { latency } else { 0 };
            if let Some(value) = step.result.filter(|&value| self.values[value].readers > 0) {
                (change, self.values[value].made) =
                    (plus(change, self.values[value].pressure(), 1), Some((None, ready)));
                made.push(value);
            }
            rise = from_fn(|set| change[set].max(rise[set]));
            values.extend(step.reads.iter().copied().chain(step.result));
        }
        let transfers = matches!(kind, Some(Kind::Get | Kind::Put));
        let mut group = Group {
            ops,
            values,
            transfers,
            cycle: ready.max(if transfers { self.port_free } else { 0 }),
            peak: rise,
            after: change,
        };
        let places = self.places(&mut group, &freed, kind.is_none_or(|kind| kind == Kind::Get));
        self.insert(group, &places, kind);
    }

    /// From the last place up: what a group would change of the values held after each of the others, as long as it can
    /// pass them. Its cycle is put off to what it must follow.
    fn places(&self, group: &mut Group, freed: &[usize], stays: bool) -> Vec<Pressure> {
        let accesses = |group: &Group| group.ops.clone().into_iter().filter_map(|op| self.steps[op].access.as_ref());
        let needs = |value: &usize, other: &Group| other.ops.iter().any(|&op| self.steps[op].result == Some(*value));
        let (mut changes, mut freed) = (vec![group.after], freed.to_vec());
        for other in self.groups.iter().rev().take(if stays { 0 } else { WINDOW }) {
            if accesses(group).any(|own| accesses(other).any(|theirs| own.conflicts(theirs))) {
                let loads = accesses(group).any(|own| !own.stores);
                group.cycle = group.cycle.max(other.cycle + if loads { 1 + Kind::Load.spec().latency } else { 0 });
                break;
            }
            let is_fed =
                || group.ops.iter().flat_map(|&op| &self.steps[op].fed_by).any(|feeder| other.ops.contains(feeder));
            if other.cycle <= group.cycle
                || (other.transfers && group.transfers)
                || group.values.iter().any(|value| needs(value, other))
                || is_fed()
            {
                break;
            }
            // A value that the other reads too is held until then.
            let kept = freed.extract_if(.., |value| other.values.contains(value));
            let change =
                kept.fold(changes[changes.len() - 1], |change, value| plus(change, self.values[value].pressure(), 1));
            if !fits(other.peak, change) {
                break;
            }
            changes.push(change);
        }
        changes
    }

    fn insert(&mut self, mut group: Group, changes: &[Pressure], kind: Option<Kind>) {
        let slots = kind.map_or(&[][..], |kind| kind.spec().slots);
        let mut passed = changes.len() - 1;
        let slot = loop {
            let at = self.groups.len() - passed;
            let (before, cycle) = self.groups[..at].last().map_or((self.start, 0), |last| (last.after, last.cycle));
            group.cycle = group.cycle.max(cycle);
            let taken = self.slots.get(group.cycle as usize).copied().unwrap_or(0);
            let free = slots.iter().map(|&slot| 1 << slot as u8).find(|slot| taken & slot == 0);
            let peak = plus(group.peak, plus(changes[passed], changes[0], -1), 1);
            if passed > 0 && (self.groups[at].cycle <= group.cycle || !fits(before, peak)) {
                passed -= 1;
            } else if free.is_none() && !slots.is_empty() {
                group.cycle += 1;
            } else {
                (group.peak, group.after) = (plus(before, peak, 1), plus(before, changes[passed], 1));
                break free.unwrap_or(0);
            }
        };
        for (back, other) in self.groups.iter_mut().rev().take(passed).enumerate() {
            (other.after, other.peak) = (plus(other.after, changes[back], 1), plus(other.peak, changes[back + 1], 1));
        }
        self.slots.resize(self.slots.len().max(group.cycle as usize + 1), 0);
        self.slots[group.cycle as usize] |= slot;
        if let Some(value) = group.ops.last().and_then(|&op| self.steps[op].result) {
            self.values[value].made = Some((kind, group.cycle));
        }
        if group.transfers {
            self.port_free = group.cycle + crate::device::HALF as i32;
        }
        self.groups.insert(self.groups.len() - passed, group);
    }
}

/// Whether a change overflows no set that it adds to.
fn fits(held: Pressure, change: Pressure) -> bool {
    let registers = |set: usize| SETS[set].iter().map(|file| file.registers()).sum::<usize>() as i32;
    (0..SETS.len()).all(|set| change[set] <= 0 || held[set] + change[set] <= registers(set))
}
