//! From the `onnx` dialect to `nn`, and the refusal of what no rule has expanded.

use gaia_dialects::ir::{Module, convert_region};
use gaia_dialects::{Error, Result, nn, onnx};

use crate::PassDef;

pub fn passes() -> [PassDef; 2] {
    [
        PassDef::new("convert-onnx-to-nn", "Spells each ONNX node out in plain nn ops.", |module, _, context| {
            let mut bodies = module.functions_mut().flat_map(|function| &mut function.regions);
            bodies.try_for_each(|body| convert_region(body, context.registry, |op, builder| onnx::lower(op, builder)))
        }),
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
