//! Operators that cut tensors up and join them.

use itertools::Itertools;

use super::gathers::{look_up, read};
use crate::ir::{Attrs, Tensor, shape};
use crate::onnx::addressing::Addressing;
use crate::onnx::numbers::{self, checked_count, join, sizes, wrap_index};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, Role};
use crate::{Result, ensure, error};

/// The most results that a Split may have.
const MAX_PARTS: i64 = 1 << 16;

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Concat", "Joins tensors along one axis.", &[])
            .on_integers(OnIntegers::Moves)
            .input("inputs", Role::Variadic)
            .attr::<i64>("axis", "The axis to join.")
            .eval(|x, attrs| join(x, numbers::axis(attrs.get("axis")?, x[0].shape().len())?))
            .nn(|nn, x, attrs| {
                let axis = numbers::axis(attrs.get("axis")?, x[0].shape().len())?;
                shape::concat(x.iter().map(|part| part.shape()), axis)?;
                nn.concat(&x.iter().filter(|part| part.ty().count() > 0).cloned().collect_vec(), axis)
            }),
        Operator::new("Split", "Cuts a tensor into parts along one axis.", &["input"])
            .on_integers(OnIntegers::Moves)
            .constant_since::<Vec<i64>>(13, "split", "The size of each part.")
            .attr::<i64>("axis", "The axis to cut; 0 by default.")
            .attr_in::<i64>(18..i64::MAX, "num_outputs", "The number of parts. From opset 18 the last may be smaller.")
            .outputs(|count, attrs| {
                let stated = attrs.optional::<i64>("num_outputs")?.unwrap_or(count as i64);
                ensure!(stated == count as i64, "'num_outputs' is {stated}, but the node has {count}");
                attrs.set("num_outputs", stated);
                Ok(())
            })
            .eval_many(|x, attrs| {
                let (axis, parts) = parts(x[0].shape(), attrs)?;
                parts.into_iter().map(|(start, size)| x[0].sliced(axis, start, size)).collect()
            })
            .nn_many(|nn, x, attrs| {
                let (axis, parts) = parts(x[0].shape(), attrs)?;
                parts.into_iter().map(|(start, size)| nn.slice(&x[0], axis, start, size)).collect()
            }),
        Operator::new("Slice", "A range of each of some axes, as in Python.", &["data"])
            .on_integers(OnIntegers::Moves)
            .constant_since::<Vec<i64>>(10, "starts", "Where each range starts.")
            .constant_since::<Vec<i64>>(10, "ends", "Where each ends, exclusively.")
            .constant_since::<Vec<i64>>(10, "axes", "The axis of each; by default 0, 1 and so on.")
            .constant::<Vec<i64>>("steps", "The step of each; 1 by default.")
            .eval(|x, attrs| {
                let cuts = cuts(x[0].shape(), attrs)?;
                cuts.iter().try_fold(x[0].clone(), |x, cut| take(&x, cut.axis, &cut.positions().collect_vec()))
            })
            .nn(|nn, x, attrs| {
                cuts(x[0].shape(), attrs)?.iter().try_fold(x[0].clone(), |x, cut| match cut.step {
                    1 => nn.slice(&x, cut.axis, cut.start as usize, cut.count),
                    _ => nn.take(&x, cut.axis, cut.positions()),
                })
            }),
        Operator::new("Gather", "The entries of one axis at some indices.", &["data"])
            .on_integers(OnIntegers::Moves)
            .operand_or_constant("indices", "The indices, if they are constant. Their shape replaces the axis.")
            .attr::<i64>("axis", "The axis to index; 0 by default.")
            .eval(|x, attrs| match x.get(1) {
                Some(indices) => {
                    let axis = chosen_axis(x[0].shape(), attrs)?;
                    read(&x[0], indices, &Addressing::entries(x[0].shape(), indices.shape(), axis)?)
                }
                None => {
                    let (axis, positions, shape) = gathered(x[0].shape(), attrs)?;
                    take(&x[0], axis, &positions)?.reshaped(&shape)
                }
            })
            .nn(|nn, x, attrs| match x.get(1) {
                Some(indices) => look_up(nn, &x[0], indices, chosen_axis(x[0].shape(), attrs)?),
                None => {
                    let (axis, positions, shape) = gathered(x[0].shape(), attrs)?;
                    nn.take(&x[0], axis, positions.into_iter()).and_then(|taken| nn.reshape(&taken, &shape))
                }
            }),
    ]
}

/// The attribute `axis`, which is 0 by default.
fn chosen_axis(shape: &[usize], attrs: &Attrs) -> Result<usize> {
    numbers::axis(attrs.optional("axis")?.unwrap_or(0), shape.len())
}

fn take(x: &Tensor, axis: usize, positions: &[usize]) -> Result<Tensor> {
    let mut shape = x.shape().to_vec();
    let size = std::mem::replace(&mut shape[axis], positions.len());
    let inner: usize = shape[axis + 1..].iter().product();
    let source = |at: usize| {
        let row = at / inner;
        (row / positions.len() * size + positions[row % positions.len()]) * inner + at % inner
    };
    x.gather(&shape, (0..checked_count(&shape)?).map(source))
}

/// Split's axis, and the start and size of each part.
fn parts(shape: &[usize], attrs: &Attrs) -> Result<(usize, Vec<(usize, usize)>)> {
    let axis = chosen_axis(shape, attrs)?;
    let (size, count) = (shape[axis], attrs.get::<i64>("num_outputs")?);
    ensure!((1..=MAX_PARTS).contains(&count), "cannot split into {count} parts");
    let count = count as usize;
    let sizes = match attrs.optional::<Vec<i64>>("split")?.filter(|split| !split.is_empty()) {
        Some(split) => sizes(&split)?,
        None => {
            let divides = size % count == 0 || attrs.get::<i64>(OPSET)? >= 18;
            ensure!(divides, "cannot split {size} elements into {count} equal parts");
            let each = size.div_ceil(count);
            (0..count).map(|part| each.min(size.saturating_sub(part * each))).collect()
        }
    };
    let fits = sizes.len() == count && sizes.iter().copied().fold(0, usize::saturating_add) == size;
    ensure!(fits, "sizes {sizes:?} do not split {size} elements into {count} parts");
    Ok((axis, sizes.into_iter().scan(0, |next, size| Some((std::mem::replace(next, *next + size), size))).collect()))
}

/// What Slice keeps of one axis.
struct Cut {
    axis: usize,
    start: i64,
    step: i64,
    count: usize,
}

impl Cut {
    fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.count as i64).map(|index| (self.start + index * self.step) as usize)
    }
}

fn cuts(shape: &[usize], attrs: &Attrs) -> Result<Vec<Cut>> {
    let (starts, ends) = (attrs.get::<Vec<i64>>("starts")?, attrs.get::<Vec<i64>>("ends")?);
    let axes = attrs.optional("axes")?.unwrap_or_else(|| (0..starts.len() as i64).collect_vec());
    let steps = attrs.optional("steps")?.unwrap_or_else(|| vec![1i64; starts.len()]);
    let lengths = [starts.len(), ends.len(), axes.len(), steps.len()];
    ensure!(lengths.iter().all_equal(), "starts, ends, axes and steps differ in length: {lengths:?}");
    numbers::axes(&axes, shape.len())?;
    let cut = |(start, end, axis, step): (i64, i64, i64, i64)| {
        ensure!(step != 0, "a step is 0");
        let axis = numbers::axis(axis, shape.len())?;
        let size = shape[axis] as i64;
        let [start, end] = [start, end].map(|index| if index < 0 { index + size } else { index });
        let (start, span) = if step > 0 {
            (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size))
        } else {
            let start = start.max(0).min(size - 1);
            (start, start - end.clamp(-1, size - 1))
        };
        Ok(Cut { axis, start, step, count: (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize })
    };
    itertools::izip!(starts, ends, axes, steps).map(cut).collect()
}

pub fn position(index: i64, shape: &[usize], axis: usize) -> Result<usize> {
    wrap_index(index, shape[axis]).ok_or_else(|| error!("index {index} is outside axis {axis} of shape {shape:?}"))
}

/// For a Gather at constant indices: its axis, their positions on it, and the result's shape.
fn gathered(shape: &[usize], attrs: &Attrs) -> Result<(usize, Vec<usize>, Vec<usize>)> {
    let indices: Tensor = attrs.get("indices")?;
    let axis = chosen_axis(shape, attrs)?;
    let result = [&shape[..axis], indices.shape(), &shape[axis + 1..]].concat();
    Ok((axis, indices.ints()?.iter().map(|&index| position(index, shape, axis)).try_collect()?, result))
}
