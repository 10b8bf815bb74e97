//! A block of IR to an e-graph, and back.

use egg::Id;
use gaia_dialects::ir::{Decision, Op, Region, Registry, Value, ValueMap, types_of};
use gaia_dialects::{Result, attrs, error, nn};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Graph, Head, Kind, Node, Operation, Origin};
use crate::cost::{constant_cost, op_cost};
use crate::op_ref::OpRef;

pub struct Imported {
    pub graph: Graph,
    /// The ops that must stay, in order. The terminator is the last.
    pub roots: Vec<Id>,
    /// The cost of the block as it was.
    pub cost: u128,
}

/// An op's operands, then the outer values that its regions use.
fn inputs(op: &Op) -> Vec<Value> {
    let (mut used, mut inner) = (IndexSet::new(), IndexSet::<&Value>::new());
    op.walk(&mut |nested| {
        inner.extend(nested.results.iter().chain(nested.regions.iter().flat_map(|region| &region.args)));
    });
    op.regions.iter().for_each(|region| region.walk(&mut |nested| used.extend(&nested.operands)));
    op.operands.iter().chain(used.difference(&inner).copied()).cloned().collect()
}

/// For each op, whether it is on the way into a [decision](Decision), where only exact rules may see it.
pub fn before_decisions(block: &Region, registry: &Registry) -> Vec<bool> {
    let ways = nn::ways(block, |op| registry.get(&op.name).ok()?.decides);
    // What comes before a product may fold into it. What comes after it cannot, being sealed itself.
    let is_sealed = |(op, way): (&Op, _)| match way {
        Some(Decision::Step) => !nn::is_product(op),
        way => way.is_some(),
    };
    block.ops.iter().zip(ways).map(is_sealed).collect()
}

impl Graph {
    /// With `seal`, no rule can see the ops that come before a decision.
    pub fn import(block: &Region, registry: &Registry, seal: bool) -> Result<Imported> {
        let (mut graph, mut roots, mut cost) = (Self::default(), Vec::new(), 0);
        let (mut classes, mut defs) = (ValueMap::default(), FxHashMap::default());
        let sealed = before_decisions(block, registry);
        let nowhere = graph.origin(Origin::Source(Default::default()));
        for (index, arg) in block.args.iter().enumerate() {
            classes.insert(arg.clone(), graph.add_leaf(index, arg.ty(), None, nowhere));
        }
        for (index, op) in block.ops.iter().enumerate() {
            let (def, types) = (registry.get(&op.name)?, types_of(&op.results));
            let origin = graph.origin(Origin::Source(op.location.clone()));
            let class_of = |value| classes.get(value).copied().ok_or_else(|| error!("a value comes from outside"));
            let children = inputs(op).iter().map(class_of).collect::<Result<_>>()?;
            let class = if op.name == nn::CONSTANT {
                let constant = graph.constants_mut().given(op.attrs.get("value")?);
                cost += constant_cost(graph.constants().ty(constant));
                graph.add_constant(constant, origin)
            } else if def.has_effects || !op.regions.is_empty() || seal && sealed[index] {
                let class = graph.add(Head { kind: Kind::Kept(index), types }, children, origin);
                roots.push(class);
                class
            } else {
                cost += op_cost(def, &types_of(&op.operands), &op.attrs, &types);
                let def = defs.entry(&op.name).or_insert_with(|| OpRef::from(def)).clone();
                graph.add(Head { kind: Kind::Op(Operation { def, attrs: op.attrs.clone() }), types }, children, origin)
            };
            classes.extend(op.results.iter().cloned().zip(graph.results(class, origin)));
        }
        graph.restore_congruence();
        Ok(Imported { graph, roots, cost })
    }

    /// The block that computes these nodes, which come after their operands. Constants are folded here.
    pub fn export(&mut self, original: &Region, nodes: &[(Id, Node)]) -> Result<Region> {
        let mut block = Region { args: original.args.clone(), ops: Vec::new() };
        let mut values: FxHashMap<Id, Vec<Value>> = FxHashMap::default();
        for (class, node) in nodes {
            let mut emit = |op: Op| {
                let results = op.results.clone();
                block.ops.push(op);
                results
            };
            let location = self.location(&[node.origin]);
            let results = if let Some(constant) = self.constant(*class) {
                let value = self.constants_mut().fold(constant).map_err(|error| error.at(&location))?;
                let types = vec![value.ty()];
                emit(Op::new(nn::CONSTANT, Vec::new(), attrs! { value = value }, types).at(&location))
            } else {
                let head = self.head(node);
                let operands: Vec<_> = node.children.iter().flat_map(|child| &values[child]).cloned().collect();
                match &head.kind {
                    Kind::Argument(index) => vec![original.args[*index].clone()],
                    Kind::Result(index) => vec![operands[*index].clone()],
                    Kind::Op(Operation { def, attrs }) => {
                        emit(Op::new(def.name.clone(), operands, attrs.clone(), head.types.clone()).at(&location))
                    }
                    Kind::Kept(index) => {
                        let mut op = original.ops[*index].clone();
                        op.substitute(&inputs(&op).into_iter().zip(operands).collect());
                        emit(op)
                    }
                    Kind::Constant(_) => return Err(error!("a constant lost its value")),
                }
            };
            values.insert(*class, results);
        }
        Ok(block)
    }
}
