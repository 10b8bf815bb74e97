//! A project in text: the few lines that the terminal shows, and the log's table of kernels.

use gaia_target_aie1::timing::Track;

use super::facts::{Facts, Kernel, real, text, whole};
use super::text::{counted, percent, rate, shortened};
use crate::report::text::table;

pub fn brief(facts: &Facts) -> String {
    let (latency, model) = (&facts.manifest["program_latency"], &facts.manifest["accuracy"]["model"]);
    let target = latency["met_target"].as_bool().map(|met| {
        format!("an interval of {:.3} us, {}", real(&latency["target_latency_us"]), if met { "met" } else { "missed" })
    });
    let replicas = if facts.replicas() > 1 { format!(", in {} replicas", facts.replicas()) } else { String::new() };
    let groups = if facts.groups() > 1 { format!(" on {} groups of ports", facts.groups()) } else { String::new() };
    let fullest = percent(facts.fullest().map_or(0.0, |kernel| kernel.fullness()));
    let tiles = format!(
        "{} of {}{replicas}{groups}; the fullest uses {fullest} of its memory",
        facts.kernels.len(),
        facts.device_tiles()
    );
    let accuracy = facts.error().map(|error| {
        let changed = facts.changed_classes().map(|changed| format!(", of which {changed} change class"));
        let events = counted(whole(&model["events"]), "event");
        format!("{} relative RMS error on {events}{}", percent(error), changed.unwrap_or_default())
    });
    let lines = [
        ("First output", Some(format!("{:.3} us (modelled)", facts.first_output))),
        ("Interval", Some(format!("{:.3} us (modelled), or {}", facts.interval, rate(facts.interval)))),
        ("Every event", facts.guarantee()),
        ("Block", facts.block()),
        ("System", super::system::headline(facts)),
        ("Timing error", facts.timing_error()),
        ("Target", target),
        ("Bottleneck", Some(facts.bottleneck())),
        ("Floor", facts.floor()),
        ("Next", facts.advice()),
        ("Tiles", Some(tiles)),
        ("Host", super::placement::host_share(facts.manifest)),
        ("Accuracy", accuracy),
    ];
    let lines: String =
        lines.into_iter().filter_map(|(title, line)| Some(format!("  {title:14}{}\n", line?))).collect();
    let name = shortened(&facts.model_name(), 60);
    format!("Compiled {name} in {} for {}\n{lines}", facts.precision(), text(&facts.device["name"]))
}

pub fn kernels(facts: &Facts) -> String {
    let row = |(kernel, track): (&Kernel, &Track)| {
        [
            kernel.name.clone(),
            format!("tile ({}, {})", kernel.column, kernel.row),
            format!("data {} bytes", kernel.data_bytes),
            format!("code {} bytes", kernel.code_bytes),
            format!("busy {}", percent(track.load)),
            kernel.role.clone(),
        ]
    };
    let rows: Vec<_> = facts.kernels.iter().zip(facts.trace).map(row).collect();
    format!("Kernels (code size and time modelled):\n{}Bottleneck: {}\n", table(&rows), facts.bottleneck())
}
