//! Functions on tensors: their shapes, and the values of constants.

use gaia_dialects::{Result, attrs, error, nn};
use itertools::Itertools;

use super::Function;
use crate::arithmetic::numeric;
use crate::{Scope, Value};

/// About the square root of float32's range: the product of two such numbers is still normal.
const SAFE_RANGE: f64 = 1e18;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("shape", &["x"], "The dimensions, as a list.", |scope, args| {
            Ok(scope.ty(&args[0])?.shape().into())
        }),
        Function::new("rank", &["x"], "The number of axes.", |scope, args| {
            Ok(scope.ty(&args[0])?.shape().len().into())
        }),
        Function::new("size", &["x"], "The number of elements.", |scope, args| Ok(scope.ty(&args[0])?.count().into())),
        Function::new("constant", &["x"], "Whether `x` is known when compiling.", |scope, args| {
            Ok(scope.constant(&args[0]).is_ok().into())
        }),
        Function::new(
            "scalar",
            &["c"],
            "The number that fills a constant. Declines if there are several.",
            |scope, args| {
                let tensor = scope.elements(&args[0])?;
                let first = tensor.floats()?.first().filter(|_| tensor.bits().all_equal());
                first.map(|&value| value.into()).ok_or_else(|| error!("the elements differ"))
            },
        ),
        Function::new("finite", &["c"], "Whether no element is infinite or NaN.", |scope, args| {
            every(scope, &args[0], f32::is_finite)
        }),
        Function::new("power_of_two", &["c"], "Whether each element and its reciprocal is ±2ⁿ.", |scope, args| {
            every(scope, &args[0], |x| x.is_normal() && x.recip().is_normal() && x.to_bits() << 9 == 0)
        }),
        Function::new(
            "per_feature",
            &["c", "x"],
            "Whether `c` broadcasts to `x` and varies only along the last axis.",
            |scope, args| varies_along(scope, args, |rank| rank.saturating_sub(1)),
        ),
        Function::new(
            "per_channel",
            &["c", "x"],
            "Whether `c` broadcasts to `x` and varies only along axis 1.",
            |scope, args| varies_along(scope, args, |_| 1),
        ),
        Function::new("identity", &["kind"], "The number that a reduction of that kind starts from.", |_, args| {
            Ok(nn::reducer(&attrs! { kind = args[0].attr()?.clone() })?.1.into())
        }),
        Function::new(
            "in_range",
            &["c"],
            "Whether the estimated sizes of the elements lie within 1e-18 to 1e18.",
            |scope, args| {
                let constant = scope.constant(&args[0])?;
                let magnitude = scope.graph.constants_mut().magnitude(constant)?;
                Ok((magnitude.low >= SAFE_RANGE.recip() && magnitude.high <= SAFE_RANGE).into())
            },
        ),
        Function::new("bounded", &["c", "limit"], "Whether every element lies within ±`limit`.", bounded),
    ]
}

fn every(scope: &mut Scope, value: &Value, holds: impl Fn(f32) -> bool) -> Result<Value> {
    Ok(scope.elements(value)?.floats()?.iter().copied().all(holds).into())
}

/// `axis` picks the axis, given the rank of the second argument.
fn varies_along(scope: &mut Scope, args: &[Value], axis: fn(usize) -> usize) -> Result<Value> {
    let (c, x) = (scope.ty(&args[0])?, scope.ty(&args[1])?);
    let Some(added) = x.shape().len().checked_sub(c.shape().len()) else { return Ok(false.into()) };
    let axis = axis(x.shape().len());
    let own = axis.checked_sub(added).and_then(|axis| c.shape().get(axis));
    Ok((c.count() == 1 || (own == Some(&c.count()) && own == x.shape().get(axis))).into())
}

/// The constant is folded only if the estimate does not settle it.
fn bounded(scope: &mut Scope, args: &[Value]) -> Result<Value> {
    let (constant, limit) = (scope.constant(&args[0])?, numeric(args[1].attr()?)?);
    if scope.graph.constants_mut().magnitude(constant)?.high <= limit {
        return Ok(true.into());
    }
    every(scope, &args[0], |value| f64::from(value.abs()) <= limit)
}
