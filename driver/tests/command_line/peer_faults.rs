//! Each fault that was seen in gaia-ml, as a test that GAIA does not have it.
//!
//! These are tested elsewhere: `--force` and a failed compilation in `nothing_lost.rs`; CSV files with a header, a byte
//! order mark, semicolons or a trailing comma in `csv.rs`.

use serde_json::Value;

use super::feedback::assert_near;
use super::{Shell, assert_recorded};

fn with_data(model: &str) -> String {
    format!("$DATA/{model}.onnx --data-file $DATA/{model}_input.csv")
}

fn values(text: &str) -> Vec<f64> {
    text.split([',', '\n']).filter(|cell| !cell.is_empty()).map(|cell| cell.parse().unwrap()).collect()
}

impl Shell {
    /// The rows that the placed graph computes.
    fn rows(&self, model: &str, flags: &str) -> String {
        self.ok(&format!("gaia_ml run {} --stage aie1 --max-tiles 4 {flags}", with_data(model)))
    }

    fn manifest(&self, model: &str, flags: &str) -> Value {
        self.json(0, &format!("gaia_ml compile {} -o out --force --json {flags}", with_data(model)))
    }

    /// The relative RMS error of the quantised graph against ONNX Runtime's floats.
    fn error(&self, model: &str, dtype: &str) -> f64 {
        let got = values(&self.rows(model, &format!("--quantize {dtype}")));
        let want = values(&self.ok(&format!("cat $DATA/{model}_output.csv")));
        assert_eq!(got.len(), want.len());
        let squares: f64 = got.iter().zip(&want).map(|(got, want)| (got - want).powi(2)).sum();
        (squares / want.iter().map(|want| want * want).sum::<f64>()).sqrt()
    }
}

#[test]
fn small_weights_survive_int16() {
    assert!(Shell::new().error("faults/small_weights", "int16") < 1e-3);
}

#[test]
fn an_integer_sigmoid_is_no_step_and_an_integer_softmax_is_not_one_hot() {
    let shell = Shell::new();
    assert!(shell.error("faults/conv_sigmoid", "int16") < 1e-3);
    assert!(shell.error("faults/conv_softmax", "int8") < 0.03);
}

#[test]
fn int8_outputs_hardly_clip_and_the_share_is_reported() {
    let shell = Shell::new();
    let report = shell.json(
        0,
        &format!(
            "gaia_ml inspect {} --stage math --json --quantize int8",
            with_data("faults/conv_7x7").replace("--data-file", "--calibration-data")
        ),
    );
    let layers = report["accuracy"]["layers"].as_array().unwrap();
    assert!(!layers.is_empty() && layers.iter().all(|layer| layer["clipped_share"].as_f64().unwrap() < 0.01));
    assert!(shell.error("faults/conv_7x7", "int8") < 0.03);
}

#[test]
fn a_nan_weight_is_valid_code_and_a_nan_input_is_no_integer() {
    let shell = Shell::new();
    assert_eq!(shell.manifest("faults/nan_weight", "--max-tiles 1 --verify")["verification"]["passed"], true);
    assert!(shell.ok("cat out/hostsim_output/output.csv").lines().all(|row| row.to_lowercase().starts_with("nan,")));
    let calibrated = "--quantize int16 --calibration-data $DATA/tiny_mlp_input.csv";
    let compile =
        format!("echo 1,nan,1 > nan.csv; gaia_ml compile $DATA/tiny_mlp.onnx -o new --data-file nan.csv {calibrated}");
    shell.refuses(&compile, "NaN");
}

#[test]
fn profile_refuses_7_wrong_values_of_30_and_counts_two_int16_samples_in_a_row() {
    let shell = Shell::new();
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o out --simulation-events 15 --max-tiles 1");
    shell.simulate("out", "WRONG=7");
    shell.refuses("gaia_ml profile out", "7 of 30 values are wrong");
    assert_eq!(shell.manifest("tiny_mlp", "--quantize int8 --max-tiles 1")["output_data"]["dtype"], "int16");
    shell.simulate("out", "PER_BEAT=2");
    assert_near(&shell.json(0, "gaia_ml profile out --json")["observation"]["measured_steady_state_ii_us"], 0.1);
    // One step is wrong too.
    shell.ok("cd out/aiesimulator_output/testVectors && IFS=, read -r a b c < <(sed -n 2p output.csv) && sed -i \"2s/.*/$a,$((b + 1)),$c/\" output.csv");
    shell.refuses("gaia_ml profile out", "1 of 8 values are wrong");
}

#[test]
fn alpha_beta_auto_pad_and_the_axis_of_softmax_count() {
    let (shell, model) = (Shell::new(), "faults/ignored_attributes");
    assert_recorded(&shell.rows(model, ""), model);
    assert!(shell.manifest(model, "--max-tiles 4")["program_latency"]["first_output_us"].as_f64().unwrap() > 0.0);
}

#[test]
fn heads_on_one_input_and_names_that_look_alike_stay_apart() {
    let (shell, model) = (Shell::new(), "faults/heads_on_one_input");
    assert_recorded(&shell.rows(model, ""), model);
    let manifest = shell.manifest(model, "--max-tiles 2");
    assert_eq!(manifest["output_data"]["files"].as_array().unwrap().len(), 2);
    // These layers are in series, so no rule can make them one.
    shell.ok(r#"echo '{"layers": {"a.b": {"fusion": "none"}}}' > apart.json"#);
    let manifest = shell.manifest("hostile_names", "--layer-config apart.json --schedule-objective compact");
    assert!(manifest["aie_program"]["kernel_count"].as_u64().unwrap() > 1);
    assert_eq!(manifest["aie_program"]["kernel_count"], shell.tree("out/weights").len());
}

#[test]
fn a_newline_in_a_tensors_name_and_a_long_node_name_are_harmless() {
    let (shell, model) = (Shell::new(), "faults/newline_before_flatten");
    assert_recorded(&shell.rows(model, ""), model);
    shell.manifest(model, "");
    shell.exits(1, "grep -r '^#error INJECTED' out");
}

#[test]
fn each_port_of_a_split_last_layer_has_its_golden_values() {
    let (shell, model) = (Shell::new(), "faults/batch_of_four");
    shell.ok(r#"echo '{"graph": {"output_slices": [32]}}' > ports.json"#);
    shell.manifest(model, "--multi-tile output_split --layer-config ports.json");
    let ports = [0, 1].map(|port| values(&shell.ok(&format!("cat out/testVectors/golden_output_{port}.csv"))));
    let rows =
        ports[0].chunks(32).zip(ports[1].chunks(32)).map(|(left, right)| itertools::join([left, right].concat(), ","));
    assert_recorded(&itertools::join(rows, "\n"), model);
}

#[test]
fn inspect_and_compile_agree_and_a_target_splits_the_mlp() {
    let shell = Shell::new();
    for flag in ["--target-latency-us 0.5", "--required-ii-us 0.5"] {
        let manifest = shell.manifest("jet_mlp", flag);
        let inspected = shell.json(0, &format!("gaia_ml inspect $DATA/jet_mlp.onnx --json {flag}"));
        assert_eq!(inspected["program_latency"], manifest["program_latency"]);
        assert!(manifest["program_latency"]["steady_state_ii_us"].as_f64().unwrap() <= 0.5);
        assert!(manifest["aie_program"]["kernel_count"].as_u64().unwrap() > 1);
    }
}

#[test]
fn a_forced_choice_is_carried_out_or_refused() {
    let shell = Shell::new();
    let compile = "gaia_ml compile $DATA/jet_mlp.onnx -o out";
    shell.refuses(&format!("{compile} --schedule-implementation conv2d_line_buffer"), "serves no layer");
    shell.refuses(&format!("{compile} --tile-output 0"), "must be at least 1");
    let manifest = shell.manifest("jet_mlp", "--multi-tile reduction_split");
    assert!(manifest["schedule"]["layer_config"]["layers"]["fc2"]["tile_input"].as_u64().unwrap() < 64);
}

#[test]
fn what_is_said_to_fit_compiles() {
    let shell = Shell::new();
    let inspect = "gaia_ml inspect --stage constraints --json";
    assert_eq!(
        shell.json(0, &format!("{inspect} $DATA/faults/keras_tail.onnx --max-tiles 2"))["constraints"]["fits"],
        true
    );
    shell.manifest("faults/keras_tail", "--max-tiles 2");
    assert_eq!(shell.json(2, &format!("{inspect} $DATA/cases/custom_op.onnx"))["error"]["code"], "GAIA-UNSUPPORTED-OP");
    shell.refuses("gaia_ml compile $DATA/cases/dense_784_256.onnx -o new --memory-limit-bytes 1000000", "32768");
}

#[test]
fn more_events_than_rows_are_an_error() {
    let command = format!("gaia_ml compile {} -o out --simulation-events 100", with_data("tiny_mlp"));
    Shell::new().refuses(&command, "--simulation-events is 100");
}

#[test]
fn a_file_that_is_no_model_is_diagnosed() {
    let shell = Shell::new();
    shell.ok(": > empty.onnx; head -c 200 $DATA/jet_mlp.onnx > cut.onnx; echo 'graph { }' > text.onnx");
    for (file, command) in itertools::iproduct!(["empty", "cut", "text"], ["inspect", "compile -o out"]) {
        shell.refuses(&format!("gaia_ml {command} {file}.onnx"), &format!("{file}.onnx: "));
    }
}

#[test]
fn keras_tails_pooling_tanh_batch_norm_and_batches_compile() {
    let shell = Shell::new();
    for model in ["faults/keras_tail", "cnn_nhwc", "faults/batch_of_four"] {
        assert_recorded(&shell.rows(model, ""), model);
    }
}

#[test]
fn trees_have_every_mode_transform_and_width() {
    let shell = Shell::new();
    // The first has BRANCH_LT and missing values that go either way, and the second LOGISTIC.
    for model in ["forests/every_mode", "forests/boosted_binary"] {
        assert_recorded(&shell.rows(model, ""), model);
    }
    shell.ok("gaia_ml inspect $DATA/forests/every_mode.onnx --stage math");
    assert_recorded(&shell.rows("faults/forty_features", ""), "faults/forty_features");
    assert!(shell.error("faults/forty_features", "int16") < 1e-3);
}

fn assert_fits(model: &str) {
    let inspect = format!("command gaia_ml inspect $DATA/cases/{model}.onnx --json --search-effort 0");
    assert_eq!(Shell::new().json(0, &inspect)["constraints"]["fits"], true, "{model}");
}

#[test]
fn a_long_reduction_is_spread_over_tiles() {
    assert_fits("dense_16384_1");
}

#[test]
#[ignore = "slow in a debug build"]
fn large_layers_are_spread_over_tiles() {
    ["dense_784_256", "dense_1024_1024", "conv_128"].into_iter().for_each(assert_fits);
}
