//! Checks a module against the declarations of its ops.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Module, Op, Region, Registry, Value, element_count, types_of};
use crate::{Error, Result, ensure};

pub fn verify(module: &Module, registry: &Registry) -> Result<()> {
    let mut verifier = Verifier { registry, visible: FxHashSet::default() };
    module.ops.iter().try_for_each(|op| verifier.op(op, false))?;
    match module.functions().duplicates_by(|function| function.attrs.raw("sym_name")).next() {
        Some(repeated) => Err(Error::new("an earlier function has this name").at(&repeated.location)),
        None => Ok(()),
    }
}

struct Verifier<'a> {
    registry: &'a Registry,
    visible: FxHashSet<&'a Value>,
}

impl<'a> Verifier<'a> {
    fn op(&mut self, op: &'a Op, ends_region: bool) -> Result<()> {
        let blame = |error: Error| error.context(format_args!("'{}' op", op.name)).at(&op.location);
        let def = self.registry.get(&op.name).map_err(|error| error.at(&op.location))?;
        let structure = || {
            ensure!(ends_region || !def.is_terminator, "must be the last op of a region");
            ensure!(op.operands.iter().all(|operand| self.visible.contains(operand)), "an operand is not defined here");
            let (expected, found) = (def.regions.len(), op.regions.len());
            ensure!(expected == found, "expected {expected} regions, found {found}");
            let ends_well = |region: &Region| region.ops.last().is_some_and(|last| last.name == def.region_terminator);
            ensure!(op.regions.iter().all(ends_well), "each region must end with '{}'", def.region_terminator);
            op.results.iter().try_for_each(|result| element_count(result.shape()).map(drop))?;
            if !def.infers_types() {
                return def.check_signature(op.operands.len(), &op.attrs);
            }
            let (expected, found) = (def.result_types(&types_of(&op.operands), &op.attrs)?, types_of(&op.results));
            let list = |types: &[_]| types.iter().join(", ");
            ensure!(expected == found, "expected results ({}), found ({})", list(&expected), list(&found));
            Ok(())
        };
        structure().map_err(blame)?;
        op.regions.iter().try_for_each(|region| self.region(region))?;
        def.run_verifier(op).map_err(blame)?;
        self.define(&op.results).map_err(blame)
    }

    fn region(&mut self, region: &'a Region) -> Result<()> {
        self.define(&region.args)?;
        for (index, op) in region.ops.iter().enumerate() {
            self.op(op, index + 1 == region.ops.len())?;
        }
        for value in region.args.iter().chain(region.ops.iter().flat_map(|op| &op.results)) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn define(&mut self, values: &'a [Value]) -> Result<()> {
        ensure!(values.iter().all(|value| self.visible.insert(value)), "a value is defined twice");
        Ok(())
    }
}

/// Checks that a region uses no value from outside itself.
pub fn check_isolated(region: &Region) -> Result<()> {
    let mut inside: FxHashSet<&Value> = region.args.iter().collect();
    let mut isolated = true;
    region.walk(&mut |op| {
        isolated &= op.operands.iter().all(|operand| inside.contains(operand));
        inside.extend(op.results.iter().chain(op.regions.iter().flat_map(|nested| &nested.args)));
    });
    ensure!(isolated, "its region uses a value from outside");
    Ok(())
}
