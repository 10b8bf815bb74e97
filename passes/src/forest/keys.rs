//! Floats as integers in the same order.
//!
//! A float's key is its magnitude's bits, negated if it is negative, so both zeros have key 0. NaN has a key above
//! all others for the branches that send it right, and one below all others for those that send it left.

use std::ops::Range;

use gaia_dialects::Result;
use gaia_dialects::forest::Test;
use gaia_dialects::ir::machine::MAX_LANES;
use gaia_dialects::ir::{Region, Registry, Value};
use gaia_dialects::kernel::WORD_BYTES;
use itertools::Itertools;

use super::Cost;
use super::code::Code;

const INFINITY: i32 = f32::INFINITY.to_bits() as i32;
/// A threshold that no key is above.
pub const NEVER: i32 = i32::MAX;

/// Beyond this many blocks, those between them are made too, so that one loop makes them all.
const SPARSE_BLOCKS: usize = 32;

/// The keys of some neighbouring features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub features: Range<usize>,
    pub nan_left: bool,
}

/// The layout of a buffer of keys: a vector for each block, then one spare word.
pub struct Keys {
    pub blocks: Vec<Block>,
}

/// A test goes right if its feature's key is above this.
pub fn threshold(test: &Test) -> i32 {
    let magnitude = test.threshold.abs().to_bits() as i32;
    if test.threshold < 0.0 { -magnitude } else { magnitude }
}

impl Keys {
    pub fn new<'a>(reads: impl Iterator<Item = &'a (usize, bool)>, features: usize) -> Self {
        let used = reads.map(|&(feature, nan_left)| (feature / MAX_LANES, nan_left));
        let mut used = used.dedup().sorted().dedup().collect_vec();
        let kinds = used.iter().map(|block| block.1).sorted().dedup().collect_vec();
        if let [(first, _), .., (last, _)] = used[..]
            && used.len() > SPARSE_BLOCKS
        {
            used = (first..=last).cartesian_product(kinds).collect();
        }
        let block =
            |(index, nan_left)| Block { features: index * MAX_LANES..features.min((index + 1) * MAX_LANES), nan_left };
        Self { blocks: used.into_iter().map(block).collect() }
    }

    /// The word that holds a test's key.
    pub fn word(&self, test: &Test) -> usize {
        let own = (test.feature - test.feature % MAX_LANES, test.nan_left);
        let block = self.blocks.partition_point(|block| (block.features.start, block.nan_left) < own);
        block * MAX_LANES + test.feature % MAX_LANES
    }

    pub fn bytes(&self, test: &Test) -> i32 {
        (self.word(test) * WORD_BYTES) as i32
    }

    pub fn spare_word(&self) -> usize {
        self.blocks.len() * MAX_LANES
    }

    pub fn words(&self) -> usize {
        self.spare_word() + 1
    }

    pub fn cost(&self) -> Cost {
        Cost {
            cycles: 16 + 5 * self.blocks.len(),
            words: self.words() + 8 * MAX_LANES,
            code: 8 * self.blocks.len().min(6),
        }
    }
}

/// The code that takes a full vector of floats to their keys.
pub fn key_code(floats: &Value, nan_left: bool, registry: &Registry) -> Result<Region> {
    let mut code = Code::new(registry);
    let [zero, least, infinity, minus_infinity] =
        [0, i32::MIN, INFINITY, -INFINITY].map(|value| code.splat(value, MAX_LANES));
    let (bits, least) = (code.op("bitcast", [floats])?, least?);
    let (negative, negated) = (code.less(&bits, &zero?)?, code.op("isub", [&least, &bits])?);
    let key = code.op("select", [&negative, &negated, &bits])?;
    // A NaN of the other sign is beyond the right infinity already.
    let (misplaced, nan) = match nan_left {
        true => (code.less(&infinity?, &key)?, least),
        false => (code.less(&key, &minus_infinity?)?, code.splat(INFINITY + 1, MAX_LANES)?),
    };
    let key = code.op("select", [&misplaced, &nan, &key])?;
    Ok(code.finish(vec![key]).1)
}
