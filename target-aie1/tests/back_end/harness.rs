//! Lowers, emits and emulates modules.

use std::fs;
use std::process::Command;

use gaia_dialects::Interpreter;
use gaia_dialects::ir::{Module, Registry, verify};
use gaia_target_aie1::{Platform, Project, TestVectors, aie1, emit, place, select};
use itertools::Itertools;

pub type Rows = Vec<Vec<f32>>;

pub fn registry() -> Registry {
    let mut registry = gaia_dialects::registry();
    registry.add(aie1::dialect());
    registry
}

pub fn interpret(module: &Module, rows: &[Vec<f32>]) -> Rows {
    let registry = registry();
    verify(module, &registry).unwrap();
    Interpreter::new(module, &registry).unwrap().run_rows(rows).unwrap()
}

pub fn lowered(module: &Module, platform: Platform) -> Module {
    let mut module = module.clone();
    select(&mut module).unwrap();
    place(&mut module, platform).unwrap();
    verify(&module, &registry()).unwrap();
    module
}

pub fn project(module: &Module, inputs: &[Vec<f32>]) -> Project {
    emit(module, &registry(), &TestVectors { inputs: inputs.to_vec(), golden: Vec::new() }).unwrap()
}

/// The rows that `make hostsim` gives for these rows, or else for the project's test vectors.
pub fn emulate(project: &Project, rows: Option<&[Vec<f32>]>, flags: &str) -> Rows {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in &project.files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut make = Command::new("make");
    make.current_dir(&folder).env_remove("MAKEFLAGS").args(["hostsim", &format!("HOSTSIM_CXXFLAGS={flags}")]);
    if let Some(rows) = rows {
        fs::write(folder.path().join("rows.csv"), rows.iter().map(|row| row.iter().join(",")).join("\n")).unwrap();
        make.arg("INPUT=rows.csv");
    }
    let done = make.output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    let output = fs::read_to_string(folder.path().join("hostsim_output/output.csv")).unwrap();
    output.lines().map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

/// Exactly equal, but for the sign of a zero and the payload of a NaN.
#[track_caller]
pub fn assert_same(found: &[Vec<f32>], expected: &[Vec<f32>], what: &str) {
    assert_eq!(found.iter().map(Vec::len).collect_vec(), expected.iter().map(Vec::len).collect_vec(), "{what}");
    for (at, (found, expected)) in found.iter().flatten().zip(expected.iter().flatten()).enumerate() {
        assert!(found == expected || (found.is_nan() && expected.is_nan()), "{what}: {found}, not {expected}, at {at}");
    }
}

/// How many cases a property test draws. `GAIA_TEST_SCALE` multiplies it, for a longer hunt.
pub fn draws(usual: u64) -> u64 {
    usual * std::env::var("GAIA_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}
