//! A kernel as machine instructions on numbered values.

use crate::timing::machine::{File, Files, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub value: usize,
    /// Where the instruction can read it.
    pub files: Files,
}

impl Input {
    pub fn is_setting(&self) -> bool {
        matches!(self.files, [file] if File::SETTINGS.contains(file))
    }
}

/// The words of memory that a load or store touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: usize,
    pub offset: i64,
    pub words: i64,
    /// Words per trip of the nearest loop.
    pub stride: i64,
    /// Equal for two accesses if the loops further out move them alike.
    pub outer: u64,
    /// Its first word and the word after its last, over all trips of all loops.
    pub reach: (i64, i64),
    /// A bit for each bank that it may use.
    pub banks: u8,
    /// Whether the compiler must assume that it overlaps every other access.
    pub aliased: bool,
    /// Whether its address depends on data.
    pub computed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Registers,
    Memory(Access),
    /// A cascade transfer counts as one word.
    Port {
        port: usize,
        words: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instr {
    pub kind: Kind,
    pub inputs: Vec<Input>,
    pub output: Option<usize>,
    pub place: Place,
}

impl Instr {
    pub fn access(&self) -> Option<&Access> {
        if let Place::Memory(access) = &self.place { Some(access) } else { None }
    }

    /// The port and the words.
    pub fn transfer(&self) -> Option<(usize, usize)> {
        if let Place::Port { port, words } = self.place { Some((port, words)) } else { None }
    }
}

impl Block {
    /// Whether an instruction's result goes through the one write port that the ALU and scalar loads share (llvm-aie).
    pub fn writes_scalar_port(&self, instr: &Instr) -> bool {
        matches!(instr.kind, Kind::Load | Kind::Integer | Kind::Nonlinear)
            && instr.output.is_some_and(|value| self.files[value] == File::Scalar)
    }
}

/// The four names of a value that a loop carries.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub initial: usize,
    pub arg: usize,
    pub yielded: usize,
    pub result: usize,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub count: u64,
    /// Whether it lacks the pipelining pragma.
    pub unhinted: bool,
    pub carried: Vec<Carried>,
    pub body: Vec<Item>,
}

impl Loop {
    pub fn is_innermost(&self) -> bool {
        self.body.iter().all(|item| matches!(item, Item::Instr(_)))
    }

    /// All that its instructions read, also in the loops within it.
    pub fn inputs(&self) -> Vec<Input> {
        let mut inputs = Vec::new();
        for item in &self.body {
            match item {
                Item::Instr(instr) => inputs.extend(&instr.inputs),
                Item::Loop(inner) => inputs.extend(inner.inputs()),
            }
        }
        inputs
    }
}

/// How a value that is in no register is had again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Move,
    LongMoves(usize),
    Memory(Access),
    /// In memory, at the address that is this other constant.
    Global(usize, Access),
}

#[derive(Clone, Debug)]
pub enum Item {
    Instr(Instr),
    Loop(Loop),
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub items: Vec<Item>,
    /// For each value, the files that can hold it.
    pub values: Vec<Files>,
    /// Values that are made wherever they are needed.
    pub constants: Vec<(usize, Home)>,
    /// The first spill slot.
    pub stack: Access,
}

/// Straight-line code whose values are numbered from 0 and each live in one file. No file overflows in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub instrs: Vec<Instr>,
    /// For each value, its file. The first `live_in` are in registers at the start.
    pub files: Vec<File>,
    pub live_in: usize,
    pub live_out: Vec<usize>,
    /// Each value that takes the register of its instruction's first input.
    pub in_place: Vec<bool>,
    /// In a loop's body: a value at the start of a trip, and the one that it is at the end of the trip before.
    pub carried: Vec<(usize, usize)>,
    /// Whether it is the body of a loop that lacks the pipelining pragma.
    pub unhinted: bool,
}
