//! Every value of every flag of gaia-ml 0.10.0 changes the result as documented, or is refused with a reason.

use serde_json::{Value, json};

use super::Shell;

const DENSE: &str = "faults/batch_of_four";
const CONV: &str = "faults/separable";
const FOREST: &str = "forests/oblivious";
const TINY: &str = "tiny_mlp";

fn command(model: &str, flags: &str) -> String {
    format!("command gaia_ml compile $DATA/{model}.onnx -o out --force --search-effort 0 {flags}")
}

impl Shell {
    /// The manifest, with the text of the kernels under `sources`.
    #[track_caller]
    fn compiled(&self, model: &str, flags: &str) -> Value {
        let mut manifest = self.json(0, &format!("{} --json", command(model, flags)));
        manifest["sources"] = self.ok("cat out/kernels/*.cpp out/graph/*.hpp").into();
        manifest
    }

    #[track_caller]
    fn gives(&self, model: &str, flags: &str, pointer: &str, expected: Value) {
        assert_eq!(self.compiled(model, flags).pointer(pointer), Some(&expected), "{flags}");
    }

    #[track_caller]
    fn rejects(&self, model: &str, flags: &str, reason: &str) {
        self.refuses(&command(model, flags), reason);
    }
}

fn chosen<'m>(manifest: &'m Value, layer: &str) -> &'m Value {
    let layers = manifest["schedule"]["layer_config"]["layers"].as_object().unwrap();
    layers.get(layer).unwrap_or_else(|| layers.values().next().unwrap())
}

fn number(manifest: &Value, pointer: &str) -> f64 {
    manifest.pointer(pointer).and_then(Value::as_f64).unwrap()
}

const TILES: &str = "/aie_program/kernel_count";
const INTERVAL: &str = "/program_latency/steady_state_ii_us";

#[test]
fn schedule_implementation() {
    let shell = Shell::new();
    let dense = ["scalar", "vector_dot", "stream_outer_product", "mmul", "mmul_direct"];
    let trees = ["quickscorer", "quickscorer_prefix", "tree_traversal"];
    let shared = ["direct", "vector_dot", "integer_vector", "sliding_mac", "line_buffer"];
    let conv = shared.iter().chain(&["spatial_oc_vector", "stream_vector", "adaptive_vector"]);
    let depthwise = shared.iter().chain(&["multiplier_vector"]);
    let cases = (dense.map(|name| (DENSE, "dense", name.to_owned())).into_iter())
        .chain(trees.map(|name| (FOREST, "", name.to_owned())))
        .chain(conv.map(|name| (CONV, "conv", format!("conv2d_{name}"))))
        .chain(depthwise.map(|name| (CONV, "depthwise", format!("depthwise_conv2d_{name}"))));
    for (model, layer, name) in cases {
        let flag = format!("--max-tiles 1 --schedule-implementation {name}");
        let strategy = gaia_target_aie1::strategy::Strategy::named(&name).unwrap().name;
        assert_eq!(chosen(&shell.compiled(model, &flag), layer)["implementation"], strategy);
        shell.rejects(if model == FOREST { DENSE } else { FOREST }, &flag, "serves no layer of this model");
    }
    let [auto, unset] = ["--schedule-implementation auto", ""].map(|flag| shell.compiled(TINY, flag));
    assert_eq!(auto["sources"], unset["sources"]);
}

#[test]
fn weight_layout() {
    let shell = Shell::new();
    let conv = ["conv_oc_packed", "conv_sliding_packed", "conv_spatial4_packed", "conv_spatial_broadcast_packed"];
    for (model, layout) in [(DENSE, "row_major"), (DENSE, "packed")].into_iter().chain(conv.map(|name| (CONV, name))) {
        let manifest = shell.compiled(model, &format!("--max-tiles 1 --weight-layout {layout}"));
        let strategy = chosen(&manifest, "conv")["implementation"].as_str().unwrap();
        assert!(gaia_target_aie1::strategy::Strategy::named(strategy).unwrap().contract.layouts.contains(&layout));
        shell.rejects(FOREST, &format!("--weight-layout {layout}"), "serves no layer of this model");
    }
    shell.gives(FOREST, "--weight-layout auto", "/schedule/options/weight_layout", json!("auto"));
}

#[test]
fn splits_and_tile_sizes() {
    let shell = Shell::new();
    // Each size must come out below the whole extent.
    for (model, mode, sizes) in [
        (DENSE, "output_split", &[("tile_output", 16)][..]),
        (DENSE, "reduction_split", &[("tile_input", 16)]),
        (DENSE, "batch_split", &[("tile_batch", 4)]),
        (CONV, "output_split", &[("tile_output", 2)]),
        (CONV, "spatial_split", &[("tile_batch", 2)]),
        (
            CONV,
            "channel_unroll --schedule-objective throughput --max-tiles 8",
            &[("tile_output", 2), ("tile_input", 2)],
        ),
        (FOREST, "forest_split --tile-output 1", &[("tile_output", 2)]),
    ] {
        let manifest = shell.compiled(model, &format!("--multi-tile {mode}"));
        assert!(sizes.iter().all(|(key, whole)| chosen(&manifest, "conv")[key].as_u64().unwrap() < *whole), "{mode}");
        assert!(number(&manifest, TILES) > 1.0, "{mode}");
    }
    shell.gives(DENSE, "--multi-tile none --max-tiles 1", TILES, json!(1));
    shell.rejects(TINY, "--multi-tile spatial_split", "no layer of this model can be cut in two");
    for (model, flag, key) in [
        (DENSE, "--tile-output", "tile_output"),
        (DENSE, "--tile-input", "tile_input"),
        (DENSE, "--tile-batch", "tile_batch"),
        (CONV, "--tile-input", "tile_column"),
    ] {
        assert_eq!(chosen(&shell.compiled(model, &format!("{flag} 2")), "conv")[key], 2);
        shell.rejects(model, &format!("{flag} 0"), "must be at least 1");
    }
}

#[test]
fn objectives_and_limits() {
    let shell = Shell::new();
    let [auto, latency, throughput, compact] = ["auto", "latency", "throughput", "compact"].map(|objective| {
        shell.compiled("jet_mlp", &format!("--max-tiles 3 --schedule-objective {objective} --search-effort 0.02"))
    });
    assert_eq!(auto["sources"], latency["sources"]);
    assert!(number(&compact, TILES) == 1.0 && number(&latency, INTERVAL) < number(&compact, INTERVAL));
    assert!(number(&throughput, INTERVAL) <= number(&latency, INTERVAL));
    assert_eq!(throughput["schedule"]["options"]["objective"], "throughput");

    let loose = shell.compiled(DENSE, "--target-latency-us 5");
    assert_eq!(number(&loose, "/program_latency/margin_us"), 5.0 - number(&loose, INTERVAL));
    assert_eq!([number(&loose, TILES), number(&loose, "/schedule/options/target_latency_us")], [1.0, 5.0]);
    shell.rejects(DENSE, "--target-latency-us 0.01", "GAIA-TARGET-II-IMPOSSIBLE");
    shell.gives(TINY, "--preferred-ii-us 0.001 --max-kernels 1", "/program_latency/met_target", json!(false));
    shell.gives(DENSE, "--exact-tiles 3 --search-effort 0.02", "/contract_evaluation/observed/tile_count", json!(3));
    shell.rejects(DENSE, "--exact-tiles 3 --max-tiles 2", "is more than the 2 that may be used");
    let plans = |flag| {
        let manifest = shell.compiled("jet_mlp", &format!("--search-effort 0.02 --max-tiles 2 {flag}"));
        number(&manifest, "/schedule/analysis/graph_planning/evaluated_plans")
    };
    assert!(plans("--aggressive-latency-search") > plans(""));

    let small = shell.compiled("jet_mlp", "--memory-limit-bytes 8000 --schedule-objective compact");
    assert!(
        small["constraints"]["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .all(|kernel| number(kernel, "/memory/total_bytes") <= 8e3)
    );
    shell.rejects(TINY, "--memory-limit-bytes 100", "GAIA-AIE-MEMORY-FIT");
}

#[test]
fn ports_and_lanes() {
    let shell = Shell::new();
    let interface = |name| shell.compiled(TINY, &format!("--max-tiles 1 --interface {name}"));
    let [stream, window, auto] = ["stream", "window", "auto"].map(interface);
    assert_eq!(
        [&stream, &window].map(|manifest| &manifest["graph"]["connections"][0]["interface"]),
        ["stream", "window"]
    );
    assert!(auto["sources"] == stream["sources"] || auto["schedule"]["layer_config"]["graph"]["windows"] == true);
    for (mode, width) in [("auto", 3), ("padded", 8), ("logical", 3), ("compact", 3), ("auto --plio-bits 64", 4)] {
        shell.gives(
            TINY,
            &format!("--io-vectorization {mode}"),
            "/input_data/partitions/0/physical_width",
            json!(width),
        );
    }
    for clock in [312.5, 500.0] {
        let manifest = shell.compiled(TINY, &format!("--plio-frequency-mhz {clock}"));
        assert!((number(&manifest, "/latency_estimates/io_latency/input_us") - 3.0 / clock).abs() < 1e-9);
        assert!(manifest["sources"].as_str().unwrap().contains(&format!("\", {clock}")));
    }
    let intervals = [1, 4, 5, 8, 64]
        .map(|lanes| number(&shell.compiled(DENSE, &format!("--max-tiles 1 --vector-lanes {lanes}")), INTERVAL));
    assert!(
        intervals[0] > intervals[1]
            && intervals[1] == intervals[2]
            && intervals[2] > intervals[3]
            && intervals[3] == intervals[4]
    );
    shell.rejects(TINY, "--vector-lanes 0", "must be at least 1");
}

#[test]
fn number_types() {
    let shell = Shell::new();
    let data = "--data-file $DATA/tiny_mlp_input.csv";
    for flag in ["--quantize", "--schedule-dtype", "--schedule-dtype int8 --quantize"] {
        for dtype in ["float32", "int32", "int16", "int8"] {
            shell.gives(TINY, &format!("{data} {flag} {dtype}"), "/input_data/dtype", json!(dtype));
        }
        shell.rejects(TINY, &format!("{data} {flag} int4"), "no code is generated for int4");
    }
}

#[test]
fn the_model_and_its_events() {
    let shell = Shell::new();
    shell.gives("jet_mlp", "--input-shape 2,16 --max-tiles 1", "/input_data/input_width", json!(32));
    shell.rejects(TINY, "--input-shape 1,4", "does not fit its shape");
    for (flags, events) in [("--data-file", 4), ("--input-data", 4), ("--simulation-events 9 --sim 2 --data-file", 2)] {
        shell.gives(TINY, &format!("{flags} $DATA/tiny_mlp_input.csv"), "/input_data/event_count", json!(events));
    }
    let unknown = |flag| {
        shell.json(0, &format!("gaia_ml inspect $DATA/tiny_mlp.onnx --stage raw --json {flag}"))["dynamic_tensors"]
            .take()
    };
    assert_eq!([unknown(""), unknown("--no-shape-inference")], [json!([]), json!(["gemm0_0", "relu1_0"])]);
    assert_eq!(shell.compiled(TINY, "--no-shape-inference")["sources"], shell.compiled(TINY, "")["sources"]);
    shell.rejects(TINY, "--cnn-row-kernel u7", "--schedule-implementation");
}

/// Follows keys such as `a.b[].c`, through every item of a list.
fn has_key(value: &Value, path: &str) -> bool {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    match first.strip_suffix("[]") {
        _ if path.is_empty() => true,
        Some(list) => value[list]
            .as_array()
            .is_some_and(|items| !items.is_empty() && items.iter().all(|item| has_key(item, rest))),
        None => value.get(first).is_some_and(|inner| has_key(inner, rest)),
    }
}

#[track_caller]
fn assert_keys(value: &Value, groups: &[(&str, &str)]) {
    let paths =
        groups.iter().flat_map(|(prefix, keys)| keys.split_whitespace().map(move |key| format!("{prefix}{key}")));
    let missing = Vec::from_iter(paths.filter(|path| !has_key(value, path)));
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_manifest_has_the_keys_of_gaia_ml() {
    let manifest = Shell::new().compiled(CONV, "--search-effort 0.02");
    let latency = "first_output_us steady_state_ii_us total_us target_latency_us margin_us met_target kernels[]";
    assert_keys(
        &manifest,
        &[
            ("", "output files[] log log_path diagnostics generated_files[] aie_program.kernel_count"),
            ("program_latency.", latency),
            ("latency_estimates.estimated_compiler_latency.", latency),
            ("latency_estimates.", "theoretical_minimum_compute.latency_us theoretical_minimum_compute.macs"),
            ("latency_estimates.", "io_latency.input_us io_latency.output_us io_latency.steady_state_ii_us"),
            ("latency_estimates.", "user_requested_latency.steady_state_ii_us"),
            (
                "latency_estimates.calibration_consistency.",
                "schedule_steady_state_ii_us emitted_program_steady_state_ii_us delta_us ratio",
            ),
            ("aie_program.kernels[].", "name implementation"),
            ("constraints.", "fits diagnostics architecture.name architecture.clock_hz architecture.tile_memory_bytes"),
            ("constraints.kernels[].", "kernel fits memory.total_bytes memory.limit_bytes"),
            ("aie_stack.", "current_stack_bytes max_safe_stack_bytes headroom_bytes suggested_command"),
            ("graph.", "entrypoint connections[].source connections[].target placement"),
            ("input_data.", "event_count input_width dtype golden_output"),
            ("input_data.partitions[].", "logical_width physical_width fractional_bits"),
            ("output_data.", "dtype files[] fractional_bits dequantization_scale"),
            ("provenance.", "model_sha256 weights_sha256 input_data_sha256"),
            (
                "schedule.options.",
                "objective implementation dtype vector_lanes tile_batch tile_input tile_output multi_tile",
            ),
            ("schedule.options.", "weight_layout interface io_vectorization memory_limit_bytes plio_frequency_mhz"),
            (
                "schedule.candidates[].",
                "operation_id op_kind implementation legal codegen_ready parallelism.mode parallelism.tiles",
            ),
            ("schedule.analysis.capability_contracts[].", "query strategy match legality estimate lowering"),
            ("schedule.analysis.capability_summary.", "evaluated matched legal codegen_ready"),
            ("schedule.analysis.strategy_enumeration[].", "declared_strategies[] constructed admitted rejected"),
            (
                "schedule.analysis.graph_planning.",
                "incumbent challenger evaluated_plans applied_challenger region_opportunities[]",
            ),
            ("schedule.analysis.", "operations[].shape_analysis latency.first_output_us latency.steady_state_ii_us"),
            ("schedule.analysis.operations[].cross_validation.", "selected candidates[].evidence candidates[].reason"),
        ],
    );
    let validation = &manifest["schedule"]["analysis"]["operations"][1]["cross_validation"];
    assert_eq!(validation["selected"]["steady_state_ii_us"], manifest["program_latency"]["steady_state_ii_us"]);
    assert!(validation["candidates"].as_array().unwrap().iter().any(|other| other["evidence"] == "estimate"));
    assert_eq!(manifest["latency_estimates"]["theoretical_minimum_compute"]["macs"], 2 * 3 * 4 * 4 + 2 * 2 * 3 * 8);
}

#[test]
fn inspect_has_the_keys_of_each_stage_and_says_what_does_not_fit() {
    let shell = Shell::new();
    let stages = [
        ("raw", "model_name inspect_stage inputs outputs opsets operation_count tensor_count operations[].attributes"),
        ("algebra", "algebra_optimization"),
        ("canonicalize", "canonicalization math_graph"),
        ("math", "math_optimization optimized_math_graph"),
        ("loop", "loop_lowering loop_graph"),
        ("schedule", "schedule"),
        ("constraints", "aie_program constraints"),
        ("all", ""),
    ];
    for (at, (stage, _)) in stages.iter().enumerate() {
        let report = shell.json(0, &format!("gaia_ml inspect $DATA/tiny_mlp.onnx --json --stage {stage}"));
        for (index, (_, keys)) in stages.iter().enumerate() {
            assert!(keys.split_whitespace().all(|key| has_key(&report, key) == (index <= at)), "{stage}: {keys}");
        }
    }
    let unfit = "gaia_ml inspect $DATA/tiny_mlp.onnx --memory-limit-bytes 100";
    let constraints = shell.json(0, &format!("{unfit} --json"))["constraints"].take();
    assert_eq!(
        json!([constraints["fits"], constraints["diagnostics"][0]["code"]]),
        json!([false, "GAIA-AIE-MEMORY-FIT"])
    );
    assert!(shell.ok(&format!("{unfit} --stage constraints")).contains("Does not fit: "));
}

#[test]
fn show_lists_what_the_flags_take() {
    let shell = Shell::new();
    let shown = shell.json(0, "command gaia_ml show optimizers --json");
    assert_keys(&shown, &[("optimizers[].", "name stage description runs_on dependencies status")]);
    let text = shell.ok("command gaia_ml show optimisers");
    for name in ["algebra", "canonicalize", "math", "loop", "schedule", "quantization", "constraints"] {
        assert!(
            shown["optimizers"].as_array().unwrap().iter().any(|entry| entry["name"] == name) && text.contains(name)
        );
    }
    for target in shell.json(0, "command gaia_ml show targets --json")["targets"].as_array().unwrap() {
        let flag = format!("--target {}", target["target_id"].as_str().unwrap());
        shell.gives(TINY, &flag, "/constraints/architecture/part", target["part"].clone());
    }
}
