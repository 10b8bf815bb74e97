//! Prints IR in MLIR's syntax: generic ops, inside the custom forms of `module`, `func.func` and `return`.

use std::fmt::{self, Formatter, Write};

use itertools::Itertools;

use super::{Attr, Attrs, Data, Elem, Location, Module, Op, Region, Tensor, Value, ValueMap};
use crate::ir::Type;
use crate::ir::{FUNC, RETURN};

/// Larger constants are printed as hexadecimal bytes, as MLIR does.
const MAX_DECIMAL_ELEMENTS: usize = 100;

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Print file positions too. ONNX names are always printed.
    pub debug_info: bool,
    /// Leave out the elements of larger constants, and long strings. The text can then no longer be compiled.
    pub elide_above: Option<usize>,
}

const LONG_TEXT: usize = 500;

impl Module {
    pub fn print(&self, options: PrintOptions) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let mut printer = Printer { out, options, names: ValueMap::default(), results: 0, args: 0 };
            printer.out.write_str("module ")?;
            printer.attribute_clause(&self.attrs)?;
            printer.out.write_str("{\n")?;
            self.ops.iter().try_for_each(|op| printer.op(op, 2))?;
            printer.out.write_str("}\n")
        })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(PrintOptions::default()).fmt(f)
    }
}

struct Printer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    options: PrintOptions,
    names: ValueMap<String>,
    results: usize,
    args: usize,
}

impl Printer<'_, '_> {
    fn op(&mut self, op: &Op, indent: usize) -> fmt::Result {
        write!(self.out, "{:indent$}", "")?;
        match (&op.regions[..], op.attrs.get::<&str>("sym_name")) {
            ([body], Ok(name)) if op.name == FUNC => self.function(op, name, body, indent)?,
            _ if op.name == RETURN && op.operands.is_empty() => self.out.write_str("return")?,
            _ if op.name == RETURN => write!(self.out, "return {} : {}", self.uses(&op.operands), types(&op.operands))?,
            _ => self.generic(op, indent)?,
        }
        self.location(&op.location)?;
        self.out.write_char('\n')
    }

    fn function(&mut self, op: &Op, name: &str, body: &Region, indent: usize) -> fmt::Result {
        // Its names end with it, so the next function may use them again.
        let outside = (self.results, self.args);
        let args = self.arguments(&body.args);
        write!(self.out, "func.func @{}({args}) ", identifier(name))?;
        if !body.yielded().is_empty() {
            write!(self.out, "-> {} ", result_types(body.yielded()))?;
        }
        let mut attrs = op.attrs.clone();
        attrs.remove("sym_name");
        self.attribute_clause(&attrs)?;
        self.out.write_str("{\n")?;
        self.block(body, indent)?;
        (self.results, self.args) = outside;
        Ok(())
    }

    fn generic(&mut self, op: &Op, indent: usize) -> fmt::Result {
        if !op.results.is_empty() {
            let (number, count) = (self.results, op.results.len());
            self.results += 1;
            for (index, result) in op.results.iter().enumerate() {
                let name = if count == 1 { format!("%{number}") } else { format!("%{number}#{index}") };
                self.names.insert(result.clone(), name);
            }
            if count == 1 { write!(self.out, "%{number} = ") } else { write!(self.out, "%{number}:{count} = ") }?;
        }
        write!(self.out, "{}({})", quoted(&op.name), self.uses(&op.operands))?;
        for (index, region) in op.regions.iter().enumerate() {
            self.out.write_str(if index == 0 { " ({\n" } else { ", {\n" })?;
            if !region.args.is_empty() {
                let args = self.arguments(&region.args);
                writeln!(self.out, "{:indent$}^bb0({args}):", "")?;
            }
            self.block(region, indent)?;
        }
        if !op.regions.is_empty() {
            self.out.write_char(')')?;
        }
        if !op.attrs.is_empty() {
            self.out.write_char(' ')?;
            write_attrs(self.out, &op.attrs, self.options)?;
        }
        write!(self.out, " : ({}) -> {}", types(&op.operands), result_types(&op.results))
    }

    fn block(&mut self, region: &Region, indent: usize) -> fmt::Result {
        region.ops.iter().try_for_each(|op| self.op(op, indent + 2))?;
        write!(self.out, "{:indent$}}}", "")
    }

    fn attribute_clause(&mut self, attrs: &Attrs) -> fmt::Result {
        if attrs.is_empty() {
            return Ok(());
        }
        self.out.write_str("attributes ")?;
        write_attrs(self.out, attrs, self.options)?;
        self.out.write_char(' ')
    }

    fn arguments(&mut self, args: &[Value]) -> String {
        let mut declare = |arg: &Value| {
            let name = format!("%arg{}", self.args);
            self.args += 1;
            self.names.insert(arg.clone(), name.clone());
            format!("{name}: {}", arg.ty())
        };
        args.iter().map(&mut declare).join(", ")
    }

    fn uses(&self, values: &[Value]) -> String {
        values.iter().map(|value| self.names.get(value).map_or("<<undefined>>", String::as_str)).join(", ")
    }

    fn location(&mut self, location: &Location) -> fmt::Result {
        let position = location.position.iter().filter(|_| self.options.debug_info);
        let position = position.map(|at| format!("{}:{}:{}", quoted(&at.file), at.line, at.column));
        let parts = location.names.iter().map(|name| quoted(name)).chain(position).collect_vec();
        match &parts[..] {
            [] => Ok(()),
            [part] => write!(self.out, " loc({part})"),
            _ => write!(self.out, " loc(fused[{}])", parts.join(", ")),
        }
    }
}

fn types(values: &[Value]) -> String {
    values.iter().map(Value::ty).join(", ")
}

fn result_types(values: &[Value]) -> String {
    if values.len() == 1 { types(values) } else { format!("({})", types(values)) }
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => out.push_str(&format!("\\{byte:02X}")),
        }
    }
    out + "\""
}

fn identifier(name: &str) -> String {
    let bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$.".contains(c));
    if bare { name.to_owned() } else { quoted(name) }
}

/// The shortest text that MLIR reads back as the same bits.
fn float(value: f32) -> String {
    let text = format!("{value:?}");
    // MLIR reads decimals as doubles and rounds again, which is wrong for a very few values.
    let survives = value.is_finite() && text.parse::<f64>().is_ok_and(|wide| wide as f32 == value);
    match survives {
        false => format!("0x{:08X}", value.to_bits()),
        true if text.contains('.') => text,
        true => text.replace('e', ".0e"),
    }
}

fn write_attrs(out: &mut Formatter, attrs: &Attrs, options: PrintOptions) -> fmt::Result {
    out.write_char('{')?;
    for (index, (name, attr)) in attrs.iter().enumerate() {
        write!(out, "{}{}", if index == 0 { "" } else { ", " }, identifier(name))?;
        if *attr != Attr::Unit {
            out.write_str(" = ")?;
            write_attr(out, attr, options)?;
        }
    }
    out.write_char('}')
}

fn write_attr(out: &mut Formatter, attr: &Attr, options: PrintOptions) -> fmt::Result {
    match attr {
        Attr::Unit => out.write_str("unit"),
        Attr::Bool(value) => write!(out, "{value}"),
        Attr::Int(value) => write!(out, "{value}"),
        Attr::Float(bits) => write!(out, "{} : f32", float(bits.value())),
        Attr::Str(text) if options.elide_above.is_some() && text.len() > LONG_TEXT => out.write_str("\"__elided__\""),
        Attr::Str(text) => out.write_str(&quoted(text)),
        Attr::Array(items) => {
            let items = items.iter().map(|item| fmt::from_fn(move |out| write_attr(out, item, options)));
            write!(out, "[{}]", items.format(", "))
        }
        Attr::Dict(attrs) => write_attrs(out, attrs, options),
        Attr::Dense(tensor) if options.elide_above.is_some_and(|limit| tensor.count() > limit) => {
            write!(out, "dense_resource<__elided__> : {}", tensor.ty())
        }
        Attr::Dense(tensor) => write!(out, "{tensor}"),
        Attr::Map(map) => write!(out, "{map}"),
        Attr::Type(ty) => write!(out, "{ty}"),
    }
}

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_attr(f, self, PrintOptions::default())
    }
}

impl fmt::Display for Attrs {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_attrs(f, self, PrintOptions::default())
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let element = |index: usize| match self.data() {
            Data::Float(values) => float(values[index]),
            Data::Int(values) if self.elem() == Elem::I1 => (values[index] != 0).to_string(),
            Data::Int(values) => values[index].to_string(),
        };
        let elements = if self.count() == 0 {
            String::new()
        } else if self.bits().all_equal() {
            element(0)
        } else if self.count() > MAX_DECIMAL_ELEMENTS && self.elem() != Elem::I1 {
            let bytes = self.bits().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.elem().bytes()));
            format!("\"0x{}\"", hex::encode_upper(bytes.collect_vec()))
        } else {
            let group =
                |items: Vec<String>, &dim| items.chunks(dim).map(|row| format!("[{}]", row.join(", "))).collect();
            self.shape().iter().rev().fold((0..self.count()).map(element).collect(), group).concat()
        };
        write!(f, "dense<{elements}> : {}", self.ty())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(elem) => write!(f, "{elem}"),
            Self::Index => f.write_str("index"),
            Self::Tensor(shape, elem) | Self::Packed(shape, elem, _) => {
                f.write_str("tensor<")?;
                shape.iter().try_for_each(|dim| write!(f, "{dim}x"))?;
                if self.is_packed() { write!(f, "{elem}, {}>", self.layout().attrs()) } else { write!(f, "{elem}>") }
            }
            Self::Vector(lanes, elem) => write!(f, "vector<{lanes}x{elem}>"),
            Self::MemRef(count, elem) => write!(f, "memref<{count}x{elem}>"),
            Self::Dialect(name, elem) => write!(f, "!{name}<{elem}>"),
        }
    }
}
