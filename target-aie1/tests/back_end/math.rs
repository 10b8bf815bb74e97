//! The error bounds that docs/arithmetic.md states for the expanded functions.

use std::f64::consts::PI;

use gaia_dialects::attrs;
use gaia_dialects::ir::{Attrs, Module, Tensor, Value};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{assert_same, draws, emulate, interpret, project, registry};
use super::networks::{Drawer, run_passes};

const WIDTH: usize = 8;

/// An ONNX operator on one input and these constants.
fn compiled(operator: &str, attrs: Attrs, constants: &[f32]) -> Module {
    let (registry, random) = (registry(), &mut ChaCha8Rng::seed_from_u64(0));
    let mut drawer = Drawer::new(&registry, random);
    let mut operands = vec![drawer.input(&[WIDTH])];
    for &constant in constants {
        operands.push(drawer.op("constant", &[], attrs! { value = Tensor::splat(&[], constant).unwrap() }));
    }
    let y = onnx(&mut drawer, operator, &operands, attrs);
    // A reduction has no axis that all its nests share.
    let lanes = if operator.ends_with("Softmax") { "" } else { "sched-vectorize{axis=0}," };
    let mut module = drawer.finish(vec![y]);
    // A rule makes one op of the reciprocal of a root.
    let rules = if operator == "Pow" { "simplify," } else { "" };
    let pipeline = format!(
        "convert-onnx-to-nn,{rules}convert-nn-to-loop,convert-loop-to-sched,sched-fuse,{lanes}convert-sched-to-kernel,\
         kernel-expand-math,kernel-simplify,convert-kernel-to-aie1"
    );
    run_passes(&mut module, &pipeline).unwrap();
    module
}

fn onnx(drawer: &mut Drawer, operator: &str, operands: &[Value], mut attrs: Attrs) -> Value {
    attrs.set("opset", 22i64);
    drawer.builder.value(format!("onnx.{operator}"), operands, attrs).unwrap()
}

/// An ONNX operator on some inputs and constants, whose result is also read by a Floor.
fn before_a_decision(operator: &str, inputs: usize, constants: &[f32]) -> Module {
    let (registry, random) = (registry(), &mut ChaCha8Rng::seed_from_u64(0));
    let mut drawer = Drawer::new(&registry, random);
    let mut operands = (0..inputs).map(|_| drawer.input(&[WIDTH])).collect_vec();
    for &constant in constants {
        operands.push(drawer.op("constant", &[], attrs! { value = Tensor::splat(&[], constant).unwrap() }));
    }
    let y = onnx(&mut drawer, operator, &operands, attrs!());
    let floor = onnx(&mut drawer, "Floor", std::slice::from_ref(&y), attrs!());
    let mut module = drawer.finish(vec![y, floor]);
    run_passes(&mut module, "gaia-aie1-pipeline").unwrap();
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
    let unit = || magnitudes(1e-6, 1.0).chain(magnitudes(0.9, 1.0)).flat_map(|x| [x, -x]).collect_vec();
    let halves = (-800..800).map(|n| n as f32 / 2.0).collect();
    let cases = [
        ("Exp", [signed(88.7), magnitudes(80.0, 88.7).collect()].concat(), f64::exp as fn(f64) -> f64),
        ("Sigmoid", signed(1e3), |x| 1.0 / (1.0 + (-x).exp())),
        ("Tanh", signed(1e4), f64::tanh),
        ("Log", magnitudes(1e-37, 1e38).chain(magnitudes(0.5, 2.0)).collect(), f64::ln),
        ("Sqrt", normal(), f64::sqrt),
        ("Erf", [signed(1e4), magnitudes(0.5, 5.0).collect()].concat(), libm::erf),
        ("Softplus", signed(700.0), |x| x.exp().ln_1p()),
        ("Round", [signed(1e10), halves].concat(), f64::round_ties_even),
        ("Softsign", signed(3e38), |x| x / (1.0 + x.abs())),
        ("Elu", signed(1e4), |x| if x < 0.0 { x.exp_m1() } else { x }),
        ("Celu", signed(1e4), |x| if x < 0.0 { x.exp_m1() } else { x }),
        ("Selu", signed(1e4), |x| 1.050_700_987_355 * if x < 0.0 { 1.673_263_242_354 * x.exp_m1() } else { x }),
        ("Gelu", signed(1e4), |x| 0.5 * x * libm::erfc(-x / 2f64.sqrt())),
        ("Swish", signed(1e30), |x| x / (1.0 + (-x).exp())),
        ("Mish", signed(1e30), |x| x * x.exp().ln_1p().tanh()),
        ("Sin", signed(1e4), f64::sin),
        ("Cos", signed(1e4), f64::cos),
        ("Tan", signed(1.5), f64::tan),
        ("Atan", [signed(1e30), signed(4.0)].concat(), f64::atan),
        ("Sinh", signed(89.4), f64::sinh),
        ("Cosh", signed(89.4), f64::cosh),
        ("Expm1", signed(88.7), f64::exp_m1),
        ("Log1p", [unit(), magnitudes(1.0, 1e38).collect()].concat(), f64::ln_1p),
        ("Asin", unit(), f64::asin),
        ("Acos", unit(), f64::acos),
        ("Asinh", [signed(1e38), signed(4.0)].concat(), f64::asinh),
        ("Acosh", magnitudes(1.0, 1e38).chain(magnitudes(1.0, 1.5)).collect(), f64::acosh),
        ("Atanh", unit(), f64::atanh),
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
        violation("Div", &compiled("Div", attrs!(), &[3e38]), &magnitudes(1e3, 3e38).collect_vec(), |x, _| {
            x / f64::from(3e38f32)
        }),
        violation("Sin, beyond 1e4", &compiled("Sin", attrs!(), &[]), &magnitudes(1e4, 1e5).collect_vec(), |x, _| {
            x.sin()
        }),
        violation("Sin, beyond 1e4", &compiled("Cos", attrs!(), &[]), &magnitudes(1e4, 1e5).collect_vec(), |x, _| {
            x.cos()
        }),
        violation("Gelu, by tanh", &compiled("Gelu", attrs! { approximate = "tanh" }, &[]), &signed(1e4), by_tanh),
        violation("Softmax", &compiled("Softmax", attrs!(), &[]), &scores, |x, row| log_softmax(x, row).exp()),
        violation("LogSoftmax", &compiled("LogSoftmax", attrs!(), &[]), &scores, log_softmax),
    ];
    assert_eq!(plain.into_iter().chain(others).flatten().collect_vec(), [""; 0]);
}

#[test]
fn functions_keep_their_whole_range_in_the_interpreter_and_in_the_emulation() {
    let (infinity, most, nan) = (f32::INFINITY, f32::MAX, f32::NAN);
    let rows = vec![
        vec![-infinity, -most, -200.0, -0.0, 0.0, 200.0, most, infinity],
        vec![nan, -2e5, -105.0, -89.0, 88.7, 88.8, 89.5, 2e5],
    ];
    let cases = [
        ("Exp", f64::exp as fn(f64) -> f64),
        ("Sigmoid", |x| 1.0 / (1.0 + (-x).exp())),
        ("Tanh", f64::tanh),
        ("Log", f64::ln),
        ("Sqrt", f64::sqrt),
        ("Pow", |x| (x + 0.0).sqrt().recip()),
        ("Erf", libm::erf),
        ("Softplus", |x| if x > 100.0 { x } else { x.exp().ln_1p() }),
        ("Softsign", |x| x / (1.0 + x.abs())),
        ("Swish", |x| x * f64::from(flushed((1.0 / (1.0 + (-x).exp())) as f32))),
        ("Round", f64::round_ties_even),
        ("Sign", |x| if x == 0.0 { x } else { x.signum() }),
        ("Sinh", f64::sinh),
        ("Sin", |x| if x.abs() > 1e5 { f64::NAN } else { x.sin() }),
    ];
    for (name, exact) in cases {
        let attrs = if name == "Pow" {
            attrs! { Y = Tensor::splat(&[], -0.5).unwrap() }
        } else {
            attrs!()
        };
        let mut module = compiled(name, attrs, &[]);
        run_passes(&mut module, "aie1-place").unwrap();
        let found = interpret(&module, &rows);
        assert_same(&emulate(&project(&module, &rows), Some(&rows), ""), &found, name);
        for (found, x) in found.concat().into_iter().zip(rows.concat()) {
            let (expected, relative) =
                (flushed(exact(x.into()) as f32), if name.starts_with("Sin") { 1.5e-6 } else { 3e-7 });
            let same = found == expected || (found.is_nan() && expected.is_nan());
            let close = expected.is_finite() && (found - expected).abs() <= relative * expected.abs();
            assert!(same || close, "{name} of {x} is {found}, not {expected}");
        }
    }
}

fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0.0 } else { x }
}

/// Dividends and divisors: special values, any bits, and quotients as near to halfway between two floats as can be.
fn hard_pairs() -> Vec<(f32, f32)> {
    let edges = [0.0, f32::MIN_POSITIVE, 1e-30, 1.0, 41.0, 2e38, f32::MAX, f32::INFINITY, f32::NAN];
    let edges = edges.into_iter().chain(edges[1..].iter().map(|edge| -edge)).collect_vec();
    let (mut pairs, mut random) =
        (itertools::iproduct!(edges.clone(), edges).collect_vec(), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..draws(4000) {
        pairs.push([(); 2].map(|()| flushed(f32::from_bits(random.random()))).into());
        // Newton's iteration gives the odd number of half steps whose product with b is 1 from a multiple of 2^25.
        let b = random.random_range(1u32 << 23..1 << 24) | 1;
        let inverse = (0..4).fold(b, |inverse, _| inverse.wrapping_mul(2u32.wrapping_sub(b.wrapping_mul(inverse))));
        let halves = inverse % (1 << 25);
        let halves = halves.max((1 << 25) - halves);
        pairs.push(((f64::from(halves) * f64::from(b) / f64::from(1 << 25)).round() as f32, b as f32));
        // The square of a point halfway between two floats.
        let halfway = f64::from(random.random_range(1u32 << 24..1 << 25) | 1);
        pairs.push(((halfway * halfway) as f32, 3.0));
    }
    pairs
}

#[test]
fn quotients_and_roots_before_a_decision_are_correctly_rounded() {
    let pairs = hard_pairs();
    let cases = [
        ("Div", 2, &[][..], (|a, b| a / b) as fn(f32, f32) -> f32),
        ("Div", 1, &[-41.0], |a, _| a / -41.0),
        ("Reciprocal", 1, &[], |a, _| 1.0 / a),
        ("Sqrt", 1, &[], |a, _| a.sqrt()),
    ];
    for (name, inputs, constants, exact) in cases {
        let row = |pairs: &[(f32, f32)]| {
            pairs.iter().map(|pair| pair.0).chain(pairs.iter().map(|pair| pair.1)).take(inputs * WIDTH).collect_vec()
        };
        let results = |pairs: &[(f32, f32)]| {
            let values = pairs.iter().map(|&(a, b)| flushed(exact(a, b)));
            values.clone().chain(values.map(f32::floor)).collect_vec()
        };
        let (rows, expected): (Vec<_>, Vec<_>) =
            pairs.chunks_exact(WIDTH).map(|some| (row(some), results(some))).unzip();
        let module = before_a_decision(name, inputs, constants);
        assert_same(&interpret(&module, &rows), &expected, name);
        assert_same(&emulate(&project(&module, &rows[..1]), Some(&rows), ""), &expected, name);
    }
}
