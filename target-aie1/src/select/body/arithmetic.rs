//! Arithmetic: which intrinsic, and which operand goes to the accumulator, to X and to Z.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Elem, Op, Type, Value};
use gaia_dialects::kernel::{Compare, Shift, short_function};
use gaia_dialects::{Result, attrs, error};
use itertools::Itertools;

use super::lanes::{Lane, Lanes, Picked};
use super::{Selector, register_type};
use crate::aie1::{self, Pick};

const SIGN_BIT: u32 = 1 << 31;

impl Selector {
    pub fn arithmetic(&mut self, op: &Op) -> Result<()> {
        let unknown = || error!("AIE1 has no instruction for '{}'", op.name);
        let mnemonic = op.name.strip_prefix("kernel.").ok_or_else(unknown)?;
        let result = op.result().map_err(|_| unknown())?;
        let register = match (mnemonic, &op.operands[..]) {
            ("mul", [a, b]) => {
                let factors = [self.lanes(a)?, self.lanes(b)?];
                if self.is_used_once(result) {
                    self.products.insert(result.clone(), factors);
                    return Ok(());
                }
                self.multiply(aie1::FPMUL, None, factors)
            }
            ("add", [a, b]) => self.add(a, b)?,
            ("sub", [a, b]) => self.subtract(a, b)?,
            ("max" | "min", [a, b]) => {
                let operands = [self.lanes(a)?, self.lanes(b)?];
                self.commutative(if mnemonic == "max" { aie1::FPMAX } else { aie1::FPMIN }, operands)
            }
            ("relu", [x]) => {
                let x = self.lanes(x)?;
                let zero = Lanes { elem: Elem::F32, lanes: vec![Lane::Constant(0); x.lanes.len()] };
                self.commutative(aie1::FPMAX, [x, zero])
            }
            ("neg" | "abs", [x]) => {
                let x = self.lanes(x).map(|x| self.picked(x))?;
                self.intrinsic(if mnemonic == "neg" { aie1::FPNEG } else { aie1::FPABS }, None, x, None)
            }
            (_, [x])
                if self.rounds
                    && let Some(shift) = Shift::of(op)
                    && let by @ ..0 = shift.by()? =>
            {
                let x = self.lanes(x)?;
                self.floor_shift(x, by.unsigned_abs() as usize)
            }
            ("recip", [x]) => return self.reciprocal(x, result),
            _ if Function::named(mnemonic).is_some() => {
                return Err(unknown().help("run kernel-expand-math first"));
            }
            _ => {
                let (name, attrs) = match mnemonic {
                    "iadd" => (aie1::ADD, attrs!()),
                    "isub" => (aie1::SUB, attrs!()),
                    "imax" => (aie1::MAX, attrs!()),
                    "imin" => (aie1::MIN, attrs!()),
                    "bitcast" => (aie1::CAST, attrs!()),
                    "select" => (aie1::SELECT, attrs!()),
                    _ if let Some(compare) = Compare::of(op)
                        && compare.predicate()? == "lt" =>
                    {
                        (aie1::LT, attrs!())
                    }
                    "compare" => (aie1::GE, attrs!()),
                    _ if let Some(shift) = Shift::of(op) => {
                        self.shifts = true;
                        let by = shift.by()?;
                        (if by < 0 { aie1::DOWNSHIFT } else { aie1::UPSHIFT }, attrs! { by = by.abs() })
                    }
                    _ if mnemonic == "unpack" || short_function(mnemonic).is_some() => {
                        let operands = self.registers(&op.operands)?;
                        let register =
                            self.value(format!("aie1.{mnemonic}"), operands, op.attrs.clone(), aie1::INTEGERS);
                        self.bind_register(result, register);
                        return Ok(());
                    }
                    _ => return Err(unknown()),
                };
                let mut operands = self.registers(&op.operands)?;
                if name == aie1::SELECT {
                    operands.reverse();
                }
                self.value(name, operands, attrs, register_type(result.ty().elem()))
            }
        };
        self.bind_register(result, register);
        Ok(())
    }

    pub fn intrinsic(&mut self, name: &'static str, acc: Option<Value>, x: Picked, z: Option<Picked>) -> Value {
        let mut attrs = attrs!();
        x.pick.write(&mut attrs, Pick::X);
        z.iter().for_each(|z| z.pick.write(&mut attrs, Pick::Z));
        let continues_chain = acc.as_ref().is_some_and(|acc| self.carried.contains(acc));
        let elem = if matches!(name, aie1::LMUL8 | aie1::LMAC8) { Elem::I64 } else { x.low.ty().elem() };
        let operands = acc.into_iter().chain([x.low]).chain(z.map(|z| z.low)).chain(x.high).collect();
        let result = self.value(name, operands, attrs, register_type(elem));
        self.computed.insert(result.clone(), self.computed.len() + 1);
        if continues_chain {
            self.carried.insert(result.clone());
        }
        result
    }

    /// When the float unit made the last of these lanes; 0 if it made none.
    fn made_at(&self, value: &Lanes) -> usize {
        let made_at = |register: &Value| match self.computed.get(register) {
            Some(&time) => time,
            None if self.carried.contains(register) => usize::MAX,
            None => 0,
        };
        value.sources().into_iter().map(made_at).max().unwrap_or(0)
    }

    /// Z is one register that stays put while X changes, so a broadcast belongs there. A fresh result does
    /// not: it would need a move.
    pub fn multiply(&mut self, name: &'static str, acc: Option<Value>, factors: [Lanes; 2]) -> Value {
        let suits_z =
            |value: &Lanes| (value.sources().len() < 2, value.is_broadcast(), std::cmp::Reverse(self.made_at(value)));
        let [a, b] = factors;
        let (x, mut z) = if suits_z(&a) > suits_z(&b) { (b, a) } else { (a, b) };
        self.settle(&mut z);
        let z = match z.sources().len() {
            1 => self.picked(z),
            _ => Picked { low: self.arrange(&z), high: None, pick: Pick::IN_ORDER },
        };
        let x = self.picked(x);
        self.intrinsic(name, acc, x, Some(z))
    }

    /// The accumulator cannot be shuffled, and is needed 5 cycles later than X, so the last value to arrive
    /// belongs there.
    fn commutative(&mut self, name: &'static str, [a, b]: [Lanes; 2]) -> Value {
        let suits_acc = |value: &Lanes| {
            let is_carried = value.in_order().is_some_and(|register| self.carried.contains(register));
            (value.in_order().is_some(), value.is_constant(), is_carried, self.made_at(value))
        };
        let (acc, x) = if suits_acc(&b) > suits_acc(&a) { (b, a) } else { (a, b) };
        let (acc, x) = (self.arrange(&acc), self.picked(x));
        self.intrinsic(name, Some(acc), x, None)
    }

    fn add(&mut self, a: &Value, b: &Value) -> Result<Value> {
        for (acc, product) in [(a, b), (b, a)] {
            if let Some(factors) = self.products.remove(product) {
                let acc = self.register(acc)?;
                return Ok(self.multiply(aie1::FPMAC, Some(acc), factors));
            }
        }
        let operands = [self.lanes(a)?, self.lanes(b)?];
        Ok(self.commutative(aie1::FPADD, operands))
    }

    fn subtract(&mut self, a: &Value, b: &Value) -> Result<Value> {
        if let Some(factors) = self.products.remove(b) {
            let acc = self.register(a)?;
            return Ok(self.multiply(aie1::FPMSC, Some(acc), factors));
        }
        let mut subtrahend = self.lanes(b)?;
        if subtrahend.is_constant()
            && let Some(factors) = self.products.remove(a)
        {
            for lane in &mut subtrahend.lanes {
                if let Lane::Constant(bits) = lane {
                    *bits ^= SIGN_BIT;
                }
            }
            let acc = self.arrange(&subtrahend);
            return Ok(self.multiply(aie1::FPMAC, Some(acc), factors));
        }
        let (acc, x) = (self.register(a)?, self.picked(subtrahend));
        Ok(self.intrinsic(aie1::FPSUB, Some(acc), x, None))
    }

    /// One scalar instruction for each different lane.
    fn reciprocal(&mut self, x: &Value, result: &Value) -> Result<()> {
        let lanes = self.lanes(x)?.lanes;
        let mut inverted: Vec<Lane> = Vec::new();
        for lane in &lanes {
            let earlier = lanes.iter().find_position(|other| *other == lane).and_then(|(at, _)| inverted.get(at));
            let inverse = earlier.cloned().unwrap_or_else(|| {
                let scalar = self.scalar(Elem::F32, lane);
                Lane::Scalar(self.value(aie1::INV, vec![scalar], attrs!(), Type::Scalar(Elem::F32)))
            });
            inverted.push(inverse);
        }
        self.bind(result, inverted);
        Ok(())
    }
}
