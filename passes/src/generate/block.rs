//! The accumulators of a task, which are worked on alone or in pairs, and how unfinished ones are stored.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{AffineExpr, Elem};
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::step::{Step, Vector};
use super::terms::{Form, Lanewise, Term, bounds_of};
use crate::plan::{Layer, Piece, Plan, Sum, accumulators};

/// For each of one or two accumulators, the vectors of words that it is stored and sent as.
pub type Parts = Vec<Vec<Vector>>;

/// A task, with what it belongs to.
pub struct Block<'p> {
    pub number: usize,
    pub piece: &'p Piece,
    pub layer: &'p Layer<'p>,
    pub schedule: &'p Schedule,
    pub ranges: &'p Ranges,
    pub accumulators: Vec<Ranges>,
    /// The lanes of an accumulator, if they hold steps of the reduction rather than results.
    pub across: Option<usize>,
    pub is_paired: bool,
}

impl<'p> Block<'p> {
    pub fn new(plan: &'p Plan, number: usize, ranges: &'p Ranges) -> Self {
        let piece = &plan.work.pieces[number];
        let (layer, schedule) = (&plan.network.layers[piece.layer], &plan.schedules[piece.layer]);
        let across = schedule.lane_axis().filter(|&axis| !layer.nest.is_parallel(axis));
        let across = across.map(|axis| piece.ranges[axis].len().min(schedule.width()));
        let is_paired = layer.takes_pairs() && (across.is_none() || layer.sum.is_some());
        let accumulators = accumulators(layer, schedule, ranges);
        Self { number, piece, layer, schedule, ranges, accumulators, across, is_paired }
    }

    /// Groups what belongs to each accumulator as they are worked on.
    pub fn units<'a, T>(&self, each: &'a [T]) -> std::slice::Chunks<'a, T> {
        each.chunks(1 + usize::from(self.is_paired))
    }

    /// For accumulators with so many lanes.
    pub fn lanewise<'s>(&self, step: &'s mut Step, lanes: &[usize]) -> Lanewise<'s> {
        if self.is_paired { step.whole_vectors(lanes.len()) } else { step.one_vector(lanes[0]) }
    }

    pub fn combiner(&self) -> Result<&'static Function> {
        self.layer.combiner.ok_or_else(|| error!("this reduction cannot be regrouped"))
    }

    /// The value that changes no result.
    pub fn identity(&self, step: &mut Step, lanes: usize) -> Result<Vector> {
        // Adding -0 changes no number, not even -0.
        let identity = self.combiner()?.identity().filter(|&identity| identity != 0.0).unwrap_or(-0.0);
        let floats = self.layer.running_type() == Elem::F32;
        Ok(if floats { step.splat(identity, lanes) } else { step.integer(identity as i32, lanes) })
    }

    /// Integers can take a term every cycle, so they have no use for chains.
    pub fn chains(&self) -> usize {
        if self.layer.sum.is_some() || self.is_paired { 1 } else { self.schedule.chains }
    }

    /// A sum as the term that it ends as.
    pub fn summed(vector: Vector, sum: Sum) -> Term {
        Term::new(Form::Sum(vector, sum.shift), [-1, 1].map(|sign| sign * ((sum.bound >> sum.shift) + 1)))
    }

    /// A running maximum or minimum of samples, in the one form that it is carried in.
    pub fn picked(&self, pair: &mut Lanewise, term: Term) -> Term {
        let bounds = bounds_of(self.layer.inputs()[0].elem);
        Term::new(Form::Samples(pair.shorts(term.clamped(bounds)), Elem::I16), bounds)
    }

    /// The vectors of points in turn, each with the number of its accumulator.
    pub fn points(&self) -> Result<Vec<(usize, Ranges)>> {
        let parallel = self.layer.nest.parallel.len();
        let numbered = |points: Ranges| {
            let found = self.accumulators.iter().position(|accumulator| accumulator[..parallel] == points[..parallel]);
            Ok((found.ok_or_else(|| error!("a step has no accumulator"))?, points))
        };
        tiles(self.schedule.level(Mode::Unrolled), self.ranges.clone()).map(numbered).collect()
    }

    pub fn parts(&self, step: &mut Step, value: Term, lanes: &[usize]) -> Result<Parts> {
        let mut unit = self.lanewise(step, lanes);
        let parts = match self.layer.sum {
            Some(sum) => unit.split(value.vector()?, sum),
            None => vec![unit.words(value)],
        };
        let own = |(half, &lanes): (usize, &usize)| {
            parts.iter().map(|part| step.shuffle(part[half], None, 0..lanes as u8)).collect()
        };
        Ok(lanes.iter().enumerate().map(own).collect())
    }

    /// The accumulators that some parts stand for, joined with `onto`.
    pub fn whole(&self, step: &mut Step, onto: Option<Term>, parts: &[Vec<Vector>]) -> Result<Term> {
        let mut unit = self.lanewise(step, &parts.iter().map(|own| own[0].lanes.into()).collect_vec());
        let mut part = |at: usize| {
            unit.each(|step, half| if self.is_paired { step.filled(parts[half][at]) } else { parts[half][at] })
        };
        let parts = (0..self.part_count()).map(&mut part).collect_vec();
        Ok(match (self.layer.sum, onto) {
            (Some(sum), _) => Self::summed(unit.rejoin(onto.map(Term::vector).transpose()?, &parts, sum), sum),
            (None, _) if self.is_paired => {
                let (new, name) =
                    (Term::new(Form::Words(parts[0]), bounds_of(self.layer.inputs()[0].elem)), self.combiner()?.name);
                let all = onto.map_or(new, |onto| unit.on_integers(name, onto, new));
                self.picked(&mut unit, all)
            }
            (None, Some(onto)) => Term::words([step.apply(self.combiner()?, onto.vector()?, Some(parts[0][0])); 2]),
            (None, None) => Term::words(parts[0]),
        })
    }

    pub fn part_count(&self) -> usize {
        self.layer.sum.map_or(1, Sum::parts)
    }

    pub fn lanes(&self, ranges: &Ranges) -> usize {
        self.schedule.lane_axis().map_or(1, |axis| ranges[axis].len())
    }

    /// Those of some accumulators.
    pub fn running_lanes(&self, unit: &[Ranges]) -> Vec<usize> {
        unit.iter().map(|accumulator| self.across.unwrap_or(self.lanes(accumulator))).collect()
    }

    /// Where each lane of a vector of points is.
    pub fn positions(&self, position: &AffineExpr, ranges: &Ranges) -> Vec<usize> {
        let start =
            ranges.iter().zip(&position.coefficients).map(|(range, step)| range.start as i64 * step).sum::<i64>();
        let step = self.schedule.lane_axis().map_or(0, |axis| position.coefficients[axis]);
        (0..self.lanes(ranges) as i64).map(|lane| (position.constant + start + lane * step) as usize).collect()
    }
}
