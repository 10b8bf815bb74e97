//! The strategies' contracts, and the views of the search's candidates that gaia-ml's manifest has.

use itertools::Itertools;

use crate::manifest::{
    Capability, CapabilitySummary, ContractEntry, Enumeration, Legality, Lowering, Match, Query, Rejection, Schedule,
    StrategyEntry, StrategyName, StrategyTrial,
};
use crate::strategy::{Contract, Requirement, Split, Strategy};

pub fn add_contracts(Schedule { candidates, analysis, strategies, .. }: &mut Schedule) {
    *strategies = Strategy::all().map(StrategyEntry::from).collect();
    analysis.capability_contracts = candidates.iter().map(capability).collect();
    analysis.strategy_enumeration =
        candidates.chunk_by(|a, b| a.operation_id == b.operation_id).map(enumeration).collect();
    let layers = &analysis.strategy_enumeration;
    let (matched, legal) = (layers.iter().map(|it| it.constructed).sum(), layers.iter().map(|it| it.admitted).sum());
    analysis.capability_summary =
        CapabilitySummary { evaluated: strategies.len() * layers.len(), matched, legal, codegen_ready: legal };
}

impl From<&Strategy> for StrategyEntry {
    fn from(&Strategy { name, aliases, summary, ref contract, .. }: &Strategy) -> Self {
        let &Contract { kinds, requires, layouts, lanes, line_buffer } = contract;
        let contract = ContractEntry {
            kinds,
            requires: requires.map(Requirement::summary),
            layouts,
            lanes: lanes.name(),
            line_buffer,
            splits: Split::ALL
                .into_iter()
                .filter(|split| kinds.iter().any(|kind| kind.splits().contains(split)))
                .collect(),
            types: &["float32", "int32", "int16", "int8"],
            interfaces: &["stream", "window"],
            fusion: true,
            evidence: "modelled",
        };
        Self { name, aliases, summary, contract }
    }
}

fn capability(trial: &StrategyTrial) -> Capability {
    let (name, legal) = (|| trial.implementation.clone(), trial.legal);
    let reasons = Vec::from_iter((!legal).then(|| trial.verdict.reason.clone()));
    Capability {
        query: Query {
            operation_id: trial.operation_id.clone(),
            operation_kind: trial.op_kind,
            implementation: name(),
        },
        strategy: StrategyName { name: name() },
        r#match: Match { matched: trial.unmet.is_empty(), reasons: trial.unmet.clone() },
        legality: Legality { legal, codegen_ready: trial.codegen_ready, reasons },
        estimate: trial.latency,
        lowering: Lowering { backend: "convert-sched-to-kernel", implementation: name() },
    }
}

fn enumeration(layer: &[StrategyTrial]) -> Enumeration {
    let rejection = |trial: &StrategyTrial| Rejection {
        strategy: trial.implementation.clone(),
        reason: trial.verdict.reason.clone(),
    };
    let rejected = layer.iter().filter(|trial| !trial.legal).map(rejection).collect_vec();
    Enumeration {
        operation_id: layer[0].operation_id.clone(),
        declared_strategies: layer.iter().map(|trial| trial.implementation.clone()).collect(),
        constructed: layer.iter().filter(|trial| trial.unmet.is_empty()).count(),
        admitted: layer.len() - rejected.len(),
        rejected,
    }
}
