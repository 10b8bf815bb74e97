//! Turns a graph of floats into one of integers, with the scales that the model was trained with or from calibration.
//!
//! One sweep in program order gives each op an integer form, or a reason why it has none.

mod affine;
mod calibrate;
mod convert;
mod elementwise;
mod graph;
mod layers;
mod measure;
mod precision;
mod report;
mod weights;

use gaia_dialects::ir::{Attrs, Code, Module};
use gaia_dialects::{Result, ensure, error, nn};

use self::calibrate::Calibration;
use self::convert::Converter;
use self::graph::Graph;
pub use self::precision::Precision;
use self::precision::Request;
pub use self::report::{ACCURACY, Accuracy, LayerAccuracy, ModelAccuracy};
use crate::cleanup::{eliminate_common, eliminate_dead};
use crate::{Context, Options, PassDef, layer_config};

/// Module attribute: the precision of each layer that a layer-config file names.
pub const LAYER_PRECISIONS: &str = "gaia.layer_precisions";

pub fn passes() -> [PassDef; 2] {
    let summary = "Gives each layer an integer form, with trained or calibrated scales, and measures what that loses.";
    let quantize = PassDef::new("nn-quantize", summary, quantize)
        .option(
            "quantize",
            "",
            "The number type of every layer: float32, int32, int16, int8 or int4. If unset, the model's own.",
        )
        .option("schedule-dtype", "", "As quantize, which wins over it.")
        .option(
            "calibration-data",
            "",
            "A file of input events that quantisation takes its scales from and is measured on.",
        )
        .option("data-file", "", "The events that stand in for calibration-data.")
        .option("columns", "", "The heading of a column of that file that the model takes. Give one for each.");
    let check = PassDef::new("check-precision", "Refuses int4, which can be analysed but has no kernels.", check);
    [layer_config::with_option(quantize), check]
}

fn quantize(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let request = Request::read(options)?;
    let ops = || module.functions().flat_map(|function| &function.regions).flat_map(|body| &body.ops);
    if !request.has_integers() && ops().all(|op| op.name != nn::QUANTIZER) {
        let is_integer = ops().any(|op| op.dialect() == "qnn");
        if options.all("calibration-data").next().is_some() && !is_integer {
            let refusal = error!("calibration data is given, but nothing in this model is quantised");
            return Err(refusal.help("add --quantize int8, int16 or int32, or leave --calibration-data out"));
        }
        return Ok(());
    }
    ensure!(ops().all(|op| op.dialect() != "qnn"), "the model has been quantised already");
    ensure!(
        !ops().any(|op| op.results.iter().any(|value| value.ty().is_packed())),
        "quantisation comes before layouts"
    );
    let graph = Graph::new(module.model()?, &request, context.registry)?;
    let calibration = Calibration::new(&graph, options, context)?;
    let converted = Converter::run(&graph, &calibration, context.registry)?;

    let mut body = converted.body.clone();
    eliminate_common(&mut body, context.registry);
    eliminate_dead(&mut body, context.registry);
    let accuracy = measure::accuracy(&graph, &converted, &body, &calibration.events, context)?;
    context.count("integer ops", body.ops.iter().filter(|op| op.dialect() == "qnn").count());
    module.attrs.set(ACCURACY, accuracy.to_json()?);
    if !request.layers.is_empty() {
        let named = request.layers.iter().map(|(name, precision)| (name.clone(), precision.to_string().into()));
        module.attrs.set(LAYER_PRECISIONS, named.collect::<Attrs>());
    }
    module.functions_mut().for_each(|function| function.regions = vec![body.clone()]);
    Ok(())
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
