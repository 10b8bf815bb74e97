//! `tree_traversal`: several trees side by side, each taking a step down on every trip.
//!
//! A node is two words. The first has the address of its two children, which are neighbours, above that of its key.
//! The second is its threshold. A leaf leads to itself, and has its result for a threshold.

use gaia_dialects::forest::{Node, Tree};
use gaia_dialects::ir::Value;
use gaia_dialects::kernel::WORD_BYTES;
use gaia_dialects::{Result, ensure};
use itertools::{Itertools, izip};

use super::code::{Code, Place, integers};
use super::keys::{Keys, threshold};
use super::{Cost, Run};

/// A tree takes three scalar registers, and four hide most of a step's latency.
const MOST_TREES: usize = 4;
const NODE_WORDS: usize = 2;
const NODE_BYTES: usize = NODE_WORDS * WORD_BYTES;
/// The words of a branch, which are the nodes of its children.
pub const BRANCH_WORDS: usize = 2 * NODE_WORDS;
const KEY_BITS: i32 = 16;

/// How many of some trees go side by side.
pub fn group(trees: usize) -> usize {
    trees.div_ceil(trees.div_ceil(MOST_TREES).max(1)).max(1)
}

pub fn walk_cost(slots: usize, branches: usize, depth: usize) -> Cost {
    let (group, step) = (group(slots), 22 + 4 * group(slots));
    let words = NODE_WORDS * slots + BRANCH_WORDS * branches + 16;
    Cost { cycles: slots.div_ceil(group) * (20 + depth * step), words, code: 24 + 2 * step }
}

pub fn cost(run: &Run) -> Cost {
    let ballot = run.ballot(group(run.trees.len()));
    walk_cost(ballot.slots.len(), run.branches(), run.most(|tree| tree.depth)) + ballot.cost()
}

pub fn write(run: &Run, keys: &Value, code: &mut Code) -> Result<Vec<Value>> {
    let group = group(run.trees.len());
    let ballot = run.ballot(group);
    let trees = ballot.slots.iter().map(|slot| slot.map(|tree| &run.trees[tree])).collect_vec();
    let walk = Walk { trees: &trees, group, layout: &run.keys };
    let slots = walk.write(&keys.into(), |slot, leaf| ballot.word(run, slot, leaf), code)?;
    ballot.count(run, &slots, code)
}

pub struct Walk<'a> {
    /// A whole number of groups.
    pub trees: &'a [Option<&'a Tree>],
    pub group: usize,
    pub layout: &'a Keys,
}

impl Walk<'_> {
    /// The roots, then the children of each branch, then the mask of a key's address.
    fn table(&self, result: impl Fn(usize, Option<usize>) -> i32) -> Result<Vec<i32>> {
        let branches: usize = self.trees.iter().flatten().map(|tree| tree.branches().len()).sum();
        let count = self.trees.len() + 2 * branches;
        let fits = (count * NODE_BYTES).max(self.layout.words() * WORD_BYTES) <= 1 << KEY_BITS;
        ensure!(
            fits,
            "the {branches} branches of a piece, or its keys, are beyond the reach of a {KEY_BITS}-bit address"
        );
        let link = |node: usize, key: usize| (((node * NODE_BYTES) << KEY_BITS) | (key * WORD_BYTES)) as i32;
        let (mut nodes, mut first) = (vec![[0; NODE_WORDS]; count], self.trees.len());
        for (slot, tree) in self.trees.iter().enumerate() {
            let leaf = |at, leaf| [link(at, self.layout.spare_word()), result(slot, leaf)];
            let Some(tree) = tree else {
                nodes[slot] = leaf(slot, None);
                continue;
            };
            let children = (first..).zip(tree.branches().iter().flat_map(|branch| branch.children));
            for (at, node) in children.chain([(slot, tree.root())]) {
                nodes[at] = match node {
                    Node::Leaf(index) => leaf(at, Some(index)),
                    Node::Branch(index) => {
                        let test = &tree.branches()[index].test;
                        [link(first + 2 * index, self.layout.word(test)), threshold(test)]
                    }
                };
            }
            first += 2 * tree.branches().len();
        }
        Ok(nodes.into_iter().flatten().chain([(1 << KEY_BITS) - 1]).collect())
    }

    /// Gives a buffer with the `result` of the leaf that the tree in each slot ends in.
    pub fn write(&self, keys: &Place, result: impl Fn(usize, Option<usize>) -> i32, code: &mut Code) -> Result<Place> {
        let words = self.table(result)?;
        let (last, table) = (words.len() - 1, code.table("nodes", integers(words)?)?);
        let (results, key_mask) =
            (Place::from(&code.buffer("leaves", self.trees.len())?), code.load(&table.plus(last), 1)?);
        // The key of every leaf, which is above no threshold.
        let least = code.splat(i32::MIN, 1)?;
        code.store(&least, &keys.plus(self.layout.spare_word()))?;
        let depth = self.trees.iter().flatten().map(|tree| tree.depth()).max().unwrap_or(0);
        code.each("groups of trees", self.trees.len() / self.group, |code, trip| {
            let roots = table.on(trip, NODE_WORDS * self.group);
            let roots = (0..NODE_WORDS * self.group).map(|word| code.load(&roots.plus(word), 1)).try_collect()?;
            let leaves =
                code.repeat("levels", [depth, 1], roots, |code, _, nodes| step(&nodes, &table, keys, &key_mask, code))?;
            let mut found = leaves.chunks(NODE_WORDS).enumerate();
            found.try_for_each(|(slot, leaf)| code.store(&leaf[1], &results.on(trip, self.group).plus(slot)))
        })?;
        Ok(results)
    }
}

/// All the keys are asked for before any is used, so that the trees wait for memory together.
fn step(nodes: &[Value], table: &Place, keys: &Place, key_mask: &Value, code: &mut Code) -> Result<Vec<Value>> {
    let (mut found, mut lefts, mut next) = (Vec::new(), Vec::new(), Vec::new());
    for node in nodes.chunks(NODE_WORDS) {
        let bytes = code.op("word_and", [&node[0], key_mask])?;
        found.push(code.lookup(keys, &bytes, 1)?);
        lefts.push(code.with("word_shr", &node[0], KEY_BITS)?);
    }
    for (node, key, left) in izip!(nodes.chunks(NODE_WORDS), &found, &lefts) {
        let right = code.op("word_less", [&node[1], key])?;
        let skip = code.with("word_shl", &right, NODE_BYTES.ilog2() as i32)?;
        let child = code.op("word_add", [left, &skip])?;
        next.extend([code.lookup(table, &child, 1)?, code.lookup(&table.plus(1), &child, 1)?]);
    }
    Ok(next)
}
