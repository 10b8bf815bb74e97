//! Events that lie on cuts or cancel constants, through the whole pipeline.

use std::fs;

use super::{Shell, testdata};

fn numbers(rows: &str) -> Vec<f32> {
    rows.split([',', '\n']).filter(|cell| !cell.is_empty()).map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn kernels_agree_with_onnx_runtime_on_cuts_and_cancellations() {
    let paths = fs::read_dir(testdata().join("rounding")).unwrap().map(|entry| entry.unwrap().path());
    let models: Vec<_> = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "onnx")).collect();
    assert!(!models.is_empty());
    for model in models {
        let stem = model.with_extension("").display().to_string();
        let found = Shell::new().ok(&format!("gaia_ml run '{stem}.onnx' --data-file '{stem}_input.csv' --stage aie1"));
        let [found, expected] =
            [found, fs::read_to_string(format!("{stem}_output.csv")).unwrap()].map(|rows| numbers(&rows));
        assert_eq!(found.len(), expected.len(), "{stem}");
        for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
            assert!(
                (found - expected).abs() <= 1e-5 * (1.0 + expected.abs()),
                "{stem}: value {at} is {found}, not {expected}"
            );
        }
    }
}
