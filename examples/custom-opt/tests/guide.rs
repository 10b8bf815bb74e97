//! Keeps docs/extending.md true: its code is this crate's, and its commands print what it shows.

use std::path::Path;
use std::process::Command;

const GUIDE: &str = include_str!("../../../docs/extending.md");
const SOURCES: [&str; 7] = [
    include_str!("../src/main.rs"),
    include_str!("../src/dialect.rs"),
    include_str!("../src/clip.rs"),
    include_str!("../src/expand.rs"),
    include_str!("../src/slices.rs"),
    include_str!("../lab.rules"),
    include_str!("../model.mlir"),
];

/// The text of the fenced blocks in these languages.
fn blocks(languages: &[&str]) -> Vec<&'static str> {
    let fenced = GUIDE.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let found: Vec<_> = fenced.filter(|(language, _)| languages.contains(language)).map(|(_, text)| text).collect();
    assert!(!found.is_empty());
    found
}

#[test]
fn the_guide_quotes_this_crate() {
    for code in blocks(&["rust", "rules", "mlir"]) {
        assert!(SOURCES.iter().any(|source| source.contains(code)), "no file of the example holds:\n{code}");
    }
}

#[test]
fn the_commands_print_what_the_guide_shows() {
    let programs = Path::new(env!("CARGO_BIN_EXE_custom-opt")).parent().unwrap();
    for example in blocks(&["console"]).iter().flat_map(|block| block.split("$ ").skip(1)) {
        let (command, shown) = example.split_once('\n').unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("PATH=$0:$PATH; exec 2>&1; {command}")]).arg(programs);
        let output = shell.current_dir(env!("CARGO_MANIFEST_DIR")).env_remove("RUST_LOG").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), shown, "{command}");
    }
}
