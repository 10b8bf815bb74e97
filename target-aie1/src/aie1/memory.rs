//! Ops that touch memory, a stream or a cascade.

use std::ops::Range;

use gaia_dialects::ir::machine::{self, Compiler, Machine};
use gaia_dialects::ir::{Attrs, Elem, Op, OpDef, Tensor, Type, Value};
use gaia_dialects::kernel::{self, Address, buffer_op, word_type};
use gaia_dialects::{Result, bail, ensure, error};

use super::{
    BUFFER, Channel, FENCE, LOAD, LOAD_UNALIGNED_V, LOAD_V, READ, READ_V, STORE, STORE_V, TABLE, TLAST, WRITE, WRITE_V,
    expect, words_in,
};
use crate::device::{HALF, LANES};

const ADDRESS: &str = "Where it starts in the tile's memory, in bytes.";

/// The lanes of its register that an op moves. A scalar is in lane 0.
fn lanes_moved(attrs: &Attrs) -> Result<Range<usize>> {
    match (attrs.optional("lanes")?, attrs.optional::<usize>("half")?) {
        (None, _) => Ok(0..1),
        (Some(LANES), None) => Ok(0..LANES),
        (Some(HALF), None | Some(0)) => Ok(0..HALF),
        (Some(HALF), Some(1)) => Ok(HALF..LANES),
        _ => bail!("expected 8 lanes, or 4 lanes of half 0 or 1"),
    }
}

fn fills_lanes(def: OpDef) -> OpDef {
    def.attr::<usize>("lanes", "8, or 4 to leave the upper half undefined.")
}

fn takes_lanes(def: OpDef) -> OpDef {
    def.attr::<usize>("lanes", "8 or 4.").optional_attr::<usize>("half", "Which 4 lanes: 0 if absent, or 1.")
}

fn addressed(name: &str, summary: &str, operands: &[&'static str]) -> OpDef {
    OpDef::new(name, summary)
        .operands(operands)
        .variadic("indices")
        .attr::<usize>("offset", "The first word when every index is 0.")
        .optional_attr::<Vec<i64>>("strides", "The words that each index advances by.")
        .effects()
}

/// Checks a memory and its indices, and gives the element type.
fn check_address(types: &[Type], attrs: &Attrs, alignment: usize) -> Result<Elem> {
    let Type::MemRef(_, elem @ (Elem::F32 | Elem::I32)) = types[0] else {
        bail!("expected a memref of f32 or i32, found {}", types[0]);
    };
    let address = Address::read(attrs)?;
    let fits = address.strides.len() == types.len() - 1 && types[1..].iter().all(|ty| *ty == Type::Index);
    ensure!(fits, "expected one index for each stride");
    ensure!(address.is_aligned(alignment), "the offset and strides must be multiples of {alignment} words");
    lanes_moved(attrs).map(|_| elem)
}

fn arrays() -> [OpDef; 2] {
    let table = OpDef::new(TABLE, "An array of constants.")
        .attr::<Tensor>("value", "Its words.")
        .optional_attr::<String>("name", kernel::ARRAY_NAME)
        .optional_attr::<usize>("address", ADDRESS)
        .infer(|_, attrs| {
            let value: Tensor = attrs.get("value")?;
            ensure!(matches!(value.elem(), Elem::F32 | Elem::I32), "a table holds f32 or i32, not {}", value.elem());
            Ok(vec![Type::MemRef(value.count(), value.elem())])
        })
        .step(|op, compiler| {
            let slot = compiler.slot(op.result()?);
            compiler.initial.memories[slot] = op.attrs.get::<Tensor>("value")?.bits().map(|bits| bits as u32).collect();
            Ok(())
        });
    let buffer = buffer_op(BUFFER).optional_attr::<usize>("address", ADDRESS);
    [table, buffer]
}

fn loads_and_stores() -> [OpDef; 5] {
    let load = addressed(LOAD, "Reads one word from memory.", &["memory"])
        .infer(|types, attrs| Ok(vec![Type::Scalar(check_address(types, attrs, 1)?)]));
    let vector_load = |name, summary, alignment| {
        fills_lanes(addressed(name, summary, &["memory"]))
            .infer(move |types, attrs| Ok(vec![Type::Vector(LANES, check_address(types, attrs, alignment)?)]))
    };
    let load_v = vector_load(LOAD_V, "`aie::load_v`, from a multiple of 16 bytes.", HALF);
    let load_unaligned = vector_load(LOAD_UNALIGNED_V, "`aie::load_unaligned_v`: a wider load and a shuffle.", 1);
    let store = addressed(STORE, "Writes one word to memory.", &["value", "memory"])
        .infer(|types, attrs| expect(&types[0], &Type::Scalar(check_address(&types[1..], attrs, 1)?)).map(|_| vec![]));
    let store_v = takes_lanes(addressed(STORE_V, "`aie::store_v`, to a multiple of 16 bytes.", &["value", "memory"]))
        .infer(|types, attrs| {
            ensure!(words_in(&types[0])? == check_address(&types[1..], attrs, HALF)?, "the element types differ");
            Ok(Vec::new())
        });
    [
        load.step(step_load),
        load_v.step(step_load),
        load_unaligned.step(step_load),
        store.step(step_store),
        store_v.step(step_store),
    ]
}

fn check_transfer(channel: &Type, attrs: &Attrs) -> Result<()> {
    match (Channel::of(channel)?, lanes_moved(attrs)?.len()) {
        (Channel::Stream, words) => kernel::check_transfer(channel, words),
        (Channel::Cascade, LANES) => Ok(()),
        (Channel::Cascade, _) => bail!("a cascade moves 8 lanes at a time"),
        (Channel::Window, _) => bail!("a window is read and written as memory"),
    }
}

fn transfers() -> [OpDef; 4] {
    let word: fn(Elem) -> Type = Type::Scalar;
    let vector: fn(Elem) -> Type = |elem| Type::Vector(LANES, elem);
    let read = |name, summary, ty: fn(Elem) -> Type| {
        OpDef::new(name, summary)
            .operands(&["channel"])
            .effects()
            .infer(move |types, attrs| check_transfer(&types[0], attrs).map(|_| vec![ty(word_type(&types[0]))]))
            .step(step_read)
    };
    let write = |name, summary, ty: fn(Elem) -> Type| {
        OpDef::new(name, summary)
            .operands(&["value", "channel"])
            .optional_attr::<Vec<Vec<i64>>>(
                TLAST,
                "The cases in which its last word has TLAST: each a trip, or -1 for any, of each loop around it.",
            )
            .effects()
            .infer(move |types, attrs| {
                expect(&types[0], &ty(word_type(&types[1]))).and(check_transfer(&types[1], attrs)).map(|_| vec![])
            })
            .step(step_write)
    };
    [
        read(READ, "`readincr`: one word from a stream.", word),
        fills_lanes(read(READ_V, "`readincr_v`: 128-bit reads of a stream, or one read of a cascade.", vector)),
        write(WRITE, "`writeincr`: one word to a stream.", word),
        takes_lanes(write(WRITE_V, "`writeincr`: 128-bit writes to a stream, or one write to a cascade.", vector)),
    ]
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let fence = OpDef::new(FENCE, "`chess_separator_scheduler`: no instruction is moved across it.")
        .effects()
        .infer(|_, _| Ok(Vec::new()))
        .step(|_, _| Ok(()));
    arrays().into_iter().chain(loads_and_stores()).chain(transfers()).chain([fence])
}

/// Compiles an address to a function from the machine's state to the checked words that the op moves.
fn words_at(
    op: &Op,
    memory_and_indices: &[Value],
    compiler: &mut Compiler,
) -> Result<impl Fn(&Machine) -> Result<Range<usize>> + use<>> {
    let (address, count) = (Address::read(&op.attrs)?, lanes_moved(&op.attrs)?.len());
    let (size, indices) = (memory_and_indices[0].ty().count(), compiler.slots(&memory_and_indices[1..]));
    Ok(move |machine: &Machine| {
        let terms = indices.iter().zip(&address.strides);
        let moved: i64 = terms.map(|(&slot, stride)| i64::from(machine.registers[slot][0]) * stride).sum();
        let start = moved + address.offset as i64;
        let words = usize::try_from(start).ok().map(|start| start..start + count).filter(|words| words.end <= size);
        words.ok_or_else(|| error!("{count} words at {start} are outside {size} words"))
    })
}

fn step_load(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let words = words_at(op, &op.operands, compiler)?;
    let (memory, result) = (compiler.slot(&op.operands[0]), compiler.slot(op.result()?));
    compiler.emit(move |machine| {
        let words = words(machine)?;
        machine.registers[result][..words.len()].copy_from_slice(&machine.memories[memory][words]);
        Ok(())
    })
}

fn step_store(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let (words, lanes) = (words_at(op, &op.operands[1..], compiler)?, lanes_moved(&op.attrs)?);
    let (value, memory) = (compiler.slot(&op.operands[0]), compiler.slot(&op.operands[1]));
    compiler.emit(move |machine| {
        let words = words(machine)?;
        machine.memories[memory][words].copy_from_slice(&machine.registers[value][lanes.clone()]);
        Ok(())
    })
}

fn step_read(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let lanes = lanes_moved(&op.attrs)?;
    let (queue, result) = (compiler.slot(&op.operands[0]), compiler.slot(op.result()?));
    compiler.emit(move |machine| {
        let mut register = [machine::UNDEFINED; LANES];
        for lane in &mut register[lanes.clone()] {
            *lane = machine.queues[queue].pop_front().ok_or_else(|| error!("a kernel reads more than is sent"))?;
        }
        machine.registers[result] = register;
        Ok(())
    })
}

fn step_write(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let lanes = lanes_moved(&op.attrs)?;
    let (value, queue) = (compiler.slot(&op.operands[0]), compiler.slot(&op.operands[1]));
    compiler.emit(move |machine| {
        machine.queues[queue].extend(&machine.registers[value][lanes.clone()]);
        Ok(())
    })
}
