//! `profile`, `verify`, `measure` and the database, against the mock tools in `testdata/mock-vitis`.

use std::fs;

use serde_json::{Value, json};

use super::{Shell, assert_same_files};

pub const VITIS: &str = "export PATH=$DATA/mock-vitis:$PATH;";
const TINY: &str = "gaia_ml compile $DATA/tiny_mlp.onnx --data-file $DATA/tiny_mlp_input.csv";
const DATABASE: &str = ".gaia_ml/aie_v1_feedback.json";

impl Shell {
    /// With a one-tile project in `out`.
    fn with_project(flags: &str) -> Self {
        let shell = Self::new();
        shell.ok(&format!("{TINY} -o out --max-tiles 1 {flags}"));
        shell
    }

    /// `settings` are those of the mock simulator.
    pub fn simulate(&self, project: &str, settings: &str) {
        self.ok(&format!("{VITIS} cd {project} && v++ -c --mode aie --target=hw --work_dir=Work && {settings} aiesimulator --pkg-dir=Work > aiesim.log"));
    }

    fn records(&self) -> Value {
        self.json(0, &format!("cat {DATABASE}"))["records"].take()
    }

    /// The modelled interval of a project, in nanoseconds.
    fn interval_ns(&self, project: &str) -> f64 {
        self.json(0, &format!("cat {project}/manifest.json"))["program_latency"]["steady_state_ii_us"].as_f64().unwrap()
            * 1e3
    }
}

#[track_caller]
pub fn assert_near(found: &Value, expected: f64) {
    assert!(found.as_f64().is_some_and(|found| (found - expected).abs() < 1e-9), "{found} is not {expected}");
}

#[test]
fn both_formats_give_the_same_times_whatever_a_beat_holds() {
    let shell = Shell::with_project("");
    for settings in ["", "FORMAT=text", "PER_BEAT=2", "PER_BEAT=2 FORMAT=text"] {
        shell.simulate("out", &format!("GAP_NS=40 {settings}"));
        let result = shell.json(0, "gaia_ml profile out --json --source bench");
        assert_eq!(result, shell.json(0, "cat out/gaia_feedback.json"));
        let observation = &result["observation"];
        assert_near(&observation["measured_first_output_us"], 0.5);
        assert_near(&observation["measured_steady_state_ii_us"], 0.04);
        assert_near(&observation["steady_state_ii_ratio"], 40.0 / shell.interval_ns("out"));
        assert_eq!([&observation["source"], &observation["toolchain"]], ["bench", "Vitis 2024.2"]);
    }
    shell.ok("cd out/aiesimulator_output/testVectors && mv output.csv output.txt");
    assert_eq!(shell.json(0, "gaia_ml profile out --json")["duplicate"], true);
}

#[test]
fn repeated_runs_give_medians_and_the_same_artefacts_count_once() {
    let shell = Shell::with_project("");
    let gap = shell.interval_ns("out").round();
    for (gap, count, duplicate, confidence) in [
        (gap, 1, false, "medium"),
        (gap, 1, true, "medium"),
        (gap * 9.0, 2, false, "low"),
        (gap - 1.0, 3, false, "high"),
    ] {
        shell.simulate("out", &format!("GAP_NS={gap}"));
        let result = shell.json(0, "gaia_ml profile out --json");
        let found =
            json!([result["aggregate"]["sample_count"], result["duplicate"], result["aggregate"]["confidence"]]);
        assert_eq!(found, json!([count, duplicate, confidence]));
    }
    let fingerprint = shell.json(0, "cat out/manifest.json")["provenance"]["fingerprint"].take();
    assert_near(&shell.records()[fingerprint.as_str().unwrap()]["aggregate"]["median_steady_state_ii_us"], gap / 1e3);
}

#[test]
fn only_a_whole_and_right_simulation_is_verified_or_recorded() {
    let shell = Shell::with_project("");
    let output = "out/aiesimulator_output/testVectors/output.csv";
    assert_eq!(shell.json(2, "gaia_ml verify out --json")["outcome"], "incomplete");
    for (settings, edit, status, reason) in [
        ("WRONG=1", "", 1, "1 of 8 values are wrong: value 1 of event 1 in output.csv is 77.0"),
        ("", "3s/, [^,]*,/, nan,/", 1, "value 2 of event 1 in output.csv is NaN"),
        ("WRONG=1 EVENTS=2", "", 1, "values are wrong"),
        ("", "$p", 1, "more than the 8 samples"),
        ("EVENTS=3", "", 2, "ends after 3 of 4 events"),
        ("", "$d", 2, "ends after 3 of 4 events"),
        ("", "d", 2, "is absent or empty"),
        ("FORMAT=text", "/^T /d", 2, "lacks time stamps"),
        ("", "4s/[0-9]*$/1/", 2, "output.csv: line 4: time runs back"),
    ] {
        shell.simulate("out", settings);
        shell.ok(&format!("sed -i '{edit}' {output}"));
        let said = shell.exits(status, "gaia_ml verify out").stdout;
        assert!(said.contains(reason), "{said}");
        let report = shell.json(0, "cat out/verification_report.json");
        assert_eq!(report["outcome"], ["", "failed", "incomplete"][status as usize]);
        shell.refuses("gaia_ml profile out", reason);
    }
    shell.simulate("out", "WRONG=1");
    shell.ok("gaia_ml verify out --absolute-tolerance 100 --no-record");
    shell.refuses("gaia_ml verify out --relative-tolerance nan", "a number from 0 up");
    shell.refuses("gaia_ml verify .", "cannot read ./manifest.json");
    assert!(!shell.path(DATABASE).exists());
    shell.simulate("out", "");
    assert!(shell.ok("gaia_ml verify out").contains("Evidence: samples=1"));
}

#[test]
fn padding_is_not_compared_and_the_slowest_port_counts() {
    let shell = Shell::new();
    shell.ok(
        "gaia_ml compile $DATA/two_heads.onnx -o out --max-tiles 1 --io-vectorization padded --simulation-events 2",
    );
    shell.simulate("out", "");
    shell.ok("cd out/aiesimulator_output/testVectors && sed -i '9s/.*/DATA:1, 77, 0, -1, 550/' output_1.csv");
    let report = shell.json(0, "gaia_ml verify out --json");
    assert_eq!(report["numerical"]["value_count"], 2 * (2 + 3));
    assert_near(&report["timing"]["first_output_us"], 0.55);
    assert_near(&report["timing"]["steady_state_ii_us"], 0.05);
}

#[test]
fn verify_holds_the_measurement_to_the_hard_limits() {
    for (flags, gap, status) in [
        ("--required-ii-us 0.2", 200, 0),
        ("--required-ii-us 0.2", 201, 1),
        ("--required-ii-us 0.2 --simulation-events 1", 100, 2),
        ("--target-latency-us 0.2", 900, 0),
        ("--required-first-output-us 0.45", 100, 1),
    ] {
        let shell = Shell::with_project(flags);
        shell.simulate("out", &format!("GAP_NS={gap}"));
        assert_eq!(shell.json(status, "gaia_ml verify out --json")["hard_timing_contract"]["passed"], status == 0);
        assert_eq!(shell.path(DATABASE).exists(), status == 0);
    }
}

#[test]
fn a_measurement_is_shown_only_for_the_very_same_project() {
    let shell = Shell::with_project("");
    let feedback = |command: &str| {
        let mut manifest = shell.json(0, &format!("{command} -o again --force --json --calibration-db {DATABASE}"));
        (manifest["latency_estimates"]["empirical_feedback"].take(), manifest)
    };
    let same = format!("{TINY} --max-tiles 1");
    assert_eq!(feedback(&same).0["matched"], false);
    shell.simulate("out", "GAP_NS=900");
    shell.ok("gaia_ml profile out");
    let (found, manifest) = feedback(&same);
    assert_near(&found["median_steady_state_ii_us"], 0.9);
    assert_eq!(manifest["program_latency"], shell.json(0, "cat out/manifest.json")["program_latency"]);
    assert_eq!(shell.json(0, "cat again/manifest.json")["latency_estimates"]["empirical_feedback"], found);
    for candidate in manifest["schedule"]["candidates"].as_array().unwrap() {
        assert!(["measured", "modelled", "estimate", "bound"].contains(&candidate["evidence"].as_str().unwrap()));
        assert_eq!(candidate["evidence"] == "measured", candidate["selected"] == true);
    }
    assert_same_files(&shell.tree("again/kernels"), &shell.tree("out/kernels"));
    shell.ok("grep -q 'interval 0.9000 us' again/compile.log && grep -q 'interval 0.9000 us' again/report.html");

    shell.ok("sed '1s/^[^,]*/9/' $DATA/tiny_mlp_input.csv > other.csv; sed s/tiny_mlp/tiny_mlq/ $DATA/tiny_mlp.onnx > other.onnx");
    for other in [
        format!("{same} --simulation-events 3"),
        format!("{same} --plio-frequency-mhz 500"),
        format!("{same} --schedule-implementation scalar"),
        format!("{same} --target xcvc1902"),
        format!("{same} --data-file other.csv"),
        same.replace("$DATA/tiny_mlp.onnx", "other.onnx"),
    ] {
        assert_eq!(feedback(&other).0["matched"], false, "{other}");
    }
    shell.ok("for file in out/weights/*; do echo >> $file; done");
    assert!(shell.exits(0, "gaia_ml profile out").stderr.contains("the sources were edited"));
    assert_eq!(shell.records().as_object().unwrap().len(), 2);
}

#[test]
fn the_simulation_of_a_replaced_project_is_not_taken_for_the_new_one() {
    let shell = Shell::with_project("");
    shell.simulate("out", "");
    for _ in 0..2 {
        shell.ok(&format!("{TINY} -o out --force --max-tiles 1 --schedule-implementation scalar"));
        shell.refuses("gaia_ml profile out", "is from the project that this one replaced");
    }
    shell.ok(&format!("{TINY} -o out --force --max-tiles 1 && gaia_ml verify out"));
}

#[test]
fn a_measured_plan_is_kept_on_request_unless_a_rival_is_a_fifth_better() {
    let shell = Shell::with_project("--latency-metric interval --schedule-implementation scalar");
    let compile = format!("{TINY} --max-tiles 1 --latency-metric interval --force");
    shell.ok(&format!("{compile} -o searched"));
    let rival = shell.interval_ns("searched");
    for (factor, flags, expected) in
        [(1.15, "", "searched"), (1.15, "--keep-measured-plan", "out"), (1.35, "--keep-measured-plan", "searched")]
    {
        shell.simulate("out", &format!("GAP_NS={}", (rival * factor).round()));
        let said = shell.ok(&format!(
            "rm -f db; gaia_ml profile out --database db && {compile} -o new --calibration-db db {flags}"
        ));
        assert_same_files(&shell.tree("new/kernels"), &shell.tree(&format!("{expected}/kernels")));
        assert_eq!(said.contains("a measured plan is kept"), expected == "out", "{said}");
    }
    shell.simulate("out", "GAP_NS=2");
    let forced = "--calibration-db db --keep-measured-plan --schedule-implementation mmul";
    let said = shell.ok(&format!("rm db; gaia_ml profile out --database db && {compile} -o new {forced}"));
    assert!(said.contains("it was made with another --schedule-implementation"), "{said}");
}

#[test]
fn a_database_of_gaia_ml_loses_nothing_and_a_damaged_one_is_left_alone() {
    let shell = Shell::with_project("");
    shell.simulate("out", "");
    let before = shell.json(0, "cp $DATA/gaia_ml_feedback.json db && cat db");
    let fingerprint = shell.json(0, "gaia_ml profile out --database db --json")["fingerprint"].take();
    let mut after = shell.json(0, "cat db");
    assert!(after["records"].as_object_mut().unwrap().remove(fingerprint.as_str().unwrap()).is_some());
    assert_eq!(after, before);
    for (text, reason) in [
        (r#"{"schema_version": 2, "records": {"#, "not valid JSON"),
        (r#"{"schema_version": 3, "target": "aie-v1", "records": {}}"#, "its schema_version is 3"),
        (r#"{"schema_version": 2, "target": "aie-ml", "records": {}}"#, "no feedback database for aie-v1"),
        ("[1]", "no feedback database"),
    ] {
        fs::write(shell.path("db"), text).unwrap();
        shell.refuses("gaia_ml profile out --database db", reason);
        shell.refuses(&format!("{TINY} -o new --calibration-db db"), reason);
        assert_eq!(shell.ok("cat db"), text);
    }
}

#[test]
fn the_database_survives_a_kill_and_many_writers() {
    let shell = Shell::with_project("");
    for copy in 1..=8 {
        shell.ok(&format!("cp -r out p{copy}"));
        shell.simulate(&format!("p{copy}"), &format!("GAP_NS={copy}0"));
    }
    let before = shell.ok(&format!("gaia_ml profile p1 > /dev/null && cat {DATABASE}"));
    // The system kills the writer when the new database passes 1 KiB.
    assert_eq!(shell.run("ulimit -c 0 -f 1; exec gaia_ml profile p2").status, None);
    assert_eq!(shell.ok(&format!("cat {DATABASE}")), before);
    shell.ok("for project in p? p?; do gaia_ml profile $project & done; wait");
    let records = shell.records();
    let counts = records.as_object().unwrap().values().map(|record| record["observations"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(counts), [8]);
}

#[test]
fn measure_builds_simulates_and_compares_each_model() {
    let shell = Shell::new();
    let measure = "gaia_ml measure $DATA/tiny_mlp.onnx $DATA/two_heads.onnx -o runs --force --max-tiles 1";
    let results = shell.json(0, &format!("{VITIS} GAP_NS=70 {measure} --json"))["models"].take();
    for (result, name) in results.as_array().unwrap().iter().zip(["tiny_mlp", "two_heads"]) {
        assert_eq!([&result["name"], &result["outcome"]], [name, "verified"]);
        assert_near(&result["measured"]["steady_state_ii_us"], 0.07);
        assert_near(&result["modelled"]["steady_state_ii_us"], shell.interval_ns(&format!("runs/{name}")) / 1e3);
    }
    assert_eq!(shell.records().as_object().unwrap().len(), 2);
    for (settings, status, reason) in [
        ("WRONG=2", 1, "two_heads: 4 of 50 values are wrong"),
        ("EVENTS=3", 2, "tiny_mlp: output.csv ends after 3 of 10 events"),
        ("AIE_EXTRA_FLAGS=--bad", 1, "two_heads: make aie failed"),
    ] {
        let said = shell.exits(status, &format!("{VITIS} {settings} {measure}")).stdout;
        assert!(said.contains(reason) && said.ends_with("0 of 2 verified\n"), "{said}");
    }
    shell.refuses(&format!("AIECOMPILER=absent {measure}"), "absent was not found");
}

/// The report needs Python, which `cargo test` does not. Run it with `-- --ignored`.
#[test]
#[ignore = "needs python3"]
fn the_projects_own_report_gives_intervals_bubbles_and_stalls() {
    let shell = Shell::with_project("");
    for format in ["csv", "text"] {
        let said = shell.ok(&format!("{VITIS} FORMAT={format} make -C out aiesim"));
        for line in
            ["first output: 0.5000 us", "mean 0.1000 us", "bubbles: none", "10000000 events/s", "in the log: none"]
        {
            assert!(said.contains(line), "{said}");
        }
    }
    shell.ok("sed -i 's/^T 800.*/T 1 us/' out/aiesimulator_output/testVectors/output.csv");
    assert!(shell.ok("make -C out aiesim_report").contains("after event 3: 0.3000 us"));
    shell.simulate("out", "EVENTS=2");
    let stalled = shell.exits(2, "make -C out aiesim_report");
    assert!(stalled.stdout.contains("stream stall detected") && stalled.stderr.contains("only 2 of 4 events"));
}

#[test]
fn make_aiesim_fails_when_hang_detection_ends_the_run_and_leaves_the_simulators_log() {
    let shell = Shell::with_project("");
    for format in ["csv", "text"] {
        let stalled =
            shell.exits(2, &format!("{VITIS} FORMAT={format} EVENTS=3 make -C out aiesim AIESIM_REPORT=absent"));
        assert!(stalled.stderr.contains("output.csv has 6 of 8 beats"), "{}", stalled.stderr);
        assert!(shell.ok("cat out/AIESimulator.log").starts_with("The mock's own log"));
        assert!(shell.ok("cat out/aiesim.log").starts_with("AI Engine Simulator"));
    }
}

#[test]
fn narrow_samples_are_read_with_a_column_each_or_a_column_for_a_word() {
    for bits in [32, 64] {
        let shell = Shell::with_project(&format!("--quantize int8 --plio-bits {bits}"));
        assert_eq!(shell.json(0, "cat out/manifest.json")["output_data"]["dtype"], "int16");
        for words in [0, 1] {
            assert!(shell.ok(&format!("{VITIS} WORDS={words} make -C out aiesim")).contains("events: 4\n"));
            let header = shell.ok("head -n 1 out/aiesimulator_output/testVectors/output.csv");
            assert_eq!(header.matches(" D,").count(), bits / (16 << words));
            assert_eq!(shell.json(0, "gaia_ml verify out --json")["outcome"], "verified");
        }
    }
}
