//! What If, Loop and Scan share. The nodes of a subgraph are imported as if they stood in the place of its owner.

use itertools::Itertools;
use typed_arena::Arena;

use super::{Importer, Outcome, Slot};
use crate::ir::{Attrs, Code, Elem, Tensor, Type};
use crate::onnx::file_limits::MAX_NESTING;
use crate::onnx::numbers::numbers;
use crate::onnx::{attributes, flatten, proto};
use crate::{Result, bail, ensure, error};

/// Owns what the importer decodes or makes up on its way.
#[derive(Default)]
pub struct Arenas {
    graphs: Arena<proto::Graph>,
    nodes: Arena<proto::Node>,
    names: Arena<String>,
}

/// A node's attributes other than its `graphs`. Any that is not `known` is refused.
pub fn plain_attributes(node: &proto::Node, graphs: &[&str], known: &[&str]) -> Result<Attrs> {
    if let Some(twice) = node.attributes.iter().map(proto::Attribute::name).duplicates().next() {
        bail!("attribute '{}' is given twice", twice.escape_debug());
    }
    let read = |attribute: &proto::Attribute| {
        let value = attributes::plain_value(attribute).filter(|_| known.contains(&attribute.name()));
        let refusal = || error!("attribute '{}' is not supported", attribute.name().escape_debug());
        Ok((attribute.name().to_owned(), value.ok_or_else(|| refusal().code(Code::UnsupportedOp))?))
    };
    node.attributes.iter().filter(|attribute| !graphs.contains(&attribute.name())).map(read).collect()
}

/// The names that each run of a subgraph defines anew.
fn local_names(graph: &proto::Graph) -> impl Iterator<Item = &str> {
    let outputs = graph.nodes.iter().flat_map(|node| &node.outputs).map(String::as_str);
    graph.inputs.iter().map(proto::ValueInfo::name).chain(outputs).filter(|name| !name.is_empty())
}

impl<'m> Importer<'m, '_> {
    /// Calls `work` with the subgraph in an attribute of a node, and with its initializers defined.
    pub(super) fn in_subgraph<T>(
        &mut self,
        node: &proto::Node,
        name: &str,
        work: impl FnOnce(&mut Self, &'m proto::Graph) -> Result<T>,
    ) -> Result<T> {
        let Some(attribute) = node.attributes.iter().find(|attribute| attribute.name() == name) else {
            bail!("attribute '{name}' is missing")
        };
        // The file's own nesting is checked already, but local functions can add to it.
        ensure!(self.nesting < MAX_NESTING, "subgraphs nest more than {MAX_NESTING} deep");
        let mut graph = flatten::subgraph(attribute)?;
        graph.nodes = self.inliner.flatten(&graph.nodes)?;
        let graph: &'m proto::Graph = self.arenas.graphs.alloc(graph);
        let initializers = || graph.initializers.iter().map(proto::Tensor::name);
        if let Some(hidden) = local_names(graph).chain(initializers()).find(|name| self.slots.contains_key(name)) {
            bail!("tensor '{}' is defined twice", hidden.escape_debug());
        }
        self.define_initializers(graph);
        self.nesting += 1;
        let result = work(self, graph);
        self.nesting -= 1;
        local_names(graph).chain(initializers()).for_each(|name| self.forget(name));
        result
    }

    /// Imports a subgraph's nodes once, and gives its outputs lasting names. `None` if one of the nodes is at fault.
    pub(super) fn run(&mut self, graph: &'m proto::Graph, inputs: &[&'m str]) -> Result<Option<Vec<&'m str>>> {
        let (found, expected, faults) = (graph.inputs.len(), inputs.len(), self.faults.len());
        ensure!(found == expected, "its subgraph must have {expected} inputs, but has {found}");
        local_names(graph).for_each(|name| self.forget(name));
        graph.inputs.iter().zip(inputs).try_for_each(|(formal, actual)| self.alias(formal.name(), actual))?;
        graph.nodes.iter().for_each(|node| self.visit(node));
        let mut outputs = Vec::new();
        for output in &graph.outputs {
            if self.faults.len() > faults || self.resolve(output.name())?.ty().is_none() {
                return Ok(None);
            }
            let name = self.fresh_name(output.name());
            self.alias(name, output.name())?;
            outputs.push(name);
        }
        Ok(Some(outputs))
    }

    /// Makes these tensors the outputs of a node.
    pub(super) fn conclude(&mut self, node: &'m proto::Node, results: &[&'m str]) -> Outcome<'m> {
        let (expected, found) = (node.outputs.len(), results.len());
        ensure!(expected <= found, "it has {expected} outputs, but its subgraph gives {found}");
        node.outputs.iter().zip(results).for_each(|(output, result)| self.integers.alias(output, result));
        Ok(results.iter().map(|result| self.slots.get(result).cloned()).collect())
    }

    fn alias(&mut self, new: &'m str, old: &'m str) -> Result<()> {
        let slot = self.resolve(old)?;
        self.slots.insert(new, slot);
        self.integers.alias(new, old);
        Ok(())
    }

    fn forget(&mut self, name: &str) {
        self.slots.remove(name);
        self.integers.forget(name);
    }

    fn fresh_name(&self, stem: &str) -> &'m str {
        self.arenas.names.alloc(format!("{stem:.64}#{}", self.arenas.names.len()))
    }

    pub(super) fn define(&mut self, slot: Slot<'m>) -> &'m str {
        let name = self.fresh_name("");
        self.slots.insert(name, slot);
        name
    }

    pub(super) fn define_integers(&mut self, shape: &[usize], elem: Elem, values: Vec<i64>) -> Result<&'m str> {
        Ok(self.define(Slot::Folded(Tensor::from_ints(shape, elem, values)?)))
    }

    /// Imports a node that the file does not have, under the name of its `owner`. So constants fold and integers are
    /// followed as anywhere else.
    pub(super) fn add_node(
        &mut self,
        owner: &proto::Node,
        op_type: &str,
        inputs: &[&'m str],
        axis: Option<usize>,
    ) -> &'m str {
        let output = self.fresh_name(op_type);
        let axis = axis.map(|axis| proto::Attribute {
            name: Some("axis".into()),
            int: Some(axis as i64),
            ..Default::default()
        });
        let node = self.arenas.nodes.alloc(proto::Node {
            name: Some(owner.label()),
            op_type: Some(op_type.into()),
            inputs: inputs.iter().map(ToString::to_string).collect(),
            outputs: vec![output.into()],
            attributes: axis.into_iter().collect(),
            ..Default::default()
        });
        self.visit(node);
        output
    }

    pub(super) fn add_reshape(&mut self, owner: &proto::Node, x: &'m str, shape: &[usize]) -> Result<&'m str> {
        let sizes = self.define_integers(&[shape.len()], Elem::I64, shape.iter().map(|&size| size as i64).collect())?;
        Ok(self.add_node(owner, "Reshape", &[x, sizes], None))
    }

    /// `None` if a fault hides it.
    pub(super) fn type_of(&mut self, name: &'m str) -> Result<Option<Type>> {
        Ok(self.resolve(name)?.ty())
    }

    /// The one element of a tensor, if it is constant.
    pub(super) fn number(&mut self, name: &'m str, what: &str) -> Result<Option<f64>> {
        let slot = self.resolve(name)?;
        let count = slot.ty().map_or(1, |ty| ty.count());
        ensure!(count == 1, "expected one {what}, found {count}");
        Ok(slot.constant().map(|tensor| numbers(tensor)[0]))
    }
}
