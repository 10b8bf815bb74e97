//! Elementwise arithmetic on quantised tensors.

use itertools::Itertools;

use super::body::{Body, Term, apply};
use super::{REQUANTIZE, functions, result, shift_to_fit, stated_type, typed};
use crate::elementwise::Function;
use crate::ir::{Attrs, Elem, OpDef, Quant, Region, Tensor, Type, shape, storage_bounds};
use crate::nn::in_any_layout;
use crate::{Result, bail, ensure};

/// The functions of `nn` that have an op here. A clamp is a `qnn.requantize` to narrower bounds.
pub const FUNCTIONS: [&str; 10] = ["add", "sub", "mul", "max", "min", "less", "neg", "abs", "sigmoid", "tanh"];

/// The magnitude that intermediate results are scaled to. Two such still add up within 32 bits.
const WORKING_RANGE: i64 = (1 << 30) - 2;

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let requantize = OpDef::new(REQUANTIZE, "x in another quantised type, rounded to even and held within its bounds.");
    let function = |function: &Function| {
        let def = function.declare("qnn", "in fixed point");
        if function.operands.len() == 1 {
            return def;
        }
        def.optional_attr::<f32>("scale", "The real value of one step of an operand of plain i32, such as a constant.")
    };
    let defs = FUNCTIONS.into_iter().filter_map(Function::named).map(function);
    std::iter::once(requantize.operands(&["x"])).chain(defs).map(|def| {
        let mnemonic = def.name.trim_start_matches("qnn.").to_owned();
        let (inferred, evaluated) = (mnemonic.clone(), mnemonic);
        let def = typed(def)
            .infer(move |types, attrs| {
                element_body(&inferred, types, attrs)?;
                let shape = types.iter().try_fold(vec![], |all, ty| shape::broadcast(&all, ty.tensor_shape()?))?;
                result(&shape, stated_type(attrs)?)
            })
            .eval(move |operands, attrs| {
                let body = element_body(&evaluated, &operands.iter().map(Tensor::ty).collect_vec(), attrs)?;
                Ok(vec![apply(&body, operands, Elem::Quant(stated_type(attrs)?))?])
            });
        in_any_layout(def)
    })
}

fn operand_type(ty: &Type, attrs: &Attrs) -> Result<Quant> {
    match ty.elem() {
        Elem::Quant(quant) => Ok(quant),
        Elem::I32 => Quant::new(Elem::I32, attrs.get("scale")?, 0, storage_bounds(Elem::I32)),
        _ => bail!("expected quantised or i32 elements, found {ty}"),
    }
}

/// What an elementwise op does to one element of each operand.
pub fn element_body(mnemonic: &str, types: &[Type], attrs: &Attrs) -> Result<Region> {
    let operands: Vec<Quant> = types.iter().map(|ty| operand_type(ty, attrs)).try_collect()?;
    let (mut body, to) = (Body::default(), stated_type(attrs)?);
    ensure!(!operands.is_empty(), "expected an operand");
    let first = operands[0];
    if mnemonic == "requantize" && first.scale() == to.scale() {
        let x = body.argument(first.bounds());
        return body.finish_offset(x, to.zero_point() - first.zero_point(), to);
    }
    let signs: &[f64] = match mnemonic {
        _ if operands.iter().any(|quant| quant.storage() == Elem::I32) => &[],
        "requantize" => &[1.0],
        "neg" => &[-1.0],
        "add" => &[1.0, 1.0],
        "sub" => &[1.0, -1.0],
        _ => &[],
    };
    // Samples are short enough to be scaled and added in one sum.
    if signs.len() == operands.len() {
        let term =
            |(quant, sign): (&Quant, &f64)| (body.argument(quant.bounds()), quant.zero_point(), sign * quant.step());
        let terms = operands.iter().zip(signs).map(term).collect_vec();
        return body.finish_sum(&terms, to);
    }
    let terms = operands.iter().map(|&quant| body.centred(quant)).collect_vec();
    let (value, step) = match (mnemonic, &terms[..]) {
        ("requantize", &[x]) => (x, first.step()),
        ("neg", &[x]) => (x, -first.step()),
        ("abs", &[x]) => (body.abs(x), first.step()),
        ("sigmoid", &[x]) => functions::sigmoid(&mut body, x, first.step(), to),
        ("tanh", &[x]) => functions::tanh(&mut body, x, first.step(), to),
        ("mul", &[a, b]) => {
            let shift = shift_to_fit(a.magnitude() as u128 * b.magnitude() as u128, WORKING_RANGE);
            (body.mul_shift(a, b, shift), first.step() * operands[1].step() * 2f64.powi(shift as i32))
        }
        ("less", &[a, b]) if first.step() == operands[1].step() => (body.less(a, b), 1.0),
        ("less", &[a, b]) => {
            let ([a, b], _) = aligned(&mut body, [a, b], &operands);
            (body.less(a, b), 1.0)
        }
        (_, &[a, b]) => {
            let combine = match mnemonic {
                "add" => Body::add,
                "sub" => Body::sub,
                "max" => Body::max,
                "min" => Body::min,
                _ => bail!("'qnn.{mnemonic}' is not elementwise"),
            };
            let ([a, b], step) = aligned(&mut body, [a, b], &operands);
            (combine(&mut body, a, b), step)
        }
        _ => bail!("'qnn.{mnemonic}' is not elementwise"),
    };
    body.finish_as(value, step, to)
}

/// Two terms in one step, which is as fine as their ranges allow and a power of two times the first's.
fn aligned(body: &mut Body, terms: [Term; 2], types: &[Quant]) -> ([Term; 2], f64) {
    let (first, greatest) = (types[0].step(), types[0].magnitude().max(types[1].magnitude()));
    let exponent = (greatest / first / WORKING_RANGE as f64).log2().ceil().max(-30.0);
    let step = first * if first == types[1].step() { exponent.max(0.0) } else { exponent }.exp2();
    ([0, 1].map(|at| body.scale(terms[at], types[at].step() / step)), step)
}
