//! Ops that change how a tensor is stored, and type inference on packed tensors.
//!
//! The interpreter holds every tensor in logical order, so most of them compute nothing.

use itertools::Itertools;

use super::{BORDER, PACK, REINTERPRET, UNPACK, window};
use crate::ir::{Attrs, Border, Layout, OpDef, Tensor, Type, element_count, shape};
use crate::op;
use crate::{Result, ensure};

op! {
    /// The same memory under another shape and order. No element moves.
    pub Reinterpret = [REINTERPRET](x) {
        /// The order of x's layout.
        from: Vec<usize>,
        /// The result's shape.
        shape: Vec<usize>,
        /// The order of its layout.
        order: Vec<usize>,
    }
}

pub fn ops() -> [OpDef; 4] {
    let unchanged = |name, summary| OpDef::new(name, summary).operands(&["x"]).eval(|x, _| Ok(x.to_vec()));
    let pack = unchanged(PACK, "The same tensor, stored in another order.")
        .attr::<Vec<usize>>("order", "The order of the result's layout.")
        .infer(|types, attrs| {
            let ty = Type::stored(borderless(&types[0])?, types[0].elem(), attrs.get::<Vec<_>>("order")?.into())?;
            ensure!(ty.is_packed(), "a tensor in row-major order comes from '{UNPACK}'");
            Ok(vec![ty])
        });
    let unpack = unchanged(UNPACK, "A packed tensor, stored in row-major order.").infer(|types, _| {
        ensure!(types[0].is_packed(), "expected a packed tensor, found {}", types[0]);
        Ok(vec![Type::tensor(borderless(&types[0])?, types[0].elem())])
    });
    let border = unchanged(BORDER, "The same tensor, stored with the border that a convolution or pool reads.")
        .attr::<Vec<usize>>("low", "The border before each logical axis.")
        .attr::<Vec<usize>>("high", "The border after each.")
        .attr::<f32>("value", "What the border holds.")
        .infer(|types, attrs| {
            let layout = Layout { border: Some(Border::read(attrs)?), ..types[0].layout() };
            Ok(vec![Type::stored(borderless(&types[0])?, types[0].elem(), layout)?])
        });
    let reinterpret = Reinterpret::declare()
        .infer(|types, attrs| {
            let (from, to) = (borderless(&types[0])?, attrs.get::<Vec<usize>>("shape")?);
            ensure!(
                attrs.get::<Vec<usize>>("from")? == types[0].layout().order,
                "'from' is not the order of {}",
                types[0]
            );
            ensure!(element_count(&to)? == types[0].count(), "cannot reinterpret {from:?} as {to:?}");
            Ok(vec![Type::stored(&to, types[0].elem(), attrs.get::<Vec<_>>("order")?.into())?])
        })
        .eval(|x, attrs| {
            let (to, layout) = (attrs.get::<Vec<usize>>("shape")?, Layout::from(attrs.get::<Vec<_>>("order")?));
            let memory = store(&x[0], &attrs.get::<Vec<_>>("from")?.into())?.reshaped(&layout.stored_shape(&to))?;
            Ok(vec![memory.transposed(&shape::inverse(&layout.order))?.reshaped(&to)?])
        });
    [pack, unpack, border, reinterpret]
}

/// A tensor's elements as they lie in memory.
pub fn store(x: &Tensor, layout: &Layout) -> Result<Tensor> {
    x.reshaped(&x.shape().iter().copied().pad_using(layout.order.len(), |_| 1).collect_vec())?.transposed(&layout.order)
}

/// The shape of a tensor, packed or not, that has no border.
fn borderless(ty: &Type) -> Result<&[usize]> {
    ty.unpacked().tensor_shape()?;
    ensure!(ty.layout().border.is_none(), "only a convolution or a pool reads a border, as of {ty}");
    Ok(ty.shape())
}

/// Lets an op take operands that are all packed alike, or else have no axes. Its result is then packed so too.
pub fn in_any_layout(mut def: OpDef) -> OpDef {
    def.keeps_layout = true;
    def.around_infer(|infer, types, attrs| {
        let Some(first) = types.iter().find(|ty| ty.is_packed()) else { return infer(types, attrs) };
        for ty in types.iter().filter(|ty| ty.is_packed() || !ty.shape().is_empty()) {
            let alike = borderless(ty)?.len() == first.shape().len() && ty.layout() == first.layout();
            ensure!(alike, "the layouts of {first} and {ty} differ");
        }
        let results = infer(&types.iter().map(Type::unpacked).collect_vec(), attrs)?;
        results.iter().map(|ty| Type::stored(ty.shape(), ty.elem(), first.layout())).collect()
    })
}

/// The border that a convolution or pool reads around its image, if any.
pub fn border_read(operands: &[Type], attrs: &Attrs) -> Result<Option<Border>> {
    let (window, filler) = window(operands, attrs)?;
    let [low, high] = window.border(operands[0].shape())?;
    Ok(low.iter().chain(&high).any(|&size| size > 0).then(|| Border { low, high, value: filler.into() }))
}

/// Lets a convolution or pool take a channels-last image, with or without the border it reads, and then give one.
pub fn channels_last(def: OpDef) -> OpDef {
    def.around_infer(|infer, types, attrs| {
        let image = &types[0];
        if !image.is_packed() {
            return infer(types, attrs);
        }
        let results = infer(&[&[image.unpacked()], &types[1..]].concat(), attrs)?;
        let (found, expected) = (image.layout(), Layout::channels_last(image.shape().len()));
        ensure!(found.order == expected.order, "expected the order {:?}, found {image}", expected.order);
        let fits = found.border.is_none() || found.border == border_read(types, attrs)?;
        ensure!(fits, "the border of {image} is not the one that it reads");
        results.iter().map(|ty| Type::stored(ty.shape(), ty.elem(), expected.clone())).collect()
    })
}
