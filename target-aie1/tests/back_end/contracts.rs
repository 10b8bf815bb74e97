//! Each strategy keeps its contract, on pieces of random layers in every number type.

use gaia_dialects::ir::Module;
use gaia_dialects::sched::{Mode, Schedule};
use gaia_passes::plan::Network;
use gaia_target_aie1::describe;
use gaia_target_aie1::strategy::{Kind, Lanes, Shape, Split, Strategy};
use itertools::{Itertools, iproduct};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, interpret, registry};
use super::networks::{agreement, run_passes};
use super::quantized::{draw, quantized};
use super::requests::BACK_END;

const TYPES: [&str; 4] = ["float32", "int32", "int16", "int8"];

/// A model of nests, and events for it.
fn model(seed: u64, precision: &str) -> (Module, Vec<Vec<f32>>) {
    let (module, rows) = draw(seed);
    let mut module = if precision == "float32" { module } else { quantized(&module, precision, &rows) };
    run_passes(&mut module, "nn-assign-layouts,convert-nn-to-loop").unwrap();
    (module, rows)
}

/// The kind and shape of each layer, with its plainest schedule.
fn layers(module: &Module) -> Vec<(Shape, Schedule, gaia_dialects::loops::Nest, bool)> {
    let mut module = module.clone();
    run_passes(&mut module, "convert-loop-to-sched,sched-fuse").unwrap();
    let network = Network::new(module.model().unwrap(), &registry()).unwrap();
    let layers = network.layers.iter().zip(network.schedules().unwrap());
    layers.map(|(layer, plain)| (Shape::of(layer, 8), plain, layer.nest.clone(), layer.combiner.is_some())).collect()
}

fn may_be_in_lanes(lanes: Lanes, piece: &Shape, axis: usize) -> bool {
    let is = |split| piece.axis(split) == Some(axis);
    match lanes {
        Lanes::Outputs | Lanes::OutputChannels => is(Split::Output),
        Lanes::Pixels => is(Split::Batch) || is(Split::Column),
        Lanes::ChannelsOrPixels => is(Split::Output) || is(Split::Batch) || is(Split::Column),
        Lanes::AnyParallelAxis => axis < piece.parallel,
        Lanes::Reduction => axis >= piece.parallel,
        Lanes::Trees | Lanes::Nothing => false,
    }
}

#[test]
fn an_admitted_piece_gets_legal_schedules_of_the_promised_form() {
    let (mut admitted, mut refused) = (Vec::new(), Vec::new());
    for (seed, precision) in iproduct!(0..draws(60), TYPES) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        for ((whole, plain, nest, regroups), strategy) in iproduct!(layers(&model(seed, precision).0), Strategy::all())
        {
            let (contract, what) = (&strategy.contract, format!("seed {seed} in {precision}, {}", strategy.name));
            let sizes = Split::ALL.map(|split| *whole.piece_sizes(split).choose(random).unwrap());
            for piece in [whole.piece(sizes), whole.clone()] {
                let Ok(variants) = strategy.variants(&piece) else {
                    refused.extend(strategy.serves(piece.kind).then_some(strategy.name));
                    continue;
                };
                assert!(contract.kinds.contains(&piece.kind) && !variants.is_empty(), "{what}");
                admitted.push(strategy.name);
                for variant in variants {
                    assert!(variant.lanes.is_none_or(|axis| may_be_in_lanes(contract.lanes, &piece, axis)), "{what}");
                    if piece.extents == whole.extents {
                        let mut schedule = plain.clone();
                        let applied =
                            variant.apply(&mut schedule, &piece).and_then(|()| schedule.check(&nest, regroups));
                        applied.unwrap_or_else(|error| panic!("{what}, {variant:?}: {error}"));
                        let slides = schedule.loops.iter().any(|level| level.mode == Mode::Slide);
                        assert_eq!(slides, contract.line_buffer && piece.streaming_axis().is_some(), "{what}");
                    }
                }
            }
        }
    }
    for strategy in Strategy::all().filter(|strategy| !strategy.serves(Kind::Forest)) {
        assert!(admitted.contains(&strategy.name), "{} was never tried", strategy.name);
        assert!(strategy.contract.requires.is_some() || !refused.contains(&strategy.name), "{}", strategy.name);
    }
    assert!(["mmul_direct", "conv2d_pointwise"].iter().all(|name| refused.contains(name)));
}

/// Forests have this test in their own file.
#[test]
fn each_strategy_compiles_in_every_type_and_interface_that_the_manifest_lists() {
    for (strategy, (at, precision)) in iproduct!(Strategy::all(), TYPES.into_iter().enumerate()) {
        let takes = |module: &Module| {
            let forced = |shape: &Shape| {
                strategy.serves(shape.kind) && shape.kind.has_weights() == strategy.contract.kinds[0].has_weights()
            };
            let shapes = layers(module).into_iter().map(|layer| layer.0).collect_vec();
            let is_small = shapes.iter().map(Shape::points).sum::<usize>() < 4000;
            is_small
                && shapes.iter().any(forced)
                && shapes.iter().filter(|it| forced(it)).all(|it| strategy.contract.admits(it).is_ok())
        };
        if strategy.serves(Kind::Forest) {
            continue;
        }
        let what = format!("{} in {precision}", strategy.name);
        let Some((mut module, rows)) = (0..400).map(|seed| model(seed, precision)).find(|it| takes(&it.0)) else {
            let excluded =
                strategy.contract.requires.is_some_and(|requirement| requirement.summary().contains(precision));
            assert!(excluded, "{what} admits no model, and its contract does not say so");
            continue;
        };
        let (expected, assert_agrees, interface) =
            (interpret(&module, &rows), agreement(&module), ["stream", "window"][at % 2]);
        let options =
            format!("search-effort=0 max-tiles=4 interface={interface} schedule-implementation={}", strategy.name);
        run_passes(&mut module, &format!("aie1-schedule{{{options}}},{BACK_END}"))
            .unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_agrees(&interpret(&module, &rows), &expected, &what);
        let schedule = describe(&module).unwrap().schedule.unwrap();
        assert!(schedule.analysis.operations.iter().any(|layer| layer.implementation == strategy.name), "{what}");
        let contract = &schedule.strategies.iter().find(|entry| entry.name == strategy.name).unwrap().contract;
        assert_eq!((contract.types, contract.interfaces), (&TYPES[..], &["stream", "window"][..]));
    }
}
