//! Cuts each piece of a nest into tasks, and finds the cells that each task makes and waits for.

use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::AffineExpr;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::kernel::PACKED_WORDS;
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{ABSENT, Cell, CellId, MAX_TASKS, Piece, Stage, Task, Work, accumulators, vectors_of, vectors_per_cell};
use crate::forest::{Block, Demand};
use crate::plan::joins::joined_pieces;
use crate::plan::network::visible;
use crate::plan::{Element, Layer, Masks, Network, Node, Operand, Sum};

/// Numbers a layer's results with their axes in the order of its loops.
fn rank(layer: &Layer, schedule: &Schedule) -> AffineExpr {
    let extents = &layer.nest.parallel;
    let looped = schedule.level(Mode::Sequential).iter().map(|level| level.axis).filter(|&axis| axis < extents.len());
    let (looped, mut order) = (looped.unique().collect_vec(), (0..extents.len()).collect_vec());
    looped.iter().sorted().zip(&looped).for_each(|(&place, &axis)| order[place] = axis);
    let (mut rank, mut stride) = (AffineExpr::constant(extents.len(), layer.first.into()), 1);
    for &axis in order.iter().rev() {
        (rank.coefficients[axis], stride) = (stride, stride * extents[axis] as i64);
    }
    rank
}

impl Work {
    pub(super) fn add_layer(
        &mut self,
        network: &Network,
        (index, schedule): (usize, &Schedule),
        boxes: &[(usize, Ranges)],
        masks: &Masks,
        branches: bool,
    ) -> Result<()> {
        let layer = &network.layers[index];
        let (parallel, tensor) = (layer.nest.parallel.len(), network.inputs.len() + 2 * layer.buffer);
        let folds = schedule.lane_axis().is_none_or(|axis| axis < parallel) || layer.sum.is_none_or(Sum::folds);
        ensure!(folds, "a sum this large cannot have its steps in lanes");
        let widest = schedule.lane_axis().map_or(1, |axis| schedule.width().min(layer.nest.extents()[axis]));
        ensure!(widest <= self.core.lanes, "a vector has {} lanes, not {widest}", self.core.lanes);
        // Pieces with the same results add them up, unless they are copies.
        let sum_of = |(kernel, ranges): &(usize, Ranges)| {
            (ranges[..parallel].to_vec(), schedule.is_recomputed().then_some(*kernel))
        };
        let counts = boxes.iter().map(sum_of).counts();
        // For each box of results, the first cell of each piece so far.
        let mut sums = FxHashMap::<_, Vec<CellId>>::default();
        for own @ &(kernel, ref ranges) in boxes {
            let (earlier, count) = (sums.entry(sum_of(own)).or_default(), counts[&sum_of(own)]);
            let partials = joined_pieces(earlier.len(), count, branches).map(|piece| piece.map(|piece| earlier[piece]));
            let (starts, ends, ranges) = (earlier.is_empty(), earlier.len() + 1 == count, ranges.clone());
            let demand = layer.demand(schedule, &ranges)?;
            let mut piece = Piece { demand, layer: index, kernel, ranges, starts, ends, tasks: Vec::new() };
            earlier.push(self.cells.len() as CellId);
            self.add_tasks(&mut piece, tensor + usize::from(!ends), layer, schedule, masks, partials)?;
            self.kernels = self.kernels.max(kernel + 1);
            self.pieces.extend((!piece.tasks.is_empty()).then_some(piece));
        }
        Ok(())
    }

    pub(super) fn add_tasks(
        &mut self,
        piece: &mut Piece,
        tensor: usize,
        layer: &Layer,
        schedule: &Schedule,
        masks: &Masks,
        mut next_partials: [Option<CellId>; 2],
    ) -> Result<()> {
        let parallel = layer.nest.parallel.len();
        let loops = schedule.level(Mode::Sequential);
        let depth = loops.iter().position(|level| level.mode != Mode::Sequential).map_or(0, |at| at + 1);
        let (mut opens, rank) = (true, rank(layer, schedule));
        for round in tiles(&loops[..depth], piece.ranges.clone()) {
            let mut blocks =
                visible(tiles(&loops[depth..], round), (piece.layer, piece.ranges.clone()), layer, masks).peekable();
            while let Some((ranges, [first, last])) = blocks.next() {
                self.tasks += 1;
                ensure!(self.tasks <= MAX_TASKS, "the schedule has more than {MAX_TASKS} blocks of work");
                let stays = !last && blocks.peek().is_some_and(|next| next.0[..parallel] == ranges[..parallel]);
                piece.tasks.extend(
                    piece.demand.iter().flat_map(|demand| self.key_tasks(piece.kernel, layer, demand, &ranges)),
                );
                let stage = Stage::Update { first, opens, spills: !last && !stays };
                let in_round = depth > 0 && blocks.peek().is_some();
                let task = |stage, holds: bool| {
                    let ends_round = depth > 0 && !in_round && !holds;
                    Task {
                        ranges: ranges.clone(),
                        stage,
                        needs: Vec::new(),
                        pattern: 0,
                        gate: Vec::new(),
                        holds: holds || in_round,
                        ends_round,
                    }
                };
                piece.tasks.push(task(stage, last || stays));
                opens = !stays;
                if !last {
                    continue;
                }
                let defined = self.cells.len() as CellId;
                let unfinished = self.add_results(piece, (tensor, &rank), layer, schedule, &ranges);
                let defines = defined..self.cells.len() as CellId;
                let partials = next_partials.map(|next| next.map_or(0..0, |next| next..next + unfinished as CellId));
                next_partials = next_partials.map(|next| Some(next? + unfinished as CellId));
                piece.tasks.push(task(Stage::Finish { partials, defines }, false));
            }
        }
        Ok(())
    }

    /// Adds the cells of a finished block. Gives how many its unfinished sums take.
    fn add_results(
        &mut self,
        piece: &Piece,
        (tensor, rank): (usize, &AffineExpr),
        layer: &Layer,
        schedule: &Schedule,
        ranges: &Ranges,
    ) -> usize {
        let (position, origin) = (layer.nest.result_position(), Node::Kernel(piece.kernel));
        let (parts, accumulators) = (layer.sum.map_or(1, Sum::parts), accumulators(layer, schedule, ranges));
        let vectors = vectors_of(layer, schedule, &accumulators, self.core.lanes);
        let (count, per_cell) = (vectors.len(), vectors_per_cell(layer.elem));
        for (index, boxes) in vectors.enumerate() {
            let (mut lanes, first_lane) = (0, (index % per_cell * GROUP_LANES) as u8);
            let cell = self.cells.len() as CellId - CellId::from(first_lane > 0 && piece.ends);
            for at in boxes.iter().flat_map(|ranges| position.over(ranges)) {
                let (element, home) = (layer.first + at as Element, (cell, first_lane + lanes as u8));
                if schedule.is_recomputed() {
                    self.copies.insert((piece.kernel as u32, element), home);
                } else if piece.ends {
                    self.homes[element as usize] = home;
                }
                lanes += 1;
            }
            let (lanes, cells) = match piece.ends {
                true if is_packed(layer.elem) => (PACKED_WORDS, usize::from(first_lane == 0)),
                true => (lanes, 1),
                false => (lanes, parts),
            };
            let rank = rank.over(&boxes[0]).next().unwrap_or(0) as Element;
            self.cells.extend(std::iter::repeat_n(Cell { lanes, origin, tensor, rank }, cells));
        }
        count * parts
    }

    /// This waits until every nest has its cells, since a recurrence reads those of later nests.
    pub(super) fn add_needs(&mut self, piece: &mut Piece, layer: &Layer, masks: &Masks) {
        let mut runs = Vec::new();
        for task in &mut piece.tasks {
            match &task.stage {
                Stage::Keys(_) => {}
                Stage::Update { first, .. } => {
                    let start = layer.start().filter(|_| *first && piece.starts);
                    let inputs = layer.inputs().iter().filter(|_| piece.demand.is_none());
                    (task.needs, task.pattern) =
                        self.reads(piece.kernel, inputs.chain(start), &task.ranges, masks, &mut runs);
                }
                Stage::Finish { partials, .. } => {
                    let extras = layer.extras().iter().filter(|_| piece.ends);
                    (task.needs, task.pattern) = self.reads(piece.kernel, extras, &task.ranges, masks, &mut runs);
                    task.needs.extend(partials.iter().cloned().flatten());
                }
            }
        }
    }

    /// Each runs as soon as its features are there.
    fn key_tasks(&self, kernel: usize, layer: &Layer, demand: &Demand, ranges: &Ranges) -> Vec<Task> {
        let (x, row) = (&layer.inputs()[0], layer.row_start(ranges));
        let task = |(number, block): (usize, &Block)| {
            let awaited = demand.awaited.iter().filter(|_| number == 0).cloned().flatten();
            let elements = block.features.iter().copied().chain(awaited).filter_map(|at| x.data.element(row + at));
            let needs = elements.map(|element| self.home(kernel, element).0).dedup().sorted().dedup().collect();
            Task {
                ranges: ranges.clone(),
                stage: Stage::Keys(number),
                needs,
                pattern: 0,
                gate: Vec::new(),
                holds: false,
                ends_round: false,
            }
        };
        demand.blocks.iter().enumerate().map(task).collect()
    }

    /// The cells that hold what a box reads, in order, and its pattern. `runs` is room to work in.
    fn reads<'a>(
        &mut self,
        kernel: usize,
        operands: impl Iterator<Item = &'a Operand>,
        ranges: &Ranges,
        masks: &Masks,
        runs: &mut Vec<(CellId, u8, u8)>,
    ) -> (Vec<CellId>, u32) {
        runs.clear();
        for operand in operands.filter(|operand| !operand.is_constant()) {
            for element in operand.positions(ranges).map(|position| operand.data.element(position)) {
                let (cell, lane) = match element.map(|element| (element, self.home(kernel, element))) {
                    // A mask leaves a zero or minus infinity, which their highest bits tell apart.
                    Some((element, (ABSENT, _))) => {
                        (ABSENT, masks.value(element).map_or(0, |value| 1 + (value.to_bits() >> 30) as u8))
                    }
                    Some((_, home)) => home,
                    None => (ABSENT, 0),
                };
                match runs.last_mut() {
                    Some(run) if run.0 == cell && run.1 + run.2 == lane => run.2 += 1,
                    _ => runs.push((cell, lane, 1)),
                }
            }
        }
        let mut cells = runs.iter().map(|run| run.0).dedup().collect_vec();
        cells.sort_unstable();
        cells.dedup();
        cells.pop_if(|cell| *cell == ABSENT);
        runs.iter_mut().for_each(|run| run.0 = cells.partition_point(|&cell| cell < run.0) as u32);
        let pattern = self.patterns.get_index_of(runs).unwrap_or_else(|| self.patterns.insert_full(runs.clone()).0);
        (cells, pattern as u32)
    }

    /// Tasks that hold the kernel may wait for other kernels, but not for this one: nothing else can run here then.
    /// A round waits for all its operands first.
    pub(super) fn gate(&self, piece: &mut Piece, layer: &Layer, schedule: &Schedule) -> Result<()> {
        let rounds = schedule.loops.iter().any(|level| level.mode.is_round());
        for unit in piece.tasks.split_inclusive_mut(|task| !task.holds) {
            let mut gate = Vec::new();
            for task in &*unit {
                let partials = if let Stage::Finish { partials, .. } = &task.stage { &partials[..] } else { &[] };
                for &cell in task.needs.iter().filter(|cell| !partials.iter().any(|sums| sums.contains(cell))) {
                    match self.cells[cell as usize].origin {
                        Node::Kernel(source) if source > piece.kernel && !layer.recurrent && !layer.reads_state => {
                            let error = error!("kernel {} reads a result of kernel {source}", piece.kernel);
                            return Err(error.help("number the kernels so that data flows to higher numbers"));
                        }
                        origin if rounds || origin == Node::Kernel(piece.kernel) => gate.push(cell),
                        _ => {}
                    }
                }
            }
            gate.sort_unstable();
            gate.dedup();
            unit[0].gate = gate;
        }
        Ok(())
    }
}
