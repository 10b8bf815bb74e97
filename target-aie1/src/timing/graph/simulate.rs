//! Runs a network. An access happens at the latest of the times that it waits for, so only accesses cost work.

use gaia_dialects::ir::Code;
use gaia_dialects::{Error, Result, error};
use itertools::Itertools;

use super::network::{Network, Route, Terminal};
use super::tape::Action;

#[derive(Clone, Copy, Default)]
struct Progress {
    clock: f64,
    step: usize,
    iterations: usize,
    /// The step before which it stops, if it is an input that sends only some events.
    pause: Option<usize>,
}

#[derive(Clone, Default)]
struct WireState {
    /// When each token left the writer.
    sent: Vec<f64>,
    /// When every reader had room for each token, so far as is known yet.
    room: Vec<f64>,
}

#[derive(Clone)]
struct TapState {
    route: Route,
    /// In tokens; none if unbounded.
    capacity: Option<usize>,
    taken: usize,
    /// When each token was taken, if that is recorded.
    times: Option<Vec<f64>>,
}

pub struct Simulation<'n> {
    network: &'n Network,
    actors: Vec<Progress>,
    wires: Vec<WireState>,
    taps: Vec<TapState>,
    /// When the first input word enters: late enough for every kernel to be waiting.
    pub start: f64,
    /// The steps run so far.
    pub work: usize,
    /// When each event comes, after the start. Without it, all are there from the start.
    arrivals: Option<&'n dyn Fn(usize) -> f64>,
    /// Whether an input has had to wait for room.
    pub has_pushed_back: bool,
}

impl<'n> Simulation<'n> {
    /// With a route for each tap.
    pub fn new(network: &'n Network, routes: &[Route]) -> Self {
        let tap = |(tap, &route): (&super::network::Tap, &Route)| TapState {
            route,
            capacity: Some(route.words >> network.wires[tap.wire].shift),
            taken: 0,
            times: None,
        };
        let mut taps: Vec<_> = network.taps.iter().zip(routes).map(tap).collect();
        network.outputs.iter().for_each(|output| taps[output.port].times = Some(Vec::new()));
        let (start, mut actors) = (network.own_bound().0, vec![Progress::default(); network.actors.len()]);
        network.inputs.iter().for_each(|input| actors[input.actor].clock = start);
        let wires = vec![WireState::default(); network.wires.len()];
        Self { network, actors, wires, taps, start, work: 0, arrivals: None, has_pushed_back: false }
    }

    /// Sends no event before its time, and records how much is used of the inputs' FIFOs.
    pub fn paced(mut self, arrivals: &'n dyn Fn(usize) -> f64) -> Self {
        self.network.input_taps().for_each(|tap| self.taps[tap].times = Some(Vec::new()));
        Self { arrivals: Some(arrivals), ..self }
    }

    /// Lifts the bound on each stream's FIFO, and records how much of it is used.
    pub fn unbounded(mut self) -> Self {
        for (state, _) in self.taps.iter_mut().zip(&self.network.taps).filter(|(_, tap)| tap.reader.is_some()) {
            (state.capacity, state.times) = (None, Some(Vec::new()));
        }
        self
    }

    /// Gives a tap more room in the middle of a run. The times that follow mean nothing.
    pub fn widen(&mut self, tap: usize, route: Route) {
        self.taps[tap].capacity = Some(route.words >> self.network.wires[self.network.taps[tap].wire].shift);
    }

    /// Runs each actor to the end of so many iterations, or names the deadlock.
    pub fn run(&mut self, iterations: usize) -> Result<()> {
        if self.advance(iterations) { Ok(()) } else { Err(self.deadlock(iterations)) }
    }

    /// Whether every actor reaches the end of so many iterations.
    pub fn advance(&mut self, iterations: usize) -> bool {
        self.advance_watched(iterations, |_, _, _, _| {})
    }

    /// As [`Self::advance`], and tells `watch` of each step: its actor, its action, when it was due and when it was done.
    pub fn advance_watched(&mut self, iterations: usize, mut watch: impl FnMut(usize, Action, f64, f64)) -> bool {
        let network = self.network;
        let mut pending: std::collections::VecDeque<_> = (0..network.actors.len()).collect();
        let mut is_pending = vec![true; network.actors.len()];
        // For each actor, those that have stopped to wait for it.
        let mut waiting = vec![Vec::new(); network.actors.len()];
        while let Some(actor) = pending.pop_front() {
            is_pending[actor] = false;
            let work = self.work;
            if let Some(awaited) = self.resume(actor, iterations, &mut watch) {
                waiting[awaited].push(actor);
            }
            if self.work > work {
                pending
                    .extend(waiting[actor].drain(..).filter(|&woken| !std::mem::replace(&mut is_pending[woken], true)));
            }
        }
        self.actors.iter().all(|actor| actor.iterations >= iterations)
    }

    /// Sends the events of an iteration one at a time, and refuses a graph in which a result waits for a later one.
    pub fn check_lone_events(mut self) -> Result<()> {
        let network = self.network;
        for events in 1..network.events {
            for input in &network.inputs {
                self.actors[input.actor].pause = Some(network.event_steps(input) * input.turn.share(events));
            }
            self.advance(1);
            let taken =
                |output: &Terminal| self.taps[output.port].taken << network.wires[network.taps[output.port].wire].shift;
            if let Some(output) =
                network.outputs.iter().find(|output| taken(output) < output.turn.share(events) * output.event_words)
            {
                let next = |&actor: &usize| {
                    let wait = self.wait_of(actor).filter(|_| self.actors[actor].pause.is_none());
                    wait.map(|(tap, reads)| self.other_end(tap, reads))
                };
                let chain = std::iter::successors(Some(output.actor), next).take(network.actors.len());
                let chain = chain.map(|actor| &network.actors[actor].label).join(" waits for ");
                let error = error!("the result of event {events} of an iteration waits for a later event: {chain}");
                return Err(error.code(Code::ResourceFit).help("put a fence between the events, and use no window"));
            }
        }
        Ok(())
    }

    /// Runs one actor as far as it can go, and says which other it then waits for.
    fn resume(
        &mut self,
        index: usize,
        iterations: usize,
        watch: &mut impl FnMut(usize, Action, f64, f64),
    ) -> Option<usize> {
        let (network, mut progress) = (self.network, self.actors[index]);
        let actor = &network.actors[index];
        let paced = self.arrivals.and_then(|when| Some((when, network.inputs.iter().find(|it| it.actor == index)?)));
        let awaited = 'run: loop {
            if progress.iterations >= iterations {
                break None;
            }
            for step in &actor.tape.steps[progress.step..progress.pause.unwrap_or(actor.tape.steps.len())] {
                let (port, words, mut due) =
                    (actor.ports[step.port as usize], usize::from(step.words), progress.clock + step.gap);
                if let Some((arrival, input)) = paced {
                    let own =
                        (progress.iterations * actor.tape.steps.len() + progress.step) / network.event_steps(input);
                    due = later(due, self.start + arrival(input.turn.event(own)));
                }
                let done = if step.action.reads() {
                    self.read(port, step.action, words, due)
                } else {
                    self.write(port, step.action, words, due)
                };
                match done {
                    Ok(time) => progress.clock = time,
                    Err(awaited) => break 'run Some(awaited),
                }
                self.has_pushed_back |= paced.is_some() && progress.clock > due;
                watch(index, step.action, due, progress.clock);
                progress.step += 1;
                self.work += 1;
            }
            if progress.pause.is_some() {
                break None;
            }
            progress.clock += actor.tape.rest;
            (progress.step, progress.iterations) = (0, progress.iterations + 1);
        };
        self.actors[index] = progress;
        awaited
    }

    /// The time of a read, or the actor that must run first.
    fn read(&mut self, tap: usize, action: Action, words: usize, mut time: f64) -> Result<f64, usize> {
        let (wire, state) = (self.network.taps[tap].wire, &mut self.taps[tap]);
        let (WireState { sent, room }, wire) = (&mut self.wires[wire], &self.network.wires[wire]);
        let end = state.taken + (words >> wire.shift);
        if action != Action::Free {
            time = later(time, sent.get(end - 1).ok_or(wire.writer)? + state.route.latency);
        }
        if action.completes() {
            if let Some(capacity) = state.capacity {
                if room.len() < end + capacity {
                    room.resize(2 * (end + capacity), 0.0);
                }
                let freed = time - state.route.unbuffered;
                room[state.taken + capacity..end + capacity].iter_mut().for_each(|room| *room = later(*room, freed));
            }
            state.times.iter_mut().for_each(|times| times.resize(end, time));
            state.taken = end;
        }
        Ok(time)
    }

    /// The time of a write, or the actor that must run first.
    fn write(&mut self, index: usize, action: Action, words: usize, mut time: f64) -> Result<f64, usize> {
        let wire = &self.network.wires[index];
        let tokens = words >> wire.shift;
        if action != Action::Send {
            if let Some(full) = self.full_taps(index, tokens).next() {
                return Err(self.network.taps[full].actor);
            }
            let WireState { sent, room } = &self.wires[index];
            time = later(time, room.get(sent.len() + tokens - 1).copied().unwrap_or(0.0));
        }
        if action.completes() {
            self.wires[index].sent.extend((0..tokens).map(|token| time + wire.fill + token as f64));
        }
        Ok(time)
    }

    fn full_taps(&self, wire: usize, tokens: usize) -> impl Iterator<Item = usize> {
        let end = self.wires[wire].sent.len() + tokens;
        let is_full =
            move |&tap: &usize| self.taps[tap].capacity.is_some_and(|capacity| self.taps[tap].taken + capacity < end);
        self.network.wires[wire].taps.iter().copied().filter(is_full)
    }

    /// The tap that a stopped actor waits on, and whether that is to read it.
    fn wait_of(&self, actor: usize) -> Option<(usize, bool)> {
        let step = self.network.actors[actor].tape.steps.get(self.actors[actor].step)?;
        let port = self.network.actors[actor].ports[step.port as usize];
        if step.action.reads() {
            return Some((port, true));
        }
        self.full_taps(port, usize::from(step.words) >> self.network.wires[port].shift).next().map(|tap| (tap, false))
    }

    /// A ring of actors of which each waits for the next: each with its tap, and whether it waits to read.
    pub fn wait_cycle(&self, iterations: usize) -> Vec<(usize, usize, bool)> {
        let mut path: Vec<(usize, usize, bool)> = Vec::new();
        let mut next = self.actors.iter().position(|actor| actor.iterations < iterations);
        while let Some((actor, (tap, reads))) = next.and_then(|actor| Some((actor, self.wait_of(actor)?))) {
            if let Some(first) = path.iter().position(|&(seen, ..)| seen == actor) {
                return path.split_off(first);
            }
            path.push((actor, tap, reads));
            next = Some(self.other_end(tap, reads));
        }
        path
    }

    fn other_end(&self, tap: usize, reads: bool) -> usize {
        let tap = &self.network.taps[tap];
        if reads { self.network.wires[tap.wire].writer } else { tap.actor }
    }

    pub fn deadlock(&self, iterations: usize) -> Error {
        let label = |actor: usize| &self.network.actors[actor].label;
        let waits = self.wait_cycle(iterations).into_iter().map(|(actor, tap, reads)| {
            let what = if reads { "read from" } else { "write to" };
            format!("{} waits to {what} {}", label(actor), label(self.other_end(tap, reads)))
        });
        let error = error!("the graph deadlocks: {}", waits.format("; ")).code(Code::ResourceFit);
        error.help("deepen the FIFO of a write that waits, or read the inputs in the order in which they are written")
    }

    /// From the first input word until word `word` of every output's event `event` has left.
    fn output_time(&self, event: usize, word: impl Fn(&Terminal) -> usize) -> f64 {
        let time = |output: &Terminal| {
            let shift = self.network.wires[self.network.taps[output.port].wire].shift;
            let word = output.turn.own(event)? * output.event_words + word(output);
            let token = self.taps[output.port].times.as_ref()?.get(word >> shift)?;
            Some(token + (word % (1 << shift)) as f64 * self.network.plio_pace - self.start)
        };
        self.network.outputs.iter().filter_map(time).fold(0.0, later)
    }

    /// From the first input word to the last output word of an event that has been run.
    pub fn event_end(&self, event: usize) -> f64 {
        self.output_time(event, |output| output.event_words - 1)
    }

    /// From the moment that every input has begun an event to its first output word.
    pub fn first_word_latency(&self, event: usize) -> f64 {
        let entered = self.network.inputs.iter().filter_map(|input| {
            let wire = &self.network.wires[input.port];
            Some(
                self.wires[input.port].sent.get((input.turn.own(event)? * input.event_words) >> wire.shift)?
                    - wire.fill
                    - self.start,
            )
        });
        self.output_time(event, |_| 0) - entered.fold(0.0, later)
    }

    /// When an actor ended its last whole iteration.
    pub fn clock(&self, actor: usize) -> f64 {
        self.actors[actor].clock
    }

    /// Between iterations: every time that can still hold something back.
    pub fn state(&self) -> Vec<f64> {
        let mut state: Vec<_> = self.actors.iter().map(|actor| actor.clock).collect();
        for (wire, WireState { sent, room }) in self.network.wires.iter().zip(&self.wires) {
            let ahead = wire.taps.iter().filter_map(|&tap| self.taps[tap].capacity).max().unwrap_or(0);
            let clock = self.actors[wire.writer].clock;
            state.extend(
                (sent.len()..sent.len() + ahead).map(|token| later(clock, room.get(token).copied().unwrap_or(0.0))),
            );
        }
        state
    }

    /// The room in words that a recorded tap needs for no write to wait, even one that is `early` by some cycles.
    pub fn room_used(&self, index: usize, early: f64) -> usize {
        let (wire, tap) = (&self.network.wires[self.network.taps[index].wire], &self.taps[index]);
        let (times, mut freed, mut most) = (tap.times.as_deref().unwrap_or_default(), 0, 0);
        for (token, sent) in self.wires[self.network.taps[index].wire].sent.iter().enumerate() {
            while times.get(freed).is_some_and(|taken| taken - tap.route.unbuffered <= sent - wire.fill - early) {
                freed += 1;
            }
            most = most.max((token + 1).saturating_sub(freed));
        }
        most << wire.shift
    }
}

/// `f64::max`, without its care for NaN.
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
