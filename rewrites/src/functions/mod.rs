//! The named guards and constant functions that rules may call.

mod lists;
mod operators;
mod structure;
mod tensors;

use gaia_dialects::Result;
use indexmap::IndexMap;

use crate::{Scope, Value};

/// Is given one value for each parameter. An error in a guard declines the match.
type Call = fn(&mut Scope, &[Value]) -> Result<Value>;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub summary: &'static str,
    pub(crate) call: Call,
}

impl Function {
    pub fn new(name: &'static str, parameters: &'static [&'static str], summary: &'static str, call: Call) -> Self {
        Self { name, parameters, summary, call }
    }

    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters.join(", "))
    }
}

/// The functions that a [`RuleSet`](crate::RuleSet) knows. The default holds the built-in ones.
#[derive(Clone, Debug)]
pub struct Functions(IndexMap<&'static str, Function>);

impl Default for Functions {
    fn default() -> Self {
        let all = [tensors::functions(), lists::functions(), structure::functions(), operators::functions()];
        Self(all.into_iter().flatten().map(|function| (function.name, function)).collect())
    }
}

impl Functions {
    pub fn add(&mut self, function: Function) {
        self.0.insert(function.name, function);
    }

    /// Makes `integers()` hold.
    pub fn assume_integers(&mut self) {
        self.add(Function { call: |_, _| Ok(true.into()), ..structure::integers() });
    }

    pub fn get(&self, name: &str) -> Option<&Function> {
        self.0.get(name)
    }

    /// Those that are called by name, not through an operator.
    pub fn iter(&self) -> impl Iterator<Item = &Function> {
        self.0.values().filter(|function| !function.summary.is_empty())
    }
}
