//! The report's table of the nodes on the host and on the array.

use maud::{Markup, html};
use serde_json::Value;

use super::facts::{list, text};
use super::page::section;
use super::text::counted;

/// How much the host does, if anything.
pub fn host_share(manifest: &Value) -> Option<String> {
    let nodes = list(&manifest["placement"]["nodes"]);
    let [before, after] = ["before", "after"].map(|place| nodes.iter().filter(|node| node["place"] == place).count());
    let share =
        format!("{} before the array and {after} after it, which the latencies leave out", counted(before, "node"));
    (before + after > 0).then_some(share)
}

/// Nothing, unless the project was compiled with `--host-fallback`.
pub fn placement(manifest: &Value) -> Markup {
    let nodes = list(&manifest["placement"]["nodes"]);
    let lead = host_share(manifest)
        .map_or("The host has nothing to do.".to_owned(), |share| format!("The host runs {share}."));
    let table = html! {
        div.scroll { table {
            tr { th { "Node" } th { "Operator" } th { "Place" } th { "Reason" } }
            @for node in nodes {
                tr { @for key in ["name", "op_type", "place", "reason"] { td { (text(&node[key])) } } }
            }
        } }
    };
    html! { @if !nodes.is_empty() { (section("placement", "Host and array", html! { (lead) }, table)) } }
}
