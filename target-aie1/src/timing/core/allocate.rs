//! Gives each value a register file, and adds the moves, spills and reloads that the small files force.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use super::program::{Access, Block, Home, Input, Instr, Item, Loop, Place, Program};
use crate::timing::machine::{File, Files, Kind, SPILL_WORDS, VECTOR};

/// A program, or the body of a loop: a block first and last, and one between any two loops.
#[derive(Clone, Debug)]
pub enum Piece {
    Block(Block),
    Loop(u64, Vec<Piece>),
}

/// The pieces of a program, and the words of stack that its spills take.
pub fn allocate(program: &Program) -> (Vec<Piece>, usize) {
    let liveness = Liveness::of(program);
    let homes = program.constants.iter().copied().collect();
    let state = State { homes, ..State::default() };
    let mut allocator = Allocator { program, liveness: &liveness, state };
    let mut pieces = allocator.run(&program.items);
    pieces.push(Piece::Block(allocator.end_block(Vec::new())));
    (pieces, allocator.state.slots.len() * SPILL_WORDS)
}

/// A value in a register.
#[derive(Clone, Copy)]
struct Held {
    value: usize,
    file: File,
    /// Its number in the block.
    local: usize,
    /// The length of the block and the position when it was last read or written.
    touched: (usize, usize),
    locked: bool,
}

#[derive(Clone, Default)]
struct State {
    position: usize,
    held: Vec<Held>,
    /// The values that can be had again: from memory, or else from nothing.
    homes: FxHashMap<usize, Home>,
    /// For each spill slot, the last position that reads it.
    slots: Vec<usize>,
    block: Block,
    /// Instructions to put before the one at an index of the block.
    inserted: Vec<(usize, Instr)>,
    /// The values that have had to leave a register.
    evicted: Vec<usize>,
}

/// What is in registers at the start of each trip of a loop.
#[derive(Default)]
struct Plan {
    /// A carried value that fits no register stays in a spill slot.
    carried: Vec<Result<File, Access>>,
    invariants: Vec<(usize, File)>,
}

#[derive(Clone)]
struct Allocator<'p> {
    program: &'p Program,
    liveness: &'p Liveness<'p>,
    state: State,
}

impl Allocator<'_> {
    /// The pieces up to the last loop. The block after it is left open.
    fn run(&mut self, items: &[Item]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for item in items {
            match item {
                Item::Instr(instr) => self.instr(instr),
                Item::Loop(repeated) => {
                    let mut plan = self.plan(repeated);
                    if repeated.is_innermost() && !plan.invariants.is_empty() {
                        // What a trial evicts inside the loop is better left in memory throughout.
                        let mut trial = self.clone();
                        trial.repeat(repeated, &plan);
                        plan.invariants.retain(|(value, _)| !trial.state.evicted.contains(value));
                    }
                    pieces.extend(self.repeat(repeated, &plan));
                }
            }
        }
        pieces
    }

    fn is_live(&self, value: usize) -> bool {
        self.liveness.is_live(value, self.state.position)
    }

    fn has_room(&self, file: File) -> bool {
        self.state.held.iter().filter(|held| held.file == file).count() < file.registers()
    }

    fn has_copy(&self, value: usize) -> bool {
        self.state.homes.contains_key(&value) || self.state.held.iter().any(|held| held.value == value)
    }

    fn instr(&mut self, instr: &Instr) {
        let inputs: Vec<_> = instr.inputs.iter().map(|input| self.fetch(input.value, input.files)).collect();
        self.state.position += 1;
        let first = inputs.first().copied().filter(|first| {
            // A global is worth its register, since its address would have to be made again.
            let is_at_hand = |home: &Home| !matches!(home, Home::Global(..));
            let expendable = !self.is_live(first.value) || self.state.homes.get(&first.value).is_some_and(is_at_hand);
            instr.kind.updates() || (instr.kind.accumulates() && expendable)
        });
        if let Some(first) = first {
            self.evict(first.local);
        }
        let (now, position) = (self.state.block.instrs.len() + 1, self.state.position);
        for held in self.state.held.iter_mut().filter(|held| held.locked) {
            held.touched = (now, position);
        }
        self.release();
        let output = instr.output.map(|value| {
            let file = first.map_or_else(|| self.file_for(value, instr.kind.spec().writes), |first| first.file);
            self.define(value, file, first.is_some()).local
        });
        let inputs =
            inputs.iter().zip(&instr.inputs).map(|(held, input)| Input { value: held.local, ..*input }).collect();
        self.state.block.instrs.push(Instr { kind: instr.kind, inputs, output, place: instr.place });
        self.release();
    }

    /// Unlocks every register, and frees those whose values are dead.
    fn release(&mut self) {
        let State { held, position, .. } = &mut self.state;
        held.retain_mut(|held| {
            held.locked = false;
            self.liveness.is_live(held.value, *position)
        });
    }

    fn file_for(&mut self, value: usize, writes: Files) -> File {
        let wanted = self.liveness.wanted(value, self.state.position);
        let mut files: Vec<_> =
            wanted.iter().copied().filter(|file| writes.is_empty() || writes.contains(file)).collect();
        if files.is_empty() {
            files.extend(writes);
        }
        self.make_room(&files)
    }

    /// A file with a free register. If there is none, the value with the longest wait between uses gives way.
    fn make_room(&mut self, files: &[File]) -> File {
        if let Some(&file) = files.iter().find(|&&file| self.has_room(file)) {
            return file;
        }
        let wait = |held: &&Held| {
            let next = self.liveness.after(held.value, self.state.position).first();
            next.map_or(usize::MAX, |next| next.position - held.touched.1)
        };
        let candidates = self.state.held.iter().filter(|held| !held.locked && files.contains(&held.file));
        let Some(&victim) = candidates.max_by_key(wait) else { return files[0] };
        self.evict(victim.local);
        victim.file
    }

    /// Frees a register. If its value would be lost, it is stored just after it was last used.
    fn evict(&mut self, local: usize) {
        let Some(index) = self.state.held.iter().position(|held| held.local == local) else { return };
        let held = self.state.held.remove(index);
        let Some(last) = self.liveness.after(held.value, self.state.position).last() else { return };
        self.state.evicted.push(held.value);
        if !self.has_copy(held.value) {
            let slot = self.slot(held.touched.1, last.position);
            self.store(held, slot, held.touched.0.min(self.state.block.instrs.len()));
            self.state.homes.insert(held.value, Home::Memory(slot));
        }
    }

    fn slot(&mut self, from: usize, until: usize) -> Access {
        let slots = &mut self.state.slots;
        let index = slots.iter().position(|&busy| busy < from).unwrap_or(slots.len());
        slots.resize(slots.len().max(index + 1), 0);
        slots[index] = until;
        let (offset, words) = ((index * SPILL_WORDS) as i64, SPILL_WORDS as i64);
        Access { offset, words, reach: (offset, offset + words), ..self.program.stack }
    }

    fn store(&mut self, held: Held, slot: Access, before: usize) {
        let store = Instr { kind: Kind::Store, inputs: vec![held.input()], output: None, place: Place::Memory(slot) };
        self.state.inserted.push((before, store));
    }

    /// A register for the result of the next instruction.
    fn define(&mut self, value: usize, file: File, in_place: bool) -> Held {
        let State { block, position, .. } = &mut self.state;
        let touched = (block.instrs.len() + 1, *position);
        let held = Held { value, file, local: block.files.len(), touched, locked: true };
        block.files.push(file);
        block.in_place.push(in_place);
        self.state.held.push(held);
        held
    }

    /// Brings a value into one of these files, and locks it there.
    fn fetch(&mut self, value: usize, files: Files) -> Held {
        if let Some(held) = self.state.held.iter_mut().find(|held| held.value == value && files.contains(&held.file)) {
            held.locked = true;
            return *held;
        }
        let file = self.make_room(files);
        let (now, position) = (self.state.block.instrs.len() + 1, self.state.position);
        let source = self.state.held.iter_mut().find(|held| held.value == value).map(|held| {
            held.touched = (now, position);
            *held
        });
        let mut inputs: Vec<_> = source.iter().map(Held::input).collect();
        let (kind, place, steps) = match self.state.homes.get(&value).copied().filter(|_| source.is_none()) {
            Some(Home::Memory(access)) => (Kind::Load, Place::Memory(access), 1),
            Some(Home::Global(address, access)) => {
                inputs.push(self.fetch(address, File::Pointer.alone()).input());
                self.state.held.retain(|held| held.value != address);
                (Kind::Load, Place::Memory(access), 1)
            }
            Some(Home::LongMoves(moves)) => (Kind::LongMove, Place::Registers, moves),
            Some(Home::Move) | None => (Kind::Move, Place::Registers, 1),
        };
        let mut held = self.define(value, file, false);
        self.state.block.instrs.push(Instr { kind, inputs, output: Some(held.local), place });
        for _ in 1..steps {
            let inputs = Vec::from_iter(self.state.held.pop().map(|part| part.input()));
            held = self.define(value, file, true);
            self.state.block.instrs.push(Instr { kind: Kind::LongMoveMore, inputs, output: Some(held.local), place });
        }
        let served = || self.liveness.after(value, position).iter().all(|used| used.files.contains(&file));
        if let Some(source) = source.filter(|source| !source.locked && served()) {
            self.state.held.retain(|held| held.local != source.local);
        }
        held
    }

    fn plan(&mut self, repeated: &Loop) -> Plan {
        let mut free = File::ALL.map(File::registers);
        let mut take = |files: Files| {
            let file = files.iter().copied().find(|&file| free[file as usize] > 0)?;
            free[file as usize] -= 1;
            Some(file)
        };
        let (mut plan, start) = (Plan::default(), self.state.position + repeated.carried.len() + 1);
        for carried in &repeated.carried {
            let file = take(self.liveness.wanted(carried.arg, start));
            plan.carried.push(file.ok_or_else(|| self.slot(0, usize::MAX)));
        }
        let mut read = repeated.inputs();
        read.retain(|input| self.liveness.born(input.value) < start);
        // An outer loop keeps only settings, and only in a file that has room for all that it reads.
        let has_room = |file: &File| {
            let values = read.iter().filter(|input| input.files == [*file]).unique_by(|input| input.value);
            values.count() <= file.registers()
        };
        let kept = match repeated.is_innermost() {
            true => File::ALL.to_vec(),
            false => File::SETTINGS.into_iter().filter(has_room).collect(),
        };
        let passing = self.state.held.iter().filter(|held| self.liveness.is_live(held.value, start));
        for Input { value, files } in
            read.into_iter().chain(passing.map(|held| Input { value: held.value, files: held.file.alone() }))
        {
            if kept.contains(&files[0]) && plan.invariants.iter().all(|&(planned, _)| planned != value) {
                plan.invariants.extend(take(files).map(|file| (value, file)));
            }
        }
        plan
    }

    /// The block before a loop, and the loop.
    fn repeat(&mut self, repeated: &Loop, plan: &Plan) -> [Piece; 2] {
        let entering = repeated.carried.iter().map(|carried| (carried.initial, carried.arg));
        self.settle(entering, plan);
        let before = self.end_block(Vec::new());
        // An invariant that is reloaded in the loop is carried too.
        let invariants = plan.invariants.iter().map(|&(value, _)| [value, value]);
        let names = repeated.carried.iter().map(|carried| [carried.arg, carried.result]).chain(invariants);
        let local = |this: &Self, value| Some(this.state.held.iter().find(|held| held.value == value)?.local);
        let at_start: Vec<_> = names.map(|[arg, result]| (local(self, arg), result)).collect();
        self.state.evicted.clear();
        self.release();
        let mut body = self.run(&repeated.body);
        self.settle(repeated.carried.iter().map(|carried| (carried.yielded, carried.result)), plan);
        let carried = at_start.into_iter().filter_map(|(arg, result)| arg.zip(local(self, result)));
        let carried = carried.filter(|(arg, result)| body.is_empty() && arg != result).collect();
        body.push(Piece::Block(Block { unhinted: repeated.unhinted, ..self.end_block(carried) }));
        self.release();
        [Piece::Block(before), Piece::Loop(repeated.count, body)]
    }

    /// Leaves in registers just what the plan says, with each carried value under its next name.
    fn settle(&mut self, renamed: impl Iterator<Item = (usize, usize)>, plan: &Plan) {
        for ((value, name), place) in renamed.zip(&plan.carried) {
            let held = self.fetch(value, place.map_or(self.program.values[value], File::alone));
            self.state.position += 1;
            self.evict(held.local);
            match *place {
                Ok(_) => self.state.held.push(Held { value: name, ..held }),
                Err(slot) => {
                    self.store(held, slot, self.state.block.instrs.len());
                    self.state.homes.insert(name, Home::Memory(slot));
                }
            }
        }
        for &(value, file) in &plan.invariants {
            self.fetch(value, file.alone());
        }
        self.state.position += 1;
        let others: Vec<_> = self.state.held.iter().filter(|held| !held.locked).copied().collect();
        let evicted = self.state.evicted.len();
        others.iter().for_each(|held| self.evict(held.local));
        self.state.evicted.truncate(evicted);
    }

    fn end_block(&mut self, carried: Vec<(usize, usize)>) -> Block {
        let State { block, inserted, held, .. } = &mut self.state;
        let mut ended =
            Block { carried, live_out: held.iter().map(|held| held.local).collect(), ..std::mem::take(block) };
        if !inserted.is_empty() {
            let mut all = std::mem::take(inserted);
            all.extend(ended.instrs.into_iter().enumerate());
            all.sort_by_key(|&(before, _)| before);
            ended.instrs = all.into_iter().map(|(_, instr)| instr).collect();
        }
        for (local, held) in held.iter_mut().enumerate() {
            (held.local, held.touched.0) = (local, 0);
            block.files.push(held.file);
            block.in_place.push(false);
        }
        block.live_in = held.len();
        ended
    }
}

impl Held {
    /// As a move or a spill reads it.
    fn input(&self) -> Input {
        Input { value: self.local, files: if VECTOR.contains(&self.file) { VECTOR } else { self.file.alone() } }
    }
}
