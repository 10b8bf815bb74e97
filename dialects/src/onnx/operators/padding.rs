//! Pad and CenterCropPad.

use itertools::Itertools;

use crate::ir::{Attrs, Tensor, Value, element_count, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs, bail, ensure};

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Pad", "Adds a border to each axis, or cuts one off.", &["data"])
            .on_integers(OnIntegers::Moves)
            .constant_since::<Vec<i64>>(11, "pads", "The border before each axis, then that after each.")
            .constant::<f32>("constant_value", "What a constant border holds; 0 by default.")
            .constant::<Vec<i64>>("axes", "The axes that 'pads' is about; all by default.")
            .attr_in::<f32>(0..11, "value", "The older name of 'constant_value'.")
            .attr::<String>("mode", "constant, reflect, edge or wrap.")
            .eval(|x, attrs| eval(&x[0], attrs))
            .nn(|nn, x, attrs| lower(nn, &x[0], attrs)),
        Operator::new(
            "CenterCropPad",
            "The middle of the input, or the input in the middle of zeros.",
            &["input_data"],
        )
        .on_integers(OnIntegers::Moves)
        .constant::<Vec<i64>>("shape", "The new size of each axis.")
        .attr::<Vec<i64>>("axes", "The axes that 'shape' is about; all by default.")
        .eval(|x, attrs| eval(&x[0], &centred(x[0].shape(), attrs)?))
        .nn(|nn, x, attrs| lower(nn, &x[0], &centred(x[0].shape(), attrs)?)),
    ]
}

/// CenterCropPad's attributes as those of Pad. An odd element is added or cut at the end.
fn centred(shape: &[usize], attrs: &Attrs) -> Result<Attrs> {
    let sizes = attrs.get::<Vec<usize>>("shape")?;
    let axes = attrs.optional("axes")?.unwrap_or_else(|| (0..shape.len() as i64).collect_vec());
    ensure!(sizes.len() == axes.len(), "expected {} sizes, found {sizes:?}", axes.len());
    let growth = |(&axis, size): (&i64, usize)| Ok(size as i64 - shape[numbers::axis(axis, shape.len())?] as i64);
    let growths = axes.iter().zip(sizes).map(growth).collect::<Result<Vec<_>>>()?;
    let pads = growths.iter().map(|growth| growth / 2).chain(growths.iter().map(|growth| growth - growth / 2));
    Ok(attrs! { pads = pads.collect_vec(), axes = axes })
}

#[derive(Clone, Copy)]
enum Mode {
    Constant(f32),
    Reflect,
    Edge,
    Wrap,
}

/// One axis: what negative pads leave of it, and the borders around that.
struct Padding {
    start: usize,
    kept: usize,
    low: usize,
    high: usize,
}

impl Padding {
    fn size(&self) -> usize {
        self.low + self.kept + self.high
    }

    /// The kept element that a position of the result repeats.
    fn source(&self, position: usize, mode: Mode) -> Option<usize> {
        let (index, last) = (position as i64 - self.low as i64, self.kept as i64 - 1);
        let index = match mode {
            Mode::Constant(_) => Some(index).filter(|index| (0..=last).contains(index))?,
            Mode::Edge => index.clamp(0, last),
            Mode::Wrap => index.rem_euclid(last + 1),
            Mode::Reflect => last - (last - index.rem_euclid((2 * last).max(1))).abs(),
        };
        Some(index as usize)
    }
}

fn read(shape: &[usize], attrs: &Attrs) -> Result<(Mode, Vec<Padding>)> {
    let mode = match attrs.optional("mode")?.unwrap_or("constant") {
        "constant" => Mode::Constant(attrs.optional("constant_value")?.or(attrs.optional("value")?).unwrap_or(0.0)),
        "reflect" => Mode::Reflect,
        "edge" => Mode::Edge,
        "wrap" => Mode::Wrap,
        other => bail!("'mode' cannot be \"{}\"", other.escape_debug()),
    };
    let pads: Vec<i64> = attrs.get("pads")?;
    let axes = attrs.optional("axes")?.unwrap_or_else(|| (0..shape.len() as i64).collect_vec());
    numbers::axes(&axes, shape.len())?;
    ensure!(pads.len() == 2 * axes.len(), "expected {} pads, found {pads:?}", 2 * axes.len());
    ensure!(pads.iter().all(|&pad| i32::try_from(pad).is_ok()), "pads {pads:?} are too large");
    let mut paddings = shape.iter().map(|&kept| Padding { start: 0, kept, low: 0, high: 0 }).collect_vec();
    for (index, &axis) in axes.iter().enumerate() {
        let (axis, ends) = (numbers::axis(axis, shape.len())?, [pads[index], pads[index + axes.len()]]);
        let ([low, high], [start, cut]) = (ends.map(|pad| pad.max(0) as usize), ends.map(|pad| (-pad).max(0) as usize));
        ensure!(start + cut < shape[axis], "pads {pads:?} leave nothing of axis {axis} of shape {shape:?}");
        paddings[axis] = Padding { start, kept: shape[axis] - start - cut, low, high };
    }
    element_count(&paddings.iter().map(Padding::size).collect_vec())?;
    Ok((mode, paddings))
}

fn eval(x: &Tensor, attrs: &Attrs) -> Result<Tensor> {
    let ((mode, paddings), values) = (read(x.shape(), attrs)?, numbers(x));
    let shape = paddings.iter().map(Padding::size).collect_vec();
    let strides = shape::strides(&shape);
    let filler = if let Mode::Constant(value) = mode { value.into() } else { 0.0 };
    let element = |at: usize| {
        let source = paddings.iter().enumerate().try_fold(0, |place, (axis, padding)| {
            let index = padding.source(at / strides[axis] % shape[axis], mode)?;
            Some(place * x.shape()[axis] + padding.start + index)
        });
        source.map_or(filler, |place| values[place])
    };
    tensor(&shape, x.elem(), (0..checked_count(&shape)?).map(element))
}

fn lower(nn: &mut Nn, x: &Value, attrs: &Attrs) -> Result<Value> {
    let ((mode, paddings), mut x) = (read(x.shape(), attrs)?, x.clone());
    for (axis, padding) in paddings.iter().enumerate() {
        x = nn.slice(&x, axis, padding.start, padding.kept)?;
        if !matches!(mode, Mode::Constant(_)) && padding.size() > padding.kept {
            x = nn.take(&x, axis, (0..padding.size()).filter_map(|position| padding.source(position, mode)))?;
        }
    }
    match mode {
        Mode::Constant(value) if paddings.iter().any(|padding| padding.size() > padding.kept) => {
            let (low, high): (Vec<_>, Vec<_>) = paddings.iter().map(|padding| (padding.low, padding.high)).unzip();
            nn.op("pad", &[&x], attrs! { low = low, high = high, value = value })
        }
        _ => Ok(x),
    }
}
