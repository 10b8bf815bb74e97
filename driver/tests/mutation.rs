//! Damages the round-trip sample of every dialect, and feeds it to the parser and the verifiers.

use gaia_dialects::ir::{Registry, parse, verify};
use gaia_driver::Toolchain;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Does with a text all that a tool would, and says whether it was accepted.
fn accepts(text: &str, registry: &Registry) -> bool {
    let outcome = parse("mutant.mlir", text).and_then(|module| verify(&module, registry).map(|()| module));
    match &outcome {
        Ok(module) => drop(parse("printed.mlir", &module.to_string()).unwrap_or_else(|e| panic!("{e}\n{text}"))),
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
    let (registry, mut random) = (Toolchain::default().dialects, ChaCha8Rng::seed_from_u64(0));
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../lit-tests/round-trip")).unwrap();
    let mut texts: Vec<_> = folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    texts.push(include_str!("../../lit-tests/ir/mlir-spellings.mlir").into());
    texts.iter_mut().for_each(|text| *text = text.split_inclusive('\n').filter(|l| !l.starts_with("//")).collect());
    texts.sort();
    let (mut accepted, mut refused) = (0, 0);
    for text in &texts {
        for _ in 0..400 {
            let mutant = (0..random.random_range(1..3)).fold(text.clone(), |text, _| mutate(&text, &mut random));
            *(if accepts(&mutant, &registry) { &mut accepted } else { &mut refused }) += 1;
        }
    }
    assert!(accepted > 50 && refused > 50, "{accepted} accepted, {refused} refused");
}
