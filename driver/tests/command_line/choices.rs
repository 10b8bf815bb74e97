//! What the compiler chooses or suggests holds when a user follows it.

use itertools::Itertools;
use serde_json::Value;

use super::Shell;

fn first_output(manifest: &Value) -> f64 {
    manifest["program_latency"]["first_output_us"].as_f64().unwrap()
}

#[test]
fn following_the_advice_gives_the_promised_gain() {
    let shell = Shell::new();
    for (model, flags, bound, flag) in [
        ("bench/conv_k7", "--max-tiles 5", "port", "--plio-bits"),
        ("bench/cnn3", "--max-tiles 1 --plio-bits 128", "layer", "--max-tiles"),
    ] {
        let compile =
            format!("command gaia_ml compile $DATA/{model}.onnx -o out --force --latency-metric first-output");
        let said = shell.ok(&format!("{compile} {flags}"));
        let before = shell.json(0, "cat out/manifest.json");
        let advice = &before["schedule"]["advice"];
        let change = advice["change"]["flags"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).join(" ");
        assert!(advice["bound"]["kind"] == bound && change.starts_with(flag) && said.contains(&change), "{said}");
        let ratio = first_output(&before) / advice["floor_us"].as_f64().unwrap();
        assert!(ratio >= 1.0 && said.contains(&format!("is {ratio:.1} times its floor")), "{said}");

        let after = shell.json(0, &format!("{compile} {flags} {change} --json"));
        let kept = first_output(&before) / first_output(&after) / advice["change"]["gain"].as_f64().unwrap();
        assert!((0.9..1.1).contains(&kept), "{model}: {kept} of the promised gain");
    }
    let quiet = shell.json(0, "gaia_ml compile $DATA/bench/conv_k7.onnx -o out --force --advise false --json");
    assert!(quiet["schedule"]["advice"]["tried"] == false && quiet["schedule"]["advice"]["change"].is_null());
}

#[test]
fn the_precisions_that_are_chosen_meet_the_limit_and_can_be_replayed() {
    let shell = Shell::new();
    let compile = "gaia_ml compile $DATA/bench/mlp_wide.onnx --data-file $DATA/bench/mlp_wide_input.csv -o out --force \
                   --max-tiles 4 --latency-metric first-output --json";
    let error = |manifest: &Value| manifest["accuracy"]["model"]["worst_relative_rms_error"].as_f64().unwrap();
    let singles = ["int8", "int16"].map(|precision| shell.json(0, &format!("{compile} --quantize {precision}")));
    let limit = 0.8 * error(&singles[0]);
    let auto = shell.json(0, &format!("{compile} --quantize auto --max-error {limit} --verify"));
    assert!(error(&auto) <= limit && first_output(&auto) <= first_output(&singles[1]));
    let trials = auto["precision_trials"].as_array().unwrap();
    assert!(trials.iter().any(|trial| trial["precision"] == "int8" && trial["error"].as_f64() > Some(limit)));
    assert_eq!(trials.iter().filter(|trial| trial["reason"] == "chosen").count(), 1);
    assert!(shell.ok("cat out/report.html").contains("its error is too large"));

    let again = shell.json(0, &format!("cp out/layer_config.json plan.json && {compile} --layer-config plan.json"));
    assert_eq!((first_output(&again), error(&again)), (first_output(&auto), error(&auto)));
    for command in ["run", "inspect"] {
        shell.refuses(
            &format!("gaia_ml {command} $DATA/jet_mlp.onnx --data-file $DATA/jet_mlp_input.csv --quantize auto"),
            "compile",
        );
    }
}
