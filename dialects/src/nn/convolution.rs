//! Convolution, pooling and padding.

use itertools::{Itertools, iproduct};

use super::layout::{channels_last, in_any_layout};
use super::linear::{LANES, LAYER_OVERHEAD};
use super::{CONV, PAD, POOL, Window, activation, apply, float_result, float_shape, reducer};
use crate::common_ops;
use crate::ir::{Attrs, Elem, Example, OpDef, Tensor, Type};
use crate::op;
use crate::{Result, attrs, bail, ensure};

/// The work of one more loop. It makes a layer cheaper without an axis of size 1 than with it, reshapes included.
const AXIS_OVERHEAD: u64 = 8;

op! {
    /// activation(x correlated with weights, plus bias), with zeros for padding. x is [batch, channels, spatial...] and
    /// weights are [outputs, channels of a group, kernel...], which gives the groups.
    pub Conv = [CONV](x, weights, bias) {
        /// "none", or an elementwise op of one operand such as "relu".
        activation: String,
    }

    /// Combines each window of each channel of x [batch, channels, spatial...]. Padding changes no result.
    pub Pool = [POOL](x) {
        /// "add", "max" or "min".
        kind: String,
        /// The taps along each spatial axis.
        kernel: Vec<usize>,
    }
}

pub fn ops() -> [OpDef; 3] {
    let conv = Window::declare(Conv::declare())
        .infer(|types, attrs| float_result(&conv_shape(types, attrs)?))
        .eval(eval_conv)
        .example(conv_example)
        .cost(|types, attrs, results| {
            let (weights, outputs) = (types[1].count() as u64, types[2].count().max(1) as u64);
            let pixels = results[0].count() as u64 / outputs;
            let per_output = activation(attrs).ok().flatten().map_or(0, |function| function.cost);
            pixels * (outputs.next_multiple_of(LANES) * (weights / outputs) + outputs * per_output) + overhead(types)
        });
    let pool = Window::declare(Pool::declare())
        .infer(|types, attrs| float_result(&pool_shape(float_shape(&types[0])?, attrs)?))
        .eval(eval_pool)
        .example(|image, below| {
            let window = Window::example(image, below);
            let mut attrs = window.attrs();
            attrs.set("kernel", window.kernel);
            attrs.set("kind", ["add", "max", "min"][below(3)]);
            Example { operands: Vec::new(), attrs }
        })
        .cost(|types, attrs, results| {
            let taps: usize = attrs.get::<Vec<usize>>("kernel").unwrap_or_default().iter().product();
            results[0].count() as u64 * taps as u64 + overhead(types)
        });
    let pad = common_ops::pad(PAD).example(|shape, below| {
        let (first, value) = (2 * below(2), [0.0, f32::NEG_INFINITY, 1.5f32][below(3)]);
        let mut border = || (0..shape.len()).map(|axis| if axis < first { 0 } else { below(3) }).collect_vec();
        Example { operands: Vec::new(), attrs: attrs! { low = border(), high = border(), value = value } }
    });
    [channels_last(conv), channels_last(pool), in_any_layout(pad)]
}

/// The window of a convolution or a pool, and what its padding holds: for a quantised image, the stored integer.
pub fn window(operands: &[Type], attrs: &Attrs) -> Result<(Window, f32)> {
    let (window, filler) = match operands.get(1) {
        Some(weights) => (Window::read(weights.shape().get(2..).unwrap_or_default(), attrs)?, 0.0),
        None => pool_window(attrs)?,
    };
    let Some(Elem::Quant(quant)) = operands.first().map(Type::elem) else { return Ok((window, filler)) };
    Ok((window, common_ops::border_value(quant.format().encode(filler))))
}

fn pool_window(attrs: &Attrs) -> Result<(Window, f32)> {
    Ok((Window::read(&attrs.get::<Vec<_>>("kernel")?, attrs)?, reducer(attrs)?.1))
}

fn overhead(operands: &[Type]) -> u64 {
    LAYER_OVERHEAD + AXIS_OVERHEAD * operands[0].shape().len() as u64
}

pub(crate) fn conv_shape(types: &[Type], attrs: &Attrs) -> Result<Vec<usize>> {
    activation(attrs)?;
    let (x, weights, bias) = (float_shape(&types[0])?, float_shape(&types[1])?, float_shape(&types[2])?);
    let positions = window(types, attrs)?.0.positions(x)?;
    let (channels, outputs, per_group) = (x[1], weights[0], weights[1]);
    let divides = per_group > 0 && channels % per_group == 0 && outputs > 0 && outputs % (channels / per_group) == 0;
    ensure!(divides, "weights of shape {weights:?} do not divide {channels} channels into groups");
    ensure!(bias == [outputs], "expected a bias of shape [{outputs}], found {bias:?}");
    Ok([&[x[0], outputs], &positions[..]].concat())
}

/// Sums are kept in double precision: this is the reference for every later stage.
fn eval_conv(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let [x, weights, bias] = operands else { bail!("expected 3 operands") };
    let types = [x.ty(), weights.ty(), bias.ty()];
    let (shape, windows) = (conv_shape(&types, attrs)?, window(&types, attrs)?.0.slide(x.shape(), x.floats()?, 0.0)?);
    let (filters, bias) = (weights.floats()?, bias.floats()?);
    let values = windows.convolve(x.shape(), weights.shape(), |output, patch| {
        let products = patch.iter().zip(&filters[output * patch.len()..]);
        Ok(products.fold(0.0, |sum, (&x, &weight)| sum + f64::from(x) * f64::from(weight)) as f32 + bias[output])
    })?;
    let y = Tensor::from_floats(&shape, values)?;
    Ok(vec![activation(attrs)?.map_or(Ok(y.clone()), |function| apply(function, &y, &y))?])
}

fn conv_example(image: &[usize], below: &mut dyn FnMut(usize) -> usize) -> Example {
    let (window, channels) = (Window::example(image, below), image.get(1).copied().unwrap_or(1).max(1));
    let divisors = (1..=channels).filter(|groups| channels % groups == 0).collect_vec();
    let groups = divisors[below(divisors.len())];
    let outputs = groups * (1 + below(3));
    let weights = [&[outputs, channels / groups], &window.kernel[..]].concat();
    Example { operands: vec![weights, vec![outputs]], attrs: window.attrs() }
}

pub(crate) fn pool_shape(x: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let positions = pool_window(attrs)?.0.positions(x)?;
    Ok([&x[..2], &positions].concat())
}

fn eval_pool(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (x, (function, identity)) = (&operands[0], reducer(attrs)?);
    let (shape, windows) =
        (pool_shape(x.shape(), attrs)?, pool_window(attrs)?.0.slide(x.shape(), x.floats()?, identity)?);
    let values = iproduct!(0..shape[0] * shape[1], &windows.starts)
        .map(|(plane, &start)| windows.elements(plane, start).fold(identity, function.apply));
    Ok(vec![Tensor::from_floats(&shape, values.collect())?])
}
