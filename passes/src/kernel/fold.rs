//! Folds constants, identities and shuffles of shuffles.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Elem, Op, Region, Tensor, Value, ValueMap};
use gaia_dialects::kernel::{CONSTANT, Shuffle};
use gaia_dialects::{Result, attrs, nn};
use itertools::Itertools;

#[derive(Default)]
struct Folder {
    replacements: ValueMap<Value>,
    constants: ValueMap<Tensor>,
    /// For a shuffle of one vector, that vector and the lanes picked.
    shuffles: ValueMap<(Value, Vec<usize>)>,
}

pub(super) fn fold(body: &mut Region) -> Result<()> {
    Folder::default().region(body)
}

impl Folder {
    fn region(&mut self, region: &mut Region) -> Result<()> {
        for op in &mut region.ops {
            for operand in &mut op.operands {
                if let Some(replacement) = self.replacements.get(operand) {
                    operand.clone_from(replacement);
                }
            }
            op.regions.iter_mut().try_for_each(|nested| self.region(nested))?;
            let same_as = match Function::named(op.mnemonic()) {
                Some(function) => self.arithmetic(op, function)?,
                None if let Some(shuffle) = Shuffle::of(op) => self.shuffle(shuffle.picks()?, op)?,
                None => None,
            };
            if let Some(value) = same_as {
                self.replacements.insert(op.result()?.clone(), value);
            } else if let Some(tensor) = op.constant().filter(|tensor| tensor.elem() == Elem::F32) {
                self.constants.insert(op.result()?.clone(), tensor.reshaped(&[tensor.count()])?);
            }
        }
        Ok(())
    }

    fn constant_operands(&self, op: &Op) -> Option<Vec<Tensor>> {
        op.operands.iter().map(|operand| self.constants.get(operand).cloned()).collect()
    }

    fn arithmetic(&self, op: &mut Op, function: &Function) -> Result<Option<Value>> {
        if let Some(tensors) = self.constant_operands(op) {
            make_constant(op, nn::apply(function, &tensors[0], &tensors[tensors.len() - 1])?);
            return Ok(None);
        }
        let Some(identity) = function.identity() else { return Ok(None) };
        // Adding +0 changes only the sign of a zero, which the arithmetic of the target does not promise to keep.
        let is_identity = |value: &Value| {
            let lanes = self.constants.get(value).and_then(|tensor| tensor.floats().ok());
            lanes.is_some_and(|lanes| lanes.iter().all(|&lane| lane == identity))
        };
        Ok(op.operands.iter().position(is_identity).map(|at| op.operands[1 - at].clone()))
    }

    fn shuffle(&mut self, picks: Vec<usize>, op: &mut Op) -> Result<Option<Value>> {
        if let Some(tensors) = self.constant_operands(op) {
            make_constant(op, Tensor::concat(&tensors, 0)?.gather(&[picks.len()], picks.into_iter())?);
            return Ok(None);
        }
        let first = op.operands[0].ty().count();
        let trace = |pick: usize| {
            let (source, lane) = if pick < first { (&op.operands[0], pick) } else { (&op.operands[1], pick - first) };
            self.shuffles.get(source).map_or((source.clone(), lane), |(inner, picks)| (inner.clone(), picks[lane]))
        };
        let lanes = picks.into_iter().map(trace).collect_vec();
        op.operands = lanes.iter().map(|lane| lane.0.clone()).unique().collect();
        let first = op.operands[0].clone();
        let picks = lanes.iter().map(|(source, lane)| if *source == first { *lane } else { first.ty().count() + lane });
        let picks = picks.collect_vec();
        op.attrs.set("picks", picks.clone());
        if op.operands.len() == 1 {
            if picks.iter().copied().eq(0..first.ty().count()) {
                return Ok(Some(first));
            }
            self.shuffles.insert(op.result()?.clone(), (first, picks));
        }
        Ok(None)
    }
}

fn make_constant(op: &mut Op, value: Tensor) {
    (op.name, op.operands, op.attrs) = (CONSTANT.into(), Vec::new(), attrs! { value = value });
}
