//! Seeded random integer models in the `loop` dialect. Every lowering of them gives the very same bits.

use gaia_dialects::attrs;
use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::fixed_point::{Format, STORAGE_TYPES, range};
use gaia_dialects::ir::{AffineExpr, AffineMap, Attrs, Builder, Elem, Module, Op, Registry, Tensor, Type, Value};
use gaia_dialects::loops::{self, Nest, WIDE, scalar_type};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, interpret, registry};
use super::networks::events;
use super::requests::check_random_request;
use super::schedules::check_random_schedule;

struct Drawer<'a> {
    builder: Builder<'a>,
    random: &'a mut ChaCha8Rng,
}

fn scalar(body: &mut Builder, name: &str, operands: &[&Value], attrs: Attrs) -> Value {
    body.value(format!("loop.{name}"), &operands.iter().copied().cloned().collect_vec(), attrs).unwrap()
}

fn integer(body: &mut Builder, value: i64) -> Value {
    scalar(body, "integer", &[], attrs! { value = value })
}

/// The bits that drawn values of a type fill, with the sign. Those of i32 leave room for sums, and are exact as floats.
fn bits(elem: Elem) -> usize {
    (8 * elem.bytes()).min(22)
}

impl Drawer<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(self.random).unwrap()
    }

    fn constant(&mut self, shape: &[usize], elem: Elem, bits: usize) -> Value {
        let values = (0..shape.iter().product()).map(|_| self.random.random_range(-1 << (bits - 1)..1 << (bits - 1)));
        let value = Tensor::from_ints(shape, elem, values.collect()).unwrap();
        self.builder.value(loops::CONSTANT, &[], attrs! { value = value }).unwrap()
    }

    fn nest(
        &mut self,
        (nest, shift): (Nest, Option<usize>),
        operands: &[Value],
        elem: Elem,
        write: impl FnOnce(&mut Builder, &[Value]) -> Value,
    ) -> Value {
        let mut args = operands.iter().map(|x| Value::new(scalar_type(x.ty().elem()).unwrap())).collect_vec();
        let (mut attrs, mut body) = (nest.attrs(), Builder::new(self.builder.registry));
        if let Some(shift) = shift {
            attrs.set("shift", shift);
            *args.last_mut().unwrap() = Value::new(WIDE);
        }
        let result = write(&mut body, &args);
        let op = Op::new(loops::GENERIC, operands.to_vec(), attrs, vec![Type::tensor(&nest.parallel, elem)]);
        self.builder.push(op.with_region(body.finish(args, loops::YIELD, vec![result]))).remove(0)
    }

    /// The last operand lies along the last axis.
    fn each(&mut self, operands: &[Value], elem: Elem, write: impl FnOnce(&mut Builder, &[Value]) -> Value) -> Value {
        let (parallel, rank) = (operands[0].shape().to_vec(), operands[0].shape().len());
        let maps = operands.iter().map(|x| AffineMap::projection(rank, rank - x.shape().len()..rank)).collect();
        self.nest((Nest { parallel, reduction: Vec::new(), maps }, None), operands, elem, write)
    }

    /// The sum of `factors`, one or two, brought back to the range of some type.
    fn sum(&mut self, mut nest: Nest, factors: &[Value]) -> Value {
        let (elem, channels) = (self.pick(&STORAGE_TYPES), nest.parallel.len() - 1);
        let terms = nest.reduction.iter().product::<usize>().ilog2() as usize / 2;
        let width = factors.iter().map(|factor| bits(factor.ty().elem()) - 1).sum::<usize>() + terms;
        let rescales = self.random.random_bool(0.5);
        let kept = if rescales { width.min(28) } else { bits(elem).min(width) };
        let start = self.constant(&nest.parallel[channels..], Elem::I32, kept - 1);
        nest.maps.push(AffineMap::projection(nest.maps[0].dims, [channels]));
        let (operands, first) = ([factors, &[start]].concat(), if rescales { Elem::I32 } else { elem });
        let sums = self.nest((nest, Some(width - kept)), &operands, first, |body, args| {
            let weight = if args.len() == 3 { args[1].clone() } else { integer(body, 1) };
            let product = scalar(body, "product", &[&args[0], &weight], attrs!());
            scalar(body, "add", &[&args[args.len() - 1], &product], attrs!())
        });
        if !rescales {
            return sums;
        }
        let (factor_bits, zero_point) = (self.pick(&[15, 23]), self.pick(&[0, 3]));
        let factors = (0..sums.shape()[channels]).map(|_| self.random.random_range(0..1 << factor_bits)).collect();
        let value = Tensor::from_ints(&sums.shape()[channels..], Elem::I32, factors).unwrap();
        let multipliers = self.builder.value(loops::CONSTANT, &[], attrs! { value = value }).unwrap();
        self.each(&[sums, multipliers], elem, |body, args| {
            let scaled = scalar(
                body,
                "mul_shift",
                &[&args[0], &args[1]],
                attrs! { shift = (kept + factor_bits).saturating_sub(bits(elem) + 1) },
            );
            let zero_point = integer(body, zero_point);
            scalar(body, "add", &[&scaled, &zero_point], attrs!())
        })
    }

    fn weights(&mut self, shape: &[usize], x: &Value) -> Value {
        let native = if x.ty().elem() == Elem::U8 { Elem::I8 } else { x.ty().elem() };
        let elem = self.pick(&[native, native, native, native, Elem::I8, Elem::I16]);
        self.constant(shape, elem, bits(elem))
    }

    fn dense(&mut self, x: &Value) -> Value {
        let rows = if x.shape().len() == 2 { x.shape()[0] } else { 1 };
        let (inputs, outputs) = (x.ty().count() / rows, self.pick(&[1, 3, 8, 13, 16, 24, 33]));
        let x = self.builder.value(loops::RESHAPE, std::slice::from_ref(x), attrs! { shape = vec![rows, inputs] });
        let (x, maps) = (x.unwrap(), [[0, 2], [2, 1]].map(|axes| AffineMap::projection(3, axes)).into());
        let weights = self.weights(&[inputs, outputs], &x);
        self.sum(Nest { parallel: vec![rows, outputs], reduction: vec![inputs], maps }, &[x, weights])
    }

    /// Each row of a matrix times each other.
    fn gram(&mut self, x: &Value) -> Value {
        let maps = [[0, 2], [1, 2]].map(|axes| AffineMap::projection(3, axes)).into();
        self.sum(Nest { parallel: vec![x.shape()[0]; 2], reduction: vec![x.shape()[1]], maps }, &[x.clone(), x.clone()])
    }

    /// A convolution, a depthwise one, a sum or a maximum, on a channels-last image.
    fn window(&mut self, x: &Value) -> Value {
        let (border, value) = (self.pick(&[0, 0, 1]), self.pick(&[0.0, 7.0f32]));
        let sides = vec![0, border, border, 0usize];
        let attrs = attrs! { low = sides.clone(), high = sides, value = value };
        let x = if border > 0 {
            self.builder.value(loops::PAD, std::slice::from_ref(x), attrs).unwrap()
        } else {
            x.clone()
        };
        let (kind, stride, channels) = (self.pick(&[0, 0, 1, 2, 3]), self.pick(&[1, 1, 2]), x.shape()[3]);
        let mut reduction = [1, 2].map(|axis| self.pick(&[1, 2, 3, 5]).min(x.shape()[axis])).to_vec();
        let outputs = if kind == 0 { self.pick(&[1, 5, 8, 16]) } else { channels };
        let [rows, columns] = [1, 2].map(|axis| (x.shape()[axis] - reduction[axis - 1]) / stride + 1);
        reduction.extend((kind < 2).then_some(if kind == 0 { channels } else { 1 }));
        let dims = 4 + reduction.len();
        let mut image = AffineMap::projection(dims, [0, 4, 5, if kind == 0 { 6 } else { 3 }]);
        [1, 2].into_iter().for_each(|axis| image.results[axis].coefficients[axis] = stride as i64);
        let mut nest = Nest { parallel: vec![1, rows, columns, outputs], reduction, maps: vec![image] };
        match kind {
            0 | 1 => {
                let weights = self.weights(&[&[outputs], &nest.reduction[..]].concat(), &x);
                nest.maps.push(AffineMap::projection(dims, 3..dims));
                self.sum(nest, &[x, weights])
            }
            2 => self.sum(nest, &[x]),
            _ => {
                let (elem, start) = (x.ty().elem(), self.constant(&[], Elem::I32, 2));
                nest.maps.push(AffineMap::projection(dims, []));
                self.nest((nest, None), &[x, start], elem, |body, x| scalar(body, "max", &[&x[1], &x[0]], attrs!()))
            }
        }
    }

    fn elementwise(&mut self, x: &Value, other: &Value) -> Value {
        let (elem, name) =
            (self.pick(&STORAGE_TYPES), self.pick(&["add", "sub", "max", "min", "less", "neg", "abs", "relu"]));
        let shift = bits(x.ty().elem()).max(bits(other.ty().elem())).saturating_sub(bits(elem)) + 2;
        self.each(&[x.clone(), other.clone()], elem, |body, args| {
            let three = integer(body, 3);
            let [a, b] = [0, 1].map(|at| scalar(body, "mul_shift", &[&args[at], &three], attrs! { shift = shift }));
            let arity = if ["neg", "abs", "relu"].contains(&name) { 1 } else { 2 };
            let result = scalar(body, name, &[&a, &b][..arity], attrs!());
            scalar(body, "add", &[&result, &b], attrs!())
        })
    }

    /// A weighted sum of two tensors, or their product.
    fn blend(&mut self, x: &Value, other: &Value) -> Value {
        let (elem, factor_bits, multiplies) =
            (self.pick(&STORAGE_TYPES), self.pick(&[7, 14, 22]), self.random.random());
        let [a, b] = [x, other].map(|x| bits(x.ty().elem()));
        let width = if multiplies { a + b - 1 } else { a.max(b) + factor_bits };
        let (shift, factors) = (
            width.saturating_sub(bits(elem)),
            [(); 2].map(|()| self.random.random_range(-1 << factor_bits..1 << factor_bits)),
        );
        let attrs = attrs! { shift = shift, start = self.pick(&[0i64, -3, 5]) << shift };
        self.each(&[x.clone(), other.clone()], elem, |body, args| {
            let [p, q] = factors.map(|factor| integer(body, factor));
            let operands = if multiplies { vec![&args[0], &args[1]] } else { vec![&args[0], &p, &args[1], &q] };
            scalar(body, "mul_shift", &operands, attrs)
        })
    }

    /// There and back, by a power of two, so that nothing but the conversions rounds.
    fn through_floats(&mut self, x: &Value) -> Value {
        let (elem, factor) = (x.ty().elem(), self.pick(&[0.25, 0.5, 2.0f32]));
        let (from, to) =
            (if elem == Elem::I32 { 32 } else { self.pick(&[17usize, 32]) }, self.pick(&[9, 23, 24, 32usize]));
        let floats = self.each(std::slice::from_ref(x), Elem::F32, |body, x| {
            let (real, factor) =
                (scalar(body, "to_float", &[&x[0]], attrs! { bits = from }), attrs! { value = factor });
            let factor = scalar(body, "scalar", &[], factor);
            scalar(body, "mul", &[&real, &factor], attrs!())
        });
        self.each(&[floats], elem, |body, x| scalar(body, "to_integer", &[&x[0]], attrs! { bits = to }))
    }

    /// Swaps the last two axes.
    fn transposed(&mut self, x: &Value) -> Value {
        let (mut shape, rank) = (x.shape().to_vec(), x.shape().len());
        shape.swap(rank - 2, rank - 1);
        let results = (0..rank - 2).chain([rank - 1, rank - 2]).map(|axis| AffineExpr::dim(rank, axis)).collect();
        let attrs = attrs! { shape = shape, map = AffineMap { dims: rank, results } };
        self.builder.value(loops::VIEW, std::slice::from_ref(x), attrs).unwrap()
    }

    fn format(&mut self, elem: Elem) -> Format {
        let zero_point = if elem == Elem::U8 { 120 } else { self.pick(&[0, -5]) };
        Format { elem, scale: 1.7 / (*range(elem).end()).min(1 << 21) as f32, zero_point }
    }
}

fn draw_network(registry: &Registry, random: &mut ChaCha8Rng) -> Module {
    let mut drawer = Drawer { builder: Builder::new(registry), random };
    let shape = match drawer.random.random() {
        true => vec![drawer.pick(&[1, 1, 3]), drawer.pick(&[2, 7, 16, 21, 40])],
        false => vec![1, drawer.pick(&[3, 6]), drawer.pick(&[4, 7, 10]), drawer.pick(&[1, 3, 8])],
    };
    let (input, elem) = (Value::new(Type::tensor(&shape, Elem::F32)), drawer.pick(&STORAGE_TYPES));
    let attrs = drawer.format(elem).attrs();
    let mut values = vec![drawer.builder.value(loops::QUANTIZE, std::slice::from_ref(&input), attrs).unwrap()];
    for _ in 0..drawer.random.random_range(1..4) {
        let x = values.last().unwrap().clone();
        let next = match drawer.random.random_range(0..11) {
            10 => drawer.blend(&x, values.iter().find(|other| other.shape() == x.shape()).unwrap()),
            0 | 1 => drawer.elementwise(&x, values.iter().find(|other| other.shape() == x.shape()).unwrap()),
            2 => drawer.through_floats(&x),
            3 => drawer.transposed(&x),
            4 if x.shape().len() == 2 && x.ty().elem() != Elem::I32 => drawer.gram(&x),
            4..=8 if x.shape().len() == 4 => drawer.window(&x),
            _ => drawer.dense(&x),
        };
        values.push(next);
    }
    let y = values.pop().unwrap();
    let attrs = attrs! { scale = 0.5f32, zero_point = drawer.format(y.ty().elem()).zero_point };
    let output = drawer.builder.value(loops::DEQUANTIZE, &[y], attrs).unwrap();
    Module {
        ops: vec![function("main", drawer.builder.finish(vec![input], RETURN, vec![output]))],
        ..Module::default()
    }
}

fn network(seed: u64) -> (Module, ChaCha8Rng) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (draw_network(&registry(), &mut random), random)
}

#[test]
fn the_drawn_models_do_not_merely_saturate() {
    let varied = (0..100).map(network).filter_map(|(module, mut random)| {
        let outputs = interpret(&module, &events(&module, &mut random)).concat();
        (4 * outputs.iter().map(|value| value.to_bits()).unique().count() > outputs.len().min(100)).then_some(())
    });
    assert!(varied.count() >= 85);
}

#[test]
fn random_schedules_give_the_same_bits() {
    // In the last, the pieces of a team cannot all take their round together.
    for seed in (0..draws(150)).chain([767]) {
        let (module, mut random) = network(seed);
        check_random_schedule(module, seed, &mut random);
    }
}

#[test]
fn searched_plans_give_the_same_bits_as_ir_and_as_cpp() {
    let splits = ["multi-tile=reduction_split", "tile-output=8", "tile-input=16"];
    let accepted = (0..draws(60)).filter(|&seed| {
        let (module, mut random) = network(seed);
        check_random_request(module, None, &splits, seed, &mut random)
    });
    assert!(accepted.count() as u64 >= draws(60) / 2);
}
