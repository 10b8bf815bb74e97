//! The range of every tensor on the calibration events, and the type that follows from it.

use std::path::PathBuf;

use gaia_dialects::builtin::{self, RETURN};
use gaia_dialects::ir::{
    Diagnostic, Elem, Interpreter, Op, Quant, Region, Registry, Severity, Tensor, Value, ValueMap, element_count,
};
use gaia_dialects::rows::{Columns, Reader, Rows};
use gaia_dialects::{Result, attrs, error};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::graph::{Graph, Role};
use super::precision::Precision;
use crate::{Context, Options};

/// The most events of a file that are read, and the most values in them.
const MAX_EVENTS: usize = 1 << 16;
const MAX_VALUES: usize = 1 << 26;
/// Without data there are up to this many random events, and fewer if they have more values than the budget.
const RANDOM_EVENTS: usize = 256;
const RANDOM_VALUES: usize = 1 << 18;
/// The most values of one tensor that are kept to choose where to clip it.
const MAX_SAMPLES: usize = 1 << 17;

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

    pub fn run(&self, event: &[f32]) -> Result<Vec<Tensor>> {
        let mut values = event.iter().copied();
        let input = |arg: &Value| Tensor::from_floats(arg.shape(), values.by_ref().take(arg.ty().count()).collect());
        self.interpreter.call(&self.arguments.iter().map(input).collect::<Result<Vec<_>>>()?)
    }
}

/// The finite values that a tensor took, and 0.
#[derive(Default)]
struct Observed {
    range: [f32; 2],
    /// Only of the operands of matrix products.
    samples: Vec<f32>,
}

pub(super) struct Calibration {
    pub events: Rows,
    from_file: bool,
    observed: ValueMap<Observed>,
}

impl Calibration {
    pub fn new(graph: &Graph, options: &Options, context: &mut Context) -> Result<Self> {
        let columns = Columns::of_model(&graph.function)?;
        let file = read_events(&columns, options, context)?;
        let from_file = file.is_some();
        let events = file.map_or_else(|| normal_events(columns.width()), Ok)?;
        let mut calibration = Self { events, from_file, observed: ValueMap::default() };
        let asked = graph.nodes.iter().filter(|node| node.precision.is_some_and(|given| given != Precision::Float32));
        let roles = asked.map(|node| node.role).collect_vec();
        if !roles.is_empty() {
            context.diagnostics.extend(calibration.warnings(&roles));
            calibration.observe(graph, context.registry)?;
        }
        Ok(calibration)
    }

    fn warnings(&self, roles: &[Role]) -> Vec<Diagnostic> {
        let warning = |message: &str, help: &str| Diagnostic {
            help: Some(help.to_owned()),
            ..Diagnostic::new(Severity::Warning, message)
        };
        let unscaled = if roles.contains(&Role::Forest) {
            "there is no calibration data, so the scale of a forest's features comes from its thresholds alone"
        } else {
            "there is no calibration data, so scales assume inputs of mean 0 and deviation 1; larger inputs will clip"
        };
        let unscaled = (!self.from_file).then(|| warning(unscaled, "give typical events with --calibration-data"));
        let missing = self.events.iter().flatten().any(|value| value.is_nan()).then(|| {
            let message = "the calibration data has missing values, which an integer input sends as 0";
            warning(message, "use float32 if the model tells them from 0")
        });
        unscaled.into_iter().chain(missing).collect()
    }

    fn observe(&mut self, graph: &Graph, registry: &Registry) -> Result<()> {
        let body = graph.body();
        let values = body.args.iter().chain(body.ops.iter().flat_map(|op| &op.results));
        let values = values.filter(|value| value.ty().elem() == Elem::F32 && !graph.constants.contains_key(value));
        let values = values.cloned().collect_vec();
        let probe = Probe::new(body, values.clone(), registry)?;
        for (index, event) in self.events.iter().enumerate() {
            for (value, tensor) in values.iter().zip(probe.run(event)?) {
                let observed = self.observed.entry(value.clone()).or_default();
                let finite = tensor.floats()?.iter().copied().filter(|x| x.is_finite());
                observed.range = finite.clone().fold(observed.range, |[low, high], x| [low.min(x), high.max(x)]);
                if graph.demand(value).symmetric {
                    let stride = (self.events.len() * tensor.count()).div_ceil(MAX_SAMPLES) | 1;
                    observed.samples.extend(finite.skip(index % stride).step_by(stride));
                }
            }
        }
        Ok(())
    }

    /// The type of a value at a precision, for what its readers need.
    pub fn quant(&self, graph: &Graph, value: &Value, precision: Precision) -> Result<Quant> {
        let (demand, end, unseen) = (graph.demand(value), graph.end(value), Observed::default());
        let (observed, limits) = (self.observed.get(end).unwrap_or(&unseen), graph.limits(end).map(f64::from));
        let [low, high] = observed.range.map(|bound| f64::from(bound) * precision.headroom());
        let [low, high] = [low.max(limits[0]).min(0.0), high.min(limits[1]).max(0.0)];
        let magnitude = high.max(-low);
        match demand.threshold.map(f64::from) {
            Some(threshold) if self.from_file && magnitude > 0.0 => features(threshold.min(magnitude), precision),
            Some(threshold) => features(threshold, precision),
            None if demand.symmetric && precision <= Precision::Int8 => least_error(observed, magnitude, precision),
            None if demand.symmetric => precision.symmetric(magnitude),
            None => precision.covering([low, high], limits[0] >= 0.0),
        }
    }
}

/// The first events of the calibration file, else of the data file.
fn read_events(columns: &Columns, options: &Options, context: &mut Context) -> Result<Option<Rows>> {
    let named = columns.clone().named(&options.all("columns").map(str::to_owned).collect_vec())?;
    let reader = match (options.optional::<PathBuf>("calibration-data")?, options.optional::<PathBuf>("data-file")?) {
        (Some(path), _) => {
            // The headings are the data file's, which this one need not have.
            let mut reader = Reader::open(&path, &named).or_else(|_| Reader::open(&path, columns))?;
            context.diagnostics.append(&mut reader.notes);
            reader
        }
        (None, Some(path)) if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) => {
            let refusal = error!("{} can be read only once, and quantisation needs it too", path.display());
            return Err(refusal.help("save it to a file, or give --calibration-data"));
        }
        // Its notes are given where it is read for its own sake.
        (None, Some(path)) => Reader::open(&path, &named)?,
        (None, None) => return Ok(None),
    };
    reader.take(MAX_EVENTS.min(MAX_VALUES.div_ceil(columns.width().max(1)))).try_collect().map(Some)
}

/// The type of a forest's features. Saturation beyond every threshold changes no decision, and a scale that is a power
/// of two sends counts and fixed-point numbers unchanged.
fn features(threshold: f64, precision: Precision) -> Result<Quant> {
    let (greatest, threshold) = (precision.greatest(), if threshold > 0.0 { threshold } else { 1.0 });
    let exponent = (threshold / (greatest - 1) as f64).log2().ceil().max(-120.0);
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

/// Seeded events of mean 0 and deviation 1. Sums of uniform numbers are the same on every machine.
fn normal_events(width: usize) -> Result<Rows> {
    let (count, mut random) = ((RANDOM_VALUES / width.max(1)).clamp(4, RANDOM_EVENTS), ChaCha8Rng::seed_from_u64(0));
    element_count(&[count, width])?;
    let mut normal = || (0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0;
    Ok((0..count).map(|_| (0..width).map(|_| normal()).collect()).collect())
}
