//! The `kernel` dialect: a graph of explicit programs joined by channels. It knows no target.

mod dots;
mod graph;
mod memory;
mod run;
mod samples;
mod sums;
mod turn;
mod types;
mod vector;
mod words;

pub use dots::{MAX_WEIGHTS, Taps, dot_op};
pub use graph::{
    Channel, LAYERS, Port, check_body, check_ports, check_slice, check_transfer, gather_output, slice_input, word_type,
};
pub use memory::{ARRAY_NAME, Address, Get, Load, Put, Store, buffer_op};
pub use run::prepare_kernel;
pub use samples::{factor_types, sample_ops, scale_op, short_function};
pub use sums::{SHORT_FACTORS, half_op, narrow_op, pack_op, sum_type, widen_op};
pub use turn::Turn;
pub use types::{PACKED_WORDS, SUM_PAIR};
pub use vector::{Compare, Shift, Shuffle, lane_value};
pub use words::{LOOKUP_ALIGNMENT, WORD, WORD_BYTES, WordFunction, check_lookup, lookup_op, word_ops};

use crate::ir::machine::{MAX_LANES, fits_register, is_wide};
use crate::ir::{Dialect, OpDef, Type, types_of};
use crate::{Result, ensure};

pub const INPUT: &str = "kernel.input";
pub const OUTPUT: &str = "kernel.output";
pub const FEEDBACK: &str = "kernel.feedback";
pub const CLOSE: &str = "kernel.close";
/// The `name` of a loop that holds all of a kernel's work, and runs it for several events a call.
pub const EVENT_LOOP: &str = "events";

pub const PROGRAM: &str = "kernel.program";
pub const FOR: &str = "kernel.for";
pub const YIELD: &str = "kernel.yield";
/// The attribute of a kernel whose tables are run-time parameters.
pub const RELOADABLE: &str = "reloadable";
pub const TABLE: &str = "kernel.table";
pub const BUFFER: &str = "kernel.buffer";
pub const LOAD: &str = "kernel.load";
pub const STORE: &str = "kernel.store";
pub const GET: &str = "kernel.get";
pub const PUT: &str = "kernel.put";
pub const FENCE: &str = "kernel.fence";
pub const CONSTANT: &str = "kernel.constant";
pub const SHUFFLE: &str = "kernel.shuffle";
pub const WIDEN: &str = "kernel.widen";
pub const NARROW: &str = "kernel.narrow";
pub const MAC: &str = "kernel.mac";
pub const DOT: &str = "kernel.dot";
pub const PACK: &str = "kernel.pack";
pub const UNPACK: &str = "kernel.unpack";
pub const HALF: &str = "kernel.half";
pub const SCALE: &str = "kernel.scale";
pub const LOOKUP: &str = "kernel.lookup";
pub const MASK: &str = "kernel.mask";
pub const LESS_PICKED: &str = "kernel.less_picked";

pub fn dialect() -> Dialect {
    let mut ops = Vec::from(graph::ops());
    ops.extend([for_loop(FOR, YIELD), OpDef::terminator(YIELD, "Ends a program, or a trip with the carried values.")]);
    ops.extend(crate::feedback::stream_ops("kernel", Channel::Stream.ty()));
    ops.extend(memory::ops());
    let fence = OpDef::new(FENCE, "No later `get` starts before an earlier `put` is done.").effects();
    ops.push(fence.infer(|_, _| Ok(Vec::new())).step(|_, _| Ok(())));
    ops.extend(vector::ops().chain(sums::ops()).chain(words::ops()));
    Dialect { name: "kernel", summary: "A graph of kernels joined by channels, each an explicit vector program.", ops }
}

/// Declares a dialect's counted loop.
pub fn for_loop(name: &str, terminator: &'static str) -> OpDef {
    OpDef::new(name, "Runs its body `count` times. The body takes the trip number, then the carried values.")
        .variadic("carried")
        .attr::<usize>("count", "The number of trips, at least 1.")
        .optional_attr::<String>("name", "What it counts, for people.")
        .optional_attr::<String>("walks", "What its trips go through, for people.")
        .regions(&["body"], terminator)
        .effects()
        .infer(|types, attrs| {
            ensure!(attrs.get::<usize>("count")? > 0, "a loop runs at least once");
            ensure!(types.iter().all(|ty| fits_register(ty) || is_wide(ty)), "only vectors can be carried");
            Ok(types.to_vec())
        })
        .verify(|op| {
            let (body, carried) = (&op.regions[0], types_of(&op.operands));
            let takes = types_of(&body.args) == [&[Type::Index], &carried[..]].concat();
            ensure!(takes, "the body must take an index, then the carried values");
            ensure!(types_of(body.yielded()) == carried, "the body must yield the carried values");
            Ok(())
        })
        .step(|op, compiler| {
            let (body, count) = (&op.regions[0], op.attrs.get::<usize>("count")?);
            let [initial, args, yielded, results] =
                [&op.operands[..], &body.args, body.yielded(), &op.results].map(|values| compiler.registers(values));
            let run = compiler.block(body)?;
            compiler.emit(move |machine| {
                let mut carried: Vec<_> = initial.iter().map(|&slot| machine.registers[slot]).collect();
                for trip in 0..count {
                    machine.registers[args[0]][0] = trip as u32;
                    args[1..].iter().zip(&carried).for_each(|(&slot, &value)| machine.registers[slot] = value);
                    run(machine)?;
                    carried.iter_mut().zip(&yielded).for_each(|(value, &slot)| *value = machine.registers[slot]);
                }
                results.iter().zip(carried).for_each(|(&slot, value)| machine.registers[slot] = value);
                Ok(())
            })
        })
}

/// The lanes of a vector that fits a register.
pub fn lanes_of(ty: &Type) -> Result<usize> {
    ensure!(
        matches!(ty, Type::Vector(..)) && fits_register(ty),
        "expected a vector of 1 to {MAX_LANES} lanes, found {ty}"
    );
    Ok(ty.count())
}
