//! Text is a file of rules, or it is refused with a diagnostic that can be shown.
#![no_main]

use std::sync::LazyLock;

use gaia_dialects::ir::Registry;
use gaia_rewrites::RuleSet;

static DIALECTS: LazyLock<Registry> = LazyLock::new(gaia_dialects::registry);

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = RuleSet::default().add_text("input", text, &DIALECTS) {
        error.0.iter().for_each(|diagnostic| drop(diagnostic.render(text)));
    }
});
