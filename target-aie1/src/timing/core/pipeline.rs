//! Software pipelining: the shortest period at which the trips of an innermost loop can follow each other.

use std::fmt;

use itertools::Itertools;

use super::dependence::{Dependences, Through};
use super::program::{Block, Instr};
use super::schedule::{Schedule, schedule};
use crate::timing::machine::{
    ACCUMULATOR, DEEP_FLOAT_CHAIN, File, Files, Kind, PERMUTED, RESULT, SCALAR, Slot, VECTOR, X, Z,
};

/// What keeps a loop's period from being shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    VectorUnit,
    Loads,
    OneArray,
    ScalarWrites,
    Slots,
    Port,
    Recurrence,
    Memory,
    /// The compiler does not unroll a loop to rename registers, so no value outlives one period.
    Lifetime,
    Registers(Files),
    DeepFloatChain,
    /// Without the pipelining pragma, a trip of float operations starts once the one before has issued (M18).
    Unhinted,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::VectorUnit => "the vector unit",
            Self::Loads => "the load units",
            Self::OneArray => "accesses to one array",
            Self::ScalarWrites => "the scalar write port",
            Self::Slots => "the slots of a bundle",
            Self::Port => "a port",
            Self::Recurrence => "a carried value",
            Self::Memory => "a dependence through memory",
            Self::Lifetime => "the life of a value in its register",
            Self::Registers([file]) => return write!(f, "the {} registers", file.name()),
            Self::Registers(_) => "the vector registers",
            Self::DeepFloatChain => "a long chain of float operations",
            Self::Unhinted => "the lack of a pipelining pragma",
        })
    }
}

/// Periods are tried one by one up to this, and more coarsely beyond.
const FINE_PERIODS: i32 = 64;

/// The schedule of a loop's body, given that of one trip on its own.
pub fn pipeline(block: &Block, dependences: &Dependences, alone: Schedule) -> (Schedule, Bound) {
    let rules = Rules::new(block, dependences);
    if block.unhinted && block.instrs.iter().any(|instr| instr.kind.is_float()) {
        return (rules.one_by_one(alone.issued(), alone), Bound::Unhinted);
    }
    let (mut period, mut bound) = greatest(resource_bounds(block).into_iter().chain([rules.least_period(&alone)]));
    period = period.max(1);
    while period < alone.length {
        match schedule(block, dependences, Some(period)) {
            None => bound = Bound::Slots,
            Some(tried) => match rules.broken(&tried) {
                None => return (tried, bound),
                Some(broken) => bound = broken,
            },
        }
        period += 1 + period / FINE_PERIODS;
    }
    (rules.one_by_one(alone.length, alone), bound)
}

/// The first of the greatest.
fn greatest(bounds: impl IntoIterator<Item = (i32, Bound)>) -> (i32, Bound) {
    bounds.into_iter().fold((0, Bound::Slots), |best, next| if next.0 > best.0 { next } else { best })
}

fn resource_bounds(block: &Block) -> [(i32, Bound); 6] {
    let confined_to = |slots: &[Slot]| {
        let confined =
            block.instrs.iter().filter(|instr| instr.kind.spec().slots.iter().all(|slot| slots.contains(slot)));
        confined.count().div_ceil(slots.len()) as i32
    };
    let arrays = block.instrs.iter().filter_map(Instr::access).counts_by(|access| access.array);
    let ports = block.instrs.iter().filter_map(Instr::transfer).into_grouping_map().sum();
    [
        (confined_to(&[Slot::Vec]), Bound::VectorUnit),
        (ports.into_values().max().unwrap_or(0) as i32, Bound::Port),
        (confined_to(&[Slot::Lda, Slot::Ldb]), Bound::Loads),
        (arrays.into_values().max().unwrap_or(0) as i32, Bound::OneArray),
        (
            [Slot::St, Slot::Alu, Slot::Mv0, Slot::Mv1].map(|slot| confined_to(&[slot])).into_iter().fold(0, i32::max),
            Bound::Slots,
        ),
        (block.instrs.iter().filter(|instr| block.writes_scalar_port(instr)).count() as i32, Bound::ScalarWrites),
    ]
}

/// The cycles, inclusive, in which a register is taken.
struct Life {
    /// A bit for each file that could hold it.
    files: u8,
    first: i32,
    last: i32,
    /// Whether it goes on into the next trip.
    carried: bool,
}

/// What a schedule must meet for its trips to overlap.
struct Rules<'b> {
    block: &'b Block,
    dependences: &'b Dependences,
    /// For each value, the first of the chain of updates or accumulations that shares its register.
    chains: Vec<usize>,
    /// For each such first value, the chain's first operation.
    openers: Vec<Option<usize>>,
    /// For each such first value, a bit for each file that could hold the chain.
    files: Vec<u8>,
    is_deep: bool,
}

impl<'b> Rules<'b> {
    fn new(block: &'b Block, dependences: &'b Dependences) -> Self {
        let mut chains: Vec<_> = (0..block.files.len()).collect();
        let mut openers = vec![None; chains.len()];
        let mut depths = vec![0; block.instrs.len()];
        let continues = |index: usize| {
            let instr = &block.instrs[index];
            instr.kind.accumulates() && instr.output.is_some_and(|value| block.in_place[value])
        };
        for (index, instr) in block.instrs.iter().enumerate() {
            let reads = dependences.before(index).iter().filter(|edge| edge.through == Through::Register);
            let waits =
                |from: usize, latency| block.instrs[from].kind.is_float() && latency == Kind::FloatMac.spec().latency;
            depths[index] =
                reads.map(|edge| depths[edge.from] + usize::from(waits(edge.from, edge.latency))).max().unwrap_or(0);
            // The two halves of a stream read are registers of their own.
            if let Some(output) = instr.output.filter(|_| instr.kind.updates() && instr.kind != Kind::GetMore) {
                chains[output] = chains[instr.inputs[0].value];
            }
            let Some(output) = instr.output.filter(|_| continues(index)) else { continue };
            let input = instr.inputs[0].value;
            let writer = dependences.writer[input];
            let goes_on = dependences.readers[output]
                .is_some_and(|(_, last)| continues(last) && block.instrs[last].inputs[0].value == output);
            // A lone accumulation may write to another register than it reads.
            if goes_on || writer.is_none_or(|writer| block.instrs[writer].kind.multiplies()) {
                chains[output] = chains[input];
                openers[chains[input]]
                    .get_or_insert(writer.filter(|&writer| block.instrs[writer].kind.multiplies()).unwrap_or(index));
            }
        }
        let is_deep = block
            .instrs
            .iter()
            .zip(&depths)
            .any(|(instr, depth)| instr.kind.is_float() && depth + 1 >= DEEP_FLOAT_CHAIN);
        let files = possible_files(block, &chains);
        Self { block, dependences, chains, openers, files, is_deep }
    }

    /// Trips that do not overlap, and take at least so many cycles. A port or a carried value may hold the next one back.
    fn one_by_one(&self, cycles: i32, mut alone: Schedule) -> Schedule {
        alone.period = cycles.max(self.least_period_of_edges(&alone).0).max(1);
        alone.stalls.resize(alone.period as usize + 1, alone.bank_stalls());
        alone
    }

    fn lives(&self, schedule: &Schedule) -> Vec<Life> {
        let Self { block, dependences, chains, .. } = self;
        let mut spans: Vec<Option<(i32, i32)>> = vec![None; chains.len()];
        let mut extend = |value: usize, cycle: i32| {
            let span = spans[chains[value]].get_or_insert((cycle, cycle));
            *span = (span.0.min(cycle), span.1.max(cycle));
        };
        for (instr, &(cycle, _)) in block.instrs.iter().zip(&schedule.issues) {
            // The second load into a register does not read it.
            let read = instr.inputs.iter().skip(usize::from(instr.kind == Kind::LoadMore));
            read.for_each(|input| extend(input.value, cycle));
            instr.output.iter().for_each(|&value| extend(value, cycle + instr.kind.spec().latency));
        }
        for (value, opener) in self.openers.iter().enumerate() {
            opener.iter().for_each(|&opener| extend(value, schedule.issues[opener].0));
        }
        let life = |value: usize| {
            let (files, span) = (self.files[value], spans[value]);
            let next = block.carried.iter().find(|&&(_, yielded)| chains[yielded] == value).map(|&(arg, _)| arg);
            if value < block.live_in {
                // It holds one register throughout, or is counted with the value that it is carried from.
                let handed_on =
                    block.carried.iter().any(|&(arg, yielded)| arg == value && chains[yielded] < block.live_in);
                let stays = dependences.live_out[value] || next.is_some() || handed_on;
                return stays.then_some(Life { files, first: 0, last: schedule.period - 1, carried: true });
            }
            let (first, last) = span?;
            let again = next.and_then(|arg| spans[arg]).map(|(_, last)| last + schedule.period);
            let last = again.map_or(last, |again| last.max(again));
            Some(Life { files, first, last, carried: next.is_some() })
        };
        (0..chains.len()).filter_map(life).collect()
    }

    fn least_period_of_edges(&self, schedule: &Schedule) -> (i32, Bound) {
        greatest(self.dependences.carried.iter().map(|edge| {
            let gap = schedule.issues[edge.from].0 + edge.latency - schedule.issues[edge.to].0;
            let bound = match edge.through {
                Through::Register => Bound::Recurrence,
                Through::Memory => Bound::Memory,
                Through::Port => Bound::Port,
            };
            ((gap + edge.trips - 1) / edge.trips, bound)
        }))
    }

    /// The shortest period at which instructions with these cycles wait for what they must.
    fn least_period(&self, schedule: &Schedule) -> (i32, Bound) {
        let lives = self.lives(schedule).into_iter().filter(|life| !life.carried);
        let vector = schedule.issues.iter().filter(|&&(_, slot)| self.is_deep && slot == Slot::Vec);
        let span = vector.map(|&(cycle, _)| cycle).minmax().into_option().map_or(0, |(first, last)| last + 1 - first);
        let longest = lives.map(|life| life.last + 1 - life.first).max().unwrap_or(0);
        greatest([self.least_period_of_edges(schedule), (longest, Bound::Lifetime), (span, Bound::DeepFloatChain)])
    }

    fn broken(&self, schedule: &Schedule) -> Option<Bound> {
        let (least, bound) = self.least_period(schedule);
        if least > schedule.period {
            return Some(bound);
        }
        let lives = self.lives(schedule);
        let overflows = |files: &Files| {
            let (mut taken, mask) = (vec![0; schedule.period as usize], mask(files));
            for life in lives.iter().filter(|life| life.files & !mask == 0) {
                (life.first..=life.last).for_each(|cycle| taken[(cycle % schedule.period) as usize] += 1);
            }
            let registers: usize = files.iter().map(|file| file.registers()).sum();
            taken.iter().any(|&taken| taken > registers)
        };
        [Z, RESULT, File::Low.alone(), X, PERMUTED, VECTOR, ACCUMULATOR, SCALAR]
            .into_iter()
            .chain(File::SETTINGS.map(File::alone))
            .find(overflows)
            .map(Bound::Registers)
    }
}

fn mask(files: &[File]) -> u8 {
    files.iter().fold(0, |mask, &file| mask | 1 << file as u8)
}

/// When trips overlap, a value that lives within one may go to any file that its writer and all its readers reach.
fn possible_files(block: &Block, chains: &[usize]) -> Vec<u8> {
    let mut files: Vec<_> =
        block.files.iter().map(|file| mask(if VECTOR.contains(file) { VECTOR } else { file.alone() })).collect();
    for instr in &block.instrs {
        instr.inputs.iter().for_each(|input| files[chains[input.value]] &= mask(input.files));
        let writes = instr.kind.spec().writes;
        instr.output.iter().filter(|_| !writes.is_empty()).for_each(|&value| files[chains[value]] &= mask(writes));
    }
    for value in (0..block.live_in).chain(block.live_out.iter().copied()) {
        files[chains[value]] = mask(block.files[value].alone());
    }
    files
}
