//! The ONNX reader on the models in `testdata/`, whole and damaged.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gaia_dialects::Interpreter;
use gaia_dialects::ir::{Builder, Code, Module, Registry, parse, verify};
use gaia_dialects::onnx::{ImportOptions, Model};
use gaia_dialects::{Result, registry};
use gaia_rewrites::{OnnxLowering, RuleSet};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

static LOWERING: LazyLock<OnnxLowering> = LazyLock::new(|| OnnxLowering::new(RuleSet::default(), &registry()).unwrap());

fn models(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut models: Vec<_> = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "onnx")).collect();
    models.sort();
    assert!(!models.is_empty());
    models
}

fn import(path: &Path, bytes: &[u8]) -> Result<Module> {
    let model = Model::read("model", bytes, path.parent().unwrap())?;
    model.outline();
    let lowering = Some(&(|op: &_, builder: &mut Builder| LOWERING.lower(op, builder)) as _);
    Ok(model.import(ImportOptions { lowering, ..ImportOptions::default() })?.module)
}

fn lowered(module: &Module, registry: &Registry) -> Module {
    let mut module = module.clone();
    LOWERING.convert(&mut module.ops[0].regions[0], registry).unwrap();
    verify(&module, registry).unwrap();
    module
}

fn recorded(model: &Path, kind: &str) -> Vec<Vec<f32>> {
    let text = fs::read_to_string(format!("{}_{kind}.csv", model.with_extension("").display())).unwrap();
    text.lines().map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

#[test]
fn both_meanings_of_each_operator_agree_with_onnx_runtime() {
    let registry = registry();
    for path in [".", "operators", "forests", "quantized", "sequences"].map(models).concat() {
        let raw = import(&path, &fs::read(&path).unwrap()).unwrap();
        let reread = parse("printed", &raw.to_string()).unwrap();
        verify(&reread, &registry).unwrap();
        let want = recorded(&path, "output").concat();
        for (form, module) in [("raw", &raw), ("printed", &reread), ("nn", &lowered(&raw, &registry))] {
            let got =
                Interpreter::new(module, &registry).unwrap().run_rows(&recorded(&path, "input")).unwrap().concat();
            assert_eq!(got.len(), want.len(), "{} as {form}", path.display());
            for (index, (got, want)) in got.iter().zip(&want).enumerate() {
                let close = got == want || (got - want).abs() <= 1e-6 + 1e-5 * want.abs();
                assert!(close, "{} as {form}: value {index} is {got}, not {want}", path.display());
            }
        }
    }
}

#[test]
fn every_truncation_is_refused() {
    // Local functions come last in a file, so one cut between them is a whole model that calls an unknown operator.
    let has_functions = |path: &PathBuf| path.ends_with("local_functions.onnx") || path.ends_with("branches.onnx");
    for path in models("operators").into_iter().filter(|path| !has_functions(path)) {
        let bytes = fs::read(&path).unwrap();
        for length in 0..bytes.len() {
            let error = import(&path, &bytes[..length]).expect_err("a truncated file was accepted");
            assert_eq!(error.0[0].code, Code::CompileException, "{length} bytes of {}: {error}", path.display());
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_valid_module() {
    let (registry, mut random, mut accepted) = (registry(), ChaCha8Rng::seed_from_u64(1), 0);
    // These are large on purpose, which would be slow 400 times over.
    let large = ["invalid.onnx", "bombs.onnx", "doubling_calls.onnx", "long_selections.onnx", "bad_general.onnx"];
    let cases = models("cases").into_iter().filter(|path| !large.iter().any(|name| path.ends_with(name)));
    for path in models("operators").into_iter().chain(models("forests")).chain(models("quantized")).chain(cases) {
        let original = fs::read(&path).unwrap();
        for _ in 0..400 {
            let mut bytes = original.clone();
            for _ in 0..random.random_range(1..=3) {
                // Small numbers and all ones keep the file decodable, and hit axes, sizes and types.
                let at = random.random_range(0..bytes.len());
                bytes[at] =
                    [random.random(), random.random_range(0..8), 0xff, bytes[at] ^ 1][random.random_range(0..4)];
            }
            let Ok(raw) = import(&path, &bytes) else { continue };
            verify(&raw, &registry).unwrap();
            // A damaged pad can make a valid model that is too large to run.
            if raw.ops[0].regions[0].ops.iter().flat_map(|op| &op.results).any(|value| value.ty().count() > 1 << 16) {
                continue;
            }
            let results = [&raw, &lowered(&raw, &registry)].map(|module| {
                let interpreter = Interpreter::new(module, &registry).ok()?;
                Some(interpreter.run_rows(&[vec![0.5; interpreter.row_width()]]).unwrap()[0].len())
            });
            assert_eq!(results[0], results[1], "the two forms of a damaged {} differ", path.display());
            accepted += 1;
        }
    }
    assert!(accepted > 100, "only {accepted} files reached the operators");
}
