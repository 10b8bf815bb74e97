//! The rule language: its syntax tree, parser and static checks.

mod expression;
mod parse;
mod validate;

use gaia_dialects::ir::{Attr, Position};
use gaia_dialects::{Error, nn};

use crate::Function;
use crate::op_ref::OpRef;
pub use parse::parse;

/// One tree serves as pattern and as result, so that a rule can be read in both directions.
#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum Form {
    /// An index into the rule's variables.
    Variable(usize),
    Wildcard,
    Literal(Attr),
    List(Vec<Expr>),
    /// `items..` in a list.
    Splice(Box<Expr>),
    Op(OpExpr),
    Call(Function, Vec<Expr>),
    /// `pattern as name`.
    Named(Box<Expr>, usize),
    /// `or` ends at the first true operand, `and` at the first false one.
    Logic {
        ends_at: bool,
        operands: Vec<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct OpExpr {
    pub def: OpRef,
    pub operands: Vec<Expr>,
    pub attrs: Vec<(String, Expr)>,
    /// Whether `..` accepts attributes that are not listed.
    pub open: bool,
}

impl Expr {
    /// Visits this expression, then those in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match &self.form {
            Form::Variable(_) | Form::Wildcard | Form::Literal(_) => {}
            Form::List(items) | Form::Call(_, items) | Form::Logic { operands: items, .. } => {
                items.iter().for_each(|item| item.walk(visit));
            }
            Form::Splice(inner) | Form::Named(inner, _) => inner.walk(visit),
            Form::Op(op) => {
                op.operands.iter().chain(op.attrs.iter().map(|(_, value)| value)).for_each(|item| item.walk(visit));
            }
        }
    }

    /// The op at the top of a pattern.
    pub fn root(&self) -> Option<&OpExpr> {
        match &self.form {
            Form::Op(op) => Some(op),
            Form::Named(inner, _) => inner.root(),
            _ => None,
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(&self.at, message)
    }
}

fn error_at(at: &Position, message: impl Into<String>) -> Error {
    Error::new(message).at(&at.clone().into())
}

/// `where pattern = value`, or with no pattern the guard `if value`.
#[derive(Clone, Debug)]
pub struct Clause {
    pub pattern: Option<Expr>,
    pub value: Expr,
    /// As written, for explanations.
    pub text: String,
}

/// One direction of a written rule, for one choice of its op variable.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    /// What tells it from the others of that name, such as " (relu, reversed)".
    pub variant: String,
    pub at: Position,
    pub exact: bool,
    pub built_in: bool,
    pub variables: Vec<String>,
    pub left: Vec<Expr>,
    pub right: Vec<Expr>,
    pub clauses: Vec<Clause>,
}

impl Rule {
    pub fn title(&self) -> String {
        format!("'{}'{}", self.name, self.variant)
    }

    /// Whether it matches several values at once.
    pub fn is_joint(&self) -> bool {
        self.left.len() > 1
    }

    /// Whether it gives a custom operator its meaning.
    pub fn is_definition(&self) -> bool {
        let mut found = false;
        for pattern in &self.left {
            pattern.walk(&mut |expr| found |= matches!(&expr.form, Form::Op(op) if op.def.name == nn::OPAQUE));
        }
        found
    }
}
