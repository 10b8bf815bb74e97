//! Random programs must get schedules that the machine could run. The check replays them cycle by cycle.

use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::code::{Code, Part, Scheduled};
use super::program::{Access, Carried, Home, Input, Instr, Item, Loop, Place, Program};
use crate::timing::machine::{File, Files, Kind, RESULT, Slot, VECTOR, X, Z};

/// The first values of a program. They are more than the configuration registers hold.
const SETTINGS: usize = 10;

struct Generator {
    random: ChaCha8Rng,
    program: Program,
}

impl Generator {
    fn fresh(&mut self) -> usize {
        self.program.values.push(VECTOR);
        self.program.values.len() - 1
    }

    /// Mostly a recent value, and at times an old one, which causes spills.
    fn pick(&mut self, scope: &[usize]) -> usize {
        let recent = if self.random.random_bool(0.8) { scope.len().saturating_sub(4) } else { 0 };
        scope[self.random.random_range(recent..scope.len())]
    }

    fn instr(&mut self, scope: &mut Vec<usize>) -> Instr {
        let (array, offset) = (self.random.random_range(0..2), 8 * self.random.random_range(0..4));
        let memory =
            Place::Memory(Access { array, offset, words: 8, reach: (offset, offset + 8), ..Access::default() });
        let shapes: [(Kind, &[Files], Place); 8] = [
            (Kind::Load, &[], memory),
            (Kind::Load, &[], memory),
            (Kind::Store, &[VECTOR], memory),
            (Kind::FloatMac, &[RESULT, X, Z], Place::Registers),
            (Kind::FloatMul, &[X, Z, X], Place::Registers),
            (Kind::Permute, &[X, VECTOR], Place::Registers),
            (Kind::Get, &[], Place::Port { port: 0, words: 4 }),
            (Kind::Put, &[VECTOR], Place::Port { port: 1, words: 4 }),
        ];
        let (kind, files, place) = *shapes.choose(&mut self.random).unwrap();
        let mut inputs = files.iter().map(|&files| Input { value: self.pick(scope), files }).collect_vec();
        if kind.multiplies() {
            inputs.push(Input { value: self.random.random_range(0..SETTINGS), files: File::Configuration.alone() });
        }
        let output = (!matches!(kind, Kind::Store | Kind::Put)).then(|| self.fresh());
        scope.extend(output);
        Instr { kind, inputs, output, place }
    }

    fn repeated(&mut self, scope: &mut Vec<usize>, depth: usize) -> Loop {
        let names: Vec<_> = (0..self.random.random_range(0..7)).map(|_| (self.pick(scope), self.fresh())).collect();
        let mut inner: Vec<_> = scope.iter().copied().chain(names.iter().map(|&(_, arg)| arg)).collect();
        let body = self.items(&mut inner, depth + 1);
        let carried = |(initial, arg)| Carried { initial, arg, yielded: self.pick(&inner), result: self.fresh() };
        let carried: Vec<_> = names.into_iter().map(carried).collect();
        scope.extend(carried.iter().map(|carried| carried.result));
        Loop { count: self.random.random_range(2..6), unhinted: self.random.random_bool(0.2), carried, body }
    }

    fn items(&mut self, scope: &mut Vec<usize>, depth: usize) -> Vec<Item> {
        let length = self.random.random_range(0..24);
        let item = |_| match depth < 3 && self.random.random_bool(0.08) {
            true => Item::Loop(self.repeated(scope, depth)),
            false => Item::Instr(self.instr(scope)),
        };
        (0..length).map(item).collect()
    }
}

fn random_program(seed: u64) -> Program {
    let program = Program { stack: Access { array: 2, ..Access::default() }, ..Program::default() };
    let mut generator = Generator { random: ChaCha8Rng::seed_from_u64(seed), program };
    generator.program.values = vec![File::Configuration.alone(); SETTINGS];
    let zero = generator.fresh();
    let items = generator.items(&mut vec![zero], 0);
    let constants = (0..SETTINGS).map(|value| (value, Home::LongMoves(2))).chain([(zero, Home::Move)]).collect();
    Program { items, constants, ..generator.program }
}

/// A value of one trip: its file, its writer's class and cycle, and its last cycle in a register.
type Life = (File, Option<(Kind, i32)>, i32);

/// Replays some trips, and checks slots, latencies, the order of memory and ports, and the count of registers.
fn check(Scheduled { block, schedule, .. }: &Scheduled, trips: i32) {
    let mut lives: Vec<Life> = Vec::new();
    let mut current = vec![usize::MAX; block.files.len()];
    for (value, life) in current.iter_mut().enumerate().take(block.live_in) {
        *life = lives.len();
        lives.push((block.files[value], None, -1));
    }
    let mut issued: Vec<(i32, &Instr)> = Vec::new();
    for trip in 0..trips {
        for (instr, (cycle, _)) in block.instrs.iter().zip(&schedule.issues) {
            let cycle = cycle + trip * schedule.period;
            for (operand, input) in instr.inputs.iter().enumerate() {
                let (file, writer, last) = &mut lives[current[input.value]];
                assert!(input.files.contains(file));
                if let Some((kind, issue)) = *writer {
                    let latency =
                        if operand == 0 { kind.latency_to_first_input(instr.kind) } else { kind.spec().latency };
                    assert!(cycle >= issue + latency, "read too soon");
                }
                *last = cycle.max(*last);
            }
            for &(before, earlier) in &issued {
                let same = earlier.place == instr.place;
                assert!(!(same && earlier.kind == Kind::Store) || cycle > before, "passes a store");
                assert!(!(same && instr.kind == Kind::Store) || cycle >= before, "passes a load");
                assert!(!(same && instr.transfer().is_some()) || cycle >= before + 4, "a port is too fast");
            }
            issued.push((cycle, instr));
            if let Some(value) = instr.output {
                current[value] = lives.len();
                lives.push((block.files[value], Some((instr.kind, cycle)), cycle + instr.kind.spec().latency));
            }
        }
        let next: Vec<_> = block.carried.iter().map(|&(arg, yielded)| (arg, current[yielded])).collect();
        next.into_iter().for_each(|(arg, life)| current[arg] = life);
    }
    let long_moves = block.instrs.iter().zip(&schedule.issues).filter(|(instr, _)| instr.kind.is_long_move());
    let slots = long_moves.map(|(_, &(cycle, _))| (cycle, Slot::Mv1)).chain(schedule.issues.iter().copied());
    assert!(slots.map(|(cycle, slot)| (cycle % schedule.period, slot)).all_unique());
    for cycle in 0..schedule.length + trips * schedule.period {
        let written = |writer: &Option<(Kind, i32)>| writer.map_or(0, |(kind, issue)| issue + kind.spec().latency);
        let live = lives
            .iter()
            .filter(|(_, writer, last)| (written(writer)..=*last).contains(&cycle))
            .counts_by(|life| life.0);
        assert!(
            VECTOR.iter().filter_map(|file| live.get(file)).sum::<usize>() <= 8,
            "too many vectors in cycle {cycle}"
        );
        assert!(trips > 1 || live.iter().all(|(file, &count)| count <= file.registers()), "a file overflows");
    }
}

/// How many of each kind of instruction run.
fn check_parts(parts: &[Part], runs: u64, counts: &mut Vec<(Kind, u64)>) {
    for part in parts {
        let (scheduled, trips) = match part {
            Part::Block(scheduled, _) => (scheduled, 1),
            Part::Pipelined(trips, scheduled, _) => (scheduled, *trips),
            Part::Nest(trips, body) => {
                check_parts(body, runs * trips, counts);
                continue;
            }
        };
        check(scheduled, trips as i32);
        counts.extend(scheduled.block.instrs.iter().map(|instr| (instr.kind, runs * trips)));
    }
}

fn count(items: &[Item], kind: Kind) -> u64 {
    let each = |item: &Item| match item {
        Item::Instr(instr) => u64::from(instr.kind == kind),
        Item::Loop(repeated) => repeated.count * count(&repeated.body, kind),
    };
    items.iter().map(each).sum()
}

#[test]
fn random_programs_get_schedules_that_can_run() {
    let mut spilling = 0;
    for seed in 0..400 {
        let program = random_program(seed);
        let (code, mut counts) = (Code::new(&program), Vec::new());
        println!("seed {seed}");
        check_parts(&code.parts, 1, &mut counts);
        let counts = counts.into_iter().into_grouping_map().sum();
        for kind in [Kind::FloatMac, Kind::FloatMul, Kind::Permute, Kind::Get, Kind::Put] {
            assert_eq!(counts.get(&kind).copied().unwrap_or(0), count(&program.items, kind));
        }
        let mut cycles = Vec::new();
        code.visit_transfers(&mut |cycle, _| cycles.push(cycle));
        assert_eq!(cycles.len() as u64, count(&program.items, Kind::Get) + count(&program.items, Kind::Put));
        assert!(cycles.is_sorted() && cycles.iter().all(|&cycle| cycle < code.cycles()));
        spilling += usize::from(code.spill_words > 0);
    }
    assert!(spilling > 100, "only {spilling} programs spill");
}
