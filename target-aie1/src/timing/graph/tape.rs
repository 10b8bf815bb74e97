//! All that the graph sees of a kernel: its accesses to ports, and the cycles between them.

use gaia_dialects::ir::Type;

use crate::aie1::Kernel;
use crate::timing::core::code::Code;
use crate::timing::core::program::{Instr, Item, Program};
use crate::timing::machine::{CALL, LOCK_ACQUIRE, LOCK_RELEASE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Waits for words, and frees their room.
    Get,
    /// Waits for room, and sends words.
    Put,
    /// The two halves of each, for a buffer that is held in between.
    AwaitData,
    Free,
    AwaitRoom,
    Send,
}

impl Action {
    pub fn reads(self) -> bool {
        matches!(self, Self::Get | Self::AwaitData | Self::Free)
    }

    /// Whether its words have moved once it is done.
    pub fn completes(self) -> bool {
        !matches!(self, Self::AwaitData | Self::AwaitRoom)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TapeEntry {
    /// The cycles since the step before, stalls aside.
    pub gap: f64,
    pub action: Action,
    pub words: u16,
    pub port: u32,
}

/// One iteration.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub steps: Vec<TapeEntry>,
    /// The cycles after the last step.
    pub rest: f64,
    /// Those before it.
    elapsed: f64,
}

impl Tape {
    /// One call as it is scheduled.
    pub fn timed(kernel: &Kernel, code: &Code) -> Self {
        Self::call(kernel, |tape| {
            let (mut now, mut delay, mut free) = (0, 0, vec![0; kernel.nets.len()]);
            code.visit_transfers(&mut |cycle, instr| {
                let Some((port, words)) = instr.transfer() else { return };
                // A port moves a word a cycle, also from one block to the next.
                let time = (cycle + delay).max(free[port]);
                tape.wait(time - now);
                tape.transfer(instr);
                (now, delay, free[port]) = (time, time - cycle, time + words as u64);
            });
            tape.wait(code.cycles() + delay - now);
        })
    }

    /// One call in the order of its source, in which a functional simulation runs it.
    pub fn in_source_order(kernel: &Kernel, program: &Program) -> Self {
        Self::call(kernel, |tape| tape.record(&program.items))
    }

    fn call(kernel: &Kernel, body: impl FnOnce(&mut Self)) -> Self {
        let windows = kernel.body.args.iter().enumerate().filter(|(_, arg)| matches!(arg.ty(), Type::MemRef(..)));
        let windows: Vec<_> = windows.map(|(port, _)| (port, port < kernel.input_count())).collect();
        let mut tape = Self::default();
        // A run-time parameter is assumed to cost the locks of a buffer.
        let parameters = kernel.parameters().len() as u64;
        tape.wait(CALL + parameters * LOCK_ACQUIRE);
        for &(port, reads) in &windows {
            tape.step(if reads { Action::AwaitData } else { Action::AwaitRoom }, port, 1);
            tape.wait(LOCK_ACQUIRE);
        }
        body(&mut tape);
        for &(port, reads) in &windows {
            tape.wait(LOCK_RELEASE);
            tape.step(if reads { Action::Free } else { Action::Send }, port, 1);
        }
        tape.wait(parameters * LOCK_RELEASE);
        tape
    }

    fn record(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Instr(instr) => self.transfer(instr),
                Item::Loop(repeated) => {
                    let start = self.steps.len();
                    self.record(&repeated.body);
                    let trip = start..self.steps.len();
                    (1..if trip.is_empty() { 1 } else { repeated.count })
                        .for_each(|_| self.steps.extend_from_within(trip.clone()));
                }
            }
        }
    }

    fn transfer(&mut self, instr: &Instr) {
        if let Some((port, words)) = instr.transfer() {
            self.step(if instr.kind.receives() { Action::Get } else { Action::Put }, port, words);
        }
    }

    fn wait(&mut self, cycles: u64) {
        self.rest += cycles as f64;
    }

    pub fn step(&mut self, action: Action, port: usize, words: usize) {
        let gap = std::mem::take(&mut self.rest);
        self.elapsed += gap;
        self.steps.push(TapeEntry { gap, action, words: words as u16, port: port as u32 });
    }

    /// The cycles of an iteration that never stalls.
    pub fn busy(&self) -> f64 {
        self.elapsed + self.rest
    }

    /// The cycles from its last read to each write after that.
    pub fn writes_after_reads(&self) -> Vec<f64> {
        let first = self.steps.iter().rposition(|step| step.action.reads()).map_or(0, |last| last + 1);
        let times = self.steps[first..].iter().scan(0.0, |time, step| {
            *time += step.gap;
            Some(*time)
        });
        times.collect()
    }
}
