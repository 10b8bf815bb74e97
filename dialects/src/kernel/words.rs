//! Ops on single 32-bit integers, and the ops that turn such a word into an address, lane picks or a mask.
//! A target declares the same ops on its own types.

use std::array::from_fn;

use super::{Address, LESS_PICKED, LOOKUP, MASK, lanes_of};
use crate::ir::machine::{Compiler, GROUP_LANES, UNDEFINED};
use crate::ir::{Elem, Op, OpDef, Type};
use crate::{Result, ensure, error};

/// A word is a vector of one integer.
pub const WORD: Type = Type::Vector(1, Elem::I32);
pub const WORD_BYTES: usize = 4;
/// A lookup of several lanes starts at a multiple of this many words.
pub const LOOKUP_ALIGNMENT: usize = GROUP_LANES / 2;

pub struct WordFunction {
    pub name: &'static str,
    summary: &'static str,
    operands: &'static [&'static str],
    apply: fn(u32, u32, u32) -> u32,
}

const fn binary(name: &'static str, summary: &'static str, apply: fn(u32, u32, u32) -> u32) -> WordFunction {
    WordFunction { name, summary, operands: &["a", "b"], apply }
}

static WORD_FUNCTIONS: [WordFunction; 9] = [
    binary("word_add", "a + b", |a, b, _| a.wrapping_add(b)),
    binary("word_and", "The bits set in both a and b", |a, b, _| a & b),
    binary("word_or", "The bits set in a or b", |a, b, _| a | b),
    binary("word_xor", "The bits set in just one of a and b", |a, b, _| a ^ b),
    binary("word_shl", "a shifted up by b bits, from 0 to 31", |a, b, _| a.wrapping_shl(b)),
    binary("word_shr", "a shifted down by b bits, from 0 to 31, with zeros coming in", |a, b, _| a.wrapping_shr(b)),
    binary("word_less", "1 if a < b as signed numbers, else 0", |a, b, _| ((a as i32) < b as i32).into()),
    WordFunction { operands: &["x"], ..binary("word_clz", "The leading zero bits of x", |x, _, _| x.leading_zeros()) },
    WordFunction {
        operands: &["condition", "then", "otherwise"],
        ..binary(
            "word_select",
            "`then` if the condition is not 0, else `otherwise`",
            |c, a, b| if c != 0 { a } else { b },
        )
    },
];

impl WordFunction {
    pub fn named(name: &str) -> Option<&'static Self> {
        WORD_FUNCTIONS.iter().find(|function| function.name == name)
    }
}

fn expecting(def: OpDef, operands: Vec<Type>, result: Type) -> OpDef {
    def.infer(move |types, _| {
        for (found, expected) in types.iter().zip(&operands) {
            ensure!(found == expected, "expected {expected}, found {found}");
        }
        Ok(vec![result.clone()])
    })
}

/// Declares a dialect's ops on registers that take or give a `word`.
pub fn word_ops(dialect: &str, word: &Type) -> Vec<OpDef> {
    let named = |op: &str| format!("{dialect}.{}", op.trim_start_matches("kernel."));
    let function = |function: &'static WordFunction| {
        let def = OpDef::new(named(function.name), format!("{}, on one 32-bit integer.", function.summary));
        expecting(def.operands(function.operands), vec![word.clone(); 3], word.clone())
            .step(|op, compiler| compiler.emit_pure(op, |x| [(function.apply)(x[0][0], x[1][0], x[2][0]); GROUP_LANES]))
    };
    let mask = OpDef::new(named(MASK), "A word below 256 as a mask: bit l is lane l.").operands(&["bits"]);
    let mask = expecting(mask, vec![word.clone()], Type::Vector(GROUP_LANES, Elem::I1))
        .step(|op, compiler| compiler.emit_pure(op, |x| from_fn(|lane| x[0][0] >> lane & 1)));
    let summary = "A shuffle and a comparison of 16 integer lanes, each operand in two halves. Bit l of the result is \
                   set if lane l of a is less than the lane of b that nibble l of the picks names.";
    let less = OpDef::new(named(LESS_PICKED), summary);
    let less = less.operands(&["a_low", "a_high", "b_low", "b_high", "picks_low", "picks_high"]);
    let operands = [vec![Type::Vector(GROUP_LANES, Elem::I32); 4], vec![word.clone(); 2]].concat();
    let less = expecting(less, operands, word.clone()).step(|op, compiler| {
        compiler.emit_pure(op, |x| {
            let holds = |lane: usize| {
                let (half, lane) = (lane / GROUP_LANES, lane % GROUP_LANES);
                let pick = (x[4 + half][0] >> (4 * lane) & 15) as usize;
                (x[half][lane] as i32) < x[2 + pick / GROUP_LANES][pick % GROUP_LANES] as i32
            };
            [(0..2 * GROUP_LANES).map(|lane| u32::from(holds(lane)) << lane).sum(); GROUP_LANES]
        })
    });
    WORD_FUNCTIONS.iter().map(function).chain([mask, less]).collect()
}

/// Declares a dialect's load from a computed address, but for its types.
pub fn lookup_op(name: &str) -> OpDef {
    let summary = "Reads memory at a computed distance in bytes, a multiple of 4 for one lane and of 16 for more.";
    OpDef::new(name, summary)
        .operands(&["memory", "bytes"])
        .variadic("indices")
        .attr::<usize>("offset", "The first word when the distance and every index are 0.")
        .optional_attr::<Vec<i64>>("strides", "The words that each index advances by.")
        .attr::<usize>("lanes", "The words to read: 1, 4 or 8.")
        .effects()
        .step(step_lookup)
}

/// Checks the operands of a lookup, and gives its lanes.
pub fn check_lookup(types: &[Type], attrs: &crate::ir::Attrs, word: &Type) -> Result<usize> {
    let (address, lanes) = (Address::read(attrs)?, attrs.get("lanes")?);
    let is_memory = matches!(types[0], Type::MemRef(_, Elem::F32 | Elem::I32));
    ensure!(is_memory, "expected a memref of f32 or i32, found {}", types[0]);
    ensure!(types[1] == *word, "expected a distance of type {word}, found {}", types[1]);
    let fits = address.strides.len() == types.len() - 2 && types[2..].iter().all(|ty| *ty == Type::Index);
    ensure!(fits, "expected one index for each stride");
    ensure!([1, LOOKUP_ALIGNMENT, GROUP_LANES].contains(&lanes), "a lookup reads 1, 4 or 8 lanes");
    let aligned = lanes == 1 || address.is_aligned(LOOKUP_ALIGNMENT);
    ensure!(aligned, "the offset and strides must be multiples of {LOOKUP_ALIGNMENT} words");
    Ok(lanes)
}

fn step_lookup(op: &Op, compiler: &mut Compiler) -> Result<()> {
    let (address, lanes) = (Address::read(&op.attrs)?, op.attrs.get::<usize>("lanes")?);
    let (slots, result) = (compiler.slots(&op.operands), compiler.slot(op.result()?));
    let alignment = (WORD_BYTES * lanes.min(LOOKUP_ALIGNMENT)) as i64;
    compiler.emit(move |machine| {
        let bytes = i64::from(machine.registers[slots[1]][0] as i32);
        ensure!(bytes % alignment == 0, "a lookup at {bytes} bytes is not at a multiple of {alignment}");
        let terms = slots[2..].iter().zip(&address.strides);
        let moved: i64 = terms.map(|(&slot, stride)| i64::from(machine.registers[slot][0]) * stride).sum();
        let (start, memory) = (address.offset as i64 + moved + bytes / WORD_BYTES as i64, &machine.memories[slots[0]]);
        let words = usize::try_from(start).ok().and_then(|start| memory.get(start..start + lanes));
        let words = words.ok_or_else(|| error!("{lanes} words at {start} are outside {} words", memory.len()))?;
        machine.registers[result] = from_fn(|lane| words.get(lane).copied().unwrap_or(UNDEFINED));
        Ok(())
    })
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let lookup = lookup_op(LOOKUP).infer(|types, attrs| {
        let ty = Type::Vector(check_lookup(types, attrs, &WORD)?, types[0].elem());
        lanes_of(&ty).map(|_| vec![ty])
    });
    word_ops("kernel", &WORD).into_iter().chain([lookup])
}
