//! `loop.forest` as a reduction over trees, whose body walks one tree through constant tables.

use gaia_dialects::forest::{Forest, Node};
use gaia_dialects::ir::{AffineMap, Elem, Tensor, Type, element_count};
use gaia_dialects::{Result, error};

use super::{Named, Writer, typed};

/// All trees under one numbering, in which a branch is its index and a leaf is -1 - its index.
struct Tables {
    roots: Tensor,
    /// For each branch: the feature, and the nodes that follow if it passes, if it fails, and for NaN.
    links: Tensor,
    thresholds: Tensor,
    /// For each leaf, a vote for every target.
    votes: Tensor,
}

impl Tables {
    fn new(forest: &Forest) -> Result<Self> {
        let (leaves, targets) = (forest.trees().iter().map(|tree| tree.leaf_count()).sum(), forest.targets());
        let mut votes = vec![forest.identity(); element_count(&[leaves, targets])?];
        // Branch 0 is unused, so that no table is empty.
        let (mut roots, mut links, mut thresholds, mut first_leaf) = (Vec::new(), vec![0; 4], vec![0.0], 0);
        for tree in forest.trees() {
            let first_branch = thresholds.len();
            let number = |node| match node {
                Node::Branch(index) => (first_branch + index) as i64,
                Node::Leaf(index) => !((first_leaf + index) as i64),
            };
            roots.push(number(tree.root()));
            for branch in tree.branches() {
                let [left, right] = branch.children.map(number);
                links.extend([
                    branch.test.feature as i64,
                    left,
                    right,
                    if branch.test.nan_left { left } else { right },
                ]);
                thresholds.push(branch.test.threshold);
            }
            for leaf in 0..tree.leaf_count() {
                let row = &mut votes[(first_leaf + leaf) * targets..];
                tree.targets().iter().zip(tree.leaf(leaf)).for_each(|(&target, &vote)| row[target] = vote);
            }
            first_leaf += tree.leaf_count();
        }
        Ok(Self {
            roots: Tensor::from_ints(&[roots.len()], Elem::I32, roots)?,
            links: Tensor::from_ints(&[thresholds.len(), 4], Elem::I32, links)?,
            thresholds: Tensor::from_floats(&[thresholds.len()], thresholds)?,
            votes: Tensor::from_floats(&[leaves, targets], votes)?,
        })
    }
}

impl Writer {
    pub(super) fn forest(&mut self, x: &Named, forest: &Forest, ty: &Type) -> Result<Named> {
        let Tables { roots, links, thresholds, votes } = Tables::new(forest)?;
        let [roots, links, thresholds, votes, start] =
            [roots, links, thresholds, votes, Tensor::splat(&[], forest.identity())?]
                .map(|table| self.define(&table.ty(), format!("arith.constant {table}")));
        let start = self.gather((start, AffineMap::projection(2, [])), ty)?;
        let (root, total) = (self.fresh(&Type::Scalar(Elem::I32)), self.fresh(&Type::Scalar(Elem::F32)));
        let read = |table: &Named, at: &str| format!("tensor.extract {}[{at}] : {}", table.name, table.ty);
        let combine = match forest.aggregate().name {
            "add" => "arith.addf".to_owned(),
            name => format!("arith.{name}imumf"),
        };
        let body = format!(
            "^bb0({}, {}):
            %row = linalg.index 0 : index
            %target = linalg.index 1 : index
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c2 = arith.constant 2 : index
            %c3 = arith.constant 3 : index
            %none = arith.constant -1 : i32
            %exit = scf.while (%node = {}) : (i32) -> i32 {{
              %inner = arith.cmpi sgt, %node, %none : i32
              scf.condition(%inner) %node : i32
            }} do {{
            ^bb0(%branch: i32):
              %at = arith.index_cast %branch : i32 to index
              %feature = {}
              %column = arith.index_cast %feature : i32 to index
              %value = {}
              %threshold = {}
              %passes = arith.cmpf ole, %value, %threshold : f32
              %missing = arith.cmpf uno, %value, %value : f32
              %side = arith.select %passes, %c1, %c2 : index
              %way = arith.select %missing, %c3, %side : index
              %next = {}
              scf.yield %next : i32
            }}
            %number = arith.subi %none, %exit : i32
            %leaf = arith.index_cast %number : i32 to index
            %vote = {}
            %total = {combine} {}, %vote : f32
            linalg.yield %total : f32\n",
            typed([&root]),
            typed([&total]),
            root.name,
            read(&links, "%at, %c0"),
            read(x, "%row, %column"),
            read(&thresholds, "%at"),
            read(&links, "%at, %way"),
            read(&votes, "%leaf, %target"),
            total.name,
        );
        let mut results = self.nest(&[(roots, AffineMap::projection(3, [2]))], &[start], 3, |writer| {
            writer.text += &body;
            Ok(())
        })?;
        results.pop().ok_or_else(|| error!("expected a result"))
    }
}
