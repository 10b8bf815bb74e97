//! MLIR's pipeline syntax: `builtin.module(cse, saturate{rules=my.rules})`.

use gaia_dialects::ir::Cursor;
use gaia_dialects::{Error, Result};

use crate::Options;

/// The passes that a text names, in order.
pub fn parse_pipeline(text: &str) -> Result<Vec<(String, Options)>> {
    let (mut cursor, mut passes) = (Cursor::new("pipeline", text), Vec::new());
    if !cursor.rest().is_empty() {
        sequence(&mut cursor, &mut passes)?;
    }
    if cursor.rest().is_empty() { Ok(passes) } else { Err(cursor.error("expected ',' between passes")) }
}

/// `key=value key=value`, as after a pass's flag. A key alone means `key=true`.
pub fn parse_options(text: &str) -> Result<Options> {
    let mut cursor = Cursor::new("options", text);
    let parsed = options(&mut cursor)?;
    if cursor.rest().is_empty() { Ok(parsed) } else { Err(cursor.error("expected an option")) }
}

fn name<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn sequence(cursor: &mut Cursor, passes: &mut Vec<(String, Options)>) -> Result<()> {
    loop {
        match name(cursor) {
            "" => return Err(cursor.error("expected the name of a pass")),
            // Every pass already runs on each function, so anchors only group.
            "builtin.module" | "func.func" | "any" if cursor.eat("(") => {
                cursor.descend()?;
                if !cursor.peek(")") {
                    sequence(cursor, passes)?;
                }
                cursor.ascend();
                cursor.expect(")")?;
            }
            pass if cursor.eat("{") => {
                passes.push((pass.to_owned(), options(cursor)?));
                cursor.expect("}")?;
            }
            pass => passes.push((pass.to_owned(), Options::default())),
        }
        if !cursor.eat(",") {
            return Ok(());
        }
    }
}

fn options(cursor: &mut Cursor) -> Result<Options, Error> {
    let mut options = Options::default();
    loop {
        match name(cursor) {
            "" => return Ok(options),
            key if !cursor.eat("=") => options.push(key, true),
            key if cursor.peek("\"") => options.push(key, cursor.string()?),
            key => options.push(key, cursor.take_while(|c| !c.is_whitespace() && c != '}')),
        }
    }
}
