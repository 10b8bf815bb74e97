//! The geometry of a window that slides over the spatial axes of an image `[batch, channels, spatial...]`.

use itertools::{Itertools, iproduct, izip};

use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, OpDef, element_count};
use crate::{Result, attrs, ensure};

/// Length, area or volume.
pub const MAX_SPATIAL_AXES: usize = 3;

/// Each list has an item for each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub kernel: Vec<usize>,
    pub strides: Vec<usize>,
    pub dilations: Vec<usize>,
    pub low: Vec<usize>,
    pub high: Vec<usize>,
}

impl Window {
    /// Adds the attributes that [`Self::read`] reads to a declaration.
    pub fn declare(def: OpDef) -> OpDef {
        def.attr::<Vec<usize>>("strides", "For each spatial axis, the step between windows.")
            .attr::<Vec<usize>>("dilations", "The step between the taps of one window.")
            .attr::<Vec<usize>>("low", "The padding before each spatial axis.")
            .attr::<Vec<usize>>("high", "The padding after it.")
    }

    pub fn read(kernel: &[usize], attrs: &Attrs) -> Result<Self> {
        let (strides, dilations) = (attrs.get("strides")?, attrs.get("dilations")?);
        Ok(Self { kernel: kernel.to_vec(), strides, dilations, low: attrs.get("low")?, high: attrs.get("high")? })
    }

    /// All but the kernel, which a convolution takes from its weights.
    pub fn attrs(&self) -> Attrs {
        let Self { strides, dilations, low, high, .. } = self;
        attrs! { strides = &strides[..], dilations = &dilations[..], low = &low[..], high = &high[..] }
    }

    /// Checks what does not depend on the padding.
    pub fn check(&self, image: &[usize]) -> Result<()> {
        let axes = image.len().saturating_sub(2);
        let usable = (1..=MAX_SPATIAL_AXES).contains(&axes) && !image.contains(&0);
        ensure!(usable, "expected a batch, channels and 1 to {MAX_SPATIAL_AXES} spatial axes, found shape {image:?}");
        for (name, list) in [("kernel", &self.kernel), ("strides", &self.strides), ("dilations", &self.dilations)] {
            ensure!(list.len() == axes && !list.contains(&0), "expected {axes} positive {name} values, found {list:?}");
        }
        ensure!(self.low.len() == axes && self.high.len() == axes, "expected padding for {axes} spatial axes");
        element_count(&self.kernel).map(drop)
    }

    /// How many elements one window stretches over.
    pub fn span(&self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilations[axis] + 1
    }

    fn padded(&self, image: &[usize]) -> Vec<usize> {
        let spatial = izip!(&self.low, &image[2..], &self.high).map(|(low, size, high)| low + size + high);
        image[..2].iter().copied().chain(spatial).collect()
    }

    /// The number of windows along each spatial axis. The other methods need a window that this accepts.
    pub fn positions(&self, image: &[usize]) -> Result<Vec<usize>> {
        self.check(image)?;
        let padded = self.padded(image);
        element_count(&padded)?;
        let count = |(axis, &size): (usize, &usize)| {
            let span = self.span(axis);
            ensure!(span <= size, "a window of {span} does not fit the {size} padded elements of axis {}", axis + 2);
            Ok((size - span) / self.strides[axis] + 1)
        };
        padded[2..].iter().enumerate().map(count).collect()
    }

    /// The padding before and after every axis of the image, less the end that no window reaches.
    pub fn border(&self, image: &[usize]) -> Result<[Vec<usize>; 2]> {
        let reached = self.positions(image)?.into_iter().enumerate().map(|(axis, count)| {
            ((count - 1) * self.strides[axis] + self.span(axis)).saturating_sub(self.low[axis] + image[axis + 2])
        });
        Ok([[&[0, 0], &self.low[..]].concat(), [0, 0].into_iter().chain(reached).collect()])
    }

    /// Every window of every channel, with `filler` for the padding.
    pub(crate) fn slide<T: Copy>(&self, image: &[usize], elements: &[T], filler: T) -> Result<Windows<T>> {
        let (positions, padded) = (self.positions(image)?, self.padded(image));
        let strides = shape::strides(&padded);
        let scaled = |by: &[usize]| strides[2..].iter().zip(by).map(|(stride, by)| stride * by).collect_vec();
        let (corner, mut values) = (scaled(&self.low).iter().sum::<usize>(), vec![filler; padded.iter().product()]);
        offsets(image, &strides).zip(elements).for_each(|(at, &value)| values[corner + at] = value);
        let starts = offsets(&positions, &scaled(&self.strides)).collect();
        let taps = offsets(&self.kernel, &scaled(&self.dilations)).collect();
        Ok(Windows { values, plane: strides[1], starts, taps })
    }

    /// A small window that fits an image, for the rule checker.
    pub(super) fn example(image: &[usize], below: &mut dyn FnMut(usize) -> usize) -> Self {
        let sizes = image.get(2..).unwrap_or_default();
        let padding = [1, 3][below(2)];
        let mut each = |least, choices| sizes.iter().map(|_| least + below(choices)).collect_vec();
        let (strides, dilations, low, high) = (each(1, 2), each(1, 2), each(0, padding), each(0, padding));
        let longest = |axis: usize| (low[axis] + sizes[axis] + high[axis]).div_ceil(dilations[axis]).clamp(1, 3);
        let kernel = (0..sizes.len()).map(|axis| 1 + below(longest(axis))).collect();
        Self { kernel, strides, dilations, low, high }
    }
}

/// A padded image, as planes of one channel each.
pub(crate) struct Windows<T> {
    values: Vec<T>,
    plane: usize,
    /// Where each window starts in a plane.
    pub starts: Vec<usize>,
    pub taps: Vec<usize>,
}

impl<T: Copy> Windows<T> {
    pub fn elements(&self, plane: usize, start: usize) -> impl Iterator<Item = T> {
        self.taps.iter().map(move |tap| self.values[plane * self.plane + start + tap])
    }

    /// `sum` of each output's number and the elements that its filter meets, in the order of a convolution's result.
    pub fn convolve<S: Clone + Default>(
        &self,
        image: &[usize],
        weights: &[usize],
        sum: impl Fn(usize, &[T]) -> Result<S>,
    ) -> Result<Vec<S>> {
        let (groups, per_group, positions) = (image[1] / weights[1], weights[1], self.starts.len());
        let (filters, mut sums) = (weights[0] / groups, vec![S::default(); image[0] * weights[0] * positions]);
        let mut patch = Vec::new();
        for (group, (position, &start)) in iproduct!(0..image[0] * groups, self.starts.iter().enumerate()) {
            patch.clear();
            (0..per_group).for_each(|plane| patch.extend(self.elements(group * per_group + plane, start)));
            for plane in group * filters..(group + 1) * filters {
                sums[plane * positions + position] = sum(plane % weights[0], &patch)?;
            }
        }
        Ok(sums)
    }
}
