//! The banks of data memory that accesses use, and the cycles that the core loses there to a DMA.

use super::code::{Code, Part};
use crate::aie1::{Kernel, Role};
use crate::device::{BANK_BYTES, BANKS, HALF, WORD_BYTES};
use crate::timing::machine::LOST_TO_DMA;

/// A bit for each bank that some words of an array lie in. Before placement, everything is taken to share one.
pub fn banks(address: Option<usize>, (first, end): (i64, i64)) -> u8 {
    let Some(address) = address else { return 1 };
    let bank = |word: i64| {
        ((address as i64).saturating_add(word.saturating_mul(WORD_BYTES as i64)) / BANK_BYTES as i64)
            .clamp(0, BANKS as i64 - 1)
    };
    (bank(first)..=bank(end - 1)).fold(0, |banks, bank| banks | 1 << bank)
}

/// The cycles that a call is expected to lose while DMAs move the other halves of its windows, 128 bits an access.
pub fn dma_stalls(kernel: &Kernel, code: &Code) -> f64 {
    let windows = kernel.arrays.iter().filter(|array| matches!(array.role, Role::Window(_)));
    let meetings = windows.map(|window| {
        let words = window.value.ty().count();
        let other_half = banks(window.addresses.last().copied(), (0, words as i64));
        let taken = accesses(&code.parts, other_half) / code.cycles().max(1) as f64;
        words.div_ceil(HALF) as f64 * taken.min(1.0)
    });
    (LOST_TO_DMA * meetings.sum::<f64>()).round()
}

/// The accesses that fall in any one of these banks, on average.
fn accesses(parts: &[Part], banks: u8) -> f64 {
    let share =
        |used: u8| f64::from((used & banks).count_ones()) / f64::from((used.count_ones() * banks.count_ones()).max(1));
    let count = |part: &Part| {
        let (scheduled, trips) = match part {
            Part::Block(scheduled, _) => (scheduled, 1),
            Part::Pipelined(trips, scheduled, _) => (scheduled, *trips),
            Part::Nest(trips, body) => return *trips as f64 * accesses(body, banks),
        };
        let each = scheduled.block.instrs.iter().filter_map(|instr| Some(share(instr.access()?.banks)));
        trips as f64 * each.sum::<f64>()
    };
    parts.iter().map(count).sum()
}
