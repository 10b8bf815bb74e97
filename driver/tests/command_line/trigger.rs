//! A model as a part of a trigger: a rate, a state, fixed formats, other models beside it, and the firmware's block.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Shell, assert_recorded, assert_same_files};

const RATE: &str = "--event-period-ns 25 --plio-bits 128 --max-plios 16";
const STATES: &str = "--state next_before=before --state next_h=h --state next_c=c --state next_u=u";

impl Shell {
    fn rtlsim_gives_the_rows_of_hostsim(&self, project: &str, variables: &str) -> String {
        let said = self.ok(&format!("make -s -C {project} rtlsim INPUT=$PWD/rows.csv {variables}"));
        self.ok(&format!("cmp {project}/rtlsim_output/output.csv {project}/hostsim_output/output.csv"));
        said
    }
}

#[test]
fn ports_take_turns_and_every_tool_follows_them() {
    let shell = Shell::new();
    let manifest = shell.json(0, &format!("gaia_ml compile $DATA/jet_mlp.onnx -o out {RATE} --verify --json"));
    let groups = manifest["aie_program"]["port_groups"].as_u64().unwrap();
    let turns = manifest["input_data"]["partitions"].as_array().unwrap().iter().map(|it| it["group"].as_u64().unwrap());
    assert!(groups > 1 && turns.dedup().eq(0..groups));
    let latency = &manifest["program_latency"];
    let (best, worst) = (latency["best_case_us"].as_f64(), latency["worst_case_us"].as_f64());
    assert!(latency["by_event_us"].as_array().unwrap().iter().all(|it| best < it.as_f64() && it.as_f64() < worst));
    assert!(shell.ok("cat out/report.html").contains("Every event"));
    shell.ok("gaia_ml simulate out && make -s -C out hostsim LOCKSTEP=1 INPUT=$DATA/jet_mlp_input.csv");
    assert_recorded(&shell.ok("cat out/hostsim_output/output.csv"), "jet_mlp");
    let replayed = format!("gaia_ml compile $DATA/jet_mlp.onnx -o again {RATE} --layer-config out/layer_config.json");
    assert_eq!(shell.json(0, &format!("{replayed} --json"))["program_latency"], *latency);
}

#[test]
fn a_state_turns_single_steps_into_the_whole_sequence() {
    let shell = Shell::new();
    let step = format!("$DATA/sequences/stream_step.onnx {STATES}");
    shell.ok("head -1 $DATA/sequences/stream_whole_input.csv | tr , '\\n' | paste -d, - - - > rows.csv");
    let numbers = |text: &str| -> Vec<f32> { text.trim().split([',', '\n']).map(|it| it.parse().unwrap()).collect() };
    let expected = numbers(&shell.ok("head -1 $DATA/sequences/stream_whole_output.csv"));
    let emulate = "&& make -s -C out hostsim INPUT=$PWD/rows.csv >&2 && cat out/hostsim_output/output.csv";
    for (command, tolerance) in [
        (format!("gaia_ml run {step} --data-file rows.csv"), 1e-4),
        (format!("gaia_ml compile {step} -o out --force --verify >&2 {emulate}"), 1e-4),
        (format!("gaia_ml compile {step} -o out --force --event-period-ns 2000 >&2 {emulate}"), 1e-4),
        (format!("gaia_ml compile {step} -o out --force --quantize int16 --data-file rows.csv >&2 {emulate}"), 2e-3),
    ] {
        let found = numbers(&shell.ok(&command));
        assert!(
            found.iter().zip_eq(&expected).all(|(found, expected)| (found - expected).abs() < tolerance),
            "{command}"
        );
    }
}

/// Compiles two trainings of one network, into `first` and `second`.
fn compile_two_trainings(shell: &Shell) -> [Value; 2] {
    shell.repeat_rows("tiny_mlp", 64);
    [("tiny_mlp", "first"), ("cases/retrained_mlp", "second")].map(|(model, project)| {
        let formats = "--port-format x=int16:12,11,12 --port-format gemm2_0=int16:8 --quantize int16";
        let flags = format!("{RATE} {formats} --data-file rows.csv --rtl --verify --json");
        shell.json(0, &format!("gaia_ml compile $DATA/{model}.onnx -o {project} {flags}"))
    })
}

#[test]
fn a_retrained_model_keeps_its_wire() {
    let shell = Shell::new();
    let [first, second] = compile_two_trainings(&shell);
    for side in ["input_data", "output_data"] {
        assert_eq!(first[side]["partitions"], second[side]["partitions"]);
    }
    assert_eq!(shell.ok("cat first/hostsim/ports.txt"), shell.ok("cat second/hostsim/ports.txt"));
    assert_eq!(first["output_data"]["partitions"][0]["fractional_bits"], json!(8));
    let coarse = "gaia_ml compile $DATA/tiny_mlp.onnx -o out --data-file rows.csv --quantize int16 --max-error 0.01";
    shell.ok(coarse);
    shell.refuses(&format!("{coarse} --force --port-format x=int8:0"), "--max-error");
}

#[test]
fn two_projects_run_as_one_graph() {
    let shell = Shell::new();
    shell.ok(&format!("gaia_ml compile $DATA/jet_mlp.onnx -o jet --name jet --region 6:25 {RATE}"));
    shell.ok("gaia_ml compile $DATA/two_heads.onnx -o heads --name heads --region 26:30");
    let before = shell.tree("jet");
    let both = shell.json(0, "command gaia_ml combine jet heads -o both >&2 && cat both/manifest.json");
    assert_same_files(&shell.tree("jet"), &before);
    for (name, columns) in [("jet", 6..=25), ("heads", 26..=30)] {
        let tiles = both["models"][name]["graph"]["placement"].as_object().unwrap();
        assert!(
            tiles
                .iter()
                .all(|(kernel, tile)| kernel.starts_with(name) && columns.contains(&tile["col"].as_u64().unwrap()))
        );
    }
    shell.ok("make -s -C both hostsim && paste -d, $DATA/{jet_mlp,two_heads}_input.csv > rows.csv");
    shell.ok("make -s -C both hostsim INPUT=$PWD/rows.csv");
    assert_recorded(&shell.ok("cut -d, -f-5 both/hostsim_output/output.csv"), "jet_mlp");
    assert_recorded(&shell.ok("cut -d, -f6- both/hostsim_output/output.csv"), "two_heads");

    shell.refuses("command gaia_ml combine jet jet -o twice", "has no name of its own");
    shell.ok(&format!("gaia_ml compile $DATA/jet_mlp.onnx -o twin --name twin --region 6:25 {RATE}"));
    shell.refuses("command gaia_ml combine jet twin -o crowded", "two projects have a kernel on tile");
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o other --name other --target xcvc1902");
    shell.refuses("command gaia_ml combine jet other -o apart", "for different devices");
}

#[test]
#[ignore = "needs Icarus Verilog, Verilator and yosys"]
fn the_block_gives_each_result_on_its_clock() {
    let shell = Shell::new();
    for (model, flags, simulator) in [
        ("jet_mlp", format!("{RATE} --quantize int8 --data-file rows.csv --plio-frequency-mhz 320"), "iverilog"),
        ("two_heads", "--event-period-ns 25 --max-plios 16 --name two_heads".into(), "verilator"),
        ("bench/bdt_8x5", RATE.into(), "iverilog"),
    ] {
        shell.repeat_rows(model, 1000);
        let manifest =
            shell.json(0, &format!("rm -rf out; gaia_ml compile $DATA/{model}.onnx -o out {flags} --rtl --json"));
        let (module, latency) = (manifest["rtl"]["module"].as_str().unwrap(), &manifest["rtl"]["latency_clocks"]);
        let said = shell.rtlsim_gives_the_rows_of_hostsim("out", &format!("RTLSIM={simulator}"));
        assert!(said.contains(&format!("1000 results, each {latency} clocks after")), "{said}");
        let least = manifest["rtl"]["least_latency_clocks"].as_u64().unwrap();
        shell.rtlsim_gives_the_rows_of_hostsim("out", &format!("LATENCY={least} SEED=7"));
        let short = shell.exits(2, &format!("make -s -C out rtlsim INPUT=$PWD/rows.csv LATENCY={}", least * 3 / 4));
        assert!((short.stdout + &short.stderr).contains("(late 1, overflow 0)"));
        shell.ok(&format!("verilator --lint-only -Wall --top-module {module} out/rtl/*.sv"));
        shell.ok(&format!("yosys -q -p 'read_verilog -sv out/rtl/*.sv; synth -top {module}; check -assert'"));
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn one_block_serves_two_trainings() {
    let shell = Shell::new();
    let latency = compile_two_trainings(&shell).map(|it| it["rtl"]["latency_clocks"].as_u64()).into_iter().max();
    let variables = format!("RTLSIM=iverilog RTL=../first/rtl LATENCY={}", latency.flatten().unwrap());
    for project in ["first", "second"] {
        shell.rtlsim_gives_the_rows_of_hostsim(project, &variables);
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn faults_and_resets_never_shift_a_later_result() {
    let shell = Shell::new();
    fs::write(shell.path("faults.sv"), include_str!("faults.sv")).unwrap();
    fs::write(shell.path("one.json"), r#"{"graph": {"groups": 1}}"#).unwrap();
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o out --event-period-ns 25.6 --plio-bits 128 --layer-config one.json --rtl");
    let said = shell.ok("iverilog -g2012 -s faults -o faults faults.sv out/rtl/*.sv && vvp -n faults");
    let expected = [
        "steady: 10 results, 0 missing, late 0, overflow 0, error 0",
        "late: 9 results, 1 missing, late 1, overflow 0, error 1",
        "reset: 12 results, 0 missing, late 0, overflow 0, error 0",
        "overflow: 9 results, 1 missing, late 0, overflow 1, error 1",
    ];
    assert_eq!(said.lines().take(4).collect_vec(), expected);
}
