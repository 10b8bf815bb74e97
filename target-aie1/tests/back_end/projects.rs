//! What a project holds, and that it runs.

use gaia_dialects::ir::Module;
use gaia_target_aie1::device::Device;
use gaia_target_aie1::{Platform, TestVectors, describe, emit};
use itertools::Itertools;
use serde_json::json;

use super::graphs::{LINK, STREAM, adder, chain, parsed};
use super::harness::{assert_same, emulate, interpret, lowered, project, registry};

#[test]
fn a_cascade_of_200_kernels_snakes_through_the_array() {
    let platform = Platform { device: Device::named("xcvc1902").unwrap(), ..Platform::default() };
    let project = project(&lowered(&chain(&["step"; 200], LINK, "1.0"), platform), &[]);
    assert_eq!(emulate(&project, None, ""), [[200.0; 8]]);
    assert_eq!(project.manifest.json()["aie_program"]["kernel_count"], 200);
}

#[test]
fn names_stay_text_and_every_float_survives() {
    let long = "n".repeat(300);
    let names = ["a/b", "a.b", r"x\0A#error no\0D*/ \\", "int", "", "??/", "\u{202e}é{{model}}", &long];
    let floats = "[0x7FC00000, 0x7F800000, 0xFF800000, 1.0e-37, 3.0e+37, 0.1, 16777216.0, -1.2345678e-7]";
    let module = chain(&names, STREAM, floats);
    let project = project(&lowered(&module, Platform::default()), &[]);
    assert_same(&emulate(&project, None, "-Wall -Werror"), &interpret(&module, &[vec![0.0; 8]]), "the constants");
    assert_eq!(project.files.keys().filter(|path| path.starts_with("kernels/")).count(), 2 * names.len());
    assert!(project.files.keys().all(|path| path.len() < 70 && path.is_ascii()));
    assert!(project.files["README.md"].starts_with("# AI Engine project for `m___error _`\n"));
}

/// Two events an iteration, a tensor sliced over two PLIOs, padding, and inputs that nothing reads.
fn sliced() -> Module {
    let input = |name, tensor, slice| {
        format!(
            r#"{name} = "kernel.input"({tensor}) {{{slice}, wire = 8, events = 2}} : (tensor<2x9xf32>) -> {STREAM}"#
        )
    };
    parsed(&format!(
        r#"func.func @main(%w: tensor<2x9xf32>, %x: tensor<2x9xf32>, %z: tensor<2x9xf32>) -> tensor<2x9xf32>
            attributes {{gaia.events = 2}} {{
          {} {} {} {} {}
          %y = "kernel.output"(%c, %d) {{shape = [2, 9], events = 2,
            ports = [{{offset = 0, count = 6, wire = 8}}, {{offset = 6, count = 3, wire = 8}}]}}
            : ({STREAM}, {STREAM}) -> tensor<2x9xf32>
          return %y : tensor<2x9xf32>
        }}"#,
        input("%a", "%x", "offset = 0, count = 6"),
        input("%b", "%x", "offset = 6, count = 3"),
        input("%unread", "%z", "offset = 0, count = 8"),
        adder("low", ("%a", STREAM), ("%c", STREAM), 2, "100.0"),
        adder("high", ("%b", STREAM), ("%d", STREAM), 2, "200.0"),
    ))
}

fn counting_rows(events: usize) -> Vec<Vec<f32>> {
    (0..events).map(|event| (0..27).map(|column| (30 * event + column) as f32).collect()).collect()
}

#[test]
fn test_vectors_and_new_rows_are_dealt_to_their_plios() {
    let (module, rows) = (sliced(), counting_rows(3));
    let expected = interpret(&module, &rows);
    assert_eq!(expected[0], [109.0, 110.0, 111.0, 112.0, 113.0, 114.0, 215.0, 216.0, 217.0]);
    let wide = project(&lowered(&module, Platform { plio_bits: 128, ..Platform::default() }), &rows);
    assert_eq!(emulate(&wide, None, "")[..3], expected);
    assert_eq!(emulate(&project(&lowered(&module, Platform::default()), &[]), Some(&rows), ""), expected);
}

#[test]
fn plio_files_have_a_beat_a_line() {
    let module = lowered(&sliced(), Platform { plio_bits: 64, ..Platform::default() });
    let project = project(&module, &counting_rows(1));
    let lines = |path: &str| project.files[&format!("testVectors/{path}")].lines().collect_vec();
    assert_eq!(lines("input_1.txt"), [&["1.5e1 1.6e1", "1.7e1 0e0"][..], &["0e0 0e0"; 6]].concat());
    let beats = ["DATA,1.5e1,1.6e1,0,-1", "DATA,1.7e1,0e0,0,-1", "DATA,0e0,0e0,0,-1", "DATA,0e0,0e0,1,-1"];
    assert_eq!(lines("input_1_axi.csv")[..5], [&["CMD,D,D,TLAST,TKEEP"][..], &beats].concat());
    assert_eq!(lines("golden_output_1.csv"), [&["2.15e2", "2.16e2", "2.17e2"][..], &["0e0"; 5]].concat());
    assert!(lines("output_1.csv").is_empty());
    let partition = &project.manifest.json()["input_data"]["partitions"][1];
    let keys = ["tensor", "offset", "row_offset", "logical_width", "physical_width"];
    assert_eq!(keys.map(|key| partition[key].clone()), [1, 6, 15, 3, 8].map(|number| json!(number)));
    assert_eq!(project.manifest.json()["input_data"]["event_count"], 1);
}

#[test]
fn vectors_of_the_wrong_shape_are_refused() {
    let module = lowered(&sliced(), Platform::default());
    let refusal = |inputs, golden| emit(&module, &registry(), &TestVectors { inputs, golden }).unwrap_err().message();
    assert!(refusal(vec![vec![0.0; 5]], vec![vec![0.0; 9]]).contains("an event has 27 values"));
    assert!(refusal(counting_rows(2), vec![vec![0.0; 9]]).contains("a row of 9 values for each event"));
}

#[test]
fn the_same_module_gives_the_same_bytes() {
    let emitted = || project(&lowered(&chain(&["a"; 9], STREAM, "2.0"), Platform::default()), &[]);
    let (first, second) = (emitted(), emitted());
    assert_eq!((first.files, first.manifest.json()), (second.files, second.manifest.json()));
}

#[test]
fn an_earlier_stage_is_described_as_far_as_it_is_known() {
    let module = sliced();
    assert!(describe(&module).unwrap().json().get("aie_program").is_none());
    let placed = describe(&lowered(&module, Platform::default())).unwrap().json();
    assert_eq!(placed["constraints"]["fits"], true);
    assert_eq!(placed["latency_estimates"]["io_latency"]["input_us"], 8.0 / 312.5);
    assert_eq!(placed["program_latency"]["label"], "modelled");
    assert!(placed["program_latency"]["met_target"].is_null());
    assert_eq!(placed["graph"]["connections"][0]["source"], "model_input_0");
}
