//! Passes on the bodies of kernels.

mod fold;
mod forward;
mod math;

pub use math::expand_math;

use gaia_dialects::Result;
use gaia_dialects::ir::{Op, Region, Registry};
use gaia_dialects::kernel::PROGRAM;

use crate::PassDef;
use crate::cleanup::eliminate_dead;

/// A float sum takes its next term much sooner than its lanes can be shuffled. Up to this many are quicker added in
/// turn than by halves.
pub const CHAINED_TERMS: u8 = 5;

pub fn passes() -> [PassDef; 2] {
    let expand =
        "Expands functions such as exp, sqrt and div into polynomials, bit operations, selects and reciprocals.";
    let simplify_summary = "Folds constants and shuffles, keeps recent values in registers, and drops unread stores.";
    [
        PassDef::new("kernel-expand-math", expand, |module, _, context| {
            module.functions_mut().try_for_each(|function| expand_math(function, context.registry))
        }),
        PassDef::new("kernel-simplify", simplify_summary, |module, _, context| {
            module.functions_mut().try_for_each(|function| simplify(function, context.registry))
        }),
    ]
}

fn programs(function: &mut Op) -> impl Iterator<Item = &mut Region> {
    let ops = function.regions.iter_mut().flat_map(|body| &mut body.ops);
    ops.filter(|op| op.name == PROGRAM).flat_map(|program| &mut program.regions)
}

pub fn simplify(function: &mut Op, registry: &Registry) -> Result<()> {
    programs(function).try_for_each(|body| simplify_body(body, registry))
}

/// Both passes, on the body of one kernel.
pub fn expand_and_simplify(body: &mut Region, registry: &Registry) -> Result<()> {
    math::expand(body, registry).and_then(|()| simplify_body(body, registry))
}

fn simplify_body(body: &mut Region, registry: &Registry) -> Result<()> {
    forward::forward_memory(body)?;
    fold::fold(body)?;
    eliminate_dead(body, registry);
    forward::drop_unread(body)?;
    eliminate_dead(body, registry);
    Ok(())
}
