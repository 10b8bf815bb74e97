//! The precisions that can be asked for, and the quantised type that each gives a range of values.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use gaia_dialects::Result;
use gaia_dialects::ir::{Elem, Quant};
use serde::{Deserialize, Serialize};

use crate::{Options, layer_config};

/// A range stays symmetric, which saves an addition, unless that widens it by more than this.
const SYMMETRY_ALLOWANCE: f64 = 1.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Int4,
    Int8,
    Int16,
    Int32,
    Float32,
}

impl Precision {
    const ALL: [Self; 5] = [Self::Int4, Self::Int8, Self::Int16, Self::Int32, Self::Float32];

    pub(super) fn of_storage(elem: Elem) -> Self {
        match elem.bytes() {
            1 => Self::Int8,
            2 => Self::Int16,
            _ => Self::Int32,
        }
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Int4 => 4,
            Self::Int8 => 8,
            Self::Int16 => 16,
            Self::Int32 | Self::Float32 => 32,
        }
    }

    /// The greatest signed value.
    pub(super) fn greatest(self) -> i64 {
        (1 << (self.bits() - 1)) - 1
    }

    /// How far a type reaches beyond the calibrated range. Wider types can afford more.
    pub(super) fn headroom(self) -> f64 {
        match self {
            Self::Int4 => 1.0,
            Self::Int8 => 1.1,
            Self::Int16 => 2.0,
            Self::Int32 | Self::Float32 => 16.0,
        }
    }

    /// The type with a zero point of 0 that reaches `magnitude` on both sides.
    pub(super) fn symmetric(self, magnitude: f64) -> Result<Quant> {
        let greatest = self.greatest();
        Quant::narrowest(scale(magnitude, greatest), 0, [-greatest - 1, greatest])
    }

    /// The type for a range that includes 0. `never_negative` is proven, where the range is only observed.
    pub(super) fn covering(self, [low, high]: [f64; 2], never_negative: bool) -> Result<Quant> {
        let (greatest, magnitude) = (self.greatest(), high.max(-low));
        let (steps, bounds) = (2 * greatest + 1, [-greatest - 1, greatest]);
        match self {
            Self::Int4 | Self::Int8 if low == 0.0 => Quant::new(Elem::U8, scale(high, steps), 0, [0, steps]),
            Self::Int4 | Self::Int8 if 2.0 * magnitude > SYMMETRY_ALLOWANCE * (high - low) => {
                let scale = scale(high - low, steps);
                Quant::narrowest(scale, (bounds[0] - (low / f64::from(scale)).round() as i64).min(greatest), bounds)
            }
            Self::Int16 if never_negative => Quant::narrowest(scale(high, steps), bounds[0], bounds),
            _ => self.symmetric(magnitude),
        }
    }
}

/// The scale at which so many steps span a range. A tensor that was always 0 is given a range of 1.
fn scale(range: f64, steps: i64) -> f32 {
    let range = if range > 0.0 { range } else { 1.0 };
    ((range / steps as f64) as f32).clamp(f32::MIN_POSITIVE, f32::MAX)
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", if *self == Self::Float32 { "float" } else { "int" }, self.bits()))
    }
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|precision| precision.to_string() == name);
        found.ok_or("expected float32, int32, int16, int8 or int4")
    }
}

/// What the user asks for.
pub(super) struct Request {
    /// Without it, each layer is as the model has it.
    pub default: Option<Precision>,
    /// By ONNX node.
    pub layers: BTreeMap<String, Precision>,
}

/// The part of a layer-config file that is about precision. The search checks the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    layers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    precision: Option<Precision>,
}

impl Request {
    pub fn read(options: &Options) -> Result<Self> {
        let default = options.optional("quantize")?.or(options.optional("schedule-dtype")?);
        let config: Config = layer_config::read(options)?;
        let layers = config.layers.into_iter().filter_map(|(name, entry)| Some((name, entry.precision?)));
        Ok(Self { default, layers: layers.collect() })
    }

    pub fn has_integers(&self) -> bool {
        self.layers.values().chain(&self.default).any(|&precision| precision != Precision::Float32)
    }
}
