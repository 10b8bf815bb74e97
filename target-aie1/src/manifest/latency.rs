//! The modelled latency, its floors, and measurements of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the timing model says of the emitted program.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProgramLatency {
    /// `modelled`.
    pub label: &'static str,
    /// From the first input word of an event to its last output word, on an idle graph.
    pub first_output_us: f64,
    /// The same.
    pub total_us: f64,
    /// The interval between events at the highest rate.
    pub steady_state_ii_us: f64,
    /// The events of a burst.
    pub burst_events: usize,
    /// The time that they take.
    pub burst_us: f64,
    /// As `--event-period-ns` gives it.
    pub event_period_ns: Option<f32>,
    /// The least latency of any event at that rate.
    pub best_case_us: Option<f64>,
    /// The greatest.
    pub worst_case_us: Option<f64>,
    /// That of each of the first events at that rate.
    pub by_event_us: Option<Vec<f64>>,
    /// How full each input's FIFO gets at that rate.
    pub input_fifos: Option<Vec<FifoMargin>>,
    /// The target interval.
    pub target_latency_us: Option<f64>,
    /// The target less the interval.
    pub margin_us: Option<f64>,
    /// Whether the interval is within it.
    pub met_target: Option<bool>,
    /// The kernel or port that sets the interval.
    pub bottleneck: String,
    /// In the order of the graph.
    pub kernels: Vec<KernelLatency>,
    /// How far to trust these figures.
    pub model_error: Option<ModelError>,
}

/// The FIFO of an input.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FifoMargin {
    /// Its port.
    pub plio: String,
    /// What it holds.
    pub capacity_words: usize,
    /// The most that any event puts there.
    pub most_used_words: usize,
    /// The difference.
    pub margin_words: usize,
}

/// One call of a kernel in the steady state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KernelLatency {
    /// Its name.
    pub kernel: String,
    /// Its busy time.
    pub latency_us: f64,
    /// The same in cycles.
    pub busy_cycles: f64,
    /// The cycles that it waits.
    pub stalled_cycles: f64,
    /// The initiation interval of each of its inner loops.
    pub loop_intervals: Vec<u64>,
}

/// The timing model's error on published measurements of grade A, as fractions.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ModelError {
    /// How many there are.
    pub figures: usize,
    /// Of the absolute errors.
    pub median: f64,
    /// The greatest share by which the model is too fast.
    pub most_optimistic: f64,
    /// The greatest share by which it is too slow.
    pub most_pessimistic: f64,
}

/// Floors, requests and measurements.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LatencyEstimates {
    /// The floor that arithmetic sets.
    pub theoretical_minimum_compute: ComputeFloor,
    /// The floor that the ports set.
    pub io_latency: IoFloor,
    /// As `program_latency`.
    pub estimated_compiler_latency: ProgramLatency,
    /// The user's limits.
    pub user_requested_latency: RequestedLatency,
    /// The search's figure against the emitted program's.
    pub calibration_consistency: Option<Consistency>,
    /// With `--calibration-db`, what has been measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empirical_feedback: Option<Feedback>,
}

/// The multiply-adds of one event, shared evenly over the tiles' lanes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ComputeFloor {
    /// `floor`.
    pub label: &'static str,
    /// Their time.
    pub latency_us: f64,
    /// The model's own. For a module that the search did not schedule, the lanes that run, idle ones included.
    pub macs: u64,
}

/// The longest transfers of an event.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct IoFloor {
    /// `floor`.
    pub label: &'static str,
    /// Into the array.
    pub input_us: f64,
    /// Out of it.
    pub output_us: f64,
    /// The longer of the two.
    pub steady_state_ii_us: f64,
}

/// What was asked for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestedLatency {
    /// The target interval, or else the required one.
    pub steady_state_ii_us: Option<f64>,
    /// The required first output.
    pub first_output_us: Option<f64>,
}

/// Two modelled intervals, which should agree.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Consistency {
    /// The one that the search reported.
    pub schedule_steady_state_ii_us: f64,
    /// That of the emitted program.
    pub emitted_program_steady_state_ii_us: f64,
    /// The second less the first.
    pub delta_us: f64,
    /// The second over the first.
    pub ratio: f64,
}

/// The modelled figures against the hard limits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LimitCheck {
    /// Whether all are kept.
    pub feasible: bool,
    /// The figures.
    pub observed: Observed,
    /// The limits that are not kept.
    pub violations: Vec<Violation>,
}

/// The figures that limits apply to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Observed {
    /// `modelled`.
    pub latency_basis: &'static str,
    /// As in `program_latency`.
    pub first_output_us: f64,
    /// As in `program_latency`.
    pub steady_state_ii_us: f64,
    /// The tiles used.
    pub tile_count: usize,
    /// The same.
    pub kernel_count: usize,
}

/// A limit that is not kept.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Violation {
    /// A key of `program_latency`.
    pub metric: &'static str,
    /// Its value.
    pub observed_us: f64,
    /// Its limit.
    pub required_max_us: f64,
}

/// What the feedback database holds for this very project.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Feedback {
    /// Whether it holds anything.
    pub matched: bool,
    /// Its path.
    pub database: String,
    #[serde(flatten)]
    pub measurement: Option<Measurement>,
    /// Why there is no match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// With `--keep-measured-plan`, which plan was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured_plan: Option<PlanDecision>,
}

/// A match in the database.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Measurement {
    /// On a match, the project's.
    pub fingerprint: String,
    /// On a match, `measured`.
    pub label: &'static str,
    #[serde(flatten)]
    pub aggregate: Aggregate,
}

/// What the observations of one plan come to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Aggregate {
    /// The observations.
    pub sample_count: usize,
    /// From the simulation's start.
    pub median_first_output_us: Option<f64>,
    /// The measured interval.
    pub median_steady_state_ii_us: Option<f64>,
    /// The measured interval over the modelled one.
    pub median_prediction_ratio: Option<f64>,
    /// How far that is from 1.
    pub prediction_error_fraction: Option<f64>,
    /// Whether the interval spans whole rounds of replicas.
    pub whole_rounds: bool,
    /// `high`, `medium`, `low` or `unavailable`, from that error and the number of observations.
    pub confidence: &'static str,
}

/// A measured plan against the one that the search found.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct PlanDecision {
    /// Whether the project has a measured plan.
    pub kept: bool,
    /// Why.
    pub reason: String,
    /// That of the measured plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Its figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Standing>,
    /// Those of the search's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rival: Option<Standing>,
    /// The share that the search's would save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rival_gain: Option<f64>,
}

/// The figures by which two plans are compared.
#[derive(Clone, Debug, Copy, Serialize, JsonSchema)]
pub struct Standing {
    /// The first output.
    pub first_output_us: f64,
    /// The interval.
    pub steady_state_ii_us: f64,
    /// The tiles.
    pub tiles: f64,
    /// `measured` or `modelled`.
    pub evidence: &'static str,
}
