//! A forest as attributes: dense tables in which the trees follow each other.

use itertools::{Itertools, izip};

use super::{Branch, Forest, Node, Test, Tree};
use crate::ir::{Attrs, Elem, OpDef, Tensor};
use crate::{Result, attrs, ensure, error};

pub(crate) fn declare(def: OpDef) -> OpDef {
    def.attr::<String>("kind", "How votes combine: \"add\", \"max\" or \"min\".")
        .attr::<usize>("targets", "The number of scores.")
        .attr::<Tensor>("trees", "For each tree, its numbers of branches, leaves and targets.")
        .attr::<Tensor>("tree_targets", "The targets that each tree votes for, ascending.")
        .attr::<Tensor>("features", "For each branch, the feature that it reads. A tree's first branch is its root.")
        .attr::<Tensor>("thresholds", "For each branch, the greatest value that goes left.")
        .attr::<Tensor>("nan_left", "For each branch, whether NaN goes left.")
        .attr::<Tensor>("children", "For each branch, left and right: a later branch of its tree, or -1 - leaf.")
        .attr::<Tensor>("votes", "For each leaf, a value for each target of its tree.")
}

fn count(value: i64) -> Result<usize> {
    u32::try_from(value).map(|value| value as usize).map_err(|_| error!("expected a count or an index, found {value}"))
}

fn decode(child: i64) -> Node {
    if child < 0 { Node::Leaf(!child as usize) } else { Node::Branch(child as usize) }
}

fn encode(child: Node) -> i64 {
    match child {
        Node::Branch(index) => index as i64,
        Node::Leaf(index) => !(index as i64),
    }
}

impl Forest {
    pub fn from_attrs(attrs: &Attrs) -> Result<Self> {
        let trees: Tensor = attrs.get("trees")?;
        ensure!(matches!(trees.shape(), [_, 3]), "'trees' needs 3 columns, found {}", trees.ty());
        let sizes: Vec<usize> = trees.ints()?.iter().map(|&size| count(size)).try_collect()?;
        let (sizes, _) = sizes.as_chunks::<3>();
        let total = |of: fn(&[usize; 3]) -> usize| sizes.iter().map(of).fold(0, usize::saturating_add);
        let table = |name: &str, shape: &[usize]| -> Result<Tensor> {
            let table: Tensor = attrs.get(name)?;
            ensure!(table.shape() == shape, "'{name}' needs the shape {shape:?}, found {:?}", table.shape());
            Ok(table)
        };
        let rows = total(|[branches, ..]| *branches);
        let (features, thresholds) = (table("features", &[rows])?, table("thresholds", &[rows])?);
        let (nan_left, children) = (table("nan_left", &[rows])?, table("children", &[rows, 2])?);
        let targets = table("tree_targets", &[total(|[.., targets]| *targets)])?;
        let votes = table("votes", &[total(|[_, leaves, targets]| leaves * targets)])?;

        let columns = izip!(features.ints()?, thresholds.floats()?, nan_left.ints()?, children.ints()?.as_chunks().0);
        let mut branches = columns.map(|(&feature, &threshold, &nan_left, children)| {
            let test = Test { feature: count(feature)?, threshold, nan_left: nan_left != 0 };
            Ok(Branch { test, children: children.map(decode) })
        });
        let (mut targets, mut votes) = (targets.ints()?.iter(), votes.floats()?.iter());
        let mut tree = |&[size, leaves, width]: &[usize; 3]| {
            Tree::new(
                branches.by_ref().take(size).collect::<Result<_>>()?,
                targets.by_ref().take(width).map(|&target| count(target)).try_collect()?,
                votes.by_ref().take(leaves * width).copied().collect(),
            )
        };
        let trees = sizes.iter().enumerate();
        let trees = trees.map(|(index, sizes)| tree(sizes).map_err(|error| error.context(format!("tree {index}"))));
        Self::new(trees.try_collect()?, attrs.get("targets")?, attrs.get("kind")?)
    }

    pub fn attrs(&self) -> Result<Attrs> {
        let list = |elem, values: Vec<i64>| Tensor::from_ints(&[values.len()], elem, values);
        let floats = |values: Vec<f32>| Tensor::from_floats(&[values.len()], values);
        let trees = || self.trees.iter();
        let sizes = trees().flat_map(|tree| [tree.branches().len(), tree.leaf_count(), tree.targets().len()]);
        let children = trees().flat_map(Tree::branches).flat_map(|branch| branch.children).map(encode).collect_vec();
        Ok(attrs! {
            kind = self.aggregate.name,
            targets = self.targets,
            trees = Tensor::from_ints(&[self.trees.len(), 3], Elem::I32, sizes.map(|size| size as i64).collect())?,
            tree_targets = list(Elem::I32, trees().flat_map(Tree::targets).map(|&target| target as i64).collect())?,
            features = list(Elem::I32, self.tests().map(|test| test.feature as i64).collect())?,
            thresholds = floats(self.tests().map(|test| test.threshold).collect())?,
            nan_left = list(Elem::I8, self.tests().map(|test| test.nan_left.into()).collect())?,
            children = Tensor::from_ints(&[children.len() / 2, 2], Elem::I32, children)?,
            votes = floats(trees().flat_map(Tree::votes).copied().collect())?,
        })
    }
}
