//! Where one kernel keeps its cells: a buffer for each tensor, filled in order of arrival.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use gaia_dialects::ir::machine::MAX_LANES;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{CellId, Item, Plan};

/// The words that a vector of some lanes takes in memory: a register or half of one.
pub fn slot_words(lanes: usize) -> usize {
    lanes.next_multiple_of(MAX_LANES / 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub tensor: usize,
    pub word: usize,
}

#[derive(Default)]
struct Buffer {
    cells: VecDeque<CellId>,
    end: usize,
    peak: usize,
}

pub struct Scratch<'p> {
    plan: &'p Plan<'p>,
    /// The last item that reads each cell from memory. A cell that is only sent on at once has none.
    last_reads: FxHashMap<CellId, usize>,
    words: FxHashMap<CellId, usize>,
    buffers: BTreeMap<usize, Buffer>,
    /// For each piece that slides, the tensors that it reads.
    sliding: FxHashMap<usize, Vec<usize>>,
    /// The tensors whose cells wait here for their turn on a port. They slide with any piece.
    waiting: BTreeSet<usize>,
}

impl<'p> Scratch<'p> {
    pub fn new(plan: &'p Plan<'p>, kernel: usize) -> Self {
        let (first_cell, mut last_reads, mut sliding) =
            (plan.first_cell(kernel), FxHashMap::default(), FxHashMap::default());
        let (mut in_registers, mut waiting) = (0..0, BTreeSet::new());
        for (index, item) in plan.programs[kernel].iter().enumerate() {
            match *item {
                Item::Get { cell, .. } => in_registers = cell..cell + 1,
                Item::Put { cell, .. } if !in_registers.contains(&cell) => {
                    last_reads.insert(cell, index);
                    waiting.insert(plan.cell(cell).tensor);
                    in_registers = 0..0;
                }
                Item::Put { .. } => {}
                Item::Repack { route, ref runs } => {
                    for (cell, _) in plan.repacked(route, runs) {
                        last_reads.insert(cell, index);
                        waiting.insert(plan.cell(cell).tensor);
                    }
                    in_registers = 0..0;
                }
                Item::Pad { .. } => in_registers = 0..0,
                Item::Task { piece: number, task } => {
                    let (piece, first) = (&plan.work.pieces[number], task == 0);
                    let task = &piece.tasks[task];
                    last_reads.extend(task.needs.iter().map(|cell| (cell + first_cell, index)));
                    in_registers = task.defined(first_cell);
                    if first && plan.schedules[piece.layer].sliding_loop().is_some() {
                        let read = piece.tasks.iter().flat_map(|task| &task.needs).map(|&cell| plan.cell(cell).tensor);
                        sliding.insert(number, read.dedup().sorted().dedup().collect());
                    }
                }
            }
        }
        Self { plan, last_reads, words: FxHashMap::default(), buffers: BTreeMap::new(), sliding, waiting }
    }

    /// Finds a place for a new cell, if it will be read from memory.
    pub fn keep(&mut self, cell: CellId) -> Option<Place> {
        self.last_reads.get(&cell)?;
        let (tensor, lanes) = (self.plan.cell(cell).tensor, self.plan.cell(cell).lanes);
        let buffer = self.buffers.entry(tensor).or_default();
        let word = buffer.end;
        buffer.end += slot_words(lanes);
        buffer.peak = buffer.peak.max(buffer.end);
        buffer.cells.push_back(cell);
        self.words.insert(cell, word);
        Some(Place { tensor, word })
    }

    pub fn place(&self, cell: CellId) -> Option<Place> {
        Some(Place { tensor: self.plan.cell(cell).tensor, word: *self.words.get(&cell)? })
    }

    /// Ends a round of a piece at an item. If the piece slides, the oldest cells of its operands go if they are finished
    /// with, and the rest move up. Gives each move: from where, to which word, and how many lanes.
    pub fn end_round(&mut self, piece: usize, item: usize) -> Vec<(Place, usize, usize)> {
        let mut moves = Vec::new();
        for &tensor in self.sliding.get(&piece).into_iter().flat_map(|read| read.iter().chain(&self.waiting)) {
            let Some(buffer) = self.buffers.get_mut(&tensor) else { continue };
            while buffer.cells.pop_front_if(|cell| self.last_reads[cell] <= item).is_some() {}
            let freed = buffer.cells.front().map_or(buffer.end, |cell| self.words[cell]);
            buffer.end -= freed;
            for &cell in buffer.cells.iter().filter(|_| freed > 0) {
                let word = self.words[&cell];
                self.words.insert(cell, word - freed);
                moves.push((Place { tensor, word }, word - freed, self.plan.cell(cell).lanes));
            }
        }
        moves
    }

    /// The most words that the buffers have held.
    pub fn peak_words(&self) -> usize {
        self.buffers.values().map(|buffer| buffer.peak).sum()
    }
}
