//! The modelled latency, and the floors below it.

use gaia_dialects::ir::{Code, Module, Region};
use gaia_dialects::{Result, error};

use crate::aie1::{End, FloatIntrinsic, Graph, Plio};
use crate::device::LANES;
use crate::manifest::{
    ComputeFloor, Consistency, FifoMargin, IoFloor, KernelLatency, LatencyEstimates, LimitCheck, Manifest, Observed,
    ProgramLatency, RequestedLatency, Violation,
};
use crate::timing::InputFifo;
use crate::{names, search, timing};

/// For a placed module. The manifest's `schedule`, if there is one, says what the user asked for.
pub fn describe(module: &Module, graph: &Graph, manifest: &mut Manifest) -> Result<timing::Timing> {
    let (schedule, requested) = (manifest.schedule.as_ref(), manifest.schedule.as_ref().map(|it| it.requested));
    let (target_us, required_interval, required_first) =
        requested.map_or((None, None, None), |it| (it.target_ii_us, it.required_ii_us, it.required_first_output_us));
    let (macs, searched_interval) =
        (schedule.map(|it| it.macs as f64), schedule.and_then(|it| it.analysis.latency.steady_state_ii_us));
    let burst_events = requested.map_or(search::BURST_EVENTS, |it| it.burst_events);
    let timing = timing::analyse(module)?;
    let us = |cycles: f64| graph.platform.device.microseconds(cycles);
    let mut kernels = Vec::new();
    let fits = manifest.constraints.iter_mut().flat_map(|constraints| &mut constraints.kernels);
    for (index, (timed, fit)) in timing.kernels.iter().zip(fits).enumerate() {
        fit.program_memory_bytes = Some(timed.footprint.code_bytes);
        kernels.push(KernelLatency {
            kernel: names::kernel(graph, index),
            latency_us: us(timed.busy),
            busy_cycles: timed.busy,
            stalled_cycles: timed.stalled,
            loop_intervals: timed.loop_periods.clone(),
        });
    }
    let (first_output, interval) = (us(timing.first_output), us(timing.interval));
    let (paced, best_case) = (timing.paced.as_ref(), timing.best_case()?);
    if let (Some(period), None) = (graph.platform.event_period_ns, paced) {
        let error =
            error!("the graph does not keep an event every {period} ns: it falls behind, or an input must wait");
        return Err(error.code(Code::TargetImpossible).help("schedule it with this period"));
    }
    let worst_case = paced.map(|paced| us(paced.worst_case));
    let fifo = |fifo: &InputFifo| FifoMargin {
        plio: names::node(graph, End::Input(fifo.input)),
        capacity_words: fifo.capacity,
        most_used_words: fifo.most_used,
        margin_words: fifo.capacity - fifo.most_used,
    };
    let latency = ProgramLatency {
        event_period_ns: graph.platform.event_period_ns,
        best_case_us: best_case.map(us),
        worst_case_us: worst_case,
        by_event_us: paced.map(|paced| Vec::from_iter(paced.latencies.iter().copied().map(us))),
        input_fifos: paced.map(|paced| Vec::from_iter(paced.fifos.iter().map(fifo))),
        label: "modelled",
        // The test of the model against published measurements writes this file.
        model_error: serde_json::from_str(include_str!("../timing/error.json")).ok(),
        first_output_us: first_output,
        steady_state_ii_us: interval,
        total_us: first_output,
        burst_events,
        burst_us: us(timing.burst(burst_events)?),
        target_latency_us: target_us,
        margin_us: target_us.map(|target| target - interval),
        met_target: target_us.map(|target| interval <= target * (1.0 + 1e-8)),
        bottleneck: timing.bottleneck.clone(),
        kernels,
    };

    let wire_us = |plios: &[Plio]| {
        us(plios.iter().map(|plio| plio.port.wire).max().unwrap_or(0) as f64 * graph.platform.cycles_per_word())
            / graph.groups as f64
    };
    let (input, output) = (wire_us(&graph.inputs), wire_us(&graph.outputs));
    let multiplies = graph.kernels.iter().map(|kernel| multiplies(kernel.body)).sum::<f64>() / graph.events as f64;
    let macs = macs.unwrap_or(multiplies * LANES as f64);
    manifest.latency_estimates = Some(LatencyEstimates {
        theoretical_minimum_compute: ComputeFloor {
            label: "floor",
            latency_us: us(macs / (LANES * graph.kernels.len()) as f64),
            macs: macs as u64,
        },
        io_latency: IoFloor {
            label: "floor",
            input_us: input,
            output_us: output,
            steady_state_ii_us: input.max(output),
        },
        estimated_compiler_latency: latency.clone(),
        empirical_feedback: None,
        user_requested_latency: RequestedLatency {
            steady_state_ii_us: target_us.or(required_interval),
            first_output_us: required_first,
        },
        calibration_consistency: searched_interval.map(|searched| Consistency {
            schedule_steady_state_ii_us: searched,
            emitted_program_steady_state_ii_us: interval,
            delta_us: interval - searched,
            ratio: interval / searched,
        }),
    });
    let (latest, latest_us) = worst_case.map_or(("first_output_us", first_output), |worst| ("worst_case_us", worst));
    let limits = [("steady_state_ii_us", interval, required_interval), (latest, latest_us, required_first)];
    let violations = limits.into_iter().filter_map(|(metric, observed, limit)| {
        let limit = limit.filter(|limit| observed > limit * (1.0 + 1e-8))?;
        Some(Violation { metric, observed_us: observed, required_max_us: limit })
    });
    let violations = Vec::from_iter(violations);
    manifest.contract_evaluation = Some(LimitCheck {
        feasible: violations.is_empty(),
        observed: Observed {
            latency_basis: "modelled",
            first_output_us: first_output,
            steady_state_ii_us: interval,
            tile_count: graph.kernels.len(),
            kernel_count: graph.kernels.len(),
        },
        violations,
    });
    manifest.program_latency = Some(latency);
    Ok(timing)
}

/// The vector multiplications that a region runs.
fn multiplies(region: &Region) -> f64 {
    let each = region.ops.iter().map(|op| match &op.regions[..] {
        [body] => op.attrs.get::<usize>("count").unwrap_or(1) as f64 * multiplies(body),
        _ => FloatIntrinsic::named(&op.name).is_some_and(|intrinsic| intrinsic.multiplies).into(),
    });
    each.sum()
}
