//! ONNX's dynamic quantisation: a scale found for each event, and products of plain integers.

use super::linear::{lower_product, product};
use super::quantized::round;
use super::windows::{eval_conv, lower_conv, sliding};
use crate::Result;
use crate::ir::{Attrs, Elem, Quant, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::as_floats;
use crate::onnx::numbers::{map, numbers, tensor, zip};
use crate::onnx::operator::{Operator, given};

const STEPS: f32 = 255.0;
/// What int8 and uint8 can hold between them, and the difference of two numbers of either.
const BYTE: [i64; 2] = [-128, 255];
const DIFFERENCE: [i64; 2] = [-255, 255];

/// The name of an operand's zero point, and how many axes of the operand follow the one that a list of them runs along.
type ZeroPoint = (&'static str, fn(usize) -> usize);

pub fn operators() -> Vec<Operator> {
    let matmul = Operator::new("MatMulInteger", "MatMul of 8-bit integers less their zero points.", &["A", "B"]);
    let conv = sliding("ConvInteger", "Conv of 8-bit integers less their zero points.", &["x", "w"], 0)
        .attr::<i64>("group", "The number of groups that the channels form; 1 by default.");
    let summary = "x as uint8, on a scale that spans 0 and all its elements. Then that scale, and the zero point.";
    vec![
        Operator::new("DynamicQuantizeLinear", summary, &["x"])
            .eval_many(|x, _| quantize(&x[0]))
            .nn_many(|nn, x, _| lower_quantize(nn, &x[0])),
        centred(
            matmul,
            [("a_zero_point", |rank| usize::from(rank > 1)), ("b_zero_point", |_| 0)],
            |x, _| product(&x[0], &x[1]),
            |nn, x, _| lower_product(nn, &x[0], &x[1]),
        ),
        centred(
            conv,
            [("x_zero_point", |rank| rank.saturating_sub(2)), ("w_zero_point", |rank| rank.saturating_sub(1))],
            eval_conv,
            lower_conv,
        ),
    ]
}

fn quantize(x: &Tensor) -> Result<Vec<Tensor>> {
    let [low, high] = x.floats()?.iter().fold([0f32; 2], |[low, high], &x| [low.min(x), high.max(x)]);
    let scale = if low == high { 1.0 } else { (high - low) / STEPS };
    let zero_point = (-low / scale).round_ties_even().clamp(0.0, STEPS);
    let y = map(x, |x| ((x as f32 / scale).round_ties_even() + zero_point).clamp(0.0, STEPS).into())?;
    Ok(vec![y, Tensor::splat(&[], scale)?, Tensor::splat(&[], zero_point)?])
}

fn within(nn: &mut Nn, x: &Value, bounds: [i64; 2]) -> Result<Value> {
    round(nn, x, Quant::narrowest(1.0, 0, bounds)?)
}

fn lower_quantize(nn: &mut Nn, x: &Value) -> Result<Vec<Value>> {
    let axes: Vec<_> = (0..x.shape().len()).collect();
    let mut end = |kind| nn.reduce(kind, x, &axes).and_then(|extreme| nn.with_scalar(kind, &extreme, 0.0));
    let (low, high) = (end("min")?, end("max")?);
    let range = nn.binary("sub", &high, &low)?;
    let (step, is_empty) = (nn.divide(&range, STEPS)?, nn.with_scalar("less_equal", &range, 0.0)?);
    let scale = nn.binary("add", &step, &is_empty)?;
    let below = nn.unary("neg", &low).and_then(|below| nn.binary("div", &below, &scale))?;
    let (zero_point, steps) = (within(nn, &below, [0, 255])?, nn.binary("div", x, &scale)?);
    let y = within(nn, &steps, DIFFERENCE).and_then(|steps| nn.binary("add", &steps, &zero_point))?;
    Ok(vec![within(nn, &y, [0, 255])?, nn.reshape(&scale, &[])?, nn.reshape(&zero_point, &[])?])
}

/// The shape in which zero points broadcast against their operand.
fn aligned((name, later): ZeroPoint, zero_points: &[usize], x: &[usize]) -> Result<Vec<usize>> {
    let shape = match *zero_points {
        [1] => Vec::new(),
        [count] => [vec![count], vec![1; later(x.len())]].concat(),
        _ => zero_points.to_vec(),
    };
    crate::ir::shape::broadcast_strides(&shape, x).map(|_| shape).map_err(|error| error.context(name))
}

/// A product of two operands less their zero points, which may be constant or not.
fn centred(
    operator: Operator,
    zero_points: [ZeroPoint; 2],
    eval: fn(&[Tensor], &Attrs) -> Result<Tensor>,
    lower: fn(&mut Nn, &[Value], &Attrs) -> Result<Value>,
) -> Operator {
    let summary = "The integer that stands for 0, or one for each row, column or filter, if it is constant.";
    let operator =
        zero_points.iter().fold(operator, |operator, (name, _)| operator.skippable_or_constant(name, summary));
    operator
        .layer()
        .eval(move |x, attrs| {
            let centre = |(operand, zero_point @ (name, _)): (&Tensor, ZeroPoint)| {
                let zero = attrs.optional(name)?.or(given(&x[2..], attrs, name)?.cloned());
                let zero = zero.map_or(Tensor::splat(&[], 0.0), Ok)?;
                let zero = zero.reshaped(&aligned(zero_point, zero.shape(), operand.shape())?)?;
                zip(&[operand.clone(), zero], Elem::F32, |v| v[0] - v[1])
            };
            let y = eval(&x.iter().zip(zero_points).map(centre).collect::<Result<Vec<_>>>()?, attrs)?;
            tensor(y.shape(), if x[0].elem() == Elem::F32 { Elem::F32 } else { Elem::I32 }, numbers(&y))
        })
        .nn(move |nn, x, attrs| {
            let mut operands = Vec::new();
            for (operand, zero_point @ (name, _)) in x.iter().zip(zero_points) {
                let (integers, constant) = (within(nn, operand, BYTE)?, attrs.optional::<Tensor>(name)?);
                let zero = match (&constant, given(&x[2..], attrs, name)?) {
                    (Some(constant), _) => nn.constant(as_floats(constant)?)?,
                    (None, Some(computed)) => within(nn, computed, BYTE)?,
                    (None, None) => nn.scalar(0.0)?,
                };
                let is_free = zero.ty().count() == 1 && given(&x[2..], attrs, name)?.is_none();
                let zero = nn.reshape(&zero, &aligned(zero_point, zero.shape(), operand.shape())?)?;
                let steps = nn.binary("sub", &integers, &zero)?;
                // One constant becomes the zero point of the type. Any other difference is stored in 16 bits.
                operands.push(if is_free { steps } else { within(nn, &steps, DIFFERENCE)? });
            }
            lower(nn, &operands, attrs)
        })
}
