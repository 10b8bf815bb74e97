//! Parses types, attributes and locations.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Cursor;
use super::Parser;
use crate::ir::elem::{STORAGE_TYPES, storage_bounds, storage_name};
use crate::ir::{
    AffineExpr, AffineMap, Attr, Attrs, Elem, Layout, Location, Position, Quant, Tensor, Type, element_count,
};
use crate::{Result, bail, ensure, error};

/// Each result of a map stores a coefficient for every axis.
const MAX_AXES: usize = 64;

/// A number whose type is not known yet.
#[derive(Clone, Copy)]
struct Literal<'a>(&'a str);

impl Literal<'_> {
    fn int(self) -> Result<i64> {
        let parsed = match (self.0, self.0.strip_prefix("0x")) {
            ("true", _) => Some(1),
            ("false", _) => Some(0),
            (_, Some(digits)) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
            (decimal, None) => decimal.parse().ok(),
        };
        parsed.ok_or_else(|| error!("expected an integer, found '{}'", self.0))
    }

    /// As in MLIR, a type without a sign takes both its signed and its unsigned range.
    fn int_of(self, elem: Elem) -> Result<i64> {
        let value = self.int()?;
        let bits = if elem == Elem::I1 { 1 } else { 8 * elem.bytes() };
        let least = if elem == Elem::U8 { 0 } else { -1i128 << (bits - 1) };
        ensure!((least..1 << bits).contains(&value.into()), "{} does not fit {elem}", self.0);
        Ok(value)
    }

    fn float(self) -> Result<f32> {
        let parsed = match self.0.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok().map(f32::from_bits),
            None => self.0.parse::<f64>().ok().map(|wide| wide as f32),
        };
        parsed.ok_or_else(|| error!("expected a float, found '{}'", self.0))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let at = self.cursor.position().into();
        self.unlocated_type().map_err(|error| error.at(&at))
    }

    fn unlocated_type(&mut self) -> Result<Type> {
        let is_dialect = self.cursor.eat("!");
        let name = self.cursor.word();
        if is_dialect && name == "quant.uniform" {
            return quant(&mut self.cursor).map(|quant| Type::Scalar(Elem::Quant(quant)));
        }
        if is_dialect && !name.contains('.') && !self.cursor.peek("<") {
            return self.types.get(name).cloned().ok_or_else(|| error!("undefined alias '!{name}'"));
        }
        if !is_dialect && !matches!(name, "tensor" | "vector" | "memref") {
            return if name == "index" { Ok(Type::Index) } else { elem(name).map(Type::Scalar) };
        }
        self.cursor.expect("<")?;
        let mut shape = Vec::new();
        while self.cursor.rest().starts_with(|c: char| c.is_ascii_digit()) {
            shape.push(self.cursor.unsigned()?);
            self.cursor.expect("x")?;
        }
        ensure!(!self.cursor.peek("?") && !self.cursor.peek("*"), "shapes must be static");
        element_count(&shape)?;
        let elem = if name == "tensor" && self.cursor.eat("!quant.uniform") {
            Elem::Quant(quant(&mut self.cursor)?)
        } else {
            elem(self.cursor.word())?
        };
        if name == "tensor" && self.cursor.eat(",") {
            let encoding = self.attrs()?;
            self.cursor.expect(">")?;
            return Type::stored(&shape, elem, Layout::read(&encoding)?);
        }
        self.cursor.expect(">")?;
        Ok(match (name, &shape[..]) {
            (_, []) if is_dialect => Type::Dialect(name.into(), elem),
            ("tensor", _) => Type::tensor(&shape, elem),
            ("vector", &[lanes]) => Type::Vector(lanes, elem),
            ("memref", &[count]) => Type::MemRef(count, elem),
            _ => bail!("'{name}' cannot have {} dimensions", shape.len()),
        })
    }

    pub(super) fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.cursor.peek("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub(super) fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.cursor.expect("->")?;
        Ok((inputs, self.result_types()?))
    }

    pub(super) fn identifier(&mut self) -> Result<String> {
        if self.cursor.peek("\"") {
            return self.cursor.string();
        }
        match self.cursor.word() {
            "" => Err(self.cursor.error("expected a name")),
            word => Ok(word.to_owned()),
        }
    }

    pub(super) fn attrs(&mut self) -> Result<Attrs> {
        let mut attrs = IndexMap::new();
        self.list("{", "}", |parser| {
            let name = parser.identifier()?;
            ensure!(!attrs.contains_key(&name), "attribute '{name}' is given twice");
            attrs.insert(name, if parser.cursor.eat("=") { parser.attr()? } else { Attr::Unit });
            Ok(())
        })?;
        Ok(attrs.into_iter().collect())
    }

    pub(super) fn attr(&mut self) -> Result<Attr> {
        let at = self.cursor.position().into();
        self.unlocated_attr().map_err(|error| error.at(&at))
    }

    fn unlocated_attr(&mut self) -> Result<Attr> {
        Ok(match self.cursor.rest().chars().next() {
            Some('#') => self.through_alias(Self::attr)?,
            Some('"') => self.cursor.string()?.into(),
            Some('[') => Attr::Array(self.list("[", "]", Self::attr)?),
            Some('{') => self.attrs()?.into(),
            Some('(') => {
                let (inputs, results) = self.function_type()?;
                vec![inputs, results].into()
            }
            Some('-' | '0'..='9') => self.number()?,
            _ if self.cursor.eat_word("true") => true.into(),
            _ if self.cursor.eat_word("false") => false.into(),
            _ if self.cursor.eat_word("unit") => Attr::Unit,
            _ if self.cursor.eat_word("dense") => self.dense()?.into(),
            _ if self.cursor.eat_word("affine_map") => self.affine_map()?.into(),
            _ if self.cursor.eat_word("dense_resource") => bail!("this constant was elided when it was printed"),
            _ => self.ty()?.into(),
        })
    }

    fn number(&mut self) -> Result<Attr> {
        let literal = Literal(self.cursor.number());
        let ty = match self.cursor.eat(":") {
            true if self.cursor.eat_word("f64") => Type::Scalar(Elem::F32),
            true => self.ty()?,
            false => Type::Scalar(if literal.0.contains('.') { Elem::F32 } else { Elem::I64 }),
        };
        Ok(match ty {
            Type::Scalar(Elem::F32) => literal.float()?.into(),
            Type::Scalar(elem) => literal.int_of(elem)?.into(),
            Type::Index => literal.int()?.into(),
            _ => bail!("a number cannot have type {ty}"),
        })
    }

    fn dense(&mut self) -> Result<Tensor> {
        self.cursor.expect("<")?;
        let (mut literals, mut nesting) = (Vec::new(), Vec::new());
        let bytes = self.cursor.peek("\"").then(|| self.cursor.string()).transpose()?;
        if !self.cursor.peek(">") {
            nesting = self.elements(&mut literals)?;
        }
        self.cursor.expect(">")?;
        self.cursor.expect(":")?;
        let ty = self.ty()?;
        let shape = ty.tensor_shape()?;
        ensure!(ty.elem() == ty.elem().storage(), "a constant holds plain numbers, which 'qnn.cast' can give a scale");
        if let Some(bytes) = bytes {
            return from_hex(&bytes, &ty);
        }
        ensure!(nesting.is_empty() || nesting == shape, "the elements have shape {nesting:?}, but the type is {ty}");
        let written = if nesting.is_empty() && !literals.is_empty() { &[] } else { shape };
        let budget = self.splat_budget.checked_sub(if written == shape { 0 } else { ty.count() });
        self.splat_budget = budget.ok_or_else(|| error!("the constants of this file are too large together"))?;
        let literals = literals.into_iter();
        match ty.elem() {
            Elem::F32 => Tensor::from_floats(written, literals.map(Literal::float).try_collect()?),
            elem => Tensor::from_ints(written, elem, literals.map(|literal| literal.int_of(elem)).try_collect()?),
        }?
        .broadcast(shape)
    }

    /// Collects nested lists of numbers and returns their shape.
    fn elements(&mut self, literals: &mut Vec<Literal<'a>>) -> Result<Vec<usize>> {
        if !self.cursor.peek("[") {
            literals.push(Literal(self.cursor.take_while(|c| c.is_ascii_alphanumeric() || ".+-".contains(c))));
            return Ok(Vec::new());
        }
        let rows = self.list("[", "]", |parser| parser.elements(literals))?;
        ensure!(rows.windows(2).all(|pair| pair[0] == pair[1]), "the rows of this constant differ in length");
        Ok([&[rows.len()][..], rows.first().map_or(&[][..], Vec::as_slice)].concat())
    }

    fn affine_map(&mut self) -> Result<AffineMap> {
        self.cursor.expect("<")?;
        let dims = self.list("(", ")", Self::identifier)?;
        ensure!(dims.len() <= MAX_AXES, "a map of {} axes exceeds the limit of {MAX_AXES}", dims.len());
        ensure!(dims.iter().all_unique(), "two axes of this map have one name");
        self.cursor.expect("->")?;
        let results = self.list("(", ")", |parser| parser.affine_sum(&dims))?;
        self.cursor.expect(">")?;
        Ok(AffineMap { dims: dims.len(), results })
    }

    fn affine_sum(&mut self, dims: &[String]) -> Result<AffineExpr> {
        let mut sum = self.affine_product(dims)?;
        while self.cursor.eat("+") || self.cursor.peek("-") {
            sum = sum.plus_scaled(&self.affine_product(dims)?, 1);
        }
        Ok(sum)
    }

    fn affine_product(&mut self, dims: &[String]) -> Result<AffineExpr> {
        let mut product = AffineExpr::constant(dims.len(), 1);
        loop {
            let sign = if self.cursor.eat("-") { -1 } else { 1 };
            let factor = self.affine_factor(dims)?;
            let is_constant = |expr: &AffineExpr| expr.coefficients.iter().all(|&coefficient| coefficient == 0);
            let (variable, scale) = if is_constant(&factor) { (product, factor) } else { (factor, product) };
            ensure!(is_constant(&scale), "a product of two axes is not affine");
            product = AffineExpr::constant(dims.len(), 0).plus_scaled(&variable, scale.constant.saturating_mul(sign));
            let divides = ["floordiv", "ceildiv", "mod"].iter().any(|word| self.cursor.eat_word(word));
            ensure!(!divides, "a map may only add and multiply");
            if !self.cursor.eat("*") {
                return Ok(product);
            }
        }
    }

    fn affine_factor(&mut self, dims: &[String]) -> Result<AffineExpr> {
        if self.cursor.peek("(") {
            let sums = self.list("(", ")", |parser| parser.affine_sum(dims))?;
            return sums.into_iter().exactly_one().map_err(|_| error!("expected one sum in parentheses"));
        }
        let word = self.cursor.word();
        match (dims.iter().position(|dim| dim == word), Literal(word).int()) {
            (Some(dim), _) => Ok(AffineExpr::dim(dims.len(), dim)),
            (_, Ok(constant)) => Ok(AffineExpr::constant(dims.len(), constant)),
            _ => bail!("expected an axis or an integer, found '{word}'"),
        }
    }

    pub(super) fn trailing_location(&mut self) -> Result<Option<Location>> {
        if !self.cursor.eat_word("loc") {
            return Ok(None);
        }
        self.fused_locations("(", ")").map(Some)
    }

    fn fused_locations(&mut self, open: &str, close: &str) -> Result<Location> {
        let parts = self.list(open, close, Self::location)?;
        let names = parts.iter().flat_map(|part| &part.names).unique().cloned().collect();
        Ok(Location { names, position: parts.into_iter().find_map(|part| part.position) })
    }

    fn location(&mut self) -> Result<Location> {
        if self.cursor.peek("#") {
            return Ok(self.through_alias(Self::trailing_location)?.unwrap_or_default());
        }
        if self.cursor.eat_word("unknown") {
            return Ok(Location::default());
        }
        if self.cursor.eat_word("fused") {
            return self.fused_locations("[", "]");
        }
        let text = self.cursor.string()?;
        if self.cursor.eat(":") {
            let line = self.cursor.unsigned()?;
            self.cursor.expect(":")?;
            return Ok(Position { file: text.into(), line, column: self.cursor.unsigned()? }.into());
        }
        let child = if self.cursor.peek("(") { self.fused_locations("(", ")")? } else { Location::default() };
        Ok(Location::named(&text).fused(&child))
    }
}

fn elem(name: &str) -> Result<Elem> {
    Elem::from_name(name).ok_or_else(|| error!("expected a type, found '{name}'"))
}

fn from_hex(text: &str, ty: &Type) -> Result<Tensor> {
    let bytes = text.strip_prefix("0x").and_then(|digits| hex::decode(digits).ok());
    let bytes = bytes.ok_or_else(|| error!("expected hexadecimal bytes, as in \"0x0000803F\""))?;
    let (elem, count) = (ty.elem(), ty.count());
    if elem == Elem::I1 && bytes.len() != count && bytes.len() == count.div_ceil(8) {
        let bits = (0..count).map(|at| i64::from(bytes[at / 8] >> (at % 8)));
        return Tensor::from_ints(ty.shape(), elem, bits.collect());
    }
    ensure!(bytes.len() == count * elem.bytes(), "{ty} needs {} bytes, found {}", count * elem.bytes(), bytes.len());
    let words = bytes.chunks(elem.bytes()).map(|word| word.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    match elem {
        Elem::F32 => Tensor::from_floats(ty.shape(), words.map(|bits| f32::from_bits(bits as u32)).collect()),
        _ => Tensor::from_ints(ty.shape(), elem, words.map(|bits| bits as i64).collect()),
    }
}

/// Reads what follows `!quant.uniform`.
fn quant(cursor: &mut Cursor) -> Result<Quant> {
    fn number<T: std::str::FromStr>(cursor: &mut Cursor) -> Result<T> {
        let text = cursor.number();
        text.parse().map_err(|_| error!("expected a number, found '{text}'"))
    }
    cursor.expect("<")?;
    let name = cursor.word();
    let storage = STORAGE_TYPES.into_iter().find(|&elem| storage_name(elem) == name);
    let storage = storage.ok_or_else(|| error!("expected storage in i8, u8, i16 or i32, found '{name}'"))?;
    let mut bounds = storage_bounds(storage);
    if cursor.eat("<") {
        for (bound, after) in bounds.iter_mut().zip([":", ">"]) {
            *bound = number(cursor)?;
            cursor.expect(after)?;
        }
    }
    [":", "f32", ","].into_iter().try_for_each(|token| cursor.expect(token))?;
    let scale = number(cursor)?;
    let zero_point = if cursor.eat(":") { number(cursor)? } else { 0 };
    cursor.expect(">")?;
    Quant::new(storage, scale, zero_point, bounds)
}
