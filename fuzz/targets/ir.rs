//! Text is refused with a diagnostic that can be shown, or it is a valid module that prints as a valid module.
#![no_main]

use std::sync::LazyLock;

use gaia_dialects::ir::{Registry, parse, verify};

static DIALECTS: LazyLock<Registry> = LazyLock::new(gaia_dialects::registry);

libfuzzer_sys::fuzz_target!(|text: &str| {
    match parse("input", text).and_then(|module| verify(&module, &DIALECTS).map(|()| module)) {
        Ok(module) => verify(&parse("printed", &module.to_string()).unwrap(), &DIALECTS).unwrap(),
        Err(error) => error.0.iter().for_each(|diagnostic| drop(diagnostic.render(text))),
    }
});
