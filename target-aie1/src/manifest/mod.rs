//! `manifest.json`, as types. Their comments are its reference page and its JSON Schema.

mod latency;
mod origin;
mod program;
mod schedule;
mod system;

use gaia_passes::layout::Conversion;
use gaia_passes::quantize::Accuracy;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::latency::*;
pub use self::origin::*;
pub use self::program::*;
pub use self::schedule::*;
pub use self::system::*;

/// What is known about a project. `gaia_ml inspect --json` gives the keys that are known at its stage.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Manifest {
    /// What wrote the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<Compiler>,
    /// The name of the model's file, without its ending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
    /// What the project was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The model's inputs and outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// What the search chose, and what it rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// What quantisation lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
    /// The precisions that `--quantize auto` tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision_trials: Option<Vec<PrecisionTrial>>,
    /// The reorderings of images that happen at run time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout_conversions: Option<Vec<Conversion>>,
    /// The kernels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aie_program: Option<Program>,
    /// Whether they fit the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Constraints>,
    /// The stack of the kernels that take its size from the Makefile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aie_stack: Option<Stack>,
    /// The ADF graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph: Option<Topology>,
    /// How a row of inputs crosses the PLIOs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_data: Option<InputData>,
    /// How a row of outputs does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_data: Option<OutputData>,
    /// The modelled latency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_latency: Option<ProgramLatency>,
    /// The same beside its floors and the user's limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_estimates: Option<LatencyEstimates>,
    /// Whether it keeps the user's hard limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract_evaluation: Option<LimitCheck>,
    /// With `--host-fallback`, where each node runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// With `--rtl`, the fixed-latency block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtl: Option<Rtl>,
    /// With `--board`, the system around the graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub board: Option<BoardSystem>,
    /// With `--reloadable`, the weights that can be replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reloadable: Option<Reloadable>,
    /// The files that `--force` may replace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generated_files: Vec<String>,
}

impl Manifest {
    /// For code that also reads the manifests of other releases and of gaia-ml.
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// The path and the text of the file that repeats the plan.
    pub fn layer_config_file(&self) -> Option<(String, String)> {
        let config = serde_json::json!(self.schedule.as_ref()?.layer_config);
        Some(("layer_config.json".into(), format!("{config:#}\n")))
    }

    /// The JSON Schema of the file.
    pub fn schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        settings.into_generator().into_root_schema_for::<Self>().into()
    }
}
