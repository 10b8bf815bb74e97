//! What a project was made from, and how its model was divided and quantised.

use std::collections::BTreeMap;

use gaia_passes::quantize::Precision;
use schemars::JsonSchema;
use serde::Serialize;

/// A program and its release.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Compiler {
    /// `gaia`.
    pub name: &'static str,
    /// As `gaia_ml version` prints it.
    pub version: &'static str,
}

/// Each sum is a SHA-256 in hexadecimal.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Provenance {
    /// Of the ONNX file. `gaia-translate` has none.
    pub model_sha256: Option<String>,
    /// With `--host-fallback`, of the array's part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array_model_sha256: Option<String>,
    /// Of the files in `weights/`, joined in order of name.
    pub weights_sha256: String,
    /// Of the data file.
    pub input_data_sha256: Option<String>,
    /// Of the events that were taken from it, or made up.
    pub events_sha256: String,
    /// Equal for projects with the same part, model, events and sources. Measurements are stored under it.
    pub fingerprint: String,
}

/// The tensors of a row, in order.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Signature {
    /// Those of a row of inputs.
    pub inputs: Vec<NamedShape>,
    /// Those of a row of outputs.
    pub outputs: Vec<NamedShape>,
}

/// A tensor of the model.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NamedShape {
    /// Its ONNX name.
    pub name: String,
    /// Its shape in one event.
    pub shape: Vec<usize>,
}

/// One choice of precisions.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PrecisionTrial {
    /// That of most layers.
    pub precision: Precision,
    /// The layers that have a narrower one.
    pub layers: BTreeMap<String, Precision>,
    /// The relative RMS error of the worst output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    /// Modelled, if the choice was compiled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_output_us: Option<f64>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steady_state_ii_us: Option<f64>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles: Option<usize>,
    /// `chosen`, or why not.
    pub reason: String,
}

/// A model in up to three parts.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Placement {
    /// 1.
    pub format: u32,
    /// Those of the whole model.
    pub inputs: Vec<PartPort>,
    /// Those of the whole model.
    pub outputs: Vec<PartPort>,
    /// What the host runs first.
    pub before: Option<ModelPart>,
    /// What the tiles run.
    pub array: ModelPart,
    /// What the host runs last.
    pub after: Option<ModelPart>,
    /// Every node of the model.
    pub nodes: Vec<NodePlace>,
}

/// A part, as an ONNX model of its own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ModelPart {
    /// Its path in the project, unless the array runs everything.
    pub file: Option<String>,
    /// The tensors that it takes.
    pub inputs: Vec<PartPort>,
    /// The tensors that it gives.
    pub outputs: Vec<PartPort>,
}

/// A tensor between parts.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PartPort {
    /// Its ONNX name.
    pub name: String,
    /// Its element type, if that is known.
    pub dtype: Option<&'static str>,
    /// Its shape, if that is known.
    pub shape: Option<Vec<usize>>,
}

/// Where a node runs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodePlace {
    /// Its ONNX name.
    pub name: String,
    /// Its operator.
    pub op_type: String,
    /// `before`, `array`, `after`, `constant` or `unused`.
    pub place: &'static str,
    /// Why, if it is not on the array.
    pub reason: String,
}

impl Compiler {
    pub const GAIA: Self = Self { name: "gaia", version: env!("CARGO_PKG_VERSION") };
}
