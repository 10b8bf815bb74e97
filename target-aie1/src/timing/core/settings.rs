//! The constants that an instruction reads from registers besides its operands: lane offsets, a mode, a start lane,
//! a pointer and its step. Which of them each instruction reads is from llvm-aie.

use gaia_dialects::Result;
use gaia_dialects::ir::{Elem, Op};
use gaia_dialects::kernel::short_function;

use super::program::Home;
use crate::aie1::{self, FloatIntrinsic, Pick, Selection};
use crate::timing::machine::{File, INTEGER_MODE_MOVES, Kind, WORD_MOVES, long_moves};
use crate::timing::stand_in;

/// Instructions with equal settings share a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The offsets of 8 lanes, and those of 8 more.
    Offsets(u32, Option<u32>),
    /// Named for one of the ops that have it.
    FloatMode(&'static str),
    /// The same.
    IntegerMode(&'static str),
    /// The type of the lanes, the step and the square, for X and for Z.
    ProductMode([(Elem, Option<u8>, Option<u16>); 2]),
    /// The first lane of X.
    Start(usize),
    /// The address of an array.
    Pointer(usize),
    /// The words from one access to the next.
    Step(i64),
}

const IN_ORDER: Setting = Setting::Offsets(Pick::IN_ORDER.offsets, None);
const ALL_IN_ORDER: Setting = Setting::Offsets(Pick::IN_ORDER.offsets, Some(0xfedc_ba98));

impl Setting {
    pub fn file(self) -> File {
        match self {
            Self::Offsets(..) | Self::FloatMode(_) | Self::IntegerMode(_) | Self::ProductMode(_) => File::Configuration,
            Self::Start(_) => File::Scalar,
            Self::Pointer(_) => File::Pointer,
            Self::Step(_) => File::Modifier,
        }
    }

    pub fn home(self) -> Home {
        match self {
            Self::Offsets(low, high) => Home::LongMoves(long_moves(low) + high.map_or(0, long_moves)),
            Self::FloatMode(_) | Self::Pointer(_) => Home::LongMoves(WORD_MOVES),
            Self::IntegerMode(_) | Self::ProductMode(_) => Home::LongMoves(INTEGER_MODE_MOVES),
            Self::Step(_) => Home::LongMoves(1),
            Self::Start(_) => Home::Move,
        }
    }

    /// Those of the vector operation that an op ends with, if it has one.
    pub fn of(op: &Op) -> Result<Vec<Self>> {
        let picked = |mode: Self, high: Option<u32>| -> Result<Vec<Self>> {
            let (x, z) = (Pick::read(&op.attrs, Pick::X)?, Pick::read(&op.attrs, Pick::Z)?);
            let z = high.is_none().then_some(Self::Offsets(z.offsets, None));
            Ok([mode, Self::Offsets(x.offsets, high), Self::Start(x.start)].into_iter().chain(z).collect())
        };
        let integer = Self::IntegerMode;
        let lanewise = [aie1::ADD, aie1::SUB, aie1::MAX, aie1::MIN, aie1::SELECT, aie1::LT, aie1::GE];
        Ok(match &*op.name {
            aie1::FPMUL | aie1::FPMAC | aie1::FPMSC => picked(Self::FloatMode(aie1::FPMUL), None)?,
            aie1::FPMAX => picked(Self::FloatMode(aie1::LT), None)?,
            aie1::FPMIN => picked(Self::FloatMode(aie1::GE), None)?,
            aie1::FPABS => picked(Self::FloatMode(aie1::FPABS), None)?,
            name if FloatIntrinsic::named(name).is_some() => picked(Self::FloatMode(aie1::FPADD), None)?,
            aie1::LT if op.operands[0].ty().elem() == Elem::F32 => vec![Self::FloatMode(aie1::LT), IN_ORDER],
            aie1::GE if op.operands[0].ty().elem() == Elem::F32 => vec![Self::FloatMode(aie1::GE), IN_ORDER],
            aie1::SHUFFLE => picked(integer(aie1::SHUFFLE), Some(0))?,
            aie1::LOAD_UNALIGNED_V => vec![integer(aie1::SHUFFLE), IN_ORDER],
            aie1::LESS_PICKED => vec![integer(aie1::LT), ALL_IN_ORDER],
            aie1::LMUL8 | aie1::LMAC8 => picked(integer(aie1::LMUL8), None)?,
            aie1::MAC8_WORDS => vec![integer(aie1::MAC8_WORDS), IN_ORDER, Self::Offsets(0xeca8_6420, None)],
            aie1::MUL8 | aie1::MAC8 | aie1::MUL16 | aie1::MAC16 | aie1::MUL16_LANES | aie1::MAC16_LANES => {
                let both = Selection::of(op)?;
                let mode = Self::ProductMode(both.map(|own| (own.elem, own.step, own.square)));
                [mode].into_iter().chain(both.map(|own| Self::Offsets(own.offsets, own.high))).collect()
            }
            _ if let Some(function) = short_function(op.mnemonic()) => {
                let name = ["add16", "sub16", "max16", "min16"].into_iter().find(|name| name.starts_with(function));
                name.map(integer).into_iter().chain([Self::Offsets(0x0604_0200, Some(0x0e0c_0a08))]).collect()
            }
            name => match (lanewise.into_iter().find(|&known| known == name), stand_in::instruction(name)) {
                (Some(name), _) => vec![integer(name), IN_ORDER],
                (_, Some((Kind::IntMul | Kind::IntMac, _))) => vec![integer(aie1::MUL8), IN_ORDER],
                (_, Some((Kind::Permute, _))) => vec![integer(aie1::SHUFFLE), ALL_IN_ORDER],
                _ => Vec::new(),
            },
        })
    }
}
