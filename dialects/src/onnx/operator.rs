//! The one record that declares an ONNX operator: its signature, its meaning and its `nn` form.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;

use super::lowering::Nn;
use super::numbers::as_floats;
use crate::ir::{
    Attr, Attrs, Builder, Code, Data, Diagnostic, Elem, Example, FromAttr, OpDef, Registry, Tensor, Type, Value,
    element_count, shape, types_of,
};
use crate::{Result, bail, ensure, error};

/// The attribute that holds the opset version which the node was written for.
pub const OPSET: &str = "opset";

/// The last opset whose changes to the supported operators were reviewed. An op that states none is of this one.
pub const NEWEST_OPSET: i64 = 29;

/// The attribute that names the [skippable](Role::Skippable) operands which a node has.
pub const GIVEN: &str = "given";

/// The domain of trees and other classical models.
const ML_DOMAIN: &str = "ai.onnx.ml";

/// For ops that the importer builds, or builds only to learn their types.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(crate::registry);

type Eval = dyn Fn(&[Tensor], &Attrs) -> Result<Vec<Tensor>> + Send + Sync;
type Lower = dyn Fn(&mut Nn, &[Value], &Attrs) -> Result<Vec<Value>> + Send + Sync;

type ResultShapes = dyn Fn(&[&[usize]], &Attrs) -> Result<Vec<Vec<usize>>> + Send + Sync;
type MakeExample = fn(&[usize], &mut dyn FnMut(usize) -> usize) -> Example;

/// Where an operator's `nn` form comes from.
enum Form {
    /// It is supported on constants only.
    None,
    /// A rule in `rewrites/rules/onnx/`. The importer runs no rule, so the result shapes are stated here.
    Rule(Box<ResultShapes>),
    Function(Box<Lower>),
}

/// What becomes of a node's input.
#[derive(Clone, Copy)]
pub enum Role {
    Operand,
    /// An operand that may be left out. Only the last operand can be.
    Optional,
    /// This operand and any number after it.
    Variadic,
    /// An operand whose elements are not read, so that the node folds even if it is not constant.
    TypeOnly,
    /// A constant that becomes the attribute of the same name.
    Constant(fn(&Tensor) -> Result<Attr>),
    /// The attribute of the same name if it is constant, else an operand that follows the plain ones.
    Either,
    /// A constant number that follows each variadic operand. The attribute of the same name lists them.
    Listed,
    /// An operand that may be left out wherever it stands. With `or_constant`, it is like `Either` otherwise.
    Skippable {
        or_constant: bool,
    },
}

/// Among a node's skippable operands, the one of this name.
pub fn given<'a, T>(skippable: &'a [T], attrs: &Attrs, name: &str) -> Result<Option<&'a T>> {
    let names: Vec<&str> = attrs.optional(GIVEN)?.unwrap_or_default();
    ensure!(names.len() == skippable.len(), "'{GIVEN}' must name each of the {} optional operands", skippable.len());
    Ok(names.iter().position(|found| *found == name).map(|at| &skippable[at]))
}

/// The shape of an elementwise operator's result.
pub fn elementwise(shapes: &[&[usize]], _: &Attrs) -> Result<Vec<usize>> {
    shapes.iter().try_fold(Vec::new(), |all, next| shape::broadcast(&all, next))
}

/// What an operator does with integers and booleans that depend on the model's inputs, which are held in floats.
#[derive(Clone, Copy, PartialEq)]
pub enum OnIntegers {
    /// Floats could give another result.
    Refuses,
    /// It takes them as they are held, and gives floats.
    Reads,
    /// Some of its operands are indices, and it gives floats. Constant indices become floats too.
    Indexes,
    /// Its results are elements of its operands, or constants.
    Moves,
    /// It gives whole numbers in floats too, but a type narrower than int32 would wrap around.
    Computes,
    /// It gives booleans.
    Tests,
    /// Its first result is a label or an index, whatever it reads.
    Labels,
}

pub struct Input {
    pub name: &'static str,
    pub role: Role,
}

struct Attribute {
    name: &'static str,
    summary: &'static str,
    /// The opsets in which a node may carry it.
    opsets: Range<i64>,
    declare: fn(OpDef, &'static str, &'static str) -> OpDef,
}

pub struct Operator {
    pub name: &'static str,
    /// Empty for the default domain.
    pub domain: &'static str,
    pub summary: String,
    pub inputs: Vec<Input>,
    attributes: Vec<Attribute>,
    /// The tensor attributes whose doubles are kept as their bits.
    pub unrounded: Vec<&'static str>,
    /// What the user should know about a valid node, from its operands' types.
    pub remarks: fn(&[Type], &Attrs) -> Result<Vec<Diagnostic>>,
    /// The only values that its first operand may hold, if any other is an error. The host checks them.
    pub categories: fn(&Attrs) -> Result<Option<Vec<f32>>>,
    /// Checks or records how many outputs the node has.
    pub count_outputs: fn(usize, &mut Attrs) -> Result<()>,
    pub on_integers: OnIntegers,
    /// Whether it uses each value that it is sent many times, so that it always pays to run it on the array.
    pub is_layer: bool,
    eval: Box<Eval>,
    form: Form,
    defaults: Attrs,
    example: Option<MakeExample>,
}

/// An attribute's value that a constant input can give.
pub trait FromConstant: for<'a> FromAttr<'a> {
    fn convert(tensor: &Tensor) -> Result<Attr>;
}

impl FromConstant for Tensor {
    fn convert(tensor: &Tensor) -> Result<Attr> {
        Ok(tensor.clone().into())
    }
}

impl FromConstant for Vec<i64> {
    fn convert(tensor: &Tensor) -> Result<Attr> {
        Ok(tensor.ints()?.into())
    }
}

impl FromConstant for Vec<f32> {
    fn convert(tensor: &Tensor) -> Result<Attr> {
        Ok(as_floats(tensor)?.floats()?.to_vec().into())
    }
}

impl FromConstant for i64 {
    fn convert(tensor: &Tensor) -> Result<Attr> {
        let [value] = tensor.ints()? else { bail!("expected one value, found {}", tensor.ty()) };
        Ok((*value).into())
    }
}

impl FromConstant for f32 {
    fn convert(tensor: &Tensor) -> Result<Attr> {
        match tensor.data() {
            Data::Float(values) if values.len() == 1 => Ok(values[0].into()),
            Data::Int(values) if values.len() == 1 => Ok((values[0] as f32).into()),
            _ => bail!("expected one value, found {}", tensor.ty()),
        }
    }
}

impl Operator {
    /// An operator whose first inputs are these operands.
    pub fn new(name: &'static str, summary: impl Into<String>, operands: &[&'static str]) -> Self {
        Self {
            name,
            domain: "",
            summary: summary.into(),
            inputs: operands.iter().map(|name| Input { name, role: Role::Operand }).collect(),
            attributes: Vec::new(),
            unrounded: Vec::new(),
            remarks: |_, _| Ok(Vec::new()),
            categories: |_| Ok(None),
            count_outputs: |_, _| Ok(()),
            on_integers: OnIntegers::Refuses,
            is_layer: false,
            eval: Box::new(move |_, _| bail!("{name} cannot be evaluated")),
            form: Form::None,
            defaults: Attrs::default(),
            example: None,
        }
    }

    /// The same, in the domain `ai.onnx.ml`.
    pub fn ml(name: &'static str, summary: &str, operands: &[&'static str]) -> Self {
        Self { domain: ML_DOMAIN, ..Self::new(name, summary, operands) }
    }

    pub fn in_domain(self, domain: &'static str) -> Self {
        Self { domain, ..self }
    }

    pub fn input(mut self, name: &'static str, role: Role) -> Self {
        self.inputs.push(Input { name, role });
        self
    }

    pub fn attr<T: for<'a> FromAttr<'a>>(self, name: &'static str, summary: &'static str) -> Self {
        self.attr_in::<T>(0..i64::MAX, name, summary)
    }

    /// An attribute with a default value, which the meaning and the rule see if a node leaves it out.
    pub fn attr_or<T: for<'a> FromAttr<'a> + Into<Attr>>(
        self,
        name: &'static str,
        default: T,
        summary: &'static str,
    ) -> Self {
        self.attr::<T>(name, summary).default(name, default)
    }

    /// Gives an attribute that is declared already a default value.
    pub fn default(mut self, name: &'static str, value: impl Into<Attr>) -> Self {
        self.defaults.set(name, value);
        self
    }

    pub fn attr_in<T: for<'a> FromAttr<'a>>(
        mut self,
        opsets: Range<i64>,
        name: &'static str,
        summary: &'static str,
    ) -> Self {
        self.attributes.push(Attribute { name, summary, opsets, declare: OpDef::optional_attr::<T> });
        self
    }

    /// The next input, which must be constant.
    pub fn constant<T: FromConstant>(self, name: &'static str, summary: &'static str) -> Self {
        self.constant_since::<T>(0, name, summary)
    }

    /// The next input, which must be constant, and was an attribute before `opset`.
    pub fn constant_since<T: FromConstant>(self, opset: i64, name: &'static str, summary: &'static str) -> Self {
        self.input(name, Role::Constant(T::convert)).attr_in::<T>(0..opset, name, summary)
    }

    /// The next input, which is an attribute if it is constant.
    pub fn operand_or_constant(self, name: &'static str, summary: &'static str) -> Self {
        self.input(name, Role::Either).attr_in::<Tensor>(0..0, name, summary)
    }

    /// The next input, which is one constant number for each variadic operand.
    pub fn listed(self, name: &'static str, summary: &'static str) -> Self {
        self.input(name, Role::Listed).attr_in::<Tensor>(0..0, name, summary)
    }

    /// What a node's input is. The inputs from a variadic one on repeat.
    pub fn input_at(&self, index: usize) -> Option<&Input> {
        match self.inputs.iter().position(|input| matches!(input.role, Role::Variadic)) {
            Some(first) if index > first => self.inputs.get(first + (index - first) % (self.inputs.len() - first)),
            _ => self.inputs.get(index),
        }
    }

    /// The next input, which may be left out even if later ones are not.
    pub fn skippable(self, name: &'static str) -> Self {
        self.skippable_as(name, false)
    }

    /// The same, but an attribute if it is constant.
    pub fn skippable_or_constant(self, name: &'static str, summary: &'static str) -> Self {
        self.skippable_as(name, true).attr_in::<Tensor>(0..0, name, summary)
    }

    fn skippable_as(mut self, name: &'static str, or_constant: bool) -> Self {
        self.attributes.retain(|known| known.name != GIVEN);
        let summary = "The names of the optional operands that it has.";
        self.input(name, Role::Skippable { or_constant }).attr_in::<Vec<String>>(0..0, GIVEN, summary)
    }

    /// An attribute that is a tensor of floats, or of doubles that must not be rounded yet.
    pub fn unrounded(mut self, name: &'static str, summary: &'static str) -> Self {
        self.unrounded.push(name);
        self.attr::<Tensor>(name, summary)
    }

    pub fn remarks(self, remarks: fn(&[Type], &Attrs) -> Result<Vec<Diagnostic>>) -> Self {
        Self { remarks, ..self }
    }

    pub fn categories(self, categories: fn(&Attrs) -> Result<Option<Vec<f32>>>) -> Self {
        Self { categories, ..self }
    }

    pub fn outputs(self, count_outputs: fn(usize, &mut Attrs) -> Result<()>) -> Self {
        Self { count_outputs, ..self }
    }

    pub fn on_integers(self, on_integers: OnIntegers) -> Self {
        Self { on_integers, ..self }
    }

    pub fn layer(self) -> Self {
        Self { is_layer: true, ..self }
    }

    /// The meaning, which must check its operands. It shares no arithmetic with the `nn` form, so each tests the other.
    pub fn eval(self, eval: impl Fn(&[Tensor], &Attrs) -> Result<Tensor> + Send + Sync + 'static) -> Self {
        self.eval_many(move |operands, attrs| Ok(vec![eval(operands, attrs)?]))
    }

    pub fn eval_many(self, eval: impl Fn(&[Tensor], &Attrs) -> Result<Vec<Tensor>> + Send + Sync + 'static) -> Self {
        Self { eval: Box::new(eval), ..self }
    }

    /// A rule gives the `nn` form. `shape` checks the shapes of the operands, and gives that of the result.
    pub fn by_rule(self, shape: impl Fn(&[&[usize]], &Attrs) -> Result<Vec<usize>> + Send + Sync + 'static) -> Self {
        self.by_rule_many(move |shapes, attrs| Ok(vec![shape(shapes, attrs)?]))
    }

    pub fn by_rule_many(
        self,
        shapes: impl Fn(&[&[usize]], &Attrs) -> Result<Vec<Vec<usize>>> + Send + Sync + 'static,
    ) -> Self {
        Self { form: Form::Rule(Box::new(shapes)), ..self }
    }

    /// Guides the rule checker, as [`OpDef::example`] does.
    pub fn example(self, example: MakeExample) -> Self {
        Self { example: Some(example), ..self }
    }

    /// The `nn` form where a rule cannot state it. It is as plain as it can be, and also gives the result's type.
    pub fn nn(self, lower: impl Fn(&mut Nn, &[Value], &Attrs) -> Result<Value> + Send + Sync + 'static) -> Self {
        self.nn_many(move |nn, operands, attrs| Ok(vec![lower(nn, operands, attrs)?]))
    }

    pub fn nn_many(
        self,
        lower: impl Fn(&mut Nn, &[Value], &Attrs) -> Result<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self { form: Form::Function(Box::new(lower)), ..self }
    }

    pub fn op_name(&self) -> String {
        format!("onnx.{}", self.name)
    }

    pub fn needs_constants(&self) -> bool {
        matches!(self.form, Form::None)
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        name == OPSET || self.attributes.iter().any(|known| known.name == name)
    }

    pub fn with_defaults<'a>(&self, attrs: &'a Attrs) -> Cow<'a, Attrs> {
        let (mut complete, newest) = (Cow::Borrowed(attrs), Attr::from(NEWEST_OPSET));
        for (name, value) in self.defaults.iter().chain([(OPSET, &newest)]) {
            if attrs.raw(name).is_none() {
                complete.to_mut().set(name.to_owned(), value.clone());
            }
        }
        complete
    }

    /// Refuses the attributes that would go unread.
    pub fn check_attributes(&self, attrs: &Attrs, opset: i64) -> Result<()> {
        let is_read = |name| self.attributes.iter().any(|known| known.name == name && known.opsets.contains(&opset));
        if let Some((name, _)) = attrs.iter().find(|(name, _)| !is_read(*name)) {
            let message = error!("attribute '{}' is not supported at opset {opset}", name.escape_debug());
            return Err(message
                .help("ignoring it could change the result; export the model without it")
                .code(Code::UnsupportedOp));
        }
        self.with_attributes(OpDef::new(self.name, "")).check_signature(0, attrs)
    }

    pub fn evaluate(&self, operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
        self.check_operand_count(operands.len())?;
        let attrs = self.with_defaults(attrs);
        if let Form::Rule(shapes) = &self.form {
            shapes(&operands.iter().map(Tensor::shape).collect_vec(), &attrs)?;
        }
        (self.eval)(operands, &attrs)
    }

    /// `None` if a rule gives the `nn` form.
    pub fn lower(&self, builder: &mut Builder, operands: &[Value], attrs: &Attrs) -> Result<Option<Vec<Value>>> {
        self.check_operand_count(operands.len())?;
        match &self.form {
            Form::None => bail!("{} is supported on constants only", self.name),
            Form::Rule(_) => Ok(None),
            Form::Function(lower) => lower(&mut Nn(builder), operands, &self.with_defaults(attrs)).map(Some),
        }
    }

    /// The types that the `nn` form gives.
    pub fn result_types(&self, operands: &[Type], attrs: &Attrs) -> Result<Vec<Type>> {
        let shapes: Vec<_> = operands.iter().map(Type::tensor_shape).try_collect()?;
        let Form::Rule(result_shapes) = &self.form else {
            let operands = operands.iter().cloned().map(Value::new).collect_vec();
            return Ok(types_of(&self.lower(&mut Builder::new(&REGISTRY), &operands, attrs)?.unwrap_or_default()));
        };
        self.check_operand_count(operands.len())?;
        if let Some(other) = operands.iter().find(|ty| ty.elem() != Elem::F32) {
            bail!("expected f32 elements, found {other}");
        }
        let floats = |shape: Vec<usize>| element_count(&shape).map(|_| Type::tensor(&shape, Elem::F32));
        result_shapes(&shapes, &self.with_defaults(attrs))?.into_iter().map(floats).collect()
    }

    /// The operator's op, unless it is always folded away.
    pub fn declare(&'static self) -> Option<OpDef> {
        let mut def = OpDef::new(self.op_name(), &self.summary)
            .optional_attr::<i64>(OPSET, "The opset version that gives the node its meaning; the newest by default.")
            .infer(|types, attrs| self.result_types(types, attrs))
            .eval(|operands, attrs| {
                let in_floats = operands.iter().all(|operand| operand.elem() == Elem::F32);
                let held = |result: Tensor| match result.elem() {
                    Elem::I1 => as_floats(&result),
                    Elem::I64 if in_floats => as_floats(&result),
                    _ => Ok(result),
                };
                self.evaluate(operands, attrs)?.into_iter().map(held).collect()
            });
        for input in &self.inputs {
            match input.role {
                Role::Operand | Role::TypeOnly => def.operands.push(input.name),
                Role::Optional | Role::Either | Role::Variadic => def.variadic = Some(input.name),
                Role::Skippable { .. } => def.variadic = Some(GIVEN),
                Role::Constant(_) | Role::Listed => {}
            }
        }
        def.example = self.example;
        (!self.needs_constants()).then(|| self.with_attributes(def))
    }

    fn with_attributes(&self, def: OpDef) -> OpDef {
        self.attributes.iter().fold(def, |def, known| (known.declare)(def, known.name, known.summary))
    }

    fn check_operand_count(&self, found: usize) -> Result<()> {
        let (least, most) = self.inputs.iter().fold((0, 0usize), |(least, most), input| match input.role {
            Role::Operand | Role::TypeOnly => (least + 1, most + 1),
            Role::Optional | Role::Either | Role::Skippable { .. } => (least, most + 1),
            Role::Variadic => (least + 1, usize::MAX),
            Role::Constant(_) | Role::Listed => (least, most),
        });
        ensure!(found >= least, "expected at least {least} inputs, found {found}");
        ensure!(found <= most, "expected at most {most} inputs, found {found}");
        Ok(())
    }
}
