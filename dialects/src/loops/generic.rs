//! `loop.generic`, and the iteration space that it shares with `sched.nest`.

use std::ops::Range;

use itertools::Itertools;

use super::{GENERIC, Number, ScalarProgram, WIDE, YIELD, scalar_type, summed_product};
use crate::fixed_point::{narrow, saturate, shift_of};
use crate::ir::{AffineExpr, AffineMap, Attrs, Elem, Evaluator, Op, OpDef, Registry, Tensor, Type, shape, types_of};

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
            .optional_attr::<usize>(
                "shift",
                "An i64 sum starts at 2^shift times its operand, and is then divided by that, rounded to even.",
            )
            .optional_attr::<usize>("sum_bits", "A promise that an i64 sum stays below 2 to this in magnitude.")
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
        for result in &op.results {
            let expected = Type::tensor(&self.parallel, result.ty().elem());
            ensure!(*result.ty() == expected, "expected results of type {expected}");
        }
        Ok(())
    }

    /// Runs a body at the points of `boxes`, each in row-major order, and gives the results.
    /// With a reduction, the body's last operands are what the results start from.
    /// `shift` is that of an i64 sum, and otherwise absent.
    pub fn evaluate(
        &self,
        body: &ScalarProgram,
        shift: Option<usize>,
        operands: &[Tensor],
        boxes: impl Iterator<Item = Vec<Range<usize>>>,
    ) -> Result<Vec<Vec<Number>>> {
        let read = |(index, tensor): (usize, &Tensor)| {
            (self.position(index, tensor.shape()), tensor.bits().map(|bits| bits as Number).collect_vec())
        };
        let mut inputs = operands.iter().enumerate().map(read).collect_vec();
        let mut results = vec![vec![0; self.parallel.iter().product()]; body.yielded.len()];
        if !self.reduction.is_empty() {
            for ((position, values), result) in inputs.split_off(inputs.len() - results.len()).iter().zip(&mut results)
            {
                let starts = position.over(&self.ranges()[..self.parallel.len()]);
                *result = starts.map(|at| values[at] << shift.unwrap_or(0)).collect();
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
        if let Some(shift) = shift {
            results.iter_mut().flatten().for_each(|sum| *sum = narrow(*sum, shift));
        }
        Ok(results)
    }

    /// The shift of a nest whose body is an i64 sum.
    pub fn shift(op: &Op) -> Result<Option<usize>> {
        summed_product(&op.regions[0])?.map(|_| shift_of(&op.attrs)).transpose()
    }
}

/// Integers are saturated to `elem`.
pub fn to_tensor(shape: &[usize], elem: Elem, numbers: Vec<Number>) -> Result<Tensor> {
    match elem {
        Elem::F32 => Tensor::from_floats(shape, numbers.into_iter().map(|bits| f32::from_bits(bits as u32)).collect()),
        _ => Tensor::from_ints(shape, elem, numbers.into_iter().map(|value| saturate(value, elem)).collect()),
    }
}

/// Checks the body of a nest, whose last `starts` arguments are running values. Gives the types of its final values.
pub fn check_body(op: &Op, starts: usize) -> Result<Vec<Type>> {
    let (body, is_sum) = (&op.regions[0], Nest::shift(op)?.is_some());
    ScalarProgram::new(body)?;
    ensure!(is_sum || op.attrs.raw("shift").is_none(), "only an i64 sum has a shift");
    ensure!(is_sum || op.attrs.raw("sum_bits").is_none(), "only an i64 sum has 'sum_bits'");
    ensure!(!is_sum || starts == 1, "only a reduction of one result can be an i64 sum");
    let settled = |ty: Type| if ty == WIDE { Type::Scalar(Elem::I32) } else { ty };
    for (arg, operand) in body.args.iter().zip(&op.operands) {
        let fits = settled(arg.ty().clone()) == scalar_type(operand.ty().elem())?;
        ensure!(fits, "an argument of type {} cannot take elements of {}", arg.ty(), operand.ty());
    }
    let (yielded, running) = (types_of(body.yielded()), types_of(&body.args[body.args.len() - starts..]));
    ensure!(starts == 0 || yielded == running, "the body must yield the types of its running values");
    Ok(yielded.into_iter().map(settled).collect())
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
    scalar_type(tensor.elem())?;
    let shape = tensor.tensor_shape()?;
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
                   and the body takes the running values in their place. It sees every integer as an i32, and results are \
                   saturated to their type.";
    Nest::declare(OpDef::new(GENERIC, summary)).regions(&["body"], YIELD).verify(verify).prepare(prepare)
}

fn verify(op: &Op) -> Result<()> {
    let (nest, body) = (Nest::read(&op.attrs)?, &op.regions[0]);
    ensure!(body.args.len() == op.operands.len(), "the body needs an argument for each operand");
    ensure!(body.yielded().len() == op.results.len(), "the body must yield a value for each result");
    let starts = if nest.reduction.is_empty() { 0 } else { op.results.len() };
    ensure!(op.operands.len() >= starts, "a reduction needs an operand for each result to start from");
    for (ty, result) in check_body(op, starts)?.iter().zip(&op.results) {
        ensure!(
            *ty == scalar_type(result.ty().elem())?,
            "a value of type {ty} cannot be an element of {}",
            result.ty()
        );
    }
    nest.check(op, op.operands.len() - starts)
}

fn prepare(op: &Op, _: &Registry) -> Result<Evaluator> {
    let (nest, body) = (Nest::read(&op.attrs)?, ScalarProgram::new(&op.regions[0])?);
    let (shift, types) = (Nest::shift(op)?, types_of(&op.results));
    Ok(Box::new(move |operands| {
        let results = nest.evaluate(&body, shift, operands, std::iter::once(nest.ranges()))?;
        results.into_iter().zip(&types).map(|(values, ty)| to_tensor(&nest.parallel, ty.elem(), values)).collect()
    }))
}
