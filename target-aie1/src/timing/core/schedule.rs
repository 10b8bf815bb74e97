//! Puts the instructions of a block into bundles: in program order, each at the first cycle that its operands, a slot
//! and a register allow. The same placement, on a table that wraps, schedules a pipelined loop.

use rustc_hash::FxHashSet;

use super::bundle::Bundle;
use super::dependence::Dependences;
use super::program::Block;
use crate::timing::machine::{File, Kind, Slot};

#[derive(Clone)]
pub struct Schedule {
    /// The cycle and slot of each instruction.
    pub issues: Vec<(i32, Slot)>,
    /// From one trip to the next: the number of bundles.
    pub period: i32,
    /// Until the last instruction has issued and every result is ready.
    pub length: i32,
    /// The cycles lost to bank conflicts before each bundle, and in all.
    pub stalls: Vec<u64>,
}

impl Schedule {
    /// The time at which a cycle of the schedule is reached, bank conflicts included.
    pub fn time(&self, cycle: u64) -> u64 {
        let period = self.period.max(1) as u64;
        let lost = (cycle / period).saturating_mul(self.bank_stalls()) + self.stalls[(cycle % period) as usize];
        cycle.saturating_add(lost)
    }

    /// The number of cycles up to and including its last issue.
    pub fn issued(&self) -> i32 {
        self.issues.iter().map(|&(cycle, _)| cycle + 1).max().unwrap_or(0)
    }

    pub fn bank_stalls(&self) -> u64 {
        self.stalls.last().copied().unwrap_or(0)
    }
}

/// Schedules one pass through a block. With a period, trips overlap, and `None` says that the slots ran out.
pub fn schedule(block: &Block, dependences: &Dependences, period: Option<i32>) -> Option<Schedule> {
    let mut placer = Placer::new(block, dependences, period);
    (0..block.instrs.len()).try_for_each(|index| placer.place(index))?;
    placer.sink();
    let Placer { cycles, mut bundles, .. } = placer;
    let mut issues: Vec<_> = cycles.into_iter().map(|cycle| (cycle, Slot::Vec)).collect();
    bundles.iter().flat_map(Bundle::slots).for_each(|(slot, index)| issues[index].1 = slot);
    let ends = block.instrs.iter().zip(&issues).map(|(instr, &(cycle, _))| cycle + instr.kind.spec().latency);
    let length = ends.max().unwrap_or(0);
    let period = period.unwrap_or(length);
    bundles.resize(period as usize, Bundle::default());
    let (mut stalls, mut expected) = (vec![0], 0.0);
    for bundle in &bundles {
        expected += bundle.bank_stalls();
        stalls.push((expected - 1e-9_f64).ceil() as u64);
    }
    Some(Schedule { issues, period, length, stalls })
}

#[derive(Clone, Copy)]
struct Register {
    /// The last cycle in which its value is written or read so far.
    used: i32,
    taken: bool,
}

struct Placer<'b> {
    block: &'b Block,
    dependences: &'b Dependences,
    period: Option<i32>,
    bundles: Vec<Bundle<'b>>,
    /// The bundles in which the scalar write port is taken.
    scalar_writes: FxHashSet<i32>,
    cycles: Vec<i32>,
    registers: Vec<Register>,
    /// The register of each value.
    assigned: Vec<usize>,
}

/// How far to follow a chain of loads, reads and moves to its user, and how far before its ideal cycle one may issue.
const LOOK_AHEAD: usize = 8;
const EARLY: i32 = 8;

/// Whether it only brings a value to where it is used.
fn feeds(kind: Kind) -> bool {
    kind.loads() || kind == Kind::Move || kind.is_long_move() || kind.receives()
}

impl<'b> Placer<'b> {
    fn new(block: &'b Block, dependences: &'b Dependences, period: Option<i32>) -> Self {
        let each = |file: File| std::iter::repeat_n(Register { used: -1, taken: false }, file.registers());
        let registers = File::ALL.into_iter().flat_map(each).collect();
        let (bundles, cycles) =
            (vec![Bundle::default(); period.unwrap_or(0) as usize], Vec::with_capacity(block.instrs.len()));
        let mut this = Self {
            block,
            dependences,
            period,
            bundles,
            scalar_writes: FxHashSet::default(),
            cycles,
            registers,
            assigned: vec![0; block.files.len()],
        };
        for value in
            (0..block.live_in).filter(|&value| dependences.live_out[value] || dependences.readers[value].is_some())
        {
            this.assign(value, this.best_register(value, 0), 0);
        }
        this
    }

    fn bundle(&mut self, cycle: i32) -> &mut Bundle<'b> {
        let index = self.period.map_or(cycle, |period| cycle % period) as usize;
        if self.bundles.len() <= index {
            self.bundles.resize(2 * index + 1, Bundle::default());
        }
        &mut self.bundles[index]
    }

    /// The first of these cycles that has a slot for an instruction.
    fn issue(&mut self, index: usize, mut cycles: impl Iterator<Item = i32>) -> Option<i32> {
        let instr = &self.block.instrs[index];
        cycles.find(|&cycle| {
            let write = self.scalar_write(index, cycle);
            let fits = write.is_none_or(|at| !self.scalar_writes.contains(&at)) && self.bundle(cycle).add(index, instr);
            self.scalar_writes.extend(write.filter(|_| fits));
            fits
        })
    }

    /// The bundle in which an instruction takes the scalar write port, if it does.
    fn scalar_write(&self, index: usize, cycle: i32) -> Option<i32> {
        let instr = &self.block.instrs[index];
        let written = cycle + instr.kind.spec().latency;
        self.block.writes_scalar_port(instr).then(|| self.period.map_or(written, |period| written % period))
    }

    /// The first cycle that the instructions placed so far allow.
    fn ready(&self, index: usize) -> i32 {
        let edges = self.dependences.before(index).iter();
        edges.filter_map(|edge| Some(self.cycles.get(edge.from)? + edge.latency)).max().unwrap_or(0)
    }

    /// The cycle before which its result would only wait in a register.
    fn just_in_time(&self, mut index: usize) -> i32 {
        let (mut ideal, mut delay) = (0, 0);
        for _ in 0..LOOK_AHEAD {
            let instr = &self.block.instrs[index];
            let reader = instr.output.and_then(|value| self.dependences.readers[value]);
            let Some((reader, _)) = reader.filter(|_| feeds(instr.kind)) else { break };
            let edges = self.dependences.before(reader).iter().filter(|edge| edge.from == index);
            delay += edges.map(|edge| edge.latency).max().unwrap_or(0);
            ideal = ideal.max(self.ready(reader) - delay);
            index = reader;
        }
        ideal
    }

    fn free_registers(&self, value: usize) -> impl Iterator<Item = (usize, &Register)> {
        let file = self.block.files[value];
        let first = File::ALL[..file as usize].iter().map(|file| file.registers()).sum();
        self.registers.iter().enumerate().skip(first).take(file.registers()).filter(|(_, register)| !register.taken)
    }

    /// The register that became free last, which leaves the others for instructions that can issue sooner.
    fn best_register(&self, value: usize, written: i32) -> usize {
        let free = self.free_registers(value).filter(|(_, register)| register.used < written);
        free.max_by_key(|(_, register)| register.used).map_or(0, |(index, _)| index)
    }

    fn assign(&mut self, value: usize, register: usize, written: i32) {
        self.assigned[value] = register;
        self.registers[register].used = written;
        self.registers[register].taken = self.dependences.live_out[value] || self.dependences.readers[value].is_some();
    }

    fn place(&mut self, index: usize) -> Option<()> {
        let (instr, dependences) = (&self.block.instrs[index], self.dependences);
        let latency = instr.kind.spec().latency;
        for input in &instr.inputs {
            let dies = !dependences.live_out[input.value]
                && dependences.readers[input.value].is_some_and(|(_, last)| last == index);
            self.registers[self.assigned[input.value]].taken &= !dies;
        }
        let in_place =
            instr.output.filter(|&value| self.block.in_place[value]).map(|_| self.assigned[instr.inputs[0].value]);
        // A result needs its register only when it is written back.
        let free = match in_place {
            Some(register) => Some(self.registers[register].used),
            None => instr.output.and_then(|value| self.free_registers(value).map(|(_, register)| register.used).min()),
        };
        let earliest = self.ready(index).max(free.map_or(0, |used| used + 1 - latency));
        // One operation may need several constants, and their moves cannot share a bundle.
        let lead = if instr.kind.is_long_move() { EARLY } else { 0 };
        let ideal = (self.just_in_time(index) - lead).max(earliest);
        if self.period.is_some() && !feeds(instr.kind) {
            self.make_way(index, ideal);
        }
        let later = ideal + 1..self.period.map_or(i32::MAX, |period| ideal + period);
        let cycle = self.issue(index, (earliest.max(ideal - EARLY)..=ideal).rev().chain(later))?;
        self.cycles.push(cycle);
        for input in &instr.inputs {
            let register = &mut self.registers[self.assigned[input.value]];
            register.used = register.used.max(cycle);
        }
        if let Some(value) = instr.output {
            self.assign(value, in_place.unwrap_or_else(|| self.best_register(value, cycle + latency)), cycle + latency);
        }
        Some(())
    }

    /// In a loop, a move of a constant that is in the way of other work issues sooner.
    fn make_way(&mut self, index: usize, cycle: i32) {
        let instrs = &self.block.instrs;
        let in_the_way = |&(slot, other): &(Slot, usize)| {
            let is_constant = instrs[other].kind == Kind::Move && instrs[other].inputs.is_empty();
            is_constant && instrs[index].kind.spec().slots == [slot]
        };
        let Some((_, other)) = self.bundle(cycle).slots().find(in_the_way) else { return };
        let was = self.cycles[other];
        self.bundle(was).remove(other);
        let sooner = ((was - EARLY).max(0)..was).rev().chain([was]);
        self.cycles[other] = self.issue(other, sooner).unwrap_or(was);
    }

    /// Moves each load and read as close to its user as the slots allow.
    fn sink(&mut self) {
        let mut latest = vec![i32::MAX; self.cycles.len()];
        for (index, instr) in self.block.instrs.iter().enumerate().rev() {
            let cycle = self.cycles[index];
            let used_here = || instr.output.is_some_and(|value| self.dependences.readers[value].is_some());
            let sinks =
                instr.kind.loads() || (instr.kind.receives() && !self.dependences.is_discarded(self.block, index));
            if sinks && latest[index] > cycle && used_here() {
                self.bundle(cycle).remove(index);
                if let Some(write) = self.scalar_write(index, cycle) {
                    self.scalar_writes.remove(&write);
                }
                self.cycles[index] = self.issue(index, (cycle..=latest[index]).rev()).unwrap_or(cycle);
            }
            for edge in self.dependences.before(index) {
                latest[edge.from] = latest[edge.from].min(self.cycles[index] - edge.latency);
            }
        }
    }
}
