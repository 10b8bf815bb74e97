//! MultiThreshold, which FINN makes of every activation.

use itertools::Itertools;

use super::rounding::nearest;
use super::unsupported;
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{numbers, tensor};
use crate::onnx::operator::Operator;
use crate::{Result, error};

pub fn operator() -> Operator {
    let summary = "How many of its channel's thresholds each element reaches, times out_scale, plus out_bias.";
    Operator::new("MultiThreshold", summary, &["X"])
        .constant::<Tensor>("thresholds", "A row for each channel, or one for all. They may be in any order.")
        .attr::<f32>("out_scale", "1 by default.")
        .attr::<f32>("out_bias", "0 by default.")
        .attr::<String>("out_dtype", "FINN's name for the result's type. It changes nothing.")
        .attr::<String>("data_layout", "A letter for each axis, C for the channels. By default NC, NWC or NCHW.")
        .eval(|x, attrs| Thresholds::read(x[0].shape(), attrs)?.evaluate(&x[0]))
        .nn(|nn, x, attrs| Thresholds::read(x[0].shape(), attrs)?.lower(nn, &x[0]))
}

struct Thresholds {
    /// Channels by thresholds.
    rows: Tensor,
    /// The axis of the channels, unless one row serves all.
    axis: Option<usize>,
    scale: f32,
    bias: f32,
}

impl Thresholds {
    fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let given: Tensor = attrs.get("thresholds")?;
        let axis = match attrs.optional("data_layout")?.unwrap_or("") {
            "" if x.len() == 3 => 2,
            layout => layout.find('C').unwrap_or(1),
        };
        let axis = match *given.shape() {
            [1, 1..=usize::MAX] => None,
            [channels, 1..=usize::MAX] if channels > 0 && x.get(axis) == Some(&channels) => Some(axis),
            ref shape => {
                return Err(unsupported(error!("thresholds of shape {shape:?} do not fit axis {axis} of {x:?}")));
            }
        };
        let (scale, bias) = (attrs.optional("out_scale")?.unwrap_or(1.0), attrs.optional("out_bias")?.unwrap_or(0.0));
        Ok(Self { rows: tensor(given.shape(), Elem::F32, numbers(&given))?, axis, scale, bias })
    }

    fn count(&self) -> usize {
        self.rows.shape()[1]
    }

    fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        let rows = self.rows.floats()?.chunks(self.count()).collect_vec();
        let run: usize = self.axis.map_or(1, |axis| x.shape()[axis + 1..].iter().product());
        let level = |(at, x): (usize, &f32)| {
            let reached = rows[at / run % rows.len()].iter().filter(|&threshold| x >= threshold).count();
            self.scale * reached as f32 + self.bias
        };
        Tensor::from_floats(x.shape(), x.floats()?.iter().enumerate().map(level).collect())
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let counts = self.lower_counts(nn, x)?;
        // Levels that are whole or half multiples of the scale, as -1 and 1 are of 2, stay narrow integers.
        let offset = self.bias / self.scale;
        let parts = [1f32, 2.0].into_iter().find(|parts| (offset * parts).fract() == 0.0 && offset.abs() < 1e6);
        let Some(factor) = parts.map(|parts| parts.copysign(self.scale)).filter(|_| self.scale.is_normal()) else {
            let counts = nearest(nn, &counts, [0.0, self.count() as f32])?;
            return nn.affine(&counts, &[self.scale], &[self.bias]);
        };
        let [first, last] = [offset * factor, (offset + self.count() as f32) * factor];
        let levels = nn.affine(&counts, &[factor], &[first])?;
        let levels = nearest(nn, &levels, [first.min(last), first.max(last)])?;
        nn.scale(&levels, self.scale / factor)
    }

    fn lower_counts(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        // Only the strict comparison has an integer form. The tiles would take the float just below 0 for 0.
        let below = |cut: &f32| if *cut <= 0.0 { cut.next_down().min(-f32::MIN_POSITIVE) } else { cut.next_down() };
        let cuts = self.rows.transposed(&[1, 0])?.floats()?.iter().map(below).collect();
        // The thresholds get a first axis of their own, so x needs no view, and the steps before it can fold into them.
        let channels = x.shape().iter().enumerate().map(|(axis, &size)| if Some(axis) == self.axis { size } else { 1 });
        let shape = (self.count() > 1).then_some(self.count()).into_iter().chain(channels).collect_vec();
        let cuts = nn.constant(Tensor::from_floats(&shape, cuts)?)?;
        let reached = nn.binary("less", &cuts, x)?;
        let counts = nn.reduce("add", &reached, if self.count() > 1 { &[0] } else { &[] })?;
        nn.reshape(&counts, x.shape())
    }
}
