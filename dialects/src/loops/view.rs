//! `loop.view`, for transposes, slices and broadcasts, and `loop.pad`.

use itertools::Itertools;

use super::VIEW;
use super::generic::check_map;
use crate::ir::{AffineMap, Attrs, OpDef, Type, element_count, shape};
use crate::op;
use crate::{Result, ensure};

op! {
    /// Elements of x picked by an affine map. It costs nothing: readers take them where they lie.
    pub View = [VIEW](x) {
        /// The result's shape.
        shape: Vec<usize>,
        /// From the result's indices to those of x.
        map: AffineMap,
    }
}

/// For each element of a view, its row-major position in a source of this shape.
pub fn view_positions(source: &[usize], attrs: &Attrs) -> Result<impl Iterator<Item = usize> + use<>> {
    let ranges = attrs.get::<Vec<usize>>("shape")?.into_iter().map(|size| 0..size).collect_vec();
    let strides = shape::strides(source).into_iter().map(|stride| stride as i64);
    Ok(attrs.get::<AffineMap>("map")?.weighted_sum(strides).over(&ranges))
}

pub(super) fn op() -> OpDef {
    View::declare()
        .infer(|types, attrs| {
            let shape: Vec<usize> = attrs.get("shape")?;
            ensure!(element_count(&shape)? > 0, "a view cannot be empty");
            check_map(&attrs.get("map")?, &shape.iter().map(|&size| 0..size).collect_vec(), &types[0])?;
            Ok(vec![Type::tensor(&shape, types[0].elem())])
        })
        .eval(|x, attrs| Ok(vec![x[0].gather(&attrs.get::<Vec<_>>("shape")?, view_positions(x[0].shape(), attrs)?)?]))
}
