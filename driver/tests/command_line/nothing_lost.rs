use std::path::Path;

use super::{Shell, assert_same_files};

const TINY: &str = "gaia_ml compile $DATA/tiny_mlp.onnx";
const HEADS: &str = "gaia_ml compile $DATA/two_heads.onnx";
/// No file can grow past 4 KiB: a write fails as on a full disk, or without the trap kills the process.
const SMALL_DISK: &str = "ulimit -c 0 -f 4";

#[test]
fn only_force_writes_into_a_directory_that_holds_something() {
    let shell = Shell::new();
    shell.ok(&format!("mkdir empty && cd empty && {TINY} -o . && cd .. && {TINY} -o fresh"));
    assert_same_files(&shell.tree("empty"), &shell.tree("fresh"));
    shell.refuses(&format!("{HEADS} -o fresh"), "fresh is not empty");
    assert_same_files(&shell.tree("fresh"), &shell.tree("empty"));
    shell.refuses(&format!("echo mine > file; {TINY} -o file --force"), "not a directory");
    shell.refuses("gaia-translate --import-onnx file -o file", "not an ONNX model");
    shell
        .refuses("cp $DATA/tiny_mlp.onnx m.onnx; gaia-translate --import-onnx m.onnx -o ./m.onnx", "replace the model");
}

#[test]
fn force_replaces_our_files_and_keeps_all_others() {
    let shell = Shell::new();
    let add_own = |project: &str| {
        shell.ok(&format!("cp $DATA/tiny_mlp* {project} && echo mine | tee {project}/notes {project}/kernels/own.txt"))
    };
    shell.ok(&format!("{HEADS} -o out && {TINY} -o expected --data-file $DATA/tiny_mlp_input.csv"));
    add_own("out");
    add_own("expected");
    shell.ok("gaia_ml compile out/tiny_mlp.onnx -o out --data-file out/tiny_mlp_input.csv --force");
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));
}

#[test]
fn force_keeps_each_edit_for_good() {
    let shell = Shell::new();
    shell.ok(&format!("{HEADS} -o out && {TINY} -o expected"));
    // The new project lacks some of these.
    let edited = "Makefile compile.log testVectors/golden_output_1.csv graph/model_graph.hpp $(cd out; ls kernels/*.cpp | tail -n 1)";
    shell.ok(&format!("for name in {edited}; do echo first >> out/$name; (cd out; mkdir -p ../expected/kept-1; cp --parents $name ../expected/kept-1); done"));
    let said = shell.ok(&format!("{TINY} -o out --force"));
    assert!(said.contains("are kept in out/kept-1: Makefile, compile.log, graph/model_graph.hpp, kernels/"), "{said}");
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));

    shell.ok("echo >> out/manifest.json && mkdir expected/kept-2 && cp out/manifest.json expected/kept-2");
    assert!(shell.ok(&format!("{TINY} -o out --force")).contains("are kept in out/kept-2: manifest.json\n"));
    assert!(!shell.ok(&format!("{HEADS} -o out --force && {TINY} -o out --force")).contains("kept"));
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));
}

#[test]
fn what_gaia_writes_later_or_in_parts_is_no_edit() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o out --verify && {TINY} -o out --force --simulation-events 20000"));
    shell.ok(&format!("(cd out && sha256sum -c .generated.sha256) && {HEADS} -o out --force && ! ls -d out/kept*"));
}

#[test]
fn without_checksums_each_file_that_differs_is_kept() {
    let shell = Shell::new();
    shell.ok(&format!(
        "{TINY} -o out && rm out/.generated.sha256 && echo edit >> out/Makefile && {TINY} -o out --force"
    ));
    assert_eq!(shell.ok("cd out/kept-1 && find . -type f && tail -n 1 Makefile"), "./Makefile\nedit\n");
}

#[test]
fn the_other_commands_keep_edits_too() {
    let shell = Shell::new();
    let emit = "gaia-translate --import-onnx $DATA/tiny_mlp.onnx | gaia-opt --gaia-aie1-pipeline=search-effort=0.02 \
                | gaia-translate --emit-adf -o out --force";
    let explore = "gaia_ml explore $DATA/tiny_mlp.onnx --max-tiles 1 -o many --force";
    for (command, project) in [(emit, "out"), (explore, "many/float32_1_tile")] {
        let said = shell.exits(0, &format!("{command} && echo edit >> {project}/Makefile && {command}")).stderr;
        let (top, inner) = project.split_once('/').unwrap_or((project, ""));
        assert!(said.contains(&format!("are kept in {top}/kept-1: {inner}")), "{said}");
        assert_eq!(shell.ok(&format!("find {top}/kept-1 -type f -exec tail -n 1 {{}} +")), "edit\n");
    }
}

#[test]
fn force_over_a_project_of_gaia_ml_keeps_its_unlisted_readme() {
    let shell = Shell::new();
    shell.ok(r#"mkdir -p out/kernels && cd out && echo '{"generated_files": ["Makefile", "kernels/k.cpp"]}' > manifest.json"#);
    shell.ok("cd out && touch Makefile kernels/k.cpp compile.log && echo edited > README.md && echo mine > README.gaia-ml.md");
    let before = shell.tree("out");
    shell.refuses(&format!("{TINY} -o out --force"), "out/README.md is not listed as generated");
    assert_same_files(&shell.tree("out"), &before);

    let said = shell.ok(&format!("rm out/README.gaia-ml.md && {TINY} -o out --force"));
    assert!(said.contains("the earlier README.md is kept as README.gaia-ml.md"), "{said}");
    assert_eq!(shell.ok("cd out/kept-1 && ls . kernels && rm -r ../kept-1").split_whitespace().count(), 7);
    shell.ok(&format!("{TINY} -o out --force && {TINY} -o expected && echo edited > expected/README.gaia-ml.md"));
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));
}

#[test]
fn a_file_in_the_way_stops_everything() {
    for (setup, flags, reason) in [
        ("mkdir out && echo mine > out/Makefile", "", "out/Makefile is not listed as generated"),
        ("mkdir out && echo '{}' > out/manifest.json", "", "out/manifest.json is not listed as generated"),
        ("mkdir out mine && ln -s ../mine out/kernels", "", "out/kernels is not a plain directory"),
        (
            &format!("{TINY} -o out && echo 1,2,3 > out/testVectors/output.csv"),
            "--data-file out/testVectors/output.csv",
            "out/testVectors/output.csv is an input of this run",
        ),
    ] {
        let shell = Shell::new();
        shell.ok(setup);
        let before = shell.tree(".");
        shell.refuses(&format!("{TINY} -o out --force {flags}"), reason);
        assert_same_files(&shell.tree("."), &before);
    }
}

#[test]
fn a_manifest_cannot_have_a_file_outside_its_project_removed() {
    let shell = Shell::new();
    shell.ok("mkdir out beside && echo mine > beside/file && ln -s ../beside out/link");
    shell.ok(r#"echo "{\"generated_files\": [\"../beside/file\", \"$PWD/beside/file\", \"link/file\", \"link\", \"\"]}" > out/manifest.json"#);
    shell.ok(&format!("{TINY} -o out --force"));
    assert_eq!(shell.ok("cat beside/file out/link/file"), "mine\nmine\n");
}

#[test]
fn a_failed_compilation_or_a_full_disk_changes_nothing() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o old"));
    let before = shell.tree(".");
    for output in ["old --force", "new"] {
        shell.refuses(&format!("gaia_ml compile $DATA/cases/unsupported.onnx -o {output}"), "not supported");
        shell.refuses(&format!("{HEADS} -o {output} --data-file $DATA/tiny_mlp_input.csv"), "the model takes 8");
        shell.refuses(&format!("trap '' XFSZ; {SMALL_DISK}; {HEADS} -o {output}"), "cannot write a project");
        assert_same_files(&shell.tree("."), &before);
        assert!(!shell.path("new").exists());
    }
}

#[test]
fn a_kill_leaves_the_old_project_or_none() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o old && {HEADS} -o expected"));
    let before = shell.tree("old");
    for output in ["old --force", "new"] {
        assert_eq!(shell.run(&format!("{SMALL_DISK}; exec {HEADS} -o {output}")).status, None);
    }
    let mut after = shell.tree("old");
    after.retain(|path, _| !path.starts_with(".gaia-staging"));
    assert_same_files(&after, &before);
    assert!(!shell.path("new").exists());
    shell.ok(&format!("{HEADS} -o old --force"));
    assert_same_files(&shell.tree("old"), &shell.tree("expected"));
}

#[test]
fn a_replacement_that_was_cut_short_is_finished_by_the_next() {
    let shell = Shell::new();
    // The state after the first renames: the journal lists the files, and the manifest and Makefile are gone.
    shell.ok(&format!("{HEADS} -o out && mv out/manifest.json out/.gaia-incomplete.json && rm out/Makefile"));
    shell.ok(&format!("{TINY} -o out --force && {TINY} -o expected"));
    assert!(shell.tree("out").contains_key(Path::new("Makefile")));
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));
}

#[test]
fn a_disk_that_fills_while_events_stream_changes_nothing() {
    let shell = Shell::new();
    shell.ok(&format!("{HEADS} -o old"));
    let before = shell.tree(".");
    // The first limit stops the test vectors, and the second the temporary file of events.
    for (events, reason) in [(40_000, "cannot write a project"), (120_000, "cannot keep the events")] {
        shell.refuses(
            &format!("trap '' XFSZ; ulimit -f 1024; {TINY} -o old --force --simulation-events {events}"),
            reason,
        );
        assert_same_files(&shell.tree("."), &before);
    }
}

/// An earlier project of so many files that a signal comes while they leave, and a file of the user's.
fn many_files(project: &str) -> String {
    let list = r#"echo "{\"generated_files\": [\".generated.sha256\", $(seq -s, -f '"%g"' 3000)]}" > manifest.json"#;
    let list = format!("{list}; sha256sum manifest.json $(seq 3000) > .generated.sha256");
    format!(
        "rm -rf {project}; mkdir -p {project}/own; cd {project}; echo mine > own/notes; seq 3000 | xargs touch; {list}"
    )
}

/// Replaces a project, and sends a signal once the renames have begun in one of the folders `watched`.
fn interrupted(project: &str, watched: &str, signal: &str) -> String {
    format!(
        "$BIN/{TINY} -o {project} --force --search-effort 0.02 &
         until [ -e {watched}/.gaia-incomplete.json ] || ! kill -0 $!; do :; done; kill -{signal} $!; wait"
    )
}

#[test]
fn a_signal_during_the_renames_leaves_a_whole_project() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o expected && mkdir expected/own && echo mine > expected/own/notes"));
    for signal in ["TERM", "KILL"] {
        shell.ok(&many_files("out"));
        let before = shell.tree("out");
        shell.run(&interrupted("out", ".out.gaia-aside-*", signal));
        if signal == "KILL" {
            let mut after = shell.tree("out");
            after.retain(|path, _| !path.starts_with(".gaia-staging"));
            // On a busy machine the kill may come late.
            assert!(after == before || after == shell.tree("expected"));
            shell.ok(&format!("{TINY} -o out --force"));
        }
        assert_same_files(&shell.tree("out"), &shell.tree("expected"));
        assert_eq!(shell.ok("ls -A"), "expected\nout\n");
    }
}

#[test]
fn without_a_stand_in_a_signal_waits_or_is_mended_by_the_next_run() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o expected && mkdir expected/own && echo mine > expected/own/notes"));
    // The name of its stand-in would be too long.
    let out = "o".repeat(250);
    for signal in ["TERM", "KILL"] {
        shell.ok(&many_files(&out));
        shell.run(&interrupted(&out, &out, signal));
        if signal == "KILL" {
            shell.ok(&format!("{TINY} -o {out} --force"));
        }
        assert_same_files(&shell.tree(&out), &shell.tree("expected"));
    }
}

#[test]
fn what_is_saved_in_a_leftover_of_a_kill_is_not_lost() {
    let shell = Shell::new();
    shell.ok(&format!("{HEADS} -o out && echo first > out/notes && cp -al out .out.gaia-aside-x && rm out/kernels/*"));
    shell.ok("cd .out.gaia-aside-x && echo added > kernels/own.txt && rm notes && echo second > notes");
    let said = shell.ok(&format!("{TINY} -o out --force"));
    assert!(said.contains(".out.gaia-aside-x holds other versions of your files"), "{said}");
    assert_eq!(shell.ok("ls -A .out.gaia-aside-x && cat .out.gaia-aside-x/notes"), "notes\nsecond\n");
    shell.ok(&format!("{TINY} -o expected && echo first > expected/notes && echo added > expected/kernels/own.txt"));
    assert_same_files(&shell.tree("out"), &shell.tree("expected"));
}

#[test]
fn a_shell_that_stands_in_the_project_sees_the_new_one() {
    let shell = Shell::new();
    shell.ok(&format!("{TINY} -o expected && {HEADS} -o out && ln -s out link"));
    for (place, output) in [("out", "."), ("out", "../link"), ("out/kernels", "..")] {
        let compile = format!("{HEADS} -o {output} --force && {TINY} -o {output} --force");
        shell.ok(&format!("top=$PWD; cd {place} && {compile} && diff -r . $top/expected/{}", &place[3..]));
    }
    assert_eq!(shell.ok("ls -A && readlink link"), "expected\nlink\nout\nout\n");
}
