//! Operators that keep every element: changes of shape, order or type.

use super::linear::{flag, refuse_training};
use super::trees::choice;
use crate::ir::{Attrs, Code, Data, Elem, Tensor, Value, element_count, shape};
use crate::onnx::data_type::DataType;
use crate::onnx::integers::{BOOLEAN, HOLDS};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, map, numbers, sizes, tensor};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, Role};
use crate::{Result, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        view("Identity", "The input itself.", |shape, _| Ok(shape.to_vec())),
        view("Dropout", "The input itself, as in inference.", |shape, attrs| {
            let legacy_training = attrs.get::<i64>(OPSET)? < 7 && !flag(attrs, "is_test")?;
            refuse_training(legacy_training || flag(attrs, "training_mode")?).map(|()| shape.to_vec())
        })
        .constant_since::<f32>(12, "ratio", "It matters in training only.")
        .constant::<i64>("training_mode", "It must be 0.")
        .attr_in::<i64>(0..7, "is_test", "It must be 1.")
        .attr_in::<i64>(12..i64::MAX, "seed", "It matters in training only."),
        view("Flatten", "A matrix whose columns are the axes from one on.", flattened)
            .attr::<i64>("axis", "The first axis of the columns; 1 by default."),
        view("Reshape", "The same elements under another shape.", reshaped)
            .constant::<Vec<i64>>("shape", "A size of -1 is inferred, and 0 copies the input's.")
            .attr_in::<i64>(14..i64::MAX, "allowzero", "Whether a size of 0 means 0."),
        view("Squeeze", "Removes axes of size 1.", squeezed).constant_since::<Vec<i64>>(
            13,
            "axes",
            "Those to remove; all by default.",
        ),
        view("Unsqueeze", "Inserts axes of size 1.", unsqueezed).constant_since::<Vec<i64>>(
            13,
            "axes",
            "Their places in the result.",
        ),
        Operator::new("Transpose", "Reorders the axes.", &["data"])
            .on_integers(OnIntegers::Moves)
            .attr::<Vec<i64>>("perm", "For each axis of the result, the input's. By default they are reversed.")
            .eval(|x, attrs| x[0].transposed(&permutation(x[0].shape(), attrs)?))
            .nn(|nn, x, attrs| nn.transpose(&x[0], &permutation(x[0].shape(), attrs)?)),
        Operator::new("Expand", "Broadcasts the input against a shape.", &["input"])
            .on_integers(OnIntegers::Moves)
            .constant::<Vec<i64>>("shape", "The other shape.")
            .eval(|x, attrs| {
                let shape = expanded(x[0].shape(), attrs)?;
                checked_count(&shape).and_then(|_| x[0].broadcast(&shape))
            })
            .nn(|nn, x, attrs| nn.broadcast(&x[0], &expanded(x[0].shape(), attrs)?)),
        Operator::new("Tile", "Repeats the input along each axis.", &["input"])
            .on_integers(OnIntegers::Moves)
            .constant::<Vec<i64>>("repeats", "How often, for each axis.")
            .eval(|x, attrs| {
                let [spaced, repeated, result] = tiled(x[0].shape(), attrs)?;
                checked_count(&result).and_then(|_| x[0].reshaped(&spaced)?.broadcast(&repeated)?.reshaped(&result))
            })
            .nn(|nn, x, attrs| {
                let [spaced, repeated, result] = tiled(x[0].shape(), attrs)?;
                let spaced = nn.reshape(&x[0], &spaced)?;
                let repeated = nn.broadcast(&spaced, &repeated)?;
                nn.reshape(&repeated, &result)
            }),
        blocks("DepthToSpace", "Spreads channels over square blocks of pixels.", true).on_integers(OnIntegers::Moves),
        blocks("SpaceToDepth", "Gathers square blocks of pixels into channels.", false).on_integers(OnIntegers::Moves),
        cast("Cast", "Changes the element type. Every float type means float32.")
            .attr::<i64>("to", "ONNX's number for the type.")
            .eval(|x, attrs| convert(&held(&x[0], attrs)?, target(attrs)?))
            .nn(|nn, x, attrs| lower_cast(nn, &x[0], target(attrs)?, attrs)),
        cast("CastLike", "Cast, to the element type of another tensor.")
            .input("target_type", Role::TypeOnly)
            .eval(|x, attrs| convert(&held(&x[0], attrs)?, x[1].elem()))
            .nn(|nn, x, attrs| lower_cast(nn, &x[0], x[1].ty().elem(), attrs)),
    ]
}

/// An operator that changes nothing but the shape.
fn view(name: &'static str, summary: &str, shape: fn(&[usize], &Attrs) -> Result<Vec<usize>>) -> Operator {
    Operator::new(name, summary, &["data"])
        .on_integers(OnIntegers::Moves)
        .eval(move |x, attrs| x[0].reshaped(&shape(x[0].shape(), attrs)?))
        .nn(move |nn, x, attrs| nn.reshape(&x[0], &shape(x[0].shape(), attrs)?))
}

fn flattened(shape: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let axis = attrs.optional("axis")?.unwrap_or(1);
    let split = if axis == shape.len() as i64 { shape.len() } else { numbers::axis(axis, shape.len())? };
    Ok(vec![shape[..split].iter().product(), shape[split..].iter().product()])
}

fn reshaped(from: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let (given, copies) = (attrs.get::<Vec<i64>>("shape")?, !flag(attrs, "allowzero")?);
    let misfit = || error!("cannot reshape {from:?} to {given:?}");
    let size = |(axis, &size): (usize, &i64)| match size {
        -1 => Some(1),
        0 if copies => from.get(axis).copied(),
        _ => usize::try_from(size).ok(),
    };
    let mut to: Vec<usize> = given.iter().enumerate().map(size).collect::<Option<_>>().ok_or_else(misfit)?;
    let count = element_count(from)?;
    match (0..given.len()).filter(|&axis| given[axis] == -1).collect::<Vec<_>>()[..] {
        [] => {}
        [inferred] => to[inferred] = count.checked_div(element_count(&to)?).ok_or_else(misfit)?,
        _ => bail!("shape {given:?} leaves more than one size to infer"),
    }
    if element_count(&to)? != count {
        return Err(misfit().help("if the model was exported for one batch size, keep that size"));
    }
    Ok(to)
}

fn squeezed(shape: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let axes = match attrs.optional::<Vec<i64>>("axes")?.filter(|axes| !axes.is_empty()) {
        Some(axes) => numbers::axes(&axes, shape.len())?,
        None => (0..shape.len()).filter(|&axis| shape[axis] == 1).collect(),
    };
    ensure!(axes.iter().all(|&axis| shape[axis] == 1), "axes {axes:?} of shape {shape:?} are not all of size 1");
    Ok((0..shape.len()).filter(|axis| axes.binary_search(axis).is_err()).map(|axis| shape[axis]).collect())
}

fn unsqueezed(shape: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let (given, mut result) = (attrs.get::<Vec<i64>>("axes")?, shape.to_vec());
    numbers::axes(&given, shape.len() + given.len())?.into_iter().for_each(|axis| result.insert(axis, 1));
    Ok(result)
}

fn permutation(shape: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    match attrs.optional::<Vec<i64>>("perm")? {
        Some(perm) => perm.into_iter().map(|axis| numbers::axis(axis, shape.len())).collect(),
        None => Ok((0..shape.len()).rev().collect()),
    }
}

fn expanded(from: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    shape::broadcast(from, &sizes(&attrs.get::<Vec<i64>>("shape")?)?)
}

/// Tile as a broadcast: the input with an axis before each that repeats, those axes filled, and the result.
fn tiled(shape: &[usize], attrs: &Attrs) -> Result<[Vec<usize>; 3]> {
    let repeats = sizes(&attrs.get::<Vec<i64>>("repeats")?)?;
    ensure!(repeats.len() == shape.len(), "expected a repeat for each axis of {shape:?}, found {repeats:?}");
    let pairs = || repeats.iter().copied().zip(shape.iter().copied());
    let repeated: Vec<_> = pairs().flat_map(|(times, size)| [times, size]).collect();
    element_count(&repeated)?;
    Ok([
        shape.iter().flat_map(|&size| [1, size]).collect(),
        repeated,
        pairs().map(|(times, size)| times * size).collect(),
    ])
}

/// A move between channels and blocks of pixels: the input with its axes split, their new order, and the result.
fn regrouped(shape: &[usize], attrs: &Attrs, spreads: bool) -> Result<[Vec<usize>; 3]> {
    let (&[batch, depth, height, width], side) = (shape, attrs.get::<usize>("blocksize")?) else {
        bail!("expected an image of 4 axes, found shape {shape:?}")
    };
    let area = element_count(&[side, side])?;
    let divides =
        if spreads { depth.is_multiple_of(area) } else { [height, width].iter().all(|it| it.is_multiple_of(side)) };
    ensure!(side > 0 && divides, "blocks of {side} do not divide shape {shape:?}");
    // From the deep form's axes to [batch, channel, row, row of a block, column, column of a block].
    let order = choice(attrs, "mode", "DCR", &[("DCR", [0, 3, 4, 1, 5, 2]), ("CRD", [0, 1, 4, 2, 5, 3])])?;
    let back = shape::inverse(&order);
    Ok(if spreads {
        let deep = shape::permute(&[batch, depth / area, height, side, width, side], &back)?;
        [deep, order.to_vec(), vec![batch, depth / area, height * side, width * side]]
    } else {
        let (rows, columns) = (height / side, width / side);
        [vec![batch, depth, rows, side, columns, side], back, vec![batch, depth * area, rows, columns]]
    })
}

fn blocks(name: &'static str, summary: &str, spreads: bool) -> Operator {
    Operator::new(name, summary, &["input"])
        .attr::<usize>("blocksize", "The side of a block.")
        .attr::<String>("mode", "DCR, the default, if a block's pixels lie far apart among the channels, or CRD.")
        .eval(move |x, attrs| {
            let [split, order, result] = regrouped(x[0].shape(), attrs, spreads)?;
            x[0].reshaped(&split)?.transposed(&order)?.reshaped(&result)
        })
        .nn(move |nn, x, attrs| {
            let [split, order, result] = regrouped(x[0].shape(), attrs, spreads)?;
            let split = nn.reshape(&x[0], &split)?;
            nn.transpose(&split, &order).and_then(|moved| nn.reshape(&moved, &result))
        })
}

fn cast(name: &'static str, summary: &str) -> Operator {
    Operator::new(name, summary, &["input"])
        .attr_in::<String>(0..0, HOLDS, "\"boolean\" or \"integer\", if the result is a float that holds one.")
        .attr_in::<i64>(19..i64::MAX, "saturate", "It matters for float8 only, which is refused.")
        .attr_in::<String>(24..i64::MAX, "round_mode", "It matters for float8 only, which is refused.")
}

fn target(attrs: &Attrs) -> Result<Elem> {
    Ok(DataType::from_code(attrs.get::<i64>("to")?)?.elem)
}

fn convert(x: &Tensor, to: Elem) -> Result<Tensor> {
    match x.data() {
        _ if x.elem() == to => Ok(x.clone()),
        _ if to != to.storage() => Err(error!("a cast to 4 bits is not supported").code(Code::UnsupportedOp)),
        // Slice's ends are often the largest integer, which a double cannot hold.
        Data::Int(values) if !matches!(to, Elem::F32 | Elem::I1) => Tensor::from_ints(x.shape(), to, values.clone()),
        _ => tensor(x.shape(), to, numbers(x)),
    }
}

/// The value of the boolean or integer that a float result holds.
fn held(x: &Tensor, attrs: &Attrs) -> Result<Tensor> {
    match attrs.optional(HOLDS)? {
        Some(BOOLEAN) => map(x, |x| (x != 0.0).into()),
        Some(_) => map(x, f64::trunc),
        None => Ok(x.clone()),
    }
}

fn lower_cast(nn: &mut Nn, x: &Value, to: Elem, attrs: &Attrs) -> Result<Value> {
    if x.ty().elem() != to {
        let message = error!("a cast from {} to {to} is supported on constants only", x.ty().elem());
        return Err(message.code(Code::UnsupportedOp));
    }
    match attrs.optional(HOLDS)? {
        Some(BOOLEAN) => nn.is_zero(x).and_then(|zero| nn.not(&zero)),
        Some(_) => nn.truncate(x),
        None => Ok(x.clone()),
    }
}
