//! Conversion: one sweep over a block, after which no illegal op may be left.

use super::{Builder, Op, Region, Registry, Value, ValueMap};
use crate::{Result, error};

/// What a conversion must reach. A plain registry is the target in which every op is legal.
#[derive(Clone, Copy)]
pub struct Target<'r> {
    pub registry: &'r Registry,
    /// What messages call it.
    pub name: &'r str,
    /// Dialects, and single ops, that must be gone.
    pub illegal: &'r [&'r str],
}

impl<'r> From<&'r Registry> for Target<'r> {
    fn from(registry: &'r Registry) -> Self {
        Self { registry, name: "", illegal: &[] }
    }
}

/// Rebuilds a block op by op. `convert` sees each op with its operands already replaced. It adds ops and
/// returns the values that replace the results, which may have other types, or returns `None` to keep the op.
///
/// ```
/// use gaia_dialects::ir::{Target, convert_region, parse};
///
/// let mut module = parse("neg.mlir", r#"func.func @model(%x: tensor<4xf32>) -> tensor<4xf32> {
///   %0 = "nn.neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
///   %1 = "nn.abs"(%0) : (tensor<4xf32>) -> tensor<4xf32>
///   return %1 : tensor<4xf32>
/// }"#)?;
/// let target = Target { registry: &gaia_dialects::registry(), name: "loops", illegal: &["nn"] };
/// let outcome = convert_region(&mut module.ops[0].regions[0], target, |op, _| {
///     Ok((op.name == "nn.neg").then(|| op.operands.clone()))
/// });
/// assert_eq!(outcome.unwrap_err().to_string(), "neg.mlir:3:3: error: 'nn.abs' has no lowering to loops");
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub fn convert_region<'r>(
    region: &mut Region,
    target: impl Into<Target<'r>>,
    mut convert: impl FnMut(&mut Op, &mut Builder) -> Result<Option<Vec<Value>>>,
) -> Result<()> {
    let target = target.into();
    let mut builder = Builder::new(target.registry);
    let mut replacements = ValueMap::default();
    builder.ops.reserve(region.ops.len());
    for mut op in std::mem::take(&mut region.ops) {
        let first = builder.ops.len();
        op.substitute(&replacements);
        builder.location.clone_from(&op.location);
        match convert(&mut op, &mut builder).map_err(|error| error.at(&op.location))? {
            Some(values) => replacements.extend(op.results.into_iter().zip(values)),
            None => builder.ops.push(op),
        }
        let is_illegal = |op: &&Op| target.illegal.iter().any(|&name| name == op.name || name == op.dialect());
        if let Some(left) = builder.ops.iter().skip(first).find(is_illegal) {
            return Err(error!("'{}' has no lowering to {}", left.name, target.name).at(&left.location));
        }
    }
    region.ops = builder.ops;
    Ok(())
}
