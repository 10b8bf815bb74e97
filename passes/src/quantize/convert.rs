//! The sweep that rebuilds a body, and the conversions between floats and integers that it needs on the way.

use gaia_dialects::builtin::{INPUT_NAMES, INPUT_TYPES, RETURN};
use gaia_dialects::ir::{Attrs, Builder, Elem, Location, Op, Quant, Region, Registry, Tensor, Value, ValueMap};
use gaia_dialects::{Result, attrs, bail, ensure, error, nn, qnn};
use rustc_hash::FxHashSet;

use super::calibrate::Calibration;
use super::graph::{Graph, Node, Role};
use super::precision::Precision;

/// The steps on each side of 0 of a result that the model does not round.
const WIDE_STEPS: i64 = 1 << 29;
/// The parts of a step to which a function is worked out, where the model rounds its result.
const FINE_STEPS: i64 = 1 << 12;

/// The integers that stand for a value of the float graph.
#[derive(Clone)]
pub(super) struct Integers {
    pub value: Value,
    /// What they mean. It differs from the type of `value` after a change of scale or zero point that costs nothing.
    pub quant: Quant,
    /// The precision that was asked for. Without one, they are the model's own.
    pub precision: Option<Precision>,
}

impl Integers {
    fn is_within(&self, precision: Precision) -> bool {
        let [low, high] = self.quant.bounds();
        (high - low) >> precision.bits() == 0
    }
}

/// An input or an op, for the accuracy report.
pub(super) struct Record {
    pub location: Location,
    /// In the float graph.
    pub result: Value,
    pub precision: Precision,
    pub weights_lost_share: f64,
    pub float_reason: Option<String>,
}

pub(super) struct Converted {
    /// With dead code.
    pub body: Region,
    pub records: Vec<Record>,
    /// By the values of the float graph.
    pub integers: ValueMap<Integers>,
    /// The floats that are rounded with a calibrated scale.
    pub calibrated: Vec<Value>,
    pub floats: ValueMap<Value>,
}

pub(super) struct Converter<'g> {
    pub graph: &'g Graph,
    pub calibration: &'g Calibration,
    pub builder: Builder<'g>,
    integers: ValueMap<Integers>,
    floats: ValueMap<Value>,
    /// The values that come from a forest's scores.
    scores: FxHashSet<Value>,
    records: Vec<Record>,
    calibrated: Vec<Value>,
    /// Of the op at hand.
    pub weights_lost_share: f64,
}

impl<'g> Converter<'g> {
    pub fn run(graph: &'g Graph, calibration: &'g Calibration, registry: &'g Registry) -> Result<Converted> {
        let (body, builder, (integers, floats, scores, records, calibrated)) =
            (graph.body(), Builder::new(registry), Default::default());
        let mut converter = Self {
            graph,
            calibration,
            builder,
            integers,
            floats,
            scores,
            records,
            calibrated,
            weights_lost_share: 0.0,
        };
        let names: Vec<String> = graph.function.attrs.optional(INPUT_NAMES)?.unwrap_or_default();
        let types: Vec<&str> = graph.function.attrs.optional(INPUT_TYPES)?.unwrap_or_default();
        for (index, arg) in body.args.iter().enumerate() {
            let bytes =
                [("int8", Elem::I8), ("uint8", Elem::U8)].into_iter().find(|it| types.get(index) == Some(&it.0));
            let own = bytes.filter(|_| graph.is_trained()).map(|(_, elem)| Quant::full(elem, 1.0, 0)).transpose()?;
            converter.input(arg, names.get(index).unwrap_or(&format!("input {index}")), own, graph.formats[index])?;
        }
        for (op, node) in body.body().iter().zip(&graph.nodes) {
            converter.builder.location = op.location.clone();
            converter.convert(op, node).map_err(|error| error.at(&op.location))?;
        }
        let outputs = body.yielded().iter().zip(&graph.formats[body.args.len()..]);
        let outputs = outputs.map(|(output, &format)| converter.output(output, format)).collect::<Result<_>>()?;
        let Self { builder, records, integers, floats, calibrated, .. } = converter;
        Ok(Converted {
            body: builder.finish(body.args.clone(), RETURN, outputs),
            records,
            integers,
            calibrated,
            floats,
        })
    }

    /// An input is sent as integers if all its readers take those, if the model declares its `own` type, or if the user
    /// has `fixed` one.
    fn input(&mut self, arg: &Value, name: &str, own: Option<Quant>, fixed: Option<Quant>) -> Result<()> {
        self.floats.insert(arg.clone(), arg.clone());
        self.builder.location = Location::named(name);
        let demand = self.graph.demand(arg);
        let asked = demand.exact.or(demand.loose).filter(|_| !demand.float && !demand.output);
        let (quant, precision) = match (own.or(self.graph.quantizer(arg).map(|(quant, _)| quant)), asked) {
            _ if let Some(quant) = fixed => (quant, Some(Precision::of_storage(quant.storage()))),
            (Some(quant), _) => (quant, None),
            (None, Some(precision)) => (self.calibration.quant(self.graph, arg, precision)?, asked),
            (None, None) => return Ok(()),
        };
        let integers = self.op(qnn::QUANTIZE, std::slice::from_ref(arg), attrs!(), (quant, precision))?;
        self.record(arg, precision.unwrap_or(Precision::of_storage(quant.storage())), None);
        self.floats.remove(arg);
        self.calibrated.extend(precision.filter(|_| self.graph.is_calibrated()).map(|_| arg.clone()));
        self.integers.insert(arg.clone(), integers);
        Ok(())
    }

    fn output(&mut self, value: &Value, fixed: Option<Quant>) -> Result<Value> {
        if let Some(quant) = fixed {
            let rounded = self.convert_to(value, (quant, None))?;
            let typed = self.typed(&rounded)?;
            return self.builder.value(qnn::DEQUANTIZE, &[typed], attrs!());
        }
        let Some(mut x) = self.integers.get(value).cloned() else { return self.float(value) };
        // A sum is held in 32 bits, which its port may not need.
        let wide = x.precision.filter(|&precision| !x.is_within(precision));
        let narrower =
            wide.and_then(|own| self.calibration.unclipped(self.graph, value, x.quant.magnitude(), [own; 2]).ok());
        if let Some((quant, precision)) = narrower.filter(|&(_, precision)| !x.is_within(precision)) {
            x = self.requantize(&x, (quant, Some(precision)))?;
        }
        let typed = self.typed(&x)?;
        self.builder.value(qnn::DEQUANTIZE, &[typed], attrs!())
    }

    fn record(&mut self, result: &Value, precision: Precision, float_reason: Option<String>) {
        let (location, weights_lost_share) =
            (self.builder.location.clone(), std::mem::take(&mut self.weights_lost_share));
        self.records.push(Record { location, result: result.clone(), precision, weights_lost_share, float_reason });
    }

    fn convert(&mut self, op: &Op, node: &Node) -> Result<()> {
        let after_forest = op.operands.iter().any(|operand| self.scores.contains(operand));
        if after_forest || node.role == Role::Forest {
            self.scores.extend(op.results.iter().cloned());
        }
        let first = op.operands.first().and_then(|operand| self.integers.get(operand)).cloned();
        let integers = match (node.role, first) {
            (Role::Constant, _) | (Role::View, None) => return self.keep(op),
            (Role::View, Some(x)) => {
                Integers { value: self.builder.value(op.name.clone(), &[x.value], op.attrs.clone())?, ..x }
            }
            _ if op.name == nn::RECURRENCE => return self.recurrence(op, node),
            (Role::Quantizer, x) => self.round(op, x)?,
            (Role::Forest, Some(x)) if node.precision != Some(Precision::Float32) => {
                let scores = self.forest(op, &x)?;
                self.floats.insert(op.result()?.clone(), scores);
                self.record(op.result()?, x.precision.unwrap_or(Precision::of_storage(x.quant.storage())), None);
                return Ok(());
            }
            _ => match self.rescaled(op, node) {
                Some(integers) => integers,
                None => return self.compute(op, node, after_forest),
            },
        };
        self.integers.insert(op.result()?.clone(), integers);
        Ok(())
    }

    /// Gives an op its integer form, or keeps it and records why.
    fn compute(&mut self, op: &Op, node: &Node, after_forest: bool) -> Result<()> {
        let before = self.builder.ops.len();
        match self.integer_form(op, node, after_forest) {
            Ok(integers) => {
                let read = self.graph.varying(op).into_iter().filter_map(|operand| self.integers.get(operand));
                let own = read.map(|x| Precision::of_storage(x.quant.storage())).max().unwrap_or(Precision::Int32);
                let is_trained = integers.precision.is_none();
                if self.builder.ops.len() > before && !(is_trained && matches!(node.role, Role::Clamp(_))) {
                    self.record(op.result()?, node.precision.unwrap_or(own), None);
                }
                self.integers.insert(op.result()?.clone(), integers);
            }
            Err(reason) => {
                self.weights_lost_share = 0.0;
                self.keep(op)?;
                let float = op.results.iter().find(|result| result.ty().elem() == Elem::F32);
                float.into_iter().for_each(|result| self.record(result, Precision::Float32, Some(reason.message())));
            }
        }
        Ok(())
    }

    /// A recurrence takes and gives floats, whatever its weights are.
    fn recurrence(&mut self, op: &Op, node: &Node) -> Result<()> {
        let (mut op, result) = (op.clone(), &op.results[0]);
        let reason = match self.recurrent_weights(&op, node) {
            Ok((weights, product)) => {
                let weights = self.constant(weights)?;
                (op.operands[1], op.attrs) = (weights, product.write(op.attrs));
                self.calibrated.push(result.clone());
                None
            }
            Err(reason) => Some(reason.message()),
        };
        self.keep(&op)?;
        self.record(result, node.precision.filter(|_| reason.is_none()).unwrap_or(Precision::Float32), reason);
        Ok(())
    }

    /// An error is the reason why the op stays in float.
    fn integer_form(&mut self, op: &Op, node: &Node, after_forest: bool) -> Result<Integers> {
        let operands = self.graph.varying(op);
        let mut held = operands.iter().map(|operand| self.integers.get(operand));
        match node.precision {
            Some(Precision::Float32) => bail!("float32 was asked for"),
            _ if node.needs_floats => bail!("a comparison or a rounding rests on its last bit"),
            None if !self.graph.is_trained() => bail!("no integer precision was asked for"),
            _ if node.role == Role::FloatOnly => bail!("{} has no integer form", op.mnemonic()),
            None => {
                let trained = held.clone().all(|x| x.is_some_and(|x| x.precision.is_none()));
                ensure!(trained, "the model does not quantise its input");
                let is_full = operands.len() == 2 && held.flatten().any(|x| x.quant.steps() > WIDE_STEPS);
                ensure!(!is_full || op.mnemonic() != "less", "bringing its operands to one scale would lose a bit");
            }
            _ if node.role == Role::Forest => bail!("its features are computed in float"),
            _ if self.graph.is_reloadable() && rests_on_scales(op, node) => {
                bail!("its code would depend on the scales, which --reloadable leaves open")
            }
            _ if node.named => {}
            _ if node.is_delicate => bail!("it leads to a divisor, a root or a logarithm, whose small values count"),
            _ if after_forest => bail!("it works on the scores of a forest, which are floats"),
            _ if node.role == Role::Product => {}
            _ => {
                ensure!(held.all(|x| x.is_some()), "its input is a float, and converting would cost more than it saves")
            }
        }
        match op.mnemonic() {
            "dense" | "conv" => self.layer(op, node.precision),
            "matmul" => self.matmul(op, node.precision),
            _ => self.arithmetic(op, node),
        }
    }

    /// The op as it is, on floats.
    fn keep(&mut self, op: &Op) -> Result<()> {
        let (mut outside, mut mapping) = (Vec::new(), ValueMap::default());
        op.walk(&mut |nested| outside.extend(&nested.operands));
        for operand in outside {
            if self.floats.contains_key(operand) || self.integers.contains_key(operand) {
                mapping.insert(operand.clone(), self.float(operand)?);
            }
        }
        let results = self.builder.push(op.duplicate(&mut mapping));
        self.floats.extend(op.results.iter().cloned().zip(results));
        Ok(())
    }

    /// A trained quantiser. Its result stands for the integers themselves.
    fn round(&mut self, op: &Op, x: Option<Integers>) -> Result<Integers> {
        let quant = qnn::stated_type(&op.attrs)?;
        let rounded = match x {
            Some(x) if fits(x.quant, quant) && x.quant.storage().bytes() <= quant.storage().bytes() => x,
            Some(x) => self.requantize(&x, (reachable(quant, x.quant.magnitude()), None))?,
            None => self.convert_to(&op.operands[0], (quant, None))?,
        };
        let plain = Quant::new(rounded.quant.storage(), 1.0, 0, rounded.quant.bounds())?;
        Ok(Integers { value: rounded.value, quant: plain, precision: None })
    }

    pub fn held(&self, value: &Value) -> Option<&Integers> {
        self.integers.get(value)
    }

    fn float(&mut self, value: &Value) -> Result<Value> {
        if let Some(float) = self.floats.get(value) {
            return Ok(float.clone());
        }
        let integers = self.integers.get(value).cloned().ok_or_else(|| error!("a value is not defined"))?;
        let typed = self.typed(&integers)?;
        let float = self.builder.value(qnn::DEQUANTIZE, &[typed], attrs!())?;
        self.floats.insert(value.clone(), float.clone());
        Ok(float)
    }

    /// The integers as a value of the type that they mean.
    pub fn typed(&mut self, x: &Integers) -> Result<Value> {
        if x.value.ty().elem() == Elem::Quant(x.quant) {
            return Ok(x.value.clone());
        }
        self.builder.value(qnn::CAST, std::slice::from_ref(&x.value), qnn::with_type(attrs!(), x.quant))
    }

    /// Adds an op that has the attribute `type`.
    pub fn op(&mut self, name: &str, operands: &[Value], attrs: Attrs, (quant, precision): Target) -> Result<Integers> {
        if let Some(wider) = precision.is_none().then(|| close_type(name, operands, quant)).flatten() {
            let rounded = self.builder.value(name.to_owned(), operands, qnn::with_type(attrs, wider))?;
            let value = self.builder.value(qnn::REQUANTIZE, &[rounded], qnn::with_type(attrs!(), quant))?;
            return Ok(Integers { value, quant, precision });
        }
        let value = self.builder.value(name.to_owned(), operands, qnn::with_type(attrs, quant))?;
        Ok(Integers { value, quant, precision })
    }

    pub fn constant(&mut self, tensor: Tensor) -> Result<Value> {
        self.builder.value(nn::CONSTANT, &[], attrs! { value = tensor })
    }

    pub fn requantize(&mut self, x: &Integers, (quant, precision): Target) -> Result<Integers> {
        if x.quant.storage() == quant.storage() && fits(x.quant, quant) {
            return Ok(Integers { value: x.value.clone(), quant, precision });
        }
        let typed = self.typed(x)?;
        if self.graph.is_reloadable() && x.quant.scale() != quant.scale() {
            // The ratio of two scales would set a shift. In float it is only a number.
            let float = self.builder.value(qnn::DEQUANTIZE, &[typed], attrs!())?;
            return self.op(qnn::QUANTIZE, &[float], attrs!(), (quant, precision));
        }
        self.op(qnn::REQUANTIZE, &[typed], attrs!(), (quant, precision))
    }

    /// Any value of the float graph, in a given type.
    pub fn convert_to(&mut self, value: &Value, (quant, precision): Target) -> Result<Integers> {
        if let Some(tensor) = self.graph.constants.get(value) {
            let integers = tensor.floats()?.iter().map(|&x| quant.encode(x)).collect();
            let value = self.constant(Tensor::from_ints(tensor.shape(), quant.storage(), integers)?)?;
            return Ok(Integers { value, quant, precision });
        }
        match self.integers.get(value).cloned() {
            Some(x) => self.requantize(&x, (quant, precision)),
            None => {
                let float = self.float(value)?;
                self.calibrated.extend(precision.map(|_| value.clone()));
                let mut attrs = attrs!();
                if precision.is_none() {
                    attrs.set(qnn::TRAINED, true);
                }
                self.op(qnn::QUANTIZE, &[float], attrs, (quant, precision))
            }
        }
    }

    /// A value as integers no wider than a precision, unless they are the model's own.
    pub fn read(&mut self, value: &Value, precision: Option<Precision>) -> Result<Integers> {
        match (self.integers.get(value), precision) {
            (Some(x), Some(precision)) if x.precision.is_none() || x.is_within(precision) => Ok(x.clone()),
            (_, Some(asked)) => self.convert_to(value, (self.calibration.quant(self.graph, value, asked)?, precision)),
            (x, None) => x.cloned().ok_or_else(|| error!("the model does not quantise its input")),
        }
    }

    /// The type that a result is made in: that of the model's next quantiser, else a calibrated one. The result is
    /// proven to stay within `magnitude`, all of which it keeps on the way to an output.
    pub fn target(&self, result: &Value, precision: Option<Precision>, magnitude: f64) -> Result<Option<Target>> {
        if let Some((quant, _)) = self.graph.quantizer(result) {
            // A clamp on the way could raise the result beyond its magnitude.
            let is_direct = self.graph.end(result) == result;
            return Ok(Some((if is_direct { reachable(quant, magnitude) } else { quant }, None)));
        }
        let (Some(own), demand) = (precision, self.graph.demand(result)) else { return Ok(None) };
        let precision = match demand.exact {
            Some(exact) if demand.output || demand.float => exact.max(own),
            Some(exact) => exact,
            None if demand.output => own,
            // Rounding to 8 bits would gain nothing where no product follows.
            None => own.max(Precision::Int16),
        };
        let (quant, precision) = match demand.is_unclipped() {
            true => self.calibration.unclipped(self.graph, result, magnitude, [own, precision])?,
            false => (self.calibration.quant(self.graph, result, precision)?, precision),
        };
        Ok(Some((quant, Some(precision))))
    }

    /// As [`Self::target`], else a wide type.
    pub fn target_or_wide(&self, result: &Value, precision: Option<Precision>, magnitude: f64) -> Result<Target> {
        self.target(result, precision, magnitude)?.map_or_else(|| wide(magnitude), Ok)
    }
}

/// The type in which to make a result that the model itself rounds to 8 bits. Made directly, it would keep too few bits
/// on the way, and about one value in 200 would round the other way.
fn close_type(name: &str, operands: &[Value], to: Quant) -> Option<Quant> {
    let has_wide = operands.iter().any(|operand| operand.ty().elem().storage().bytes() > 1);
    match name {
        _ if to.storage().bytes() > 1 => None,
        qnn::QUANTIZE | qnn::DENSE | qnn::CONV | "qnn.less" => None,
        // These take as many terms as their step needs.
        qnn::SOFTMAX | "qnn.sigmoid" | "qnn.tanh" => {
            let bounds = to.bounds().map(|bound| (bound - to.zero_point()) * FINE_STEPS);
            Quant::new(Elem::I32, to.scale() / FINE_STEPS as f32, 0, bounds).ok()
        }
        _ if has_wide || [qnn::MATMUL, "qnn.mul"].contains(&name) => {
            Quant::new(Elem::I16, to.scale(), to.zero_point(), to.bounds()).ok()
        }
        _ => None,
    }
}

/// Whether an op's integer form has shifts and bounds that follow from the scales.
fn rests_on_scales(op: &Op, node: &Node) -> bool {
    !matches!(node.role, Role::Clamp(_))
        && !["dense", "conv", "pool", "reduce", "pad", "concat"].contains(&op.mnemonic())
}

/// A type, and the precision that was asked of it.
pub(super) type Target = (Quant, Option<Precision>);

/// The type that holds a result of at most this magnitude to within 2^-29 of that.
pub(super) fn wide(magnitude: f64) -> Result<Target> {
    let exponent = (magnitude / WIDE_STEPS as f64).log2().ceil().max(-120.0);
    Ok((Quant::new(Elem::I32, exponent.exp2() as f32, 0, [-WIDE_STEPS, WIDE_STEPS])?, None))
}

/// A quantiser of words, such as one that clips nothing, in the narrowest type that holds values of this magnitude.
fn reachable(quant: Quant, magnitude: f64) -> Quant {
    let (steps, [low, high]) = ((magnitude / quant.step()).ceil() as i64, quant.bounds());
    let bounds = [-steps, steps].map(|end| end.saturating_add(quant.zero_point()).clamp(low, high));
    let narrower = Quant::narrowest(quant.scale(), quant.zero_point(), bounds).ok();
    narrower.filter(|_| quant.storage() == Elem::I32).unwrap_or(quant)
}

/// Whether every integer of one type means the same in another.
pub(super) fn fits(inner: Quant, outer: Quant) -> bool {
    let within = outer.bounds()[0] <= inner.bounds()[0] && inner.bounds()[1] <= outer.bounds()[1];
    within && inner.scale() == outer.scale() && inner.zero_point() == outer.zero_point()
}
