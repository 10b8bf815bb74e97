//! What takes a graph to a board: the mover, the link file, the make targets and the host.

use gaia_dialects::{Result, ensure};
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Files, copy_folder, render};
use crate::aie1::{End, Graph, Plio};
use crate::device::WORD_BYTES;
use crate::manifest::{BoardSystem, RateLimit, SystemRate};
use crate::{Board, names};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/board");

/// The mover reads and writes memory so many bits at once.
const MEMORY_BITS: usize = 512;
/// More memory ports would only share the same DDR channels.
const MOST_MEMORY_PORTS: usize = 4;
/// A FIFO hides the latency of memory with this many words.
const LEAST_DEPTH: usize = 64;
/// In GB/s: 60% of a channel of DDR4-3200, and 75% of PCIe Gen4 x8.
const DDR: (f64, &str) = (15.4, "one channel of DDR4-3200 at 60% of its peak, for both directions");
const PCIE: (f64, &str) = (11.8, "PCIe Gen4 x8 at 75% of its peak, each way");

macro_rules! templates {
    ($($folder:literal / $name:literal),+) => {
        &[$((concat!("board/", $folder, $name), include_str!(concat!("../../templates/board/", $name, ".hbs")))),+]
    };
}

const ALWAYS: &[(&str, &str)] = templates!("" / "board.mk", "" / "system.cfg");
const FOR_MOVER: &[(&str, &str)] = templates!("pl/" / "mover.cpp", "host/" / "design.hpp", "systemsim/" / "call.cpp");
const FOR_HLS_MODE: &[(&str, &str)] = templates!("" / "hls.cfg");
const FOR_BLOCK: &[(&str, &str)] = templates!("pl/" / "kernel.sv", "" / "package.tcl");

#[derive(Clone, Serialize)]
struct Port {
    member: String,
    plio: String,
    is_input: bool,
    group: usize,
    bits: usize,
    buffer: usize,
    /// Its words in a round of its buffer.
    start: usize,
    end: usize,
    depth: usize,
}

/// What some neighbouring ports read or write, through one memory port.
#[derive(Serialize)]
struct Buffer {
    name: String,
    process: String,
    is_input: bool,
    memory_port: usize,
    round_words: usize,
    ports: Vec<Port>,
}

fn buffers(graph: &Graph) -> Vec<Buffer> {
    let mut all = Vec::new();
    for (is_input, plios) in [(true, &graph.inputs), (false, &graph.outputs)] {
        let (stem, verb, end): (_, _, fn(usize) -> End) =
            if is_input { ("input", "read", End::Input) } else { ("output", "write", End::Output) };
        let count = (plios.len() * graph.platform.plio_bits).div_ceil(MEMORY_BITS).min(MOST_MEMORY_PORTS);
        for (memory_port, own) in &plios.iter().enumerate().chunk_by(|(index, _)| index * count / plios.len()) {
            let mut round_words = 0;
            let port = |(index, plio): (usize, &Plio)| {
                let (start, bits) = (round_words, plio.port.wire * WORD_BYTES * 8);
                round_words += bits.div_ceil(MEMORY_BITS);
                Port {
                    member: format!("{stem}{index}"),
                    plio: names::node(graph, end(index)),
                    is_input,
                    group: plio.port.turn.group,
                    bits,
                    buffer: all.len(),
                    start,
                    end: round_words,
                    depth: LEAST_DEPTH.max(2 * (round_words - start)),
                }
            };
            let ports = own.map(port).collect();
            let (name, process) = (format!("{stem}s{memory_port}"), format!("{verb}{memory_port}"));
            all.push(Buffer { name, process, is_input, memory_port, round_words, ports });
        }
    }
    all
}

/// What each part of the system could sustain by itself. `interval_us` is the array's.
fn rates(graph: &Graph, board: Board, buffers: &[Buffer], interval_us: f64) -> SystemRate {
    let per_event = |words: usize| words as f64 / graph.groups as f64;
    let bytes = |side: bool| {
        per_event(buffers.iter().filter(|it| it.is_input == side).map(|it| it.round_words * MEMORY_BITS / 8).sum())
    };
    // Each event's latency is written too.
    let (to_array, from_array) = (bytes(true), bytes(false) + WORD_BYTES as f64);
    let busiest = per_event(buffers.iter().map(|it| it.round_words).max().unwrap_or(1)).max(1.0);
    let mut limits = vec![
        ("array", 1e6 / interval_us, "the modelled interval"),
        ("mover", f64::from(graph.platform.plio_mhz) * 1e6 / busiest, "512 bits a clock on each memory port"),
        ("memory", DDR.0 * 1e9 / (to_array + from_array), DDR.1),
    ];
    limits.extend((board == Board::Vck5000).then(|| ("PCIe", PCIE.0 * 1e9 / to_array.max(from_array), PCIE.1)));
    let entry =
        |it: &(&'static str, f64, &'static str)| RateLimit { part: it.0, events_per_second: it.1, assumption: it.2 };
    SystemRate {
        input_bytes_per_event: to_array,
        output_bytes_per_event: from_array,
        memory_ports: buffers.iter().map(|it| it.memory_port + 1).max(),
        bound: limits.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(entry),
        limits: limits.iter().map(entry).collect_vec(),
    }
}

/// Adds `board/`, and gives the manifest's `board`. `data` is that of the graph's templates.
pub fn add(graph: &Graph, board: Board, data: &Json, interval_us: f64, files: &mut Files) -> Result<BoardSystem> {
    ensure!(!graph.inputs.is_empty(), "a board needs a model that reads an input");
    let (buffers, has_block, name) = (buffers(graph), !data["rtl"].is_null(), graph.interface.name);
    let kernel = format!("{name}_{}", if has_block { "kernel" } else { "mover" });
    let data = json!({
        "name": name,
        "board": board.name(),
        "is_vck190": board == Board::Vck190,
        "is_vck5000": board == Board::Vck5000,
        "is_subsystem": board == Board::Subsystem,
        "kernel": kernel,
        "width": graph.platform.plio_bits,
        "mhz": format!("{}", graph.platform.plio_mhz),
        "hz": (f64::from(graph.platform.plio_mhz) * 1e6).round() as u64,
        "groups": graph.groups,
        "events": graph.events,
        "ports": buffers.iter().flat_map(|buffer| &buffer.ports).collect_vec(),
        "buffers": buffers,
        // The clocks, the rounds and the patience.
        "further_arguments": (buffers.len()..buffers.len() + 3).collect_vec(),
        "rtl": data["rtl"],
        "parameters": data["parameters"],
        "fingerprint": data["fingerprint"],
    });
    let own = match (has_block, board.needs_2022()) {
        (true, _) => [FOR_BLOCK, &[]],
        (false, is_old) => [FOR_MOVER, if is_old { &[] } else { FOR_HLS_MODE }],
    };
    for (path, template) in [ALWAYS, own[0], own[1]].concat() {
        files.insert(path.replace("kernel.sv", &format!("{kernel}.sv")), render(template, &data)?);
    }
    if !has_block {
        copy_folder(&SOURCES, "board/", files);
    }
    Ok(BoardSystem {
        name: board.name(),
        vitis: if board.needs_2022() { "2022.2" } else { "2024.2 or later" },
        kernel,
        estimate: (!has_block).then(|| rates(graph, board, &buffers, interval_us)),
    })
}
