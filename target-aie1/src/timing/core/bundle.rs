//! What fits in one bundle.

use super::program::Instr;
use crate::timing::machine::{Kind, SHARED_WITH_MULTIPLY, Slot};

#[derive(Clone, Copy, Default)]
pub struct Bundle {
    kinds: [Option<Kind>; Slot::Vec as usize + 1],
    /// The array and the banks of the access in each memory slot.
    memory: [Option<(usize, u8)>; Slot::St as usize + 1],
}

impl Bundle {
    /// Adds an instruction, if a slot can take it.
    pub fn add(&mut self, instr: &Instr) -> Option<Slot> {
        let access = instr.access().map(|access| (access.array, access.banks));
        // Two accesses through one pointer never share a cycle (UG1079).
        if access.is_some_and(|(array, _)| self.memory.iter().flatten().any(|&(other, _)| other == array)) {
            return None;
        }
        for &slot in instr.kind.spec().slots {
            if self.kinds[slot as usize].is_none() {
                self.kinds[slot as usize] = Some(instr.kind);
                if self.is_encodable() {
                    self.memory.get_mut(slot as usize).into_iter().for_each(|memory| *memory = access);
                    return Some(slot);
                }
                self.kinds[slot as usize] = None;
            }
        }
        None
    }

    pub fn remove(&mut self, slot: Slot) {
        self.kinds[slot as usize] = None;
        self.memory.get_mut(slot as usize).into_iter().for_each(|memory| *memory = None);
    }

    fn is_encodable(&self) -> bool {
        match self.kinds[Slot::Vec as usize] {
            Some(kind) if kind.multiplies() => {
                SHARED_WITH_MULTIPLY.iter().any(|&slot| self.kinds[slot as usize].is_none())
            }
            Some(_) => self.kinds[Slot::Mv1 as usize].is_none_or(Kind::receives),
            None => true,
        }
    }

    /// The cycles that its accesses are expected to lose to each other. The compiler does not know the banks.
    pub fn bank_stalls(&self) -> f64 {
        let banks = || self.memory.iter().flatten().map(|&(_, banks)| banks);
        let meet = |a: u8, b: u8| f64::from((a & b).count_ones()) / f64::from((a.count_ones() * b.count_ones()).max(1));
        let loses = |(index, later)| banks().take(index).map(|earlier| meet(earlier, later)).sum::<f64>().min(1.0);
        banks().enumerate().map(loses).sum()
    }
}
