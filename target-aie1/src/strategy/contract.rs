//! What a strategy accepts, and what its schedules then look like.

use gaia_dialects::sched::forest::Method;
use itertools::Itertools;

use super::shape::{Kind, Shape, Split};

/// The registers that can hold a float sum.
pub(super) const RESULT_REGISTERS: usize = 4;

/// The search gets a strategy's schedules only for the pieces that this admits.
#[derive(Debug)]
pub struct Contract {
    pub kinds: &'static [Kind],
    pub requires: Option<Requirement>,
    /// The values of `weight-layout` that select it.
    pub layouts: &'static [&'static str],
    pub lanes: Lanes,
    /// Whether it keeps only the rows in use.
    pub line_buffer: bool,
}

/// What a piece of a layer must have.
#[derive(Clone, Copy, Debug)]
pub enum Requirement {
    WindowOfOne,
    OutputsInRegisters,
    FoldingReduction,
    SeveralPoints,
    TreesFor(Method),
}

/// What lies in the lanes of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Outputs,
    OutputChannels,
    Pixels,
    ChannelsOrPixels,
    AnyParallelAxis,
    Reduction,
    Trees,
    Nothing,
}

impl Contract {
    /// For any piece of these kinds.
    pub(super) const fn new(kinds: &'static [Kind], lanes: Lanes) -> Self {
        Self { kinds, requires: None, layouts: &["packed"], lanes, line_buffer: false }
    }

    /// The error says what the piece lacks.
    pub fn admits(&self, piece: &Shape) -> Result<(), String> {
        if !self.kinds.contains(&piece.kind) {
            return Err(format!("it is for {} layers, not {} ones", self.kinds.iter().join(" and "), piece.kind));
        }
        self.requires.and_then(|requirement| requirement.obstacle(piece)).map_or(Ok(()), Err)
    }
}

impl Requirement {
    pub fn summary(self) -> &'static str {
        match self {
            Self::WindowOfOne => "a window of one pixel",
            Self::OutputsInRegisters => "no more outputs than the registers hold",
            Self::FoldingReduction => "a reduction that can be added across lanes, which the wide sums of int32 cannot",
            Self::SeveralPoints => "an axis with more than one point",
            Self::TreesFor(Method::Traversal) => "any trees",
            Self::TreesFor(Method::Lanes) => "fixed trees that can be cut into few enough subtrees",
            Self::TreesFor(Method::QuickScorer | Method::Prefix) => "fixed trees of at most 32 leaves",
        }
    }

    fn obstacle(self, piece: &Shape) -> Option<String> {
        match self {
            Self::WindowOfOne => {
                (piece.window() > 1).then(|| format!("the window has {} points, not 1", piece.window()))
            }
            Self::OutputsInRegisters => {
                let outputs = piece.extent(Split::Output);
                let most = RESULT_REGISTERS * piece.width * (1 + usize::from(piece.takes_pairs));
                (outputs > most)
                    .then(|| format!("a kernel would have {outputs} outputs, and its registers hold {most}"))
            }
            Self::FoldingReduction => (!piece.folds).then(|| "the steps of this reduction cannot be regrouped".into()),
            Self::SeveralPoints => piece.streaming_axis().is_none().then(|| "the layer has one point".into()),
            Self::TreesFor(method) => piece.forest.as_ref()?.obstacles[method as usize].clone(),
        }
    }
}

impl Lanes {
    pub fn name(self) -> &'static str {
        match self {
            Self::Outputs => "outputs",
            Self::OutputChannels => "output channels",
            Self::Pixels => "pixels",
            Self::ChannelsOrPixels => "output channels or pixels",
            Self::AnyParallelAxis => "any parallel axis",
            Self::Reduction => "reduction",
            Self::Trees => "trees",
            Self::Nothing => "nothing",
        }
    }
}
