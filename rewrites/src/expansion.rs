//! Whether a rule expands a custom operator, and to which types. The importer asks this before there is a graph.

use gaia_dialects::ir::{Attr, Attrs, Code, Op, Region, Tensor, Type, ValueMap};
use gaia_dialects::{Error, Result, error, nn};
use itertools::Itertools;

use crate::apply::instantiate;
use crate::graph::{Graph, Head, Kind, Operation, Origin};
use crate::language::{Expr, Form};
use crate::matcher::{Matcher, unlisted_attr};
use crate::{RuleSet, Scope};

impl RuleSet {
    /// The result types of an `nn.opaque` with these attributes. An operand is its type, and its value if it is
    /// constant. `None` if no rule names the operator; an error, with the reason, if one does but cannot expand it.
    pub fn expansion_types(&self, operands: &[(Type, Option<Tensor>)], attrs: &Attrs) -> Result<Option<Vec<Type>>> {
        let op_type: &str = attrs.get("op_type")?;
        let mut refusal = None;
        for rule in self.rules().iter().filter(|rule| !rule.is_joint()) {
            let Some(op) = rule.left[0].root().filter(|op| op.def.name == nn::OPAQUE) else { continue };
            let names_other = |(name, pattern): &(String, Expr)| {
                name == "op_type" && matches!(&pattern.form, Form::Literal(other) if *other != Attr::from(op_type))
            };
            if op.attrs.iter().any(names_other) {
                continue;
            }
            let operation = Operation { def: op.def.clone(), attrs: attrs.clone() };
            let (mut graph, root) = lone_op(operation, operands);
            let found = Matcher::new(&graph, usize::MAX).search(rule, root, &|_| &[]).pop();
            let reason = match found.map(|found| instantiate(&mut Scope::new(&mut graph), rule, &found)) {
                Some(Ok(results)) => return Ok(Some(results.into_iter().map(|(_, ty)| ty).collect())),
                Some(Err(refusal)) => refusal.reason(),
                None => match (unlisted_attr(op, attrs), op.attrs.iter().find(|(name, _)| attrs.raw(name).is_none())) {
                    (Some(name), _) => format!("it does not list the attribute '{name}'"),
                    (_, Some((name, _))) => format!("the node has no attribute '{name}'"),
                    _ => "its operands or attributes do not match".to_owned(),
                },
            };
            refusal.get_or_insert_with(|| {
                error!("rule {} ({}) does not expand {op_type}: {reason}", rule.title(), rule.at)
            });
        }
        refusal.map_or(Ok(None), |error| Err(error.code(Code::UnsupportedOp)))
    }
}

/// An e-graph of one op whose result types are not known.
fn lone_op(operation: Operation, operands: &[(Type, Option<Tensor>)]) -> (Graph, egg::Id) {
    let mut graph = Graph::default();
    let origin = graph.origin(Origin::Source(Default::default()));
    let leaf =
        |(index, (ty, value)): (usize, &(Type, Option<Tensor>))| graph.add_leaf(index, ty, value.clone(), origin);
    let children = operands.iter().enumerate().map(leaf).collect();
    let root = graph.add(Head { kind: Kind::Op(operation), types: Vec::new() }, children, origin);
    (graph, root)
}

/// Why each custom operator that a rule names is still there.
pub fn unexpanded(body: &Region, rules: &RuleSet) -> Vec<Error> {
    let constants: ValueMap<_> =
        body.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), op.constant()?))).collect();
    let refusal = |op: &Op| {
        let operands =
            op.operands.iter().map(|value| (value.ty().clone(), constants.get(value).cloned())).collect_vec();
        rules.expansion_types(&operands, &op.attrs).err().map(|error| error.at(&op.location))
    };
    body.ops.iter().filter(|op| op.name == nn::OPAQUE).filter_map(refusal).collect()
}
