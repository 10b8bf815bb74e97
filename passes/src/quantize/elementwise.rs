//! The integer forms of the ops that have no weights.

use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{Attrs, Elem, Op, Quant, Tensor, Value};
use gaia_dialects::{Result, attrs, bail, ensure, error, nn, qnn};
use itertools::Itertools;

use super::convert::{Converter, Integers, Target, wide};
use super::graph::{Node, Role};
use super::precision::Precision;
use gaia_dialects::common_ops::border_value;

/// A constant term this much larger than all that it is added to would leave the rest no steps.
const SWAMPING_RATIO: f64 = 1024.0;
/// The same for a mask. The values beside its zeros are all that counts, and a softmax magnifies their error.
const MASK_RATIO: f64 = 4.0;
const UNROUNDED: &str = "the model does not quantise its result";

impl Converter<'_> {
    /// The same integers under another type, for a positive factor or a term of whole steps.
    pub(super) fn rescaled(&self, op: &Op, node: &Node) -> Option<Integers> {
        let (operand, number) = self.graph.with_scalar(op).filter(|_| op.dialect() == "nn" && !node.needs_floats)?;
        let x = self.held(operand).filter(|x| x.precision.is_none() || node.precision != Some(Precision::Float32))?;
        let steps = f64::from(number) / x.quant.step();
        let (scale, steps) = match op.mnemonic() {
            "mul" => (x.quant.scale() * number, 0.0),
            "div" if op.operands[0] == *operand => (x.quant.scale() / number, 0.0),
            "add" => (x.quant.scale(), -steps),
            "sub" if op.operands[0] == *operand => (x.quant.scale(), steps),
            _ => return None,
        };
        let zero_point = (steps.fract() == 0.0).then(|| x.quant.zero_point().saturating_add(steps as i64))?;
        Some(Integers { quant: Quant::new(x.quant.storage(), scale, zero_point, x.quant.bounds()).ok()?, ..x.clone() })
    }

    /// An operand in whatever integers it has.
    fn operand(&mut self, value: &Value, precision: Option<Precision>) -> Result<Integers> {
        self.held(value).cloned().map_or_else(|| self.read(value, precision), Ok)
    }

    pub(super) fn arithmetic(&mut self, op: &Op, node: &Node) -> Result<Integers> {
        let (result, precision) = (op.result()?, node.precision);
        match op.mnemonic() {
            "concat" => return self.concat(op, precision),
            "less" if let Some(truth) = self.threshold(op)? => return Ok(truth),
            _ if op.operands.len() == 2 && !matches!(node.role, Role::Clamp(_)) => return self.binary(op, precision),
            _ => {}
        }
        let source = self.graph.varying(op).first().copied().ok_or_else(|| error!("it has only constants"))?;
        let x = self.operand(source, precision)?;
        let target = match (node.role, op.mnemonic()) {
            (Role::Clamp(limits), _) => return self.clamp([source, result], &x, limits, precision),
            (_, "pad") => return self.pad(op, x, precision),
            (_, "pool" | "reduce") => {
                let typed = self.typed(&x)?;
                let value = self.builder.value(format!("qnn.{}", op.mnemonic()), &[typed], op.attrs.clone())?;
                let precision = if node.role == Role::Pick { x.precision } else { x.precision.and(precision) };
                return Ok(Integers { quant: qnn::quant_of(value.ty())?, value, precision });
            }
            (_, "neg" | "abs") => self.target_or_wide(result, precision, x.quant.magnitude())?,
            // The others are a sigmoid, a tanh and a softmax.
            _ => self.target(result, precision, 1.0)?.ok_or_else(|| error!("{UNROUNDED}"))?,
        };
        if let Some(softmax) = nn::Softmax::of(op) {
            let limit = qnn::MAX_SOFTMAX_LENGTH;
            ensure!(result.shape()[softmax.axis()?] <= limit, "an integer softmax takes at most {limit} values");
        }
        let typed = self.typed(&x)?;
        self.op(&format!("qnn.{}", op.mnemonic()), &[typed], op.attrs.clone(), target)
    }

    /// Rounding keeps order, so a clamp only narrows the bounds of a type.
    fn clamp(
        &mut self,
        [source, result]: [&Value; 2],
        x: &Integers,
        limits: [f32; 2],
        asked: Option<Precision>,
    ) -> Result<Integers> {
        let finite = || limits.into_iter().filter(|limit| limit.is_finite());
        let exact = finite().all(|limit| x.quant.decode(x.quant.format().encode(limit)) == limit);
        let magnitude = finite().fold(x.quant.magnitude(), |most, limit| most.max(limit.abs().into()));
        let [low, high] = x.quant.bounds().map(|bound| x.quant.decode(bound));
        let overlaps = limits[0] <= high && limits[1] >= low;
        let is_last = self.graph.demand(result).is_unclipped() && x.precision.is_some() && overlaps;
        let (quant, precision) = match self.target(result, asked, magnitude)? {
            // Its type has all the range that there is, and was made for this result.
            Some((_, Some(_))) if is_last && self.graph.end(source) == self.graph.end(result) => (x.quant, x.precision),
            Some((_, Some(_))) if x.precision.is_none() && exact => (x.quant, None),
            Some(target) => target,
            None if exact => (x.quant, x.precision),
            None => wide(magnitude)?,
        };
        // Values that are in the result's steps already keep the bounds that earlier clamps gave them.
        let is_within = x.quant.format() == quant.format() && super::convert::fits(x.quant, quant);
        let quant = if is_within && overlaps { x.quant } else { quant };
        self.requantize(x, (quant.with_bounds(limits.map(|limit| quant.encode(limit)))?, precision))
    }

    fn pad(&mut self, op: &Op, x: Integers, precision: Option<Precision>) -> Result<Integers> {
        let (value, result) = (op.attrs.get::<f32>("value")?, op.result()?);
        ensure!(value.is_finite(), "its border is not finite");
        let x = if x.quant.decode(x.quant.encode(value)) == value {
            x
        } else {
            let target = self.target_or_wide(result, precision, x.quant.magnitude().max(value.abs().into()))?;
            self.requantize(&x, target)?
        };
        let mut attrs = op.attrs.clone();
        attrs.set("value", border_value(x.quant.encode(value)));
        let typed = self.typed(&x)?;
        Ok(Integers { value: self.builder.value(nn::PAD, &[typed], attrs)?, ..x })
    }

    fn concat(&mut self, op: &Op, precision: Option<Precision>) -> Result<Integers> {
        let held = op.operands.iter().map(|part| self.held(part).map(|x| (x.quant, x.precision))).collect_vec();
        let target = match held.iter().all_equal_value() {
            Ok(&Some(shared)) => shared,
            _ => {
                let magnitudes: Vec<_> = op.operands.iter().map(|part| self.magnitude(part)).try_collect()?;
                self.target_or_wide(op.result()?, precision, magnitudes.into_iter().fold(0.0, f64::max))?
            }
        };
        let mut parts = Vec::new();
        for part in &op.operands {
            let integers = self.convert_to(part, target)?;
            parts.push(self.typed(&integers)?);
        }
        let value = self.builder.value(op.name.clone(), &parts, op.attrs.clone())?;
        Ok(Integers { value, quant: target.0, precision: target.1 })
    }

    /// The greatest absolute value of a constant or of some integers, or the most that a float is expected to reach.
    pub(super) fn magnitude(&self, value: &Value) -> Result<f64> {
        match self.graph.constants.get(value) {
            Some(tensor) => greatest(tensor),
            None => Ok(self.held(value).map_or_else(|| self.calibration.reach(value), |x| x.quant.magnitude())),
        }
    }

    /// A constant as an operand of an elementwise op, with the attribute that gives its step.
    pub(super) fn fixed_constant(&mut self, tensor: &Tensor) -> Result<(Value, Attrs)> {
        let step = wide(greatest(tensor)?)?.0.scale() / 2.0;
        let quant = Quant::full(Elem::I32, step, 0)?;
        let integers = tensor.floats()?.iter().map(|&x| quant.encode(x)).collect();
        Ok((self.constant(Tensor::from_ints(tensor.shape(), Elem::I32, integers)?)?, attrs! { scale = step }))
    }

    /// A comparison of the model's own integers with a constant, which becomes the integer that decides alike.
    fn threshold(&mut self, op: &Op) -> Result<Option<Integers>> {
        let mut operands = op.operands.iter().enumerate();
        let Some((at, cuts)) = operands.find_map(|(at, cuts)| Some((at, self.graph.constants.get(cuts)?))) else {
            return Ok(None);
        };
        let Some(x) = self.held(&op.operands[1 - at]).filter(|x| x.precision.is_none()).cloned() else {
            return Ok(None);
        };
        let ([least, most], is_first) = (x.quant.bounds(), at == 0);
        let integer = |&cut: &f32| {
            let is_below = |value: f32| if is_first { cut.is_nan() || value <= cut } else { value < cut };
            let (mut low, mut high) = (least - 1, most + 1);
            while high - low > 1 {
                let middle = low.midpoint(high);
                if is_below(x.quant.decode(middle)) { low = middle } else { high = middle }
            }
            (if is_first { low } else { high } - x.quant.zero_point()).clamp(i32::MIN.into(), i32::MAX.into())
        };
        let cuts = Tensor::from_ints(cuts.shape(), Elem::I32, cuts.floats()?.iter().map(integer).collect())?;
        let mut operands = vec![self.typed(&x)?];
        operands.insert(at, self.constant(cuts)?);
        self.op("qnn.less", &operands, attrs! { scale = x.quant.scale() }, (Quant::narrowest(1.0, 0, [0, 1])?, None))
            .map(Some)
    }

    fn binary(&mut self, op: &Op, precision: Option<Precision>) -> Result<Integers> {
        let (mut operands, mut magnitudes, mut attrs) = (Vec::new(), Vec::new(), attrs!());
        let (graph, mut constant, mut is_mask, mut trained) = (self.graph, None, false, true);
        for operand in &op.operands {
            if let Some(tensor) = graph.constants.get(operand) {
                let value;
                (value, attrs) = self.fixed_constant(tensor)?;
                constant = Some(greatest(tensor)?);
                is_mask = precision.is_some() && tensor.floats()?.contains(&0.0);
                operands.push(value);
                magnitudes.extend(constant);
            } else {
                let x = self.operand(operand, precision)?;
                trained &= x.precision.is_none();
                operands.push(self.typed(&x)?);
                magnitudes.push(x.quant.magnitude());
            }
        }
        let (result, [a, b]) = (op.result()?, [magnitudes[0], magnitudes[1]]);
        let ratio = if is_mask { MASK_RATIO } else { SWAMPING_RATIO };
        let target: Target = match op.mnemonic() {
            "less" if trained => (Quant::narrowest(1.0, 0, [0, 1])?, None),
            "less" => bail!("labels and decisions must stay exact"),
            "mul" if constant.is_some() => self.target_or_wide(result, precision, a * b)?,
            // The bounds of repeated products soon lie too far beyond their values.
            "mul" => self.target(result, precision, a * b)?.ok_or_else(|| error!("{UNROUNDED}"))?,
            _ if constant.is_some_and(|constant| constant > ratio * a.min(b)) => {
                bail!("its constant is so large that the other operand would be lost")
            }
            "max" | "min" => self.target_or_wide(result, precision, a.max(b))?,
            _ => self.target_or_wide(result, precision, a + b)?,
        };
        self.op(&format!("qnn.{}", op.mnemonic()), &operands, attrs, target)
    }

    /// A forest on the stored integers. `x <= t` holds for the same of them as `x <= floor(t)`.
    pub(super) fn forest(&mut self, op: &Op, x: &Integers) -> Result<Value> {
        let forest = Forest::from_attrs(&op.attrs)?.map_branches(|mut branch| {
            let steps = (f64::from(branch.test.threshold) / x.quant.step()).floor() + x.quant.zero_point() as f64;
            let nearest = steps as f32;
            branch.test.threshold = if f64::from(nearest) > steps { nearest.next_down() } else { nearest };
            branch
        })?;
        let plain = Integers { quant: Quant::new(x.quant.storage(), 1.0, 0, x.quant.bounds())?, ..x.clone() };
        let typed = self.typed(&plain)?;
        let features = self.builder.op(qnn::DEQUANTIZE, &[typed], attrs!())?;
        self.builder.value(nn::FOREST, &features, forest.attrs()?)
    }
}

pub(super) fn greatest(constant: &Tensor) -> Result<f64> {
    let values = constant.floats()?;
    ensure!(values.iter().all(|value| value.is_finite()), "it has a constant that is not finite");
    Ok(values.iter().fold(0.0, |most, value| f64::from(value.abs()).max(most)))
}
