//! From the `onnx` dialect to `nn`, and the refusal of what no rule has expanded.

use gaia_dialects::ir::Module;
use gaia_dialects::{Error, Result, nn, onnx};
use gaia_rewrites::{OnnxLowering, RuleSet};

use crate::PassDef;
use crate::saturate::{add_rule_files, with_rules_option};

pub fn passes() -> [PassDef; 2] {
    let summary = "Spells each ONNX node out in plain nn ops.";
    [
        with_rules_option(PassDef::new("convert-onnx-to-nn", summary, |module, options, context| {
            let mut rules = RuleSet::default();
            add_rule_files(&mut rules, options, context.registry)?;
            let lowering = OnnxLowering::new(rules, context.registry)?;
            let mut bodies = module.functions_mut().flat_map(|function| &mut function.regions);
            bodies.try_for_each(|body| lowering.convert(body, context.registry))
        })),
        PassDef::new("check-supported", "Refuses every operator that no rule has expanded.", |module, _, _| {
            check_supported(module)
        }),
    ]
}

/// One error that lists every `nn.opaque` op.
pub fn check_supported(module: &Module) -> Result<()> {
    let mut refusals = Vec::new();
    for function in &module.ops {
        function.walk(&mut |op| {
            if op.name == nn::OPAQUE {
                let text = |name| op.attrs.get(name).unwrap_or_default();
                refusals.extend(onnx::unsupported(text("op_type"), text("domain")).at(&op.location).0);
            }
        });
    }
    if refusals.is_empty() { Ok(()) } else { Err(Error(refusals)) }
}
