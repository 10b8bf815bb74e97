//! Finds the elements that no input reaches, as after a neuron whose weights are all zero.

use egg::Id;
use gaia_dialects::Result;
use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Tensor, Type, shape};
use itertools::Itertools;

use super::{Graph, Operation, closure};

/// An op with more work than this is not run.
const MAX_WORK: u64 = 1 << 27;

impl Graph {
    /// A value with NaN for each element that may depend on an input. `None` if all may.
    pub fn fixed(&mut self, class: Id) -> Option<Tensor> {
        // The node that founded a class is younger than its operands, so this order has no cycle.
        let operands = |id| if self.fixed.contains_key(&id) { &[][..] } else { &self.egraph.id_to_node(id).children };
        for id in closure(&[class], operands) {
            if !self.fixed.contains_key(&id) {
                let found = self.find_fixed(id);
                self.fixed.insert(id, found.filter(|x| x.floats().is_ok_and(|all| all.iter().any(|x| !x.is_nan()))));
            }
        }
        self.known(class)
    }

    fn known(&mut self, id: Id) -> Option<Tensor> {
        match self.constant(id) {
            Some(constant) => self.constants_mut().inspect(constant).ok(),
            None => self.fixed.get(&id)?.clone(),
        }
    }

    fn find_fixed(&mut self, id: Id) -> Option<Tensor> {
        let node = self.egraph.id_to_node(id).clone();
        let operation = self.operation(&node).filter(|_| self.constant(id).is_none())?.clone();
        let name = operation.def.name.strip_prefix("nn.")?;
        let is_layer = matches!(name, "dense" | "conv");
        let inherits = node.children.iter().any(|child| self.fixed.get(child).is_some_and(Option::is_some));
        let worthwhile = match is_layer {
            true => self.has_empty_filter(node.children[1], name == "dense")? || inherits,
            false => inherits && passes_nan_on(name),
        };
        let types = node.children.iter().flat_map(|&child| self.types(child)).cloned().collect_vec();
        if !worthwhile || operation.def.work(&types, &operation.attrs, self.types(id)) > MAX_WORK {
            return None;
        }
        let operand =
            |(&child, ty): (&Id, &Type)| self.known(child).or_else(|| Tensor::splat(ty.shape(), f32::NAN).ok());
        let operands: Vec<_> = node.children.iter().zip(&types).map(operand).collect::<Option<_>>()?;
        if is_layer {
            through_layer(&operation, &operands)
        } else {
            operation.def.evaluate(&operands, &operation.attrs).ok()?.pop()
        }
    }

    /// `None` for weights that are not folded yet, which wait for the next round.
    fn has_empty_filter(&mut self, weights: Id, outputs_last: bool) -> Option<bool> {
        let constant = self.constant(weights)?;
        let weights = self.constants().as_literal(constant)?.clone();
        let axis = if outputs_last { 1 } else { 0 };
        let has_zeros = self.constants_mut().sparsity(constant)? > 0.0;
        Some(has_zeros && nonzero(&weights, axis).ok()?.len() < weights.shape()[axis])
    }
}

fn passes_nan_on(op: &str) -> bool {
    match op {
        "less" | "less_equal" | "when" | "unless" => false,
        "reshape" | "transpose" | "broadcast" | "slice" | "take" | "concat" | "pad" | "pool" | "reduce" => true,
        _ => Function::named(op).is_some(),
    }
}

/// A weight of zero would pass NaN on, so a second run counts the unknown inputs that other weights read.
fn through_layer(layer: &Operation, operands: &[Tensor]) -> Option<Tensor> {
    let [x, weights, bias] = operands else { return None };
    let map =
        |x: &Tensor, f: fn(&f32) -> f32| Tensor::from_floats(x.shape(), x.floats().ok()?.iter().map(f).collect()).ok();
    let mut linear = layer.attrs.clone();
    linear.set("activation", "none");
    let marks = [map(x, |x| x.is_nan().into())?, map(weights, |&w| (w != 0.0).into())?, map(bias, |_| 0.0)?];
    let unknowns = layer.def.evaluate(&marks, &linear).ok()?.pop()?;
    let rest = [map(x, |&x| if x.is_nan() { 0.0 } else { x })?, weights.clone(), bias.clone()];
    let values = layer.def.evaluate(&rest, &layer.attrs).ok()?.pop()?;
    let pairs = values.floats().ok()?.iter().zip(unknowns.floats().ok()?);
    Tensor::from_floats(values.shape(), pairs.map(|(&y, &count)| if count > 0.0 { f32::NAN } else { y }).collect()).ok()
}

/// Each run of elements that share a position along an axis, with that position.
pub fn along(tensor: &Tensor, axis: usize) -> Result<impl Iterator<Item = (usize, &[f32])>> {
    shape::check_axis(tensor.shape(), axis)?;
    let inner: usize = tensor.shape()[axis + 1..].iter().product();
    Ok((0..tensor.shape()[axis]).cycle().zip(tensor.floats()?.chunks(inner.max(1))))
}

/// The positions along an axis that hold anything but zeros.
pub fn nonzero(tensor: &Tensor, axis: usize) -> Result<Vec<usize>> {
    let runs = along(tensor, axis)?;
    let mut found = vec![false; tensor.shape()[axis]];
    runs.for_each(|(at, run)| found[at] = found[at] || run.iter().any(|&x| x != 0.0));
    Ok(found.into_iter().positions(|found| found).collect())
}
