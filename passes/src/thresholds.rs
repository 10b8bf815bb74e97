//! Moves the scales and shifts before a comparison with a constant into that constant.
//!
//! Such steps keep or reverse the order of floats, rounding included. So the comparison holds up to some input and
//! fails beyond, and bisection finds that input.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Builder, Op, Region, Tensor, UseDef, Value, apply_patterns, shape};
use gaia_dialects::{Result, attrs, nn};
use itertools::Itertools;

use crate::PassDef;
use crate::monotone::{Monotone, greatest};

pub fn pass() -> PassDef {
    let summary = "Folds the scales and shifts before a comparison with a constant into that constant, exactly.";
    PassDef::new("fold-thresholds", summary, |module, _, context| {
        let is_plain = |body: &&mut Region| !nn::has_packed(body);
        module
            .bodies_mut()
            .filter(is_plain)
            .try_for_each(|body| apply_patterns(body, context.registry, &[&fold]).map(drop))
    })
}

fn fold(op: &Op, chains: &UseDef, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    let Some(mut test) = Test::of(op, chains) else { return Ok(None) };
    while let Some(step) = chains.defining_op(&test.x).and_then(|op| Monotone::of(op, chains)) {
        // A step that is needed anyway is not worth folding.
        let others = chains.users(&test.x).filter(|user| Test::of(user, chains).is_none()).take(2).count();
        if others > usize::from(!test.steps.is_empty()) {
            break;
        }
        test.x = step.x.clone();
        test.steps.insert(0, step);
    }
    Ok(test.fold(builder)?.map(|result| vec![result]))
}

/// A comparison of a constant with what some steps make of `x`.
struct Test {
    function: &'static Function,
    x: Value,
    steps: Vec<Monotone>,
    cuts: Tensor,
    cut_is_first: bool,
}

impl Test {
    fn of(op: &Op, chains: &UseDef) -> Option<Self> {
        let ("nn.less" | "nn.less_equal", [a, b]) = (&*op.name, &op.operands[..]) else { return None };
        let (x, cuts) = chains.constant(b).map(|cuts| (a, cuts)).or_else(|| Some((b, chains.constant(a)?)))?;
        let function = Function::named(op.mnemonic())?;
        Some(Self { function, x: x.clone(), steps: Vec::new(), cuts, cut_is_first: x != a })
    }

    /// The factor -1, 0 or 1 and the cut with which `x * factor` is compared instead, given one element of each constant.
    fn solve(&self, cut: f32, constants: &[f32]) -> Option<(f32, f32)> {
        let steps = || self.steps.iter().zip(constants);
        let holds = |x: f32| {
            let y = steps().fold(x, |x, (step, &constant)| step.apply(x, constant));
            (if self.cut_is_first { (self.function.apply)(cut, y) } else { (self.function.apply)(y, cut) }) > 0.0
        };
        let slope: f32 = steps().map(|(step, &constant)| step.direction(constant)).product();
        if slope == 0.0 {
            return Some((0.0, if holds(0.0) { 1.0 } else { -1.0 }));
        }
        let factor = if self.cut_is_first { -slope } else { slope };
        let (last, strict) = (greatest(|x| holds(x * factor)), self.function.name == "less");
        let cut = if strict { last.map_or(f32::NEG_INFINITY, f32::next_up) } else { last.unwrap_or(f32::NAN) };
        // Kernels take a subnormal cut for 0, which must not change what 0 does.
        (!cut.is_subnormal() || strict == (cut < 0.0)).then_some((factor, cut))
    }

    fn fold(&self, builder: &mut Builder) -> Result<Option<Value>> {
        if self.steps.is_empty() {
            return Ok(None);
        }
        let x = &self.x;
        let tensors = || std::iter::once(&self.cuts).chain(self.steps.iter().map(|step| &step.constant));
        let shape = tensors().try_fold(Vec::new(), |all, tensor| shape::broadcast(&all, tensor.shape()))?;
        let spread: Vec<_> = tensors().map(|tensor| tensor.broadcast(&shape)).try_collect()?;
        let columns: Vec<_> = spread.iter().map(Tensor::floats).try_collect()?;
        let solve = |at: usize| self.solve(columns[0][at], &columns[1..].iter().map(|column| column[at]).collect_vec());
        let Some((factors, cuts)) = (0..columns[0].len()).map(solve).collect::<Option<(Vec<_>, Vec<_>)>>() else {
            return Ok(None);
        };
        let mut constant =
            |values| builder.value(nn::CONSTANT, &[], attrs! { value = Tensor::from_floats(&shape, values)? });
        let operands = match factors.iter().all_equal_value() {
            Ok(1.0) => [x.clone(), constant(cuts)?],
            Ok(-1.0) => [constant(cuts.iter().map(|cut| -cut).collect())?, x.clone()],
            // This is what a fold leaves where the columns go different ways.
            _ if matches!(&self.steps[..], [only] if only.function.name == "mul" && columns[1] == factors) => {
                return Ok(None);
            }
            _ => {
                let (factors, cuts) = (constant(factors)?, constant(cuts)?);
                [builder.value("nn.mul", &[x.clone(), factors], attrs!())?, cuts]
            }
        };
        builder.value(format!("nn.{}", self.function.name), &operands, attrs!()).map(Some)
    }
}
