//! The instruction that each op on registers is.

use gaia_dialects::ir::{Elem, Op, Type};
use gaia_dialects::kernel::{WordFunction, short_function};

use super::machine::{ACCUMULATOR, Files, Kind, RESULT, SCALAR, VECTOR, X, Z};
use crate::aie1::{self, FloatIntrinsic};

/// Its class, and the files that it reads its operands from in turn. The last serves for any more.
pub fn instruction(op: &Op) -> Option<(Kind, &'static [Files])> {
    Some(match &*op.name {
        name if let Some(intrinsic) = FloatIntrinsic::named(name) => {
            match (intrinsic.accumulates, intrinsic.multiplies) {
                (true, true) => (Kind::FloatMac, &[RESULT, X, Z, X]),
                (true, false) => (Kind::FloatMac, &[RESULT, X]),
                (false, true) => (Kind::FloatMul, &[X, Z, X]),
                (false, false) => (Kind::FloatMul, &[X]),
            }
        }
        aie1::MUL8 | aie1::MUL16 | aie1::MUL16_LANES => (Kind::IntMul, &[Z, X]),
        aie1::MAC8 | aie1::MAC16 | aie1::MAC16_LANES => (Kind::IntMac, &[ACCUMULATOR, Z, X]),
        aie1::LMUL8 => (Kind::IntMul, &[X, Z, X]),
        aie1::LMAC8 | aie1::MAC8_WORDS => (Kind::IntMac, &[ACCUMULATOR, X, Z, X]),
        aie1::LT | aie1::GE if op.operands[0].ty().elem() == Elem::I32 => (Kind::IntCompare, &[X, VECTOR]),
        aie1::LT | aie1::GE => (Kind::FloatCompare, &[RESULT, X]),
        aie1::SHUFFLE => (Kind::Permute, &[X]),
        aie1::SELECT => (Kind::Permute, &[X, VECTOR, SCALAR]),
        aie1::ADD | aie1::SUB | aie1::MAX | aie1::MIN => (Kind::Permute, &[X, VECTOR]),
        aie1::UNPACK => (Kind::Permute, &[VECTOR]),
        aie1::UPS => (Kind::Ups, &[VECTOR]),
        aie1::SRS | aie1::SRS_PACK => (Kind::Srs, &[ACCUMULATOR]),
        aie1::INSERT => (Kind::Insert, &[VECTOR, SCALAR]),
        aie1::INSERT_HALF => (Kind::Insert, &[VECTOR]),
        aie1::EXTRACT => (Kind::Extract, &[VECTOR]),
        aie1::INV => (Kind::Nonlinear, &[SCALAR]),
        aie1::SET_ROUNDING | aie1::SET_SATURATION => (Kind::Move, &[]),
        _ if short_function(op.mnemonic()).is_some() => (Kind::Permute, &[X, VECTOR]),
        _ if WordFunction::named(op.mnemonic()).is_some() => (Kind::Integer, &[SCALAR]),
        _ => return None,
    })
}

/// Repeats the last of some operands' files.
pub fn in_turn(files: &[Files]) -> impl Iterator<Item = Files> {
    files.iter().chain(files.last().into_iter().cycle()).copied()
}

/// A mask lives in a scalar register.
pub fn files_of(ty: &Type) -> Files {
    match ty {
        Type::Vector(_, Elem::I48 | Elem::I64) => ACCUMULATOR,
        Type::Vector(_, elem) if *elem != Elem::I1 => VECTOR,
        _ => SCALAR,
    }
}
