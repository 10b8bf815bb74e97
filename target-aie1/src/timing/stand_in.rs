//! Ops that only the timing model knows, for writing down published kernels that GAIA would not emit.
//! They cannot be interpreted or printed as C++.

use gaia_dialects::ensure;
use gaia_dialects::ir::{Dialect, OpDef, Type};
use gaia_dialects::kernel::for_loop;

use super::machine::{ACCUMULATOR, Files, Kind, VECTOR, X, Z};
use crate::aie1::{FLOATS, YIELD};

pub const UNROLLED: &str = "timing.unrolled";
pub const UNHINTED: &str = "timing.unhinted";
pub const ALIASED: &str = "timing.aliased";

/// Its name, summary, class, and the name and files of each operand.
type Instruction = (&'static str, &'static str, Kind, &'static [&'static str], &'static [Files]);

static INSTRUCTIONS: [Instruction; 6] = [
    ("timing.mul", "An integer or complex multiply.", Kind::IntMul, &["x", "z"], &[X, Z, X]),
    ("timing.mac", "An integer or complex multiply-add.", Kind::IntMac, &["acc", "x", "z"], &[ACCUMULATOR, X, Z, X]),
    ("timing.permute", "An integer shuffle, minimum or maximum.", Kind::Permute, &["x"], &[X]),
    ("timing.ups", "A vector into an integer accumulator.", Kind::Ups, &["x"], &[VECTOR]),
    ("timing.srs", "An integer accumulator into a vector.", Kind::Srs, &["acc"], &[ACCUMULATOR]),
    ("timing.convert", "A vector from float to integer, or back.", Kind::Convert, &["x"], &[VECTOR]),
];

/// The class of a stand-in, and the files of its operands.
pub fn instruction(name: &str) -> Option<(Kind, &'static [Files])> {
    INSTRUCTIONS.iter().find(|instruction| instruction.0 == name).map(|&(_, _, kind, _, files)| (kind, files))
}

pub fn dialect() -> Dialect {
    let instruction = |&(name, summary, kind, operands, _): &Instruction| {
        let def = OpDef::new(name, summary).operands(operands).infer(move |types, _| {
            ensure!(types.len() <= operands.len() + 3, "X has at most four registers");
            ensure!(types.iter().all(|ty| *ty == FLOATS), "{FLOATS} stands in for every type");
            Ok(vec![FLOATS])
        });
        if kind.multiplies() || kind == Kind::Permute { def.variadic("x_high") } else { def }
    };
    let aliased = OpDef::new(ALIASED, "The same memory, through a pointer without `restrict`.");
    let aliased = aliased.operands(&["memory"]).infer(|types, _| {
        ensure!(matches!(types[0], Type::MemRef(..)), "expected a memref, found {}", types[0]);
        Ok(types.to_vec())
    });
    let mut unrolled = for_loop(UNROLLED, YIELD);
    unrolled.summary = "As `aie1.for`, but timed as `count` copies of its body.".into();
    let mut unhinted = for_loop(UNHINTED, YIELD);
    unhinted.summary = "As `aie1.for`, but without `chess_prepare_for_pipelining`.".into();
    let ops = INSTRUCTIONS.iter().map(instruction).chain([aliased, unrolled, unhinted]).collect();
    Dialect { name: "timing", summary: "Stand-ins for validating the timing model. They are timed, never run.", ops }
}
