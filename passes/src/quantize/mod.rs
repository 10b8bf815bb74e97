//! Turns a graph of floats into one of integers, with the scales that the model was trained with or from calibration.
//!
//! One sweep in program order gives each op an integer form, or a reason why it has none.
//!
//! # Scales
//!
//! A tensor's type covers the range that it had on the calibration events, times a headroom, but no more than it can
//! ever reach, such as 0 to 1 after a sigmoid. Values beyond the type saturate. All rounding is to even.
//!
//! - At int4 and int8, the headroom is 1 and 1.1. An activation is unsigned if it is never negative, has a zero point
//!   if it is lopsided, and is otherwise symmetric. Weights are symmetric, with a scale for each output.
//! - At int16, the headroom is 2. Activations are symmetric, or have a zero point after ReLU. Weights are symmetric,
//!   with one scale such that a shift alone rescales the sums.
//! - At int32, the headroom is 16. Activations are symmetric, and weights are as at int16.
//! - The operands of a product of two activations are symmetric. At int8 they may clip rare values, if that lowers the
//!   squared error.
//! - A result that no product reads, such as the input of a softmax, keeps at least 16 bits.
//!
//! No sum can overflow, on any input. Where its bound would be too large, the weights get a coarser scale.
//!
//! # Outputs
//!
//! An output never clips. Its type covers all that the last layer can reach from the type of its input, and so does the
//! type of every result between that layer and the output. If that leaves the calibrated range fewer than 64 steps at
//! int8, 4096 at int16 or 2^20 at int32, a wider type is used, also on the port. An image then skips 16 bits, which are
//! slow to reorder. A wider type is also used if a step would be more than an eighth of the smallest group of columns.
//! What 32 bits cannot hold stays in float.
//!
//! # A scale for each column
//!
//! Columns of very different sizes, such as pT in MeV beside eta, get a scale each at input ports, at output ports and
//! in forests. The scales of one port differ by powers of two, and the nearest weights or thresholds take them in at no
//! cost. A convolution has one for each channel. GAIA measures the error both ways, and keeps one scale unless that is
//! more than 1.5 times worse, and worse than 1e-2 at int8, 1e-3 at int16 or 1e-5 at int32. A model with its own
//! quantisers keeps its scales.
//!
//! # What has an integer form
//!
//! - **Dense, convolution, matrix product.** Sums of the stored integers. A zero point goes into the bias.
//! - **ReLU, Clip.** Narrower bounds on the type of the layer before.
//! - **Pools, sum, mean, maximum and minimum along axes.** On the stored integers. A mean only changes the scale.
//! - **Add, Sub, Mul, Max, Min, Neg, Abs, Concat, Pad, views.** Operands are brought to one scale, in 32 bits.
//! - **Sigmoid, tanh, softmax.** A polynomial for exp and Newton's iteration for the reciprocal, with as many terms as
//!   the result's step needs. A calibrated result of 8 bits is worked out on 16 lanes with 14 fractional bits, and a
//!   wider one in 32 bits. A softmax has at most 4096 values.
//! - **Forests.** Integer features.
//! - **Recurrences.** Integer products, and float gates.
//!
//! An elementwise operation whose input is a float already stays in float, since only a product is worth converting
//! for.
//!
//! The features of a forest are sent as integers. The scale is the least power of two that reaches the largest
//! threshold, or the calibrated range if that is less, for all features or for each. A threshold is rounded down to a
//! whole step, so each branch decides as the float model does on the value that was sent. Features that are whole
//! numbers within the type's range therefore keep every decision. Scores stay floats. If the features are computed on
//! the tiles in float, the forest stays in float.
//!
//! # In the IR
//!
//! The pass `nn-quantize` ends stage `math`. Its types are MLIR's, and its ops are the dialect `qnn`, which is exact to
//! the bit.
//!
//! `!quant.uniform<u8<0:15>:f32, 0.5:3>` has the storage type, its bounds, the scale and the zero point. A model's own
//! quantisers are imported as `nn.quantizer`, and rules that change rounding keep off the way into them.
//! `convert-nn-to-loop` leaves plain integer tensors.
//!
//! The function's attributes `gaia.input_columns` and `gaia.output_columns` describe each run of columns in a row: its
//! `count`, its ranges, and its `unit`. An argument holds the real value divided by the unit, and so does a result.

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
