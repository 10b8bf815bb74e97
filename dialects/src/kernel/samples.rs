//! Arithmetic lane by lane on 16 samples, which fill one vector of words when they have 16 bits.
//! A target declares the same ops.

use std::array::from_fn;

use super::types::{PACKED_WORDS, SUM_PAIR, packed_type, words};
use crate::fixed_point::{pack, sample, storage_type};
use crate::ir::machine::{GROUP_LANES, Integers, MAX_LANES};
use crate::ir::{Attrs, Elem, OpDef, Type};
use crate::{Result, ensure};

const SHORTS: Type = Type::Vector(GROUP_LANES, Elem::I32);

/// The name of an op `short_NAME`, its summary and its meaning.
type Function = (&'static str, &'static str, fn(i64, i64) -> i64);

const FUNCTIONS: [Function; 4] = [
    ("add", "a + b, which must not overflow", i64::wrapping_add),
    ("sub", "a - b, which must not overflow", i64::wrapping_sub),
    ("max", "The greater of a and b", i64::max),
    ("min", "The lesser of a and b", i64::min),
];

/// The function of an op on samples of 16 bits.
pub fn short_function(mnemonic: &str) -> Option<&str> {
    mnemonic.strip_prefix("short_")
}

pub(super) fn samples(words: Integers, elem: Elem) -> [i64; MAX_LANES] {
    let words = words.map(|word| word as u32);
    from_fn(|at| sample(&words, at, elem))
}

fn shorts(samples: [i64; MAX_LANES]) -> Integers {
    let mut words = pack(&samples, Elem::I16);
    from_fn(|_| words.next().unwrap_or(0).into())
}

/// Declares a dialect's `unpack`, and its functions of 16-bit samples.
pub fn sample_ops(dialect: &str) -> impl Iterator<Item = OpDef> {
    let unpack = OpDef::new(format!("{dialect}.unpack"), "The 16 samples in the first four words, with 16 bits each.")
        .operands(&["x"])
        .attr::<String>("type", "\"i8\" or \"ui8\".")
        .infer(|types, attrs| {
            let fits = words(&types[0])? >= PACKED_WORDS && packed_type(attrs)? != Elem::I16;
            ensure!(fits, "expected 16 samples of 8 bits");
            Ok(vec![SHORTS])
        })
        .step(|op, compiler| {
            let elem = packed_type(&op.attrs)?;
            compiler.emit_integers(op, move |x| shorts(samples(x[0], elem)))
        });
    let function = move |(name, summary, apply): Function| {
        OpDef::new(format!("{dialect}.short_{name}"), format!("{summary}, for 16 samples of 16 bits."))
            .operands(&["a", "b"])
            .infer(|types, _| {
                ensure!(types == [SHORTS, SHORTS], "expected operands of type {SHORTS}");
                Ok(vec![SHORTS])
            })
            .step(move |op, compiler| {
                compiler.emit_integers(op, move |x| {
                    let [a, b] = [x[0], x[1]].map(|words| samples(words, Elem::I16));
                    shorts(from_fn(|at| apply(a[at], b[at])))
                })
            })
    };
    FUNCTIONS.map(function).into_iter().chain([unpack])
}

/// The types of the two factors of a product of 16 lanes.
pub fn factor_types(attrs: &Attrs) -> Result<[Elem; 2]> {
    let types = [storage_type(attrs)?, if attrs.optional("wide")? == Some(true) { Elem::I32 } else { Elem::I16 }];
    let fits = matches!(types, [Elem::I16, _] | [Elem::I32, Elem::I16]);
    ensure!(fits, "the factors are i16 and i16, or i16 and i32");
    Ok(types)
}

/// Declares a dialect's product of 16 lanes, which is added to a sum if it `accumulates`.
pub fn scale_op(name: &str, summary: &str, accumulates: bool) -> OpDef {
    let first = usize::from(accumulates);
    OpDef::new(name, summary)
        .operands(&["sum", "factor", "x"][1 - first..])
        .variadic("x_high")
        .attr::<String>(
            "type",
            "Of x: \"i16\" for 16 samples, or \"i32\", whose upper lanes are x_high or else x again.",
        )
        .optional_attr::<bool>("wide", "Whether the factor is 8 words that serve both halves, and not 16 samples.")
        .infer(move |types, attrs| {
            let most = first + 2 + usize::from(factor_types(attrs)?[0] == Elem::I32);
            let fits = types[..first].iter().all(|ty| *ty == SUM_PAIR) && types[first..].iter().all(|ty| *ty == SHORTS);
            ensure!(fits && types.len() <= most, "expected a {SUM_PAIR}, and each factor in a {SHORTS}");
            Ok(vec![SUM_PAIR])
        })
        .step(move |op, compiler| {
            let (types, x_halves) = (factor_types(&op.attrs)?, op.operands.len() - first - 1);
            let times = if types == [Elem::I16; 2] { 2 } else { 1 };
            compiler.emit_halves(op, move |operands, half| {
                let lanes = |words: Integers, elem| match elem {
                    Elem::I16 => samples(words, elem).as_chunks().0[half],
                    _ => words,
                };
                let factor = lanes(operands[2 * first], types[1]);
                let x = lanes(operands[2 * first + 1 + half % x_halves], types[0]);
                from_fn(|lane| if accumulates { operands[half][lane] } else { 0 } + times * x[lane] * factor[lane])
            })
        })
}
