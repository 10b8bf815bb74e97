//! The device and ports that a module is compiled for. Passes take them as options and record them in the IR.

use std::ops::Range;

use gaia_dialects::ir::Attrs;
use gaia_dialects::{Result, ensure, error};
use gaia_passes::{Options, PassDef};

use crate::Board;
use crate::device::{DATA_BYTES, DEVICES, Device, MAX_PLIO_MHZ};

const TARGET: &str = "aie1.target";
const BOARD: &str = "aie1.board";
const PLIO_BITS: &str = "aie1.plio_bits";
const PLIO_MHZ: &str = "aie1.plio_mhz";
const PERIOD: &str = "aie1.event_period_ns";
const REGION: &str = "aie1.region";
const MEMORY_LIMIT: &str = "aie1.memory_limit_bytes";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    pub device: &'static Device,
    pub board: Option<Board>,
    pub plio_bits: usize,
    pub plio_mhz: f32,
    /// The data memory that one kernel may use.
    pub memory_limit: usize,
    /// The least time from one event to the next, if they come at a rate that cannot be slowed.
    pub event_period_ns: Option<f32>,
    /// The first and the last column that the model may use, unless it may use all.
    pub region: Option<[usize; 2]>,
}

impl Default for Platform {
    fn default() -> Self {
        Self {
            device: &DEVICES[0],
            board: None,
            plio_bits: 32,
            plio_mhz: 312.5,
            memory_limit: DATA_BYTES,
            event_period_ns: None,
            region: None,
        }
    }
}

impl Platform {
    /// Gives a pass the options that [`Self::from_options`] reads.
    pub fn declare_options(pass: PassDef) -> PassDef {
        pass.option("target", "", "The device: xcvp2802 (the default) or xcvc1902.")
            .option("board", "", "Add a mover, a link file and a host, for vck190, vck5000 or subsystem.")
            .option("plio-bits", "", "The width of each PLIO: 32 (the default), 64 or 128.")
            .option("plio-frequency-mhz", "", "The clock of each PLIO: 312.5 by default, and at most 625.")
            .option("memory-limit-bytes", "", "The data memory that one kernel may use: at most 32768, the default.")
            .option("event-period-ns", "", "The time from one event to the next, which the plan must keep up with.")
            .option("region", "", "FIRST:LAST, the columns of the array that the model keeps to.")
    }

    /// What the options say, else what a module's attributes recorded, else the default.
    pub fn from_options(options: &Options, recorded: &Attrs) -> Result<Self> {
        let recorded = Self::read(recorded)?;
        let device = options.optional::<String>("target")?.map(|name| Device::named(&name)).transpose()?;
        let columns = |text: String| {
            let ends = text
                .split_once(':')
                .and_then(|(first, last)| Some([first.trim().parse().ok()?, last.trim().parse().ok()?]));
            ends.ok_or_else(|| error!("option 'region' is two columns, as in 6:20, not '{}'", text.escape_debug()))
        };
        let board = options.optional::<Board>("board")?;
        let plio_mhz = options.optional("plio-frequency-mhz")?.or(board.and_then(Board::clock_mhz));
        Self {
            board: board.or(recorded.board),
            event_period_ns: options.optional("event-period-ns")?.or(recorded.event_period_ns),
            region: options.optional("region")?.map(columns).transpose()?.or(recorded.region),
            device: device.or(board.and_then(Board::device)).unwrap_or(recorded.device),
            plio_bits: options.optional("plio-bits")?.unwrap_or(recorded.plio_bits),
            plio_mhz: plio_mhz.unwrap_or(recorded.plio_mhz),
            memory_limit: options.optional("memory-limit-bytes")?.unwrap_or(recorded.memory_limit),
        }
        .checked()
    }

    /// From a module's attributes, with defaults for those that are absent.
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let default = Self::default();
        let columns = |ends: Vec<usize>| ends.try_into().map_err(|_| error!("'{REGION}' is a first and a last column"));
        Self {
            board: attrs.optional(BOARD)?.map(str::parse).transpose()?,
            event_period_ns: attrs.optional(PERIOD)?,
            region: attrs.optional(REGION)?.map(columns).transpose()?,
            device: attrs.optional(TARGET)?.map_or(Ok(default.device), Device::named)?,
            plio_bits: attrs.optional(PLIO_BITS)?.unwrap_or(default.plio_bits),
            plio_mhz: attrs.optional(PLIO_MHZ)?.unwrap_or(default.plio_mhz),
            memory_limit: attrs.optional(MEMORY_LIMIT)?.unwrap_or(default.memory_limit),
        }
        .checked()
    }

    pub fn record(&self, attrs: &mut Attrs) {
        attrs.set(TARGET, self.device.name);
        attrs.set(PLIO_BITS, self.plio_bits);
        attrs.set(PLIO_MHZ, self.plio_mhz);
        attrs.set(MEMORY_LIMIT, self.memory_limit);
        self.board.into_iter().for_each(|board| attrs.set(BOARD, board.name()));
        self.event_period_ns.into_iter().for_each(|period| attrs.set(PERIOD, period));
        self.region.into_iter().for_each(|ends| attrs.set(REGION, ends.to_vec()));
    }

    fn checked(self) -> Result<Self> {
        let Self { plio_bits, plio_mhz, memory_limit, .. } = self;
        ensure!([32, 64, 128].contains(&plio_bits), "a PLIO has 32, 64 or 128 bits, not {plio_bits}");
        ensure!((1.0..=MAX_PLIO_MHZ).contains(&plio_mhz), "a PLIO runs at 1 to {MAX_PLIO_MHZ} MHz, not {plio_mhz}");
        ensure!(
            (1..=DATA_BYTES).contains(&memory_limit),
            "the memory limit is {memory_limit} bytes, but must be from 1 to the {DATA_BYTES} of a tile"
        );
        if let Some((board, own)) = self.board.and_then(|board| Some((board.name(), board.device()?))) {
            ensure!(
                own == self.device,
                "the {board} has an {}, so the target cannot be {}",
                own.name,
                self.device.name
            );
        }
        let has_rate = self.event_period_ns.is_none_or(|period| (1.0..=1e9).contains(&period));
        ensure!(has_rate, "the period of the events is from 1 ns to 1 s");
        let (Device { name, columns, pl_columns, .. }, own) = (self.device, self.columns());
        ensure!(
            !own.is_empty() && own.end <= *columns,
            "a region lies within columns 0 to {} of {name}, first to last",
            columns - 1
        );
        let ends = [pl_columns.start, pl_columns.end - 1];
        ensure!(!self.pl_columns().is_empty(), "a region needs a column from {} to {} for its PLIOs", ends[0], ends[1]);
        Ok(self)
    }

    /// Those that the model may use.
    pub fn columns(&self) -> Range<usize> {
        self.region.map_or(0..self.device.columns, |[first, last]| first..last.saturating_add(1))
    }

    /// Those of them that reach the programmable logic.
    pub fn pl_columns(&self) -> Range<usize> {
        let (own, all) = (self.columns(), &self.device.pl_columns);
        own.start.max(all.start)..own.end.min(all.end)
    }

    /// The tiles that the model may use.
    pub fn tile_count(&self) -> usize {
        self.columns().len() * self.device.rows
    }

    /// In core cycles.
    pub fn event_period(&self) -> Option<f64> {
        self.event_period_ns.map(|period| f64::from(period) * self.device.clock_mhz / 1e3)
    }

    /// The core cycles of one clock of the PLIOs.
    pub fn plio_clock(&self) -> f64 {
        self.device.clock_mhz / f64::from(self.plio_mhz)
    }

    /// Whether the sources must be in the forms of Vitis 2022.2.
    pub fn needs_2022(&self) -> bool {
        self.board.is_some_and(Board::needs_2022)
    }

    /// The words that a PLIO moves at once.
    pub fn beat_words(&self) -> usize {
        self.plio_bits / 32
    }

    /// The core cycles from one word of a PLIO to the next. A stream carries at most one a cycle.
    pub fn cycles_per_word(&self) -> f64 {
        (self.plio_clock() / self.beat_words() as f64).max(1.0)
    }
}
