//! The schedule of one nest, and the loop transformations that build it.

pub(super) mod pieces;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use itertools::Itertools;

use super::MAX_KERNELS;
use crate::ir::Attrs;
use crate::ir::machine::MAX_LANES;
use crate::loops::Nest;
use crate::{Error, Result, ensure, error};

/// The most steps that the unrolled loops of a nest may hold together.
const MAX_UNROLLED: usize = 4096;
const MAX_CHAINS: usize = 8;

/// A box of a nest's points: a range on each axis.
pub type Ranges = Vec<Range<usize>>;

/// How the trips of a loop run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Each on a kernel of its own.
    Split,
    /// In turn, each block as soon as its inputs are there.
    Sequential,
    /// In turn, each trip waiting for all its inputs and then running to its end.
    Round,
    /// As `Round`, and after each trip the inputs that are finished with make room for the next: a line buffer.
    Slide,
    /// Side by side in one block of code.
    Unrolled,
    /// In the lanes of a vector.
    Lanes,
}

impl Mode {
    const NAMES: [(Self, &str); 6] = [
        (Self::Split, "split"),
        (Self::Sequential, ""),
        (Self::Round, "round"),
        (Self::Slide, "slide"),
        (Self::Unrolled, "unroll"),
        (Self::Lanes, "lanes"),
    ];

    pub fn is_round(self) -> bool {
        matches!(self, Self::Round | Self::Slide)
    }

    /// Loops are nested in this order.
    fn depth(self) -> usize {
        match self {
            Self::Split => 0,
            Self::Sequential | Self::Round | Self::Slide => 1,
            Self::Unrolled => 2,
            Self::Lanes => 3,
        }
    }
}

/// Cuts what the loops around it have left of an axis into runs of `step`. The last run may be shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub axis: usize,
    pub step: usize,
    pub mode: Mode,
}

impl fmt::Display for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "d{}", self.axis)?;
        if self.step != 1 {
            write!(f, "/{}", self.step)?;
        }
        let name = Mode::NAMES.iter().find(|(mode, name)| *mode == self.mode && !name.is_empty());
        name.map_or(Ok(()), |(_, name)| write!(f, ":{name}"))
    }
}

impl FromStr for Loop {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (head, mode) = text.split_once(':').unwrap_or((text, ""));
            let (axis, step) = head.split_once('/').unwrap_or((head, "1"));
            let mode = Mode::NAMES.iter().find(|(_, name)| *name == mode)?.0;
            let step = step.parse::<u32>().ok().filter(|&step| step > 0)? as usize;
            Some(Self { axis: axis.strip_prefix('d')?.parse().ok()?, step, mode })
        };
        read().ok_or_else(|| error!("expected a loop such as \"d1\", \"d1/8\" or \"d1/8:unroll\", found \"{text}\""))
    }
}

/// The boxes that the innermost of `loops` visits within `whole`, in order.
pub fn tiles(loops: &[Loop], whole: Ranges) -> impl Iterator<Item = Ranges> + use<'_> {
    // For each open loop, what is left of the range that it cuts, and that whole range.
    let mut open: Vec<(usize, Range<usize>)> = Vec::with_capacity(loops.len());
    let (mut current, mut started) = (whole, false);
    std::iter::from_fn(move || {
        if std::mem::replace(&mut started, true) {
            loop {
                let (next, range) = open.pop()?;
                let level = loops[open.len()];
                if next < range.end {
                    current[level.axis] = next..range.end.min(next + level.step);
                    open.push((next + level.step, range));
                    break;
                }
                current[level.axis] = range;
            }
        }
        for level in &loops[open.len()..] {
            let range = current[level.axis].clone();
            current[level.axis].end = range.end.min(range.start + level.step);
            open.push((range.start + level.step, range));
        }
        Some(current.clone())
    })
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    pub loops: Vec<Loop>,
    pub kernels: Vec<usize>,
    pub chains: usize,
    pub strategy: Option<String>,
}

impl Schedule {
    /// One loop for each axis that has more than one point, in one kernel.
    pub fn plain(nest: &Nest) -> Self {
        let axes = nest.extents().into_iter().positions(|extent| extent > 1);
        let loops = axes.map(|axis| Loop { axis, step: 1, mode: Mode::Sequential }).collect();
        Self { loops, kernels: vec![0], chains: 1, strategy: None }
    }

    pub fn read(attrs: &Attrs) -> Result<Self> {
        Ok(Self {
            loops: match pieces::is_forest(attrs) {
                true => pieces::read_loops(attrs)?,
                false => attrs.get::<Vec<&str>>("loops")?.into_iter().map(str::parse).try_collect()?,
            },
            kernels: attrs.get("kernels")?,
            chains: attrs.optional("chains")?.unwrap_or(1),
            strategy: attrs.optional("strategy")?,
        })
    }

    pub fn write(&self, attrs: &mut Attrs) {
        match pieces::is_forest(attrs) {
            true => pieces::write_loops(&self.loops, attrs),
            false => attrs.set("loops", self.loops.iter().map(Loop::to_string).collect_vec()),
        }
        attrs.set("kernels", self.kernels.clone());
        match self.chains {
            1 => drop(attrs.remove("chains")),
            chains => attrs.set("chains", chains),
        }
        match &self.strategy {
            Some(strategy) => attrs.set("strategy", strategy.as_str()),
            None => drop(attrs.remove("strategy")),
        }
    }

    /// The loops at the depth of `mode`. They must be in nesting order.
    pub fn level(&self, mode: Mode) -> &[Loop] {
        let end = |depth| self.loops.partition_point(|level| level.mode.depth() < depth);
        &self.loops[end(mode.depth())..end(mode.depth() + 1)]
    }

    pub fn lane_axis(&self) -> Option<usize> {
        self.level(Mode::Lanes).first().map(|level| level.axis)
    }

    /// The position of the loop that runs on a line buffer.
    pub fn sliding_loop(&self) -> Option<usize> {
        self.loops.iter().position(|level| level.mode == Mode::Slide)
    }

    /// The most lanes that a vector uses: the smallest step around the lanes' loop.
    pub fn width(&self) -> usize {
        let around =
            self.loops.iter().filter(|level| level.mode != Mode::Lanes && Some(level.axis) == self.lane_axis());
        around.map(|level| level.step).fold(self.lane_axis().map_or(1, |_| MAX_LANES), usize::min)
    }

    /// The most trips of each loop.
    pub fn trips(&self, nest: &Nest) -> Vec<usize> {
        let mut extents = nest.extents();
        let trips = |level: &Loop| {
            let extent = extents[level.axis];
            extents[level.axis] = extent.min(level.step);
            extent.div_ceil(level.step)
        };
        self.loops.iter().map(trips).collect()
    }

    /// Whether it has no kernels of its own: each kernel that reads the nest then computes the box that it needs.
    pub fn is_recomputed(&self) -> bool {
        self.kernels.is_empty() && self.level(Mode::Split).is_empty()
    }

    /// The box of each piece that the split loops make.
    pub fn pieces(&self, nest: &Nest) -> impl Iterator<Item = Ranges> {
        tiles(self.level(Mode::Split), nest.ranges())
    }

    /// `regroupable` says whether the steps of the reduction may be taken in another order.
    pub fn check(&self, nest: &Nest, regroupable: bool) -> Result<()> {
        let extents = nest.extents();
        for level in &self.loops {
            ensure!(level.axis < extents.len(), "loop {level} is over an axis that the nest does not have");
        }
        let nested = self.loops.is_sorted_by_key(|level| level.mode.depth());
        ensure!(nested, "split loops come first, then sequential ones, then unrolled ones, then lanes");
        for (axis, &extent) in extents.iter().enumerate() {
            let last = self.loops.iter().rfind(|level| level.axis == axis);
            ensure!(last.map_or(extent, |level| level.step) == 1, "the innermost loop over d{axis} must have step 1");
        }
        let trips = self.trips(nest);
        let points = |mode| {
            let levels = self.loops.iter().zip(&trips).filter(|(level, _)| level.mode == mode);
            levels.fold(1usize, |points, (_, &trips)| points.saturating_mul(trips))
        };
        ensure!(self.level(Mode::Lanes).len() <= 1, "only one loop can be in lanes");
        ensure!(
            points(Mode::Lanes) <= MAX_LANES,
            "a vector has at most {MAX_LANES} lanes, not {}",
            points(Mode::Lanes)
        );
        ensure!(points(Mode::Unrolled) <= MAX_UNROLLED, "at most {MAX_UNROLLED} steps can be unrolled");
        let rounds = self.loops.iter().filter(|level| level.mode.is_round());
        ensure!(rounds.count() <= 1, "only one loop can run in rounds");
        if !self.is_recomputed() {
            self.check_kernels(nest)?;
        }
        ensure!((1..=MAX_CHAINS).contains(&self.chains), "a nest has from 1 to {MAX_CHAINS} chains");
        let reductions = || self.loops.iter().filter(|level| !nest.is_parallel(level.axis));
        let in_order = self.chains == 1
            && reductions().is_sorted_by_key(|level| level.axis)
            && reductions().all(|level| !matches!(level.mode, Mode::Split | Mode::Lanes));
        ensure!(in_order || regroupable, "only a reduction by add, max or min can be regrouped");
        ensure!(self.chains == 1 || !nest.reduction.is_empty(), "only a reduction has chains");
        Ok(())
    }

    pub(super) fn check_kernels(&self, nest: &Nest) -> Result<()> {
        let pieces = self.pieces(nest).take(MAX_KERNELS + 1).count();
        ensure!(pieces == self.kernels.len(), "expected a kernel for each of {pieces} pieces");
        ensure!(self.kernels.iter().all(|&kernel| kernel < MAX_KERNELS), "kernels are numbered below {MAX_KERNELS}");
        ensure!(self.kernels.iter().all_unique(), "two pieces of a nest cannot share a kernel");
        Ok(())
    }

    fn innermost(&self, axis: usize) -> Result<usize> {
        self.loops.iter().rposition(|level| level.axis == axis).ok_or_else(|| error!("there is no loop over d{axis}"))
    }

    /// Gives a loop a mode, and moves it as little as the nesting order allows.
    fn set_mode(&mut self, at: usize, mode: Mode) {
        self.loops[at].mode = mode;
        self.loops.sort_by_key(|level| level.mode.depth());
    }

    /// Puts a loop of this step around the loops over an axis that take smaller steps, and gives its position.
    pub fn tile(&mut self, axis: usize, step: usize) -> Result<usize> {
        ensure!(step > 0, "a tile has at least one point");
        let at = self.loops.iter().position(|level| level.axis == axis && level.step <= step);
        let at = at.ok_or_else(|| error!("there is no loop over d{axis}"))?;
        self.loops.insert(at, Loop { axis, step, mode: Mode::Sequential });
        self.loops.sort_by_key(|level| level.mode.depth());
        let found = self.loops.iter().position(|level| *level == Loop { axis, step, mode: Mode::Sequential });
        Ok(found.unwrap_or(at))
    }

    /// Reorders the sequential loops: those over `axes` come first, in that order.
    pub fn interchange(&mut self, axes: &[usize]) -> Result<()> {
        axes.iter().try_for_each(|&axis| self.innermost(axis).map(drop))?;
        let (start, count) = (self.level(Mode::Split).len(), self.level(Mode::Sequential).len());
        let mut rest = self.loops[start..start + count].to_vec();
        let mut first = |axis: &usize| Some(rest.remove(rest.iter().position(|level| level.axis == *axis)?));
        let moved = axes.iter().filter_map(&mut first).collect_vec();
        self.loops.splice(start..start + count, moved.into_iter().chain(rest));
        Ok(())
    }

    /// Unrolls `factor` trips of the innermost sequential loop over an axis, and jams them around those unrolled so far.
    pub fn unroll(&mut self, axis: usize, factor: usize) -> Result<()> {
        let at = self.loops.iter().rposition(|level| level.axis == axis && level.mode == Mode::Sequential);
        let at = at.ok_or_else(|| error!("there is no sequential loop over d{axis}"))?;
        let step = self.loops[at].step.checked_mul(factor).filter(|step| (1..1 << 31).contains(step));
        let step = step.ok_or_else(|| error!("{factor} trips cannot be unrolled"))?;
        self.loops.insert(at, Loop { axis, step, mode: Mode::Sequential });
        self.set_mode(at + 1, Mode::Unrolled);
        Ok(())
    }

    /// Takes the points of an axis `lanes` at a time.
    pub fn vectorize(&mut self, axis: usize, lanes: usize) -> Result<()> {
        let at = self.innermost(axis)?;
        ensure!(self.loops[at].mode == Mode::Sequential, "the innermost loop over d{axis} is not sequential");
        ensure!((1..=MAX_LANES).contains(&lanes), "a vector has from 1 to {MAX_LANES} lanes");
        self.loops.insert(at, Loop { axis, step: lanes, mode: Mode::Sequential });
        self.set_mode(at + 1, Mode::Lanes);
        Ok(())
    }

    /// Deals an axis out to kernels, `step` points each. The caller numbers the kernels.
    pub fn split(&mut self, axis: usize, step: usize) -> Result<()> {
        let at = self.tile(axis, step)?;
        self.set_mode(at, Mode::Split);
        Ok(())
    }

    /// Makes each trip of the outermost sequential loop over an axis a round.
    pub fn run_in_rounds(&mut self, axis: usize, slide: bool) -> Result<()> {
        let level = self.loops.iter_mut().find(|level| level.axis == axis && level.mode == Mode::Sequential);
        level.ok_or_else(|| error!("there is no sequential loop over d{axis}"))?.mode =
            if slide { Mode::Slide } else { Mode::Round };
        Ok(())
    }

    /// Removes the loops that make one trip and change nothing.
    pub fn drop_idle_loops(&mut self, nest: &Nest) {
        let mut trips = self.trips(nest).into_iter();
        let mut last_steps = nest.extents();
        self.loops.retain(|level| {
            let idle = trips.next() == Some(1) && !level.mode.is_round();
            let needed = !idle || (level.step == 1 && last_steps[level.axis] != 1);
            if needed {
                last_steps[level.axis] = level.step;
            }
            needed
        });
    }
}
