//! Ops of the scalar unit, and those that take their address, lane picks or mask from it.

use gaia_dialects::ensure;
use gaia_dialects::ir::{OpDef, Type};
use gaia_dialects::kernel::{check_lookup, lookup_op, word_ops};

use super::{IMMEDIATE, IMMEDIATES, LOOKUP, WORD};
use crate::device::LANES;

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let immediate = OpDef::new(IMMEDIATE, "An integer that one move makes.")
        .attr::<i64>("value", "From -2048 to 2047.")
        .infer(|_, attrs| {
            ensure!(IMMEDIATES.contains(&attrs.get("value")?), "an immediate has 12 bits");
            Ok(vec![WORD])
        })
        .step(|op, compiler| {
            let value: i64 = op.attrs.get("value")?;
            compiler.emit_pure(op, move |_| [value as u32; LANES])
        });
    let lookup = lookup_op(LOOKUP).infer(|types, attrs| {
        let (lanes, elem) = (check_lookup(types, attrs, &WORD)?, types[0].elem());
        Ok(vec![if lanes == 1 { Type::Scalar(elem) } else { Type::Vector(LANES, elem) }])
    });
    word_ops("aie1", &WORD).into_iter().chain([immediate, lookup])
}
