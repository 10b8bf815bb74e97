//! A step: a few vector operations whose addresses are relative, so that equal steps can be told at a glance.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::MAX_LANES;
use gaia_dialects::kernel::Taps;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Memo = FxHashMap<(Operation, u8), Vector>;
pub type Bases = SmallVec<[i64; 3]>;

/// The result of an earlier operation of the same step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    pub index: u32,
    pub lanes: u8,
}

/// A word, counted from one of the step's base addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub base: u32,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// An accumulator that an earlier step left.
    Carried(u32),
    Splat(u32),
    Integer(i32),
    /// Its lanes lie so many words apart.
    Load(Word, u32),
    Store {
        value: Vector,
        at: Word,
        spare: u8,
    },
    Shuffle {
        a: Vector,
        b: Option<Vector>,
        picks: [u8; MAX_LANES],
    },
    Apply {
        function: &'static str,
        a: Vector,
        b: Option<Vector>,
    },
    Bitcast(Vector),
    /// A sum of 48 bits has 16 lanes, which come from two vectors of words or from one of samples.
    Widen {
        value: Vector,
        high: Option<Vector>,
        shift: u8,
        elem: Elem,
    },
    Narrow {
        sum: Vector,
        shift: u8,
    },
    Mac {
        sum: Vector,
        a: Vector,
        b: Vector,
    },
    Dot {
        sum: Vector,
        samples: Vector,
        weights: [Option<Vector>; 4],
        taps: Taps,
    },
    Half(Vector, u8),
    Unpack(Vector, Elem),
    /// Adds the product of 16 samples and `wide` words, or else of a factor of 16 samples and two vectors of words or one
    /// of samples.
    Scale {
        sum: Vector,
        factor: Vector,
        x: Vector,
        high: Option<Vector>,
        wide: bool,
    },
    Pack {
        sum: Vector,
        shift: u8,
        elem: Elem,
    },
    /// The integers that a forest compares in place of these floats.
    Keys {
        value: Vector,
        nan_left: bool,
    },
    /// A vector of the scores of the trees whose keys are in a memory. Vector 0 runs them, in `size` instruction words.
    Scores {
        memory: u32,
        vector: u32,
        size: u32,
    },
    Get {
        port: u32,
        integers: bool,
    },
    Put {
        value: Vector,
        port: u32,
    },
    Fence,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// Each with the lanes of its result.
    pub operations: Vec<(Operation, u8)>,
    /// The memory of each base address.
    pub memories: Vec<usize>,
    /// The accumulators that it leaves, if it touches them.
    pub carries: Option<Vec<Vector>>,
    /// The layer that it works for, unless it only moves data.
    pub layer: Option<usize>,
}

impl Template {
    /// About how many instruction words it takes.
    pub fn size(&self) -> usize {
        let (mut arithmetic, mut products, mut sums, mut others) = (0, 0, 0, 0);
        for (operation, lanes) in &self.operations {
            match operation {
                Operation::Apply { function: "mul", .. } => products += 1,
                Operation::Apply { function: "add", .. } => sums += 1,
                Operation::Apply { function, .. } => {
                    arithmetic += Function::named(function).map_or(1, |found| found.cost as usize)
                }
                Operation::Keys { .. } => arithmetic += 6,
                Operation::Mac { .. } | Operation::Dot { .. } | Operation::Scale { .. } | Operation::Unpack(..) => {
                    arithmetic += 1
                }
                Operation::Widen { .. } | Operation::Narrow { .. } | Operation::Pack { .. } => others += 1,
                Operation::Scores { vector, size, .. } => arithmetic += if *vector == 0 { *size as usize } else { 0 },
                Operation::Load(_, 1) | Operation::Store { .. } => others += 1,
                Operation::Load(..) => others += 2 * usize::from(*lanes),
                Operation::Get { .. } | Operation::Put { .. } | Operation::Fence => others += 4,
                Operation::Shuffle { b: Some(_), .. } => others += 1,
                Operation::Carried(..) | Operation::Splat(_) | Operation::Integer(_) => {}
                Operation::Bitcast(_) | Operation::Half(..) | Operation::Shuffle { .. } => {}
            }
        }
        (arithmetic + usize::max(products, sums)).max(usize::div_ceil(others, 2))
    }
}

/// Writes one step. An operation that has no effect is written once, however often it is asked for.
#[derive(Default)]
pub struct Step {
    pub template: Template,
    pub bases: Bases,
    /// Whose each base address is. Operands move at their own pace from step to step, so each has its own.
    owners: Vec<usize>,
    known: Memo,
}

impl Step {
    pub fn effect(&mut self, operation: Operation, lanes: usize) -> Vector {
        self.template.operations.push((operation, lanes as u8));
        Vector { index: self.template.operations.len() as u32 - 1, lanes: lanes as u8 }
    }

    pub fn pure(&mut self, operation: Operation, lanes: usize) -> Vector {
        if let Some(&known) = self.known.get(&(operation, lanes as u8)) {
            return known;
        }
        let result = self.effect(operation, lanes);
        self.known.insert((operation, lanes as u8), result);
        result
    }

    /// Swaps what it remembers having written.
    pub fn set_aside(&mut self, known: Memo) -> Memo {
        std::mem::replace(&mut self.known, known)
    }

    pub fn operation(&self, result: Vector) -> Operation {
        self.template.operations[result.index as usize].0
    }

    pub fn word(&mut self, owner: usize, memory: usize, word: usize) -> Word {
        let found = self.owners.iter().zip(&self.template.memories).position(|found| found == (&owner, &memory));
        let base = found.unwrap_or_else(|| {
            self.owners.push(owner);
            self.template.memories.push(memory);
            self.bases.push(word as i64);
            self.bases.len() - 1
        });
        Word { base: base as u32, offset: (word as i64 - self.bases[base]) as i32 }
    }

    pub fn splat(&mut self, value: f32, lanes: usize) -> Vector {
        self.pure(Operation::Splat(value.to_bits()), lanes)
    }

    /// The float or the integer that has these bits.
    pub fn constant(&mut self, bits: u32, elem: Elem, lanes: usize) -> Vector {
        self.pure(if elem == Elem::F32 { Operation::Splat(bits) } else { Operation::Integer(bits as i32) }, lanes)
    }

    /// Picks lanes of `a`, and of `b` after them.
    pub fn shuffle(&mut self, a: Vector, b: Option<Vector>, picked: impl IntoIterator<Item = u8>) -> Vector {
        let mut picks = [0; MAX_LANES];
        let lanes = picks.iter_mut().zip(picked).map(|(pick, lane)| *pick = lane).count();
        if picks[..lanes].iter().copied().eq(0..a.lanes) {
            return a;
        }
        self.pure(Operation::Shuffle { a, b, picks }, lanes)
    }

    pub fn apply(&mut self, function: &'static Function, a: Vector, b: Option<Vector>) -> Vector {
        self.effect(Operation::Apply { function: function.name, a, b }, a.lanes.into())
    }

    /// Combines the lanes of a vector into one, by halves until `chained` are left, and then one after another.
    pub fn reduce(&mut self, function: &'static Function, mut vector: Vector, chained: u8) -> Vector {
        let mut odd_lanes = None;
        while vector.lanes > chained {
            let half = vector.lanes / 2;
            if vector.lanes % 2 == 1 {
                let lane = self.shuffle(vector, None, [vector.lanes - 1]);
                odd_lanes = Some(odd_lanes.map_or(lane, |others| self.apply(function, others, Some(lane))));
            }
            let (low, high) = (self.shuffle(vector, None, 0..half), self.shuffle(vector, None, half..2 * half));
            vector = self.apply(function, low, Some(high));
        }
        let lanes = (0..vector.lanes).map(|lane| self.shuffle(vector, None, [lane])).collect_vec();
        lanes.into_iter().chain(odd_lanes).reduce(|all, next| self.apply(function, all, Some(next))).unwrap_or(vector)
    }

    /// The vector whose lanes are the given lanes of others.
    pub fn assemble(&mut self, lanes: &[(Vector, u8)]) -> Vector {
        let mut sources = lanes.iter().map(|lane| lane.0);
        let first = lanes[0].0;
        let second = sources.find(|source| *source != first);
        if sources.all(|source| source == first || Some(source) == second) {
            let pick = |&(source, lane): &(Vector, u8)| if source == first { lane } else { first.lanes + lane };
            return self.shuffle(first, second, lanes.iter().map(pick));
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let (low, high) = (self.assemble(low), self.assemble(high));
        self.shuffle(low, Some(high), 0..lanes.len() as u8)
    }
}
