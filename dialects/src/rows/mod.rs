//! Events as rows of numbers: what a row must hold, and a store for many. The driver reads them from files.

mod columns;
mod limits;
mod spool;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use self::columns::{Columns, Field};
pub use self::limits::{Limits, MAX_WHOLE};
pub use self::spool::{Spool, scratch};
use crate::ir::element_count;
use crate::{Result, ensure};

const MAX_RANDOM_EVENTS: usize = 1 << 20;

/// About how many values are in memory at once while events stream.
const CHUNK_VALUES: usize = 1 << 16;

pub type Rows = Vec<Vec<f32>>;

/// How many rows of this width to handle at once.
pub fn chunk_rows(width: usize) -> usize {
    (CHUNK_VALUES / width.max(1)).max(1)
}

/// Events with values spread evenly between -2 and 2.
pub fn random(count: usize, width: usize, seed: u64) -> Result<Rows> {
    Ok(random_rows(count, &Columns::any(width), seed)?.collect())
}

/// As [`random`], one at a time, and within the columns' limits.
pub fn random_rows(count: usize, columns: &Columns, seed: u64) -> Result<impl Iterator<Item = Vec<f32>>> {
    ensure!(count <= MAX_RANDOM_EVENTS, "{count} random events exceed the limit of {MAX_RANDOM_EVENTS}");
    element_count(&[count, columns.width])?;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Ok((0..count).map(move |_| columns.limits().map(|it| it.nearest(random.random_range(-2.0..2.0))).collect()))
}
