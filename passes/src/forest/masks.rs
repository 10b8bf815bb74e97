//! The QuickScorer methods. A tree's leaves are the bits of a word, the leftmost highest. A branch that goes right
//! clears the leaves on its left, and the first bit to survive all branches is the leaf that is reached.

use gaia_dialects::Result;
use gaia_dialects::forest::{Branch, Node, Test, Tree};
use gaia_dialects::ir::Value;
use gaia_dialects::kernel::WORD_BYTES;
use itertools::Itertools;

use super::ballot::Ballot;
use super::code::{Code, Place, Trip, integers};
use super::keys::{NEVER, threshold};
use super::walk::{self, Walk, walk_cost};
use super::{Cost, Run};

const MOST_LEAVES: usize = i32::BITS as usize;
/// A key's address, a threshold and a mask.
const BRANCH_WORDS: usize = 3;

pub fn obstacle(run: &Run) -> Option<String> {
    let leaves = run.most(|tree| tree.paths);
    (leaves > MOST_LEAVES).then(|| format!("has {leaves} leaves, and a mask has {MOST_LEAVES} bits"))
}

/// A tree with no child shared.
#[derive(Default)]
struct Masked {
    /// Each with the leaves that survive if it goes right.
    branches: Vec<(Test, i32)>,
    leaves: Vec<usize>,
}

impl Masked {
    fn add(&mut self, tree: &Tree, node: Node) {
        match node {
            Node::Leaf(leaf) => self.leaves.push(leaf),
            Node::Branch(index) => {
                let (Branch { test, children }, first) = (tree.branches()[index], self.leaves.len());
                self.add(tree, children[0]);
                self.branches.push((test, !((u32::MAX >> first) ^ (u32::MAX >> self.leaves.len())) as i32));
                self.add(tree, children[1]);
            }
        }
    }
}

/// What the two methods share.
struct Scorer<'a> {
    run: &'a Run<'a>,
    ballot: Ballot,
    group: usize,
    leaves: usize,
}

impl<'a> Scorer<'a> {
    fn new(run: &'a Run<'a>) -> Self {
        let group = walk::group(run.trees.len());
        Self { run, ballot: run.ballot(group), group, leaves: run.most(|tree| tree.paths).min(MOST_LEAVES) }
    }

    fn trees(&self) -> Vec<Masked> {
        let masked = |slot: &Option<usize>| {
            let mut masked = Masked::default();
            slot.iter().map(|&tree| &self.run.trees[tree]).for_each(|tree| masked.add(tree, tree.root()));
            masked
        };
        self.ballot.slots.iter().map(masked).collect()
    }

    /// With `trips` for each group, in which a tree takes `each` cycles.
    fn cost(&self, trips: usize, each: usize) -> Cost {
        let (slots, trip) = (self.ballot.slots.len(), (each * self.group).max(10));
        let cycles = slots / self.group * (48 + trips * trip);
        Cost { cycles, words: slots * self.leaves + 16, code: 48 + 3 * trip } + self.ballot.cost()
    }

    /// `clear` takes the leaves that are left in a group's trees through one of `trips`.
    fn write(
        &self,
        trees: &[Masked],
        trips: usize,
        code: &mut Code,
        clear: impl Fn(&mut Code, [&Trip; 2], Vec<Value>) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let result =
            |(slot, leaf): (usize, usize)| self.ballot.word(self.run, slot, trees[slot].leaves.get(leaf).copied());
        let results =
            code.table("leaves of masks", integers((0..trees.len()).cartesian_product(0..self.leaves).map(result))?)?;
        let slots = Place::from(&code.buffer("leaves", trees.len())?);
        code.each("groups of trees", trees.len() / self.group, |code, group| {
            let all = vec![code.splat(-1, 1)?; self.group];
            let left = code.repeat("tests", [trips, 1], all, |code, trip, left| clear(code, [group, trip], left))?;
            for (slot, left) in left.iter().enumerate() {
                let leaf = code.op("word_clz", [left])?;
                let bytes = code.with("word_shl", &leaf, WORD_BYTES.ilog2() as i32)?;
                let result =
                    code.lookup(&results.on(group, self.group * self.leaves).plus(slot * self.leaves), &bytes, 1)?;
                code.store(&result, &slots.on(group, self.group).plus(slot))?;
            }
            Ok(())
        })?;
        self.ballot.count(self.run, &slots, code)
    }
}

pub fn quickscorer_cost(run: &Run) -> Cost {
    let scorer = Scorer::new(run);
    let branches = scorer.leaves - 1;
    scorer.cost(branches, 8) + Cost { words: BRANCH_WORDS * branches * scorer.ballot.slots.len(), ..Cost::default() }
}

/// `quickscorer`: every branch is tested.
pub fn write_quickscorer(run: &Run, keys: &Value, code: &mut Code) -> Result<Vec<Value>> {
    let scorer = Scorer::new(run);
    let (trees, branches) = (scorer.trees(), scorer.leaves - 1);
    let words = trees.iter().cartesian_product(0..branches.max(1)).flat_map(|(tree, index)| {
        tree.branches.get(index).map_or([0, NEVER, -1], |(test, mask)| [run.keys.bytes(test), threshold(test), *mask])
    });
    let table = code.table("tests", integers(words)?)?;
    scorer.write(&trees, branches, code, |code, [group, trip], left| {
        let first = table.on(group, BRANCH_WORDS * branches * scorer.group).on(trip, BRANCH_WORDS);
        let clear = |(slot, left): (usize, &Value)| {
            let branch = first.plus(BRANCH_WORDS * branches * slot);
            let bytes = code.load(&branch, 1)?;
            let (key, threshold) = (code.lookup(&keys.into(), &bytes, 1)?, code.load(&branch.plus(1), 1)?);
            let (right, mask) = (code.op("word_less", [&threshold, &key])?, code.load(&branch.plus(2), 1)?);
            let all = code.splat(-1, 1)?;
            let mask = code.op("word_select", [&right, &mask, &all])?;
            code.op("word_and", [left, &mask])
        };
        left.iter().enumerate().map(clear).collect()
    })
}

pub fn prefix_cost(run: &Run) -> Cost {
    let (scorer, keys) = (Scorer::new(run), run.summaries.iter().flat_map(|tree| &tree.reads).unique().count());
    let branches: usize = run.summaries.iter().map(|tree| tree.paths.min(MOST_LEAVES) - 1).sum();
    // The busiest key is taken to have twice the mean number of thresholds.
    let depth = (2 * branches / keys.max(1) + 1).next_power_of_two().ilog2() as usize;
    let rows = Cost { words: (branches + keys) * scorer.ballot.slots.len() + keys, ..Cost::default() };
    walk_cost(keys, branches, depth) + scorer.cost(keys, 3) + rows
}

/// Adds a balanced search of ascending tests. Its leaf `n` is reached if `n` tests go right.
fn add_search(tests: &[Test], first: usize, branches: &mut Vec<Branch>) -> Node {
    let (middle, index) = (tests.len() / 2, branches.len());
    let Some(&test) = tests.get(middle) else { return Node::Leaf(first) };
    branches.push(Branch { test, children: [Node::Leaf(0); 2] });
    branches[index].children =
        [add_search(&tests[..middle], first, branches), add_search(&tests[middle + 1..], first + middle + 1, branches)];
    Node::Branch(index)
}

/// `quickscorer_prefix`: a search finds how many of a key's thresholds it is above, and a table has the leaves of each
/// tree that survive them all.
pub fn write_prefix(run: &Run, keys: &Value, code: &mut Code) -> Result<Vec<Value>> {
    let scorer = Scorer::new(run);
    let trees = scorer.trees();
    let branches = trees
        .iter()
        .enumerate()
        .flat_map(|(slot, tree)| tree.branches.iter().map(move |&(test, mask)| (test, slot, mask)));
    let branches = branches.sorted_by_key(|(test, ..)| (run.keys.word(test), threshold(test))).collect_vec();
    let (mut searches, mut firsts, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for of_key in branches.chunk_by(|a, b| run.keys.word(&a.0) == run.keys.word(&b.0)) {
        let (mut row, mut tests, mut search) = (vec![-1; trees.len()], Vec::new(), Vec::new());
        firsts.push(rows.len());
        rows.extend_from_slice(&row);
        for alike in of_key.chunk_by(|a, b| a.0 == b.0) {
            alike.iter().for_each(|&(_, slot, mask)| row[slot] &= mask);
            tests.push(alike[0].0);
            rows.extend_from_slice(&row);
        }
        add_search(&tests, 0, &mut search);
        searches.push(Tree::new(search, vec![0], vec![0.0; tests.len() + 1])?);
    }
    if searches.is_empty() {
        return scorer.write(&trees, 0, code, |_, _, left| Ok(left));
    }
    let group = walk::group(searches.len());
    let padded = searches.iter().map(Some).pad_using(searches.len().next_multiple_of(group), |_| None).collect_vec();
    let row_bytes =
        |key: usize, row: Option<usize>| row.map_or(0, |row| ((firsts[key] + row * trees.len()) * WORD_BYTES) as i32);
    let found = Walk { trees: &padded, group, layout: &run.keys }.write(&keys.into(), row_bytes, code)?;
    let rows = code.table("masks", integers(rows)?)?;
    scorer.write(&trees, searches.len(), code, |code, [group, key], left| {
        let bytes = code.load(&found.on(key, 1), 1)?;
        let clear = |(slot, left): (usize, &Value)| {
            let mask = code.lookup(&rows.on(group, scorer.group).plus(slot), &bytes, 1)?;
            code.op("word_and", [left, &mask])
        };
        left.iter().enumerate().map(clear).collect()
    })
}
