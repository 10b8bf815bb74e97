//! Whatever is asked of the search, the result gives the model's numbers within the limits, or is refused with a reason.

use gaia_dialects::ir::{Code, Module};
use gaia_target_aie1::describe;
use gaia_target_aie1::strategy::{Kind, Strategy};
use itertools::Itertools;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, emulate, interpret, project};
use super::networks::{agreement, any_network, assert_close, convolutional_network, dense_network, events, run_passes};

pub const BACK_END: &str =
    "convert-sched-to-kernel,kernel-expand-math,kernel-simplify,convert-kernel-to-aie1,aie1-place";

/// Compiles a model under random options, some of them from `own`. Gives whether it was accepted.
pub fn check_random_request(
    mut module: Module,
    kind: Option<Kind>,
    own: &[&str],
    seed: u64,
    random: &mut ChaCha8Rng,
) -> bool {
    let rows = events(&module, random);
    let (expected, assert_agrees) = (interpret(&module, &rows), agreement(&module));
    let strategy = Strategy::all()
        .filter(|strategy| kind.is_some_and(|kind| strategy.serves(kind)))
        .choose(random)
        .filter(|_| random.random_bool(0.6));
    let tiles = *[1, 2, 3, 6, 12, 40].choose(random).unwrap();
    let mut options = vec![format!("search-effort=0.01 max-tiles={tiles}")];
    options.extend(strategy.map(|strategy| format!("schedule-implementation={}", strategy.name)));
    for group in [
        own,
        &["interface=window", "interface=auto"],
        &[
            "latency-metric=first-output",
            "latency-metric=interval",
            "latency-metric=burst",
            "schedule-objective=compact",
        ],
        &[
            "plio-bits=64",
            "plio-bits=128",
            "max-plios=9",
            "io-vectorization=padded",
            "vector-lanes=4",
            "target=xcvc1902",
        ],
    ] {
        options.extend(group.choose(random).filter(|_| random.random_bool(0.5)).map(ToString::to_string));
    }
    let what = format!("seed {seed}, {}", options.join(" "));
    if let Err(error) = run_passes(&mut module, &format!("convert-nn-to-loop,aie1-schedule{{{}}}", options.join(" "))) {
        assert!(
            [Code::ScheduleIllegal, Code::ResourceFit, Code::MemoryFit].contains(&error.0[0].code),
            "{what}: {error}"
        );
        println!("{what}: {}", error.message());
        return false;
    }
    run_passes(&mut module, BACK_END).unwrap_or_else(|error| panic!("{what}: {error}"));
    assert_agrees(&interpret(&module, &rows), &expected, &what);
    if seed.is_multiple_of(10) {
        assert_agrees(&emulate(&project(&module, &rows), Some(&rows), ""), &expected, &what);
    }
    let manifest = describe(&module).unwrap().json();
    assert!(manifest["aie_program"]["kernel_count"].as_u64().unwrap() <= tiles, "{what}");
    assert_eq!(manifest["latency_estimates"]["calibration_consistency"]["ratio"], 1.0, "{what}");
    for layer in manifest["schedule"]["analysis"]["operations"].as_array().unwrap() {
        if let Some(strategy) = strategy.filter(|_| kind.is_some_and(|kind| layer["op_kind"] == kind.to_string())) {
            assert_eq!(layer["implementation"], strategy.name, "{what}");
        }
    }
    true
}

#[test]
fn random_requests_for_dense_networks_are_met_or_refused() {
    let splits = [
        "multi-tile=output_split",
        "multi-tile=reduction_split",
        "multi-tile=batch_split",
        "tile-output=16",
        "tile-input=10",
    ];
    let accepted = (0..draws(40)).map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_random_request(dense_network(random), Some(Kind::Dense), &splits, seed, random)
    });
    let counts = accepted.counts();
    assert!(counts[&true] > counts[&false], "{counts:?}");
}

#[test]
fn any_network_compiles_when_nothing_is_forced() {
    for seed in 0..draws(36) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut module = if seed % 3 == 0 { convolutional_network(seed % 2 == 0, random) } else { any_network(random) };
        let rows = events(&module, random);
        let expected = interpret(&module, &rows);
        let pipeline = format!("convert-nn-to-loop,aie1-schedule{{search-effort=0.01}},{BACK_END}");
        let text = module.print(Default::default()).to_string();
        run_passes(&mut module, &pipeline).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert_close(&interpret(&module, &rows), &expected, &format!("seed {seed}"));
    }
}

#[test]
fn random_requests_for_convolutions_are_met_or_refused() {
    let splits = [
        "multi-tile=spatial_split",
        "multi-tile=output_split",
        "multi-tile=reduction_split",
        "multi-tile=spatial_output_split",
        "multi-tile=channel_unroll",
        "tile-input=4",
    ];
    let accepted = (0..draws(40)).map(|seed| {
        let (random, kind) =
            (&mut ChaCha8Rng::seed_from_u64(seed), if seed % 3 == 0 { Kind::Depthwise } else { Kind::Conv });
        check_random_request(convolutional_network(kind == Kind::Depthwise, random), Some(kind), &splits, seed, random)
    });
    let counts = accepted.counts();
    assert!(counts[&true] > counts[&false], "{counts:?}");
}
