//! What quantisation lost, as the manifest and the log give it.

use std::fmt;

use gaia_dialects::ir::Module;
use gaia_dialects::{Result, error};
use serde::{Deserialize, Serialize};

use super::Precision;
use schemars::JsonSchema;

/// Module attribute: an [`Accuracy`], as JSON.
pub const ACCURACY: &str = "gaia.accuracy";

/// The integer model against the float one, on the calibration events.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accuracy {
    /// At the outputs.
    pub model: ModelAccuracy,
    /// After each layer.
    pub layers: Vec<LayerAccuracy>,
    /// Whether the tiles compute with integers alone, so that any correct run gives the same bits.
    pub all_integer: bool,
    /// How far an output moves if floats that differ in their last bits round to other steps on the tiles.
    pub rounding_tolerance: f64,
    /// The same for each run of columns in a row of outputs, after its length. Without any, the one above holds for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rounding_tolerances: Vec<(usize, f64)>,
    /// The relative RMS error that was allowed, if there was a limit.
    #[serde(default)]
    pub max_error: Option<f64>,
}

/// The errors of a model's outputs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelAccuracy {
    /// The RMS of the errors over that of the values.
    pub relative_rms_error: f64,
    /// The same of the output, or the group of its columns, that is furthest off. It is absent if that is infinite.
    #[serde(default)]
    pub worst_relative_rms_error: Option<f64>,
    /// The greatest error of any value.
    pub max_absolute_error: f64,
    /// The number of events whose class differs from the float model's.
    pub changed_classifications: usize,
    /// Whether the model gives probabilities or labels. If not, that number holds only if its outputs are scores.
    #[serde(default)]
    pub is_classifier: bool,
    /// The events that were compared.
    pub events: usize,
}

/// The error of one layer's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LayerAccuracy {
    /// Of the ONNX node or the model's input.
    pub name: String,
    /// Its number type.
    #[serde(rename = "type")]
    pub precision: Precision,
    /// It includes what earlier layers lost.
    pub relative_rms_error: f64,
    /// The share of its values that saturated.
    pub clipped_share: f64,
    /// The share of its weights that became 0.
    pub weights_lost_share: f64,
    /// Why it stayed in float.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub float_reason: Option<String>,
}

impl Accuracy {
    /// That of a quantised module, at any later stage.
    pub fn of(module: &Module) -> Result<Option<Self>> {
        let parsed = module.attrs.optional::<&str>(ACCURACY)?.map(serde_json::from_str).transpose();
        parsed.map_err(|cause| error!("attribute '{ACCURACY}' is damaged: {cause}"))
    }

    pub(super) fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|cause| error!("cannot write the accuracy report: {cause}"))
    }
}

/// The lines of `compile.log`.
impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ModelAccuracy {
            relative_rms_error,
            max_absolute_error,
            changed_classifications,
            is_classifier,
            events,
            ..
        } = &self.model;
        write!(
            f,
            "Accuracy against float on {events} events: relative RMS error {relative_rms_error:.2e}, \
             largest error {max_absolute_error:.2e}"
        )?;
        if *is_classifier {
            write!(f, ", {changed_classifications} classifications changed")?;
        }
        writeln!(f, "\n  type        error  clipped  weights lost  layer")?;
        for layer in &self.layers {
            let [clipped, lost] = [layer.clipped_share, layer.weights_lost_share].map(|share| 100.0 * share);
            let (precision, error, name) = (layer.precision, layer.relative_rms_error, layer.name.escape_debug());
            write!(f, "  {precision:7}  {error:8.2e}  {clipped:6.2}%  {lost:11.2}%  {name}")?;
            layer.float_reason.iter().try_for_each(|reason| write!(f, " (in float: {reason})"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
