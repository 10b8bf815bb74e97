//! A project as people see it: the summary in the terminal, and `report.html`.

mod accuracy;
mod brief;
mod events;
pub mod facts;
mod layers;
mod links;
mod memory;
mod network;
pub(crate) mod page;
mod placement;
mod system;
pub(crate) mod text;
mod tiles;
mod timeline;

use gaia_dialects::ir::{Diagnostic, Module, Severity};
use gaia_target_aie1::timing::Track;
use itertools::Itertools;
use maud::{Markup, html};
use serde_json::Value;

pub(crate) use self::facts::Facts;
use self::layers::{Layer, Mapping};
use self::page::card;
use self::text::{kibibytes, percent, plain, rate, shortened};

/// The rest are in the log.
const MOST_NOTES: usize = 5;

/// What a report shows besides the manifest.
#[derive(Clone, Default)]
pub struct Report {
    trace: Vec<Track>,
    layers: Vec<Layer>,
    /// The warnings first.
    notes: Vec<Diagnostic>,
    /// The verdict of `--verify` as JSON, or null.
    pub verification: Value,
}

impl Report {
    pub fn new(trace: Vec<Track>) -> Self {
        Self { trace, ..Self::default() }
    }

    /// Adds the model at stage `math`, and what the compiler had to say.
    pub fn describe(&mut self, math: &Module, notes: &[Diagnostic]) {
        self.layers = layers::layers(math);
        self.notes = notes.iter().cloned().sorted_by_key(|note| note.severity != Severity::Warning).collect();
    }

    /// Puts these before the other notes.
    pub fn lead_with(&mut self, notes: &[Diagnostic]) {
        self.notes.splice(..0, notes.iter().cloned());
    }

    /// The summary for a terminal.
    pub fn brief(&self, manifest: &Value) -> String {
        let notes = self.notes.iter().take(MOST_NOTES).map(ToString::to_string).chain(self.more_notes());
        brief::brief(&Facts::new(manifest, &self.trace)) + &notes.map(|note| note + "\n").join("")
    }

    /// A line for each kernel, for the log.
    pub fn kernel_summary(&self, manifest: &Value) -> String {
        brief::kernels(&Facts::new(manifest, &self.trace))
    }

    fn more_notes(&self) -> Option<String> {
        (self.notes.len() > MOST_NOTES).then(|| format!("and {} more in compile.log", self.notes.len() - MOST_NOTES))
    }

    pub fn html(&self, manifest: &Value) -> String {
        let _span = tracing::info_span!("report").entered();
        let facts = Facts::new(manifest, &self.trace);
        let named = if self.layers.is_empty() { layers::from_kernels(&facts) } else { Vec::new() };
        let mapping = Mapping::new(if self.layers.is_empty() { &named } else { &self.layers }, &facts);
        let device = facts.device;
        let subtitle = format!(
            "{} on {} at {} GHz, with {}-bit PLIOs at {} MHz",
            facts.precision(),
            facts::text(&device["name"]),
            facts::real(&device["clock_hz"]) / 1e9,
            device["plio_bits"],
            facts::real(&device["plio_frequency_mhz"]),
        );
        let sections = [
            ("network", "Network"),
            ("tiles", "Tile map"),
            ("timeline", "Timeline"),
            ("memory", "Memory"),
            ("accuracy", "Accuracy"),
        ];
        let body = html! {
            (self.cards(&facts))
            @if let Some(floor) = facts.floor() {
                p.note.grey #advice { "By the model, " (floor) "." @if let Some(advice) = facts.advice() { " Next: " (advice) "." } }
            }
            @if let Some(error) = facts.timing_error() { p.note.grey { "Times are modelled. The model's error: " (error) "." } }
            @if self.verification["passed"] == false { p.note.red { "The generated C++ failed its verification." } }
            @for note in self.notes.iter().take(MOST_NOTES) {
                p class={ "note " (if note.severity == Severity::Warning { "amber" } else { "grey" }) } {
                    (note.to_string().lines().map(plain).join("\n"))
                }
            }
            @if let Some(more) = self.more_notes() { p.note.grey { (more) } }
            nav { @for (id, title) in sections { a href={ "#" (id) } { (title) } } }
            (placement::placement(manifest))
            (network::network(&mapping))
            (tiles::tiles(&facts, &mapping))
            (timeline::timeline(&facts, &mapping))
            @if let Some(events) = events::events(&facts) { (events) }
            @if let Some(system) = system::system(&facts) { (system) }
            (memory::memory(&facts, &mapping))
            (accuracy::accuracy(&facts, &self.verification))
        };
        page::page(&shortened(&facts.model_name(), 120), &subtitle, body)
    }

    fn cards(&self, facts: &Facts) -> Markup {
        let replicas = if facts.replicas() > 1 {
            format!("in {} replicas", facts.replicas())
        } else {
            "one kernel on each".into()
        };
        let (fullness, bytes) = facts.fullest().map_or((0.0, 0), |kernel| (kernel.fullness(), kernel.data_bytes));
        html! {
            div.cards {
                (card("first-output", "First output, modelled", &format!("{:.3}", facts.first_output), "µs", "first word in to last word out"))
                (card("interval", "Interval, modelled", &format!("{:.3}", facts.interval), "µs", &rate(facts.interval)))
                (card("tile-count", "Tiles", &facts.kernels.len().to_string(), &format!("of {}", facts.device_tiles()), &replicas))
                (card("fullest", "Fullest tile", &percent(fullness), "", &format!("{} of data", kibibytes(bytes))))
                (accuracy::accuracy_card(facts, &self.verification))
            }
        }
    }
}
