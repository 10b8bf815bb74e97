//! A file is refused, or it imports to a valid module that also has a valid `nn` form.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use gaia_dialects::ir::{Registry, convert_region, verify};
use gaia_dialects::onnx::{self, ImportOptions, Model};

static DIALECTS: LazyLock<Registry> = LazyLock::new(gaia_dialects::registry);
/// Holds the external data of the seeds.
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/cases");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::read("input", bytes, Path::new(FOLDER)) else { return };
    model.outline();
    let Ok(imported) = model.import(ImportOptions::default()) else { return };
    let mut module = imported.module;
    verify(&module, &DIALECTS).unwrap();
    convert_region(&mut module.ops[0].regions[0], &DIALECTS, |op, builder| onnx::lower(op, builder)).unwrap();
    verify(&module, &DIALECTS).unwrap();
});
