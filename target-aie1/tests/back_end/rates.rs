//! At a given rate every event stays within the reported best and worst case, whatever gaps come between events.

use gaia_dialects::ir::Code;
use gaia_target_aie1::{Platform, describe, timing};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, emulate, interpret, project};
use super::networks::{any_network, assert_close, events, run_passes};
use super::requests::BACK_END;

const EVENTS: usize = 1000;

/// In core cycles. An event starts on the first clock of the PLIOs after its time.
fn arrivals(platform: &Platform, random: &mut ChaCha8Rng) -> Vec<f64> {
    let (period, clock) = (platform.event_period().unwrap(), platform.plio_clock());
    let (gaps, mut time) = (*[0.0, 0.01, 0.3].choose(random).unwrap(), random.random_range(0.0..clock));
    let next = |_| {
        time += period * if random.random_bool(gaps) { random.random_range(1.0..30.0) } else { 1.0 };
        (time / clock).ceil() * clock
    };
    (0..EVENTS).map(next).collect()
}

/// Gives the groups of ports, unless the rate is out of reach.
fn check_rate(seed: u64) -> Option<u64> {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut module = any_network(random);
    let rows = (0..4).flat_map(|_| events(&module, random)).collect_vec();
    let expected = interpret(&module, &rows);
    let options = [
        &["event-period-ns=25", "event-period-ns=37.3", "event-period-ns=120", "event-period-ns=900"][..],
        &["plio-bits=128 max-plios=16", "plio-bits=64 max-plios=8", "plio-bits=128 plio-frequency-mhz=320"],
        &["", "max-tiles=24"],
    ];
    let options = options.map(|group| group.choose(random).unwrap()).iter().join(" ");
    let (what, schedule) =
        (format!("seed {seed}, {options}"), format!("aie1-schedule{{search-effort=0.01 {options}}}"));
    if let Err(error) = run_passes(&mut module, &format!("convert-nn-to-loop,{schedule}")) {
        assert!([Code::TargetImpossible, Code::ResourceFit].contains(&error.0[0].code), "{what}: {error}");
        return None;
    }
    run_passes(&mut module, BACK_END).unwrap_or_else(|error| panic!("{what}: {error}"));
    assert_close(&interpret(&module, &rows), &expected, &what);
    if seed.is_multiple_of(6) {
        assert_close(&emulate(&project(&module, &rows), Some(&rows), ""), &expected, &what);
    }

    let (platform, manifest) = (Platform::read(&module.attrs).unwrap(), describe(&module).unwrap().json());
    let [best, worst] = ["best_case_us", "worst_case_us"].map(|key| manifest["program_latency"][key].as_f64().unwrap());
    let timing = timing::analyse(&module).unwrap();
    for _ in 0..3 {
        let (latencies, has_waited) = timing.replay(&arrivals(&platform, random)).unwrap();
        assert!(!has_waited && latencies.len() == EVENTS, "{what}: an input had to wait");
        for (event, latency) in latencies.into_iter().map(|cycles| platform.device.microseconds(cycles)).enumerate() {
            assert!((best..=worst).contains(&latency), "{what}: event {event} takes {latency}, not {best} to {worst}");
        }
    }
    manifest["aie_program"]["port_groups"].as_u64()
}

#[test]
fn no_event_is_outside_the_best_and_the_worst_case() {
    let groups = (0..draws(24)).filter_map(check_rate).collect_vec();
    assert!(groups.len() >= 12 && groups.contains(&1) && groups.iter().any(|&count| count > 2), "{groups:?}");
}
