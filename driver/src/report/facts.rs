//! What the summary and the pages take from a manifest. A key that is missing reads as nothing.

use std::ops::Range;

use gaia_target_aie1::timing::{Party, Track};
use itertools::Itertools;
use serde_json::Value;

use super::text::{plain, shortened};

const NEAR_EQUAL: f64 = 0.98;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> String {
    plain(value.as_str().unwrap_or_default())
}

pub fn whole(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

pub fn real(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

pub struct Kernel<'m> {
    /// That of its source file.
    pub name: String,
    /// The ONNX nodes that it computes. A kernel that only moves data has none.
    pub nodes: Vec<String>,
    /// Its strategy, or how it moves data.
    pub role: String,
    pub column: usize,
    pub row: usize,
    pub memory: &'m Value,
    pub data_bytes: usize,
    pub code_bytes: usize,
}

pub struct Facts<'m> {
    pub manifest: &'m Value,
    pub device: &'m Value,
    pub trace: &'m [Track],
    busiest: Option<&'m Track>,
    pub kernels: Vec<Kernel<'m>>,
    /// The kernels of the replicas that do not take the first event.
    later_replicas: Range<usize>,
    /// In microseconds.
    pub first_output: f64,
    pub interval: f64,
}

impl<'m> Facts<'m> {
    pub fn new(manifest: &'m Value, trace: &'m [Track]) -> Self {
        let kernel = |(index, entry): (usize, &'m Value)| {
            let (name, limits) = (text(&entry["name"]), &manifest["constraints"]["kernels"][index]);
            let tile = &manifest["graph"]["placement"][&name];
            let nodes = if entry["kind"].is_null() { list(&entry["source_nodes"]) } else { &[] };
            Kernel {
                nodes: nodes.iter().map(text).collect(),
                role: text(&entry["implementation"]),
                column: whole(&tile["col"]),
                row: whole(&tile["row"]),
                memory: &limits["memory"],
                data_bytes: whole(&limits["memory"]["total_bytes"]),
                code_bytes: whole(&limits["program_memory_bytes"]),
                name,
            }
        };
        let mut facts = Self {
            manifest,
            device: &manifest["constraints"]["architecture"],
            trace,
            busiest: None,
            later_replicas: 0..0,
            kernels: list(&manifest["aie_program"]["kernels"]).iter().enumerate().map(kernel).collect(),
            first_output: real(&manifest["program_latency"]["first_output_us"]),
            interval: real(&manifest["program_latency"]["steady_state_ii_us"]),
        };
        facts.later_replicas = facts.find_later_replicas().unwrap_or_default();
        // Replicas differ by a few cycles, so among near equals one that works on the first event is named.
        let most = trace.iter().map(|track| track.load).fold(0.0, f64::max);
        let rank = |track: &Track| {
            (track.is_bottleneck(), track.load >= NEAR_EQUAL * most && !facts.is_of_later_replica(track))
        };
        facts.busiest = trace.iter().rev().max_by(|a, b| rank(a).cmp(&rank(b)).then(a.load.total_cmp(&b.load)));
        facts
    }

    /// The replicas come first in the graph. The planner gives the first event to the last, which is nearest the output.
    fn find_later_replicas(&self) -> Option<Range<usize>> {
        let layers = list(&self.manifest["schedule"]["analysis"]["operations"]);
        let each = layers.iter().flat_map(|layer| list(&layer["kernels"])).map(whole).max()?.checked_add(1)?;
        let all = self.kernels.get(..each.checked_mul(self.replicas() / self.groups())?)?;
        let mut nodes = all.chunks(each).map(|replica| replica.iter().map(|kernel| &kernel.nodes).collect_vec());
        nodes.all_equal().then_some(0..all.len().saturating_sub(each))
    }

    pub fn is_of_later_replica(&self, track: &Track) -> bool {
        let is_later = |index| self.later_replicas.contains(&index) || index >= self.kernels.len() / self.groups();
        matches!(track.party, Party::Kernel(index) if is_later(index))
    }

    pub fn model_name(&self) -> String {
        plain(self.manifest["model_name"].as_str().unwrap_or("AI Engine project"))
    }

    /// The number types of the layers.
    pub fn precision(&self) -> String {
        let types = list(&self.manifest["accuracy"]["layers"]).iter().map(|layer| text(&layer["type"]));
        let types = types.sorted_by_key(|name| name.starts_with("float")).unique().join(" and ");
        if types.is_empty() { text(&self.manifest["input_data"]["dtype"]) } else { types }
    }

    /// Against the float model, if the model was quantised.
    pub fn error(&self) -> Option<f64> {
        self.manifest["accuracy"]["model"]["relative_rms_error"].as_f64()
    }

    /// The events that quantisation moves to another class, if the model has classes.
    pub fn changed_classes(&self) -> Option<usize> {
        let model = &self.manifest["accuracy"]["model"];
        (model["is_classifier"] == true).then(|| whole(&model["changed_classifications"]))
    }

    /// How far to trust the modelled times.
    pub fn timing_error(&self) -> Option<String> {
        let error = self.manifest["program_latency"].get("model_error")?;
        let [median, optimistic] = ["median", "most_optimistic"].map(|key| 100.0 * real(&error[key]));
        let figures = whole(&error["figures"]);
        Some(format!("median {median:.0}% on {figures} published figures, at worst {optimistic:.0}% optimistic"))
    }

    pub fn device_tiles(&self) -> usize {
        whole(&self.device["columns"]) * whole(&self.device["rows"])
    }

    /// The copies of the kernels, in all groups of ports.
    pub fn replicas(&self) -> usize {
        let rounds = whole(&self.manifest["schedule"]["layer_config"]["graph"]["rounds"]).max(1);
        (whole(&self.manifest["aie_program"]["events_per_iteration"]) / rounds).max(1)
    }

    pub fn groups(&self) -> usize {
        whole(&self.manifest["aie_program"]["port_groups"]).max(1)
    }

    /// The range of every event's latency, if they come at a given rate.
    pub fn guarantee(&self) -> Option<String> {
        let latency = &self.manifest["program_latency"];
        let [best, worst] = ["best_case_us", "worst_case_us"].map(|key| real(&latency[key]));
        let period = latency["event_period_ns"].as_f64()? as f32;
        Some(format!("{best:.3} to {worst:.3} us (modelled), with one every {period} ns"))
    }

    pub fn block(&self) -> Option<String> {
        let rtl = self.manifest.get("rtl")?;
        Some(format!(
            "{}, with a latency of {} clocks or {:.3} us",
            text(&rtl["module"]),
            rtl["latency_clocks"],
            real(&rtl["latency_us"])
        ))
    }

    pub fn fullest(&self) -> Option<&Kernel<'m>> {
        self.kernels.iter().rev().max_by_key(|kernel| kernel.data_bytes)
    }

    pub fn microseconds(&self, cycles: f64) -> f64 {
        cycles * 1e6 / real(&self.device["clock_hz"]).max(1.0)
    }

    pub fn track_name(&self, track: &Track) -> String {
        let kernel = if let Party::Kernel(index) = track.party { self.kernels.get(index) } else { None };
        kernel.map_or_else(|| plain(&track.label), |kernel| kernel.name.clone())
    }

    /// Whether it sets the interval. If nothing does on its own, the busiest stands in.
    pub fn is_marked(&self, track: &Track) -> bool {
        track.is_bottleneck() || self.is_busiest(track)
    }

    pub fn is_busiest(&self, track: &Track) -> bool {
        self.busiest.is_some_and(|busiest| std::ptr::eq(busiest, track))
    }

    /// What the marked tracks are called.
    pub fn mark(&self) -> &'static str {
        if self.busiest.is_some_and(Track::is_bottleneck) { "bottleneck" } else { "busiest" }
    }

    /// How far the latency that the search minimised is from the floor, and why.
    pub fn floor(&self) -> Option<String> {
        let advice = self.manifest["schedule"].get("advice").filter(|advice| advice.is_object())?;
        let bound = match advice["bound"]["kind"].as_str() {
            Some("port") => "a port".to_owned(),
            Some("layer") => format!("layer '{}'", shortened(&text(&advice["bound"]["name"]), 40)),
            _ => "layers that wait for each other".to_owned(),
        };
        let (ratio, floor) = (real(&advice["ratio_to_floor"]), real(&advice["floor_us"]));
        Some(format!("the {} is {ratio:.1} times its floor of {floor:.3} us, bound by {bound}", self.metric()))
    }

    fn metric(&self) -> &'static str {
        if self.manifest["schedule"]["advice"]["metric"] == "first_output_us" { "first output" } else { "interval" }
    }

    /// What to try next.
    pub fn advice(&self) -> Option<String> {
        let advice = &self.manifest["schedule"]["advice"];
        let Some(change) = advice["change"].as_object() else {
            let is_untried = self.precision() == "float32" && self.manifest["precision_trials"].is_null();
            return (advice["tried"] == true && is_untried)
                .then(|| "--quantize auto tries narrower numbers".to_owned());
        };
        let (flags, [latency, gain]) = (
            list(change.get("flags")?).iter().map(text).join(" "),
            ["latency_us", "gain"].map(|key| real(&advice["change"][key])),
        );
        Some(format!(
            "{flags} brings the {} to about {latency:.3} us (modelled), {gain:.2} times as fast",
            self.metric()
        ))
    }

    /// What sets the interval.
    pub fn bottleneck(&self) -> String {
        let busiest = self.busiest.map(|track| self.track_name(track)).unwrap_or_default();
        match self.trace.iter().filter(|track| track.is_bottleneck()).count() {
            0 => format!("kernels that wait for each other, of which {busiest} is the busiest"),
            1 => busiest,
            2 => format!("{busiest} and 1 other"),
            count => format!("{busiest} and {} others", count - 1),
        }
    }
}

impl Kernel<'_> {
    /// The share of its data memory that it uses.
    pub fn fullness(&self) -> f64 {
        self.data_bytes as f64 / real(&self.memory["limit_bytes"]).max(1.0)
    }
}
