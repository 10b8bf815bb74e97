//! Where one kernel keeps its cells: a buffer for each tensor, filled in order of arrival unless it is recycled.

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
    /// If it is recycled, the size and first word of each slot that is free again.
    free: BTreeSet<(usize, usize)>,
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
    /// The cells whose slots will be recycled, each after its last item. The next to go is last.
    leaving: Vec<(usize, CellId)>,
}

/// The cells of the tensors that are worth recycling. One that is mostly kept anyway lies more evenly if it is not.
fn leaving(plan: &Plan, kernel: usize, last_reads: &FxHashMap<CellId, usize>) -> Vec<(usize, CellId)> {
    // For each tensor, the items at which it gains and loses a cell.
    let mut changes = BTreeMap::<usize, Vec<(usize, bool, CellId)>>::new();
    for (index, item) in plan.programs[kernel].iter().enumerate() {
        for (cell, &last) in plan.defined(kernel, item).filter_map(|cell| Some((cell, last_reads.get(&cell)?))) {
            changes.entry(plan.cell(cell).tensor).or_default().extend([(index, false, cell), (last, true, cell)]);
        }
    }
    let mut leaving = Vec::new();
    for mut changes in changes.into_values() {
        changes.sort_unstable();
        let (mut held, mut most) = (0, 0);
        // A batch ends when no cell is held any more.
        let batches = changes.split_inclusive(|change| {
            held = if change.1 { held - 1 } else { held + 1 };
            most = most.max(held);
            held == 0
        });
        let batches = batches.collect_vec();
        let largest = batches.iter().map(|batch| batch.len() / 2).max().unwrap_or(0);
        // Batches that go as a whole all lie alike, which is worth a few more slots.
        let in_batches = 2 * largest < 3 * most;
        for batch in batches.into_iter().filter(|_| 3 * most <= changes.len()) {
            let end = batch.last().map(|change| change.0).filter(|_| in_batches);
            leaving.extend(batch.iter().filter(|change| change.1).map(|change| (end.unwrap_or(change.0), change.2)));
        }
    }
    leaving.into_iter().sorted_unstable().rev().collect()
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
                    // Every step stores its state, so that the last needs no code of its own.
                    if plan.network.layers[piece.layer].feeds_back {
                        last_reads.extend(std::mem::take(&mut in_registers).map(|cell| (cell, usize::MAX)));
                    }
                    if first && plan.schedules[piece.layer].sliding_loop().is_some() {
                        let read = piece.tasks.iter().flat_map(|task| &task.needs).map(|&cell| plan.cell(cell).tensor);
                        sliding.insert(number, read.dedup().sorted().dedup().collect());
                    }
                }
            }
        }
        let leaving =
            if plan.graph.recycle && sliding.is_empty() { leaving(plan, kernel, &last_reads) } else { Vec::new() };
        Self { plan, last_reads, words: FxHashMap::default(), buffers: BTreeMap::new(), sliding, waiting, leaving }
    }

    /// Frees the slots that are not read from this item on.
    pub fn reach(&mut self, item: usize) {
        while let Some((_, cell)) = self.leaving.pop_if(|(last, _)| *last < item) {
            let (word, cell) = (self.words.get(&cell), self.plan.cell(cell));
            self.buffers.entry(cell.tensor).or_default().free.extend(word.map(|&word| (slot_words(cell.lanes), word)));
        }
    }

    /// Finds a place for a new cell, if it will be read from memory.
    pub fn keep(&mut self, cell: CellId) -> Option<Place> {
        self.last_reads.get(&cell)?;
        let (tensor, lanes) = (self.plan.cell(cell).tensor, self.plan.cell(cell).lanes);
        let buffer = self.buffers.entry(tensor).or_default();
        let size = slot_words(lanes);
        let recycled = buffer.free.extract_if((size, 0)..(size + 1, 0), |_| true).next();
        let word = recycled.map_or(buffer.end, |slot| slot.1);
        buffer.end = buffer.end.max(word + size);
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
