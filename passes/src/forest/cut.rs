//! Cuts trees that could outgrow a tile into several. Each keeps some of the leaves and abstains on the others.

use gaia_dialects::Result;
use gaia_dialects::forest::{Branch, Forest, Node, Tree};
use gaia_dialects::kernel::LOOKUP_ALIGNMENT;
use itertools::Itertools;

use super::walk::BRANCH_WORDS;

/// Two trees of this size fit a tile, with room for their keys.
const MOST_WORDS: usize = 3400;

pub fn cut_large_trees(forest: &Forest) -> Result<Forest> {
    let mut trees = Vec::new();
    for tree in forest.trees() {
        let row = if forest.targets() == 1 { 0 } else { tree.targets().len().next_multiple_of(LOOKUP_ALIGNMENT) };
        let parts = (BRANCH_WORDS * tree.branches().len() + row * tree.leaf_count()).div_ceil(MOST_WORDS);
        if parts <= 1 {
            trees.push(tree.clone());
            continue;
        }
        for leaves in leaves_in_order(tree).chunks(tree.leaf_count().div_ceil(parts)) {
            trees.push(keep(tree, leaves, forest.identity())?);
        }
    }
    Forest::new(trees, forest.targets(), forest.aggregate().name)
}

/// From left to right, so that neighbours share most of their way.
fn leaves_in_order(tree: &Tree) -> Vec<usize> {
    let (mut open, mut seen, mut leaves) = (vec![tree.root()], vec![false; tree.branches().len()], Vec::new());
    while let Some(node) = open.pop() {
        match node {
            Node::Leaf(leaf) => leaves.push(leaf),
            Node::Branch(at) if std::mem::replace(&mut seen[at], true) => {}
            Node::Branch(at) => open.extend(tree.branches()[at].children.iter().rev()),
        }
    }
    leaves.into_iter().unique().collect()
}

/// The branches that lead to some leaves. Every other way ends in one more leaf, which votes `identity`.
fn keep(tree: &Tree, leaves: &[usize], identity: f32) -> Result<Tree> {
    let (mut numbers, mut from_last) = (vec![None; tree.leaf_count()], vec![None; tree.branches().len()]);
    leaves.iter().enumerate().for_each(|(number, &leaf)| numbers[leaf] = Some(number));
    let (mut branches, abstention) = (Vec::new(), Node::Leaf(leaves.len()));
    for (index, branch) in tree.branches().iter().enumerate().rev() {
        let children = branch.children.map(|child| match child {
            Node::Leaf(at) => numbers[at].map_or(abstention, Node::Leaf),
            Node::Branch(at) => from_last[at].map_or(abstention, Node::Branch),
        });
        if children != [abstention; 2] {
            from_last[index] = Some(branches.len());
            branches.push(Branch { children, ..*branch });
        }
    }
    branches.reverse();
    let (last, mut abstains) = (branches.len().saturating_sub(1), false);
    for child in branches.iter_mut().flat_map(|branch| &mut branch.children) {
        abstains |= *child == abstention;
        if let Node::Branch(at) = child {
            *at = last - *at;
        }
    }
    let mut votes = leaves.iter().flat_map(|&leaf| tree.leaf(leaf)).copied().collect_vec();
    votes.extend(tree.targets().iter().filter(|_| abstains).map(|_| identity));
    Tree::new(branches, tree.targets().to_vec(), votes)
}
