//! Where each value of a program is read. A position counts instructions and carried values in program order.

use super::program::{Item, Program};
use crate::timing::machine::Files;

#[derive(Clone, Copy)]
pub struct Use {
    value: usize,
    pub position: usize,
    /// Empty if the use only keeps the value alive for the next trip.
    pub files: Files,
    /// The value that takes over its register there.
    heir: Option<usize>,
}

pub struct Liveness<'p> {
    program: &'p Program,
    /// Sorted by value, then position.
    uses: Vec<Use>,
    starts: Vec<usize>,
    /// The position that defines each value.
    born: Vec<usize>,
    position: usize,
}

/// How many heirs to follow in search of a use that cares about the file.
const LOOK_AHEAD: usize = 16;

impl<'p> Liveness<'p> {
    pub fn of(program: &'p Program) -> Self {
        let born = vec![0; program.values.len()];
        let mut this = Self { program, uses: Vec::new(), starts: Vec::new(), born, position: 0 };
        this.number(&program.items);
        this.uses.sort_by_key(|used| used.value);
        this.starts = vec![0; program.values.len() + 1];
        this.uses.iter().for_each(|used| this.starts[used.value + 1] += 1);
        (1..this.starts.len()).for_each(|value| this.starts[value] += this.starts[value - 1]);
        this
    }

    fn number(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Instr(instr) => {
                    self.position += 1;
                    for (index, input) in instr.inputs.iter().enumerate() {
                        self.read(
                            input.value,
                            input.files,
                            instr.output.filter(|_| index == 0 && instr.kind.updates()),
                        );
                    }
                    instr.output.iter().for_each(|&value| self.born[value] = self.position);
                }
                Item::Loop(repeated) => {
                    repeated.carried.iter().for_each(|carried| self.hand_over(carried.initial, carried.arg));
                    self.position += 1;
                    let (start, first_use) = (self.position, self.uses.len());
                    repeated.carried.iter().for_each(|carried| self.born[carried.arg] = start);
                    self.number(&repeated.body);
                    repeated.carried.iter().for_each(|carried| self.hand_over(carried.yielded, carried.arg));
                    self.position += 1;
                    repeated.carried.iter().for_each(|carried| self.born[carried.result] = self.position);
                    let inside = self.uses[first_use..].iter().map(|used| used.value);
                    let mut invariants: Vec<_> = inside.filter(|&value| self.born[value] < start).collect();
                    invariants.sort_unstable();
                    invariants.dedup();
                    invariants.into_iter().for_each(|value| self.read(value, &[], None));
                }
            }
        }
    }

    fn hand_over(&mut self, value: usize, heir: usize) {
        self.position += 1;
        self.read(value, self.program.values[value], Some(heir));
    }

    fn read(&mut self, value: usize, files: Files, heir: Option<usize>) {
        self.uses.push(Use { value, position: self.position, files, heir });
    }

    /// The uses of a value after a position.
    pub fn after(&self, value: usize, position: usize) -> &[Use] {
        let uses = &self.uses[self.starts[value]..self.starts[value + 1]];
        &uses[uses.partition_point(|used| used.position <= position)..]
    }

    /// Whether a value has a use after a position.
    pub fn is_live(&self, value: usize, position: usize) -> bool {
        self.uses[self.starts[value]..self.starts[value + 1]].last().is_some_and(|used| used.position > position)
    }

    pub fn born(&self, value: usize) -> usize {
        self.born[value]
    }

    /// The files in which its next reader wants a value.
    pub fn wanted(&self, mut value: usize, mut position: usize) -> Files {
        for _ in 0..LOOK_AHEAD {
            match self.after(value, position).iter().find(|used| !used.files.is_empty()) {
                Some(&Use { heir: Some(heir), .. }) => (value, position) = (heir, self.born[heir]),
                Some(used) => return used.files,
                None => break,
            }
        }
        self.program.values[value]
    }
}
