//! What `inspect` says of the ONNX file itself, at every stage.

use std::collections::{BTreeMap, BTreeSet};

use gaia_dialects::onnx::{Model, NodeOutline, Outline, PortOutline};
use itertools::Itertools;
use serde_json::{Value, json};

use super::graph::attribute;

/// Without `inferred` shapes, a tensor that the file gives none counts as dynamic.
pub fn report(model: &Model, inferred: bool) -> Value {
    let outline = model.outline();
    let names = |ports: &[PortOutline]| ports.iter().map(|port| port.name.to_owned()).collect_vec();
    let produced = outline.nodes.iter().flat_map(|node| node.outputs).map(String::as_str);
    let declared = outline.inputs.iter().map(|port| port.name).chain(outline.initializers.iter().map(|entry| entry.0));
    let (varying, merges) = flow(&outline);
    let readers = outline.nodes.iter().flat_map(|node| node.inputs.iter().unique()).map(String::as_str);
    let branches = readers.filter(|name| varying.contains(name)).duplicates().collect_vec();
    let typed: BTreeSet<_> = outline.declared_tensors.iter().collect();
    let untyped = produced.clone().filter(|name| !inferred && !name.is_empty() && !typed.contains(name));
    let dynamic = outline.dynamic_tensors.iter().copied().chain(untyped).collect_vec();
    json!({
        "model_name": model.name(),
        "inputs": names(&outline.inputs),
        "input_shapes": outline.inputs.iter().map(|port| &port.sizes).collect_vec(),
        "outputs": names(&outline.outputs),
        "opsets": outline.opsets,
        "operation_count": outline.nodes.len(),
        "tensor_count": declared.chain(produced).filter(|name| !name.is_empty()).unique().count(),
        "initializer_count": outline.initializers.len(),
        "parameter_count": parameter_count(&outline),
        "operation_counts": operator_counts(&outline),
        "operations": outline.nodes.iter().map(operation).collect_vec(),
        "dynamic_tensors": dynamic,
        "branch_tensors": branches,
        "merge_operations": merges,
    })
}

pub fn summary(model: &Model) -> String {
    let outline = model.outline();
    let opsets = outline.opsets.iter().map(|(domain, version)| format!("{} {version}", domain.escape_debug()));
    let counts = operator_counts(&outline).into_iter().map(|(name, count)| format!("{count} {}", name.escape_debug()));
    let mut lines = vec![format!("Model: {} (opsets: {})", model.name().escape_debug(), opsets.format(", "))];
    lines.extend(outline.inputs.iter().map(|input| format!("Input: {}", port(input))));
    lines.extend(outline.outputs.iter().map(|output| format!("Output: {}", port(output))));
    lines.push(format!("Nodes: {}", counts.format(", ")));
    lines.push(format!("Parameters: {} in {} initializers", parameter_count(&outline), outline.initializers.len()));
    lines.join("\n") + "\n"
}

/// The tensors that depend on the model's inputs, and the nodes that read more than one of them.
fn flow<'o>(outline: &'o Outline) -> (BTreeSet<&'o str>, Vec<&'o str>) {
    let mut varying: BTreeSet<_> = outline.inputs.iter().map(|port| port.name).collect();
    let mut merges = Vec::new();
    for node in &outline.nodes {
        let sources = node.inputs.iter().unique().filter(|name| varying.contains(name.as_str())).count();
        if sources > 0 {
            varying.extend(node.outputs.iter().map(String::as_str).filter(|name| !name.is_empty()));
        }
        if sources > 1 {
            merges.push(node.name.as_str());
        }
    }
    (varying, merges)
}

fn parameter_count(outline: &Outline) -> u64 {
    outline.initializers.iter().map(|entry| entry.1).fold(0, u64::saturating_add)
}

fn operator_counts<'m>(outline: &Outline<'m>) -> BTreeMap<&'m str, usize> {
    outline.nodes.iter().map(|node| node.op_type).counts().into_iter().collect()
}

fn operation(node: &NodeOutline) -> Value {
    let attributes = node.attributes.iter().map(|(name, value)| (*name, value.as_ref().map(attribute)));
    json!({
        "id": node.name,
        "name": node.name,
        "type": node.op_type,
        "domain": node.domain,
        "inputs": node.inputs,
        "outputs": node.outputs,
        "attributes": attributes.collect::<Value>(),
    })
}

fn port(port: &PortOutline) -> String {
    let shape = port.shape.as_deref().unwrap_or("of no declared shape");
    format!("{} {} {shape}", port.name.escape_debug(), port.data_type.unwrap_or("of another type,"))
}
