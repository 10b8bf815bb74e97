//! A whole project, through its Makefile.

use std::fs;

use tempfile::TempDir;

use super::harness::*;

const TEST_VECTOR_ROWS: &str = "11,14,17,20,10.5\n0,0,0,0.5,0";

fn project() -> TempDir {
    let folder = tempfile::Builder::new().prefix("a project's ").tempdir().unwrap();
    lay_out("project", folder.path());
    folder
}

#[test]
fn hostsim_builds_once_and_leaves_no_stale_result() {
    let folder = project();
    let project = folder.path();
    let hostsim = |input: &str| make(project, &["hostsim", &format!("INPUT={input}")]);
    let built_at = || fs::metadata(project.join("Work/hostsim/model")).unwrap().modified().unwrap();

    make(project, &["hostsim"]).gives(TEST_VECTOR_ROWS).counts(
        r#"{"name": "head", "vector_ops": 8, "loads": 8, "stores": 0, "stream_words_in": 16, "stream_words_out": 0}"#,
    );
    let first_build = built_at();

    let awkward = "my \"rows\"; it's $(error expanded) `false` #1.csv";
    write(project, awkward, &"1,1,1,1,1,1,1,1\n".repeat(50));
    let rows = ["3,3,3,3,4.5"; 50].join("\n");
    hostsim(awkward).gives(&rows);
    hostsim(project.join(awkward).to_str().unwrap()).gives(&rows);
    assert_eq!(built_at(), first_build);

    let own_output = hostsim("hostsim_output/output.csv");
    assert!(!own_output.succeeded && own_output.rows.is_some(), "{own_output:?}");
    hostsim("absent.csv").refuses("cannot read absent.csv");

    let weights = fs::read_to_string(project.join("weights/head_weights.hpp")).unwrap();
    write(project, "weights/head_weights.hpp", &weights.replace("{\n    1,", "{\n    2,"));
    hostsim("").gives(&TEST_VECTOR_ROWS.replace("11", "12"));
    make(project, &["hostsim", "HOSTSIM_CXXFLAGS=-fno-such-flag"]).refuses("-fno-such-flag");

    write(project, "Work/notes.txt", "mine");
    write(project, "hostsim_output/kept.csv", "mine");
    assert!(make(project, &["clean"]).succeeded);
    assert!(!project.join("Work/hostsim").exists());
    for kept in ["Work/notes.txt", "hostsim_output/kept.csv", "hostsim/ports.txt", awkward] {
        assert!(project.join(kept).exists(), "{kept}");
    }
}

#[test]
fn the_sanitizers_find_a_scalar_access_outside_a_table() {
    let folder = project();
    let project = folder.path();
    let sanitized = || make(project, &["hostsim", "HOSTSIM_SANITIZE=1"]);
    let clean = sanitized();
    assert_eq!(clean.gives(TEST_VECTOR_ROWS).printed.lines().count(), 1, "{}", clean.printed);

    let source = fs::read_to_string(project.join("kernels/rectify.cpp")).unwrap();
    let stray = "{\n  static float table[4];\n  volatile float* volatile start = table;\n  start[4] = 1;\n";
    write(project, "kernels/rectify.cpp", &source.replacen("{\n  ", &format!("{stray}  "), 1));
    sanitized().refuses("AddressSanitizer: global-buffer-overflow");
}

#[test]
fn vitis_targets_pass_their_flags_and_status() {
    let folder = project();
    let project = folder.path();
    let tools = ["AIECOMPILER=echo", "X86SIMULATOR=echo", "AIESIMULATOR=echo"];
    for (goal, log, flags) in [
        ("x86sim", "x86_compile.log", "--target=x86sim --workdir=Work/model/x86 graph/model_graph.cpp"),
        ("aie", "aie_compile.log", "--target=hw --workdir=Work/model/aie --stacksize=1024 --xlopt=1 graph/"),
        ("aie_fifo", "aie_compile.log", "--xlopt=1 --evaluate-fifo-depth graph/"),
        ("aie_profile", "aie_compile.log", "--xlopt=0 graph/"),
        ("aiesim", "aiesim.log", "--pkg-dir=Work/model/aie --hang-detect-time=1000000"),
        ("aiesim_profile", "aiesim.log", "--pkg-dir=Work/model/aie --profile"),
    ] {
        let outcome = make(project, &[&[goal, "AIE_PROFILE_XLOPT=0"], &tools[..]].concat());
        // This simulator succeeds and gives no output.
        assert_eq!(outcome.succeeded, !goal.starts_with("aiesim"), "{}", outcome.printed);
        let logged = fs::read_to_string(project.join(log)).unwrap();
        assert!(logged.contains(flags), "{goal}: {logged}");
    }
    let mock = concat!("AIECOMPILER=", env!("CARGO_MANIFEST_DIR"), "/../testdata/mock-vitis/v++");
    for (goal, built, target) in [("x86", "x86", "x86sim\n"), ("aie_fifo", "aie", "hw\n")] {
        assert!(make(project, &[goal, mock]).succeeded, "{goal}");
        assert_eq!(fs::read_to_string(project.join(format!("Work/model/{built}/target"))).unwrap(), target);
    }
    assert!(!make(project, &["aie", "AIECOMPILER=false"]).succeeded);
    make(project, &["aie", "AIECOMPILER=./absent"]).refuses("./absent was not found");
}
