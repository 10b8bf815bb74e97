//! Random graphs of forks, joins and broadcasts give the interpreter's numbers, and cannot deadlock.

use gaia_dialects::attrs;
use gaia_dialects::ir::{Attrs, Module, Value, shape};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, emulate, interpret, project, registry};
use super::networks::{Drawer, assert_close, events, run_passes};
use super::schedules::check_random_schedule;

/// Keeps outer products and joins from growing without end.
const MAX_ELEMENTS: usize = 400;

impl Drawer<'_> {
    fn onnx(&mut self, operator: &str, operands: &[&Value], mut attrs: Attrs) -> Value {
        attrs.set("opset", 22i64);
        let operands = operands.iter().copied().cloned().collect_vec();
        self.builder.value(format!("onnx.{operator}"), &operands, attrs).unwrap()
    }

    /// Any earlier value that fits, so that the branches of a join differ in length. `x` itself always does.
    fn partner(&mut self, x: &Value, earlier: &[Value], fits: impl Fn(&[usize]) -> bool) -> Value {
        let others = earlier.iter().filter(|other| *other != x && fits(other.shape())).collect_vec();
        if others.is_empty() { x.clone() } else { self.pick(&others).clone() }
    }

    /// One more op on a tensor of three axes.
    fn step(&mut self, x: &Value, earlier: &[Value]) -> Value {
        let (sizes, axis) = (x.shape(), self.random.random_range(0..3usize));
        let small = x.ty().count() <= MAX_ELEMENTS / 4;
        let broadcasts = |other: &[usize]| {
            shape::broadcast(sizes, other).is_ok_and(|all| all.iter().product::<usize>() <= MAX_ELEMENTS)
        };
        match self.random.random_range(0..14) {
            0..5 => {
                let (other, name) = (self.partner(x, earlier, broadcasts), self.pick(&["Add", "Sub", "Mul", "Max"]));
                self.onnx(name, &[&other, x], attrs!())
            }
            5 => {
                // On an input, so that no rounding can flip the choice.
                let limit = self.constant(&[], 1);
                let (other, input) = (self.partner(x, earlier, |other| other == sizes), &earlier[0]);
                let tested = if broadcasts(input.shape()) { input.clone() } else { self.constant(sizes, 1) };
                let condition = self.onnx("Less", &[&tested, &limit], attrs!());
                self.onnx("Where", &[&condition, x, &other], attrs!())
            }
            6 | 7 => {
                let name = self.pick(&["ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"]);
                self.onnx(name, &[x], attrs! { axes = vec![axis] })
            }
            8 => {
                let name = self.pick(&["Gelu", "Elu", "Softsign", "HardSwish", "Softmax", "Tanh"]);
                self.onnx(name, &[x], attrs!())
            }
            9 if small => {
                let other = self.partner(x, earlier, |other| (0..3).all(|at| at == axis || other[at] == sizes[at]));
                self.onnx("Concat", &[x, &other], attrs! { axis = axis })
            }
            10 => {
                let perm = self.pick(&[[0usize, 2, 1], [1, 0, 2], [2, 0, 1]]);
                self.onnx("Transpose", &[x], attrs! { perm = &perm[..] })
            }
            11 if small => {
                let (mode, scales) = (self.pick(&["nearest", "linear"]), vec![1.0f32, 1.0, self.pick(&[1.5, 2.0])]);
                self.onnx("Resize", &[x], attrs! { mode = mode, scales = scales })
            }
            12 if small => {
                let shape = [sizes[1], self.pick(&[1, sizes[1]]), self.pick(&[1, 2, 3, 4])];
                let (weights, stride) = (self.constant(&shape, sizes[1]), self.pick(&[1usize, 2, 3]));
                self.onnx("ConvTranspose", &[x, &weights], attrs! { strides = vec![stride] })
            }
            _ => {
                let weights = self.constant(&[sizes[2], sizes[2]], sizes[2]);
                self.onnx("MatMul", &[x, &weights], attrs!())
            }
        }
    }
}

/// Every value that nothing reads is an output, so that no branch is dead.
fn branching_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let whole = [drawer.pick(&[1, 1, 2]), drawer.pick(&[1, 3, 4]), drawer.pick(&[2, 5, 8, 11])];
    let mut values = vec![drawer.input(&whole)];
    for _ in 0..drawer.pick(&[0, 1, 2]) {
        let part = whole.map(|size| drawer.pick(&[1, size]));
        values.push(drawer.input(&part));
    }
    let inputs = values.len();
    for _ in 0..drawer.random.random_range(4..10) {
        let x = drawer.pick(&values.iter().rev().take(3).collect_vec()).clone();
        values.push(drawer.step(&x, &values));
    }
    let is_read = |value: &Value| drawer.builder.ops.iter().any(|op| op.operands.contains(value));
    let outputs = values[inputs..].iter().filter(|value| !is_read(value)).cloned().collect();
    drawer.finish(outputs)
}

/// How many ops join two computed values of different shapes, and how many values have several readers.
fn broadcasts_and_forks(module: &Module) -> [usize; 2] {
    let body = &module.ops[0].regions[0];
    let joins = body.ops.iter().filter(|op| ["Add", "Sub", "Mul", "Max"].contains(&op.mnemonic()));
    let broadcasts = joins.filter(|op| op.operands[0].shape() != op.operands[1].shape()).count();
    [broadcasts, body.use_counts().values().filter(|&&uses| uses > 1).count()]
}

#[test]
fn no_schedule_of_a_branching_graph_can_deadlock_or_change_its_numbers() {
    let mut drawn = [0; 2];
    for seed in 0..draws(24) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut module = branching_network(random);
        drawn.iter_mut().zip(broadcasts_and_forks(&module)).for_each(|(total, count)| *total += count);
        run_passes(&mut module, "convert-onnx-to-nn,nn-assign-layouts").unwrap();
        check_random_schedule(module, seed, random);
    }
    assert!(drawn.iter().all(|&count| count >= 10), "too few broadcasts and forks: {drawn:?}");
}

#[test]
fn branching_graphs_compile_to_the_numbers_of_their_operators() {
    for seed in 0..draws(12) {
        let random = &mut ChaCha8Rng::seed_from_u64(1000 + seed);
        let mut module = branching_network(random);
        let (rows, what) = (events(&module, random), format!("seed {seed}\n{module}"));
        let expected = interpret(&module, &rows);
        run_passes(&mut module, "gaia-aie1-pipeline{search-effort=0.01}")
            .unwrap_or_else(|error| panic!("{error}, {what}"));
        assert_close(&interpret(&module, &rows), &expected, &what);
        // The emulation's FIFOs are bounded, and it fails on a deadlock.
        if seed.is_multiple_of(6) {
            assert_close(&emulate(&project(&module, &rows), Some(&rows), ""), &expected, &what);
        }
    }
}
