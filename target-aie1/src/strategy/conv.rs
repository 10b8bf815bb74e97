//! Strategies for convolutions. None copies patches: a multiply picks its lanes straight from the rows.
//!
//! Padding is written to memory once, by a small nest before the layer. A grouped convolution takes the `conv2d_`
//! strategies. Pools and convolutions in three dimensions take the general ones.
//!
//! A strategy's variants differ in the length of a block, in the order of taps and channels, and in what a layer waits
//! for: one window, a row, or its whole input. The first two let the next layer start at once. The last takes the least
//! code, so that a small network fits one tile.
//!
//! Each `--weight-layout` selects some strategies:
//!
//! - **`conv_oc_packed`.** The strategies with output channels in lanes.
//! - **`conv_sliding_packed`, `conv_spatial4_packed`, `conv_spatial_broadcast_packed`.** The sliding ones. A multiply
//!   broadcasts a tap by itself, so taps are stored once.
//! - **`row_major`.** `conv2d_stream_vector` and `depthwise_conv2d_multiplier_vector`.
//!
//! The report classes each layer as `pointwise`, `small_image` (at most 4 pixels), `channel_rich` (8 output channels or
//! more), `large_window` (25 taps or more), `few_channels`, `depthwise` or `pooling`.
//!
//! # Large images
//!
//! The layers of a large image take its rows in step, so each kernel is one loop over rows with a few before and after
//! it. A layer is usually cut into strips of columns. Each strip writes its own border, and gets its halo from its
//! neighbours.
//!
//! A channels-last image streams through line buffers, so its height is not limited by memory. A channels-first image
//! has no whole pixel until its last channel arrives, so it is cut into bands of rows that wait on tiles of their own;
//! results wait there too until the wire reaches their channel. Export large images with channels last.

use itertools::iproduct;

use super::{Blocking, Contract, Kind, Lanes, Requirement, Rounds, Shape, Split, Strategy, general};
use crate::device::LANES;

/// A whole window of up to this many steps is one block. The smaller blocks take less program memory.
const STEPS: [usize; 3] = [56, 16, 8];
/// The first lets a layer start on its first rows, and the last takes the least code.
const WAITS: [Option<Rounds>; 3] = [Some(Rounds::Rows), None, Some(Rounds::Whole)];

const CONV: Contract = Contract::new(&[Kind::Conv], Lanes::OutputChannels);
const DEPTHWISE: Contract = Contract { kinds: &[Kind::Depthwise], ..CONV };
const CHANNELS_PACKED: &[&str] = &["packed", "conv_oc_packed"];
const TAPS_PACKED: &[&str] = &["conv_sliding_packed", "conv_spatial4_packed", "conv_spatial_broadcast_packed"];

pub(super) static STRATEGIES: [Strategy; 12] = [
    Strategy {
        name: "conv2d_spatial_oc_vector",
        aliases: &["conv2d_integer_vector", "conv2d_adaptive_vector", "conv2d_vector_mac"],
        summary: "Output channels in lanes. Neighbouring pixels share each vector of weights.",
        contract: Contract { layouts: CHANNELS_PACKED, ..CONV },
        blockings: channels_in_lanes,
    },
    Strategy {
        name: "conv2d_stream_vector",
        aliases: &[],
        summary: "Output channels in lanes, one pixel at a time, each as soon as its window has arrived.",
        contract: Contract { layouts: &["packed", "conv_oc_packed", "row_major"], ..CONV },
        blockings: |piece| family(piece, Split::Output, &[(Split::Output, 2)], &[None, WAITS[0], WAITS[2]]),
    },
    Strategy {
        name: "conv2d_sliding_mac",
        aliases: &[],
        summary: "Pixels in lanes. A row stays in registers while each tap slides along it. It suits few channels.",
        contract: Contract { layouts: TAPS_PACKED, lanes: Lanes::Pixels, ..CONV },
        blockings: pixels_in_lanes,
    },
    Strategy {
        name: "conv2d_line_buffer",
        aliases: &[],
        summary: "Keeps only the rows of one window, so that an image of any height streams through.",
        contract: Contract { layouts: CHANNELS_PACKED, lanes: Lanes::ChannelsOrPixels, line_buffer: true, ..CONV },
        blockings: line_buffer,
    },
    Strategy {
        name: "conv2d_pointwise",
        aliases: &[],
        summary: "A window of one pixel: a dense layer on each, which can follow the input channel by channel.",
        contract: Contract {
            layouts: CHANNELS_PACKED,
            lanes: Lanes::ChannelsOrPixels,
            requires: Some(Requirement::WindowOfOne),
            ..CONV
        },
        blockings: pointwise,
    },
    Strategy {
        name: "conv2d_vector_dot",
        aliases: &[],
        summary: "A dot product for each output, with the input channels or a row of the window in lanes.",
        contract: Contract { lanes: Lanes::Reduction, requires: Some(Requirement::FoldingReduction), ..CONV },
        blockings: general::vector_dot,
    },
    Strategy {
        name: "conv2d_direct",
        aliases: &[],
        summary: "One value at a time. A baseline.",
        contract: Contract { layouts: &[], lanes: Lanes::Nothing, ..CONV },
        blockings: general::scalar,
    },
    Strategy {
        name: "depthwise_conv2d_multiplier_vector",
        aliases: &["depthwise_conv2d_channel_vector", "depthwise_conv2d_integer_vector"],
        summary: "Channels and their multiplier together in lanes, each lane picking its own input channel.",
        contract: Contract { layouts: &["packed", "conv_oc_packed", "row_major"], ..DEPTHWISE },
        blockings: channels_in_lanes,
    },
    Strategy {
        name: "depthwise_conv2d_sliding_mac",
        aliases: &[],
        summary: "Pixels of one channel in lanes.",
        contract: Contract { layouts: TAPS_PACKED, lanes: Lanes::Pixels, ..DEPTHWISE },
        blockings: pixels_in_lanes,
    },
    Strategy {
        name: "depthwise_conv2d_line_buffer",
        aliases: &[],
        summary: "Keeps only the rows of one window.",
        contract: Contract { layouts: CHANNELS_PACKED, lanes: Lanes::ChannelsOrPixels, line_buffer: true, ..DEPTHWISE },
        blockings: line_buffer,
    },
    Strategy {
        name: "depthwise_conv2d_vector_dot",
        aliases: &[],
        summary: "A dot product for each output, with a row of the window in lanes.",
        contract: Contract { lanes: Lanes::Reduction, requires: Some(Requirement::FoldingReduction), ..DEPTHWISE },
        blockings: general::vector_dot,
    },
    Strategy {
        name: "depthwise_conv2d_direct",
        aliases: &[],
        summary: "One value at a time. A baseline.",
        contract: Contract { layouts: &[], lanes: Lanes::Nothing, ..DEPTHWISE },
        blockings: general::scalar,
    },
];

/// The axis that has neighbouring pixels: the columns, or the rows of a signal that has one column.
fn pixels(piece: &Shape) -> Split {
    if piece.extent(Split::Column) > 1 { Split::Column } else { Split::Batch }
}

/// The blockings with one kind of axis in lanes, for each way to lay out accumulators and to wait for rows.
fn family(piece: &Shape, lanes: Split, accumulators: &[(Split, usize)], rounds: &[Option<Rounds>]) -> Vec<Blocking> {
    let channel_first = if lanes == Split::Output { [false, true] } else { [true, false] };
    let variant =
        |(steps, &(along, count), &rounds, channel_first): (usize, &(Split, usize), &Option<Rounds>, bool)| Blocking {
            lanes: piece.axis(lanes),
            accumulators: piece.axis(along).map(|axis| (axis, count)),
            steps,
            first_reduction: piece.axis(Split::Reduction).filter(|_| channel_first),
            // Rows go outermost whatever is in lanes, since they arrive in turn.
            outermost: [0, 1, 2].into(),
            rounds,
            ..Blocking::default()
        };
    iproduct!(STEPS, accumulators, rounds, channel_first).map(variant).collect()
}

fn channels_in_lanes(piece: &Shape) -> Vec<Blocking> {
    let along = if piece.extent(pixels(piece)) > 1 { pixels(piece) } else { Split::Output };
    let mut variants = family(piece, Split::Output, &[(along, 2), (along, piece.large_block())], &WAITS);
    variants.extend(channel_by_channel(piece, &variants[0]));
    variants.extend(along_the_row(piece, Rounds::Rows));
    variants.extend(wide(piece, along, &WAITS));
    variants
}

/// Integers with 16 channels of a pixel in each pair of vectors.
fn wide(piece: &Shape, along: Split, rounds: &[Option<Rounds>]) -> Vec<Blocking> {
    let plain = family(piece, Split::Output, &[(along, 2), (along, piece.large_block())], rounds).into_iter();
    let plain = plain.filter(|plain| plain.first_reduction.is_none() && plain.steps != STEPS[1]);
    plain.filter_map(|plain| plain.widened(piece)).collect()
}

/// A block takes all the rows of the window. Its columns and channels lie end to end, so one loop walks both.
fn along_the_row(piece: &Shape, rounds: Rounds) -> impl Iterator<Item = Blocking> {
    let whole = Some(piece.parallel).filter(|&rows| piece.extents[rows] * LANES <= STEPS[0]);
    [pixels(piece), Split::Output].into_iter().filter(|_| piece.kind == Kind::Conv).map(move |along| Blocking {
        steps: LANES,
        whole,
        ..family(piece, Split::Output, &[(along, 2)], &[Some(rounds)]).swap_remove(0)
    })
}

/// Follows an input that arrives one whole channel after another. The sums wait in memory.
fn channel_by_channel(piece: &Shape, base: &Blocking) -> Option<Blocking> {
    let channels = piece.axis(Split::Reduction).filter(|&axis| piece.extents[axis] > 1)?;
    let (steps, first_reduction) = (piece.window().min(STEPS[0]), Some(channels));
    Some(Blocking { outermost: vec![0, channels, 1, 2], steps, first_reduction, ..base.clone() })
}

fn sliding(piece: &Shape, rounds: &[Option<Rounds>]) -> Vec<Blocking> {
    let along = if piece.extent(Split::Output) > 1 { Split::Output } else { pixels(piece) };
    family(piece, pixels(piece), &[(along, 2), (along, piece.large_block())], rounds)
}

fn pixels_in_lanes(piece: &Shape) -> Vec<Blocking> {
    let mut variants = sliding(piece, &WAITS);
    variants.extend(channel_by_channel(piece, &variants[0]));
    variants
}

fn line_buffer(piece: &Shape) -> Vec<Blocking> {
    let slide = [Some(Rounds::Sliding)];
    let mut variants = family(piece, Split::Output, &[(pixels(piece), 2)], &slide);
    variants.extend(sliding(piece, &slide));
    variants.extend(along_the_row(piece, Rounds::Sliding));
    variants.extend(wide(piece, pixels(piece), &slide));
    variants
}

fn pointwise(piece: &Shape) -> Vec<Blocking> {
    let mut variants =
        family(piece, Split::Output, &[(pixels(piece), 2), (Split::Output, 2)], &[None, WAITS[0], WAITS[2]]);
    variants.extend(sliding(piece, &[None]));
    let streamed = [&variants[0], &variants[variants.len() - 1]].map(|base| channel_by_channel(piece, base));
    variants.extend(streamed.into_iter().flatten());
    variants
}
