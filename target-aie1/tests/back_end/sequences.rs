//! Seeded random recurrences and attention give the reference's numbers, however they are spread over tiles.

use gaia_dialects::attrs;
use gaia_dialects::builtin::{INPUT_NAMES, OUTPUT_NAMES};
use gaia_dialects::ir::{Module, Tensor, Value};
use gaia_dialects::nn::{Activation, Cell, RECURRENCE, Recurrence};
use gaia_dialects::sched::GraphSchedule;
use gaia_passes::plan::{Network, Plan};
use gaia_target_aie1::strategy::Kind;
use itertools::{Itertools, iproduct};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, emulate, interpret, project, registry};
use super::networks::{Drawer, assert_close, events, run_passes};
use super::requests::{BACK_END, check_random_request};
use super::schedules::{check_random_schedule, completes_unbuffered};

impl Drawer<'_> {
    /// Each state at every step.
    fn recurrence(&mut self, x: &Value) -> Vec<Value> {
        self.recurrence_from(x, &[true, false, false])
    }

    /// One of `is_input` says whether the initial state is an input of the model.
    fn recurrence_from(&mut self, x: &Value, is_input: &[bool]) -> Vec<Value> {
        let &[_, batch, inputs] = x.shape() else { panic!() };
        let cell = self.pick(&[Cell::Rnn, Cell::Gru, Cell::GruResetAfter, Cell::Lstm, Cell::Lstm]);
        let hidden = self.pick(&[1, 3, 8, 10, 16, 20]);
        let width = cell.gates() * hidden;
        let (weights, bias) = (self.constant(&[inputs, width], inputs), self.constant(&[width], 4));
        let mut operands = vec![self.op("dense", &[x, &weights, &bias], attrs! { activation = "none" })];
        let state = [cell.states(), batch, hidden];
        operands.push(self.constant(&[hidden, width], hidden));
        operands.push(if self.pick(is_input) { self.input(&state) } else { self.constant(&state, 4) });
        match cell {
            Cell::GruResetAfter => operands.push(self.constant(&[width], 4)),
            Cell::Lstm if self.pick(&[true, false]) => operands.push(self.constant(&[3, hidden], 4)),
            _ => {}
        }
        let gate = self.pick(&[Activation::Sigmoid, Activation::HardSigmoid { alpha: 0.2, beta: 0.5 }]);
        let candidate = self.pick(&[Activation::Tanh, Activation::Tanh, Activation::Softsign, Activation::Relu]);
        let activations = [gate, candidate, Activation::Tanh][..cell.usual_activations().len()].to_vec();
        let layer = Recurrence { cell, activations, clip: self.pick(&[None, None, Some(1.5)]) };
        self.builder.op(RECURRENCE, &operands, layer.attrs()).unwrap()
    }

    fn last_step(&mut self, states: &Value) -> Value {
        self.op("slice", &[states], attrs! { axis = 0usize, start = states.shape()[0] - 1, size = 1usize })
    }
}

fn recurrent_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let shape = [drawer.pick(&[1, 2, 5, 9]), drawer.pick(&[1, 1, 1, 2]), drawer.pick(&[1, 3, 8, 11])];
    let (mut x, mut outputs) = (drawer.input(&shape), Vec::new());
    for _ in 0..drawer.pick(&[1, 1, 2]) {
        let mut states = drawer.recurrence(&x);
        if drawer.pick(&[true, false, false]) {
            outputs.extend(states.iter().map(|state| drawer.last_step(state)));
        }
        if drawer.pick(&[true, false, false]) {
            let backwards = drawer.op("reverse", &[&x], attrs!());
            let backwards = drawer.recurrence(&backwards);
            let backwards = drawer.op("reverse", &[&backwards[0]], attrs!());
            states[0] = drawer.op("concat", &[&states[0], &backwards], attrs! { axis = 2usize });
        }
        x = states.swap_remove(0);
    }
    if drawer.pick(&[true, false]) {
        x = drawer.last_step(&x);
    }
    outputs.push(if drawer.pick(&[true, false]) { drawer.dense(&x) } else { x });
    drawer.finish(outputs)
}

fn attention_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let (groups, heads, queries) = (drawer.pick(&[1, 2]), drawer.pick(&[1, 2]), drawer.pick(&[1, 5, 12]));
    let (keys, depth, size) = (drawer.pick(&[3, 8, 19]), drawer.pick(&[3, 8]), drawer.pick(&[4, 9, 16]));
    let q = drawer.input(&[groups, heads, queries, depth]);
    let (k, v) = (drawer.input(&[groups, 1, keys, depth]), drawer.input(&[groups, 1, keys, size]));
    let k = drawer.op("transpose", &[&k], attrs! { perm = vec![0usize, 1, 3, 2] });
    // A causal mask, a sliding window, or none.
    let (before, after) = drawer.pick(&[(keys, 0), (keys, 0), (2, 1), (keys + queries, keys)]);
    let hidden = drawer.pick(&[f32::NEG_INFINITY, f32::MIN]);
    let terms = iproduct!(0..queries, 0..keys).map(|(query, key)| {
        let own = query * keys / queries;
        if own <= key + before && key <= own + after { 0.0 } else { hidden }
    });
    let mask = match drawer.pick(&[true, true, true, false]) {
        true => drawer.op(
            "constant",
            &[],
            attrs! { value = Tensor::from_floats(&[queries, keys], terms.collect()).unwrap() },
        ),
        false => drawer.input(&[keys]),
    };
    let mut y = drawer.op("attention", &[&q, &k, &v, &mask], attrs! { scale = 0.4f32 });
    if drawer.pick(&[true, false, false]) {
        y = drawer.dense(&y);
    }
    drawer.finish(vec![y])
}

/// Compiles a model with nothing forced. Gives whether a stream runs back to an earlier kernel.
fn check_free_request(mut module: Module, seed: u64, random: &mut ChaCha8Rng) -> bool {
    let (rows, registry) = (events(&module, random), registry());
    let expected = interpret(&module, &rows);
    let ports = ["", "max-plios=12 plio-bits=128"].choose(random).unwrap();
    let schedule = format!("aie1-schedule{{search-effort=0.02 {ports}}}");
    let mut feeds_back = false;
    for stage in ["convert-nn-to-loop", &schedule, BACK_END] {
        let what = format!("seed {seed}, {stage}");
        run_passes(&mut module, stage).unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_close(&interpret(&module, &rows), &expected, &what);
        if stage == schedule {
            let (network, graph) =
                (Network::new(&module.ops[0], &registry).unwrap(), GraphSchedule::read(&module.ops[0]));
            let (schedules, graph) = (network.schedules().unwrap(), graph.unwrap());
            assert!(completes_unbuffered(&Plan::new(&network, &schedules, &graph).unwrap()), "{what} deadlocks");
        }
        feeds_back |= module.ops[0].regions[0].ops.iter().any(|op| op.name == "aie1.feedback");
    }
    if seed % 8 == 1 {
        assert_close(&emulate(&project(&module, &rows), Some(&rows), ""), &expected, &format!("seed {seed}, C++"));
    }
    feeds_back
}

#[test]
fn any_recurrence_compiles_and_cannot_deadlock() {
    let feeds_back = (0..draws(16)).map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_free_request(recurrent_network(random), seed, random)
    });
    assert_eq!(feeds_back.unique().count(), 2, "states should both stay on a tile and cross between tiles");
}

#[test]
fn random_requests_for_recurrences_are_met_or_refused() {
    let splits = ["multi-tile=output_split", "multi-tile=reduction_split", "tile-output=24"];
    let accepted = (1..=draws(9)).map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(1000 + seed);
        check_random_request(recurrent_network(random), Some(Kind::Dense), &splits, seed, random)
    });
    assert!(accepted.filter(|&accepted| accepted).count() > 1);
}

#[test]
fn any_attention_compiles_and_cannot_deadlock() {
    for seed in 0..draws(8) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_free_request(attention_network(random), seed, random);
    }
}

#[test]
fn random_schedules_of_attention_keep_the_numbers_and_cannot_deadlock() {
    for seed in 0..draws(24) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_random_schedule(attention_network(random), seed, random);
    }
}

/// From an event and a state to a result and the next state: a recurrence, a dense layer or a delay line.
fn stateful_network(random: &mut ChaCha8Rng) -> Module {
    let registry = registry();
    let mut drawer = Drawer::new(&registry, random);
    let (steps, width, size) = (drawer.pick(&[1, 1, 3]), drawer.pick(&[1, 3, 8]), drawer.pick(&[9, 16, 40]));
    let x = drawer.input(&[steps, 1, width]);
    let (y, next) = if drawer.pick(&[true, false]) {
        let states = drawer.recurrence_from(&x, &[true]);
        let last = states.iter().map(|state| drawer.last_step(state)).collect_vec();
        (states[0].clone(), drawer.op("concat", &last.iter().collect_vec(), attrs! { axis = 0usize }))
    } else {
        let (x, old) = (drawer.last_step(&x), drawer.input(&[1, 1, size]));
        let both = drawer.op("concat", &[&x, &old], attrs! { axis = 2usize });
        let (weights, bias) = (drawer.constant(&[width + size, size], width + size), drawer.constant(&[size], 4));
        let next = match drawer.pick(&[true, false]) {
            true => drawer.op("dense", &[&both, &weights, &bias], attrs! { activation = "tanh" }),
            false => drawer.op("slice", &[&both], attrs! { axis = 2usize, start = 0usize, size = size }),
        };
        (both, next)
    };
    let y = drawer.dense(&y);
    let mut module = drawer.finish(vec![y, next]);
    module.ops[0].attrs.set(INPUT_NAMES, vec!["x", "old"]);
    module.ops[0].attrs.set(OUTPUT_NAMES, vec!["y", "next"]);
    module
}

#[test]
fn a_state_on_the_tiles_gives_what_feeding_it_back_gives() {
    let feeds_back = (0..draws(20)).map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut module = stateful_network(random);
        let size = module.ops[0].regions[0].args[1].ty().count();
        let mut rows = [events(&module, random), events(&module, random)].concat();
        let (mut kept, mut expected) = (vec![0.0; size], Vec::new());
        for row in &mut rows {
            row.truncate(row.len() - size);
            let mut results = interpret(&module, &[[&row[..], &kept].concat()]).remove(0);
            kept = results.split_off(results.len() - size);
            expected.push(results);
        }
        gaia_dialects::nn::states::connect(&mut module.ops[0], &["next=old".parse().unwrap()]).unwrap();
        let request = ["", "max-tiles=1", "max-tiles=12 latency-metric=interval", "event-period-ns=5000"];
        let schedule = format!("aie1-schedule{{search-effort=0.05 {}}}", request.choose(random).unwrap());
        for stage in ["convert-nn-to-loop", &schedule, BACK_END] {
            run_passes(&mut module, stage).unwrap_or_else(|error| panic!("seed {seed}, {stage}: {error}"));
            assert_close(&interpret(&module, &rows), &expected, &format!("seed {seed}, {stage}"));
        }
        if seed % 5 == 1 {
            assert_close(&emulate(&project(&module, &rows), Some(&rows), ""), &expected, &format!("seed {seed}, C++"));
        }
        module.ops[0].regions[0].ops.iter().any(|op| op.name == "aie1.feedback")
    });
    assert_eq!(feeds_back.unique().count(), 2, "states should both stay on a tile and cross between tiles");
}
