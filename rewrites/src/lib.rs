//! Equality saturation over the generic IR, driven by rule files. `docs/rules.md` describes the language.

mod apply;
mod arithmetic;
mod check;
mod expansion;
mod explain;
mod extract;
mod functions;
mod graph;
mod language;
mod matcher;
mod rule_set;
mod saturate;
mod scope;

pub use check::{CheckReport, Finding, Verdict, check_rules};
pub use functions::{Function, Functions};
pub use rule_set::{CANONICALIZE, RuleFile, RuleSet, SIMPLIFY};
pub use saturate::{Outcome, Settings, saturate};
pub use scope::{Scope, Term, Value};
