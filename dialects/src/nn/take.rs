//! A selection along one axis. Rules move it as one op, and it is then spelt out as views.

use itertools::{Itertools, iproduct};

use crate::ir::{Attrs, Builder, Example, Op, OpDef, Region, Registry, Type, Value, convert_region};
use crate::ir::{Elem, Tensor, ValueMap, element_count, shape};
use crate::op;
use crate::{Result, attrs, ensure};

const TAKE: &str = "nn.take";
/// What an element costs where the positions stop advancing evenly, since a kernel's loop ends there too.
const BREAK_COST: usize = 16;
/// What any element costs along the last axis, where they move one at a time and not as vectors.
const LANE_COST: usize = 64;
/// A gap between whole vectors, and one within them. The latter pays only once a layer has absorbed it.
const GAP_COSTS: [usize; 2] = [64, 1024];
/// Larger views are not traced to their source.
const MAX_TRACED: usize = 1 << 22;

op! {
    /// The slices of x at constant positions of one axis.
    pub Take = [TAKE](x) {
        /// The axis to select along.
        axis: usize,
        /// The positions, in any order. They may repeat.
        indices: Vec<usize>,
    }
}

pub fn op() -> OpDef {
    Take::declare()
        .infer(|types, attrs| {
            let (mut to, (axis, indices)) = (types[0].tensor_shape()?.to_vec(), selection(attrs)?);
            shape::check_axis(&to, axis)?;
            let size = std::mem::replace(&mut to[axis], indices.len());
            ensure!(indices.iter().max().is_some_and(|&last| last < size), "expected one or more indices below {size}");
            element_count(&to)?;
            Ok(vec![Type::tensor(&to, types[0].elem())])
        })
        .eval(|x, attrs| {
            let (mut to, (axis, indices)) = (x[0].shape().to_vec(), selection(attrs)?);
            let positions = taken(x[0].shape(), axis, &indices);
            to[axis] = indices.len();
            Ok(vec![x[0].gather(&to, positions)?])
        })
        .cost(|types, attrs, results| {
            let detours = selection(attrs).map_or(0, |(axis, indices)| detours(&types[0], axis, &indices));
            results[0].count().saturating_add(detours) as u64
        })
        .example(|shape, below| {
            let axis = below(shape.len().max(1));
            let (size, copies) = (shape.get(axis).map_or(1, |&size| size.max(1)), 1 + below(3));
            let indices = match below(3) {
                0 => (0..size * copies).map(|at| at / copies).collect_vec(),
                1 => (0..size).filter(|_| below(2) == 0).collect(),
                _ => (0..=below(2 * size)).map(|_| below(size)).collect(),
            };
            Example { operands: Vec::new(), attrs: attrs! { axis = axis, indices = indices } }
        })
}

fn selection(attrs: &Attrs) -> Result<(usize, Vec<usize>)> {
    Ok((attrs.get("axis")?, attrs.get("indices")?))
}

/// The row-major position of each element that a selection takes from a tensor of this shape.
pub fn taken<'a>(from: &[usize], axis: usize, indices: &'a [usize]) -> impl Iterator<Item = usize> + use<'a> {
    let (outer, size, inner) = (from[..axis].iter().product(), from[axis], from[axis + 1..].iter().product());
    iproduct!(0..outer, indices, 0..inner).map(move |(row, index, at)| (row * size + index) * inner + at)
}

/// The work that the irregularity of a selection adds.
fn detours(x: &Type, axis: usize, indices: &[usize]) -> usize {
    let size = x.shape()[axis];
    if indices.len() < size {
        let runs = indices.chunk_by(|a, b| a + 1 == *b).skip(1);
        return runs.map(|run| GAP_COSTS[usize::from(run.len() < super::linear::LANES as usize)]).sum();
    }
    if axis + 1 == x.shape().len() {
        return (indices.len() * LANE_COST).saturating_mul(x.count() / size);
    }
    // A jump changes the step twice.
    let changes = indices.iter().tuple_windows().filter(|&(a, b, c)| a + c != 2 * b).count();
    (changes / 2 * BREAK_COST).saturating_mul(x.count() / size)
}

/// Finds the views that gather the rows of a matrix several times over, as an imported Gather of edges does, and
/// makes each one `nn.take`. The views stay behind as dead code.
pub fn collect_takes(body: &mut Region, registry: &Registry) -> Result<()> {
    // A gather that moved past a layer would part it from its quantiser.
    if body.ops.iter().any(|op| op.name == super::QUANTIZER) {
        return Ok(());
    }
    // For each view that starts with a slice, its source and the positions there of its elements.
    let mut traces = ValueMap::<(Value, Tensor)>::default();
    for op in &mut body.ops {
        let Some((source, positions)) = trace(op, &mut traces, registry) else { continue };
        if let Some(indices) = repeated_rows(source.shape(), &positions) {
            (op.name, op.attrs) = (TAKE.into(), attrs! { axis = source.shape().len() - 2, indices = indices });
            op.operands = vec![source.clone()];
        }
        traces.insert(op.result()?.clone(), (source, positions));
    }
    Ok(())
}

fn trace(op: &Op, traces: &mut ValueMap<(Value, Tensor)>, registry: &Registry) -> Option<(Value, Tensor)> {
    let is_small = |value: &Value| (1..=MAX_TRACED).contains(&value.ty().count()) && !value.ty().is_packed();
    let is_view = matches!(&*op.name, "nn.slice" | "nn.broadcast" | "nn.reshape" | "nn.concat");
    let first = op.operands.first().filter(|_| is_view && op.operands.iter().chain(&op.results).all(is_small))?;
    if op.name == "nn.slice" && !traces.contains_key(first) && matches!(first.shape().len(), 2 | 3) {
        let positions = Tensor::from_ints(first.shape(), Elem::I32, (0..first.ty().count() as i64).collect()).ok()?;
        traces.insert(first.clone(), (first.clone(), positions));
    }
    let parts: Vec<_> = op.operands.iter().map(|part| traces.get(part)).collect::<Option<_>>()?;
    let source = parts.iter().map(|(source, _)| source).all_equal_value().ok()?;
    let positions = parts.iter().map(|(_, positions)| positions.clone()).collect_vec();
    Some((source.clone(), registry.get(&op.name).ok()?.evaluate(&positions, &op.attrs).ok()?.pop()?))
}

fn repeated_rows(source: &[usize], positions: &Tensor) -> Option<Vec<usize>> {
    let ([batch @ .., nodes, width], [to_batch @ .., edges, to_width]) = (source, positions.shape()) else {
        return None;
    };
    let all = positions.ints().ok().filter(|_| (batch, width) == (to_batch, to_width) && *edges >= 2 * nodes)?;
    let indices = all.iter().step_by(*width).take(*edges).map(|&at| at as usize / width % nodes).collect_vec();
    let same = taken(source, batch.len(), &indices).eq(all.iter().map(|&at| at as usize));
    same.then_some(indices)
}

/// Replaces each `nn.take` by a concatenation of slices.
pub fn expand_takes(body: &mut Region, registry: &Registry) -> Result<()> {
    convert_region(body, registry, |op, builder| Take::of(op).map(|take| expand(take, builder)).transpose())
}

fn expand(op: Take, builder: &mut Builder) -> Result<Vec<Value>> {
    let (axis, indices, mut parts) = (op.axis()?, op.indices()?, Vec::new());
    let mut rest = &indices[..];
    while let Some(&start) = rest.first() {
        let length = |step: usize| rest.iter().zip(0..).take_while(|&(&index, at)| index == start + at * step).count();
        let (copies, size) = (length(0), length(1));
        let mut part = builder.value("nn.slice", &op.operands, attrs! { axis = axis, start = start, size = size })?;
        if copies > 1 {
            let mut shape = part.shape().to_vec();
            shape[axis] = copies;
            part = builder.value("nn.broadcast", &[part], attrs! { shape = shape })?;
        }
        parts.push(part);
        rest = &rest[copies.max(size)..];
    }
    if parts.len() == 1 { Ok(parts) } else { builder.op("nn.concat", &parts, attrs! { axis = axis }) }
}
