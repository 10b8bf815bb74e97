//! Operators that are a few nodes of other operators. One definition gives both the meaning and the `nn` form.

use itertools::Itertools;

use super::lowering::Nn;
use super::operator::{OPSET, Operator};
use super::operators::find;
use crate::ir::{Attrs, Tensor, Value};
use crate::{Result, attrs, bail, error};

/// The opset of a node whose attributes name none.
const USUAL_OPSET: i64 = 17;

pub type Definition = fn(&mut Nodes, &[Term], &Attrs) -> Result<Term>;

#[derive(Clone)]
pub enum Term {
    Known(Tensor),
    Lowered(Value),
}

impl Term {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Known(tensor) => tensor.shape(),
            Self::Lowered(value) => value.shape(),
        }
    }

    fn tensor(&self) -> Result<Tensor> {
        let Self::Known(tensor) = self else { bail!("expected a constant") };
        Ok(tensor.clone())
    }

    fn value(&self, nn: &mut Nn) -> Result<Value> {
        match self {
            Self::Known(tensor) => nn.constant(tensor.clone()),
            Self::Lowered(value) => Ok(value.clone()),
        }
    }
}

/// Lowers each node, or evaluates it if there is nothing to lower into.
pub struct Nodes<'n, 'b, 'r>(Option<&'n mut Nn<'b, 'r>>);

impl Nodes<'_, '_, '_> {
    pub fn node(&mut self, op_type: &str, operands: &[Term], mut attrs: Attrs) -> Result<Term> {
        let operator = find(op_type).ok_or_else(|| error!("operator {op_type} is not supported"))?;
        attrs.set(OPSET, attrs.optional(OPSET)?.unwrap_or(USUAL_OPSET));
        let result = match &mut self.0 {
            Some(nn) => {
                let values: Vec<_> = operands.iter().map(|term| term.value(nn)).try_collect()?;
                operator.lower(nn.0, &values, &attrs)?.pop().map(Term::Lowered)
            }
            None => {
                let tensors: Vec<_> = operands.iter().map(Term::tensor).try_collect()?;
                operator.evaluate(&tensors, &attrs)?.pop().map(Term::Known)
            }
        };
        result.ok_or_else(|| error!("expected a result"))
    }

    /// An operator of `x` and one number.
    pub fn with_scalar(&mut self, op_type: &str, x: Term, scalar: f32) -> Result<Term> {
        self.node(op_type, &[x, Term::Known(Tensor::splat(&[], scalar)?)], attrs!())
    }

    pub fn transpose(&mut self, x: &Term, perm: &[usize]) -> Result<Term> {
        self.node("Transpose", std::slice::from_ref(x), attrs! { perm = perm })
    }
}

pub fn evaluate(definition: Definition, x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    definition(&mut Nodes(None), &x.iter().cloned().map(Term::Known).collect_vec(), attrs)?.tensor()
}

pub fn lower(definition: Definition, nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    definition(&mut Nodes(Some(nn)), &x.iter().cloned().map(Term::Lowered).collect_vec(), attrs)?.value(nn)
}

impl Operator {
    pub fn composed(self, definition: Definition) -> Self {
        self.eval(move |x, attrs| evaluate(definition, x, attrs))
            .nn(move |nn, x, attrs| lower(definition, nn, x, attrs))
    }
}
