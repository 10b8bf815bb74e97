//! The data and program memory of each tile.

use maud::{Markup, html};

use super::facts::{Facts, Kernel, real, whole};
use super::layers::Mapping;
use super::page::{bar, colour, legend, section};
use super::text::{grouped, kibibytes, percent};

/// The manifest's key, the class and the name of each use. What is left is the stack and the run-time library.
const USES: [(&str, &str, &str); 3] =
    [("table_bytes", "c0", "weights and tables"), ("buffer_bytes", "c1", "buffers"), ("window_bytes", "c2", "windows")];
/// More tiles than the table shows at once get a chart as well.
const MOST_WITHOUT_CHART: usize = 20;

fn parts(kernel: &Kernel) -> Vec<(&'static str, f64)> {
    let limit = real(&kernel.memory["limit_bytes"]).max(1.0);
    let mut parts = USES.map(|(key, class, _)| (class, real(&kernel.memory[key]) / limit)).to_vec();
    parts.push(("grey", kernel.fullness() - parts.iter().map(|part| part.1).sum::<f64>()));
    parts
}

pub fn memory(facts: &Facts, mapping: &Mapping) -> Markup {
    let code_limit = whole(&facts.device["program_memory_bytes"]);
    let lead = html! {
        @if let Some(fullest) = facts.fullest() {
            "The fullest tile is " b { (fullest.name) } ", with " (kibibytes(fullest.data_bytes)) " of its "
            (kibibytes(whole(&fullest.memory["limit_bytes"]))) " for data. "
        }
        "The size of a kernel's code is modelled, and a tile has " (kibibytes(code_limit)) " for it."
    };
    let is_used = |key: &str| facts.kernels.iter().any(|kernel| whole(&kernel.memory[key]) > 0);
    let keys = USES.into_iter().filter(|(key, ..)| is_used(key)).map(|(_, class, name)| (class, name));
    let body = html! {
        @if facts.kernels.len() > MOST_WITHOUT_CHART { (chart(facts)) }
        div.scroll { table {
            thead { tr {
                th { "Kernel" } th.roomy { "Column, row" } th.roomy { "Layers" }
                th { "Data memory" } th.number { "Bytes" } th.roomy { "Program memory" } th.number.roomy { "Bytes" }
            } }
            tbody {
                @for (index, kernel) in facts.kernels.iter().enumerate() {
                    @let layers = if kernel.nodes.is_empty() { kernel.role.clone() } else { mapping.layer_names(index) };
                    @let uses = USES.map(|(key, _, name)| format!("{name}: {}", grouped(whole(&kernel.memory[key]))));
                    tr data-k=(index) {
                        td.name { i class={ "dot " (colour(mapping.kernel_colour(index))) } {} (kernel.name) }
                        td.roomy { (kernel.column) ", " (kernel.row) }
                        td.roomy title=(layers) { (layers) }
                        td.long title=(uses.join("\n")) { (bar(&parts(kernel))) }
                        td.number { (grouped(kernel.data_bytes)) }
                        td.short.roomy { (bar(&[("c7", kernel.code_bytes as f64 / code_limit.max(1) as f64)])) }
                        td.number.roomy { (grouped(kernel.code_bytes)) }
                    }
                }
            }
        } }
        (legend(&keys.chain([("grey", "stack and heap"), ("c7 code", "code")]).collect::<Vec<_>>()))
    };
    section("memory", "Memory", lead, body)
}

/// A column for each tile, whose full height is its data memory.
fn chart(facts: &Facts) -> Markup {
    let stacked = |kernel| {
        let pile = |top: &mut f64, (class, share): (&'static str, f64)| {
            *top -= share * 100.0;
            Some((class, *top, share * 100.0))
        };
        parts(kernel).into_iter().filter(|part| part.1 > 0.0).scan(100.0, pile)
    };
    html! {
        p.caption { "A column for each tile. The full height is all of its data memory." }
        svg.columns viewBox=(format!("0 0 {} 100", facts.kernels.len() * 5)) preserveAspectRatio="none" role="img" aria-label="The data memory of each tile" {
            @for (index, kernel) in facts.kernels.iter().enumerate() {
                g data-k=(index) {
                    title { (kernel.name) ": " (percent(kernel.fullness())) }
                    @for (class, top, height) in stacked(kernel) {
                        rect class=(class) x=(index * 5) y=(format!("{top:.1}")) width="4" height=(format!("{height:.1}")) {}
                    }
                }
            }
        }
    }
}
