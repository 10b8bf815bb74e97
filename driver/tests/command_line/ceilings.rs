//! The benchmark models keep their plans, and get no slower or larger. `GAIA_BLESS=1` records today's as the ceilings.

use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Shell, assert_recorded, testdata};

const MANUAL: &str = "../docs/benchmarks.md";
const CEILINGS: &str = "bench/ceilings.json";

/// Sizes are those of the kernel that needs the most.
#[derive(Serialize, Deserialize)]
struct Frozen {
    figures: BTreeMap<String, f64>,
    plan: Vec<String>,
}

fn one_line(name: &str, choices: &Value) -> String {
    let choices = choices.as_object().unwrap().iter().map(|(key, value)| format!("{key}={value}").replace('"', ""));
    format!("{name}: {}", choices.format(" "))
}

/// A case is the arguments of the manual's `latency`: a model, a metric, a budget of tiles and further flags.
fn compile(case: &str) -> Frozen {
    let shell = Shell::new();
    let mut words = case.split(' ');
    let (model, metric, tiles) = words.next_tuple().unwrap();
    let data = format!("$DATA/bench/{model}_input.csv");
    let flags = format!("--data-file {data} --latency-metric {metric} --max-tiles {tiles} {}", words.join(" "));
    let manifest = shell.json(0, &format!("command gaia_ml compile $DATA/bench/{model}.onnx -o out --json {flags}"));
    if !case.contains("--quantize") {
        let run =
            format!("command gaia_ml run $DATA/bench/{model}.onnx --stage aie1 --layer-config out/layer_config.json");
        assert_recorded(&shell.ok(&format!("{run} --data-file {data}")), &format!("bench/{model}"));
    }

    let number = |within: &Value, path: &str| within.pointer(path).and_then(Value::as_f64).unwrap();
    let kernels = manifest["constraints"]["kernels"].as_array().unwrap();
    let most = |path| kernels.iter().map(|kernel| number(kernel, path)).fold(0.0, f64::max);
    let figures = [
        ("first-output", number(&manifest, "/program_latency/first_output_us")),
        ("interval", number(&manifest, "/program_latency/steady_state_ii_us")),
        ("tiles", kernels.len() as f64),
        ("data bytes", most("/memory/total_bytes")),
        ("program bytes", most("/program_memory_bytes")),
        ("stack bytes", most("/memory/stack_bytes")),
    ];
    let config = shell.json(0, "cat out/layer_config.json");
    let layers = config["layers"].as_object().unwrap().iter().map(|(name, choices)| one_line(name, choices));
    Frozen {
        figures: figures.map(|(name, value)| (name.to_owned(), value)).into(),
        plan: [one_line("graph", &config["graph"])].into_iter().chain(layers).collect(),
    }
}

/// The case of a row of the manual's table.
fn case_of(row: &str) -> Option<&str> {
    row.strip_suffix("` |")?.split_once("| `latency ").map(|(_, case)| case)
}

/// The manual with these figures in its table.
fn published(manual: &str, frozen: &BTreeMap<String, Frozen>) -> String {
    let line = |row: &str| {
        let Some(case) = case_of(row) else { return row.to_owned() };
        let (figures, metric) = (&frozen[case].figures, case.split(' ').nth(1).unwrap());
        let value = format!(" {:.3} µs ({}) ", figures[metric], figures["tiles"]);
        row.split('|').enumerate().map(|(column, cell)| if column == 2 { &value } else { cell }).join("|")
    };
    manual.lines().map(|row| line(row) + "\n").collect()
}

#[test]
fn the_benchmarks_stay_within_their_ceilings() {
    let manual = fs::read_to_string(testdata().join(MANUAL)).unwrap();
    let today: BTreeMap<_, _> =
        manual.lines().filter_map(case_of).map(|case| (case.to_owned(), compile(case))).collect();
    if std::env::var_os("GAIA_BLESS").is_some() {
        fs::write(testdata().join(CEILINGS), serde_json::to_string_pretty(&today).unwrap() + "\n").unwrap();
        return fs::write(testdata().join(MANUAL), published(&manual, &today)).unwrap();
    }

    let ceilings: BTreeMap<String, Frozen> =
        serde_json::from_slice(&fs::read(testdata().join(CEILINGS)).unwrap()).unwrap();
    assert_eq!(today.keys().collect_vec(), ceilings.keys().collect_vec());
    let mut faults = Vec::new();
    for ((case, today), ceiling) in today.iter().zip(ceilings.values()) {
        for (name, most) in ceiling.figures.iter().filter(|(name, most)| today.figures[*name] > **most) {
            faults.push(format!("{case}: {name} rose from {most} to {}", today.figures[name]));
        }
        if today.plan != ceiling.plan {
            faults.push(format!("{case}: the plan {:#?} became {:#?}", ceiling.plan, today.plan));
        }
    }
    assert!(faults.is_empty(), "{}\nIf this is meant, run the test with GAIA_BLESS=1.", faults.join("\n"));
    assert!(manual == published(&manual, &ceilings), "the manual's figures are not those of the ceilings");
}
