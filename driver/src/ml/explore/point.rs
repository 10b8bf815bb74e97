//! One compilation of an exploration, and which of them are worth having.

use std::fmt;

use gaia_dialects::ir::{Diagnostic, Severity};
use gaia_passes::Options;
use gaia_passes::quantize::CALIBRATION_OPTIONS;
use serde_json::{Value, json};

use crate::ml::failure::Failure;
use crate::ml::job::Lowered;
use crate::report::text::counted;

pub const FLOAT: &str = "float32";
/// The precision of a model that comes quantised.
pub const OWN: &str = "own";
pub const QUANTIZE: &str = "quantize";
/// It stands in for `quantize`.
pub const SCHEDULE_DTYPE: &str = "schedule-dtype";
pub const MAX_TILES: &str = "max-tiles";

#[derive(Clone, Debug)]
pub struct Request {
    pub precision: String,
    /// Whether the model has this precision without being asked.
    pub is_own: bool,
    /// Without one, the search takes the tiles that pay.
    pub budget: Option<usize>,
}

impl Request {
    /// The options that it sets.
    fn own(&self) -> impl Iterator<Item = (&'static str, String)> {
        let precision = (!self.is_own).then(|| (QUANTIZE, self.precision.clone()));
        precision.into_iter().chain(self.budget.map(|budget| (MAX_TILES, budget.to_string())))
    }

    /// The user's options, with this precision and budget.
    pub fn options(&self, given: &Options) -> Options {
        let is_kept = |name: &str| match name {
            QUANTIZE | SCHEDULE_DTYPE | MAX_TILES => false,
            "calibration-data" => self.precision != FLOAT,
            _ => !(CALIBRATION_OPTIONS.contains(&name) && (self.is_own || self.precision == FLOAT)),
        };
        let mut options = Options::default();
        given.iter().filter(|(name, _)| is_kept(name)).for_each(|(name, value)| options.push(name, value));
        self.own().for_each(|(name, value)| options.push(name, value));
        options
    }

    /// What to add to `compile` for this point.
    pub fn flags(&self) -> Vec<String> {
        self.own().flat_map(|(name, value)| [format!("--{name}"), value]).collect()
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.budget {
            Some(tiles) => write!(f, "{} within {}", self.precision, counted(tiles, "tile")),
            None => write!(f, "{} with no budget", self.precision),
        }
    }
}

/// The latency that the search minimises, and so the one that the front is drawn for.
#[derive(Clone, Copy)]
pub struct Metric {
    pub name: &'static str,
    pub title: &'static str,
    /// It is the sum of these keys of `program_latency`.
    keys: &'static [&'static str],
}

impl Metric {
    pub fn of(options: &Options) -> Self {
        let (name, title, keys): (_, _, &[_]) =
            match (options.all("latency-metric").last(), options.all("schedule-objective").last()) {
                (Some("first-output"), _) => ("first-output", "first output", &["first_output_us"]),
                (Some("burst"), _) => ("burst", "burst", &["burst_us"]),
                (Some("interval"), _) | (_, Some("throughput")) => ("interval", "interval", &["steady_state_ii_us"]),
                _ => ("balanced", "first output + interval", &["first_output_us", "steady_state_ii_us"]),
            };
        Self { name, title, keys }
    }
}

/// Times are modelled, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub tiles: usize,
    pub first_output: f64,
    pub interval: f64,
    /// By the metric.
    pub latency: f64,
    /// The relative RMS error against the model as it was given, unless that is what runs.
    pub error: Option<f64>,
}

impl Figures {
    pub fn read(manifest: &Value, metric: Metric) -> Self {
        let facts = crate::report::Facts::new(manifest, &[]);
        Self {
            tiles: facts.kernels.len(),
            first_output: facts.first_output,
            interval: facts.interval,
            latency: metric.keys.iter().filter_map(|key| manifest["program_latency"][key].as_f64()).sum(),
            error: facts.error(),
        }
    }

    fn is_as_good_as(&self, other: &Self) -> bool {
        self.tiles <= other.tiles
            && self.latency <= other.latency
            && self.error.unwrap_or(0.0) <= other.error.unwrap_or(0.0)
    }
}

/// For each, whether no other is as good in tiles, latency and error. Of equals, the first counts.
pub fn front(all: &[Option<Figures>]) -> Vec<bool> {
    let is_beaten = |index: usize, own: &Figures| {
        let mut rivals = all.iter().enumerate().filter_map(|(at, rival)| Some((at, rival.as_ref()?)));
        rivals.any(|(at, rival)| rival.is_as_good_as(own) && (at < index || !own.is_as_good_as(rival)))
    };
    all.iter().enumerate().map(|(index, own)| own.is_some_and(|own| !is_beaten(index, &own))).collect()
}

pub struct Compiled {
    pub figures: Figures,
    /// The manifest's `accuracy.model`.
    pub accuracy: Value,
    pub device_tiles: usize,
    pub lowered: Lowered,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remark {
    pub kind: &'static str,
    pub text: String,
}

pub struct Point {
    pub request: Request,
    pub outcome: Result<Compiled, Failure>,
    pub on_front: bool,
    /// The folder that it is written to, within the output directory.
    pub project: Option<String>,
}

impl Point {
    pub fn figures(&self) -> Option<Figures> {
        self.outcome.as_ref().ok().map(|compiled| compiled.figures)
    }

    pub fn budget(&self) -> String {
        self.request.budget.map_or_else(|| "none".to_owned(), |budget| budget.to_string())
    }

    /// Its warnings, or why it was refused.
    pub fn remarks(&self) -> Vec<Remark> {
        let remark = |kind, note: &Diagnostic| {
            let help = note.help.as_ref().map(|help| format!(" ({help})"));
            Remark { kind, text: note.headline() + &help.unwrap_or_default() }
        };
        match &self.outcome {
            Ok(compiled) => {
                let warnings = compiled.lowered.notes.iter().filter(|note| note.severity == Severity::Warning);
                warnings.map(|note| remark("Warning", note)).collect()
            }
            Err(failure) => failure.error.0.iter().take(1).map(|note| remark("Refused", note)).collect(),
        }
    }

    pub fn json(&self) -> Value {
        let (figures, compiled) = (self.figures(), self.outcome.as_ref().ok());
        let notes = compiled.iter().flat_map(|compiled| &compiled.lowered.notes);
        json!({
            "precision": self.request.precision,
            "max_tiles": self.request.budget,
            "flags": self.request.flags(),
            "tiles": figures.map(|figures| figures.tiles),
            "first_output_us": figures.map(|figures| figures.first_output),
            "steady_state_ii_us": figures.map(|figures| figures.interval),
            "latency_us": figures.map(|figures| figures.latency),
            "accuracy": compiled.map(|compiled| &compiled.accuracy),
            "on_front": self.on_front,
            "project": self.project,
            "diagnostics": Vec::from_iter(notes.map(|note| crate::ml::failure::diagnostic_json(note, "compile"))),
            "refusal": self.outcome.as_ref().err().map(|failure| failure.json()["error"].take()),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::{Figures, front};

    #[test]
    fn the_front_is_the_least_set_that_matches_every_point() {
        for seed in 0..200 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let point = |_| {
                let [tiles, latency, error] = [(); 3].map(|()| random.random_range(0..4u8));
                let error = (error > 0).then_some(error.into());
                let figures = Figures { tiles: tiles.into(), latency: latency.into(), error, ..Figures::default() };
                random.random_bool(0.8).then_some(figures)
            };
            let all: Vec<_> = (0..12).map(point).collect();
            let kept: Vec<_> =
                all.iter().zip(front(&all)).filter(|entry| entry.1).map(|entry| entry.0.unwrap()).collect();
            let matches = |own: &Figures| kept.iter().filter(|rival| rival.is_as_good_as(own)).count();
            assert!(all.iter().flatten().all(|own| matches(own) >= 1), "seed {seed}");
            assert!(kept.iter().all(|own| matches(own) == 1), "seed {seed}");
        }
    }
}
