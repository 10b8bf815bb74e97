//! The one record that declares an op, and the table of those records.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::machine::Compiler;
use super::{Attrs, FromAttr, Op, Tensor, Type};
use crate::{Result, bail, ensure, error};

type Infer = dyn Fn(&[Type], &Attrs) -> Result<Vec<Type>> + Send + Sync;
type Verify = dyn Fn(&Op) -> Result<()> + Send + Sync;
type Eval = dyn Fn(&[Tensor], &Attrs) -> Result<Vec<Tensor>> + Send + Sync;
type Cost = dyn Fn(&[Type], &Attrs, &[Type]) -> u64 + Send + Sync;
type Compile = dyn Fn(&Op, &mut Compiler) -> Result<()> + Send + Sync;

/// An op made ready to run on many events.
pub type Evaluator = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>>;

/// The shapes of the operands after the first, and some attributes, that fit a first operand.
#[derive(Default)]
pub struct Example {
    pub operands: Vec<Vec<usize>>,
    pub attrs: Attrs,
}

/// Takes the first operand's shape, and a source of random numbers below a bound.
type MakeExample = fn(&[usize], &mut dyn FnMut(usize) -> usize) -> Example;

/// How an op runs.
#[derive(Clone)]
pub enum Semantics {
    /// The op that holds it gives it meaning, or it has none.
    None,
    /// Tensors to tensors.
    Eval(Arc<Eval>),
    /// Tensors to tensors, after compiling its regions once.
    Prepare(fn(&Op, &Registry) -> Result<Evaluator>),
    /// One step of a kernel's program.
    Step(Arc<Compile>),
}

#[derive(Clone)]
pub struct AttrDef {
    pub name: &'static str,
    pub summary: &'static str,
    /// In words, such as "list of count".
    pub kind: String,
    pub required: bool,
    check: fn(&Attrs, &str) -> Result<()>,
}

impl AttrDef {
    /// Checks that this attribute, if present, is of its kind.
    pub fn check(&self, attrs: &Attrs) -> Result<()> {
        (self.check)(attrs, self.name)
    }
}

/// What an op makes of the last bit of an operand. The later kinds have the longer ways, on which no rule may
/// change rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    /// A comparison or a rounding. Its way starts after the nearest product with weights.
    Step,
    /// Its way includes that product, whose weights must stay on their grid.
    Quantizer,
    /// A forest's. Its way starts at the inputs.
    Branch,
}

/// The declaration of an op. The verifier, the interpreter, rules and reference pages all read this.
/// [`op!`](crate::op) starts one, and also gives passes a typed view of the op.
///
/// ```
/// use gaia_dialects::attrs;
/// use gaia_dialects::ir::{Dialect, OpDef, Tensor};
///
/// let twice = OpDef::new("lab.twice", "2 x, for each element.")
///     .operands(&["x"])
///     .infer(|types, _| Ok(types.to_vec()))
///     .eval(|x, _| Ok(vec![Tensor::from_floats(x[0].shape(), x[0].floats()?.iter().map(|x| 2.0 * x).collect())?]));
/// let mut registry = gaia_dialects::registry();
/// registry.add(Dialect { name: "lab", summary: "The ops of one laboratory.", ops: vec![twice] });
/// let results = registry.get("lab.twice")?.evaluate(&[Tensor::splat(&[2], 1.5)?], &attrs!())?;
/// assert_eq!(results[0].floats()?, [3.0, 3.0]);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone)]
pub struct OpDef {
    pub name: String,
    pub summary: String,
    pub operands: Vec<&'static str>,
    /// The name of any number of operands after the fixed ones.
    pub variadic: Option<&'static str>,
    pub attrs: Vec<AttrDef>,
    /// Whether attributes beyond `attrs` are allowed.
    pub open_attrs: bool,
    pub regions: Vec<&'static str>,
    /// The op that must end each region.
    pub region_terminator: &'static str,
    pub is_terminator: bool,
    /// Whether it does more than define its results, so that it can be neither shared nor dropped.
    pub has_effects: bool,
    pub commutative: bool,
    /// Whether it loses nothing: of two operands of one type, equal results mean equal operands.
    pub invertible: bool,
    /// Set if the last bit of an operand can flip a decision.
    pub decides: Option<Decision>,
    /// Whether it takes operands in any one layout, and gives its results in that.
    pub keeps_layout: bool,
    pub semantics: Semantics,
    pub example: Option<MakeExample>,
    infer: Option<Arc<Infer>>,
    verify: Option<Arc<Verify>>,
    cost: Option<Arc<Cost>>,
}

impl OpDef {
    pub fn new(name: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            summary: summary.into(),
            operands: Vec::new(),
            variadic: None,
            attrs: Vec::new(),
            open_attrs: false,
            regions: Vec::new(),
            region_terminator: "",
            is_terminator: false,
            has_effects: false,
            commutative: false,
            invertible: false,
            decides: None,
            keeps_layout: false,
            semantics: Semantics::None,
            example: None,
            infer: None,
            verify: None,
            cost: None,
        }
    }

    /// An op that ends a region and hands its operands to the op around it.
    pub fn terminator(name: &str, summary: &str) -> Self {
        Self { is_terminator: true, ..Self::new(name, summary) }.variadic("values").effects().infer(|_, _| Ok(vec![]))
    }

    /// For one of several ops that share a record.
    pub fn summary(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
    }

    pub fn operands(self, names: &[&'static str]) -> Self {
        Self { operands: names.to_vec(), ..self }
    }

    pub fn variadic(self, name: &'static str) -> Self {
        Self { variadic: Some(name), ..self }
    }

    pub fn attr<T: for<'a> FromAttr<'a>>(mut self, name: &'static str, summary: &'static str) -> Self {
        let check = |attrs: &Attrs, name: &str| attrs.optional::<T>(name).map(drop);
        self.attrs.push(AttrDef { name, summary, kind: T::describe(), required: true, check });
        self
    }

    pub fn optional_attr<T: for<'a> FromAttr<'a>>(self, name: &'static str, summary: &'static str) -> Self {
        let mut def = self.attr::<T>(name, summary);
        def.attrs.iter_mut().filter(|attr| attr.name == name).for_each(|attr| attr.required = false);
        def
    }

    pub fn open_attrs(self) -> Self {
        Self { open_attrs: true, ..self }
    }

    pub fn regions(self, names: &[&'static str], terminator: &'static str) -> Self {
        Self { regions: names.to_vec(), region_terminator: terminator, ..self }
    }

    pub fn effects(self) -> Self {
        Self { has_effects: true, ..self }
    }

    pub fn commutative(self) -> Self {
        Self { commutative: true, ..self }
    }

    /// As a forest does.
    pub fn decides(self) -> Self {
        self.decides_as(Decision::Branch)
    }

    pub fn decides_as(self, decision: Decision) -> Self {
        Self { decides: Some(decision), ..self }
    }

    pub fn invertible(self) -> Self {
        Self { invertible: true, ..self }
    }

    /// Result types from operand types and attributes, which already fit the signature.
    pub fn infer(self, infer: impl Fn(&[Type], &Attrs) -> Result<Vec<Type>> + Send + Sync + 'static) -> Self {
        Self { infer: Some(Arc::new(infer)), ..self }
    }

    /// Extends type inference to more types. `wrapper` is given the inference so far.
    pub fn around_infer(self, wrapper: fn(&Infer, &[Type], &Attrs) -> Result<Vec<Type>>) -> Self {
        let Some(inner) = self.infer.clone() else { return self };
        self.infer(move |types, attrs| wrapper(&*inner, types, attrs))
    }

    /// What the signature and type inference do not check.
    pub fn verify(self, verify: impl Fn(&Op) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { verify: Some(Arc::new(verify)), ..self }
    }

    /// The results, for operands that type inference accepts.
    pub fn eval(self, eval: impl Fn(&[Tensor], &Attrs) -> Result<Vec<Tensor>> + Send + Sync + 'static) -> Self {
        Self { semantics: Semantics::Eval(Arc::new(eval)), ..self }
    }

    pub fn prepare(self, prepare: fn(&Op, &Registry) -> Result<Evaluator>) -> Self {
        Self { semantics: Semantics::Prepare(prepare), ..self }
    }

    pub fn step(self, step: impl Fn(&Op, &mut Compiler) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { semantics: Semantics::Step(Arc::new(step)), ..self }
    }

    /// The work of one run, in multiply-adds, from operand types, attributes and result types.
    pub fn cost(self, cost: impl Fn(&[Type], &Attrs, &[Type]) -> u64 + Send + Sync + 'static) -> Self {
        Self { cost: Some(Arc::new(cost)), ..self }
    }

    /// Guides the rule checker, for an op whose operands and attributes would not fit each other by chance.
    pub fn example(self, example: MakeExample) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn check_signature(&self, operand_count: usize, attrs: &Attrs) -> Result<()> {
        let fixed = self.operands.len();
        match self.variadic {
            Some(_) => ensure!(operand_count >= fixed, "expected at least {fixed} operands, found {operand_count}"),
            None => ensure!(operand_count == fixed, "expected {fixed} operands, found {operand_count}"),
        }
        for attr in &self.attrs {
            ensure!(!attr.required || attrs.raw(attr.name).is_some(), "attribute '{}' is missing", attr.name);
            attr.check(attrs)?;
        }
        for (name, _) in attrs.iter() {
            ensure!(self.open_attrs || self.attrs.iter().any(|attr| attr.name == name), "unknown attribute '{name}'");
        }
        Ok(())
    }

    pub fn infers_types(&self) -> bool {
        self.infer.is_some()
    }

    /// Checks the signature and infers the result types.
    pub fn result_types(&self, operands: &[Type], attrs: &Attrs) -> Result<Vec<Type>> {
        self.check_signature(operands.len(), attrs)?;
        let Some(infer) = &self.infer else { bail!("the result types of '{}' must be stated", self.name) };
        infer(operands, attrs)
    }

    /// Checks the operands and computes the results of an op without regions.
    pub fn evaluate(&self, operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
        let Semantics::Eval(eval) = &self.semantics else { bail!("'{}' cannot be evaluated", self.name) };
        match self.infer {
            Some(_) => drop(self.result_types(&operands.iter().map(Tensor::ty).collect::<Vec<_>>(), attrs)?),
            None => self.check_signature(operands.len(), attrs)?,
        }
        eval(operands, attrs)
    }

    /// The declared cost, else one for each element of the results.
    pub fn work(&self, operands: &[Type], attrs: &Attrs, results: &[Type]) -> u64 {
        match &self.cost {
            Some(cost) => cost(operands, attrs, results),
            None => results.iter().map(|ty| ty.count() as u64).sum(),
        }
    }

    pub(super) fn run_verifier(&self, op: &Op) -> Result<()> {
        self.verify.as_ref().map_or(Ok(()), |verify| verify(op))
    }
}

impl Op {
    /// Whether it does nothing but define its results, so that it can be shared or dropped.
    pub fn is_pure(&self, registry: &Registry) -> bool {
        registry.get(&self.name).is_ok_and(|def| !def.has_effects)
    }
}

impl fmt::Debug for OpDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A namespace of ops.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub name: &'static str,
    pub summary: &'static str,
    pub ops: Vec<OpDef>,
}

/// The dialects that a tool knows.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    summaries: IndexMap<&'static str, &'static str>,
    ops: IndexMap<String, OpDef, FxBuildHasher>,
}

impl Registry {
    pub fn add(&mut self, dialect: Dialect) {
        self.summaries.entry(dialect.name).or_insert(dialect.summary);
        self.ops.extend(dialect.ops.into_iter().map(|def| (def.name.clone(), def)));
    }

    pub fn get(&self, name: &str) -> Result<&OpDef> {
        self.ops.get(name).ok_or_else(|| error!("unknown op '{name}'"))
    }

    /// Each dialect's name and summary.
    pub fn dialects(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.summaries.iter().map(|(name, summary)| (*name, *summary))
    }

    pub fn ops(&self) -> impl Iterator<Item = &OpDef> {
        self.ops.values()
    }
}
