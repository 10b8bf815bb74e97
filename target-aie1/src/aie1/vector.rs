//! Ops on registers.

use std::array::from_fn;

use gaia_dialects::elementwise::{maximum, minimum};
use gaia_dialects::ir::machine::{self, Compiler, Register};
use gaia_dialects::ir::{Attrs, Elem, Op, OpDef, Type, Value};
use gaia_dialects::kernel::lane_value;
use gaia_dialects::{Result, ensure, error};

use super::*;
use crate::device::HALF;

/// How an intrinsic picks its lanes: lane `l` is `start` plus nibble `l` of `offsets`, wrapping around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pick {
    pub start: usize,
    pub offsets: u32,
}

impl Pick {
    pub const IN_ORDER: Self = Self { start: 0, offsets: 0x7654_3210 };
    pub const X: [&str; 2] = ["xstart", "xoffsets"];
    pub const Z: [&str; 2] = ["zstart", "zoffsets"];

    /// From the attributes that [`Self::X`] or [`Self::Z`] names.
    pub fn read(attrs: &Attrs, [start, offsets]: [&str; 2]) -> Result<Self> {
        let bits = attrs.optional::<i64>(offsets)?.map_or(Ok(Self::IN_ORDER.offsets), u32::try_from);
        let offsets = bits.map_err(|_| error!("'{offsets}' must fit 32 bits"))?;
        let pick = Self { start: attrs.optional(start)?.unwrap_or(0), offsets };
        ensure!(pick.start < 2 * LANES, "'{start}' must be below {}", 2 * LANES);
        Ok(pick)
    }

    pub fn write(self, attrs: &mut Attrs, [start, offsets]: [&'static str; 2]) {
        if self.start != 0 {
            attrs.set(start, self.start);
        }
        if self.offsets != Self::IN_ORDER.offsets {
            attrs.set(offsets, i64::from(self.offsets));
        }
    }

    /// Adds the attributes of X to a declaration, and those of Z if it has one.
    pub(super) fn declare(def: OpDef, with_z: bool) -> OpDef {
        let def = def
            .optional_attr::<usize>("xstart", "Added to each offset into the 16 lanes of x and x_high; 0 if absent.")
            .optional_attr::<i64>("xoffsets", "A nibble for each lane, lowest first; 0x76543210 if absent.");
        if !with_z {
            return def;
        }
        def.optional_attr::<usize>("zstart", "Added to each offset into the 8 lanes of z; 0 if absent.")
            .optional_attr::<i64>("zoffsets", "A nibble for each lane, lowest first; 0x76543210 if absent.")
    }

    pub(super) fn lanes(self, available: usize) -> [usize; LANES] {
        from_fn(|lane| (self.start + (self.offsets >> (4 * lane) & 15) as usize) % available)
    }
}

/// A float intrinsic. Its operands are `acc` if it accumulates, `x`, `z` if it multiplies, and
/// then the upper half of X if that has 16 lanes.
#[derive(Debug)]
pub struct FloatIntrinsic {
    pub name: &'static str,
    summary: &'static str,
    pub accumulates: bool,
    pub multiplies: bool,
    /// The result, from the accumulator and from X or the product.
    apply: fn(f32, f32) -> f32,
}

const fn intrinsic(
    name: &'static str,
    summary: &'static str,
    [accumulates, multiplies]: [bool; 2],
    apply: fn(f32, f32) -> f32,
) -> FloatIntrinsic {
    FloatIntrinsic { name, summary, accumulates, multiplies, apply }
}

pub static FLOAT_INTRINSICS: [FloatIntrinsic; 10] = [
    intrinsic(FPMUL, "x * z", [false, true], |_, product| product),
    intrinsic(FPMAC, "acc + x * z, rounded twice", [true, true], |acc, product| acc + product),
    intrinsic(FPMSC, "acc - x * z, rounded twice", [true, true], |acc, product| acc - product),
    intrinsic(FPADD, "acc + x", [true, false], |acc, x| acc + x),
    intrinsic(FPSUB, "acc - x", [true, false], |acc, x| acc - x),
    intrinsic(FPMAX, "The greater of acc and x", [true, false], maximum),
    intrinsic(FPMIN, "The lesser of acc and x", [true, false], minimum),
    intrinsic(FPNEG, "-x", [false, false], |_, x| -x),
    intrinsic(FPABS, "|x|", [false, false], |_, x| x.abs()),
    intrinsic(FPSHUFFLE, "x * 1.0, which may flush a subnormal (`aie1.shuffle` does not)", [false, false], |_, x| x),
];

/// The operands of a float intrinsic, by role.
pub struct FloatOperands<'a> {
    pub acc: Option<&'a Value>,
    pub x: &'a Value,
    pub z: Option<&'a Value>,
    pub x_high: Option<&'a Value>,
}

impl FloatIntrinsic {
    pub fn named(name: &str) -> Option<&'static Self> {
        FLOAT_INTRINSICS.iter().find(|intrinsic| intrinsic.name == name)
    }

    /// For a verified op of this intrinsic.
    pub fn operands<'a>(&self, op: &'a Op) -> FloatOperands<'a> {
        let x = usize::from(self.accumulates);
        FloatOperands {
            acc: op.operands.first().filter(|_| self.accumulates),
            x: &op.operands[x],
            z: op.operands.get(x + 1).filter(|_| self.multiplies),
            x_high: op.operands.get(x + 1 + usize::from(self.multiplies)),
        }
    }

    fn declare(&'static self) -> OpDef {
        let names = &["acc", "x", "z"][usize::from(!self.accumulates)..2 + usize::from(self.multiplies)];
        let def = OpDef::new(self.name, format!("{}, for each lane, after picking lanes.", self.summary));
        let def = Pick::declare(def.operands(names).variadic("x_high"), self.multiplies);
        let most = names.len() + 1;
        def.infer(move |types, attrs| {
            ensure!(types.len() <= most, "X has at most two halves");
            types.iter().try_for_each(|ty| expect(ty, &FLOATS))?;
            Pick::read(attrs, Pick::X).and(Pick::read(attrs, Pick::Z)).map(|_| vec![FLOATS])
        })
        .step(|op, compiler| self.step(op, compiler))
    }

    fn step(&'static self, op: &Op, compiler: &mut Compiler) -> Result<()> {
        let x_lanes = Pick::read(&op.attrs, Pick::X)?.lanes(2 * LANES);
        let z_lanes = Pick::read(&op.attrs, Pick::Z)?.lanes(LANES);
        let x = usize::from(self.accumulates);
        let halves = [x, x + 1 + usize::from(self.multiplies)];
        let moves_only = self.name == FPSHUFFLE;
        compiler.emit_pure(op, move |operands| {
            from_fn(|lane| {
                let mut term = f32::from_bits(operands[halves[x_lanes[lane] / LANES]][x_lanes[lane] % LANES]);
                if moves_only {
                    return term.to_bits();
                }
                if self.multiplies {
                    term = flushed(term) * flushed(f32::from_bits(operands[x + 1][z_lanes[lane]]));
                }
                flushed((self.apply)(flushed(f32::from_bits(operands[0][lane])), flushed(term))).to_bits()
            })
        })
    }
}

/// The float unit takes a subnormal number for 0, and gives 0 for one.
fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

/// An op with one signature, whose result is a function of its operands' registers.
fn simple(
    name: &str,
    summary: &str,
    operands: &[(&'static str, Type)],
    result: Type,
    compute: impl Fn(&[Register]) -> Register + Copy + Send + Sync + 'static,
) -> OpDef {
    let (names, types): (Vec<_>, Vec<_>) = operands.iter().cloned().unzip();
    OpDef::new(name, summary)
        .operands(&names)
        .infer(move |found, _| {
            found.iter().zip(&types).try_for_each(|(found, ty)| expect(found, ty)).map(|_| vec![result.clone()])
        })
        .step(move |op, compiler| compiler.emit_pure(op, compute))
}

fn lanewise() -> [OpDef; 10] {
    let compare = |name, summary, holds: fn(&f64, &f64) -> bool| {
        let def = OpDef::new(name, summary).operands(&["a", "b"]);
        def.infer(|types, _| words_in(&types[0]).and(expect(&types[1], &types[0])).map(|_| vec![MASK])).step(
            move |op, compiler| {
                let elem = op.operands[0].ty().elem();
                let value = move |bits| match elem {
                    Elem::F32 => flushed(f32::from_bits(bits)).into(),
                    _ => lane_value(bits, elem),
                };
                compiler.emit_pure(op, move |x| from_fn(|lane| holds(&value(x[0][lane]), &value(x[1][lane])).into()))
            },
        )
    };
    let select = OpDef::new(SELECT, "`aie::select`: each lane from the operand that its mask bit names.")
        .operands(&["clear", "set", "mask"])
        .infer(|types, _| {
            words_in(&types[0]).and(expect(&types[1], &types[0])).and(expect(&types[2], &MASK))?;
            Ok(vec![types[0].clone()])
        })
        .step(|op, compiler| compiler.emit_pure(op, |x| from_fn(|lane| x[usize::from(x[2][lane] != 0)][lane])));
    let integer = |name, summary, apply: fn(u32, u32) -> u32| {
        let operands = [("a", INTEGERS), ("b", INTEGERS)];
        simple(name, summary, &operands, INTEGERS, move |x| from_fn(|lane| apply(x[0][lane], x[1][lane])))
    };
    let shuffle = OpDef::new(SHUFFLE, "`shuffle16` or `fpshuffle16`: picked lanes, with their bits unchanged.");
    let shuffle = Pick::declare(shuffle.operands(&["x"]).variadic("x_high"), false)
        .infer(|types, attrs| {
            ensure!(types.len() <= 2, "X has at most two halves");
            types.iter().try_for_each(|ty| expect(ty, &types[0])).and(Pick::read(attrs, Pick::X))?;
            words_in(&types[0]).map(|_| vec![types[0].clone()])
        })
        .step(|op, compiler| {
            let lanes = Pick::read(&op.attrs, Pick::X)?.lanes(2 * LANES);
            compiler.emit_pure(op, move |x| lanes.map(|lane| x[lane / LANES][lane % LANES]))
        });
    let word = Type::Scalar(Elem::F32);
    [
        compare(LT, "`aie::lt`: a mask of the lanes where a < b.", f64::lt),
        compare(GE, "`aie::ge`: a mask of the lanes where a >= b.", f64::ge),
        integer(ADD, "`aie::add` on 32-bit integers.", u32::wrapping_add),
        integer(SUB, "`aie::sub` on 32-bit integers.", u32::wrapping_sub),
        integer(MAX, "`aie::max` on 32-bit integers.", |a, b| (a as i32).max(b as i32) as u32),
        integer(MIN, "`aie::min` on 32-bit integers.", |a, b| (a as i32).min(b as i32) as u32),
        shuffle,
        select,
        simple(ZEROS, "`aie::zeros`.", &[], FLOATS, |_| [0; LANES]),
        simple(INV, "`aie::inv`: 1 / x, on the scalar unit.", &[("x", word.clone())], word, |x| {
            [flushed(flushed(f32::from_bits(x[0][0])).recip()).to_bits(); LANES]
        }),
    ]
}

fn shift(name: &str, summary: &str, apply: fn(u32, usize) -> u32) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["x"])
        .attr::<usize>("by", "The bits, below 32.")
        .infer(|types, attrs| {
            ensure!(attrs.get::<usize>("by")? < 32, "a shift is below 32 bits");
            expect(&types[0], &INTEGERS).map(|_| vec![INTEGERS])
        })
        .step(move |op, compiler| {
            let by = op.attrs.get("by")?;
            compiler.emit_pure(op, move |x| x[0].map(|lane| apply(lane, by)))
        })
}

/// Only the modes that the shifts are interpreted in can be set.
fn set_mode(name: &str, summary: &str, which: usize) -> OpDef {
    let [a, b] = [FLOOR_MODES[which], NEAREST_MODES[which]];
    OpDef::new(name, summary)
        .attr::<String>("mode", "The mode's name in the API.")
        .effects()
        .infer(move |_, attrs| {
            ensure!([a, b].contains(&attrs.get::<&str>("mode")?), "the mode is \"{a}\" or \"{b}\"");
            Ok(Vec::new())
        })
        .step(|_, _| Ok(()))
}

fn lane(attrs: &Attrs) -> Result<usize> {
    let lane = attrs.get("lane")?;
    ensure!(lane < LANES, "there are only {LANES} lanes");
    Ok(lane)
}

fn moves() -> [OpDef; 5] {
    let undefined = OpDef::new(UNDEFINED, "A register whose lanes hold anything. It is no instruction.")
        .verify(|op| words_in(op.result()?.ty()).map(drop))
        .step(|op, compiler| compiler.emit_pure(op, |_| [machine::UNDEFINED; LANES]));
    let cast = OpDef::new(CAST, "`cast_to`: the same register as the other of f32 and i32. It is no instruction.")
        .operands(&["x"])
        .infer(|types, _| Ok(vec![if words_in(&types[0])? == Elem::F32 { INTEGERS } else { FLOATS }]))
        .step(|op, compiler| compiler.emit_pure(op, |x| x[0]));
    let insert = OpDef::new(INSERT, "`set`: a vector with one lane replaced.")
        .operands(&["vector", "scalar"])
        .attr::<usize>("lane", "The lane.")
        .infer(|types, attrs| {
            lane(attrs)?;
            expect(&types[1], &Type::Scalar(words_in(&types[0])?)).map(|_| vec![types[0].clone()])
        })
        .step(|op, compiler| {
            let replaced = lane(&op.attrs)?;
            compiler.emit_pure(op, move |x| from_fn(|lane| if lane == replaced { x[1][0] } else { x[0][lane] }))
        });
    let extract = OpDef::new(EXTRACT, "`get`: one lane of a vector.")
        .operands(&["vector"])
        .attr::<usize>("lane", "The lane.")
        .infer(|types, attrs| lane(attrs).and(words_in(&types[0])).map(|elem| vec![Type::Scalar(elem)]))
        .step(|op, compiler| {
            let lane = lane(&op.attrs)?;
            compiler.emit_pure(op, move |x| [x[0][lane]; LANES])
        });
    let (summary, halves) = ("`insert`: the lower halves of two vectors.", [("low", INTEGERS), ("high", INTEGERS)]);
    let join = simple(INSERT_HALF, summary, &halves, INTEGERS, |x| from_fn(|lane| x[lane / HALF][lane % HALF]));
    [undefined, cast, insert, extract, join]
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let shifts = [
        shift(UPSHIFT, "`aie::upshift`: ups, then srs. It must not overflow.", |x, by| x << by),
        shift(DOWNSHIFT, "`aie::downshift`: ups, then srs, rounding down.", |x, by| (x as i32 >> by) as u32),
        set_mode(SET_ROUNDING, "`aie::set_rounding`, to \"floor\" or \"conv_even\".", 0),
        set_mode(SET_SATURATION, "`aie::set_saturation`, to \"none\" or \"saturate\".", 1),
    ];
    FLOAT_INTRINSICS.iter().map(FloatIntrinsic::declare).chain(lanewise()).chain(shifts).chain(moves())
}
