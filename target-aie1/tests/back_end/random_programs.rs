//! Draws graphs of `kernel` programs that use every op, lane count, alignment and channel.

use gaia_dialects::attrs;
use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::ir::{Attrs, Builder, Elem, Module, Op, Region, Registry, Tensor, Type, Value, types_of};
use gaia_dialects::kernel::{self, Address, Channel, Port};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// The words of the input, of each channel and of each memory.
pub const WORDS: usize = 44;

struct Program<'a> {
    random: &'a mut ChaCha8Rng,
    builder: Builder<'a>,
    values: Vec<Value>,
    /// The first is the only one that is written.
    memories: Vec<Value>,
    /// Each enclosing loop's index and trip count.
    loops: Vec<(Value, usize)>,
}

fn floats(random: &mut ChaCha8Rng, count: usize) -> Tensor {
    Tensor::from_floats(&[count], (0..count).map(|_| random.random_range(-1.5..1.5)).collect()).unwrap()
}

impl Program<'_> {
    fn op(&mut self, name: &str, operands: &[&Value], attrs: Attrs) -> Vec<Value> {
        let operands: Vec<_> = operands.iter().copied().cloned().collect();
        self.builder.op(format!("kernel.{name}"), &operands, attrs).unwrap()
    }

    fn value(&mut self, name: &str, operands: &[&Value], attrs: Attrs) -> Value {
        self.op(name, operands, attrs).remove(0)
    }

    fn splat(&mut self, lanes: usize, value: f32) -> Value {
        self.value("constant", &[], attrs! { value = Tensor::splat(&[lanes], value).unwrap() })
    }

    fn recent(&mut self) -> Value {
        self.values[self.values.len().saturating_sub(6)..].choose(self.random).unwrap().clone()
    }

    /// An address at which so many words stay within a memory, and its indices.
    fn address(&mut self, words: usize, steps: &[i64]) -> (Attrs, Vec<Value>) {
        loop {
            let (unit, step) = (*[1, 4, 4].choose(self.random).unwrap(), *steps.choose(self.random).unwrap());
            let strides: Vec<i64> = self.loops.iter().map(|_| unit * self.random.random_range(-2..=2)).collect();
            let offset = self.random.random_range(0..WORDS);
            let offset = if self.random.random() { offset / 4 * 4 } else { offset };
            let moves = strides.iter().zip(&self.loops).map(|(stride, (_, count))| stride * (*count as i64 - 1));
            let moves: Vec<i64> = moves.chain([step * (words as i64 - 1)]).collect();
            let reach = |way: fn(i64, i64) -> i64| offset as i64 + moves.iter().map(|&by| way(by, 0)).sum::<i64>();
            if reach(i64::min) >= 0 && reach(i64::max) < WORDS as i64 {
                let indices = self.loops.iter().map(|(index, _)| index.clone()).collect();
                return (Address { offset, strides, step }.attrs(), indices);
            }
        }
    }

    fn load(&mut self, memory: &Value, lanes: usize) -> Value {
        let (mut attrs, indices) = self.address(lanes, &[1, 1, 1, 0, 2, 3, 5, -1]);
        attrs.set("lanes", lanes);
        self.value("load", &[memory].into_iter().chain(&indices).collect::<Vec<_>>(), attrs)
    }

    fn store(&mut self, value: &Value, memory: &Value, attrs: Attrs, indices: &[Value]) {
        self.op("store", &[value, memory].into_iter().chain(indices).collect::<Vec<_>>(), attrs);
    }

    fn operand(&mut self, lanes: usize) -> Value {
        let (a, b) = (self.recent(), self.recent());
        let sources = if self.random.random() { vec![&a] } else { vec![&a, &b] };
        let available: usize = sources.iter().map(|source| source.ty().count()).sum();
        let start = self.random.random_range(0..available);
        let picks: Vec<usize> = match self.random.random_range(0..10) {
            0..4 if a.ty().count() == lanes => return a,
            0 | 4 => {
                let memory = self.memories.choose(self.random).unwrap().clone();
                return self.load(&memory, lanes);
            }
            5 => {
                let value = *[0.0, 0.5, -1.25, 0.75].choose(self.random).unwrap();
                return self.splat(lanes, value);
            }
            6 => {
                let value = floats(self.random, lanes);
                return self.value("constant", &[], attrs! { value = value });
            }
            1 | 7 => vec![start; lanes],
            2 | 8 => (0..lanes).map(|lane| (start + lane) % available).collect(),
            _ => (0..lanes).map(|_| self.random.random_range(0..available)).collect(),
        };
        self.value("shuffle", &sources, attrs! { picks = picks })
    }

    fn at_least_one(&mut self, x: &Value) -> Value {
        let (magnitude, one) = (self.value("abs", &[x], attrs!()), self.splat(x.ty().count(), 1.0));
        self.value("add", &[&magnitude, &one], attrs!())
    }

    fn bit_tricks(&mut self, x: &Value) -> Value {
        let (lanes, by) = (x.ty().count(), self.random.random_range(0..12i64));
        let x = self.at_least_one(x);
        let mut bits = self.value("bitcast", &[&x], attrs!());
        for by in [-by, by] {
            bits = self.value("shift", &[&bits], attrs! { by = by });
        }
        let mut integers = |count| {
            let values = (0..count).map(|_| self.random.random_range(-9999..9999)).collect();
            attrs! { value = Tensor::from_ints(&[count], Elem::I32, values).unwrap() }
        };
        let (constant, table) = (integers(lanes), integers(WORDS));
        let (constant, table) = (self.value("constant", &[], constant), self.value("table", &[], table));
        let loaded = self.load(&table, lanes);
        bits = self.value("iadd", &[&bits, &constant], attrs!());
        bits = self.value("isub", &[&bits, &loaded], attrs!());
        self.value("bitcast", &[&bits], attrs!())
    }

    /// Through a buffer whose spare words may be spoilt.
    fn round_trip(&mut self, x: &Value) -> Value {
        let (lanes, buffer) = (x.ty().count(), self.value("buffer", &[], attrs! { size = WORDS }));
        let spare = self.random.random_range(0..=8 - lanes);
        let (mut stored, indices) = self.address(lanes + spare, &[1]);
        let mut loaded = stored.clone();
        stored.set("spare", spare);
        loaded.set("lanes", lanes);
        self.store(x, &buffer, stored, &indices);
        self.value("load", &[&buffer].into_iter().chain(&indices).collect::<Vec<_>>(), loaded)
    }

    fn counted_loop(&mut self, lanes: usize) -> Value {
        let (initial, count) = (vec![self.operand(lanes), self.operand(lanes)], self.random.random_range(1..4));
        let args: Vec<_> = [Type::Index].into_iter().chain(types_of(&initial)).map(Value::new).collect();
        let (outer, known) = (std::mem::take(&mut self.builder.ops), self.values.len());
        self.loops.push((args[0].clone(), count));
        self.values.extend_from_slice(&args[1..]);
        (0..3).for_each(|_| self.statement());
        let second = if self.random.random() { args[1].clone() } else { self.operand(lanes) };
        let first = if self.random.random_ratio(1, 4) { args[2].clone() } else { self.operand(lanes) };
        self.op("yield", &[&first, &second], attrs!());
        self.loops.pop();
        self.values.truncate(known);
        let body = Region { args, ops: std::mem::replace(&mut self.builder.ops, outer) };
        let types = types_of(&initial);
        let results =
            self.builder.push(Op::new(kernel::FOR, initial, attrs! { count = count }, types).with_region(body));
        self.value("sub", &[&results[0], &results[1]], attrs!())
    }

    fn statement(&mut self) {
        let lanes = *[8, 8, 8, 4, 4, 1, 2, 3, 5, 6, 7].choose(self.random).unwrap();
        let (a, b) = (self.operand(lanes), self.operand(lanes));
        let binary = *["add", "sub", "mul", "max", "min"].choose(self.random).unwrap();
        let unary = *["neg", "abs", "relu"].choose(self.random).unwrap();
        let value = match self.random.random_range(0..13) {
            0..3 => {
                let (product, other) = (self.value("mul", &[&a, &b], attrs!()), self.operand(lanes));
                let operands = if self.random.random() { [&product, &other] } else { [&other, &product] };
                let name = if self.random.random() { "add" } else { "sub" };
                self.value(name, &operands, attrs!())
            }
            3 => self.value(unary, &[&a], attrs!()),
            4 => {
                let x = self.at_least_one(&a);
                self.value("recip", &[&x], attrs!())
            }
            5 => {
                let predicate = if self.random.random() { "lt" } else { "ge" };
                let (mask, other) =
                    (self.value("compare", &[&a, &b], attrs! { predicate = predicate }), self.operand(lanes));
                self.value("select", &[&mask, &a, &other], attrs!())
            }
            6 => self.bit_tricks(&a),
            7 => self.round_trip(&a),
            8 => {
                let (attrs, indices) = self.address(lanes, &[1, 1, 1, 2, -1]);
                self.store(&a, &self.memories[0].clone(), attrs, &indices);
                b
            }
            9 | 10 if self.loops.len() < 2 => self.counted_loop(lanes),
            _ => self.value(binary, &[&a, &b], attrs!()),
        };
        self.values.push(value);
    }

    /// Cuts the words of a channel into transfers.
    fn pieces(&mut self) -> Vec<(usize, usize)> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < WORDS {
            pieces.push((start, self.random.random_range(1..=10).clamp(1, 8).min(WORDS - start)));
            start += pieces[pieces.len() - 1].1;
        }
        pieces
    }

    fn read(&mut self, port: &Value, channel: Channel) {
        match channel {
            Channel::Link => {
                let value = self.value("get", &[port], attrs! { lanes = 5usize });
                self.values.push(value);
            }
            Channel::Stream | Channel::Window => {
                for (offset, lanes) in self.pieces() {
                    let value = match channel {
                        Channel::Window => self.value("load", &[port], attrs! { offset = offset, lanes = lanes }),
                        _ => self.value("get", &[port], attrs! { lanes = lanes }),
                    };
                    self.store(&value, &self.memories[0].clone(), attrs! { offset = offset }, &[]);
                    self.values.push(value);
                }
                self.memories.extend((channel == Channel::Window).then(|| port.clone()));
            }
        }
    }

    fn write(&mut self, port: &Value, channel: Channel) {
        for (offset, lanes) in if channel == Channel::Link { vec![(0, 5)] } else { self.pieces() } {
            self.statement();
            let (last, other) = (self.values[self.values.len() - 1].clone(), self.operand(lanes));
            let picks = (0..lanes).map(|lane| if lane < last.ty().count() { lane } else { last.ty().count() + lane });
            let value = self.value("shuffle", &[&last, &other], attrs! { picks = Vec::from_iter(picks) });
            match channel {
                Channel::Window => self.store(&value, port, attrs! { offset = offset }, &[]),
                _ => drop(self.op("put", &[&value, port], attrs!())),
            }
        }
    }
}

fn program(random: &mut ChaCha8Rng, registry: &Registry, inputs: Vec<Value>, outputs: &[Channel]) -> Op {
    let reads: Vec<_> = inputs.iter().map(|input| Channel::of(input.ty()).unwrap()).collect();
    let arg =
        |&channel: &Channel| if channel == Channel::Window { Type::MemRef(WORDS, Elem::F32) } else { channel.ty() };
    let args: Vec<_> = reads.iter().chain(outputs).map(arg).map(Value::new).collect();
    let table = attrs! { value = floats(random, WORDS) };
    let builder = Builder::new(registry);
    let mut this = Program { random, builder, values: Vec::new(), memories: Vec::new(), loops: Vec::new() };
    this.memories = vec![this.value("buffer", &[], attrs! { size = WORDS }), this.value("table", &[], table)];
    args.iter().zip(&reads).for_each(|(port, &channel)| this.read(port, channel));
    args[reads.len()..].iter().zip(outputs).for_each(|(port, &channel)| this.write(port, channel));
    let body = this.builder.finish(args, kernel::YIELD, Vec::new());
    let types = outputs.iter().map(|channel| channel.ty()).collect();
    Op::new(kernel::PROGRAM, inputs, attrs! { name = "random" }, types).with_region(body)
}

/// A model with one input, and an output for each pair of programs.
pub fn random_graph(random: &mut ChaCha8Rng, registry: &Registry, pairs: usize) -> Module {
    let (mut builder, input) = (Builder::new(registry), Value::new(Type::tensor(&[WORDS], Elem::F32)));
    let port = Port::new(0, WORDS, None).attrs();
    let mut outputs = Vec::new();
    for _ in 0..pairs {
        let [first, last] = [(); 2].map(|_| *[Channel::Stream, Channel::Window].choose(random).unwrap());
        let source = builder.push(Op::new(kernel::INPUT, vec![input.clone()], port.clone(), vec![first.ty()]));
        let between = builder.push(program(random, registry, source, &[Channel::Stream, Channel::Link]));
        let sink = builder.push(program(random, registry, between, &[last]));
        let attrs = attrs! { shape = vec![WORDS], ports = vec![port.clone()] };
        outputs.push(builder.value(kernel::OUTPUT, &sink, attrs).unwrap());
    }
    Module { attrs: attrs!(), ops: vec![function("main", builder.finish(vec![input], RETURN, outputs))] }
}

pub fn random_rows(random: &mut ChaCha8Rng, events: usize) -> Vec<Vec<f32>> {
    (0..events).map(|_| floats(random, WORDS).floats().unwrap().to_vec()).collect()
}
