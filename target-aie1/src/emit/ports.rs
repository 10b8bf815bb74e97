//! `hostsim/ports.txt`, which tells the emulation how a row becomes the samples on each PLIO.

use gaia_dialects::Result;
use gaia_dialects::categories::Categories;
use gaia_dialects::fixed_point::Format;
use gaia_dialects::host::{Column, EVERYTHING, Host, Runs};
use gaia_dialects::ir::Op;
use gaia_dialects::rows::{Columns, Limits};
use itertools::Itertools;

use crate::aie1::{End, Graph};
use crate::names;

pub fn ports_file(graph: &Graph, function: &Op, test_events: usize) -> Result<String> {
    let mut text =
        format!("gaia-ports 1\nevents_per_iteration {}\ninput_columns {}\n", graph.events, graph.input_width);
    text += &format!("test_events {test_events}\n");
    let inputs = graph.inputs.iter().enumerate().map(|(index, plio)| ("input", End::Input(index), plio));
    let outputs = graph.outputs.iter().enumerate().map(|(index, plio)| ("output", End::Output(index), plio));
    for (direction, end, plio) in inputs.chain(outputs) {
        let (name, offset, count, wire) =
            (names::node(graph, end), plio.row_offset, plio.port.count, plio.port.wire_samples());
        text +=
            &format!("{direction} {name} {} offset {offset} count {count} wire {wire}", names::dtype(plio.port.elem()));
        if let Some(Format { scale, zero_point, .. }) = plio.port.format {
            text += &format!(" scale {scale:e} zero_point {zero_point}");
        }
        text += "\n";
        if graph.groups > 1 {
            text += &format!(
                "turn {name} group {} groups {} events {}\n",
                plio.port.turn.group,
                graph.groups,
                graph.events_on_port()
            );
        }
    }
    let Host { inputs, outputs, source } = Host::of(function)?;
    let pair = |[low, high]: [f32; 2]| format!("{low:e} {high:e}");
    let units =
        |runs: &Runs| runs.columns().map(|it| (it.unit != 1.0).then(|| format!(" {:e}", it.unit))).collect_vec();
    let range = |&Column { range, covered, accepted, .. }: &Column| {
        let source = source.filter(|_| range != EVERYTHING)?.name();
        Some(format!(" {source} {} covered {} accepted {}", pair(range), pair(covered), pair(accepted)))
    };
    let limits = |limits: Limits| {
        let (kind, ends) = (if limits.whole { "whole" } else { "real" }, pair([limits.low, limits.high]));
        (limits != Limits::NONE)
            .then(|| format!(" {kind} {ends} rounded {:e} poles {}", limits.rounded, pair(limits.poles)))
    };
    text += &lines("input_unit", units(&inputs));
    text += &lines("output_unit", units(&outputs));
    text += &lines("input_range", inputs.columns().map(range));
    text += &lines("input_complete", inputs.columns().map(|column| (!column.takes_missing).then(String::new)));
    text += &lines("input_limits", Columns::of_model(function)?.limits().map(limits));
    for (column, values) in Categories::of(function)?.0 {
        text += &format!("input_categories offset {column} count 1 {}\n", values.iter().join(" "));
    }
    Ok(text)
}

/// A line for each run of columns that have the same setting.
fn lines(key: &str, settings: impl IntoIterator<Item = Option<String>>) -> String {
    let (mut text, mut offset) = (String::new(), 0);
    for (count, setting) in settings.into_iter().dedup_with_count() {
        text.extend(setting.map(|setting| format!("{key} offset {offset} count {count}{setting}\n")));
        offset += count;
    }
    text
}
