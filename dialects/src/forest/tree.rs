//! One tree of a forest.

use itertools::Itertools;

use crate::{Result, bail, ensure};

/// `x[feature] <= threshold`, on floats, so that -0 equals +0.
///
/// The threshold is never NaN or -0. It may be infinite, or subnormal: `x < 0` is `x <= -1e-45`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    pub feature: usize,
    pub threshold: f32,
    /// Whether NaN passes.
    pub nan_left: bool,
}

impl Test {
    pub fn goes_left(&self, value: f32) -> bool {
        if value.is_nan() { self.nan_left } else { value <= self.threshold }
    }
}

/// An index into a tree's branches or leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Branch(usize),
    Leaf(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    pub test: Test,
    /// Where to go if the test passes, and where if it fails.
    pub children: [Node; 2],
}

/// A decision tree. Every node can be reached from the root, and a branch comes before the branches below it.
///
/// Several branches may share a child: a test for equality or membership takes several branches that lead to the same
/// two children. Unshared, a tree has [`paths`](Self::paths) leaves, which can be exponential in its size.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    branches: Vec<Branch>,
    targets: Vec<usize>,
    votes: Vec<f32>,
}

impl Tree {
    /// `votes` holds, leaf by leaf, a value for each of `targets`.
    pub fn new(mut branches: Vec<Branch>, targets: Vec<usize>, votes: Vec<f32>) -> Result<Self> {
        ensure!(!targets.is_empty() && targets.is_sorted_by(|a, b| a < b), "expected one or more ascending targets");
        let whole = !votes.is_empty() && votes.len().is_multiple_of(targets.len());
        ensure!(whole, "{} votes do not fill leaves of {} targets", votes.len(), targets.len());
        for Branch { test, .. } in &mut branches {
            ensure!(!test.threshold.is_nan(), "a threshold is NaN");
            test.threshold += 0.0;
        }
        let tree = Self { branches, targets, votes };
        tree.check_links().map(|()| tree)
    }

    fn check_links(&self) -> Result<()> {
        let (branches, leaves) = (self.branches.len(), self.leaf_count());
        let mut reached = vec![false; branches + leaves];
        reached[0] = true;
        for (index, branch) in self.branches.iter().enumerate() {
            for child in branch.children {
                match child {
                    Node::Branch(at) if at > index && at < branches => reached[at] = true,
                    Node::Leaf(at) if at < leaves => reached[branches + at] = true,
                    Node::Branch(at) => bail!("branch {index} leads to branch {at}, which is not among those after it"),
                    Node::Leaf(at) => bail!("branch {index} leads to leaf {at}, of {leaves}"),
                }
            }
        }
        match reached.iter().position(|reached| !reached) {
            Some(at) if at < branches => bail!("nothing leads to branch {at}"),
            Some(at) => bail!("nothing leads to leaf {}", at - branches),
            None => Ok(()),
        }
    }

    pub fn root(&self) -> Node {
        if self.branches.is_empty() { Node::Leaf(0) } else { Node::Branch(0) }
    }

    pub fn branches(&self) -> &[Branch] {
        &self.branches
    }

    /// The targets that it votes for, ascending.
    pub fn targets(&self) -> &[usize] {
        &self.targets
    }

    pub fn leaf_count(&self) -> usize {
        self.votes.len() / self.targets.len()
    }

    /// One leaf's vote for each of [`targets`](Self::targets).
    pub fn leaf(&self, index: usize) -> &[f32] {
        &self.votes[index * self.targets.len()..][..self.targets.len()]
    }

    /// All votes, leaf by leaf.
    pub fn votes(&self) -> &[f32] {
        &self.votes
    }

    /// The leaf that a row ends in. The row must hold every feature that is read.
    pub fn exit(&self, row: &[f32]) -> usize {
        let mut node = self.root();
        loop {
            match node {
                Node::Leaf(index) => return index,
                Node::Branch(index) => {
                    let Branch { test, children } = &self.branches[index];
                    node = children[usize::from(!test.goes_left(row[test.feature]))];
                }
            }
        }
    }

    /// A value for the root, from one for every leaf and a way to make a branch's from its children's.
    pub fn fold_up<T: Clone>(&self, leaf: T, mut join: impl FnMut(&Branch, [T; 2]) -> T) -> T {
        let mut values = vec![leaf.clone(); self.branches.len()];
        for (index, branch) in self.branches.iter().enumerate().rev() {
            let below = branch.children.map(|child| match child {
                Node::Branch(at) => values[at].clone(),
                Node::Leaf(_) => leaf.clone(),
            });
            values[index] = join(branch, below);
        }
        values.into_iter().next().unwrap_or(leaf)
    }

    /// The most tests on the way to a leaf.
    pub fn depth(&self) -> usize {
        self.fold_up(0, |_, [left, right]| left.max(right) + 1)
    }

    /// How many leaves it would have if no child were shared. The count saturates.
    pub fn paths(&self) -> usize {
        self.fold_up(1, |_, [left, right]: [usize; 2]| left.saturating_add(right))
    }

    /// The test of each level, if every path takes the same tests in the same order.
    pub fn oblivious_tests(&self) -> Option<Vec<Test>> {
        let (mut tests, mut level) = (Vec::new(), vec![self.root()]);
        while level.iter().any(|node| matches!(node, Node::Branch(_))) {
            let branch = |node: &Node| if let Node::Branch(at) = *node { Some(&self.branches[at]) } else { None };
            let branches: Vec<_> = level.iter().map(branch).collect::<Option<_>>()?;
            tests.push(branches.iter().map(|branch| branch.test).all_equal_value().ok()?);
            level = branches.iter().flat_map(|branch| branch.children).unique().collect();
        }
        Some(tests)
    }

    pub fn is_oblivious(&self) -> bool {
        self.oblivious_tests().is_some()
    }
}
