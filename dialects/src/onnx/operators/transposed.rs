//! ConvTranspose.
//!
//! With a stride of s, every s-th output sees the same taps. Each such phase is an ordinary convolution of the input,
//! so no zeros are put between its elements. Phases that read the same window share one convolution.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};

use super::linear::MAX_WORK;
use super::windows::{bias_or_nothing, check_kernel, sliding, stated_window};
use crate::ir::{Attrs, Code, Elem, Tensor, Value, element_count, shape};
use crate::nn::Window;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::{Operator, Role};
use crate::{Result, bail, ensure, error};

const MAX_CONVOLUTIONS: usize = 1024;
const MAX_TAPS: usize = 1 << 16;

pub fn operators() -> Vec<Operator> {
    let summary = "Adds the filters W, times each element of X, to a window of the result, which starts as B.";
    vec![
        sliding("ConvTranspose", summary, &["X", "W"], 0)
            .layer()
            .input("B", Role::Optional)
            .attr::<usize>("group", "The number of groups that the channels form; 1 by default.")
            .attr::<Vec<usize>>("output_padding", "More outputs at the end of each spatial axis.")
            .attr::<Vec<usize>>("output_shape", "The result's spatial sizes, which then give the padding.")
            .eval(eval)
            .nn(lower),
    ]
}

/// Along one spatial axis, tap k takes input i to output `i * stride + k * dilation - cut`.
struct Axis {
    inputs: usize,
    outputs: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
    cut: i64,
}

struct Geometry {
    groups: usize,
    axes: Vec<Axis>,
    result: Vec<usize>,
}

impl Geometry {
    fn of(image: &[usize], weights: &[usize], attrs: &Attrs) -> Result<Self> {
        let window = stated_window(image, check_kernel(image, weights, attrs)?, attrs)?;
        let (groups, count) = (attrs.optional::<usize>("group")?.unwrap_or(1), window.kernel.len());
        let fits = weights[0] == image[1] && weights[1] > 0 && image[1].is_multiple_of(groups);
        ensure!(fits, "weights of shape {weights:?} do not fit {} channels in {groups} groups", image[1]);
        let given = |name| attrs.optional::<Vec<usize>>(name).map(|list| list.filter(|list| !list.is_empty()));
        let (extra, wanted) = (given("output_padding")?.unwrap_or(vec![0; count]), given("output_shape")?);
        ensure!(extra.len() == count, "expected {count} values in 'output_padding', found {extra:?}");
        // Some exporters list the batch and the channels too.
        let wanted = wanted.as_deref().map(|sizes| if sizes.len() == count + 2 { &sizes[2..] } else { sizes });
        ensure!(wanted.is_none_or(|sizes| sizes.len() == count), "expected {count} sizes in 'output_shape'");
        let mode = attrs.optional("auto_pad")?.unwrap_or("NOTSET");
        let axis = |axis: usize| {
            let (inputs, taps, stride) = (image[axis + 2], window.kernel[axis], window.strides[axis]);
            let full = ((inputs - 1) * stride + window.span(axis) + extra[axis]) as i64;
            let size = match mode {
                "NOTSET" | "" | "VALID" => None,
                "SAME_UPPER" | "SAME_LOWER" => Some(inputs * stride),
                _ => bail!("'auto_pad' cannot be \"{}\"", mode.escape_debug()),
            };
            let (cut, outputs) = match wanted.map(|sizes| sizes[axis]).or(size) {
                Some(size) => ((full - size as i64 + i64::from(mode != "SAME_UPPER")).max(0) / 2, size as i64),
                None => (window.low[axis] as i64, full - (window.low[axis] + window.high[axis]) as i64),
            };
            ensure!(outputs > 0, "the padding leaves nothing of axis {}", axis + 2);
            ensure!(taps <= MAX_TAPS, "a kernel of {taps} taps exceeds the limit of {MAX_TAPS}");
            Ok(Axis { inputs, outputs: outputs as usize, taps, stride, dilation: window.dilations[axis], cut })
        };
        let axes: Vec<Axis> = (0..count).map(axis).try_collect()?;
        let result = [image[0], groups * weights[1]].into_iter().chain(axes.iter().map(|axis| axis.outputs));
        let result = result.collect_vec();
        element_count(&result).map(|_| Self { groups, axes, result })
    }
}

fn eval(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (image, filters) = (x[0].shape(), x[1].shape());
    let Geometry { groups, axes, result } = Geometry::of(image, filters, attrs)?;
    let work = x[0].count() as u64 * (x[1].count() / filters[0]) as u64;
    ensure!(work <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
    checked_count(&result)?;
    let [area, taps, pixels] = [image, filters, &result].map(|shape| shape[2..].iter().product::<usize>());
    let bias = x.get(2).map_or(Tensor::splat(&[], 0.0), |bias| bias.reshaped(&[result[1], 1]))?;
    let mut sums = numbers(&bias.broadcast(&[result[0], result[1], pixels])?);
    let (values, weights) = (numbers(&x[0]), numbers(&x[1]));
    let steps = [image, filters].map(|shape| shape::strides(&shape[2..]));
    for (pixel, tap) in iproduct!(0..area, 0..taps) {
        let target = axes.iter().enumerate().try_fold(0, |place, (at, axis)| {
            let (i, k) = (pixel / steps[0][at] % axis.inputs, tap / steps[1][at] % axis.taps);
            let index = usize::try_from((i * axis.stride + k * axis.dilation) as i64 - axis.cut).ok()?;
            (index < axis.outputs).then(|| place * axis.outputs + index)
        });
        let Some(target) = target else { continue };
        for (sample, channel, filter) in iproduct!(0..image[0], 0..image[1], 0..filters[1]) {
            let output = channel / (image[1] / groups) * filters[1] + filter;
            let weight = weights[(channel * filters[1] + filter) * taps + tap];
            sums[(sample * result[1] + output) * pixels + target] +=
                values[(sample * image[1] + channel) * area + pixel] * weight;
        }
    }
    tensor(&result, Elem::F32, sums)
}

/// Neighbouring phases that read the same inputs.
struct Band {
    phases: usize,
    /// Row q reads the inputs at q plus each of these, which are evenly spaced. Without any it is only the bias.
    offsets: Vec<i64>,
    /// For each phase, the tap at each offset.
    taps: Vec<usize>,
}

/// An axis of the result as `rows` of `period` phases, of which the first `skipped` places are not outputs.
struct Phases {
    rows: usize,
    period: usize,
    skipped: usize,
    bands: Vec<Band>,
}

impl Phases {
    fn of(axis: &Axis) -> Self {
        // A lone input never steps, and with one row for all outputs it meets no padding.
        let (period, lone) = if axis.inputs == 1 { (axis.outputs, true) } else { (axis.stride, false) };
        // Rows that start where the uncut result does then read one window in every phase.
        let alike = !lone && axis.dilation == 1 && axis.taps.is_multiple_of(period);
        let skipped = if alike { axis.cut as usize % period } else { 0 };
        let rows = (skipped + axis.outputs).div_ceil(period);
        let mut reads = BTreeMap::<usize, Vec<(i64, usize)>>::new();
        for tap in (0..axis.taps).rev() {
            let place = (tap * axis.dilation + skipped) as i64 - axis.cut;
            let (phase, offset) = (place.rem_euclid(period as i64), -place.div_euclid(period as i64));
            if (1 - rows as i64..axis.inputs as i64).contains(&offset) && (!lone || offset == 0) {
                reads.entry(phase as usize).or_default().push((offset, tap));
            }
        }
        let idle = |phases| (phases > 0).then(|| Band { phases, offsets: Vec::new(), taps: Vec::new() });
        let (mut bands, mut next) = (Vec::<Band>::new(), 0);
        for (phase, read) in reads {
            bands.extend(idle(phase - next));
            let (offsets, taps): (Vec<_>, Vec<_>) = read.into_iter().unzip();
            match bands.last_mut().filter(|band| band.offsets == offsets) {
                Some(band) => {
                    band.phases += 1;
                    band.taps.extend(taps);
                }
                None => bands.push(Band { phases: 1, offsets, taps }),
            }
            next = phase + 1;
        }
        bands.extend(idle(period - next));
        Self { rows, period, skipped, bands }
    }
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let Geometry { groups, axes, result } = Geometry::of(x[0].shape(), x[1].shape(), attrs)?;
    let phases = axes.iter().map(Phases::of).collect_vec();
    if phases.iter().map(|axis| axis.bands.len()).product::<usize>() > MAX_CONVOLUTIONS {
        let message = error!("its strides and dilations need more than {MAX_CONVOLUTIONS} convolutions");
        return Err(message.code(Code::UnsupportedOp));
    }
    let bias = bias_or_nothing(nn, x.get(2), result[1])?;
    ensure!(bias.shape() == &result[1..2], "expected a bias of shape [{}], found {:?}", result[1], bias.shape());
    let layer = Layer { image: &x[0], weights: &x[1], bias: &bias, groups, phases: &phases };
    let woven = layer.weave(nn, &[])?;
    let whole = result[..2].iter().copied().chain(phases.iter().map(|axis| axis.rows * axis.period)).collect_vec();
    let y = nn.reshape(&woven, &whole)?;
    (2..).zip(&phases).try_fold(y, |y, (axis, phases)| nn.slice(&y, axis, phases.skipped, result[axis]))
}

struct Layer<'a> {
    image: &'a Value,
    weights: &'a Value,
    bias: &'a Value,
    groups: usize,
    phases: &'a [Phases],
}

impl Layer<'_> {
    /// `[batch, channels, rows, phases, rows, phases...]`, with only the `chosen` bands of the first axes.
    fn weave(&self, nn: &mut Nn, chosen: &[&Band]) -> Result<Value> {
        let Some(axis) = self.phases.get(chosen.len()) else { return self.block(nn, chosen) };
        let parts: Vec<_> = axis.bands.iter().map(|band| self.weave(nn, &[chosen, &[band]].concat())).try_collect()?;
        nn.concat(&parts, 3 + 2 * chosen.len())
    }

    fn block(&self, nn: &mut Nn, bands: &[&Band]) -> Result<Value> {
        let (batch, count, filters) = (self.image.shape()[0], bands.len(), self.weights.shape()[1]);
        let rows = self.phases.iter().map(|axis| axis.rows).collect_vec();
        let phases = bands.iter().map(|band| band.phases).collect_vec();
        let shape = [batch, self.groups * filters].into_iter().chain(rows.iter().interleave(&phases).copied());
        let shape = shape.collect_vec();
        if bands.iter().any(|band| band.offsets.is_empty()) {
            let bias = nn.reshape(self.bias, &[&shape[1..2], &vec![1; 2 * count]].concat())?;
            return nn.broadcast(&bias, &shape);
        }
        let y = self.convolve(nn, bands, &rows, &phases)?;
        let y = nn.reshape(&y, &[&[batch, self.groups][..], &phases, &[filters], &rows].concat())?;
        let order = [0, 1, 2 + count].into_iter().chain((3 + count..3 + 2 * count).interleave(2..2 + count));
        let y = nn.transpose(&y, &order.collect_vec())?;
        nn.reshape(&y, &shape)
    }

    /// Its channels are, for each group and each phase, that group's filters.
    fn convolve(&self, nn: &mut Nn, bands: &[&Band], rows: &[usize], phases: &[usize]) -> Result<Value> {
        let (count, per_group, filters) = (bands.len(), self.weights.shape()[0] / self.groups, self.weights.shape()[1]);
        let (mut image, mut weights) = (self.image.clone(), self.weights.clone());
        let [mut kernel, mut dilations, mut low, mut high] = [(); 4].map(|()| Vec::new());
        for (axis, Band { offsets, taps, .. }) in (2..).zip(bands) {
            let (first, end) = (offsets[0], offsets[offsets.len() - 1] + rows[axis - 2] as i64);
            let (start, stop) = (first.max(0), end.min(image.shape()[axis] as i64));
            image = nn.slice(&image, axis, start as usize, (stop - start) as usize)?;
            weights = nn.take(&weights, axis, taps.iter().copied())?;
            kernel.push(offsets.len());
            dilations.push(offsets.get(1).map_or(1, |second| (second - first) as usize));
            low.push((start - first) as usize);
            high.push((end - stop) as usize);
        }
        let split = [self.groups, per_group, filters].into_iter().chain(phases.iter().interleave(&kernel).copied());
        let weights = nn.reshape(&weights, &split.collect_vec())?;
        let every_other = |from: usize| (from..).step_by(2).take(count);
        let order = [0].into_iter().chain(every_other(3)).chain([2, 1]).chain(every_other(4));
        let weights = nn.transpose(&weights, &order.collect_vec())?;
        let copies = phases.iter().product();
        let outputs = self.groups * copies * filters;
        let weights = nn.reshape(&weights, &[&[outputs, per_group][..], &kernel].concat())?;
        let bias = nn.reshape(self.bias, &[self.groups, 1, filters])?;
        let bias = nn.broadcast(&bias, &[self.groups, copies, filters])?;
        let bias = nn.reshape(&bias, &[outputs])?;
        let mut attrs = Window { kernel, strides: vec![1; count], dilations, low, high }.attrs();
        attrs.set("activation", "none");
        nn.op("conv", &[&image, &weights, &bias], attrs)
    }
}
