//! Adds up the votes of the leaves that a method has found.
//!
//! A *voter* is a tree, or a part of one, and has a slot in a buffer. If each votes for one target, its slot gets the
//! vote itself, and slots are ordered so that each lane of a sum keeps to one target. Otherwise a slot gets the
//! address of a row of votes.

use gaia_dialects::Result;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::ir::{Tensor, Value};
use gaia_dialects::kernel::{LOOKUP_ALIGNMENT, WORD_BYTES};
use itertools::Itertools;

use super::code::{Code, Place, SHORT_LOOP, Trip};
use super::{Cost, Run};
use crate::kernel::CHAINED_TERMS;

/// The most votes that are added up without a loop.
const FLAT_VOTES: usize = SHORT_LOOP * GROUP_LANES;

enum Form {
    /// Each step takes `copies` votes for each target.
    Votes { copies: usize, steps: usize },
    /// Row 0 abstains. Each tree's leaves start at the row listed, and the last entry is the number of rows.
    Rows { firsts: Vec<usize> },
}

pub struct Ballot {
    /// The voter in each slot. They come to a whole number of groups.
    pub slots: Vec<Option<usize>>,
    /// The tree of each voter.
    pub trees: Vec<usize>,
    /// The targets that any tree votes for.
    targets: Vec<usize>,
    form: Form,
}

impl Ballot {
    pub fn new(run: &Run, trees: Vec<usize>, group: usize) -> Self {
        let targets = run.trees.iter().flat_map(|tree| tree.targets()).copied().sorted().dedup().collect_vec();
        let mut queues = vec![Vec::new(); targets.len()];
        for (voter, &tree) in trees.iter().enumerate() {
            queues[targets.partition_point(|&target| target < run.trees[tree].targets()[0])].push(voter);
        }
        let longest = queues.iter().map(Vec::len).max().unwrap_or(0);
        let single = run.trees.iter().all(|tree| tree.targets().len() == 1);
        let (form, mut slots) = if single && longest * targets.len() <= 2 * trees.len() {
            let rank = |&copies: &usize| {
                let steps = longest.div_ceil(copies);
                ((steps * copies * targets.len()).div_ceil(group), count_cycles(copies, steps, targets.len()))
            };
            let copies = (1..=GROUP_LANES / targets.len()).min_by_key(rank).unwrap_or(1);
            let steps = longest.div_ceil(copies);
            let slots = (0..steps * copies).flat_map(|turn| queues.iter().map(move |queue| queue.get(turn).copied()));
            (Form::Votes { copies, steps }, slots.collect_vec())
        } else {
            let ends = run.trees.iter().scan(1, |end, tree| {
                *end += tree.leaf_count();
                Some(*end)
            });
            (Form::Rows { firsts: std::iter::once(1).chain(ends).collect() }, (0..trees.len()).map(Some).collect())
        };
        slots.resize(slots.len().next_multiple_of(group), None);
        Self { slots, trees, targets, form }
    }

    /// What a slot gets if its voter reaches a leaf, or else has no say.
    pub fn word(&self, run: &Run, slot: usize, leaf: Option<usize>) -> i32 {
        match (&self.form, self.slots[slot].map(|voter| self.trees[voter]).zip(leaf)) {
            (Form::Votes { .. }, Some((tree, leaf))) => run.trees[tree].leaf(leaf)[0].to_bits() as i32,
            (Form::Votes { .. }, None) => run.forest.identity().to_bits() as i32,
            (Form::Rows { firsts }, Some((tree, leaf))) => {
                ((firsts[tree] + leaf) * self.row_words() * WORD_BYTES) as i32
            }
            (Form::Rows { .. }, None) => 0,
        }
    }

    fn row_words(&self) -> usize {
        self.targets.len().next_multiple_of(LOOKUP_ALIGNMENT)
    }

    pub fn cost(&self) -> Cost {
        let (slots, vectors) = (self.slots.len(), self.targets.len().div_ceil(GROUP_LANES));
        match &self.form {
            Form::Votes { copies, steps } => Cost {
                cycles: 12 + count_cycles(*copies, *steps, self.targets.len()),
                words: slots + 24,
                code: 16 + 8 * vectors,
            },
            Form::Rows { firsts } => {
                let rows = firsts.last().map_or(0, |rows| rows * self.row_words());
                Cost { cycles: 30 + slots * vectors.max(2), words: slots + rows + 24, code: 30 + 8 * vectors }
            }
        }
    }

    /// The scores of all the forest's targets, a vector at a time.
    pub fn count(&self, run: &Run, slots: &Place, code: &mut Code) -> Result<Vec<Value>> {
        let sums = match &self.form {
            &Form::Votes { copies, steps } => self.add_votes(run, slots, copies, steps, code)?,
            Form::Rows { .. } => self.add_rows(run, slots, code)?,
        };
        let mut scores = Vec::new();
        for first in (0..run.forest.targets()).step_by(GROUP_LANES) {
            let targets = first..run.forest.targets().min(first + GROUP_LANES);
            let places = targets.map(|target| self.targets.binary_search(&target).ok()).collect_vec();
            let mut score = abstention(run, places.len(), code)?;
            for sum in places.iter().flatten().map(|place| place / GROUP_LANES).dedup() {
                let pick = |(lane, place): (usize, &Option<usize>)| {
                    place
                        .filter(|place| place / GROUP_LANES == sum)
                        .map_or(lane, |place| places.len() + place % GROUP_LANES)
                };
                score = code.shuffle(&[score, sums[sum].clone()], places.iter().enumerate().map(pick))?;
            }
            scores.push(score);
        }
        Ok(scores)
    }

    fn add_votes(
        &self,
        run: &Run,
        slots: &Place,
        mut copies: usize,
        steps: usize,
        code: &mut Code,
    ) -> Result<Vec<Value>> {
        let (targets, period) = (self.targets.len(), copies * self.targets.len());
        let mut sums = accumulate(run, period, [steps, FLAT_VOTES / period], code, |code, trip, first, lanes| {
            let votes = code.load(&slots.on(trip, period).plus(first), lanes)?;
            code.op("bitcast", [&votes])
        })?;
        while copies > CHAINED_TERMS.into() {
            let (all, kept) = (copies * targets, copies.div_ceil(2) * targets);
            let sources = [sums[0].clone(), abstention(run, 1, code)?];
            let low = code.shuffle(&sources, 0..kept)?;
            let high = code.shuffle(&sources, (kept..2 * kept).map(|lane| lane.min(all)))?;
            (sums[0], copies) = (code.op(run.forest.aggregate().name, [&low, &high])?, copies.div_ceil(2));
        }
        if copies > 1 {
            let all = [sums[0].clone()];
            sums[0] = code.shuffle(&all, 0..targets)?;
            for first in (1..copies).map(|copy| copy * targets) {
                let copy = code.shuffle(&all, first..first + targets)?;
                sums[0] = code.op(run.forest.aggregate().name, [&sums[0], &copy])?;
            }
        }
        Ok(sums)
    }

    fn add_rows(&self, run: &Run, slots: &Place, code: &mut Code) -> Result<Vec<Value>> {
        let (width, identity) = (self.row_words(), run.forest.identity());
        let mut rows = vec![identity; width];
        for tree in run.trees {
            for leaf in 0..tree.leaf_count() {
                let start = rows.len();
                rows.resize(start + width, identity);
                for (target, &vote) in tree.targets().iter().zip(tree.leaf(leaf)) {
                    rows[start + self.targets.partition_point(|other| other < target)] = vote;
                }
            }
        }
        let rows = code.table("leaf scores", Tensor::from_floats(&[rows.len()], rows)?)?;
        let mut address = None;
        accumulate(run, width, [self.trees.len(), FLAT_VOTES / width], code, |code, trip, first, lanes| {
            let bytes = address.take().filter(|_| first > 0).map_or_else(|| code.load(&slots.on(trip, 1), 1), Ok)?;
            code.lookup(&rows.plus(first), address.insert(bytes), lanes)
        })
    }
}

/// About how long it takes to add up the steps, and then the copies.
fn count_cycles(copies: usize, steps: usize, targets: usize) -> usize {
    let period = copies * targets;
    let each = if steps == 1 || period.is_multiple_of(GROUP_LANES / 2) { 2 } else { 4 };
    let (halving, left) = if copies > CHAINED_TERMS.into() { (7, copies.div_ceil(2)) } else { (0, copies) };
    each * steps * period.div_ceil(GROUP_LANES) + halving + if left > 1 { 3 + 2 * left } else { 0 }
}

fn abstention(run: &Run, lanes: usize, code: &mut Code) -> Result<Value> {
    code.constant(Tensor::splat(&[lanes], run.forest.identity())?)
}

/// Sums of `width` lanes in all. On each trip, `term` gives the votes from a first lane on.
fn accumulate(
    run: &Run,
    width: usize,
    trips: [usize; 2],
    code: &mut Code,
    mut term: impl FnMut(&mut Code, &Trip, usize, usize) -> Result<Value>,
) -> Result<Vec<Value>> {
    let firsts = (0..width).step_by(GROUP_LANES);
    let initial = firsts.clone().map(|first| abstention(run, GROUP_LANES.min(width - first), code)).try_collect()?;
    code.repeat("votes", trips, initial, |code, trip, sums| {
        let add = |(first, sum): (usize, &Value)| {
            let votes = term(code, trip, first, sum.ty().count())?;
            code.op(run.forest.aggregate().name, [sum, &votes])
        };
        firsts.clone().zip(&sums).map(add).collect()
    })
}
