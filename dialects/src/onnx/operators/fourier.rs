//! DFT, as a product with a constant matrix.

use std::f64::consts::TAU;

use itertools::{Itertools, iproduct};

use super::linear::{MAX_WORK, flag};
use crate::ir::{Attrs, Code, Elem, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, numbers, tensor};
use crate::onnx::operator::{OPSET, Operator};
use crate::{Result, bail, ensure, error};

/// The matrix of a longer transform would not fit the memory of the array.
const MAX_LENGTH: usize = 1024;

pub fn operators() -> Vec<Operator> {
    let summary = "The discrete Fourier transform along one axis. The last axis holds the real and imaginary parts.";
    let dft = Operator::new("DFT", summary, &["input"])
        .layer()
        .constant::<i64>("dft_length", "The signal is cut or padded with zeros to this length.")
        .constant_since::<i64>(20, "axis", "That of the signal; by default the last but one, and 1 before opset 20.")
        .attr::<i64>("inverse", "Whether it is the inverse transform.")
        .attr::<i64>("onesided", "Whether the signal is real, and the spectrum has only its first half.")
        .eval(evaluate)
        .nn(lower);
    vec![dft]
}

struct Transform {
    axis: usize,
    length: usize,
    /// How many entries of the input count.
    read: usize,
    inverse: bool,
    onesided: bool,
    result: Vec<usize>,
}

impl Transform {
    fn read(shape: &[usize], attrs: &Attrs) -> Result<Self> {
        let &[.., _, parts @ (1 | 2)] = shape else {
            bail!("expected a last axis of 1 or 2 parts, found shape {shape:?}")
        };
        let usual = if attrs.get::<i64>(OPSET)? < 20 { 1 } else { -2 };
        let axis = numbers::axis(attrs.optional("axis")?.unwrap_or(usual), shape.len())?;
        ensure!(axis + 1 < shape.len(), "the last axis cannot be transformed");
        let (inverse, onesided) = (flag(attrs, "inverse")?, flag(attrs, "onesided")?);
        ensure!(inverse || !onesided || parts == 1, "a one-sided spectrum needs a real signal");
        let whole = if inverse && onesided { 2 * shape[axis].saturating_sub(1) } else { shape[axis] };
        let length = attrs.optional("dft_length")?.unwrap_or(whole);
        if !(1..=MAX_LENGTH).contains(&length) {
            return Err(error!("the length must be 1 to {MAX_LENGTH}, not {length}").code(Code::UnsupportedOp));
        }
        let (half, mut result) = (length / 2 + 1, shape.to_vec());
        result[axis] = if onesided && !inverse { half } else { length };
        result[shape.len() - 1] = if onesided && inverse { 1 } else { 2 };
        let read = shape[axis].min(if onesided && inverse { half } else { length });
        Ok(Self { axis, length, read, inverse, onesided, result })
    }

    /// The real and imaginary part of what entry `from` of the input is multiplied by for entry `to` of the result.
    fn factor(&self, from: usize, to: usize) -> [f64; 2] {
        // Whole quarters of a turn give exact zeros.
        let exact = |part: f64| if part.abs() < 1e-12 { 0.0 } else { part };
        let (sin, cos) = (TAU * (from * to % self.length) as f64 / self.length as f64).sin_cos();
        let stands_for_two = self.onesided && !(2 * from).is_multiple_of(self.length);
        let scale = if stands_for_two { 2.0 } else { 1.0 } / self.length as f64;
        if self.inverse { [exact(cos) * scale, exact(sin) * scale] } else { [exact(cos), -exact(sin)] }
    }
}

fn evaluate(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (transform, values) = (Transform::read(x[0].shape(), attrs)?, numbers(&x[0]));
    let Transform { axis, read, ref result, .. } = transform;
    let (count, last) = (checked_count(result)?, result.len() - 1);
    ensure!(count as u64 * read as u64 <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
    let (from, to) = (shape::strides(x[0].shape()), shape::strides(result));
    let element = |at: usize| {
        let index = |axis: usize| at / to[axis] % result[axis];
        let start: usize = (0..last).filter(|&other| other != axis).map(|other| index(other) * from[other]).sum();
        let term = |entry: usize| {
            let (place, [cos, sin]) = (start + entry * from[axis], transform.factor(entry, index(axis)));
            let (real, imaginary) = (values[place], if x[0].shape()[last] == 2 { values[place + 1] } else { 0.0 });
            if index(last) == 0 { real * cos - imaginary * sin } else { real * sin + imaginary * cos }
        };
        (0..read).map(term).sum()
    };
    tensor(result, Elem::F32, (0..count).map(element))
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let transform = Transform::read(x[0].shape(), attrs)?;
    let Transform { axis, read, ref result, .. } = transform;
    let (last, parts) = (result.len() - 1, x[0].shape()[result.len() - 1]);
    let entries = iproduct!(0..read, 0..parts, 0..result[axis], 0..result[last]).map(|(from, part, to, given)| {
        let [cos, sin] = transform.factor(from, to);
        [[cos, sin], [-sin, cos]][part][given]
    });
    let matrix = nn.constant(tensor(&[read * parts, result[axis] * result[last]], Elem::F32, entries)?)?;
    let order = (0..last).filter(|&other| other != axis).chain([axis, last]).collect_vec();
    let moved = shape::permute(result, &order)?;
    let signals = nn.slice(&x[0], axis, 0, read).and_then(|signals| nn.transpose(&signals, &order))?;
    let rows = nn.reshape(&signals, &[moved[..last - 1].iter().product(), read * parts])?;
    let spectra = nn.binary("matmul", &rows, &matrix).and_then(|spectra| nn.reshape(&spectra, &moved))?;
    nn.transpose(&spectra, &shape::inverse(&order))
}
