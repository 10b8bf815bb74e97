//! Turns a kernel's steps into the body of a `kernel.program`.

use gaia_dialects::ir::{
    Attrs, Builder, Elem, Location, Op, Region, Registry, Tensor, Type, Value, ValueMap, types_of,
};
use gaia_dialects::kernel::{self, Address, word_type};
use gaia_dialects::{Result, attrs, state};
use itertools::Itertools;

use super::labels;
use super::program::{Memory, Program, Role};
use super::reroll::{Shape, Shapes, choose_unrolled, reroll_within};
use super::step::{Operation, Template, Vector, Word};
use crate::forest::{Routine, key_code};
use crate::plan::Plan;

const BITCAST: &str = "kernel.bitcast";

/// A base address: a word, plus a stride for each of the loops around it.
#[derive(Clone)]
struct Base {
    word: i64,
    terms: Vec<(Value, i64)>,
}

struct Emitter<'a> {
    labelled: Option<&'a Plan<'a>>,
    shapes: &'a Shapes,
    flat: Vec<bool>,
    ports: &'a [Value],
    memories: Vec<Value>,
    accumulators: Vec<Value>,
    /// The code that goes with each buffer of keys, and the scores of the last that ran.
    forests: ValueMap<Region>,
    scores: Vec<Value>,
}

/// A kernel's steps, with their loops.
pub struct Rolled<'p> {
    program: Program<'p>,
    /// For each shape, whether it is written out.
    flat: Vec<bool>,
    /// About how many instruction words it takes, and would if no loop were unrolled.
    pub size: usize,
    pub least: usize,
}

impl<'p> Rolled<'p> {
    pub fn new(plan: &'p Plan<'p>, kernel: usize, unroll: usize) -> Result<Self> {
        let mut program = Program::write(plan, kernel, unroll == 0)?;
        let enough = if plan.graph.recycle { 0 } else { unroll };
        program.steps = reroll_within(std::mem::take(&mut program.steps), &mut program.shapes, enough);
        let (flat, size) = choose_unrolled(&program.steps, &program.shapes, unroll);
        let least = choose_unrolled(&program.steps, &program.shapes, 0).1;
        Ok(Self { program, flat, size, least })
    }

    /// Whether it would have other code, and likely less, with no budget for unrolling.
    pub fn has_lone_reads(&self) -> bool {
        self.program.lone.values().any(|operands| !operands.is_empty())
    }

    /// The operations that were written to make it.
    pub fn effort(&self) -> usize {
        self.program.written
    }

    /// The words of its weights, of its other tables, and of its buffers. A forest's are not counted.
    pub fn words(&self) -> [usize; 3] {
        let mut words = [0; 3];
        for (role, memory) in &self.program.memories {
            let kind = match role {
                Role::Table { .. } | Role::Matrices { piece: Some(_), .. } => 0,
                Role::Matrices { .. } => 1,
                _ => 2,
            };
            words[kind] += memory.words();
        }
        words
    }

    /// The body of its `kernel.program`. Labels are for people, and change nothing else.
    pub fn emit(self, registry: &Registry, labelled: bool) -> Result<Region> {
        let Program { plan, ports, memories, shapes, steps, .. } = self.program;
        let (ports, mut builder) = (ports.into_iter().map(Value::new).collect_vec(), Builder::new(registry));
        let mut forests = ValueMap::default();
        let declare = |(role, memory)| {
            let name;
            (name, builder.location) = labels::of_array(plan, role);
            match memory {
                Memory::Forest { piece } => {
                    let Routine { arrays, keys, body } = super::forest::routine(plan, piece, registry)?;
                    arrays.into_iter().for_each(|array| drop(builder.push(array)));
                    forests.insert(keys.clone(), body);
                    Ok(keys)
                }
                Memory::Buffer { words, integers } => {
                    let mut attrs = attrs! { size = words, name = name };
                    let flags = [("integers", integers), (state::KEPT, matches!(role, Role::State(_)))];
                    flags.into_iter().filter(|flag| flag.1).for_each(|(name, _)| attrs.set(name, true));
                    builder.value(kernel::BUFFER, &[], attrs)
                }
                Memory::Window { port, .. } => Ok(ports[port].clone()),
                Memory::Table { mut words, integers, reached, .. } => {
                    words.resize(words.len().max(reached), 0);
                    let value = Tensor::from_words(&words, if integers { Elem::I32 } else { Elem::F32 })?;
                    builder.value(kernel::TABLE, &[], attrs! { value = value, name = name })
                }
            }
        };
        let memories = memories.into_iter().map(declare).try_collect()?;
        builder.location = Location::default();
        let mut emitter = Emitter {
            labelled: labelled.then_some(plan),
            shapes: &shapes,
            flat: self.flat,
            ports: &ports,
            memories,
            accumulators: Vec::new(),
            forests,
            scores: Vec::new(),
        };
        let arrays = builder.ops.len();
        for instance in steps {
            let bases = instance.bases.into_iter().map(|word| Base { word, terms: Vec::new() }).collect_vec();
            emitter.shape(instance.shape, &bases, &mut builder)?;
        }
        if plan.graph.rounds > 1 {
            builder.location = Location::default();
            loop_over_events(&mut builder, arrays, plan.graph.rounds)?;
        }
        Ok(builder.finish(ports, kernel::YIELD, Vec::new()))
    }
}

/// Repeats the ops from `first` on. The fence keeps a result from waiting for the next event.
fn loop_over_events(builder: &mut Builder, first: usize, count: usize) -> Result<()> {
    let mut round = Builder::new(builder.registry);
    round.ops = builder.ops.split_off(first);
    round.op(kernel::FENCE, &[], attrs!())?;
    let attrs = attrs! { count = count, name = kernel::EVENT_LOOP, walks = "events" };
    let body = round.finish(vec![Value::new(Type::Index)], kernel::YIELD, Vec::new());
    builder.push(Op::new(kernel::FOR, Vec::new(), attrs, Vec::new()).with_region(body));
    Ok(())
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
        let mut op = Op::new(kernel::FOR, initial, attrs! { count = count }, types_of(&carried));
        if let Some(plan) = self.labelled {
            let (name, walks, location) = labels::of_loop(plan, self.shapes, shape);
            (op.attrs, builder.location) = (attrs! { count = count, name = name, walks = walks }, location);
        }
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
        if let Some(plan) = self.labelled {
            builder.location = template.layer.map(|layer| labels::of_layer(plan, layer)).unwrap_or_default();
        }
        let address = |at: Word, step: i64| {
            let base = &bases[at.base as usize];
            let (indices, strides): (Vec<_>, _) = base.terms.iter().cloned().unzip();
            let memory = self.memories[template.memories[at.base as usize]].clone();
            let address = Address { offset: (base.word + i64::from(at.offset)) as usize, strides, step };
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
                Operation::Widen { value, high, shift, elem } => {
                    let mut attrs = attrs! { bits = 8 * elem.bytes(), shift = usize::from(shift) };
                    if elem == Elem::I48 && high.is_none() {
                        attrs.set("samples", true);
                    }
                    (kernel::WIDEN.into(), of(value, high), attrs)
                }
                Operation::Half(sum, half) => (kernel::HALF.into(), of(sum, None), attrs! { half = usize::from(half) }),
                Operation::Unpack(samples, elem) => (kernel::UNPACK.into(), of(samples, None), typed(attrs!(), elem)),
                Operation::Scale { sum, factor, x, high, wide } => {
                    let attrs = if wide {
                        attrs! { wide = true }
                    } else {
                        attrs!()
                    };
                    let attrs = typed(attrs, if high.is_some() { Elem::I32 } else { Elem::I16 });
                    (
                        kernel::SCALE.into(),
                        [of(sum, Some(factor)), of(x, high.filter(|&high| high != x))].concat(),
                        attrs,
                    )
                }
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
                Operation::Pack { sum, shift, elem } => {
                    (kernel::PACK.into(), of(sum, None), typed(attrs! { shift = usize::from(shift) }, elem))
                }
                Operation::Load(at, step) => {
                    let (operands, mut attrs) = address(at, step.into());
                    attrs.set("lanes", lanes);
                    (kernel::LOAD.into(), operands, attrs)
                }
                Operation::Store { value, at, spare } => {
                    let (operands, mut attrs) = address(at, 1);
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

fn typed(mut attrs: Attrs, elem: Elem) -> Attrs {
    attrs.set("type", elem.name());
    attrs
}

fn integers(builder: &mut Builder, value: i32, lanes: usize) -> Result<Value> {
    builder.value(kernel::CONSTANT, &[], attrs! { value = Tensor::from_words(&vec![value as u32; lanes], Elem::I32)? })
}

fn cast(builder: &mut Builder, words: Value, elem: Elem) -> Result<Value> {
    if words.ty().elem() == elem { Ok(words) } else { builder.value(BITCAST, &[words], attrs!()) }
}

/// An elementwise function of vectors of i32.
fn on_integers(builder: &mut Builder, function: &str, mut operands: Vec<Value>) -> Result<Value> {
    let lanes = operands[0].ty().count();
    let name = match function {
        "less" => {
            let mask = builder.value("kernel.compare", &operands, attrs! { predicate = "lt" })?;
            operands = vec![mask, integers(builder, 1, lanes)?, integers(builder, 0, lanes)?];
            "select"
        }
        _ if kernel::short_function(function).is_some() => function,
        _ => &format!("i{function}"),
    };
    builder.value(format!("kernel.{name}"), &operands, attrs!())
}
