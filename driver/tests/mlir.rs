//! Keeps the bridge to MLIR whole as the `loop` dialect grows.

use gaia_dialects::ir::{Module, parse, verify};
use gaia_dialects::loops;
use gaia_driver::mlir;

const SAMPLES: &str = "lit-tests/round-trip/loop.mlir";

fn samples() -> Module {
    let text = std::fs::read_to_string(format!("{}/../{SAMPLES}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let module = parse(SAMPLES, &text).unwrap();
    verify(&module, &gaia_dialects::registry()).unwrap();
    module
}

#[test]
fn every_loop_op_has_an_export() {
    let (module, mut exported) = (samples(), Vec::new());
    for function in module.functions() {
        mlir::linalg::function_text(function, "f").unwrap();
        function.walk(&mut |op| exported.push(&*op.name));
    }
    // Linalg has no cycles, so the export refuses a recurrence and a state.
    exported.extend([loops::FEEDBACK, loops::CLOSE, loops::STATE, loops::KEEP]);
    for op in loops::dialect().ops {
        assert!(exported.contains(&&*op.name), "use '{}' in {SAMPLES}, and export it in src/mlir/linalg.rs", op.name);
    }
}

#[cfg(feature = "mlir")]
#[test]
fn the_jit_agrees_with_the_interpreter() {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    const EDGES: [f32; 7] = [0.0, -0.0, 100.0, -100.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut value =
        || if random.random_ratio(1, 8) { *EDGES.choose(&mut random).unwrap() } else { random.random_range(-3.0..3.0) };
    for function in samples().ops {
        let (place, module) = (function.location.clone(), Module { ops: vec![function], ..Module::default() });
        let interpreter = gaia_dialects::Interpreter::new(&module, &gaia_dialects::registry()).unwrap();
        let events: Vec<Vec<_>> = (0..200).map(|_| (0..interpreter.row_width()).map(|_| value()).collect()).collect();
        let expected = interpreter.run_rows(&events).unwrap().concat();
        let found = mlir::jit(&module).unwrap().run_rows(&events).unwrap().concat();
        for (want, got) in itertools::zip_eq(expected, found) {
            // Sigmoid is rounded once by the interpreter and three times by the export.
            let close = want.is_finite() && (want - got).abs() <= 4.0 * f32::EPSILON * want.abs() + f32::MIN_POSITIVE;
            assert!(close || want == got || (want.is_nan() && got.is_nan()), "{place:?}: {got}, not {want}");
        }
    }
}
