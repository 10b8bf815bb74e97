//! Runs the examples of `docs/rules.md`, and keeps that page and the lit tests in step with the code.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use gaia_rewrites::{CANONICALIZE, Functions, RuleSet, SIMPLIFY};

const GUIDE: &str = include_str!("../../docs/rules.md");

/// A `rules` or `mlir` block is a file, named by its first line. A `console` block is a command and its output.
#[test]
fn examples_print_what_the_guide_shows() {
    let (folder, registry) = (tempfile::tempdir().unwrap(), gaia_dialects::registry());
    let programs = Path::new(env!("CARGO_BIN_EXE_gaia-opt")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());
    let mut commands = 0;
    for (language, block) in GUIDE.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        let (first, rest) = block.split_once('\n').unwrap();
        if let Some(name) = first.strip_prefix("// ") {
            fs::write(folder.path().join(name), block).unwrap();
            if language == "rules" {
                assert_eq!(RuleSet::default().add_text(name, block, &registry).is_ok(), name != "typo.rules", "{name}");
            }
        } else if language == "console" {
            let script = format!("exec 2>&1; {}", first.strip_prefix("$ ").unwrap());
            let mut shell = Command::new("bash");
            let output = shell.args(["-c", &script]).current_dir(&folder).env("PATH", &path).env_remove("RUST_LOG");
            assert_eq!(String::from_utf8(output.output().unwrap().stdout).unwrap(), rest, "{first}");
            commands += 1;
        }
    }
    assert_eq!(commands, GUIDE.matches("\n$ ").count());
}

#[test]
fn the_guide_lists_every_function() {
    for function in Functions::default().iter() {
        let row = format!("| `{}` | {} |", function.signature(), function.summary);
        assert!(GUIDE.contains(&row), "docs/rules.md lacks the row {row}");
    }
}

#[test]
fn every_built_in_rule_has_a_lit_test() {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("../lit-tests/rules");
    for file in SIMPLIFY.iter().chain(CANONICALIZE) {
        let tests = suite.join(Path::new(file.name).with_extension("mlir").file_name().unwrap());
        let text = fs::read_to_string(&tests).unwrap();
        let headers = file
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("exact rule ").or(line.strip_prefix("rounding rule ")));
        for name in headers.filter_map(|header| header.split([' ', ':']).next()) {
            assert!(text.contains(&format!("func.func @{name}(")), "{} has no function @{name}", tests.display());
        }
    }
}
