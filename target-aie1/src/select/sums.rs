//! Integer sums, which live in the accumulator registers.

use gaia_dialects::ir::{Attrs, Elem, Op, Value};
use gaia_dialects::{Result, attrs, bail, kernel};
use itertools::Itertools;

use super::body::{Selector, register_type};
use super::lanes::{Lane, Lanes};
use crate::aie1::{self, INTEGERS};

pub fn takes_sums(op: &Op) -> bool {
    [kernel::WIDEN, kernel::NARROW, kernel::PACK, kernel::DOT, kernel::MAC].contains(&&*op.name)
}

impl Selector {
    pub fn on_sums(&mut self, op: &Op) -> Result<()> {
        let (result, attrs, first) = (op.result()?, op.attrs.clone(), self.lanes(&op.operands[0])?);
        let is_zero = first.lanes.iter().all(|lane| *lane == Lane::Constant(0));
        let (name, operands) = match &*op.name {
            // A sum of zeros takes no instruction if a multiplication follows.
            kernel::WIDEN if is_zero => {
                self.bind(result, first.lanes);
                return Ok(());
            }
            kernel::WIDEN => (aie1::UPS, &op.operands[..]),
            kernel::NARROW => (aie1::SRS, &op.operands[..]),
            kernel::PACK => (aie1::SRS_PACK, &op.operands[..]),
            kernel::DOT if is_zero => (aie1::MUL8, &op.operands[1..]),
            kernel::DOT => (aie1::MAC8, &op.operands[..]),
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
        let register = self.value(name, operands, attrs, register_type(result.ty().elem()));
        self.bind_register(result, register);
        Ok(())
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

    pub fn zero_sums(&mut self, elem: Elem) -> Value {
        let zeros = self.arrange(&constant(0));
        self.value(aie1::UPS, vec![zeros], ups_attrs(elem), register_type(elem))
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
