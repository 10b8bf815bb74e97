//! Ops on registers.

use std::array::from_fn;

use super::{CONSTANT, SHUFFLE, lanes_of};
use crate::elementwise::{FUNCTIONS, Function};
use crate::ir::{Attrs, Elem, OpDef, Tensor, Type};
use crate::op;
use crate::{Result, bail, ensure};

op! {
    /// Picks lanes from one vector, or from two set end to end.
    pub Shuffle = [SHUFFLE](a; b) {
        /// For each lane of the result, the lane that it copies.
        picks: Vec<usize>,
    }

    /// A mask of the lanes in which a comparison of floats or of integers holds.
    pub Compare = ["kernel.compare"](a, b) {
        /// "lt" or "ge".
        predicate: String,
    }

    /// x times 2 to the power `by`, rounded down, for each lane. It must not overflow.
    pub Shift = ["kernel.shift"](x) {
        /// From -31 to 31.
        by: i64,
    }
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let integer = [
        integer("kernel.iadd", "a + b, for each 32-bit integer lane.", u32::wrapping_add),
        integer("kernel.isub", "a - b, for each 32-bit integer lane.", u32::wrapping_sub),
        integer("kernel.imax", "The greater of a and b, for each 32-bit integer lane.", |a, b| {
            (a as i32).max(b as i32) as u32
        }),
        integer("kernel.imin", "The lesser of a and b, for each 32-bit integer lane.", |a, b| {
            (a as i32).min(b as i32) as u32
        }),
    ];
    let others = [constant(), shuffle(), bitcast(), shift(), compare(), select()];
    others.into_iter().chain(integer).chain(FUNCTIONS.iter().map(elementwise))
}

/// The one vector type of all the operands.
fn same_vectors(types: &[Type], elem: Elem) -> Result<Type> {
    let expected = Type::Vector(lanes_of(&types[0])?, elem);
    ensure!(types.iter().all(|ty| *ty == expected), "expected operands of type {expected}");
    Ok(expected)
}

/// The element type that an op on either kind of number takes its operands to have.
fn number(ty: &Type) -> Elem {
    if ty.elem() == Elem::I32 { Elem::I32 } else { Elem::F32 }
}

/// A lane as the number that it stands for. Every f32 and i32 is an f64.
pub fn lane_value(bits: u32, elem: Elem) -> f64 {
    if elem == Elem::I32 { (bits as i32).into() } else { f32::from_bits(bits).into() }
}

fn elementwise(function: &'static Function) -> OpDef {
    let def = function.declare("kernel", "for each lane").infer(|types, _| Ok(vec![same_vectors(types, Elem::F32)?]));
    def.step(|op, compiler| {
        compiler.emit_pure(op, |x| {
            from_fn(|lane| (function.apply)(f32::from_bits(x[0][lane]), f32::from_bits(x[1][lane])).to_bits())
        })
    })
}

fn integer(name: &str, summary: &str, apply: fn(u32, u32) -> u32) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["a", "b"])
        .infer(|types, _| Ok(vec![same_vectors(types, Elem::I32)?]))
        .step(move |op, compiler| compiler.emit_pure(op, move |x| from_fn(|lane| apply(x[0][lane], x[1][lane]))))
}

fn constant() -> OpDef {
    OpDef::new(CONSTANT, "A constant vector.")
        .attr::<Tensor>("value", "Its lanes.")
        .infer(|_, attrs| {
            let ty = attrs.get::<Tensor>("value").map(|value| Type::Vector(value.count(), value.elem()))?;
            ensure!(ty.elem() != Elem::I1, "a mask cannot be a constant");
            lanes_of(&ty).map(|_| vec![ty])
        })
        .step(|op, compiler| {
            let (slot, value) = (compiler.slot(op.result()?), op.attrs.get::<Tensor>("value")?);
            compiler.initial.lanes(slot).iter_mut().zip(value.bits()).for_each(|(lane, bits)| *lane = bits as u32);
            Ok(())
        })
}

fn shuffle() -> OpDef {
    Shuffle::declare()
        .infer(|types, attrs| {
            let same = types.iter().all(|ty| ty.elem() == number(&types[0]));
            ensure!(types.len() <= 2 && same, "expected one or two vectors, both of f32 or both of i32");
            let available: usize = types.iter().map(lanes_of).sum::<Result<_>>()?;
            let picks: Vec<usize> = attrs.get("picks")?;
            ensure!(picks.iter().all(|&pick| pick < available), "there are only {available} lanes to pick from");
            let ty = Type::Vector(picks.len(), types[0].elem());
            lanes_of(&ty).map(|_| vec![ty])
        })
        .step(|op, compiler| {
            let (picks, first) = (op.attrs.get::<Vec<usize>>("picks")?, op.operands[0].ty().count());
            let (sources, result) = (compiler.slots(&op.operands), compiler.slot(op.result()?));
            compiler.emit(move |machine| {
                for (lane, &pick) in picks.iter().enumerate() {
                    let (source, pick) = if pick < first { (sources[0], pick) } else { (sources[1], pick - first) };
                    machine.lanes(result)[lane] = machine.lanes(source)[pick];
                }
                Ok(())
            })
        })
}

fn bitcast() -> OpDef {
    OpDef::new("kernel.bitcast", "The same bits, as i32 if they were f32 and as f32 if they were i32.")
        .operands(&["x"])
        .infer(|types, _| match types[0].elem() {
            Elem::F32 => Ok(vec![Type::Vector(lanes_of(&types[0])?, Elem::I32)]),
            _ => Ok(vec![Type::Vector(same_vectors(types, Elem::I32)?.count(), Elem::F32)]),
        })
        .step(|op, compiler| compiler.emit_pure(op, |x| x[0]))
}

fn shift() -> OpDef {
    Shift::declare()
        .infer(|types, attrs| {
            ensure!((-31..=31).contains(&attrs.get::<i64>("by")?), "a shift is from -31 to 31");
            Ok(vec![same_vectors(types, Elem::I32)?])
        })
        .step(|op, compiler| {
            let by: i64 = op.attrs.get("by")?;
            let shift = move |x: u32| if by < 0 { (x as i32 >> -by) as u32 } else { x << by };
            compiler.emit_pure(op, move |x| x[0].map(shift))
        })
}

fn predicate(attrs: &Attrs) -> Result<fn(&f64, &f64) -> bool> {
    match attrs.get("predicate")? {
        "lt" => Ok(f64::lt),
        "ge" => Ok(f64::ge),
        other => bail!("expected predicate \"lt\" or \"ge\", found \"{other}\""),
    }
}

fn compare() -> OpDef {
    Compare::declare()
        .infer(|types, attrs| {
            predicate(attrs)?;
            Ok(vec![Type::Vector(same_vectors(types, number(&types[0]))?.count(), Elem::I1)])
        })
        .step(|op, compiler| {
            let (holds, elem) = (predicate(&op.attrs)?, op.operands[0].ty().elem());
            compiler.emit_pure(op, move |x| {
                from_fn(|lane| holds(&lane_value(x[0][lane], elem), &lane_value(x[1][lane], elem)).into())
            })
        })
}

fn select() -> OpDef {
    OpDef::new("kernel.select", "For each lane, `then` where the mask is set and `otherwise` where it is not.")
        .operands(&["mask", "then", "otherwise"])
        .infer(|types, _| {
            let ty = same_vectors(&types[1..], number(&types[1]))?;
            ensure!(types[0] == Type::Vector(ty.count(), Elem::I1), "expected a mask of {} lanes", ty.count());
            Ok(vec![ty])
        })
        .step(|op, compiler| compiler.emit_pure(op, |x| from_fn(|lane| x[if x[0][lane] == 0 { 2 } else { 1 }][lane])))
}
