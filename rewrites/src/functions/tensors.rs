//! Functions on tensors: their shapes, and the values of constants.

use gaia_dialects::elementwise::{is_power_of_two, maximum};
use gaia_dialects::ir::shape;
use gaia_dialects::{Result, attrs, error, nn};
use itertools::{Itertools, izip};

use super::Function;
use crate::arithmetic::numeric;
use crate::{Scope, Value};

/// About the square root of float32's range: the product of two such numbers is still normal.
const SAFE_RANGE: f64 = 1e18;
/// The share of a term that a fold may round away.
const MAX_LOSS: f64 = 1.0 / 16384.0;
/// A bias takes off a mean if it takes inputs this large to match it.
const LARGE_MEAN: f32 = 1024.0;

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
            every(scope, &args[0], is_power_of_two)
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
        Function::new("peak", &["c"], "The greatest absolute value of an element.", |scope, args| {
            Ok(scope.elements(&args[0])?.floats()?.iter().fold(0.0, |peak, x| maximum(peak, x.abs())).into())
        }),
        Function::new(
            "keeps",
            &["a", "b", "size"],
            "Whether rounding `a + b` moves `b` by at most 2⁻¹⁴ of `size`.",
            keeps,
        ),
        Function::new(
            "cancels",
            &["w", "b"],
            "Whether a sum of products with `w`, plus `b`, can be far more accurate than its terms are large. `b` broadcasts to `w`.",
            cancels,
        ),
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

fn keeps(scope: &mut Scope, args: &[Value]) -> Result<Value> {
    let tensors: Vec<_> = args.iter().map(|arg| scope.elements(arg)).try_collect()?;
    let all = tensors.iter().try_fold(Vec::new(), |all, tensor| shape::broadcast(&all, tensor.shape()))?;
    let spread: Vec<_> = tensors.iter().map(|tensor| tensor.broadcast(&all)).try_collect()?;
    let kept = |(&a, &b, &size): (&f32, &f32, &f32)| {
        let (small, large) = if a.abs() < b.abs() { (a, b) } else { (b, a) };
        f64::from(((a + b) - large - small).abs()) <= MAX_LOSS * f64::from(size.abs())
    };
    Ok(izip!(spread[0].floats()?, spread[1].floats()?, spread[2].floats()?).all(kept).into())
}

/// The weights of one output.
#[derive(Clone, Default)]
struct Filter {
    terms: usize,
    gain: f32,
    rounds: bool,
}

/// Products with powers of two are exact, so their sum keeps every digit where it cancels. With other weights the
/// layer's own rounding is as large as a fold's, but one that takes off a large mean has no digit to spare.
fn cancels(scope: &mut Scope, args: &[Value]) -> Result<Value> {
    let (weights, bias) = (scope.elements(&args[0])?, scope.elements(&args[1])?);
    let outputs = shape::offsets(weights.shape(), &shape::broadcast_strides(bias.shape(), weights.shape())?);
    let mut filters = vec![Filter::default(); bias.count()];
    for (output, &weight) in outputs.zip(weights.floats()?).filter(|(_, weight)| **weight != 0.0) {
        let filter = &mut filters[output];
        filter.terms += 1;
        filter.gain += weight.abs();
        filter.rounds |= !is_power_of_two(weight);
    }
    let gain = filters.iter().fold(0.0, |most, filter| filter.gain.max(most));
    let cancels = |(filter, &bias): (&Filter, &f32)| {
        (!filter.rounds && filter.terms + usize::from(bias != 0.0) > 1) || bias.abs() > LARGE_MEAN * gain
    };
    Ok(filters.iter().zip(bias.floats()?).any(cancels).into())
}
