//! Divides a model into three ONNX files: the host's part before the array, the array's, and the host's after it.
//!
//! Tensors keep their names, and so each part finds its inputs among the model's and the earlier parts' outputs.

mod closure;
mod cut;
mod flow;
mod write;

use std::collections::BTreeMap;

use itertools::Itertools;

use self::flow::Flow;
use super::{ImportOptions, Model};
use crate::ir::{Code, Diagnostic, Severity};
use crate::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Before,
    Array,
    After,
    Constant,
    Unused,
}

pub struct Partition {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub before: Option<Part>,
    pub array: Part,
    pub after: Option<Part>,
    /// In the file's order.
    pub nodes: Vec<PlacedNode>,
    pub warning: Option<Diagnostic>,
}

pub struct Part {
    /// An ONNX file with no external data.
    pub bytes: Vec<u8>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

#[derive(PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub data_type: Option<&'static str>,
    pub shape: Option<Vec<usize>>,
}

pub struct PlacedNode {
    pub name: String,
    pub op_type: String,
    pub place: Place,
    pub reason: String,
}

/// A model whose nodes have been tried on the importer.
pub struct Partitioner<'m> {
    flow: Flow<'m>,
    forced: Vec<Option<Side>>,
}

impl<'m> Partitioner<'m> {
    /// `forced` has the user's choices, by the node's label.
    pub fn new(model: &'m Model, options: ImportOptions, forced: &BTreeMap<String, Side>) -> Result<Self> {
        let mut flow = Flow::new(model, options)?;
        let labels = (0..flow.nodes.len()).map(|at| flow.label(at)).collect_vec();
        let known: rustc_hash::FxHashSet<_> = labels.iter().collect();
        if let Some(name) = forced.keys().find(|name| !known.contains(name)) {
            let message = error!("--layer-config places '{}', but there is no such node", name.escape_debug());
            return Err(message.help("`gaia_ml inspect --stage raw` lists them").code(Code::ScheduleIllegal));
        }
        let forced = labels.iter().map(|label| forced.get(label).copied()).collect_vec();
        for at in flow.computing().filter(|&at| forced[at].is_none() && flow.nodes[at].refusal.is_none()).collect_vec()
        {
            flow.nodes[at].refusal = flow.drawback(at);
        }
        Ok(Self { flow, forced })
    }

    /// Keeps off the array the nodes that a later pass has blamed. Tells whether that changes anything.
    pub fn refuse(&mut self, fault: &Diagnostic) -> bool {
        let mut is_new = false;
        for at in self.flow.computing().collect_vec() {
            let label = self.flow.label(at);
            let is_call =
                self.flow.model.functions.iter().any(|it| it.name() == self.flow.model.graph.nodes[at].op_type());
            let is_named = |name: &str| {
                name.strip_prefix(&label).is_some_and(|rest| rest.is_empty() || (is_call && rest.starts_with('/')))
            };
            let node = &mut self.flow.nodes[at];
            if node.refusal.is_none() && fault.location.names.iter().any(|name| is_named(name)) {
                (node.refusal, is_new) = (Some(fault.message.clone()), true);
            }
        }
        is_new
    }

    /// The first tensor of unknown shape, if a layer stays on the host for want of one.
    fn missing_shape(&self) -> Option<Diagnostic> {
        let flow = &self.flow;
        let lacks_shape = |&at: &usize| flow.nodes[at].inputs.iter().any(|name| flow.tensor(name).shape.is_none());
        let layer = flow.computing().filter(lacks_shape).find(|&at| flow.nodes[at].is_layer)?;
        let leads_there = flow.ancestry(flow.nodes[layer].outputs.iter().copied(), |at| lacks_shape(&at));
        let first = flow.computing().find(|&at| leads_there[at])?;
        let name = flow.nodes[first].inputs.iter().find(|name| flow.tensor(name).shape.is_none())?.escape_debug();
        let message = format!("it stays on the host, since the shape of '{name}' is not known");
        let help = Some(format!("give it with --input-shape {name}=D0,D1,..., or run onnx.shape_inference"));
        Some(Diagnostic { help, ..Diagnostic::new(Severity::Warning, message).at(&flow.location(layer)) })
    }

    pub fn partition(&self) -> Result<Partition> {
        let (flow, graph) = (&self.flow, &self.flow.model.graph);
        let decisions = cut::cut(flow, &self.forced)?;
        let places = decisions.iter().map(|(place, _)| *place).collect_vec();
        let placed = |(node, (place, reason)): (&super::proto::Node, _)| PlacedNode {
            name: node.label(),
            op_type: node.op_type().to_owned(),
            place,
            reason,
        };
        Ok(Partition {
            inputs: flow.model.inputs().iter().map(|input| write::port(flow, input.name())).collect(),
            outputs: graph.outputs.iter().map(|output| write::port(flow, output.name())).collect(),
            before: write::part(flow, &places, Place::Before)?,
            array: write::part(flow, &places, Place::Array)?.ok_or_else(|| error!("no node is left for the array"))?,
            after: write::part(flow, &places, Place::After)?,
            nodes: graph.nodes.iter().zip(decisions).map(placed).collect(),
            warning: self.missing_shape(),
        })
    }
}
