//! QONNX's quantisers, as Brevitas and QKeras export them. They take floats and give floats.

use super::linear::flag;
use super::quantized::round;
use crate::ir::{Attrs, Code, Elem, Quant, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{numbers, tensor, zip};
use crate::onnx::operator::Operator;
use crate::{Result, ensure, error};

/// The names that the domain has had. The first is today's.
pub const DOMAINS: [&str; 3] = ["qonnx.custom_op.general", "onnx.brevitas", "finn.custom_op.general"];

pub fn operators() -> Vec<Operator> {
    let quant = |name| {
        Operator::new(name, "X / scale + zeropt, rounded and clipped to bitwidth bits, and scaled back.", &["X"])
            .in_domain(DOMAINS[0])
            .constant::<Tensor>("scale", "The real value of one step.")
            .constant::<Tensor>("zeropt", "The number that stands for 0.")
            .constant::<f32>("bitwidth", "From 1 to 32. One signed bit means -1 or 1.")
            .attr::<i64>("signed", "Whether the integers have a sign; 1 by default.")
            .attr::<i64>("narrow", "Whether the most negative integer, or else the greatest, is left out.")
            .attr::<String>("rounding_mode", "ROUND or HALF_EVEN, which is the default, FLOOR or CEIL.")
            .eval(|x, attrs| Quantizer::read(x[0].shape(), attrs)?.evaluate(&x[0]))
            .nn(|nn, x, attrs| Quantizer::read(x[0].shape(), attrs)?.lower(nn, &x[0]))
    };
    let bipolar = Operator::new("BipolarQuant", "scale where X is at least 0, else -scale.", &["X"])
        .in_domain(DOMAINS[0])
        .constant::<Tensor>("scale", "The size of the result.")
        .eval(|x, attrs| Quantizer::bipolar(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Quantizer::bipolar(x[0].shape(), attrs)?.lower(nn, &x[0]));
    vec![quant("Quant"), quant("IntQuant"), bipolar]
}

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Even,
    Floor,
    Ceil,
    /// To -1 or 1.
    Sign,
}

struct Quantizer {
    scale: Tensor,
    zero_point: Tensor,
    bounds: [i64; 2],
    rounding: Rounding,
}

/// A parameter as floats, without axes if it is one number.
fn parameter(name: &str, x: &[usize], attrs: &Attrs) -> Result<Tensor> {
    let given: Tensor = attrs.get(name)?;
    let shape = if given.count() == 1 { &[] } else { given.shape() };
    shape::broadcast_strides(shape, x).map_err(|error| error.context(name))?;
    tensor(shape, Elem::F32, numbers(&given))
}

impl Quantizer {
    fn bipolar(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let scale = parameter("scale", x, attrs)?;
        let usable = scale.floats()?.iter().all(|scale| scale.is_normal() && *scale > 0.0);
        ensure!(usable, "'scale' must be positive and finite");
        Ok(Self { scale, zero_point: Tensor::splat(&[], 0.0)?, bounds: [-1, 1], rounding: Rounding::Sign })
    }

    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let (bits, signed) = (attrs.get::<f32>("bitwidth")?, attrs.optional::<i64>("signed")? != Some(0));
        ensure!(bits.fract() == 0.0 && (1.0..=32.0).contains(&bits), "'bitwidth' must be from 1 to 32, not {bits}");
        let bipolar = Self { zero_point: parameter("zeropt", x, attrs)?, ..Self::bipolar(x, attrs)? };
        let (count, narrow) = (1i64 << bits as u32, i64::from(flag(attrs, "narrow")?));
        let rounding = match &*attrs.optional("rounding_mode")?.unwrap_or("ROUND").to_uppercase() {
            _ if signed && count == 2 => return Ok(bipolar),
            "ROUND" | "HALF_EVEN" => Rounding::Even,
            "FLOOR" => Rounding::Floor,
            "CEIL" => Rounding::Ceil,
            other => {
                let refusal = error!("rounding mode {} is not supported", other.escape_debug());
                return Err(refusal.help("train with ROUND, FLOOR or CEIL").code(Code::UnsupportedOp));
            }
        };
        let bounds = if signed { [narrow - count / 2, count / 2 - 1] } else { [0, count - 1 - narrow] };
        Ok(Self { bounds: bounds.map(|bound| bound.min(i32::MAX.into())), rounding, ..bipolar })
    }

    fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        zip(&[x.clone(), self.scale.clone(), self.zero_point.clone()], Elem::F32, |v| {
            let [x, scale, zero_point] = [0, 1, 2].map(|at| v[at] as f32);
            let steps = x / scale + zero_point;
            let integer = match self.rounding {
                Rounding::Even => steps.round_ties_even(),
                Rounding::Floor => steps.floor(),
                Rounding::Ceil => steps.ceil(),
                Rounding::Sign => 1.0 - 2.0 * f32::from(steps < 0.0),
            };
            ((integer.clamp(self.bounds[0] as f32, self.bounds[1] as f32) - zero_point) * scale).into()
        })
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let (scale, zero_point) = (nn.constant(self.scale.clone())?, nn.constant(self.zero_point.clone())?);
        let centred = self.zero_point.floats()? == [0.0];
        let integers = match (self.scale.floats()?, self.rounding) {
            (_, Rounding::Sign) if centred => self.lower_rounding(nn, x)?,
            ([scale], Rounding::Even) if centred => round(nn, x, Quant::narrowest(*scale, 0, self.bounds)?)?,
            _ => {
                let steps = nn.binary("div", x, &scale)?;
                let steps = if centred { steps } else { nn.binary("add", &steps, &zero_point)? };
                self.lower_rounding(nn, &steps)?
            }
        };
        let steps = nn.binary("sub", &integers, &zero_point)?;
        nn.binary("mul", &steps, &scale)
    }

    fn lower_rounding(&self, nn: &mut Nn, steps: &Value) -> Result<Value> {
        let integers = Quant::narrowest(1.0, 0, self.bounds)?;
        let whole = match self.rounding {
            Rounding::Even => steps.clone(),
            Rounding::Sign => {
                let negative = nn.with_scalar("less", steps, 0.0)?;
                let doubled = nn.scale(&negative, -2.0)?;
                nn.with_scalar("add", &doubled, 1.0)?
            }
            Rounding::Floor => {
                let nearest = round(nn, steps, integers)?;
                let above = nn.binary("less", steps, &nearest)?;
                nn.binary("sub", &nearest, &above)?
            }
            Rounding::Ceil => {
                let nearest = round(nn, steps, integers)?;
                let below = nn.binary("less", &nearest, steps)?;
                nn.binary("add", &nearest, &below)?
            }
        };
        round(nn, &whole, integers)
    }
}
