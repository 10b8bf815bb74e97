//! Laws of the graph simulation and of FIFO sizing, on random graphs whose paths split and rejoin.

use gaia_dialects::ir::Module;
use gaia_target_aie1::aie1::{FIFO_DEPTHS, Graph, set_reader_attr};
use gaia_target_aie1::timing::{Party, Timing, analyse};
use gaia_target_aie1::{Platform, place};
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::harness::module;

const STREAM: &str = "!aie1.stream<f32>";
const VECTOR: &str = "vector<8xf32>";

fn repeat(count: usize, body: &str) -> String {
    format!(
        "\"aie1.for\"() ({{ ^bb0(%i{}: index): {body} \"aie1.yield\"() : () -> () }}) {{count = {count}}} : () -> ()\n",
        body.len()
    )
}

fn read(port: usize) -> String {
    format!("%v{port} = \"aie1.read_v\"(%in{port}) {{lanes = 4}} : ({STREAM}) -> {VECTOR}\n")
}

fn write(value: &str) -> String {
    format!("\"aie1.write_v\"(%{value}, %out) {{lanes = 4}} : ({VECTOR}, {STREAM}) -> ()\n")
}

/// A kernel that streams its inputs through, or takes them all in, works, and then sends.
fn kernel(random: &mut ChaCha8Rng, index: usize, inputs: &[usize], reads: usize) -> String {
    let ports = 0..inputs.len();
    let body = if random.random_bool(0.5) {
        repeat(reads, &(ports.clone().map(read).join("") + &write("v0")))
    } else {
        let work = format!("%w = \"aie1.fpneg\"(%zero) : ({VECTOR}) -> {VECTOR}\n");
        let work = repeat(random.random_range(1..32 * reads), &work);
        ports.clone().map(|port| repeat(reads, &read(port))).join("") + &work + &repeat(reads, &write("zero"))
    };
    format!(
        "%s{index} = \"aie1.kernel\"({}) ({{ ^bb0({}%out: {STREAM}): %zero = \"aie1.zeros\"() : () -> {VECTOR}
         {body} \"aie1.yield\"() : () -> () }}) {{name = \"k{index}\"}} : ({}) -> {STREAM}\n",
        inputs.iter().map(|input| format!("%s{input}")).join(", "),
        ports.clone().map(|port| format!("%in{port}: {STREAM}, ")).join(""),
        ports.map(|_| STREAM).join(", "),
    )
}

/// Placed, and the words of an event.
fn random_graph(seed: u64) -> (Module, usize) {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let (kernels, words) = (random.random_range(1..8), 4 * random.random_range(1..40));
    let tensor = format!("tensor<{words}xf32>");
    let port = format!("count = {words}, offset = 0, wire = {words}");
    let mut text = format!(
        "func.func @model(%x: {tensor}) -> {tensor} {{ %s0 = \"aie1.input\"(%x) {{{port}}} : ({tensor}) -> {STREAM}\n"
    );
    for index in 1..=kernels {
        let mut inputs: Vec<_> = [index - 1, random.random_range(0..index)].into_iter().unique().collect();
        inputs.shuffle(random);
        text += &kernel(random, index, &inputs, words / 4);
    }
    text += &format!(
        "%y = \"aie1.output\"(%s{kernels}) {{ports = [{{{port}}}], shape = [{words}]}} : ({STREAM}) -> {tensor} return %y : {tensor} }}"
    );
    let mut module = module(&text);
    place(&mut module, Platform::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    (module, words)
}

fn with_depths(module: &Module, depth: usize) -> gaia_dialects::Result<Timing> {
    let nets = Graph::new(module)?.nets;
    let depths: Vec<_> = nets.iter().flat_map(|net| &net.readers).map(|&reader| (reader, depth)).collect();
    let mut module = module.clone();
    set_reader_attr(&mut module, FIFO_DEPTHS, &depths)?;
    analyse(&module)
}

#[test]
fn sized_fifos_keep_the_speed_of_deep_ones() {
    let mut deadlocks = 0;
    for seed in 0..60 {
        let (module, _) = random_graph(seed);
        let (sized, deep) = (analyse(&module).unwrap(), with_depths(&module, 4096).unwrap());
        assert!(sized.interval <= 1.01 * deep.interval, "seed {seed}: {} against {}", sized.interval, deep.interval);
        assert!(sized.first_output <= 1.01 * deep.first_output, "seed {seed}");
        deadlocks += usize::from(with_depths(&module, 0).is_err_and(|error| error.message().contains("deadlocks")));
    }
    assert!(deadlocks >= 10, "only {deadlocks} graphs need a FIFO");
}

#[test]
fn the_interval_is_the_pace_of_a_long_run() {
    let mut coupled = 0;
    for seed in 0..60 {
        let (module, words) = random_graph(seed);
        // Shallow FIFOs make kernels wait for each other.
        for timing in [analyse(&module), with_depths(&module, words)].into_iter().flatten() {
            let pace = (timing.burst(32).unwrap() - timing.burst(20).unwrap()) / 12.0;
            assert!(
                (pace..=1.02 * pace).contains(&(timing.interval + 1e-6)),
                "seed {seed}: {} against {pace}",
                timing.interval
            );
            assert!(timing.interval >= 4.0 * words as f64 && timing.first_output > 4.0 * words as f64 + 50.0);
            assert!(timing.kernels.iter().all(|kernel| kernel.stalled >= 0.0));
            assert_eq!(timing.burst(1).unwrap(), timing.first_output);
            coupled += usize::from(timing.bottleneck.contains("each other"));
        }
    }
    assert!(coupled >= 5, "only {coupled} graphs are slower than their slowest kernel");
}

#[test]
fn the_trace_adds_up_to_the_figures() {
    let mut blocked = 0;
    for seed in 0..60 {
        let timing = analyse(&random_graph(seed).0).unwrap();
        let (tracks, close) = (timing.trace().unwrap(), |a: f64, b: f64| (a - b).abs() < 1e-6);
        for (index, (kernel, track)) in timing.kernels.iter().zip(&tracks).enumerate() {
            let waited: f64 = track.waits.iter().map(|wait| wait.to - wait.from).sum();
            assert!(track.party == Party::Kernel(index) && close(track.end - track.start - waited, kernel.busy));
            assert!(track.waits.iter().tuple_windows().all(|(a, b)| a.to <= b.from), "seed {seed}");
            assert!(track.waits[0].for_data && track.waits[0].to > 0.0, "seed {seed}: it read before the input began");
        }
        // A track ends once the last word has had its four cycles on the wire.
        let output = tracks.iter().find(|track| track.party == Party::Output).unwrap();
        assert!(close(output.end - 4.0, timing.first_output), "seed {seed}");
        let marked = tracks.iter().filter(|track| track.is_bottleneck()).map(|track| &track.label).collect_vec();
        assert!(marked.contains(&&timing.bottleneck) != timing.bottleneck.contains("each other"), "seed {seed}");
        blocked += usize::from(tracks.iter().flat_map(|track| &track.waits).any(|wait| !wait.for_data));
    }
    assert!(blocked >= 5, "a writer waits in only {blocked} graphs");
}
