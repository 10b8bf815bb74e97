//! A kernel's statements: one for each op.

use gaia_dialects::fixed_point::{is_packed, per_word};
use gaia_dialects::ir::{Elem, Op, Region, Type, Value, ValueMap};
use gaia_dialects::kernel::Address;
use gaia_dialects::{Result, bail};
use itertools::Itertools;

use super::sums::{self, picked, x_operand};
use crate::aie1::{self, Channel, FloatIntrinsic, Pick};
use crate::device::{HALF, LANES};
use crate::names::element_type;
use crate::names::{self, Scope};

pub struct Printer<'m> {
    /// What has the functions that set a tile's modes.
    modes: &'static str,
    body: &'m Region,
    uses: ValueMap<usize>,
    names: ValueMap<String>,
    scope: Scope,
    text: String,
    depth: usize,
    /// The counters of the loops around the statement at hand.
    counters: Vec<String>,
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Vector(lanes, Elem::I1) => format!("::aie::mask<{lanes}>"),
        Type::Vector(lanes, elem @ (Elem::I48 | Elem::I64)) => {
            format!("::aie::accum<{}, {lanes}>", element_type(*elem))
        }
        Type::Vector(lanes, elem) => format!("::aie::vector<{}, {lanes}>", element_type(*elem)),
        _ => element_type(ty.elem()).into(),
    }
}

impl<'m> Printer<'m> {
    pub fn new(body: &'m Region, needs_2022: bool) -> Self {
        Self {
            modes: if needs_2022 { "::aie::tile::current()." } else { "::aie::" },
            body,
            uses: body.use_counts(),
            names: ValueMap::default(),
            scope: Scope::default(),
            text: String::new(),
            depth: 1,
            counters: Vec::new(),
        }
    }

    pub fn name(&mut self, value: &Value, name: String) {
        self.names.insert(value.clone(), name);
    }

    /// Without `__restrict` the compiler must keep every load behind every earlier store.
    pub fn pointer(&mut self, memory: &Value, name: String, is_constant: bool, target: &str) {
        if self.uses.contains_key(memory) {
            let qualifier = if is_constant { "const " } else { "" };
            self.line(&format!("{qualifier}{}* __restrict {name} = {target};", element_type(memory.ty().elem())));
            self.name(memory, name);
        }
    }

    pub fn finish(mut self) -> Result<String> {
        self.block(self.body)?;
        Ok(self.text)
    }

    fn fresh(&mut self, stem: &str, value: &Value) -> String {
        let name = self.scope.numbered(stem);
        self.name(value, name.clone());
        name
    }

    /// Names an op's result after where it is read from, or else after its layer and what it is.
    fn result(&mut self, op: &Op, result: &Value) -> String {
        let stem = match &*op.name {
            aie1::LOAD | aie1::LOAD_V | aie1::LOAD_UNALIGNED_V | aie1::LOOKUP | aie1::READ | aie1::READ_V => {
                let source = self.of(&op.operands[0]);
                source.rsplit_once('_').map_or(source, |(stem, _)| stem).to_owned()
            }
            aie1::FPMAC | aie1::FPMSC | aie1::FPADD | aie1::MAC8 | aie1::LMAC8 | aie1::MAC8_WORDS | aie1::UPS => {
                names::stem(op, "sum")
            }
            aie1::MAC16 | aie1::MAC16_LANES => names::stem(op, "sum"),
            aie1::FPMUL | aie1::MUL8 | aie1::LMUL8 | aie1::MUL16 | aie1::MUL16_LANES => names::stem(op, "product"),
            aie1::SRS | aie1::SRS_PACK => names::stem(op, "rounded"),
            aie1::UNDEFINED | aie1::INSERT | aie1::INSERT_HALF | aie1::SHUFFLE => names::stem(op, "lanes"),
            _ => names::stem(op, op.mnemonic().trim_start_matches("fp").trim_start_matches("word_")),
        };
        self.fresh(&stem, result)
    }

    fn of(&self, value: &Value) -> &str {
        self.names.get(value).map_or("", String::as_str)
    }

    fn line(&mut self, statement: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([statement, "\n"]));
    }

    fn block(&mut self, region: &Region) -> Result<()> {
        region.body().iter().try_for_each(|op| self.statement(op).map_err(|error| error.at(&op.location)))
    }

    fn statement(&mut self, op: &Op) -> Result<()> {
        let statement = match (&*op.name, op.results.first()) {
            (aie1::TABLE | aie1::BUFFER, _) => return Ok(()),
            (aie1::FENCE, _) => "chess_separator_scheduler();".into(),
            (aie1::FOR, _) => return self.counted_loop(op),
            (aie1::UNDEFINED, Some(result)) => format!("{} {};", type_name(result.ty()), self.result(op, result)),
            (aie1::INSERT, Some(result)) => {
                let (name, lane) = (self.result(op, result), op.attrs.get::<usize>("lane")?);
                let [vector, scalar] = [0, 1].map(|operand| self.of(&op.operands[operand]));
                format!("auto {name} = {vector}; {name}.set({scalar}, {lane});")
            }
            (_, Some(result)) if self.uses.contains_key(result) => {
                let expression = self.expression(op)?;
                format!("const {} {} = {expression};", type_name(result.ty()), self.result(op, result))
            }
            (_, Some(_)) => format!("(void){};", self.expression(op)?),
            (_, None) => format!("{};", self.expression(op)?),
        };
        self.line(&statement);
        Ok(())
    }

    fn counted_loop(&mut self, op: &Op) -> Result<()> {
        let (body, count) = (&op.regions[0], op.attrs.get::<usize>("count")?);
        let counted = names::stem(op, op.attrs.optional("name")?.unwrap_or("trip"));
        let (index, carried) = (self.fresh(&counted, &body.args[0]), &body.args[1..]);
        if let Some(walks) = op.attrs.optional("walks")?.map(names::inert) {
            let layer = op.location.names.first().map(|layer| format!("\"{}\": ", names::inert(layer)));
            self.line(&format!("// {}{walks}.", layer.unwrap_or_default()));
        }
        for ((arg, initial), result) in carried.iter().zip(&op.operands).zip(&op.results) {
            let name = self.fresh(&names::stem(op, "accumulator"), arg);
            self.line(&format!("{} {name} = {};", type_name(arg.ty()), self.of(initial)));
            self.name(result, name);
        }
        let is_innermost = body.ops.iter().all(|op| op.regions.is_empty());
        let hint = if is_innermost { " chess_prepare_for_pipelining" } else { "" };
        self.line(&format!("for (int {index} = 0; {index} < {count}; ++{index}){hint} {{"));
        self.depth += 1;
        self.counters.push(index);
        self.block(body)?;
        self.counters.pop();
        let mut assignments = Vec::new();
        for (arg, next) in carried.iter().zip(body.yielded()).filter(|(arg, next)| arg != next) {
            let (target, mut source) = (self.of(arg).to_owned(), self.of(next).to_owned());
            // Carried values change at once, so one that feeds another is saved first.
            if carried.contains(next) {
                self.line(&format!("const auto next_{target} = {source};"));
                source = format!("next_{target}");
            }
            assignments.push(format!("{target} = {source};"));
        }
        assignments.iter().for_each(|assignment| self.line(assignment));
        self.depth -= 1;
        self.line("}");
        Ok(())
    }

    /// The pointer to a word, from a memory and its indices.
    fn address(&self, op: &Op, operands: &[Value]) -> Result<String> {
        let (address, mut terms) = (Address::read(&op.attrs)?, Vec::new());
        terms.extend((address.offset > 0).then(|| address.offset.to_string()));
        for (index, stride) in operands[1..].iter().map(|index| self.of(index)).zip(address.strides) {
            terms.push(if stride == 1 { index.to_owned() } else { format!("{stride} * {index}") });
        }
        let pointer = self.of(&operands[0]);
        Ok(match &terms[..] {
            [] => pointer.to_owned(),
            [term] => format!("{pointer} + {term}"),
            _ => format!("{pointer} + ({})", terms.join(" + ")),
        })
    }

    /// The lanes of its first operand that a store or a write sends.
    fn sent(&self, op: &Op) -> Result<String> {
        let (value, half) = (self.of(&op.operands[0]), op.attrs.optional::<usize>("half")?.unwrap_or(0));
        let is_half = op.attrs.optional("lanes")? == Some(HALF);
        Ok(if is_half { format!("{value}.extract<{HALF}>({half})") } else { value.to_owned() })
    }

    /// The last argument of a write that can end an event.
    fn tlast(&self, op: &Op) -> Result<String> {
        let condition = |trips: &Vec<i64>| {
            let mut named = self.counters.iter().zip(trips).filter(|(_, trip)| **trip != aie1::ANY_TRIP).peekable();
            match named.peek() {
                Some(_) => named.map(|(counter, trip)| format!("{counter} == {trip}")).join(" && "),
                None => "true".to_owned(),
            }
        };
        let cases = op.attrs.optional::<Vec<Vec<i64>>>(aie1::TLAST)?.filter(|cases| !cases.is_empty());
        Ok(cases.map_or(String::new(), |cases| format!(", {}", cases.iter().map(condition).join(" || "))))
    }

    fn expression(&self, op: &Op) -> Result<String> {
        if let Some(intrinsic) = FloatIntrinsic::named(&op.name) {
            return self.intrinsic(intrinsic, op);
        }
        if let Some(expression) =
            sums::expression(op, &op.operands.iter().map(|operand| self.of(operand)).collect_vec())?
        {
            return Ok(expression);
        }
        let packed = op.operands.last().map(|port| port.ty().elem()).filter(|&elem| is_packed(elem));
        let (call, operand) = (op.mnemonic(), |index: usize| self.of(&op.operands[index]));
        let lanes = op.attrs.optional::<usize>("lanes")?.unwrap_or(1);
        let grown = if lanes == HALF { format!(".grow<{LANES}>()") } else { String::new() };
        let is_cascade =
            || op.operands.last().is_some_and(|port| Channel::of(port.ty()).ok() == Some(Channel::Cascade));
        Ok(match &*op.name {
            aie1::LOAD => format!("*({})", self.address(op, &op.operands)?),
            aie1::LOAD_V | aie1::LOAD_UNALIGNED_V => {
                format!("::aie::{call}<{lanes}>({}){grown}", self.address(op, &op.operands)?)
            }
            aie1::LOOKUP => {
                let (place, elem) = ([&op.operands[..1], &op.operands[2..]].concat(), op.operands[0].ty().elem());
                let (start, elem) = (self.address(op, &place)?, element_type(elem));
                let pointer = format!("(const {elem}*)((const char*)({start}) + {})", operand(1));
                if lanes == 1 { format!("*{pointer}") } else { format!("::aie::load_v<{lanes}>({pointer}){grown}") }
            }
            aie1::IMMEDIATE => op.attrs.get::<i64>("value")?.to_string(),
            aie1::WORD_MASK => format!("::aie::mask<{LANES}>::from_uint32({})", operand(0)),
            aie1::LESS_PICKED => {
                let [a, b] = [0, 2].map(|low| format!("::aie::concat({}, {})", operand(low), operand(low + 1)));
                format!("::lt16({a}, 0, 0x76543210, 0xfedcba98, {b}, 0, {}, {})", operand(4), operand(5))
            }
            "aie1.word_add" => format!("uint32({}) + {}", operand(0), operand(1)),
            "aie1.word_and" => format!("{} & {}", operand(0), operand(1)),
            "aie1.word_or" => format!("{} | {}", operand(0), operand(1)),
            "aie1.word_xor" => format!("{} ^ {}", operand(0), operand(1)),
            "aie1.word_shl" => format!("uint32({}) << {}", operand(0), operand(1)),
            "aie1.word_shr" => format!("uint32({}) >> {}", operand(0), operand(1)),
            "aie1.word_less" => format!("{} < {}", operand(0), operand(1)),
            "aie1.word_clz" => format!("::clb(uint32({}))", operand(0)),
            "aie1.word_select" => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            aie1::STORE => format!("*({}) = {}", self.address(op, &op.operands[1..])?, operand(0)),
            aie1::STORE_V => format!("::aie::store_v({}, {})", self.address(op, &op.operands[1..])?, self.sent(op)?),
            aie1::READ => format!("readincr({})", operand(0)),
            aie1::READ_V if is_cascade() => format!("readincr_v<{lanes}>({}).to_vector<float>()", operand(0)),
            aie1::READ_V if let Some(elem) = packed => {
                format!("readincr_v<{}>({}).cast_to<int32>(){grown}", lanes * per_word(elem), operand(0))
            }
            aie1::WRITE_V if let Some(elem) = packed => {
                format!(
                    "writeincr({}, {}.cast_to<{}>(){})",
                    operand(1),
                    self.sent(op)?,
                    element_type(elem),
                    self.tlast(op)?
                )
            }
            aie1::READ_V => format!("readincr_v<{lanes}>({}){grown}", operand(0)),
            aie1::WRITE_V if is_cascade() => {
                format!("writeincr({}, ::aie::accum<accfloat, {lanes}>({}))", operand(1), operand(0))
            }
            aie1::WRITE | aie1::WRITE_V => format!("writeincr({}, {}{})", operand(1), self.sent(op)?, self.tlast(op)?),
            aie1::LT | aie1::GE | aie1::SELECT | aie1::ADD | aie1::SUB | aie1::MAX | aie1::MIN | aie1::INV => {
                format!("::aie::{call}({})", op.operands.iter().map(|operand| self.of(operand)).join(", "))
            }
            aie1::UPSHIFT | aie1::DOWNSHIFT => {
                format!("::aie::{call}({}, {})", operand(0), op.attrs.get::<usize>("by")?)
            }
            aie1::CAST => format!("{}.cast_to<{}>()", operand(0), element_type(op.result()?.ty().elem())),
            aie1::ZEROS => format!("::aie::zeros<float, {LANES}>()"),
            aie1::EXTRACT => format!("{}.get({})", operand(0), op.attrs.get::<usize>("lane")?),
            aie1::SET_ROUNDING => {
                format!("{}{call}(::aie::rounding_mode::{})", self.modes, op.attrs.get::<&str>("mode")?)
            }
            aie1::SET_SATURATION => {
                format!("{}{call}(::aie::saturation_mode::{})", self.modes, op.attrs.get::<&str>("mode")?)
            }
            other => bail!("'{other}' has no C++ form"),
        })
    }

    fn intrinsic(&self, intrinsic: &FloatIntrinsic, op: &Op) -> Result<String> {
        let (operands, mut arguments) = (intrinsic.operands(op), Vec::new());

        arguments.extend(operands.acc.map(|acc| self.of(acc).to_owned()));
        arguments.push(x_operand(op, self.of(operands.x), operands.x_high.map(|high| self.of(high)))?);
        arguments.extend(operands.z.map(|z| picked(op, self.of(z), Pick::Z)).transpose()?);
        Ok(format!("::{}({})", op.mnemonic(), arguments.join(", ")))
    }
}
