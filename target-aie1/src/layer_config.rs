//! `layer_config.json`: a plan, or a part of one.

use std::collections::BTreeMap;

use gaia_dialects::onnx::Side;
use gaia_passes::quantize::Precision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A layer-config file. Whatever it leaves out is searched.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LayerConfig {
    /// 1.
    pub format: Option<u32>,
    /// Of the way in which the compiler divides a model into layers.
    pub revision: u32,
    /// The number type of the layers that have none of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// The settings of the whole graph.
    pub graph: GraphPins,
    /// By layer.
    pub layers: BTreeMap<String, LayerEntry>,
    /// By ONNX node, for `--host-fallback`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub placement: BTreeMap<String, ForcedSide>,
}

/// Where `--host-fallback` must put a node.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForcedSide {
    Host,
    Array,
}

impl From<ForcedSide> for Side {
    fn from(side: ForcedSide) -> Self {
        match side {
            ForcedSide::Host => Self::Host,
            ForcedSide::Array => Self::Array,
        }
    }
}

/// The settings of a graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GraphPins {
    /// Copies of all the kernels, which take turns on events.
    pub replicas: Option<usize>,
    /// Copies of the ports and the replicas together. Each sees only the events of its turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<usize>,
    /// The rounds of events that a kernel loops over in one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<usize>,
    /// The kernels that only take in ports, where the first layer cannot read them all.
    pub collectors: Option<usize>,
    /// Whether a kernel writes to the next one over a cascade where a stream would do too.
    pub cascades: Option<bool>,
    /// Whether the model's ports are windows.
    pub windows: Option<bool>,
    /// Whether results wait in the kernels that made them until the wire is ready.
    pub hold_results: Option<bool>,
    /// Loops are unrolled while a kernel stays within this many vector operations.
    pub unroll: Option<usize>,
    /// Whether a vector takes the memory of one that is finished with.
    pub recycle: Option<bool>,
    /// Whether work that a constant mask hides is left out.
    pub skip_masked: Option<bool>,
    /// Whether a split reduction joins its sums as a tree, and not as a chain.
    pub branch_sums: Option<bool>,
    /// Unless 0, each input port is read in this many parts.
    pub turns: Option<usize>,
    /// The kernels that only gather results, for each output port.
    pub gatherers: Option<usize>,
    /// The kernels that only deal out each input port.
    pub dealers: Option<usize>,
    /// Whether a kernel passes on over its cascade the inputs that the next one needs too.
    pub hand_on: Option<bool>,
    /// Whether the layers take their rows in turn.
    pub in_step: Option<bool>,
    /// The elements that each port of each input carries.
    pub input_slices: Option<Vec<usize>>,
    /// Likewise for the outputs.
    pub output_slices: Option<Vec<usize>>,
}

/// The choices for one layer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LayerEntry {
    /// Its number type. A node that was fused into another layer can have one too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// Its strategy.
    pub implementation: Option<String>,
    /// The number of one of that strategy's schedules.
    pub variant: Option<usize>,
    /// The rows of a piece.
    pub tile_batch: Option<usize>,
    /// The image columns of a piece.
    pub tile_column: Option<usize>,
    /// The outputs, output channels or trees of a piece.
    pub tile_output: Option<usize>,
    /// The inputs or input channels of a piece.
    pub tile_input: Option<usize>,
    /// Which kernels its pieces go to.
    pub fusion: Option<Fusion>,
    /// Whether each kernel that reads it computes what it needs itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recompute: Option<bool>,
}

/// Which kernels a layer's pieces go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fusion {
    /// New ones.
    None,
    /// The last kernel so far, then new ones.
    Last,
    /// Those of the layer before, piece for piece.
    Piecewise,
}
