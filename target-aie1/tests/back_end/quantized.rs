//! Random models stay close to their float selves when quantised, and keep every bit from there on.

use gaia_dialects::ir::{Module, parse};
use gaia_passes::quantize::Accuracy;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::harness::{Rows, assert_same, draws, interpret};
use super::networks::{any_network, dense_network, events, image_network, run_passes, run_passes_on};

/// Each precision, with the relative RMS error that no model may pass and that the median one may not.
const LIMITS: [(&str, f64, f64); 3] = [("int8", 0.15, 0.02), ("int16", 2e-3, 2e-4), ("int32", 2e-5, 1e-6)];

pub fn draw(seed: u64) -> (Module, Rows) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let module = match seed % 4 {
        0 => dense_network(&mut random),
        1 => any_network(&mut random),
        kind => image_network(kind == 2, &mut random),
    };
    let rows = (0..3).flat_map(|_| events(&module, &mut random)).collect();
    (module, rows)
}

pub fn quantized(module: &Module, precision: &str, calibration: &Rows) -> Module {
    let mut module = module.clone();
    let pass = format!("nn-quantize{{quantize={precision} max-error=inf calibration-data=events}}");
    run_passes_on(&mut module, &pass, calibration).unwrap();
    module
}

/// The calibration events, and some that saturate every input.
fn with_extremes(rows: &Rows) -> Rows {
    let far = rows.iter().take(2).map(|row| row.iter().map(|value| value * 1e4).collect());
    rows.iter().cloned().chain(far).collect()
}

#[test]
fn the_error_is_small_and_is_the_one_reported() {
    for (precision, limit, median_limit) in LIMITS {
        let errors = (0..draws(40)).map(|seed| {
            let (module, rows) = draw(seed);
            let integer = quantized(&module, precision, &rows);
            let [want, got] = [&module, &integer].map(|module| interpret(module, &rows).concat());
            let norm = |values: &mut dyn Iterator<Item = f32>| values.map(f64::from).fold(0.0, f64::hypot);
            let size = norm(&mut want.iter().copied()).max(f64::MIN_POSITIVE);
            let error = norm(&mut want.iter().zip_eq(&got).map(|(want, got)| want - got)) / size;
            let reported = Accuracy::of(&integer).unwrap().unwrap().model.relative_rms_error;
            assert!(error <= limit, "seed {seed} in {precision}: {error}");
            assert!((error - reported).abs() <= 2e-7 + 1e-3 * error, "seed {seed}: {reported}, not {error}");
            error
        });
        let errors = errors.sorted_by(f64::total_cmp).collect_vec();
        assert!(errors[errors.len() / 2] <= median_limit, "{precision}: {errors:?}");
    }
}

#[test]
fn printing_and_lowering_keep_every_bit() {
    let mut exact = 0;
    for seed in 0..draws(60) {
        let ((module, rows), precision) = (draw(seed), LIMITS[seed as usize % 3].0);
        let (module, rows) = (quantized(&module, precision, &rows), with_extremes(&rows));
        let (expected, mut module) = (interpret(&module, &rows), parse("printed", &module.to_string()).unwrap());
        assert_same(&interpret(&module, &rows), &expected, &format!("seed {seed}, printed"));
        run_passes(&mut module, "nn-assign-layouts,convert-nn-to-loop").unwrap();
        if Accuracy::of(&module).unwrap().unwrap().all_integer {
            assert_same(&interpret(&module, &rows), &expected, &format!("seed {seed} in {precision}"));
            exact += 1;
        }
    }
    assert!(exact > draws(45), "only {exact} models are all integer");
}
