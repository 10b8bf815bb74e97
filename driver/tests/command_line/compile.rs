use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Shell, assert_recorded, assert_same_files};

const STAGES: [&str; 10] =
    ["raw", "algebra", "canonicalize", "math", "layout", "loop", "schedule", "kernel", "constraints", "aie1"];

#[test]
fn every_stage_computes_what_onnx_runtime_recorded() {
    let shell = Shell::new();
    for (model, stage) in itertools::iproduct!(["tiny_mlp", "two_heads"], STAGES) {
        let rows = shell.ok(&format!(
            "gaia_ml run $DATA/{model}.onnx --data-file $DATA/{model}_input.csv --stage {stage} --max-tiles 2"
        ));
        assert_recorded(&rows, model);
    }
}

#[test]
fn verify_passes_on_true_code_and_fails_on_any_other() {
    let shell = Shell::new();
    let compile = "gaia_ml compile $DATA/two_heads.onnx -o out --data-file $DATA/two_heads_input.csv --verify --force";
    assert!(shell.ok(&format!("INPUT=elsewhere.csv {compile}")).contains("Verification passed on 4 events"));
    assert_recorded(&shell.ok("cat out/hostsim_output/output.csv"), "two_heads");
    shell.ok("grep -q 'Verification passed' out/report.html && grep -q 'Verification passed' out/compile.log");

    // A `make` that spoils one result stands for a fault in the generated code.
    let spoiler = "#!/bin/sh\n$REAL_MAKE \"$@\" && sed -i '2s/^[^,]*/0.999/' hostsim_output/output.csv\n";
    fs::write(shell.path("make"), spoiler).unwrap();
    let spoiled = format!("chmod +x make && REAL_MAKE=$(command -v make) PATH=$PWD:$PATH {compile} --json");
    let verdict = &shell.json(1, &spoiled)["verification"];
    assert_eq!(verdict["passed"], false);
    assert!(verdict["message"].as_str().unwrap().starts_with("output 1 of event 2 is 0.999,"), "{verdict}");
    shell.ok("grep -q 'output 1 of event 2 is 0.999' out/report.html");

    let unbuilt = shell.exits(1, &format!("HOSTSIM_CXX=false {compile}")).stdout;
    assert!(unbuilt.contains("Verification FAILED") && unbuilt.contains("make hostsim failed"), "{unbuilt}");
    assert!(shell.exits(2, &format!("PATH=$BIN {compile}")).stderr.contains("needs make and g++"));
}

#[test]
fn the_events_that_fill_a_round_of_replicas_give_no_rows() {
    let shell = Shell::new();
    let compile = "gaia_ml compile $DATA/two_heads.onnx -o out --latency-metric interval --simulation-events 1";
    let report = shell.json(0, &format!("{compile} --verify --json"));
    assert!(report["aie_program"]["events_per_iteration"].as_u64().unwrap() > 1);
    assert_eq!(shell.ok("cat out/hostsim_output/output.csv").lines().count(), 1);
}

#[test]
fn hostile_names_stay_inert() {
    let shell = Shell::new();
    let report = shell.json(0, "gaia_ml compile $DATA/hostile_names.onnx -o out --json");
    assert!(report["model_name"].as_str().unwrap().contains("\n#error"));
    for (path, bytes) in shell.tree("out") {
        let plain = |c: char| c.is_ascii_alphanumeric() || "/_.".contains(c);
        assert!(path.to_str().unwrap().chars().all(plain) && path.as_os_str().len() < 100, "{}", path.display());
        assert!(!String::from_utf8(bytes).unwrap().contains("\n#error INJECTED"), "{}", path.display());
    }
    shell.ok("make -C out hostsim INPUT=$DATA/hostile_names_input.csv");
    assert_recorded(&shell.ok("cat out/hostsim_output/output.csv"), "hostile_names");
}

#[test]
fn three_tools_give_the_same_sources_as_compile() {
    for (model, flag, option) in
        [("jet_mlp", "--max-tiles 2", "max-tiles=2"), ("two_heads", "--plio-bits 64", "plio-bits=64")]
    {
        let shell = Shell::new();
        shell.ok(&format!("gaia_ml compile $DATA/{model}.onnx -o one {flag}"));
        shell.ok(&format!(
            "gaia-translate --import-onnx $DATA/{model}.onnx \
             | gaia-opt --gaia-aie1-pipeline='{option} search-effort=0.02' \
             | gaia-translate --emit-adf -o three"
        ));
        for folder in ["graph", "kernels", "weights"] {
            assert_same_files(&shell.tree(&format!("three/{folder}")), &shell.tree(&format!("one/{folder}")));
        }
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_wherever_it_lies() {
    let shell = Shell::new();
    shell.ok("cp $DATA/two_heads.onnx copy.onnx && gaia_ml compile copy.onnx -o a/b/first");
    shell.ok("gaia_ml compile $DATA/two_heads.onnx -o second");
    assert_same_files(&shell.tree("a/b/first"), &shell.tree("second"));
    // The manifest records the flag.
    shell.ok("gaia_ml compile $DATA/two_heads.onnx -o third --quantize float32 && rm {second,third}/{manifest.json,.generated.sha256}");
    assert_same_files(&shell.tree("second"), &shell.tree("third"));
}

#[test]
fn the_manifest_and_the_log_tell_what_was_written() {
    let shell = Shell::new();
    shell
        .ok("gaia_ml compile $DATA/two_heads.onnx -o out --input-data $DATA/two_heads_input.csv --simulation-events 3");
    let log = shell.ok("cat out/compile.log");
    assert!(log.contains("Tiles: ") && log.contains("Latency (modelled): first output "), "{log}");

    let manifest = shell.json(0, "cat out/manifest.json");
    let mut listed: Vec<_> =
        manifest["generated_files"].as_array().unwrap().iter().map(|name| Path::new(name.as_str().unwrap())).collect();
    listed.sort();
    assert!(shell.tree("out").keys().eq(listed));
    assert_eq!(manifest["input_data"]["event_count"], 3);
    for (key, file) in
        [("model", "$DATA/two_heads.onnx"), ("input_data", "$DATA/two_heads_input.csv"), ("weights", "out/weights/*")]
    {
        let hash = shell.ok(&format!("LC_ALL=C; cat {file} | sha256sum"));
        assert_eq!(manifest["provenance"][format!("{key}_sha256")], hash[..64]);
    }

    let inspected = shell.json(0, "gaia_ml inspect $DATA/two_heads.onnx --json");
    for key in ["aie_program", "constraints", "program_latency"] {
        assert!(manifest[key].is_object() && inspected[key] == manifest[key], "{key}");
    }
}

#[test]
fn inspect_reports_each_stage_and_no_later_one() {
    let shell = Shell::new();
    let report = shell.json(0, "gaia_ml inspect $DATA/two_heads.onnx --stage math --json");
    let expected = json!({
        "inputs": ["a", "b"],
        "input_shapes": [[null, 3], [null, 5]],
        "opsets": { "ai.onnx": 17 },
        "operation_counts": { "Add": 1, "Gemm": 4, "Sigmoid": 1, "Tanh": 1 },
        "initializer_count": 8,
        "tensor_count": 2 + 8 + 7,
        "parameter_count": (3 + 1) * 6 + (5 + 1) * 6 + (6 + 1) * 2 + (6 + 1) * 3,
        "branch_tensors": ["tanh3_0"],
        "merge_operations": ["add2"],
        "loop_graph": null,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&report[key], value, "{key}"));
    assert_eq!(report["optimized_math_graph"]["operation_counts"]["nn.tanh"], 1);
    assert_eq!(report["algebra_optimization"]["original_operation_count"], 4 * 2 + 3);
    for stage in STAGES {
        let text = shell.ok(&format!("gaia_ml inspect $DATA/tiny_mlp.onnx --stage {stage}"));
        assert!(text.contains(&format!("Stage {stage}:\nmodule ")), "{text}");
    }
}

#[test]
fn errors_are_json_on_request() {
    let shell = Shell::new();
    let error = &shell.json(2, "gaia_ml compile $DATA/cases/declared_custom_ops.onnx -o out --json")["error"];
    assert_eq!([&error["code"], &error["stage"]], ["GAIA-UNSUPPORTED-OP", "math"]);
    let nodes: Vec<_> = error["diagnostics"].as_array().unwrap().iter().map(|entry| &entry["operation_id"]).collect();
    assert_eq!(nodes, ["first", "second"]);
    assert_eq!(shell.json(2, "gaia_ml inspect absent.onnx --json")["error"]["code"], "GAIA-COMPILE-EXCEPTION");
    assert_eq!(shell.json(2, "gaia_ml compile --json")["error"]["stage"], "options");
    assert!(shell.tree(".").is_empty());
}

#[test]
fn the_manual_shows_a_kernel_as_it_is_emitted() {
    let (shell, manual) = (Shell::new(), include_str!("../../../docs/project.md"));
    let block = |language: &str| manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    fs::write(shell.path("plan.json"), block("json")).unwrap();
    shell.ok("command gaia_ml compile $DATA/jet_mlp.onnx --layer-config plan.json --max-tiles 3 -o jet");
    assert_eq!(shell.ok("cat jet/kernels/k1_fc4.cpp"), block("cpp"));
}

#[test]
fn a_finalist_is_priced_as_it_is_modelled_and_twice_the_tiles_are_no_slower() {
    let shell = Shell::new();
    for model in ["jet_mlp", "cnn_nhwc"] {
        let first_outputs = [3, 6, 12].map(|tiles| {
            let flags = format!("--latency-metric first-output --max-tiles {tiles} --search-effort 0.3 --force");
            shell.ok(&format!("command gaia_ml compile $DATA/{model}.onnx -o out {flags}"));
            let manifest = shell.json(0, "cat out/manifest.json");
            let time = |figures: &serde_json::Value| figures["first_output_us"].as_f64().unwrap();
            let finalists = manifest["schedule"]["analysis"]["graph_planning"]["finalists"].as_array().unwrap();
            let error = |finalist: &serde_json::Value| time(&finalist["estimate"]) / time(&finalist["latency"]) - 1.0;
            assert!(finalists.iter().map(|finalist| error(finalist).abs()).reduce(f64::max).unwrap() < 0.05);
            time(&manifest["program_latency"])
        });
        assert!(first_outputs.is_sorted_by(|fewer, more| *more <= 1.03 * fewer), "{model}: {first_outputs:?}");
    }
}
