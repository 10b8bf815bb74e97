//! The range of every tensor on the calibration events, and the type that follows from it.

use gaia_dialects::builtin::{self, RETURN};
use gaia_dialects::host::Runs;
use gaia_dialects::ir::{Elem, Op, Quant, Region, Registry, Tensor, Value, ValueMap};
use gaia_dialects::rows::Spool;
use gaia_dialects::{Result, attrs, error, nn};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::graph::Graph;
use super::links;
use super::outputs::Reference;
use super::precision::Precision;
use crate::sizes::Size;
use gaia_dialects::Interpreter;

/// The most values of one tensor that are kept to choose where to clip it.
const MAX_SAMPLES: usize = 1 << 17;
/// An output's step is at most this share of its smallest columns, which it then puts off by 3.6%.
const OUTPUT_STEP: f64 = 1.0 / 8.0;

/// Runs a body and shows some of its values.
pub(super) struct Probe {
    interpreter: Interpreter,
    arguments: Vec<Value>,
}

impl Probe {
    pub fn new(body: &Region, values: Vec<Value>, registry: &Registry) -> Result<Self> {
        let ops = body.body().iter().cloned().chain([Op::new(RETURN, values, attrs!(), Vec::new())]).collect();
        let function = builtin::function("probe", Region { args: body.args.clone(), ops });
        Ok(Self { interpreter: Interpreter::for_function(&function, registry)?, arguments: body.args.clone() })
    }

    /// As [`Self::run`], with no regard for earlier events.
    pub fn run_alone(&self, event: &[f32]) -> Result<Vec<Tensor>> {
        self.interpreter.restart();
        self.run(event)
    }

    /// `event` is in the units of the arguments.
    pub fn run(&self, event: &[f32]) -> Result<Vec<Tensor>> {
        let mut values = event.iter().copied();
        let input = |arg: &Value| Tensor::from_floats(arg.shape(), values.by_ref().take(arg.ty().count()).collect());
        self.interpreter.call(&self.arguments.iter().map(input).collect::<Result<Vec<_>>>()?)
    }
}

#[derive(Default)]
struct Observed {
    /// Of each element near a port. Elsewhere one stands for all.
    sizes: Vec<Size>,
    /// Only of the operands of matrix products.
    samples: Vec<f32>,
}

#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// If it is not each precision's own.
    pub headroom: Option<f64>,
    /// Whether the events say nothing of the real inputs.
    pub is_guess: bool,
}

pub(super) struct Calibration {
    policy: Policy,
    observed: ValueMap<Observed>,
    /// For each output, the size of its smallest group of columns.
    smallest: ValueMap<f64>,
}

impl Calibration {
    /// `inputs` has the units of the graph's arguments.
    pub fn new(graph: &Graph, events: &[&Spool], inputs: &Runs, policy: Policy, registry: &Registry) -> Result<Self> {
        let (body, mut observed) = (graph.body(), ValueMap::<Observed>::default());
        let mut references = body.yielded().iter().map(|output| Reference::new(output.ty().count())).collect_vec();
        let values = body.args.iter().chain(body.ops.iter().flat_map(|op| &op.results));
        let values = values.filter(|value| value.ty().elem() == Elem::F32 && !graph.constants.contains_key(value));
        let values = values.cloned().collect_vec();
        let probe = Probe::new(body, [&values, body.yielded()].concat(), registry)?;
        let near_ports: FxHashSet<_> = links::at_ports(graph).into_iter().flatten().collect();
        let count: usize = events.iter().map(|events| events.len()).sum();
        for (index, event) in events.iter().filter(|_| graph.is_calibrated()).flat_map(|it| it.rows()).enumerate() {
            let tensors = probe.run(&inputs.in_units(&event?))?;
            for (value, tensor) in values.iter().zip(&tensors) {
                let (observed, floats) = (observed.entry(value.clone()).or_default(), tensor.floats()?);
                let width = if near_ports.contains(value) { floats.len().max(1) } else { 1 };
                observed.sizes.resize(width, Size::default());
                for part in floats.chunks(width) {
                    observed.sizes.iter_mut().zip(part).for_each(|(size, &x)| size.add(x));
                }
                if graph.demand(value).symmetric {
                    let stride = (count * floats.len()).div_ceil(MAX_SAMPLES) | 1;
                    let picked = floats.iter().skip(stride - 1 - index * floats.len() % stride).step_by(stride);
                    observed.samples.extend(picked.filter(|x| x.is_finite()));
                }
            }
            for (reference, output) in references.iter_mut().zip(&tensors[values.len()..]) {
                reference.add(output.floats()?);
            }
        }
        let smallest = body.yielded().iter().cloned().zip(references.iter().map(Reference::smallest)).collect();
        Ok(Self { policy, observed, smallest })
    }

    /// Of each element of a value near a port. There are none if nothing is calibrated.
    pub fn sizes(&self, value: &Value) -> &[Size] {
        self.observed.get(value).map_or(&[], |observed| &observed.sizes)
    }

    pub fn headroom(&self, precision: Precision) -> f64 {
        self.policy.headroom.unwrap_or(precision.headroom())
    }

    /// What the widest type would cover of a value.
    pub fn reach(&self, value: &Value) -> f64 {
        Size::pooled(self.sizes(value)).peak() * self.headroom(Precision::Int32)
    }

    /// How far the steps of a forest's feature must reach. Beyond its greatest threshold, saturation changes nothing.
    pub fn feature_reach(&self, threshold: f64, magnitude: f64) -> f64 {
        if self.policy.is_guess || magnitude == 0.0 { threshold } else { threshold.min(magnitude) }
    }

    /// The type of a value at a precision, for what its readers need.
    pub fn quant(&self, graph: &Graph, value: &Value, precision: Precision) -> Result<Quant> {
        let (demand, end) = (graph.demand(value), graph.end(value));
        let range = Size::pooled(self.sizes(end)).range.map(|bound| f64::from(bound) * self.headroom(precision));
        let ([low, high], never_negative) = within_limits(range, graph.limits(end));
        let magnitude = high.max(-low);
        match (demand.threshold.map(f64::from), self.observed.get(end)) {
            (Some(_), _) if demand.computed => features(magnitude, precision),
            (Some(threshold), _) => features(self.feature_reach(threshold, magnitude), precision),
            (None, Some(observed)) if demand.symmetric && precision <= Precision::Int8 => {
                least_error(observed, magnitude, precision)
            }
            (None, _) if demand.symmetric || (graph.is_reloadable() && !never_negative) => {
                precision.symmetric(magnitude)
            }
            (None, _) => precision.covering([low, high], never_negative),
        }
    }

    /// The type, from `least` up, that holds all that a value can reach and leaves its usual values enough steps for
    /// the precision that was `asked`. The value is proven to stay within `magnitude`.
    pub fn unclipped(
        &self,
        graph: &Graph,
        value: &Value,
        magnitude: f64,
        [asked, least]: [Precision; 2],
    ) -> Result<(Quant, Precision)> {
        let end = graph.end(value);
        let (range, never_negative) = within_limits([-magnitude, magnitude], graph.limits(end));
        if graph.is_reloadable() {
            // The type must not rest on the weights, and only the widest holds whatever a layer can reach.
            let precision =
                if graph.limits(end).iter().all(|limit| limit.is_finite()) { least } else { Precision::Int32 };
            return Ok((precision.symmetric(range[1].max(-range[0]))?, precision));
        }
        let peak = Some(Size::pooled(self.sizes(end)).peak()).filter(|&peak| peak > 0.0);
        let usual = peak.map_or(f64::INFINITY, |peak| peak / asked.least_steps(!graph.demand(value).output));
        let smallest = self.smallest.get(end).copied().filter(|&size| size > 0.0 && asked > Precision::Int4);
        let step = smallest.map_or(usual, |size| usual.min(size * OUTPUT_STEP));
        // An image's samples are put in order for its port, which takes far longer on packed ones than on words.
        let is_image = value.shape().len() > 2 && graph.body().ops.iter().any(|op| op.name == nn::CONV);
        let is_slow = |precision| precision == Precision::Int16 && least < precision && is_image;
        for precision in least.and_wider().filter(|&precision| precision != Precision::Float32 && !is_slow(precision)) {
            // A wider type has no need of a zero point, which costs an addition.
            let quant = precision.covering(range, never_negative && precision == asked)?;
            if quant.step() <= if precision == Precision::Int32 { usual } else { step } {
                return Ok((quant, precision));
            }
        }
        Err(error!("it leads to an output, and can reach too far beyond its usual values for 32 bits"))
    }
}

/// A range held within some limits and widened to 0, and whether the limits rule out negative values.
fn within_limits([low, high]: [f64; 2], limits: [f32; 2]) -> ([f64; 2], bool) {
    let [least, greatest] = limits.map(f64::from);
    let held = |bound: f64| bound.max(least).min(greatest);
    ([held(low).min(0.0), held(high).max(0.0)], least >= 0.0)
}

/// The type of a forest's features. A scale that is a power of two sends counts and fixed-point numbers unchanged.
fn features(reach: f64, precision: Precision) -> Result<Quant> {
    let (greatest, reach) = (precision.greatest(), if reach > 0.0 { reach } else { 1.0 });
    let exponent = (reach / (greatest - 1) as f64).log2().ceil().max(-120.0);
    Quant::narrowest(exponent.exp2() as f32, 0, [-greatest - 1, greatest])
}

/// The symmetric type with the least squared error on the samples, which may clip the rarest of them.
fn least_error(observed: &Observed, magnitude: f64, precision: Precision) -> Result<Quant> {
    let candidates = (10..=20).rev().map(|twentieths| precision.symmetric(magnitude * f64::from(twentieths) / 20.0));
    let error = |quant: &Quant| {
        observed.samples.iter().map(|&x| f64::from(quant.decode(quant.encode(x)) - x).powi(2)).sum::<f64>()
    };
    let scored: Vec<_> = candidates.map_ok(|quant| (error(&quant), quant)).try_collect()?;
    scored.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(precision.symmetric(magnitude), |best| Ok(best.1))
}
