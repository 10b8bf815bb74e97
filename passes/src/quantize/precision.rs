//! The precisions that can be asked for, and the quantised type that each gives a range of values.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use gaia_dialects::ir::{Elem, Quant};
use gaia_dialects::{Result, ensure, error};
use serde::{Deserialize, Serialize};

use crate::{Options, layer_config};
use schemars::JsonSchema;

/// The value of `quantize` that leaves the choice to the compiler.
pub const AUTO: &str = "auto";
/// The relative RMS error that is allowed by default.
pub const MAX_ERROR: f64 = 0.1;
/// A range stays symmetric, which saves an addition, unless that widens it by more than this.
const SYMMETRY_ALLOWANCE: f64 = 1.15;

/// A number type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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

    /// This one, and each wider one in turn.
    pub(super) fn and_wider(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |&other| other >= self)
    }

    /// The fewest steps that a type of more than the calibrated range must leave to that range. A result that
    /// `is_inner` is rounded again, and needs more.
    pub(super) fn least_steps(self, is_inner: bool) -> f64 {
        match self {
            Self::Int4 if !is_inner => 4.0,
            Self::Int8 if !is_inner => 64.0,
            Self::Int16 if is_inner => 16384.0,
            Self::Int4 | Self::Int8 | Self::Int16 => 4096.0,
            Self::Int32 | Self::Float32 => 1048576.0,
        }
    }

    /// A relative RMS error that a model of this precision may have in any case.
    pub(super) fn usual_error(self) -> f64 {
        match self {
            Self::Int4 | Self::Int8 => 1e-2,
            Self::Int16 => 1e-3,
            Self::Int32 | Self::Float32 => 1e-5,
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
    /// Without it, each precision has its own.
    pub headroom: Option<f64>,
    /// Without it, any error is allowed.
    pub max_error: Option<f64>,
}

/// The part of a layer-config file that is about precision. The search checks the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    precision: Option<Precision>,
    layers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    precision: Option<Precision>,
}

impl Request {
    pub fn read(options: &Options) -> Result<Self> {
        if options.all("quantize").last() == Some(AUTO) {
            let refusal = error!("--quantize auto compares whole compilations, so only compile and explore take it");
            return Err(refusal.help("give the layer_config.json of such a project as --layer-config"));
        }
        let config: Config = layer_config::read(options)?;
        let default = options.optional("quantize")?.or(options.optional("schedule-dtype")?).or(config.precision);
        let layers = config.layers.into_iter().filter_map(|(name, entry)| Some((name, entry.precision?)));
        let (headroom, max_error) = (options.optional::<f64>("headroom")?, options.optional::<f64>("max-error")?);
        ensure!(headroom.is_none_or(|it| (1.0..=1e6).contains(&it)), "--headroom must be a factor from 1 to 1e6");
        ensure!(max_error.is_none_or(|it| it >= 0.0), "--max-error must be a number from 0 up");
        let mut request = Self { default, layers: layers.collect(), headroom, max_error: None };
        // int4 has no kernels, and is there only to see its error.
        let usual = (request.narrowest() > Precision::Int4).then_some(MAX_ERROR);
        request.max_error = max_error.or(usual).filter(|limit| limit.is_finite());
        Ok(request)
    }

    pub fn narrowest(&self) -> Precision {
        self.layers.values().chain(&self.default).copied().min().unwrap_or(Precision::Float32)
    }

    /// The same, with every precision raised to this one.
    pub fn at_least(&self, least: Precision) -> Self {
        let layers = self.layers.iter().map(|(name, &precision)| (name.clone(), precision.max(least))).collect();
        Self { default: self.default.map(|precision| precision.max(least)), layers, ..*self }
    }

    pub fn has_integers(&self) -> bool {
        self.narrowest() != Precision::Float32
    }
}
