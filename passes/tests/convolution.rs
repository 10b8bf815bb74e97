//! Random convolutional networks compute the same in `onnx`, in `nn` with and without layouts, and in `loop`.

use gaia_dialects::Interpreter;
use gaia_dialects::ir::{Attrs, Builder, Elem, Module, Registry, Tensor, Type, Value, parse, verify};
use gaia_dialects::{Result, attrs, builtin, nn, onnx};
use gaia_passes::{Context, Options, PassManager};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

struct Network<'r> {
    builder: Builder<'r>,
    rng: ChaCha8Rng,
    tensors: Vec<Value>,
}

impl Network<'_> {
    fn node(&mut self, op_type: &str, operands: &[&Value], mut attrs: Attrs) -> Result<Value> {
        attrs.set("opset", 19i64);
        self.builder.value(format!("onnx.{op_type}"), &operands.iter().copied().cloned().collect_vec(), attrs)
    }

    fn numbers(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.rng.random_range(-1.0..1.0)).collect()
    }

    fn constant(&mut self, shape: &[usize]) -> Result<Value> {
        let value = Tensor::from_floats(shape, self.numbers(shape.iter().product()))?;
        self.builder.value(onnx::CONSTANT, &[], attrs! { value = value })
    }

    fn list(&mut self, length: usize, range: std::ops::RangeInclusive<i64>) -> Vec<i64> {
        (0..length).map(|_| self.rng.random_range(range.clone())).collect()
    }

    fn window(&mut self, x: &Value) -> Attrs {
        let axes = x.shape().len().saturating_sub(2);
        let mut attrs = attrs! {
            kernel_shape = self.list(axes, 1..=3), strides = self.list(axes, 1..=2), dilations = self.list(axes, 1..=2),
        };
        match self.rng.random_range(0..6) {
            mode @ 0..3 => attrs.set("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"][mode]),
            _ => attrs.set("pads", self.list(2 * axes, 0..=2)),
        }
        attrs
    }

    fn conv(&mut self, x: &Value) -> Result<Value> {
        let (mut attrs, channels) = (self.window(x), x.shape().get(1).copied().unwrap_or(1));
        let groups =
            *(1..=channels).filter(|groups| channels % groups == 0).collect_vec().choose(&mut self.rng).unwrap();
        let outputs = groups * self.rng.random_range(1..=3);
        let weights = self.constant(&[vec![outputs, channels / groups], attrs.get("kernel_shape")?].concat())?;
        let (bias, count) = (self.constant(&[outputs])?, self.rng.random_range(2..=3));
        attrs.set("group", groups);
        self.node("Conv", &[x, &weights, &bias][..count], attrs)
    }

    fn pool(&mut self, x: &Value) -> Result<Value> {
        let mut attrs = self.window(x);
        attrs.set("ceil_mode", self.rng.random_range(0..2i64));
        if self.rng.random() {
            return self.node("MaxPool", &[x], attrs);
        }
        attrs.set("count_include_pad", self.rng.random_range(0..2i64));
        self.node("AveragePool", &[x], attrs)
    }

    fn dense(&mut self, x: &Value) -> Result<Value> {
        let weights = self.constant(&[*x.shape().last().unwrap(), 3])?;
        self.node("MatMul", &[x, &weights], attrs!())
    }

    /// Flattens, perhaps beside another tensor and through a scale, into a dense layer.
    fn head(&mut self, x: &Value, other: &Value) -> Result<Value> {
        let axis = self.rng.random_range(0..3i64);
        let mut flat = self.node("Flatten", &[x], attrs! { axis = axis })?;
        if self.rng.random() {
            let beside = self.node("Flatten", &[other], attrs! { axis = axis })?;
            flat = self.node("Concat", &[&beside, &flat], attrs! { axis = 1i64 })?;
        }
        if self.rng.random() {
            let bound = self.constant(&flat.shape()[1..])?;
            flat = self.node("Max", &[&flat, &bound], attrs!())?;
        }
        self.dense(&flat)
    }

    /// Any op that may stand between layers. An error means that it does not fit.
    fn other(&mut self, x: &Value) -> Result<Value> {
        let (rank, earlier) = (x.shape().len(), self.tensors.choose(&mut self.rng).unwrap().clone());
        let axis = self.rng.random_range(0..rank) as i64;
        match self.rng.random_range(0..16) {
            0 => self.node("Relu", &[x], attrs!()),
            1 | 2 => {
                let sizes = x.shape().iter().map(|&size| if self.rng.random_ratio(1, 3) { size } else { 1 });
                let shape = sizes.collect_vec();
                let (constant, op_type) =
                    (self.constant(&shape[axis as usize..])?, ["Add", "Mul"].choose(&mut self.rng));
                self.node(op_type.unwrap(), &[x, &constant], attrs!())
            }
            3 => self.node("Sub", &[&earlier, x], attrs!()),
            4 => self.node("Concat", &[x, &earlier], attrs! { axis = axis }),
            5 | 14 | 15 => {
                let mode = *["constant", "constant", "reflect", "edge", "wrap"].choose(&mut self.rng).unwrap();
                let mut pads = self.list(2 * rank, -1..=2);
                pads.iter_mut().enumerate().filter(|(at, _)| at % rank < axis as usize).for_each(|(_, pad)| *pad = 0);
                self.node("Pad", &[x], attrs! { pads = pads, mode = mode })
            }
            6 => {
                let mut perm = (0..rank).collect_vec();
                perm.shuffle(&mut self.rng);
                self.node("Transpose", &[x], attrs! { perm = perm })
            }
            7 => self.node("Unsqueeze", &[x], attrs! { axes = vec![axis + 1] }),
            8 => {
                let mut shape = x.shape().to_vec();
                let removed = shape.remove(axis as usize);
                match shape.get_mut(axis as usize) {
                    Some(next) => *next *= removed,
                    None => shape.extend([2, removed / 2]),
                }
                self.node("Reshape", &[x], attrs! { shape = shape })
            }
            9 => self.node("Softmax", &[x], attrs! { axis = axis }),
            10 => self.node("ReduceMax", &[x], attrs! { axes = vec![axis] }),
            11 => self.node("GlobalAveragePool", &[x], attrs!()),
            12 => self.dense(x),
            _ => self.head(x, &earlier),
        }
    }
}

/// A model with a window op, then up to `more` ops of any kind, and one event for it.
fn random_model(seed: u64, more: usize, registry: &Registry) -> (Module, Vec<f32>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (rank, length) = ([3, 4, 4, 4, 5][rng.random_range(0..5)], 2 + rng.random_range(0..=more));
    let shape = (0..rank).map(|axis| rng.random_range(1..=[2, 4, 7, 5, 3][axis])).collect_vec();
    let input = Value::new(Type::tensor(&shape, Elem::F32));
    let mut network = Network { builder: Builder::new(registry), rng, tensors: vec![input.clone()] };
    while network.tensors.len() < length {
        let (x, before) = (network.tensors.last().unwrap().clone(), network.builder.ops.len());
        let made = match network.rng.random_range(0..if network.tensors.len() == 1 { 2 } else { 7 }) {
            0 => network.conv(&x),
            1 => network.pool(&x),
            _ => network.other(&x),
        };
        match made {
            Ok(y) if y.ty().count() <= 2000 => network.tensors.push(y),
            _ => network.builder.ops.truncate(before),
        }
    }
    let event = network.numbers(input.ty().count());
    let outputs = [network.tensors.last(), network.tensors[1..].choose(&mut network.rng)];
    let body = network.builder.finish(vec![input], builtin::RETURN, outputs.into_iter().flatten().cloned().collect());
    (Module { attrs: attrs!(), ops: vec![builtin::function("model", body)] }, event)
}

/// Checks each pass of each pipeline against the `onnx` dialect, and returns how often each op was made.
fn check(seeds: u64, more: usize, pipelines: &[&[&str]]) -> impl Fn(&str) -> usize + use<> {
    let (registry, passes, mut made) = (gaia_dialects::registry(), gaia_passes::registry(), Vec::new());
    for seed in 0..seeds {
        let (raw, event) = random_model(seed, more, &registry);
        let run = |module: &Module| {
            Interpreter::new(module, &registry).unwrap().run_rows(std::slice::from_ref(&event)).unwrap().concat()
        };
        let want = run(&raw);
        let tolerance = 1e-5 * want.iter().fold(1.0, |peak, value| value.abs().max(peak));
        for pipeline in pipelines {
            let mut module = raw.clone();
            for pass in *pipeline {
                let mut manager = PassManager::new(&passes);
                manager.add(pass, &Options::default()).unwrap();
                let outcome = manager.run(&mut module, &mut Context::new(&registry), &mut []);
                outcome.unwrap_or_else(|error| panic!("seed {seed}, {pass}: {error}\n{raw}"));
                if *pass == LAYOUTS {
                    module = parse("printed", &module.to_string()).unwrap();
                }
                verify(&module, &registry).unwrap();
                let got = run(&module);
                let close = got.iter().zip_eq(&want).all(|(got, want)| (got - want).abs() <= tolerance);
                assert!(close, "seed {seed} differs after {pass} of {pipeline:?}:\n{raw}\n{module}");
                made.extend(module.ops[0].regions[0].ops.iter().map(|op| op.name.to_string()));
            }
        }
    }
    let counts = made.into_iter().counts();
    move |name| counts.get(name).copied().unwrap_or(0)
}

const TO_NN: &str = "convert-onnx-to-nn";
const LAYOUTS: &str = "nn-assign-layouts";
const TO_LOOP: &str = "convert-nn-to-loop";

#[test]
fn every_geometry_means_the_same_in_each_dialect() {
    let made = check(300, 0, &[&[TO_NN, TO_LOOP], &[TO_NN, LAYOUTS, TO_LOOP]]);
    assert!([nn::CONV, nn::POOL, nn::BORDER].iter().all(|name| made(name) > 100));
}

#[test]
fn layouts_change_no_result() {
    let made = check(400, 6, &[&[TO_NN, LAYOUTS, LAYOUTS, TO_LOOP]]);
    for name in [nn::PACK, nn::UNPACK, nn::REINTERPRET, nn::PAD, "nn.matmul"] {
        assert!(made(name) > 50, "only {} of {name}", made(name));
    }
}

#[test]
fn rules_change_no_result() {
    let made = check(60, 6, &[&[TO_NN, "canonicalize", LAYOUTS, "canonicalize", TO_LOOP]]);
    assert!(made("nn.dense") > 0);
}
