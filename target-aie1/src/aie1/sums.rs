//! Ops on the integer accumulators. A vector of i48 is an `acc48`, and one of i64 an `acc80`.

use std::array::from_fn;

use gaia_dialects::fixed_point::sample;
use gaia_dialects::ir::{Elem, OpDef, Region, Type};
use gaia_dialects::kernel::{SUM_PAIR, dot_op, half_op, narrow_op, pack_op, sample_ops, scale_op, widen_op};
use gaia_dialects::{Result, ensure};

use super::*;

/// The tile's modes, as rounding and saturation, for [`SRS`] and [`SRS_PACK`], and for [`DOWNSHIFT`].
pub const NEAREST_MODES: [&str; 2] = ["conv_even", "saturate"];
pub const FLOOR_MODES: [&str; 2] = ["floor", "none"];

const SHORT_SUMS: Type = Type::Vector(LANES, Elem::I48);
const LONG_SUMS: Type = Type::Vector(LANES, Elem::I64);

/// Its operands are `acc` if it accumulates, `x`, `z`, and then the upper half of X if that has 16 lanes.
fn long_product(name: &'static str, summary: &str) -> OpDef {
    let x = usize::from(name == LMAC8);
    Pick::declare(OpDef::new(name, summary).operands(&["acc", "x", "z"][1 - x..]).variadic("x_high"), true)
        .infer(move |types, attrs| {
            ensure!(types.len() <= x + 3, "X has at most two halves");
            types
                .iter()
                .enumerate()
                .try_for_each(|(at, ty)| expect(ty, if at < x { &LONG_SUMS } else { &INTEGERS }))?;
            Pick::read(attrs, Pick::X).and(Pick::read(attrs, Pick::Z)).map(|_| vec![LONG_SUMS])
        })
        .step(move |op, compiler| {
            let xs = Pick::read(&op.attrs, Pick::X)?.lanes(2 * LANES);
            let zs = Pick::read(&op.attrs, Pick::Z)?.lanes(LANES);
            compiler.emit_integers(op, move |operands| {
                from_fn(|lane| {
                    let product = operands[x + xs[lane] / LANES * 2][xs[lane] % LANES] * operands[x + 1][zs[lane]];
                    if x == 1 { operands[0][lane].wrapping_add(product) } else { product }
                })
            })
        })
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let by_samples =
        OpDef::new(MAC8_WORDS, "`mac8` of 32 by 16 bits: acc + x times each of the two samples in the same lane of z.")
            .operands(&["acc", "x", "z"])
            .infer(|types, _| {
                expect(&types[0], &SHORT_SUMS).and(expect(&types[1], &INTEGERS)).and(expect(&types[2], &INTEGERS))?;
                Ok(vec![SHORT_SUMS])
            })
            .step(|op, compiler| {
                compiler.emit_integers(op, |x| {
                    let factor = |word: i64| (0..2).map(|at| sample(&[word as u32], at, Elem::I16)).sum::<i64>();
                    from_fn(|lane| x[0][lane] + x[1][lane] * factor(x[2][lane]))
                })
            });
    let ops = [
        widen_op(UPS, "`aie::accum(x, shift)`: x * 2^shift in an accumulator."),
        narrow_op(SRS, "`to_vector<int32>(shift)`, rounding to even and saturating."),
        pack_op(
            SRS_PACK,
            "`to_vector` to 8 or 16 bits, rounding to even and saturating. It fills 4 or 8 lanes.",
            LANES,
        ),
        dot_op(
            MUL8,
            "`mul8` of 8 by 8 or 16 by 16 bits, with the weights in X and the samples in Z.",
            Some(SHORT_SUMS),
        ),
        dot_op(MAC8, "`mac8`: as `aie1.mul8`, added to an accumulator.", None),
        dot_op(MUL16, "`mul16`: as `aie1.mul8`, with twice the lanes and half the columns.", Some(SUM_PAIR)),
        dot_op(MAC16, "`mac16`: as `aie1.mul16`, added to an accumulator.", None),
        scale_op(MUL16_LANES, "`mul16`: x * factor for each lane, or twice that if both have 16 bits.", false),
        scale_op(MAC16_LANES, "`mac16`: as `aie1.mul16_lanes`, added to an accumulator.", true),
        half_op(HALF_SUM, "`extract`: 8 of an accumulator's 16 lanes. It is no instruction."),
        by_samples,
        long_product(LMUL8, "`lmul8`: x * z of 32-bit integers, for each lane, after picking lanes."),
        long_product(LMAC8, "`lmac8`: acc + x * z of 32-bit integers, for each lane, after picking lanes."),
    ];
    ops.into_iter().chain(sample_ops("aie1"))
}

/// The interpreter knows each op in one pair of modes, so a kernel sets those first and keeps them.
pub(super) fn check_modes(body: &Region) -> Result<()> {
    let (mut set, mut fault) = ([None; 2], None);
    body.walk(&mut |op| {
        let setter = [SET_ROUNDING, SET_SATURATION].iter().position(|&name| op.name == name);
        let (mode, nearest) = (op.attrs.get::<&str>("mode").ok(), NEAREST_MODES.map(Some));
        let fits = match (&*op.name, setter) {
            (_, Some(at)) => std::mem::replace(&mut set[at], mode).is_none_or(|before| Some(before) == mode),
            (SRS | SRS_PACK, _) => set == nearest,
            (DOWNSHIFT, _) => set[0] != nearest[0],
            _ => true,
        };
        fault = fault.or((!fits).then_some(op));
    });
    let error = |op: &gaia_dialects::ir::Op| {
        let error = gaia_dialects::error!("'{}' does not agree with the modes that the kernel has set", op.name);
        error.help("srs needs \"conv_even\" and \"saturate\", and downshift \"floor\"").at(&op.location)
    };
    fault.map_or(Ok(()), |op| Err(error(op)))
}
