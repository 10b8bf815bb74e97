//! Elementwise ops, reductions and softmax.

use super::{float_result, float_shape};
use crate::elementwise::{FUNCTIONS, Function, maximum};
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Decision, OpDef, Tensor};
use crate::{Result, error};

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
    OpDef::new("nn.reduce", "Combines the elements along some axes, which keep a size of 1.")
        .operands(&["x"])
        .attr::<String>("kind", "\"add\", \"max\" or \"min\".")
        .attr::<Vec<usize>>("axes", "The axes to combine.")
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
    OpDef::new(name, summary)
        .operands(&["x"])
        .attr::<usize>("axis", "The axis to normalise.")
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
