//! The schedule of a forest, which is written as the size of its pieces.

use super::{Loop, Mode};
use crate::ir::Attrs;
use crate::ir::machine::GROUP_LANES;
use crate::{Result, ensure};

/// The axes of a forest's nest.
pub const ROWS: usize = 0;
pub const TARGETS: usize = 1;
pub const TREES: usize = 2;

pub const PIECE: [(&str, usize); 2] = [("rows_per_piece", ROWS), ("trees_per_piece", TREES)];

/// A piece is one block for each row.
pub fn loops(rows: usize, trees: usize) -> Vec<Loop> {
    let loops = [
        (ROWS, rows, Mode::Split),
        (TREES, trees, Mode::Split),
        (ROWS, 1, Mode::Sequential),
        (TARGETS, GROUP_LANES, Mode::Unrolled),
        (TREES, 1, Mode::Unrolled),
        (TARGETS, 1, Mode::Lanes),
    ];
    loops.map(|(axis, step, mode)| Loop { axis, step, mode }).into()
}

/// Whether these are the attributes of a forest, which has the size of its pieces in place of loops.
pub fn is_forest(attrs: &Attrs) -> bool {
    attrs.raw("trees").is_some()
}

pub fn read_loops(attrs: &Attrs) -> Result<Vec<Loop>> {
    let [rows, trees] = PIECE.map(|(name, _)| attrs.get::<usize>(name));
    let (rows, trees) = (rows?, trees?);
    ensure!(rows > 0 && trees > 0, "a piece has at least one row and one tree");
    Ok(loops(rows, trees))
}

pub fn write_loops(loops: &[Loop], attrs: &mut Attrs) {
    for (name, axis) in PIECE {
        attrs.set(name, loops.iter().find(|level| level.axis == axis).map_or(1, |level| level.step));
    }
}
