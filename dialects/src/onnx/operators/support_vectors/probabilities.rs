//! The class probabilities of a support vector classifier. A sigmoid gives those of each pair (Platt), and an iteration
//! couples them (Wu, Lin and Weng, 2004, second method). It stops where libsvm's does, as that shows in the third digit.

use itertools::{Itertools, iproduct};

use super::pairs;
use crate::ir::{Attrs, Code, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::tensor;
use crate::onnx::operators::trees::{list, rows};
use crate::{Result, attrs, ensure, error};

/// Each class adds a step to each sweep, and the steps cannot overlap.
const MAX_CLASSES: usize = 10;
/// How near 0 or 1 the probability of a pair may come.
const MARGIN: f32 = 1e-7;
/// The iteration stops once no residual exceeds this over the number of classes.
const TOLERANCE: f64 = 0.005;
const MAX_SWEEPS: usize = 100;
/// A kernel always runs one sweep for each class and one more, up to this many. Random trials never needed more.
const UNROLLED_SWEEPS: usize = 5;

pub struct Calibration {
    classes: usize,
    slopes: Vec<f32>,
    offsets: Vec<f32>,
}

impl Calibration {
    pub fn read(classes: usize, attrs: &Attrs) -> Result<Option<Self>> {
        let (slopes, offsets, count) =
            (list::<f32>(attrs, "prob_a")?, list::<f32>(attrs, "prob_b")?, pairs(classes).count());
        if slopes.is_empty() && offsets.is_empty() {
            return Ok(None);
        }
        ensure!([slopes.len(), offsets.len()] == [count; 2], "'prob_a' and 'prob_b' must each have {count} values");
        if classes > MAX_CLASSES {
            let message = error!("probabilities are supported for at most {MAX_CLASSES} classes, not {classes}");
            return Err(message.help("train it with probability=False").code(Code::UnsupportedOp));
        }
        Ok(Some(Self { classes, slopes, offsets }))
    }

    pub fn evaluate(&self, scores: &Tensor) -> Result<Tensor> {
        tensor(&[scores.shape()[0], self.classes], Elem::F32, rows(scores)?.flat_map(|row| self.couple(row)))
    }

    /// Minimises p Q p over the p that sum to 1.
    fn couple(&self, scores: &[f32]) -> Vec<f64> {
        let (count, margin) = (self.classes, f64::from(MARGIN));
        let mut q = vec![vec![0.0; count]; count];
        for (at, (a, b)) in pairs(count).enumerate() {
            let exponent = f64::from(scores[at]) * f64::from(self.slopes[at]) + f64::from(self.offsets[at]);
            let first = (1.0 / (1.0 + exponent.exp())).clamp(margin, 1.0 - margin);
            q[a][a] += (1.0 - first).powi(2);
            q[b][b] += first.powi(2);
            (q[a][b], q[b][a]) = (first * (first - 1.0), first * (first - 1.0));
        }
        let residuals = |p: &[f64]| {
            let dot = |row: &[f64]| row.iter().zip(p).map(|(a, b)| a * b).sum::<f64>();
            let qp = q.iter().map(|row| dot(row)).collect_vec();
            qp.iter().map(|entry| dot(&qp) - entry).collect_vec()
        };
        let mut p = vec![1.0 / count as f64; count];
        for _ in 0..MAX_SWEEPS {
            if residuals(&p).iter().all(|residual| residual.abs() < TOLERANCE / count as f64) {
                break;
            }
            for class in 0..count {
                let change = residuals(&p)[class] / q[class][class];
                p[class] += change;
                p.iter_mut().for_each(|probability| *probability /= 1.0 + change);
            }
        }
        p
    }

    pub fn lower(&self, nn: &mut Nn, scores: &Value) -> Result<Value> {
        let (events, count) = (scores.shape()[0], self.classes);
        // Entry (a, b) of `wins` is the probability of a against b, and of `losses` that of b against a.
        let exponents = nn.affine(scores, &self.slopes, &self.offsets)?;
        let sign = |(pair, a, b)| f64::from(pair == (b, a)) - f64::from(pair == (a, b));
        let spread = tensor(
            &[self.slopes.len(), count * count],
            Elem::F32,
            iproduct!(pairs(count), 0..count, 0..count).map(sign),
        )?;
        let logits =
            nn.with_tensor("matmul", &exponents, &spread).and_then(|it| nn.reshape(&it, &[events, count, count]))?;
        let identity =
            tensor(&[count, count], Elem::F32, iproduct!(0..count, 0..count).map(|(a, b)| f64::from(a == b)))?;
        let (identity, negated) = (nn.constant(identity)?, nn.unary("neg", &logits)?);
        let mut probabilities = |logits: &Value| {
            let unclamped = nn.unary("sigmoid", logits)?;
            let clamped = nn.onnx("Clip", &[unclamped], attrs! { min = MARGIN, max = 1.0 - MARGIN })?;
            nn.binary("unless", &identity, &clamped)
        };
        let (wins, losses) = (probabilities(&logits)?, probabilities(&negated)?);
        let diagonal = nn.binary("mul", &losses, &losses).and_then(|squares| nn.reduce("add", &squares, &[2]))?;
        let (placed, products) = (nn.binary("when", &identity, &diagonal)?, nn.binary("mul", &wins, &losses)?);
        let q = nn.binary("sub", &placed, &products)?;
        let diagonal = nn.reshape(&diagonal, &[events, 1, count])?;

        let mut p = nn.filled(&[events, 1, count], 1.0 / count as f32)?;
        for _ in 0..UNROLLED_SWEEPS.min(count + 1) {
            let mut residual = residuals(nn, &p, &q)?;
            let worst = nn.unary("abs", &residual).and_then(|sizes| nn.reduce("max", &sizes, &[2]))?;
            let is_done = nn.with_scalar("less", &worst, (TOLERANCE / count as f64) as f32)?;
            for class in 0..count {
                if class > 0 {
                    residual = residuals(nn, &p, &q)?;
                }
                let (own, changes) = (nn.slice(&identity, 0, class, 1)?, nn.binary("div", &residual, &diagonal)?);
                let change =
                    nn.binary("when", &own, &changes).and_then(|change| nn.binary("unless", &is_done, &change))?;
                let moved = nn.binary("add", &p, &change)?;
                p = nn.reduce("add", &moved, &[2]).and_then(|total| nn.binary("div", &moved, &total))?;
            }
        }
        nn.reshape(&p, &[events, count])
    }
}

/// p Q p - Q p, for a row `p` and a symmetric `q`.
fn residuals(nn: &mut Nn, p: &Value, q: &Value) -> Result<Value> {
    let qp = nn.binary("matmul", p, q)?;
    let pqp = nn.binary("mul", &qp, p).and_then(|terms| nn.reduce("add", &terms, &[2]))?;
    nn.binary("sub", &pqp, &qp)
}
