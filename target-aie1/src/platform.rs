//! The device and ports that a module is compiled for. Passes take them as options and record them in the IR.

use gaia_dialects::ir::Attrs;
use gaia_dialects::{Result, ensure};
use gaia_passes::{Options, PassDef};

use crate::device::{DATA_BYTES, DEVICES, Device, MAX_PLIO_MHZ};

const TARGET: &str = "aie1.target";
const PLIO_BITS: &str = "aie1.plio_bits";
const PLIO_MHZ: &str = "aie1.plio_mhz";
const MEMORY_LIMIT: &str = "aie1.memory_limit_bytes";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    pub device: &'static Device,
    pub plio_bits: usize,
    pub plio_mhz: f32,
    /// The data memory that one kernel may use.
    pub memory_limit: usize,
}

impl Default for Platform {
    fn default() -> Self {
        Self { device: &DEVICES[0], plio_bits: 32, plio_mhz: 312.5, memory_limit: DATA_BYTES }
    }
}

impl Platform {
    /// Gives a pass the options that [`Self::from_options`] reads.
    pub fn declare_options(pass: PassDef) -> PassDef {
        pass.option("target", "", "The device: xcvp2802 (the default) or xcvc1902.")
            .option("plio-bits", "", "The width of each PLIO: 32 (the default), 64 or 128.")
            .option("plio-frequency-mhz", "", "The clock of each PLIO: 312.5 by default, and at most 625.")
            .option("memory-limit-bytes", "", "The data memory that one kernel may use: at most 32768, the default.")
    }

    /// What the options say, else what a module's attributes recorded, else the default.
    pub fn from_options(options: &Options, recorded: &Attrs) -> Result<Self> {
        let recorded = Self::read(recorded)?;
        let device = options.optional::<String>("target")?.map(|name| Device::named(&name)).transpose()?;
        Self {
            device: device.unwrap_or(recorded.device),
            plio_bits: options.optional("plio-bits")?.unwrap_or(recorded.plio_bits),
            plio_mhz: options.optional("plio-frequency-mhz")?.unwrap_or(recorded.plio_mhz),
            memory_limit: options.optional("memory-limit-bytes")?.unwrap_or(recorded.memory_limit),
        }
        .checked()
    }

    /// From a module's attributes, with defaults for those that are absent.
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let default = Self::default();
        Self {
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
    }

    fn checked(self) -> Result<Self> {
        let Self { plio_bits, plio_mhz, memory_limit, .. } = self;
        ensure!([32, 64, 128].contains(&plio_bits), "a PLIO has 32, 64 or 128 bits, not {plio_bits}");
        ensure!((1.0..=MAX_PLIO_MHZ).contains(&plio_mhz), "a PLIO runs at 1 to {MAX_PLIO_MHZ} MHz, not {plio_mhz}");
        ensure!(
            (1..=DATA_BYTES).contains(&memory_limit),
            "the memory limit is {memory_limit} bytes, but must be from 1 to the {DATA_BYTES} of a tile"
        );
        Ok(self)
    }

    /// The words that a PLIO moves at once.
    pub fn beat_words(&self) -> usize {
        self.plio_bits / 32
    }

    /// The core cycles from one word of a PLIO to the next. A stream carries at most one a cycle.
    pub fn cycles_per_word(&self) -> f64 {
        (self.device.clock_mhz / f64::from(self.plio_mhz) / self.beat_words() as f64).max(1.0)
    }
}
