//! If. A known condition leaves one branch. On any other, both branches run, and Where selects among their results.

use super::subgraphs::plain_attributes;
use super::{Importer, Outcome, present};
use crate::ir::Code;
use crate::onnx::proto;
use crate::{Result, bail, ensure, error};

const BRANCHES: [&str; 2] = ["then_branch", "else_branch"];

impl<'m> Importer<'m, '_> {
    pub(super) fn import_if(&mut self, node: &'m proto::Node) -> Outcome<'m> {
        plain_attributes(node, &BRANCHES, &[])?;
        let [condition] = present(&node.inputs) else { bail!("expected one input") };
        if self.type_of(condition)?.is_none() {
            return Ok(None);
        }
        if let Some(known) = self.number(condition, "condition")? {
            let results = self.branch(node, BRANCHES[usize::from(known == 0.0)])?;
            return results.map_or(Ok(None), |results| self.conclude(node, &results));
        }
        let (Some(then), Some(otherwise)) = (self.branch(node, BRANCHES[0])?, self.branch(node, BRANCHES[1])?) else {
            return Ok(None);
        };
        let (condition, mut results) = (self.add_reshape(node, condition, &[])?, Vec::new());
        for (then, otherwise) in then.into_iter().zip(otherwise) {
            let (Some(first), Some(second)) = (self.type_of(then)?, self.type_of(otherwise)?) else { return Ok(None) };
            if first.shape() != second.shape() {
                let message = error!("its branches give shapes {:?} and {:?}", first.shape(), second.shape());
                return Err(message.help("a shape cannot depend on the model's inputs").code(Code::UnsupportedOp));
            }
            results.push(self.add_node(node, "Where", &[condition, then, otherwise], None));
        }
        self.conclude(node, &results)
    }

    fn branch(&mut self, node: &'m proto::Node, name: &str) -> Result<Option<Vec<&'m str>>> {
        self.in_subgraph(node, name, |importer, branch| {
            let (found, expected) = (branch.outputs.len(), node.outputs.len());
            ensure!(found == expected, "it has {expected} outputs, but its branch gives {found}");
            importer.run(branch, &[])
        })
    }
}
