//! The intrinsics on integers.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::{shift_of, storage_type};
use gaia_dialects::ir::{Elem, Op};
use gaia_dialects::kernel::Taps;

use super::body::{picked, x_operand};
use super::kernel::element_type;
use crate::aie1::{self, Pick, Z_STARTS};
use crate::device::LANES;

/// The C++ of an op on accumulators, or of a shuffle, given the names of its operands.
pub fn expression(op: &Op, operands: &[&str]) -> Result<Option<String>> {
    let (call, accumulates) = (op.mnemonic(), matches!(&*op.name, aie1::MAC8 | aie1::LMAC8));
    let (acc, factors) = operands.split_at(usize::from(accumulates));
    let acc: String = acc.iter().map(|acc| format!("{acc}, ")).collect();
    Ok(Some(match (&*op.name, factors) {
        (aie1::UPS, [x]) => {
            format!("::aie::accum<{}, {LANES}>({x}, {})", element_type(op.result()?.ty().elem()), shift_of(&op.attrs)?)
        }
        (aie1::SRS, [sum]) => format!("{sum}.to_vector<int32>({})", shift_of(&op.attrs)?),
        (aie1::SRS_PACK, sums) => {
            let (elem, shift) = (element_type(storage_type(&op.attrs)?), shift_of(&op.attrs)?);
            let sum = if let [low, high] = sums { format!("::aie::concat({low}, {high})") } else { sums.concat() };
            format!("{sum}.to_vector<{elem}>({shift}).cast_to<int32>().grow<{LANES}>()")
        }
        (aie1::MUL8 | aie1::MAC8, [samples, weights @ ..]) => {
            let taps = Taps::read(&op.attrs)?;
            let x = format!(
                "::aie::concat({}).cast_to<{}>()",
                weights.join(", "),
                element_type(Taps::weight_type(taps.samples))
            );
            let z = format!("{samples}.cast_to<{}>(), {}", element_type(taps.samples), taps.start % Z_STARTS);
            let (x_offsets, z_offsets) = aie1::dot_offsets(&taps);
            let (x_square, z_square) = if taps.samples == Elem::I16 { ("0x3210", "") } else { ("0x3120", ", 0x3210") };
            format!(
                "::{call}({acc}{x}, 0, {x_offsets:#010x}, 16, {x_square}, {z}, {z_offsets:#010x}, {}{z_square})",
                taps.step
            )
        }
        (aie1::MAC8_WORDS, [acc, x, z]) => {
            format!("::mac8({acc}, {x}.grow<16>(), 0, 0x76543210, 0, {z}.cast_to<int16>(), 0, 0xeca86420, 1)")
        }
        (aie1::LMUL8 | aie1::LMAC8, [x, z, high @ ..]) => {
            format!("::{call}({acc}{}, {})", x_operand(op, x, high.first().copied())?, picked(op, z, Pick::Z)?)
        }
        (aie1::SHUFFLE, [x, high @ ..]) => {
            let (x, elem) = (x_operand(op, x, high.first().copied())?, op.result()?.ty().elem());
            let call = if elem == Elem::F32 { "fpshuffle16" } else { "shuffle16" };
            format!("::aie::vector<{}, 16>(::{call}({x}, 0x00000000)).extract<{LANES}>(0)", element_type(elem))
        }
        _ => return Ok(None),
    }))
}
