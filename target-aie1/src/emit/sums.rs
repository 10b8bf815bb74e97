//! The intrinsics on integers.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::{shift_of, storage_type};
use gaia_dialects::ir::{Elem, Op};
use gaia_dialects::kernel::{SUM_PAIR, short_function};

use crate::aie1::{self, Pick, Selection};
use crate::device::{HALF, LANES};
use crate::names::element_type;

/// Some registers end to end.
fn joined(registers: &[&str]) -> String {
    if let [one] = registers { (*one).to_owned() } else { format!("::aie::concat({})", registers.join(", ")) }
}

/// Words as lanes of a type.
fn cast(words: &str, elem: Elem) -> String {
    if elem == Elem::I32 { words.to_owned() } else { format!("{words}.cast_to<{}>()", element_type(elem)) }
}

/// The C++ of an op on accumulators or samples, or of a shuffle, given the names of its operands.
pub fn expression(op: &Op, operands: &[&str]) -> Result<Option<String>> {
    let call = op.mnemonic().trim_end_matches("_lanes");
    let (acc, factors) = operands.split_at(usize::from(matches!(call, "mac8" | "mac16" | "lmac8")));
    let acc: String = acc.iter().map(|acc| format!("{acc}, ")).collect();
    Ok(Some(match (&*op.name, factors) {
        (aie1::UPS, words) => {
            let (sum, has_samples) = (op.result()?.ty(), op.attrs.optional("samples")? == Some(true));
            let x = cast(&joined(words), if has_samples { Elem::I16 } else { Elem::I32 });
            format!("::aie::accum<{}, {}>({x}, {})", element_type(sum.elem()), sum.count(), shift_of(&op.attrs)?)
        }
        (aie1::HALF_SUM, [sum]) => format!("{sum}.extract<{LANES}>({})", op.attrs.get::<usize>("half")?),
        (aie1::SRS, [sum]) => format!("{sum}.to_vector<int32>({})", shift_of(&op.attrs)?),
        (aie1::SRS_PACK, sums) => {
            let (elem, shift) = (storage_type(&op.attrs)?, shift_of(&op.attrs)?);
            let is_whole = elem == Elem::I16 && *op.operands[0].ty() == SUM_PAIR;
            let grown = if is_whole { String::new() } else { format!(".grow<{LANES}>()") };
            format!("{}.to_vector<{}>({shift}).cast_to<int32>(){grown}", joined(sums), element_type(elem))
        }
        (aie1::UNPACK, [x]) => {
            format!("{}.unpack().cast_to<int32>()", cast(&format!("{x}.extract<{HALF}>(0)"), storage_type(&op.attrs)?))
        }
        (aie1::INSERT_HALF, [low, high]) => {
            format!("::aie::concat({low}.extract<{HALF}>(0), {high}.extract<{HALF}>(0))")
        }
        (_, [a, b]) if let Some(function) = short_function(call) => {
            format!("::aie::{function}({}, {}).cast_to<int32>()", cast(a, Elem::I16), cast(b, Elem::I16))
        }
        (aie1::MUL8 | aie1::MAC8 | aie1::MUL16 | aie1::MAC16 | aie1::MUL16_LANES | aie1::MAC16_LANES, [z, x @ ..]) => {
            let [in_x, in_z] = Selection::of(op)?;
            let x = if let [low] = x { format!("{low}.grow<{}>()", 2 * LANES) } else { joined(x) };
            format!("::{call}({acc}{}, {in_x}, {}, {in_z})", cast(&x, in_x.elem), cast(z, in_z.elem))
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

/// A register, and the start and offsets that an op picks its lanes with.
pub fn picked(op: &Op, register: &str, names: [&str; 2]) -> Result<String> {
    Pick::read(&op.attrs, names).map(|pick| format!("{register}, {}, {:#010x}", pick.start, pick.offsets))
}

pub fn x_operand(op: &Op, low: &str, high: Option<&str>) -> Result<String> {
    let x = high.map_or_else(|| format!("{low}.grow<{}>()", 2 * LANES), |high| format!("::aie::concat({low}, {high})"));
    picked(op, &x, Pick::X)
}
