//! The scalar ops of a nest's body.

use super::{INTEGER, MUL_SHIFT, PRODUCT, SCALAR, TO_FLOAT, TO_INTEGER};
use crate::elementwise::{FUNCTIONS, Function};
use crate::fixed_point::{MAX_SHIFT, STORAGE_TYPES, narrow, shift_of};
use crate::ir::{Attrs, Elem, Op, OpDef, Region, Type, Value, ValueMap, types_of};
use crate::{Result, bail, ensure, error};

const F32: Type = Type::Scalar(Elem::F32);
const I32: Type = Type::Scalar(Elem::I32);
/// The type of a sum of products.
pub const WIDE: Type = Type::Scalar(Elem::I64);

/// A number in a scalar program: an integer, or the bits of a float.
pub type Number = i64;

/// What a body sees an element of a tensor as.
pub fn scalar_type(elem: Elem) -> Result<Type> {
    ensure!(elem == Elem::F32 || STORAGE_TYPES.contains(&elem), "a nest works on f32, i8, ui8, i16 or i32, not {elem}");
    Ok(if elem == Elem::F32 { F32 } else { I32 })
}

/// The meaning of an elementwise function on integers, if it has one.
fn on_integers(name: &str) -> Option<fn(i64, i64) -> i64> {
    Some(match name {
        "add" => i64::wrapping_add,
        "sub" => i64::wrapping_sub,
        "max" => i64::max,
        "min" => i64::min,
        "less" => |a, b| (a < b).into(),
        "neg" => |x, _| -x,
        "abs" => |x, _| x.abs(),
        "relu" => |x, _| x.max(0),
        _ => return None,
    })
}

/// The attribute `bits` of a conversion.
pub fn conversion_bits(attrs: &Attrs) -> Result<usize> {
    let bits = attrs.get("bits")?;
    ensure!((2..=32).contains(&bits), "'bits' is from 2 to 32");
    Ok(bits)
}

/// The attribute `start` of a sum of products.
pub fn start_of(attrs: &Attrs) -> Result<i64> {
    let start: i64 = attrs.optional("start")?.unwrap_or(0);
    let fits = i32::try_from(start >> start.trailing_zeros().min(MAX_SHIFT as u32)).is_ok();
    ensure!(fits, "'start' must be an i32 times a power of two");
    Ok(start)
}

/// An op whose operands all have one type.
fn typed(def: OpDef, from: Type, to: Type, check: fn(&Attrs) -> Result<usize>) -> OpDef {
    def.infer(move |types, attrs| {
        ensure!(types.iter().all(|ty| *ty == from), "expected {from} operands");
        check(attrs).map(|_| vec![to.clone()])
    })
}

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let constant =
        OpDef::new(SCALAR, "A constant number.").attr::<f32>("value", "The number.").infer(|_, _| Ok(vec![F32]));
    let integer = OpDef::new(INTEGER, "A constant i32.").attr::<i64>("value", "The number.").infer(|_, attrs| {
        ensure!(i32::try_from(attrs.get::<i64>("value")?).is_ok(), "the value must fit 32 bits");
        Ok(vec![I32])
    });
    let product = OpDef::new(PRODUCT, "a * b of two i32 as an i64, for the sum of a reduction.").operands(&["a", "b"]);
    let mul_shift = OpDef::new(MUL_SHIFT, "(start + a * b + ...) / 2^shift of i32, rounded to even and saturated.")
        .operands(&["a", "b"])
        .variadic("more")
        .attr::<usize>("shift", "From 0 to 62.")
        .optional_attr::<i64>("start", "An i32 times a power of two; 0 if absent.")
        .verify(|op| {
            ensure!(op.operands.len().is_multiple_of(2), "expected pairs of factors");
            start_of(&op.attrs).map(drop)
        });
    let to_float = OpDef::new(TO_FLOAT, "The float nearest to an i32.")
        .operands(&["x"])
        .attr::<usize>("bits", "x must fit so many bits, with its sign.");
    let to_integer = OpDef::new(TO_INTEGER, "The i32 nearest to a float, and the even one of two.")
        .operands(&["x"])
        .attr::<usize>("bits", "It saturates at so many bits, with its sign.");
    let function = |function: &'static Function| {
        let overloaded = on_integers(function.name).is_some();
        function.declare("loop", if overloaded { "on f32 or i32 scalars" } else { "on scalars" }).infer(
            move |types, _| {
                let ty = &types[0];
                let usable = *ty == F32 || (overloaded && *ty == I32) || (function.name == "add" && *ty == WIDE);
                let expected = if overloaded { "all f32 or all i32" } else { "f32" };
                ensure!(usable && types.iter().all(|other| other == ty), "expected {expected} operands");
                Ok(vec![ty.clone()])
            },
        )
    };
    let integers = [
        integer,
        typed(product, I32, WIDE, |_| Ok(0)),
        typed(mul_shift, I32, I32, shift_of),
        typed(to_float, I32, F32, conversion_bits),
        typed(to_integer, F32, I32, conversion_bits),
    ];
    std::iter::once(constant).chain(FUNCTIONS.iter().map(function)).chain(integers)
}

#[derive(Clone, Copy, Debug)]
enum Instruction {
    Float(fn(f32, f32) -> f32),
    /// Its result wraps to this type.
    Integer(fn(i64, i64) -> i64, Elem),
    Narrow(usize),
    ToFloat,
    ToInteger(usize),
}

impl Instruction {
    fn of(op: &Op) -> Result<Self> {
        let (function, elem) =
            (Function::named(op.mnemonic()).filter(|_| op.dialect() == "loop"), op.result()?.ty().elem());
        Ok(match (&*op.name, function) {
            (_, Some(function)) if elem == Elem::F32 => Self::Float(function.apply),
            (_, Some(function)) if let Some(apply) = on_integers(function.name) => Self::Integer(apply, elem),
            (PRODUCT, _) => Self::Integer(i64::wrapping_mul, Elem::I64),
            (MUL_SHIFT, _) => Self::Narrow(shift_of(&op.attrs)?),
            (TO_FLOAT, _) => Self::ToFloat,
            (TO_INTEGER, _) => Self::ToInteger(conversion_bits(&op.attrs)?),
            _ => bail!("'{}' cannot be in a scalar body", op.name),
        })
    }

    fn run(self, a: Number, b: Number) -> Number {
        let float = |bits: Number| f32::from_bits(bits as u32);
        match self {
            Self::Float(apply) => apply(float(a), float(b)).to_bits().into(),
            Self::Integer(apply, elem) => elem.wrap(apply(a, b)),
            Self::Narrow(shift) => narrow(a, shift),
            Self::ToFloat => (a as f32).to_bits().into(),
            Self::ToInteger(bits) => (float(a).round_ties_even() as i64).clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1),
        }
    }
}

/// A scalar region compiled to steps over numbered slots. The arguments have the first slots.
#[derive(Clone, Debug)]
pub struct ScalarProgram {
    initial: Vec<Number>,
    steps: Vec<(Instruction, [usize; 3])>,
    pub yielded: Vec<usize>,
}

impl ScalarProgram {
    pub fn new(region: &Region) -> Result<Self> {
        let usable = region.args.iter().all(|arg| [F32, I32, WIDE].contains(arg.ty()));
        ensure!(usable, "a scalar region takes f32, i32 or i64 arguments");
        let mut slots: ValueMap<usize> = region.args.iter().cloned().zip(0..).collect();
        let (mut initial, mut steps) = (vec![0; region.args.len()], Vec::new());
        let slot_of = |slots: &ValueMap<usize>, value: Option<&Value>| {
            value.and_then(|value| slots.get(value).copied()).ok_or_else(|| error!("a body uses a value from outside"))
        };
        for op in region.body() {
            let value = match &*op.name {
                SCALAR => op.attrs.get::<f32>("value")?.to_bits().into(),
                INTEGER => op.attrs.get("value")?,
                MUL_SHIFT => {
                    let (mut sum, product) = (initial.len(), initial.len() + 1);
                    initial.extend([start_of(&op.attrs)?, 0]);
                    for pair in op.operands.chunks(2) {
                        let [a, b] = [slot_of(&slots, pair.first())?, slot_of(&slots, pair.last())?];
                        steps.push((Instruction::Integer(i64::wrapping_mul, Elem::I64), [a, b, product]));
                        steps.push((Instruction::Integer(i64::wrapping_add, Elem::I64), [sum, product, initial.len()]));
                        sum = initial.len();
                    }
                    steps.push((Instruction::of(op)?, [sum; 3]));
                    0
                }
                _ => {
                    let instruction = Instruction::of(op)?;
                    let [a, b] = [slot_of(&slots, op.operands.first())?, slot_of(&slots, op.operands.last())?];
                    steps.push((instruction, [a, b, initial.len()]));
                    0
                }
            };
            slots.insert(op.result()?.clone(), initial.len());
            initial.push(value);
        }
        let yielded = region.yielded().iter().map(|value| slot_of(&slots, Some(value))).collect::<Result<_>>()?;
        Ok(Self { initial, steps, yielded })
    }

    /// Fresh slots, for [`Self::run`].
    pub fn slots(&self) -> Vec<Number> {
        self.initial.clone()
    }

    pub fn run(&self, slots: &mut [Number]) {
        for &(instruction, [a, b, result]) in &self.steps {
            slots[result] = instruction.run(slots[a], slots[b]);
        }
    }
}

/// The function that joins partial results, if a body is `combiner(accumulator, term)` with its last argument as the
/// accumulator. Only then may the steps of the reduction be regrouped.
pub fn combiner(body: &Region) -> Option<&'static Function> {
    let ([result], Some(accumulator)) = (body.yielded(), body.args.last()) else { return None };
    let last = body.defining_op(result)?;
    let uses = body.use_counts();
    let alone = last.operands.contains(accumulator) && uses.get(accumulator) == Some(&1);
    Function::named(last.mnemonic()).filter(|function| alone && function.identity().is_some())
}

/// The `loop.product` of a body that adds one to an i64 sum. No other body may have an i64.
pub fn summed_product(body: &Region) -> Result<Option<&Op>> {
    let defined = || body.args.iter().chain(body.body().iter().flat_map(|op| &op.results));
    let wide = defined().filter(|value| *value.ty() == WIDE).count();
    let product = body.body().iter().find(|op| op.name == PRODUCT);
    let is_sum = wide == 3
        && types_of(body.yielded()) == [WIDE]
        && combiner(body).is_some()
        && product.is_some_and(|op| body.use_counts().get(&op.results[0]) == Some(&1));
    ensure!(wide == 0 || is_sum, "an i64 can only be a reduction's sum, to which the body adds one '{PRODUCT}'");
    Ok(product)
}
