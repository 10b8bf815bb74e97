//! Tests rules by running both sides on seeded shapes, and on random and edge values.
//!
//! An `exact` rule must give the same bits, also on infinities, NaN, subnormals and the largest floats. Any NaN equals
//! any other. A `rounding` rule is tried on values up to 1e4, and may be off by 1e-4 of the result plus 2e-6 of the
//! largest intermediate.
//!
//! A `rounding` rule that has a `const` is also tried on constants from 1e-8 to 1e6, with inputs that nearly cancel
//! them. There the right side may err only about as much as the left side's own roundings could, so a rule that loses a
//! small term or creates a cancellation is unsound.
//!
//! An op whose operands would never fit by chance, such as `conv`, guides the checker with `OpDef::example`. A rule
//! that calls `sparsity` or `varying` is also tried on constants with rows or blocks of zeros, and on one-hot matrices.

mod case;
mod instance;
mod stress;
mod values;

use std::fmt;

use gaia_dialects::ir::Position;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::RuleSet;
use crate::language::Rule;
use case::{Case, Fault};
use instance::{Generator, Instance};
use values::Hints;

/// A rule is done after this many cases, or when it has had all its attempts at shapes.
const CASES: usize = 200;
const ATTEMPTS: usize = 3000;
/// Or when this many attempts in a row found none.
const MAX_MISFITS: usize = 100;
const VALUES_PER_INSTANCE: usize = 4;
/// How often a rule that changes rounding is tried on inputs that cancel its constants.
const STRESS_CASES: usize = 600;
/// With fewer cases than this a rule does not pass.
const MIN_CASES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Both sides agreed in this many cases.
    Passed(usize),
    /// With a counterexample.
    Unsound(String),
    /// With the reason.
    NotExercised(String),
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule's quoted name, with its op and direction if it has several.
    pub rule: String,
    pub at: Position,
    pub exact: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub struct CheckReport(pub Vec<Finding>);

impl CheckReport {
    /// Whether there are rules, and every one passed.
    pub fn passed(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|finding| matches!(finding.verdict, Verdict::Passed(_)))
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut passed, mut unsound, mut idle) = (0, 0, 0);
        for Finding { rule, at, exact, verdict } in &self.0 {
            let agreement = if *exact { "bit for bit" } else { "up to rounding" };
            let (count, text) = match verdict {
                Verdict::Passed(cases) => (&mut passed, format!("passed: {cases} cases agree {agreement}")),
                Verdict::Unsound(example) => (&mut unsound, format!("is UNSOUND: {example}")),
                Verdict::NotExercised(reason) => (&mut idle, format!("was NOT EXERCISED: {reason}")),
            };
            *count += 1;
            writeln!(f, "{at}: rule {rule} {text}")?;
        }
        writeln!(f, "{passed} passed, {unsound} unsound, {idle} not exercised")
    }
}

/// The result depends on the rules alone.
pub fn check_rules(rules: &RuleSet) -> CheckReport {
    let finding =
        |rule: &Rule| Finding { rule: rule.title(), at: rule.at.clone(), exact: rule.exact, verdict: check(rule) };
    CheckReport(rules.rules().iter().map(finding).collect())
}

fn check(rule: &Rule) -> Verdict {
    if rule.is_definition() {
        let reason = "it defines a custom operator, so there is nothing to compare it with\n  \
                      help: compare `gaia_ml run MODEL --rules FILE` with the outputs of your own framework, and \
                      keep definitions in a file apart from the rules that you check";
        return Verdict::NotExercised(reason.to_owned());
    }
    let (mut rng, hints) = (ChaCha8Rng::seed_from_u64(0), Hints::of(rule));
    let (mut agreed, mut faults, mut obstacles) = (0, Vec::<Fault>::new(), Vec::new());
    let (mut misfit, mut misfits, mut instances) = (None, 0, Vec::new());
    for _ in 0..ATTEMPTS {
        match Generator::new(rule, &hints, &mut rng).generate() {
            Err(error) => {
                misfit = Some(format!("no shapes and attributes were found for it: {}", error.message()));
                misfits += 1;
            }
            Ok(instance) => {
                misfits = 0;
                let before = agreed;
                for _ in 0..VALUES_PER_INSTANCE {
                    match case::run(rule, &instance, &hints, &mut rng) {
                        Case::Agreed => agreed += 1,
                        Case::Failed(fault) => faults.push(fault),
                        Case::Skipped(reason) => obstacles.push(reason),
                    }
                }
                instances.extend(instance.with_weights().filter(|_| agreed > before));
            }
        }
        if agreed + faults.len() >= CASES || misfits == MAX_MISFITS {
            break;
        }
    }
    if faults.is_empty() && !rule.exact {
        faults = stress(rule, &instances, &mut rng);
    }
    if let Some(fault) = faults.into_iter().min_by_key(|fault| fault.rank) {
        return Verdict::Unsound(fault.text);
    }
    if agreed >= MIN_CASES {
        return Verdict::Passed(agreed);
    }
    let commonest = obstacles.into_iter().counts().into_iter().map(|(reason, count)| (count, reason)).max();
    let reason = commonest.map(|(_, reason)| reason).or(misfit).unwrap_or_default();
    Verdict::NotExercised(format!("{agreed} usable cases; {reason}"))
}

fn stress(rule: &Rule, instances: &[Instance], rng: &mut ChaCha8Rng) -> Vec<Fault> {
    let cases = instances.iter().cycle().take(STRESS_CASES).map(|instance| case::run_stressed(rule, instance, rng));
    cases.filter_map(|case| if let Case::Failed(fault) = case { Some(fault) } else { None }).collect()
}
