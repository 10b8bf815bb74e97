use gaia_dialects::ir::{Module, parse, verify};

pub fn module(text: &str) -> Module {
    let mut registry = gaia_dialects::registry();
    gaia_target_aie1::register(&mut registry, &mut Default::default());
    let module = parse("test.mlir", text).and_then(|module| verify(&module, &registry).map(|_| module));
    module.unwrap_or_else(|error| panic!("{}", error.0[0].render(text)))
}
