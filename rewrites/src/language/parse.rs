//! Reads the declarations of a rule file.

use gaia_dialects::Result;
use gaia_dialects::ir::{Cursor, Position, Registry};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::validate::validate;
use super::{Clause, Expr, Rule, error_at};
use crate::Functions;
use crate::op_ref::OpRef;

/// In one file, counting each direction and each op of a `for`.
const MAX_RULES: usize = 4096;
const MAX_NAME_BYTES: usize = 1024;

pub(super) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub text: &'a str,
    pub registry: &'a Registry,
    pub functions: &'a Functions,
    op_sets: IndexMap<&'a str, Vec<OpRef>>,
    pub rule: RuleState<'a>,
}

/// What the parser knows of the rule that it is in.
#[derive(Default)]
pub(super) struct RuleState<'a> {
    pub variables: IndexSet<&'a str>,
    pub clauses: Vec<Clause>,
    pub op_variable: Option<(&'a str, OpRef)>,
    pub terms: usize,
}

pub fn parse(file: &str, text: &str, registry: &Registry, functions: &Functions) -> Result<Vec<Rule>> {
    let cursor = Cursor::new(file, text);
    let mut parser = Parser { cursor, text, registry, functions, op_sets: IndexMap::new(), rule: RuleState::default() };
    let (mut rules, mut names) = (Vec::new(), IndexSet::new());
    while !parser.cursor.rest().is_empty() {
        if parser.keyword("ops") {
            let name = parser.name("a name for the ops")?;
            parser.cursor.expect("=")?;
            let ops = parser.op_list()?;
            parser.op_sets.insert(name, ops);
        } else {
            let at = parser.cursor.position();
            rules.extend(parser.declaration(&mut names)?);
            if rules.len() > MAX_RULES {
                return Err(error_at(&at, format!("a file may have at most {MAX_RULES} rules")));
            }
        }
    }
    Ok(rules)
}

const KEYWORDS: [&str; 13] =
    ["and", "as", "const", "exact", "for", "if", "in", "not", "ops", "or", "rounding", "rule", "where"];

impl<'a> Parser<'a> {
    /// The next word, which may hold single dots. It is not consumed.
    pub fn peek_word(&mut self) -> &'a str {
        let rest = self.cursor.rest();
        let word = &rest[..rest.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(rest.len())];
        word.split_once("..").map_or(word, |(word, _)| word)
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.peek_word() == keyword && self.cursor.eat(keyword)
    }

    pub fn name(&mut self, what: &str) -> Result<&'a str> {
        let word = self.peek_word();
        if !word.starts_with(|c: char| c.is_alphabetic() || c == '_') || KEYWORDS.contains(&word) {
            return Err(self.cursor.error(format!("expected {what}")));
        }
        if word.len() > MAX_NAME_BYTES {
            return Err(self.cursor.error(format!("a name may have at most {MAX_NAME_BYTES} bytes")));
        }
        self.cursor.offset += word.len();
        Ok(word)
    }

    /// A registered op. The `nn.` may be left out.
    pub fn find_op(&self, name: &str) -> Option<OpRef> {
        self.registry.get(name).or_else(|_| self.registry.get(&format!("nn.{name}"))).ok().map(OpRef::from)
    }

    /// The text from `start` to the cursor, on one line and without comments.
    pub fn text_since(&self, start: usize) -> String {
        let lines = self.text.get(start..self.cursor.offset).unwrap_or("").lines();
        lines.flat_map(|line| line.split("//").take(1)).flat_map(str::split_whitespace).join(" ")
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn op_list(&mut self) -> Result<Vec<OpRef>> {
        let lists = self.separated(|parser| {
            let at = parser.cursor.position();
            let name = parser.name("an op")?;
            let found = parser.op_sets.get(name).cloned().or_else(|| Some(vec![parser.find_op(name)?]));
            found.ok_or_else(|| error_at(&at, format!("unknown op '{name}'")))
        })?;
        Ok(lists.into_iter().flatten().unique().collect())
    }

    fn declaration(&mut self, names: &mut IndexSet<&'a str>) -> Result<Vec<Rule>> {
        let exact = self.keyword("exact");
        let tagged = exact || self.keyword("rounding");
        if !self.keyword("rule") {
            let error = self.cursor.error(if tagged { "expected 'rule'" } else { "expected a rule" });
            return Err(error.help("a rule reads: exact rule twice: x * 2 => x + x"));
        }
        let at = self.cursor.position();
        let name = self.name("the rule's name")?;
        if !names.insert(name) {
            return Err(error_at(&at, format!("there is already a rule named '{name}'")));
        }
        let mut choices = vec![None];
        if self.keyword("for") {
            let variable = self.name("a name for the op")?;
            if !self.keyword("in") {
                return Err(self.cursor.error("expected 'in'"));
            }
            choices = self.op_list()?.into_iter().map(|op| Some((variable, op))).collect();
        }
        self.cursor.expect(":")?;
        let (start, mut rules) = (self.cursor.offset, Vec::new());
        for op_variable in choices {
            self.cursor.offset = start;
            self.rule = RuleState { op_variable, ..RuleState::default() };
            rules.extend(self.body(name, &at, exact)?);
        }
        Ok(rules)
    }

    fn body(&mut self, name: &str, at: &Position, exact: bool) -> Result<Vec<Rule>> {
        let left = self.separated(Self::expression)?;
        let two_way = self.cursor.eat("<=>");
        if !two_way && !self.cursor.eat("=>") {
            return Err(self.cursor.error("expected '=>' or '<=>'"));
        }
        let right = self.separated(Self::expression)?;
        while let Some(binds) = ["if", "where"].iter().position(|word| self.keyword(word)) {
            self.separated(|parser| parser.clause(binds == 1))?;
        }
        let state = std::mem::take(&mut self.rule);
        let direction = |left: &[Expr], right: &[Expr], note: Option<&str>| {
            let op = state.op_variable.as_ref().map(|(_, op)| mnemonic(op));
            let notes = op.into_iter().chain(note).join(", ");
            let rule = Rule {
                name: name.to_owned(),
                variant: if notes.is_empty() { notes } else { format!(" ({notes})") },
                at: at.clone(),
                exact,
                built_in: false,
                variables: state.variables.iter().map(ToString::to_string).collect(),
                left: left.to_vec(),
                right: right.to_vec(),
                clauses: state.clauses.clone(),
            };
            validate(&rule).map_err(|error| error.context(format_args!("rule {}", rule.title())))?;
            Ok(rule)
        };
        let forward = direction(&left, &right, None);
        std::iter::once(forward).chain(two_way.then(|| direction(&right, &left, Some("reversed")))).collect()
    }

    fn clause(&mut self, binds: bool) -> Result<()> {
        let start = self.cursor.offset;
        let pattern = binds.then(|| self.primary()).transpose()?;
        if binds {
            self.cursor.expect("=")?;
        }
        let value = self.expression()?;
        let text = self.text_since(start);
        self.rule.clauses.push(Clause { pattern, value, text });
        Ok(())
    }
}

/// An op's name without its dialect.
pub(super) fn mnemonic(op: &OpRef) -> &str {
    op.name.split_once('.').map_or(&op.name, |(_, mnemonic)| mnemonic)
}
