//! Sums of integer products: dense layers, convolutions and matrix products.

use itertools::{Itertools, iproduct};

use super::body::{Body, apply};
use super::{CONV, DENSE, MATMUL, quant_of, result, shift_to_fit, stated_type, to_bounds, typed};
use crate::fixed_point::{ACCUMULATOR_BITS, MAX_SHIFT, STORAGE_TYPES, narrow, shift_of};
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Elem, OpDef, Quant, Region, Tensor, Type, storage_bounds};
use crate::nn::{self, Window, channels_last};
use crate::{Result, ensure, error, loops, op};

op! {
    /// A dense layer or a convolution of integers.
    pub Layer = [DENSE, CONV](x, weights, bias; multipliers) {
        /// From 0, the default, to 62.
        shift: Option<usize>,
        /// A multiplier stands for itself over 2 to this.
        multiplier_shift: Option<usize>,
    }
}

pub(super) fn ops() -> [OpDef; 3] {
    let layer = |name, of: &str| {
        let summary = format!(
            "The sums of '{of}' on the stored integers, over 2^shift, plus the bias, rounded to even. With \
             multipliers, each is then scaled by its output's and gets the zero point."
        );
        typed(Layer::declare_as(name).summary(summary))
    };
    let dense = layer(DENSE, "nn.dense").infer(|types, attrs| infer_layer("nn.dense", types, attrs)).eval(eval_dense);
    let conv = Window::declare(layer(CONV, "nn.conv"));
    let conv = conv.infer(|types, attrs| infer_layer(nn::CONV, types, attrs)).eval(eval_conv);
    let matmul =
        typed(OpDef::new(MATMUL, "As 'nn.matmul', of operands whose zero points are 0.").operands(&["a", "b"]))
            .infer(|types, attrs| {
                let shape = nn::product_shape(types[0].tensor_shape()?, types[1].tensor_shape()?)?;
                Products::new(types, attrs).and_then(|_| result(&shape, stated_type(attrs)?))
            })
            .eval(eval_matmul);
    [dense, channels_last(conv), matmul]
}

/// The shape is that of the float op `like`.
fn infer_layer(like: &str, types: &[Type], attrs: &Attrs) -> Result<Vec<Type>> {
    quant_of(&types[0]).and_then(|_| shift_of(attrs))?;
    ensure!(STORAGE_TYPES.contains(&types[1].elem()), "expected weights of plain integers, found {}", types[1]);
    let per_output = types.len() <= 4 && types[2..].iter().all(|ty| ty.elem() == Elem::I32 && *ty == types[2]);
    ensure!(per_output, "expected a bias of i32, and at most one tensor of multipliers like it");
    let mut attrs = attrs.clone();
    attrs.set("activation", "none");
    let floats: Vec<_> =
        types[..3].iter().map(|ty| Ok::<_, crate::Error>(Type::tensor(ty.tensor_shape()?, Elem::F32))).try_collect()?;
    let shape = if like == nn::CONV { nn::conv_shape(&floats, &attrs)? } else { nn::dense_shape(&floats)? };
    layer_finish(types.len() == 4, &attrs).and_then(|_| result(&shape, stated_type(&attrs)?))
}

/// The type that a layer's sums are saturated to, and what is then done to each sum and its multiplier.
pub fn layer_finish(has_multipliers: bool, attrs: &Attrs) -> Result<(Elem, Option<Region>)> {
    let (quant, shift) = (stated_type(attrs)?, attrs.optional::<usize>("multiplier_shift")?);
    ensure!(has_multipliers == shift.is_some(), "multipliers and 'multiplier_shift' go together");
    let Some(shift) = shift else { return Ok((quant.storage(), to_bounds(quant)?)) };
    ensure!(shift <= MAX_SHIFT, "a shift is from 0 to {MAX_SHIFT}");
    let mut body = Body::default();
    let [sum, multiplier] = [(); 2].map(|()| body.argument(storage_bounds(Elem::I32)));
    Ok((Elem::I32, Some(body.finish_products(&[[sum, multiplier]], 0, shift, quant)?)))
}

/// The arithmetic of `qnn.matmul`, which its types determine.
pub struct Products {
    /// The sums are divided by 2 to this, into `i32`.
    pub shift: usize,
    /// Before that, they are below 2 to this in magnitude.
    pub sum_bits: usize,
    pub finish: Region,
}

impl Products {
    pub fn new(types: &[Type], attrs: &Attrs) -> Result<Self> {
        let (a, b): (Quant, Quant) = (quant_of(&types[0])?, quant_of(&types[1])?);
        ensure!(a.zero_point() == 0 && b.zero_point() == 0, "the zero points must be 0");
        let worst = types[0].shape().last().map_or(1, |&depth| depth as u128) * a.steps() as u128 * b.steps() as u128;
        ensure!(worst >> ACCUMULATOR_BITS == 0, "a sum could exceed {ACCUMULATOR_BITS} bits");
        let (mut body, shift) = (Body::default(), shift_to_fit(worst, 1 << 30));
        let sum = body.argument([-1, 1].map(|sign| sign * ((worst >> shift) as i64 + 1)));
        let step = a.step() * b.step() * 2f64.powi(shift as i32);
        let sum_bits = (u128::BITS - worst.leading_zeros()) as usize;
        Ok(Self { shift, sum_bits, finish: body.finish_as(sum, step, stated_type(attrs)?)? })
    }
}

fn dot<'a>(x: impl Iterator<Item = i64>, weights: impl Iterator<Item = &'a i64>) -> i128 {
    x.zip(weights).map(|(x, weight)| i128::from(x * weight)).sum()
}

/// Adds the bias to a sum and shifts it.
fn settle(sum: i128, bias: i64, shift: usize) -> Result<i64> {
    let total = i64::try_from(sum + (i128::from(bias) << shift));
    total.map(|total| narrow(total, shift)).map_err(|_| error!("a sum overflows 64 bits"))
}

/// `per_output` is the shape in which the multipliers broadcast against the sums.
fn finish(shape: &[usize], sums: Vec<i64>, per_output: &[usize], x: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (elem, (sum_type, body)) = (Elem::Quant(stated_type(attrs)?), layer_finish(x.len() == 4, attrs)?);
    let Some(body) = body else { return Ok(vec![loops::to_tensor(shape, elem, sums)?]) };
    let mut operands = vec![loops::to_tensor(shape, sum_type, sums)?];
    operands.extend(x.get(3).map(|multipliers| multipliers.reshaped(per_output)).transpose()?);
    Ok(vec![apply(&body, &operands, elem)?])
}

fn eval_dense(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (x, weights, bias, shift) = (&operands[0], operands[1].ints()?, operands[2].ints()?, shift_of(attrs)?);
    let (rows, depth) = (&x.shape()[..x.shape().len() - 1], operands[1].shape()[0]);
    let values = x.ints()?;
    let sums = iproduct!(0..rows.iter().product::<usize>(), 0..bias.len()).map(|(row, output)| {
        let column = weights.iter().skip(output).step_by(bias.len());
        settle(dot(values[row * depth..][..depth].iter().copied(), column), bias[output], shift)
    });
    finish(&[rows, &[bias.len()]].concat(), sums.try_collect()?, &[bias.len()], operands, attrs)
}

fn eval_conv(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (x, weights, bias, shift) = (&operands[0], &operands[1], operands[2].ints()?, shift_of(attrs)?);
    let (window, filler) = nn::window(&[x.ty(), weights.ty()], attrs)?;
    let windows = window.slide(x.shape(), x.ints()?, filler as i64)?;
    let (filters, outputs) = (weights.ints()?, bias.len());
    let sums = windows.convolve(x.shape(), weights.shape(), |output, patch| {
        settle(dot(patch.iter().copied(), filters[output * patch.len()..].iter()), bias[output], shift)
    })?;
    let positions = window.positions(x.shape())?;
    let per_output = [vec![outputs], vec![1; positions.len()]].concat();
    finish(&[&[x.shape()[0], outputs], &positions[..]].concat(), sums, &per_output, operands, attrs)
}

fn eval_matmul(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (a, b) = (&operands[0], &operands[1]);
    let (products, shape) = (Products::new(&[a.ty(), b.ty()], attrs)?, nn::product_shape(a.shape(), b.shape())?);
    let batch = &shape[..shape.len() - 2];
    let (rows, columns, depth) = (shape[batch.len()], shape[batch.len() + 1], a.shape()[a.shape().len() - 1]);
    let matrices = |x: &Tensor| shape::broadcast_strides(&x.shape()[..x.shape().len() - 2], batch);
    let (a_values, b_values, mut sums) = (a.ints()?, b.ints()?, Vec::new());
    for (a_matrix, b_matrix) in offsets(batch, &matrices(a)?).zip(offsets(batch, &matrices(b)?)) {
        for (row, column) in iproduct!(0..rows, 0..columns) {
            let left = a_values[(a_matrix * rows + row) * depth..][..depth].iter().copied();
            let right = b_values.iter().skip(b_matrix * depth * columns + column).step_by(columns);
            sums.push(settle(dot(left, right), 0, products.shift)?);
        }
    }
    let sums = Tensor::from_ints(&shape, Elem::I32, sums)?;
    Ok(vec![apply(&products.finish, &[sums], Elem::Quant(stated_type(attrs)?))?])
}
