//! `tree_lanes`: 16 subtrees at a time, one in each lane.
//!
//! Trees are cut into subtrees of one height, which are filled up to complete ones. A lane first takes the tests on
//! the way to its subtree, its *guards*, and then every test of the subtree. One comparison takes the same test in all
//! lanes and gives a bit for each, so following the paths is logic on words. Where trees are oblivious, a level needs
//! just one comparison.

use std::array::from_fn;

use gaia_dialects::Result;
use gaia_dialects::forest::{Node, Test, Tree};
use gaia_dialects::ir::Value;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::kernel::WORD_BYTES;
use itertools::{Itertools, repeat_n};

use super::ballot::Ballot;
use super::code::{Code, Place, integers};
use super::keys::{NEVER, threshold};
use super::{Cost, Run};

/// The lanes of a comparison, and the keys that it can pick among: a *page*.
const WIDTH: usize = 2 * GROUP_LANES;
/// A subtree's height is below this.
pub const HEIGHTS: usize = 11;
/// The most instruction words for a group of lanes, whose code is written out.
const MOST_CODE: usize = 600;
/// The lanes whose tables would fill a tile many times.
const MOST_SUBTREES: usize = 1 << 12;

pub fn count_subtrees(tree: &Tree) -> [usize; HEIGHTS] {
    let join = |_: &_, [left, right]: [(usize, [usize; HEIGHTS]); 2]| {
        let own = left.0.max(right.0) + 1;
        (
            own,
            from_fn(|height| if own <= height { 1 } else { (left.1[height] + right.1[height]).min(2 * MOST_SUBTREES) }),
        )
    };
    tree.fold_up((0, [1; HEIGHTS]), join).1
}

#[derive(Clone, Copy)]
struct Cut {
    height: usize,
    guards: usize,
    subtrees: usize,
    oblivious: bool,
    pages: usize,
}

impl Cut {
    fn all(run: &Run) -> impl Iterator<Item = Self> {
        let (depth, oblivious) = (run.most(|tree| tree.depth), run.summaries.iter().all(|tree| tree.oblivious));
        (0..HEIGHTS.min(depth + 1)).map(move |height| {
            let subtrees = run.summaries.iter().map(|tree| tree.subtrees[height]).sum();
            Self { height, guards: depth - height, subtrees, oblivious, pages: run.keys.blocks.len().div_ceil(2) }
        })
    }

    fn is_possible(&self) -> bool {
        self.subtrees <= MOST_SUBTREES && self.cost(0).code <= MOST_CODE
    }

    fn best(run: &Run) -> Option<Self> {
        Self::all(run).filter(Self::is_possible).min_by_key(|cut| cut.cost(cut.subtrees.div_ceil(WIDTH)).cycles)
    }

    fn tests(&self) -> usize {
        self.guards + if self.oblivious { self.height } else { (1 << self.height) - 1 }
    }

    /// The results of a lane: one for each leaf, and one for when it is not reached.
    fn results(&self) -> usize {
        (1 << self.height) + usize::from(self.guards > 0)
    }

    fn cost(&self, groups: usize) -> Cost {
        // Registers hold two pages of keys. Others are loaded for each test.
        let test = 1 + self.pages + self.pages.saturating_sub(2) * 2;
        let paths = 3 * self.guards + if self.oblivious { 0 } else { 3 * (self.tests() - self.guards) };
        let code = self.tests() * test + paths + 4 * self.height + 46;
        let words = self.tests() * (2 + WIDTH * self.pages) + self.guards + WIDTH * self.results();
        Cost { cycles: groups * code, words: groups * words + GROUP_LANES * (self.height + 8), code }
    }

    fn ballot(&self, run: &Run) -> Ballot {
        let trees =
            run.summaries.iter().enumerate().flat_map(|(index, tree)| repeat_n(index, tree.subtrees[self.height]));
        Ballot::new(run, trees.collect(), WIDTH)
    }
}

pub fn obstacle(run: &Run) -> Option<String> {
    let (depth, keys) = (run.most(|tree| tree.depth), run.keys.spare_word());
    Cut::best(run).is_none().then(|| format!("is too large to write out in lanes, with depth {depth} and {keys} keys"))
}

/// What has no cut is as far from fitting as its shortest code is.
pub fn cost(run: &Run) -> Cost {
    let Some(cut) = Cut::best(run) else {
        let code = Cut::all(run).map(|cut| cut.cost(0).code).fold(usize::MAX, usize::min) + 2 * MOST_CODE;
        return Cost { cycles: code * run.trees.len(), words: run.branches(), code };
    };
    let ballot = cut.ballot(run);
    cut.cost(ballot.slots.len() / WIDTH) + ballot.cost()
}

struct Subtree<'a> {
    tree: &'a Tree,
    root: Node,
    /// Each with whether the way leads left.
    guards: Vec<(Test, bool)>,
}

impl<'a> Subtree<'a> {
    fn cut(tree: &'a Tree, height: usize) -> Vec<Self> {
        let mut heights = vec![0; tree.branches().len()];
        let of = |heights: &[usize], node| if let Node::Branch(at) = node { heights[at] } else { 0 };
        for (index, branch) in tree.branches().iter().enumerate().rev() {
            heights[index] = 1 + of(&heights, branch.children[0]).max(of(&heights, branch.children[1]));
        }
        let (mut open, mut done) = (vec![Self { tree, root: tree.root(), guards: Vec::new() }], Vec::new());
        while let Some(subtree) = open.pop() {
            match subtree.root {
                Node::Branch(at) if heights[at] > height => {
                    let branch = tree.branches()[at];
                    let guards = |left| [&subtree.guards[..], &[(branch.test, left)]].concat();
                    open.extend([1, 0].map(|side| Self {
                        tree,
                        root: branch.children[side],
                        guards: guards(side == 0),
                    }));
                }
                _ => done.push(subtree),
            }
        }
        done
    }

    /// The node after `steps` turns, which are the bits of `path` from the highest. A leaf stands for all below it.
    fn follow(&self, path: usize, steps: usize) -> Node {
        (0..steps).rev().fold(self.root, |node, bit| match node {
            Node::Branch(at) => self.tree.branches()[at].children[path >> bit & 1],
            leaf => leaf,
        })
    }

    fn test(&self, path: usize, steps: usize) -> Option<Test> {
        if let Node::Branch(at) = self.follow(path, steps) { Some(self.tree.branches()[at].test) } else { None }
    }

    fn leaf(&self, path: usize, steps: usize) -> Option<usize> {
        if let Node::Leaf(leaf) = self.follow(path, steps) { Some(leaf) } else { None }
    }
}

/// The path and level of each test of a subtree, in the order in which they are taken: depth first.
fn positions(cut: &Cut) -> Vec<(usize, usize)> {
    let paths = |level: usize| 0..if cut.oblivious { 1 } else { 1 << level };
    let all = (0..cut.height).flat_map(|level| paths(level).map(move |path| (path, level)));
    all.sorted_by_key(|&(path, level)| (path << (cut.height - level), level)).collect()
}

/// The words of every group, group after group. Tables that are read together are apart, to get a bank each.
#[derive(Default)]
struct Tables {
    /// For each test and page, the thresholds of the low and the high lanes.
    thresholds: [Vec<i32>; 2],
    /// For each test its two words of picks, and for a guard the lanes that must go left.
    words: Vec<i32>,
    results: Vec<i32>,
}

impl Tables {
    /// A lane goes left on every page but that of its key, and on all if it has no test.
    fn add_test(&mut self, run: &Run, pages: usize, tests: [Option<Test>; WIDTH]) {
        for (thresholds, tests) in self.thresholds.iter_mut().zip(tests.chunks(GROUP_LANES)) {
            for (page, test) in (0..pages).cartesian_product(tests) {
                thresholds.push(
                    test.filter(|test| run.keys.word(test) / WIDTH == page).map_or(NEVER, |test| threshold(&test)),
                );
            }
            let picks = tests.iter().map(|test| test.map_or(0, |test| run.keys.word(&test) % WIDTH));
            self.words.push(picks.rev().fold(0, |word, pick| word << 4 | pick as i32));
        }
    }

    fn new(run: &Run, cut: &Cut, ballot: &Ballot) -> Self {
        let (mut tables, positions) = (Self::default(), positions(cut));
        let subtrees = run.trees.iter().flat_map(|tree| Subtree::cut(tree, cut.height)).collect_vec();
        for first in (0..ballot.slots.len()).step_by(WIDTH) {
            let lanes: [_; WIDTH] = from_fn(|lane| ballot.slots[first + lane].map(|voter| &subtrees[voter]));
            for index in 0..cut.guards {
                let guards = lanes.map(|lane| lane?.guards.get(index));
                tables.add_test(run, cut.pages, guards.map(|guard| Some(guard?.0)));
                tables.words.push(
                    guards.iter().rev().fold(0, |word, guard| word << 1 | i32::from(guard.is_none_or(|guard| guard.1))),
                );
            }
            for &(path, level) in &positions {
                tables.add_test(run, cut.pages, lanes.map(|lane| lane?.test(path, level)));
            }
            for (lane, path) in (0..WIDTH).cartesian_product(0..cut.results()) {
                let leaf = lanes[lane].filter(|_| path < 1 << cut.height).and_then(|lane| lane.leaf(path, cut.height));
                tables.results.push(ballot.word(run, first + lane, leaf));
            }
        }
        tables
    }
}

/// Writes the code of one group, moving through its tables.
struct Group<'a> {
    cut: Cut,
    /// The halves of each page.
    keys: &'a [[Value; 2]],
    thresholds: [Place; 2],
    words: Place,
}

/// Joins a word to those before it, if there are any.
fn join(name: &str, all: Option<&Value>, next: Value, code: &mut Code) -> Result<Value> {
    all.map_or(Ok(next.clone()), |all| code.op(name, [all, &next]))
}

impl Group<'_> {
    fn next_word(&mut self, code: &mut Code) -> Result<Value> {
        let next = self.words.plus(1);
        code.load(&std::mem::replace(&mut self.words, next), 1)
    }

    /// The lanes that go right at the next test.
    fn next_test(&mut self, code: &mut Code) -> Result<Value> {
        let (picks, mut right) = ([self.next_word(code)?, self.next_word(code)?], None);
        for [low, high] in self.keys {
            let bounds = [code.load(&self.thresholds[0], GROUP_LANES)?, code.load(&self.thresholds[1], GROUP_LANES)?];
            self.thresholds = self.thresholds.each_ref().map(|place| place.plus(GROUP_LANES));
            let above = code.op("less_picked", [&bounds[0], &bounds[1], low, high, &picks[0], &picks[1]])?;
            right = Some(join("word_or", right.as_ref(), above, code)?);
        }
        right.map_or_else(|| code.splat(0, 1), Ok)
    }

    /// The lanes that pass their guards, if there are any.
    fn reached(&mut self, code: &mut Code) -> Result<Option<Value>> {
        (0..self.cut.guards).try_fold(None, |reached, _| {
            let (right, left) = (self.next_test(code)?, self.next_word(code)?);
            let passes = code.op("word_xor", [&right, &left])?;
            join("word_and", reached.as_ref(), passes, code).map(Some)
        })
    }

    /// For each level, the lanes that turn right there.
    fn turns(&mut self, code: &mut Code) -> Result<Vec<Value>> {
        // The lanes at each node that is still to be visited, the next one last. `None` is all of them.
        let (mut turns, mut waiting) = (Vec::new(), Vec::<Value>::new());
        for (_, level) in positions(&self.cut) {
            let (here, right) = (waiting.pop(), self.next_test(code)?);
            let right = join("word_and", here.as_ref(), right, code)?;
            if !self.cut.oblivious && level + 1 < self.cut.height {
                let here = here.map_or_else(|| code.splat(-1, 1), Ok)?;
                waiting.extend([right.clone(), code.op("word_xor", [&here, &right])?]);
            }
            match turns.get_mut(level) {
                Some(all) => *all = code.op("word_or", [all, &right])?,
                None => turns.push(right),
            }
        }
        Ok(turns)
    }

    /// For each half of the lanes, the bytes from a lane's first result to the one that it ends in.
    fn exits(&mut self, code: &mut Code) -> Result<[Value; 2]> {
        let (reached, turns) = (self.reached(code)?, self.turns(code)?);
        let (zero, mut exits) = (code.splat(0, GROUP_LANES)?, [None, None]);
        let masks = |word: &Value, code: &mut Code| -> Result<[Value; 2]> {
            let (low, high) = (code.with("word_and", word, 0xFF)?, code.with("word_shr", word, GROUP_LANES as i32)?);
            Ok([code.op("mask", [&low])?, code.op("mask", [&high])?])
        };
        for (level, turn) in turns.iter().enumerate() {
            let skipped = code.splat((WORD_BYTES << (self.cut.height - 1 - level)) as i32, GROUP_LANES)?;
            for (exit, mask) in exits.iter_mut().zip(masks(turn, code)?) {
                let right = exit.as_ref().map_or(Ok(skipped.clone()), |exit| code.op("iadd", [&skipped, exit]))?;
                *exit = code.op("select", [&mask, &right, exit.as_ref().unwrap_or(&zero)]).map(Some)?;
            }
        }
        let mut exits = exits.map(|exit| exit.unwrap_or_else(|| zero.clone()));
        if let Some(reached) = reached {
            let last = code.splat((WORD_BYTES << self.cut.height) as i32, GROUP_LANES)?;
            for (exit, mask) in exits.iter_mut().zip(masks(&reached, code)?) {
                *exit = code.op("select", [&mask, exit, &last])?;
            }
        }
        Ok(exits)
    }
}

pub fn write(run: &Run, keys: &Value, code: &mut Code) -> Result<Vec<Value>> {
    let cut = Cut::best(run).ok_or_else(|| gaia_dialects::error!("these trees cannot be cut into lanes"))?;
    let ballot = cut.ballot(run);
    let (Tables { thresholds: [low, high], words, results }, groups) =
        (Tables::new(run, &cut, &ballot), ballot.slots.len() / WIDTH);
    let mut table = |name: &str, words: Vec<i32>| -> Result<_> {
        Ok((words.len() / groups, code.table(name, integers(words.into_iter().pad_using(1, |_| 0))?)?))
    };
    let tables = [
        table("low thresholds", low)?,
        table("high thresholds", high)?,
        table("tests", words)?,
        table("exits", results)?,
    ];
    let slots = Place::from(&code.buffer("leaves", ballot.slots.len())?);
    let blocks: Vec<_> = (0..run.keys.blocks.len())
        .map(|block| code.load(&Place::from(keys).plus(block * GROUP_LANES), GROUP_LANES))
        .try_collect()?;
    let pages = blocks.chunks(2).map(|page| [page[0].clone(), page[page.len() - 1].clone()]).collect_vec();
    code.each("groups of trees", groups, |code, trip| {
        let [low, high, words, results] = tables.each_ref().map(|(stride, table)| table.on(trip, *stride));
        let exits = Group { cut, keys: &pages, thresholds: [low, high], words }.exits(code)?;
        for lane in 0..WIDTH {
            let bytes = code.shuffle(&[exits[lane / GROUP_LANES].clone()], [lane % GROUP_LANES])?;
            let result = code.lookup(&results.plus(lane * cut.results()), &bytes, 1)?;
            code.store(&result, &slots.on(trip, WIDTH).plus(lane))?;
        }
        Ok(())
    })?;
    ballot.count(run, &slots, code)
}
