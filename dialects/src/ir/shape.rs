//! Arithmetic on static, row-major shapes.

use itertools::Itertools;

use crate::{Result, bail, ensure};

/// The most elements that one tensor may hold, so that no input can ask for unbounded memory.
pub const MAX_ELEMENTS: usize = 1 << 28;

/// The most axes of a tensor. A constant nests one list for each, and the parser bounds nesting.
pub(super) const MAX_RANK: usize = 32;

/// The number of elements of a shape, or an error past [`MAX_ELEMENTS`].
pub fn element_count(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor of {} axes exceeds the limit of {MAX_RANK}", shape.len());
    // Empty dimensions count as 1 here, so that no stride of an accepted shape can overflow.
    let bound = shape.iter().fold(1usize, |count, &dim| count.saturating_mul(dim.max(1)));
    ensure!(bound <= MAX_ELEMENTS, "a tensor of shape {shape:?} exceeds the limit of {MAX_ELEMENTS} elements");
    Ok(shape.iter().product())
}

pub fn strides(shape: &[usize]) -> Vec<usize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The shape that NumPy's broadcasting gives two operands.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let mut shape = Vec::new();
    for pair in a.iter().rev().zip_longest(b.iter().rev()) {
        shape.push(match pair.or(&1, &1) {
            (&dim, 1) | (1, &dim) => dim,
            (x, y) if x == y => *x,
            _ => bail!("shapes {a:?} and {b:?} do not broadcast"),
        });
    }
    shape.reverse();
    element_count(&shape)?;
    Ok(shape)
}

/// The stride in `from` of each axis of `to`: 0 where the value repeats.
pub fn broadcast_strides(from: &[usize], to: &[usize]) -> Result<Vec<usize>> {
    ensure!(broadcast(from, to)? == to, "shape {from:?} does not broadcast to {to:?}");
    let own = from.iter().zip(strides(from)).map(|(&dim, stride)| if dim == 1 { 0 } else { stride });
    Ok(std::iter::repeat_n(0, to.len() - from.len()).chain(own).collect())
}

/// Element `i` of the result is `items[perm[i]]`.
pub fn permute<T: Clone>(items: &[T], perm: &[usize]) -> Result<Vec<T>> {
    let valid = perm.iter().copied().sorted().eq(0..items.len());
    ensure!(valid, "{perm:?} is not a permutation of {} axes", items.len());
    Ok(perm.iter().map(|&axis| items[axis].clone()).collect())
}

/// The permutation that undoes `perm`.
pub fn inverse(perm: &[usize]) -> Vec<usize> {
    (0..perm.len()).sorted_by_key(|&axis| perm[axis]).collect()
}

pub fn check_axis(shape: &[usize], axis: usize) -> Result<()> {
    ensure!(axis < shape.len(), "axis {axis} is out of range for shape {shape:?}");
    Ok(())
}

pub fn slice(shape: &[usize], axis: usize, start: usize, size: usize) -> Result<Vec<usize>> {
    check_axis(shape, axis)?;
    let fits = start.saturating_add(size) <= shape[axis];
    ensure!(fits, "{size} elements from {start} do not fit axis {axis} of shape {shape:?}");
    let mut sliced = shape.to_vec();
    sliced[axis] = size;
    Ok(sliced)
}

pub fn concat<'a>(mut shapes: impl Iterator<Item = &'a [usize]>, axis: usize) -> Result<Vec<usize>> {
    let Some(first) = shapes.next() else { bail!("there is nothing to concatenate") };
    check_axis(first, axis)?;
    let mut joined = first.to_vec();
    for shape in shapes {
        let agree = shape.len() == first.len() && (0..shape.len()).all(|at| at == axis || shape[at] == first[at]);
        ensure!(agree, "cannot concatenate {first:?} and {shape:?} along axis {axis}");
        joined[axis] += shape[axis];
    }
    element_count(&joined)?;
    Ok(joined)
}

/// The dot product of `strides` with every index of `shape`, in row-major order.
pub fn offsets(shape: &[usize], strides: &[usize]) -> impl Iterator<Item = usize> + use<> {
    let mut axes: Vec<_> = shape.iter().zip(strides).map(|(&dim, &stride)| (0, dim, stride)).collect();
    let mut next = 0;
    (0..shape.iter().product::<usize>()).map(move |_| {
        let current = next;
        for (index, dim, stride) in axes.iter_mut().rev() {
            *index += 1;
            next += *stride;
            if index < dim {
                break;
            }
            next -= *dim * *stride;
            *index = 0;
        }
        current
    })
}
