//! `--quantize auto`: the fastest precisions that keep the error within its limit.
//!
//! The single precisions that meet the limit are compiled, and so is one mix. That has the narrowest precision which
//! meets it, and the next narrower one in as many layers as the error allows. The timing model picks among them.
//!
//! `--quantize auto` measures the error of int8, int16, int32 and float32 on the calibration events. It also tries one
//! mix: the narrowest precision that meets `--max-error`, with the next narrower one in as many layers as the error
//! allows. Those layers go first that have the most arithmetic for the error that they add. Each choice that meets the
//! limit is searched, and the best by the goal wins. This takes four or five times as long as one compile.

use std::collections::BTreeMap;
use std::io::Write;
use std::thread;

use gaia_dialects::ir::{Module, Op};
use gaia_dialects::{Result, error, nn};
use gaia_passes::quantize::{Accuracy, CALIBRATION_OPTIONS, MAX_ERROR, Precision};
use gaia_passes::{Options, layer_config, port_formats, reloadable};
use gaia_target_aie1::{ADVISE, LayerConfig};
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Job, Lowered, STACK_BYTES};
use crate::ml::failure::{During, Failure};
use crate::ml::session::Session;
use gaia_target_aie1::manifest::{Manifest, PrecisionTrial};

const LADDER: [Precision; 4] = [Precision::Int8, Precision::Int16, Precision::Int32, Precision::Float32];
/// A layer is taken to add at least this share of the model's squared error.
const LEAST_SHARE: f64 = 0.01;

#[derive(Clone)]
struct Choice {
    /// Float32 leaves the model as it is.
    default: Precision,
    /// The layers that have a narrower one.
    narrower: BTreeMap<String, Precision>,
}

/// A dense layer or a convolution.
struct Layer {
    /// One that nothing else has, to give it a precision by.
    own_name: String,
    names: Vec<String>,
    multiply_adds: usize,
}

/// The trade that was made, for the manifest.
pub struct Chosen {
    choice: Choice,
    layers: Vec<String>,
    trials: Vec<PrecisionTrial>,
}

impl Chosen {
    pub fn record(&self, manifest: &mut Manifest) {
        manifest.precision_trials = Some(self.trials.clone());
        let Some(schedule) = &mut manifest.schedule else { return };
        let (config, Choice { default, narrower }) = (&mut schedule.layer_config, &self.choice);
        if *default != Precision::Float32 || !self.layers.is_empty() {
            config.precision = Some(*default);
        }
        for name in &self.layers {
            config
                .layers
                .entry(name.clone())
                .or_default()
                .precision
                .get_or_insert(*narrower.get(name).unwrap_or(default));
        }
    }
}

fn layers_of(module: &Module) -> Vec<Layer> {
    let ops = || module.functions().flat_map(|function| &function.regions).flat_map(|body| &body.ops);
    let computes = |op: &&Op| !matches!(op.mnemonic(), "constant" | "reshape" | "transpose" | "slice" | "broadcast");
    let counts = ops().filter(computes).flat_map(|op| &op.location.names).counts();
    let layer = |op: &Op| {
        let [_, weights, bias] = nn::layer_operands(op)?;
        let [results, weights, outputs] = [op.result().ok()?, weights, bias].map(|it| it.ty().count());
        Some(Layer {
            own_name: op.location.names.iter().find(|name| counts[name] == 1)?.to_string(),
            names: op.location.names.iter().map(ToString::to_string).collect(),
            multiply_adds: results / outputs.max(1) * weights,
        })
    };
    // A model's own quantisers have decided already.
    let is_trained = ops().any(|op| op.name == nn::QUANTIZER);
    ops().filter(|_| !is_trained).filter_map(layer).collect()
}

struct Chooser<'a> {
    job: &'a Job<'a>,
    options: &'a Options,
    /// The user's layer-config file, or an empty one.
    config: Value,
    limit: f64,
}

impl Chooser<'_> {
    /// The options of a choice, and the file that they name.
    fn options(&self, choice: &Choice, limit: f64) -> Result<(Options, Option<NamedTempFile>)> {
        let (is_float, mut options) = (choice.default == Precision::Float32, Options::default());
        let mut named = self.config["layers"].as_object().into_iter().flatten().map(|layer| &layer.1["precision"]);
        let is_calibrated =
            !is_float || !choice.narrower.is_empty() || named.any(|own| own.is_string() && own != "float32");
        let is_kept = |name: &str| match name {
            "quantize" | "schedule-dtype" | "max-error" | ADVISE => false,
            "calibration-data" => is_calibrated || self.options.all(port_formats::OPTION).next().is_some(),
            _ => is_calibrated || !CALIBRATION_OPTIONS.contains(&name),
        };
        self.options.iter().filter(|(name, _)| is_kept(name)).for_each(|(name, value)| options.push(name, value));
        options.push("max-error", limit);
        options.push(ADVISE, false);
        if !is_float {
            options.push("quantize", choice.default);
        }
        if choice.narrower.is_empty() {
            return Ok((options, None));
        }
        let mut config = self.config.clone();
        choice.narrower.iter().for_each(|(name, precision)| config["layers"][name]["precision"] = json!(precision));
        let file = NamedTempFile::new().and_then(|mut file| write!(file, "{config}").map(|()| file));
        let file = file.map_err(|cause| error!("cannot write a temporary file: {cause}"))?;
        options.push(layer_config::OPTION, file.path().display());
        Ok((options, Some(file)))
    }

    fn quantized(&self, choice: &Choice) -> Result<Module, Failure> {
        let (options, _file) = self.options(choice, f64::INFINITY).during("options")?;
        let mut session = Session::start(self.job.model, &self.job.flags.import, options, self.job.toolchain)?;
        session.offer(self.job.events)?;
        session.advance_to("math")?;
        Ok(session.module)
    }

    /// The worst output's error, and the whole report unless all is in float.
    fn measure(&self, choice: &Choice) -> Result<(f64, Option<Accuracy>), Failure> {
        let accuracy = Accuracy::of(&self.quantized(choice)?).during("math")?;
        Ok((error_of(accuracy.as_ref()), accuracy))
    }

    /// The most layers that can be `narrow`, of which `accuracy` tells. Those go first that have the most arithmetic for
    /// the error that they add.
    fn mix(
        &self,
        layers: &[Layer],
        narrow: Precision,
        accuracy: &Accuracy,
        default: Precision,
    ) -> Result<Choice, Failure> {
        let squares = accuracy.layers.iter().map(|layer| layer.relative_rms_error.powi(2)).collect_vec();
        let worth = |layer: &&Layer| {
            let at = accuracy.layers.iter().position(|own| layer.names.contains(&own.name));
            let rise = at.map_or(0.0, |at| squares[at] - at.checked_sub(1).map_or(0.0, |before| squares[before]));
            layer.multiply_adds as f64 / rise.max(LEAST_SHARE * accuracy.model.relative_rms_error.powi(2))
        };
        let open = layers.iter().filter(|layer| self.config["layers"][&layer.own_name]["precision"].is_null());
        let order = open.sorted_by(|a, b| worth(b).total_cmp(&worth(a))).collect_vec();
        let first = |count: usize| Choice {
            default,
            narrower: order[..count].iter().map(|layer| (layer.own_name.clone(), narrow)).collect(),
        };
        let (mut passes, mut fails) = (0, order.len() + 1);
        while fails - passes > 1 {
            let count = passes.midpoint(fails);
            *if self.measure(&first(count))?.0 <= self.limit { &mut passes } else { &mut fails } = count;
        }
        Ok(first(passes))
    }

    fn compile(&self, choice: &Choice) -> Result<(Lowered, Manifest), Failure> {
        let (options, _file) = self.options(choice, self.limit).during("options")?;
        let lowered = self.job.lower(options, &|_| {})?;
        let manifest = gaia_target_aie1::describe(&lowered.module).during("aie1")?;
        Ok((lowered, manifest))
    }
}

fn error_of(accuracy: Option<&Accuracy>) -> f64 {
    accuracy.map_or(0.0, |accuracy| accuracy.model.worst_relative_rms_error.unwrap_or(f64::INFINITY))
}

/// As the search ranks plans: lower is better.
fn rank(manifest: &Manifest) -> Option<[f64; 4]> {
    let (ranking, latency) = (manifest.schedule.as_ref()?.requested.ranking, manifest.program_latency.as_ref()?);
    let time =
        ranking.first_output_weight * latency.first_output_us + ranking.interval_weight * latency.steady_state_ii_us;
    let (miss, tiles) = (latency.margin_us.map_or(0.0, |margin| (-margin).max(0.0)), latency.kernels.len() as f64);
    Some([miss, if ranking.fewest_tiles { tiles } else { 0.0 }, time, tiles])
}

fn trial(choice: &Choice, error: Option<f64>, manifest: Option<&Manifest>, reason: &str) -> PrecisionTrial {
    let latency = manifest.and_then(|manifest| manifest.program_latency.as_ref());
    PrecisionTrial {
        precision: choice.default,
        layers: choice.narrower.clone(),
        error: error.filter(|error| error.is_finite()),
        first_output_us: latency.map(|latency| latency.first_output_us),
        steady_state_ii_us: latency.map(|latency| latency.steady_state_ii_us),
        tiles: latency.map(|latency| latency.kernels.len()),
        reason: reason.into(),
    }
}

pub fn lower(job: &Job, options: &Options, now: &dyn Fn(&str)) -> Result<Lowered, Failure> {
    let config: LayerConfig = layer_config::read(options).during("options")?;
    let limit = options.optional("max-error").during("options")?.unwrap_or(MAX_ERROR);
    let pinned = config.precision;
    let chooser = Chooser { job, options, config: layer_config::read(options).during("options")?, limit };
    let single = |default| Choice { default, narrower: BTreeMap::new() };
    let mut session = Session::start(job.model, &job.flags.import, Options::default(), job.toolchain)?;
    session.advance_to("canonicalize")?;
    let layers = layers_of(&session.module);

    now("Measuring the error of each precision");
    let (mut choices, mut trials, mut missed, mut seen) = (Vec::new(), Vec::new(), None, Vec::new());
    let is_reloadable = options.optional(reloadable::OPTION).during("options")? == Some(true);
    let ladder = LADDER.into_iter().filter(|&it| !is_reloadable || it != Precision::Int32).collect();
    for choice in pinned.map_or(ladder, |pinned| vec![pinned]).into_iter().rev().map(single) {
        let (error, accuracy) = chooser.measure(&choice)?;
        let types = accuracy.iter().flat_map(|accuracy| &accuracy.layers).map(|layer| layer.precision).collect_vec();
        if error > limit && !choices.is_empty() {
            trials.push(trial(&choice, Some(error), None, "its error is too large"));
            missed = missed.or(accuracy.map(|accuracy| (choice.default, accuracy)));
        } else if !seen.contains(&types) {
            choices.push(choice);
        }
        seen.push(types);
    }
    // Words take twice the time of samples to move, and multiply no faster than floats do.
    if choices.iter().any(|choice| choice.default < Precision::Int32) {
        choices.retain(|choice| choice.default != Precision::Int32);
    }
    if let Some((narrow, accuracy)) = missed.filter(|missed| missed.0 != Precision::Int32) {
        let default = if narrow == Precision::Int8 { Precision::Int16 } else { Precision::Float32 };
        choices.extend(Some(chooser.mix(&layers, narrow, &accuracy, default)?).filter(|mix| !mix.narrower.is_empty()));
    }

    now(&format!("Searching for the best plan at {} choices of precision", choices.len()));
    let chooser = &chooser;
    let outcomes = thread::scope(|scope| {
        let spawn = |choice| {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || chooser.compile(choice))
        };
        let threads = choices.iter().map(spawn).collect_vec().into_iter().zip(&choices);
        // If a thread cannot start, this one does its share.
        threads
            .map(|(thread, choice)| {
                thread.ok().and_then(|own| own.join().ok()).unwrap_or_else(|| chooser.compile(choice))
            })
            .collect_vec()
    });
    let ranks = outcomes
        .iter()
        .map(|outcome| outcome.as_ref().ok().and_then(|(_, manifest)| rank(manifest)).unwrap_or([f64::INFINITY; 4]));
    let best = ranks.position_min_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)).unwrap_or(0);
    for (at, (choice, outcome)) in choices.iter().zip(&outcomes).enumerate() {
        trials.push(match outcome {
            Ok((_, manifest)) => {
                let reason = if at == best { "chosen" } else { "it is no faster" };
                trial(choice, Some(error_of(manifest.accuracy.as_ref())), Some(manifest), reason)
            }
            Err(failure) => trial(choice, None, None, &failure.error.message()),
        });
    }
    let (choice, outcome) =
        choices.into_iter().zip(outcomes).nth(best).ok_or_else(|| error!("no precision was tried")).during("math")?;
    let (mut lowered, layers) = (outcome?.0, layers.into_iter().map(|layer| layer.own_name).collect());
    (lowered.options, lowered.precisions) = (options.clone(), Some(Chosen { choice, layers, trials }));
    Ok(lowered)
}
