//! What must issue before what in a block: through registers, memory and ports.

use std::iter::successors;

use super::program::{Access, Block, Instr};
use crate::timing::machine::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Through {
    Register,
    Memory,
    Port,
}

/// Instruction `to`, `trips` trips later, issues at least `latency` cycles after `from`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub latency: i32,
    pub trips: i32,
    pub through: Through,
}

pub struct Dependences {
    /// The edges within a trip, in order of `to`.
    pub edges: Vec<Edge>,
    starts: Vec<usize>,
    /// The edges to later trips.
    pub carried: Vec<Edge>,
    /// For each value: the instruction that writes it, and the first and last that read it.
    pub writer: Vec<Option<usize>>,
    pub readers: Vec<Option<(usize, usize)>>,
    pub live_out: Vec<bool>,
}

/// Later trips than this are too far off to hold a schedule back.
const FURTHEST_TRIP: i64 = 64;

impl Dependences {
    pub fn of(block: &Block, is_loop: bool) -> Self {
        let values = block.files.len();
        let (writer, readers, live_out) = (vec![None; values], vec![None; values], vec![false; values]);
        let mut this = Self { edges: Vec::new(), starts: Vec::new(), carried: Vec::new(), writer, readers, live_out };
        block.live_out.iter().for_each(|&value| this.live_out[value] = true);
        this.registers(block);
        this.memory(block, is_loop);
        this.ports(block);
        this.edges.sort_by_key(|edge| edge.to);
        this.starts = vec![0; block.instrs.len() + 1];
        this.edges.iter().for_each(|edge| this.starts[edge.to + 1] += 1);
        (1..this.starts.len()).for_each(|index| this.starts[index] += this.starts[index - 1]);
        this
    }

    /// The edges into an instruction from its own trip.
    pub fn before(&self, instr: usize) -> &[Edge] {
        &self.edges[self.starts[instr]..self.starts[instr + 1]]
    }

    fn add(&mut self, from: usize, to: usize, latency: i32, trips: i32, through: Through) {
        let edges = if trips == 0 { &mut self.edges } else { &mut self.carried };
        edges.push(Edge { from, to, latency, trips, through });
    }

    fn registers(&mut self, block: &Block) {
        for (index, instr) in block.instrs.iter().enumerate() {
            instr.output.iter().for_each(|&value| self.writer[value] = Some(index));
        }
        for (to, instr) in block.instrs.iter().enumerate() {
            for (operand, input) in instr.inputs.iter().enumerate() {
                self.readers[input.value].get_or_insert((to, to)).1 = to;
                // A carried value may be handed on through several trips before it is read.
                let earlier = |&value: &usize| block.carried.iter().find(|pair| pair.0 == value).map(|pair| pair.1);
                let mut names = successors(Some(input.value), earlier).take(block.carried.len() + 1).zip(0..);
                let Some((from, trips)) = names.find_map(|(value, trips)| Some((self.writer[value]?, trips))) else {
                    continue;
                };
                let kind = block.instrs[from].kind;
                let latency = if operand == 0 { kind.latency_to_first_input(instr.kind) } else { kind.spec().latency };
                self.add(from, to, latency, trips, Through::Register);
            }
        }
    }

    fn memory(&mut self, block: &Block, is_loop: bool) {
        let accesses = block.instrs.iter().enumerate();
        let accesses: Vec<_> =
            accesses.filter_map(|(index, instr)| Some((index, instr.kind, instr.access()?))).collect();
        for &(store, _, stored) in accesses.iter().filter(|(_, kind, _)| *kind == Kind::Store) {
            for &(other, kind, access) in &accesses {
                if other == store || (kind == Kind::Store && other < store) {
                    continue;
                }
                // A load may share a cycle with the store that follows it.
                let pairs =
                    [(store, stored, other, access, 1), (other, access, store, stored, i32::from(kind == Kind::Store))];
                for (from, first, to, second, latency) in pairs {
                    let trips =
                        first_overlap(first, second, i64::from(to < from), if is_loop { FURTHEST_TRIP } else { 0 });
                    trips.into_iter().for_each(|trips| self.add(from, to, latency, trips as i32, Through::Memory));
                }
            }
        }
    }

    /// Reads keep their order, and so do writes. A read may pass a write, but not the reverse.
    fn ports(&mut self, block: &Block) {
        let mut latest: Vec<(usize, &Instr)> = Vec::new();
        for trips in [0, 1] {
            for (to, instr) in block.instrs.iter().enumerate() {
                let Some((port, _)) = instr.transfer() else { continue };
                for &(from, earlier) in
                    latest.iter().filter(|(_, earlier)| earlier.kind.receives() || !instr.kind.receives())
                {
                    let spacing = earlier.transfer().filter(|&(other, _)| other == port).map_or(0, |(_, words)| words);
                    // The halves of two vector reads can interleave.
                    let interleaves = spacing == 0 && earlier.kind == Kind::GetMore && instr.kind.receives();
                    let from = if interleaves { self.writer[earlier.inputs[0].value].unwrap_or(from) } else { from };
                    self.add(from, to, spacing as i32, trips, Through::Port);
                }
                latest.retain(|(_, earlier)| earlier.transfer().is_some_and(|(other, _)| other != port));
                if trips == 0 {
                    latest.push((to, instr));
                    // Nothing draws a discarded read forward.
                    if to > 0 && instr.kind.receives() && self.is_discarded(block, to) {
                        self.add(to - 1, to, 0, 0, Through::Port);
                    }
                }
            }
        }
    }

    /// Whether nothing but further stream reads touches the result of an instruction.
    pub fn is_discarded(&self, block: &Block, mut instr: usize) -> bool {
        while let Some(value) = block.instrs[instr].output.filter(|&value| !self.live_out[value]) {
            match self.readers[value] {
                None => return true,
                Some((first, _)) if block.instrs[first].kind == Kind::GetMore => instr = first,
                Some(_) => break,
            }
        }
        false
    }
}

/// The fewest trips, from `least` to `most`, after which `second` may touch a word that `first` did.
fn first_overlap(first: &Access, second: &Access, least: i64, most: i64) -> Option<i64> {
    let unknown = (least <= most).then_some(least);
    if first.aliased || second.aliased {
        return unknown;
    }
    if first.array != second.array || first.reach.1 <= second.reach.0 || second.reach.1 <= first.reach.0 {
        return None;
    }
    if first.computed || second.computed || (first.outer, first.stride) != (second.outer, second.stride) {
        return unknown;
    }
    (least..=most).find(|trips| {
        let start = second.offset + trips * second.stride;
        start < first.offset + first.words && first.offset < start + second.words
    })
}
