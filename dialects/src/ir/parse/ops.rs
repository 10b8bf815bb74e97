//! Parses modules, functions, ops and regions.

use super::Parser;
use crate::ir::{Attrs, Location, Module, Op, Region, Type, Value, types_of};
use crate::ir::{FUNC, RETURN};
use crate::{Result, attrs, ensure, error};

impl<'a> Parser<'a> {
    pub(super) fn file(&mut self) -> Result<Module> {
        let mut module = Module::default();
        while !self.cursor.rest().is_empty() {
            if self.cursor.eat("#") {
                self.cursor.word();
                self.cursor.expect("=")?;
                if self.trailing_location()?.is_none() {
                    self.attr()?;
                }
            } else if self.cursor.eat("!") {
                let name = self.cursor.word();
                self.cursor.expect("=")?;
                let ty = self.ty()?;
                self.types.insert(name, ty);
            } else if self.cursor.eat_word("module") {
                let name = self.cursor.eat("@").then(|| self.identifier()).transpose()?;
                module.attrs = self.attribute_clause()?;
                name.into_iter().for_each(|name| module.attrs.set("sym_name", name));
                module.ops.extend(self.region(Vec::new())?.ops);
                self.trailing_location()?;
            } else {
                match self.op()? {
                    op if op.name == "builtin.module" => {
                        module.attrs = op.attrs;
                        module.ops.extend(op.regions.into_iter().flat_map(|region| region.ops));
                    }
                    op => module.ops.push(op),
                }
            }
        }
        Ok(module)
    }

    fn op(&mut self) -> Result<Op> {
        let here = Location::from(self.cursor.position());
        let mut op = self.op_without_location().map_err(|error| error.at(&here))?;
        op.location = self.trailing_location()?.unwrap_or_default().fused(&here);
        Ok(op)
    }

    fn op_without_location(&mut self) -> Result<Op> {
        if self.cursor.eat_word(FUNC) {
            return self.function();
        }
        if self.cursor.eat_word("return") || self.cursor.eat_word(RETURN) {
            return self.function_return();
        }
        let mut names = Vec::new();
        while self.cursor.peek("%") {
            let name = self.value_name()?;
            names.push((name, if self.cursor.eat(":") { self.cursor.unsigned()? } else { 1 }));
            if !self.cursor.eat(",") {
                self.cursor.expect("=")?;
                break;
            }
        }
        let op = self.generic()?;
        let named = names.iter().fold(0usize, |sum, (_, count)| sum.saturating_add(*count));
        ensure!(names.is_empty() || named == op.results.len(), "{named} names for {} results", op.results.len());
        let mut results = op.results.iter().cloned();
        for (name, count) in names {
            self.define(name, results.by_ref().take(count).collect())?;
        }
        Ok(op)
    }

    fn generic(&mut self) -> Result<Op> {
        if !self.cursor.peek("\"") {
            return Err(self.cursor.error("expected an op in generic form, such as \"nn.relu\"(%x)"));
        }
        let name = self.cursor.string()?;
        let operands = self.list("(", ")", Self::value_use)?;
        let mut attrs = attrs!();
        if self.cursor.eat("<") {
            attrs = self.attrs()?;
            self.cursor.expect(">")?;
        }
        let mut regions = Vec::new();
        if self.cursor.peek("(") {
            regions = self.list("(", ")", |parser| parser.region(Vec::new()))?;
        }
        if self.cursor.peek("{") {
            self.attrs()?.iter().for_each(|(name, attr)| attrs.set(name.to_owned(), attr.clone()));
        }
        // A function's type is that of its region.
        if name == FUNC {
            attrs.remove("function_type");
        }
        self.cursor.expect(":")?;
        let (stated, results) = self.function_type()?;
        check_stated_types(&operands, &stated)?;
        Ok(Op { regions, ..Op::new(name, operands, attrs, results) })
    }

    fn function(&mut self) -> Result<Op> {
        self.cursor.expect("@")?;
        let name = self.identifier()?;
        let args = self.list("(", ")", Self::argument)?;
        let results = if self.cursor.eat("->") { self.result_types()? } else { Vec::new() };
        let mut attrs = self.attribute_clause()?;
        attrs.set("sym_name", name);
        let body = self.region(args)?;
        if body.ops.last().is_some_and(|last| last.name == RETURN) {
            check_stated_types(body.yielded(), &results).map_err(|error| error.context("function results"))?;
        }
        Ok(Op::new(FUNC, Vec::new(), attrs, Vec::new()).with_region(body))
    }

    fn function_return(&mut self) -> Result<Op> {
        let (mut operands, mut stated) = (Vec::new(), Vec::new());
        if self.cursor.peek("%") {
            operands = self.list("", ":", Self::value_use)?;
            while stated.is_empty() || self.cursor.eat(",") {
                stated.push(self.ty()?);
            }
        }
        check_stated_types(&operands, &stated)?;
        Ok(Op::new(RETURN, operands, attrs!(), Vec::new()))
    }

    fn attribute_clause(&mut self) -> Result<Attrs> {
        if self.cursor.eat_word("attributes") { self.attrs() } else { Ok(attrs!()) }
    }

    fn region(&mut self, mut args: Vec<(&'a str, Value)>) -> Result<Region> {
        self.cursor.expect("{")?;
        self.cursor.descend()?;
        self.scopes.push(Default::default());
        if self.cursor.eat("^") {
            self.cursor.word();
            if self.cursor.peek("(") {
                args.extend(self.list("(", ")", Self::argument)?);
            }
            self.cursor.expect(":")?;
        }
        let mut region = Region::default();
        for (name, value) in args {
            self.define(name, vec![value.clone()])?;
            region.args.push(value);
        }
        while !self.cursor.eat("}") {
            if self.cursor.rest().is_empty() {
                return Err(self.cursor.error("expected '}'"));
            }
            if self.cursor.peek("^") {
                return Err(self.cursor.error("a region has only one block"));
            }
            region.ops.push(self.op()?);
        }
        self.scopes.pop();
        self.cursor.ascend();
        Ok(region)
    }

    fn argument(&mut self) -> Result<(&'a str, Value)> {
        let name = self.value_name()?;
        self.cursor.expect(":")?;
        let value = Value::new(self.ty()?);
        self.trailing_location()?;
        Ok((name, value))
    }

    fn value_name(&mut self) -> Result<&'a str> {
        self.cursor.expect("%")?;
        match self.cursor.take_while(|c| c.is_ascii_alphanumeric() || "_$.-".contains(c)) {
            "" => Err(self.cursor.error("expected a name after '%'")),
            name => Ok(name),
        }
    }

    fn lookup(&self, name: &str) -> Option<&Vec<Value>> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    fn define(&mut self, name: &'a str, values: Vec<Value>) -> Result<()> {
        ensure!(self.lookup(name).is_none(), "'%{name}' is defined twice");
        self.scopes.last_mut().and_then(|scope| scope.insert(name, values));
        Ok(())
    }

    fn value_use(&mut self) -> Result<Value> {
        let at = self.cursor.position();
        let name = self.value_name()?;
        let index = if self.cursor.eat("#") { self.cursor.unsigned()? } else { 0 };
        let value = self.lookup(name).and_then(|values| values.get(index));
        value.cloned().ok_or_else(|| error!("'%{name}' is not defined").at(&at.into()))
    }
}

fn check_stated_types(values: &[Value], stated: &[Type]) -> Result<()> {
    let list = |types: &[Type]| itertools::join(types, ", ");
    let found = types_of(values);
    ensure!(found == stated, "the values have types ({}), but ({}) is stated", list(&found), list(stated));
    Ok(())
}
