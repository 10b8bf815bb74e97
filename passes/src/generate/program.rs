//! Writes out the steps of one kernel: its transfers here, and its arithmetic in `update`.

mod repeat;

use gaia_dialects::Result;
use gaia_dialects::ir::{Elem, Type};
use gaia_dialects::kernel::{Channel, word_type};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use self::repeat::Known;
use super::reroll::{Instance, Shape, Shapes, TaskId};
use super::step::{Operation, Step, Vector};
use super::terms::Term;
use crate::plan::{CellId, Item, Matrix, Plan, Scratch};

/// Owners of base addresses other than operands.
pub const RESULTS: usize = usize::MAX;
pub const TRANSFERS: usize = usize::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Cells(usize),
    /// The unfinished accumulators of a piece.
    Spills(usize),
    /// What a layer's pieces keep for the next event.
    State(usize),
    /// The keys of a piece of a forest.
    Forest(usize),
    Table {
        piece: usize,
        operand: usize,
    },
    /// Half of each matrix of a piece's dot products, or of those that gather. Two tables can lie in two banks.
    Matrices {
        piece: Option<usize>,
        elem: Elem,
        half: usize,
    },
    Window {
        port: usize,
        words: usize,
    },
}

type Positions = SmallVec<[u32; 8]>;

pub enum Memory {
    /// The keys of a piece of a forest, and with them its other arrays.
    Forest {
        piece: usize,
    },
    Buffer {
        words: usize,
        integers: bool,
    },
    Window {
        port: usize,
        words: usize,
    },
    Table {
        words: Vec<u32>,
        integers: bool,
        /// For the positions of a constant's elements, their first word and the vector that holds them.
        packed: FxHashMap<Positions, (usize, (usize, usize))>,
        /// The step that is filling the last vector with scalars, and that vector's first word.
        step: (Option<usize>, usize),
        /// The words that loads reach, which may be a few more than it holds.
        reached: usize,
    },
}

impl Memory {
    /// The words that it takes of the tile. Those of a forest are not known yet.
    pub fn words(&self) -> usize {
        match self {
            Self::Buffer { words, .. } | Self::Window { words, .. } => *words,
            Self::Table { words, reached, .. } => words.len().max(*reached),
            Self::Forest { .. } => 0,
        }
    }

    /// Makes room for an access, and gives how many of its lanes there is room for.
    pub fn reach(&mut self, word: usize, lanes: usize) -> usize {
        match self {
            Self::Buffer { words, .. } | Self::Table { reached: words, .. } => *words = (*words).max(word + lanes),
            Self::Forest { .. } => {}
            Self::Window { words, .. } => return lanes.min(*words - word),
        }
        lanes
    }
}

/// What a kernel sees a route as.
pub fn port_type(plan: &Plan, route: usize) -> Type {
    let route = &plan.routes[route];
    let channel = route.channel.carrying(plan.carried_by(route));
    match plan.port_of(route).filter(|_| route.channel == Channel::Window) {
        Some(port) => Type::MemRef(port.wire * plan.graph.replicas, word_type(&channel)),
        None => channel,
    }
}

pub struct Program<'p> {
    pub plan: &'p Plan<'p>,
    /// The type of each argument: the routes that it reads, then those that it writes.
    pub ports: Vec<Type>,
    pub memories: IndexMap<Role, Memory, FxBuildHasher>,
    pub shapes: Shapes,
    pub steps: Vec<Instance>,
    /// The operations that have been written, which is what generating the kernel has cost.
    pub written: usize,
    /// The step being written.
    pub step: Step,
    pub first_cell: CellId,
    pub scratch: Scratch<'p>,
    /// The memory and word of each cell that arrived in a window.
    pub in_windows: FxHashMap<CellId, (usize, usize)>,
    /// The accumulators that the last step left. Their vectors are numbered in order.
    pub carried: Vec<Term>,
    /// Where each matrix starts in its two tables.
    pub matrices: FxHashMap<(Option<usize>, Elem), FxHashMap<Matrix, [usize; 2]>>,
    /// For a piece and the position of an accumulator's first result, where it is spilled; and the piece's next word.
    pub spills: FxHashMap<usize, (FxHashMap<usize, usize>, usize)>,
    /// The blocks that have been written, by all that their code depends on.
    pub known: FxHashMap<Vec<i64>, Known>,
    /// The task that the step being written belongs to.
    pub task: Option<TaskId>,
    /// For each piece, the operands of which a task reads only an element or two from each cell.
    pub lone: FxHashMap<usize, Vec<usize>>,
    /// Whether those are loaded by their own addresses. A lane is fixed in the code, so picking them takes a copy of
    /// the block for each lane, though no time.
    pub by_words: bool,
    routes: Vec<usize>,
    /// The words that have crossed each port.
    moved: Vec<usize>,
    /// The cells that the step being written has in registers.
    fresh: Vec<(CellId, Vector)>,
}

impl<'p> Program<'p> {
    pub fn write(plan: &'p Plan<'p>, kernel: usize, by_words: bool) -> Result<Self> {
        let routes = plan.routes_of(kernel).concat();
        let mut program = Self {
            plan,
            ports: routes.iter().map(|&route| port_type(plan, route)).collect(),
            memories: IndexMap::default(),
            shapes: Shapes::default(),
            steps: Vec::new(),
            written: 0,
            step: Step::default(),
            first_cell: plan.first_cell(kernel),
            scratch: Scratch::new(plan, kernel),
            in_windows: FxHashMap::default(),
            carried: Vec::new(),
            matrices: FxHashMap::default(),
            spills: FxHashMap::default(),
            known: FxHashMap::default(),
            task: None,
            lone: FxHashMap::default(),
            by_words,
            moved: vec![0; routes.len()],
            routes,
            fresh: Vec::new(),
        };
        // A round's rows move up only once its last results have left their registers.
        let mut round_ended = None;
        for (index, item) in plan.programs[kernel].iter().enumerate() {
            if let Some(piece) =
                round_ended.take_if(|_| !matches!(item, Item::Put { .. } | Item::Repack { .. } | Item::Pad { .. }))
            {
                program.slide(piece, index - 1);
            }
            if plan.fences[kernel].binary_search(&index).is_ok() {
                program.end_step();
                program.task = None;
                program.step.effect(Operation::Fence, 0);
                program.end_step();
            }
            program.scratch.reach(index);
            program.add(item)?;
            if let Item::Task { piece, task } = *item {
                if plan.network.layers[plan.work.pieces[piece].layer].feeds_back {
                    program.end_step();
                }
                round_ended = plan.work.pieces[piece].tasks[task].ends_round.then_some(piece);
            }
        }
        program.end_step();
        Ok(program)
    }

    fn add(&mut self, item: &Item) -> Result<()> {
        if let Item::Put { route, cell, lanes } = item
            && let Some(&(_, vector)) = self.fresh.iter().find(|fresh| fresh.0 == *cell)
        {
            let value = self.step.shuffle(vector, None, lanes.clone());
            self.send(*route, value);
            return Ok(());
        }
        self.end_step();
        self.task = if let Item::Task { piece, task } = *item { Some((piece as u32, task as u32)) } else { None };
        match *item {
            Item::Task { piece, task } => self.add_task(piece, task)?,
            Item::Get { route, cell, keep } => self.receive(route, cell, keep),
            Item::Put { route, cell, ref lanes } => {
                let value = self.read_cells(TRANSFERS, [cell], lanes.clone())?;
                self.send(route, value);
            }
            Item::Repack { route, ref runs } => {
                let value = self.repack(&self.plan.repacked(route, runs).collect_vec())?;
                self.send(route, value);
            }
            Item::Pad { route, words } => {
                for sent in (0..words).step_by(self.plan.graph.core.lanes) {
                    let zeros = self.step.constant(
                        0,
                        self.plan.carried_by(&self.plan.routes[route]),
                        self.plan.graph.core.lanes.min(words - sent),
                    );
                    self.send(route, zeros);
                }
            }
        }
        Ok(())
    }

    pub fn end_step(&mut self) {
        self.fresh.clear();
        let Step { mut template, bases, .. } = std::mem::take(&mut self.step);
        if !template.operations.is_empty() {
            template.layer = self.task.map(|(piece, _)| self.plan.work.pieces[piece as usize].layer);
            self.written += template.operations.len();
            self.steps.push(Instance { shape: self.shapes.add(Shape::Step(template)), bases, task: self.task });
        }
    }

    pub fn memory(&mut self, role: Role) -> usize {
        let (plan, entry) = (self.plan, self.memories.entry(role));
        let (index, layer) = (entry.index(), |piece: usize| &plan.network.layers[plan.work.pieces[piece].layer]);
        let buffer = |elem| Memory::Buffer { words: 0, integers: elem != Elem::F32 };
        let table = |elem| Memory::Table {
            words: Vec::new(),
            integers: elem != Elem::F32,
            packed: FxHashMap::default(),
            step: (None, 0),
            reached: 0,
        };
        entry.or_insert_with(|| match role {
            Role::Cells(tensor) => buffer(plan.work.elems[tensor]),
            Role::State(_) => buffer(Elem::F32),
            Role::Spills(piece) => buffer(layer(piece).running_type()),
            Role::Table { piece, operand } => table(layer(piece).operands()[operand].elem),
            Role::Matrices { elem, .. } => table(elem),
            Role::Forest(piece) => Memory::Forest { piece },
            Role::Window { port, words } => Memory::Window { port, words },
        });
        index
    }

    /// Moves a port on by some words. Gives its number and, if it is a window, the memory and word that it was at.
    fn advance(&mut self, route: usize, words: usize) -> (u32, Option<(usize, usize)>) {
        let port = self.routes.iter().position(|&own| own == route).unwrap_or(0);
        self.moved[port] += words;
        let Type::MemRef(size, _) = self.ports[port] else { return (port as u32, None) };
        (port as u32, Some((self.memory(Role::Window { port, words: size }), self.moved[port] - words)))
    }

    fn receive(&mut self, route: usize, cell: CellId, keep: bool) {
        let lanes = self.plan.cell(cell).lanes;
        let words = self.plan.words_on(route, lanes);
        match self.advance(route, words) {
            (_, Some(place)) => drop(self.in_windows.insert(cell, place)),
            (port, None) => {
                let value =
                    self.step.effect(Operation::Get { port, integers: self.plan.elem(cell) != Elem::F32 }, words);
                if keep {
                    let value = self.step.shuffle(value, None, 0..lanes as u8);
                    self.define(cell, value);
                }
            }
        }
    }

    fn send(&mut self, route: usize, value: Vector) {
        let words = self.plan.words_on(route, value.lanes.into()) as u8;
        let value = self.step.shuffle(value, None, (0..words).map(|lane| lane.min(value.lanes - 1)));
        let operation = match self.advance(route, value.lanes.into()) {
            (_, Some((memory, word))) => {
                Operation::Store { value, at: self.step.word(TRANSFERS, memory, word), spare: 0 }
            }
            (port, None) => Operation::Put { value, port },
        };
        self.step.effect(operation, 0);
    }

    /// Takes a new cell, and stores it if it is needed after this step.
    pub fn define(&mut self, cell: CellId, value: Vector) {
        self.fresh.push((cell, value));
        if let Some(place) = self.scratch.keep(cell) {
            let memory = self.memory(Role::Cells(place.tensor));
            self.store(RESULTS, memory, place.word, value);
        }
    }

    fn slide(&mut self, piece: usize, item: usize) {
        for (from, to, lanes) in self.scratch.end_round(piece, item) {
            self.end_step();
            self.task = None;
            let memory = self.memory(Role::Cells(from.tensor));
            let value = self.load(TRANSFERS, memory, from.word, lanes);
            self.store(TRANSFERS, memory, to, value);
        }
    }
}
