//! Finds the box of each nest that each kernel runs.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use gaia_dialects::sched::{Ranges, Schedule};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use crate::plan::{Layer, Network};

/// For each layer, its kernels in order, each with its box.
pub(super) fn boxes(network: &Network, schedules: &[Schedule]) -> Result<Vec<Vec<(usize, Ranges)>>> {
    let mut all = vec![Vec::new(); schedules.len()];
    // From the last layer back, since what is recomputed follows from its readers.
    for (index, (layer, schedule)) in network.layers.iter().zip(schedules).enumerate().rev() {
        all[index] = match schedule.is_recomputed() {
            false => schedule.kernels.iter().copied().zip(schedule.pieces(&layer.nest)).collect(),
            true if network.can_recompute(index) => read_boxes(network, index, &all),
            true => {
                let error = error!("an output or a part of a recurrence cannot be recomputed by its readers");
                return Err(error.help("give the nest a kernel").at(&layer.op.location));
            }
        };
        all[index].sort_by_key(|piece| piece.0);
    }
    Ok(all)
}

/// For each kernel that reads a layer, the least box that gives all that it reads.
fn read_boxes(network: &Network, index: usize, all: &[Vec<(usize, Ranges)>]) -> Vec<(usize, Ranges)> {
    let (nest, own) = (&network.layers[index].nest, network.elements_of(network.inputs.len() + index));
    let mut readers = BTreeMap::<usize, Vec<_>>::new();
    for reader in network.readers(index) {
        for (kernel, ranges) in &all[reader] {
            readers.entry(*kernel).or_default().push((&network.layers[reader], ranges));
        }
    }
    let bounds = |(kernel, pieces): (usize, Vec<(&Layer, &Ranges)>)| {
        let mut read = FixedBitSet::with_capacity(own.len());
        for (layer, ranges) in pieces {
            let variables = layer.operands().iter().positions(|operand| !operand.is_constant());
            let elements = variables.flat_map(|operand| layer.elements(operand, ranges));
            read.extend(elements.filter(|element| own.contains(element)).map(|element| (element - own.start) as usize));
        }
        let (mut ranges, mut stride) = (nest.ranges(), 1);
        for (range, &extent) in ranges.iter_mut().zip(&nest.parallel).rev() {
            let (least, most) = read.ones().map(|at| at / stride % extent).minmax().into_option()?;
            (*range, stride) = (least..most + 1, stride * extent);
        }
        (!read.is_clear()).then_some((kernel, ranges))
    };
    readers.into_iter().filter_map(bounds).collect()
}
