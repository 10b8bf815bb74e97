//! The pass `lab-clip-outputs`.

use gaia_dialects::builtin::RETURN;
use gaia_dialects::ir::{Module, Tensor, convert_region};
use gaia_dialects::{Result, attrs};
use gaia_passes::{Context, Options, PassDef};

pub fn pass() -> PassDef {
    let pass = PassDef::new("lab-clip-outputs", "Keeps every output at or below a limit.", run);
    pass.option("limit", "1.0", "The greatest output.")
}

fn run(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let limit = Tensor::splat(&[], options.get("limit")?)?;
    for body in module.bodies_mut() {
        context.count("outputs clipped", body.yielded().len());
        convert_region(body, context.registry, |op, builder| {
            if op.name == RETURN {
                let limit = builder.value("nn.constant", &[], attrs! { value = limit.clone() })?;
                for output in &mut op.operands {
                    *output = builder.value("nn.min", &[output.clone(), limit.clone()], attrs!())?;
                }
            }
            Ok(None)
        })?;
    }
    Ok(())
}
