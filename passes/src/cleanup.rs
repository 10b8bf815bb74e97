//! Common-subexpression and dead-code elimination, for any dialect.

use gaia_dialects::ir::{Attrs, Region, Registry, Type, Value, ValueMap, types_of};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PassDef;

pub fn passes() -> [PassDef; 2] {
    [
        PassDef::new("cse", "Computes each repeated, effect-free op once.", |module, _, context| {
            for body in module.bodies_mut() {
                context.count("ops shared", eliminate_common(body, context.registry));
            }
            Ok(())
        }),
        PassDef::new("dce", "Removes effect-free ops whose results are not used.", |module, _, context| {
            for body in module.bodies_mut() {
                context.count("ops removed", eliminate_dead(body, context.registry));
            }
            Ok(())
        }),
    ]
}

/// What makes two ops equal: name, operands, attributes and result types.
type Key = (String, Vec<Value>, Attrs, Vec<Type>);

/// Shares equal ops within each block, and returns how many it removed.
pub fn eliminate_common(region: &mut Region, registry: &Registry) -> usize {
    let mut seen: FxHashMap<Key, Vec<Value>> = FxHashMap::default();
    let (mut replacements, mut removed) = (ValueMap::default(), 0);
    region.ops.retain_mut(|op| {
        op.substitute(&replacements);
        removed += op.regions.iter_mut().map(|nested| eliminate_common(nested, registry)).sum::<usize>();
        if !op.regions.is_empty() || op.results.is_empty() || !op.is_pure(registry) {
            return true;
        }
        let key = (op.name.to_string(), op.operands.clone(), op.attrs.clone(), types_of(&op.results));
        let first = seen.entry(key).or_insert_with(|| op.results.clone());
        let repeated = *first != op.results;
        if repeated {
            replacements.extend(op.results.iter().cloned().zip(first.iter().cloned()));
            removed += 1;
        }
        !repeated
    });
    removed
}

/// Removes unused ops at any depth, and returns how many.
pub fn eliminate_dead(region: &mut Region, registry: &Registry) -> usize {
    sweep(region, registry, &mut FxHashSet::default())
}

fn sweep(region: &mut Region, registry: &Registry, used: &mut FxHashSet<Value>) -> usize {
    let mut removed = 0;
    region.ops.reverse();
    region.ops.retain_mut(|op| {
        let live = op.results.iter().any(|result| used.contains(result)) || !op.is_pure(registry);
        if live {
            removed += op.regions.iter_mut().map(|nested| sweep(nested, registry, used)).sum::<usize>();
            used.extend(op.operands.iter().cloned());
        }
        removed += usize::from(!live);
        live
    });
    region.ops.reverse();
    removed
}
