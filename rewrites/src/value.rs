//! The values of the rule language.

use egg::Id;
use gaia_dialects::ir::{Attr, FromAttr};
use gaia_dialects::{Result, bail, error};

use crate::graph::ConstantId;

/// A tensor that a rule has matched or is building.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Class(Id),
    Constant(ConstantId),
    Staged(usize),
}

/// What an expression of the rule language gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Tensor(Term),
    Attr(Attr),
}

impl<T: Into<Attr>> From<T> for Value {
    fn from(attr: T) -> Self {
        Self::Attr(attr.into())
    }
}

impl Value {
    pub fn attr(&self) -> Result<&Attr> {
        if let Self::Attr(attr) = self { Ok(attr) } else { bail!("expected a number, text or list, found a tensor") }
    }

    /// The value as a Rust type, such as `Vec<usize>`.
    pub fn get<'a, T: FromAttr<'a>>(&'a self) -> Result<T> {
        let attr = self.attr()?;
        T::from_attr(attr).ok_or_else(|| error!("expected {}, found {attr}", T::describe()))
    }
}

/// The value of each variable of a rule, so far.
pub type Bindings = Vec<Option<Value>>;
