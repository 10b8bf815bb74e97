//! `gaia_ml simulate`, on GAIA's projects and on one in gaia-ml's layout.

use std::fs;

use serde_json::{Value, json};

use super::{Shell, assert_recorded};

const FOREIGN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command_line/foreign");

fn foreign() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("cp -r '{FOREIGN}' \"it's\" && ln -s \"it's\" p"));
    shell
}

fn edit_manifest(shell: &Shell, edit: impl FnOnce(&mut Value)) {
    let mut manifest = serde_json::from_slice(&fs::read(format!("{FOREIGN}/manifest.json")).unwrap()).unwrap();
    edit(&mut manifest);
    fs::write(shell.path("p/manifest.json"), manifest.to_string()).unwrap();
}

#[test]
fn an_own_project_is_compared_with_its_golden_outputs_or_with_others() {
    let shell = Shell::new();
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o p --max-tiles 2");
    let report = shell.json(0, "gaia_ml simulate p --json");
    assert_eq!((&report["passed"], &report["events"], &report["generator"]), (&json!(true), &json!(8), &json!("gaia")));

    let other = "gaia_ml simulate p --data-file $DATA/tiny_mlp_input.csv";
    assert!(shell.ok(other).contains("with no golden outputs"));
    assert_recorded(&shell.ok("cat p/hostsim_output/output.csv"), "tiny_mlp");
    assert!(shell.ok(&format!("{other} --golden-file $DATA/tiny_mlp_output.csv")).contains("Simulation passed"));
    shell.refuses(&format!("{other} --golden-file <(head -n 2 $DATA/tiny_mlp_output.csv)"), "and the golden file 2");
    shell.refuses(&format!("{other} --golden-file p/hostsim_output/output.csv"), "copy it first");
    shell.refuses(&format!("{other} --tolerance 1"), "no golden outputs");

    shell.ok("sed -i '2s/.*/7/' p/testVectors/golden_output.csv");
    assert!(shell.exits(1, "gaia_ml simulate p").stdout.contains("but the golden file gives 7.0"));
    shell.ok("gaia_ml simulate p --tolerance 2");
    shell.ok("echo seven >> p/testVectors/golden_output.csv");
    shell.refuses("gaia_ml simulate p", "expected a float32");
}

#[test]
fn a_project_in_the_layout_of_gaia_ml_runs() {
    let shell = foreign();
    let before = shell.tree("p");
    let report = shell.json(0, "gaia_ml simulate \"it's\" --json");
    assert_eq!((&report["max_absolute_error"], &report["generator"]), (&json!(0.0), &json!("gaia-ml")));
    assert_eq!(shell.ok("cat p/hostsim_output/output.csv"), "18.5,-4.5\n-9.5,0.5\n");
    let mut after = shell.tree("p");
    after.retain(|path, _| !path.starts_with("Work") && !path.starts_with("hostsim_output"));
    assert_eq!(after, before);

    // Inputs are in quarters: the first column rounds to 1, and the last saturates.
    shell.ok("echo '0.3;0;0;0;0;0;0;0;1;99999' > rows.csv; gaia_ml simulate p --data-file rows.csv");
    assert_eq!(shell.ok("cat p/hostsim_output/output.csv"), "8191.25,-8191.25\n");

    // gaia-ml 0.10 leaves the widths of an output to its kernel's entry.
    edit_manifest(&shell, |manifest| manifest["output_data"]["logical_elements_per_event"] = json!([]));
    shell.ok("gaia_ml simulate p");

    // One step of an integer is a failure.
    shell.ok("sed -i '1s/74/75/' p/testVectors/golden_output.csv");
    assert!(shell.exits(1, "gaia_ml simulate p").stdout.contains("is 18.5, but the golden file gives 18.75"));

    edit_manifest(&shell, |manifest| manifest["aie_program"]["kernels"][0]["input_stream_layout"] = json!("patches"));
    shell.refuses("gaia_ml simulate p --data-file rows.csv", "as patches or padded pixels");

    shell.ok("sed -i '$s/,0,1,/,5,1,/' p/testVectors/input_axi.csv");
    assert!(shell.exits(1, "gaia_ml simulate p").stdout.contains("the kernel would lose the others"));
    assert!(!shell.path("p/hostsim_output/output.csv").exists());
}

#[test]
fn what_is_not_a_project_is_refused() {
    let shell = foreign();
    shell.refuses("gaia_ml simulate .", "is not a project");
    for (pointer, value, reason) in [
        ("/graph", json!(3), "not a manifest that gaia-ml wrote"),
        ("/input_data", Value::Null, "compile the model with --data-file"),
        ("/output_data/files", json!(["a", "b"]), "output 1 is not described"),
        ("/output_data/physical_elements_per_event", json!([0]), "has 2 of 0 samples"),
        ("/output_data/physical_elements_per_event", json!([5]), "ends inside an event of 5 samples"),
    ] {
        edit_manifest(&shell, |manifest| *manifest.pointer_mut(pointer).unwrap() = value);
        shell.refuses("gaia_ml simulate p", reason);
    }
}
