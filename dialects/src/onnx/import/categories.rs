//! A kernel cannot fail on an unknown category. So the categories are traced back to the columns of the model's
//! inputs, where the host checks them.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::categories::{INPUT_CATEGORIES, contains};
use crate::ir::{Attr, Code, Op, Tensor, Value, ValueMap};
use crate::onnx::integers::{BOOLEAN, HOLDS};
use crate::onnx::numbers::{as_float, checked_count};
use crate::onnx::operator::REGISTRY;
use crate::{Error, Result, attrs, error};

/// The operators that copy elements of their operands. A cast keeps every whole number.
const COPYING: &str = "ArrayFeatureExtractor Cast Concat FeatureVectorizer Flatten Gather Identity Reshape Slice Split \
    Squeeze Transpose Unsqueeze";
/// The most values that are listed for the host, over all elements of one operand.
const MAX_VALUES: usize = 1 << 20;

/// For some elements of a tensor, the values that they may hold.
type Allowed = BTreeMap<usize, Vec<f32>>;

/// What is allowed in the tensors that no op computes.
#[derive(Default)]
pub struct Restrictions(ValueMap<Allowed>);

fn refusal(cause: &str) -> Error {
    error!("the host cannot refuse an unknown category, as 'zeros' of 0 asks, since {cause}")
        .help("use OneHotEncoder(handle_unknown=\"ignore\")")
        .code(Code::UnsupportedOp)
}

impl Restrictions {
    /// Allows only these values in `value`, which is an input or a result of one of `ops`.
    pub fn require(&mut self, ops: &[Op], value: &Value, categories: &[f32]) -> Result<()> {
        if value.ty().count().saturating_mul(categories.len()) > MAX_VALUES {
            return Err(refusal(&format!("it would need a list of more than {MAX_VALUES} values")));
        }
        let mut pending = Self::default();
        (0..value.ty().count()).for_each(|element| pending.restrict(value, element, categories.to_vec()));
        for op in ops.iter().rev() {
            for (index, result) in op.results.iter().enumerate() {
                pending.0.remove(result).map_or(Ok(()), |allowed| pending.pass_back(op, index, allowed))?;
            }
        }
        for (input, allowed) in pending.0 {
            allowed.into_iter().for_each(|(element, values)| self.restrict(&input, element, values));
        }
        if self.0.values().flat_map(Allowed::values).any(Vec::is_empty) {
            return Err(refusal("no value of one column would be known"));
        }
        Ok(())
    }

    fn restrict(&mut self, value: &Value, element: usize, values: Vec<f32>) {
        let known = self.0.entry(value.clone()).or_default().entry(element);
        known.and_modify(|known| known.retain(|&value| contains(&values, value))).or_insert(values);
    }

    /// From what one result of an op may hold, to what its operands may.
    fn pass_back(&mut self, op: &Op, index: usize, allowed: Allowed) -> Result<()> {
        let evaluate = |operands: &[Tensor]| REGISTRY.get(&op.name)?.evaluate(operands, &op.attrs);
        if let ("Imputer", [x]) = (op.mnemonic(), &op.operands[..]) {
            let integer =
                op.attrs.optional("replaced_value_int64")?.filter(|_| op.attrs.raw("imputed_value_int64s").is_some());
            let missing =
                integer.map(as_float).transpose()?.or(op.attrs.optional("replaced_value_float")?).unwrap_or(0.0);
            let imputed = checked_count(x.shape()).and_then(|_| evaluate(&[Tensor::splat(x.shape(), missing)?]))?;
            for (element, mut values) in allowed {
                let takes_missing = contains(&values, imputed[index].floats()?[element]);
                values.retain(|&value| !contains(&[missing], value));
                values.extend(takes_missing.then_some(missing));
                self.restrict(x, element, values);
            }
            return Ok(());
        }
        let has_indices = op.operands.len() > 1 || op.attrs.raw("X").is_some();
        let copies = match op.mnemonic() {
            "Gather" | "ArrayFeatureExtractor" => !has_indices,
            "Cast" => op.attrs.optional(HOLDS)? != Some(BOOLEAN),
            name => COPYING.split_whitespace().contains(&name),
        };
        if !copies {
            return Err(refusal(&format!("the categories are computed by {}", op.mnemonic())));
        }
        // The same op on the operands' positions shows where each element comes from.
        as_float(op.operands.iter().map(|operand| operand.ty().count() as i64).sum())?;
        let elements = op.operands.iter().flat_map(|x| (0..x.ty().count()).map(move |at| (x, at))).collect_vec();
        let mut next = (0..).map(|position: u32| position as f32);
        let positions = |x: &Value| Tensor::from_floats(x.shape(), next.by_ref().take(x.ty().count()).collect());
        let sources = evaluate(&op.operands.iter().map(positions).collect::<Result<Vec<_>>>()?)?;
        for (element, values) in allowed {
            let (operand, source) = elements[sources[index].floats()?[element] as usize];
            self.restrict(operand, source, values);
        }
        Ok(())
    }

    pub fn record(&self, function: &mut Op) {
        let entry =
            |(&element, values): (&usize, &Vec<f32>)| Attr::from(attrs! { element = element, values = &values[..] });
        let entries = |arg| self.0.get(arg).into_iter().flatten().map(entry).collect_vec();
        let lists = function.regions.iter().flat_map(|body| &body.args).map(entries).collect_vec();
        if !self.0.is_empty() {
            function.attrs.set(INPUT_CATEGORIES, lists);
        }
    }
}
