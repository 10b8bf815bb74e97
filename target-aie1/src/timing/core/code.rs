//! A kernel's scheduled code: its cycles, its size, and when it touches its ports.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::allocate::{Piece, allocate};
use super::dependence::Dependences;
use super::pipeline::{Bound, pipeline};
use super::program::{Block, Input, Instr, Program};
use super::schedule::{Schedule, schedule};
use crate::timing::machine::{BRANCH, Kind, LOOP_ADDRESS, LOOP_SETUP, bundle_bytes};

/// A block in bundles.
pub struct Scheduled {
    pub block: Block,
    pub schedule: Schedule,
    /// Present for the body of an innermost loop.
    pub bound: Option<Bound>,
    /// The instructions that touch a port, in the order of the bundles. In one bundle, the oldest trip's come first.
    transfers: Vec<usize>,
}

pub enum Part {
    /// Straight-line code, and the cycles that it takes with any branch or loop set-up that it hides.
    Block(Arc<Scheduled>, u64),
    /// An innermost loop: its trips, and the cycles of its drain in which the code after it already runs.
    Pipelined(u64, Arc<Scheduled>, u64),
    Nest(u64, Vec<Part>),
}

pub struct Code {
    pub parts: Vec<Part>,
    pub spill_words: usize,
}

/// The most instructions that the cache of schedules holds.
const CACHED_INSTRS: usize = 1 << 17;

#[derive(Default)]
struct Cache {
    /// Straight-line blocks, then loop bodies.
    schedules: [FxHashMap<Block, Arc<Scheduled>>; 2],
    instrs: usize,
}

/// Sibling kernels differ only in their weights, and a search times the same blocks in many plans.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

impl Scheduled {
    fn cached(block: Block, is_loop: bool) -> Arc<Self> {
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().schedules[usize::from(is_loop)].get(&block) {
            return Arc::clone(known);
        }
        let (scheduled, mut cache) = (Arc::new(Self::new(block.clone(), is_loop)), cache());
        if cache.instrs > CACHED_INSTRS {
            *cache = Cache::default();
        }
        cache.instrs += block.instrs.len() + 1;
        cache.schedules[usize::from(is_loop)].insert(block, Arc::clone(&scheduled));
        scheduled
    }

    fn new(block: Block, is_loop: bool) -> Self {
        let dependences = Dependences::of(&block, is_loop);
        let alone = schedule(&block, &dependences, None).expect("without a period, there is always a later bundle");
        let pipelined = is_loop.then(|| pipeline(&block, &dependences, alone.clone()));
        let (schedule, bound) = pipelined.map_or((alone, None), |(schedule, bound)| (schedule, Some(bound)));
        let mut transfers: Vec<_> =
            (0..block.instrs.len()).filter(|&at| block.instrs[at].transfer().is_some()).collect();
        transfers.sort_by_key(|&at| (schedule.issues[at].0 % schedule.period, -schedule.issues[at].0));
        Self { block, schedule, bound, transfers }
    }

    /// How many trips are under way at once.
    pub fn stages(&self) -> u64 {
        ((self.schedule.issued() - 1).max(0) / self.schedule.period.max(1)) as u64 + 1
    }

    /// The cycles of the straight-line code that fills its pipeline.
    fn fill(&self) -> u64 {
        (self.stages() - 1) * self.schedule.period as u64
    }

    /// The cycles in which the code that drains its pipeline only waits for results.
    fn idle_drain(&self) -> u64 {
        if self.stages() == 1 { 0 } else { (self.schedule.length - self.schedule.issued()) as u64 }
    }

    /// The cycles at its start in which it only loads and makes constants, and so needs no earlier result.
    fn lead(&self) -> u64 {
        let prepares = |instr: &Instr| {
            (instr.kind == Kind::Load || instr.kind.is_long_move()) && instr.inputs.iter().all(Input::is_setting)
        };
        let others = self.block.instrs.iter().zip(&self.schedule.issues).filter(|(instr, _)| !prepares(instr));
        others.map(|(_, &(cycle, _))| cycle as u64).min().unwrap_or(0)
    }

    /// The cycles of so many trips, fill and drain included.
    pub fn cycles(&self, trips: u64) -> u64 {
        let Schedule { period, length, .. } = self.schedule;
        self.schedule.time((trips - 1).saturating_mul(period as u64).saturating_add(length.max(period) as u64))
    }

    /// Filling and draining a pipeline takes code of its own: as much as running each stage once.
    fn bytes(&self, trips: u64) -> usize {
        let (period, copies) = (self.schedule.period as usize, self.stages().min(trips) as usize);
        let mut operations = vec![0; (copies - 1) * period + self.schedule.length as usize];
        for copy in 0..copies {
            self.schedule.issues.iter().for_each(|&(cycle, _)| operations[copy * period + cycle as usize] += 1);
        }
        operations.into_iter().map(bundle_bytes).sum()
    }

    fn visit_transfers(&self, trips: u64, start: u64, visit: &mut impl FnMut(u64, &Instr)) {
        let period = self.schedule.period as u64;
        let rounds = if self.transfers.is_empty() { 0 } else { trips + self.stages() - 1 };
        for round in 0..rounds {
            for &index in &self.transfers {
                let cycle = self.schedule.issues[index].0 as u64;
                if let Some(trip) = round.checked_sub(cycle / period).filter(|&trip| trip < trips) {
                    visit(start + self.schedule.time(trip * period + cycle), &self.block.instrs[index]);
                }
            }
        }
    }
}

impl Code {
    pub fn new(program: &Program) -> Self {
        let (pieces, spill_words) = allocate(program);
        Self { parts: parts(pieces, false), spill_words }
    }

    /// The cycles of one call's body, if no port holds it up.
    pub fn cycles(&self) -> u64 {
        cycles(&self.parts)
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(Part::bytes).sum()
    }

    /// Visits each access to a port, with its cycle, in order.
    pub fn visit_transfers(&self, visit: &mut impl FnMut(u64, &Instr)) {
        visit_transfers(&self.parts, 0, visit);
    }
}

fn parts(pieces: Vec<Piece>, in_loop: bool) -> Vec<Part> {
    let part = |piece| match piece {
        Piece::Block(block) => {
            let scheduled = Scheduled::cached(block, false);
            let cycles = scheduled.cycles(1);
            Part::Block(scheduled, cycles)
        }
        Piece::Loop(count, body) => match <[Piece; 1]>::try_from(body) {
            Ok([Piece::Block(block)]) => Part::Pipelined(count, Scheduled::cached(block, true), 0),
            Ok(body) => Part::Nest(count, parts(body.into(), true)),
            Err(body) => Part::Nest(count, parts(body, true)),
        },
    };
    let mut parts: Vec<_> = pieces.into_iter().map(part).collect();
    // The fill and the drain of a pipeline are straight-line code, which is scheduled with its neighbours (M19).
    for index in usize::from(!in_loop)..parts.len() {
        match &mut parts[index..] {
            [Part::Block(_, cycles), Part::Pipelined(_, next, _), ..] => {
                *cycles = LOOP_SETUP.saturating_sub(next.fill()).max(LOOP_ADDRESS).max(*cycles);
            }
            [Part::Block(_, cycles), _, ..] => *cycles = LOOP_SETUP.max(*cycles),
            [Part::Block(_, cycles)] if in_loop => *cycles = BRANCH.max(*cycles + 1),
            [Part::Pipelined(_, body, shared), Part::Block(next, _), ..] => {
                *shared = body.idle_drain().min(next.lead())
            }
            _ => {}
        }
    }
    parts
}

fn cycles(parts: &[Part]) -> u64 {
    parts.iter().map(Part::cycles).fold(0, u64::saturating_add)
}

fn visit_transfers(parts: &[Part], mut now: u64, visit: &mut impl FnMut(u64, &Instr)) {
    for part in parts {
        match part {
            Part::Block(scheduled, _) => scheduled.visit_transfers(1, now, visit),
            Part::Pipelined(trips, scheduled, _) => scheduled.visit_transfers(*trips, now, visit),
            Part::Nest(trips, body) if part.transfers() => {
                let each = cycles(body);
                (0..*trips).for_each(|trip| visit_transfers(body, now + trip * each, visit));
            }
            Part::Nest(..) => {}
        }
        now += part.cycles();
    }
}

impl Part {
    pub fn cycles(&self) -> u64 {
        match self {
            Self::Block(_, cycles) => *cycles,
            Self::Pipelined(trips, scheduled, shared) => scheduled.cycles(*trips) - shared,
            Self::Nest(trips, body) => trips.saturating_mul(cycles(body)),
        }
    }

    fn transfers(&self) -> bool {
        match self {
            Self::Block(scheduled, _) | Self::Pipelined(_, scheduled, _) => !scheduled.transfers.is_empty(),
            Self::Nest(_, body) => body.iter().any(Self::transfers),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Block(scheduled, cycles) => {
                scheduled.bytes(1) + (cycles - scheduled.cycles(1)) as usize * bundle_bytes(1)
            }
            Self::Pipelined(trips, scheduled, _) => scheduled.bytes(*trips),
            Self::Nest(_, body) => body.iter().map(Self::bytes).sum(),
        }
    }
}
