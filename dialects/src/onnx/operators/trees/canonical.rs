//! Turns an ensemble into a [`Forest`] that takes the same decision on every float32.
//!
//! `nn.forest` has one kind of branch, `x[feature] <= threshold`, with a flag for NaN.
//!
//! Each test of the file becomes this:
//!
//! - **`x <= t`, `x > t`.** The greatest float32 that is at most `t`. For `>` the children are swapped.
//! - **`x < t`, `x >= t`.** The greatest float32 below `t`. For `>=` the children are swapped.
//! - **`x == t`, `x != t`, set membership.** A balanced search with up to two branches for each value. They share the
//!   node's two children.
//! - **A test that no input passes, or none fails.** No branch.
//! - **NaN.** It follows `nodes_missing_value_tracks_true` in every mode.
//!
//! Thresholds in double precision are treated alike. They are first rounded to the nearest float32 only if the input is
//! a double too, so that an input on a threshold stays on it. Inputs, votes and sums are float32. A target may add
//! votes in any order, which changes no even vote.
//!
//! A cycle, a missing child, a repeated node, a feature or target out of range, and lists of different lengths are
//! errors that name the tree and the node. Nodes that no root reaches, and votes on branches, are ignored. One ensemble
//! may hold 2^24 nodes and votes. The import has no other limit on features, depth or trees.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ensemble::{Ensemble, Item, Mode, Split, Vote, children_first};
use crate::elementwise::Function;
use crate::forest::{Branch, Forest, Node, Test, Tree};
use crate::ir::Code;
use crate::onnx::numbers::float_at_most;
use crate::{Result, error};

/// The most nodes and votes of a forest. Trees that share nodes in the file could otherwise ask for any amount.
const MAX_ENTRIES: usize = 1 << 24;

/// The greatest float32 that is less than `value`.
fn below(value: f64) -> Option<f32> {
    let floor = float_at_most(value);
    (value > f64::NEG_INFINITY).then(|| if f64::from(floor) < value { floor } else { floor.next_down() })
}

/// Where on the number line a split holds. The verdict flips just above each cut.
struct Regions {
    lowest_holds: bool,
    cuts: Vec<f32>,
}

impl Regions {
    fn of(split: &Split) -> Self {
        let threshold = split.threshold;
        let up_to = |last: Option<f32>| Self { lowest_holds: last.is_some(), cuts: Vec::from_iter(last) };
        let regions = match split.mode {
            Mode::Member => Self::points(&split.members),
            Mode::Eq | Mode::Neq => Self::points(&[threshold]),
            _ if threshold.is_nan() => return up_to(None),
            Mode::Leq | Mode::Gt => up_to(Some(float_at_most(threshold))),
            Mode::Lt | Mode::Gte => up_to(below(threshold)),
        };
        let negated = matches!(split.mode, Mode::Gt | Mode::Gte | Mode::Neq);
        Self { lowest_holds: regions.lowest_holds != negated, ..regions }
    }

    fn points(values: &[f64]) -> Self {
        let mut regions = Self { lowest_holds: false, cuts: Vec::new() };
        let floats = values.iter().filter(|&&value| f64::from(value as f32) == value).map(|&value| value as f32);
        for value in floats.sorted_by(f32::total_cmp).dedup() {
            match below(value.into()) {
                None => regions.lowest_holds = true,
                Some(cut) if regions.cuts.last() == Some(&cut) => drop(regions.cuts.pop()),
                Some(cut) => regions.cuts.push(cut),
            }
            regions.cuts.push(value);
        }
        regions
    }
}

enum Vertex<'e> {
    Branch(Test, [usize; 2]),
    Leaf(&'e [Vote]),
}

/// All trees in canonical branches, before each gets its own numbering.
pub struct Canonical<'e> {
    vertices: Vec<Vertex<'e>>,
    roots: Vec<usize>,
}

impl<'e> Canonical<'e> {
    pub fn new(ensemble: &'e Ensemble) -> Self {
        let (mut canonical, mut entries) =
            (Self { vertices: Vec::new(), roots: Vec::new() }, vec![0; ensemble.items.len()]);
        for &at in &ensemble.order {
            entries[at] = match &ensemble.items[at] {
                Item::Leaf(votes) => canonical.push(Vertex::Leaf(votes)),
                Item::Split(split) => canonical.split(split, split.next.map(|next| entries[next])),
            };
        }
        Self { roots: ensemble.roots.iter().map(|&root| entries[root]).collect(), ..canonical }
    }

    fn push(&mut self, vertex: Vertex<'e>) -> usize {
        self.vertices.push(vertex);
        self.vertices.len() - 1
    }

    fn split(&mut self, split: &Split, [if_true, if_false]: [usize; 2]) -> usize {
        let Regions { lowest_holds, mut cuts } = Regions::of(split);
        // NaN goes to the first region or the second. If there is no second, it gets one to itself.
        let nan_region = usize::from(split.missing != lowest_holds);
        if cuts.len() < nan_region {
            cuts.push(f32::INFINITY);
        }
        let test = |(cut, threshold)| Test { feature: split.feature, threshold, nan_left: nan_region <= cut };
        let tests = cuts.into_iter().enumerate().map(test).collect_vec();
        self.bisect(&tests, if lowest_holds { [if_true, if_false] } else { [if_false, if_true] })
    }

    /// A balanced search among regions that lead to `exits` in turn.
    fn bisect(&mut self, tests: &[Test], [even, odd]: [usize; 2]) -> usize {
        let (lower, [test, upper @ ..]) = tests.split_at(tests.len() / 2) else { return even };
        let upper_exits = if lower.len() % 2 == 0 { [odd, even] } else { [even, odd] };
        let children = [self.bisect(lower, [even, odd]), self.bisect(upper, upper_exits)];
        self.push(Vertex::Branch(*test, children))
    }

    /// The forest of the votes that `recast` keeps. A leaf gives `absent` to a target that only other leaves vote for.
    pub fn forest(
        &self,
        targets: usize,
        aggregate: &Function,
        absent: f32,
        recast: impl Fn(Vote) -> Option<Vote>,
    ) -> Result<Forest> {
        let (mut trees, mut room) = (Vec::new(), MAX_ENTRIES);
        let mut charge = |entries: usize| {
            let too_large = || error!("the trees exceed the limit of {MAX_ENTRIES} nodes and votes");
            room.checked_sub(entries).map(|left| room = left).ok_or_else(|| too_large().code(Code::UnsupportedOp))
        };
        for &root in &self.roots {
            let (branches, leaves) = self.number(root)?;
            charge(branches.len() + leaves.iter().map(|votes| votes.len().max(1)).sum::<usize>())?;
            let cast = |leaf: usize| leaves[leaf].iter().copied().filter_map(&recast);
            let touched = (0..leaves.len()).flat_map(cast).map(|vote| vote.target).sorted().dedup().collect_vec();
            if touched.is_empty() {
                continue;
            }
            charge(leaves.len() * (touched.len() - 1))?;
            let mut table = vec![None; leaves.len() * touched.len()];
            for (leaf, row) in table.chunks_mut(touched.len()).enumerate() {
                for Vote { target, weight } in cast(leaf) {
                    let cell = &mut row[touched.partition_point(|&other| other < target)];
                    *cell = Some(cell.map_or(weight, |earlier| (aggregate.apply)(earlier, weight)));
                }
            }
            trees.push(Tree::new(branches, touched, table.into_iter().map(|cell| cell.unwrap_or(absent)).collect())?);
        }
        if trees.is_empty() {
            trees.push(Tree::new(Vec::new(), vec![0], vec![absent])?);
        }
        Forest::new(trees, targets, aggregate.name)
    }

    /// One tree's branches and leaves: parents before children, and left before right.
    fn number(&self, root: usize) -> Result<(Vec<Branch>, Vec<&'e [Vote]>)> {
        let children =
            |at: usize| if let Vertex::Branch(_, children) = self.vertices[at] { Some(children) } else { None };
        let order = children_first([root], children).map_err(|_| error!("a tree has a cycle"))?;
        let (mut branches, mut leaves, mut nodes) = (Vec::new(), Vec::new(), FxHashMap::default());
        for at in order.into_iter().rev() {
            match self.vertices[at] {
                Vertex::Branch(test, children) => {
                    nodes.insert(at, Node::Branch(branches.len()));
                    branches.push((test, children));
                }
                Vertex::Leaf(votes) => {
                    nodes.insert(at, Node::Leaf(leaves.len()));
                    leaves.push(votes);
                }
            }
        }
        let link = |(test, children): (Test, [usize; 2])| Branch { test, children: children.map(|at| nodes[&at]) };
        Ok((branches.into_iter().map(link).collect(), leaves))
    }

    /// A forest whose score is positive for the targets that a row gives a vote.
    pub fn turnout(&self, targets: usize) -> Result<Forest> {
        self.forest(targets, function("max")?, 0.0, |vote| Some(Vote { weight: 1.0, ..vote }))
    }
}

pub fn function(name: &str) -> Result<&'static Function> {
    Function::named(name).ok_or_else(|| error!("there is no function '{name}'"))
}

/// For each target of a turnout, whether some tree votes for it in every leaf.
pub fn always_voted(turnout: &Forest) -> Vec<bool> {
    let mut always = vec![false; turnout.targets()];
    for tree in turnout.trees() {
        for (column, &target) in tree.targets().iter().enumerate() {
            always[target] |= (0..tree.leaf_count()).all(|leaf| tree.leaf(leaf)[column] > 0.0);
        }
    }
    always
}
