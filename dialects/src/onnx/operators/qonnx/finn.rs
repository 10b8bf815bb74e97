//! The operators that FINN's transformations leave in a model.

use itertools::{Itertools, iproduct};

use super::channels_last::{eval_transposed, lower_transposed};
use super::unsupported;
use crate::ir::{Attrs, Elem, Tensor};
use crate::onnx::numbers::{map, zip};
use crate::onnx::operator::Operator;
use crate::onnx::operators::evaluate;
use crate::onnx::operators::linear::{product, product_shape};
use crate::{Result, attrs, bail, ensure, error};

/// The most taps of Im2Col, each of which is a view.
const MAX_TAPS: usize = 1024;
const POOL: &str = "AveragePool";

pub fn operators() -> [Operator; 4] {
    [
        Operator::new("QuantAvgPool2d", "The sum of each square window, less its last bits.", &["X"])
            .attr::<usize>("kernel", "The side of a window.")
            .attr::<usize>("stride", "The step between windows.")
            .attr::<usize>("ibits", "The width of the input.")
            .attr::<usize>("obits", "The width of the result.")
            .attr::<i64>("signed", "It changes nothing.")
            .attr::<String>("data_layout", "NCHW, the default, or NHWC.")
            .eval(|x, attrs| {
                let Average { channels_last, pool, taps, truncation } = Average::read(attrs)?;
                let means = if channels_last { eval_transposed(POOL, x, &pool)? } else { evaluate(POOL, x, &pool)? };
                evaluate("Trunc", &[map(&means, |mean| mean * f64::from(taps))?], &truncation)
            })
            .nn(|nn, x, attrs| {
                let Average { channels_last, pool, taps, truncation } = Average::read(attrs)?;
                let means = if channels_last { lower_transposed(nn, POOL, x, &pool)? } else { nn.onnx(POOL, x, pool)? };
                nn.with_scalar("mul", &means, taps).and_then(|sums| nn.onnx("Trunc", &[sums], truncation))
            }),
        Operator::new(
            "XnorPopcountMatMul",
            "How many bits of each row of A equal those of each column of B.",
            &["A", "B"],
        )
        .layer()
        .eval(|x, _| {
            let zeros = product(&map(&x[0], |bit| 1.0 - bit)?, &map(&x[1], |bit| 1.0 - bit)?)?;
            zip(&[product(&x[0], &x[1])?, zeros], Elem::F32, |v| v[0] + v[1])
        })
        .by_rule(|x, _| {
            ensure!(x[1].len() == 2, "expected a matrix, found shape {:?}", x[1]);
            product_shape(x[0], x[1])
        }),
        Operator::new("Im2Col", "The taps of each window of an NHWC image, side by side on the last axis.", &["X"])
            .attr::<Vec<i64>>("kernel_size", "The taps down and across.")
            .attr::<Vec<i64>>("stride", "The step between windows.")
            .attr::<Vec<i64>>("dilations", "The step between taps; 1 by default.")
            .attr::<Vec<i64>>("pad_amount", "The padding above, on the left, below and on the right.")
            .attr::<i64>("pad_value", "What the padding holds; 0 by default.")
            .attr::<String>("input_shape", "It changes nothing.")
            .attr::<i64>("depthwise", "It changes nothing.")
            .eval(|x, attrs| {
                let padded = [evaluate("Pad", x, &border(attrs)?)?];
                let taps = taps(padded[0].shape(), attrs)?.into_iter().map(|tap| evaluate("Slice", &padded, &tap));
                evaluate("Concat", &taps.collect::<Result<Vec<_>>>()?, &attrs! { axis = 3i64 })
            })
            .nn(|nn, x, attrs| {
                let padded = [nn.onnx("Pad", x, border(attrs)?)?];
                let taps = taps(padded[0].shape(), attrs)?.into_iter().map(|tap| nn.onnx("Slice", &padded, tap));
                let taps: Vec<_> = taps.try_collect()?;
                nn.concat(&taps, 3)
            }),
        Operator::new("DebugMarker", "The input itself.", &["X"])
            .attr::<String>("export_debug_name", "It changes nothing.")
            .eval(|x, _| Ok(x[0].clone()))
            .nn(|_, x, _| Ok(x[0].clone())),
    ]
}

/// QuantAvgPool2d as an AveragePool, whose means times `taps` go through a Trunc.
struct Average {
    channels_last: bool,
    pool: Attrs,
    taps: f32,
    truncation: Attrs,
}

impl Average {
    fn read(attrs: &Attrs) -> Result<Self> {
        let [side, stride, bits, kept] = ["kernel", "stride", "ibits", "obits"].map(|name| attrs.get::<usize>(name));
        let (side, window) = (side?, |size: usize| vec![size; 2]);
        let pool = attrs! { kernel_shape = window(side), strides = window(stride?) };
        let channels_last = match attrs.optional("data_layout")?.unwrap_or("NCHW") {
            "NCHW" => false,
            "NHWC" => true,
            other => return Err(unsupported(error!("'data_layout' cannot be \"{}\"", other.escape_debug()))),
        };
        let taps = (side as f64).powi(2);
        let sum_bits = (((bits? as f64).exp2() - 1.0) * taps + 1.0).log2().ceil() as f32;
        let [one, zero, wide, kept] = [1.0, 0.0, sum_bits, sum_bits.min(kept? as f32)].map(|it| Tensor::splat(&[], it));
        let truncation = attrs! { scale = one?, zeropt = zero?, in_bitwidth = wide?, out_scale = kept? };
        Ok(Self { channels_last, pool, taps: taps as f32, truncation })
    }
}

/// The attributes of the Pad that Im2Col starts with.
fn border(attrs: &Attrs) -> Result<Attrs> {
    let [top, left, bottom, right] = attrs.optional::<Vec<usize>>("pad_amount")?.unwrap_or(vec![0; 4])[..] else {
        bail!("expected an image of 4 axes, and windows of 2");
    };
    let value = attrs.optional::<i64>("pad_value")?.unwrap_or(0) as f32;
    Ok(attrs! { pads = vec![0, top, left, 0, 0, bottom, right, 0], constant_value = value })
}

/// For each tap of Im2Col, the attributes of the Slice that takes it from the padded image.
fn taps(padded: &[usize], attrs: &Attrs) -> Result<Vec<Attrs>> {
    let (kernel, strides) = (attrs.get::<Vec<usize>>("kernel_size")?, attrs.get::<Vec<usize>>("stride")?);
    let dilations = attrs.optional::<Vec<usize>>("dilations")?.unwrap_or(vec![1; 2]);
    let (&[rows, columns], &[down, across], [_, _, _, _]) = (&kernel[..], &dilations[..], padded) else {
        bail!("expected an image of 4 axes, and windows of 2");
    };
    if !(1..=MAX_TAPS).contains(&(rows * columns)) {
        return Err(unsupported(error!("a window must have 1 to {MAX_TAPS} taps, not {}", rows * columns)));
    }
    let room = |axis: usize, span: usize| padded[axis].checked_sub(span).filter(|&room| room > 0);
    let (Some(height), Some(width)) = (room(1, (rows - 1) * down), room(2, (columns - 1) * across)) else {
        bail!("a window is larger than the padded image");
    };
    let tap = |(row, column): (usize, usize)| {
        let (y, x) = (row * down, column * across);
        attrs! { starts = vec![y, x], ends = vec![y + height, x + width], axes = vec![1i64, 2], steps = &strides[..] }
    };
    Ok(iproduct!(0..rows, 0..columns).map(tap).collect())
}
