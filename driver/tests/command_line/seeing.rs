//! The summary, the report, `explore` and the completions.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use super::{Shell, assert_same_files};

fn microseconds(manifest: &Value, key: &str) -> String {
    format!("{:.3}", manifest["program_latency"][key].as_f64().unwrap())
}

#[test]
fn the_terminal_is_brief_and_the_log_and_the_report_have_the_rest() {
    let shell = Shell::new();
    let said = shell.exits(0, "gaia_ml compile $DATA/jet_mlp.onnx -o out --max-tiles 4");
    assert!(said.stdout.lines().count() <= 10 && said.stderr.is_empty(), "{}{}", said.stdout, said.stderr);
    assert!(said.stdout.ends_with("Project: out\nReport: out/report.html\n"), "{}", said.stdout);
    let manifest = shell.json(0, "cat out/manifest.json");
    let (log, page) = (shell.ok("cat out/compile.log"), shell.ok("cat out/report.html"));
    for figure in ["first_output_us", "steady_state_ii_us"].map(|key| microseconds(&manifest, key)) {
        assert!(said.stdout.contains(&format!("{figure} us (modelled)")) && log.contains(&figure), "{figure}");
        assert!(page.contains(&format!("<b>{figure}</b>")), "{figure}");
    }
    let kernels = manifest["aie_program"]["kernels"].as_array().unwrap();
    for (index, kernel) in kernels.iter().enumerate() {
        assert!(log.contains(kernel["name"].as_str().unwrap()));
        // Its tile and its row of memory, at least.
        assert!(page.matches(&format!("data-k=\"{index}\"")).count() >= 2, "kernel {index}");
    }
    assert_eq!(page.matches("class=\"link ").count(), manifest["graph"]["connections"].as_array().unwrap().len());
    assert!(page.contains(" marked\"") && page.contains("4,256 multiply-adds") && page.contains("<b>not run</b>"));
    assert!(!page.contains("://") && !page.contains("NaN"));
}

#[test]
fn the_timeline_follows_the_replica_of_the_first_event() {
    let shell = Shell::new();
    fs::write(shell.path("plan.json"), r#"{"format": 1, "graph": {"replicas": 3}}"#).unwrap();
    shell.ok("gaia_ml compile $DATA/jet_mlp.onnx -o out --layer-config plan.json --max-tiles 3");
    let page = shell.ok("cat out/report.html");
    let tracks =
        page.split("<div class=\"track ").skip(1).filter_map(|track| track.split_once('>')).map(|track| track.0);
    let kernels = tracks.filter(|track| track.contains("data-k")).collect_vec();
    // The replica that is nearest the output takes the first event, and is as busy as the others.
    assert!(matches!(kernels[..], [only] if only.contains("marked\" data-k=\"2\"")), "{kernels:?}");
    assert!(page.contains("set by <b>k2_") && page.contains("To shorten it, try"));
}

#[test]
fn names_stay_text_on_the_page() {
    let shell = Shell::new();
    let mut model = fs::read(super::testdata().join("jet_mlp.onnx")).unwrap();
    // Names of the same length leave the file valid.
    for (name, markup) in [(b"softmax", b"<u>\"&'x"), (b"jet_mlp", b"<s>\x1b[2J")] {
        let places = model.windows(name.len()).positions(|found| found == name).collect_vec();
        places.into_iter().for_each(|at| model[at..at + name.len()].copy_from_slice(markup));
    }
    fs::write(shell.path("m.onnx"), model).unwrap();
    let said =
        shell.ok("gaia_ml compile m.onnx -o out && gaia_ml explore m.onnx --tiles 1 --precisions float32 -o all");
    let (report, plots) = (shell.ok("cat out/report.html"), shell.ok("cat all/explore.html"));
    assert!(report.contains("&lt;u&gt;&quot;&amp;'x") && plots.contains("&lt;s&gt;\\u{1b}[2J"));
    assert!([&report, &plots].iter().all(|page| !page.contains("<u>") && !page.contains("<s>")));
    assert!(!said.contains('\x1b'), "{said:?}");
}

#[test]
fn each_point_on_the_front_is_the_project_that_compile_writes() {
    let shell = Shell::new();
    let explore = "gaia_ml explore $DATA/jet_mlp.onnx --precisions float32 --memory-limit-bytes 12000 -o all";
    let result = shell.json(0, &format!("{explore} --tiles 1,3,6 --json"));
    let points = result["points"].as_array().unwrap();
    // The weights alone outgrow one such tile.
    assert!(
        points[0]["max_tiles"] == 1 && points[0]["refusal"]["message"].is_string() && points[0]["on_front"] == false
    );
    let front = points.iter().filter(|point| point["on_front"] == true).collect_vec();
    assert_eq!(front.len(), 2, "{result:#}");
    assert!(front[0]["latency_us"].as_f64() > front[1]["latency_us"].as_f64());
    let folder = front[0]["project"].as_str().unwrap();
    let flags = front[0]["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()).join(" ");
    let manifest =
        shell.json(0, &format!("gaia_ml compile $DATA/jet_mlp.onnx --memory-limit-bytes 12000 -o one {flags} --json"));
    assert_same_files(&shell.tree(&format!("all/{folder}")), &shell.tree("one"));
    assert_eq!(front[0]["first_output_us"], manifest["program_latency"]["first_output_us"]);
    assert_eq!(front[0]["tiles"], manifest["aie_program"]["kernel_count"]);

    shell.refuses(explore, "all is not empty");
    let said = shell.ok(&format!("echo mine > all/notes && {explore} --tiles 1,3 --force --jobs 1"));
    assert!(
        said.contains("Refused for float32 within 1 tile: ")
            && said.contains(&microseconds(&manifest, "first_output_us")),
        "{said}"
    );
    assert_eq!(shell.ok("ls all"), format!("explore.html\n{folder}\nmanifest.json\nnotes\n"));
    assert_same_files(&shell.tree(&format!("all/{folder}")), &shell.tree("one"));
}

#[test]
fn explore_chooses_budgets_and_refuses_what_it_cannot_do() {
    let shell = Shell::new();
    let explore = "gaia_ml explore $DATA/tiny_mlp.onnx";
    let result = shell.json(0, &format!("{explore} --quantize float32 --max-tiles 3 --latency-metric interval --json"));
    let points = result["points"].as_array().unwrap();
    assert_eq!(points.iter().filter_map(|point| point["max_tiles"].as_u64()).sorted().collect_vec(), [1, 2, 3]);
    assert!(points.iter().all(|point| point["latency_us"] == point["steady_state_ii_us"]));
    shell.refuses(&format!("{explore} --plio-bits 48"), "a PLIO has 32, 64 or 128 bits");
    shell.refuses(&format!("{explore} --tiles 2 --max-tiles 3"), "cannot be given together");
    shell.refuses(&format!("{explore} --tiles 0"), "invalid value '0'");
    shell.refuses(&format!("{explore} --data-file absent.csv"), "absent.csv");
    assert!(shell.tree(".").is_empty());
}

#[test]
fn explore_weighs_each_precision_against_its_error() {
    let shell = Shell::new();
    let (model, data) = ("$DATA/tiny_mlp.onnx", "--calibration-data $DATA/tiny_mlp_input.csv");
    let result = shell.json(0, &format!("gaia_ml explore {model} {data} --tiles 1 -o all --json"));
    let points = result["points"].as_array().unwrap();
    assert_eq!(points.iter().map(|point| &point["precision"]).collect_vec(), ["float32", "int32", "int16", "int8"]);
    let errors = points.iter().map(|point| point["accuracy"]["relative_rms_error"].as_f64()).collect_vec();
    assert!(errors[0].is_none() && errors.is_sorted_by(|wider, narrower| wider < narrower), "{errors:?}");

    let manifest =
        shell.json(0, &format!("gaia_ml compile {model} {data} --quantize int8 --max-tiles 1 -o one --json"));
    assert_eq!(points[3]["accuracy"], manifest["accuracy"]["model"]);
    let page = shell.ok("cat one/report.html");
    assert!(page.contains("Quantisation error") && page.contains("<td>int8</td>"));
    assert!(page.contains("50 parameters"), "scales are no parameters");

    let said = shell.ok(&format!("gaia_ml explore {model} --tiles 1 --precisions float32,int16,int8"));
    assert_eq!(said.matches("Warning for int16, int8: there is no calibration data").count(), 1, "{said}");
}

#[test]
fn a_model_that_comes_quantised_is_not_called_float() {
    let shell = Shell::new();
    let point = |flags| {
        let mut result =
            shell.json(0, &format!("gaia_ml explore $DATA/quantized/qdq_mlp.onnx --tiles 1 --json {flags}"));
        assert_eq!(result["points"].as_array().unwrap().len(), 1);
        result["points"][0].take()
    };
    let (own, int16) = (point(""), point("--precisions int16"));
    assert_eq!([&own["precision"], &own["flags"][0]], ["own", "--max-tiles"]);
    assert_eq!([&int16["precision"], &int16["flags"][0]], ["int16", "--quantize"]);
}

#[test]
fn bash_completes_all_three_programs() {
    let shell = Shell::new();
    shell.ok("command gaia_ml completions bash > script");
    for (line, expected) in [
        ("gaia_ml expl", "explore"),
        ("gaia_ml compile --max-til", "--max-tiles"),
        ("gaia_ml inspect --stage sched", "schedule"),
        ("gaia-opt --aie1-pla", "--aie1-place"),
        ("gaia-translate --emit-a", "--emit-adf"),
    ] {
        let offered = shell.ok(&format!(
            r#"source ./script; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               $(complete -p $COMP_WORDS | sed 's/.* -F \([^ ]*\).*/\1/') $COMP_WORDS "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
               echo "${{COMPREPLY[@]}}""#
        ));
        assert_eq!(offered.trim(), expected, "{line}");
    }
    let alone = shell.ok("command gaia_ml completions zsh gaia-opt");
    assert!(alone.starts_with("#compdef gaia-opt\n") && !alone.contains("#compdef gaia_ml"));
}
