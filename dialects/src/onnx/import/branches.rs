//! If, whose condition is known: exporters write one wherever the code tests a shape.

use super::{Importer, Outcome, Slot, present};
use crate::ir::Code;
use crate::onnx::census::MAX_NESTING;
use crate::onnx::numbers::numbers;
use crate::onnx::{flatten, proto};
use crate::{Error, bail, ensure, error};

pub fn refusal(node: &proto::Node) -> Error {
    error!("operator {} is control flow, which is not supported", node.op_type().escape_debug())
        .help("export the model with fixed branches and unrolled loops")
        .code(Code::UnsupportedOp)
}

impl<'m> Importer<'m, '_> {
    /// Imports the branch that is taken, as if its nodes stood in the place of the If.
    pub(super) fn import_if(&mut self, node: &'m proto::Node) -> Outcome<'m> {
        let [condition] = present(&node.inputs) else { bail!("If: expected one input") };
        let taken = match self.resolve(condition)? {
            Slot::Unknown { varies: false } => return Ok(None),
            slot => numbers(slot.constant().ok_or_else(|| refusal(node))?),
        };
        let [taken] = taken[..] else { bail!("If: expected one condition, found {}", taken.len()) };
        let name = if taken != 0.0 { "then_branch" } else { "else_branch" };
        let Some(attribute) = node.attributes.iter().find(|attribute| attribute.name() == name) else {
            bail!("If: attribute '{name}' is missing")
        };
        // The file's own nesting is checked already, but local functions can add to it.
        ensure!(self.nesting < MAX_NESTING, "subgraphs nest more than {MAX_NESTING} deep");
        let mut branch = flatten::subgraph(attribute)?;
        branch.nodes = self.inliner.flatten(&branch.nodes)?;
        let branch: &'m proto::Graph = self.branches.alloc(branch);
        let (found, expected) = (branch.outputs.len(), node.outputs.len());
        ensure!(found == expected, "If: it has {expected} outputs, but its branch gives {found}");
        let hidden = flatten::defined_names(branch).find(|name| self.slots.contains_key(name));
        ensure!(hidden.is_none(), "If: tensor '{}' is defined twice", hidden.unwrap_or_default().escape_debug());

        self.define_initializers(branch);
        self.nesting += 1;
        branch.nodes.iter().for_each(|node| self.visit(node));
        self.nesting -= 1;
        let slots = branch.outputs.iter().map(|output| self.resolve(output.name())).collect::<Result<_, _>>();
        let results = node.outputs.iter().map(String::as_str).zip(branch.outputs.iter().map(proto::ValueInfo::name));
        self.integers.leave_scope(results, flatten::defined_names(branch));
        flatten::defined_names(branch).for_each(|name| drop(self.slots.remove(name)));
        slots.map(Some)
    }
}
