//! How many digits a model in doubles or integers needs of its inputs and constants, since it is computed in float32.
//!
//! Rounding changes a value by 6e-8 of its size, and products keep that. A sum can cancel and leave only the error, so
//! it limits the size of what may be rounded before it. Those limits are carried back through the model's `nn` form.
//!
//! Each column of an input gets the limits `low`, `high` and `rounded`. A value is refused outside the first two. It is
//! also refused if float32 would change it and it is greater in size than a finite `rounded`, or smaller than 2^-126,
//! or very near one of its two `poles`. Those are where a constant offset before a logarithm or a divisor cancels it.
//! The limits depend on what the model does with the input:
//!
//! - An input that is float32, has at most 16 bits, or is only cast to float32, has the range of its type and an
//!   infinite `rounded`.
//! - One that is multiplied, goes through a smooth function, or has a constant of up to 128 added, may be rounded at
//!   any finite size. Its range is that in which no product overflows, and ±2^24 for integers.
//! - With a greater constant added, the range is the same, and `rounded` is 256, where the error is below 1e-5.
//! - With another value added, the range is ±2^24, and `rounded` is 256.
//! - In a weighted sum or a rounding, the range is ±2^24, and `rounded` is 16384, where the error is below 5e-4.
//! - In a comparison or a forest, the range is ±2^24, and it may be rounded at any finite size.
//!
//! Constant factors before and after a sum scale its limits, and those of a later op are carried back as far as from
//! the first layer of a network. A constant of the model that needs rounding, and is greater than a sum's `rounded`, is
//! an error too.
//!
//! The IR holds each input's element type in `gaia.input_types`, and its limits in `gaia.input_limits`: a row of `low`,
//! `high`, `rounded` and the poles for each element, or one for them all. A model whose inputs are all float32 or less
//! has neither.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use crate::ir::{Builder, Op, Region, Registry, Tensor, Value, ValueMap, shape, types_of};
use crate::onnx::numbers::checked_count;
use crate::rows::{Limits, MAX_WHOLE};
use crate::{Result, attrs, error};

/// The greatest rounded term of a plain difference. Its error is below 1e-5.
const DIFFERENCE: f64 = 256.0;
/// The same for a weighted sum and any other op that may cancel. Its error is below 5e-4.
const WEIGHTED_SUM: f64 = 16384.0;
/// A greater constant is a mask or a stand-in for infinity, and no offset.
const GREATEST_OFFSET: f64 = u64::MAX as f64;
/// A larger tensor has one need for all its elements.
const MAX_ELEMENTS: usize = 1 << 12;
const LAYERS: [&str; 2] = ["matmul", "conv"];
/// Stands for the model's own cast to float32, which the `nn` form leaves out.
const NARROW: &str = "precision.narrow";

/// What the readers of a value need of it.
#[derive(Clone, Copy)]
struct Need {
    low: f64,
    high: f64,
    /// The size up to which it may be rounded.
    rounded: f64,
    /// The change in it that constant factors turn into a change of 1.
    unit: f64,
    /// Whether some reader is infinite where it is 0.
    has_pole_at_zero: bool,
    /// The other values at which one is, or else 0.
    poles: [f64; 2],
}

impl Need {
    const NONE: Self = Self {
        low: -f64::INFINITY,
        high: f64::INFINITY,
        rounded: f64::INFINITY,
        unit: f64::INFINITY,
        has_pole_at_zero: false,
        poles: [0.0; 2],
    };
    /// Only that it neither overflows nor vanishes.
    const FINITE: Self =
        Self { low: f32::MIN as f64, high: f32::MAX as f64, rounded: f32::MAX as f64, unit: 1.0, ..Self::NONE };
    const POLE_AT_ZERO: Self = Self { has_pole_at_zero: true, ..Self::FINITE };
    const WHOLE_UNITS: Self = Self { low: -MAX_WHOLE as f64, high: MAX_WHOLE as f64, ..Self::FINITE };

    fn and(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            rounded: self.rounded.min(other.rounded),
            unit: self.unit.min(other.unit),
            ..self
        }
        .with_poles(self.poles().chain(other.poles()))
    }

    fn poles(self) -> impl Iterator<Item = f64> {
        self.poles.into_iter().filter(|&pole| pole != 0.0).chain(self.has_pole_at_zero.then_some(0.0))
    }

    fn with_poles(self, poles: impl IntoIterator<Item = f64>) -> Self {
        let mut need = Self { has_pole_at_zero: false, poles: [0.0; 2], ..self };
        for pole in poles.into_iter().filter(|&pole| (pole as f32).is_finite()) {
            match need.poles.iter_mut().find(|known| [0.0, pole].contains(known)) {
                _ if pole == 0.0 => need.has_pole_at_zero = true,
                Some(slot) => *slot = pole,
                // With no room to list it, all values of its size must be exact.
                None => need.rounded = need.rounded.min(pole.abs() / 2.0),
            }
        }
        need
    }

    /// Before an op that keeps 0, and moves other values in an unknown way.
    fn before_distortion(self) -> Self {
        Self { poles: [0.0; 2], ..self }
    }

    fn size(self) -> f64 {
        self.high.min(-self.low)
    }

    fn within(self, size: f64) -> Self {
        Self { low: -size, high: size, ..self }
    }

    /// The need of x, if this is that of x times a factor.
    fn before_factor(self, factor: f64) -> Self {
        if !factor.is_normal() {
            return Self::NONE;
        }
        let ([a, b], size) = ([self.low, self.high].map(|bound| bound / factor), factor.abs());
        let scaled =
            Self { low: a.min(b), high: a.max(b), rounded: self.rounded / size, unit: self.unit / size, ..self };
        scaled.with_poles(self.poles().map(|pole| pole / factor))
    }

    /// The same for x plus an offset. One that leaves the range by itself is a mask.
    fn before_offset(self, offset: f64) -> Self {
        let inside = (self.low..=self.high).contains(&offset);
        let shifted = Self { low: self.low - offset, high: self.high - offset, ..self };
        if inside { shifted.with_poles(self.poles().map(|pole| pole - offset)) } else { self }
    }

    /// The same for each term of a sum that may cancel.
    fn before_sum(self, terms: usize, greatest: f64) -> Self {
        let size = (self.size() / terms as f64).min(f64::from(MAX_WHOLE) * self.unit.max(1.0));
        Self { rounded: self.rounded.min(greatest * self.unit), ..self.within(size).with_poles([]) }
    }

    /// The same for x to a power.
    fn before_power(self, power: f64) -> Self {
        let root = |size: f64| size.powf(power.recip());
        Self { rounded: root(self.rounded), unit: root(self.unit), ..self.within(root(self.high.max(self.size()))) }
            .before_distortion()
    }
}

fn strictest(needs: &[Need]) -> Need {
    needs.iter().copied().fold(Need::NONE, Need::and)
}

/// `types` are ONNX's for the arguments, `narrowed` the results of the model's own casts to float32, and `originals`
/// the constants that were rounded, by the bits that they became. Gives each argument's limits.
pub fn input_limits(
    body: &Region,
    lowering: Lowering,
    types: &[&str],
    narrowed: &FxHashSet<Value>,
    originals: &FxHashMap<u32, f64>,
) -> Result<Vec<Tensor>> {
    let registry = crate::registry();
    let (ops, results) = lower(body, lowering, narrowed, &registry)?;
    let mut analysis = Analysis::new(&ops, &registry);
    results.iter().for_each(|result| analysis.require(result, None, Need::FINITE));
    for op in ops.iter().rev() {
        analysis.visit(op).and_then(|()| analysis.check_constants(op, originals)).map_err(|it| it.at(&op.location))?;
    }
    let limits = |(arg, element_type): (&Value, &&str)| {
        let own = Limits::of_type(element_type);
        // float32 holds every value of the narrow integer types.
        let needs =
            analysis.needs.get(arg).filter(|_| (own.whole && own.high > MAX_WHOLE) || *element_type == "double");
        let limited = |need: &Need| {
            // Moving an integer must not change it either.
            let need = if own.whole { need.and(Need::WHOLE_UNITS) } else { *need };
            let (low, high) = (own.low.max(need.low as f32), own.high.min(need.high as f32));
            let (rounded, poles) =
                if own.whole { (MAX_WHOLE, own.poles) } else { (need.rounded as f32, need.poles.map(|it| it as f32)) };
            Limits { low, high, rounded, poles, ..own }
        };
        let all = needs.map_or(vec![own], |needs| needs.iter().map(limited).collect());
        Limits::to_tensor(if all.iter().all_equal() { &all[..1] } else { &all })
    };
    body.args.iter().zip(types).map(limits).collect()
}

/// The `nn` ops of a body, and its results.
fn lower(
    body: &Region,
    lowering: Lowering,
    narrowed: &FxHashSet<Value>,
    registry: &Registry,
) -> Result<(Vec<Op>, Vec<Value>)> {
    let (mut builder, mut lowered) = (Builder::new(registry), ValueMap::default());
    for mut op in body.body().iter().cloned() {
        op.substitute(&lowered);
        builder.location.clone_from(&op.location);
        let values = if op.results.iter().any(|result| narrowed.contains(result)) {
            let computed = op.operands.iter().filter(|operand| !body.args.contains(operand)).cloned().collect();
            Some(builder.push(Op::new(NARROW, computed, attrs!(), types_of(&op.results))))
        } else {
            lowering(&op, &mut builder)?
        };
        match values {
            Some(values) => lowered.extend(op.results.into_iter().zip(values)),
            None => builder.ops.push(op),
        }
    }
    Ok((builder.ops, body.yielded().iter().map(|value| lowered.get(value).unwrap_or(value).clone()).collect()))
}

struct Analysis<'o> {
    registry: &'o Registry,
    definitions: ValueMap<&'o Op>,
    constants: ValueMap<Tensor>,
    /// What is computed from the results of a weighted sum.
    hidden: FxHashSet<Value>,
    /// For each element, or one for them all.
    needs: ValueMap<Vec<Need>>,
}

impl<'o> Analysis<'o> {
    fn new(ops: &'o [Op], registry: &'o Registry) -> Self {
        let mut constants = ValueMap::default();
        for op in ops.iter().filter(|op| op.results.iter().all(|result| checked_count(result.shape()).is_ok())) {
            let Some(known): Option<Vec<Tensor>> = op.operands.iter().map(|it| constants.get(it).cloned()).collect()
            else {
                continue;
            };
            let values = registry.get(&op.name).and_then(|def| def.evaluate(&known, &op.attrs));
            let values = if op.name == NARROW { known } else { values.unwrap_or_default() };
            constants.extend(op.results.iter().cloned().zip(values));
        }
        let definitions = ops.iter().flat_map(|op| op.results.iter().map(move |result| (result.clone(), op))).collect();
        let mut hidden = FxHashSet::default();
        for op in ops {
            if LAYERS.contains(&op.mnemonic()) || op.operands.iter().any(|operand| hidden.contains(operand)) {
                hidden.extend(op.results.iter().cloned());
            }
        }
        Self { registry, definitions, constants, hidden, needs: ValueMap::default() }
    }

    /// Adds a need of one element, or of all.
    fn require(&mut self, value: &Value, element: Option<usize>, need: Need) {
        let count = Some(value.ty().count()).filter(|&count| count <= MAX_ELEMENTS).unwrap_or(1).max(1);
        let needs = self.needs.entry(value.clone()).or_insert_with(|| vec![Need::NONE; count]);
        let need = need.and(Need { unit: f64::INFINITY, ..Need::FINITE });
        let range = element.map_or(0..count, |element| element % count..element % count + 1);
        needs[range].iter_mut().for_each(|known| *known = known.and(need));
    }

    fn made_by(&self, value: &Value, mnemonics: &[&str]) -> bool {
        self.definitions.get(value).is_some_and(|op| mnemonics.contains(&op.mnemonic()))
    }

    fn is_never_negative(&self, value: &Value) -> bool {
        let is_square = self.made_by(value, &["mul"]) && self.definitions[value].operands.iter().all_equal();
        is_square || self.made_by(value, &["abs", "relu", "sqrt", "exp", "sigmoid"])
    }

    fn visit(&mut self, op: &Op) -> Result<()> {
        let needs = op.results.iter().filter_map(|result| self.needs.get(result)).flatten().copied().collect_vec();
        let (Some(result), false) = (op.results.first(), needs.is_empty()) else { return Ok(()) };
        let all = strictest(&needs);
        let need = match (op.mnemonic(), &op.operands[..]) {
            ("add" | "sub" | "mul" | "div" | "max" | "min" | "when" | "unless", [_, _]) => {
                return [0, 1].into_iter().try_for_each(|side| self.visit_operand(op, side, &needs));
            }
            // The worst cases of a deep network multiply, and would leave its inputs no room.
            (name, [x, ..]) if LAYERS.contains(&name) && self.hidden.contains(x) => Need::FINITE,
            ("matmul", [x, weights]) if self.constants.get(weights).is_some_and(|it| it.shape().len() == 2) => {
                return self.visit_product(x, &self.constants[weights].clone(), &needs);
            }
            ("reshape" | "transpose" | "slice" | "concat" | "broadcast", operands) => {
                if operands.iter().chain([result]).all(|value| value.ty().count() <= MAX_ELEMENTS) {
                    return self.visit_view(op, &needs);
                }
                all
            }
            ("narrow", [x]) => {
                let kept = needs.iter().map(|need| Need { unit: need.unit, ..Need::FINITE });
                kept.enumerate().for_each(|(element, need)| self.require(x, Some(element), need));
                return Ok(());
            }
            (name @ ("pad" | "relu" | "abs" | "neg"), _) => {
                let sources = |pole: f64| match name {
                    "abs" | "relu" if pole < 0.0 => vec![],
                    "abs" => vec![pole, -pole],
                    "neg" => vec![-pole],
                    _ => vec![pole],
                };
                let all = needs
                    .iter()
                    .map(|need| need.with_poles(need.poles().flat_map(sources)))
                    .fold(Need::NONE, Need::and);
                all.within(all.size())
            }
            ("reduce" | "pool", _) if op.attrs.get::<&str>("kind").is_ok_and(|kind| ["max", "min"].contains(&kind)) => {
                all
            }
            ("reduce", [x]) if self.is_never_negative(x) => Need { rounded: f64::INFINITY, ..all.before_distortion() },
            ("reduce", [x]) => all.before_sum(x.ty().count() / result.ty().count().max(1), WEIGHTED_SUM),
            ("sqrt", _) => all.before_power(0.5),
            ("log" | "recip" | "rsqrt", _) => Need::POLE_AT_ZERO,
            ("exp" | "sigmoid" | "tanh" | "erf" | "softplus", _) => Need::FINITE,
            ("less" | "less_equal" | "forest" | "arg_sort", _) => Need::WHOLE_UNITS,
            ("gather" | "scatter", [x, indices, updates @ ..]) => {
                let need = match (op.attrs.optional("kind")?, updates) {
                    (Some("add"), [terms]) => {
                        all.before_sum(terms.shape()[op.attrs.get::<usize>("axis")?] + 1, WEIGHTED_SUM)
                    }
                    _ => all,
                };
                self.require(indices, None, Need::WHOLE_UNITS);
                updates.iter().chain([x]).for_each(|operand| self.require(operand, None, need));
                return Ok(());
            }
            ("matmul", _) => all.before_sum(1, WEIGHTED_SUM).before_power(2.0),
            _ => all.and(Need::FINITE).before_sum(1, WEIGHTED_SUM),
        };
        let varying = op.operands.iter().filter(|operand| !self.constants.contains_key(operand)).collect_vec();
        varying.into_iter().for_each(|operand| self.require(operand, None, need));
        Ok(())
    }

    /// One operand of an elementwise op of two.
    fn visit_operand(&mut self, op: &Op, side: usize, needs: &[Need]) -> Result<()> {
        let (x, other, name) = (&op.operands[side], &op.operands[1 - side], op.mnemonic());
        let (is_constant, constant) = (self.constants.contains_key(x), self.constants.get(other).cloned());
        let is_choice = self.made_by(x, &["when", "unless"]);
        let is_masked = self.made_by(other, &["less", "less_equal"]);
        let cannot_cancel = name == "add" && self.is_never_negative(x) && self.is_never_negative(other);
        let is_bias = [x, other].iter().any(|value| self.made_by(value, &LAYERS));
        let greatest = if is_bias { WEIGHTED_SUM } else { DIFFERENCE };
        let sign = if name == "sub" { -1.0 } else { 1.0 };
        let before = |need: Need, constant: Option<f64>| match (name, constant) {
            ("when" | "unless", _) if side == 0 => Need::FINITE,
            ("add" | "sub", _) if is_choice || is_masked => need,
            ("add" | "sub", _) if is_constant => need.before_sum(1, greatest),
            ("add" | "sub", Some(constant)) => {
                let shifted = match side {
                    0 => need.before_offset(sign * constant),
                    _ => need.before_offset(constant).before_factor(sign),
                };
                // A small offset cancels small values only.
                let is_small = constant.abs() <= greatest * need.unit / 2.0;
                let rounded = if is_small { need.rounded } else { need.rounded.min(greatest * need.unit) };
                Need { rounded, ..shifted }
            }
            ("add" | "sub", None) if cannot_cancel => need.within(need.size() / 2.0).before_distortion(),
            ("add" | "sub", None) => need.before_sum(2, greatest),
            ("mul", Some(constant)) => need.before_factor(constant),
            ("div", Some(constant)) if side == 0 => need.before_factor(constant.recip()),
            _ if is_constant => Need::NONE,
            ("mul", None) if !is_masked => need.within(need.size()).before_power(2.0),
            ("div", _) if side == 1 => Need::POLE_AT_ZERO,
            ("div", _) => need.before_distortion(),
            _ => need,
        };
        let (whole, values) = (op.result()?.shape(), constant.as_ref().map(Tensor::floats).transpose()?);
        if op.result()?.ty().count() > MAX_ELEMENTS {
            let each = values.map(|values| values.iter().map(|&value| before(needs[0], Some(value.into()))));
            let need = each.and_then(|each| each.reduce(Need::and)).unwrap_or_else(|| before(needs[0], None));
            self.require(x, None, need);
            return Ok(());
        }
        let [own, others] = [x, other].map(|value| shape::broadcast_strides(value.shape(), whole));
        for (&need, (at, from)) in needs.iter().zip(shape::offsets(whole, &own?).zip(shape::offsets(whole, &others?))) {
            self.require(x, Some(at), before(need, values.map(|values| values[from].into())));
        }
        Ok(())
    }

    fn visit_product(&mut self, x: &Value, weights: &Tensor, needs: &[Need]) -> Result<()> {
        let (depth, width) = (weights.shape()[0], weights.shape()[1].max(1));
        let column =
            |at: usize| needs.iter().copied().skip(at % needs.len()).step_by(width).fold(Need::NONE, Need::and);
        let sums = (0..width).map(|at| column(at).before_sum(depth, WEIGHTED_SUM)).collect_vec();
        for (at, row) in weights.floats()?.chunks(width).enumerate() {
            let need = strictest(&row.iter().zip(&sums).map(|(&by, sum)| sum.before_factor(by.into())).collect_vec());
            (at..x.ty().count().min(MAX_ELEMENTS).max(depth))
                .step_by(depth)
                .for_each(|at| self.require(x, Some(at), need));
        }
        Ok(())
    }

    /// A view of the operands' positions shows where each element comes from.
    fn visit_view(&mut self, op: &Op, needs: &[Need]) -> Result<()> {
        let elements = op.operands.iter().flat_map(|x| (0..x.ty().count()).map(move |at| (x, at))).collect_vec();
        let mut next = (0..).map(|position: u32| position as f32);
        let positions = |x: &Value| Tensor::from_floats(x.shape(), next.by_ref().take(x.ty().count()).collect());
        let positions: Vec<_> = op.operands.iter().map(positions).try_collect()?;
        for view in self.registry.get(&op.name)?.evaluate(&positions, &op.attrs)? {
            for (&position, &need) in view.floats()?.iter().zip(needs) {
                let (x, at) = elements[position as usize];
                self.require(x, Some(at), need);
            }
        }
        Ok(())
    }

    fn check_constants(&self, op: &Op, originals: &FxHashMap<u32, f64>) -> Result<()> {
        let known = op.operands.iter().filter_map(|x| Some((self.constants.get(x)?, self.needs.get(x)?)));
        for (tensor, needs) in known {
            for (&value, need) in tensor.floats()?.iter().zip(needs.iter().cycle()) {
                let is_large = |original: &&f64| (need.rounded..GREATEST_OFFSET).contains(&original.abs());
                if let Some(original) = originals.get(&value.to_bits()).filter(is_large) {
                    let value = f64::from(value);
                    let help = "take a common offset off the data and the model, or export the model in float32";
                    let fault = error!(
                        "the constant {original} would become {value} in float32, and a sum needs the lost digits"
                    );
                    return Err(fault.help(help));
                }
            }
        }
        Ok(())
    }
}
