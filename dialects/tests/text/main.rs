//! Seeded tests of the printer and the parser.

mod random_ir;

use gaia_dialects::ir::{Module, Op, PrintOptions, Region, Value, ValueMap, parse, types_of};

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
