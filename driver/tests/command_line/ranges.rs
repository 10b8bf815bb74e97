//! Quantisation is accurate or refused, and the host turns no row into another.

use std::fs;

use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::Shell;

/// Those of testdata/make_range_models.py.
const SIZES: [f32; 4] = [1e5, 2.5, 0.2, 8.0];
const HOSTSIM: &str = "make -s -C out hostsim INPUT=$PWD/events.csv >/dev/null && cat out/hostsim_output/output.csv";

/// Each value is spread evenly within plus and minus its size.
fn draw(count: usize, sizes: &[f32]) -> Vec<Vec<f32>> {
    let mut random = ChaCha8Rng::seed_from_u64(count as u64);
    (0..count).map(|_| sizes.iter().map(|size| size * random.random_range(-1.0..1.0)).collect()).collect()
}

fn compile(model: &str, flags: &str) -> String {
    format!("gaia_ml compile $DATA/ranges/{model}.onnx -o out --force --max-tiles 1 {flags}")
}

fn run(model: &str, flags: &str) -> String {
    format!("gaia_ml run $DATA/ranges/{model}.onnx --data-file events.csv {flags}")
}

impl Shell {
    fn save(&self, name: &str, rows: &[Vec<f32>]) {
        fs::write(self.path(name), rows.iter().map(|row| row.iter().join(",") + "\n").join("")).unwrap();
    }

    /// The greatest relative RMS error of any column that a script prints, against the model on `events.csv`.
    #[track_caller]
    fn column_error(&self, model: &str, script: &str) -> f64 {
        let [got, want] = [script, &run(model, "--stage raw")].map(|script| {
            let row = |line: &str| line.split(',').map(|cell| cell.parse::<f64>().unwrap()).collect_vec();
            self.ok(script).lines().map(row).collect_vec()
        });
        let error = |column: usize| {
            let pairs = || got.iter().zip_eq(&want).map(|(got, want)| (got[column], want[column]));
            pairs().map(|(got, want)| got - want).fold(0.0, f64::hypot) / pairs().map(|it| it.1).fold(0.0, f64::hypot)
        };
        (0..want[0].len()).map(error).max_by(f64::total_cmp).unwrap()
    }

    #[track_caller]
    fn quantised(&self, model: &str, flags: &str) -> Value {
        self.json(0, &compile(model, &format!("--json {flags}")))
    }
}

#[test]
fn columns_of_very_different_sizes_are_each_accurate() {
    let (shell, image) = (Shell::new(), SIZES.repeat(9));
    let inputs = ["standardised", "separate_inputs", "beside_a_root"].map(|model| (model, &SIZES[..]));
    let others = [("channels", &image[..]), ("energy_and_angle", &[1.0; 4]), ("energy_and_probability", &[1.0; 4])];
    for (model, sizes) in inputs.into_iter().chain(others) {
        shell.save("events.csv", &draw(200, sizes));
        for (precision, limit) in [("int8", 0.05), ("int16", 1e-3)] {
            let error = shell.column_error(model, &run(model, &format!("--quantize {precision}")));
            assert!(error <= limit, "{model} in {precision}: {error}");
        }
    }
    shell.save("events.csv", &draw(200, &SIZES));
    assert_eq!(shell.column_error("trees", &run("trees", "--quantize int16")), 0.0);
}

#[test]
fn the_manifest_declares_each_scale_and_every_tool_follows_it() {
    let shell = Shell::new();
    for (model, sizes, side) in [("standardised", SIZES, "input_data"), ("energy_and_angle", [1.0; 4], "output_data")] {
        shell.save("events.csv", &draw(50, &sizes));
        let manifest = shell.quantised(model, "--quantize int16 --data-file events.csv --verify");
        assert!(shell.column_error(model, HOSTSIM) <= 1e-3, "{model}");
        shell.ok("gaia_ml simulate out");

        // The first sample on the wire, by the declared scales, is the first value of the row.
        let port = &manifest[side]["partitions"][0];
        let (wire, rows) = match side {
            "input_data" => ("cat out/testVectors/input.txt", "cat events.csv"),
            _ => ("cat out/testVectors/golden_output.csv", "cat out/hostsim_output/output.csv"),
        };
        let numbers = |script| {
            shell.ok(script).split([' ', ',', '\n']).take(2).map(|cell| cell.parse::<f64>().unwrap()).collect_vec()
        };
        assert!(port["scale"].is_null() && port["scales"][0].as_f64() > port["scales"][1].as_f64().map(|it| it * 1e3));
        for (column, (sample, value)) in numbers(wire).into_iter().zip(numbers(rows)).enumerate() {
            let scale = port["scales"][column].as_f64().unwrap();
            let sent = (sample - port["zero_point"].as_f64().unwrap()) * scale;
            assert!((sent - value).abs() <= scale + 1e-6 * value.abs(), "{model}: {sent} for {value}");
        }
    }
    let usual = shell.quantised("energy_and_angle", "--quantize int8 --data-file events.csv");
    assert!(usual["input_data"]["partitions"][0]["scale"].is_f64());
}

#[test]
fn a_score_does_not_clip_at_the_greatest_that_calibration_saw() {
    let shell = Shell::new();
    shell.save("typical.csv", &draw(100, &[1.0; 32]));
    shell.save("events.csv", &[vec![0.9; 32], vec![-0.5; 32]]);
    for precision in ["int8", "int16"] {
        shell.quantised("anomaly_score", &format!("--quantize {precision} --calibration-data typical.csv"));
        assert!(shell.column_error("anomaly_score", HOSTSIM) <= 0.01, "{precision}");
    }
}

#[test]
fn calibration_reads_to_the_end_of_a_sorted_file() {
    let (shell, signal) = (Shell::new(), draw(20, &[300.0; 2]));
    shell.save("all.csv", &[draw(66_000, &[1.0; 2]), signal.clone()].concat());
    shell.save("events.csv", &signal);
    assert!(
        shell.column_error("difference", &run("difference", "--quantize int16 --calibration-data all.csv")) <= 1e-3
    );
}

#[test]
fn too_large_an_error_is_refused_with_the_layer_and_a_precision() {
    let shell = Shell::new();
    let close = |row: Vec<f32>| vec![row[0], row[0] + row[1]];
    shell.save("typical.csv", &draw(100, &[100.0; 2]));
    shell.save("events.csv", &draw(100, &[100.0, 0.5]).into_iter().map(close).collect_vec());
    for (flags, file) in [
        ("--calibration-data events.csv", "the calibration data"),
        ("--calibration-data typical.csv --data-file events.csv", "the data file"),
        ("--calibration-data typical.csv --data-file <(cat events.csv)", "the data file"),
    ] {
        let refusal = shell.exits(2, &compile("difference", &format!("--quantize int8 {flags}"))).stderr;
        for part in ["operation=difference", file, "--max-error is 0.1", "int16 would pass"] {
            assert!(refusal.contains(part), "{refusal}");
        }
    }
    shell.quantised("difference", "--quantize int16 --data-file <(cat events.csv)");
    shell.quantised("difference", "--quantize int8 --data-file events.csv --max-error 10");
    shell.refuses(&compile("difference", "--quantize int16 --data-file events.csv --max-error 1e-9"), "only float32");

    let on_a_cut = draw(100, &SIZES).into_iter().map(|row| vec![37_000.0 + row[1], row[1], row[2], row[3]]);
    shell.save("events.csv", &on_a_cut.collect_vec());
    shell.refuses(&compile("trees", "--quantize int8 --data-file events.csv"), "operation=trees");
}

#[test]
fn tails_saturate_and_are_counted_and_other_rows_are_refused() {
    let (shell, model) = (Shell::new(), "energy_and_angle");
    shell.save("typical.csv", &draw(100, &[1.0; 4]));
    let flags = "--quantize int8 --calibration-data typical.csv";
    assert_eq!(shell.quantised(model, flags)["input_data"]["range_source"], "calibration");
    shell.save("events.csv", &[vec![3.5, 0.0, -2.0, 1.0]]);
    assert!(shell.exits(0, HOSTSIM).stderr.contains("input values that saturate: 2"));
    assert_eq!(shell.json(0, "cat out/hostsim_output/counters.json")["saturated_inputs"], 2);
    let lenient = run(model, &format!("{flags} --max-error inf"));
    assert!(shell.exits(0, &lenient).stderr.contains("2 of 4 input values saturate"));
    for (value, reason) in [(4.5, "far beyond the calibrated range"), (f32::NAN, "an integer port cannot carry")] {
        shell.save("events.csv", &[vec![0.0, value, 0.0, 0.0]]);
        [HOSTSIM, &lenient].into_iter().for_each(|script| shell.refuses(script, reason));
    }
}

#[test]
fn a_missing_value_passes_only_where_the_model_fills_it_in() {
    let shell = Shell::new();
    shell.save("typical.csv", &draw(100, &SIZES));
    shell.save("events.csv", &[vec![f32::NAN, 1.0, 0.1, 2.0]]);
    shell.quantised("beside_a_root", "--quantize int16 --calibration-data typical.csv");
    shell.refuses(HOSTSIM, "is a missing value");
    shell.save("typical.csv", &draw(100, &[2.0; 4]));
    shell.quantised("imputed", "--quantize int16 --calibration-data typical.csv");
    assert!(shell.column_error("imputed", HOSTSIM) <= 5e-3);
}

#[test]
fn a_range_is_stated_or_marked_as_a_guess() {
    let (shell, model) = (Shell::new(), "standardised");
    shell.save("events.csv", &draw(50, &SIZES));
    let guessed = shell.quantised(model, "--quantize int16");
    assert_eq!(guessed["input_data"]["range_source"], "guess");
    assert_eq!(guessed["input_data"]["ranges"][0]["accepted"], json!([-5.0, 5.0]));
    shell.refuses(HOSTSIM, "outside the guessed range of -5 to 5");

    let ranges = SIZES.iter().map(|size| format!("-{size}:{size}")).join(",");
    let stated = shell.quantised(model, &format!("--quantize int16 --input-range {ranges} --verify"));
    assert_eq!(stated["input_data"]["range_source"], "stated");
    assert!(shell.column_error(model, HOSTSIM) <= 1e-3);
    shell.save("events.csv", &[vec![0.0, 2.6, 0.0, 0.0]]);
    shell.refuses(HOSTSIM, "outside the stated range of -2.5 to 2.5");

    let scale = |flags: &str| {
        let manifest = shell.quantised("difference", &format!("--quantize int16 --input-range -3,3 {flags}"));
        manifest["input_data"]["partitions"][0]["scale"].as_f64().unwrap() * 32767.0
    };
    assert!((scale("") - 6.0).abs() < 1e-3 && (scale("--headroom 5") - 15.0).abs() < 1e-3);
}

#[test]
fn a_forest_takes_any_value_beyond_its_thresholds() {
    let shell = Shell::new();
    shell.save("events.csv", &draw(50, &SIZES.map(|size| size * 3.0)));
    shell.quantised("trees", "--quantize int16");
    assert_eq!(shell.column_error("trees", HOSTSIM), 0.0);
}

#[test]
fn verify_fails_on_a_wrong_rule_and_on_a_wrong_golden_file() {
    let (shell, model) = (Shell::new(), "energy_and_probability");
    let fails = |flags: &str, reason: &str| {
        let verdict = shell.json(1, &compile(model, &format!("--verify --json {flags}")))["verification"].take();
        assert!(verdict["message"].as_str().unwrap().contains(reason), "{flags}: {verdict}");
    };
    shell.save("events.csv", &draw(20, &[1.0; 4]));
    shell.ok("echo 'rule wrong: sigmoid(x) => x' > wrong.rules");
    fails("--rules wrong.rules", "output 2 of event 1");
    fails("--rules wrong.rules --quantize int16", "after the rules, output 2");
    fails("--rules wrong.rules --quantize int16 --data-file events.csv", "against the model, column 2");

    let golden = |filter: &str| shell.ok(&format!("{} | {filter} > events_output.csv", run(model, "--stage raw")));
    golden("awk -F, -v OFS=, '{ $2 = $2 * 0.8; print }'");
    fails("--data-file events.csv", "but events_output.csv gives");
    fails("--data-file events.csv --quantize int16", "against events_output.csv, column 2");
    shell.quantised(model, "--data-file events.csv --quantize int16 --verify --max-error 0.3");
    golden("sed 20d");
    fails("--data-file events.csv", "has 19 rows, for 20 events");
    shell.quantised(model, "--data-file events.csv --verify --simulation-events 19");
    golden("cut -d, -f1");
    fails("--data-file events.csv", "the golden file does not fit");
}

#[test]
fn the_emulation_refuses_the_digits_that_run_refuses() {
    let shell = Shell::new();
    shell.ok("gaia_ml compile $DATA/cases/integers.onnx -o out");
    for (row, reason) in [("1,2,1700000025,4,5", "is outside"), ("1,2.5,3,4,5", "is not a whole number")] {
        shell.ok(&format!("echo {row} > events.csv"));
        shell.refuses(HOSTSIM, reason);
        shell.refuses("gaia_ml run $DATA/cases/integers.onnx --data-file events.csv", reason);
    }
    shell.ok("echo 7,6,2,4,5 > events.csv");
    assert_eq!(shell.ok(HOSTSIM), "40,4,5\n");

    // The emulation gets float32 from simulate, so that must see the lost digit itself. It knows the names too.
    shell.ok("echo 1,2.00000001,3,4,5 > events.csv && printf 'c,b,a,moved,narrowed\\n2,6,7,4,5\\n' > named.csv");
    shell.refuses("gaia_ml simulate out --data-file events.csv", "is not a whole number");
    assert_eq!(
        shell.ok("gaia_ml simulate out --data-file named.csv >&2 && cat out/hostsim_output/output.csv"),
        "40,4,5\n"
    );
}
