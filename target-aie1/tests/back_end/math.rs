//! The error bounds that docs/arithmetic.md states for the expanded functions.

use std::f64::consts::PI;

use gaia_dialects::attrs;
use gaia_dialects::ir::{Attrs, Module, Tensor};
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::harness::{assert_same, emulate, interpret, project, registry};
use super::networks::{Drawer, run_passes};

const WIDTH: usize = 8;

/// An ONNX operator on one input and these constants.
fn compiled(operator: &str, mut attrs: Attrs, constants: &[f32]) -> Module {
    let (registry, random) = (registry(), &mut ChaCha8Rng::seed_from_u64(0));
    let mut drawer = Drawer::new(&registry, random);
    let mut operands = vec![drawer.input(&[WIDTH])];
    for &constant in constants {
        operands.push(drawer.op("constant", &[], attrs! { value = Tensor::splat(&[], constant).unwrap() }));
    }
    attrs.set("opset", 22i64);
    let y = drawer.builder.value(format!("onnx.{operator}"), &operands, attrs).unwrap();
    let mut module = drawer.finish(vec![y]);
    // A reduction has no axis that all its nests share.
    let lanes = if operator.ends_with("Softmax") { "" } else { "sched-vectorize{axis=0}," };
    let pipeline = format!(
        "convert-onnx-to-nn,convert-nn-to-loop,convert-loop-to-sched,sched-fuse,{lanes}convert-sched-to-kernel,\
         kernel-expand-math,kernel-simplify,convert-kernel-to-aie1"
    );
    run_passes(&mut module, &pipeline).unwrap();
    module
}

/// From `low` to `high` in even steps of their logarithms.
fn magnitudes(low: f32, high: f32) -> impl Iterator<Item = f32> + Clone {
    (0..8000)
        .map(move |step| (f64::from(low) * (f64::from(high) / f64::from(low)).powf(f64::from(step) / 8000.0)) as f32)
}

fn signed(high: f32) -> Vec<f32> {
    magnitudes(1e-6, high).flat_map(|x| [x, -x]).collect()
}

/// The relative and the absolute error in a row of the manual's table.
fn stated_bounds(row: &str) -> [f64; 2] {
    let manual = include_str!("../../../docs/arithmetic.md");
    let line = manual.lines().find(|line| line.starts_with(&format!("| {row} |"))).expect(row);
    let cells = line.split('|').map(str::trim).collect_vec();
    [cells[3], cells[4]].map(|cell| cell.parse().unwrap())
}

/// What is wrong with a function's results, if anything. `exact` takes an element and its vector.
fn violation(row: &str, module: &Module, inputs: &[f32], exact: impl Fn(f64, &[f32]) -> f64) -> Option<String> {
    let (rows, [relative, absolute]) = (inputs.chunks(WIDTH).map(<[f32]>::to_vec).collect_vec(), stated_bounds(row));
    let expected = rows.iter().flat_map(|row| row.iter().map(|&x| (x, exact(x.into(), row))));
    let excess = |((_, expected), found): &((f32, f64), f32)| {
        ((f64::from(*found) - expected).abs() - relative * expected.abs() - absolute).min(f64::MAX)
    };
    let worst = expected.zip(interpret(module, &rows).concat()).max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    let ((x, expected), found) = worst;
    (excess(&worst) > 0.0).then(|| format!("{row} of {x} is {found}, not {expected}"))
}

#[test]
fn each_function_is_within_its_stated_error() {
    let normal = || magnitudes(1.2e-38, 3.4e38).chain(magnitudes(1.0, 4.0)).collect_vec();
    let halves = (-800..800).map(|n| n as f32 / 2.0).collect();
    let cases = [
        ("Exp", signed(87.0), f64::exp as fn(f64) -> f64),
        ("Sigmoid", signed(87.0), |x| 1.0 / (1.0 + (-x).exp())),
        ("Tanh", signed(1e4), f64::tanh),
        ("Log", magnitudes(1e-37, 1e38).chain(magnitudes(0.5, 2.0)).collect(), f64::ln),
        ("Sqrt", normal(), f64::sqrt),
        ("Erf", [signed(1e4), magnitudes(0.5, 5.0).collect()].concat(), libm::erf),
        ("Softplus", signed(70.0), |x| x.exp().ln_1p()),
        ("Round", [signed(1e10), halves].concat(), f64::round_ties_even),
        ("Softsign", signed(1e30), |x| x / (1.0 + x.abs())),
        ("Elu", signed(1e4), |x| if x < 0.0 { x.exp_m1() } else { x }),
        ("Celu", signed(1e4), |x| if x < 0.0 { x.exp_m1() } else { x }),
        ("Selu", signed(1e4), |x| 1.050_700_987_355 * if x < 0.0 { 1.673_263_242_354 * x.exp_m1() } else { x }),
        ("Gelu", signed(1e4), |x| 0.5 * x * libm::erfc(-x / 2f64.sqrt())),
        ("Swish", signed(87.0), |x| x / (1.0 + (-x).exp())),
        ("Mish", signed(80.0), |x| x * x.exp().ln_1p().tanh()),
        ("Sin", signed(1e4), f64::sin),
        ("Cos", signed(1e4), f64::cos),
        ("Tan", signed(1.5), f64::tan),
        ("Atan", [signed(1e30), signed(4.0)].concat(), f64::atan),
        ("Sinh", signed(87.0), f64::sinh),
        ("Cosh", signed(87.0), f64::cosh),
    ];
    let plain =
        cases.map(|(name, inputs, exact)| violation(name, &compiled(name, attrs!(), &[]), &inputs, |x, _| exact(x)));

    let power = |exponent| compiled("Pow", attrs! { Y = Tensor::splat(&[], exponent).unwrap() }, &[]);
    let by_tanh = |x: f64, _: &[f32]| 0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh());
    let log_softmax = |x: f64, row: &[f32]| x - row.iter().map(|&other| f64::from(other).exp()).sum::<f64>().ln();
    let (bases, scores) = (magnitudes(1e-3, 1e3).collect_vec(), signed(10.0));
    let others = [
        violation("1 / Sqrt", &power(-0.5), &normal(), |x, _| x.sqrt().recip()),
        violation("Pow, to a multiple of 1/2", &power(3.5), &bases, |x, _| x.powf(3.5)),
        violation("Pow, to any other", &power(-2.3), &bases, |x, _| x.powf((-2.3f32).into())),
        violation("Div", &compiled("Div", attrs!(), &[7.0]), &signed(1e30), |x, _| x / 7.0),
        violation("Gelu, by tanh", &compiled("Gelu", attrs! { approximate = "tanh" }, &[]), &signed(1e4), by_tanh),
        violation("Softmax", &compiled("Softmax", attrs!(), &[]), &scores, |x, row| log_softmax(x, row).exp()),
        violation("LogSoftmax", &compiled("LogSoftmax", attrs!(), &[]), &scores, log_softmax),
    ];
    assert_eq!(plain.into_iter().chain(others).flatten().collect_vec(), [""; 0]);
}

#[test]
fn extreme_inputs_saturate_in_the_interpreter_and_in_the_emulation() {
    let (infinity, most) = (f32::INFINITY, f32::MAX);
    let row = vec![vec![-infinity, -most, -200.0, -0.0, 0.0, 200.0, most, infinity]];
    let (nan, least) = (f32::NAN, (-70f32).exp());
    for (name, expected) in [
        ("Sigmoid", [0.0, 0.0, 0.0, 0.5, 0.5, 1.0, 1.0, 1.0]),
        ("Tanh", [-1.0, -1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        ("Log", [nan, nan, nan, -infinity, -infinity, 200f32.ln(), most.ln(), infinity]),
        ("Sqrt", [nan, nan, nan, 0.0, 0.0, 200f32.sqrt(), most.sqrt(), infinity]),
        ("Pow", [nan, nan, nan, infinity, infinity, 200f32.sqrt().recip(), most.sqrt().recip(), 0.0]),
        ("Erf", [-1.0, -1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        ("Softplus", [least, least, least, 2f32.ln(), 2f32.ln(), 200.0, most, infinity]),
        ("Round", [-infinity, -most, -200.0, 0.0, 0.0, 200.0, most, infinity]),
    ] {
        let attrs = if name == "Pow" {
            attrs! { Y = Tensor::splat(&[], -0.5).unwrap() }
        } else {
            attrs!()
        };
        let mut module = compiled(name, attrs, &[]);
        run_passes(&mut module, "aie1-place").unwrap();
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
