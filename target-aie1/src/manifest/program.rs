//! The graph, its kernels, their memory, and the wire.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

/// One kernel runs on each tile.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Program {
    /// The tiles used.
    pub kernel_count: usize,
    /// The events that one call of every kernel handles.
    pub events_per_iteration: usize,
    /// The groups of ports that take turns on events.
    pub port_groups: usize,
    /// In the order of the graph.
    pub kernels: Vec<KernelEntry>,
}

/// What a kernel computes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelEntry {
    /// That of its function and its files.
    pub name: String,
    /// Its name in the IR.
    pub label: String,
    /// Its layers' strategies, or else its kind.
    pub implementation: String,
    /// The ONNX nodes that it stands for.
    pub source_nodes: Vec<String>,
    /// Present if it only moves data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

/// The graph against the device.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Constraints {
    /// Whether it can be built.
    pub fits: bool,
    /// If not, why.
    pub diagnostics: Vec<Fault>,
    /// The device.
    pub architecture: Architecture,
    /// In the order of the graph.
    pub kernels: Vec<KernelFit>,
}

/// An error.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Fault {
    /// Its class, such as `GAIA-AIE-MEMORY-FIT`.
    pub code: &'static str,
    /// `constraints`.
    pub stage: &'static str,
    /// `error`.
    pub severity: String,
    /// The cause.
    pub message: String,
}

/// An array of AI Engines, and its ports.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Architecture {
    /// As `--target` names it.
    pub name: &'static str,
    /// The part that Vitis builds for.
    pub part: &'static str,
    /// Of tiles.
    pub columns: usize,
    /// Of tiles.
    pub rows: usize,
    /// That of the tiles.
    pub clock_hz: u64,
    /// The data memory of a tile.
    pub tile_memory_bytes: usize,
    /// Its program memory.
    pub program_memory_bytes: usize,
    /// The width of a PLIO.
    pub plio_bits: usize,
    /// Its clock.
    pub plio_frequency_mhz: f32,
}

/// A kernel against its tile.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelFit {
    /// Its name.
    pub kernel: String,
    /// Whether its data does.
    pub fits: bool,
    /// Its data.
    pub memory: KernelMemory,
    /// Its code, as modelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_memory_bytes: Option<usize>,
}

/// The data memory of a kernel.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelMemory {
    /// All that it takes.
    pub total_bytes: usize,
    /// All that it may.
    pub limit_bytes: usize,
    /// Constants.
    pub table_bytes: usize,
    /// Scratch memory and states.
    pub buffer_bytes: usize,
    /// Windows, in both their copies.
    pub window_bytes: usize,
    /// The stack.
    pub stack_bytes: usize,
}

/// The room for a larger stack.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Stack {
    /// The Makefile's size.
    pub current_stack_bytes: usize,
    /// The largest that the placed arrays leave room for.
    pub max_safe_stack_bytes: usize,
    /// The difference.
    pub headroom_bytes: usize,
    /// Builds with the largest.
    pub suggested_command: String,
}

/// The nodes and edges of the graph.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Topology {
    /// As `--name` gives it.
    pub name: String,
    /// Its C++ class.
    pub entrypoint: String,
    /// The file that declares that.
    pub header: &'static str,
    /// The file that instantiates it.
    pub source: &'static str,
    /// One for each reader of each channel.
    pub connections: Vec<Connection>,
    /// By kernel.
    pub placement: IndexMap<String, TilePlace>,
}

/// An edge of the graph. Its ends are kernels, `model_input`, `model_input_N` or `model_output_N`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Connection {
    /// The writer.
    pub source: String,
    /// The reader.
    pub target: String,
    /// `stream`, `cascade` or `window`.
    pub interface: &'static str,
    /// The stream switches on its way.
    pub hops: usize,
    /// In words.
    pub fifo_depth: usize,
}

/// A tile.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TilePlace {
    /// Its column.
    pub col: usize,
    /// Its row.
    pub row: usize,
}

/// The model's inputs on the wire.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InputData {
    /// The values of a row.
    pub input_width: usize,
    /// The number type, if all ports agree.
    pub dtype: Option<&'static str>,
    /// The test vectors of each port.
    pub files: Vec<String>,
    /// Where the golden values come from: `interpreter`, or a file.
    pub golden_output: Option<String>,
    /// One for each PLIO.
    pub partitions: Vec<Partition>,
    /// Where the scales come from: `calibration`, `stated`, `guess` or `format`.
    pub range_source: Option<&'static str>,
    /// The columns that have a range.
    pub ranges: Vec<ColumnRange>,
    /// The events of the test vectors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_count: Option<usize>,
}

/// The model's outputs on the wire. A number format is null where the ports or columns differ.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OutputData {
    /// The number type.
    pub dtype: Option<&'static str>,
    /// The name of the file that the simulator writes for each port.
    pub files: Vec<String>,
    /// The same with their folder.
    pub paths: Vec<String>,
    /// The values that they should hold.
    pub golden_files: Vec<String>,
    /// If the format is plain binary fixed point.
    pub fractional_bits: Option<i32>,
    /// The real value of one step.
    pub dequantization_scale: Option<f64>,
    /// The integer that stands for 0.
    pub zero_point: Option<i64>,
    /// One for each PLIO.
    pub partitions: Vec<Partition>,
}

/// The slice of a row that one PLIO carries. A real value is (sample - zero_point) * scale.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Partition {
    /// Its name in the graph.
    pub plio: String,
    /// Its column of the array.
    pub column: Option<usize>,
    /// The number of its input or output.
    pub tensor: usize,
    /// Its first element in that tensor.
    pub offset: usize,
    /// The same in a row of all tensors.
    pub row_offset: usize,
    /// It carries event n if n mod `groups` is this.
    pub group: usize,
    /// The groups of ports.
    pub groups: usize,
    /// The values of an event.
    pub logical_width: usize,
    /// The samples of an event, with padding.
    pub physical_width: usize,
    /// Whether the last beat of an event has TLAST.
    pub tlast: bool,
    /// The type of a sample.
    pub dtype: &'static str,
    /// If all its columns agree.
    pub scale: Option<f64>,
    /// Otherwise, that of each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scales: Option<Vec<f64>>,
    /// The integer that stands for 0.
    pub zero_point: i64,
    /// If the format is plain binary fixed point.
    pub fractional_bits: Option<i32>,
}

/// A run of input columns. Each range is a least and a greatest value, with null for no bound.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ColumnRange {
    /// The first column.
    pub row_offset: usize,
    /// How many.
    pub count: usize,
    /// What the scales were chosen for.
    pub range: [Option<f32>; 2],
    /// Values beyond it saturate, and are counted.
    pub covered: [Option<f32>; 2],
    /// Values beyond it are an error.
    pub accepted: [Option<f32>; 2],
}
