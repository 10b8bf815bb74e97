//! A file is refused, or it imports to a valid module that also has a valid `nn` form.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use gaia_dialects::ir::{Builder, Registry, verify};
use gaia_dialects::onnx::{ImportOptions, Model};
use gaia_rewrites::{OnnxLowering, RuleSet};

static DIALECTS: LazyLock<Registry> = LazyLock::new(gaia_dialects::registry);
static LOWERING: LazyLock<OnnxLowering> = LazyLock::new(|| OnnxLowering::new(RuleSet::default(), &DIALECTS).unwrap());
/// Holds the external data of the seeds.
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/cases");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::read("input", bytes, Path::new(FOLDER)) else { return };
    model.outline();
    let lowering = Some(&(|op: &_, builder: &mut Builder| LOWERING.lower(op, builder)) as _);
    let Ok(imported) = model.import(ImportOptions { lowering, ..ImportOptions::default() }) else { return };
    let mut module = imported.module;
    verify(&module, &DIALECTS).unwrap();
    LOWERING.convert(&mut module.ops[0].regions[0], &DIALECTS).unwrap();
    verify(&module, &DIALECTS).unwrap();
});
