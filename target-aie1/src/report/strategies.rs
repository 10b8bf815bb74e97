//! The strategies' contracts, and the views of the search's candidates that gaia-ml's manifest has.

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::strategy::Strategy;

/// The search's report with those added.
pub fn with_contracts(mut search: Map<String, Json>) -> Json {
    let candidates = search.get("candidates").and_then(Json::as_array).cloned().unwrap_or_default();
    let contract = |candidate: &Json| {
        let (name, legal) = (&candidate["implementation"], &candidate["legal"]);
        let reasons = Vec::from_iter((legal != true).then_some(&candidate["reason"]));
        json!({
            "query": {
                "operation_id": candidate["operation_id"],
                "operation_kind": candidate["op_kind"],
                "implementation": name,
            },
            "strategy": { "name": name },
            "match": { "matched": true, "reasons": [] },
            "legality": { "legal": legal, "codegen_ready": candidate["codegen_ready"], "reasons": reasons },
            "estimate": candidate["latency"],
            "lowering": { "backend": "convert-sched-to-kernel", "implementation": name },
        })
    };
    let enumeration = |layer: &[Json]| {
        let rejected = layer.iter().filter(|candidate| candidate["legal"] != true);
        let rejected = rejected
            .map(|found| json!({ "strategy": found["implementation"], "reason": found["reason"] }))
            .collect_vec();
        json!({
            "operation_id": layer[0]["operation_id"],
            "declared_strategies": layer.iter().map(|candidate| &candidate["implementation"]).collect_vec(),
            "constructed": layer.len(),
            "admitted": layer.len() - rejected.len(),
            "rejected": rejected,
        })
    };
    let layers = candidates.chunk_by(|a, b| a["operation_id"] == b["operation_id"]).map(enumeration).collect_vec();
    let (evaluated, legal) =
        (Strategy::all().count() * layers.len(), candidates.iter().filter(|found| found["legal"] == true).count());
    if let Some(Json::Object(analysis)) = search.get_mut("analysis") {
        let summary =
            json!({ "evaluated": evaluated, "matched": candidates.len(), "legal": legal, "codegen_ready": legal });
        analysis.insert("capability_summary".into(), summary);
        analysis.insert("capability_contracts".into(), candidates.iter().map(contract).collect());
        analysis.insert("strategy_enumeration".into(), layers.into());
    }
    search.insert("strategies".into(), json!(Strategy::all().collect_vec()));
    search.into()
}
