//! Takes one match of a rule through its clauses to its right side.

use gaia_dialects::ir::Type;
use gaia_dialects::{Error, error};
use itertools::Itertools;

use crate::language::{Clause, Rule};
use crate::matcher::{Match, bind_pattern};
use crate::value::Bindings;
use crate::{Scope, Term, Value};

/// Why a match was not rewritten.
pub enum Refusal<'r> {
    /// A clause does not hold, or could not be evaluated.
    Declined(&'r Clause, Option<Error>),
    /// The clauses hold, but the right side cannot be built.
    Unbuildable(Error),
    ChangesType {
        from: Vec<Type>,
        to: Vec<Type>,
    },
}

impl Refusal<'_> {
    pub fn reason(&self) -> String {
        match self {
            Self::Declined(clause, None) => format!("`{}` does not hold", clause.text),
            Self::Declined(clause, Some(error)) => format!("`{}` failed: {}", clause.text, error.message()),
            Self::Unbuildable(error) => format!("its right side cannot be built: {}", error.message()),
            Self::ChangesType { from, to } => {
                format!("it changes a type from {} to {}", from.iter().join(", "), to.iter().join(", "))
            }
        }
    }

    pub fn error(&self, rule: &Rule) -> Error {
        error!("rule {} was stopped: {}", rule.title(), self.reason()).at(&rule.at.clone().into())
    }
}

fn holds(scope: &mut Scope, clause: &Clause, bindings: &mut Bindings) -> gaia_dialects::Result<bool> {
    let value = scope.evaluate(&clause.value, bindings)?;
    clause.pattern.as_ref().map_or_else(|| value.get(), |pattern| Ok(bind_pattern(pattern, &value, bindings)))
}

/// The right side and its types, whatever those of the left side are.
pub fn instantiate<'r>(scope: &mut Scope, rule: &'r Rule, found: &Match) -> Result<Vec<(Term, Type)>, Refusal<'r>> {
    let mut bindings = found.bindings.clone();
    for clause in &rule.clauses {
        match holds(scope, clause, &mut bindings) {
            Ok(true) => {}
            other => return Err(Refusal::Declined(clause, other.err())),
        }
    }
    let values = scope.each(&rule.right, &bindings).map_err(Refusal::Unbuildable)?;
    let typed = |value: &Value| Ok((scope.term(value)?, scope.ty(value)?));
    values.iter().map(typed).collect::<Result<_, _>>().map_err(Refusal::Unbuildable)
}

/// The terms that replace the matched values.
pub fn replacement<'r>(scope: &mut Scope, rule: &'r Rule, found: &Match) -> Result<Vec<Term>, Refusal<'r>> {
    let (terms, to): (Vec<_>, Vec<_>) = instantiate(scope, rule, found)?.into_iter().unzip();
    let from = found.roots.iter().flat_map(|&root| scope.graph.types(root)).cloned().collect_vec();
    if from == to { Ok(terms) } else { Err(Refusal::ChangesType { from, to }) }
}
