//! What a file says, before any of it is checked: for showing a model that may not import.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::data_type::DataType;
use super::file::plain_domain;
use super::{Model, attributes, input_shape, proto, tensors};
use crate::ir::Attr;

pub struct Outline<'m> {
    /// The version of each domain. The default domain is "ai.onnx".
    pub opsets: BTreeMap<&'m str, i64>,
    pub inputs: Vec<PortOutline<'m>>,
    pub outputs: Vec<PortOutline<'m>>,
    pub nodes: Vec<NodeOutline<'m>>,
    /// Each initializer's name and number of elements.
    pub initializers: Vec<(&'m str, u64)>,
    /// The tensors that are declared with a size that is not fixed.
    pub dynamic_tensors: Vec<&'m str>,
    /// The tensors that the file gives a type, whatever their shape.
    pub declared_tensors: Vec<&'m str>,
    /// The files of external data, relative to the model's folder.
    pub external_files: Vec<&'m str>,
}

pub struct PortOutline<'m> {
    pub name: &'m str,
    pub data_type: Option<&'static str>,
    /// As declared, such as `[batch, 16]`.
    pub shape: Option<String>,
    /// The same, with nothing for a dynamic axis.
    pub sizes: Option<Vec<Option<usize>>>,
}

pub struct NodeOutline<'m> {
    pub name: String,
    pub op_type: &'m str,
    /// Empty for the default domain.
    pub domain: &'m str,
    pub inputs: &'m [String],
    pub outputs: &'m [String],
    /// A tensor or a graph has no value here.
    pub attributes: Vec<(&'m str, Option<Attr>)>,
}

impl Model {
    pub fn outline(&self) -> Outline<'_> {
        let (graph, inputs) = (&self.graph, self.inputs());
        let count = |tensor: &proto::Tensor| {
            tensor.dims.iter().fold(1u64, |count, &dim| count.saturating_mul(dim.try_into().unwrap_or(0)))
        };
        let declared = inputs.iter().copied().chain(&graph.value_infos).chain(&graph.outputs);
        let declared_tensors = declared.clone().map(proto::ValueInfo::name).collect();
        let dynamic =
            declared.filter(|info| info.dims().is_none_or(|dims| dims.iter().any(|dim| dim.fixed().is_none())));
        let in_nodes = graph.nodes.iter().flat_map(|node| &node.attributes).flat_map(|attribute| &attribute.tensor);
        let stored = graph.initializers.iter().chain(in_nodes);
        Outline {
            opsets: self.opsets.iter().map(|opset| (full_domain(opset.domain()), opset.version())).collect(),
            inputs: inputs.iter().copied().map(port).collect(),
            outputs: graph.outputs.iter().map(port).collect(),
            nodes: graph.nodes.iter().map(node).collect(),
            initializers: graph.initializers.iter().map(|tensor| (tensor.name(), count(tensor))).collect(),
            dynamic_tensors: dynamic.map(proto::ValueInfo::name).unique().collect(),
            declared_tensors,
            external_files: stored.filter_map(tensors::external_location).unique().collect(),
        }
    }
}

fn full_domain(domain: &str) -> &str {
    if plain_domain(domain).is_empty() { "ai.onnx" } else { domain }
}

fn port(info: &proto::ValueInfo) -> PortOutline<'_> {
    PortOutline {
        name: info.name(),
        data_type: info
            .tensor()
            .and_then(|tensor| DataType::from_code(tensor.data_type()).ok())
            .map(|known| known.name),
        shape: info.dims().map(input_shape::describe),
        sizes: info.dims().map(|dims| dims.iter().map(proto::Dimension::fixed).collect()),
    }
}

fn node(node: &proto::Node) -> NodeOutline<'_> {
    NodeOutline {
        name: node.label(),
        op_type: node.op_type(),
        domain: plain_domain(node.domain()),
        inputs: &node.inputs,
        outputs: &node.outputs,
        attributes: node.attributes.iter().map(|given| (given.name(), attributes::plain_value(given))).collect(),
    }
}
