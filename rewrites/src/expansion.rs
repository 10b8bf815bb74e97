//! Tries rules on one op alone. The importer learns the types of a custom operator so, before there is a graph.

use egg::Id;
use gaia_dialects::ir::{Attr, Attrs, Code, Op, Region, Tensor, Type, ValueMap};
use gaia_dialects::{Error, Result, error, nn};
use itertools::Itertools;

use crate::apply::instantiate;
use crate::graph::{Graph, Head, Kind, Operation, Origin};
use crate::language::{Expr, Form, OpExpr, Rule};
use crate::matcher::{Matcher, unlisted_attr};
use crate::{RuleSet, Scope, Term};

/// An operand's type, and its value if it is constant.
pub type Operand = (Type, Option<Tensor>);

impl RuleSet {
    /// The result types of an `nn.opaque` with these attributes. An operand is its type, and its value if it is
    /// constant. `None` if no rule names the operator; an error, with the reason, if one does but cannot expand it.
    pub fn expansion_types(&self, operands: &[Operand], attrs: &Attrs) -> Result<Option<Vec<Type>>> {
        let op_type: &str = attrs.get("op_type")?;
        let mut refusal = None;
        for (rule, pattern) in self.rooted_at(nn::OPAQUE).filter(|(_, pattern)| !names_other(pattern, op_type)) {
            match LoneOp::new(pattern, attrs.clone(), operands, Vec::new()).expand(rule) {
                Ok((_, results)) => return Ok(Some(results.into_iter().map(|(_, ty)| ty).collect())),
                Err(reason) => refusal.get_or_insert_with(|| {
                    error!("rule {} ({}) does not expand {op_type}: {reason}", rule.title(), rule.at)
                }),
            };
        }
        refusal.map_or(Ok(None), |error| Err(error.code(Code::UnsupportedOp)))
    }

    /// The rules of one pattern that has this op at its top, each with that op.
    pub(crate) fn rooted_at(&self, name: &str) -> impl Iterator<Item = (&Rule, &OpExpr)> {
        let single = self.rules().iter().filter(|rule| !rule.is_joint());
        single.filter_map(move |rule| Some((rule, rule.left[0].root().filter(|op| op.def.name == name)?)))
    }
}

fn names_other(pattern: &OpExpr, op_type: &str) -> bool {
    pattern.attrs.iter().any(|(name, value): &(String, Expr)| {
        name == "op_type" && matches!(&value.form, Form::Literal(other) if *other != Attr::from(op_type))
    })
}

/// An e-graph of one op.
pub struct LoneOp<'p> {
    pattern: &'p OpExpr,
    attrs: Attrs,
    graph: Graph,
    pub operands: Vec<Id>,
    root: Id,
}

impl<'p> LoneOp<'p> {
    /// The op is the one that `pattern` names. `types` is empty if its result types are not known.
    pub fn new(pattern: &'p OpExpr, attrs: Attrs, operands: &[Operand], types: Vec<Type>) -> Self {
        let mut graph = Graph::default();
        let origin = graph.origin(Origin::Source(Default::default()));
        let leaf = |(index, (ty, value)): (usize, &Operand)| graph.add_leaf(index, ty, value.clone(), origin);
        let operands = operands.iter().enumerate().map(leaf).collect_vec();
        let kind = Kind::Op(Operation { def: pattern.def.clone(), attrs: attrs.clone() });
        let root = graph.add(Head { kind, types }, operands.clone(), origin);
        Self { pattern, attrs, graph, operands, root }
    }

    /// The rule's right side, or the reason why it does not apply.
    pub fn expand(&mut self, rule: &Rule) -> Result<(Scope<'_>, Vec<(Term, Type)>), String> {
        let Some(found) = Matcher::new(&self.graph, usize::MAX).search(rule, self.root, &|_| &[]).pop() else {
            let missing = self.pattern.attrs.iter().find(|(name, _)| self.attrs.raw(name).is_none());
            return Err(match (unlisted_attr(self.pattern, &self.attrs), missing) {
                (Some(name), _) => format!("it does not list the attribute '{name}'"),
                (_, Some((name, _))) => format!("the node has no attribute '{name}'"),
                _ => "its operands or attributes do not match".to_owned(),
            });
        };
        let mut scope = Scope::new(&mut self.graph);
        let results = instantiate(&mut scope, rule, &found).map_err(|refusal| refusal.reason())?;
        Ok((scope, results))
    }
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
