//! Ops on packed tensors. Each such tensor becomes its shape in memory, and the op a plain one on that.

use gaia_dialects::ir::{Attrs, Builder, Op, Tensor, Type, Value, ValueMap, shape, types_of};
use gaia_dialects::{Result, attrs, error, nn};
use itertools::Itertools;

use super::window;

/// `types` are those that the operands had in `nn`.
pub(super) fn lower(op: &Op, types: &[Type], builder: &mut Builder, constants: &mut ValueMap<Tensor>) -> Result<Value> {
    if matches!(&*op.name, nn::CONV | nn::POOL) {
        return window::lower(builder, op, types);
    }
    let mut plain = |name: &str, operands: &[Value], attrs: Attrs| {
        let types = types_of(operands);
        let results = builder.registry.get(name)?.result_types(&types, &attrs)?;
        let lowered =
            super::lower(&Op::new(name.to_owned(), operands.to_vec(), attrs, results), &types, builder, constants);
        lowered?.and_then(|mut values| values.pop()).ok_or_else(|| error!("'{name}' has no lowering to loops"))
    };
    let (result, mut attrs) = (op.result()?, op.attrs.clone());
    let layout = result.ty().layout();
    let stored = attrs! { shape = layout.stored_shape(result.shape()) };
    match &*op.name {
        nn::REINTERPRET => return plain("nn.reshape", &op.operands, stored),
        nn::PACK | nn::UNPACK => {
            let rank = types[0].layout().order.len().max(layout.order.len());
            let [from, to] = [types[0].layout().order, layout.order]
                .map(|order| order.into_iter().pad_using(rank, |axis| axis).collect_vec());
            let source = op.operands[0].shape().iter().copied().pad_using(rank, |_| 1).collect_vec();
            let source = plain("nn.reshape", &op.operands, attrs! { shape = source })?;
            let moved =
                plain("nn.transpose", &[source], attrs! { perm = shape::permute(&shape::inverse(&from), &to)? })?;
            return plain("nn.reshape", &[moved], stored);
        }
        _ => {}
    }
    let places = shape::inverse(&layout.order);
    if let Some(axis) = op.attrs.optional::<usize>("axis")? {
        attrs.set("axis", places[axis]);
    }
    if let Some(axes) = op.attrs.optional::<Vec<usize>>("axes")? {
        attrs.set("axes", axes.into_iter().map(|axis| places[axis]).collect_vec());
    }
    for side in ["low", "high"] {
        if let Some(border) = op.attrs.optional::<Vec<usize>>(side)? {
            attrs.set(side, layout.arrange(&border, 0));
        }
    }
    plain(if op.name == nn::BORDER { nn::PAD } else { &op.name }, &op.operands, attrs)
}
