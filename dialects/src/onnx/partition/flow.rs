//! A file's own nodes, with a call of a local function as one: what each reads, and whether the array can run it.

use indexmap::IndexSet;
use itertools::Itertools;
use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Location;
use crate::onnx::file_limits::MAX_NESTING;
use crate::onnx::inference::{Known, STRING, is_standard};
use crate::onnx::{ImportOptions, Model, flatten, operators, proto};
use crate::{Result, ensure, error};

/// Beyond this, a tile takes eight times longer to look a value up than a port takes to bring it.
const MAX_LOOKUP_ROWS: usize = 256;

pub struct Flow<'m> {
    pub model: &'m Model,
    pub nodes: Vec<Node<'m>>,
    /// The nodes that an output depends on, each after those that feed it.
    pub order: Vec<usize>,
    pub producers: FxHashMap<&'m str, usize>,
    tensors: FxHashMap<String, Known>,
    unknown: Known,
}

#[derive(Default)]
pub struct Node<'m> {
    /// With the tensors that its subgraphs read.
    pub inputs: Vec<&'m str>,
    pub outputs: Vec<&'m str>,
    pub refusal: Option<String>,
    /// Whether its results are known when compiling. Each part that needs them gets a copy.
    pub is_constant: bool,
    /// Whether it always pays to run it on the array.
    pub is_layer: bool,
    /// A rough count of its arithmetic.
    pub work: f64,
}

impl<'m> Flow<'m> {
    pub fn new(model: &'m Model, options: ImportOptions) -> Result<Self> {
        let mut flow = Self::connect(model)?;
        let reads = flow.order.iter().flat_map(|&at| &flow.nodes[at].inputs).copied();
        let used = reads.chain(model.graph.outputs.iter().map(proto::ValueInfo::name)).collect();
        // Labels need not differ, so the nodes are traced by number. An inlined one has its call's number in front.
        let mut numbered = model.clone();
        numbered.graph.nodes.iter_mut().enumerate().for_each(|(at, node)| node.name = Some(at.to_string()));
        let origin = |label: &str| label.split('/').next()?.parse::<usize>().ok();
        let restore = |mut error: crate::Error| {
            for fault in &mut error.0 {
                let at = fault.location.names.first().and_then(|label| origin(label));
                fault.location = at.map_or_else(Location::default, |at| flow.location(at));
            }
            error
        };
        let flat = flatten::nodes(&numbered).map_err(restore)?;
        let survey = numbered.survey(&flat, &used, options).map_err(restore)?;
        flow.tensors = survey.tensors;
        for (inner, refusal) in flat.iter().zip(survey.refusals) {
            let Some(at) = origin(inner.name()) else { continue };
            let (is_layer, work) = flow.weigh(inner);
            let node = &mut flow.nodes[at];
            (node.refusal, node.is_layer) = (node.refusal.take().or(refusal), node.is_layer || is_layer);
            node.work += work;
        }
        for at in 0..flow.nodes.len() {
            let node = &flow.nodes[at];
            flow.nodes[at].is_constant =
                node.refusal.is_none() && node.outputs.iter().all(|name| flow.tensor(name).value.is_some());
        }
        Ok(flow)
    }

    fn connect(model: &'m Model) -> Result<Self> {
        let graph = &model.graph;
        let sparse = graph.sparse_initializers.iter().filter_map(|sparse| sparse.values.as_ref());
        let mut names: FxHashSet<_> = graph.initializers.iter().chain(sparse).map(proto::Tensor::name).collect();
        names.extend(graph.inputs.iter().map(proto::ValueInfo::name));
        let present = |names: &'m [String]| names.iter().map(String::as_str).filter(|name| !name.is_empty());
        let mut producers = FxHashMap::default();
        for (at, node) in graph.nodes.iter().enumerate() {
            for name in present(&node.outputs) {
                ensure!(names.insert(name), "tensor '{}' is defined twice", name.escape_debug());
                producers.insert(name, at);
            }
        }
        let mut nodes = Vec::new();
        for node in &graph.nodes {
            let mut captured = IndexSet::new();
            capture(node, 0, &mut captured).map_err(|error| error.at(&Location::named(&node.label())))?;
            let captured = captured.iter().filter_map(|name| names.get(name.as_str()).copied());
            let inputs = present(&node.inputs).chain(captured).unique().collect();
            nodes.push(Node { inputs, outputs: present(&node.outputs).collect(), ..Node::default() });
        }
        let outputs = graph.outputs.iter().map(proto::ValueInfo::name).collect_vec();
        if let Some(name) = nodes.iter().flat_map(|node| &node.inputs).chain(&outputs).find(|it| !names.contains(*it)) {
            let message = error!("tensor '{}' is not an input, an initializer or a node's output", name.escape_debug());
            return Err(message.help("the graph is incomplete; check it with onnx.checker"));
        }
        let mut flow = Self {
            model,
            nodes,
            order: Vec::new(),
            producers,
            tensors: FxHashMap::default(),
            unknown: Known::default(),
        };
        let live = flow.ancestry(outputs, |_| true);
        let mut feeds = petgraph::graph::DiGraph::<(), (), usize>::default();
        flow.nodes.iter().for_each(|_| _ = feeds.add_node(()));
        let edges = (0..flow.nodes.len()).flat_map(|at| flow.feeders(at).map(move |feeder| (feeder, at))).collect_vec();
        feeds.extend_with_edges(&edges);
        let sorted = petgraph::algo::toposort(&feeds, None).map_err(|_| error!("the graph has a cycle"))?;
        flow.order = sorted.into_iter().map(|node| node.index()).filter(|&at| live[at]).collect();
        if edges.iter().all(|(feeder, reader)| feeder < reader) {
            flow.order.sort_unstable();
        }
        Ok(flow)
    }

    fn weigh(&self, node: &proto::Node) -> (bool, f64) {
        let count = |name: Option<&String>| name.map_or(0.0, |name| self.tensor(name).count() as f64);
        let (input, output) = (count(node.inputs.first()), count(node.outputs.last()));
        let is_built_in_layer = operators::find(node.op_type()).is_some_and(|operator| operator.is_layer);
        if node.outputs.iter().all(|name| self.tensor(name).value.is_some()) {
            (false, 0.0)
        } else if is_built_in_layer || !is_standard(node) {
            // Exact for a matrix product. Trees keep their weights in attributes.
            let weights =
                node.inputs.iter().skip(1).map(Some).map(count).fold(node.encoded_len() as f64 / 4.0, f64::max);
            (true, input + output + (input * weights * output).sqrt())
        } else {
            (false, input.max(output))
        }
    }

    /// Why the host does better with a node that the array can run.
    pub fn drawback(&self, at: usize) -> Option<String> {
        let (node, proto) = (&self.nodes[at], &self.model.graph.nodes[at]);
        let has_text = |names: &[&str]| names.iter().any(|name| self.tensor(name).data_type == Some(STRING));
        if !node.is_layer && has_text(&node.outputs) && !has_text(&node.inputs) {
            return Some("it gives text, of which the array would give only an index".to_owned());
        }
        let ("Gather", [table, indices]) = (proto.op_type(), &proto.inputs[..]) else { return None };
        let [table, indices, result] = [table, indices, proto.outputs.first()?].map(|name| self.tensor(name));
        let rows = table.count().saturating_mul(indices.count()) / result.count().max(1);
        (rows > MAX_LOOKUP_ROWS && self.varying().contains(proto.inputs[1].as_str()))
            .then(|| format!("unprofitable: the array would read all {rows} rows to look one up"))
    }

    pub fn tensor(&self, name: &str) -> &Known {
        self.tensors.get(name).unwrap_or(&self.unknown)
    }

    pub fn label(&self, at: usize) -> String {
        self.model.graph.nodes[at].label()
    }

    pub fn location(&self, at: usize) -> Location {
        Location::named(&self.label(at))
    }

    /// The nodes whose results this one reads.
    pub fn feeders(&self, at: usize) -> impl Iterator<Item = usize> {
        self.nodes[at].inputs.iter().filter_map(|name| self.producers.get(name).copied())
    }

    /// For each node, whether one of these tensors depends on it by way of nodes that `pass`.
    pub fn ancestry(&self, tensors: impl IntoIterator<Item = &'m str>, pass: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut pending = tensors.into_iter().filter_map(|name| self.producers.get(name).copied()).collect_vec();
        let mut reached = vec![false; self.nodes.len()];
        while let Some(at) = pending.pop() {
            if pass(at) && !std::mem::replace(&mut reached[at], true) {
                pending.extend(self.feeders(at));
            }
        }
        reached
    }

    /// The nodes to place: those that are needed, and not constant.
    pub fn computing(&self) -> impl Iterator<Item = usize> {
        self.order.iter().copied().filter(|&at| !self.nodes[at].is_constant)
    }

    /// The model's inputs, and the results of the nodes to place.
    pub fn varying(&self) -> IndexSet<&'m str> {
        let results = self.computing().flat_map(|at| &self.nodes[at].outputs).copied();
        self.model.inputs().into_iter().map(proto::ValueInfo::name).chain(results).collect()
    }
}

/// Collects the names that a node's subgraphs read. The format keeps their own names apart from those around them.
fn capture(node: &proto::Node, depth: usize, names: &mut IndexSet<String>) -> Result<()> {
    for bytes in node.attributes.iter().flat_map(|attribute| attribute.graph.iter().chain(&attribute.graphs)) {
        ensure!(depth < MAX_NESTING, "subgraphs nest more than {MAX_NESTING} deep");
        let graph = proto::Graph::decode(Bytes::clone(bytes)).map_err(|_| error!("a subgraph is damaged"))?;
        let mut read: IndexSet<_> = graph.outputs.iter().map(|output| output.name().to_owned()).collect();
        for node in &graph.nodes {
            read.extend(node.inputs.iter().cloned());
            capture(node, depth + 1, &mut read)?;
        }
        // Only a subgraph's inputs and initializers may hide an outer name.
        let own = graph.inputs.iter().map(proto::ValueInfo::name).chain(graph.initializers.iter().map(|it| it.name()));
        let own: FxHashSet<_> = own.collect();
        names.extend(read.into_iter().filter(|name| !own.contains(name.as_str())));
    }
    Ok(())
}
