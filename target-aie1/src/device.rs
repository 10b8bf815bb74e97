//! The parts that GAIA compiles for, and the limits of one tile.

use std::fmt;

use gaia_dialects::sched::Core;
use gaia_dialects::{Result, error};
use itertools::Itertools;

/// The 32-bit lanes of a vector register.
pub const LANES: usize = 8;
/// The words in 128 bits: the unit of alignment, and of a vector access to a stream.
pub const HALF: usize = 4;
pub const WORD_BYTES: usize = 4;

pub const DATA_BYTES: usize = 32 * 1024;
pub const BANKS: usize = 4;
pub const BANK_BYTES: usize = DATA_BYTES / BANKS;
pub const PROGRAM_BYTES: usize = 16 * 1024;
/// The stack of a kernel that spills nothing.
pub const STACK_BYTES: usize = 1024;
/// Kernels keep no data on the heap, so this is for the run-time library.
pub const HEAP_BYTES: usize = 256;
/// What the vendor's compiler reserves on each tile to start and stop the core.
pub const SYNC_BYTES: usize = 32;

/// Each way, for one tile.
pub const STREAM_PORTS: usize = 2;

/// All that the planner is told of a core.
pub const CORE: Core = Core { lanes: LANES, streams: STREAM_PORTS };
pub const CASCADE_PORTS: usize = 1;
pub const DMA_CHANNELS: usize = 2;

/// A FIFO of this many words or more lives in data memory, behind two DMA channels.
pub const DMA_FIFO_WORDS: usize = 40;
pub const MAX_FIFO_WORDS: usize = 8188;

/// The streams that leave one switch in each direction.
pub const NORTH_STREAMS: usize = 6;
pub const SOUTH_STREAMS: usize = 4;
pub const SIDEWAYS_STREAMS: usize = 4;

/// The 64-bit channels between one column and the programmable logic.
pub const PL_INPUTS: usize = 8;
pub const PL_OUTPUTS: usize = 6;
pub const MAX_PLIO_MHZ: f32 = 625.0;

/// A core and its memory. Row 0 is next to the interface tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tile {
    pub column: usize,
    pub row: usize,
}

impl Tile {
    pub fn distance(self, other: Self) -> usize {
        self.column.abs_diff(other.column) + self.row.abs_diff(other.row)
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {})", self.column, self.row)
    }
}

#[derive(Debug, PartialEq)]
pub struct Device {
    pub name: &'static str,
    /// What `target` also takes, besides the part. The first is in the manner of gaia-ml's names.
    pub aliases: &'static [&'static str],
    /// The full name that Vitis takes.
    pub part: &'static str,
    pub columns: usize,
    pub rows: usize,
    /// The columns whose interface tile reaches the programmable logic.
    pub pl_columns: std::ops::Range<usize>,
    pub clock_mhz: f64,
}

/// Arrays start at a multiple of a whole register.
pub const ALIGNMENT: usize = 32;

pub static DEVICES: [Device; 2] = [
    Device {
        name: "xcvp2802",
        aliases: &["vp2802-2m", "vp2802", "aie-v1"],
        part: "xcvp2802-vsva5601-2MHP-e-S",
        columns: 59,
        rows: 8,
        pl_columns: 6..53,
        clock_mhz: 1250.0,
    },
    Device {
        name: "xcvc1902",
        aliases: &["vc1902-2m", "vc1902"],
        part: "xcvc1902-vsva2197-2MP-e-S",
        columns: 50,
        rows: 8,
        pl_columns: 6..45,
        clock_mhz: 1250.0,
    },
];

impl Device {
    pub fn named(name: &str) -> Result<&'static Self> {
        let is_named = |device: &&Self| {
            [device.name, device.part].iter().chain(device.aliases).any(|known| known.eq_ignore_ascii_case(name))
        };
        DEVICES.iter().find(is_named).ok_or_else(|| {
            let known = DEVICES.iter().map(|device| device.name).join(" or ");
            error!("unknown target '{}'", name.escape_debug()).help(format!("use {known}"))
        })
    }

    pub fn tile_count(&self) -> usize {
        self.columns * self.rows
    }

    pub fn contains(&self, tile: Tile) -> bool {
        tile.column < self.columns && tile.row < self.rows
    }

    /// The tile at a position along the cascade, which runs right on even rows and left on odd rows.
    pub fn along_cascade(&self, position: usize) -> Tile {
        let (row, along) = (position / self.columns, position % self.columns);
        Tile { column: if row % 2 == 0 { along } else { self.columns - 1 - along }, row }
    }

    /// The inverse of [`Self::along_cascade`], for a tile of this device.
    pub fn cascade_position(&self, tile: Tile) -> usize {
        tile.row * self.columns + if tile.row.is_multiple_of(2) { tile.column } else { self.columns - 1 - tile.column }
    }

    pub fn microseconds(&self, cycles: f64) -> f64 {
        cycles / self.clock_mhz
    }
}
