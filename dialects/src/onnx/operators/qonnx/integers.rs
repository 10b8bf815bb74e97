//! The quantisers whose results are integers times a scale. Each parameter may differ from element to element.

use super::rounding::{MODES, Rounding, UNBOUNDED, nearest, signs, stored};
use super::{checked, positive, span, unsupported, whole};
use crate::elementwise::is_power_of_two;
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{map, zip};
use crate::onnx::operator::Operator;
use crate::onnx::operators::linear::flag;
use crate::onnx::operators::quantized::round;
use crate::{Result, error};

const MAX_BITS: f32 = 32.0;
/// Trunc does not clip its input. Up to this width that is held in integers, which are still compared exactly.
const TRUNCATED_BITS: f32 = 28.0;

pub fn operators() -> Vec<Operator> {
    let on_grid = |name, summary: &str| {
        Operator::new(name, summary, &["X"])
            .constant::<Tensor>("scale", "The real value of one step.")
            .constant::<Tensor>("zeropt", "The number that stands for 0.")
            .attr::<i64>("signed", "Whether the integers have a sign; 1 by default.")
            .attr::<i64>("narrow", "Whether the most negative integer, or else the greatest, is left out.")
            .attr::<String>("rounding_mode", MODES)
    };
    let quant = |name| {
        on_grid(name, "X / scale + zeropt, rounded and clipped to bitwidth bits, and scaled back.")
            .constant::<Tensor>("bitwidth", "From 0 to 32. One signed bit means -1 or 1.")
            .eval(|x, attrs| Quantizer::read(x[0].shape(), attrs)?.evaluate(&x[0]))
            .nn(|nn, x, attrs| Quantizer::read(x[0].shape(), attrs)?.lower(nn, &x[0]))
    };
    let bipolar = Operator::new("BipolarQuant", "scale where X is at least 0, else -scale.", &["X"])
        .constant::<Tensor>("scale", "The size of the result.")
        .eval(|x, attrs| {
            let operands = [x[0].clone(), positive("scale", x[0].shape(), attrs)?];
            zip(&operands, Elem::F32, |v| if v[0] < 0.0 { -v[1] } else { v[1] })
        })
        .nn(|nn, x, attrs| {
            let (signs, scale) = (signs(nn, &x[0])?, nn.constant(positive("scale", x[0].shape(), attrs)?)?);
            nn.binary("mul", &signs, &scale)
        });
    let trunc = on_grid("Trunc", "X / scale + zeropt, rounded to even, less its last bits, and scaled back.")
        .constant::<Tensor>("in_bitwidth", "The width of the input.")
        .constant::<Tensor>("out_scale", "The result's step. In version 1, which has five inputs, it is its width.")
        .constant::<Tensor>("out_bitwidth", "The width that version 2 clips the result to.")
        .eval(|x, attrs| Truncation::read(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Truncation::read(x[0].shape(), attrs)?.lower(nn, &x[0]));
    vec![quant("Quant"), quant("IntQuant"), bipolar, trunc]
}

/// An integer stands for `(integer - zero_point) * scale`.
#[derive(Clone)]
struct Grid {
    scale: Tensor,
    zero_point: Tensor,
}

impl Grid {
    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let zero_point = checked("zeropt", x, attrs, "finite", f32::is_finite)?;
        Ok(Self { scale: positive("scale", x, attrs)?, zero_point })
    }

    fn is_centred(&self) -> bool {
        self.zero_point.floats().is_ok_and(|all| all == [0.0])
    }

    fn each(&self, x: &Tensor, function: fn([f32; 3]) -> f32) -> Result<Tensor> {
        let operands = [x.clone(), self.scale.clone(), self.zero_point.clone()];
        zip(&operands, Elem::F32, |v| function([0, 1, 2].map(|at| v[at] as f32)).into())
    }

    fn steps(&self, x: &Tensor) -> Result<Tensor> {
        self.each(x, |[x, scale, zero_point]| x / scale + zero_point)
    }

    fn real(&self, integers: &Tensor) -> Result<Tensor> {
        self.each(integers, |[integer, scale, zero_point]| (integer - zero_point) * scale)
    }

    fn lower_steps(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let steps = nn.with_tensor("div", x, &self.scale)?;
        if self.is_centred() { Ok(steps) } else { nn.with_tensor("add", &steps, &self.zero_point) }
    }

    /// The nearest integers within two bounds. With one scale that is one op, which a port or a layer can take in.
    fn lower_nearest(&self, nn: &mut Nn, x: &Value, bounds: [f32; 2]) -> Result<Value> {
        match self.scale.floats()? {
            &[scale]
                if self.is_centred()
                    && let Some(quant) = stored(scale, bounds) =>
            {
                round(nn, x, quant)
            }
            _ => self.lower_steps(nn, x).and_then(|steps| nearest(nn, &steps, bounds)),
        }
    }

    /// Scales that differ by powers of two become the finest of them, so that the next layer reads narrow integers.
    fn lower_real(&self, nn: &mut Nn, integers: &Value, levels: &Levels) -> Result<Value> {
        let finest = self.scale.floats()?.iter().copied().fold(f32::INFINITY, f32::min);
        let factors = map(&self.scale, |scale| scale / f64::from(finest))?;
        let reach = |ends: &Tensor| span(&zip(&[ends.clone(), factors.clone()], Elem::F32, |v| v[0] * v[1])?);
        let bounds = [reach(&levels.low)?[0], reach(&levels.high)?[1]];
        let is_exact = |(&factor, &scale)| is_power_of_two(factor) && factor * finest == scale;
        let is_shared = factors.count() > 1 && factors.floats()?.iter().zip(self.scale.floats()?).all(is_exact);
        if is_shared && self.is_centred() && stored(1.0, bounds).is_some_and(|it| it.storage() != Elem::I32) {
            let fine = nn.with_tensor("mul", integers, &factors)?;
            return nearest(nn, &fine, bounds).and_then(|fine| nn.scale(&fine, finest));
        }
        let steps = nn.with_tensor("sub", integers, &self.zero_point)?;
        nn.with_tensor("mul", &steps, &self.scale)
    }
}

/// The integers that each element may become, and how it gets there.
struct Levels {
    low: Tensor,
    high: Tensor,
    /// 1 for an element that becomes -1 or 1 by its sign.
    bipolar: Tensor,
    rounding: Rounding,
}

impl Levels {
    /// `has_bipolar` tells whether one signed bit means -1 or 1, and not -1 or 0.
    fn read(bits: &Tensor, has_bipolar: bool, rounding: Rounding, attrs: &Attrs) -> Result<Self> {
        let (signed, narrow) = (attrs.optional::<i64>("signed")? != Some(0), f64::from(flag(attrs, "narrow")?));
        let is_bipolar = |bits: f64| has_bipolar && signed && bits == 1.0;
        let ends = |bits: f64| match bits.exp2() {
            _ if is_bipolar(bits) => [-1.0, 1.0],
            count if signed => [narrow - count / 2.0, count / 2.0 - 1.0],
            count => [0.0, count - 1.0 - narrow],
        };
        // At a width of 0 the ends can cross, or be halves. The lower one wins, and is then rounded.
        let end = |end: usize| map(bits, |bits| rounding.apply(ends(bits)[end].max(ends(bits)[0]) as f32).into());
        Ok(Self { low: end(0)?, high: end(1)?, bipolar: map(bits, |bits| is_bipolar(bits).into())?, rounding })
    }

    fn within(bounds: [f32; 2], rounding: Rounding) -> Result<Self> {
        let [low, high, bipolar] = [bounds[0], bounds[1], 0.0].map(|value| Tensor::splat(&[], value));
        Ok(Self { low: low?, high: high?, bipolar: bipolar?, rounding })
    }

    fn evaluate(&self, steps: Tensor) -> Result<Tensor> {
        zip(&[steps, self.low.clone(), self.high.clone(), self.bipolar.clone()], Elem::F32, |v| match v[0] {
            steps if v[3] > 0.0 => 1.0 - 2.0 * f64::from(steps < 0.0),
            steps => f64::from(self.rounding.apply(steps as f32)).clamp(v[1], v[2]),
        })
    }

    /// The integers for `x` on a grid.
    fn lower(&self, nn: &mut Nn, x: &Value, grid: &Grid) -> Result<Value> {
        let (bounds, bipolar) = ([span(&self.low)?[0], span(&self.high)?[1]], self.bipolar.floats()?);
        let lower_signs = |nn: &mut Nn| match grid.is_centred() {
            true => signs(nn, x),
            false => grid.lower_steps(nn, x).and_then(|steps| signs(nn, &steps)),
        };
        let rounded = match self.rounding {
            _ if !bipolar.contains(&0.0) => return lower_signs(nn),
            Rounding::Even => grid.lower_nearest(nn, x, bounds)?,
            rounding => grid.lower_steps(nn, x).and_then(|steps| rounding.lower(nn, &steps, bounds))?,
        };
        let mut integers = rounded.clone();
        for (function, ends, bound) in [("max", &self.low, bounds[0]), ("min", &self.high, bounds[1])] {
            let ends = zip(&[ends.clone(), self.bipolar.clone()], Elem::F32, |v| if v[1] > 0.0 { 0.0 } else { v[0] })?;
            if ends.floats()?.iter().any(|&end| end != bound) {
                integers = nn.with_tensor(function, &integers, &ends)?;
            }
        }
        if bipolar.contains(&1.0) {
            let chosen = lower_signs(nn).and_then(|signs| nn.with_tensor("mul", &signs, &self.bipolar))?;
            integers = nn.binary("add", &integers, &chosen)?;
        }
        if integers == rounded { Ok(integers) } else { nearest(nn, &integers, bounds) }
    }
}

struct Quantizer {
    grid: Grid,
    levels: Levels,
}

impl Quantizer {
    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let (bits, rounding) = (whole("bitwidth", x, attrs, [0.0, MAX_BITS])?, Rounding::read(attrs, "ROUND")?);
        Ok(Self { grid: Grid::read(x, attrs)?, levels: Levels::read(&bits, true, rounding, attrs)? })
    }

    fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        self.grid.real(&self.levels.evaluate(self.grid.steps(x)?)?)
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let integers = self.levels.lower(nn, x, &self.grid)?;
        self.grid.lower_real(nn, &integers, &self.levels)
    }
}

struct Truncation {
    input: Grid,
    /// What the input's integers are taken to stay within.
    reach: [f32; 2],
    /// A power of two.
    divisor: Tensor,
    result: Quantizer,
}

impl Truncation {
    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let (input, rounding) = (Grid::read(x, attrs)?, Rounding::read(attrs, "FLOOR")?);
        let bits = whole("in_bitwidth", x, attrs, [0.0, 2.0 * MAX_BITS])?;
        let within = |bits: f32| [-bits.exp2(), bits.exp2()];
        let reach = if span(&bits)?[1] <= TRUNCATED_BITS { within(TRUNCATED_BITS) } else { UNBOUNDED };
        let (divisor, result) = if attrs.raw("out_bitwidth").is_some() {
            let scale = positive("out_scale", x, attrs)?;
            let divisor =
                zip(&[scale.clone(), input.scale.clone()], Elem::F32, |v| (v[0] / v[1]).log2().round().exp2())?;
            let zero_point = zip(&[input.zero_point.clone(), divisor.clone()], Elem::F32, |v| v[0] / v[1])?;
            let levels = Levels::read(&whole("out_bitwidth", x, attrs, [0.0, MAX_BITS])?, false, rounding, attrs)?;
            (divisor, Quantizer { grid: Grid { scale, zero_point }, levels })
        } else {
            let kept = whole("out_scale", x, attrs, [0.0, 2.0 * MAX_BITS])?;
            let divisor = zip(&[bits, kept], Elem::F32, |v| (v[0] - v[1]).exp2())?;
            let least = divisor.floats()?.iter().copied().fold(1.0, f32::min);
            let levels = Levels::within(reach.map(|end| end / least), rounding)?;
            (divisor, Quantizer { grid: input.clone(), levels })
        };
        if !divisor.floats()?.iter().all(|divisor| divisor.is_normal()) {
            return Err(unsupported(error!("its two scales are too far apart")));
        }
        Ok(Self { input, reach, divisor, result })
    }

    fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        let integers = Levels::within(self.reach, Rounding::Even)?.evaluate(self.input.steps(x)?)?;
        let steps = zip(&[integers, self.divisor.clone()], Elem::F32, |v| v[0] / v[1])?;
        self.result.grid.real(&self.result.levels.evaluate(steps)?)
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let (integers, Quantizer { grid, levels }) = (self.input.lower_nearest(nn, x, self.reach)?, &self.result);
        let coarse = Grid { scale: self.divisor.clone(), zero_point: Tensor::splat(&[], 0.0)? };
        levels.lower(nn, &integers, &coarse).and_then(|kept| grid.lower_real(nn, &kept, levels))
    }
}
