//! Flattens a packed image as it lies in memory, and permutes the weights of the layer that reads it.
//!
//! This is built beside the plain form, which is dropped as dead code if nothing else needs it.

use std::rc::Rc;

use gaia_dialects::Result;
use gaia_dialects::ir::{Builder, Layout, Op, Tensor, Value, ValueMap, shape};
use itertools::Itertools;

use super::forms::Forms;
use super::is_elementwise;
use super::regroup::memory_strides;
use gaia_dialects::common_ops::Concat;

/// A row-major tensor that equals another but for the order along its last axis.
#[derive(Clone)]
struct Shuffled {
    value: Value,
    /// For each position on that axis, the position in the other.
    columns: Rc<[usize]>,
}

#[derive(Default)]
pub(super) struct Shuffles(ValueMap<Shuffled>);

impl Shuffles {
    /// Finds a shuffled form, if there is one, of the result that `op` was given.
    pub fn follow(&mut self, op: &Op, result: &Value, forms: &mut Forms, builder: &mut Builder) -> Result<()> {
        let first = op.operands.iter().find_map(|operand| self.0.get(operand)).cloned();
        let same_width = |shuffled: &Shuffled| result.shape().last() == Some(&shuffled.columns.len());
        let shuffled = match (&*op.name, first) {
            ("nn.reshape", Some(first)) if same_width(&first) => {
                let layout = Layout::row_major(result.shape().len());
                Some(Shuffled { value: forms.reinterpret(builder, &first.value, result.shape(), &layout)?, ..first })
            }
            ("nn.reshape", None) => flattened(&op.operands[0], result.shape(), forms, builder)?,
            (_, Some(_))
                if let Some(concat) = Concat::of(op)
                    && concat.axis()? + 1 == result.shape().len() =>
            {
                Some(self.joined(op, forms, builder)?)
            }
            (_, Some(first)) if is_elementwise(op) => self.mapped(op, first.columns, forms, builder)?,
            _ => None,
        };
        self.0.extend(shuffled.map(|shuffled| (result.clone(), shuffled)));
        Ok(())
    }

    fn joined(&self, op: &Op, forms: &mut Forms, builder: &mut Builder) -> Result<Shuffled> {
        let (mut parts, mut columns) = (Vec::new(), Vec::new());
        for operand in &op.operands {
            let (start, shuffled) = (columns.len(), self.0.get(operand));
            let place = |column| start + shuffled.map_or(column, |shuffled| shuffled.columns[column]);
            columns.extend((0..operand.shape().last().copied().unwrap_or(1)).map(place));
            parts.push(forms.row_major(builder, shuffled.map_or(operand, |shuffled| &shuffled.value))?);
        }
        Ok(Shuffled { value: builder.value(op.name.clone(), &parts, op.attrs.clone())?, columns: columns.into() })
    }

    fn mapped(
        &self,
        op: &Op,
        columns: Rc<[usize]>,
        forms: &mut Forms,
        builder: &mut Builder,
    ) -> Result<Option<Shuffled>> {
        let mut operands = Vec::new();
        for operand in &op.operands {
            operands.push(match (self.0.get(operand), forms.known(operand)) {
                (Some(shuffled), _) if shuffled.columns == columns => shuffled.value.clone(),
                _ if operand.shape().last().is_none_or(|&width| width == 1) => forms.row_major(builder, operand)?,
                (None, Some(tensor)) => forms.constant(builder, take(tensor, tensor.shape().len() - 1, &columns)?)?,
                _ => return Ok(None),
            });
        }
        Ok(Some(Shuffled { value: builder.value(op.name.clone(), &operands, op.attrs.clone())?, columns }))
    }

    /// A dense layer or matrix product on the shuffled form of its input, if it has one and constant weights.
    pub fn fold_into_weights(&self, op: &Op, forms: &mut Forms, builder: &mut Builder) -> Result<Option<Value>> {
        let (Some(x), Some(weights)) = (self.0.get(&op.operands[0]), forms.known(&op.operands[1])) else {
            return Ok(None);
        };
        let weights = take(weights, weights.shape().len() - 2, &x.columns)?;
        let mut operands = vec![x.value.clone(), forms.constant(builder, weights)?];
        for bias in &op.operands[2..] {
            operands.push(forms.row_major(builder, bias)?);
        }
        builder.value(op.name.clone(), &operands, op.attrs.clone()).map(Some)
    }
}

/// The memory of `x` under the shape `to`, if its last axis merges axes that are stored last but in another order.
fn flattened(x: &Value, to: &[usize], forms: &mut Forms, builder: &mut Builder) -> Result<Option<Shuffled>> {
    let (from, order) = (x.shape(), x.ty().layout().effective_order(x.shape()));
    let merges = |&first: &usize| Some(&from[first..].iter().product()) == to.last();
    let Some(first) = (0..from.len()).find(merges).filter(|_| !order.is_sorted()) else { return Ok(None) };
    if !order.starts_with(&(0..first).filter(|&axis| from[axis] != 1).collect_vec()) {
        return Ok(None);
    }
    let places = shape::offsets(&from[first..], &memory_strides(x.ty())[first..]).collect_vec();
    let value = forms.reinterpret(builder, x, to, &Layout::row_major(to.len()))?;
    Ok(Some(Shuffled { value, columns: shape::inverse(&places).into() }))
}

/// Reorders one axis.
fn take(tensor: &Tensor, axis: usize, positions: &[usize]) -> Result<Tensor> {
    let step = shape::strides(tensor.shape())[axis];
    let source = |at: usize| {
        let index = at / step % positions.len();
        at - index * step + positions[index] * step
    };
    tensor.gather(tensor.shape(), (0..tensor.count()).map(source))
}
