//! GridSample at a constant grid.

use itertools::iproduct;

use super::linear::{MAX_WORK, flag};
use super::resize::filter;
use super::trees::choice;
use crate::ir::{Attrs, Code, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::Operator;
use crate::{Result, attrs, bail, ensure, error};

/// The most pixels that all points read together.
const MAX_TAPS: usize = 1 << 20;
/// The coefficient of the cubic filter.
const CUBIC: f64 = -0.75;

pub fn operators() -> Vec<Operator> {
    let sample = Operator::new("GridSample", "X, interpolated at the points of a grid.", &["X"])
        .constant::<Tensor>("grid", "The coordinates of each point from -1 to 1, with the last axis of X first.")
        .attr::<String>("mode", "linear, the default, nearest or cubic.")
        .attr::<String>("padding_mode", "zeros, the default, border or reflection.")
        .attr::<i64>("align_corners", "Whether -1 and 1 are the centres of the outer pixels, and not their edges.")
        .eval(evaluate)
        .nn(lower);
    vec![sample]
}

#[derive(Clone, Copy)]
enum Padding {
    Zeros,
    Border,
    Reflection,
}

/// A pixel of one channel of one image, and its weight.
type Tap = (usize, f64);

struct Sampling {
    result: Vec<usize>,
    /// For each image, for each point, the same number of taps. One outside the image has a weight of 0.
    points: Vec<Vec<Tap>>,
}

impl Sampling {
    fn read(image: &[usize], attrs: &Attrs) -> Result<Self> {
        let grid: Tensor = attrs.get("grid")?;
        let (&[batch, channels, ref sizes @ ..], &[grids, ref extent @ .., rank @ 1..=3]) = (image, grid.shape())
        else {
            bail!("expected images and grids of 1 to 3 spatial axes, found shapes {image:?} and {:?}", grid.shape())
        };
        let fits =
            batch == grids && sizes.len() == rank && extent.len() == rank && !image.contains(&0) && grid.count() > 0;
        ensure!(fits, "a grid of shape {:?} does not fit images of shape {image:?}", grid.shape());
        let modes = [("nearest", 0), ("linear", 1), ("bilinear", 1), ("cubic", 2), ("bicubic", 2)];
        let paddings = [("zeros", Padding::Zeros), ("border", Padding::Border), ("reflection", Padding::Reflection)];
        let (radius, padding) =
            (choice(attrs, "mode", "linear", &modes)?, choice(attrs, "padding_mode", "zeros", &paddings)?);
        if grid.count() / rank * usize::from(2 * radius).max(1).pow(rank as u32) > MAX_TAPS {
            return Err(error!("the grid reads more than {MAX_TAPS} pixels").code(Code::UnsupportedOp));
        }
        let (aligned, coordinates) = (flag(attrs, "align_corners")?, grid.floats()?);
        ensure!(coordinates.iter().all(|coordinate| coordinate.is_finite()), "the grid must be finite");
        let point = |coordinates: &[f32]| {
            sizes.iter().zip(coordinates.iter().rev()).fold(vec![(0, 1.0)], |outer, (&size, &coordinate)| {
                let inner = axis_taps(coordinate, size, radius, padding, aligned);
                iproduct!(outer, inner).map(|((row, a), (column, b))| (row * size + column, a * b)).collect()
            })
        };
        Ok(Self {
            result: [&[batch, channels], extent].concat(),
            points: coordinates.chunks(rank).map(point).collect(),
        })
    }
}

/// The taps along an axis of this size. A `radius` of 0 takes the nearest pixel.
fn axis_taps(coordinate: f32, size: usize, radius: u8, padding: Padding, aligned: bool) -> Vec<Tap> {
    // In float32, as in ONNX Runtime, since that decides which pixel is nearest.
    let (last, length) = ((size - 1) as f64, size as f32);
    let place =
        if aligned { (coordinate + 1.0) / 2.0 * (length - 1.0) } else { ((coordinate + 1.0) * length - 1.0) / 2.0 };
    let place = f64::from(place.clamp(f32::MIN, f32::MAX));
    let (low, span) = if aligned { (0.0, last) } else { (-0.5, last + 1.0) };
    let tap = |pixel: f64, weight: f64| match padding {
        Padding::Zeros if !(0.0..=last).contains(&pixel) => (0, 0.0),
        Padding::Reflection if span > 0.0 => {
            let reflected = low + span - (span - (pixel - low).rem_euclid(2.0 * span)).abs();
            (reflected.clamp(0.0, last) as usize, weight)
        }
        _ => (pixel.clamp(0.0, last) as usize, weight),
    };
    if radius == 0 {
        return vec![tap(place.round_ties_even(), 1.0)];
    }
    let (floor, offsets) = (place.floor(), (1 - i32::from(radius)..=radius.into()).map(f64::from));
    offsets.map(|offset| tap(floor + offset, filter(radius, CUBIC, (place - floor - offset).abs()))).collect()
}

fn evaluate(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (Sampling { result, points }, values) = (Sampling::read(x[0].shape(), attrs)?, numbers(&x[0]));
    let work = checked_count(&result)? as u64 * points[0].len() as u64;
    ensure!(work <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
    let (pixels, each) = (values.len() / result[0] / result[1], points.len() / result[0]);
    let samples = values.chunks(pixels).enumerate().flat_map(|(at, plane)| {
        let sum = |taps: &Vec<Tap>| {
            taps.iter().filter(|tap| tap.1 != 0.0).map(|&(pixel, weight)| plane[pixel] * weight).sum()
        };
        points[at / result[1] * each..][..each].iter().map(sum)
    });
    tensor(&result, Elem::F32, samples)
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let Sampling { result, points } = Sampling::read(x[0].shape(), attrs)?;
    let (&[batch, channels], taps) = (&result[..2], points[0].len()) else { bail!("expected a batch and channels") };
    let planes = nn.reshape(&x[0], &[batch, channels, x[0].ty().count() / batch / channels])?;
    let mut images = Vec::new();
    for (image, points) in points.chunks(points.len() / batch).enumerate() {
        let (pixels, weights): (Vec<_>, Vec<_>) = iproduct!(0..taps, points)
            .map(|(tap, point)| point[tap])
            .map(|(pixel, weight)| (pixel as f64, weight))
            .unzip();
        let shape = [taps, points.len()];
        let counted =
            nn.constant(tensor(&shape, Elem::F32, weights.iter().map(|&weight| f64::from(weight != 0.0)))?)?;
        let (plane, indices) = (nn.slice(&planes, 0, image, 1)?, tensor(&shape, Elem::I64, pixels)?);
        let read = nn.onnx("Gather", &[plane], attrs! { indices = indices, axis = 2i64 })?;
        let terms = nn.with_tensor("mul", &read, &tensor(&shape, Elem::F32, weights)?)?;
        images.push(nn.binary("when", &counted, &terms).and_then(|terms| nn.reduce("add", &terms, &[2]))?);
    }
    nn.concat(&images, 0).and_then(|samples| nn.reshape(&samples, &result))
}
