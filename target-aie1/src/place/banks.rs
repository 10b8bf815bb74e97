//! Gives each array an address, keeping those that one loop touches in different banks.

use std::cmp::Reverse;
use std::ops::Range;

use gaia_dialects::ir::{Region, ValueMap};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::aligned_bytes;
use crate::aie1::{Kernel, Role};
use crate::device::{BANK_BYTES, DATA_BYTES};

/// Accesses this close together in a block are likely to be scheduled into the same bundles.
const NEARBY_ACCESSES: usize = 8;

/// For each pair of arrays, lower index first, how often they are touched together.
type Conflicts = FxHashMap<(usize, usize), f64>;

fn count_conflicts(region: &Region, trips: f64, arrays: &ValueMap<usize>, conflicts: &mut Conflicts) {
    let mut touched: Vec<usize> = Vec::new();
    for op in &region.ops {
        for body in &op.regions {
            count_conflicts(body, trips * op.attrs.get::<usize>("count").unwrap_or(1) as f64, arrays, conflicts);
        }
        if let Some(&array) = op.operands.iter().take(2).find_map(|operand| arrays.get(operand)) {
            for &other in touched.iter().rev().take(NEARBY_ACCESSES).filter(|&&other| other != array) {
                *conflicts.entry((array.min(other), array.max(other))).or_default() += trips;
            }
            touched.push(array);
        }
    }
}

/// The addresses of each of a kernel's arrays, all below `top`. Together they must fit there.
pub fn assign(kernel: &Kernel, top: usize) -> Vec<Vec<usize>> {
    let indices = kernel.arrays.iter().map(|array| array.value.clone()).zip(0..).collect();
    let mut conflicts = Conflicts::default();
    count_conflicts(kernel.body, 1.0, &indices, &mut conflicts);
    let mut blocks = Vec::new();
    for (index, array) in kernel.arrays.iter().enumerate() {
        // The DMA works on one half of a window while the core works on the other.
        conflicts.insert((index, index), array.bytes() as f64);
        blocks.extend(vec![(index, aligned_bytes(array)); array.copies()]);
    }
    // Tables that are placed first lie together, and so make few run-time parameters.
    let is_late = |array: usize| kernel.is_reloadable() && kernel.arrays[array].role != Role::Table;
    blocks.sort_by_key(|&(array, bytes)| (is_late(array), Reverse(bytes)));
    let placed = spread(&blocks, top, &conflicts).unwrap_or_else(|| pack(&blocks));
    let mut addresses = vec![Vec::new(); kernel.arrays.len()];
    placed.into_iter().for_each(|(array, bytes)| addresses[array].push(bytes.start));
    addresses
}

fn pack(blocks: &[(usize, usize)]) -> Vec<(usize, Range<usize>)> {
    let next = |end: &mut usize, &(array, bytes): &(usize, usize)| {
        *end += bytes;
        Some((array, *end - bytes..*end))
    };
    blocks.iter().scan(0, next).collect()
}

/// How likely an access to one range and an access to the other are to meet in a bank.
fn chance_of_meeting(a: &Range<usize>, b: &Range<usize>) -> f64 {
    let share = |range: &Range<usize>, bank: usize| {
        range.end.min(bank + BANK_BYTES).saturating_sub(range.start.max(bank)) as f64 / range.len().max(1) as f64
    };
    (0..DATA_BYTES).step_by(BANK_BYTES).map(|bank| share(a, bank) * share(b, bank)).sum()
}

/// Fails if the gaps that it leaves are too small for a later block.
fn spread(blocks: &[(usize, usize)], top: usize, conflicts: &Conflicts) -> Option<Vec<(usize, Range<usize>)>> {
    let mut placed: Vec<(usize, Range<usize>)> = Vec::new();
    for &(array, bytes) in blocks {
        let starts = (0..top).step_by(BANK_BYTES).chain(placed.iter().map(|(_, range)| range.end)).sorted();
        let is_free = |range: &Range<usize>| {
            range.end <= top && placed.iter().all(|(_, other)| other.end <= range.start || range.end <= other.start)
        };
        let cost = |range: &Range<usize>| -> f64 {
            let weight = |other: usize| conflicts.get(&(array.min(other), array.max(other))).copied().unwrap_or(0.0);
            placed.iter().map(|(other, taken)| weight(*other) * chance_of_meeting(range, taken)).sum()
        };
        let candidates = starts.map(|start| start..start + bytes).filter(is_free).map(|range| (cost(&range), range));
        let (_, best) = candidates.min_by(|a, b| a.0.total_cmp(&b.0))?;
        placed.push((array, best));
    }
    Some(placed)
}
