//! Seeded random models in the `nn` dialect, and what is needed to check their lowering.

use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::ir::{Attrs, Builder, Elem, Module, Registry, Tensor, Type, Value};
use gaia_dialects::{Result, attrs};
use gaia_passes::{Context, PassManager};
use itertools::Itertools;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::harness::{Rows, assert_same, registry};
use gaia_dialects::rows::Spool;

pub struct Drawer<'a> {
    pub builder: Builder<'a>,
    pub random: &'a mut ChaCha8Rng,
    inputs: Vec<Value>,
}

impl<'a> Drawer<'a> {
    pub fn new(registry: &'a Registry, random: &'a mut ChaCha8Rng) -> Self {
        Self { builder: Builder::new(registry), random, inputs: Vec::new() }
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(self.random).unwrap()
    }

    pub fn input(&mut self, shape: &[usize]) -> Value {
        self.inputs.push(Value::new(Type::tensor(shape, Elem::F32)));
        self.inputs.last().unwrap().clone()
    }

    pub fn op(&mut self, name: &str, operands: &[&Value], attrs: Attrs) -> Value {
        let operands = operands.iter().copied().cloned().collect_vec();
        self.builder.value(format!("nn.{name}"), &operands, attrs).unwrap()
    }

    /// Scaled so that sums of `terms` of them stay near 1.
    pub fn constant(&mut self, shape: &[usize], terms: usize) -> Value {
        let values = (0..shape.iter().product()).map(|_| self.random.random_range(-1.5..1.5) / (terms as f32).sqrt());
        let value = Tensor::from_floats(shape, values.collect()).unwrap();
        self.op("constant", &[], attrs! { value = value })
    }

    pub fn dense(&mut self, x: &Value) -> Value {
        let (inputs, outputs) = (*x.shape().last().unwrap(), self.pick(&[1, 2, 3, 5, 8, 13, 16, 24, 33, 40]));
        let (weights, bias) = (self.constant(&[inputs, outputs], inputs), self.constant(&[outputs], 1));
        let activation = self.pick(&["none", "relu", "relu", "sigmoid", "tanh"]);
        self.op("dense", &[x, &weights, &bias], attrs! { activation = activation })
    }

    /// Any op on a matrix, which may also read an earlier one.
    fn any(&mut self, x: &Value, earlier: &[Value]) -> Value {
        let (shape, axis) = (x.shape().to_vec(), self.random.random_range(0..2usize));
        let partner = |drawer: &mut Self, fits: &dyn Fn(&[usize]) -> bool| {
            drawer.pick(&earlier.iter().filter(|value| fits(value.shape())).collect_vec()).clone()
        };
        match self.random.random_range(0..12) {
            0 | 1 => {
                let (other, name) = (partner(self, &|other| other == shape), self.pick(&["add", "sub", "mul", "max"]));
                self.op(name, &[x, &other], attrs!())
            }
            2 => {
                let (other, name) = (self.constant(&shape[axis..], 1), self.pick(&["add", "mul", "min"]));
                self.op(name, &[&other, x], attrs!())
            }
            3 => {
                let name = self.pick(&["softmax", "log_softmax"]);
                self.op(name, &[x], attrs! { axis = axis })
            }
            4 => {
                let kind = self.pick(&["add", "max", "min"]);
                self.op("reduce", &[x], attrs! { kind = kind, axes = vec![axis] })
            }
            5 => self.op("transpose", &[x], attrs! { perm = vec![1usize, 0] }),
            6 => {
                let start = self.random.random_range(0..shape[axis]);
                let size = self.random.random_range(1..=shape[axis] - start);
                self.op("slice", &[x], attrs! { axis = axis, start = start, size = size })
            }
            7 => {
                let other = partner(self, &|other| other[1 - axis] == shape[1 - axis]);
                self.op("concat", &[x, &other], attrs! { axis = axis })
            }
            8 if x.ty().count() < 100 => self.op("reshape", &[x], attrs! { shape = vec![1, x.ty().count()] }),
            9 if shape[0] < 10 => {
                let other = self.op("tanh", &[x], attrs!());
                let other = self.op("transpose", &[&other], attrs! { perm = vec![1usize, 0] });
                self.op("matmul", &[x, &other], attrs!())
            }
            _ => self.dense(x),
        }
    }

    pub fn finish(self, outputs: Vec<Value>) -> Module {
        Module { ops: vec![function("main", self.builder.finish(self.inputs, RETURN, outputs))], ..Module::default() }
    }
}

pub fn dense_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let shape = [drawer.pick(&[1, 1, 1, 2, 5]), drawer.pick(&[1, 3, 8, 12, 21, 48])];
    let mut x = drawer.input(&shape);
    for _ in 0..drawer.pick(&[1, 2, 3]) {
        x = drawer.dense(&x);
    }
    if drawer.random.random_bool(0.3) {
        x = drawer.op("softmax", &[&x], attrs! { axis = 1usize });
    }
    drawer.finish(vec![x])
}

/// With forks, joins, views and several ports.
pub fn any_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let shape = [drawer.pick(&[1, 1, 3]), drawer.pick(&[1, 5, 8, 19])];
    let mut values = (0..drawer.pick(&[1, 1, 2, 4])).map(|_| drawer.input(&shape)).collect_vec();
    for _ in 0..drawer.random.random_range(1..8) {
        let x = drawer.pick(&values.iter().rev().take(2).collect_vec()).clone();
        values.push(drawer.any(&x, &values));
    }
    let others = (0..drawer.pick(&[0, 0, 1, 3])).map(|_| drawer.pick(&values.iter().collect_vec()).clone());
    let outputs = values.last().cloned().into_iter().chain(others).collect();
    drawer.finish(outputs)
}

pub fn events(module: &Module, random: &mut ChaCha8Rng) -> Rows {
    let width: usize = module.ops[0].regions[0].args.iter().map(|arg| arg.ty().count()).sum();
    (0..3).map(|_| (0..width).map(|_| random.random_range(-2.0..2.0)).collect()).collect()
}

pub fn run_passes(module: &mut Module, pipeline: &str) -> Result<()> {
    run_passes_on(module, pipeline, &[])
}

/// Any file that an option names holds these events.
pub fn run_passes_on(module: &mut Module, pipeline: &str, events: &[Vec<f32>]) -> Result<()> {
    let (mut dialects, mut passes) = (gaia_dialects::registry(), gaia_passes::registry());
    gaia_target_aie1::register(&mut dialects, &mut passes);
    let mut manager = PassManager::new(&passes);
    manager.add_pipeline(pipeline).unwrap();
    let read_events = &|_: &_, _: &_| Ok((Spool::collect(events.iter().cloned().map(Ok))?, Vec::new()));
    manager.run(module, &mut Context { read_events, ..Context::new(&dialects) }, &mut [])
}

type Assertion = fn(&[Vec<f32>], &[Vec<f32>], &str);

/// How the results of a model's lowerings must agree: exactly if they are integers.
pub fn agreement(module: &Module) -> Assertion {
    let integers = module.ops[0].regions[0].ops.iter().any(|op| op.mnemonic() == "dequantize");
    if integers { assert_same } else { assert_close }
}

/// Equal but for rounding: to 1e-4 of the largest value in the event, and of 1.
#[track_caller]
pub fn assert_close(found: &[Vec<f32>], expected: &[Vec<f32>], what: &str) {
    assert_eq!(found.iter().map(Vec::len).collect_vec(), expected.iter().map(Vec::len).collect_vec(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        let tolerance = 1e-4 * expected.iter().fold(1.0f32, |most, value| most.max(value.abs()));
        for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!((found - expected).abs() <= tolerance, "{what}: {found}, not {expected}, at {at}");
        }
    }
}

impl Drawer<'_> {
    /// The attributes of a window that fits an image, and its taps.
    fn window(&mut self, image: &[usize]) -> (Attrs, Vec<usize>) {
        let [mut strides, mut dilations, mut low, mut high, mut taps] = [(); 5].map(|()| Vec::new());
        for &size in image {
            let (count, dilation) = (self.pick(&[1, 2, 3, 3, 5]), self.pick(&[1, 1, 1, 2]));
            let padded = self.random.random_bool(0.4);
            let [before, after] =
                [(); 2].map(|()| if padded { self.random.random_range(0..count.min(size)) } else { 0 });
            let fits = (count - 1) * dilation < size + before + after;
            taps.push(if fits { count } else { 1 });
            // Every window keeps a point of the image, so that a maximum is never of padding alone.
            dilations.push(if before + after > 0 { 1 } else { dilation });
            strides.push(self.pick(&[1usize, 1, 2, 3]));
            low.push(if fits { before } else { 0 });
            high.push(if fits { after } else { 0 });
        }
        (attrs! { strides = strides, dilations = dilations, low = low, high = high }, taps)
    }

    fn conv(&mut self, x: &Value, depthwise: bool) -> Value {
        let (channels, (mut attrs, taps)) = (x.shape()[1], self.window(&x.shape()[2..]));
        let groups = if depthwise { channels } else { self.pick(&[1, 1, 1, 2 - channels % 2]) };
        let outputs = groups * if depthwise { self.pick(&[1, 1, 2, 4]) } else { self.pick(&[1, 2, 3, 5, 9]) };
        let shape = [&[outputs, channels / groups][..], &taps].concat();
        let (weights, bias) = (self.constant(&shape, shape[1..].iter().product()), self.constant(&[outputs], 1));
        attrs.set("activation", self.pick(&["none", "relu", "relu", "tanh"]));
        self.op("conv", &[x, &weights, &bias], attrs)
    }
}

/// An [`image_network`] with its layouts.
pub fn convolutional_network(depthwise: bool, random: &mut ChaCha8Rng) -> Module {
    let mut module = image_network(depthwise, random);
    run_passes(&mut module, "nn-assign-layouts").unwrap();
    module
}

/// Channels first or last, in one or two dimensions. Its first layer is a convolution.
pub fn image_network(depthwise: bool, random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let (batch, channels) = (drawer.pick(&[1, 1, 1, 2]), drawer.pick(if depthwise { &[2, 3, 9] } else { &[1, 3, 4] }));
    let image = (0..drawer.pick(&[1, 2, 2, 2])).map(|_| drawer.random.random_range(3..12)).collect_vec();
    let (channels_last, rank) = (drawer.random.random_bool(0.5), image.len() + 2);
    let mut x = match channels_last {
        true => {
            let x = drawer.input(&[&[batch][..], &image, &[channels]].concat());
            drawer.op("transpose", &[&x], attrs! { perm = [0, rank - 1].into_iter().chain(1..rank - 1).collect_vec() })
        }
        false => drawer.input(&[&[batch, channels][..], &image].concat()),
    };
    x = drawer.conv(&x, depthwise);
    if drawer.random.random_bool(0.5) {
        let (mut attrs, taps) = drawer.window(&x.shape()[2..]);
        attrs.set("kernel", taps);
        attrs.set("kind", drawer.pick(&["max", "add"]));
        x = drawer.op("pool", &[&x], attrs);
    }
    if drawer.random.random_bool(0.4) {
        x = drawer.conv(&x, false);
    }
    if channels_last {
        x = drawer.op("transpose", &[&x], attrs! { perm = [0].into_iter().chain(2..rank).chain([1]).collect_vec() });
    }
    if drawer.random.random_bool(0.3) && x.ty().count() < 200 {
        x = drawer.op("reshape", &[&x], attrs! { shape = vec![batch, x.ty().count() / batch] });
        x = drawer.dense(&x);
    }
    drawer.finish(vec![x])
}
