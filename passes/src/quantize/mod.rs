//! Turns a graph of floats into one of integers, with the scales that the model was trained with or from calibration.
//!
//! One sweep in program order gives each op an integer form, or a reason why it has none.

mod affine;
mod attempt;
mod calibrate;
mod convert;
mod data;
mod elementwise;
mod graph;
mod layers;
mod limit;
mod links;
mod measure;
mod outputs;
mod precision;
mod ranges;
mod recurrence;
mod report;
mod units;
mod weights;

use gaia_dialects::host::RangeSource;
use gaia_dialects::ir::{Attrs, Code, Diagnostic, Module, Severity};
use gaia_dialects::{Result, ensure, error, nn};

use self::attempt::Attempt;
use self::data::Data;
use self::graph::Role;
use self::limit::Limit;
pub use self::outputs::{OutputErrors, Worst};
use self::precision::Request;
pub use self::precision::{AUTO, MAX_ERROR, Precision};
pub use self::report::{ACCURACY, Accuracy, LayerAccuracy, ModelAccuracy};
use crate::{Context, Options, PassDef, layer_config, port_formats};

/// Module attribute: the precision of each layer that a layer-config file names.
pub const LAYER_PRECISIONS: &str = "gaia.layer_precisions";

/// The options that mean nothing unless some layer is given an integer precision.
pub const CALIBRATION_OPTIONS: [&str; 2] = ["input-range", "headroom"];

pub fn passes() -> [PassDef; 2] {
    let summary = "Gives each layer an integer form, with trained or calibrated scales, and measures what that loses.";
    let quantize = with_type_options(PassDef::new("nn-quantize", summary, quantize))
        .option(
            "calibration-data",
            "",
            "A file of input events that quantisation takes its scales from and is measured on.",
        )
        .option(
            "input-range",
            "",
            "The range of the inputs, as LOW:HIGH: one for all, or with commas one for each input or each column.",
        )
        .option(
            "headroom",
            "",
            "How many times its calibrated range a type covers. If unset: 1.1 at int8, 2 at int16, 16 at int32.",
        )
        .option("max-error", "", "The greatest relative RMS error of a quantised output. If unset: 0.1.")
        .option("data-file", "", "Further events that quantisation is measured on. They stand in for calibration-data.")
        .option("columns", "", "The heading of a column of that file that the model takes. Give one for each.");
    let check = PassDef::new("check-precision", "Refuses int4, which can be analysed but has no kernels.", check);
    [layer_config::with_option(quantize), check]
}

/// Declares the options that give every layer a number type.
pub(crate) fn with_type_options(pass: PassDef) -> PassDef {
    pass.option(
        "quantize",
        "",
        "The number type of every layer: float32, int32, int16, int8 or int4, or auto for the fastest mix \
         within max-error. If unset, the model's own.",
    )
    .option("schedule-dtype", "", "As quantize, which wins over it.")
}

fn quantize(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let request = Request::read(options)?;
    let ops = || module.functions().flat_map(|function| &function.regions).flat_map(|body| &body.ops);
    let is_integer = ops().any(|op| op.dialect() == "qnn");
    let idle = CALIBRATION_OPTIONS.iter().find(|name| options.all(name).next().is_some() && !request.has_integers());
    if let Some(name) = idle {
        let refusal = error!("--{name} is given, but no scale is calibrated");
        return Err(refusal.help(format!("add --quantize int8, int16 or int32, or leave --{name} out")));
    }
    if !request.has_integers()
        && ops().all(|op| op.name != nn::QUANTIZER)
        && !module.functions().any(port_formats::has_any)
    {
        if options.all("calibration-data").next().is_some() && !is_integer {
            let refusal = error!("calibration data is given, but nothing in this model is quantised");
            return Err(refusal.help("add --quantize int8, int16 or int32, or leave --calibration-data out"));
        }
        return Ok(());
    }
    ensure!(!is_integer, "the model has been quantised already");
    let has_words = request.layers.values().chain(&request.default).any(|&it| it == Precision::Int32);
    if has_words && module.functions().any(crate::reloadable::is_marked) {
        let refusal = error!("--reloadable cannot go with int32, whose sums fit only for weights that are known");
        return Err(refusal.help("use float32, which is as fast"));
    }
    ensure!(
        !ops().any(|op| op.results.iter().any(|value| value.ty().is_packed())),
        "quantisation comes before layouts"
    );
    let (function, registry) = (module.model()?, context.registry);
    let data = Data::read(function, &request, options, context)?;
    let attempt = Attempt::best(function, &request, &data, registry)?;
    attempt.check_formats()?;
    for (file, events) in &data.files {
        attempt.host.check(events.rows()).map_err(|error| error.context(format_args!("in {file}")))?;
    }
    let (measured, limit) = (
        measure::accuracy(&attempt, data.reported()?, registry)?,
        Limit { function, request: &request, data: &data, registry },
    );
    match data.files.split_first() {
        Some(((first, _), others)) => {
            limit.check(first, &measured)?;
            for (file, events) in others {
                limit.check(file, &measure::accuracy(&attempt, events, registry)?)?;
            }
        }
        // A guess says too little of the real events to refuse a model unasked.
        None if data.source == RangeSource::Guess && options.all("max-error").next().is_none() => {}
        None => limit.check("random events", &measured)?,
    }
    let accuracy = Accuracy { max_error: request.max_error, ..measured.accuracy };
    context.diagnostics.extend((attempt.host.source == Some(RangeSource::Guess)).then(|| guess_warning(&attempt)));
    context.diagnostics.extend(measure::warnings(&accuracy.layers, &attempt.graph));
    context.count("integer ops", attempt.body.ops.iter().filter(|op| op.dialect() == "qnn").count());
    module.attrs.set(ACCURACY, accuracy.to_json()?);
    if !request.layers.is_empty() {
        let named = request.layers.iter().map(|(name, precision)| (name.clone(), precision.to_string().into()));
        module.attrs.set(LAYER_PRECISIONS, named.collect::<Attrs>());
    }
    for function in module.functions_mut() {
        function.regions = vec![attempt.body.clone()];
        attempt.host.write(function);
    }
    Ok(())
}

fn guess_warning(attempt: &Attempt) -> Diagnostic {
    let message = match attempt.graph.nodes.iter().any(|node| node.role == Role::Forest) {
        true => "there is no calibration data, so the scale of a forest's features comes from its thresholds alone",
        false => {
            "there is no calibration data, so scales assume inputs of mean 0 and deviation 1; larger ones are refused"
        }
    };
    let help = "give typical events with --calibration-data, or their range with --input-range";
    Diagnostic { help: Some(help.to_owned()), ..Diagnostic::new(Severity::Warning, message) }
}

fn check(module: &mut Module, _: &Options, _: &mut Context) -> Result<()> {
    let Some(accuracy) = Accuracy::of(module)? else { return Ok(()) };
    let Some(layer) = accuracy.layers.iter().rfind(|layer| layer.precision == Precision::Int4) else { return Ok(()) };
    let refusal = error!(
        "no code is generated for int4, as in '{}': the AI Engine multiplies nothing narrower than 8 bits, so it would \
         be no faster than int8; its relative RMS error would be {:.2e}",
        layer.name.escape_debug(),
        accuracy.model.relative_rms_error
    );
    Err(refusal.help("use int8; 'run' and 'inspect --stage math' analyse int4").code(Code::AieLowering))
}
