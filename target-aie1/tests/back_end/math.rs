//! The error bounds that docs/arithmetic.md states for the expanded functions.

use gaia_dialects::attrs;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::harness::{assert_same, emulate, interpret, project, registry};
use super::networks::{Drawer, run_passes};

const WIDTH: usize = 8;

fn compiled(function: &str) -> gaia_dialects::ir::Module {
    let (registry, random) = (registry(), &mut ChaCha8Rng::seed_from_u64(0));
    let mut drawer = Drawer::new(&registry, random);
    let x = drawer.input(&[WIDTH]);
    let y = drawer.op(function, &[&x], attrs!());
    let mut module = drawer.finish(vec![y]);
    let pipeline = "convert-nn-to-loop,convert-loop-to-sched,sched-vectorize{axis=0},convert-sched-to-kernel,\
                    kernel-expand-math,kernel-simplify,convert-kernel-to-aie1,aie1-place";
    run_passes(&mut module, pipeline).unwrap();
    module
}

/// From `low` to `high` in even steps of their logarithms.
fn magnitudes(low: f32, high: f32) -> impl Iterator<Item = f32> + Clone {
    (0..8000)
        .map(move |step| (f64::from(low) * (f64::from(high) / f64::from(low)).powf(f64::from(step) / 8000.0)) as f32)
}

#[test]
fn each_function_is_within_its_relative_error() {
    let signed = |high| magnitudes(1e-6, high).flat_map(|x| [x, -x]).collect_vec();
    let cases = [
        ("exp", signed(87.0), f64::exp as fn(f64) -> f64, 3e-7),
        ("sigmoid", signed(87.0), |x| 1.0 / (1.0 + (-x).exp()), 4e-7),
        ("tanh", signed(1e4), f64::tanh, 1e-6),
        ("log", magnitudes(1e-37, 1e38).chain(magnitudes(0.5, 2.0)).collect(), f64::ln, 3e-7),
        ("sqrt", magnitudes(1.2e-38, 3.4e38).chain(magnitudes(1.0, 4.0)).collect(), f64::sqrt, 2e-7),
        ("rsqrt", magnitudes(1.2e-38, 3.4e38).chain(magnitudes(1.0, 4.0)).collect(), |x| x.sqrt().recip(), 2e-7),
        ("erf", [signed(1e4), magnitudes(0.5, 5.0).collect()].concat(), libm::erf, 5e-7),
        ("softplus", signed(70.0), |x| x.exp().ln_1p(), 5e-7),
        ("round", [signed(1e10), (-800..800).map(|n| n as f32 / 2.0).collect()].concat(), f64::round_ties_even, 0.0),
    ];
    for (name, inputs, exact, bound) in cases {
        let found = interpret(&compiled(name), &inputs.chunks(WIDTH).map(<[f32]>::to_vec).collect_vec()).concat();
        for (&x, y) in inputs.iter().zip(found) {
            let expected = exact(x.into());
            assert!((f64::from(y) - expected).abs() <= bound * expected.abs(), "{name}({x}) is {y}, not {expected}");
        }
    }
}

#[test]
fn extreme_inputs_saturate_in_the_interpreter_and_in_the_emulation() {
    let (infinity, most) = (f32::INFINITY, f32::MAX);
    let row = vec![vec![-infinity, -most, -200.0, -0.0, 0.0, 200.0, most, infinity]];
    let (nan, least) = (f32::NAN, (-70f32).exp());
    for (name, expected) in [
        ("sigmoid", [0.0, 0.0, 0.0, 0.5, 0.5, 1.0, 1.0, 1.0]),
        ("tanh", [-1.0, -1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        ("log", [nan, nan, nan, -infinity, -infinity, 200f32.ln(), most.ln(), infinity]),
        ("sqrt", [nan, nan, nan, 0.0, 0.0, 200f32.sqrt(), most.sqrt(), infinity]),
        ("rsqrt", [nan, nan, nan, infinity, infinity, 200f32.sqrt().recip(), most.sqrt().recip(), 0.0]),
        ("erf", [-1.0, -1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        ("softplus", [least, least, least, 2f32.ln(), 2f32.ln(), 200.0, most, infinity]),
        ("round", [-infinity, -most, -200.0, 0.0, 0.0, 200.0, most, infinity]),
    ] {
        let module = compiled(name);
        let found = interpret(&module, &row);
        assert_same(&emulate(&project(&module, &row), Some(&row), ""), &found, name);
        for (&found, expected) in found[0].iter().zip(expected) {
            let same = found == expected || (found.is_nan() && expected.is_nan());
            assert!(
                same || (found - expected).abs() <= 3e-7 * expected.abs() + 2e-38,
                "{name}: {found}, not {expected}"
            );
        }
    }
}
