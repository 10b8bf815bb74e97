//! Operators that pick or place single elements by their indices.

use itertools::Itertools;

use crate::ir::{Attrs, Code, Elem, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, numbers, room_for, tensor, wrap_index};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::onnx::take::{MAX_POSITIONS, too_many_positions};
use crate::{Result, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        picker("GatherElements", "For each constant index, the element there along one axis.", elements)
            .attr::<i64>("axis", "The axis to index; 0 by default."),
        picker("GatherND", "The slices that constant tuples of indices name.", |shape, attrs| {
            slices(shape, &attrs.get("indices")?, attrs.optional("batch_dims")?.unwrap_or(0))
        })
        .attr::<usize>("batch_dims", "How many leading axes the data and the indices share."),
        scatter(),
        one_hot(),
        triangle(),
    ]
}

/// The row-major position in the data of each element of a result, and that result's shape.
type Picks = (Vec<usize>, Vec<usize>);

fn picker(name: &'static str, summary: &str, picks: fn(&[usize], &Attrs) -> Result<Picks>) -> Operator {
    Operator::new(name, summary, &["data"])
        .on_integers(OnIntegers::Moves)
        .constant::<Tensor>("indices", "A negative one counts from the end.")
        .eval(move |x, attrs| picks(x[0].shape(), attrs).and_then(|(at, shape)| x[0].gather(&shape, at.into_iter())))
        .nn(move |nn, x, attrs| pick(nn, &x[0], picks(x[0].shape(), attrs)?))
}

fn pick(nn: &mut Nn, x: &Value, (positions, shape): Picks) -> Result<Value> {
    let flat = nn.reshape(x, &[x.ty().count()])?;
    let taken = nn.take(&flat, 0, positions.into_iter())?;
    nn.reshape(&taken, &shape)
}

fn few_enough(shape: &[usize]) -> Result<usize> {
    room_for(shape).and_then(|count| if count > MAX_POSITIONS { Err(too_many_positions()) } else { Ok(count) })
}

pub fn position(index: i64, shape: &[usize], axis: usize) -> Result<usize> {
    wrap_index(index, shape[axis]).ok_or_else(|| error!("index {index} is outside axis {axis} of shape {shape:?}"))
}

fn elements(shape: &[usize], attrs: &Attrs) -> Result<Picks> {
    let (axis, indices) = (numbers::axis(attrs.optional("axis")?.unwrap_or(0), shape.len())?, attrs.get("indices")?);
    let (sizes, mut strides) = (Tensor::shape(&indices), shape::strides(shape));
    let fits = sizes.len() == shape.len() && (0..shape.len()).all(|at| at == axis || sizes[at] <= shape[at]);
    ensure!(fits, "indices of shape {sizes:?} do not fit data of shape {shape:?}");
    let step = std::mem::take(&mut strides[axis]);
    let at = |(start, &index): (usize, &i64)| position(index, shape, axis).map(|index| start + index * step);
    Ok((shape::offsets(sizes, &strides).zip(indices.ints()?).map(at).try_collect()?, sizes.to_vec()))
}

fn slices(shape: &[usize], indices: &Tensor, batch: usize) -> Result<Picks> {
    let misfit = || error!("indices of shape {:?} do not fit data of shape {shape:?}", indices.shape());
    let (&depth, outer) = indices.shape().split_last().ok_or_else(misfit)?;
    let inner = shape.get(batch + depth..).filter(|_| depth > 0 && outer.get(..batch) == shape.get(..batch));
    let (inner, strides) = (inner.ok_or_else(misfit)?, shape::strides(shape));
    let (result, mut positions) = ([outer, inner].concat(), Vec::new());
    few_enough(&result)?;
    let [per_sample, sample, length] = [&outer[batch..], &shape[batch..], inner].map(|it| it.iter().product::<usize>());
    for (number, tuple) in indices.ints()?.chunks(depth).enumerate() {
        let mut start = number / per_sample * sample;
        for (axis, &index) in (batch..).zip(tuple) {
            start += position(index, shape, axis)? * strides[axis];
        }
        positions.extend(start..start + length);
    }
    Ok((positions, result))
}

/// ScatterND as picks from the data's elements followed by those of the updates.
fn scattered(data: &[usize], updates: &[usize], attrs: &Attrs) -> Result<Picks> {
    if attrs.optional("reduction")?.is_some_and(|kind: &str| kind != "none") {
        return Err(error!("a 'reduction' other than none is not supported").code(Code::UnsupportedOp));
    }
    let ((targets, shape), count) = (slices(data, &attrs.get("indices")?, 0)?, few_enough(data)?);
    ensure!(shape == updates, "expected updates of shape {shape:?}, found {updates:?}");
    let mut positions = (0..count).collect_vec();
    (count..).zip(targets).for_each(|(update, target)| positions[target] = update);
    Ok((positions, data.to_vec()))
}

fn scatter() -> Operator {
    Operator::new("ScatterND", "The data, with the slices that constant tuples of indices name replaced.", &["data"])
        .on_integers(OnIntegers::Moves)
        .constant::<Tensor>("indices", "A negative one counts from the end.")
        .input("updates", Role::Operand)
        .attr_in::<String>(16..i64::MAX, "reduction", "It must be none.")
        .eval(|x, attrs| {
            let (positions, shape) = scattered(x[0].shape(), x[1].shape(), attrs)?;
            let flat: Vec<_> = x.iter().map(|part| part.reshaped(&[part.count()])).try_collect()?;
            Tensor::concat(&flat, 0)?.gather(&shape, positions.into_iter())
        })
        .nn(|nn, x, attrs| {
            let picks = scattered(x[0].shape(), x[1].shape(), attrs)?;
            let flat: Vec<_> = x.iter().map(|part| nn.reshape(part, &[part.ty().count()])).try_collect()?;
            nn.concat(&flat, 0).and_then(|both| pick(nn, &both, picks))
        })
}

/// OneHot's axis, the result's shape, and its values off and on.
fn encoding(indices: &[usize], attrs: &Attrs) -> Result<(usize, Vec<usize>, [f64; 2])> {
    let axis = numbers::axis(attrs.optional("axis")?.unwrap_or(-1), indices.len() + 1)?;
    let shape = [&indices[..axis], &[attrs.get::<f32>("depth")? as usize], &indices[axis..]].concat();
    let [off, on] = numbers(&attrs.get("values")?)[..] else { bail!("expected two 'values'") };
    few_enough(&shape).map(|_| (axis, shape, [off, on]))
}

fn one_hot() -> Operator {
    Operator::new("OneHot", "A new axis that holds one value at each index, and another elsewhere.", &["indices"])
        .constant::<f32>("depth", "The size of that axis.")
        .constant::<Tensor>("values", "The value elsewhere, then that at the index.")
        .attr::<i64>("axis", "Its place; last by default.")
        .eval(|x, attrs| {
            let ((axis, shape, values), indices) = (encoding(x[0].shape(), attrs)?, numbers(&x[0]));
            let (depth, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
            let element = |at: usize| {
                let index = indices[at / inner / depth * inner + at % inner];
                values[usize::from(wrap_index(index as i64, depth) == Some(at / inner % depth))]
            };
            let elem = if x[0].elem() == Elem::F32 { Elem::F32 } else { attrs.get::<Tensor>("values")?.elem() };
            tensor(&shape, elem, (0..shape.iter().product()).map(element))
        })
        .nn(|nn, x, attrs| {
            let (axis, shape, [off, on]) = encoding(x[0].shape(), attrs)?;
            let hot = nn.one_hot(&x[0], axis, shape[axis])?;
            if [off, on] == [0.0, 1.0] {
                return Ok(hot);
            }
            let (off, on) = (nn.scalar(off as f32)?, nn.scalar(on as f32)?);
            nn.choose(&hot, &on, &off)
        })
}

/// 1 in the part of a matrix that Trilu keeps.
fn kept(shape: &[usize], attrs: &Attrs) -> Result<Tensor> {
    let &[.., rows, columns] = shape else { bail!("expected matrices, found shape {shape:?}") };
    let (k, upper) = (attrs.optional::<i64>("k")?.unwrap_or(0), attrs.optional::<i64>("upper")? != Some(0));
    let diagonals = (0..rows as i64).cartesian_product(0..columns as i64).map(|(row, column)| column - row);
    tensor(
        &[rows, columns],
        Elem::F32,
        diagonals.map(|diagonal| if upper { diagonal >= k } else { diagonal <= k }.into()),
    )
}

fn triangle() -> Operator {
    Operator::new("Trilu", "One triangle of each matrix, and zeros elsewhere.", &["input"])
        .on_integers(OnIntegers::Moves)
        .constant::<i64>("k", "The last diagonal that is kept; by default 0, the main one.")
        .attr::<i64>("upper", "Whether it is the upper triangle. It is by default.")
        .eval(|x, attrs| {
            numbers::zip(
                &[kept(x[0].shape(), attrs)?, x[0].clone()],
                x[0].elem(),
                |v| if v[0] > 0.0 { v[1] } else { 0.0 },
            )
        })
        .nn(|nn, x, attrs| nn.constant(kept(x[0].shape(), attrs)?).and_then(|kept| nn.binary("when", &kept, &x[0])))
}
