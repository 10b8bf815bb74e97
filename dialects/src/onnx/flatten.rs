//! The nodes to import, in order: local functions are inlined, and each node follows those that feed it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use prost::Message;
use rustc_hash::FxHashMap;

use super::Model;
use super::file::plain_domain;
use super::proto::{Attribute, Function, Node};
use crate::ir::Location;
use crate::{Result, ensure, error};

const MAX_CALL_DEPTH: usize = 32;
/// Of all inlined nodes together, since nested calls can multiply them.
const MAX_INLINED_BYTES: usize = 1 << 26;

pub fn nodes(model: &Model) -> Result<Vec<Node>> {
    let functions: FxHashMap<_, _> =
        model.functions.iter().map(|it| ((plain_domain(it.domain()), it.name(), it.overload()), it)).collect();
    let mut pending: Vec<_> = model.graph.nodes.iter().rev().map(|node| (node.clone(), 0)).collect();
    let (mut nodes, mut calls, mut bytes) = (Vec::new(), 0, 0);
    while let Some((node, depth)) = pending.pop() {
        let Some(&function) = functions.get(&(plain_domain(node.domain()), node.op_type(), node.overload())) else {
            nodes.push(node);
            continue;
        };
        calls += 1;
        let at = |error: crate::Error| error.at(&Location::named(&node.label()));
        if depth == MAX_CALL_DEPTH {
            return Err(at(error!("local functions nest more than {MAX_CALL_DEPTH} deep, or call themselves")));
        }
        let body = inline(&node, function, calls, &mut bytes).map_err(at)?;
        pending.extend(body.into_iter().rev().map(|node| (node, depth + 1)));
    }
    Ok(sorted(nodes))
}

/// A function's body in place of a call. `serial` keeps its tensors apart from those of other calls.
fn inline(call: &Node, function: &Function, serial: usize, bytes: &mut usize) -> Result<Vec<Node>> {
    let fits = call.inputs.len() <= function.inputs.len() && call.outputs.len() <= function.outputs.len();
    ensure!(fits, "it has more inputs or outputs than its local function");
    let given = call.inputs.iter().map(String::as_str).chain(std::iter::repeat(""));
    let mut names: FxHashMap<&str, &str> = function.inputs.iter().map(String::as_str).zip(given).collect();
    names.insert("", "");
    let mut copies = Vec::new();
    for (formal, actual) in function.outputs.iter().zip(&call.outputs).filter(|(_, actual)| !actual.is_empty()) {
        // An output that is also an input, or another output, has a name already.
        let source = *names.entry(formal).or_insert(actual);
        if source != actual {
            let (inputs, outputs) = (vec![source.to_owned()], vec![actual.clone()]);
            copies.push(Node { op_type: Some("Identity".to_owned()), inputs, outputs, ..Node::default() });
        }
    }
    let rename = |name: &String| names.get(name.as_str()).map_or_else(|| format!("{name}#{serial}"), |&it| it.into());
    let bind = |attribute: &Attribute| {
        let Some(reference) = attribute.reference.as_deref().filter(|name| !name.is_empty()) else {
            return Some(attribute.clone());
        };
        let value = call.attributes.iter().chain(&function.defaults).find(|given| given.name() == reference)?;
        Some(Attribute { name: attribute.name.clone(), ..value.clone() })
    };
    let instantiate = |node: &Node| {
        let node = Node {
            name: Some(format!("{}/{}", call.label(), node.label())),
            inputs: node.inputs.iter().map(rename).collect(),
            outputs: node.outputs.iter().map(rename).collect(),
            attributes: node.attributes.iter().filter_map(bind).collect(),
            ..node.clone()
        };
        *bytes += node.encoded_len() + size_of::<Node>();
        ensure!(*bytes <= MAX_INLINED_BYTES, "local functions expand to more than {MAX_INLINED_BYTES} bytes");
        Ok(node)
    };
    function.nodes.iter().map(instantiate).chain(copies.into_iter().map(Ok)).collect()
}

/// The format asks for this order, but graph editors break it and runtimes accept that. Nodes in a cycle come last.
fn sorted(nodes: Vec<Node>) -> Vec<Node> {
    let outputs = nodes.iter().enumerate().rev().flat_map(|(at, node)| node.outputs.iter().map(move |name| (name, at)));
    let producers: FxHashMap<_, _> = outputs.filter(|(name, _)| !name.is_empty()).collect();
    let (mut waiting, mut readers) = (vec![0usize; nodes.len()], vec![Vec::new(); nodes.len()]);
    for (reader, node) in nodes.iter().enumerate() {
        for &producer in node.inputs.iter().filter_map(|name| producers.get(name)) {
            waiting[reader] += 1;
            readers[producer].push(reader);
        }
    }
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&at| waiting[at] == 0).map(Reverse).collect();
    let (mut left, mut order): (Vec<_>, Vec<_>) = (nodes.into_iter().map(Some).collect(), Vec::new());
    while let Some(Reverse(next)) = ready.pop() {
        order.extend(left[next].take());
        for &reader in &readers[next] {
            waiting[reader] -= 1;
            ready.extend((waiting[reader] == 0).then_some(Reverse(reader)));
        }
    }
    order.into_iter().chain(left.into_iter().flatten()).collect()
}
