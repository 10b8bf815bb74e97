//! One integer form of a model, and the choice among those that differ in the scales at their ports.

use gaia_dialects::host::{Host, RangeSource};
use gaia_dialects::ir::{Op, Region, Registry};
use gaia_dialects::rows::Spool;
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::calibrate::{Calibration, Policy, Probe};
use super::convert::{Converted, Converter};
use super::data::{Data, sample};
use super::graph::{Graph, Role};
use super::outputs::OutputErrors;
use super::precision::Request;
use super::ranges::Inputs;
use super::units;
use crate::cleanup::{eliminate_common, eliminate_dead};
use gaia_dialects::ir::Tensor;

/// The most events that forms are compared on.
const COMPARED_EVENTS: usize = 512;
/// Fewer scales serve if their error is within this factor of the best form's, or usual for the precision.
const SERVING_RATIO: f64 = 1.5;
/// Made-up events say nothing of a forest's error, so its features get a scale each if one has a unit this small.
const FOREST_UNIT_LIMIT: f32 = 1.0 / 16.0;

pub(super) struct Attempt {
    /// In the units of `host`.
    pub graph: Graph,
    calibration: Calibration,
    pub converted: Converted,
    /// That of `converted`, without dead code.
    pub body: Region,
    pub host: Host,
}

impl Attempt {
    /// With one scale for each tensor, unless a scale for each column of the inputs or outputs is clearly better.
    pub fn best(function: &Op, request: &Request, data: &Data, registry: &Registry) -> Result<Self> {
        let policy = Policy { headroom: request.headroom, is_guess: data.source == RangeSource::Guess };
        let given = Host::of(function)?;
        let attempt = |(function, host): (Op, Host), events: &[&Spool]| {
            let host = Host {
                inputs: host.inputs.scaled(&given.inputs),
                outputs: host.outputs.scaled(&given.outputs),
                ..host
            };
            Self::new(Graph::new(&function, request, registry)?, host, events, policy, registry)
        };
        let plain = attempt((function.clone(), Host::default()), &data.calibration())?;
        // A model's own scales are part of what it computes.
        if plain.graph.is_trained() {
            return plain.with_ranges(data, registry);
        }
        let regions = units::find(&plain.graph, &plain.calibration, &plain.converted, registry)?;
        let sides = [true, false].map(|side| regions.iter().filter(|it| it.has_input == side).collect_vec());
        let mut choices =
            sides.into_iter().filter(|side| !side.is_empty()).powerset().map(|it| it.concat()).collect_vec();
        if policy.is_guess && plain.graph.nodes.iter().any(|node| node.role == Role::Forest) {
            let needed = regions.iter().filter(|it| it.has_input && it.least_unit() <= FOREST_UNIT_LIMIT).count();
            choices.retain(|choice| needed == 0 || choice.iter().any(|region| region.has_input));
        }
        let in_units = |choice: &[&units::Region]| units::apply(&plain.graph, &plain.converted, choice, registry);
        if choices.len() > 1 {
            let samples: Vec<_> = data.calibration().into_iter().map(|it| sample(it, COMPARED_EVENTS)).try_collect()?;
            let samples = samples.iter().collect_vec();
            let error = |choice: &Vec<_>| {
                output_errors(&attempt(in_units(choice)?, &samples)?, samples[0], registry).map(|it| it.worst().error)
            };
            let errors: Vec<_> = choices.iter().map(error).try_collect()?;
            let enough = (errors.iter().copied().fold(f64::INFINITY, f64::min) * SERVING_RATIO)
                .max(request.narrowest().usual_error());
            choices.drain(..errors.iter().position(|&error| error <= enough).unwrap_or(0));
        }
        match choices.first().filter(|choice| !choice.is_empty()) {
            Some(choice) => attempt(in_units(choice)?, &data.calibration())?.with_ranges(data, registry),
            None => plain.with_ranges(data, registry),
        }
    }

    fn new(graph: Graph, host: Host, events: &[&Spool], policy: Policy, registry: &Registry) -> Result<Self> {
        let calibration = Calibration::new(&graph, events, &host.inputs, policy, registry)?;
        let converted = Converter::run(&graph, &calibration, registry)?;
        let mut body = converted.body.clone();
        eliminate_common(&mut body, registry);
        eliminate_dead(&mut body, registry);
        Ok(Self { graph, calibration, converted, body, host })
    }

    /// Refuses a fixed format that would end up on the tiles, with floats on the wire.
    pub fn check_formats(&self) -> Result<()> {
        let (uses, formats) = (self.body.use_counts(), &self.graph.formats[self.body.args.len()..]);
        let is_shared = |(output, format): (_, &Option<_>)| format.is_some() && uses[output] > 1;
        let is_sound = !self.body.yielded().iter().zip(formats).any(is_shared);
        ensure!(is_sound, "an output with a --port-format is the very same tensor as another; remove one of them");
        Ok(())
    }

    fn with_ranges(mut self, data: &Data, registry: &Registry) -> Result<Self> {
        let Self { graph, calibration, converted, body, host } = &self;
        let inputs = Inputs { graph, calibration, converted, body, units: &host.inputs, data }.columns(registry)?;
        self.host.inputs = inputs;
        let has_formats = self.graph.formats.iter().take(self.body.args.len()).any(Option::is_some);
        let calibrated = Some(data.source).filter(|_| !self.converted.calibrated.is_empty());
        self.host.source = calibrated.or(has_formats.then_some(RangeSource::Format));
        Ok(self)
    }
}

/// A row of real outputs.
pub(super) fn row(attempt: &Attempt, outputs: &[Tensor]) -> Result<Vec<f32>> {
    let values: Vec<_> = outputs.iter().map(Tensor::floats).try_collect()?;
    Ok(attempt.host.outputs.real(values.concat()))
}

/// Without a look at the layers.
pub(super) fn output_errors(attempt: &Attempt, events: &Spool, registry: &Registry) -> Result<OutputErrors> {
    let [float, integer] =
        [attempt.graph.body(), &attempt.body].map(|it| Probe::new(it, it.yielded().to_vec(), registry));
    let (float, integer, mut errors) = (float?, integer?, OutputErrors::new(&attempt.graph.function)?);
    for event in events.rows() {
        let event = attempt.host.inputs.in_units(&event?);
        errors.add(&row(attempt, &integer.run(&event)?)?, &row(attempt, &float.run(&event)?)?);
    }
    Ok(errors)
}
