//! Where one kernel keeps its cells: a buffer for each tensor, in the order of their ranks unless it is recycled.
//! A tensor so lies alike however its layer is cut, and its readers' addresses advance evenly.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{CellId, Item, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub tensor: usize,
    pub word: usize,
}

#[derive(Default)]
struct Buffer {
    /// The cells that have not slid out, each with its word before any did.
    cells: VecDeque<(CellId, usize)>,
    /// The words that have slid out.
    base: usize,
    /// Those of its cells that have come, and their words before any slid out.
    present: BTreeMap<usize, CellId>,
    is_recycled: bool,
    peak: usize,
    /// If it is recycled, the size and first word of each slot that is free again.
    free: BTreeSet<(usize, usize)>,
}

pub struct Scratch<'p> {
    plan: &'p Plan<'p>,
    /// The last item that reads each cell from memory. A cell that is only sent on at once has none.
    last_reads: FxHashMap<CellId, usize>,
    /// The word of each cell, before any slid out.
    words: FxHashMap<CellId, usize>,
    buffers: BTreeMap<usize, Buffer>,
    /// For each piece that slides, the tensors that it reads.
    sliding: FxHashMap<usize, Vec<usize>>,
    /// The tensors whose cells wait here for their turn on a port. They slide with any piece.
    waiting: BTreeSet<usize>,
    /// The cells whose slots will be recycled, each after its last item. The next to go is last.
    leaving: Vec<(usize, CellId)>,
}

/// An item, whether a cell is lost or gained there, and the cell.
type Change = (usize, bool, CellId);

/// For each tensor, its changes in order.
fn changes(plan: &Plan, kernel: usize, last_reads: &FxHashMap<CellId, usize>) -> BTreeMap<usize, Vec<Change>> {
    let mut changes = BTreeMap::<usize, Vec<Change>>::new();
    for (index, item) in plan.programs[kernel].iter().enumerate() {
        for (cell, &last) in plan.defined(kernel, item).filter_map(|cell| Some((cell, last_reads.get(&cell)?))) {
            changes.entry(plan.cell(cell).tensor).or_default().extend([(index, false, cell), (last, true, cell)]);
        }
    }
    changes.values_mut().for_each(|changes| changes.sort_unstable());
    changes
}

/// The most cells that are held at once.
fn most_held(changes: &[Change]) -> usize {
    let held = changes.iter().scan(0, |held, change| {
        *held = if change.1 { *held - 1 } else { *held + 1 };
        Some(*held)
    });
    held.max().unwrap_or(0)
}

/// The cells of the tensors that are worth recycling. One that is mostly kept anyway lies more evenly if it is not.
fn leaving(changes: &BTreeMap<usize, Vec<Change>>) -> Vec<(usize, CellId)> {
    let mut leaving = Vec::new();
    for changes in changes.values() {
        let (mut held, most) = (0, most_held(changes));
        // A batch ends when no cell is held any more.
        let batches = changes.split_inclusive(|change| {
            held = if change.1 { held - 1 } else { held + 1 };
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
        let reuses = plan.graph.recycle || plan.graph.hold_results || plan.graph.in_step;
        let changes = if reuses || !sliding.is_empty() { changes(plan, kernel, &last_reads) } else { BTreeMap::new() };
        // What is nearly all there at once would only be moved again in every round.
        let is_gradual = |tensor: &usize| changes.get(tensor).is_some_and(|own| 8 * most_held(own) <= 3 * own.len());
        sliding.values_mut().for_each(|read: &mut Vec<usize>| read.retain(is_gradual));
        let mut leaving = if reuses { leaving(&changes) } else { Vec::new() };
        if !(plan.graph.recycle && sliding.is_empty()) {
            // Unfinished sums, and results that only wait to leave, take the same slots in every round.
            let needs = plan.pieces_in(kernel).flat_map(|piece| &piece.tasks).flat_map(|task| &task.needs);
            let read: BTreeSet<_> =
                needs.take_while(|_| !leaving.is_empty()).map(|&cell| plan.cell(cell).tensor).dedup().collect();
            let is_brief = |tensor: usize| {
                !read.contains(&tensor) || tensor.checked_sub(plan.network.inputs.len()).is_some_and(|own| own % 2 == 1)
            };
            leaving.retain(|&(_, cell)| {
                (plan.graph.hold_results || plan.graph.in_step) && is_brief(plan.cell(cell).tensor)
            });
        }
        let (mut buffers, mut words) = (BTreeMap::<usize, Buffer>::new(), FxHashMap::default());
        leaving.iter().for_each(|&(_, cell)| buffers.entry(plan.cell(cell).tensor).or_default().is_recycled = true);
        let order = |&cell: &CellId| (cell as usize / plan.work.cells.len(), plan.cell(cell).rank, cell);
        for (_, _, cell) in last_reads.keys().map(order).sorted_unstable() {
            let buffer = buffers.entry(plan.cell(cell).tensor).or_default();
            if !buffer.is_recycled {
                let word = buffer
                    .cells
                    .back()
                    .map_or(0, |&(last, word)| word + plan.graph.core.slot_words(plan.cell(last).lanes));
                buffer.cells.push_back((cell, word));
                words.insert(cell, word);
            }
        }
        Self { plan, last_reads, words, buffers, sliding, waiting, leaving }
    }

    /// Frees the slots that are not read from this item on.
    pub fn reach(&mut self, item: usize) {
        while let Some((_, cell)) = self.leaving.pop_if(|(last, _)| *last < item) {
            let (word, cell) = (self.words.get(&cell), self.plan.cell(cell));
            self.buffers
                .entry(cell.tensor)
                .or_default()
                .free
                .extend(word.map(|&word| (self.plan.graph.core.slot_words(cell.lanes), word)));
        }
    }

    /// Finds a place for a new cell, if it will be read from memory.
    pub fn keep(&mut self, cell: CellId) -> Option<Place> {
        self.last_reads.get(&cell)?;
        let (tensor, lanes) = (self.plan.cell(cell).tensor, self.plan.cell(cell).lanes);
        let buffer = self.buffers.entry(tensor).or_default();
        let size = self.plan.graph.core.slot_words(lanes);
        let word = *self.words.entry(cell).or_insert_with(|| {
            buffer.free.extract_if((size, 0)..(size + 1, 0), |_| true).next().map_or(buffer.peak, |slot| slot.1)
        });
        buffer.present.extend((!self.sliding.is_empty() && !buffer.is_recycled).then_some((word, cell)));
        buffer.peak = buffer.peak.max(word - buffer.base + size);
        Some(Place { tensor, word: word - buffer.base })
    }

    pub fn place(&self, cell: CellId) -> Option<Place> {
        let tensor = self.plan.cell(cell).tensor;
        Some(Place { tensor, word: self.words.get(&cell)?.checked_sub(self.buffers.get(&tensor)?.base)? })
    }

    /// Ends a round of a piece at an item. If the piece slides, the oldest cells of its operands go if they are finished
    /// with, and the rest move up. Gives each move: from where, to which word, and how many lanes.
    pub fn end_round(&mut self, piece: usize, item: usize) -> Vec<(Place, usize, usize)> {
        let mut moves = Vec::new();
        for &tensor in self.sliding.get(&piece).into_iter().flat_map(|read| read.iter().chain(&self.waiting)) {
            let Some(buffer) = self.buffers.get_mut(&tensor) else { continue };
            let before = buffer.base;
            while let Some((cell, word)) = buffer.cells.pop_front_if(|(cell, _)| self.last_reads[cell] <= item) {
                buffer.present.remove(&word);
                buffer.base = word + self.plan.graph.core.slot_words(self.plan.cell(cell).lanes);
            }
            for (word, &cell) in buffer.present.iter().filter(|_| buffer.base > before) {
                moves.push((Place { tensor, word: word - before }, word - buffer.base, self.plan.cell(cell).lanes));
            }
        }
        moves
    }
}
