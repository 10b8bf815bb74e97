//! Runs the float and the integer graph side by side, and warns where they part.

use gaia_dialects::ir::{
    Data, Diagnostic, Elem, Location, Op, Quant, Region, Registry, Severity, Tensor, Value, convert_region,
};
use gaia_dialects::{Result, attrs, error, nn, qnn};
use itertools::{Itertools, izip};

use super::calibrate::Probe;
use super::convert::{Converted, Record};
use super::graph::{Graph, Role};
use super::report::{Accuracy, LayerAccuracy, ModelAccuracy};
use crate::Context;

/// The most events that the report is made on, and that the rounding tolerance is.
const MAX_EVENTS: usize = 1024;
const NUDGED_EVENTS: usize = 32;
/// The rounding tolerance moves one in so many values by a step.
const NUDGE_PERIOD: usize = 16;

/// A layer is ruined if its error passes this, and twice that of every layer before it.
const RUINOUS_ERROR: f64 = 0.1;
const RUINOUS_WEIGHT_LOSS: f64 = 0.5;
const RUINOUS_CLIPPING: f64 = 0.05;

#[derive(Clone, Default)]
struct Errors {
    squares: f64,
    reference_squares: f64,
    greatest: f64,
}

impl Errors {
    fn add(&mut self, got: impl IntoIterator<Item = f64>, want: impl IntoIterator<Item = f64>) {
        for (got, want) in got.into_iter().zip(want).filter(|(got, want)| got.is_finite() && want.is_finite()) {
            self.squares += (got - want).powi(2);
            self.reference_squares += want.powi(2);
            self.greatest = self.greatest.max((got - want).abs());
        }
    }

    /// Against a reference of zeros, any error counts as 1.
    fn relative_rms(&self) -> f64 {
        if self.reference_squares > 0.0 {
            (self.squares / self.reference_squares).sqrt()
        } else {
            (self.squares > 0.0).into()
        }
    }
}

/// Where one record is measured.
struct Site {
    /// In the float graph: what is compared, and what may be clipped.
    compared: Value,
    unrounded: Value,
    /// What stands for `compared` in the integer graph, and in which type.
    counterpart: (Value, Option<Quant>),
    /// Where `compared` holds a trained quantiser's integers, their zero point.
    zero: f64,
    /// The values beyond which the result is clipped.
    range: [f64; 2],
    errors: Errors,
    clipped: usize,
}

impl Site {
    fn new(record: &Record, graph: &Graph, converted: &Converted) -> Result<Self> {
        let (unrounded, trained) = (graph.end(&record.result), graph.quantizer(&record.result));
        let compared = trained.map_or(unrounded, |(_, integers)| integers);
        let counterpart = match (converted.integers.get(compared), converted.floats.get(compared)) {
            (Some(x), _) => (x.value.clone(), Some(x.quant)),
            (None, float) => (float.cloned().ok_or_else(|| error!("a value is not defined"))?, None),
        };
        let range = trained.map(|(quant, _)| quant).or(counterpart.1).map(|quant| {
            let [low, high] = quant.bounds().map(|bound| (bound - quant.zero_point()) as f64);
            // A trained quantiser that starts at 0 is the model's ReLU.
            let low = if trained.is_some() && low == 0.0 { f64::NEG_INFINITY } else { low };
            [(low - 1.0) * quant.step(), (high + 1.0) * quant.step()]
        });
        Ok(Self {
            compared: compared.clone(),
            unrounded: unrounded.clone(),
            counterpart,
            zero: trained.map_or(0.0, |(quant, _)| quant.zero_point() as f64),
            range: range.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]),
            errors: Errors::default(),
            clipped: 0,
        })
    }
}

fn reals(tensor: &Tensor, quant: Option<Quant>) -> Vec<f64> {
    match tensor.data() {
        Data::Float(values) => values.iter().map(|&value| value.into()).collect(),
        Data::Int(values) => values.iter().map(|&q| quant.map_or(q as f64, |quant| quant.decode(q).into())).collect(),
    }
}

/// The class of each row of an output: its greatest score, or the side that a lone score lies on.
fn classes(output: &Tensor, is_probability: bool) -> Vec<usize> {
    let (values, width) = (reals(output, None), output.shape().iter().rfind(|&&size| size > 1));
    match width {
        // The first of equal scores wins.
        Some(&width) => {
            values.chunks(width).filter_map(|row| row.iter().position_min_by(|a, b| b.total_cmp(a))).collect()
        }
        None => values.iter().map(|&score| usize::from(score > if is_probability { 0.5 } else { 0.0 })).collect(),
    }
}

/// Whether a value comes from a softmax or a sigmoid, with no layer and no other value in between.
fn is_normalized(value: &Value, graph: &Graph) -> bool {
    let mut value = value;
    for (op, node) in graph.body().body().iter().zip(&graph.nodes).rev() {
        match graph.varying(op)[..] {
            _ if !op.results.contains(value) => {}
            _ if matches!(op.mnemonic(), "softmax" | "log_softmax" | "sigmoid") => return true,
            [source] if !matches!(node.role, Role::Product | Role::Forest) => value = source,
            _ => break,
        }
    }
    false
}

/// `body` is that of `converted`, without dead code.
pub(super) fn accuracy(
    graph: &Graph,
    converted: &Converted,
    body: &Region,
    events: &[Vec<f32>],
    context: &mut Context,
) -> Result<Accuracy> {
    let (events, outputs) = (&events[..events.len().min(MAX_EVENTS)], graph.body().yielded());
    let mut sites: Vec<_> = converted.records.iter().map(|record| Site::new(record, graph, converted)).try_collect()?;
    let watched = sites.iter().flat_map(|site| [&site.compared, &site.unrounded]).chain(outputs).cloned().collect();
    let float = Probe::new(graph.body(), watched, context.registry)?;
    let watched = sites.iter().map(|site| &site.counterpart.0).chain(converted.body.yielded()).cloned().collect();
    let integer = Probe::new(&converted.body, watched, context.registry)?;
    let (mut errors, mut changed_classifications) = (Errors::default(), 0);
    // A classifier that gives labels gives them first.
    let mut has_labels = outputs.len() > 1;
    for event in events {
        let (want, got) = (float.run(event)?, integer.run(event)?);
        for (site, [compared, unrounded], got) in izip!(&mut sites, want.as_chunks().0, &got) {
            let centred = |tensor, quant| reals(tensor, quant).into_iter().map(|value| value - site.zero).collect_vec();
            site.errors.add(centred(got, site.counterpart.1), centred(compared, None));
            site.clipped +=
                reals(unrounded, None).into_iter().filter(|&x| x < site.range[0] || x > site.range[1]).count();
        }
        let mut pairs = izip!(outputs, &got[sites.len()..], &want[2 * sites.len()..]);
        pairs.clone().for_each(|(_, got, want)| errors.add(reals(got, None), reals(want, None)));
        has_labels = has_labels && reals(&want[2 * sites.len()], None).iter().all(|value| value.fract() == 0.0);
        // A classifier gives its scores last.
        changed_classifications += usize::from(pairs.next_back().is_some_and(|(output, got, want)| {
            let is_probability = graph.limits(output) == [0.0, 1.0];
            classes(got, is_probability) != classes(want, is_probability)
        }));
    }
    let layers = layers(&converted.records, &sites, graph, events.len());
    context.diagnostics.extend(warnings(&layers, graph));
    Ok(Accuracy {
        model: ModelAccuracy {
            relative_rms_error: errors.relative_rms(),
            max_absolute_error: errors.greatest,
            changed_classifications,
            is_classifier: has_labels || outputs.last().is_some_and(|last| is_normalized(last, graph)),
            events: events.len(),
        },
        layers,
        all_integer: is_all_integer(body),
        rounding_tolerance: rounding_tolerance(body, events, context.registry)?,
    })
}

/// The ops of one node make one layer, which has the error of the last.
fn layers(records: &[Record], sites: &[Site], graph: &Graph, events: usize) -> Vec<LayerAccuracy> {
    let mut layers = indexmap::IndexMap::<String, LayerAccuracy>::new();
    let quantizers = graph.body().ops.iter().filter(|op| op.name == nn::QUANTIZER);
    let quantizers = quantizers.flat_map(|op| &op.location.names).collect_vec();
    for (index, (record, site)) in records.iter().zip(sites).enumerate() {
        // A layer may have absorbed the scale of the quantiser before it, and so its name.
        let name = record.location.names.iter().find_or_first(|name| !quantizers.contains(name));
        let name = name.map_or(format!("op {index}"), ToString::to_string);
        let mut layer = LayerAccuracy {
            name: name.clone(),
            precision: record.precision,
            relative_rms_error: site.errors.relative_rms(),
            clipped_share: site.clipped as f64 / (events * site.unrounded.ty().count()).max(1) as f64,
            weights_lost_share: record.weights_lost_share,
            float_reason: record.float_reason.clone(),
        };
        if let Some(earlier) = layers.get(&name) {
            layer.clipped_share = layer.clipped_share.max(earlier.clipped_share);
            layer.weights_lost_share = layer.weights_lost_share.max(earlier.weights_lost_share);
            if earlier.float_reason.is_some() || layer.float_reason.is_none() {
                (layer.precision, layer.float_reason) = (earlier.precision, earlier.float_reason.clone());
            }
        }
        layers.insert(name, layer);
    }
    layers.into_values().collect()
}

fn warnings(layers: &[LayerAccuracy], graph: &Graph) -> Vec<Diagnostic> {
    // What a trained quantiser clips is the model's own choice.
    let is_trained = graph.is_trained();
    let (mut worst, mut warnings) = (0.0, Vec::new());
    for layer in layers {
        let [error, lost, clipped] = [layer.relative_rms_error, layer.weights_lost_share, layer.clipped_share];
        let faults = [
            (error > RUINOUS_ERROR.max(2.0 * worst))
                .then(|| format!("its relative RMS error is {:.0}%", 100.0 * error)),
            (lost > RUINOUS_WEIGHT_LOSS).then(|| format!("{:.0}% of its weights round to zero", 100.0 * lost)),
            (clipped > RUINOUS_CLIPPING && !is_trained).then(|| format!("{:.0}% of its values clip", 100.0 * clipped)),
        ];
        worst = error.max(worst);
        let faults = faults.into_iter().flatten().join(", and ");
        if !faults.is_empty() {
            let help = "give it, or a layer next to it, a wider \"precision\" in a --layer-config file".to_owned();
            let warning = Diagnostic::new(Severity::Warning, format!("quantisation ruins this layer: {faults}"));
            warnings.push(Diagnostic { help: Some(help), ..warning.at(&Location::named(&layer.name)) });
        }
    }
    warnings
}

fn is_all_integer(body: &Region) -> bool {
    let uses = body.use_counts();
    let has_floats = |op: &Op| op.operands.iter().chain(&op.results).any(|value| value.ty().elem() == Elem::F32);
    body.body().iter().all(|op| !has_floats(op) || qnn::is_port(op, body, &uses))
}

/// The most that an output moves when some values of each conversion on the tiles land one step off.
fn rounding_tolerance(body: &Region, events: &[Vec<f32>], registry: &Registry) -> Result<f64> {
    let (uses, mut nudged) = (body.use_counts(), body.clone());
    let mut on_tiles = body.ops.iter().map(|op| op.name == qnn::QUANTIZE && !qnn::is_port(op, body, &uses));
    if !on_tiles.clone().any(|on_tile| on_tile) {
        return Ok(0.0);
    }
    convert_region(&mut nudged, registry, |op, builder| {
        if on_tiles.next() == Some(true) {
            let (x, step) = (op.operands[0].clone(), qnn::stated_type(&op.attrs)?.scale());
            let nudges = (0..x.ty().count()).map(|at| if at % NUDGE_PERIOD == 0 { step } else { 0.0 }).collect();
            let nudges =
                builder.value(nn::CONSTANT, &[], attrs! { value = Tensor::from_floats(x.shape(), nudges)? })?;
            op.operands = builder.op("nn.add", &[x, nudges], attrs!())?;
        }
        Ok(None)
    })?;
    let [plain, nudged] = [body, &nudged].map(|body| Probe::new(body, body.yielded().to_vec(), registry));
    let (plain, nudged, mut errors) = (plain?, nudged?, Errors::default());
    for event in events.iter().take(NUDGED_EVENTS) {
        for (got, want) in nudged.run(event)?.iter().zip(&plain.run(event)?) {
            errors.add(reals(got, None), reals(want, None));
        }
    }
    let steps = body.ops.iter().filter(|op| op.name == qnn::DEQUANTIZE && qnn::is_port(op, body, &uses));
    let steps = steps.filter_map(|op| qnn::quant_of(op.operands[0].ty()).ok()).map(Quant::step);
    Ok(errors.greatest + steps.fold(0.0, f64::max))
}
