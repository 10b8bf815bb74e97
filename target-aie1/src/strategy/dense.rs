//! Strategies for dense layers. All put outputs in lanes: 8 inputs stay in a register while weights pass by.

use itertools::iproduct;

use super::contract::RESULT_REGISTERS;
use super::{Blocking, Contract, Kind, Lanes, Requirement, Rounds, Shape, Split, Strategy};
use crate::device::LANES;

const DENSE: Contract = Contract::new(&[Kind::Dense], Lanes::Outputs);

pub(super) static STRATEGIES: [Strategy; 4] = [
    Strategy {
        name: "output_stationary",
        aliases: &["vector_mac"],
        summary: "Finishes a few vectors of outputs at a time, the first while the inputs arrive. Results leave early.",
        contract: DENSE,
        blockings: |piece| along_outputs(piece).chain(along_rows(piece)).collect(),
    },
    Strategy {
        name: "stream_outer_product",
        aliases: &["stream_mac"],
        summary: "Each arriving vector of inputs updates all the outputs, whose sums wait in memory.",
        contract: Contract { layouts: &["packed", "row_major"], ..DENSE },
        blockings: stream_outer_product,
    },
    Strategy {
        name: "mmul",
        aliases: &[],
        summary: "Buffers the whole input, then computes blocks of rows by outputs in registers.",
        contract: DENSE,
        blockings: |piece| {
            along_rows(piece)
                .chain(along_outputs(piece))
                .map(|block| Blocking { rounds: Some(Rounds::Whole), ..block })
                .collect()
        },
    },
    Strategy {
        name: "mmul_direct",
        aliases: &[],
        summary: "Keeps all of a kernel's outputs in registers, and takes the inputs straight from the channel.",
        contract: Contract { requires: Some(Requirement::OutputsInRegisters), ..DENSE },
        blockings: |piece| vec![block(piece, Split::Output, RESULT_REGISTERS)],
    },
];

fn block(piece: &Shape, along: Split, count: usize) -> Blocking {
    let accumulators = piece.axis(along).map(|axis| (axis, count));
    Blocking { lanes: piece.axis(Split::Output), accumulators, steps: LANES, ..Blocking::default() }
}

fn along_outputs(piece: &Shape) -> impl Iterator<Item = Blocking> {
    [2, piece.large_block(), 1].into_iter().map(|count| block(piece, Split::Output, count))
}

/// Two rows share each vector of weights.
fn along_rows(piece: &Shape) -> impl Iterator<Item = Blocking> {
    let [small, large] = [2, piece.large_block()].map(|count| block(piece, Split::Batch, count));
    let wide = small.widened(piece);
    let all = [Some(small), piece.takes_pairs.then_some(large), wide];
    all.into_iter().flatten().filter(|_| piece.extent(Split::Batch) > 1)
}

fn stream_outer_product(piece: &Shape) -> Vec<Blocking> {
    let rows = (0..piece.parallel).filter(|&axis| Some(axis) != piece.axis(Split::Output));
    let outermost: Vec<_> = rows.chain(piece.reduction_axes()).collect();
    let variant =
        |(steps, count)| Blocking { steps, outermost: outermost.clone(), ..block(piece, Split::Output, count) };
    iproduct!([LANES, 2 * LANES], [2, piece.large_block()]).map(variant).collect()
}
