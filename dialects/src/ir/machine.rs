//! The machine that runs kernel programs: vector registers, flat memories and queues of 32-bit words.
//! A region is compiled once into closures over numbered slots.

use std::collections::VecDeque;

use super::{Elem, Op, Region, Type, Value, ValueMap};
use crate::Result;

/// The lanes of one of its registers, and of the ops that have one shape: integer sums, dot products and lookups.
pub const GROUP_LANES: usize = 8;
/// The widest vector. It takes several registers in a row.
pub const MAX_LANES: usize = 2 * GROUP_LANES;

/// The bits of each lane. A scalar or a loop counter is in lane 0.
pub type Register = [u32; GROUP_LANES];

/// The lanes of a vector of i32, or of a wide sum.
pub type Integers = [i64; GROUP_LANES];

/// What memory and lanes hold before they are written: a NaN, so that it shows in any result.
pub const UNDEFINED: u32 = 0x7FC0_DEAD;

#[derive(Clone, Default)]
pub struct Machine {
    pub registers: Vec<Register>,
    pub memories: Vec<Vec<u32>>,
    pub queues: Vec<VecDeque<u32>>,
}

impl Machine {
    /// The lanes from a register on.
    pub fn lanes(&mut self, slot: usize) -> &mut [u32] {
        self.registers[slot..].as_flattened_mut()
    }
}

pub type Instruction = Box<dyn Fn(&mut Machine) -> Result<()>>;

/// Emits the instructions of one op.
type CompileOp<'r> = dyn Fn(&Op, &mut Compiler) -> Result<()> + 'r;

pub struct Compiler<'r> {
    compile: &'r CompileOp<'r>,
    slots: ValueMap<usize>,
    /// The state in which every run starts.
    pub initial: Machine,
    code: Vec<Instruction>,
}

impl<'r> Compiler<'r> {
    pub fn new(compile: &'r CompileOp<'r>) -> Self {
        Self { compile, slots: ValueMap::default(), initial: Machine::default(), code: Vec::new() }
    }

    /// The index of a value among the registers, memories or queues, as its type says.
    pub fn slot(&mut self, value: &Value) -> usize {
        fn append<T>(items: &mut Vec<T>, item: T) -> usize {
            items.push(item);
            items.len() - 1
        }
        *self.slots.entry(value.clone()).or_insert_with(|| match value.ty() {
            Type::MemRef(count, _) => append(&mut self.initial.memories, vec![UNDEFINED; *count]),
            Type::Dialect(..) => append(&mut self.initial.queues, VecDeque::new()),
            ty => {
                let slot = append(&mut self.initial.registers, [UNDEFINED; GROUP_LANES]);
                self.initial.registers.resize(slot + register_count(ty), [UNDEFINED; GROUP_LANES]);
                slot
            }
        })
    }

    pub fn slots(&mut self, values: &[Value]) -> Vec<usize> {
        values.iter().map(|value| self.slot(value)).collect()
    }

    /// The registers of some values. A wide sum has two for 8 lanes: its low words, then its high ones.
    pub fn registers(&mut self, values: &[Value]) -> Vec<usize> {
        values.iter().flat_map(|value| (self.slot(value)..).take(register_count(value.ty()))).collect()
    }

    pub fn emit(&mut self, instruction: impl Fn(&mut Machine) -> Result<()> + 'static) -> Result<()> {
        self.code.push(Box::new(instruction));
        Ok(())
    }

    /// Emits an op whose result is a function of up to six registers. Wider vectors take it a register at a time.
    pub fn emit_pure(&mut self, op: &Op, compute: impl Fn(&[Register]) -> Register + 'static) -> Result<()> {
        let (operands, results) = (self.slots(&op.operands), self.registers(std::slice::from_ref(op.result()?)));
        self.emit(move |machine| {
            for (part, &result) in results.iter().enumerate() {
                let mut values = [[UNDEFINED; GROUP_LANES]; 6];
                values.iter_mut().zip(&operands).for_each(|(value, &slot)| *value = machine.registers[slot + part]);
                machine.registers[result] = compute(&values);
            }
            Ok(())
        })
    }

    /// As [`Self::emit_pure`], for vectors of i32 and wide sums. The result wraps to its type.
    pub fn emit_integers(&mut self, op: &Op, compute: impl Fn(&[Integers]) -> Integers + 'static) -> Result<()> {
        self.emit_halves(op, move |operands, _| compute(operands))
    }

    /// The same, where a sum of 16 lanes counts as two operands. `compute` is told which half of such a result to give.
    pub fn emit_halves(&mut self, op: &Op, compute: impl Fn(&[Integers], usize) -> Integers + 'static) -> Result<()> {
        let halves = |compiler: &mut Self, value: &Value| {
            let (wide, slots) = (is_wide(value.ty()), compiler.registers(std::slice::from_ref(value)));
            slots.into_iter().step_by(1 + usize::from(wide)).map(move |slot| (slot, wide))
        };
        let operands: Vec<_> = op.operands.iter().flat_map(|value| halves(self, value)).collect();
        let (results, elem) = (Vec::from_iter(halves(self, op.result()?)), op.result()?.ty().elem());
        self.emit(move |Machine { registers, .. }| {
            let mut values = [[0; GROUP_LANES]; 7];
            for (value, &(slot, wide)) in values.iter_mut().zip(&operands) {
                *value = std::array::from_fn(|lane| match registers[slot][lane] {
                    low if wide => i64::from(registers[slot + 1][lane] as i32) << 32 | i64::from(low),
                    low => (low as i32).into(),
                });
            }
            for (half, &(slot, wide)) in results.iter().enumerate() {
                let result = compute(&values, half).map(|lane| elem.wrap(lane));
                for word in 0..=usize::from(wide) {
                    registers[slot + word] = result.map(|lane| (lane >> (32 * word)) as u32);
                }
            }
            Ok(())
        })
    }

    /// Compiles the ops of a region, less its terminator, into one instruction.
    pub fn block(&mut self, region: &Region) -> Result<Instruction> {
        let outer = std::mem::take(&mut self.code);
        for op in region.body() {
            (self.compile)(op, self).map_err(|error| error.at(&op.location))?;
        }
        let code = std::mem::replace(&mut self.code, outer);
        Ok(Box::new(move |machine| code.iter().try_for_each(|instruction| instruction(machine))))
    }
}

/// Whether this is the type of a vector of integer sums.
pub fn is_wide(ty: &Type) -> bool {
    matches!(ty, Type::Vector(_, Elem::I48 | Elem::I64))
}

fn register_count(ty: &Type) -> usize {
    ty.count().div_ceil(GROUP_LANES).max(1) * (1 + usize::from(is_wide(ty)))
}

/// Whether registers can hold a value of this type.
pub fn fits_register(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Elem::F32 | Elem::I32) | Type::Vector(1..=MAX_LANES, Elem::F32 | Elem::I32 | Elem::I1))
}
