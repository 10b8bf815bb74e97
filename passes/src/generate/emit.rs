//! Turns a kernel's steps into the body of a `kernel.program`.

use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Registry, Tensor, Type, Value, ValueMap, types_of};
use gaia_dialects::kernel::{self, Address};
use gaia_dialects::{Result, attrs};
use itertools::Itertools;

use super::program::{Memory, Program};
use super::reroll::{Shape, Shapes, choose_unrolled, reroll};
use super::step::{Operation, Template, Vector, Word};
use crate::forest::{Routine, key_code};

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
    let instances = reroll(program.steps, &mut program.shapes);
    let (ports, mut builder) = (program.ports.into_iter().map(Value::new).collect_vec(), Builder::new(registry));
    let mut forests = ValueMap::default();
    let declare = |memory: Memory| match memory {
        Memory::Forest { piece } => {
            let Routine { arrays, keys, body } = super::forest::routine(program.plan, piece, registry)?;
            builder.ops.extend(arrays);
            forests.insert(keys.clone(), body);
            Ok(keys)
        }
        Memory::Buffer { words } => builder.value(kernel::BUFFER, &[], attrs! { size = words }),
        Memory::Window { port, .. } => Ok(ports[port].clone()),
        Memory::Table { mut words, reached, .. } => {
            words.resize(words.len().max(reached), 0.0);
            builder.value(kernel::TABLE, &[], attrs! { value = Tensor::from_floats(&[words.len()], words)? })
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
                Operation::Carried(index) => {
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
                Operation::Get { port } => {
                    (kernel::GET.into(), vec![self.ports[port as usize].clone()], attrs! { lanes = lanes })
                }
                Operation::Put { value, port } => {
                    (kernel::PUT.into(), [of(value, None), vec![self.ports[port as usize].clone()]].concat(), attrs!())
                }
            };
            let results = (lanes > 0).then_some(Type::Vector(lanes, Elem::F32)).into_iter().collect();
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
