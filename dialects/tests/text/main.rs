//! Seeded tests of the printer and the parser.

mod random_ir;

use gaia_dialects::ir::{Module, Op, PrintOptions, Region, Value, ValueMap, parse, types_of, verify};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use random_ir::random_module;

/// Compares trees and not their text, so that what the printer drops is missed.
fn assert_same_ops(written: &[Op], read: &[Op], same: &mut ValueMap<Value>) {
    fn pair(written: &[Value], read: &[Value], same: &mut ValueMap<Value>) {
        assert_eq!(types_of(written), types_of(read));
        same.extend(written.iter().cloned().zip(read.iter().cloned()));
    }
    assert_eq!(written.len(), read.len());
    for (a, b) in written.iter().zip(read) {
        assert_eq!((&a.name, &a.attrs, &a.location), (&b.name, &b.attrs, &b.location));
        assert!(a.operands.iter().map(|operand| &same[operand]).eq(&b.operands), "the operands of {} differ", a.name);
        assert_eq!(a.regions.len(), b.regions.len());
        for (Region { args, ops }, other) in a.regions.iter().zip(&b.regions) {
            pair(args, &other.args, same);
            assert_same_ops(ops, &other.ops, same);
        }
        pair(&a.results, &b.results, same);
    }
}

fn full_text(module: &Module) -> String {
    module.print(PrintOptions { debug_info: true, elide_above: None }).to_string()
}

#[test]
fn printing_then_parsing_gives_the_same_module() {
    for seed in 0..300 {
        let written = random_module(seed);
        let text = full_text(&written);
        let read = parse("random.mlir", &text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert_eq!(written.attrs, read.attrs);
        assert_same_ops(&written.ops, &read.ops, &mut ValueMap::default());
        assert_eq!(text, full_text(&read), "seed {seed}");
    }
}

/// Does with a text all that a tool would, and says whether it was accepted.
fn accepts(text: &str, registry: &gaia_dialects::ir::Registry) -> bool {
    let outcome = parse("mutant.mlir", text).and_then(|module| verify(&module, registry).map(|()| module));
    match &outcome {
        Ok(module) => drop(parse("printed.mlir", &full_text(module)).unwrap_or_else(|e| panic!("{e}\n{text}"))),
        Err(error) => error.0.iter().for_each(|diagnostic| assert!(diagnostic.render(text).contains("error: "))),
    }
    outcome.is_ok()
}

fn mutate(text: &str, random: &mut ChaCha8Rng) -> String {
    const NUMBERS: [&str; 8] = ["0", "1", "2", "7", "-1", "2147483647", "9223372036854775807", "99999999999999999999"];
    const TOKENS: &str = "( ) { } [ ] < > \" \\ % # ^ ! : , = - x é \u{1F600} \t \n \0 // loc( dense< 0x f32 i1 index";
    let mut pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric() || c == 'x').collect();
    let mut number = String::new();
    let (at, other) = (random.random_range(0..pieces.len()), random.random_range(0..pieces.len()));
    match random.random_range(0..8) {
        0 => pieces.truncate(at + 1),
        1 => pieces[at] = " ",
        2 => pieces.swap(at, other),
        3 => pieces.insert(at, TOKENS.split(' ').collect::<Vec<_>>().choose(random).unwrap()),
        // Another number mostly keeps the syntax, and so reaches the verifiers.
        _ => {
            if let Some(piece) = pieces[at..].iter_mut().find(|piece| piece.starts_with(|c: char| c.is_ascii_digit())) {
                number.extend([*NUMBERS.choose(random).unwrap(), piece.trim_start_matches(char::is_numeric)]);
                *piece = &number;
            }
        }
    }
    pieces.concat()
}

#[test]
fn mutated_text_never_panics() {
    let (registry, mut random) = (gaia_dialects::registry(), ChaCha8Rng::seed_from_u64(0));
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../lit-tests/round-trip")).unwrap();
    let mut texts: Vec<_> = folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    texts.retain(|text| text.contains("func.func"));
    texts.iter_mut().for_each(|text| *text = text.split_inclusive('\n').filter(|l| !l.starts_with("//")).collect());
    texts.sort();
    texts.extend((0..4).map(|seed| full_text(&random_module(seed))));
    let (mut accepted, mut refused) = (0, 0);
    for text in &texts {
        for _ in 0..400 {
            let mutant = (0..random.random_range(1..3)).fold(text.clone(), |text, _| mutate(&text, &mut random));
            *(if accepts(&mutant, &registry) { &mut accepted } else { &mut refused }) += 1;
        }
    }
    assert!(accepted > 50 && refused > 50, "{accepted} accepted, {refused} refused");
}

fn refusal(text: &str) -> String {
    parse("large.mlir", text).map(drop).unwrap_err().message()
}

#[test]
fn deep_nesting_is_refused() {
    let attr = "\"a.b\"() {a = ";
    let map = format!("{attr}affine_map<(d0) -> ");
    let (dense, location) = (format!("{attr}dense<"), "\"a.b\"() : () -> () loc(");
    let nests = [
        ("", "\"a.b\"() ({"),
        ("", "func.func @f() {"),
        (attr, "["),
        (attr, "{a = "),
        (&dense, "["),
        (&map, "("),
        (location, "fused["),
        (location, "\"name\"("),
    ];
    for (start, level) in nests {
        assert_eq!(refusal(&(start.to_owned() + &level.repeat(100_000))), "nested more than 64 deep", "{level}");
    }
    assert_eq!(refusal("#a = #a"), "nested more than 64 deep");
}

#[test]
fn a_short_text_cannot_ask_for_unbounded_work() {
    let doubling: String = (1..30).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1)).collect();
    assert_eq!(refusal(&format!("#a0 = 1\n{doubling}")), "aliases expand too far");
    let splats = "#a = dense<0.0> : tensor<2xf32>\n#b = dense<0.0> : tensor<268435456xf32>";
    assert_eq!(refusal(splats), "the constants of this file are too large together");
    assert!(refusal(&format!("#a = tensor<{}f32>", "1x".repeat(33))).contains("33 axes exceeds"));
    assert!(refusal(&format!("#a = affine_map<({}d) -> ()>", "d, ".repeat(64))).contains("65 axes exceeds"));
}
