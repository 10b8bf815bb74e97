//! Resize and Upsample. One axis after another, each output is a weighted sum of a few inputs.

use itertools::Itertools;

use super::linear::flag;
use super::trees::choice;
use crate::ir::{Attrs, Code, Elem, Tensor, Value, element_count};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{self, checked_count, numbers, sizes, tensor};
use crate::onnx::operator::{OPSET, Operator};
use crate::onnx::take::{MAX_POSITIONS, too_many_positions};
use crate::{Result, bail, ensure, error};

/// The most inputs of one axis that an output may blend.
const MAX_TAPS: usize = 256;

pub fn operators() -> Vec<Operator> {
    let since = |opset| opset..i64::MAX;
    let transforms = "half_pixel, the default, or half_pixel_symmetric, pytorch_half_pixel, tf_half_pixel_for_nn, \
                      align_corners or asymmetric.";
    vec![
        resampler("Resize", "X sampled on a finer or coarser grid.")
            .constant::<Vec<f32>>(
                "roi",
                "In opset 10, the scales. Later it matters only for cropping, which is refused.",
            )
            .constant::<Vec<f32>>("scales", "The factor of each axis.")
            .constant::<Vec<i64>>("sizes", "Instead, the size of each axis.")
            .attr_in::<String>(since(11), "coordinate_transformation_mode", transforms)
            .attr_in::<String>(since(11), "nearest_mode", "round_prefer_floor, round_prefer_ceil, floor or ceil.")
            .attr_in::<f32>(since(11), "cubic_coeff_a", "-0.75 by default.")
            .attr_in::<i64>(since(11), "exclude_outside", "Whether samples outside X are left out, and not its edge.")
            .attr_in::<f32>(since(11), "extrapolation_value", "It matters only for cropping, which is refused.")
            .attr_in::<i64>(since(18), "antialias", "Whether the filter is widened where an axis shrinks.")
            .attr_in::<Vec<i64>>(since(18), "axes", "The axes that 'scales' or 'sizes' is about; all by default.")
            .attr_in::<String>(since(18), "keep_aspect_ratio_policy", "stretch, not_larger or not_smaller."),
        resampler("Upsample", "X sampled on a finer grid.").constant_since::<Vec<f32>>(
            9,
            "scales",
            "The factor of each axis.",
        ),
    ]
}

fn resampler(name: &'static str, summary: &str) -> Operator {
    Operator::new(name, summary, &["X"])
        .attr::<String>("mode", "nearest, the default, or linear or cubic.")
        .eval(|x, attrs| samplings(x[0].shape(), attrs)?.iter().try_fold(x[0].clone(), |x, along| along.eval(&x)))
        .nn(|nn, x, attrs| {
            samplings(x[0].shape(), attrs)?.iter().try_fold(x[0].clone(), |x, along| along.lower(nn, &x))
        })
}

#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    from: usize,
    to: usize,
    scale: f32,
}

fn stretches(shape: &[usize], attrs: &Attrs) -> Result<Vec<Stretch>> {
    let axes = attrs.optional("axes")?.unwrap_or_else(|| (0..shape.len() as i64).collect_vec());
    numbers::axes(&axes, shape.len())?;
    let axes: Vec<usize> = axes.into_iter().map(|axis| numbers::axis(axis, shape.len())).try_collect()?;
    let name = if attrs.get::<i64>(OPSET)? < 11 && attrs.raw("roi").is_some() { "roi" } else { "scales" };
    let scales = attrs.optional::<Vec<f32>>(name)?.unwrap_or_default();
    let wanted = sizes(&attrs.optional::<Vec<i64>>("sizes")?.unwrap_or_default())?;
    let counts = [scales.len(), wanted.len()];
    let one_list = counts == [axes.len(), 0] || counts == [0, axes.len()];
    ensure!(one_list, "expected either a scale or a size for each of {} axes", axes.len());
    let scaled = |axis: usize, scale: f32, round: fn(f32) -> f32| Stretch {
        axis,
        from: shape[axis],
        to: round(scale * shape[axis] as f32) as usize,
        scale,
    };
    if wanted.is_empty() {
        return Ok(axes.iter().zip(scales).map(|(&axis, scale)| scaled(axis, scale, f32::floor)).collect());
    }
    let exact =
        |(&axis, to): (&usize, usize)| Stretch { axis, from: shape[axis], to, scale: to as f32 / shape[axis] as f32 };
    let stretched = axes.iter().zip(wanted).map(exact).collect_vec();
    let policies =
        [("stretch", None), ("not_larger", Some(f32::min as fn(_, _) -> _)), ("not_smaller", Some(f32::max))];
    let policy = choice(attrs, "keep_aspect_ratio_policy", "stretch", &policies)?;
    Ok(match policy.and_then(|pick| stretched.iter().map(|stretch| stretch.scale).reduce(pick)) {
        Some(scale) => axes.iter().map(|&axis| scaled(axis, scale, f32::round)).collect(),
        None => stretched,
    })
}

/// From an output's index to its place among the inputs. In float32, whose roundings decide ties in ONNX Runtime.
fn transform(attrs: &Attrs, legacy: bool) -> Result<fn(f32, Stretch) -> f32> {
    fn half_pixel(index: f32, stretch: Stretch) -> f32 {
        (index + 0.5) / stretch.scale - 0.5
    }
    let default = if legacy { "asymmetric" } else { "half_pixel" };
    Ok(match attrs.optional("coordinate_transformation_mode")?.unwrap_or(default) {
        "half_pixel" => half_pixel,
        "asymmetric" => |index, it| index / it.scale,
        "pytorch_half_pixel" => |index, it| if it.to > 1 { half_pixel(index, it) } else { 0.0 },
        "tf_half_pixel_for_nn" => |index, it| (index + 0.5) / it.scale,
        "align_corners" => |index, it| index * (it.from - 1) as f32 / (it.to - 1).max(1) as f32,
        "half_pixel_symmetric" => |index, it| {
            let share = it.to as f32 / (it.scale * it.from as f32);
            it.from as f32 / 2.0 * (1.0 - share) + (index + 0.5) / it.scale - 0.5
        },
        "tf_crop_and_resize" => {
            let message = error!("tf_crop_and_resize is not supported").code(Code::UnsupportedOp);
            return Err(message.help("crop with Slice, then resize"));
        }
        other => bail!("'coordinate_transformation_mode' cannot be \"{}\"", other.escape_debug()),
    })
}

type Rounding = fn(f32) -> f32;

fn rounding(attrs: &Attrs, legacy: bool, scale: f32) -> Result<Rounding> {
    let modes: [(&str, Rounding); 4] = [
        ("round_prefer_floor", |place| (place - 0.5).ceil()),
        ("round_prefer_ceil", f32::round),
        ("floor", f32::floor),
        ("ceil", f32::ceil),
    ];
    let old = if scale < 1.0 { "ceil" } else { "floor" };
    choice(attrs, "nearest_mode", if legacy { old } else { "round_prefer_floor" }, &modes)
}

/// The filter's radius, which for the nearest input is 0.
fn radius(attrs: &Attrs) -> Result<u8> {
    choice(attrs, "mode", "nearest", &[("nearest", 0), ("linear", 1), ("bilinear", 1), ("cubic", 2)])
}

/// The weight of an input at a distance within the radius. `a` shapes the cubic.
pub fn filter(radius: u8, a: f64, distance: f64) -> f64 {
    match radius {
        1 => 1.0 - distance,
        _ if distance <= 1.0 => ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0,
        _ => a * (distance - 1.0) * (distance - 2.0).powi(2),
    }
}

/// For each output along one axis, its inputs and their weights. All have equally many.
struct Sampling {
    axis: usize,
    outputs: Vec<Vec<(usize, f64)>>,
}

/// Axes that shrink come first, to leave less work for the others.
fn samplings(shape: &[usize], attrs: &Attrs) -> Result<Vec<Sampling>> {
    let (mut stretches, mut result) = (stretches(shape, attrs)?, shape.to_vec());
    for &Stretch { axis, from, to, scale } in &stretches {
        ensure!(from > 0 && to > 0, "a scale of {scale} leaves nothing of axis {axis} of shape {shape:?}");
        result[axis] = to;
    }
    element_count(&result)?;
    // ONNX Runtime's antialiasing filters only the axes whose size changes.
    let antialias = flag(attrs, "antialias")?;
    stretches.retain(|stretch| stretch.scale != 1.0 && !(antialias && stretch.from == stretch.to));
    stretches.sort_by(|a, b| a.scale.total_cmp(&b.scale));
    stretches.into_iter().map(|stretch| Sampling::new(stretch, attrs)).collect()
}

impl Sampling {
    fn new(stretch: Stretch, attrs: &Attrs) -> Result<Self> {
        let (legacy, radius, last) = (attrs.get::<i64>(OPSET)? < 11, radius(attrs)?, stretch.from as i64 - 1);
        let (transform, round) = (transform(attrs, legacy)?, rounding(attrs, legacy, stretch.scale)?);
        let (a, excludes) = (attrs.optional("cubic_coeff_a")?.unwrap_or(-0.75f32), flag(attrs, "exclude_outside")?);
        let squeeze = if flag(attrs, "antialias")? { f64::from(stretch.scale).min(1.0) } else { 1.0 };
        let reach = f64::from(radius) / squeeze;
        let taps = ((2.0 * reach).ceil() as usize).max(1);
        if taps > MAX_TAPS {
            return Err(error!("a filter of more than {MAX_TAPS} taps is not supported").code(Code::UnsupportedOp));
        }
        if stretch.to * taps > MAX_POSITIONS {
            return Err(too_many_positions());
        }
        let blend = |index: usize| {
            let place = transform(index as f32, stretch);
            let nearest = vec![((round(place) as i64).clamp(0, last) as usize, 1.0)];
            let place = f64::from(place);
            let near = (place - reach).floor() as i64 + 1..(place + reach).ceil() as i64;
            let weigh = |at: i64| filter(radius, a.into(), (at as f64 - place).abs() * squeeze);
            let near = near.filter(|at| !excludes || (0..=last).contains(at));
            let terms = near.map(|at| (at.clamp(0, last) as usize, weigh(at))).filter(|&(_, weight)| weight != 0.0);
            let terms = terms.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
            let terms = terms.collect_vec();
            let total: f64 = terms.iter().map(|(_, weight)| weight).sum();
            if terms.is_empty() {
                nearest
            } else {
                terms.into_iter().map(|(at, weight)| (at, weight / total)).collect()
            }
        };
        let mut outputs = (0..stretch.to).map(blend).collect_vec();
        let most = outputs.iter().map(Vec::len).max().unwrap_or(1);
        outputs.iter_mut().for_each(|terms| terms.resize(most, (terms[terms.len() - 1].0, 0.0)));
        Ok(Self { axis: stretch.axis, outputs })
    }

    fn eval(&self, x: &Tensor) -> Result<Tensor> {
        let (mut shape, count) = (x.shape().to_vec(), self.outputs.len());
        let size = std::mem::replace(&mut shape[self.axis], count);
        let (inner, values) = (shape[self.axis + 1..].iter().product::<usize>(), numbers(x));
        let element = |at: usize| {
            let (outer, terms) = (at / inner / count, &self.outputs[at / inner % count]);
            terms.iter().map(|(index, weight)| weight * values[(outer * size + index) * inner + at % inner]).sum()
        };
        tensor(&shape, x.elem(), (0..checked_count(&shape)?).map(element))
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let shape = [vec![self.outputs.len()], vec![1; x.shape().len() - 1 - self.axis]].concat();
        let mut sum = None;
        for tap in 0..self.outputs[0].len() {
            let taken = nn.take(x, self.axis, self.outputs.iter().map(|terms| terms[tap].0))?;
            let weights = self.outputs.iter().map(|terms| terms[tap].1);
            let term = match weights.clone().all_equal_value() {
                Ok(weight) => nn.scale(&taken, weight as f32)?,
                Err(_) => {
                    let weights = nn.constant(tensor(&shape, Elem::F32, weights)?)?;
                    nn.binary("mul", &taken, &weights)?
                }
            };
            sum = Some(match sum {
                Some(sum) => nn.binary("add", &sum, &term)?,
                None => term,
            });
        }
        sum.ok_or_else(|| error!("an output has no inputs"))
    }
}
