//! A rough schedule of one kernel, from a plan alone: when each transfer would happen if nothing ever stalled.
//! It only ranks plans. Every reported latency comes from the timing model.

use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::{Elem, Region};
use gaia_dialects::kernel::{Channel, PACKED_WORDS};
use gaia_dialects::sched::{Mode, Ranges};
use gaia_passes::plan::{Item, Layer, Piece, Plan, Stage, Task};
use itertools::Itertools;

use super::code::rolled_size;
use super::packed::{Dots, PackedCost};
use crate::device::HALF;

/// A float operation, and one whose result goes to the next one's accumulator.
const LATENCY: f32 = 7.0;
const RECURRENCE: f32 = 2.0;
/// An integer multiplication and the way out of its accumulator, and any other integer operation.
const INTEGER_PRODUCT: f32 = 9.0;
const INTEGER_LATENCY: f32 = 2.0;
/// How far ahead of the arithmetic a read is issued.
const LOOKAHEAD: f32 = 10.0;
/// The first load, and the call.
const ENTRY: f32 = 8.0;
const EXIT: f32 = 20.0;
const WINDOW: f32 = 24.0;
const SAMPLED_BLOCKS: usize = 3;
/// How many long chains of operations the registers let overlap.
const OVERLAP: f32 = 2.5;

/// The vector operations and the latency of a scalar region, on a full vector.
#[derive(Clone, Copy, Default)]
struct Cost {
    operations: f32,
    latency: f32,
    reciprocals: f32,
}

impl Cost {
    fn of(region: &Region) -> Self {
        let (mut cost, mut after_product) = (Self::default(), false);
        let is_number = |value| region.body().iter().any(|op| op.operands.is_empty() && op.results.contains(value));
        for op in region.body() {
            let (operations, latency, reciprocals) = match op.mnemonic() {
                "scalar" | "integer" => continue,
                "mul_shift" => (1.0, INTEGER_PRODUCT, 0.0),
                "to_float" => (2.0, INTEGER_LATENCY + LATENCY, 0.0),
                "to_integer" => (4.0, INTEGER_LATENCY + 3.0 * LATENCY, 0.0),
                "product" => (1.0, LATENCY, 0.0),
                "add" | "sub" if after_product => (0.0, 0.0, 0.0),
                _ if op.results.iter().any(|result| result.ty().elem() == Elem::I32) => (1.0, INTEGER_LATENCY, 0.0),
                "recip" => (0.0, 6.0, 1.0),
                "div" if is_number(&op.operands[1]) => (1.0, LATENCY, 0.0),
                "div" => (6.0, 36.0, 1.0),
                "exact_div" => (55.0, 150.0, if is_number(&op.operands[1]) { 0.0 } else { 1.0 }),
                "exact_sqrt" => (44.0, 170.0, 0.0),
                "less" => (2.0, 2.0 * LATENCY, 0.0),
                "exp" => (17.0, 84.0, 0.0),
                "bounded_exp" => (13.0, 70.0, 0.0),
                "sigmoid" => (15.0, 78.0, 1.0),
                "tanh" => (18.0, 85.0, 1.0),
                "log" => (26.0, 72.0, 0.0),
                _ => (1.0, LATENCY, 0.0),
            };
            after_product = matches!(op.mnemonic(), "mul" | "product");
            (cost.operations, cost.latency) = (cost.operations + operations, cost.latency + latency);
            cost.reciprocals += reciprocals;
        }
        cost
    }

    /// The cycles that some vectors keep the core busy, and those until the last is ready.
    fn on(self, vectors: f32, lanes: f32) -> (f32, f32) {
        let latency = self.latency + self.reciprocals * lanes;
        let overlapped = if latency > 3.0 * LATENCY { latency / OVERLAP } else { 0.0 };
        let busy = vectors * self.operations.max(self.reciprocals * lanes).max(overlapped);
        (busy, latency + busy * (1.0 - 1.0 / vectors))
    }
}

/// The costs of a layer's body and of its finish.
#[derive(Clone, Copy)]
pub struct LayerCost([Cost; 2]);

impl LayerCost {
    pub fn of(layer: &Layer) -> Self {
        let [mut body, mut finish] = [0, 1].map(|region| Cost::of(&layer.op.regions[region]));
        if layer.sum.is_none() && layer.inputs().iter().any(|x| is_packed(x.elem) && !x.is_constant()) {
            body.latency += INTEGER_PRODUCT;
        }
        // Out of an accumulator, and through one again to be packed.
        finish.latency += if layer.sum.is_some() { 3.0 } else { 0.0 };
        finish.latency += if is_packed(layer.elem) && finish.operations > 0.0 { LATENCY } else { 0.0 };
        Self([body, finish])
    }

    /// About the cycles of a row on its own: some vectors of results that take some steps, and then fold their lanes.
    pub fn row(self, vectors: usize, steps: usize, folds: bool) -> f64 {
        let ([body, finish], vectors, lanes) =
            (self.0, vectors as f32, if folds { 1.0 } else { crate::device::LANES as f32 });
        let fold = if folds { 4.0 * LATENCY } else { 0.0 };
        (body.on(vectors * steps as f32, lanes).1 + fold + finish.on(vectors, lanes).1).into()
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub time: f32,
    pub route: u32,
    pub words: u8,
    pub is_put: bool,
}

#[derive(Default)]
pub struct Sketch {
    pub transfers: Vec<Transfer>,
    pub busy: f32,
    /// The operations of its code at its shortest, or written out flat if the budget allows that.
    pub code: f32,
}

/// What the tasks of one piece cost.
#[derive(Clone, Copy, Default)]
struct PieceCost {
    /// The shuffles that gathering the operands adds to each step.
    shuffles: f32,
    loads: f32,
    chains: f32,
    lanes: Option<usize>,
    width: usize,
    /// The steps that combine the lanes of an accumulator, if they hold the reduction.
    folds: f32,
    /// If it multiplies packed samples, the dot products of each point.
    dots: Option<Dots>,
}

pub struct Sketcher<'a> {
    plan: &'a Plan<'a>,
    layers: &'a [LayerCost],
    pieces: Vec<PieceCost>,
    /// When each cell is ready in the kernel at hand.
    ready: Vec<f32>,
    /// Room for [`rolled_size`] to work in.
    addresses: Vec<i32>,
}

/// The clocks of the kernel at hand.
#[derive(Default)]
struct Clocks {
    vector_unit: f32,
    ports: f32,
    /// When the accumulators hold the last step's results.
    sums: f32,
    /// When the last task added the sums of other pieces, if it did.
    partials_wanted: Option<f32>,
}

impl<'a> Sketcher<'a> {
    pub fn new(plan: &'a Plan<'a>, layers: &'a [LayerCost], packed: &[Option<PackedCost>]) -> Self {
        let pieces = plan
            .work
            .pieces
            .iter()
            .zip(packed)
            .map(|(piece, packed)| piece_cost(plan, piece, packed.map(|cost| cost.dots)))
            .collect();
        let cells = plan.work.cells.len() * plan.graph.replicas;
        Self { plan, layers, pieces, ready: vec![0.0; cells], addresses: vec![0; cells] }
    }

    /// The accumulators of a box, and the steps that each takes.
    fn counts(&self, piece: usize, ranges: &Ranges) -> (f32, f32) {
        let parallel = self.plan.network.layers[self.plan.work.pieces[piece].layer].nest.parallel.len();
        let PieceCost { lanes, width, .. } = self.pieces[piece];
        let trips =
            |axis: usize| if lanes == Some(axis) { ranges[axis].len().div_ceil(width) } else { ranges[axis].len() };
        (
            (0..parallel).map(trips).product::<usize>() as f32,
            (parallel..ranges.len()).map(trips).product::<usize>() as f32,
        )
    }

    /// The operations in the code of an item.
    fn size(&self, item: &Item) -> f32 {
        let (number, task) = match *item {
            Item::Task { piece, task } => (piece, task),
            // Past whole halves of a vector, and in a window that may be out of step with them, words go one by one.
            Item::Get { route, cell, .. } => {
                return 2.0 + (self.plan.words_on(route, self.plan.cell(cell).lanes) % HALF) as f32;
            }
            Item::Put { ref lanes, .. } if self.plan.graph.windows => return 2.0 + lanes.len() as f32,
            Item::Put { route, ref lanes, .. } => return 2.0 + (self.plan.words_on(route, lanes.len()) % HALF) as f32,
            Item::Repack { route, ref runs } => {
                return 3.0 + Dots::repacking(self.plan, self.plan.repacked(route, runs)).cycles();
            }
            Item::Pad { .. } => return 2.0,
        };
        let piece = &self.plan.work.pieces[number];
        let ([body, finish], task, cost) = (self.layers[piece.layer].0, &piece.tasks[task], self.pieces[number]);
        let (accumulators, steps) = self.counts(number, &task.ranges);
        let each = |region: Cost| region.operations + region.reciprocals * 1.5 * cost.width as f32;
        match task.stage {
            Stage::Keys(_) => key_operations(task),
            Stage::Update { .. } if let Some(demand) = &piece.demand => demand.cost.code as f32,
            Stage::Update { .. } if let Some(dots) = cost.dots => dot_cycles(dots, task),
            Stage::Update { .. } => accumulators * steps * (each(body) + cost.shuffles).max(cost.loads / 2.0).max(1.0),
            Stage::Finish { .. } => accumulators * (each(finish) + cost.chains + cost.folds + 1.0),
        }
    }

    pub fn kernel(&mut self, kernel: usize) -> Sketch {
        let (plan, first_cell) = (self.plan, self.plan.first_cell(kernel) as usize);
        let items = &plan.programs[kernel];
        let sizes = items.iter().map(|item| self.size(item)).collect_vec();
        let flat: f32 = sizes.iter().sum();
        let excess = flat - plan.graph.unroll as f32;
        let (code, overhead) =
            if excess > 0.0 { rolled_size(plan, kernel, &sizes, &mut self.addresses) } else { (flat, 0.0) };
        // The share of the loops that stay rolled, since the budget unrolls the others.
        let rolled = (excess / (flat - code).max(1.0)).clamp(0.0, 1.0);
        let overhead = overhead * rolled;
        let mut sketch = Sketch { code, busy: 0.0, transfers: Vec::with_capacity(items.len()) };
        let mut clocks = Clocks { vector_unit: ENTRY, ..Clocks::default() };
        let (mut windows, mut since_task) = (Vec::new(), 0);
        // A gatherer is one pipelined loop, whose reads hide behind its writes.
        let gathers = plan.graph.gatherers > 0 && plan.pieces_in(kernel).next().is_none();
        for item in items {
            let (route, words, ready) = match *item {
                Item::Task { piece, task } => {
                    self.task(piece, &plan.work.pieces[piece].tasks[task], first_cell, rolled, &mut clocks);
                    if let Some(wanted) = clocks.partials_wanted.take() {
                        sink_reads(&mut sketch.transfers[since_task..], wanted, &mut clocks);
                    }
                    since_task = sketch.transfers.len();
                    continue;
                }
                Item::Get { route, cell, .. } => (route, plan.cell(cell).lanes, clocks.vector_unit - LOOKAHEAD),
                Item::Put { route, cell, ref lanes } => (route, lanes.len(), self.ready[cell as usize]),
                Item::Repack { route, ref runs } => {
                    let ready = plan.repacked(route, runs).map(|home| self.ready[home.0 as usize]).fold(0.0, f32::max);
                    let cycles = Dots::repacking(plan, plan.repacked(route, runs)).cycles();
                    clocks.vector_unit += cycles;
                    (route, PACKED_WORDS, clocks.vector_unit.max(ready + cycles) + INTEGER_PRODUCT)
                }
                Item::Pad { route, words } => (route, words, 0.0),
            };
            let (time, words) = (clocks.ports.max(ready), plan.words_on(route, words));
            let channel = plan.routes[route].channel;
            clocks.ports = time + if channel == Channel::Stream { words as f32 } else { 1.0 };
            match *item {
                Item::Get { cell, .. } if gathers => (clocks.ports, self.ready[cell as usize]) = (time, time),
                Item::Get { cell, .. } => self.ready[cell as usize] = clocks.ports + 1.0,
                _ => {}
            }
            if channel == Channel::Window && !windows.contains(&route) {
                windows.push(route);
            }
            let is_put = !matches!(item, Item::Get { .. });
            sketch.transfers.push(Transfer { time, route: route as u32, words: words as u8, is_put });
        }
        sketch.busy = clocks.ports.max(clocks.vector_unit) + EXIT + WINDOW * windows.len() as f32;
        let stretch = 1.0 + overhead / sketch.busy;
        sketch.transfers.iter_mut().for_each(|transfer| transfer.time *= stretch);
        sketch.busy += overhead;
        sketch
    }

    fn task(&mut self, number: usize, task: &Task, first_cell: usize, rolled: f32, clocks: &mut Clocks) {
        let (piece, cost) = (&self.plan.work.pieces[number], self.pieces[number]);
        let (layer, [body, finish]) = (&self.plan.network.layers[piece.layer], self.layers[piece.layer].0);
        let operands = task.needs.iter().map(|&cell| self.ready[cell as usize + first_cell]).fold(0.0, f32::max);
        let (accumulators, steps) = self.counts(number, &task.ranges);
        let lanes = cost.lanes.map_or(1, |axis| task.ranges[axis].len().min(cost.width)) as f32;
        match &task.stage {
            Stage::Keys(_) => clocks.vector_unit = clocks.vector_unit.max(operands) + key_operations(task),
            Stage::Update { .. } if let Some(demand) = &piece.demand => {
                clocks.vector_unit = clocks.vector_unit.max(operands) + demand.cost.cycles as f32;
                clocks.sums = clocks.vector_unit;
            }
            &Stage::Update { spills, .. } => {
                let (busy, latency) = body.on(accumulators * steps, lanes);
                let recurrence =
                    if layer.start().is_some() && layer.sum.is_none() { RECURRENCE * steps / cost.chains } else { 0.0 };
                let issue = (busy + accumulators * steps * cost.shuffles)
                    .max(accumulators * steps * cost.loads / 2.0)
                    .max(recurrence);
                let (issue, latency) = cost.dots.map_or((issue, latency), |dots| (dot_cycles(dots, task), 0.0));
                let start = clocks.vector_unit.max(operands);
                let spill = if spills { accumulators * (cost.chains - 1.0) + 2.0 } else { 0.0 };
                (clocks.vector_unit, clocks.sums) = (start + issue + spill, start + latency.max(issue + LATENCY - 1.0));
            }
            Stage::Finish { partials, defines } => {
                let across = cost.lanes.is_some_and(|axis| !layer.nest.is_parallel(axis));

                let joins = cost.chains - 1.0 + cost.folds;
                let vectors = if across { defines.len() as f32 } else { accumulators };
                let own = clocks.sums + joins * LATENCY + accumulators * cost.folds;
                let mut ready = own.max(operands);
                let partials: usize = partials.iter().map(|cells| cells.len()).sum();
                if partials > 0 {
                    ready = (own + RECURRENCE).max(operands + LATENCY);
                    clocks.partials_wanted = Some(ready - LATENCY - partials as f32);
                }
                let finish = if piece.ends { finish } else { Cost::default() };
                let (busy, latency) = finish.on(vectors, if across { accumulators } else { lanes });
                ready += latency + 1.0;
                clocks.vector_unit += busy + accumulators * joins + partials as f32;
                // In a loop, a sum keeps its register until it is finished, and long chains do not overlap.
                if layer.start().is_some() || latency > 2.0 * LATENCY {
                    let waits =
                        if joins * LATENCY + latency > 2.0 * LATENCY { ready } else { clocks.vector_unit + LATENCY };
                    clocks.vector_unit += rolled * (waits - clocks.vector_unit).max(0.0);
                }
                defines.clone().for_each(|cell| self.ready[cell as usize + first_cell] = ready);
            }
        }
    }
}

/// Reads of other pieces' sums issue just before their use, so a wait for one does not hold up the piece's own work.
fn sink_reads(transfers: &mut [Transfer], wanted: f32, clocks: &mut Clocks) {
    let reads = transfers.iter().rev().take_while(|transfer| !transfer.is_put).count();
    let first = transfers.len() - reads;
    let Some(last) = transfers[first..].last().map(|last| last.time) else { return };
    let delay = (wanted + reads as f32 - 1.0 - last).max(0.0);
    transfers[first..].iter_mut().for_each(|transfer| transfer.time += delay);
    clocks.ports += delay;
}

/// A forest's vector of keys takes five operations and a store, after its lanes have been gathered.
fn key_operations(task: &Task) -> f32 {
    5.0 + task.needs.len().min(crate::device::LANES) as f32
}

fn dot_cycles(each_point: Dots, task: &Task) -> f32 {
    (each_point.cycles() * task.ranges.iter().map(|range| range.len()).product::<usize>() as f32).max(1.0)
}

fn piece_cost(plan: &Plan, piece: &Piece, dots: Option<Dots>) -> PieceCost {
    let (layer, schedule, ranges) =
        (&plan.network.layers[piece.layer], &plan.schedules[piece.layer], &piece.tasks[0].ranges);
    let mut cost = PieceCost {
        chains: schedule.chains as f32,
        lanes: schedule.lane_axis(),
        width: 1,
        dots,
        ..PieceCost::default()
    };
    let Some(axis) = cost.lanes else { return cost };
    cost.width = schedule.width().min(ranges[axis].len());
    cost.folds = if layer.nest.is_parallel(axis) { 0.0 } else { (cost.width as f32).log2().ceil() };
    for operand in layer.inputs().iter().filter(|operand| operand.varies_along(axis) && dots.is_none()) {
        let unrolled = schedule.level(Mode::Unrolled).iter().filter(|level| !operand.varies_along(level.axis));
        let uses = unrolled.map(|level| ranges[level.axis].len()).product::<usize>() as f32;
        if operand.is_constant() {
            cost.loads += 1.0 / uses;
            continue;
        }
        // Vectors differ in how they straddle cells, so a few are sampled: the first and last of some blocks.
        let blocks = piece.tasks.iter().filter(|task| matches!(task.stage, Stage::Update { .. })).take(SAMPLED_BLOCKS);
        let cells = blocks.cartesian_product([false, true]).map(|(task, last)| {
            let point = |range: &std::ops::Range<usize>| {
                if last { range.end - 1..range.end } else { range.start..range.start + 1 }
            };
            let mut vector = task.ranges.iter().map(point).collect_vec();
            vector[axis] = task.ranges[axis].start..task.ranges[axis].end.min(task.ranges[axis].start + cost.width);
            let elements = operand.position.over(&vector).filter_map(|position| operand.data.element(position));
            let homes = elements.map(|element| plan.work.homes[element as usize]);
            match is_packed(operand.elem) {
                true => Dots::gathering(homes, operand.elem).count,
                false => homes.map(|home| home.0).dedup().count() as f32,
            }
        });
        let cells = cells.collect_vec();
        let mean = |of: fn(f32) -> f32| cells.iter().copied().map(of).sum::<f32>() / cells.len() as f32 / uses;
        if is_packed(operand.elem) {
            (cost.shuffles, cost.loads) = (cost.shuffles + mean(|dots| dots), cost.loads + mean(|dots| 3.0 * dots));
            continue;
        }
        // A multiply picks from two vectors by itself, though they must first be brought side by side.
        cost.shuffles += mean(|cells| if cells > 2.0 { cells - 1.0 } else { (cells - 1.0).max(0.0) / 4.0 });
        cost.loads += mean(|cells| cells);
    }
    cost
}
