//! Random programs give the same numbers as `kernel` IR, as `aie1` IR and as C++.

use gaia_target_aie1::Platform;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::harness::{assert_same, emulate, interpret, lowered, project, registry};
use super::random_programs::{random_graph, random_rows};

#[test]
fn selection_and_placement_keep_every_number() {
    let registry = registry();
    for seed in 0..150 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (module, rows) = (random_graph(&mut random, &registry, 1), random_rows(&mut random, 2));
        let expected = interpret(&module, &rows);
        assert!(expected.iter().flatten().filter(|value| value.is_finite()).count() > 60, "seed {seed} says little");
        assert_same(&interpret(&lowered(&module, Platform::default()), &rows), &expected, &format!("seed {seed}"));
    }
}

#[test]
fn the_emitted_code_keeps_every_number_and_stays_in_bounds() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (module, rows) = (random_graph(&mut random, &registry(), 16), random_rows(&mut random, 5));
    let project = project(&lowered(&module, Platform::default()), &[]);
    let found = emulate(&project, Some(&rows), "-Wall -Wextra -Werror");
    assert_same(&found, &interpret(&module, &rows), "the emulation");
}
