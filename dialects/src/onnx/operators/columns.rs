//! Col2Im, the adjoint of taking an image's windows.

use itertools::{Itertools, iproduct};

use crate::ir::shape::{offsets, strides};
use crate::ir::{Attrs, Elem, Tensor, Value, element_count};
use crate::nn::MAX_SPATIAL_AXES;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::Operator;
use crate::{Result, attrs, bail, ensure};

pub fn operators() -> Vec<Operator> {
    let col2im = Operator::new("Col2Im", "Adds each column to its block of an image.", &["input"])
        .constant::<Vec<i64>>("image_shape", "The spatial axes of the result.")
        .constant::<Vec<i64>>("block_shape", "The taps of a block along each.")
        .attr::<Vec<i64>>("strides", "The step between blocks; 1 by default.")
        .attr::<Vec<i64>>("dilations", "The step between taps; 1 by default.")
        .attr::<Vec<i64>>("pads", "The padding before each spatial axis, then that after each.")
        .eval(evaluate)
        .nn(lower);
    vec![col2im]
}

struct Blocks {
    /// The batch, the channels and the spatial axes of the result.
    image: Vec<usize>,
    taps: Vec<usize>,
    steps: Vec<usize>,
    dilations: Vec<usize>,
    pads: Vec<usize>,
    /// Along each axis, the number of blocks and the elements that lie beyond the last.
    counts: Vec<usize>,
    beyond: Vec<usize>,
}

impl Blocks {
    fn read(shape: &[usize], attrs: &Attrs) -> Result<Self> {
        let (sizes, taps) = (attrs.get::<Vec<usize>>("image_shape")?, attrs.get::<Vec<usize>>("block_shape")?);
        let (rank, list) = (sizes.len(), |name, usual| attrs.optional(name).map(|given| given.unwrap_or(usual)));
        ensure!((1..=MAX_SPATIAL_AXES).contains(&rank), "expected 1 to {MAX_SPATIAL_AXES} spatial axes, found {rank}");
        let (steps, dilations) = (list("strides", vec![1; rank])?, list("dilations", vec![1; rank])?);
        let pads = list("pads", vec![0; 2 * rank])?;
        let is_valid = [&sizes, &taps, &steps, &dilations].iter().all(|list| list.len() == rank && !list.contains(&0));
        ensure!(is_valid && pads.len() == 2 * rank, "its attributes do not describe blocks along {rank} axes");
        let room = |at: usize| (sizes[at] + pads[at] + pads[rank + at] - 1).checked_sub((taps[at] - 1) * dilations[at]);
        let places = (0..rank).map(|at| room(at).map(|room| (room / steps[at] + 1, room % steps[at])));
        let Some((counts, beyond)): Option<(Vec<_>, _)> = places.collect() else {
            bail!("a block is larger than the padded image")
        };
        let (area, total) = (element_count(&taps)?, element_count(&counts)?);
        let image = match *shape {
            [batch, rows, columns] if rows % area == 0 && columns == total => {
                [&[batch, rows / area], &sizes[..]].concat()
            }
            _ => bail!("expected {total} columns of blocks of {area} taps, found shape {shape:?}"),
        };
        checked_count(&image).map(|_| Self { image, taps, steps, dilations, pads, counts, beyond })
    }
}

fn evaluate(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let Blocks { image, taps, steps, dilations, pads, counts, .. } = Blocks::read(x[0].shape(), attrs)?;
    let (mut sums, image_strides) = (vec![0.0; checked_count(&image)?], strides(&image));
    let layout = [&[image[0] * image[1]], &taps[..], &counts].concat();
    let layout_strides = strides(&layout);
    for (at, value) in offsets(&layout, &layout_strides).zip(numbers(&x[0])) {
        let index = |axis: usize| at / layout_strides[axis] % layout[axis];
        let place = (0..taps.len()).try_fold(index(0) * image_strides[1], |place, axis| {
            let padded = index(1 + taps.len() + axis) * steps[axis] + index(1 + axis) * dilations[axis];
            let inside = padded.checked_sub(pads[axis]).filter(|&inside| inside < image[2 + axis])?;
            Some(place + inside * image_strides[2 + axis])
        });
        place.into_iter().for_each(|place| sums[place] += value);
    }
    tensor(&image, Elem::F32, sums)
}

/// A transposed convolution in which each row of a block has a filter with a single 1.
fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let Blocks { image, taps, steps, dilations, pads, counts, beyond } = Blocks::read(x[0].shape(), attrs)?;
    let (rows, area) = (x[0].shape()[1], taps.iter().product::<usize>());
    let ones = iproduct!(0..rows, 0..area).map(|(row, tap)| f64::from(row % area == tap));
    let filters = nn.constant(tensor(&[&[rows, 1], &taps[..]].concat(), Elem::F32, ones)?)?;
    let blocks = nn.reshape(&x[0], &[image[0], rows].into_iter().chain(counts).collect_vec())?;
    let attrs =
        attrs! { group = image[1], strides = steps, dilations = dilations, pads = pads, output_padding = beyond };
    nn.onnx("ConvTranspose", &[blocks, filters], attrs)
}
