//! Floats as integers in the same order.
//!
//! A float's key is its magnitude's bits, negated if it is negative, so both zeros have key 0. NaN has a key above
//! all others for the branches that send it right, and one below all others for those that send it left.

use std::ops::Range;

use gaia_dialects::Result;
use gaia_dialects::forest::Test;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::ir::{Region, Registry, Value};
use gaia_dialects::kernel::WORD_BYTES;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Cost;
use super::code::Code;

const INFINITY: i32 = f32::INFINITY.to_bits() as i32;
/// A threshold that no key is above.
pub const NEVER: i32 = i32::MAX;

/// The most vectors that get code of their own. Beyond it, those between them are taken too, so that a loop serves.
const SPARSE_VECTORS: usize = 32;

/// A vector of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub features: Vec<usize>,
    pub nan_left: bool,
}

/// The layout of a buffer of keys: a vector for each block, then one spare word.
pub struct Keys {
    pub blocks: Vec<Block>,
    /// If blocks have just the features that are read, rather than neighbours, the vectors to gather them from.
    pub awaited: Vec<Range<usize>>,
    words: FxHashMap<(usize, bool), usize>,
}

/// A test goes right if its feature's key is above this.
pub fn threshold(test: &Test) -> i32 {
    let magnitude = test.threshold.abs().to_bits() as i32;
    if test.threshold < 0.0 { -magnitude } else { magnitude }
}

impl Keys {
    pub fn new<'a>(reads: impl Iterator<Item = &'a (usize, bool)>, features: usize) -> Self {
        let reads = reads.copied().unique().sorted().collect_vec();
        let mut used =
            reads.iter().map(|&(feature, nan_left)| (feature / GROUP_LANES, nan_left)).sorted().dedup().collect_vec();
        let kinds = used.iter().map(|vector| vector.1).sorted().dedup().collect_vec();
        if let [(first, _), .., (last, _)] = used[..]
            && used.len() > SPARSE_VECTORS
        {
            used = (first..=last).cartesian_product(kinds.iter().copied()).collect();
        }
        let span = |index: usize| index * GROUP_LANES..features.min((index + 1) * GROUP_LANES);
        let mut blocks = Vec::new();
        for nan_left in kinds {
            let own = reads.iter().filter(|read| read.1 == nan_left).map(|read| read.0).collect_vec();
            blocks.extend(own.chunks(GROUP_LANES).map(|features| Block { features: features.into(), nan_left }));
        }
        let gathered = 2 * blocks.len() <= used.len() && blocks.len() <= SPARSE_VECTORS;
        if !gathered {
            blocks =
                used.iter().map(|&(index, nan_left)| Block { features: span(index).collect(), nan_left }).collect();
        }
        let mut words = FxHashMap::default();
        for (block, first) in blocks.iter().zip((0..).step_by(GROUP_LANES)) {
            words.extend(block.features.iter().map(|&feature| (feature, block.nan_left)).zip(first..));
        }
        let awaited = used.iter().filter(|_| gathered).map(|vector| vector.0).dedup().map(span).collect();
        Self { blocks, awaited, words }
    }

    /// The word that holds a test's key.
    pub fn word(&self, test: &Test) -> usize {
        self.words[&(test.feature, test.nan_left)]
    }

    pub fn bytes(&self, test: &Test) -> i32 {
        (self.word(test) * WORD_BYTES) as i32
    }

    pub fn spare_word(&self) -> usize {
        self.blocks.len() * GROUP_LANES
    }

    pub fn words(&self) -> usize {
        self.spare_word() + 1
    }

    /// Beyond that of the tasks that make them: the wait for the last, and their constants.
    pub fn cost(&self) -> Cost {
        Cost { cycles: 14, words: self.words() + 8 * GROUP_LANES, code: 0 }
    }
}

/// The code that takes a full vector of floats to their keys.
pub fn key_code(floats: &Value, nan_left: bool, registry: &Registry) -> Result<Region> {
    let mut code = Code::new(registry);
    let [zero, least, infinity, minus_infinity] =
        [0, i32::MIN, INFINITY, -INFINITY].map(|value| code.splat(value, GROUP_LANES));
    let (bits, least) = (code.op("bitcast", [floats])?, least?);
    let (negative, negated) = (code.less(&bits, &zero?)?, code.op("isub", [&least, &bits])?);
    let key = code.op("select", [&negative, &negated, &bits])?;
    // A NaN of the other sign is beyond the right infinity already.
    let (misplaced, nan) = match nan_left {
        true => (code.less(&infinity?, &key)?, least),
        false => (code.less(&key, &minus_infinity?)?, code.splat(INFINITY + 1, GROUP_LANES)?),
    };
    let key = code.op("select", [&misplaced, &nan, &key])?;
    Ok(code.finish(vec![key]).1)
}
