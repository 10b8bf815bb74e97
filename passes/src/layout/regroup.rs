//! The reshapes of a packed tensor that move no element.

use std::cmp::Reverse;

use gaia_dialects::ir::{Layout, Type, shape};
use itertools::Itertools;

/// The step in memory along each logical axis.
pub(super) fn memory_strides(ty: &Type) -> Vec<usize> {
    let layout = ty.layout();
    let stored = shape::strides(&layout.stored_shape(ty.shape()));
    shape::inverse(&layout.order).into_iter().take(ty.shape().len()).map(|place| stored[place]).collect()
}

/// The layout in which the tensor's memory holds it under the shape `to`, if there is one.
///
/// It keeps the stored shape where it can, since a nest fuses only into one of the same shape.
pub(super) fn layout_after_reshape(ty: &Type, to: &[usize]) -> Option<Layout> {
    let (effective, stored) = (effective_order(ty, to)?, ty.layout().stored_shape(ty.shape()));
    let fitted = |stored: &[usize]| {
        let (mut long, mut short) = (effective.iter().copied(), (0..).filter(|axis| !effective.contains(axis)));
        let order = stored.iter().map(|&size| if size == 1 { short.next() } else { long.next() });
        order.collect::<Option<Vec<_>>>().map(Layout::from)
    };
    let short_first = (0..to.len()).filter(|axis| !effective.contains(axis)).chain(effective.clone()).collect_vec();
    let usual = [Layout::row_major(to.len()), Layout::channels_last(to.len())];
    let candidates = usual.into_iter().chain(fitted(&stored)).chain([short_first.into()]);
    let valid = candidates.filter(|layout| layout.check(to).is_ok() && layout.effective_order(to) == effective);
    valid.min_by_key(|layout| layout.stored_shape(to) != stored)
}

/// The long axes of `to`, outermost in memory first. None if one of them spans axes that are not stored together.
fn effective_order(ty: &Type, to: &[usize]) -> Option<Vec<usize>> {
    let axes = ty.shape().iter().copied().zip(memory_strides(ty)).filter(|&(size, _)| size != 1);
    let join = |outer: (usize, usize), inner: (usize, usize)| {
        if outer.1 == inner.0 * inner.1 { Ok((outer.0 * inner.0, inner.1)) } else { Err((outer, inner)) }
    };
    let (mut runs, mut strides) = (axes.coalesce(join).collect_vec(), Vec::new());
    for (axis, &size) in to.iter().enumerate().rev().filter(|&(_, &size)| size != 1) {
        let (left, stride) = runs.pop().filter(|(left, _)| left % size == 0)?;
        strides.push((Reverse(stride), axis));
        runs.extend((left > size).then_some((left / size, stride * size)));
    }
    Some(strides.into_iter().sorted().map(|(_, axis)| axis).collect())
}
