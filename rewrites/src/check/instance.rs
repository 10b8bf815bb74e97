//! Finds shapes and attributes for the left side of a rule, knowing of each op only its declaration.

use gaia_dialects::ir::{Attr, Attrs, Elem, Example, FromAttr, Type, element_count};
use gaia_dialects::{Result, bail, ensure, error};
use itertools::Itertools;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::values::{self, Hints};
use crate::arithmetic::{conform, number};
use crate::graph::Operation;
use crate::language::{Expr, Form, OpExpr, Rule};

/// How often an op is given new operands and attributes before the whole instance is dropped.
const TRIES_PER_OP: usize = 200;
pub const MAX_ELEMENTS: usize = 1 << 18;

#[derive(Clone)]
pub enum Source {
    Variable {
        constant: bool,
    },
    /// A variable that the rule declares constant.
    Weight,
    Number(f32),
    /// The operands are earlier steps.
    Op(Operation, Vec<usize>),
}

#[derive(Clone)]
pub struct Definition {
    pub source: Source,
    /// That of its first result.
    pub ty: Type,
}

/// An instance of the left side, without values.
#[derive(Clone, Default)]
pub struct Instance {
    pub steps: Vec<Definition>,
    pub roots: Vec<usize>,
    /// By variable: the step of a tensor, and the value of an attribute.
    tensors: Vec<Option<usize>>,
    attrs: Vec<Option<Attr>>,
}

impl Instance {
    /// The same with no variable that is constant by chance, but for a layer's weights. `None` if the rule declares
    /// no constant.
    pub fn with_weights(mut self) -> Option<Self> {
        self.steps.iter().find(|step| matches!(step.source, Source::Weight))?;
        let weights = self.steps.iter().filter_map(|step| match &step.source {
            Source::Op(op, operands) => {
                operands.get(op.def.operands.iter().position(|&name| name == "weights")?).copied()
            }
            _ => None,
        });
        let weights = weights.collect_vec();
        for (index, step) in self.steps.iter_mut().enumerate() {
            if let Source::Variable { .. } = step.source {
                step.source =
                    if weights.contains(&index) { Source::Weight } else { Source::Variable { constant: false } };
            }
        }
        Some(self)
    }
}

pub struct Generator<'a> {
    rule: &'a Rule,
    hints: &'a Hints,
    rng: &'a mut ChaCha8Rng,
    /// Few sizes and one favoured rank, so that shapes often agree.
    dims: [usize; 3],
    rank: usize,
    /// Whether the rule has an op with examples, such as a convolution.
    images: bool,
    /// The shape that an example gives the operand being generated.
    suggested: Option<Vec<usize>>,
    instance: Instance,
}

impl<'a> Generator<'a> {
    pub fn new(rule: &'a Rule, hints: &'a Hints, rng: &'a mut ChaCha8Rng) -> Self {
        // The rule's own numbers may be large, which makes a case slow.
        let hinted = if rng.random_ratio(1, 6) { &hints.counts[..] } else { &[] };
        let mut dim = |most| hinted.choose(rng).copied().filter(|_| rng.random()).unwrap_or(rng.random_range(1..=most));
        let dims = [dim(2), dim(4), dim(5)];
        let count = rule.variables.len();
        let instance = Instance { tensors: vec![None; count], attrs: vec![None; count], ..Instance::default() };
        let mut images = false;
        for pattern in &rule.left {
            pattern.walk(&mut |part| images |= matches!(&part.form, Form::Op(op) if op.def.example.is_some()));
        }
        let rank = rng.random_range(if images { 3 } else { 1 }..=4);
        Self { rule, hints, dims, rank, images, suggested: None, rng, instance }
    }

    pub fn generate(mut self) -> Result<Instance> {
        for pattern in &self.rule.left {
            let root = self.tensor(pattern)?;
            self.instance.roots.push(root);
        }
        Ok(self.instance)
    }

    fn push(&mut self, source: Source, ty: Type) -> Result<usize> {
        ensure!((1..=MAX_ELEMENTS).contains(&ty.count()), "{ty} is empty or too large to try");
        self.instance.steps.push(Definition { source, ty });
        Ok(self.instance.steps.len() - 1)
    }

    fn leaf(&mut self, source: Source, shape: Option<Vec<usize>>) -> Result<usize> {
        let shape = shape.unwrap_or_else(|| self.shape());
        element_count(&shape)?;
        self.push(source, Type::tensor(&shape, Elem::F32))
    }

    fn tensor(&mut self, pattern: &Expr) -> Result<usize> {
        match &pattern.form {
            Form::Op(op) => self.op(op),
            Form::Named(inner, slot) => {
                let step = self.tensor(inner)?;
                Ok(*self.instance.tensors[*slot].insert(step))
            }
            Form::Variable(slot) => self.instance.tensors[*slot].map_or_else(|| self.variable(*slot), Ok),
            Form::Literal(literal) => self.leaf(Source::Number(number(literal).unwrap_or_default() as f32), None),
            _ => self.leaf(Source::Variable { constant: false }, None),
        }
    }

    fn variable(&mut self, slot: usize) -> Result<usize> {
        let rule = self.rule;
        let clause = |function: &str| {
            rule.clauses.iter().find(|clause| match &clause.value.form {
                Form::Call(called, arguments) if called.name == function => {
                    matches!(arguments[..], [Expr { form: Form::Variable(argument), .. }] if argument == slot)
                }
                _ => false,
            })
        };
        let declared = clause("shape").and_then(|clause| clause.pattern.as_ref());
        let shape = declared.map(|pattern| self.attr(pattern, &mut |this| this.shape().into()));
        // A guard may need the elements of a variable that is not marked constant.
        let source = match clause("constant") {
            Some(_) => Source::Weight,
            None => Source::Variable { constant: self.rng.random_ratio(1, 3) },
        };
        let step = self.leaf(source, shape.as_ref().and_then(Vec::from_attr))?;
        Ok(*self.instance.tensors[slot].insert(step))
    }

    fn dim(&mut self) -> usize {
        let known = self.instance.steps.choose(self.rng).and_then(|step| step.ty.shape().choose(self.rng)).copied();
        known.filter(|_| self.rng.random_ratio(1, 3)).unwrap_or(self.dims[self.rng.random_range(0..self.dims.len())])
    }

    /// An image, or what varies along one axis of the latest tensor, as a bias does.
    fn image_shape(&mut self) -> Vec<usize> {
        let Some(latest) = self.instance.steps.last() else { return (0..self.rank).map(|_| self.dim()).collect() };
        let (axis, sizes) = (self.rng.random_range(1..=2), latest.ty.shape().iter().enumerate());
        sizes.map(|(at, &size)| if at == axis { size } else { 1 }).skip(self.rng.random_range(0..2)).collect()
    }

    fn shape(&mut self) -> Vec<usize> {
        if let Some(shape) = self.suggested.take() {
            return shape;
        }
        if self.images && self.rng.random_ratio(3, 4) {
            return self.image_shape();
        }
        let known = self.instance.steps.choose(self.rng).map(|step| step.ty.shape().to_vec());
        match (self.rng.random_range(0..6), known) {
            (0, Some(shape)) => shape,
            (1, Some(shape)) => shape[self.rng.random_range(0..=shape.len())..].to_vec(),
            (2 | 3, _) => (0..self.rank).map(|_| self.dim()).collect(),
            _ => (0..self.rng.random_range(0..=self.rank.max(2))).map(|_| self.dim()).collect(),
        }
    }

    /// A value that fits an attribute pattern. `free` gives one for a pattern that accepts any.
    fn attr(&mut self, pattern: &Expr, free: &mut dyn FnMut(&mut Self) -> Attr) -> Attr {
        match &pattern.form {
            Form::Literal(literal) => literal.clone(),
            Form::Variable(slot) => {
                let value = self.instance.attrs[*slot].clone().unwrap_or_else(|| free(self));
                self.instance.attrs[*slot].insert(value).clone()
            }
            Form::List(patterns) => {
                let like = free(self);
                let like = if let Attr::Array(items) = &like { &items[..] } else { &[] };
                let mut items = Vec::new();
                for (index, pattern) in patterns.iter().enumerate() {
                    let rest = like.get(items.len()..like.len().saturating_sub(patterns.len() - index - 1));
                    match &pattern.form {
                        Form::Splice(inner) => match self.attr(inner, &mut |_| rest.unwrap_or_default().into()) {
                            Attr::Array(run) => items.extend(run),
                            item => items.push(item),
                        },
                        _ => {
                            let like = like.get(items.len());
                            items.push(
                                self.attr(pattern, &mut |this| like.cloned().unwrap_or_else(|| this.dim().into())),
                            );
                        }
                    }
                }
                items.into()
            }
            _ => free(self),
        }
    }

    fn any_attr(&mut self, kind: &str, summary: &str, shape: &[usize]) -> Attr {
        match kind {
            "boolean" => self.rng.random::<bool>().into(),
            "string" => self.hints.string(summary, self.rng),
            "count" | "integer" if self.rng.random() => self.rng.random_range(0..4usize).into(),
            "count" | "integer" => self.dim().into(),
            "list of float" => (0..self.dim()).map(|_| self.hints.number(self.rng)).collect_vec().into(),
            "list of count" | "list of integer" => values::list(shape, self.rng).into(),
            _ => self.hints.number(self.rng).into(),
        }
    }

    /// Nested ops are settled first. Only the other operands and the attributes are tried again.
    fn op(&mut self, op: &OpExpr) -> Result<usize> {
        let nested = |operand: &Expr| operand.root().map(|_| self.tensor(operand)).transpose();
        let nested: Vec<_> = op.operands.iter().map(nested).collect::<Result<_>>()?;
        let (before, mut failure) = (self.instance.clone(), error!("it was not tried"));
        for _ in 0..TRIES_PER_OP {
            match self.try_op(op, &nested) {
                Ok(step) => return Ok(step),
                Err(error) => failure = error,
            }
            self.instance.steps.truncate(before.steps.len());
            self.instance.tensors.clone_from(&before.tensors);
            self.instance.attrs.clone_from(&before.attrs);
        }
        Err(failure.context(format_args!("'{}'", op.def.name)))
    }

    fn try_op(&mut self, op: &OpExpr, nested: &[Option<usize>]) -> Result<usize> {
        let (mut operands, mut example) = (Vec::new(), Example::default());
        for (index, (pattern, step)) in op.operands.iter().zip(nested).enumerate() {
            self.suggested = index.checked_sub(1).and_then(|index| example.operands.get(index).cloned());
            operands.push(step.map_or_else(|| self.tensor(pattern), Ok)?);
            self.suggested = None;
            if let (Some(make), &[first]) = (op.def.example, &operands[..]) {
                example = make(self.instance.steps[first].ty.shape(), &mut |bound| self.rng.random_range(0..bound));
            }
        }
        let free = |this: &mut Self, name: &str, kind: &str, summary: &str, shape: &[usize]| {
            example.attrs.raw(name).cloned().unwrap_or_else(|| this.any_attr(kind, summary, shape))
        };
        let types = operands.iter().map(|&step| self.instance.steps[step].ty.clone()).collect_vec();
        let (shape, mut attrs) = (types.first().map_or(&[][..], Type::shape), Attrs::default());
        for (name, pattern) in &op.attrs {
            let def = op.def.attrs.iter().find(|attr| attr.name == name);
            let (kind, summary) = def.map_or(("", ""), |attr| (&attr.kind, attr.summary));
            attrs.set(
                name.clone(),
                conform(self.attr(pattern, &mut |this| free(this, name, kind, summary, shape)), kind),
            );
        }
        for attr in &op.def.attrs {
            if op.open && attrs.raw(attr.name).is_none() && (attr.required || self.rng.random()) {
                attrs.set(attr.name, free(self, attr.name, &attr.kind, attr.summary, shape));
            }
        }
        let Some(ty) = op.def.result_types(&types, &attrs)?.into_iter().next() else {
            bail!("only ops with a result can be checked");
        };
        self.push(Source::Op(Operation { def: op.def.clone(), attrs }, operands), ty)
    }
}
