//! The scales and shifts of a trained model, which the rules leave as they are written.

use gaia_dialects::elementwise::is_power_of_two;
use gaia_dialects::ir::{
    Builder, Decision, Op, Region, Registry, Tensor, UseDef, Value, ValueMap, convert_region, shape,
};
use gaia_dialects::{Result, attrs, nn, qnn};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::cleanup::eliminate_dead;
use crate::monotone::Monotone;

fn ways(body: &Region, registry: &Registry) -> Vec<Option<Decision>> {
    nn::ways(body, |op| registry.get(&op.name).ok()?.decides)
}

/// For each op, whether fixed point would round it otherwise than floats do, on the way into a comparison or a
/// rounding. The steps that dequantise are exact in both.
///
/// Between two quantisers that counts only before a comparison, and only if no long sum comes first. Such values lie
/// on the cuts, as in `floor(k * 0.1 / 0.1)`, and only floats fall on the same side as the model's do.
pub(super) fn needs_floats(body: &Region, registry: &Registry) -> Vec<bool> {
    let (chains, ways) = (UseDef::new(body), ways(body, registry));
    let compared = compared(body, &ways);
    let [mut integers, mut inexact, mut summed] = [(); 3].map(|()| FxHashSet::<Value>::default());
    let needs = |(op, way): (&Op, Option<Decision>)| {
        let results = || op.results.iter().cloned();
        let reads = |set: &FxHashSet<Value>| op.operands.iter().any(|operand| set.contains(operand));
        let step = Monotone::of(op, &chains);
        let all = |holds: fn(f32) -> bool| {
            step.as_ref().is_some_and(|step| step.constant.floats().is_ok_and(|all| all.iter().copied().all(holds)))
        };
        let is_term = matches!(op.mnemonic(), "add" | "sub");
        let is_exact = match is_term {
            true => reads(&integers) && all(|term| term.fract() == 0.0),
            false => all(|factor| factor == 0.0 || is_power_of_two(factor)),
        };
        let is_scalar = step.as_ref().is_some_and(|step| step.function.name == "mul" && step.constant.count() == 1);
        let may_round = !(is_exact || (is_scalar && reads(&integers)));
        if op.name == nn::QUANTIZER || (is_term && is_exact) {
            integers.extend(results());
        } else if is_sum(op) || reads(&summed) {
            summed.extend(results());
        } else if reads(&inexact) || (step.is_some() && !is_term && !is_exact) {
            inexact.extend(results());
        }
        let is_on_cuts = op.results.iter().any(|result| inexact.contains(result) && compared.contains(result));
        let computes = is_term || matches!(op.mnemonic(), "mul" | "div");
        may_round && ((step.is_some() && way == Some(Decision::Step)) || (computes && is_on_cuts))
    };
    body.ops.iter().zip(ways).map(needs).collect()
}

fn is_sum(op: &Op) -> bool {
    nn::is_product(op) || op.attrs.get::<&str>("kind").is_ok_and(|kind| kind == "add")
}

/// The values that lead to a comparison inside a quantiser, back to the nearest quantiser or long sum.
fn compared<'b>(body: &'b Region, ways: &[Option<Decision>]) -> FxHashSet<&'b Value> {
    let mut found = FxHashSet::default();
    for (op, &way) in body.ops.iter().zip(ways).rev() {
        let passes = op.name != nn::QUANTIZER && !is_sum(op) && op.results.iter().any(|it| found.contains(it));
        if passes || (op.name == "nn.less" && way == Some(Decision::Quantizer)) {
            found.extend(&op.operands);
        }
    }
    found
}

/// Between two quantisers, makes one scale and one shift of each run of steps that divides and varies by channel, as a
/// BatchNormalization does. Fixed point has no quotient, and would round after each step.
pub(super) fn collapse(body: &mut Region, registry: &Registry) -> Result<()> {
    let chains = UseDef::new(body);
    let (mut quantized, mut sums) = (FxHashSet::default(), FxHashSet::default());
    let mut runs = ValueMap::<Vec<Monotone>>::default();
    // A quantiser with several scales divides first, then rounds at a scale of 1. That quotient is its own.
    let rounds_only =
        |op: &&Op| op.name == nn::QUANTIZER && qnn::stated_type(&op.attrs).is_ok_and(|ty| ty.scale() == 1.0);
    let mut rounded: FxHashSet<_> = body.ops.iter().filter(rounds_only).flat_map(|op| op.operands.clone()).collect();
    let adds_zero_point = |op: &&Op| op.name == "nn.add" && rounded.contains(&op.results[0]);
    rounded.extend(body.ops.iter().filter(adds_zero_point).flat_map(|op| op.operands.clone()).collect_vec());
    for (op, way) in body.ops.iter().zip(ways(body, registry)) {
        if op.name == nn::QUANTIZER || op.operands.iter().any(|operand| quantized.contains(operand)) {
            quantized.extend(op.results.iter().cloned());
        }
        sums.extend(op.results.iter().filter(|_| op.name == nn::POOL).cloned());
        let Some(step) = Monotone::of(op, &chains) else { continue };
        let is_own = step.function.name == "div" && rounded.contains(&op.results[0]) && !sums.contains(&step.x);
        if way == Some(Decision::Quantizer) && quantized.contains(&step.x) && !is_own {
            let earlier = (chains.use_count(&step.x) == 1).then(|| runs.remove(&step.x)).flatten().unwrap_or_default();
            runs.insert(op.results[0].clone(), [earlier, vec![step]].concat());
        }
    }
    runs.retain(|_, run| {
        run.iter().any(|step| step.function.name == "div") && run.iter().any(|step| !step.constant.bits().all_equal())
    });
    let mut replaced = ValueMap::<Value>::default();
    convert_region(body, registry, |op, builder| {
        let Some(run) = op.results.first().and_then(|result| runs.get(result)) else { return Ok(None) };
        let result = scale_and_shift(replaced.get(&run[0].x).unwrap_or(&run[0].x), run, builder)?;
        replaced.insert(op.results[0].clone(), result.clone());
        Ok(Some(vec![result]))
    })?;
    eliminate_dead(body, registry);
    Ok(())
}

fn scale_and_shift(x: &Value, run: &[Monotone], builder: &mut Builder) -> Result<Value> {
    let shape = run.iter().try_fold(Vec::new(), |all, step| shape::broadcast(&all, step.constant.shape()))?;
    let mut lines = vec![[1.0, 0.0]; shape.iter().product()];
    for step in run {
        for (line, &constant) in lines.iter_mut().zip(step.constant.broadcast(&shape)?.floats()?) {
            let ([scale, shift], constant) = (*line, f64::from(constant));
            *line = match step.function.name {
                _ if step.negates => [-scale, constant - shift],
                "add" => [scale, shift + constant],
                "sub" => [scale, shift - constant],
                "mul" => [scale * constant, shift * constant],
                _ => [scale / constant, shift / constant],
            };
        }
    }
    [("nn.mul", 0, 1.0), ("nn.add", 1, 0.0)].into_iter().try_fold(x.clone(), |x, (name, part, idle)| {
        let values = lines.iter().map(|line| line[part] as f32).collect_vec();
        if values.iter().all(|&value| value == idle) {
            return Ok(x);
        }
        let constant = builder.value(nn::CONSTANT, &[], attrs! { value = Tensor::from_floats(&shape, values)? })?;
        builder.value(name, &[x, constant], attrs!())
    })
}
