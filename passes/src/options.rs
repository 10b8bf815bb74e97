//! The options of a pass.

use std::fmt::{self, Display};
use std::str::FromStr;

use gaia_dialects::ir::Attr;
use gaia_dialects::{Result, error};
use itertools::Itertools;

#[derive(Clone, Copy, Debug)]
pub struct OptionDef {
    pub name: &'static str,
    pub default: &'static str,
    pub summary: &'static str,
}

/// Option values, as text. A name may be given several times.
#[derive(Clone, Debug, Default)]
pub struct Options(Vec<(String, String)>);

impl Options {
    pub fn push(&mut self, name: &str, value: impl Display) {
        self.0.push((name.to_owned(), value.to_string()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every value given for a name, in order.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(key, _)| *key == name).map(|(_, value)| value)
    }

    /// The last value given for an option that may be unset.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.all(name).last().map(|text| parse(name, text)).transpose()
    }

    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| error!("option '{name}' is required"))
    }

    /// The comma-separated items of every value given for a name.
    pub fn list<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        self.all(name).flat_map(|text| text.split(',')).map(|item| parse(name, item.trim())).collect()
    }

    /// Only the declared options, with defaults for those not given.
    pub fn resolved(&self, declared: &[OptionDef]) -> Self {
        let mut resolved = Self::default();
        for def in declared {
            self.all(def.name).for_each(|value| resolved.push(def.name, value));
            if self.all(def.name).next().is_none() && !def.default.is_empty() {
                resolved.push(def.name, def.default);
            }
        }
        resolved
    }
}

/// The text that [`parse_options`](crate::parse_options) reads.
impl Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.iter().map(|(name, value)| {
            let odd = value.is_empty()
                || value.starts_with("//")
                || value.contains(|c: char| c.is_whitespace() || "}\"".contains(c));
            if odd { format!("{name}={}", Attr::from(value)) } else { format!("{name}={value}") }
        });
        write!(f, "{}", options.format(" "))
    }
}

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|cause| error!("option '{name}' cannot be '{text}': {cause}"))
}
