//! Reads MLIR's syntax: what our printer writes, and what `mlir-opt` makes of it.

mod attrs;
mod cursor;
mod ops;

pub use cursor::Cursor;
use rustc_hash::FxHashMap;

use super::{Module, Type, Value};
use crate::Result;

/// Of all the constants that are written as one number.
const MAX_SPLAT_ELEMENTS: usize = 1 << 25;

/// Parses a file of IR, without verifying it. `file` is the name that diagnostics give.
pub fn parse(file: &str, text: &str) -> Result<Module> {
    let mut aliases = FxHashMap::default();
    let mut offset = 0;
    // MLIR defines location aliases after their uses, so all aliases are found first.
    for line in text.split_inclusive('\n') {
        if let Some((name, _)) = line.trim_start().strip_prefix('#').and_then(|line| line.split_once('=')) {
            aliases.insert(name.trim_end(), offset + line.find('=').map_or(0, |at| at + 1));
        }
        offset += line.len();
    }
    let (cursor, scopes) = (Cursor::new(file, text), vec![FxHashMap::default()]);
    let alias_budget = text.len().saturating_mul(16).max(1 << 20);
    Parser { cursor, aliases, types: FxHashMap::default(), alias_budget, splat_budget: MAX_SPLAT_ELEMENTS, scopes }
        .file()
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// Where the definition of each `#alias` starts.
    aliases: FxHashMap<&'a str, usize>,
    /// The type of each `!alias` so far.
    types: FxHashMap<&'a str, Type>,
    /// Bytes of expansion left: aliases of aliases could otherwise take exponential time.
    alias_budget: usize,
    /// Elements left for constants written as one number: a short file could otherwise fill the memory.
    splat_budget: usize,
    scopes: Vec<FxHashMap<&'a str, Vec<Value>>>,
}

impl Parser<'_> {
    /// `open item, item, ... close`
    fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.cursor.expect(open)?;
        self.cursor.descend()?;
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            if !items.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.error(format!("expected ',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        self.cursor.ascend();
        Ok(items)
    }

    /// Parses the definition of the `#alias` at the cursor with `item`.
    fn through_alias<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let at = self.cursor.position().into();
        self.cursor.expect("#")?;
        let name = self.cursor.word();
        let start = *self.aliases.get(name).ok_or_else(|| crate::error!("undefined alias '#{name}'").at(&at))?;
        self.cursor.descend()?;
        let resume = std::mem::replace(&mut self.cursor.offset, start);
        let parsed = item(self)?;
        let budget = self.alias_budget.checked_sub(self.cursor.offset - start);
        self.alias_budget = budget.ok_or_else(|| crate::error!("aliases expand too far").at(&at))?;
        self.cursor.offset = resume;
        self.cursor.ascend();
        Ok(parsed)
    }
}
