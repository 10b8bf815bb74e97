//! A node whose operator is not built in. It becomes `nn.opaque`, which a rule may expand.

use super::{Importer, Outcome, Slot, present};
use crate::ir::{Attrs, Code, Location, Op, Tensor, Type, element_count};
use crate::onnx::file::plain_domain;
use crate::onnx::operator::Operator;
use crate::onnx::{attributes, operators, proto};
use crate::{Error, Result, error, nn};

/// The result types of an `nn.opaque` op, from its attributes and each operand's type and constant value.
/// It gives `None` if no rule names the operator, and an error if one does but cannot expand this node.
pub type Expansions<'a> = &'a dyn Fn(&[(Type, Option<Tensor>)], &Attrs) -> Result<Option<Vec<Type>>>;

/// The error for an operator that is neither built in nor expanded by a rule.
pub fn unsupported(op_type: &str, domain: &str) -> Error {
    let domain = if domain.is_empty() { String::new() } else { format!(" of domain {}", domain.escape_debug()) };
    let constants_only = domain.is_empty() && operators::find(op_type).is_some_and(Operator::needs_constants);
    let verdict = if constants_only { "is supported on constants only" } else { "is not supported" };
    error!("operator {}{domain} {verdict}", op_type.escape_debug())
        .help("expand it with a rule in a file given to --rules, or export the model without it")
        .code(Code::UnsupportedOp)
}

impl<'m> Importer<'m, '_> {
    pub(super) fn import_opaque(&mut self, node: &'m proto::Node, location: &Location) -> Outcome<'m> {
        let (op_type, domain) = (node.op_type(), plain_domain(node.domain()));
        let refusal = || unsupported(op_type, domain);
        let mut attrs = attributes::read_all(node, &[], &mut self.tensors).map_err(|_| refusal())?;
        if attrs.raw("op_type").is_some() || attrs.raw("domain").is_some() {
            return Err(refusal());
        }
        attrs.set("op_type", op_type);
        if !domain.is_empty() {
            attrs.set("domain", domain);
        }
        let (inputs, outputs) = (present(&node.inputs), present(&node.outputs));
        let slots: Vec<_> =
            inputs.iter().map(|name| self.resolve(name).map_err(|_| refusal())).collect::<Result<_>>()?;
        let known: Option<Vec<_>> = slots.iter().map(|slot| Some((slot.ty()?, slot.constant().cloned()))).collect();
        let expanded = self.expansions.map_or(Ok(None), |expand| expand(known.as_deref().unwrap_or_default(), &attrs));
        let fault = match &expanded {
            Ok(None) => refusal(),
            // A rule names it, and might well expand it once the earlier fault is mended.
            _ if known.is_none() => return Ok(None),
            Ok(Some(types)) => error!("it has {} outputs, but its rule gives {}", outputs.len(), types.len()),
            Err(reason) => reason.clone(),
        };
        let fault = fault.code(Code::UnsupportedOp);
        // A rule knows best: what the file declares is stale once --input-shape has changed the batch.
        let results = match expanded {
            Ok(Some(types)) if types.len() == outputs.len() => types,
            _ => {
                let declared: Option<Vec<_>> = outputs.iter().map(|name| self.declared_type(name)).collect();
                let Some(declared) = declared.filter(|types| known.is_some() && !types.is_empty()) else {
                    return Err(fault);
                };
                self.faults.extend(fault.at(location).0);
                self.guessed = true;
                declared
            }
        };
        let operands = inputs.iter().map(|name| self.operand(name)).collect::<Result<_>>()?;
        let values = self.push(Op::new(nn::OPAQUE, operands, attrs, results).at(location));
        Ok(Some(values.into_iter().map(|value| Slot::Computed(value, None)).collect()))
    }

    fn declared_type(&mut self, name: &str) -> Option<Type> {
        let info = self.declared.get(name)?;
        let shape = self.symbols.shape(info).filter(|shape| element_count(shape).is_ok())?;
        Some(Type::tensor(&shape, self.tensors.data_type(info.tensor()?.data_type()).ok()?.elem))
    }
}
