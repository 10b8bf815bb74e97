//! Constants as recipes, computed only when a guard needs the elements or extraction has chosen them.

use gaia_dialects::ir::{Semantics, Tensor, Type};
use gaia_dialects::{Result, ensure, error};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::magnitude::{self, Magnitude};
use super::{Operation, closure};

/// Folding never grows a constant past this many elements.
const MAX_GROWN_ELEMENTS: usize = 1 << 24;
/// The elements that all guards together may compute in one e-graph, beyond a few copies of the model's own.
const GUARD_BUDGET: usize = 1 << 24;
const GUARD_COPIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstantId(usize);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Recipe {
    Literal(Tensor),
    /// The operands are older than the result.
    Op(Operation, Vec<ConstantId>),
}

#[derive(Debug)]
struct Entry {
    ty: Type,
    value: Option<Tensor>,
    magnitude: Option<Magnitude>,
    sparsity: Option<f32>,
}

#[derive(Debug, Default)]
pub struct Constants {
    entries: IndexMap<Recipe, Entry, FxBuildHasher>,
    given: usize,
    spent: usize,
}

impl Constants {
    fn intern(&mut self, recipe: Recipe, ty: Type, value: Option<Tensor>) -> ConstantId {
        let entry = self.entries.entry(recipe);
        let id = ConstantId(entry.index());
        entry.or_insert(Entry { ty, value, magnitude: None, sparsity: None });
        id
    }

    pub fn literal(&mut self, tensor: Tensor) -> ConstantId {
        self.intern(Recipe::Literal(tensor.clone()), tensor.ty(), Some(tensor))
    }

    /// A constant of the model itself.
    pub fn given(&mut self, tensor: Tensor) -> ConstantId {
        self.given += tensor.count();
        self.literal(tensor)
    }

    /// The result of an op on constants, if it can be folded.
    pub fn defer(&mut self, operation: &Operation, operands: Vec<ConstantId>, types: &[Type]) -> Option<ConstantId> {
        let ([ty @ Type::Tensor(..)], Semantics::Eval(_)) = (types, &operation.def.semantics) else { return None };
        let largest = operands.iter().map(|&operand| self.ty(operand).count()).max()?;
        let fits = ty.count() <= largest.max(MAX_GROWN_ELEMENTS);
        fits.then(|| self.intern(Recipe::Op(operation.clone(), operands), ty.clone(), None))
    }

    pub fn ty(&self, id: ConstantId) -> &Type {
        &self.entries[id.0].ty
    }

    fn recipe(&self, id: ConstantId) -> Option<(&Operation, &[ConstantId])> {
        match self.entries.get_index(id.0)? {
            (Recipe::Op(operation, operands), _) => Some((operation, operands)),
            _ => None,
        }
    }

    /// The elements of a constant that needs no folding.
    pub fn as_literal(&self, id: ConstantId) -> Option<&Tensor> {
        self.entries[id.0].value.as_ref().filter(|_| self.recipe(id).is_none())
    }

    /// The share of zeros in the literal that a constant is a view of. Other weights are not folded for this.
    pub fn sparsity(&mut self, mut id: ConstantId) -> Option<f32> {
        while let Some((operation, operands)) = self.recipe(id) {
            let is_view = operation.def.invertible || operation.def.name == "nn.slice";
            id = *operands.first().filter(|_| is_view)?;
        }
        let Entry { value, sparsity, .. } = &mut self.entries[id.0];
        let values = value.as_ref()?.floats().ok()?;
        let zeros = || values.iter().filter(|&&value| value == 0.0).count();
        Some(*sparsity.get_or_insert_with(|| zeros() as f32 / values.len().max(1) as f32))
    }

    /// The constants still to compute for this one, operands first.
    fn missing(&self, id: ConstantId) -> Vec<ConstantId> {
        let unknown = |id: ConstantId| self.entries[id.0].value.is_none();
        let operands = |id| self.recipe(id).filter(|_| unknown(id)).map_or(&[][..], |(_, operands)| operands);
        closure(&[id], operands).into_iter().filter(|&id| unknown(id)).collect()
    }

    pub fn fold(&mut self, id: ConstantId) -> Result<Tensor> {
        let value = |constants: &Self, id: ConstantId| {
            constants.entries[id.0].value.clone().ok_or_else(|| error!("a constant has no value"))
        };
        for step in self.missing(id) {
            let Some((operation, operands)) = self.recipe(step) else { continue };
            let operands: Vec<_> = operands.iter().map(|&operand| value(self, operand)).collect::<Result<_>>()?;
            self.entries[step.0].value = operation.def.evaluate(&operands, &operation.attrs)?.pop();
        }
        value(self, id)
    }

    /// As [`Self::fold`], within the budget for guards.
    pub fn inspect(&mut self, id: ConstantId) -> Result<Tensor> {
        let spent = self.spent + self.missing(id).into_iter().map(|step| self.ty(step).count()).sum::<usize>();
        ensure!(spent <= GUARD_BUDGET + GUARD_COPIES * self.given, "guards have computed too many constants");
        self.spent = spent;
        self.fold(id)
    }

    /// Estimated from the operands where the op allows, so that weights need not be computed.
    pub fn magnitude(&mut self, id: ConstantId) -> Result<Magnitude> {
        let estimable = |constants: &Self, id| constants.recipe(id).and_then(|(op, _)| magnitude::estimator(op));
        let pending = closure(&[id], |id| match (self.entries[id.0].magnitude, estimable(self, id), self.recipe(id)) {
            (None, Some(_), Some((_, operands))) => operands,
            _ => &[],
        });
        let known =
            |constants: &Self, id: ConstantId| constants.entries[id.0].magnitude.unwrap_or(Magnitude::UNBOUNDED);
        for step in pending {
            let magnitude = match (self.entries[step.0].magnitude, estimable(self, step), self.recipe(step)) {
                (Some(magnitude), ..) => magnitude,
                (None, Some(estimate), Some((_, operands))) => {
                    let depth = operands.first().and_then(|&first| self.ty(first).shape().last()).copied().unwrap_or(1);
                    estimate(&operands.iter().map(|&operand| known(self, operand)).collect::<Vec<_>>(), depth)
                }
                _ => Magnitude::of(&self.inspect(step)?)?,
            };
            self.entries[step.0].magnitude = Some(magnitude);
        }
        Ok(known(self, id))
    }
}
