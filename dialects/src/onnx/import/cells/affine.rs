//! The values of one trip of a loop, as sums of products with constant matrices.

use indexmap::IndexMap;

use crate::ir::{Elem, Op, Tensor, Value, ValueMap};
use crate::onnx::numbers::{as_float, checked_count, zip};
use crate::onnx::operator::REGISTRY;
use crate::onnx::operators::evaluate;
use crate::{Result, attrs};

/// The operators that may take a range of columns from a matrix.
const VIEWS: [&str; 4] = ["Identity", "Reshape", "Slice", "Split"];

#[derive(Clone)]
enum Weights {
    /// The variable itself, in the columns from this one on. It spares the products with an identity matrix.
    Copy(usize),
    Dense(Tensor),
}

/// A matrix with a row for each member of the batch: `bias` plus each variable times its weights.
#[derive(Clone)]
pub struct Affine {
    /// Of shape [1, width].
    pub bias: Tensor,
    terms: IndexMap<Value, Weights>,
}

impl Affine {
    fn variable(value: &Value) -> Option<Self> {
        let &[_, width] = value.shape() else { return None };
        checked_count(&[width]).ok()?;
        Some(Self { bias: Tensor::splat(&[1, width], 0.0).ok()?, terms: [(value.clone(), Weights::Copy(0))].into() })
    }

    pub fn width(&self) -> usize {
        self.bias.count()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Value> {
        self.terms.keys()
    }

    /// Whether a variable is added just as it is.
    pub fn adds(&self, variable: &Value) -> bool {
        matches!(self.terms.get(variable), Some(Weights::Copy(0))) && variable.shape()[1] == self.width()
    }

    /// A variable's matrix, which is all zeros if it takes no part.
    pub fn weights(&self, variable: &Value) -> Result<Tensor> {
        let shape = [variable.shape()[1], self.width()];
        let first = match self.terms.get(variable) {
            Some(Weights::Dense(matrix)) => return Ok(matrix.clone()),
            Some(&Weights::Copy(first)) => Some(first),
            None => None,
        };
        let is_one = |at: usize| first.is_some_and(|first| at % shape[1] == first + at / shape[1]);
        Tensor::from_floats(&shape, (0..checked_count(&shape)?).map(|at| is_one(at).into()).collect())
    }

    fn mapped(&self, change: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let term = |variable: &Value| Ok((variable.clone(), Weights::Dense(change(&self.weights(variable)?)?)));
        Ok(Self { bias: change(&self.bias)?, terms: self.variables().map(term).collect::<Result<_>>()? })
    }

    fn times(&self, matrix: &Tensor) -> Result<Self> {
        let product = |left: &Tensor| evaluate("MatMul", &[left.clone(), matrix.clone()], &attrs!());
        let term = |(variable, weights): (&Value, &Weights)| {
            let weights = match weights {
                Weights::Copy(first) => matrix.sliced(0, *first, variable.shape()[1])?,
                Weights::Dense(left) => product(left)?,
            };
            Ok((variable.clone(), Weights::Dense(weights)))
        };
        Ok(Self { bias: product(&self.bias)?, terms: self.terms.iter().map(term).collect::<Result<_>>()? })
    }

    fn plus(mut self, other: &Self) -> Result<Self> {
        let sum = |a: Tensor, b: Tensor| zip(&[a, b], Elem::F32, |v| v[0] + v[1]);
        for (variable, weights) in &other.terms {
            let total = match self.terms.contains_key(variable) {
                true => Weights::Dense(sum(self.weights(variable)?, other.weights(variable)?)?),
                false => weights.clone(),
            };
            self.terms.insert(variable.clone(), total);
        }
        Ok(Self { bias: sum(self.bias, other.bias.clone())?, ..self })
    }
}

/// What is known of a trip's values. One that is not affine in earlier ones is a variable of its own.
pub struct Forms<'c> {
    known: ValueMap<Affine>,
    constant: &'c dyn Fn(&Value) -> Option<&'c Tensor>,
}

impl<'c> Forms<'c> {
    pub fn of(ops: &[Op], constant: &'c dyn Fn(&Value) -> Option<&'c Tensor>) -> Self {
        let mut forms = Self { known: ValueMap::default(), constant };
        for op in ops {
            for (index, result) in op.results.iter().enumerate().filter(|(_, result)| constant(result).is_none()) {
                let form = forms.of_result(op, index);
                forms.known.extend(form.map(|form| (result.clone(), form)));
            }
        }
        forms
    }

    /// The form of an operand of an op whose result has this shape.
    pub fn get(&self, value: &Value, shape: &[usize]) -> Option<Affine> {
        if let Some(constant) = (self.constant)(value) {
            let bias = checked_count(shape).and_then(|_| constant.broadcast(&[1, shape[1]])).ok()?;
            return Some(Affine { bias, terms: IndexMap::new() });
        }
        self.known.get(value).cloned().or_else(|| Affine::variable(value)).filter(|_| value.shape() == shape)
    }

    fn of_result(&self, op: &Op, index: usize) -> Option<Affine> {
        let shape @ &[batch, _] = op.results[index].shape() else { return None };
        let own = |x: &Value| self.get(x, &[batch, *x.shape().get(1)?]).filter(|_| (self.constant)(x).is_none());
        let matrix = |x: &Value| (self.constant)(x).filter(|matrix| matrix.shape().len() == 2);
        let is = |name, default: f32| op.attrs.optional(name).is_ok_and(|given| given.unwrap_or(default) == default);
        let is_set = |name| op.attrs.get::<i64>(name).is_ok_and(|flag| flag != 0);
        match (op.mnemonic(), &op.operands[..]) {
            ("Add", [a, b]) if !is_set("broadcast") => self.get(a, shape)?.plus(&self.get(b, shape)?).ok(),
            ("MatMul", [x, weights]) => own(x)?.times(matrix(weights)?).ok(),
            ("Gemm", [x, weights, bias @ ..]) if is("alpha", 1.0) && is("beta", 1.0) && !is_set("transA") => {
                let order = if is_set("transB") { [1, 0] } else { [0, 1] };
                let product = own(x)?.times(&matrix(weights)?.transposed(&order).ok()?).ok();
                bias.iter().try_fold(product?, |sum, bias| sum.plus(&self.get(bias, shape)?).ok())
            }
            ("Concat", parts) => {
                let (mut terms, mut first) = (IndexMap::new(), 0);
                for part in parts {
                    let form =
                        own(part).filter(|form| form.terms.len() == 1 && form.bias.bits().all(|bits| bits == 0))?;
                    let variable = form.variables().find(|&variable| form.adds(variable))?;
                    terms.insert(variable.clone(), Weights::Copy(first)).is_none().then_some(())?;
                    first += form.width();
                }
                Some(Affine { terms, ..Affine::variable(&op.results[index]).filter(|_| first == shape[1])? })
            }
            (name, [x]) if VIEWS.contains(&name) => {
                let (form, first) = (own(x)?, first_column(op, index)?);
                if x.shape() == shape { Some(form) } else { form.mapped(|it| it.sliced(1, first, shape[1])).ok() }
            }
            _ => None,
        }
    }
}

/// Where a result starts in the op's operand, if it is a range of that matrix's columns.
fn first_column(op: &Op, index: usize) -> Option<usize> {
    let (x, width) = (&op.operands[0], op.results[index].shape()[1]);
    as_float(x.ty().count() as i64).ok()?;
    let positions = Tensor::from_floats(x.shape(), (0..x.ty().count()).map(|at| at as f32).collect()).ok()?;
    let results =
        REGISTRY.get(&op.name).and_then(|def| def.evaluate(std::slice::from_ref(&positions), &op.attrs)).ok()?;
    let first = *results[index].floats().ok()?.first()? as usize;
    (positions.sliced(1, first, width).ok()? == results[index]).then_some(first)
}
