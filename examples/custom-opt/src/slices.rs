//! The pass `lab-slice-first`.

use gaia_dialects::ir::{Builder, Op, UseDef, Value, apply_patterns};
use gaia_dialects::{Result, attrs, nn};
use gaia_passes::PassDef;

use crate::dialect::Squash;

pub fn pass() -> PassDef {
    PassDef::new("lab-slice-first", "Squashes only the elements that are kept.", |module, _, context| {
        for body in module.bodies_mut() {
            context.count("slices moved", apply_patterns(body, context.registry, &[&slice_first])?);
        }
        Ok(())
    })
}

fn slice_first(op: &Op, chains: &UseDef, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    let Some(slice) = nn::Slice::of(op).filter(|slice| chains.use_count(slice.x()) == 1) else { return Ok(None) };
    let Some(squash) = chains.defining_op(slice.x()).and_then(Squash::of) else { return Ok(None) };
    let kept = builder.op("nn.slice", std::slice::from_ref(squash.x()), slice.attrs.clone())?;
    builder.op("lab.squash", &kept, attrs!()).map(Some)
}
