//! Pools, reductions and softmax of quantised tensors.

use itertools::{Itertools, iproduct};

use super::body::apply;
use super::{POOL, REDUCE, SOFTMAX, SoftmaxSteps, quant_of, result, shift_to_fit, stated_type, typed};
use crate::fixed_point::{narrow, round_shift};
use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Elem, OpDef, Quant, Tensor, storage_bounds};
use crate::nn::{self, Window, channels_last, in_any_layout};
use crate::op;
use crate::{Result, bail};

const SUMS: &str = "A sum is an i32 in x's step, which doubles until the sum fits.";

/// How some integers become one.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// "add", "max" or "min".
    pub kind: &'static str,
    pub start: i64,
    /// A sum starts at 2 to this times `start`, and is then divided by that.
    pub shift: usize,
}

impl Reduction {
    /// The greatest or the least of some integers of a storage type.
    pub fn extreme(kind: &'static str, storage: Elem) -> Self {
        Self { kind, start: storage_bounds(storage)[usize::from(kind == "min")], shift: 0 }
    }

    /// For `count` elements and the attribute `kind`, with the type of the result.
    pub fn new(quant: Quant, count: usize, attrs: &Attrs) -> Result<(Self, Quant)> {
        let kind = nn::reducer(attrs)?.0.name;
        if kind != "add" {
            return Ok((Self::extreme(kind, quant.storage()), quant));
        }
        let (count, zero) = (count as i64, quant.zero_point());
        let shift = shift_to_fit((count * (quant.steps() + zero.abs())) as u128, 1 << 30);
        // Padding holds the zero point, and the start and the sum are each rounded.
        let [low, high] = quant.bounds().map(|bound| round_shift((bound - zero) * count, shift));
        let slack = i64::from(shift > 0);
        let scale = quant.scale() * 2f32.powi(shift as i32);
        let sums = Quant::new(Elem::I32, scale, 0, [low.min(0) - slack, high.max(0) + slack])?;
        Ok((Self { kind, start: round_shift(-zero * count, shift), shift }, sums))
    }

    fn begin(self) -> i64 {
        self.start << self.shift
    }

    fn join(self, total: i64, value: i64) -> i64 {
        match self.kind {
            "add" => total + value,
            "max" => total.max(value),
            _ => total.min(value),
        }
    }

    /// Along some axes of x, which have a size of 1 in `to`.
    fn along(self, x: &Tensor, to: &[usize], elem: Elem) -> Result<Tensor> {
        let mut totals = vec![self.begin(); to.iter().product()];
        for (at, &value) in offsets(x.shape(), &shape::broadcast_strides(to, x.shape())?).zip(x.ints()?) {
            totals[at] = self.join(totals[at], value);
        }
        Tensor::from_ints(to, elem, totals.into_iter().map(|total| narrow(total, self.shift)).collect())
    }
}

op! {
    /// As 'nn.reduce'. A sum is as in 'qnn.pool'.
    pub Reduce = [REDUCE](x) {
        /// "add", "max" or "min".
        kind: String,
        /// The axes to combine.
        axes: Vec<usize>,
    }

    /// exp(x) over its sum along one axis, in fixed point.
    pub Softmax = [SOFTMAX](x) {
        /// The axis to normalise.
        axis: usize,
    }
}

pub(super) fn ops() -> [OpDef; 3] {
    let pool = Window::declare(OpDef::new(POOL, format!("As 'nn.pool'. {SUMS}")))
        .operands(&["x"])
        .attr::<String>("kind", "\"add\", \"max\" or \"min\".")
        .attr::<Vec<usize>>("kernel", "The taps along each spatial axis.")
        .infer(|types, attrs| {
            let shape = nn::pool_shape(types[0].tensor_shape()?, attrs)?;
            let taps = attrs.get::<Vec<usize>>("kernel")?.iter().product();
            result(&shape, Reduction::new(quant_of(&types[0])?, taps, attrs)?.1)
        })
        .eval(eval_pool);
    let reduce = Reduce::declare()
        .infer(|types, attrs| {
            let (to, _, quant) = reduction(types[0].tensor_shape()?, quant_of(&types[0])?, attrs)?;
            result(&to, quant)
        })
        .eval(|x, attrs| {
            let (to, reduction, quant) = reduction(x[0].shape(), quant_of(&x[0].ty())?, attrs)?;
            Ok(vec![reduction.along(&x[0], &to, Elem::Quant(quant))?])
        });
    let softmax = typed(Softmax::declare())
        .infer(|types, attrs| {
            let (shape, axis, to) = (types[0].tensor_shape()?, attrs.get("axis")?, stated_type(attrs)?);
            shape::check_axis(shape, axis)?;
            SoftmaxSteps::new(quant_of(&types[0])?, to, shape[axis]).and_then(|_| result(shape, to))
        })
        .eval(eval_softmax);
    [channels_last(pool), in_any_layout(reduce), in_any_layout(softmax)]
}

fn reduction(from: &[usize], quant: Quant, attrs: &Attrs) -> Result<(Vec<usize>, Reduction, Quant)> {
    let to = nn::reduced_shape(from, attrs)?;
    let count = from.iter().zip(&to).filter(|(from, to)| from != to).map(|(from, _)| from).product();
    let (reduction, quant) = Reduction::new(quant, count, attrs)?;
    Ok((to, reduction, quant))
}

fn eval_pool(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let [x] = operands else { bail!("expected one operand") };
    let ((window, filler), shape) = (nn::window(&[x.ty()], attrs)?, nn::pool_shape(x.shape(), attrs)?);
    let windows = window.slide(x.shape(), x.ints()?, filler as i64)?;
    let (reduction, quant) = Reduction::new(quant_of(&x.ty())?, windows.taps.len(), attrs)?;
    let totals = iproduct!(0..shape[0] * shape[1], &windows.starts).map(|(plane, &start)| {
        let total = windows.elements(plane, start).fold(reduction.begin(), |total, x| reduction.join(total, x));
        narrow(total, reduction.shift)
    });
    Ok(vec![Tensor::from_ints(&shape, Elem::Quant(quant), totals.collect_vec())?])
}

fn eval_softmax(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let [x] = operands else { bail!("expected one operand") };
    let (mut rows, to) = (x.shape().to_vec(), stated_type(attrs)?);
    let length = std::mem::replace(&mut rows[attrs.get::<usize>("axis")?], 1);
    let steps = SoftmaxSteps::new(quant_of(&x.ty())?, to, length)?;
    let peaks = Reduction::extreme("max", x.elem().storage()).along(x, &rows, x.elem())?;
    let powers = apply(&steps.power, &[x.clone(), peaks], steps.elem)?;
    let sums = Reduction { kind: "add", start: 0, shift: steps.shift }.along(&powers, &rows, Elem::I32)?;
    let reciprocals = apply(&steps.reciprocal, &[sums], steps.elem)?;
    Ok(vec![apply(&steps.share, &[powers, reciprocals], Elem::Quant(to))?])
}
