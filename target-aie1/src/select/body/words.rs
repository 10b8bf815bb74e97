//! Words go to the scalar unit.

use gaia_dialects::Result;
use gaia_dialects::ir::{Elem, Op, Type, Value};
use gaia_dialects::kernel::{self, WordFunction};

use super::lanes::Lane;
use super::{Selector, register_type};
use crate::aie1;

pub fn takes_words(op: &Op) -> bool {
    op.dialect() == "kernel"
        && (WordFunction::named(op.mnemonic()).is_some() || [kernel::MASK, kernel::LESS_PICKED].contains(&&*op.name))
}

impl Selector {
    /// The machine's type for a `kernel` value that stands in order in one register.
    pub fn machine_type(ty: &Type) -> Type {
        match ty {
            _ if *ty == kernel::WORD => aie1::WORD,
            _ if *ty == kernel::SUM_PAIR => kernel::SUM_PAIR,
            _ => register_type(ty.elem()),
        }
    }

    /// A scalar register for a word, and a vector register for any other value.
    pub fn machine_value(&mut self, value: &Value) -> Result<Value> {
        if *value.ty() != kernel::WORD {
            return self.register(value);
        }
        let word = self.lanes(value)?;
        Ok(self.scalar(Elem::I32, &word.lanes[0]))
    }

    pub fn machine_values(&mut self, values: &[Value]) -> Result<Vec<Value>> {
        values.iter().map(|value| self.machine_value(value)).collect()
    }

    pub fn bind_machine_value(&mut self, value: &Value, held: Value) {
        match held.ty() {
            Type::Scalar(_) => self.bind(value, vec![Lane::Scalar(held)]),
            _ => self.bind_register(value, held),
        }
    }

    pub fn on_words(&mut self, op: &Op) -> Result<()> {
        let (operands, result) = (self.machine_values(&op.operands)?, op.result()?);
        let held =
            self.value(format!("aie1.{}", op.mnemonic()), operands, op.attrs.clone(), Self::machine_type(result.ty()));
        self.bind_machine_value(result, held);
        Ok(())
    }

    /// Its bounds depend on data, so only an interpreter can check them.
    pub fn lookup(&mut self, op: &Op) -> Result<()> {
        let (mut operands, result) = (op.operands.clone(), op.result()?);
        operands[1] = self.machine_value(&operands[1])?;
        self.arrays.reach(&operands[0], operands[0].ty().count());
        let elem = result.ty().elem();
        let ty = if result.ty().count() == 1 { Type::Scalar(elem) } else { register_type(elem) };
        let held = self.value(aie1::LOOKUP, operands, op.attrs.clone(), ty);
        self.bind_machine_value(result, held);
        Ok(())
    }
}
