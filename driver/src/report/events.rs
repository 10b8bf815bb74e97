//! The latency of each event in turn, when they come at a given rate.

use itertools::Itertools;
use maud::{Markup, html};

use super::facts::{Facts, list, real, text, whole};
use super::page::section;
use super::text::ticks;

/// The corners of the plot within its picture.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 700.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 220.0;

pub fn events(facts: &Facts) -> Option<Markup> {
    let (latency, guarantee) = (&facts.manifest["program_latency"], facts.guarantee()?);
    let (each, [best, worst]) =
        (list(&latency["by_event_us"]), ["best_case_us", "worst_case_us"].map(|key| real(&latency[key])));
    let (last, end) = (each.len().max(2) as f64 - 1.0, worst * 1.15);
    let x = |event: f64| format!("{:.1}", LEFT + (RIGHT - LEFT) * event / last);
    let y = |time: f64| format!("{:.1}", BOTTOM - (BOTTOM - TOP) * time / end);
    let points =
        each.iter().enumerate().map(|(event, time)| format!("{},{}", x(event as f64), y(real(time)))).join(" ");
    let level = |time: f64| format!("{},{} {},{}", x(0.0), y(time), x(last), y(time));
    let fifos = list(&latency["input_fifos"]).iter().into_grouping_map_by(|fifo| text(&fifo["plio"]));
    let tightest = fifos
        .min_by_key(|_, fifo| whole(&fifo["margin_words"]))
        .into_iter()
        .sorted_by_key(|it| (it.0.len(), it.0.clone()));
    let lead = html! {
        "Every event takes " b { (guarantee) } ". The line is a run with no gaps, from an idle graph until it repeats. "
        "The bounds above and below it also hold with gaps, and at any phase of the clocks. "
        @if let Some(block) = facts.block() { "The block for firmware is " (block) "." }
    };
    let body = html! {
        svg.plot viewBox="0 0 720 264" role="img" aria-label="Latency against the event's number" {
            @for (time, label) in ticks(end, 5) {
                path.grid d={ "M" (level(time)) } {}
                text.end x=(LEFT - 6.0) y=(y(time)) { (label) }
            }
            @for (event, label) in ticks(last, 8) { text x=(x(event)) y=(BOTTOM + 18.0) { (label) } }
            text x=(LEFT.midpoint(RIGHT)) y=(BOTTOM + 38.0) { "Latency in µs, modelled, by the event's number" }
            polyline.grey points=(level(best)) {}
            polyline.red points=(level(worst)) {}
            polyline.c0 points=(points) {}
        }
        div.wide { table {
            tr { th { "Input" } th { "Room in its tightest FIFO" } th { "Most used" } th { "Margin, in words" } }
            @for (plio, fifo) in tightest {
                tr { td { (plio) } @for key in ["capacity_words", "most_used_words", "margin_words"] { td { (whole(&fifo[key])) } } }
            }
        } }
    };
    Some(section("events", "Every event", lead, body))
}
