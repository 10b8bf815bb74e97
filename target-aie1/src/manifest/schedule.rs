//! What the search found. A module carries it as JSON text, so these types are read as well as written.

mod contracts;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::contracts::*;
use crate::layer_config::LayerConfig;
use crate::strategy::Kind;

/// The plan, and its rivals.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    /// The flags, with underscores for hyphens, and also under gaia-ml's names.
    pub options: Map<String, Value>,
    /// The limits and the ranking that follow from them.
    pub requested: Request,
    /// The multiply-adds of the dense layers and convolutions in one event.
    pub macs: usize,
    /// The plan, as in `layer_config.json`.
    pub layer_config: LayerConfig,
    /// What bounds the latency, unless a rate was given.
    pub advice: Option<Advice>,
    /// Each strategy for each layer of its kind.
    pub candidates: Vec<StrategyTrial>,
    /// The details.
    pub analysis: Analysis,
    /// Every strategy, with its contract.
    #[serde(skip_deserializing)]
    pub strategies: Vec<StrategyEntry>,
}

/// What the search was asked for.
#[derive(Clone, Debug, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The target interval.
    pub target_ii_us: Option<f64>,
    /// The hard limit on the interval.
    pub required_ii_us: Option<f64>,
    /// The hard limit on the first output.
    pub required_first_output_us: Option<f64>,
    /// The events of a burst.
    pub burst_events: usize,
    /// How plans are ranked.
    pub ranking: Ranking,
}

/// The search minimises a weighted sum of two times.
#[derive(Clone, Debug, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Ranking {
    /// The weight of the first output.
    pub first_output_weight: f64,
    /// That of the interval.
    pub interval_weight: f64,
    /// Whether fewer tiles come before any time.
    pub fewest_tiles: bool,
}

/// The distance to the physical floor, and a way to shorten it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The key of `program_latency` that the rest is about.
    pub metric: String,
    /// The busier port, or the multiply-adds at the peak rate on the tile budget.
    pub floor_us: f64,
    /// The latency over that.
    pub ratio_to_floor: f64,
    /// What takes most of the time.
    pub bound: Bound,
    /// Whether a change of flags was tried.
    pub tried: bool,
    /// That change, if it gains at least 5%.
    pub change: Option<Change>,
}

/// Another flag, and what a short search found with it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The flag and its value.
    pub flags: [String; 2],
    /// The latency with it.
    pub latency_us: f64,
    /// The tiles with it.
    pub tiles: usize,
    /// How many times as fast that is.
    pub gain: f64,
}

/// The figures of a whole plan.
#[derive(Clone, Debug, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    /// Null for a bound.
    pub first_output_us: Option<f64>,
    /// The interval.
    pub steady_state_ii_us: Option<f64>,
    /// Null for a bound.
    pub tiles: Option<usize>,
    /// What they rest on.
    pub evidence: Evidence,
}

/// What aiesimulator measured of the chosen plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measured {
    /// From the simulation's start.
    pub first_output_us: Option<f64>,
    /// The interval.
    pub steady_state_ii_us: Option<f64>,
    /// As in `empirical_feedback`.
    pub confidence: String,
}

/// Whether an alternative won.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// Whether it is part of the plan.
    pub selected: bool,
    /// What its figures rest on.
    pub evidence: Evidence,
    /// `chosen`, or why it lost.
    pub reason: String,
    /// With `--calibration-db`, the measurement of the chosen plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
}

/// A strategy in place of a layer's own, with all else as in the plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StrategyTrial {
    /// The layer.
    pub operation_id: String,
    /// Its kind.
    pub op_kind: Kind,
    /// The strategy.
    pub implementation: String,
    /// What its contract requires and the layer lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<String>,
    /// Whether the contract admits the layer, and the kernel fits.
    pub legal: bool,
    /// The same, since one lowering serves every strategy.
    pub codegen_ready: bool,
    /// The layer's split.
    pub parallelism: Parallelism,
    /// The search's figures for it.
    pub estimate: Option<Latency>,
    /// The best figures that there are.
    pub latency: Latency,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// How a layer is split.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Parallelism {
    /// `none`, or the kinds of split joined by `+`.
    pub mode: String,
    /// The pieces.
    pub tiles: usize,
}

/// The search's findings, and gaia-ml's views of the candidates.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Analysis {
    /// The whole plans that came nearest.
    pub graph_planning: Planning,
    /// The layers.
    pub operations: Vec<Operation>,
    /// That of the plan.
    pub latency: Latency,
    /// The candidates, counted.
    #[serde(skip_deserializing)]
    pub capability_summary: CapabilitySummary,
    /// Each candidate against its contract.
    #[serde(skip_deserializing)]
    pub capability_contracts: Vec<Capability>,
    /// The candidates by layer.
    #[serde(skip_deserializing)]
    pub strategy_enumeration: Vec<Enumeration>,
}

/// The last round of the search.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Planning {
    /// The plans that were priced.
    pub evaluated_plans: usize,
    /// The finalist with the best price.
    pub incumbent: Option<PlanEntry>,
    /// The best of the others by the timing model.
    pub challenger: Option<PlanEntry>,
    /// Whether the incumbent lost.
    pub applied_challenger: bool,
    /// One for each layer after the first.
    pub region_opportunities: Vec<FusionEntry>,
    /// The plans that were compiled whole.
    pub finalists: Vec<PlanEntry>,
}

/// A finalist.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanEntry {
    /// Its strategies and splits, in words.
    pub plan: String,
    /// From `latency`, or else from `estimate`.
    pub first_output_us: Option<f64>,
    /// Likewise.
    pub steady_state_ii_us: Option<f64>,
    /// Likewise.
    pub tile_count: Option<usize>,
    /// The timing model's figures, if it compiled.
    pub latency: Option<Latency>,
    /// The search's price.
    pub estimate: Option<Latency>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// Whether a layer shares kernels with the one before.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FusionEntry {
    /// `fusion`.
    pub kind: String,
    /// The two layers.
    pub operations: Vec<String>,
    /// Whether it does.
    pub applied: bool,
    /// What the other choice gives.
    pub opposite: Alternative,
}

/// The plan with one choice changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Alternative {
    /// Whether that can be built.
    pub legal: bool,
    /// Its figures.
    pub latency: Latency,
    /// Why it lost.
    pub reason: String,
}

/// A layer as it is scheduled.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    /// Its name.
    pub operation_id: String,
    /// The ONNX nodes that it stands for.
    pub source_nodes: Vec<String>,
    /// Its kind.
    pub op_kind: Kind,
    /// Its strategy.
    pub implementation: String,
    /// Its split.
    pub parallelism: Parallelism,
    /// The kernel of each piece, within a replica.
    pub kernels: Option<Vec<usize>>,
    /// Its loops, outermost first, as in `sched.nest`.
    pub loops: Vec<String>,
    /// How its time depends on the data.
    pub timing: String,
    /// Its size.
    pub shape_analysis: ShapeAnalysis,
    /// For a convolution, the alternatives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_validation: Option<CrossValidation>,
}

/// The shape of a layer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShapeAnalysis {
    /// What limits it, in words.
    pub class: String,
    /// The extents of its parallel axes.
    pub parallel: Vec<usize>,
    /// Those of its reduction.
    pub reduction: Vec<usize>,
    /// Its multiply-adds with weights.
    pub macs: usize,
    /// What each kind of split can cut.
    pub extents: Extents,
    /// What lies in the lanes of a vector.
    pub lanes_hold: String,
    /// The share of lanes that do useful work.
    pub lane_utilization: f64,
}

/// The axes that `--tile-batch` and its like cut.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Extents {
    /// Rows.
    pub tile_batch: usize,
    /// Columns of an image.
    pub tile_column: usize,
    /// Outputs, output channels or trees.
    pub tile_output: usize,
    /// Inputs or input channels.
    pub tile_input: usize,
}

/// A convolution's choice beside others.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CrossValidation {
    /// The choice.
    pub selected: Variation,
    /// It, then other strategies, splits and finalists.
    pub candidates: Vec<Variation>,
}

/// One choice for a convolution.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Variation {
    /// `nothing`, `strategy`, `split` or `plan`.
    pub varies: String,
    /// Its strategy.
    pub implementation: String,
    /// Its kinds of split.
    pub parallel_mode: String,
    /// Its pieces.
    pub tiles: usize,
    /// Whether it can be built.
    pub legal: bool,
    /// The same.
    pub codegen_ready: bool,
    /// That of the whole plan with it.
    pub first_output_us: Option<f64>,
    /// Likewise.
    pub steady_state_ii_us: Option<f64>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// What figures rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The ports alone.
    Bound,
    /// The search's forecast or price.
    Estimate,
    /// The timing model, on the whole compiled plan.
    Modelled,
    /// aiesimulator.
    Measured,
}

/// What bounds a latency: its `kind`, and for a layer its `name`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind", content = "name")]
pub enum Bound {
    /// A transfer on a PLIO.
    Port,
    /// One layer's kernel.
    Layer(String),
    /// Layers or kernels that wait for each other.
    Dependence,
}

impl Schedule {
    /// Those of every entry that stands for a plan or for a part of one.
    pub fn verdicts(&mut self) -> impl Iterator<Item = &mut Verdict> {
        let Analysis { graph_planning: Planning { incumbent, challenger, finalists, .. }, operations, .. } =
            &mut self.analysis;
        let plans = incumbent.iter_mut().chain(challenger).chain(finalists).map(|plan| &mut plan.verdict);
        let validations = operations.iter_mut().flat_map(|layer| &mut layer.cross_validation);
        let variations = validations.flat_map(|all| all.candidates.iter_mut().chain([&mut all.selected]));
        self.candidates
            .iter_mut()
            .map(|trial| &mut trial.verdict)
            .chain(plans)
            .chain(variations.map(|it| &mut it.verdict))
    }
}
