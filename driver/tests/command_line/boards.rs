//! From a graph to a board: the host and the mover against the emulated graph, new weights, and the make targets.

use std::fs;

use super::{Shell, assert_recorded, assert_same_files};

const SYSTEMSIM: &str = "make -s -C out systemsim INPUT=$PWD/rows.csv";
const ROWS: &str = "cat out/systemsim_output/output.csv";

/// Logs its arguments, says that it is of release `$RELEASE`, and makes what it is asked for.
const MOCK: &str = r#"#!/bin/bash
[[ $1 != --version ]] || exec echo "****** v++ v$RELEASE (64-bit)"
echo "${0##*/} $*" >> ../commands
case "$*" in
*graph/model_graph.cpp) touch libadf.a ;;
*"--mode hls"*) touch "board/$(sed -n 's/^package.output.file=//p' board/hls.cfg)" ;;
*package.tcl*) touch "$(grep -o 'Work/board/[a-z_]*\.xo' board/package.tcl)" ;;
*" -o "*) made=${*/#/ }; made=${made##* -o  }; touch "${made%% *}" ;;
esac
"#;

impl Shell {
    fn systemsim_gives_the_rows_of_hostsim(&self, variables: &str) -> String {
        let said = self.ok(&format!("{SYSTEMSIM} hostsim {variables}"));
        self.ok("cmp out/systemsim_output/output.csv out/hostsim_output/output.csv");
        said
    }

    /// A run with one edit must end in an error that says `reason`, and leave no rows.
    #[track_caller]
    fn systemsim_refuses(&self, file: &str, edit: &str, reason: &str) {
        self.ok(&format!("cp out/{file} sound && sed -i -E '{edit}' out/{file} && ! cmp -s sound out/{file}"));
        let said = self.exits(2, &format!("timeout 100 {SYSTEMSIM}")).stderr;
        assert!(said.contains(reason), "{edit}: {said}");
        self.ok(&format!("cp sound out/{file} && test ! -e out/systemsim_output/output.csv"));
    }

    /// The command lines of a target under a release of Vitis.
    fn commands(&self, release: &str, goal: &str) -> String {
        fs::write(self.path("v++"), MOCK).unwrap();
        self.ok("chmod +x v++ && for tool in aiecompiler vivado c++; do ln -sf v++ $tool; done; rm -f commands");
        self.ok(&format!("PATH=$PWD:$PATH RELEASE={release} make -s -C out {goal} CXX=c++ >&2 && cat commands"))
    }
}

#[test]
fn any_batch_runs_launch_after_launch() {
    let shell = Shell::new();
    for (model, flags) in [
        ("jet_mlp", "--board vck190 --event-period-ns 25 --plio-bits 128 --max-plios 16 --max-tiles 100"),
        ("cnn_nchw", "--board vck5000 --quantize int8 --data-file rows.csv --interface window --exact-tiles 3"),
        ("two_heads", "--board subsystem --latency-metric interval --max-tiles 6 --reloadable"),
    ] {
        shell.repeat_rows(model, 21);
        shell.ok(&format!("rm -rf out; gaia_ml compile $DATA/{model}.onnx -o out {flags}"));
        for (batch, events, launches) in [(1, 3, 3), (7, 20, 3), (1000, 3000, 3), (1000, 1, 1)] {
            shell.repeat_rows(model, events);
            let said = shell.systemsim_gives_the_rows_of_hostsim(&format!("BATCH={batch}"));
            assert!(said.contains(&format!("(events: {events}, launches: {launches})")), "{said}");
        }
    }
}

#[test]
fn results_that_rest_on_no_input_wait_for_their_event() {
    let shell = Shell::new();
    shell.repeat_rows("early_results", 7);
    shell.ok("gaia_ml compile $DATA/early_results.onnx -o out --board vck190");
    shell.systemsim_gives_the_rows_of_hostsim("BATCH=3");
}

#[test]
fn a_state_lasts_from_launch_to_launch() {
    let shell = Shell::new();
    shell.ok("head -1 $DATA/sequences/stream_whole_input.csv | tr , '\\n' | paste -d, - - - > rows.csv");
    let states = "--state next_before=before --state next_h=h --state next_c=c --state next_u=u";
    let compile = format!("gaia_ml compile $DATA/sequences/stream_step.onnx -o out --force --board vck190 {states}");
    for flags in ["--event-period-ns 2000", "--reloadable"] {
        shell.ok(&format!("{compile} {flags}"));
        shell.systemsim_gives_the_rows_of_hostsim("BATCH=7");
    }
    shell.refuses(&format!("{compile} --event-period-ns 2000 --reloadable"), "would spoil its state");
}

#[test]
fn the_vck5000_gets_the_forms_of_its_release() {
    let shell = Shell::new();
    let flags = "--quantize int8 --input-range -3:3 --interface window --multi-tile reduction_split --verify";
    shell.ok(&format!("gaia_ml compile $DATA/jet_mlp.onnx -o out --board vck5000 {flags}"));
    let sources = shell.ok("cat out/kernels/*.cpp out/graph/*.hpp");
    for form in
        ["input_stream<accfloat>*", "input_window<int8>*", "adf::window<16>", "tile::current().set_", ", 300.0)"]
    {
        assert!(sources.contains(form), "{form}");
    }
    for later in ["_cascade<", "_buffer<", "dimensions(", "::aie::set_"] {
        assert!(!sources.contains(later), "{later}");
    }
}

#[test]
fn the_host_refuses_what_hostsim_refuses() {
    let shell = Shell::new();
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o out --board vck190 --quantize int8 --input-range -2:2");
    for row in ["0,nan,0", "0,0,3", "0,0", "0,x,0"] {
        fs::write(shell.path("rows.csv"), format!("1,1,1\n0,1,0\n{row}\n")).unwrap();
        let [system, alone] = ["systemsim BATCH=1", "hostsim"].map(|goal| {
            let said = shell.exits(2, &format!("make -s -C out {goal} INPUT=$PWD/rows.csv")).stderr;
            said.lines().next().unwrap().split_once("error: ").unwrap().1.to_owned()
        });
        assert!(system == alone && system.contains("rows.csv, row 3: "), "{system}");
        assert_eq!(shell.ok("ls out/systemsim_output"), "");
    }
}

#[test]
fn a_broken_system_gets_an_error_and_never_hangs() {
    let shell = Shell::new();
    shell.repeat_rows("two_heads", 4);
    shell.ok("gaia_ml compile $DATA/two_heads.onnx -o out --board vck190 --reloadable --max-tiles 1");
    shell.ok(SYSTEMSIM);
    let (link, mover, host, weights) =
        ("board/system.cfg", "board/pl/mover.cpp", "board/host/model.cpp", "weights/model.weights");
    for (file, edit, reason) in [
        (link, "/modelOutput1/d", "leaves the mover's stream output1 dangling"),
        (link, "s/modelInput1/modelInput0/", "connects modelInput0 twice"),
        (link, "s/modelInput1/modelInput9/", "modelInput9, which is no input PLIO"),
        (link, "s/0.input1:/0.inputs:/", "the mover has no such stream"),
        (link, "s/=312500000/=200000000/", "clocks the mover at 200 MHz"),
        (mover, "s/send<32, 96>/send<32, 64>/", "an event on modelInput0 has 3 words"),
        (mover, "s/receive<32, 96>/receive<32, 128>/", "time-out: modelOutput1 stalled at event 4"),
        (mover, "s/receive<32, 96>/receive<32, 64>/", "has moved 8 words on modelOutput1, but 4 events have 12"),
        (mover, "s/(input0_stamps), rounds, p/\\1, rounds + 1, p/", "reads its stream input0_words, which is empty"),
        (mover, "s/memory\\[word\\];/memory[word + 2048];/", "the mover goes beyond"),
        (mover, "s/<32, /<64, /", "has 64 bits, but model"),
        (host, "/sync.XCL_BO_SYNC_BO_TO_DEVICE/d", "without a sync to the device"),
        (host, "/if ..is_input.buffer.. slot/d", "without a sync from the device"),
        (weights, "6s/^./f/", "is damaged: its checksum does not match"),
        (weights, "9,$d", "is damaged"),
        (weights, "s/^project .*/project 0/", "these weights are for another project"),
        (weights, "s/^gaia-weights 1/gaia-weights 2/", "reads version 1"),
    ] {
        shell.systemsim_refuses(file, edit, reason);
    }
    shell.systemsim_gives_the_rows_of_hostsim("");
}

#[test]
fn a_retrained_model_runs_from_its_weights_alone() {
    let shell = Shell::new();
    let int8 = "--quantize int8 --calibration-data $DATA/cnn_nchw_input.csv";
    for (first, second, flags) in [
        ("jet_mlp", "bench/jet_mlp", "--latency-metric interval --max-tiles 4"),
        ("cnn_nchw", "retrained_cnn", ""),
        ("cnn_nchw", "retrained_cnn", int8),
        ("forests/boosted_multiclass", "forests/retrained_multiclass", "--forest-room 6:3"),
    ] {
        shell.ok(&format!("rm -rf out; gaia_ml compile $DATA/{first}.onnx -o out --board vck190 --reloadable {flags}"));
        let before = shell.tree("out");
        let data = if flags == int8 { "--calibration-data rows.csv" } else { "" };
        shell.ok(&format!("cp $DATA/{second}_input.csv rows.csv"));
        shell.ok(&format!("command gaia_ml weights out $DATA/{second}.onnx -o 'new weights' {data}"));
        assert_same_files(&shell.tree("out"), &before);
        let rows = shell.ok(&format!("{SYSTEMSIM} WEIGHTS=\"$PWD/new weights\" >&2 && {ROWS}"));
        if flags == int8 {
            let run = format!("gaia_ml run $DATA/{second}.onnx --data-file rows.csv --quantize int8 --reloadable");
            let numbers =
                |text: &str| Vec::from_iter(text.trim().split([',', '\n']).map(|it| it.parse::<f32>().unwrap()));
            assert_eq!(numbers(&rows), numbers(&shell.ok(&format!("{run} --max-error 0.03"))));
            continue;
        }
        assert_recorded(&rows, second);
        // One host goes from the new weights back to the old.
        let runs =
            format!("'../new weights' ../rows.csv new.csv weights/model.weights $DATA/{first}_input.csv old.csv");
        shell.ok(&format!("cd out && Work/hostsim/system --batch 3 board/system.cfg {runs}"));
        assert_recorded(&shell.ok("cat out/new.csv"), second);
        assert_recorded(&shell.ok("cat out/old.csv"), first);
    }
}

#[test]
fn make_targets_follow_the_board_and_the_release() {
    let shell = Shell::new();
    let compile = |flags: &str| shell.ok(&format!("rm -rf out; gaia_ml compile $DATA/tiny_mlp.onnx -o out {flags}"));
    let has = |commands: &str, parts: &[&str]| {
        parts.iter().for_each(|part| assert!(commands.contains(part), "{part}\n{commands}"))
    };

    compile("--board vck5000");
    let platform = "--platform=xilinx_vck5000_gen4x8_qdma_2_202220_1";
    has(
        &shell.commands("2022.2", "package"),
        &[
            &format!("aiecompiler {platform} "),
            &format!("v++ -c -t hw {platform} -k model_mover --kernel_frequency 300 "),
            &format!("v++ -l -t hw {platform} --config board/system.cfg "),
            &format!("v++ -p -t hw {platform} Work/board/hw.xsa libadf.a "),
            "--package.boot_mode=ospi",
            "-lxrt_coreutil",
        ],
    );
    let other = shell.exits(2, "PATH=$PWD:$PATH RELEASE=2025.1 make -s -C out link").stderr;
    assert!(other.contains("needs Vitis 2022.2, and this is '2025.1'"), "{other}");

    compile("--board vck190 --reloadable");
    let package = "package ROOTFS=Makefile IMAGE=README.md";
    has(
        &shell.commands("2025.1", &format!("{package} AIECOMPILER=v++ TARGET=hw_emu")),
        &[
            "v++ -c --mode aie --platform=xilinx_vck190_base_202510_1 ",
            "v++ -c --mode hls --platform=xilinx_vck190_base_202510_1 --config board/hls.cfg ",
            "Work/board/model_mover.xo libadf.a -o Work/board/hw_emu.xsa",
            "--package.boot_mode=sd --package.image_format=ext4 --package.rootfs=Makefile ",
            "--package.defer_aie_run --package.sd_file Work/board/host --package.sd_file weights/model.weights",
        ],
    );
    has(&shell.commands("2026.1", package), &["v++ -p -t hw --platform=Work/board/hw.xsa libadf.a "]);
    let old = shell.exits(2, "PATH=$PWD:$PATH RELEASE=2023.2 make -s -C out xo").stderr;
    assert!(old.contains("needs Vitis 2024.2 or later"), "{old}");

    compile("--board subsystem --rtl --event-period-ns 100 --name tau");
    let link =
        "v++ --link --mode vss --part=xcvp2802-vsva5601-2MHP-e-S --config board/system.cfg Work/board/tau_kernel.xo";
    has(&shell.commands("2025.1", "link"), &["vivado -mode batch ", link]);
    has(
        &shell.ok("cat out/board/system.cfg"),
        &[
            ":tau_kernel_0,ai_engine_0\n",
            "=tau_kernel_0.m_axis_input0:ai_engine_0.tauInput0\n",
            ":tau_kernel_0.s_axis_output0\n",
        ],
    );
}

#[test]
#[ignore = "needs libxrt-dev, Icarus Verilog and Verilator"]
fn open_tools_take_the_host_and_the_subsystem() {
    let shell = Shell::new();
    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o out --board vck190 --reloadable");
    shell.ok("make -s -C out host CXX='g++ -Wall -Wextra -Werror'");
    assert!(shell.exits(1, "out/Work/board/host").stderr.contains("usage: host"));

    shell.ok("gaia_ml compile $DATA/tiny_mlp.onnx -o block --board subsystem --rtl --event-period-ns 25 --max-plios 8");
    shell.ok("make -s -C block rtlsim && cmp block/{rtlsim,hostsim}_output/output.csv");
    shell.ok("verilator --lint-only -Wall --top-module model_kernel block/rtl/*.sv block/board/pl/*.sv");
}
