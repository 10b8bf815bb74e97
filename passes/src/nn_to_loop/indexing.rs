//! Gathers, scatters and sorts. Kernels have no computed addresses, so these nests compare each index with every
//! place. They select and do not multiply, so nothing of an element that is not picked reaches a result.

use gaia_dialects::ir::{AffineExpr, AffineMap, Builder, Tensor, Value};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::{Result, attrs, nn};

use super::{add_nest, broadcast_map, constant, scalar};

/// A longer axis is gathered by a sum, which takes more operations but can be split over tiles.
const MAX_SCANNED: usize = 256;
/// Finding one element of a sort costs about as much as comparing each with this many others.
const ROUND_STEPS: usize = 8;

/// An operand of a nest with one reduction, and how it is read.
#[derive(Clone, Copy)]
enum Read<'v> {
    /// At the result's place, with broadcasting.
    Here(&'v Value),
    /// The same, but at the reduction's step on the indexed axis.
    Stepping(&'v Value),
    /// The result's index on that axis.
    Place,
    /// The number of the step.
    Step,
    /// A matrix, at those two.
    Pair(&'v Value),
}

use Read::{Here, Pair, Place, Step, Stepping};

/// Nests with a result of this shape, which take some steps along one axis. Without steps they are elementwise.
struct Scan<'s> {
    shape: &'s [usize],
    axis: usize,
    steps: Option<usize>,
}

impl Scan<'_> {
    /// With steps, the last operand is what the result starts from.
    fn nest(
        &self,
        builder: &mut Builder,
        reads: &[Read],
        body: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let (rank, axis) = (self.shape.len(), self.axis);
        let dims = rank + usize::from(self.steps.is_some());
        let (mut operands, mut maps) = (Vec::new(), Vec::new());
        for &read in reads {
            let (operand, map) = match read {
                Here(x) => (x.clone(), broadcast_map(x.shape(), rank, dims)),
                Stepping(x) => {
                    let mut map = broadcast_map(x.shape(), rank, dims);
                    if x.shape()[axis] > 1 {
                        map.results[axis] = AffineExpr::dim(dims, rank);
                    }
                    (x.clone(), map)
                }
                Place => (counting(builder, self.shape[axis])?, AffineMap::projection(dims, [axis])),
                Step => (counting(builder, self.steps.unwrap_or(0))?, AffineMap::projection(dims, [rank])),
                Pair(x) => (x.clone(), AffineMap::projection(dims, [axis, rank])),
            };
            operands.push(operand);
            maps.push(map);
        }
        let nest = Nest { parallel: self.shape.to_vec(), reduction: self.steps.into_iter().collect(), maps };
        add_nest(builder, &nest, &operands, body)
    }
}

fn counting(builder: &mut Builder, count: usize) -> Result<Value> {
    constant(builder, Tensor::from_floats(&[count], (0..count).map(|index| index as f32).collect())?)
}

fn splat(builder: &mut Builder, value: f32) -> Result<Value> {
    constant(builder, Tensor::splat(&[], value)?)
}

fn number(body: &mut Builder, value: f32) -> Result<Value> {
    body.value(loops::SCALAR, &[], attrs! { value = value })
}

fn binary(body: &mut Builder, function: &str, a: &Value, b: &Value) -> Result<Value> {
    scalar(body, function, &[a.clone(), b.clone()])
}

/// Kernels make one select of this.
fn choose(body: &mut Builder, condition: &Value, then: &Value, otherwise: &Value) -> Result<Value> {
    let (then, otherwise) = (binary(body, "when", condition, then)?, binary(body, "unless", condition, otherwise)?);
    binary(body, "add", &then, &otherwise)
}

/// `then` if an index is that of this place, else `otherwise`.
fn if_at(body: &mut Builder, index: &Value, place: &Value, then: &Value, otherwise: &Value) -> Result<Value> {
    let distance = binary(body, "sub", index, place).and_then(|offset| scalar(body, "abs", &[offset]))?;
    choose(body, &distance, otherwise, then)
}

/// The body that takes an index, a place and a value, and joins that value to the result if the two are equal.
fn join_at(body: &mut Builder, args: &[Value], (function, idle): (&str, f32)) -> Result<Value> {
    let term = number(body, idle).and_then(|idle| if_at(body, &args[0], &args[1], &args[2], &idle))?;
    binary(body, function, &args[3], &term)
}

pub(super) fn gather(builder: &mut Builder, op: nn::Gather) -> Result<Value> {
    let (x, axis, zero) = (op.x(), op.axis()?, splat(builder, 0.0)?);
    let (size, reads) = (x.shape()[axis], [Here(op.indices()), Step, Stepping(x), Here(&zero)]);
    Scan { shape: op.result()?.shape(), axis, steps: Some(size) }.nest(builder, &reads, |body, args| {
        if size > MAX_SCANNED {
            return join_at(body, args, ("add", -0.0));
        }
        // Each element up to the index replaces the one before, which takes one comparison and one select.
        let is_reached = binary(body, "less_equal", &args[1], &args[0])?;
        choose(body, &is_reached, &args[2], &args[3])
    })
}

pub(super) fn scatter(builder: &mut Builder, op: nn::Scatter) -> Result<Value> {
    let (x, updates, axis) = (op.x(), op.updates(), op.axis()?);
    let reads = [Stepping(op.indices()), Place, Stepping(updates), Here(x)];
    Scan { shape: x.shape(), axis, steps: Some(updates.shape()[axis]) }.nest(builder, &reads, |body, args| {
        match nn::scatterer(&op.attrs)? {
            Some((function, idle)) => join_at(body, args, (function.name, idle)),
            None => if_at(body, &args[0], &args[1], &args[2], &args[3]),
        }
    })
}

pub(super) fn arg_sort(builder: &mut Builder, op: nn::ArgSort) -> Result<Value> {
    let (x, axis, result) = (op.x(), op.axis()?, op.result()?.shape());
    let keys = Scan { shape: x.shape(), axis, steps: None }.nest(builder, &[Here(x)], |body, args| {
        let key = if op.descending()? { args[0].clone() } else { scalar(body, "neg", args)? };
        lowest_for_nan(body, &key)
    })?;
    let count = result[axis];
    if count <= nn::MAX_ROUNDS && count * ROUND_STEPS <= x.shape()[axis] {
        by_rounds(builder, keys, axis, count)
    } else {
        by_ranks(builder, &keys, axis, result)
    }
}

fn lowest_for_nan(body: &mut Builder, x: &Value) -> Result<Value> {
    let (is_number, lowest) = (binary(body, "less_equal", x, x)?, number(body, f32::NEG_INFINITY)?);
    choose(body, &is_number, x, &lowest)
}

/// Counts the keys that come before each one, then finds the key of each rank.
fn by_ranks(builder: &mut Builder, keys: &Value, axis: usize, result: &[usize]) -> Result<Value> {
    let size = keys.shape()[axis];
    // A rank starts as the key's index. It rises for each later key that is greater, and falls for each earlier one
    // that is less, so equal keys keep their order.
    let signs = (0..size * size).map(|at| if at % size < at / size { -1.0 } else { 1.0 });
    let signs = constant(builder, Tensor::from_floats(&[size, size], signs.collect())?)?;
    let reads = [Here(keys), Stepping(keys), Pair(&signs), Place];
    let ranks = Scan { shape: keys.shape(), axis, steps: Some(size) }.nest(builder, &reads, |body, args| {
        let (own, other) = (binary(body, "mul", &args[0], &args[2])?, binary(body, "mul", &args[1], &args[2])?);
        let change = binary(body, "less", &own, &other).and_then(|passes| binary(body, "when", &passes, &args[2]))?;
        binary(body, "add", &args[3], &change)
    })?;
    let zero = splat(builder, 0.0)?;
    let reads = [Stepping(&ranks), Place, Step, Here(&zero)];
    Scan { shape: result, axis, steps: Some(size) }
        .nest(builder, &reads, |body, args| join_at(body, args, ("add", -0.0)))
}

/// Finds the first greatest key, `count` times. Each then becomes NaN, which passes no comparison.
fn by_rounds(builder: &mut Builder, mut keys: Value, axis: usize, count: usize) -> Result<Value> {
    let (shape, mut rows) = (keys.shape().to_vec(), keys.shape().to_vec());
    let size = std::mem::replace(&mut rows[axis], 1);
    let (each_key, each_row) =
        (Scan { shape: &shape, axis, steps: None }, Scan { shape: &rows, axis, steps: Some(size) });
    let (lowest, beyond) = (splat(builder, f32::NEG_INFINITY)?, splat(builder, size as f32)?);
    let mut found = Vec::<Value>::new();
    for round in 0..count {
        if let Some(taken) = found.last() {
            keys = each_key.nest(builder, &[Here(taken), Place, Here(&keys)], |body, args| {
                number(body, f32::NAN).and_then(|gone| if_at(body, &args[0], &args[1], &gone, &args[2]))
            })?;
        }
        let peak = each_row.nest(builder, &[Stepping(&keys), Here(&lowest)], |body, args| {
            let key = if round == 0 { args[0].clone() } else { lowest_for_nan(body, &args[0])? };
            binary(body, "max", &args[1], &key)
        })?;
        found.push(each_row.nest(builder, &[Here(&peak), Stepping(&keys), Step, Here(&beyond)], |body, args| {
            let (is_peak, beyond) = (binary(body, "less_equal", &args[0], &args[1])?, number(body, size as f32)?);
            choose(body, &is_peak, &args[2], &beyond).and_then(|index| binary(body, "min", &args[3], &index))
        })?);
    }
    builder.value(loops::CONCAT, &found, attrs! { axis = axis })
}
