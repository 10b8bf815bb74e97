//! Every built-in rule passes the checker.

use gaia_rewrites::{CANONICALIZE, ONNX, RuleFile, RuleSet, SIMPLIFY, check_rules};

fn check(files: &[RuleFile]) {
    let mut rules = RuleSet::default();
    rules.add_built_in(files, &gaia_dialects::registry()).unwrap();
    let report = check_rules(&rules);
    assert!(report.passed(), "{report}");
}

#[test]
fn simplify_rules_are_sound() {
    check(SIMPLIFY);
}

#[test]
fn canonicalize_rules_are_sound() {
    check(CANONICALIZE);
}

#[test]
fn onnx_rules_agree_with_the_meanings_of_their_operators() {
    check(ONNX);
}
