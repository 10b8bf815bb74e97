//! Saturating a random graph keeps its values, and an MLP in a random disguise becomes a chain of dense layers.

use gaia_dialects::Interpreter;
use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::ir::{Attrs, Builder, Elem, Module, Op, Registry, Tensor, Type, Value, verify};
use gaia_dialects::{attrs, nn};
use gaia_rewrites::{CANONICALIZE, RuleSet, SIMPLIFY, Settings, saturate};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const STEPS: [&str; 4] = ["add", "sub", "mul", "div"];

struct Generator<'r> {
    builder: Builder<'r>,
    rng: ChaCha8Rng,
}

impl<'r> Generator<'r> {
    fn new(registry: &'r Registry, seed: u64) -> Self {
        Self { builder: Builder::new(registry), rng: ChaCha8Rng::seed_from_u64(seed) }
    }

    fn op(&mut self, name: &str, operands: &[&Value], attrs: Attrs) -> Value {
        self.builder.value(format!("nn.{name}"), &operands.iter().copied().cloned().collect_vec(), attrs).unwrap()
    }

    fn tensor(&mut self, shape: &[usize], signed: bool) -> Tensor {
        let value = |_| self.rng.random_range(0.25..1.5) * if signed && self.rng.random() { -1.0 } else { 1.0 };
        Tensor::from_floats(shape, (0..shape.iter().product()).map(value).collect()).unwrap()
    }

    fn constant(&mut self, shape: &[usize]) -> Value {
        let signed = self.rng.random();
        let value = match self.rng.random_range(0..8) {
            0 if shape.len() < 2 => Tensor::splat(shape, *[1.0, -1.0, 2.0].choose(&mut self.rng).unwrap()).unwrap(),
            _ => self.tensor(shape, signed),
        };
        self.op("constant", &[], attrs! { value = value })
    }

    fn reshape(&mut self, x: &Value, shape: &[usize]) -> Value {
        self.op("reshape", &[x], attrs! { shape = shape })
    }

    fn with_constant(&mut self, x: &Value, shape: &[usize], names: &[&str]) -> Value {
        let c = self.constant(shape);
        match *names.choose(&mut self.rng).unwrap() {
            name if name != "div" && self.rng.random() => self.op(name, &[&c, x], attrs!()),
            name => self.op(name, &[x, &c], attrs!()),
        }
    }

    /// A product over the last axis, in one of the forms that exporters write.
    fn product(&mut self, x: &Value, outputs: usize) -> Value {
        let (rows, depth) = (x.shape().split_last().unwrap().1.to_vec(), *x.shape().last().unwrap());
        let swap = || attrs! { perm = vec![1usize, 0] };
        let matrix = if rows.is_empty() || self.rng.random() {
            self.reshape(x, &[rows.iter().product(), depth])
        } else {
            x.clone()
        };
        let y = match self.rng.random_range(0..3) {
            0 if matrix.shape().len() == 2 => {
                let (w, columns) = (self.constant(&[outputs, depth]), self.op("transpose", &[&matrix], swap()));
                let y = self.op("matmul", &[&w, &columns], attrs!());
                self.op("transpose", &[&y], swap())
            }
            1 => {
                let w = self.constant(&[outputs, depth]);
                let w = self.op("transpose", &[&w], swap());
                self.op("matmul", &[&matrix, &w], attrs!())
            }
            _ => {
                let w = self.constant(&[depth, outputs]);
                self.op("matmul", &[&matrix, &w], attrs!())
            }
        };
        self.reshape(&y, &[&rows[..], &[outputs]].concat())
    }

    /// Scales, shifts and views that a dense layer can absorb. It may not absorb a shift that comes before it.
    fn noise(&mut self, mut x: Value, names: &[&str]) -> Value {
        for _ in 0..self.rng.random_range(0..5) {
            let width = *x.shape().last().unwrap();
            let rows = x.ty().count() / width;
            x = match self.rng.random_range(0..7) {
                0 => self.op("neg", &[&x], attrs!()),
                1 => self.reshape(&x, &[1, rows, width]),
                2 if rows == 1 => self.reshape(&x, &[width]),
                3 => self.with_constant(&x, &[], names),
                4 => self.with_constant(&x, &[1, width], names),
                _ => self.with_constant(&x, &[width], names),
            };
        }
        x
    }

    fn any_op(&mut self, values: &[Value]) -> Value {
        let recent = values.len().saturating_sub(if self.rng.random() { 1 } else { 4 });
        let x = values[recent..].choose(&mut self.rng).unwrap().clone();
        let (shape, rank) = (x.shape().to_vec(), x.shape().len());
        let axis = self.rng.random_range(0..rank);
        let peers = values.iter().filter(|other| other.shape() == shape).collect_vec();
        let peer = *peers.choose(&mut self.rng).unwrap();
        match self.rng.random_range(0..14) {
            0..=2 => {
                let outputs = self.rng.random_range(1..6);
                self.product(&x, outputs)
            }
            3 | 4 => {
                let name = ["relu", "relu", "neg", "abs", "tanh", "sigmoid"].choose(&mut self.rng).unwrap();
                self.op(name, &[&x], attrs!())
            }
            5 => self.with_constant(&x, &shape[axis..], &STEPS),
            6 => {
                let partial = shape.iter().map(|&dim| if self.rng.random() { dim } else { 1 }).collect_vec();
                self.with_constant(&x, &partial, &STEPS)
            }
            7 => {
                let name = ["add", "sub", "max", "min"].choose(&mut self.rng).unwrap();
                self.op(name, &[&x, peer], attrs!())
            }
            8 | 9 => {
                let mut perm = (0..rank).collect_vec();
                perm.shuffle(&mut self.rng);
                self.op("transpose", &[&x], attrs! { perm = perm })
            }
            10 => self.reshape(&x, &[shape[..axis].iter().product(), shape[axis..].iter().product()]),
            11 => {
                let start = self.rng.random_range(0..shape[axis]);
                let size = self.rng.random_range(1..=shape[axis] - start);
                self.op("slice", &[&x], attrs! { axis = axis, start = start, size = size })
            }
            12 => self.op("concat", &[&x, peer], attrs! { axis = axis }),
            _ => self.op("softmax", &[&x], attrs! { axis = axis }),
        }
    }

    /// Saturates the function, and checks it against what it was.
    fn saturated(mut self, x: Value, outputs: Vec<Value>, rules: &RuleSet, exact_only: bool) -> Op {
        let (registry, input) = (self.builder.registry, self.tensor(x.shape(), true));
        let before = function("main", self.builder.finish(vec![x], RETURN, outputs));
        let mut after = before.clone();
        let outcome = saturate(&mut after, rules, registry, &Settings { exact_only, ..Settings::default() }).unwrap();
        let module = Module { attrs: attrs!(), ops: vec![before, after] };
        assert!(outcome.warnings.is_empty(), "{}\n{module}", outcome.warnings[0]);
        verify(&Module { attrs: attrs!(), ops: module.ops[1..].to_vec() }, registry).unwrap();
        let run = |op| Interpreter::for_function(op, registry).unwrap().call(std::slice::from_ref(&input)).unwrap();
        for (expected, found) in run(&module.ops[0]).iter().zip_eq(run(&module.ops[1])) {
            assert_eq!(expected.ty(), found.ty());
            let peak = expected.floats().unwrap().iter().fold(1.0, |peak, value| value.abs().max(peak));
            let close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-4 * peak;
            let agree = expected.floats().unwrap().iter().zip(found.floats().unwrap()).all(close);
            assert!(if exact_only { *expected == found } else { agree }, "{expected} became {found}\n{module}");
        }
        module.ops[1].clone()
    }
}

/// `GAIA_SEEDS=5000` searches further.
fn cases(default: u64) -> u64 {
    std::env::var("GAIA_SEEDS").map_or(default, |text| text.parse().unwrap())
}

fn built_in() -> (Registry, RuleSet) {
    let (registry, mut rules) = (gaia_dialects::registry(), RuleSet::default());
    rules.add_built_in(&[SIMPLIFY, CANONICALIZE].concat(), &registry).unwrap();
    (registry, rules)
}

#[test]
fn random_graphs_keep_their_values() {
    let (registry, rules) = built_in();
    for seed in 0..cases(60) {
        let mut generator = Generator::new(&registry, seed);
        let shape = (0..generator.rng.random_range(1..5)).map(|_| generator.rng.random_range(1..4)).collect_vec();
        let mut values = vec![Value::new(Type::tensor(&shape, Elem::F32))];
        for _ in 0..generator.rng.random_range(3..20) {
            values.push(generator.any_op(&values));
        }
        let mut outputs = values.choose_multiple(&mut generator.rng, 2).cloned().collect_vec();
        outputs.extend(values.last().cloned());
        generator.saturated(values[0].clone(), outputs, &rules, seed % 3 == 0);
    }
}

#[test]
fn a_disguised_mlp_becomes_a_chain_of_dense_layers() {
    let (registry, rules) = built_in();
    for seed in 0..cases(16) {
        let mut generator = Generator::new(&registry, seed);
        let shape: &[usize] = [&[5][..], &[1, 5], &[3, 5], &[2, 1, 2, 5]].choose(&mut generator.rng).unwrap();
        let (x, layers) = (Value::new(Type::tensor(shape, Elem::F32)), generator.rng.random_range(1..4));
        let mut y = x.clone();
        for _ in 0..layers {
            y = generator.noise(y, &["mul", "div"]);
            let outputs = generator.rng.random_range(1..10);
            y = generator.product(&y, outputs);
            y = generator.noise(y, &STEPS);
            let activation = ["relu", "tanh", "sigmoid"].choose(&mut generator.rng).unwrap();
            y = generator.op(activation, &[&y], attrs!());
        }
        let result = generator.saturated(x, vec![y], &rules, false);
        let names = result.regions[0].body().iter().map(|op| &*op.name).filter(|&name| name != nn::CONSTANT);
        let chain = names.clone().filter(|&name| name != "nn.reshape").collect_vec();
        assert_eq!(chain, vec!["nn.dense"; layers], "seed {seed}");
        assert!(names.count() <= layers + 2, "seed {seed} kept reshapes between its layers");
    }
}
