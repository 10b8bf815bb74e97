//! Operators that write or combine elements at indices.

use itertools::Itertools;

use super::arithmetic::{greater, lesser};
use super::gathers::{Address, addressed, pick};
use super::reductions::product;
use super::trees::choice;
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::addressing::{Addressing, checked_positions};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::as_floats;
use crate::onnx::numbers::{numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::onnx::take::MAX_SLICES;
use crate::{Result, attrs, ensure, nn};

const REDUCTION: &str = "none, add, mul, max, min, or mean, in which the data counts as one update.";

pub fn operators() -> Vec<Operator> {
    let elements = |name| {
        scatter(name, "The data, with each update applied at its index along one axis.", Addressing::elements)
            .attr::<i64>("axis", "The axis to index; 0 by default.")
    };
    let slices = scatter(
        "ScatterND",
        "The data, with updates applied to the slices that tuples of indices name.",
        Addressing::slices,
    );
    let reducing = |operator: Operator| operator.attr_in::<String>(16..i64::MAX, "reduction", REDUCTION);
    vec![elements("Scatter"), reducing(elements("ScatterElements")), reducing(slices)]
}

#[derive(Clone, Copy)]
struct Reduction {
    /// That of `nn.scatter`.
    kind: &'static str,
    apply: fn(f64, f64) -> f64,
    is_mean: bool,
}

impl Reduction {
    fn of(attrs: &Attrs) -> Result<Self> {
        let plain = |kind, apply| (kind, Self { kind, apply, is_mean: false });
        let add = plain("add", (|a, b| a + b) as fn(f64, f64) -> f64);
        let (none, mul, mean) = (plain("none", |_, b| b), plain("mul", |a, b| a * b), Self { is_mean: true, ..add.1 });
        choice(
            attrs,
            "reduction",
            "none",
            &[none, add, mul, plain("max", greater), plain("min", lesser), ("mean", mean)],
        )
    }
}

fn scatter(name: &'static str, summary: &str, address: Address) -> Operator {
    Operator::new(name, summary, &["data"])
        .on_integers(OnIntegers::Moves)
        .operand_or_constant("indices", "The indices, if they are constant. A negative one counts from the end.")
        .input("updates", Role::Operand)
        .eval(move |x, attrs| {
            let (indices, addressing) = addressed(x[0].shape(), x.get(2), attrs, address)?;
            check_shapes(x[0].shape(), x[1].shape(), &addressing)?;
            evaluate(&x[0], &addressing.positions(&indices)?, &x[1], Reduction::of(attrs)?)
        })
        .nn(move |nn, x, attrs| {
            let (indices, addressing) = match x.get(2) {
                Some(indices) => (Indices::Computed(indices), address(x[0].shape(), indices.shape(), attrs)?),
                None => {
                    addressed(x[0].shape(), None, attrs, address).map(|(known, it)| (Indices::Constant(known), it))?
                }
            };
            check_shapes(x[0].shape(), x[1].shape(), &addressing)?;
            let (data, updates) = (nn.reshape(&x[0], &addressing.data)?, nn.reshape(&x[1], &addressing.named)?);
            let result = lower(nn, &data, indices, &updates, &addressing, Reduction::of(attrs)?)?;
            nn.reshape(&result, x[0].shape())
        })
}

fn check_shapes(data: &[usize], updates: &[usize], addressing: &Addressing) -> Result<()> {
    ensure!(addressing.stated == updates, "expected updates of shape {:?}, found {updates:?}", addressing.stated);
    checked_positions(data).map(drop)
}

/// A kernel cannot fail, so an update whose computed index is out of range is dropped.
fn evaluate(data: &Tensor, targets: &[Option<usize>], updates: &Tensor, reduction: Reduction) -> Result<Tensor> {
    let landed = targets.iter().enumerate().filter_map(|(update, target)| Some((update, (*target)?)));
    if reduction.kind == "none" {
        // Moving them keeps the integers that a double cannot hold.
        let flat = [data.reshaped(&[data.count()])?, updates.reshaped(&[updates.count()])?];
        return Tensor::concat(&flat, 0)?.gather(data.shape(), replaced(data.count(), landed).into_iter());
    }
    let (mut totals, updates) = (numbers(data).into_iter().map(|value| (value, 1.0)).collect_vec(), numbers(updates));
    for (update, target) in landed {
        let (total, count) = totals[target];
        totals[target] = ((reduction.apply)(total, updates[update]), count + 1.0);
    }
    let finish = |(total, count): (f64, f64)| match (reduction.is_mean, data.elem()) {
        (false, _) => total,
        (true, Elem::F32) => total / count,
        (true, _) => (total / count).floor(),
    };
    tensor(data.shape(), data.elem(), totals.into_iter().map(finish))
}

/// Where each element of the result is, among the `count` of the data followed by the updates.
fn replaced(count: usize, landed: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut positions = (0..count).collect_vec();
    landed.for_each(|(update, target)| positions[target] = count + update);
    positions
}

enum Indices<'v> {
    Constant(Tensor),
    Computed(&'v Value),
}

fn lower(
    nn: &mut Nn,
    data: &Value,
    indices: Indices,
    updates: &Value,
    addressing: &Addressing,
    reduction: Reduction,
) -> Result<Value> {
    let axis = addressing.axis;
    let indices = match indices {
        Indices::Computed(indices) => indices.clone(),
        Indices::Constant(indices) => {
            let targets = addressing.positions(&indices)?.into_iter().flatten().collect_vec();
            if let Some(result) = by_views(nn, data, &targets, updates, axis, reduction)? {
                return Ok(result);
            }
            nn.constant(as_floats(&indices)?)?
        }
    };
    let (mut places, mut updates) = (addressing.places(nn, &indices)?, updates.clone());
    let missing = |at: usize| if at == axis { 0 } else { data.shape()[at] - updates.shape()[at] };
    let high = (0..data.shape().len()).map(missing).collect_vec();
    if high.iter().any(|&size| size > 0) {
        let border = attrs! { low = vec![0usize; high.len()], high = high, value = -1f32 };
        places = nn.broadcast(&places, updates.shape()).and_then(|places| nn.op("pad", &[&places], border.clone()))?;
        updates = nn.op("pad", &[&updates], border)?;
    }
    let result = nn.scatter(reduction.kind, [data, &places, &updates], axis)?;
    if !reduction.is_mean {
        return Ok(result);
    }
    let mut ones = |like: &Value| {
        let mut shape = places.shape().to_vec();
        shape[axis] = like.shape()[axis];
        nn.filled(&shape, 1.0)
    };
    let (own, each) = (ones(data)?, ones(&updates)?);
    let counts = nn.scatter("add", [&own, &places, &each], axis)?;
    nn.binary("div", &result, &counts)
}

/// At constant targets nothing need be compared: views line up the updates of each row of the data. Gives `None` if
/// that takes too many.
fn by_views(
    nn: &mut Nn,
    data: &Value,
    targets: &[usize],
    updates: &Value,
    axis: usize,
    reduction: Reduction,
) -> Result<Option<Value>> {
    let (count, kind) = (data.ty().count(), reduction.kind);
    if targets.is_empty() {
        return Ok(Some(data.clone()));
    }
    let Some((_, idle)) = nn::scatterer(&attrs! { kind = kind })? else {
        let flat = [nn.reshape(data, &[count])?, nn.reshape(updates, &[targets.len()])?];
        let (both, positions) = (nn.concat(&flat, 0)?, replaced(count, targets.iter().copied().enumerate()));
        return pick(nn, &both, positions.into_iter(), data.shape()).map(Some);
    };
    let whole: usize = data.shape()[axis + 1..].iter().product();
    let is_row = |run: &[usize]| run[0].is_multiple_of(whole) && run.iter().copied().eq(run[0]..run[0] + whole);
    let width = if targets.chunks(whole).all(is_row) { whole } else { 1 };
    let (rows, blank) = (count / width, targets.len() / width);
    let senders = targets.iter().step_by(width).enumerate().map(|(sender, at)| (at / width, sender)).into_group_map();
    let most = senders.values().map(Vec::len).max().unwrap_or(0);
    if rows * most > MAX_SLICES {
        return Ok(None);
    }
    let senders = (0..rows).map(|row| senders.get(&row).map_or(&[][..], Vec::as_slice)).collect_vec();
    let mut source = nn.reshape(updates, &[blank, width])?;
    if blank < rows * most {
        source = nn.op("pad", &[&source], attrs! { low = vec![0usize, 0], high = vec![1usize, 0], value = idle })?;
    }
    let slots = senders.iter().flat_map(|senders| senders.iter().copied().pad_using(most, |_| blank));
    let lined_up = nn.take(&source, 0, slots)?;
    let lined_up = nn.reshape(&lined_up, &[rows, most, width])?;
    let joined =
        if kind == "mul" || most == 1 { product(nn, &lined_up, &[1])? } else { nn.reduce(kind, &lined_up, &[1])? };
    let mut result = nn.reshape(&joined, data.shape()).and_then(|joined| nn.binary(kind, &joined, data))?;
    if reduction.is_mean {
        let counts = senders.iter().flat_map(|senders| std::iter::repeat_n(senders.len() as f32 + 1.0, width));
        let counts = nn.constant(Tensor::from_floats(data.shape(), counts.collect())?)?;
        result = nn.binary("div", &result, &counts)?;
    }
    Ok(Some(result))
}
