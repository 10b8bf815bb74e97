//! QONNX's rounding modes. Each is made of rounding to even and comparisons, which have exact integer forms.

use super::unsupported;
use crate::ir::{Attrs, Quant, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::operators::quantized::round;
use crate::{Result, error};

pub const MODES: &str = "ROUND or HALF_EVEN, CEIL, FLOOR, UP, DOWN, HALF_UP or HALF_DOWN, in any letter case.";
pub const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// Up is away from 0, and down is towards it.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Even,
    Floor,
    Ceil,
    Up,
    Down,
    HalfUp,
    HalfDown,
}

impl Rounding {
    pub fn read(attrs: &Attrs, default: &str) -> Result<Self> {
        Ok(match &*attrs.optional("rounding_mode")?.unwrap_or(default).to_uppercase() {
            "ROUND" | "HALF_EVEN" => Self::Even,
            "FLOOR" => Self::Floor,
            "CEIL" => Self::Ceil,
            "UP" => Self::Up,
            "DOWN" => Self::Down,
            "HALF_UP" => Self::HalfUp,
            "HALF_DOWN" => Self::HalfDown,
            other => {
                let refusal = error!("rounding mode {} is not supported", other.escape_debug());
                return Err(unsupported(refusal.help("train with ROUND, CEIL, FLOOR, UP, DOWN, HALF_UP or HALF_DOWN")));
            }
        })
    }

    pub fn apply(self, x: f32) -> f32 {
        match self {
            Self::Even => x.round_ties_even(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Up => x.abs().ceil().copysign(x),
            Self::Down => x.trunc(),
            // The half is added in float32, which rounds too.
            Self::HalfUp => (x.abs() + 0.5).floor().copysign(x),
            Self::HalfDown => (x.abs() - 0.5).ceil().copysign(x),
        }
    }

    /// `x` rounded, and held between two whole numbers that have 0 between them.
    pub fn lower(self, nn: &mut Nn, x: &Value, bounds @ [low, high]: [f32; 2]) -> Result<Value> {
        let (offset, above, below) = match self {
            Self::Even => return nearest(nn, x, bounds),
            Self::Floor | Self::Ceil => {
                let near = nearest(nn, x, bounds)?;
                let (mend, [a, b]) = if self == Self::Floor { ("sub", [x, &near]) } else { ("add", [&near, x]) };
                let missed = nn.binary("less", a, b)?;
                return nn.binary(mend, &near, &missed).and_then(|whole| nearest(nn, &whole, bounds));
            }
            Self::Up => (0.0, Self::Ceil, Self::Floor),
            Self::Down => (0.0, Self::Floor, Self::Ceil),
            Self::HalfUp => (0.5, Self::Floor, Self::Ceil),
            Self::HalfDown => (-0.5, Self::Ceil, Self::Floor),
        };
        // Each side of 0 is rounded alone, and its bounds make it 0 on the other side.
        let mut side = |rounding: Self, offset: f32, bounds| {
            nn.affine(x, &[], &[offset]).and_then(|shifted| rounding.lower(nn, &shifted, bounds))
        };
        let positive = side(above, offset, [0.0, high])?;
        if low == 0.0 {
            return Ok(positive);
        }
        let negative = side(below, -offset, [low, 0.0])?;
        nn.binary("add", &positive, &negative).and_then(|whole| nearest(nn, &whole, bounds))
    }
}

/// The type with a zero point of 0 and these bounds, if 32 bits hold them.
pub fn stored(scale: f32, bounds: [f32; 2]) -> Option<Quant> {
    let fits = bounds.iter().all(|bound| bound.abs() <= i32::MAX as f32);
    Quant::narrowest(scale, 0, bounds.map(|bound| (bound as i32).into())).ok().filter(|_| fits)
}

/// Rounds to even between two bounds. Of whole numbers, this only tells `nn-quantize` how to store them.
pub fn nearest(nn: &mut Nn, x: &Value, bounds: [f32; 2]) -> Result<Value> {
    if let Some(quant) = stored(1.0, bounds) {
        return round(nn, x, quant);
    }
    let mut limits = ["max", "min"].into_iter().zip(bounds).filter(|(_, bound)| bound.is_finite());
    limits.try_fold(nn.unary("round", x)?, |x, (function, bound)| nn.with_scalar(function, &x, bound))
}

/// -1 where `x` is negative, else 1.
pub fn signs(nn: &mut Nn, x: &Value) -> Result<Value> {
    let negative = nn.with_scalar("less", x, 0.0)?;
    nn.affine(&negative, &[-2.0], &[1.0]).and_then(|signs| nearest(nn, &signs, [-1.0, 1.0]))
}
