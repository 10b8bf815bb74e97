//! Finds the left side of a rule in the e-graph. Attributes are matched with the nodes that hold them.

use egg::Id;
use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Attr, Attrs};
use gaia_dialects::nn;
use itertools::Itertools;

use crate::arithmetic::{equal, number};
use crate::graph::{Graph, Node};
use crate::language::{Expr, Form, OpExpr, Rule};
use crate::value::{Bindings, Term, Value};

#[derive(Clone)]
pub struct Match {
    pub bindings: Bindings,
    /// The class that each pattern matched.
    pub roots: Vec<Id>,
    /// The class and origin of each matched op.
    pub nodes: Vec<(Id, usize)>,
    /// Each matched op's head and its operands in the order tried. It tells this match from any other.
    pub trail: Vec<usize>,
}

pub struct Matcher<'g> {
    graph: &'g Graph,
    /// How many more nodes may be tried.
    steps: usize,
}

impl<'g> Matcher<'g> {
    pub fn new(graph: &'g Graph, steps: usize) -> Self {
        Self { graph, steps }
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps == 0
    }

    /// The matches whose first pattern is in `class`. `classes` lists those that hold a given op.
    pub fn search(&mut self, rule: &Rule, class: Id, classes: &impl Fn(&str) -> &'g [Id]) -> Vec<Match> {
        let bindings = vec![None; rule.variables.len()];
        let mut matches = vec![Match { bindings, roots: Vec::new(), nodes: Vec::new(), trail: Vec::new() }];
        for pattern in &rule.left {
            for partial in std::mem::take(&mut matches) {
                let roots = match pattern.root() {
                    Some(op) if !partial.roots.is_empty() => {
                        self.neighbours(op, &partial).unwrap_or_else(|| classes(&op.def.name).to_vec())
                    }
                    _ => vec![class],
                };
                for root in roots.into_iter().filter(|root| !partial.roots.contains(root)) {
                    if self.is_exhausted() {
                        break;
                    }
                    let mut partial = partial.clone();
                    partial.roots.push(root);
                    matches.extend(self.tensor(pattern, root, partial));
                }
            }
        }
        matches
    }

    /// The users of an operand that an earlier pattern has bound.
    fn neighbours(&self, op: &OpExpr, partial: &Match) -> Option<Vec<Id>> {
        let egraph = &self.graph.egraph;
        op.operands.iter().find_map(|operand| {
            let Form::Variable(slot) = operand.form else { return None };
            let Some(Value::Tensor(Term::Class(class))) = partial.bindings[slot] else { return None };
            Some(egraph[class].parents().map(|parent| egraph.find(parent)).sorted().dedup().collect())
        })
    }

    fn tensor(&mut self, pattern: &Expr, class: Id, mut partial: Match) -> Vec<Match> {
        let value = Value::Tensor(Term::Class(class));
        let fits = match &pattern.form {
            Form::Op(op) => {
                let graph = self.graph;
                return graph.egraph[class].iter().flat_map(|node| self.node(op, class, node, &partial)).collect();
            }
            Form::Named(inner, slot) if bind(&mut partial.bindings, *slot, &value) => {
                return self.tensor(inner, class, partial);
            }
            Form::Variable(slot) => bind(&mut partial.bindings, *slot, &value),
            Form::Literal(literal) => self.is_filled_with(class, literal),
            Form::Wildcard => true,
            _ => false,
        };
        if fits { vec![partial] } else { Vec::new() }
    }

    fn is_filled_with(&self, class: Id, literal: &Attr) -> bool {
        let tensor = self.graph.constant(class).and_then(|constant| self.graph.constants().as_literal(constant));
        tensor
            .and_then(|tensor| tensor.floats().ok())
            .zip(number(literal))
            .is_some_and(|(values, expected)| values.iter().all(|value| value.to_bits() == (expected as f32).to_bits()))
    }

    fn node(&mut self, op: &OpExpr, class: Id, node: &Node, partial: &Match) -> Vec<Match> {
        let Some(operation) = self.graph.operation(node) else { return Vec::new() };
        if operation.def != op.def || node.children.len() != op.operands.len() || self.is_exhausted() {
            return Vec::new();
        }
        self.steps -= 1;
        let mut partial = partial.clone();
        if !bind_attrs(op, &operation.attrs, &mut partial.bindings) {
            return Vec::new();
        }
        partial.nodes.push((class, node.origin));
        let swapped = match node.children[..] {
            [a, b] if op.def.commutative && a != b => Some([b, a]),
            _ => None,
        };
        let mut found = Vec::new();
        for children in std::iter::once(&node.children[..]).chain(swapped.as_ref().map(|pair| &pair[..])) {
            if self.number_broadcasts(op, class, children) {
                continue;
            }
            let mut matches = vec![partial.clone()];
            matches[0].trail.extend(std::iter::once(node.head).chain(children.iter().map(|&child| child.into())));
            for (pattern, &child) in op.operands.iter().zip(children) {
                matches = matches.into_iter().flat_map(|partial| self.tensor(pattern, child, partial)).collect();
            }
            found.extend(matches);
        }
        found
    }

    /// `x * 1` is not meant to match where the constant makes the result larger than `x`.
    fn number_broadcasts(&self, op: &OpExpr, class: Id, children: &[Id]) -> bool {
        let ([a, b], &[first, second]) = (&op.operands[..], children) else { return false };
        let other = match (&a.form, &b.form) {
            (_, Form::Literal(_)) => first,
            (Form::Literal(_), _) => second,
            _ => return false,
        };
        op.def.name.strip_prefix("nn.").and_then(Function::named).is_some()
            && self.graph.types(other) != self.graph.types(class)
    }
}

/// An attribute that a pattern does not list might change the op's meaning. A custom operator's domain is exempt.
pub fn unlisted_attr<'a>(op: &OpExpr, attrs: &'a Attrs) -> Option<&'a str> {
    let exempt = |name| op.open || (name == "domain" && op.def.name == nn::OPAQUE);
    attrs.iter().map(|(name, _)| name).find(|&name| !exempt(name) && op.attrs.iter().all(|(listed, _)| listed != name))
}

fn bind_attrs(op: &OpExpr, attrs: &Attrs, bindings: &mut Bindings) -> bool {
    op.attrs.iter().all(|(name, pattern)| {
        attrs.raw(name).is_some_and(|attr| bind_pattern(pattern, &Value::Attr(attr.clone()), bindings))
    }) && unlisted_attr(op, attrs).is_none()
}

fn bind(bindings: &mut Bindings, slot: usize, value: &Value) -> bool {
    match (bindings[slot].get_or_insert_with(|| value.clone()), value) {
        (Value::Attr(bound), Value::Attr(attr)) => equal(bound, attr),
        (bound, value) => bound == value,
    }
}

/// Matches an attribute, or the value of a `where`.
pub fn bind_pattern(pattern: &Expr, value: &Value, bindings: &mut Bindings) -> bool {
    match (&pattern.form, value) {
        (Form::Wildcard, _) => true,
        (Form::Variable(slot), _) => bind(bindings, *slot, value),
        (Form::Literal(literal), Value::Attr(attr)) => equal(literal, attr),
        (Form::List(patterns), Value::Attr(Attr::Array(items))) => {
            let mut rest = &items[..];
            patterns.iter().enumerate().all(|(index, pattern)| match &pattern.form {
                Form::Splice(inner) => {
                    let length = rest.len().saturating_sub(patterns.len() - index - 1);
                    rest.split_off(..length).is_some_and(|run| bind_pattern(inner, &Attr::from(run).into(), bindings))
                }
                _ => rest.split_off_first().is_some_and(|item| bind_pattern(pattern, &item.clone().into(), bindings)),
            }) && rest.is_empty()
        }
        _ => false,
    }
}
