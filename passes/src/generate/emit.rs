//! Turns a kernel's steps into the body of a `kernel.program`.

use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Registry, Tensor, Type, Value, ValueMap, types_of};
use gaia_dialects::kernel::{self, Address, word_type};
use gaia_dialects::{Result, attrs};
use itertools::Itertools;

use super::program::{Memory, Program};
use super::reroll::{Shape, Shapes, choose_unrolled, reroll, reroll_either_way};
use super::step::{Operation, Template, Vector, Word};
use crate::forest::{Routine, key_code};

const BITCAST: &str = "kernel.bitcast";

/// A base address: a word, plus a stride for each of the loops around it.
#[derive(Clone)]
struct Base {
    word: i64,
    terms: Vec<(Value, i64)>,
}

struct Emitter<'a> {
    shapes: &'a Shapes,
    flat: Vec<bool>,
    ports: &'a [Value],
    memories: Vec<Value>,
    accumulators: Vec<Value>,
    /// The code that goes with each buffer of keys, and the scores of the last that ran.
    forests: ValueMap<Region>,
    scores: Vec<Value>,
}

pub fn emit(mut program: Program, unroll: usize, registry: &Registry) -> Result<Region> {
    let roll = if program.plan.graph.recycle { reroll_either_way } else { reroll };
    let instances = roll(program.steps, &mut program.shapes);
    let (ports, mut builder) = (program.ports.into_iter().map(Value::new).collect_vec(), Builder::new(registry));
    let mut forests = ValueMap::default();
    let declare = |memory: Memory| match memory {
        Memory::Forest { piece } => {
            let Routine { arrays, keys, body } = super::forest::routine(program.plan, piece, registry)?;
            builder.ops.extend(arrays);
            forests.insert(keys.clone(), body);
            Ok(keys)
        }
        Memory::Buffer { words, integers: false } => builder.value(kernel::BUFFER, &[], attrs! { size = words }),
        Memory::Buffer { words, integers } => {
            builder.value(kernel::BUFFER, &[], attrs! { size = words, integers = integers })
        }
        Memory::Window { port, .. } => Ok(ports[port].clone()),
        Memory::Table { mut words, integers, reached, .. } => {
            words.resize(words.len().max(reached), 0);
            builder.value(
                kernel::TABLE,
                &[],
                attrs! { value = Tensor::from_words(&words, if integers { Elem::I32 } else { Elem::F32 })? },
            )
        }
    };
    let memories = program.memories.into_values().map(declare).try_collect()?;
    let flat = choose_unrolled(&instances, &program.shapes, unroll);
    let mut emitter = Emitter {
        shapes: &program.shapes,
        flat,
        ports: &ports,
        memories,
        accumulators: Vec::new(),
        forests,
        scores: Vec::new(),
    };
    for instance in instances {
        let bases = instance.bases.into_iter().map(|word| Base { word, terms: Vec::new() }).collect_vec();
        emitter.shape(instance.shape, &bases, &mut builder)?;
    }
    Ok(builder.finish(ports, kernel::YIELD, Vec::new()))
}

impl Emitter<'_> {
    fn shape(&mut self, shape: usize, bases: &[Base], builder: &mut Builder) -> Result<()> {
        let (count, body, strides) = match &self.shapes[shape] {
            Shape::Step(template) => return self.step(template, bases, builder),
            Shape::Loop { count, body, strides } => (*count, body, strides),
        };
        let mut bases = bases.to_vec();
        if self.flat[shape] {
            for _ in 0..count {
                self.sequence(body, &bases, builder)?;
                bases.iter_mut().zip(strides).for_each(|(base, stride)| base.word += stride);
            }
            return Ok(());
        }
        let index = Value::new(Type::Index);
        for (base, &stride) in bases.iter_mut().zip(strides).filter(|(_, stride)| **stride != 0) {
            base.terms.push((index.clone(), stride));
        }
        let carries = self.touches_accumulators(shape);
        let initial = if carries { self.accumulators.clone() } else { Vec::new() };
        let carried = types_of(&initial).into_iter().map(Value::new).collect_vec();
        if carries {
            self.accumulators.clone_from(&carried);
        }
        let mut inner = Builder::new(builder.registry);
        self.sequence(body, &bases, &mut inner)?;
        let yielded = if carries { self.accumulators.clone() } else { Vec::new() };
        let op = Op::new(kernel::FOR, initial, attrs! { count = count }, types_of(&carried));
        let results =
            builder.push(op.with_region(inner.finish([vec![index], carried].concat(), kernel::YIELD, yielded)));
        if carries {
            self.accumulators = results;
        }
        Ok(())
    }

    fn touches_accumulators(&self, shape: usize) -> bool {
        match &self.shapes[shape] {
            Shape::Step(template) => template.carries.is_some(),
            Shape::Loop { body, .. } => body.iter().any(|&inner| self.touches_accumulators(inner)),
        }
    }

    fn sequence(&mut self, shapes: &[usize], mut bases: &[Base], builder: &mut Builder) -> Result<()> {
        for &shape in shapes {
            let (own, rest) = bases.split_at(self.shapes[shape].base_count());
            self.shape(shape, own, builder)?;
            bases = rest;
        }
        Ok(())
    }

    fn step(&mut self, template: &Template, bases: &[Base], builder: &mut Builder) -> Result<()> {
        let address = |at: Word| {
            let base = &bases[at.base as usize];
            let (indices, strides): (Vec<_>, _) = base.terms.iter().cloned().unzip();
            let memory = self.memories[template.memories[at.base as usize]].clone();
            let address = Address { offset: (base.word + i64::from(at.offset)) as usize, strides, step: 1 };
            ([vec![memory], indices].concat(), address.attrs())
        };
        // What each operation gives. One with no result stands in for itself with any value.
        let mut values: Vec<Value> = Vec::with_capacity(template.operations.len());
        for &(operation, lanes) in &template.operations {
            let lanes = usize::from(lanes);
            let of = |a: Vector, b: Option<Vector>| {
                [Some(a), b].iter().flatten().map(|v| values[v.index as usize].clone()).collect_vec()
            };
            let (name, operands, attrs): (std::borrow::Cow<str>, Vec<Value>, Attrs) = match operation {
                Operation::Carried(index, _) => {
                    values.push(self.accumulators[index as usize].clone());
                    continue;
                }
                Operation::Keys { value, nan_left } => {
                    let code = key_code(&values[value.index as usize], nan_left, builder.registry)?;
                    values.extend(builder.inline(&code, &[]));
                    continue;
                }
                Operation::Scores { memory, vector, .. } => {
                    if vector == 0 {
                        self.scores = builder.inline(&self.forests[&self.memories[memory as usize]], &[]);
                    }
                    values.push(self.scores[vector as usize].clone());
                    continue;
                }
                Operation::Splat(bits) => (
                    kernel::CONSTANT.into(),
                    Vec::new(),
                    attrs! { value = Tensor::splat(&[lanes], f32::from_bits(bits))? },
                ),
                Operation::Integer(value) => {
                    values.push(integers(builder, value, lanes)?);
                    continue;
                }
                Operation::Apply { function, a, b } if values[a.index as usize].ty().elem() == Elem::I32 => {
                    values.push(on_integers(builder, function, of(a, b))?);
                    continue;
                }
                Operation::Get { port, integers } => {
                    let words =
                        builder.value(kernel::GET, &self.ports[port as usize..][..1], attrs! { lanes = lanes })?;
                    values.push(cast(builder, words, if integers { Elem::I32 } else { Elem::F32 })?);
                    continue;
                }
                Operation::Fence => (kernel::FENCE.into(), Vec::new(), attrs!()),
                Operation::Bitcast(value) => (BITCAST.into(), of(value, None), attrs!()),
                Operation::Widen { value, shift, elem } => (
                    kernel::WIDEN.into(),
                    of(value, None),
                    attrs! { bits = 8 * elem.bytes(), shift = usize::from(shift) },
                ),
                Operation::Narrow { sum, shift } => {
                    (kernel::NARROW.into(), of(sum, None), attrs! { shift = usize::from(shift) })
                }
                Operation::Mac { sum, a, b } => {
                    (kernel::MAC.into(), [of(sum, None), of(a, Some(b))].concat(), attrs!())
                }
                Operation::Dot { sum, samples, weights, taps } => {
                    let weights = weights.into_iter().flatten().flat_map(|vector| of(vector, None));
                    (kernel::DOT.into(), of(sum, Some(samples)).into_iter().chain(weights).collect(), taps.attrs())
                }
                Operation::Pack { a, b, shift, elem } => {
                    let mut attrs = attrs! { shift = usize::from(shift) };
                    attrs.set("type", elem.name());
                    (kernel::PACK.into(), of(a, b), attrs)
                }
                Operation::Load(at) => {
                    let (operands, mut attrs) = address(at);
                    attrs.set("lanes", lanes);
                    (kernel::LOAD.into(), operands, attrs)
                }
                Operation::Store { value, at, spare } => {
                    let (operands, mut attrs) = address(at);
                    if spare > 0 {
                        attrs.set("spare", usize::from(spare));
                    }
                    (kernel::STORE.into(), [of(value, None), operands].concat(), attrs)
                }
                Operation::Shuffle { a, b, picks } => {
                    let picks = picks[..lanes].iter().map(|&pick| usize::from(pick)).collect_vec();
                    (kernel::SHUFFLE.into(), of(a, b), attrs! { picks = picks })
                }
                Operation::Apply { function, a, b } => (format!("kernel.{function}").into(), of(a, b), attrs!()),
                Operation::Put { value, port } => {
                    let channel = self.ports[port as usize].clone();
                    let words = cast(builder, values[value.index as usize].clone(), word_type(channel.ty()))?;
                    (kernel::PUT.into(), vec![words, channel], attrs!())
                }
            };
            let elem = match (operation, operands.first().map(|first| first.ty().elem())) {
                (Operation::Widen { elem, .. }, _) => elem,
                (Operation::Narrow { .. } | Operation::Pack { .. }, _) | (Operation::Bitcast(_), Some(Elem::F32)) => {
                    Elem::I32
                }
                (Operation::Bitcast(_), _) | (_, None) => Elem::F32,
                (_, Some(elem)) => elem,
            };
            let results = (lanes > 0).then_some(Type::Vector(lanes, elem)).into_iter().collect();
            let op = Op::new(name, operands, attrs, results);
            values.extend(op.results.first().or(op.operands.first()).cloned());
            builder.push(op);
        }
        if let Some(carries) = &template.carries {
            self.accumulators = carries.iter().map(|vector| values[vector.index as usize].clone()).collect();
        }
        Ok(())
    }
}

fn integers(builder: &mut Builder, value: i32, lanes: usize) -> Result<Value> {
    builder.value(kernel::CONSTANT, &[], attrs! { value = Tensor::from_words(&vec![value as u32; lanes], Elem::I32)? })
}

fn cast(builder: &mut Builder, words: Value, elem: Elem) -> Result<Value> {
    if words.ty().elem() == elem { Ok(words) } else { builder.value(BITCAST, &[words], attrs!()) }
}

/// An elementwise function of vectors of i32.
fn on_integers(builder: &mut Builder, function: &str, mut operands: Vec<Value>) -> Result<Value> {
    let (x, lanes) = (operands[0].clone(), operands[0].ty().count());
    let name = match function {
        "less" => {
            let mask = builder.value("kernel.compare", &operands, attrs! { predicate = "lt" })?;
            operands = vec![mask, integers(builder, 1, lanes)?, integers(builder, 0, lanes)?];
            "select"
        }
        "neg" => {
            operands.insert(0, integers(builder, 0, lanes)?);
            "isub"
        }
        "abs" => {
            operands.push(on_integers(builder, "neg", vec![x])?);
            "imax"
        }
        "relu" => {
            operands.push(integers(builder, 0, lanes)?);
            "imax"
        }
        _ => &format!("i{function}"),
    };
    builder.value(format!("kernel.{name}"), &operands, attrs!())
}
