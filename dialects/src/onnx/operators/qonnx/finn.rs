//! The operators that FINN's transformations leave in a model.

use itertools::iproduct;

use super::channels_last::around;
use super::unsupported;
use crate::ir::{Attrs, Tensor};
use crate::onnx::compose::{Nodes, Term};
use crate::onnx::operator::Operator;
use crate::{Result, attrs, bail, ensure, error};

/// The most taps of Im2Col, each of which is a view.
const MAX_TAPS: usize = 1024;

pub fn operators() -> [Operator; 4] {
    [
        Operator::new("QuantAvgPool2d", "The sum of each square window, less its last bits.", &["X"])
            .attr::<usize>("kernel", "The side of a window.")
            .attr::<usize>("stride", "The step between windows.")
            .attr::<usize>("ibits", "The width of the input.")
            .attr::<usize>("obits", "The width of the result.")
            .attr::<i64>("signed", "It changes nothing.")
            .attr::<String>("data_layout", "NCHW, the default, or NHWC.")
            .composed(average),
        Operator::new(
            "XnorPopcountMatMul",
            "How many bits of each row of A equal those of each column of B.",
            &["A", "B"],
        )
        .layer()
        .composed(equal_bits),
        Operator::new("Im2Col", "The taps of each window of an NHWC image, side by side on the last axis.", &["X"])
            .attr::<Vec<i64>>("kernel_size", "The taps down and across.")
            .attr::<Vec<i64>>("stride", "The step between windows.")
            .attr::<Vec<i64>>("dilations", "The step between taps; 1 by default.")
            .attr::<Vec<i64>>("pad_amount", "The padding above, on the left, below and on the right.")
            .attr::<i64>("pad_value", "What the padding holds; 0 by default.")
            .attr::<String>("input_shape", "It changes nothing.")
            .attr::<i64>("depthwise", "It changes nothing.")
            .composed(windows),
        Operator::new("DebugMarker", "The input itself.", &["X"])
            .attr::<String>("export_debug_name", "It changes nothing.")
            .composed(|_, x, _| Ok(x[0].clone())),
    ]
}

fn average(nodes: &mut Nodes, x: &[Term], attrs: &Attrs) -> Result<Term> {
    let [side, stride, bits, kept] = ["kernel", "stride", "ibits", "obits"].map(|name| attrs.get::<usize>(name));
    let (side, window) = (side?, |size: usize| vec![size; 2]);
    let pool = attrs! { kernel_shape = window(side), strides = window(stride?) };
    let means = match attrs.optional("data_layout")?.unwrap_or("NCHW") {
        "NCHW" => nodes.node("AveragePool", x, pool)?,
        "NHWC" => around(nodes, "AveragePool", x, &pool)?,
        other => return Err(unsupported(error!("'data_layout' cannot be \"{}\"", other.escape_debug()))),
    };
    let taps = (side as f64).powi(2);
    let sum_bits = (((bits? as f64).exp2() - 1.0) * taps + 1.0).log2().ceil() as f32;
    let [one, zero, wide, kept] = [1.0, 0.0, sum_bits, sum_bits.min(kept? as f32)].map(|it| Tensor::splat(&[], it));
    let sums = nodes.with_scalar("Mul", means, taps as f32)?;
    nodes.node("Trunc", &[sums], attrs! { scale = one?, zeropt = zero?, in_bitwidth = wide?, out_scale = kept? })
}

/// A (2B - 1), plus the zeros in each column of B. So the product reads A as it is stored.
fn equal_bits(nodes: &mut Nodes, x: &[Term], _: &Attrs) -> Result<Term> {
    ensure!(x[1].shape().len() == 2, "expected a matrix, found shape {:?}", x[1].shape());
    let less_one = nodes.with_scalar("Sub", x[1].clone(), 1.0)?;
    let signs = nodes.node("Add", &[x[1].clone(), less_one.clone()], attrs!())?;
    let product = nodes.node("MatMul", &[x[0].clone(), signs], attrs!())?;
    let zeros = nodes.node("ReduceSum", &[less_one], attrs! { axes = vec![0i64], keepdims = 0i64 })?;
    nodes.node("Sub", &[product, zeros], attrs!())
}

fn windows(nodes: &mut Nodes, x: &[Term], attrs: &Attrs) -> Result<Term> {
    let (kernel, strides) = (attrs.get::<Vec<usize>>("kernel_size")?, attrs.get::<Vec<usize>>("stride")?);
    let dilations = attrs.optional::<Vec<usize>>("dilations")?.unwrap_or(vec![1; 2]);
    let pads = attrs.optional::<Vec<usize>>("pad_amount")?.unwrap_or(vec![0; 4]);
    let (&[rows, columns], &[down, across], &[top, left, bottom, right], [_, _, _, _]) =
        (&kernel[..], &dilations[..], &pads[..], x[0].shape())
    else {
        bail!("expected an image of 4 axes, and windows of 2");
    };
    if !(1..=MAX_TAPS).contains(&(rows * columns)) {
        return Err(unsupported(error!("a window must have 1 to {MAX_TAPS} taps, not {}", rows * columns)));
    }
    let value = attrs.optional::<i64>("pad_value")?.unwrap_or(0) as f32;
    let border = attrs! { pads = vec![0, top, left, 0, 0, bottom, right, 0], constant_value = value };
    let padded = [nodes.node("Pad", x, border)?];
    let room = |axis: usize, span: usize| padded[0].shape()[axis].checked_sub(span).filter(|&room| room > 0);
    let (Some(height), Some(width)) = (room(1, (rows - 1) * down), room(2, (columns - 1) * across)) else {
        bail!("a window is larger than the padded image");
    };
    let tap = |(row, column): (usize, usize)| {
        let (y, x) = (row * down, column * across);
        let (starts, ends) = (vec![y, x], vec![y + height, x + width]);
        nodes.node(
            "Slice",
            &padded,
            attrs! { starts = starts, ends = ends, axes = vec![1i64, 2], steps = &strides[..] },
        )
    };
    let taps = iproduct!(0..rows, 0..columns).map(tap).collect::<Result<Vec<_>>>()?;
    nodes.node("Concat", &taps, attrs! { axis = 3i64 })
}
