//! Integer sums, which live in the accumulator registers.
//!
//! Samples of 8 and 16 bits stay packed in memory, on streams and on the PLIO, 128 bits to a cell. 32-bit integers lie
//! as floats do. The host converts at the ports, with the scale and zero point in the manifest.
//!
//! # Multiplications
//!
//! - 8-bit data times constant int8 takes `mac16`, 16 lanes by 8 columns, or `mac8`, 8 by 16. That gives 128 products a
//!   cycle, or 64 if each weight is loaded for one use. The accumulator has 48 bits.
//! - int16 times constant int16 takes `mac16`, 16 lanes by 2 columns, or `mac8`, 8 by 4. That gives 32 products a
//!   cycle, in 48 bits.
//! - Two activations of 8 or 16 bits take the same intrinsics, where their samples lie as those need.
//! - int32 and other products of two activations take `lmac8`. That gives 8 products a cycle, in 80 bits.
//!
//! These intrinsics take evenly spaced samples from two cells, and a matrix with a column for each. Zeros in a constant
//! matrix pass over the samples that a lane has no use for. So one instruction serves as a dense block, as a sliding
//! window, as a depthwise window, and as a sum for pooling, and no patch is ever copied. Equal matrices are stored
//! once. Each is cut in two halves that lie in different banks, so that both load ports work at once.
//!
//! Two vectors of results share one accumulator of 16 lanes where they can, so that they are also rounded and packed
//! together.
//!
//! AIE1 has no 8-bit vector ALU. Other work on packed samples, such as a maximum or a residual addition, unpacks them
//! to 16 lanes of 16 bits. The bounds of each value decide: one that may not fit 16 bits is worked on in an
//! accumulator, or in 8 lanes of 32 bits. A clamp at the end costs nothing if saturation does it. A matrix of ones puts
//! samples in order for an output port.
//!
//! # Rounding and overflow
//!
//! - A kernel sets round-to-even and saturation when it starts, since the modes belong to the tile.
//! - Each sum's greatest magnitude is worked out from its weights and from the whole range of its input's type. Below
//!   2^45 it may use the 48-bit accumulator, and below 2^61 the 80-bit one. A larger sum is refused. A product of two
//!   32-bit activations takes its bound from their quantised types, as the nest's `sum_bits`.
//! - A sum that is split over tiles, or waits in memory, is cut exactly into one or two 32-bit words. Splitting a layer
//!   therefore never changes a bit.

use gaia_dialects::ir::{Attrs, Elem, Op, Type, Value};
use gaia_dialects::{Result, attrs, bail, kernel};
use itertools::Itertools;

use super::lanes::{Lane, Lanes};
use super::{Selector, register_type};
use crate::aie1::{self, INTEGERS};

pub fn takes_sums(op: &Op) -> bool {
    let ops = [kernel::WIDEN, kernel::NARROW, kernel::HALF, kernel::PACK, kernel::DOT, kernel::MAC, kernel::SCALE];
    ops.contains(&&*op.name)
}

impl Selector {
    pub fn on_sums(&mut self, op: &Op) -> Result<()> {
        let (result, attrs, first) = (op.result()?, op.attrs.clone(), self.lanes(&op.operands[0])?);
        let (is_zero, is_pair) = (self.is_zero(&op.operands[0])?, *result.ty() == kernel::SUM_PAIR);
        let (name, operands) = match &*op.name {
            // A sum of zeros takes no instruction if a multiplication follows.
            kernel::WIDEN | kernel::HALF if is_zero && self.is_zero(&op.operands[op.operands.len() - 1])? => {
                self.bind(result, vec![Lane::Constant(0); result.ty().count()]);
                return Ok(());
            }
            kernel::WIDEN => (aie1::UPS, &op.operands[..]),
            kernel::NARROW => (aie1::SRS, &op.operands[..]),
            kernel::PACK => (aie1::SRS_PACK, &op.operands[..]),
            kernel::HALF => (aie1::HALF_SUM, &op.operands[..]),
            kernel::DOT if is_zero => (if is_pair { aie1::MUL16 } else { aie1::MUL8 }, &op.operands[1..]),
            kernel::DOT => (if is_pair { aie1::MAC16 } else { aie1::MAC8 }, &op.operands[..]),
            kernel::SCALE if is_zero => (aie1::MUL16_LANES, &op.operands[1..]),
            kernel::SCALE => (aie1::MAC16_LANES, &op.operands[..]),
            _ => {
                let factors = [self.lanes(&op.operands[1])?, self.lanes(&op.operands[2])?];
                let register = match first.elem {
                    Elem::I48 => self.short_multiple(&first, factors)?,
                    _ if is_zero => self.multiply(aie1::LMUL8, None, factors),
                    _ => {
                        let acc = self.arrange(&first);
                        self.multiply(aie1::LMAC8, Some(acc), factors)
                    }
                };
                self.bind_register(result, register);
                return Ok(());
            }
        };
        let operands = self.registers(operands)?;
        let register = self.value(
            name,
            operands,
            attrs,
            if is_pair { kernel::SUM_PAIR } else { register_type(result.ty().elem()) },
        );
        self.bind_register(result, register);
        Ok(())
    }

    fn is_zero(&mut self, value: &Value) -> Result<bool> {
        Ok(self.lanes(value)?.lanes.iter().all(|lane| *lane == Lane::Constant(0)))
    }

    fn short_multiple(&mut self, sum: &Lanes, [x, factor]: [Lanes; 2]) -> Result<Value> {
        let factor = match factor.lanes.iter().all_equal_value() {
            // The upper half of each word is a second factor, so it must not hold the sign.
            Ok(&Lane::Constant(bits)) if let Ok(factor) = i16::try_from(bits as i32) => {
                constant((factor as u16).into())
            }
            Ok(Lane::Constant(_)) => bail!("a 48-bit sum can only add a multiple by 16 bits"),
            _ => factor,
        };
        let operands = [sum, &x, &factor].map(|value| self.arrange(value));
        Ok(self.value(aie1::MAC8_WORDS, operands.into(), attrs!(), register_type(Elem::I48)))
    }

    pub fn zero_sums(&mut self, sum: &Lanes) -> Value {
        let (zeros, mut attrs) = (self.arrange(&constant(0)), ups_attrs(sum.elem));
        let ty = Self::machine_type(&Type::Vector(sum.lanes.len(), sum.elem));
        if ty == kernel::SUM_PAIR {
            attrs.set("samples", true);
        }
        self.value(aie1::UPS, vec![zeros], attrs, ty)
    }

    /// x / 2^by rounded down, in a kernel that rounds to nearest: (2x - 2^by + 1) / 2^(by + 1) is never a tie.
    pub fn floor_shift(&mut self, x: Lanes, by: usize) -> Value {
        let offset = self.arrange(&constant((1 - (1i64 << by)) as u32));
        let offset = self.value(aie1::UPS, vec![offset], ups_attrs(Elem::I64), register_type(Elem::I64));
        let doubled = self.multiply(aie1::LMAC8, Some(offset), [x, constant(2)]);
        self.value(aie1::SRS, vec![doubled], attrs! { shift = by + 1 }, INTEGERS)
    }
}

fn constant(bits: u32) -> Lanes {
    Lanes { elem: Elem::I32, lanes: vec![Lane::Constant(bits); crate::device::LANES] }
}

fn ups_attrs(elem: Elem) -> Attrs {
    attrs! { bits = 8 * elem.bytes(), shift = 0usize }
}
