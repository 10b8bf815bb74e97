//! The block that joins a graph to firmware, and its test bench.

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::{Result, error};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{Files, render};
use crate::aie1::{End, Graph, Plio};
use crate::manifest::Rtl;
use crate::names;
use crate::timing::Paced;

/// The clocks that the block takes itself: one before the first beat, and two after the last.
const OWN_CLOCKS: usize = 3;
const WORD_BITS: usize = 32;

const MODULES: [(&str, &str); 3] = [
    ("block", include_str!("../../templates/rtl/block.sv.hbs")),
    ("dealer", include_str!("../../templates/rtl/dealer.sv.hbs")),
    ("collector", include_str!("../../templates/rtl/collector.sv.hbs")),
];
const TEST_BENCH: &str = include_str!("../../templates/rtl/testbench.sv.hbs");

fn bits(plio: &Plio) -> usize {
    plio.port.count * WORD_BITS / per_word(plio.port.elem())
}

/// Each PLIO, with the bits that it carries of the block's bus.
fn ports(graph: &Graph, plios: &[Plio], end: fn(usize) -> End, stem: &str) -> Vec<Json> {
    let port = |(index, plio): (usize, &Plio)| {
        let (turn, beats) = (plio.port.turn, plio.port.wire / graph.platform.beat_words());
        let low: usize =
            plios.iter().filter(|it| it.port.turn == turn && it.row_offset < plio.row_offset).map(bits).sum();
        let longest =
            graph.inputs.iter().enumerate().filter(|it| it.1.port.turn == turn).max_by_key(|it| it.1.port.wire);
        json!({
            "port": format!("{stem}{index}"),
            "plio": names::node(graph, end(index)),
            "group": turn.group,
            "leader": longest.map(|(input, _)| format!("input{input}")),
            "beats": beats,
            "bits": bits(plio),
            "padding": plio.port.wire * WORD_BITS - bits(plio),
            "low": low,
            "high": low + bits(plio) - 1,
            "bus": if stem == "input" { "in_data" } else { "out_data" },
            "count": plio.port.count,
            "dtype": names::dtype(plio.port.elem()),
            "first": plio.row_offset,
            "last": plio.row_offset + plio.port.count - 1,
        })
    };
    plios.iter().enumerate().map(port).collect()
}

/// Adds `rtl/` and `rtlsim/`, and gives the manifest's `rtl`.
pub fn add(graph: &Graph, paced: &Paced, margin: f32, files: &mut Files) -> Result<Rtl> {
    let (platform, name) = (graph.platform, graph.interface.name);
    let per_event = platform.event_period().ok_or_else(|| error!("the block needs a period"))? / platform.plio_clock();
    let clocks = |cycles: f64| (cycles / platform.plio_clock()).ceil() as usize;
    let latency = clocks(paced.worst_case * (1.0 + f64::from(margin) / 100.0)) + OWN_CLOCKS;
    let [inputs, outputs] =
        [ports(graph, &graph.inputs, End::Input, "input"), ports(graph, &graph.outputs, End::Output, "output")];
    let [in_bits, out_bits] =
        [&graph.inputs, &graph.outputs].map(|plios| plios.iter().map(bits).sum::<usize>() / graph.groups);
    let of_group = |ports: &[Json], group: usize| {
        ports.iter().filter(|it| it["group"] == group).map(|it| it["port"].clone()).collect_vec()
    };
    let each_group = (0..graph.groups)
        .map(|group| json!({ "inputs": of_group(&inputs, group), "outputs": of_group(&outputs, group) }));
    let data = json!({
        "name": name,
        "period_ns": format!("{}", platform.event_period_ns.unwrap_or_default()),
        "plio_mhz": format!("{}", platform.plio_mhz),
        "clocks_per_event": format!("{per_event:?}"),
        "spacing": (per_event * graph.groups as f64) as usize,
        "worst_clocks": clocks(paced.worst_case),
        "margin": format!("{margin}"),
        "own_clocks": OWN_CLOCKS,
        "latency": latency,
        "width": platform.plio_bits,
        "width_high": platform.plio_bits - 1,
        "in_high": in_bits.saturating_sub(1),
        "out_bits": out_bits,
        "out_high": out_bits - 1,
        "groups": graph.groups,
        "round": graph.events,
        "modelled": paced.latencies.len(),
        "each_group": each_group.collect_vec(),
        "fields": inputs.iter().chain(&outputs).filter(|it| it["group"] == 0).collect_vec(),
        "inputs": inputs,
        "outputs": outputs,
    });
    for (module, template) in MODULES {
        files.insert(format!("rtl/{name}_{module}.sv"), render(template, &data)?);
    }
    files.insert("rtlsim/testbench.sv".into(), render(TEST_BENCH, &data)?);
    files.insert(
        "rtlsim/latencies.hex".into(),
        paced.latencies.iter().map(|&it| format!("{:x}\n", clocks(it))).collect(),
    );
    Ok(Rtl {
        module: format!("{name}_block"),
        latency_clocks: latency,
        latency_us: platform.device.microseconds(latency as f64 * platform.plio_clock()),
        least_latency_clocks: clocks(paced.worst_case) + OWN_CLOCKS,
        margin_percent: margin,
        input_bits: in_bits,
        output_bits: out_bits,
    })
}
