//! Elementwise ops, and those that combine or compare the elements along an axis.

use itertools::Itertools;

use super::{ARG_SORT, SCATTER, float_result, float_shape, indexed_axis, steps};
use crate::elementwise::{FUNCTIONS, Function, maximum};
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Code, Decision, OpDef, Tensor};
use crate::op;
use crate::{Result, bail, ensure, error};

/// `nn.arg_sort` finds up to this many elements one after another. For more, it compares every pair.
pub const MAX_ROUNDS: usize = 16;
/// The longest axis on which it does that, with a constant for each pair.
const MAX_RANKED: usize = 512;

op! {
    /// A softmax, or its logarithm.
    pub Softmax = ["nn.softmax", "nn.log_softmax"](x) {
        /// The axis to normalise.
        axis: usize,
    }

    /// Combines the elements along some axes, which keep a size of 1.
    pub Reduce = ["nn.reduce"](x) {
        /// "add", "max" or "min".
        kind: String,
        /// The axes to combine.
        axes: Vec<usize>,
    }

    /// x, with each update applied at its index along one axis, if there is such a place.
    pub Scatter = [SCATTER](x, indices, updates) {
        /// The axis to index. On the others the updates are as large as x. Indices broadcast.
        axis: usize,
        /// "add", "mul", "max", "min", or "none", with which the last update stays.
        kind: String,
    }

    /// The indices of the first elements along one axis, once it is sorted. Equal elements keep their order, and NaN
    /// counts as the infinity that comes last.
    pub ArgSort = [ARG_SORT](x) {
        /// The axis to sort.
        axis: usize,
        /// How many indices to give.
        count: usize,
        /// Whether the greatest element comes first.
        descending: bool,
    }
}

pub fn ops() -> impl Iterator<Item = OpDef> {
    let others = [
        reduce(),
        normalizer("nn.softmax", "exp(x) over its sum along one axis.", |shifted, sum| shifted.exp() / sum),
        normalizer("nn.log_softmax", "The logarithm of softmax along one axis.", |shifted, sum| shifted - sum.ln()),
    ];
    FUNCTIONS.iter().map(elementwise).chain(others)
}

fn elementwise(function: &'static Function) -> OpDef {
    let def = function
        .declare("nn", if function.operands.len() == 1 { "for each element" } else { "broadcasting as NumPy does" })
        .infer(|types, _| {
            float_result(&types.iter().try_fold(vec![], |all, ty| shape::broadcast(&all, float_shape(ty)?))?)
        })
        .eval(|operands, _| Ok(vec![apply(function, &operands[0], &operands[operands.len() - 1])?]))
        .cost(|_, _, results| results[0].count() as u64 * function.cost);
    if matches!(function.name, "less" | "less_equal" | "round") { def.decides_as(Decision::Step) } else { def }
}

/// An elementwise function of two broadcast tensors. For a function of one, pass it twice.
pub fn apply(function: &Function, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let shape = shape::broadcast(a.shape(), b.shape())?;
    let (a, b) = (a.broadcast(&shape)?, b.broadcast(&shape)?);
    Tensor::from_floats(&shape, a.floats()?.iter().zip(b.floats()?).map(|(&a, &b)| (function.apply)(a, b)).collect())
}

/// The function that a reduction's `kind` names, and the value it starts from.
pub fn reducer(attrs: &Attrs) -> Result<(&'static Function, f32)> {
    let kind: &str = attrs.get("kind")?;
    let found = Function::named(kind).and_then(|function| Some((function, function.identity()?)));
    found.ok_or_else(|| error!("expected kind \"add\", \"max\" or \"min\", found \"{kind}\""))
}

pub(crate) fn reduced_shape(input: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let mut reduced = input.to_vec();
    for axis in attrs.get::<Vec<usize>>("axes")? {
        shape::check_axis(input, axis)?;
        reduced[axis] = 1;
    }
    Ok(reduced)
}

fn reduce() -> OpDef {
    Reduce::declare()
        .infer(|types, attrs| {
            reducer(attrs).and_then(|_| float_result(&reduced_shape(float_shape(&types[0])?, attrs)?))
        })
        .eval(|operands, attrs| {
            let (x, (function, identity)) = (&operands[0], reducer(attrs)?);
            let reduced = reduced_shape(x.shape(), attrs)?;
            let mut totals = vec![identity; reduced.iter().product()];
            for (at, &value) in offsets(x.shape(), &shape::broadcast_strides(&reduced, x.shape())?).zip(x.floats()?) {
                totals[at] = (function.apply)(totals[at], value);
            }
            Ok(vec![Tensor::from_floats(&reduced, totals)?])
        })
        .cost(|types, _, _| types[0].count() as u64)
}

/// `finish` takes an element less its row's maximum, and the row's sum of exponentials.
fn normalizer(name: &str, summary: &str, finish: fn(f64, f64) -> f64) -> OpDef {
    Softmax::declare_as(name)
        .summary(summary)
        .infer(|types, attrs| shape::check_axis(float_shape(&types[0])?, attrs.get("axis")?).map(|()| types.to_vec()))
        .eval(move |operands, attrs| {
            let (x, axis) = (&operands[0], attrs.get::<usize>("axis")?);
            let (strides, mut values) = (shape::strides(x.shape()), x.floats()?.to_vec());
            let mut rows = x.shape().to_vec();
            let length = std::mem::replace(&mut rows[axis], 1);
            for start in offsets(&rows, &strides) {
                let row = (0..length).map(|index| start + index * strides[axis]);
                let peak = f64::from(row.clone().map(|at| values[at]).fold(f32::NEG_INFINITY, maximum));
                let sum = row.clone().map(|at| (f64::from(values[at]) - peak).exp()).sum();
                row.for_each(|at| values[at] = finish(f64::from(values[at]) - peak, sum) as f32);
            }
            Ok(vec![Tensor::from_floats(x.shape(), values)?])
        })
        .cost(|types, _, _| types[0].count() as u64 * 20)
}

/// The function that a scatter's `kind` names and the value that changes nothing, unless updates replace.
pub fn scatterer(attrs: &Attrs) -> Result<Option<(&'static Function, f32)>> {
    let kind = attrs.get("kind")?;
    let idle = match kind {
        "none" => return Ok(None),
        "add" => -0.0,
        "mul" => 1.0,
        "max" => f32::NEG_INFINITY,
        "min" => f32::INFINITY,
        _ => bail!("expected kind \"none\", \"add\", \"mul\", \"max\" or \"min\", found \"{kind}\""),
    };
    Ok(Function::named(kind).map(|function| (function, idle)))
}

pub fn scatter() -> OpDef {
    Scatter::declare()
        .infer(|types, attrs| {
            let (x, indices, updates) = (float_shape(&types[0])?, float_shape(&types[1])?, float_shape(&types[2])?);
            let axis = scatterer(attrs).and_then(|_| indexed_axis(x, attrs))?;
            let fits = updates.len() == x.len() && (0..x.len()).all(|at| at == axis || updates[at] == x[at]);
            ensure!(fits, "updates of shape {updates:?} do not fit {x:?}");
            ensure!(indices.len() == x.len(), "expected indices of {} axes, found {indices:?}", x.len());
            shape::broadcast_strides(indices, updates).and_then(|_| float_result(x))
        })
        .eval(|operands, attrs| {
            let (x, updates, axis) = (&operands[0], &operands[2], attrs.get::<usize>("axis")?);
            let (mut strides, mut values) = (shape::strides(x.shape()), x.floats()?.to_vec());
            let (step, indices) = (std::mem::take(&mut strides[axis]), operands[1].broadcast(updates.shape())?);
            let apply = scatterer(attrs)?.map(|(function, _)| function.apply);
            for ((start, &index), &update) in
                offsets(updates.shape(), &strides).zip(indices.floats()?).zip(updates.floats()?)
            {
                if index.fract() == 0.0 && (0.0..x.shape()[axis] as f32).contains(&index) {
                    let value = &mut values[start + index as usize * step];
                    *value = apply.map_or(update, |apply| apply(*value, update));
                }
            }
            Ok(vec![Tensor::from_floats(x.shape(), values)?])
        })
        .cost(|types, attrs, results| 5 * results[0].count() as u64 * steps(&types[2], attrs))
}

fn sorted_shape(x: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let (axis, count) = (indexed_axis(x, attrs)?, attrs.get::<usize>("count")?);
    let size = x[axis];
    if count > MAX_ROUNDS && size > MAX_RANKED {
        let message = error!("cannot sort {count} of {size} elements: beyond {MAX_RANKED}, at most {MAX_ROUNDS}");
        return Err(message
            .help("take fewer, or leave the node to the host with --host-fallback")
            .code(Code::UnsupportedOp));
    }
    shape::slice(x, axis, 0, count)
}

pub fn arg_sort() -> OpDef {
    ArgSort::declare()
        .decides_as(Decision::Step)
        .infer(|types, attrs| float_result(&sorted_shape(float_shape(&types[0])?, attrs)?))
        .eval(|operands, attrs| {
            let (x, axis, values) = (operands[0].shape(), attrs.get::<usize>("axis")?, operands[0].floats()?);
            let (result, sign) = (sorted_shape(x, attrs)?, if attrs.get("descending")? { -1.0 } else { 1.0 });
            let (from, to, mut rows) = (shape::strides(x), shape::strides(&result), x.to_vec());
            rows[axis] = 1;
            let mut indices = vec![0.0; result.iter().product()];
            for (source, target) in offsets(&rows, &from).zip(offsets(&rows, &to)) {
                // The sum makes the two zeros equal, and `min` drops NaN.
                let key = |index: usize| (sign * values[source + index * from[axis]] + 0.0).min(f32::INFINITY);
                let order = (0..x[axis]).sorted_by(|&a, &b| key(a).total_cmp(&key(b)));
                (0..result[axis]).zip(order).for_each(|(rank, index)| indices[target + rank * to[axis]] = index as f32);
            }
            Ok(vec![Tensor::from_floats(&result, indices)?])
        })
        .cost(|types, attrs, results| 10 * types[0].count() as u64 * steps(&results[0], attrs))
}
