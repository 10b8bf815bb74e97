//! The tensors that a rule reads and builds. New ops are only staged, so a rule that declines leaves no trace.

use egg::Id;
use gaia_dialects::ir::{Attr, Attrs, Tensor, Type};
use gaia_dialects::{Result, bail, ensure, error, nn};
use rustc_hash::FxHashMap;

use crate::arithmetic::number;
use crate::graph::{ConstantId, Graph, Head, Kind, Operation};
use crate::op_ref::OpRef;
use crate::value::{Term, Value};

/// What a guard or constant function may ask about its arguments.
pub struct Scope<'g> {
    pub(crate) graph: &'g mut Graph,
    staged: Vec<(Head, Vec<Term>)>,
}

impl<'g> Scope<'g> {
    pub(crate) fn new(graph: &'g mut Graph) -> Self {
        Self { graph, staged: Vec::new() }
    }

    /// A value as a tensor. A number becomes a constant with no axes, and a list of numbers a vector.
    pub fn term(&mut self, value: &Value) -> Result<Term> {
        let float = |attr| number(attr).map(|x| x as f32).ok_or_else(|| error!("expected a tensor, found {attr}"));
        let tensor = match value {
            Value::Tensor(term) => return Ok(*term),
            Value::Attr(Attr::Dense(tensor)) => tensor.clone(),
            Value::Attr(Attr::Array(items)) => {
                Tensor::from_floats(&[items.len()], items.iter().map(float).collect::<Result<_>>()?)?
            }
            Value::Attr(attr) => Tensor::splat(&[], float(attr)?)?,
        };
        Ok(Term::Constant(self.graph.constants_mut().literal(tensor)))
    }

    pub fn ty(&mut self, value: &Value) -> Result<Type> {
        let types = match self.term(value)? {
            Term::Class(class) => self.graph.types(class),
            Term::Constant(constant) => std::slice::from_ref(self.graph.constants().ty(constant)),
            Term::Staged(index) => &self.staged[index].0.types,
        };
        let [ty] = types else { bail!("expected an op with one result of a known type") };
        Ok(ty.clone())
    }

    pub(crate) fn constant(&mut self, value: &Value) -> Result<ConstantId> {
        let term = self.term(value)?;
        self.as_constant(term).ok_or_else(|| error!("a tensor is not constant"))
    }

    /// The elements of a constant. This folds it, so prefer to ask for small ones.
    pub fn elements(&mut self, value: &Value) -> Result<Tensor> {
        let constant = self.constant(value)?;
        self.graph.constants_mut().inspect(constant)
    }

    fn as_constant(&self, term: Term) -> Option<ConstantId> {
        match term {
            Term::Class(class) => self.graph.constant(class),
            Term::Constant(constant) => Some(constant),
            Term::Staged(_) => None,
        }
    }

    pub(crate) fn build(&mut self, def: &OpRef, operands: &[Value], attrs: Attrs) -> Result<Value> {
        let types: Vec<_> = operands.iter().map(|operand| self.ty(operand)).collect::<Result<_>>()?;
        let types = def.result_types(&types, &attrs)?;
        ensure!(types.len() == 1, "a rule can only build an op with one result");
        if def.name == nn::CONSTANT {
            return self.term(&attrs.get::<Tensor>("value")?.into()).map(Value::Tensor);
        }
        let terms: Vec<_> = operands.iter().map(|operand| self.term(operand)).collect::<Result<_>>()?;
        let operation = Operation { def: def.clone(), attrs };
        let constants: Option<Vec<_>> = terms.iter().map(|&term| self.as_constant(term)).collect();
        let folded = constants.and_then(|constants| self.graph.constants_mut().defer(&operation, constants, &types));
        Ok(Value::Tensor(folded.map(Term::Constant).unwrap_or_else(|| {
            self.staged.push((Head { kind: Kind::Op(operation), types }, terms));
            Term::Staged(self.staged.len() - 1)
        })))
    }

    /// The op and the operands of a staged term.
    pub(crate) fn staged(&self, index: usize) -> &(Head, Vec<Term>) {
        &self.staged[index]
    }

    /// Whether a class already has this form, but for the values of its constants. Folding in another order gives
    /// such a variant. It is no cheaper, and adding each would never end.
    pub(crate) fn is_redundant(&self, class: Id, term: Term) -> bool {
        match term {
            Term::Class(other) => self.graph.egraph.find(class) == self.graph.egraph.find(other),
            Term::Constant(_) => self.graph.constant(class).is_some(),
            Term::Staged(_) => self.resembles(class, term, &mut FxHashMap::default()),
        }
    }

    fn resembles(&self, class: Id, term: Term, known: &mut FxHashMap<(Id, usize), bool>) -> bool {
        // The heads above agree, so only a type that broadcasts can differ here.
        if let Some((constant, other)) = self.as_constant(term).zip(self.graph.constant(class)) {
            return self.graph.constants().ty(constant) == self.graph.constants().ty(other);
        }
        let Term::Staged(index) = term else { return self.is_redundant(class, term) };
        if let Some(&answer) = known.get(&(class, index)) {
            return answer;
        }
        let (head, operands) = &self.staged[index];
        let answer = self.graph.egraph[class].iter().any(|node| {
            node.children.len() == operands.len()
                && self.graph.head(node) == head
                && node.children.iter().zip(operands).all(|(&child, &term)| self.resembles(child, term, known))
        });
        known.insert((class, index), answer);
        answer
    }

    /// Adds terms to the e-graph.
    pub(crate) fn commit(mut self, terms: &[Term], origin: usize) -> Vec<Id> {
        let mut added = FxHashMap::default();
        terms.iter().map(|&term| self.add(term, origin, &mut added)).collect()
    }

    fn add(&mut self, term: Term, origin: usize, added: &mut FxHashMap<usize, Id>) -> Id {
        match term {
            Term::Class(class) => class,
            Term::Constant(constant) => self.graph.add_constant(constant, origin),
            Term::Staged(index) => added.get(&index).copied().unwrap_or_else(|| {
                let (head, operands) = self.staged[index].clone();
                let children = operands.into_iter().map(|operand| self.add(operand, origin, added)).collect();
                *added.entry(index).or_insert(self.graph.add(head, children, origin))
            }),
        }
    }
}
