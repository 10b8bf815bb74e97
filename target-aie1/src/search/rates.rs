//! How fast a layer's blocks run, and what they take of a tile. A few of them go through the timing model in each form
//! that the strategies have, and a piece of any size is priced from those.

use gaia_dialects::Result;
use gaia_dialects::kernel::Taps;
use gaia_dialects::loops::Nest;
use gaia_dialects::sched::{GraphSchedule, Schedule, forest};
use gaia_passes::plan::Plan;
use itertools::Itertools;

use super::price::RESERVED_BYTES;
use super::problem::Problem;
use crate::device::{CORE, WORD_BYTES};
use crate::strategy::{Blocking, Kind, Shape, Split, Strategy};
use crate::timing::machine::{LOOP_SETUP, WRAPPER_BYTES};

/// A sample has about this many vector operations, in at least two blocks of results and at most so many.
const SAMPLE_OPERATIONS: usize = 600;
const SAMPLE_BLOCKS: usize = 12;
/// A layer's likely share of its kernel's budget for unrolling.
const SAMPLE_UNROLL: usize = 64;
/// The trees on which the strategies for a forest are compared.
const SAMPLE_TREES: usize = 16;
/// Of the cycles that a block of results loses, at most so many are taken to be the same for any number of terms.
const MOST_OVERHEAD: f64 = 24.0;
/// A choice of lanes gets only one sample if that is this much slower than the best, and none if it must be.
const SLOW_LANES_RATIO: f64 = 2.0;
/// Below this effort, each choice of lanes gets only its first and its shortest block sampled.
const FULL_SAMPLING_EFFORT: f64 = 0.2;

/// The loops of a piece under a blocking.
pub struct Loops {
    /// Outermost first, without those that make one trip.
    pub order: Vec<usize>,
    pub trips: Vec<usize>,
    pub block: Vec<usize>,
    /// The blocks of results, the accumulators of each, and the steps that each of those takes.
    pub blocks: usize,
    pub accumulators: usize,
    pub steps: usize,
    /// Whether sums wait in memory between their steps.
    pub spills: bool,
}

impl Loops {
    pub fn of(blocking: &Blocking, piece: &Shape) -> Self {
        let (block, mut order) = (blocking.block(piece), blocking.order(piece));
        let trips = piece.extents.iter().zip(&block).map(|(extent, &size)| extent.div_ceil(size)).collect_vec();
        order.retain(|&axis| trips[axis] > 1);
        let vectors =
            |axis: usize| piece.extents[axis].div_ceil(if blocking.lanes == Some(axis) { piece.width } else { 1 });
        Self {
            blocks: trips[..piece.parallel].iter().product(),
            accumulators: blocking.accumulators.map_or(1, |(_, count)| count) * (1 + usize::from(blocking.is_wide)),
            steps: piece.reduction_axes().map(vectors).product(),
            spills: !order.is_sorted_by_key(|&axis| axis >= piece.parallel),
            order,
            trips,
            block,
        }
    }
}

/// What the code of a block depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Form {
    /// The axis in lanes, or the strategy of a forest.
    family: (Option<usize>, Option<&'static Strategy>),
    accumulators: Option<(usize, usize)>,
    is_wide: bool,
    steps: usize,
    /// The axis of the reduction whose loop is outermost, and the one that has none.
    reduction: [Option<usize>; 2],
    spills: bool,
}

impl Form {
    fn of(strategy: &'static Strategy, blocking: &Blocking, loops: &Loops, piece: &Shape) -> Self {
        Self {
            family: (blocking.lanes, (piece.kind == Kind::Forest).then_some(strategy)),
            accumulators: blocking.accumulators,
            is_wide: blocking.is_wide,
            steps: loops.block[piece.parallel..].iter().product(),
            reduction: [blocking.first_reduction, blocking.whole],
            spills: loops.spills,
        }
    }

    fn distance(&self, other: &Self) -> f64 {
        let ([a, b], ratio) = ([self, other], |a: usize, b: usize| (a as f64 / b as f64).ln().abs());
        let [own, others] = [a, b].map(|form| form.accumulators.unzip());
        let differences = [
            (a.family != b.family, 100.0),
            (own.0 != others.0 || a.is_wide != b.is_wide, 1.0),
            (a.spills != b.spills, 2.0),
            (a.reduction != b.reduction, 0.5),
        ];
        differences.into_iter().filter(|found| found.0).map(|found| found.1).sum::<f64>()
            + ratio(own.1.unwrap_or(1), others.1.unwrap_or(1))
            + ratio(a.steps, b.steps)
    }
}

/// What a sample has shown. Times are in cycles and sizes in bytes.
#[derive(Clone, Copy, Debug)]
struct Rate {
    per_step: f64,
    per_block: f64,
    latency: f64,
    code: f64,
    /// For each of [`Rates::weights`], and in all for its other tables.
    per_weight: f64,
    tables: f64,
}

/// What a piece costs by itself.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub busy: f64,
    /// From its last operation to its last result.
    pub latency: f64,
    pub tables: f64,
    /// The code of one block.
    pub code: f64,
}

pub struct Rates {
    samples: Vec<(Form, Rate)>,
    /// For each of its constants, the axes along which that varies.
    weighted: Vec<Vec<usize>>,
    /// The fewest cycles that a step can take.
    fastest: f64,
}

type Variant = (&'static Strategy, Blocking, Shape);

impl Rates {
    pub fn new(problem: &Problem, index: usize) -> Self {
        let (layer, shape) = (&problem.network.layers[index], &problem.shapes[index]);
        let constants = layer.operands().iter().filter(|x| x.is_constant() && x.splat.is_none());
        let weighted = match shape.kind {
            Kind::Forest => vec![vec![forest::TREES]],
            _ => constants.map(|x| (0..shape.extents.len()).filter(|&axis| x.varies_along(axis)).collect()).collect(),
        };
        let packed = layer
            .sum
            .and_then(|sum| sum.packed)
            .map(|(data, _)| Taps::products(layer.operands()[data].elem) / CORE.lanes);
        let mut rates = Self { samples: Vec::new(), weighted, fastest: 1.0 / packed.unwrap_or(1) as f64 };

        let families = families(problem, index);
        let least = |rates: &Self, (_, blocking, piece): &Variant| {
            let loops = Loops::of(blocking, piece);
            (loops.blocks * loops.accumulators * loops.steps) as f64 * rates.fastest * shape.points() as f64
                / piece.points() as f64
        };
        let (mut best, mut firsts) = (f64::INFINITY, Vec::new());
        for family in families.iter().sorted_by(|a, b| least(&rates, &a[0]).total_cmp(&least(&rates, &b[0]))) {
            if least(&rates, &family[0]) <= SLOW_LANES_RATIO * best {
                let cycles = rates.add(problem, index, &family[0]);
                best = best.min(cycles);
                firsts.push((cycles, family));
            }
        }
        for (_, family) in firsts.into_iter().filter(|first| first.0 <= SLOW_LANES_RATIO * best) {
            let shortest = family.iter().position_min_by_key(|variant| variant.1.steps);
            let wanted = |at: &usize| problem.effort >= FULL_SAMPLING_EFFORT || Some(*at) == shortest;
            for at in (1..family.len()).filter(wanted) {
                rates.add(problem, index, &family[at]);
            }
        }
        rates
    }

    /// Samples a variant, unless its tables would be far too large, and gives the cycles of the whole layer with it.
    fn add(&mut self, problem: &Problem, index: usize, (strategy, blocking, piece): &Variant) -> f64 {
        let loops = Loops::of(blocking, piece);
        let form = Form::of(strategy, blocking, &loops, piece);
        let known = self.samples.iter().any(|sample| sample.0.family == form.family);
        let cost = |rates: &Self| rates.cost(strategy, blocking, &loops, piece);
        if piece.kind != Kind::Forest
            || !known
            || cost(self).tables < SLOW_LANES_RATIO * problem.platform.memory_limit as f64
        {
            // A variant that cannot be lowered is refused with its reason once a design has it.
            let Ok(rate) = self.sample(problem, index, strategy, blocking, piece) else { return f64::INFINITY };
            self.samples.push((form, rate));
        }
        let cost = cost(self);
        cost.busy * problem.shapes[index].points() as f64 / piece.points() as f64 + cost.latency
    }

    /// The slots of a piece's constants.
    fn weights(&self, lanes: Option<usize>, extents: &[usize]) -> f64 {
        let along = |&axis: &usize| if lanes == Some(axis) { CORE.slot_words(extents[axis]) } else { extents[axis] };
        self.weighted.iter().map(|axes| axes.iter().map(along).product::<usize>()).sum::<usize>().max(1) as f64
    }

    fn sample(
        &self,
        problem: &Problem,
        index: usize,
        strategy: &Strategy,
        blocking: &Blocking,
        piece: &Shape,
    ) -> Result<Rate> {
        let (layer, whole, mut sample) = (&problem.network.layers[index], Loops::of(blocking, piece), piece.clone());
        let mut blocks = (SAMPLE_OPERATIONS / (whole.accumulators * whole.steps)).clamp(2, SAMPLE_BLOCKS);
        for axis in (0..piece.parallel).rev() {
            let trips = (piece.extents[axis] / whole.block[axis]).min(blocks);
            (sample.extents[axis], blocks) = (trips * whole.block[axis], blocks.div_ceil(trips));
        }
        // The middle of the layer is like most of it.
        let middle = |(axis, all): (usize, usize)| {
            let start = (all - sample.extents[axis]) / 2 / whole.block[axis] * whole.block[axis];
            start..start + sample.extents[axis]
        };
        let ranges = layer.nest.extents().into_iter().enumerate().map(middle).collect();
        let (parallel, reduction) = sample.extents.split_at(sample.parallel);
        let nest = Nest { parallel: parallel.into(), reduction: reduction.into(), maps: Vec::new() };
        let mut schedule = Schedule::plain(&nest);
        if piece.kind == Kind::Forest {
            schedule = forest::schedule(strategy.name, parallel[forest::ROWS], reduction[0]);
        } else {
            Blocking { rounds: None, ..blocking.clone() }.apply(&mut schedule, &sample)?;
            schedule.drop_idle_loops(&nest);
        }
        let plan = Plan::excerpt(
            &problem.network,
            index,
            &schedule,
            ranges,
            GraphSchedule { core: CORE, unroll: SAMPLE_UNROLL, ..GraphSchedule::default() },
        )?;
        let (price, loops) = (problem.price_kernel(&plan, 0, &[])?, Loops::of(blocking, &sample));

        let steps = (loops.accumulators * loops.steps) as f64;
        let results = price.tape.map_or(Vec::new(), |tape| tape.writes_after_reads());
        let time =
            |at: usize| results.get(at).map_or(price.bytes[1] as f64, |time| (time - LOOP_SETUP as f64).max(1.0));
        let (first, last) =
            (time((results.len() / loops.blocks).saturating_sub(1)), time(results.len().saturating_sub(1)));
        let each = match loops.blocks {
            // Most of a lone block's time may be its latency.
            1 => last.min(steps * self.fastest + last / 2.0),
            blocks if loops.spills || first >= last => last / blocks as f64,
            blocks => (last - first) / (blocks - 1) as f64,
        };
        let overhead = if loops.steps > 1 { (each - steps * self.fastest).clamp(0.0, MOST_OVERHEAD) } else { 0.0 };
        let [weights, tables, buffers] = price.words.map(|words| words * WORD_BYTES);
        let weights =
            if layer.ensemble.is_some() { price.bytes[0].saturating_sub(RESERVED_BYTES + buffers) } else { weights };
        Ok(Rate {
            per_step: (each - overhead) / steps,
            per_block: overhead,
            latency: (last - each * loops.blocks as f64).max(0.0),
            code: price.bytes[1].saturating_sub(WRAPPER_BYTES) as f64,
            per_weight: weights as f64 / self.weights(blocking.lanes, &sample.extents),
            tables: tables as f64,
        })
    }

    /// From the sample that is most like it.
    pub fn cost(&self, strategy: &'static Strategy, blocking: &Blocking, loops: &Loops, piece: &Shape) -> Cost {
        let form = Form::of(strategy, blocking, loops, piece);
        let nearest =
            self.samples.iter().map(|sample| (sample.0.distance(&form), sample)).min_by(|a, b| a.0.total_cmp(&b.0));
        let steps = (loops.accumulators * loops.steps) as f64;
        let Some((distance, (known, rate))) = nearest else {
            return Cost { busy: loops.blocks as f64 * steps, latency: 0.0, tables: 0.0, code: 0.0 };
        };
        // Lanes that had no sample were beaten before they ran.
        let per_step = if known.family == form.family { rate.per_step } else { rate.per_step.max(1.0) };
        let doubt = 1.0 + distance.min(4.0) / 100.0;
        let size = |form: &Form| (form.accumulators.map_or(1, |(_, count)| count) * form.steps) as f64;
        let growth = if piece.kind == Kind::Forest { 1.0 } else { (1.0 + size(&form) / size(known)) / 2.0 };
        Cost {
            busy: loops.blocks as f64 * (rate.per_block + steps * per_step) * doubt,
            latency: rate.latency,
            tables: rate.tables + rate.per_weight * self.weights(known.family.0, &piece.extents),
            code: rate.code * growth,
        }
    }
}

/// The distinct forms of a layer's blocks, by what is in their lanes. Those of a forest differ in their trees.
fn families(problem: &Problem, index: usize) -> Vec<Vec<Variant>> {
    let (shape, pins) = (&problem.shapes[index], &problem.pins.layers[index]);
    let with_outputs = |outputs: usize| {
        let mut sizes = shape.whole();
        sizes[Split::Output as usize] = outputs;
        shape.piece(sizes)
    };
    let mut variants = Vec::new();
    for &strategy in &pins.strategies {
        let pieces = match (shape.kind, pins.sizes[Split::Output as usize]) {
            (Kind::Forest, Some(trees)) => vec![with_outputs(trees)],
            (Kind::Forest, None) => {
                std::iter::once(SAMPLE_TREES).chain(shape.piece_sizes(Split::Output)).map(with_outputs).collect()
            }
            // Some strategies take only a few vectors of outputs.
            _ if strategy.variants(shape).is_err() => vec![with_outputs(4 * shape.width)],
            _ => vec![shape.clone()],
        };
        for piece in pieces {
            let all = strategy.variants(&piece).unwrap_or_default();
            let wanted = pins.variant.map_or(0..all.len(), |own| own % all.len().max(1)..own % all.len().max(1) + 1);
            variants.extend(
                all.get(wanted).into_iter().flatten().map(|blocking| (strategy, blocking.clone(), piece.clone())),
            );
        }
    }
    let form = |(strategy, blocking, piece): &Variant| Form::of(strategy, blocking, &Loops::of(blocking, piece), piece);
    let mut families = Vec::<Vec<Variant>>::new();
    for variant in variants.into_iter().unique_by(form) {
        match families.iter_mut().find(|family| form(&family[0]).family == form(&variant).family) {
            Some(family) => family.push(variant),
            None => families.push(vec![variant]),
        }
    }
    families
}
