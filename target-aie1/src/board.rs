//! What a project can be built for, beyond the graph.

use std::str::FromStr;

use gaia_dialects::{Error, Result, error};

use crate::device::{DEVICES, Device};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Board {
    Vck190,
    Vck5000,
    /// A Vitis Subsystem, for the user's own platform.
    Subsystem,
}

impl Board {
    const ALL: [Self; 3] = [Self::Vck190, Self::Vck5000, Self::Subsystem];

    pub fn name(self) -> &'static str {
        ["vck190", "vck5000", "subsystem"][self as usize]
    }

    pub fn device(self) -> Option<&'static Device> {
        (self != Self::Subsystem).then_some(&DEVICES[1])
    }

    /// Its platform's clock, where that differs from the PLIOs' usual one. The linker would take it anyway.
    pub fn clock_mhz(self) -> Option<f32> {
        (self == Self::Vck5000).then_some(300.0)
    }

    /// Whether its platform needs Vitis 2022.2, and so that release's forms of kernels and graphs.
    pub fn needs_2022(self) -> bool {
        self == Self::Vck5000
    }
}

impl FromStr for Board {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|board| board.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| error!("expected vck190, vck5000 or subsystem"))
    }
}
