//! Runs the float and the integer graph side by side, and warns where they part.

use gaia_dialects::ir::{
    Data, Diagnostic, Elem, Location, Op, Quant, Region, Registry, Severity, Tensor, UseDef, Value, convert_region,
};
use gaia_dialects::rows::Spool;
use gaia_dialects::{Result, attrs, error, nn, qnn};
use itertools::{Itertools, izip};

use super::attempt::{Attempt, row};
use super::calibrate::Probe;
use super::convert::{Converted, Record};
use super::graph::{Graph, Role};
use super::outputs::{OutputErrors, Worst};
use super::report::{Accuracy, LayerAccuracy, ModelAccuracy};

/// The most events that the rounding tolerance is measured on.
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
fn classes(values: &[f32], output: &Value, graph: &Graph) -> Vec<usize> {
    match output.shape().iter().rfind(|&&size| size > 1) {
        // The first of equal scores wins.
        Some(&width) => {
            values.chunks(width).filter_map(|row| row.iter().position_min_by(|a, b| b.total_cmp(a))).collect()
        }
        None => {
            let middle = if graph.limits(output) == [0.0, 1.0] { 0.5 } else { 0.0 };
            values.iter().map(|&score| usize::from(score > middle)).collect()
        }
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

pub(super) struct Measured {
    pub accuracy: Accuracy,
    pub worst: Worst,
    /// How many of its layers are inputs, which come first and have the precision of their readers.
    pub inputs: usize,
}

pub(super) fn accuracy(attempt: &Attempt, events: &Spool, registry: &Registry) -> Result<Measured> {
    let Attempt { graph, converted, body, host, .. } = attempt;
    let (outputs, mut by_output) = (graph.body().yielded(), OutputErrors::new(&graph.function)?);
    let mut sites: Vec<_> = converted.records.iter().map(|record| Site::new(record, graph, converted)).try_collect()?;
    let watched = sites.iter().flat_map(|site| [&site.compared, &site.unrounded]).chain(outputs).cloned().collect();
    let float = Probe::new(graph.body(), watched, registry)?;
    let watched = sites.iter().map(|site| &site.counterpart.0).chain(converted.body.yielded()).cloned().collect();
    let integer = Probe::new(&converted.body, watched, registry)?;
    let (mut errors, mut changed_classifications) = (Errors::default(), 0);
    // A classifier that gives labels gives them first.
    let mut has_labels = outputs.len() > 1;
    for event in events.rows() {
        let event = host.inputs.in_units(&event?);
        let (want, got) = (float.run(&event)?, integer.run(&event)?);
        for (site, [compared, unrounded], got) in izip!(&mut sites, want.as_chunks().0, &got) {
            let centred = |tensor, quant| reals(tensor, quant).into_iter().map(|value| value - site.zero).collect_vec();
            site.errors.add(centred(got, site.counterpart.1), centred(compared, None));
            site.clipped +=
                reals(unrounded, None).into_iter().filter(|&x| x < site.range[0] || x > site.range[1]).count();
        }
        let (got, want) = (row(attempt, &got[sites.len()..])?, row(attempt, &want[2 * sites.len()..])?);
        by_output.add(&got, &want);
        errors.add(got.iter().copied().map(f64::from), want.iter().copied().map(f64::from));
        has_labels = has_labels && want.iter().take(outputs[0].ty().count()).all(|value| value.fract() == 0.0);
        // A classifier gives its scores last.
        changed_classifications += usize::from(outputs.last().is_some_and(|output| {
            let of = |row: &[f32]| classes(&row[row.len() - output.ty().count()..], output, graph);
            of(&got) != of(&want)
        }));
    }
    let (worst, tolerances) = (by_output.worst(), rounding_tolerances(attempt, &by_output.groups(), events, registry)?);
    let accuracy = Accuracy {
        model: ModelAccuracy {
            relative_rms_error: errors.relative_rms(),
            worst_relative_rms_error: Some(worst.error).filter(|error| error.is_finite()),
            max_absolute_error: errors.greatest,
            changed_classifications,
            is_classifier: has_labels || outputs.last().is_some_and(|last| is_normalized(last, graph)),
            events: events.len(),
        },
        layers: layers(&converted.records, &sites, graph, events.len()),
        all_integer: is_all_integer(body),
        rounding_tolerance: tolerances.iter().copied().fold(0.0, f64::max),
        rounding_tolerances: tolerances.into_iter().dedup_with_count().collect(),
        max_error: None,
    };
    let inputs = graph.body().args.iter().filter(|arg| converted.integers.contains_key(arg)).count();
    Ok(Measured { inputs: inputs.min(accuracy.layers.len()), accuracy, worst })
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

pub(super) fn warnings(layers: &[LayerAccuracy], graph: &Graph) -> Vec<Diagnostic> {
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
    let chains = UseDef::new(body);
    let has_floats = |op: &Op| op.operands.iter().chain(&op.results).any(|value| value.ty().elem() == Elem::F32);
    body.body().iter().all(|op| !has_floats(op) || qnn::is_port(op, body, &chains))
}

/// What is added to the first operand of an op, so that some of the values which it rounds land a step off.
fn nudges(op: &Op, chains: &UseDef) -> Result<Tensor> {
    let (x, step) = (&op.operands[0], qnn::stated_type(&op.attrs)?.scale());
    let Some(weights) = op.operands.get(1).and_then(|weights| chains.constant(weights)) else {
        let nudges = (0..x.ty().count()).map(|at| if at % NUDGE_PERIOD == 0 { step } else { 0.0 });
        return Tensor::from_floats(x.shape(), nudges.collect());
    };
    // A step of a recurrence's state moves the sums of its gates by a row of the weights.
    let (units, weights) = (op.attrs.get::<Tensor>("units")?, weights.ints()?);
    let moved = |(at, unit): (usize, &f32)| {
        unit * weights.iter().skip(at).step_by(NUDGE_PERIOD * units.count()).sum::<i64>() as f32
    };
    Tensor::from_floats(units.shape(), units.floats()?.iter().enumerate().map(moved).collect())
}

/// For each column of the outputs, the most that its group moves when some values of each conversion on the tiles land
/// one step off. There are none if the tiles round no floats.
fn rounding_tolerances(
    attempt: &Attempt,
    groups: &[Vec<usize>],
    events: &Spool,
    registry: &Registry,
) -> Result<Vec<f64>> {
    let body = &attempt.body;
    let (chains, mut nudged) = (UseDef::new(body), body.clone());
    let rounds = |op: &Op| op.name == qnn::QUANTIZE || (op.name == nn::RECURRENCE && op.attrs.raw("type").is_some());
    let mut on_tiles = body.ops.iter().map(|op| rounds(op) && !qnn::is_port(op, body, &chains));
    if !on_tiles.clone().any(|on_tile| on_tile) {
        return Ok(Vec::new());
    }
    convert_region(&mut nudged, registry, |op, builder| {
        if on_tiles.next() == Some(true) {
            let nudges = builder.value(nn::CONSTANT, &[], attrs! { value = nudges(op, &chains)? })?;
            op.operands[0] = builder.value("nn.add", &[op.operands[0].clone(), nudges], attrs!())?;
        }
        Ok(None)
    })?;
    let [plain, nudged] = [body, &nudged].map(|body| Probe::new(body, body.yielded().to_vec(), registry));
    let (plain, nudged, mut moves) = (plain?, nudged?, vec![0f64; groups.iter().map(Vec::len).sum()]);
    for event in events.rows().take(NUDGED_EVENTS) {
        let event = attempt.host.inputs.in_units(&event?);
        for (most, got, want) in
            izip!(&mut moves, row(attempt, &nudged.run(&event)?)?, row(attempt, &plain.run(&event)?)?)
        {
            *most = Some(f64::from(got - want).abs()).filter(|it| it.is_finite()).map_or(*most, |it| it.max(*most));
        }
    }
    let step = |output: &Value| {
        let port = chains.defining_op(output).filter(|op| op.name == qnn::DEQUANTIZE);
        let step = port.and_then(|op| qnn::quant_of(op.operands[0].ty()).ok()).map_or(0.0, Quant::scale);
        vec![step; output.ty().count()]
    };
    let steps = attempt.host.outputs.real(body.yielded().iter().flat_map(step).collect());
    for group in groups {
        let most = group.iter().map(|&column| moves[column]).fold(0.0, f64::max);
        group.iter().for_each(|&column| moves[column] = most + f64::from(steps[column]));
    }
    Ok(moves)
}
