//! The nodes to import, in order: local functions are inlined, and each node follows those that feed it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use prost::Message;
use rustc_hash::FxHashMap;

use super::Model;
use super::file::plain_domain;
use super::file_limits::MAX_NODES;
use super::proto::{Attribute, Function, Graph, Node};
use crate::ir::Location;
use crate::{Result, ensure, error};

const MAX_CALL_DEPTH: usize = 32;
/// Of all inlined nodes together, since nested calls can multiply them.
const MAX_INLINED_BYTES: usize = 1 << 26;

pub fn nodes(model: &Model) -> Result<Vec<Node>> {
    Inliner::new(model, "#").flatten(&model.graph.nodes)
}

/// Its limits hold for all the graphs that it flattens together.
pub struct Inliner<'m> {
    functions: FxHashMap<(&'m str, &'m str, &'m str), &'m Function>,
    /// Keeps the tensors of its calls apart from those of another inliner.
    mark: &'static str,
    calls: usize,
    nodes: usize,
    bytes: usize,
}

impl<'m> Inliner<'m> {
    pub fn of_subgraphs(model: &'m Model) -> Self {
        Self::new(model, "#branch")
    }

    fn new(model: &'m Model, mark: &'static str) -> Self {
        let functions = model.functions.iter().map(|it| ((plain_domain(it.domain()), it.name(), it.overload()), it));
        Self { functions: functions.collect(), mark, calls: 0, nodes: 0, bytes: 0 }
    }

    pub fn flatten(&mut self, nodes: &[Node]) -> Result<Vec<Node>> {
        let mut pending: Vec<_> = nodes.iter().rev().map(|node| (node.clone(), 0)).collect();
        let mut nodes = Vec::new();
        while let Some((node, depth)) = pending.pop() {
            let at = |error: crate::Error| error.at(&Location::named(&node.label()));
            let key = (plain_domain(node.domain()), node.op_type(), node.overload());
            let Some(&function) = self.functions.get(&key) else {
                self.nodes += 1;
                ensure!(self.nodes <= MAX_NODES, "local functions expand to more than {MAX_NODES} nodes");
                nodes.push(node);
                continue;
            };
            if depth == MAX_CALL_DEPTH {
                return Err(at(error!("local functions nest more than {MAX_CALL_DEPTH} deep, or call themselves")));
            }
            self.calls += 1;
            let body = inline(&node, function, format!("{}{}", self.mark, self.calls), &mut self.bytes).map_err(at)?;
            pending.extend(body.into_iter().rev().map(|node| (node, depth + 1)));
        }
        Ok(sorted(nodes))
    }
}

pub fn subgraph(attribute: &Attribute) -> Result<Graph> {
    let graph = attribute.graph.clone().and_then(|bytes| Graph::decode(bytes).ok());
    graph.ok_or_else(|| error!("attribute '{}' is not a graph", attribute.name().escape_debug()))
}

/// A function's body in place of a call. `suffix` keeps its tensors apart from those of other calls.
fn inline(call: &Node, function: &Function, suffix: String, bytes: &mut usize) -> Result<Vec<Node>> {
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
    let mut instance = Instance { call, function, names, suffix, bytes };
    instance.charge(size_of::<String>() * (function.inputs.len() + function.defaults.len()))?;
    function.nodes.iter().map(|node| instance.node(node)).chain(copies.into_iter().map(Ok)).collect()
}

/// One call of a function. Whatever it copies is charged first.
struct Instance<'a> {
    call: &'a Node,
    function: &'a Function,
    names: FxHashMap<&'a str, &'a str>,
    suffix: String,
    bytes: &'a mut usize,
}

impl Instance<'_> {
    fn charge(&mut self, bytes: usize) -> Result<()> {
        *self.bytes += bytes;
        ensure!(*self.bytes <= MAX_INLINED_BYTES, "local functions expand to more than {MAX_INLINED_BYTES} bytes");
        Ok(())
    }

    fn rename(&mut self, name: &str) -> Result<String> {
        let name = self.names.get(name).map_or_else(|| format!("{name}{}", self.suffix), |&actual| actual.into());
        self.charge(size_of::<String>() + name.len()).map(|()| name)
    }

    fn node(&mut self, node: &Node) -> Result<Node> {
        let name = format!("{}/{}", self.call.label(), node.label());
        self.charge(
            size_of::<Node>() + name.len() + node.op_type().len() + node.domain().len() + node.overload().len(),
        )?;
        Ok(Node {
            name: Some(name),
            inputs: node.inputs.iter().map(|name| self.rename(name)).try_collect()?,
            outputs: node.outputs.iter().map(|name| self.rename(name)).try_collect()?,
            attributes: node.attributes.iter().filter_map(|it| self.attribute(it).transpose()).try_collect()?,
            op_type: node.op_type.clone(),
            domain: node.domain.clone(),
            overload: node.overload.clone(),
        })
    }

    /// `None` for a reference to what the call leaves out.
    fn attribute(&mut self, attribute: &Attribute) -> Result<Option<Attribute>> {
        let (reference, mut given) =
            (attribute.reference(), self.call.attributes.iter().chain(&self.function.defaults));
        let value = if reference.is_empty() { Some(attribute) } else { given.find(|it| it.name() == reference) };
        self.charge(size_of::<Attribute>() + attribute.name().len() + value.map_or(0, Message::encoded_len))?;
        let Some(value) = value else { return Ok(None) };
        let mut bound = Attribute { name: attribute.name.clone(), ..value.clone() };
        if attribute.graph.is_some() {
            let mut graph = subgraph(attribute)?;
            graph.nodes = graph.nodes.iter().map(|node| self.node(node)).try_collect()?;
            let initializers = graph.initializers.iter_mut().map(|tensor| &mut tensor.name);
            let ports = graph.inputs.iter_mut().chain(&mut graph.outputs).map(|port| &mut port.name);
            for name in initializers.chain(ports).flatten() {
                *name = self.rename(name)?;
            }
            bound.graph = Some(graph.encode_to_vec().into());
        }
        Ok(Some(bound))
    }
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
