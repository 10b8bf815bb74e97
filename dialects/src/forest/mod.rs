//! Tree ensembles in one canonical form, and the op that `nn` and `loop` share.

mod tables;
mod tree;

pub(crate) use tables::declare as declare_tables;
pub use tree::{Branch, Node, Test, Tree};

use std::ops::Range;

use crate::elementwise::Function;
use crate::ir::float_shape;
use crate::ir::{Elem, MAX_ELEMENTS, OpDef, Tensor, Type, element_count};
use crate::{Result, bail, ensure};

/// Trees whose leaves vote for targets. A target's score starts as the identity of the aggregate, and takes in the
/// vote of each tree that touches it, in order.
#[derive(Clone, Debug)]
pub struct Forest {
    trees: Vec<Tree>,
    targets: usize,
    aggregate: &'static Function,
    identity: f32,
}

impl Forest {
    /// `aggregate` is "add", "max" or "min".
    pub fn new(trees: Vec<Tree>, targets: usize, aggregate: &str) -> Result<Self> {
        let Some((aggregate, Some(identity))) = Function::named(aggregate).map(|found| (found, found.identity()))
        else {
            bail!("expected kind \"add\", \"max\" or \"min\", found \"{aggregate}\"")
        };
        ensure!(!trees.is_empty(), "a forest needs a tree");
        ensure!(targets <= MAX_ELEMENTS, "{targets} targets are too many");
        for (index, tree) in trees.iter().enumerate() {
            let outside = tree.targets().iter().find(|&&target| target >= targets);
            outside.map_or(Ok(()), |target| bail!("tree {index} votes for target {target}, of {targets}"))?;
        }
        Ok(Self { trees, targets, aggregate, identity })
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// How many scores a row gets.
    pub fn targets(&self) -> usize {
        self.targets
    }

    pub fn aggregate(&self) -> &'static Function {
        self.aggregate
    }

    /// The score before any vote.
    pub fn identity(&self) -> f32 {
        self.identity
    }

    /// Every branch's test, tree by tree.
    pub fn tests(&self) -> impl Iterator<Item = Test> + '_ {
        self.trees.iter().flat_map(Tree::branches).map(|branch| branch.test)
    }

    pub fn depth(&self) -> usize {
        self.trees.iter().map(Tree::depth).max().unwrap_or(0)
    }

    pub fn is_oblivious(&self) -> bool {
        self.trees.iter().all(Tree::is_oblivious)
    }

    /// The same forest with every branch changed.
    pub fn map_branches(&self, change: impl Fn(Branch) -> Branch) -> Result<Self> {
        let changed = |tree: &Tree| {
            let branches = tree.branches().iter().copied().map(&change).collect();
            Tree::new(branches, tree.targets().to_vec(), tree.votes().to_vec())
        };
        Ok(Self { trees: self.trees.iter().map(changed).collect::<Result<_>>()?, ..*self })
    }

    /// Checks that x is a matrix with every feature that is read, and gives its rows.
    pub(crate) fn check_input(&self, x: &Type) -> Result<usize> {
        let [rows, features] = matrix(x)?;
        let outside = self.tests().find(|test| test.feature >= features);
        outside.map_or(Ok(rows), |test| bail!("a branch reads feature {}, but x has {features}", test.feature))
    }

    /// Joins the votes of some trees on a row to its scores.
    pub(crate) fn vote(&self, trees: Range<usize>, row: &[f32], scores: &mut [f32]) {
        for tree in &self.trees[trees] {
            for (&target, &vote) in tree.targets().iter().zip(tree.leaf(tree.exit(row))) {
                scores[target] = (self.aggregate.apply)(scores[target], vote);
            }
        }
    }

    /// The scores, [rows, targets], of x, [rows, features].
    pub fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        let (rows, features) = (self.check_input(&x.ty())?, x.shape()[1]);
        let mut scores = vec![self.identity; element_count(&[rows, self.targets])?];
        for (row, scores) in x.floats()?.chunks(features).zip(scores.chunks_mut(self.targets)) {
            self.vote(0..self.trees.len(), row, scores);
        }
        Tensor::from_floats(&[rows, self.targets], scores)
    }
}

fn matrix(x: &Type) -> Result<[usize; 2]> {
    match *float_shape(x)? {
        [rows, features] if features > 0 => Ok([rows, features]),
        _ => bail!("expected x of shape [rows, features], found {x}"),
    }
}

/// Declares a dialect's forest.
pub fn op(name: &str) -> OpDef {
    let summary = "The raw scores, [rows, targets], of a tree ensemble on x, [rows, features]. \
        A branch goes left if x[feature] <= threshold.";
    tables::declare(OpDef::new(name, summary).operands(&["x"]).decides())
        .infer(|types, attrs| {
            let shape = [matrix(&types[0])?[0], attrs.get("targets")?];
            element_count(&shape).map(|_| vec![Type::tensor(&shape, Elem::F32)])
        })
        .verify(|op| Forest::from_attrs(&op.attrs)?.check_input(op.operands[0].ty()).map(drop))
        .eval(|x, attrs| Ok(vec![Forest::from_attrs(attrs)?.evaluate(&x[0])?]))
        .cost(|types, attrs, _| {
            let branches = attrs.get::<Tensor>("thresholds").map_or(0, |thresholds| thresholds.count());
            matrix(&types[0]).map_or(1, |[rows, _]| rows as u64 * (branches as u64 + 1))
        })
}
