//! From the ops of an `aie1` kernel to machine instructions.

use std::hash::BuildHasher;

use gaia_dialects::ir::{Code, Op, Region, Value, ValueMap};
use gaia_dialects::kernel::Address;
use gaia_dialects::{Result, bail, ensure, error};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::banks::banks;
use super::program::{Access, Carried, Home, Input, Instr, Item, Loop, Place, Program};
use super::settings::Setting;
use crate::aie1::{self, Channel, Kernel, Role};
use crate::device::{HALF, LANES, PROGRAM_BYTES};
use crate::timing::instructions::{files_of, in_turn, instruction};
use crate::timing::machine::{
    ACCUMULATOR, CONVERSION_STEPS, File, Files, IMMEDIATE_STEPS, Kind, RESULT, SCALAR, VECTOR, WORD_MOVES, X, Z,
};
use crate::timing::stand_in;

/// No program with more operations than this fits a tile, however well they are packed.
pub const MOST_OPS: usize = PROGRAM_BYTES / 2;

/// Bounds on one call, which keep the simulation's time and memory finite.
const MOST_STEPS: u64 = 1 << 40;
const MOST_TRANSFERS: u64 = 1 << 22;

pub fn translate(kernel: &Kernel) -> Result<Program> {
    let stack_address = kernel.op.attrs.optional::<usize>("stack_address")?;
    let stack = Access { array: kernel.arrays.len(), banks: banks(stack_address, (0, 1)), ..Access::default() };
    let program = Program { stack, ..Program::default() };
    let arrays = kernel.arrays.iter().enumerate().map(|(index, array)| (array.value.clone(), (index, false))).collect();
    let (values, counters, pairs, derived, settings, addresses) = Default::default();
    let mut translator = Translator {
        kernel,
        program,
        values,
        arrays,
        counters,
        pairs,
        derived,
        settings,
        addresses,
        depth: 0,
        runs: 1,
        ops: 0,
        transfers: 0,
    };
    translator.region(kernel.body).map_err(|error| error.at(&kernel.op.location))?;
    Ok(translator.program)
}

/// The counter of a loop.
#[derive(Clone, Copy)]
enum Counter {
    Running { depth: usize, count: usize },
    Unrolled { trip: usize },
}

struct Translator<'k> {
    kernel: &'k Kernel<'k>,
    program: Program,
    values: ValueMap<usize>,
    /// The index of each array, and whether it is reached through a pointer that may alias.
    arrays: ValueMap<(usize, bool)>,
    counters: ValueMap<Counter>,
    /// For a value that is half of a 16-lane operand, both halves.
    pairs: FxHashMap<usize, [usize; 2]>,
    /// For a scalar and an array, the pointer into it. With no array, the scalar in a configuration register.
    derived: FxHashMap<(usize, usize), usize>,
    settings: FxHashMap<Setting, usize>,
    /// The latest offset of the loads, or the stores, of the block that walk an array alike.
    addresses: FxHashMap<(Kind, usize, i64, u64), i64>,
    depth: usize,
    /// How often the current op runs in a call, and the totals so far.
    runs: u64,
    ops: usize,
    transfers: u64,
}

impl<'k> Translator<'k> {
    fn region(&mut self, region: &Region) -> Result<()> {
        region.body().iter().try_for_each(|op| self.op(op).map_err(|error| error.at(&op.location)))
    }

    fn too_large(&self, what: &str) -> gaia_dialects::Error {
        let error = error!("kernel '{}' {what}", self.kernel.name.escape_debug());
        error.code(Code::ResourceFit).help("split the work over more kernels")
    }

    fn value(&self, value: &Value) -> Result<usize> {
        self.values.get(value).copied().ok_or_else(|| error!("a value of type {} is not in a register", value.ty()))
    }

    fn fresh(&mut self, files: Files) -> usize {
        self.program.values.push(files);
        self.program.values.len() - 1
    }

    fn define(&mut self, value: &Value, files: Files) -> usize {
        let id = self.fresh(files);
        self.values.insert(value.clone(), id);
        id
    }

    /// Adds an instruction with a result in these files, or none if they are empty.
    fn emit(&mut self, kind: Kind, inputs: &[(usize, Files)], place: Place, files: Files) -> usize {
        let inputs = inputs.iter().map(|&(value, files)| Input { value, files }).collect();
        let output = (!files.is_empty()).then(|| self.fresh(files));
        self.program.items.push(Item::Instr(Instr { kind, inputs, output, place }));
        if let Place::Memory(access) = place {
            self.address(kind, access);
        }
        output.unwrap_or_default()
    }

    fn constant(&mut self, files: Files, home: Home) -> usize {
        let value = self.fresh(files);
        self.program.constants.push((value, home));
        value
    }

    /// Data of the run-time library, which lies beside the stack.
    fn library_data(&self) -> Access {
        Access { array: self.program.stack.array + 1, ..self.program.stack }
    }

    /// Has the last instruction read a setting.
    fn set(&mut self, setting: Setting) {
        let home = match setting {
            // A window's address changes from call to call.
            Setting::Pointer(array) if matches!(self.kernel.arrays[array].role, Role::Window(_)) => {
                Home::Memory(self.library_data())
            }
            // So may that of a run-time parameter.
            Setting::Pointer(array) if self.kernel.arrays[array].role == Role::Table && self.kernel.is_reloadable() => {
                Home::Memory(self.library_data())
            }
            _ => setting.home(),
        };
        let files = setting.file().alone();
        let value = self.settings.get(&setting).copied().unwrap_or_else(|| self.constant(files, home));
        self.settings.insert(setting, value);
        if let Some(Item::Instr(instr)) = self.program.items.last_mut() {
            instr.inputs.push(Input { value, files });
        }
    }

    /// Gives the last instruction its pointer, and a modifier if it is far from the access before.
    fn address(&mut self, kind: Kind, access: Access) {
        self.set(Setting::Pointer(access.array));
        if access.computed {
            return;
        }
        let before = self.addresses.insert((kind, access.array, access.stride, access.outer), access.offset);
        let step = before.map_or(0, |before| access.offset.saturating_sub(before));
        if step % access.words != 0 || !IMMEDIATE_STEPS.contains(&(step / access.words)) {
            self.set(Setting::Step(step));
        }
    }

    /// One instruction, whose operands are read from these files in turn. The last serves for any more.
    fn simple(&mut self, op: &Op, kind: Kind, files: &[Files]) -> Result<usize> {
        let inputs = op.operands.iter().zip(in_turn(files)).map(|(operand, files)| Ok((self.value(operand)?, files)));
        let result = match kind.spec().writes {
            ACCUMULATOR => ACCUMULATOR,
            _ => op.results.first().map_or(&[][..], |result| files_of(result.ty())),
        };
        Ok(self.emit(kind, &inputs.collect::<Result<Vec<_>>>()?, Place::Registers, result))
    }

    fn op(&mut self, op: &Op) -> Result<()> {
        self.ops += 1;
        if self.ops > MOST_OPS {
            return Err(self.too_large(&format!("has too many operations for {PROGRAM_BYTES} bytes of program memory")));
        }
        let result = match &*op.name {
            aie1::TABLE | aie1::BUFFER => return Ok(()),
            aie1::FOR | stand_in::UNHINTED => return self.counted(op),
            aie1::FENCE => return self.fence(op),
            stand_in::UNROLLED => return self.unrolled(op),
            stand_in::ALIASED => {
                let (array, _) = self.array(&op.operands[0])?;
                self.arrays.insert(op.result()?.clone(), (array, true));
                return Ok(());
            }
            aie1::LOAD | aie1::LOAD_V => {
                let place = self.access(op, &op.operands, 0)?;
                self.emit(Kind::Load, &[], place, files_of(op.result()?.ty()))
            }
            aie1::LOAD_UNALIGNED_V => {
                let places = [self.access(op, &op.operands, 0)?, self.access(op, &op.operands, LANES as i64)?];
                let halves = places.map(|place| (self.emit(Kind::Load, &[], place, VECTOR), X));
                self.emit(Kind::Permute, &halves, Place::Registers, VECTOR)
            }
            aie1::LOOKUP => self.lookup(op)?,
            aie1::STORE | aie1::STORE_V => {
                let (value, place) = (self.value(&op.operands[0])?, self.access(op, &op.operands[1..], 0)?);
                self.emit(Kind::Store, &[(value, files_of(op.operands[0].ty()))], place, &[])
            }
            aie1::READ | aie1::READ_V => self.read(op)?,
            aie1::WRITE | aie1::WRITE_V => return self.write(op),
            aie1::ZEROS => {
                let address = self.constant(File::Pointer.alone(), Home::LongMoves(WORD_MOVES));
                self.constant(VECTOR, Home::Global(address, self.library_data()))
            }
            aie1::UNDEFINED | aie1::IMMEDIATE => self.constant(files_of(op.result()?.ty()), Home::Move),
            aie1::CAST | aie1::WORD_MASK | aie1::HALF_SUM => self.value(&op.operands[0])?,
            aie1::LESS_PICKED => self.less_picked(op)?,
            aie1::UPS => self.widen(op)?,
            aie1::SRS | aie1::SRS_PACK => self.narrow(op)?,
            aie1::UPSHIFT | aie1::DOWNSHIFT => {
                let wide = self.simple(op, Kind::Ups, &[VECTOR])?;
                self.emit(Kind::Srs, &[(wide, ACCUMULATOR)], Place::Registers, VECTOR)
            }
            aie1::INSERT_HALF => self.insert_half(op)?,
            name => match (instruction(op), stand_in::instruction(name)) {
                (Some((kind, files)), _) => self.operation(op, kind, files)?,
                (_, Some((Kind::Convert, _))) => (0..CONVERSION_STEPS)
                    .fold(self.value(&op.operands[0])?, |value, _| {
                        self.emit(Kind::Convert, &[(value, VECTOR)], Place::Registers, VECTOR)
                    }),
                (_, Some((kind, files))) => self.simple(op, kind, files)?,
                _ => bail!("the timing model does not know '{name}'"),
            },
        };
        Setting::of(op)?.into_iter().for_each(|setting| self.set(setting));
        self.values.extend(op.results.first().map(|value| (value.clone(), result)));
        Ok(())
    }

    /// It is charged as a loop of one trip, across which nothing moves either.
    fn fence(&mut self, op: &Op) -> Result<()> {
        self.simple(op, Kind::Move, &[])?;
        let body = Vec::from_iter(self.program.items.pop());
        self.program.items.push(Item::Loop(Loop { count: 1, unhinted: false, carried: Vec::new(), body }));
        Ok(())
    }

    /// An X operand may be two or four registers.
    fn operation(&mut self, op: &Op, kind: Kind, files: &[Files]) -> Result<usize> {
        let mut inputs = Vec::from_iter(self.values_of(&op.operands)?.into_iter().zip(in_turn(files)));
        inputs.sort_by_key(|input| input.1 == Z);
        for (low, high) in inputs.iter_mut().filter(|input| input.1 == X).tuples() {
            [low.0, high.0] = self.pair([low.0, high.0]);
        }
        Ok(self.emit(kind, &inputs, Place::Registers, op.results.first().map_or(&[], |result| files_of(result.ty()))))
    }

    /// A half that has only just been loaded is assumed to be loaded into its place.
    fn insert_half(&mut self, op: &Op) -> Result<usize> {
        let (low, high) = (self.value(&op.operands[0])?, self.value(&op.operands[1])?);
        match self.program.items.last_mut() {
            Some(Item::Instr(load)) if load.kind == Kind::Load && load.output == Some(high) && low != high => {
                load.kind = Kind::LoadMore;
                load.inputs.insert(0, Input { value: low, files: VECTOR });
                Ok(high)
            }
            _ => self.simple(op, Kind::Insert, &[VECTOR]),
        }
    }

    /// Each vector of words takes an instruction.
    fn widen(&mut self, op: &Op) -> Result<usize> {
        let words = self.values_of(&op.operands)?;
        let low = self.emit(Kind::Ups, &[(words[0], VECTOR)], Place::Registers, ACCUMULATOR);
        let more =
            |sum, &high| self.emit(Kind::UpsMore, &[(sum, ACCUMULATOR), (high, VECTOR)], Place::Registers, ACCUMULATOR);
        Ok(words[1..].iter().fold(low, more))
    }

    /// Sixteen lanes are two accumulators, so one that is both halves is copied.
    fn narrow(&mut self, op: &Op) -> Result<usize> {
        let mut inputs = Vec::from_iter(self.values_of(&op.operands)?.into_iter().map(|acc| (acc, ACCUMULATOR)));
        if let [low, high] = &mut inputs[..]
            && low == high
        {
            high.0 = self.emit(Kind::Move, &[*low], Place::Registers, ACCUMULATOR);
        }
        Ok(self.emit(Kind::Srs, &inputs, Place::Registers, VECTOR))
    }

    /// Each word of picks is moved to a configuration register first, once for comparisons that follow each other.
    fn less_picked(&mut self, op: &Op) -> Result<usize> {
        let values = self.values_of(&op.operands)?;
        let [a, b] = [0, 2].map(|low| self.pair([values[low], values[low + 1]]));
        let picks = [4, 5].map(|at| self.derived(Kind::Move, values[at], usize::MAX));
        let inputs = [a.map(|half| (half, X)), b.map(|half| (half, VECTOR)), picks.map(|word| (word, SCALAR))];
        Ok(self.emit(Kind::IntCompare, inputs.as_flattened(), Place::Registers, SCALAR))
    }

    /// The result of an instruction on a scalar, which is shared by all in the block that need it for one purpose.
    fn derived(&mut self, kind: Kind, scalar: usize, purpose: usize) -> usize {
        let known = self.derived.get(&(scalar, purpose)).copied();
        let value = known.unwrap_or_else(|| self.emit(kind, &[(scalar, SCALAR)], Place::Registers, SCALAR));
        self.derived.insert((scalar, purpose), value);
        value
    }

    /// It may touch any word of its array.
    fn lookup(&mut self, op: &Op) -> Result<usize> {
        let ((array, aliased), words) = (self.array(&op.operands[0])?, op.attrs.get::<i64>("lanes")?);
        let pointer = self.derived(Kind::PointerAdd, self.value(&op.operands[1])?, array);
        let reach = (0, op.operands[0].ty().count() as i64);
        let banks = banks(self.kernel.arrays[array].addresses.first().copied(), reach);
        let access = Access { array, aliased, words, reach, banks, computed: true, ..Access::default() };
        Ok(self.emit(Kind::Load, &[(pointer, SCALAR)], Place::Memory(access), files_of(op.result()?.ty())))
    }

    /// The halves of a 16-lane operand are neighbouring registers, so one that has another neighbour is copied.
    fn pair(&mut self, halves: [usize; 2]) -> [usize; 2] {
        halves.map(|half| match *self.pairs.entry(half).or_insert(halves) == halves {
            true => half,
            false => self.emit(Kind::Move, &[(half, VECTOR)], Place::Registers, VECTOR),
        })
    }

    fn array(&self, memory: &Value) -> Result<(usize, bool)> {
        self.arrays.get(memory).copied().ok_or_else(|| error!("expected a table, a buffer or a window"))
    }

    /// The place of a load or store, moved by `shift` words.
    fn access(&self, op: &Op, memory_and_indices: &[Value], shift: i64) -> Result<Place> {
        let ((array, aliased), address) = (self.array(&memory_and_indices[0])?, Address::read(&op.attrs)?);
        let words = op.attrs.optional::<usize>("lanes")?.unwrap_or(1) as i64;
        let mut access = Access { array, aliased, words, offset: address.offset as i64 + shift, ..Access::default() };
        let (mut below, mut above) = (0i64, words);
        for (index, &stride) in memory_and_indices[1..].iter().zip(&address.strides) {
            match *self.counters.get(index).ok_or_else(|| error!("an index must be the counter of a loop"))? {
                Counter::Unrolled { trip } => access.offset += stride * trip as i64,
                Counter::Running { depth, count } => {
                    let travel = stride * (count as i64 - 1);
                    (below, above) = (below.saturating_add(travel.min(0)), above.saturating_add(travel.max(0)));
                    if depth == self.depth {
                        access.stride += stride;
                    } else {
                        access.outer = access.outer.wrapping_add(FxBuildHasher.hash_one((depth, stride)));
                    }
                }
            }
        }
        access.reach = (access.offset.saturating_add(below), access.offset.saturating_add(above));
        access.banks = banks(self.kernel.arrays[array].addresses.first().copied(), access.reach);
        Ok(Place::Memory(access))
    }

    /// Whether a transfer is on a cascade, and the place of each instruction that it takes.
    fn port(&mut self, op: &Op, channel: &Value) -> Result<(bool, std::iter::RepeatN<Place>)> {
        let port = self.kernel.body.args.iter().position(|arg| arg == channel);
        let port = port.ok_or_else(|| error!("a channel must be an argument of the kernel"))?;
        let reads = matches!(&*op.name, aie1::READ | aie1::READ_V);
        ensure!(reads == (port < self.kernel.input_count()), "'{}' goes against the direction of its port", op.name);
        let is_cascade = Channel::of(channel.ty())? == Channel::Cascade;
        let lanes = if is_cascade { 1 } else { op.attrs.optional("lanes")?.unwrap_or(1) };
        self.transfers += self.runs;
        if self.transfers > MOST_TRANSFERS {
            return Err(self.too_large(&format!("uses its ports more than {MOST_TRANSFERS} times a call")));
        }
        Ok((is_cascade, std::iter::repeat_n(Place::Port { port, words: lanes.min(HALF) }, lanes.div_ceil(HALF))))
    }

    fn read(&mut self, op: &Op) -> Result<usize> {
        let ((is_cascade, places), files) = (self.port(op, &op.operands[0])?, files_of(op.result()?.ty()));
        let filled = places.fold(None, |filled, place| match filled {
            Some(filled) => Some(self.emit(Kind::GetMore, &[(filled, files)], place, files)),
            None => Some(self.emit(if is_cascade { Kind::CascadeGet } else { Kind::Get }, &[], place, files)),
        });
        filled.ok_or_else(|| error!("a read moves at least one word"))
    }

    fn write(&mut self, op: &Op) -> Result<()> {
        let ((is_cascade, places), value) = (self.port(op, &op.operands[1])?, self.value(&op.operands[0])?);
        let (kind, files) =
            if is_cascade { (Kind::CascadePut, RESULT) } else { (Kind::Put, files_of(op.operands[0].ty())) };
        // A TLAST that depends on the trip takes a comparison, and a count or a join, for each trip that it names.
        let cases: Vec<Vec<i64>> = op.attrs.optional(aie1::TLAST)?.unwrap_or_default();
        let steps = 2 * cases.iter().flatten().filter(|&&trip| trip != aie1::ANY_TRIP).count();
        let tlast = (0..steps).fold(None, |before, _| {
            Some((self.emit(Kind::Integer, Option::as_slice(&before), Place::Registers, SCALAR), SCALAR))
        });
        for place in places {
            self.emit(kind, &[&[(value, files)], tlast.as_slice()].concat(), place, &[]);
        }
        Ok(())
    }

    fn values_of(&self, values: &[Value]) -> Result<Vec<usize>> {
        values.iter().map(|value| self.value(value)).collect()
    }

    fn counted(&mut self, op: &Op) -> Result<()> {
        let (region, count, runs) = (&op.regions[0], op.attrs.get::<usize>("count")?, self.runs);
        if count == 1 {
            return self.unrolled(op);
        }
        self.runs = runs.saturating_mul(count as u64);
        if self.runs > MOST_STEPS {
            return Err(self.too_large(&format!("repeats a loop's body more than {MOST_STEPS} times a call")));
        }
        let initial = self.values_of(&op.operands)?;
        let files: Vec<_> = initial.iter().map(|&value| self.program.values[value]).collect();
        let args: Vec<_> = region.args[1..].iter().zip(&files).map(|(arg, files)| self.define(arg, files)).collect();
        self.depth += 1;
        self.counters.insert(region.args[0].clone(), Counter::Running { depth: self.depth, count });
        let outside = std::mem::take(&mut self.program.items);
        self.derived.clear();
        self.addresses.clear();
        self.region(region)?;
        self.derived.clear();
        self.addresses.clear();
        let body = std::mem::replace(&mut self.program.items, outside);
        (self.depth, self.runs) = (self.depth - 1, runs);
        let yielded = self.values_of(region.yielded())?;
        let carried = (0..initial.len()).map(|at| {
            let result = self.define(&op.results[at], files[at]);
            Carried { initial: initial[at], arg: args[at], yielded: yielded[at], result }
        });
        let repeated =
            Loop { count: count as u64, unhinted: op.name == stand_in::UNHINTED, carried: carried.collect(), body };
        self.program.items.push(Item::Loop(repeated));
        Ok(())
    }

    fn unrolled(&mut self, op: &Op) -> Result<()> {
        let (region, mut carried) = (&op.regions[0], self.values_of(&op.operands)?);
        let trips = if region.body().is_empty() { 1 } else { op.attrs.get("count")? };
        for trip in 0..trips {
            self.counters.insert(region.args[0].clone(), Counter::Unrolled { trip });
            self.values.extend(region.args[1..].iter().cloned().zip(carried));
            self.region(region)?;
            carried = self.values_of(region.yielded())?;
        }
        self.values.extend(op.results.iter().cloned().zip(carried));
        Ok(())
    }
}
