//! What the user wants of a plan, and how plans are ranked by it.

use std::cmp::Ordering;

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, bail, ensure, error};
use gaia_passes::{Options, PassDef};

use crate::Platform;
use crate::manifest::Ranking;
use crate::timing::Aim;

pub const BURST_EVENTS: usize = 10;

/// Without a budget, a tile must buy this much. With one, it only has to buy something.
const TILE_PRICE: f64 = 1.02;
const BUDGETED_TILE_PRICE: f64 = 1.001;
/// So dear that no gain in speed pays for a tile.
const PROHIBITIVE_TILE_PRICE: f64 = 1e6;
/// The weight of the latency that is not the metric, which settles ties.
const TIE_WEIGHT: f64 = 0.002;

/// A design that cannot take its events as they come counts as at least this much too slow.
pub const OVERRUN_PENALTY: f64 = 1.02;
/// The weight of the worst case while the fewest tiles for a rate are sought, which the interval decides.
const WORST_CASE_WEIGHT: f64 = 0.25;

/// In core cycles, for one group of ports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    /// At a given rate, the worst case.
    pub first_output: f64,
    pub interval: f64,
    pub tiles: usize,
    /// The least and the most groups that could take turns, each with such figures.
    pub groups: [usize; 2],
}

impl Figures {
    /// With the first output and the interval each multiplied by a factor.
    pub fn scaled(self, [first_output, interval]: [f64; 2]) -> Self {
        Self { first_output: self.first_output * first_output, interval: self.interval * interval, ..self }
    }
}

/// Lower is better: how far a plan is from its limits, then its cost.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Score(pub f64, pub f64);

impl Score {
    pub fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// The weights of the first output and of the interval.
    pub weights: [f64; 2],
    tile_price: f64,
    pub max_tiles: usize,
    pub has_budget: bool,
    pub exact_tiles: Option<usize>,
    pub burst_events: usize,
    /// In cycles.
    pub target_interval: Option<f64>,
    /// Whether a target below the time on the wire is only missed, and no error.
    is_preference: bool,
    pub required_interval: Option<f64>,
    pub required_first_output: Option<f64>,
    /// The time from one event to the next, which the required interval is within.
    pub period: Option<f64>,
    /// Whether one group of ports is ranked by itself.
    is_for_one_group: bool,
    is_compact: bool,
}

impl Goal {
    pub fn declare_options(pass: PassDef) -> PassDef {
        pass.option(
            "schedule-objective",
            "auto",
            "auto or latency: the metric. throughput: the interval. compact: the fewest tiles, then the metric.",
        )
        .option(
            "latency-metric",
            "",
            "first-output, interval, burst, or balanced (the default): the first output plus the interval.",
        )
        .option("burst-events", "", "The events of a burst: 10 by default.")
        .option("max-tiles", "", "The tile budget, relays included. Without it, each extra tile must buy 2%.")
        .option("max-kernels", "", "A tile budget too, since each kernel has a tile. The smaller budget holds.")
        .option("exact-tiles", "", "The tiles that the plan must have. If none is found, that is an error.")
        .option("preferred-ii-us", "", "As target-latency-us, but no error even below the time on the wire.")
        .option("target-latency-us", "", "An interval to reach with the fewest tiles. A miss is a warning.")
        .option("aggressive-latency-search", "false", "A tile must buy only 0.1%, and the search is twice as long.")
        .option("required-ii-us", "", "A hard limit on the interval.")
        .option("required-first-output-us", "", "A hard limit on the first output.")
    }

    pub fn from_options(options: &Options, platform: &Platform) -> Result<Self> {
        let cycles = |name: &str| {
            let microseconds = options.optional::<f64>(name)?;
            ensure!(microseconds.is_none_or(|time| time.is_finite() && time > 0.0), "option '{name}' must be above 0");
            Ok(microseconds.map(|time| time * platform.device.clock_mhz))
        };
        let (objective, metric) =
            (options.get::<String>("schedule-objective")?, options.optional::<String>("latency-metric")?);
        let count = |name: &str| {
            let count = options.optional::<usize>(name)?;
            ensure!(count != Some(0), "option '{name}' must be at least 1");
            Ok(count)
        };
        let exact_tiles = count("exact-tiles")?;
        let budget = [count("max-tiles")?, count("max-kernels")?, exact_tiles].into_iter().flatten().min();
        let max_tiles = budget.unwrap_or(usize::MAX).min(platform.tile_count());
        ensure!(exact_tiles <= Some(max_tiles), "option 'exact-tiles' is more than the {max_tiles} that may be used");
        let burst_events = options.optional::<u32>("burst-events")?.map_or(BURST_EVENTS, |events| events as usize);
        ensure!(burst_events > 0, "option 'burst-events' must be at least 1");
        let known = ["auto", "latency", "throughput", "compact"].contains(&&*objective);
        ensure!(known, "option 'schedule-objective' is auto, latency, throughput or compact, not '{objective}'");
        let period = platform.event_period();
        let wants_fewest = objective == "compact" || (period.is_some() && budget.is_none());
        let weights = match (&*objective, metric.as_deref()) {
            ("throughput", _) | (_, Some("interval" | "balanced" | "burst")) if period.is_some() => {
                bail!("--event-period-ns sets the interval, so only the first output is left to minimise")
            }
            (_, None | Some("first-output")) if period.is_some() => {
                if wants_fewest {
                    [WORST_CASE_WEIGHT, 1.0]
                } else {
                    [1.0, TIE_WEIGHT]
                }
            }
            ("throughput", None) | (_, Some("interval")) => [TIE_WEIGHT, 1.0],
            ("throughput", Some(other)) => {
                bail!("objective throughput minimises the interval, so the metric cannot be {other}")
            }
            (_, Some("first-output")) => [1.0, TIE_WEIGHT],
            (_, Some("balanced") | None) => [1.0, 1.0],
            (_, Some("burst")) => [1.0, (burst_events - 1) as f64],
            (_, Some(other)) => {
                bail!("option 'latency-metric' is first-output, interval, balanced or burst, not '{other}'")
            }
        };
        let (target, preferred) = (cycles("target-latency-us")?, cycles("preferred-ii-us")?);
        let agree = target.zip(preferred).is_none_or(|(target, preferred)| target == preferred);
        ensure!(agree, "options 'target-latency-us' and 'preferred-ii-us' both set the interval to aim for; give one");
        let target_interval = target.or(preferred);
        ensure!(
            target_interval.and(period).is_none(),
            "--event-period-ns sets the interval, so there is none to aim for"
        );
        let tile_price = match budget {
            _ if wants_fewest || target_interval.is_some() => PROHIBITIVE_TILE_PRICE,
            Some(_) => BUDGETED_TILE_PRICE,
            None if options.get("aggressive-latency-search")? => BUDGETED_TILE_PRICE,
            None => TILE_PRICE,
        };
        Ok(Self {
            weights,
            tile_price,
            max_tiles,
            has_budget: budget.is_some(),
            exact_tiles,
            burst_events,
            target_interval,
            is_preference: target.is_none(),
            period,
            is_for_one_group: false,
            is_compact: objective == "compact",
            required_interval: cycles("required-ii-us")?.into_iter().chain(period).reduce(f64::min),
            required_first_output: cycles("required-first-output-us")?,
        })
    }

    pub fn has_limits(&self) -> bool {
        self.target_interval.or(self.required_interval).or(self.required_first_output).is_some()
            || self.exact_tiles.is_some()
    }

    /// How plans are ranked, for those who rank measurements alike.
    pub fn ranking(&self) -> Ranking {
        let [first_output_weight, interval_weight] = self.weights;
        Ranking { first_output_weight, interval_weight, fewest_tiles: self.tile_price == PROHIBITIVE_TILE_PRICE }
    }

    /// The weights of the first output and of the interval in what is minimised or limited.
    pub fn concerns(&self) -> [f64; 2] {
        let limits = [self.required_first_output, self.target_interval.or(self.required_interval)];
        [0, 1].map(|at| if limits[at].is_some() { self.weights[at].max(1.0) } else { self.weights[at] })
    }

    /// The share of its time that a further tile must save a part of a design, for that to be kept.
    pub fn least_gain(&self) -> f64 {
        match self.exact_tiles {
            Some(_) => f64::NEG_INFINITY,
            None if self.wants_fewest_tiles() => BUDGETED_TILE_PRICE.ln(),
            None => self.tile_price.ln(),
        }
    }

    fn minds_interval(&self) -> bool {
        self.weights[1] > TIE_WEIGHT || self.target_interval.or(self.required_interval).is_some()
    }

    pub fn fifo_aim(&self) -> Aim {
        if self.minds_interval() { Aim::Interval } else { Aim::FirstOutput }
    }

    /// They never bring the first output forward, but may make up an exact number of tiles.
    pub fn has_use_for_replicas(&self) -> bool {
        self.minds_interval() || self.exact_tiles.is_some()
    }

    /// The fewest groups that keep the rate, or else the most that there can be.
    pub fn groups(&self, figures: &Figures) -> usize {
        let wanted =
            self.period.and(self.required_interval).map_or(1.0, |limit| (figures.interval / limit - 1e-9).ceil());
        if self.is_for_one_group { 1 } else { (wanted as usize).clamp(figures.groups[0], figures.groups[1]) }
    }

    /// Those of all the groups together.
    pub fn whole(&self, figures: &Figures) -> Figures {
        let groups = self.groups(figures);
        Figures {
            interval: figures.interval / groups as f64,
            tiles: figures.tiles * groups,
            groups: [1; 2],
            ..*figures
        }
    }

    pub fn least_worst_case(&self) -> Self {
        Self { weights: [1.0, TIE_WEIGHT], ..*self }
    }

    /// The same goal with half as many tiles again to spend, unless the user asked for the very fewest.
    pub fn with_spare_tiles(&self, fewest: usize) -> Option<Self> {
        let max_tiles = self.max_tiles.min(fewest + fewest / 2);
        (!self.is_compact && max_tiles > fewest).then_some(Self { tile_price: TILE_PRICE, max_tiles, ..*self })
    }

    /// If the fewest tiles are wanted within limits that a plan keeps to, a smaller budget that may still do.
    pub fn tighter_budget(&self, plan: &Figures) -> Option<usize> {
        let wanted = self.wants_fewest_tiles() && self.has_limits() && self.score(plan).0 == 0.0;
        let interval = [self.target_interval, self.required_interval].into_iter().flatten().reduce(f64::min);
        let least = plan.interval / plan.groups[1] as f64;
        let in_proportion =
            interval.map_or(plan.tiles, |limit| (plan.tiles as f64 * least / limit * 1.1).ceil() as usize);
        (wanted && self.exact_tiles.is_none() && plan.tiles > 1).then(|| in_proportion.clamp(1, plan.tiles - 1))
    }

    /// The same goal for one group of ports, with no limits and nearly free tiles.
    pub fn fastest(&self) -> Self {
        let weight = |limit: Option<f64>| limit.map_or(TIE_WEIGHT, |_| 1.0);
        let weights = [weight(self.required_first_output), weight(self.target_interval.or(self.required_interval))];
        let (target_interval, required_interval, required_first_output) = (None, None, None);
        Self {
            weights,
            tile_price: BUDGETED_TILE_PRICE,
            is_for_one_group: true,
            target_interval,
            required_interval,
            required_first_output,
            ..*self
        }
    }

    pub fn wants_fewest_tiles(&self) -> bool {
        self.tile_price == PROHIBITIVE_TILE_PRICE
    }

    pub fn score(&self, figures: &Figures) -> Score {
        // Misses count in steps of 1%, so that no tiles are spent on closing a gap by less.
        let miss = |value: f64, limit: Option<f64>| {
            limit.map_or(0.0, |limit| ((value / limit).ln() * 100.0 - 1e-6).ceil().max(0.0))
        };
        let time = self.weights[0] * figures.first_output + self.weights[1] * figures.interval;
        let (has_groups, figures) = (self.groups(figures) > 1, self.whole(figures));
        let hard = miss(figures.interval, self.required_interval)
            + miss(figures.first_output, self.required_first_output)
            + miss(figures.tiles as f64, has_groups.then_some(self.max_tiles as f64));
        let stray_tiles = self.exact_tiles.map_or(0, |exact| exact.abs_diff(figures.tiles));
        Score(
            (hard + stray_tiles as f64) * 1e3 + miss(figures.interval, self.target_interval),
            time.ln() + figures.tiles as f64 * self.tile_price.ln(),
        )
    }

    /// Refuses an interval that the ports cannot reach, given the cycles that the busiest needs for an event.
    pub fn check_transfer_bound(&self, bound: f64, platform: &Platform) -> Result<()> {
        let us = |cycles| platform.device.microseconds(cycles);
        match [self.target_interval.filter(|_| !self.is_preference), self.required_interval]
            .into_iter()
            .flatten()
            .find(|&limit| limit * (1.0 + 1e-9) < bound)
        {
            Some(limit) => Err(error!(
                "{} of {:.4} us is below the {:.4} us that an event needs on the wire",
                if self.period == Some(limit) { "a period" } else { "an interval" },
                us(limit),
                us(bound)
            )
            .code(Code::TargetImpossible)
            .help("use wider, faster or more ports: plio-bits, plio-frequency-mhz, max-plios")),
            None => Ok(()),
        }
    }

    /// Refuses the best plan if it misses a hard limit, and gives a warning's text if it misses the target.
    /// `obstacle` is why it has no more groups of ports.
    pub fn judge(&self, best: &Figures, platform: &Platform, obstacle: &str) -> Result<Option<String>> {
        let ns = |cycles| 1e3 * platform.device.microseconds(cycles);
        if let Some(period) = self.period.filter(|&period| best.interval > period * (1.0 + 1e-8)) {
            let outcome = match best.interval > period * OVERRUN_PENALTY * (1.0 + 1e-8) {
                true => format!("takes {:.1} ns", ns(best.interval)),
                false => "only just falls behind, or makes an input wait,".into(),
            };
            let error = error!(
                "no plan keeps an event every {:.1} ns: the best found {outcome} on {} tiles, of {} allowed; {obstacle}",
                ns(period),
                best.tiles,
                self.max_tiles
            );
            return Err(error.code(Code::TargetImpossible).help("allow more tiles or ports, or use narrower numbers"));
        }
        if best.tiles > self.max_tiles {
            let error = error!(
                "the smallest plan found with enough groups of ports takes {} tiles, and {} are allowed",
                best.tiles, self.max_tiles
            );
            return Err(error.code(Code::TargetImpossible).help("allow more tiles, or use narrower numbers"));
        }
        if let Some(exact) = self.exact_tiles.filter(|&exact| exact != best.tiles) {
            let error = error!("no plan was found with exactly {exact} tiles: the nearest has {}", best.tiles);
            return Err(error.code(Code::ResourceFit).help("max-tiles sets a budget instead"));
        }
        let missed = |what: &str, value: f64, limit: Option<f64>| {
            let [value, limit] = [value, limit.filter(|&limit| value > limit * (1.0 + 1e-8))?]
                .map(|cycles| platform.device.microseconds(cycles));
            Some(format!(
                "the {what} of {limit:.4} us is out of reach: the best plan found is modelled at {value:.4} us, on {} tiles",
                best.tiles
            ))
        };
        let hard = missed("required interval", best.interval, self.required_interval).or_else(|| {
            missed(
                self.period.map_or("required first output", |_| "required worst case"),
                best.first_output,
                self.required_first_output,
            )
        });
        match hard {
            Some(message) => {
                Err(error!("{message}").code(Code::TargetImpossible).help("allow more tiles or faster ports"))
            }
            None => Ok(missed("target interval", best.interval, self.target_interval)),
        }
    }
}
