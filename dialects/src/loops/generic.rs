//! `loop.generic`, and the iteration space that it shares with `sched.nest`.

use std::ops::Range;

use itertools::Itertools;

use super::{GENERIC, ScalarProgram, YIELD};
use crate::ir::{AffineExpr, AffineMap, Attrs, Elem, Evaluator, Op, OpDef, Registry, Tensor, Type, shape};
use crate::nn::float_shape;
use crate::{Result, attrs, ensure};

/// The most points of one nest.
const MAX_POINTS: usize = 1 << 36;
const MAX_AXES: usize = 16;

/// The axes of a nest, parallel ones first, and how each operand is indexed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nest {
    pub parallel: Vec<usize>,
    pub reduction: Vec<usize>,
    pub maps: Vec<AffineMap>,
}

impl Nest {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        Ok(Self { parallel: attrs.get("parallel")?, reduction: attrs.get("reduction")?, maps: attrs.get("maps")? })
    }

    pub fn attrs(&self) -> Attrs {
        attrs! { parallel = self.parallel.clone(), reduction = self.reduction.clone(), maps = self.maps.clone() }
    }

    /// Adds the attributes that [`Self::read`] reads to a declaration.
    pub fn declare(def: OpDef) -> OpDef {
        def.variadic("operands")
            .attr::<Vec<usize>>("parallel", "The extents of the first axes, which are the shape of the result.")
            .attr::<Vec<usize>>("reduction", "The extents of the other axes.")
            .attr::<Vec<AffineMap>>("maps", "For each operand, from the axes to its indices.")
    }

    pub fn extents(&self) -> Vec<usize> {
        [&self.parallel[..], &self.reduction].concat()
    }

    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.extents().into_iter().map(|extent| 0..extent).collect()
    }

    pub fn is_parallel(&self, axis: usize) -> bool {
        axis < self.parallel.len()
    }

    /// From the axes to the row-major position in an operand of this shape.
    pub fn position(&self, operand: usize, operand_shape: &[usize]) -> AffineExpr {
        self.maps[operand].weighted_sum(shape::strides(operand_shape).into_iter().map(|stride| stride as i64))
    }

    /// From the axes to the row-major position in the result.
    pub fn result_position(&self) -> AffineExpr {
        let strides = shape::strides(&self.parallel).into_iter().map(|stride| stride as i64);
        AffineExpr { coefficients: strides.chain(self.reduction.iter().map(|_| 0)).collect(), constant: 0 }
    }

    /// Checks the axes and maps. Operands from `per_result` on may not vary along a reduction.
    pub fn check(&self, op: &Op, per_result: usize) -> Result<()> {
        let extents = self.extents();
        ensure!(extents.len() <= MAX_AXES, "a nest has at most {MAX_AXES} axes");
        let points = extents.iter().fold(1usize, |points, &extent| points.saturating_mul(extent));
        ensure!((1..=MAX_POINTS).contains(&points), "a nest has from 1 to {MAX_POINTS} points");
        ensure!(self.maps.len() == op.operands.len(), "expected one map for each operand");
        for (index, (map, operand)) in self.maps.iter().zip(&op.operands).enumerate() {
            check_map(map, &self.ranges(), operand.ty()).map_err(|error| error.context(format!("map {index}")))?;
            let mut along_reduction = map.results.iter().flat_map(|result| &result.coefficients[self.parallel.len()..]);
            let fixed = index < per_result || along_reduction.all(|&coefficient| coefficient == 0);
            ensure!(fixed, "map {index} may not use a reduction axis");
        }
        let expected = Type::tensor(&self.parallel, Elem::F32);
        ensure!(op.results.iter().all(|result| *result.ty() == expected), "expected results of type {expected}");
        Ok(())
    }

    /// Runs a body at the points of `boxes`, each in row-major order, and gives the results.
    /// With a reduction, the body's last operands are what the results start from.
    pub fn evaluate(
        &self,
        body: &ScalarProgram,
        operands: &[Tensor],
        boxes: impl Iterator<Item = Vec<Range<usize>>>,
    ) -> Result<Vec<Vec<f32>>> {
        let read = |(index, tensor)| Ok((self.position(index, Tensor::shape(tensor)), Tensor::floats(tensor)?));
        let mut inputs: Vec<_> = operands.iter().enumerate().map(read).collect::<Result<_>>()?;
        let mut results = vec![vec![0.0; self.parallel.iter().product()]; body.yielded.len()];
        if !self.reduction.is_empty() {
            for ((position, values), result) in inputs.split_off(inputs.len() - results.len()).iter().zip(&mut results)
            {
                *result = position.over(&self.ranges()[..self.parallel.len()]).map(|at| values[at]).collect();
            }
        }
        let (mut slots, result_position) = (body.slots(), self.result_position());
        for ranges in boxes {
            let mut point = ranges.iter().map(|range| range.start).collect_vec();
            loop {
                let at = result_position.at(&point);
                slots
                    .iter_mut()
                    .zip(&inputs)
                    .for_each(|(slot, (position, values))| *slot = values[position.at(&point)]);
                if !self.reduction.is_empty() {
                    slots[inputs.len()..].iter_mut().zip(&results).for_each(|(slot, result)| *slot = result[at]);
                }
                body.run(&mut slots);
                results.iter_mut().zip(&body.yielded).for_each(|(result, &slot)| result[at] = slots[slot]);
                if !advance(&mut point, &ranges) {
                    break;
                }
            }
        }
        Ok(results)
    }
}

/// Moves to the next point of a box in row-major order, or back to the first with `false`.
pub fn advance(point: &mut [usize], ranges: &[Range<usize>]) -> bool {
    point.iter_mut().zip(ranges).rev().any(|(index, range)| {
        *index = if *index + 1 < range.end { *index + 1 } else { range.start };
        *index > range.start
    })
}

/// Checks that a map takes every point of a box to an element of a tensor.
pub(super) fn check_map(map: &AffineMap, ranges: &[Range<usize>], tensor: &Type) -> Result<()> {
    let shape = float_shape(tensor)?;
    let fits = map.dims == ranges.len() && map.results.len() == shape.len();
    ensure!(fits, "expected {} axes and {} results", ranges.len(), shape.len());
    for (result, &size) in map.results.iter().zip(shape) {
        let (low, high) = result.extremes(ranges);
        let small = result.coefficients.iter().all(|coefficient| coefficient.unsigned_abs() < 1 << 31);
        ensure!(small && low >= 0 && high < size as i64, "index {result} leaves the range 0..{size}");
    }
    Ok(())
}

pub(super) fn op() -> OpDef {
    let summary = "Runs a scalar body at every point of its axes. The body takes an element of each operand and \
                   yields one of each result. With a reduction, the last operands are what the results start from, \
                   and the body takes the running values in their place.";
    Nest::declare(OpDef::new(GENERIC, summary)).regions(&["body"], YIELD).verify(verify).prepare(prepare)
}

fn verify(op: &Op) -> Result<()> {
    let (nest, body) = (Nest::read(&op.attrs)?, &op.regions[0]);
    ScalarProgram::new(body)?;
    ensure!(body.args.len() == op.operands.len(), "the body needs an argument for each operand");
    ensure!(body.yielded().len() == op.results.len(), "the body must yield a value for each result");
    let starts = if nest.reduction.is_empty() { 0 } else { op.results.len() };
    ensure!(op.operands.len() >= starts, "a reduction needs an operand for each result to start from");
    nest.check(op, op.operands.len() - starts)
}

fn prepare(op: &Op, _: &Registry) -> Result<Evaluator> {
    let (nest, body) = (Nest::read(&op.attrs)?, ScalarProgram::new(&op.regions[0])?);
    Ok(Box::new(move |operands| {
        let results = nest.evaluate(&body, operands, std::iter::once(nest.ranges()))?;
        results.into_iter().map(|values| Tensor::from_floats(&nest.parallel, values)).collect()
    }))
}
