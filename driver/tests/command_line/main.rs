//! The programs, run as a user runs them.

mod boards;
mod ceilings;
mod choices;
mod compile;
mod csv;
mod digits;
mod every_flag;
mod feedback;
mod forests;
mod layouts;
mod limits;
mod nothing_lost;
mod peer_faults;
mod ranges;
mod rounding;
mod seeing;
mod simulate;
mod trigger;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

/// These tests are not about the search, which is slow in a debug build.
const SHORT_SEARCH: &str = r#"gaia_ml() { case $1 in profile | simulate | verify) command gaia_ml "$@" ;; *) command gaia_ml "$@" --search-effort 0.02 ;; esac; }"#;

/// A scratch directory in which shell commands find the programs, and the models under `$DATA`.
struct Shell(TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// The bytes of each file below a directory.
type Tree = BTreeMap<PathBuf, Vec<u8>>;

fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata")
}

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, script: &str) -> Outcome {
        let programs = Path::new(env!("CARGO_BIN_EXE_gaia_ml")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", &format!("{SHORT_SEARCH}\n{script}")])
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        let output = shell.env("BIN", programs).env("DATA", testdata()).env_remove("RUST_LOG").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn exits(&self, status: i32, script: &str) -> Outcome {
        let outcome = self.run(script);
        assert_eq!(outcome.status, Some(status), "{script}\n{}{}", outcome.stdout, outcome.stderr);
        outcome
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    fn ok(&self, script: &str) -> String {
        self.exits(0, script).stdout
    }

    #[track_caller]
    fn json(&self, status: i32, script: &str) -> Value {
        serde_json::from_str(&self.exits(status, script).stdout).unwrap()
    }

    /// Expects a diagnosed error that says `reason`, and nothing on standard output.
    #[track_caller]
    fn refuses(&self, script: &str, reason: &str) {
        let Outcome { stdout, stderr, .. } = self.exits(2, script);
        assert!(stderr.contains(reason) && stdout.is_empty(), "{script}\n{stdout}{stderr}");
    }

    /// Writes `rows.csv`, with a model's recorded events over and over.
    fn repeat_rows(&self, model: &str, events: usize) {
        let recorded = self.ok(&format!("cat $DATA/{model}_input.csv"));
        fs::write(self.path("rows.csv"), recorded.lines().cycle().take(events).join("\n")).unwrap();
    }

    fn tree(&self, name: &str) -> Tree {
        let (root, mut tree) = (self.path(name), Tree::new());
        let mut pending = vec![root.clone()];
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(tree.insert(path.strip_prefix(&root).unwrap().to_owned(), fs::read(&path).unwrap())),
            }
        }
        tree
    }
}

#[track_caller]
fn assert_same_files(found: &Tree, expected: &Tree) {
    let differing: Vec<_> =
        found.keys().chain(expected.keys()).filter(|name| found.get(*name) != expected.get(*name)).collect();
    assert!(differing.is_empty(), "these files differ: {differing:?}");
}

/// Compares CSV text with the rows that ONNX Runtime recorded for a model.
#[track_caller]
fn assert_recorded(text: &str, model: &str) {
    let values =
        |text: &str| -> Vec<f32> { text.trim().split([',', '\n']).map(|cell| cell.parse().unwrap()).collect() };
    let recorded = fs::read_to_string(testdata().join(format!("{model}_output.csv"))).unwrap();
    let (got, want) = (values(text), values(&recorded));
    assert_eq!((text.lines().count(), got.len()), (recorded.lines().count(), want.len()), "{model}");
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= 1e-5 + 1e-4 * want.abs(), "{model}: value {index} is {got}, not {want}");
    }
}
