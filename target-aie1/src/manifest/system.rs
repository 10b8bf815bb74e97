//! What surrounds the graph: the firmware's block, a board, and weights that are replaced.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The SystemVerilog block.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Rtl {
    /// Its name.
    pub module: String,
    /// The default of its parameter L.
    pub latency_clocks: usize,
    /// The same as a time.
    pub latency_us: f64,
    /// L without the margin.
    pub least_latency_clocks: usize,
    /// The margin for the timing model's error.
    pub margin_percent: f32,
    /// The width of an event.
    pub input_bits: usize,
    /// The width of a result.
    pub output_bits: usize,
}

/// A board.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BoardSystem {
    /// As `--board` names it.
    pub name: &'static str,
    /// The release that its platform needs.
    pub vitis: &'static str,
    /// The PL kernel that feeds the graph.
    pub kernel: String,
    /// The rate of the whole system, unless the block takes the movers' place.
    pub estimate: Option<SystemRate>,
}

/// An estimate of what sets the rate of events.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SystemRate {
    /// Read from memory.
    pub input_bytes_per_event: f64,
    /// Written to memory.
    pub output_bytes_per_event: f64,
    /// Those of the mover.
    pub memory_ports: Option<usize>,
    /// The least of the limits.
    pub bound: Option<RateLimit>,
    /// What each part could sustain by itself.
    pub limits: Vec<RateLimit>,
}

/// The rate of one part.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RateLimit {
    /// `array`, `mover`, `memory` or `PCIe`.
    pub part: &'static str,
    /// What it could sustain.
    pub events_per_second: f64,
    /// What that rests on.
    pub assumption: &'static str,
}

/// The run-time parameters, and what `gaia_ml weights` needs in order to compile another training alike.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reloadable {
    /// Of the code. A weights file must have the same.
    pub fingerprint: String,
    /// The ports that take weights.
    pub parameters: Vec<Parameter>,
    #[serde(flatten)]
    pub recipe: Option<Recipe>,
}

/// A run-time parameter.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Parameter {
    /// The number of its kernel.
    pub kernel: usize,
    /// The graph's port.
    pub member: String,
    /// The kernel's port, as the graph names it.
    pub port: String,
    /// The same, as XRT does.
    pub path: String,
    /// Its place in the tile's memory.
    pub address: usize,
    /// Its size.
    pub words: usize,
    #[serde(skip)]
    pub(crate) values: Vec<u32>,
}

/// How to compile another training alike.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Recipe {
    /// Whether the scales came from calibration data.
    pub is_calibrated: bool,
    /// The options that decide the code, each with its value.
    pub options: Vec<(String, String)>,
    /// The model as it was imported.
    pub nodes: Vec<NodeForm>,
    /// The model at stage `math`.
    pub layers: Vec<NodeForm>,
}

/// A node without its weights.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct NodeForm {
    /// Its ONNX names.
    pub names: Vec<String>,
    /// Its operator and the shapes of its operands.
    pub form: String,
}
