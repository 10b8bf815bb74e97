//! What fits in one bundle.

use super::program::{Access, Instr};
use crate::timing::machine::{Kind, SHARED_WITH_MULTIPLY, Slot};

/// For each slot, an instruction and its index in the block.
#[derive(Clone, Copy, Default)]
pub struct Bundle<'b>([Option<(usize, &'b Instr)>; Slot::ALL.len()]);

impl<'b> Bundle<'b> {
    /// Adds an instruction, if a slot is free for it or can be freed by moving another.
    pub fn add(&mut self, index: usize, instr: &'b Instr) -> bool {
        // Two accesses through one pointer never share a cycle (UG1079).
        let accesses = || self.0.iter().flatten().filter_map(|(_, other)| other.access());
        if instr.access().is_some_and(|access| accesses().any(|other| other.array == access.array)) {
            return false;
        }
        let slots = instr.kind.spec().slots;
        slots.iter().any(|&slot| self.put(slot, (index, instr)))
            || slots.iter().any(|&slot| self.displace(slot, (index, instr)))
    }

    fn put(&mut self, slot: Slot, entry: (usize, &'b Instr)) -> bool {
        if self.0[slot as usize].is_some() {
            return false;
        }
        self.0[slot as usize] = Some(entry);
        let fits = self.is_encodable();
        self.0[slot as usize] = fits.then_some(entry);
        fits
    }

    fn displace(&mut self, slot: Slot, entry: (usize, &'b Instr)) -> bool {
        let Some(displaced) = self.0[slot as usize] else { return false };
        self.0[slot as usize] = Some(entry);
        let fits = displaced.1.kind.spec().slots.iter().any(|&other| self.put(other, displaced));
        self.0[slot as usize] = Some(if fits { entry } else { displaced });
        fits
    }

    pub fn remove(&mut self, index: usize) {
        self.0.iter_mut().for_each(|entry| *entry = entry.filter(|&(other, _)| other != index));
    }

    pub fn slots(&self) -> impl Iterator<Item = (Slot, usize)> {
        Slot::ALL.into_iter().filter_map(|slot| Some((slot, self.0[slot as usize]?.0)))
    }

    fn is_encodable(&self) -> bool {
        let kind = |slot: Slot| self.0[slot as usize].map(|(_, instr)| instr.kind);
        if kind(Slot::Mv1).is_some() && kind(Slot::Mv0).is_some_and(Kind::is_long_move) {
            return false;
        }
        match kind(Slot::Vec) {
            Some(vector) if vector.multiplies() => SHARED_WITH_MULTIPLY.iter().any(|&slot| kind(slot).is_none()),
            Some(_) => kind(Slot::Mv1).is_none_or(|kind| kind.receives()),
            None => true,
        }
    }

    /// The cycles that its accesses are expected to lose to each other. The compiler does not know the banks.
    /// Where data decides the bank, it is the worst case.
    pub fn bank_stalls(&self) -> f64 {
        let accesses = || self.0.iter().flatten().filter_map(|(_, instr)| instr.access());
        let meet = |a: &Access, b: &Access| {
            let pairs = if a.computed || b.computed { 1 } else { a.banks.count_ones() * b.banks.count_ones() };
            f64::from((a.banks & b.banks).count_ones()) / f64::from(pairs.max(1))
        };
        let loses = |(index, later)| accesses().take(index).map(|earlier| meet(earlier, later)).sum::<f64>().min(1.0);
        accesses().enumerate().map(loses).sum()
    }
}
