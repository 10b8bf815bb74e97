//! The integer forms of dense layers, convolutions and matrix products, with the proof that no sum overflows.

use gaia_dialects::fixed_point::{ACCUMULATOR_BITS, NARROW_ACCUMULATOR_BITS};
use gaia_dialects::ir::{Attrs, Elem, Op, Quant, Tensor, Value, storage_bounds};
use gaia_dialects::kernel::SHORT_FACTORS;
use gaia_dialects::qnn::{self, Body, shift_to_fit};
use gaia_dialects::{Result, attrs, ensure, error, nn};
use itertools::{Itertools, izip};

use super::convert::{Converter, Integers, wide};
use super::elementwise::greatest;
use super::precision::Precision;
use super::weights::{Filters, GRID_TOLERANCE, Weights, common_step, peak};

/// A shift beyond this would give weights more bits than any result can show.
const MAX_BARE_SHIFT: f64 = 29.0;
/// The most steps of a sum that a bias may be. A channel of tiny weights gets a coarser step for its sake.
const MAX_BIAS_STEPS: f64 = (1 << 28) as f64;
/// A trained bias may be rounded by this many steps of the result. Else it is added at a finer step.
const NEGLIGIBLE: f64 = 1.0 / 1024.0;
const MAX_COARSENING: f64 = 1.05;
/// The results of a reloadable layer may be so many times smaller than its greatest product.
const RELOAD_ROOM: f64 = 256.0;
const UNTRAINED: &str = "the model does not quantise its weights";

/// The constants of a `qnn.dense` or `qnn.conv`.
struct Arithmetic {
    weights: Weights,
    bias: Vec<i64>,
    shift: usize,
    /// With their shift.
    multipliers: Option<(Vec<i64>, usize)>,
}

/// The greatest absolute integer that data of this type can be stored as.
fn reach(x: Quant) -> f64 {
    let [low, high] = storage_bounds(x.storage());
    high.max(-low) as f64
}

fn accumulator_bits(x: Quant) -> usize {
    if x.storage() == Elem::I32 { ACCUMULATOR_BITS } else { NARROW_ACCUMULATOR_BITS }
}

fn total(filter: &[i64], term: fn(f64) -> f64) -> f64 {
    filter.iter().map(|&weight| term(weight as f64)).sum()
}

/// The greatest absolute result of a layer, on any data of this type.
fn greatest_sum(filters: &Filters, bias: &[f64], x: Quant) -> f64 {
    // A border is 0.
    let [low, high] = x.bounds().map(|bound| f64::from(x.decode(bound)));
    let [low, high] = [low.min(0.0), high.max(0.0)];
    let ends = izip!(&filters.filters, bias).flat_map(|(filter, bias)| {
        [f64::min, f64::max].map(|end| bias + filter.iter().map(|weight| end(weight * low, weight * high)).sum::<f64>())
    });
    peak(&ends.collect_vec())
}

impl Arithmetic {
    /// With a multiplier for each output.
    fn scaled(weights: Weights, bias: &[f64], x: Quant, y: Quant) -> Result<Self> {
        let units = weights.steps.iter().map(|step| step * x.step()).collect_vec();
        let starts = izip!(&weights.filters, bias, &units)
            .map(|(filter, bias, unit)| (bias / unit).round() - x.zero_point() as f64 * total(filter, |w| w))
            .collect_vec();
        let worst = |reach: f64| {
            let sums =
                izip!(&weights.filters, &starts).map(|(filter, start)| total(filter, f64::abs) * reach + start.abs());
            sums.fold(0.0, f64::max)
        };
        ensure!(worst(reach(x)) < 2f64.powi(ACCUMULATOR_BITS as i32), "a sum could exceed {ACCUMULATOR_BITS} bits");
        let shift = shift_to_fit(worst(peak(&x.bounds().map(|bound| bound as f64))) as u128, i32::MAX.into());
        let divisor = 2f64.powi(shift as i32);
        let factors = units.iter().map(|unit| unit * divisor / y.step()).collect_vec();
        let bias = starts.iter().map(|start| (start / divisor).round() as i64).collect();
        Ok(Self { weights, bias, shift, multipliers: Some(Body::multipliers(&factors)) })
    }

    /// With one step for all weights, such that a shift alone takes the sums to the result's step.
    fn bare(filters: &Filters, finest: f64, bias: &[f64], x: Quant, y: Quant) -> Option<Self> {
        let ratio = y.step() / x.step();
        let shift = Some((ratio / finest).log2().floor().min(MAX_BARE_SHIFT)).filter(|&shift| shift >= 0.0)?;
        let weights = filters.rounded(vec![ratio / shift.exp2(); bias.len()]);
        let starts = weights.filters.iter().zip(bias).map(|(filter, bias)| {
            let zero = x.zero_point() as f64 * total(filter, |w| w) / shift.exp2();
            let start = (bias / y.step() - zero).round() + y.zero_point() as f64;
            let worst = total(filter, f64::abs) * reach(x) + start.abs() * shift.exp2();
            (start.abs() <= i32::MAX.into() && worst < 2f64.powi(accumulator_bits(x) as i32)).then_some(start as i64)
        });
        Some(Self { bias: starts.collect::<Option<_>>()?, weights, shift: shift as usize, multipliers: None })
    }

    /// With shifts that follow from the types and the depth alone, so that other weights run on the same code.
    fn reloadable(filters: &Filters, bias: &[f64], x: Quant, y: Quant, precision: Precision) -> Result<Self> {
        let product = reach(x) * precision.greatest() as f64;
        let bias_steps = MAX_BIAS_STEPS.max(product);
        let steps = filters.filters.iter().zip(bias).map(|(filter, bias)| {
            (peak(filter) / precision.greatest() as f64)
                .max(bias.abs() / x.step() / bias_steps)
                .max(f32::MIN_POSITIVE.into())
        });
        let (weights, depth) = (filters.rounded(steps.collect()), filters.filters[0].len() as f64);
        // A zero point can double a sum.
        let shift = shift_to_fit((2.0 * depth * product + bias_steps) as u128, i32::MAX.into());
        let (units, divisor) =
            (weights.steps.iter().map(|step| step * x.step()).collect_vec(), 2f64.powi(shift as i32));
        let bits = (f64::from(i32::MAX) * product / (reach(y) * divisor * RELOAD_ROOM)).log2().floor().max(0.0);
        let multipliers =
            units.iter().map(|unit| (unit * divisor / y.step() * bits.exp2()).round() as i64).collect_vec();
        ensure!(multipliers.iter().all(|&it| it <= i32::MAX.into()), "its results are far smaller than its products");
        let start = |(filter, bias, unit): (&Vec<i64>, &f64, &f64)| {
            ((bias / unit - x.zero_point() as f64 * total(filter, |w| w)) / divisor).round() as i64
        };
        let bias = izip!(&weights.filters, bias, &units).map(start).collect();
        Ok(Self { weights, bias, shift, multipliers: Some((multipliers, bits as usize)) })
    }

    fn calibrated(filters: &Filters, bias: &[f64], x: Quant, y: Quant, precision: Precision) -> Result<Self> {
        // Half of the accumulator is left for the folded zero point and for rounding.
        let room = 2f64.powi(accumulator_bits(x) as i32 - 2);
        let finest = filters.filters.iter().map(|filter| {
            let worst = filter.iter().map(|weight| weight.abs()).sum::<f64>() * reach(x);
            (peak(filter) / precision.greatest() as f64).max(worst / room).max(f32::MIN_POSITIVE.into())
        });
        let finest = finest.collect_vec();
        let bare = (precision >= Precision::Int16).then(|| Self::bare(filters, peak(&finest), bias, x, y));
        bare.flatten().map(Ok).unwrap_or_else(|| {
            let bias_steps = if precision >= Precision::Int16 { room } else { MAX_BIAS_STEPS };
            let steps = finest.iter().zip(bias).map(|(step, bias)| step.max(bias.abs() / x.step() / bias_steps));
            let steps = with_short_multipliers(steps.collect(), x.step() / y.step());
            Self::scaled(filters.rounded(steps), bias, x, y)
        })
    }
}

/// Steps a little coarser, whose multipliers are exact in 15 bits, which the kernels apply sooner. A step times `ratio`
/// is its multiplier. They are left alone if one would lose more than [`MAX_COARSENING`].
fn with_short_multipliers(steps: Vec<f64>, ratio: f64) -> Vec<f64> {
    let unit = (peak(&steps) * ratio / *SHORT_FACTORS.end() as f64).log2().ceil().exp2() / ratio;
    let coarser = steps.iter().map(|step| (step / unit).ceil() * unit).collect_vec();
    if coarser.iter().zip(&steps).all(|(new, old)| *new <= old * MAX_COARSENING) { coarser } else { steps }
}

impl Converter<'_> {
    /// `nn.dense` or `nn.conv`, with ReLU or no activation.
    pub(super) fn layer(&mut self, op: &Op, precision: Option<Precision>) -> Result<Integers> {
        let (graph, result, is_conv) = (self.graph, op.result()?, op.name == nn::CONV);
        let [x, weights, bias] = nn::layer_operands(op).ok_or_else(|| error!("it is no layer"))?;
        let constant = |value| graph.constants.get(value).ok_or_else(|| error!("its weights are not constant"));
        let (real_weights, real_bias) = (constant(weights)?, constant(bias)?);
        greatest(real_weights).and(greatest(real_bias))?;
        ensure!(real_weights.count() > 0, "it has no weights");
        let filters = Filters::new(real_weights, real_bias.count(), !is_conv)?;
        let bias = real_bias.floats()?.iter().map(|&bias| f64::from(bias)).collect_vec();

        let x = self.read(x, precision)?;
        let trained = if x.precision.is_none() { filters.trained() } else { None };
        let storage = match (&trained, precision) {
            (Some(weights), _) => weights.storage(),
            (None, Some(precision)) => precision.symmetric(1.0)?.storage(),
            (None, None) => return Err(error!("{UNTRAINED}")),
        };
        let x = self.widened(&x, storage)?;
        let gain = filters.filters.iter().map(|filter| filter.iter().map(|weight| weight.abs()).sum()).collect_vec();
        let magnitude = peak(&gain) * x.quant.magnitude();
        let reach = if precision.is_some() { greatest_sum(&filters, &bias, x.quant) } else { magnitude + peak(&bias) };
        let (mut y, asked) = self.target_or_wide(result, precision, reach)?;
        if nn::activation(&op.attrs)?.is_some() {
            y = y.with_bounds([y.encode(0.0), y.bounds()[1]])?;
        }

        let mut attrs = op.attrs.clone();
        attrs.remove("activation");
        let name = if is_conv { qnn::CONV } else { qnn::DENSE };
        let mut emit = |converter: &mut Self, arithmetic: Arithmetic, y: Quant| {
            converter.weights_lost_share = filters.lost_share(&arithmetic.weights);
            let storage = if x.quant.storage() == Elem::I32 { Elem::I32 } else { storage };
            let weights = filters.tensor(&arithmetic.weights, storage)?;
            let operands = converter.layer_operands(&x, weights, arithmetic, &mut attrs)?;
            converter.op(name, &operands, attrs.clone(), (y, asked))
        };
        let Some(weights) = trained else {
            let precision = precision.ok_or_else(|| error!("{UNTRAINED}"))?;
            let arithmetic = if graph.is_reloadable() { Arithmetic::reloadable } else { Arithmetic::calibrated };
            return emit(self, arithmetic(&filters, &bias, x.quant, y, precision)?, y);
        };
        let is_whole = bias.iter().zip(&weights.steps).all(|(bias, step)| {
            let unit = step * x.quant.step();
            (bias - (bias / unit).round() * unit).abs()
                <= (NEGLIGIBLE * y.step()).max(2.0 * GRID_TOLERANCE * bias.abs())
        });
        if is_whole {
            return emit(self, Arithmetic::scaled(weights, &bias, x.quant, y)?, y);
        }
        let fine = wide(magnitude)?.0;
        let sums = emit(self, Arithmetic::scaled(weights, &vec![0.0; bias.len()], x.quant, fine)?, fine)?;
        let per_output = [vec![bias.len()], vec![1; if is_conv { result.shape().len() - 2 } else { 0 }]].concat();
        let (bias, attrs) = self.fixed_constant(&real_bias.reshaped(&per_output)?)?;
        self.op("qnn.add", &[sums.value, bias], attrs, (y, asked))
    }

    fn layer_operands(
        &mut self,
        x: &Integers,
        weights: Tensor,
        from: Arithmetic,
        attrs: &mut Attrs,
    ) -> Result<Vec<Value>> {
        let list = |values: Vec<i64>| Tensor::from_ints(&[values.len()], Elem::I32, values);
        let mut operands = vec![self.typed(x)?, self.constant(weights)?, self.constant(list(from.bias)?)?];
        if from.shift > 0 {
            attrs.set("shift", from.shift);
        }
        if let Some((multipliers, shift)) = from.multipliers {
            operands.push(self.constant(list(multipliers)?)?);
            attrs.set("multiplier_shift", shift);
        }
        Ok(operands)
    }

    /// The same integers, stored no narrower than the weights that they meet.
    fn widened(&mut self, x: &Integers, weights: Elem) -> Result<Integers> {
        if x.quant.storage().bytes() >= weights.bytes() {
            return Ok(x.clone());
        }
        let wider = Quant::new(weights, x.quant.scale(), x.quant.zero_point(), x.quant.bounds())?;
        self.requantize(x, (wider, x.precision))
    }

    pub(super) fn matmul(&mut self, op: &Op, precision: Option<Precision>) -> Result<Integers> {
        let depth = op.operands[0].shape().last().copied().unwrap_or(1);
        let most_steps = 1 << ((ACCUMULATOR_BITS as u32 - 1 - depth.next_power_of_two().ilog2()) / 2);
        let (mut operands, mut magnitude) = (Vec::new(), depth as f64);
        for operand in &op.operands {
            let x = match self.graph.constants.get(operand) {
                Some(tensor) => self.matrix(operand, tensor, precision)?,
                None => self.read(operand, precision)?,
            };
            let shift = shift_to_fit(x.quant.steps() as u128, most_steps);
            let x = if shift == 0 && x.quant.zero_point() == 0 {
                x
            } else {
                let bounds = x.quant.bounds().map(|bound| (bound - x.quant.zero_point()) >> shift);
                let centred = Quant::narrowest(x.quant.scale() * 2f32.powi(shift as i32), 0, bounds)?;
                match self.graph.constants.contains_key(operand) {
                    true => self.convert_to(operand, (centred, x.precision))?,
                    false => self.requantize(&x, (centred, x.precision))?,
                }
            };
            magnitude *= x.quant.magnitude();
            operands.push(self.typed(&x)?);
        }
        let target = self.target_or_wide(op.result()?, precision, magnitude)?;
        self.op(qnn::MATMUL, &operands, attrs!(), target)
    }

    /// A constant operand of a matrix product, with one step.
    fn matrix(&mut self, value: &Value, tensor: &Tensor, precision: Option<Precision>) -> Result<Integers> {
        let (magnitude, filters) = (greatest(tensor)?, Filters::new(tensor, 1, false)?);
        let quant = match precision {
            Some(precision) => precision.symmetric(magnitude)?,
            None => {
                let step = common_step(&filters.filters[0]).ok_or_else(|| error!("{UNTRAINED}"))?;
                let ends = filters.rounded(vec![step]).filters.concat().into_iter().minmax().into_option();
                Quant::narrowest(step as f32, 0, ends.unwrap_or_default().into())?
            }
        };
        self.weights_lost_share = filters.lost_share(&filters.rounded(vec![quant.step()]));
        self.convert_to(value, (quant, precision))
    }
}
