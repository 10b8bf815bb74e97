//! Test vectors that are too long for memory, written some events at a time.

use gaia_dialects::Result;
use gaia_dialects::ir::{Module, Registry};

use super::{Files, TestVectors};
use crate::aie1::Graph;

/// So many events fill whole beats, whatever their width and number type.
const MOST_VALUES_IN_A_BEAT: usize = 16;

impl TestVectors {
    /// Every [part](Self::part) but the last must have a multiple of this many events.
    pub fn round(module: &Module) -> Result<usize> {
        Ok(Graph::new(module)?.events * MOST_VALUES_IN_A_BEAT)
    }

    /// What to append to each file of `testVectors/`, if these events are part `index` of the whole.
    pub fn part(&self, index: usize, module: &Module, registry: &Registry) -> Result<Files> {
        let mut files = Files::new();
        self.write(&Graph::new(module)?, module, registry, &mut files)?;
        for text in files.values_mut().filter(|text| index > 0 && text.starts_with("CMD,")) {
            text.drain(..text.find('\n').map_or(0, |end| end + 1));
        }
        Ok(files)
    }
}
