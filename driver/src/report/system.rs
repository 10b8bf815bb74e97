//! The whole system on a board, and which part of it would set the rate.

use maud::{Markup, html};

use super::facts::{Facts, list, real, text};
use super::page::section;

fn millions(limit: &serde_json::Value) -> String {
    format!("{:.3} million events a second", real(&limit["events_per_second"]) / 1e6)
}

/// One line for the summary.
pub fn headline(facts: &Facts) -> Option<String> {
    let board = facts.manifest.get("board")?;
    let (name, bound) = (text(&board["name"]), &board["estimate"]["bound"]);
    Some(match bound.is_null() {
        true => format!("{name}, with the block in place of a mover"),
        false => format!("{name}: about {} (estimated), set by the {}", millions(bound), text(&bound["part"])),
    })
}

pub fn system(facts: &Facts) -> Option<Markup> {
    let board = facts.manifest.get("board")?;
    let (estimate, ports) = (&board["estimate"], |side: &str| list(&facts.manifest[side]["partitions"]).len());
    let lead = html! {
        b { (headline(facts)?) } ". It is built with Vitis " (text(&board["vitis"])) ". "
        @if !estimate.is_null() {
            "An event takes " (real(&estimate["input_bytes_per_event"])) " bytes of memory on the way in, and "
            (real(&estimate["output_bytes_per_event"])) " on the way out. The host's own conversions are not counted."
        }
    };
    let body = html! {
        p {
            @if estimate.is_null() { "Your firmware" } @else {
                "Host" @if board["name"] == "vck5000" { " ⇄ PCIe" } " ⇄ memory ⇄ " (estimate["memory_ports"]) " x 512 bits"
            }
            " ⇄ " code { (text(&board["kernel"])) } " ⇄ " (ports("input_data")) " PLIOs in and "
            (ports("output_data")) " out ⇄ " (facts.manifest["aie_program"]["kernel_count"]) " tiles"
        }
        @if !estimate.is_null() { div.wide { table {
            tr { th { "Part" } th { "By itself, at most" } th { "Assuming" } }
            @for limit in list(&estimate["limits"]) {
                tr { td { (text(&limit["part"])) } td { (millions(limit)) } td { (text(&limit["assumption"])) } }
            }
        } } }
    };
    Some(section("system", "The system", lead, body))
}
