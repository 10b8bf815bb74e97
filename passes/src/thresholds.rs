//! Moves the scales and shifts before a comparison with a constant into that constant.
//!
//! Such steps keep or reverse the order of floats, rounding included. So the comparison holds up to some input and
//! fails beyond, and bisection finds that input.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Builder, Op, Region, Registry, Tensor, Value, ValueMap, convert_region, shape};
use gaia_dialects::{Result, attrs, nn};
use itertools::Itertools;

use crate::PassDef;
use crate::cleanup::eliminate_dead;
use crate::constant_steps::{ConstantStep, constants, greatest};

pub fn pass() -> PassDef {
    let summary = "Folds the scales and shifts before a comparison with a constant into that constant, exactly.";
    PassDef::new("fold-thresholds", summary, |module, _, context| {
        let mut bodies = module.functions_mut().flat_map(|function| &mut function.regions);
        bodies.try_for_each(|body| fold_all(body, context.registry))
    })
}

fn fold_all(body: &mut Region, registry: &Registry) -> Result<()> {
    let (constants, mut uses) = (constants(body), body.use_counts());
    let tests = body.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), Test::of(op, &constants)?)));
    let mut tests: ValueMap<Test> = tests.collect();
    if tests.is_empty() || nn::has_packed(body) {
        return Ok(());
    }
    tests.values().for_each(|test| _ = uses.entry(test.x.clone()).and_modify(|count| *count -= 1));
    // A step that is needed anyway is not worth folding.
    let steps = body.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), ConstantStep::of(op, &constants)?)));
    let steps: ValueMap<ConstantStep> = steps.collect();
    for test in tests.values_mut() {
        while let Some(step) = steps.get(&test.x).filter(|_| uses[&test.x] <= usize::from(!test.steps.is_empty())) {
            test.steps.insert(0, step.clone());
            test.x = step.x.clone();
        }
    }
    let mut folded = ValueMap::<Value>::default();
    convert_region(body, registry, |op, builder| {
        let Some(test) = op.results.first().and_then(|result| tests.get(result)) else { return Ok(None) };
        let result = test.fold(folded.get(&test.x).unwrap_or(&test.x), builder)?;
        folded.extend(result.clone().map(|result| (op.results[0].clone(), result)));
        Ok(result.map(|result| vec![result]))
    })?;
    eliminate_dead(body, registry);
    Ok(())
}

/// A comparison of a constant with what some steps make of `x`.
struct Test {
    function: &'static Function,
    x: Value,
    steps: Vec<ConstantStep>,
    cuts: Tensor,
    cut_is_first: bool,
}

impl Test {
    fn of(op: &Op, constants: &ValueMap<Tensor>) -> Option<Self> {
        let ("nn.less" | "nn.less_equal", [a, b]) = (&*op.name, &op.operands[..]) else { return None };
        let (x, cuts) = constants.get(b).map(|cuts| (a, cuts)).or_else(|| Some((b, constants.get(a)?)))?;
        let function = Function::named(op.mnemonic())?;
        Some(Self { function, x: x.clone(), steps: Vec::new(), cuts: cuts.clone(), cut_is_first: x != a })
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

    fn fold(&self, x: &Value, builder: &mut Builder) -> Result<Option<Value>> {
        if self.steps.is_empty() {
            return Ok(None);
        }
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
            _ => {
                let (factors, cuts) = (constant(factors)?, constant(cuts)?);
                [builder.value("nn.mul", &[x.clone(), factors], attrs!())?, cuts]
            }
        };
        builder.value(format!("nn.{}", self.function.name), &operands, attrs!()).map(Some)
    }
}
