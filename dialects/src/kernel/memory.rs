//! Ops that touch memory or a channel.

use super::{BUFFER, Channel, GET, LOAD, PUT, STORE, TABLE, check_transfer, lanes_of, word_type};
use crate::ir::machine::{Compiler, GROUP_LANES, Machine, UNDEFINED};
use crate::ir::{Attrs, Elem, Op, OpDef, Tensor, Type, Value, element_count};
use crate::op;
use crate::{Result, attrs, ensure, error, state};

/// Lane `l` of a load or store is at `offset + l * step` plus each index times its stride.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub offset: usize,
    pub strides: Vec<i64>,
    pub step: i64,
}

impl Address {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let (strides, step) = (attrs.optional("strides")?.unwrap_or_default(), attrs.optional("step")?.unwrap_or(1));
        let address = Self { offset: attrs.get("offset")?, strides, step };
        let small = address.strides.iter().chain([&step]).all(|stride| stride.unsigned_abs() < 1 << 24);
        ensure!(small, "a stride is out of range");
        Ok(address)
    }

    pub fn attrs(&self) -> Attrs {
        let mut attrs = attrs! { offset = self.offset };
        if !self.strides.is_empty() {
            attrs.set("strides", self.strides.clone());
        }
        if self.step != 1 {
            attrs.set("step", self.step);
        }
        attrs
    }

    /// Whether lane 0 is at a multiple of `words` on every trip.
    pub fn is_aligned(&self, words: usize) -> bool {
        self.offset.is_multiple_of(words) && self.strides.iter().all(|stride| stride % words as i64 == 0)
    }

    /// Compiles to a function from the machine's state and a lane to a checked place in `memory`.
    fn compile(
        self,
        memory: &Value,
        indices: &[Value],
        compiler: &mut Compiler,
    ) -> impl Fn(&Machine, usize) -> Result<usize> + use<> {
        let (memory, indices) = (compiler.slot(memory), compiler.slots(indices));
        move |machine, lane| {
            let terms = indices.iter().zip(&self.strides);
            let start: i64 = terms.map(|(&slot, stride)| i64::from(machine.registers[slot][0]) * stride).sum();
            let (at, size) = (start + self.offset as i64 + lane as i64 * self.step, machine.memories[memory].len());
            usize::try_from(at).ok().filter(|&at| at < size).ok_or_else(|| error!("word {at} is outside {size} words"))
        }
    }
}

op! {
    /// Reads a vector from memory.
    pub Load = [LOAD](memory; indices) {
        /// The words to read.
        lanes: usize,
    }

    /// Writes a vector to memory.
    pub Store = [STORE](value, memory; indices) {
        /// How many words after the last lane it may overwrite with anything.
        spare: Option<usize>,
    }

    /// Takes the next vector from a stream or link.
    pub Get = [GET](channel) {
        /// The words to take.
        lanes: usize,
    }

    /// Sends a vector on a stream or link.
    pub Put = [PUT](value, channel) {}
}

fn addressed(def: OpDef) -> OpDef {
    def.attr::<usize>("offset", "The word of lane 0 when every index is 0.")
        .optional_attr::<Vec<i64>>("strides", "The words that each index advances by.")
        .optional_attr::<i64>("step", "The words from one lane to the next; 1 if absent.")
        .effects()
}

/// Checks a memory and its indices, and gives the element type.
fn check_address(types: &[Type], attrs: &Attrs) -> Result<Elem> {
    ensure!(matches!(types[0], Type::MemRef(..)), "expected a memref, found {}", types[0]);
    let fits = Address::read(attrs)?.strides.len() == types.len() - 1 && types[1..].iter().all(|ty| *ty == Type::Index);
    ensure!(fits, "expected one index for each stride");
    Ok(types[0].elem())
}

fn vector_of(attrs: &Attrs, elem: Elem) -> Result<Vec<Type>> {
    let ty = Type::Vector(attrs.get("lanes")?, elem);
    lanes_of(&ty).map(|_| vec![ty])
}

/// The words that a transfer of some lanes takes on a channel.
fn words_moved(channel: &Type, lanes: usize) -> Result<usize> {
    match Channel::of(channel)? {
        Channel::Stream => check_transfer(channel, lanes).map(|()| lanes),
        Channel::Link => Ok(lanes.next_multiple_of(GROUP_LANES)),
        Channel::Window => Err(error!("a window is read and written as memory")),
    }
}

pub const ARRAY_NAME: &str = "What it holds, for people. Its location names the layer.";

/// Declares a dialect's scratch memory.
pub fn buffer_op(name: &str) -> OpDef {
    OpDef::new(name, "Scratch memory, which holds nothing of use at the start of a call unless it is kept.")
        .attr::<usize>("size", "Its words.")
        .optional_attr::<bool>("integers", "Whether they are i32 rather than f32.")
        .optional_attr::<bool>(state::KEPT, "Whether it starts as zeros, and keeps its words from call to call.")
        .optional_attr::<String>("name", ARRAY_NAME)
        .effects()
        .infer(|_, attrs| {
            let elem = if attrs.optional("integers")? == Some(true) { Elem::I32 } else { Elem::F32 };
            Ok(vec![Type::MemRef(element_count(&[attrs.get("size")?])?, elem)])
        })
        .step(|_, _| Ok(()))
}

pub(super) fn ops() -> [OpDef; 6] {
    let table = OpDef::new(TABLE, "Read-only memory.")
        .attr::<Tensor>("value", "Its words.")
        .optional_attr::<String>("name", ARRAY_NAME)
        .infer(|_, attrs| attrs.get::<Tensor>("value").map(|value| vec![Type::MemRef(value.count(), value.elem())]))
        .step(|op, compiler| {
            let slot = compiler.slot(op.result()?);
            compiler.initial.memories[slot] = op.attrs.get::<Tensor>("value")?.bits().map(|bits| bits as u32).collect();
            Ok(())
        });
    let load =
        addressed(Load::declare()).infer(|types, attrs| vector_of(attrs, check_address(types, attrs)?)).step(step_load);
    let store = addressed(Store::declare())
        .infer(|types, attrs| {
            lanes_of(&types[0])?;
            ensure!(check_address(&types[1..], attrs)? == types[0].elem(), "the element types differ");
            Ok(Vec::new())
        })
        .step(step_store);
    let get = Get::declare()
        .effects()
        .infer(|types, attrs| {
            words_moved(&types[0], attrs.get("lanes")?).and_then(|_| vector_of(attrs, word_type(&types[0])))
        })
        .step(|op, compiler| {
            let words = words_moved(op.operands[0].ty(), op.attrs.get("lanes")?)?;
            let (queue, result) = (compiler.slot(&op.operands[0]), compiler.slot(op.result()?));
            compiler.emit(move |machine| {
                for lane in 0..words {
                    let word = machine.queues[queue].pop_front();
                    machine.lanes(result)[lane] = word.ok_or_else(|| error!("a kernel reads more than is sent"))?;
                }
                Ok(())
            })
        });
    let put = Put::declare()
        .effects()
        .infer(|types, _| {
            let expected = word_type(&types[1]);
            ensure!(types[0].elem() == expected, "expected {expected} elements, found {}", types[0]);
            words_moved(&types[1], lanes_of(&types[0])?).map(|_| Vec::new())
        })
        .step(|op, compiler| {
            let words = words_moved(op.operands[1].ty(), op.operands[0].ty().count())?;
            let (value, queue) = (compiler.slot(&op.operands[0]), compiler.slot(&op.operands[1]));
            compiler.emit(move |machine| {
                machine.queues[queue].extend(&machine.registers[value..].as_flattened()[..words]);
                Ok(())
            })
        });
    [table, buffer_op(BUFFER), load, store, get, put]
}

fn step_load(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let place = Address::read(&op.attrs)?.compile(&op.operands[0], &op.operands[1..], compiler);
    let (memory, result) = (compiler.slot(&op.operands[0]), compiler.slot(op.result()?));
    let lanes = op.result()?.ty().count();
    compiler.emit(move |machine| {
        for lane in 0..lanes {
            machine.lanes(result)[lane] = machine.memories[memory][place(machine, lane)?];
        }
        Ok(())
    })
}

fn step_store(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let place = Address::read(&op.attrs)?.compile(&op.operands[1], &op.operands[2..], compiler);
    let (value, memory) = (compiler.slot(&op.operands[0]), compiler.slot(&op.operands[1]));
    let (lanes, spare) = (op.operands[0].ty().count(), op.attrs.optional::<usize>("spare")?.unwrap_or(0));
    compiler.emit(move |machine| {
        // The spare words are spoilt here too, so that a wrong claim to them shows.
        for lane in 0..(lanes + spare).min(lanes.next_multiple_of(GROUP_LANES)) {
            let at = place(machine, lane)?;
            machine.memories[memory][at] = if lane < lanes { machine.lanes(value)[lane] } else { UNDEFINED };
        }
        Ok(())
    })
}
