//! Graphs that fill the array or its ports.

use gaia_dialects::ir::{Code, Module, parse};
use gaia_target_aie1::aie1::Graph;
use gaia_target_aie1::{Platform, TestVectors, describe, emit, place, select};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::graphs::{LINK, STREAM, chain, mixed_chain, side_by_side, with_skips};
use super::harness::{lowered, registry};

/// The most switches on any route of a module that is placed validly.
fn longest_route(module: &Module) -> usize {
    let placed = lowered(module, Platform::default());
    assert_eq!(describe(&placed).unwrap().json()["constraints"]["fits"], true);
    Graph::new(&placed).unwrap().nets.iter().flat_map(|net| &net.readers).map(|reader| reader.hops).max().unwrap()
}

fn refusal(mut module: Module, platform: Platform) -> String {
    select(&mut module).unwrap();
    let error = place(&mut module, platform).unwrap_err();
    assert_eq!(error.0[0].code, Code::ResourceFit);
    error.message()
}

#[test]
fn a_pipeline_has_short_streams() {
    assert!(longest_route(&chain(&["k"; 20], STREAM, "1.0")) <= 3);
}

#[test]
fn every_tile_can_be_used_and_no_more() {
    for channel in [STREAM, LINK] {
        longest_route(&chain(&["k"; 472], channel, "1.0"));
    }
    let message = refusal(chain(&["k"; 473], STREAM, "1.0"), Platform::default());
    assert_eq!(message, "the graph has 473 kernels, and xcvp2802 has 472 tiles");
}

/// The first starts in the middle of the array, which leaves no room for the second on either side.
#[test]
fn long_cascades_are_laid_end_to_end() {
    longest_route(&mixed_chain(&["k"; 472], |index| if index == 2 { STREAM } else { LINK }, "1.0"));
}

#[test]
fn many_plios_spread_over_the_columns() {
    assert!(longest_route(&side_by_side(16, STREAM)) <= 5);
    longest_route(&side_by_side(120, LINK));
    let message = refusal(side_by_side(142, LINK), Platform { plio_bits: 128, ..Platform::default() });
    assert_eq!(message, "the graph has more output PLIOs than xcvp2802 can connect");
}

#[test]
fn tangled_streams_are_routed_until_the_switches_are_full() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut tangle = |kernels| with_skips(kernels, |index| random.random_range(0..=index));
    longest_route(&tangle(100));
    assert!(refusal(tangle(472), Platform::default()).starts_with("the switches have no room for a stream from"));
}

#[test]
fn a_deep_fifo_needs_a_tile_with_room() {
    let deepened = |kernels: usize| {
        let placed = lowered(&chain(&vec!["k"; kernels], STREAM, "1.0"), Platform::default()).to_string();
        let edited = parse("edited", &placed.replacen("hops = ", "fifo_depths = [8188], hops = ", 1)).unwrap();
        emit(&edited, &registry(), &TestVectors { inputs: Vec::new(), golden: Vec::new() }).map(drop)
    };
    deepened(2).unwrap();
    let error = deepened(472).unwrap_err();
    assert_eq!(error.0[0].code, Code::MemoryFit);
    assert!(error.message().starts_with("no tile has room for the 32752-byte FIFO"), "{error}");
}
