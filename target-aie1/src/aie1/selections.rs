//! How the integer multiplications pick their lanes (UG1079). The C++ and the timing model both take it from here.

use std::fmt;

use gaia_dialects::Result;
use gaia_dialects::ir::{Elem, Op};
use gaia_dialects::kernel::{Taps, factor_types};

use super::{MAC16_LANES, MUL16_LANES, Pick};
use crate::device::LANES;

/// Only four bits of the start in Z count.
const Z_STARTS: u8 = 16;
const IN_ORDER: u32 = Pick::IN_ORDER.offsets;
const UPPER_LANES: u32 = 0xfedc_ba98;
/// The ways to take a square of two lanes by two columns.
const STRAIGHT: u16 = 0x3210;
const TRANSPOSED: u16 = 0x3120;
const REPEATED: u16 = 0x1100;

/// The type of an operand's lanes, and the arguments that follow it. Each intrinsic takes only some.
#[derive(Clone, Copy)]
pub struct Selection {
    pub elem: Elem,
    start: u8,
    pub offsets: u32,
    pub high: Option<u32>,
    pub step: Option<u8>,
    pub square: Option<u16>,
}

impl Selection {
    fn new(elem: Elem, offsets: u32, high: Option<u32>, step: Option<u8>, square: Option<u16>) -> Self {
        Self { elem, start: 0, offsets, high, step, square }
    }

    /// Those of X and of Z in a dot product, or in a product of 16 lanes.
    pub fn of(op: &Op) -> Result<[Self; 2]> {
        if [MUL16_LANES, MAC16_LANES].contains(&&*op.name) { Self::of_lanes(op) } else { Self::of_dot(op) }
    }

    /// X holds a matrix as [`Taps::slot`] lays it out.
    fn of_dot(op: &Op) -> Result<[Self; 2]> {
        let (taps, width) = Taps::of(op)?;
        let (is_pair, weights, low) =
            (usize::from(taps.lanes) > LANES, Taps::weight_type(taps.samples), taps.offsets as u32);
        let x = match (weights, is_pair, width == LANES) {
            (Elem::I16, false, _) => Self::new(weights, 0x0604_0200, None, Some(16), Some(STRAIGHT)),
            (Elem::I16, _, true) => Self::new(weights, 0x3332_3130, Some(0x3332_3130), None, Some(TRANSPOSED)),
            (Elem::I16, _, false) => Self::new(weights, 0x7372_7170, Some(0x7776_7574), None, Some(TRANSPOSED)),
            (_, _, true) => Self::new(weights, 0x1110_1110, None, Some(16), Some(TRANSPOSED)),
            (_, _, false) => Self::new(weights, 0x3332_3130, None, Some(32), Some(TRANSPOSED)),
        };
        let z = match weights {
            Elem::I16 => {
                Self::new(taps.samples, low, is_pair.then_some((taps.offsets >> 32) as u32), Some(taps.step), None)
            }
            _ => {
                // These offsets count pairs of samples, and wrap around.
                let offsets = low ^ (u32::from(taps.start / Z_STARTS) * 0x8888_8888);
                let square = if taps.by_columns { TRANSPOSED } else { STRAIGHT };
                Self::new(taps.samples, offsets, None, Some(taps.step), Some(square))
            }
        };
        Ok([x, Self { start: taps.start % Z_STARTS, ..z }])
    }

    fn of_lanes(op: &Op) -> Result<[Self; 2]> {
        let lanes = |elem, repeats: bool| {
            Self::new(elem, IN_ORDER, Some(if repeats { IN_ORDER } else { UPPER_LANES }), None, None)
        };
        let is_lone = op.operands.len() == 2 + usize::from(op.name == MAC16_LANES);
        Ok(match factor_types(&op.attrs)? {
            [Elem::I16, Elem::I16] => [
                Self::new(Elem::I16, 0x0302_0100, Some(0x0706_0504), None, Some(REPEATED)),
                Self { step: Some(0), ..lanes(Elem::I16, false) },
            ],
            [x, z] => [lanes(x, x == Elem::I32 && is_lone), lanes(z, z == Elem::I32)],
        })
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {:#010x}", self.start, self.offsets)?;
        self.high.iter().try_for_each(|high| write!(f, ", {high:#010x}"))?;
        self.step.iter().try_for_each(|step| write!(f, ", {step}"))?;
        self.square.iter().try_for_each(|square| write!(f, ", {square:#06x}"))
    }
}
