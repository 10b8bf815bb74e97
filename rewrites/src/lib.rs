//! Equality saturation over the generic IR, driven by rule files. `docs/rules.md` describes the language.

mod apply;
mod arithmetic;
mod check;
mod cost;
mod evaluate;
mod expansion;
mod explain;
mod extract;
mod functions;
mod graph;
mod language;
mod lowering;
mod matcher;
mod op_ref;
mod rule_set;
mod saturate;
mod scope;
mod value;

pub use check::{CheckReport, Finding, Verdict, check_rules};
pub use functions::{Function, Functions};
pub use lowering::OnnxLowering;
pub use rule_set::{CANONICALIZE, ONNX, RuleFile, RuleSet, SIMPLIFY};
pub use saturate::{Outcome, Settings, saturate};
pub use scope::Scope;
pub use value::{Term, Value};
