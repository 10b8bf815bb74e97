//! Convolution and pooling.

use itertools::{Itertools, iproduct};

use super::linear::{MAX_WORK, flag};
use super::reductions::peak;
use crate::ir::{Attrs, Code, Elem, Tensor, Value, shape};
use crate::nn::{MAX_SPATIAL_AXES, Window};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::{Result, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    vec![
        sliding("Conv", "X correlated with the filters W, plus B.", &["X", "W"], 0)
            .layer()
            .input("B", Role::Optional)
            .attr::<i64>("group", "The number of groups that the channels form; 1 by default.")
            .eval(eval_conv)
            .nn(lower_conv),
        pooling("MaxPool", "The greatest element of each window. Padding is ignored.", 10)
            .on_integers(OnIntegers::Moves)
            .attr_in::<i64>(8..i64::MAX, "storage_order", "It matters for Indices only, which is refused.")
            .outputs(|count, _| {
                let refusal = error!("the output Indices is not supported").code(Code::UnsupportedOp);
                if count > 1 {
                    Err(refusal.help("export without it, in PyTorch by return_indices=False"))
                } else {
                    Ok(())
                }
            })
            .eval(|x, attrs| eval_pool(&x[0], attrs, false, |values, _| peak(values)))
            .nn(|nn, x, attrs| lower_pool(nn, &x[0], "max", &Geometry::of_pool(x[0].shape(), attrs, false)?.0)),
        pooling("AveragePool", "The mean of each window.", 19)
            .attr_in::<i64>(
                7..i64::MAX,
                "count_include_pad",
                "Whether padding counts as zeros. By default it is ignored.",
            )
            .eval(|x, attrs| eval_pool(&x[0], attrs, flag(attrs, "count_include_pad")?, mean))
            .nn(lower_average),
        sliding("LpPool", "The p-norm of each window.", &["X"], 18)
            .attr_in::<i64>(18..i64::MAX, "ceil_mode", "Whether a last window may overhang the padding.")
            .attr::<usize>("p", "2 by default.")
            .eval(|x, attrs| order(attrs).and_then(|p| eval_pool(&x[0], attrs, true, |values, _| norm(values, p))))
            .nn(|nn, x, attrs| {
                let (geometry, _) = Geometry::of_pool(x[0].shape(), attrs, true)?;
                lower_norm(nn, &x[0], order(attrs)?, |nn, powers| lower_pool(nn, powers, "add", &geometry))
            }),
        global("GlobalLpPool", "The p-norm of each channel.", |values, attrs| Ok(norm(values, order(attrs)?)))
            .attr::<usize>("p", "2 by default.")
            .nn(|nn, x, attrs| {
                lower_norm(nn, &x[0], order(attrs)?, |nn, powers| {
                    nn.reduce("add", powers, &spatial_axes(x[0].shape())?)
                })
            }),
        global("GlobalMaxPool", "The greatest element of each channel.", |values, _| Ok(peak(values))),
        global("GlobalAveragePool", "The mean of each channel.", |values, _| Ok(mean(values, values.len()))),
    ]
}

/// `dilated` is the opset from which it has dilations.
pub fn sliding(name: &'static str, summary: &str, operands: &[&'static str], dilated: i64) -> Operator {
    Operator::new(name, summary, operands)
        .attr::<Vec<i64>>("kernel_shape", "The taps along each spatial axis.")
        .attr::<Vec<i64>>("strides", "The step between windows; 1 by default.")
        .attr_in::<Vec<i64>>(dilated..i64::MAX, "dilations", "The step between taps; 1 by default.")
        .attr::<Vec<i64>>("pads", "The padding before each spatial axis, then that after each.")
        .attr::<String>("auto_pad", "NOTSET, VALID, SAME_UPPER or SAME_LOWER.")
}

fn pooling(name: &'static str, summary: &str, dilated: i64) -> Operator {
    let summary_of_ceil = "Whether a last window may overhang the padding, unless it starts there.";
    sliding(name, summary, &["X"], dilated).attr_in::<i64>(10..i64::MAX, "ceil_mode", summary_of_ceil)
}

fn order(attrs: &Attrs) -> Result<f64> {
    let p = attrs.optional::<usize>("p")?.unwrap_or(2);
    ensure!(p > 0, "'p' must be positive");
    Ok(p as f64)
}

fn norm(values: &[f64], p: f64) -> f64 {
    values.iter().map(|value| value.abs().powf(p)).sum::<f64>().powf(p.recip())
}

fn lower_norm(nn: &mut Nn, x: &Value, p: f64, sum: impl Fn(&mut Nn, &Value) -> Result<Value>) -> Result<Value> {
    let size = if p % 2.0 == 0.0 { x.clone() } else { nn.unary("abs", x)? };
    let powers = nn.fixed_power(&size, p)?;
    sum(nn, &powers).and_then(|total| nn.fixed_power(&total, p.recip()))
}

fn mean(values: &[f64], count: usize) -> f64 {
    values.iter().sum::<f64>() / count as f64
}

fn spatial_axes(image: &[usize]) -> Result<Vec<usize>> {
    ensure!(image.len() > 2 && !image.contains(&0), "expected a batch, channels and spatial axes, found {image:?}");
    Ok((2..image.len()).collect())
}

fn global(name: &'static str, summary: &str, combine: fn(&[f64], &Attrs) -> Result<f64>) -> Operator {
    let pooled =
        |x: &[&[usize]], _: &Attrs| Ok([&x[0][..2.min(x[0].len())], &vec![1; spatial_axes(x[0])?.len()]].concat());
    Operator::new(name, summary, &["X"]).by_rule(pooled).eval(move |x, attrs| {
        let mut shape = x[0].shape().to_vec();
        let count = spatial_axes(&shape)?.into_iter().map(|axis| std::mem::replace(&mut shape[axis], 1)).product();
        let planes: Vec<_> = numbers(&x[0]).chunks(count).map(|plane| combine(plane, attrs)).try_collect()?;
        tensor(&shape, x[0].elem(), planes)
    })
}

/// The window as a node's attributes give it, before `auto_pad` has its say.
pub fn stated_window(image: &[usize], kernel: &[usize], attrs: &Attrs) -> Result<Window> {
    let axes = spatial_axes(image)?.len();
    if axes > MAX_SPATIAL_AXES {
        let message = error!("{axes} spatial axes are not supported, only up to {MAX_SPATIAL_AXES}");
        return Err(message.code(Code::UnsupportedOp));
    }
    let given = |name| attrs.optional::<Vec<usize>>(name).map(|list| list.filter(|list| !list.is_empty()));
    let pads = given("pads")?.unwrap_or(vec![0; 2 * axes]);
    ensure!(pads.len() == 2 * axes, "expected {} pads, found {pads:?}", 2 * axes);
    let window = Window {
        kernel: kernel.to_vec(),
        strides: given("strides")?.unwrap_or(vec![1; axes]),
        dilations: given("dilations")?.unwrap_or(vec![1; axes]),
        low: pads[..axes].to_vec(),
        high: pads[axes..].to_vec(),
    };
    window.check(image)?;
    let explicit = matches!(attrs.optional("auto_pad")?, None | Some("NOTSET" | ""));
    ensure!(explicit || pads.iter().all(|&pad| pad == 0), "'pads' and 'auto_pad' cannot both be given");
    Ok(window)
}

/// Where a node's windows lie.
struct Geometry {
    /// Its `high` includes what `ceil_mode` lets a last window overhang.
    window: Window,
    /// The padding after each axis that the node itself asks for.
    stated_high: Vec<usize>,
    sizes: Vec<usize>,
    positions: Vec<usize>,
}

impl Geometry {
    fn of(image: &[usize], kernel: &[usize], attrs: &Attrs) -> Result<Self> {
        let mut window = stated_window(image, kernel, attrs)?;
        let (mode, sizes) = (attrs.optional("auto_pad")?.unwrap_or("NOTSET"), image[2..].to_vec());
        let mut stated_high = Vec::new();
        for (axis, &size) in sizes.iter().enumerate() {
            let (stride, span) = (window.strides[axis], window.span(axis));
            let reach = |count: usize| (count - 1) * stride + span;
            let same = reach(size.div_ceil(stride)).saturating_sub(size);
            let (low, high) = match mode {
                "NOTSET" | "" | "VALID" => (window.low[axis], window.high[axis]),
                "SAME_UPPER" => (same / 2, same.div_ceil(2)),
                "SAME_LOWER" => (same.div_ceil(2), same / 2),
                _ => bail!("'auto_pad' cannot be \"{}\"", mode.escape_debug()),
            };
            (window.low[axis], window.high[axis]) = (low, high);
            stated_high.push(high);
            if flag(attrs, "ceil_mode")? && span < low + size + high + stride {
                let rounded_up = (low + size + high).saturating_sub(span).div_ceil(stride) + 1;
                let count = rounded_up.min((low + size).div_ceil(stride));
                window.high[axis] = reach(count).saturating_sub(low + size);
            }
        }
        Ok(Self { positions: window.positions(image)?, window, stated_high, sizes })
    }

    /// Also gives, along each axis, how many taps of each window count towards its mean.
    fn of_pool(image: &[usize], attrs: &Attrs, padding_counts: bool) -> Result<(Self, Vec<Vec<usize>>)> {
        let geometry = Self::of(image, &attrs.get::<Vec<usize>>("kernel_shape")?, attrs)?;
        let Window { kernel, strides, dilations, low, .. } = &geometry.window;
        let mut counts = Vec::new();
        for (axis, &size) in geometry.sizes.iter().enumerate() {
            checked_count(&geometry.positions[axis..=axis])?;
            let (from, end) = (low[axis], low[axis] + size);
            let (from, end) = if padding_counts { (0, end + geometry.stated_high[axis]) } else { (from, end) };
            let before = |bound: usize, start| bound.saturating_sub(start).div_ceil(dilations[axis]).min(kernel[axis]);
            let starts = (0..geometry.positions[axis]).map(|position| position * strides[axis]);
            let along = starts.map(|start| before(end, start) - before(from, start)).collect_vec();
            if along.contains(&0) {
                let message = error!("a window on axis {} holds nothing but padding, so it has no value", axis + 2);
                return Err(message.help("use less padding"));
            }
            counts.push(along);
        }
        Ok((geometry, counts))
    }

    /// The result's shape, if `work` multiply-adds for each tap of each of its elements are within the limit.
    fn result(&self, batch: usize, channels: usize, work: usize) -> Result<Vec<usize>> {
        let shape = [&[batch, channels], &self.positions[..]].concat();
        let taps = checked_count(&self.window.kernel)? as u64;
        let total = (checked_count(&shape)? as u64 * taps).saturating_mul(work as u64);
        ensure!(total <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
        Ok(shape)
    }

    /// For each tap of the window with this row-major number: its place in a channel, unless it is outside, and
    /// whether it is within the stated padding.
    fn taps(&self, number: usize) -> Vec<(Option<usize>, bool)> {
        let Window { kernel, strides, dilations, low, .. } = &self.window;
        let mut taps = vec![(Some(0), true)];
        for (axis, every) in shape::strides(&self.positions).into_iter().enumerate() {
            let (start, size) = (number / every % self.positions[axis] * strides[axis], self.sizes[axis]);
            let step = |(&(place, stated), tap): (&(Option<usize>, bool), usize)| {
                let padded = start + tap * dilations[axis];
                let inside = padded.checked_sub(low[axis]).filter(|&index| index < size);
                let place = place.zip(inside).map(|(place, index)| place * size + index);
                (place, stated && padded < low[axis] + size + self.stated_high[axis])
            };
            taps = iproduct!(&taps, 0..kernel[axis]).map(step).collect();
        }
        taps
    }
}

/// The taps of the weights along each spatial axis.
pub fn check_kernel<'w>(image: &[usize], weights: &'w [usize], attrs: &Attrs) -> Result<&'w [usize]> {
    ensure!(weights.len() == image.len(), "weights of shape {weights:?} do not fit an input of shape {image:?}");
    let kernel = weights.get(2..).unwrap_or_default();
    let stated = attrs.optional::<Vec<usize>>("kernel_shape")?.filter(|stated| !stated.is_empty());
    ensure!(stated.is_none_or(|stated| stated == kernel), "'kernel_shape' differs from the weights' {kernel:?}");
    Ok(kernel)
}

fn conv_geometry(image: &[usize], weights: &[usize], attrs: &Attrs) -> Result<Geometry> {
    let kernel = check_kernel(image, weights, attrs)?;
    let (geometry, groups) = (Geometry::of(image, kernel, attrs)?, attrs.optional::<usize>("group")?.unwrap_or(1));
    let fits = groups * weights[1] == image[1] && weights[0] > 0 && weights[0].is_multiple_of(groups);
    ensure!(fits, "weights of shape {weights:?} do not fit {} channels in {groups} groups", image[1]);
    Ok(geometry)
}

pub fn eval_conv(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (image, filters) = (x[0].shape(), x[1].shape());
    let geometry = conv_geometry(image, filters, attrs)?;
    let (outputs, per_group) = (filters[0], filters[1]);
    let shape = geometry.result(image[0], outputs, per_group)?;
    let bias = x.get(2).map_or(Ok(vec![0.0; outputs]), |bias| bias.reshaped(&[outputs]).map(|bias| numbers(&bias)))?;
    let (values, weights, area) = (numbers(&x[0]), numbers(&x[1]), geometry.sizes.iter().product::<usize>());
    let (pixels, mut sums) = (geometry.positions.iter().product(), vec![0.0; shape.iter().product()]);
    for pixel in 0..pixels {
        let taps = geometry.taps(pixel);
        for (sample, output) in iproduct!(0..image[0], 0..outputs) {
            let (group, mut sum) = (output * (image[1] / per_group) / outputs, bias[output]);
            for (channel, (tap, (place, _))) in iproduct!(0..per_group, taps.iter().enumerate()) {
                let plane = sample * image[1] + group * per_group + channel;
                let value = place.map_or(0.0, |place| values[plane * area + place]);
                sum += value * weights[(output * per_group + channel) * taps.len() + tap];
            }
            sums[(sample * outputs + output) * pixels + pixel] = sum;
        }
    }
    tensor(&shape, Elem::F32, sums)
}

pub fn bias_or_nothing(nn: &mut Nn, bias: Option<&Value>, outputs: usize) -> Result<Value> {
    match bias {
        Some(bias) => Ok(bias.clone()),
        // The one number whose addition changes no bit.
        None => nn.constant(Tensor::splat(&[checked_count(&[outputs])?], -0.0)?),
    }
}

pub fn lower_conv(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let mut attrs = conv_geometry(x[0].shape(), x[1].shape(), attrs)?.window.attrs();
    attrs.set("activation", "none");
    let bias = bias_or_nothing(nn, x.get(2), x[1].shape()[0])?;
    nn.op("conv", &[&x[0], &x[1], &bias], attrs)
}

/// `combine` takes a window's elements, and the number that its mean divides by.
fn eval_pool(
    x: &Tensor,
    attrs: &Attrs,
    padding_counts: bool,
    combine: impl Fn(&[f64], usize) -> f64,
) -> Result<Tensor> {
    let (geometry, _) = Geometry::of_pool(x.shape(), attrs, padding_counts)?;
    let (shape, values) = (geometry.result(x.shape()[0], x.shape()[1], 1)?, numbers(x));
    let (pixels, mut results) = (geometry.positions.iter().product(), vec![0.0; shape.iter().product()]);
    for pixel in 0..pixels {
        let taps = geometry.taps(pixel);
        let stated = taps.iter().filter(|(_, stated)| *stated).count();
        for (index, plane) in values.chunks(geometry.sizes.iter().product()).enumerate() {
            let inside = taps.iter().filter_map(|(place, _)| place.map(|place| plane[place])).collect_vec();
            results[index * pixels + pixel] = combine(&inside, if padding_counts { stated } else { inside.len() });
        }
    }
    tensor(&shape, x.elem(), results)
}

fn lower_pool(nn: &mut Nn, x: &Value, kind: &str, geometry: &Geometry) -> Result<Value> {
    let mut attrs = geometry.window.attrs();
    attrs.set("kernel", &geometry.window.kernel[..]);
    attrs.set("kind", kind);
    nn.op("pool", &[x], attrs)
}

/// The sums, over a constant that varies only along the axes whose borders shrink a window.
fn lower_average(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let (geometry, mut counts) = Geometry::of_pool(x[0].shape(), attrs, flag(attrs, "count_include_pad")?)?;
    let sums = lower_pool(nn, &x[0], "add", &geometry)?;
    counts.iter_mut().filter(|along| along.iter().all_equal()).for_each(|along| along.truncate(1));
    let shape = counts.iter().map(Vec::len).collect_vec();
    let taps = counts.iter().multi_cartesian_product().map(|each| each.into_iter().product::<usize>() as f64);
    let taps = tensor(&shape, Elem::F32, taps)?;
    if let [count] = taps.floats()? {
        return nn.divide(&sums, *count);
    }
    let taps = nn.constant(taps)?;
    nn.binary("div", &sums, &taps)
}
