//! The integer form of a recurrence: the products with its weights are integer sums, and its gates stay in float.

use gaia_dialects::ir::{Op, Tensor};
use gaia_dialects::nn::{Activation, Cell, IntegerProduct, Recurrence};
use gaia_dialects::{Result, bail, ensure, error};
use itertools::Itertools;

use super::convert::Converter;
use super::elementwise::greatest;
use super::graph::Node;
use super::precision::Precision;
use super::weights::{Filters, peak};
use crate::sizes::Size;

/// Up to so many weights, the conversions of a step take longer than its product saves.
const FEW_WEIGHTS: usize = 4096;

impl Converter<'_> {
    /// The op's integer weights, and what they are multiplied with. An error is the reason why it stays in float.
    pub(super) fn recurrent_weights(&mut self, op: &Op, node: &Node) -> Result<(Tensor, IntegerProduct)> {
        let precision = match node.precision {
            Some(Precision::Float32) => bail!("float32 was asked for"),
            Some(Precision::Int32) => bail!("its gates are floats, so a product of 32 bits would gain nothing"),
            precision => precision.ok_or_else(|| error!("no integer precision was asked for"))?,
        };
        let (layer, [_, weights, initial, ..]) = (Recurrence::read(&op.attrs)?, &op.operands[..]) else {
            bail!("expected a recurrence");
        };
        let real = self.graph.constants.get(weights).ok_or_else(|| error!("its weights are not constant"))?;
        let &[_, sums] = real.shape() else { bail!("expected a matrix of weights") };
        ensure!(
            node.named || real.count() > FEW_WEIGHTS,
            "its state is so small that converting would cost more than it saves"
        );
        let shrinks = matches!(layer.activations[0], Activation::Sigmoid | Activation::HardSigmoid { .. });
        ensure!(layer.cell != Cell::Gru || shrinks, "its reset gate could take the state beyond its range");

        let seen = |value| Size::pooled(self.calibration.sizes(value)).peak();
        let first = self.graph.constants.get(initial).map_or(Ok(seen(initial)), greatest)?;
        let state = precision.symmetric(seen(&op.results[0]).max(first) * self.calibration.headroom(precision))?;
        let filters = greatest(real).and_then(|_| Filters::new(real, sums, true))?;
        let step = |filter: &Vec<f64>| (peak(filter) / precision.greatest() as f64).max(f32::MIN_POSITIVE.into());
        let rounded = filters.rounded(filters.filters.iter().map(step).collect());
        let units = rounded.steps.iter().map(|step| (step * state.step()) as f32).collect_vec();
        let (stored, units) = (filters.tensor(&rounded, state.storage())?, Tensor::from_floats(&[sums], units)?);
        let product = IntegerProduct::new(state, units, &stored.ty())?;
        self.weights_lost_share = filters.lost_share(&rounded);
        Ok((stored, product))
    }
}
