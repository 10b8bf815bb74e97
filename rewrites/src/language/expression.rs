//! Reads expressions, from the loosest operator to the tightest.

use gaia_dialects::ir::{Attr, Position};
use gaia_dialects::{Result, nn};

use super::parse::{Parser, mnemonic};
use super::{Clause, Expr, Form, OpExpr, error_at};

/// Bounds the depth of every walk over a rule.
const MAX_TERMS: usize = 400;

const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
/// Each level of precedence: a sign, and the op or function that it stands for.
const INFIX: [&[(&str, &str)]; 2] =
    [&[("+", "add"), ("-", "sub")], &[("*", "mul"), ("/", "div"), ("@", "matmul"), ("%", "%")]];

#[derive(Default)]
struct Arguments {
    operands: Vec<Expr>,
    attrs: Vec<(String, Expr)>,
    open: bool,
}

impl From<Vec<Expr>> for Arguments {
    fn from(operands: Vec<Expr>) -> Self {
        Self { operands, ..Self::default() }
    }
}

impl<'a> Parser<'a> {
    pub fn expression(&mut self) -> Result<Expr> {
        let expr = self.logic(true)?;
        if !self.keyword("as") {
            return Ok(expr);
        }
        let (at, name) = (expr.at.clone(), self.name("a name")?);
        let slot = self.rule.variables.insert_full(name).0;
        self.term(Form::Named(Box::new(expr), slot), at)
    }

    fn term(&mut self, form: Form, at: Position) -> Result<Expr> {
        self.rule.terms += 1;
        if self.rule.terms > MAX_TERMS {
            return Err(error_at(&at, format!("a rule may have at most {MAX_TERMS} terms")));
        }
        Ok(Expr { form, at })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.cursor.descend()?;
        let parsed = parse(self);
        self.cursor.ascend();
        parsed
    }

    fn logic(&mut self, is_or: bool) -> Result<Expr> {
        let operand = |parser: &mut Self| if is_or { parser.logic(false) } else { parser.comparison() };
        let (at, mut operands) = (self.cursor.position(), vec![operand(self)?]);
        while self.keyword(if is_or { "or" } else { "and" }) {
            operands.push(operand(self)?);
        }
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => Ok(only),
            Err(operands) => self.term(Form::Logic { ends_at: is_or, operands }, at),
        }
    }

    fn comparison(&mut self) -> Result<Expr> {
        let at = self.cursor.position();
        if self.keyword("not") {
            let operand = self.nested(Self::comparison)?;
            return self.call("not", vec![operand].into(), at);
        }
        let left = self.infix(0)?;
        if self.cursor.peek("<=>") {
            return Ok(left);
        }
        let Some(sign) = COMPARISONS.into_iter().find(|sign| self.cursor.eat(sign)) else { return Ok(left) };
        let right = self.infix(0)?;
        self.call(sign, vec![left, right].into(), at)
    }

    fn infix(&mut self, level: usize) -> Result<Expr> {
        let Some(signs) = INFIX.get(level) else { return self.unary() };
        let mut left = self.infix(level + 1)?;
        loop {
            let at = self.cursor.position();
            let Some((_, name)) = signs.iter().find(|(sign, _)| self.cursor.eat(sign)) else { return Ok(left) };
            let right = self.infix(level + 1)?;
            left = self.call(name, vec![left, right].into(), at)?;
        }
    }

    fn unary(&mut self) -> Result<Expr> {
        let at = self.cursor.position();
        if self.cursor.eat("-") {
            let operand = self.nested(Self::unary)?;
            return match operand.form {
                Form::Literal(Attr::Int(value)) => self.term(Form::Literal(Attr::Int(-value)), at),
                Form::Literal(Attr::Float(value)) => self.term(Form::Literal((-value.value()).into()), at),
                _ => self.call("neg", vec![operand].into(), at),
            };
        }
        let mut expr = self.primary()?;
        while self.cursor.eat("[") {
            let index = self.nested(Self::expression)?;
            self.cursor.expect("]")?;
            expr = self.call("[]", vec![expr, index].into(), at.clone())?;
        }
        Ok(expr)
    }

    pub fn primary(&mut self) -> Result<Expr> {
        let at = self.cursor.position();
        let form = if self.cursor.eat("(") {
            let inner = self.nested(Self::expression)?;
            return self.cursor.expect(")").map(|()| inner);
        } else if self.cursor.eat("[") {
            let mut items = Vec::new();
            self.until("]", |parser| parser.list_item().map(|item| items.push(item)))?;
            Form::List(items)
        } else if self.cursor.peek("\"") {
            Form::Literal(self.cursor.string()?.into())
        } else if self.cursor.rest().starts_with(|c: char| c.is_ascii_digit()) {
            Form::Literal(self.number()?)
        } else {
            return self.named(at);
        };
        self.term(form, at)
    }

    fn number(&mut self) -> Result<Attr> {
        let (rest, mut length) = (self.cursor.rest(), self.peek_word().len());
        if rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['+', '-']) {
            length += 1 + rest[length + 1..].bytes().take_while(u8::is_ascii_digit).count();
        }
        let text = &rest[..length];
        let float = || text.parse::<f32>().ok().filter(|value| value.is_finite()).map(Attr::from);
        let number = text.parse().ok().map(Attr::Int).or_else(float);
        let number = number.ok_or_else(|| self.cursor.error(format!("'{text}' is not a number that float32 holds")))?;
        self.cursor.offset += length;
        Ok(number)
    }

    /// Comma-separated items up to a closing bracket.
    fn until(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.cursor.eat(close) {
            self.nested(&mut item)?;
            if !self.cursor.eat(",") && !self.cursor.peek(close) {
                return Err(self.cursor.error(format!("expected ',' or '{close}'")));
            }
        }
        Ok(())
    }

    fn list_item(&mut self) -> Result<Expr> {
        let at = self.cursor.position();
        let item = if self.cursor.peek("..") { self.term(Form::Wildcard, at.clone())? } else { self.expression()? };
        if self.cursor.eat("..") { self.term(Form::Splice(Box::new(item)), at) } else { Ok(item) }
    }

    fn named(&mut self, at: Position) -> Result<Expr> {
        let start = self.cursor.offset;
        if self.keyword("const") {
            let (at, name) = (self.cursor.position(), self.name("a variable")?);
            return self.variable(name, at, start, true);
        }
        let name = self.name("an expression")?;
        if self.cursor.eat("(") {
            let arguments = self.arguments()?;
            return self.call(name, arguments, at);
        }
        let form = match (name, &self.rule.op_variable) {
            ("_", _) => Form::Wildcard,
            ("true" | "false", _) => Form::Literal(Attr::Bool(name == "true")),
            (_, Some((variable, op))) if name == *variable => Form::Literal(mnemonic(op).into()),
            _ => return self.variable(name, at, start, false),
        };
        self.term(form, at)
    }

    /// `const x` and `x: shape` become clauses, so that they hold in both directions of a rule.
    fn variable(&mut self, name: &'a str, at: Position, start: usize, constant: bool) -> Result<Expr> {
        let slot = self.rule.variables.insert_full(name).0;
        let variable = self.term(Form::Variable(slot), at.clone())?;
        if constant {
            let value = self.call("constant", vec![variable.clone()].into(), at.clone())?;
            self.rule.clauses.push(Clause { pattern: None, value, text: format!("const {name}") });
        }
        if self.cursor.eat(":") {
            let pattern = Some(self.nested(Self::primary)?);
            let value = self.call("shape", vec![variable.clone()].into(), at)?;
            self.rule.clauses.push(Clause { pattern, value, text: self.text_since(start) });
        }
        Ok(variable)
    }

    fn arguments(&mut self) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        self.until(")", |parser| {
            let (at, start, word) = (parser.cursor.position(), parser.cursor.offset, parser.peek_word());
            parser.cursor.offset += word.len();
            if word.is_empty() && parser.cursor.eat("..") {
                arguments.open = true;
            } else if !word.is_empty()
                && !parser.cursor.peek("==")
                && !parser.cursor.peek("=>")
                && parser.cursor.eat("=")
            {
                if arguments.attrs.iter().any(|(name, _)| name == word) {
                    return Err(error_at(&at, format!("attribute '{word}' is given twice")));
                }
                arguments.attrs.push((word.to_owned(), parser.expression()?));
            } else {
                parser.cursor.offset = start;
                arguments.operands.push(parser.expression()?);
            }
            Ok(())
        })?;
        Ok(arguments)
    }

    fn call(&mut self, name: &str, arguments: Arguments, at: Position) -> Result<Expr> {
        let Arguments { operands, mut attrs, open } = arguments;
        let chosen = self.rule.op_variable.as_ref().filter(|(variable, _)| *variable == name);
        let mut def = chosen.map(|(_, op)| op.clone()).or_else(|| self.find_op(name));
        if def.is_none() && name.starts_with(char::is_uppercase) {
            attrs.insert(0, ("op_type".to_owned(), self.term(Form::Literal(name.into()), at.clone())?));
            def = self.find_op(nn::OPAQUE);
        }
        // A function keeps its meaning if an op of that name is added later.
        let form = match (self.functions.get(name), def) {
            (Some(function), _) => {
                if operands.len() != function.parameters.len() || !attrs.is_empty() || open {
                    return Err(error_at(&at, format!("expected {}", function.signature())));
                }
                Form::Call(function.clone(), operands)
            }
            (None, Some(def)) => Form::Op(OpExpr { def, operands, attrs, open }),
            (None, None) => {
                return Err(error_at(&at, format!("unknown op or function '{name}'")).help(self.suggestion(name)));
            }
        };
        self.term(form, at)
    }

    fn suggestion(&self, name: &str) -> String {
        let ops = self.registry.ops().map(|def| def.name.strip_prefix("nn.").unwrap_or(&def.name));
        let known = ops.chain(self.functions.iter().map(|function| function.name));
        match known.map(|known| (strsim::damerau_levenshtein(name, known), known)).min() {
            Some((distance, known)) if distance <= 2 && distance < name.len() => format!("did you mean '{known}'?"),
            _ => format!("a custom ONNX operator of that name is written opaque(x, op_type = \"{name}\")"),
        }
    }
}
