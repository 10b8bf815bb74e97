//! The e-graph: an open e-node, and the analysis that knows each class's type and constant.

mod constants;
mod convert;
mod dot;
mod fixed;
mod magnitude;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use egg::{Analysis, DidMerge, EGraph, Id, Language};
use gaia_dialects::ir::{Attrs, Location, Tensor, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::op_ref::OpRef;
pub use constants::{ConstantId, Constants};
pub use convert::{Imported, before_decisions};
pub use fixed::{along, nonzero};

/// An op without its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub def: OpRef,
    pub attrs: Attrs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Argument(usize),
    Constant(ConstantId),
    Op(Operation),
    /// One result of an op that has several.
    Result(usize),
    /// The op at this place in the block, which rules cannot see: it has regions or effects.
    Kept(usize),
}

/// All of an e-node but its children.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Head {
    pub kind: Kind,
    pub types: Vec<Type>,
}

/// An interned [`Head`] and its children. `origin` is no part of its identity.
#[derive(Clone, Debug)]
pub struct Node {
    pub head: usize,
    pub children: Vec<Id>,
    pub origin: usize,
}

impl Node {
    fn identity(&self) -> (usize, &[Id]) {
        (self.head, &self.children)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Node {}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Language for Node {
    type Discriminant = usize;

    fn discriminant(&self) -> usize {
        self.head
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// Why a node exists. An origin refers only to earlier ones.
#[derive(Clone, Debug)]
pub enum Origin {
    Source(Location),
    /// A rule, by its index, and the origins of the nodes that it matched.
    Rule(usize, Vec<usize>),
}

#[derive(Debug)]
pub struct Facts {
    /// The head of any one node: all have the same types.
    head: usize,
    constant: Option<ConstantId>,
}

#[derive(Debug, Default)]
pub struct Tables {
    heads: IndexSet<Head, FxBuildHasher>,
    constants: Constants,
}

impl Analysis<Node> for Tables {
    type Data = Facts;

    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Facts {
        let operands: Option<Vec<_>> = node.children.iter().map(|&child| egraph[child].data.constant).collect();
        let Self { heads, constants } = &mut egraph.analysis;
        let head = &heads[node.head];
        let constant = match &head.kind {
            Kind::Constant(constant) => Some(*constant),
            Kind::Op(operation) => operands.and_then(|operands| constants.defer(operation, operands, &head.types)),
            _ => None,
        };
        Facts { head: node.head, constant }
    }

    fn merge(&mut self, a: &mut Facts, b: Facts) -> DidMerge {
        // Two folds of one constant may differ in the last bit. The older one stands.
        egg::merge_option(&mut a.constant, b.constant, egg::merge_min)
    }
}

#[derive(Default)]
pub struct Graph {
    pub egraph: EGraph<Node, Tables>,
    pub origins: Vec<Origin>,
    /// What [`Self::fixed`] has found.
    fixed: FxHashMap<Id, Option<Tensor>>,
}

impl Graph {
    pub fn origin(&mut self, origin: Origin) -> usize {
        self.origins.push(origin);
        self.origins.len() - 1
    }

    pub fn add(&mut self, head: Head, children: Vec<Id>, origin: usize) -> Id {
        let head = self.egraph.analysis.heads.insert_full(head).0;
        self.egraph.add(Node { head, children, origin })
    }

    pub fn add_constant(&mut self, constant: ConstantId, origin: usize) -> Id {
        let types = vec![self.constants().ty(constant).clone()];
        self.add(Head { kind: Kind::Constant(constant), types }, Vec::new(), origin)
    }

    /// A constant if there is a value, else the argument of that index.
    pub fn add_leaf(&mut self, index: usize, ty: &Type, value: Option<Tensor>, origin: usize) -> Id {
        match value.map(|value| self.constants_mut().given(value)) {
            Some(constant) => self.add_constant(constant, origin),
            None => self.add(Head { kind: Kind::Argument(index), types: vec![ty.clone()] }, Vec::new(), origin),
        }
    }

    /// The class of each result of an op.
    pub fn results(&mut self, class: Id, origin: usize) -> Vec<Id> {
        let types = self.types(class).to_vec();
        if types.len() == 1 {
            return vec![class];
        }
        let result = |(index, ty)| self.add(Head { kind: Kind::Result(index), types: vec![ty] }, vec![class], origin);
        types.into_iter().enumerate().map(result).collect()
    }

    pub fn head(&self, node: &Node) -> &Head {
        &self.egraph.analysis.heads[node.head]
    }

    pub fn operation(&self, node: &Node) -> Option<&Operation> {
        if let Kind::Op(operation) = &self.head(node).kind { Some(operation) } else { None }
    }

    pub fn types(&self, class: Id) -> &[Type] {
        &self.egraph.analysis.heads[self.egraph[class].data.head].types
    }

    pub fn constant(&self, class: Id) -> Option<ConstantId> {
        self.egraph[class].data.constant
    }

    pub fn constants(&self) -> &Constants {
        &self.egraph.analysis.constants
    }

    pub fn constants_mut(&mut self) -> &mut Constants {
        &mut self.egraph.analysis.constants
    }

    /// egg times each rebuild for its log, on a clock that spins for up to 0.2 s to calibrate itself. It gets a stopped one.
    pub(crate) fn restore_congruence(&mut self) {
        quanta::with_clock(&quanta::Clock::mock().0, || self.egraph.rebuild());
    }

    /// Restores congruence, and its converse for invertible ops. Without that, each trip of a value through a
    /// view and back would make a new class.
    pub fn rebuild(&mut self) {
        loop {
            self.restore_congruence();
            let (mut first, mut equal) = (FxHashMap::default(), Vec::new());
            for (class, node) in self.egraph.classes().flat_map(|class| class.iter().map(|node| (class.id, node))) {
                if let ([operand], Some(true)) = (&node.children[..], self.operation(node).map(|op| op.def.invertible))
                {
                    let other = *first.entry((class, node.head, self.types(*operand))).or_insert(*operand);
                    equal.extend((other != *operand).then_some((other, *operand)));
                }
            }
            if equal.is_empty() {
                return;
            }
            equal.into_iter().for_each(|(a, b)| _ = self.egraph.union(a, b));
        }
    }

    /// How many nodes were ever added.
    pub fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    /// These origins and all that led to them, oldest first.
    pub fn ancestry(&self, origins: &[usize]) -> Vec<usize> {
        closure(origins, |origin| match &self.origins[origin] {
            Origin::Source(_) => &[],
            Origin::Rule(_, matched) => matched,
        })
    }

    /// The fused location of the input ops that a node came from.
    pub fn location(&self, origins: &[usize]) -> Location {
        let (mut names, mut position) = (IndexSet::new(), None);
        for origin in self.ancestry(origins) {
            if let Origin::Source(source) = &self.origins[origin] {
                names.extend(source.names.iter().cloned());
                position = position.or_else(|| source.position.clone());
            }
        }
        Location { names: names.into_iter().collect(), position }
    }
}

/// All that `start` reaches, in ascending order.
fn closure<'a, T: Copy + Ord + Hash + 'a>(start: &[T], next: impl Fn(T) -> &'a [T]) -> Vec<T> {
    let mut reached: IndexSet<T, FxBuildHasher> = start.iter().copied().collect();
    let mut visited = 0;
    while let Some(&item) = reached.get_index(visited) {
        reached.extend(next(item));
        visited += 1;
    }
    reached.sort_unstable();
    reached.into_iter().collect()
}
