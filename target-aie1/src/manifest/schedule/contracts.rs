//! The strategies' contracts, and gaia-ml's views of the search's candidates.

use schemars::JsonSchema;
use serde::Serialize;

use super::Latency;
use crate::strategy::{Kind, Split};

/// A family of schedules.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StrategyEntry {
    /// As `--schedule-implementation` names it.
    pub name: &'static str,
    /// gaia-ml's names for kernels that do the same job.
    pub aliases: &'static [&'static str],
    /// What it does.
    pub summary: &'static str,
    /// What it accepts, and what it makes.
    pub contract: ContractEntry,
}

/// The search tries a strategy only where its contract admits the layer. One lowering serves them all, so `types`,
/// `interfaces`, `fusion` and `evidence` are that lowering's.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ContractEntry {
    /// The kinds of layer that it takes.
    pub kinds: &'static [Kind],
    /// What a piece of such a layer must also have.
    pub requires: Option<&'static str>,
    /// The values of `--weight-layout` that select it.
    pub layouts: &'static [&'static str],
    /// What its lanes hold.
    pub lanes: &'static str,
    /// Whether it keeps only the rows in use.
    pub line_buffer: bool,
    /// The ways in which its kinds of layer can be split.
    pub splits: Vec<Split>,
    /// The number types.
    pub types: &'static [&'static str],
    /// The values of `--interface`.
    pub interfaces: &'static [&'static str],
    /// Whether it can share a kernel with the layer before.
    pub fusion: bool,
    /// What its latency rests on.
    pub evidence: &'static str,
}

/// Pairs of a layer and a strategy.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct CapabilitySummary {
    /// All of them.
    pub evaluated: usize,
    /// Those whose contract admits the layer.
    pub matched: usize,
    /// Those whose kernel also fits.
    pub legal: usize,
    /// The same.
    pub codegen_ready: usize,
}

/// A candidate against its contract.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Capability {
    /// The candidate.
    pub query: Query,
    /// Its strategy.
    pub strategy: StrategyName,
    /// Whether the contract admits the layer.
    pub r#match: Match,
    /// Whether it can be built.
    pub legality: Legality,
    /// Its figures.
    pub estimate: Latency,
    /// What would build it.
    pub lowering: Lowering,
}

/// A layer and a strategy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Query {
    /// The layer.
    pub operation_id: String,
    /// Its kind.
    pub operation_kind: Kind,
    /// The strategy.
    pub implementation: String,
}

/// A strategy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StrategyName {
    /// Its name.
    pub name: String,
}

/// A contract's answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Match {
    /// Whether it admits the layer.
    pub matched: bool,
    /// If not, why.
    pub reasons: Vec<String>,
}

/// The search's answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Legality {
    /// Whether the candidate can be built.
    pub legal: bool,
    /// The same.
    pub codegen_ready: bool,
    /// If not, why.
    pub reasons: Vec<String>,
}

/// A way to kernels.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Lowering {
    /// The pass.
    pub backend: &'static str,
    /// The strategy.
    pub implementation: String,
}

/// The candidates of one layer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Enumeration {
    /// The layer.
    pub operation_id: String,
    /// Those for its kind.
    pub declared_strategies: Vec<String>,
    /// How many of them its shape admits.
    pub constructed: usize,
    /// How many are legal.
    pub admitted: usize,
    /// The others.
    pub rejected: Vec<Rejection>,
}

/// A strategy that is not legal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Rejection {
    /// Its name.
    pub strategy: String,
    /// Why.
    pub reason: String,
}
