//! Convolution and pooling, as one nest over a channels-last image.
//!
//! `convert-nn-to-loop` gives each packed tensor its stored shape. Without layouts it is still right, but puts a view
//! on each side of every convolution and pool.
//!
//! - A convolution has the parallel axes `N, H, W, outputs`, and reduces `KH, KW, channels of a group`. Its activation
//!   follows.
//! - A pool has the parallel axes `N, H, W, channels`, and reduces `KH, KW`. An average is then multiplied by a
//!   constant.
//! - A global pool has the parallel axes `N, 1, 1, channels`, and reduces `H, W`.
//!
//! A sequence has `W = 1`, and a volume has one more axis of each kind. With groups, the image is first viewed as
//! `[N, H, W, outputs, channels of a group]`, so that each output channel sees its own inputs and the nest is the same.

use gaia_dialects::Result;
use gaia_dialects::ir::{AffineExpr, AffineMap, Border, Builder, Layout, Op, Tensor, Type, Value, shape};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::nn::{self, Window};
use gaia_dialects::qnn;
use itertools::Itertools;

use super::{activate, combine, constant, contraction, integer, reshape, transpose, view};

/// `types` are those that the operands had in `nn`. An image that is not packed gets a view on each side.
pub(super) fn lower(builder: &mut Builder, op: &Op, types: &[Type]) -> Result<Value> {
    let ((window, _), image, shape) = (nn::window(types, &op.attrs)?, &types[0], op.result()?.shape());
    let (layout, mut x) = (Layout::channels_last(shape.len()), op.operands[0].clone());
    if !image.is_packed() {
        x = reshape(builder, &x, &image.shape().iter().copied().pad_using(layout.order.len(), |_| 1).collect_vec())?;
        x = transpose(builder, &x, &layout.order)?;
    }
    if let Some(Border { low, high, value }) =
        nn::border_read(types, &op.attrs)?.filter(|_| image.layout().border.is_none())
    {
        let stored = Border { low: layout.arrange(&low, 0), high: layout.arrange(&high, 0), value };
        x = builder.value(loops::PAD, &[x], stored.attrs())?;
    }
    let y = match op.mnemonic() {
        "conv" => conv(builder, op, x, &window, layout.stored_shape(shape))?,
        _ => pool(builder, op, (x, image), &window, layout.stored_shape(shape))?,
    };
    if image.is_packed() {
        return Ok(y);
    }
    let y = transpose(builder, &y, &shape::inverse(&layout.order))?;
    reshape(builder, &y, shape)
}

/// A nest over these pixels and channels, then the window's taps, then `inner`. Its one map reads the image.
fn sliding(window: &Window, parallel: Vec<usize>, inner: &[usize]) -> Nest {
    let (rank, item) = (parallel.len(), |list: &[usize], axis: usize| list.get(axis).copied().unwrap_or(1));
    let reduction = (0..rank - 2).map(|axis| item(&window.kernel, axis)).chain(inner.iter().copied()).collect_vec();
    let mut map = AffineMap::projection(rank + reduction.len(), 0..rank);
    for (axis, index) in map.results[1..rank - 1].iter_mut().enumerate() {
        index.coefficients[axis + 1] = item(&window.strides, axis) as i64;
        index.coefficients[rank + axis] = item(&window.dilations, axis) as i64;
    }
    Nest { parallel, reduction, maps: vec![map] }
}

fn conv(builder: &mut Builder, op: &Op, mut x: Value, window: &Window, parallel: Vec<usize>) -> Result<Value> {
    let (weights, bias, rank) = (&op.operands[1], &op.operands[2], parallel.len());
    let (outputs, per_group) = (weights.shape()[0], weights.shape()[1]);
    let mut nest = sliding(window, parallel, &[per_group]);
    let (output, dims) = (rank - 1, nest.maps[0].dims);
    if x.shape()[output] == per_group {
        nest.maps[0].results.pop();
    } else {
        x = by_output(builder, &x, outputs, per_group)?;
    }
    nest.maps[0].results.push(AffineExpr::dim(dims, dims - 1));
    let filter = [output, dims - 1].into_iter().chain(rank..rank + window.kernel.len());
    nest.maps.extend([AffineMap::projection(dims, filter), AffineMap::projection(dims, [output])]);
    if let Some(layer) = qnn::Layer::of(op) {
        return integer::layer(builder, layer, &nest, &x);
    }
    let sums = contraction(builder, &nest, &[x, weights.clone(), bias.clone()])?;
    activate(builder, sums, op)
}

/// `[pixels..., outputs, channels of a group]`: each output channel sees the inputs of its own group.
fn by_output(builder: &mut Builder, x: &Value, outputs: usize, per_group: usize) -> Result<Value> {
    let last = x.shape().len() - 1;
    let (pixels, groups) = (&x.shape()[..last], x.shape()[last] / per_group);
    let mut map = AffineMap::projection(last + 3, (0..last).chain([last + 2]));
    map.results[last].coefficients[last] = per_group as i64;
    let repeated = view(builder, x, &[pixels, &[groups, outputs / groups, per_group]].concat(), map)?;
    reshape(builder, &repeated, &[pixels, &[outputs, per_group]].concat())
}

/// `ty` is the type that x had before lowering.
fn pool(
    builder: &mut Builder,
    op: &Op,
    (x, ty): (Value, &Type),
    window: &Window,
    parallel: Vec<usize>,
) -> Result<Value> {
    let (mut nest, (function, identity)) = (sliding(window, parallel, &[]), nn::reducer(&op.attrs)?);
    nest.maps.push(AffineMap::projection(nest.maps[0].dims, []));
    if op.name == qnn::POOL {
        return integer::reduce(builder, op, &nest, &x, ty);
    }
    let start = constant(builder, Tensor::splat(&[], identity)?)?;
    combine(builder, &nest, &[x, start], function.name)
}
