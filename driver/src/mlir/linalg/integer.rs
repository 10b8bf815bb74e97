//! Integer arithmetic. `arith` has no unsigned types, so every tensor of integers is held in `i32`.

use gaia_dialects::fixed_point::{Format, STORAGE_TYPES, shift_of};
use gaia_dialects::ir::{AffineMap, Elem, Op, Tensor, Type, storage_bounds};
use gaia_dialects::loops::{self, WIDE, conversion_bits};
use gaia_dialects::{Result, error};

use super::{Named, Writer, typed};

const F32: Type = Type::Scalar(Elem::F32);
const I32: Type = Type::Scalar(Elem::I32);
/// Floats are held within this before they become integers, which is beyond every range and within `i64`.
const FLOAT_LIMIT: f32 = (1u64 << 40) as f32;

/// The type that stands for one of `loop`.
pub(super) fn held(ty: &Type) -> Type {
    match ty.tensor_shape() {
        Ok(shape) if STORAGE_TYPES.contains(&ty.elem()) => Type::tensor(shape, Elem::I32),
        _ => ty.clone(),
    }
}

pub(super) fn held_constant(tensor: Tensor) -> Result<Tensor> {
    match tensor.elem() {
        Elem::F32 => Ok(tensor),
        _ => Tensor::from_ints(tensor.shape(), held(&tensor.ty()).elem(), tensor.ints()?.to_vec()),
    }
}

impl Writer {
    pub(super) fn integer(&mut self, ty: &Type, value: i64) -> Named {
        self.define(ty, format!("arith.constant {value} : {ty}"))
    }

    fn with_integer(&mut self, op: &str, x: &Named, value: i64) -> Named {
        let value = self.integer(&x.ty, value);
        self.apply(op, &[x, &value])
    }

    fn convert(&mut self, op: &str, x: &Named, to: &Type) -> Named {
        self.define(to, format!("{op} {} to {to}", typed([x])))
    }

    fn widen(&mut self, x: &Named) -> Named {
        if x.ty == WIDE { x.clone() } else { self.convert("arith.extsi", x, &WIDE) }
    }

    /// An integer over 2^shift, rounded to even and held within bounds, as an `i32`.
    fn narrow(&mut self, x: &Named, shift: usize, [low, high]: [i64; 2]) -> Named {
        let mut x = self.widen(x);
        if shift > 0 {
            let floor = self.with_integer("arith.shrsi", &x, shift as i64);
            let odd = self.with_integer("arith.andi", &floor, 1);
            let nudge = self.with_integer("arith.addi", &odd, (1 << (shift - 1)) - 1);
            let nudged = self.apply("arith.addi", &[&x, &nudge]);
            x = self.with_integer("arith.shrsi", &nudged, shift as i64);
        }
        let x = self.with_integer("arith.maxsi", &x, low);
        let x = self.with_integer("arith.minsi", &x, high);
        self.convert("arith.trunci", &x, &I32)
    }

    /// The `i64` nearest to a float. NaN gives 0.
    fn nearest(&mut self, x: &Named) -> Named {
        let [low, zero, high] = [-FLOAT_LIMIT, 0.0, FLOAT_LIMIT].map(|value| self.number(&F32, value));
        let missing = self.apply("arith.cmpf uno,", &[x, x]).name;
        let x = self.define(&F32, format!("arith.select {missing}, {}, {} : f32", zero.name, x.name));
        let x = self.apply("arith.maximumf", &[&x, &low]);
        let x = self.apply("arith.minimumf", &[&x, &high]);
        let x = self.apply("math.roundeven", &[&x]);
        self.convert("arith.fptosi", &x, &WIDE)
    }

    /// An op that takes or gives integers, other than a nest or a view.
    pub(super) fn integer_op(&mut self, op: &Op, operands: &[Named]) -> Result<Option<Named>> {
        let attrs = &op.attrs;
        Ok(Some(match (&*op.name, operands) {
            (loops::QUANTIZE, [x]) => {
                let Format { elem, scale, zero_point } = Format::read(attrs, op.result()?.ty().elem())?;
                self.each(x, Elem::I32, |writer, x| {
                    let scale = writer.number(&F32, scale);
                    let steps = writer.apply("arith.divf", &[x, &scale]);
                    let steps = writer.nearest(&steps);
                    let stored = writer.with_integer("arith.addi", &steps, zero_point);
                    writer.narrow(&stored, 0, storage_bounds(elem))
                })?
            }
            (loops::DEQUANTIZE, [x]) => {
                let Format { scale, zero_point, .. } = Format::read(attrs, op.operands[0].ty().elem())?;
                self.each(x, Elem::F32, |writer, x| {
                    let (x, scale) = (writer.widen(x), writer.number(&F32, scale));
                    let steps = writer.with_integer("arith.subi", &x, zero_point);
                    let steps = writer.convert("arith.sitofp", &steps, &F32);
                    writer.apply("arith.mulf", &[&steps, &scale])
                })?
            }
            (loops::INTEGER, []) => self.integer(&I32, attrs.get("value")?),
            (loops::TO_FLOAT, [x]) => self.convert("arith.sitofp", x, &F32),
            (loops::TO_INTEGER, [x]) => {
                let (x, half) = (self.nearest(x), 1 << (conversion_bits(attrs)? - 1));
                self.narrow(&x, 0, [-half, half - 1])
            }
            (loops::PRODUCT, [a, b]) => self.product(a, b),
            (loops::MUL_SHIFT, [a, b, more @ ..]) => {
                let product = self.product(a, b);
                let mut sum = self.with_integer("arith.addi", &product, loops::start_of(attrs)?);
                for [a, b] in more.as_chunks().0 {
                    let product = self.product(a, b);
                    sum = self.apply("arith.addi", &[&sum, &product]);
                }
                self.narrow(&sum, shift_of(attrs)?, storage_bounds(Elem::I32))
            }
            (_, [x, ..]) if x.ty != I32 && x.ty != WIDE => return Ok(None),
            ("loop.add" | "loop.sub", [a, b]) => self.apply(&format!("arith.{}i", op.mnemonic()), &[a, b]),
            ("loop.max" | "loop.min", [a, b]) => self.apply(&format!("arith.{}si", op.mnemonic()), &[a, b]),
            ("loop.less", [a, b]) => {
                let holds = self.apply("arith.cmpi slt,", &[a, b]).name;
                self.define(&I32, format!("arith.extui {holds} : i1 to i32"))
            }
            ("loop.neg", [x]) => self.with_integer("arith.muli", x, -1),
            ("loop.abs", [x]) => self.apply("math.absi", &[x]),
            ("loop.relu", [x]) => self.with_integer("arith.maxsi", x, 0),
            _ => return Ok(None),
        }))
    }

    fn product(&mut self, a: &Named, b: &Named) -> Named {
        let [a, b] = [a, b].map(|factor| self.widen(factor));
        self.apply("arith.muli", &[&a, &b])
    }

    /// What an `i64` sum starts from.
    pub(super) fn sum_start(&mut self, start: &Named, shift: usize) -> Result<Named> {
        self.each(start, Elem::I64, |writer, x| {
            let x = writer.widen(x);
            writer.with_integer("arith.shli", &x, shift as i64)
        })
    }

    /// A nest's final values, saturated to the type of its result. Only an `i64` sum has a shift.
    pub(super) fn settle(&mut self, values: Named, shift: Option<usize>, elem: Elem) -> Result<Named> {
        if shift.is_none() && values.ty.elem() == elem {
            return Ok(values);
        }
        self.each(&values, Elem::I32, |writer, x| writer.narrow(x, shift.unwrap_or(0), storage_bounds(elem)))
    }

    /// A function of each element of a tensor.
    fn each(&mut self, x: &Named, to: Elem, function: impl FnOnce(&mut Self, &Named) -> Named) -> Result<Named> {
        let (rank, output) = (x.ty.shape().len(), self.empty(&Type::tensor(x.ty.shape(), to)));
        let [element, unused] = [x.ty.elem(), to].map(|elem| self.fresh(&Type::Scalar(elem)));
        let mut results =
            self.nest(&[(x.clone(), AffineMap::projection(rank, 0..rank))], &[output], rank, |writer| {
                writer.text += &format!("^bb0({}, {}):\n", typed([&element]), typed([&unused]));
                let result = function(writer, &element);
                writer.text += &format!("linalg.yield {}\n", typed([&result]));
                Ok(())
            })?;
        results.pop().ok_or_else(|| error!("expected a result"))
    }
}
