//! Values, ops, regions and modules. A module owns its ops as a plain tree.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Attrs, Location, Tensor, Type};
use crate::{Result, bail, ensure};

pub const FUNC: &str = "func.func";
pub const RETURN: &str = "func.return";

/// An SSA value. Clones are the same value; it has no name until it is printed.
#[derive(Clone)]
pub struct Value(Arc<Type>);

impl Value {
    #[inline]
    pub fn new(ty: Type) -> Self {
        Self(Arc::new(ty))
    }

    #[inline]
    pub fn ty(&self) -> &Type {
        &self.0
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{:p}: {}", self.0, self.0)
    }
}

/// For look-up only: its order differs from run to run.
pub type ValueMap<T> = FxHashMap<Value, T>;

pub fn types_of(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty().clone()).collect()
}

#[derive(Clone, Debug)]
pub struct Op {
    pub name: Cow<'static, str>,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub attrs: Attrs,
    pub regions: Vec<Region>,
    pub location: Location,
}

impl Op {
    pub fn new(name: impl Into<Cow<'static, str>>, operands: Vec<Value>, attrs: Attrs, results: Vec<Type>) -> Self {
        let results = results.into_iter().map(Value::new).collect();
        Self { name: name.into(), operands, results, attrs, regions: Vec::new(), location: Location::default() }
    }

    pub fn with_region(mut self, region: Region) -> Self {
        self.regions.push(region);
        self
    }

    #[inline]
    pub fn at(self, location: &Location) -> Self {
        Self { location: location.clone(), ..self }
    }

    pub fn dialect(&self) -> &str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// The name without its dialect.
    pub fn mnemonic(&self) -> &str {
        self.name.bytes().position(|byte| byte == b'.').map_or(&self.name, |dot| &self.name[dot + 1..])
    }

    /// The only result.
    #[inline]
    pub fn result(&self) -> Result<&Value> {
        let [result] = &self.results[..] else { bail!("expected one result, found {}", self.results.len()) };
        Ok(result)
    }

    /// The tensor of a dialect's `constant` op.
    pub fn constant(&self) -> Option<Tensor> {
        (self.mnemonic() == "constant").then(|| self.attrs.get("value").ok()).flatten()
    }

    /// Visits this op, then those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        visit(self);
        self.regions.iter().for_each(|region| region.walk(visit));
    }

    /// Replaces operands, here and in nested ops.
    pub fn substitute(&mut self, replacements: &ValueMap<Value>) {
        if replacements.is_empty() {
            return;
        }
        for operand in &mut self.operands {
            if let Some(replacement) = replacements.get(operand) {
                *operand = replacement.clone();
            }
        }
        self.regions.iter_mut().flat_map(|region| &mut region.ops).for_each(|op| op.substitute(replacements));
    }

    /// A copy that defines new values. `mapping` renames its operands and learns its definitions.
    pub fn duplicate(&self, mapping: &mut ValueMap<Value>) -> Self {
        let operands = self.operands.iter().map(|operand| mapping.get(operand).unwrap_or(operand).clone()).collect();
        let regions = self.regions.iter().map(|region| region.duplicate(mapping)).collect();
        let results = redefine(&self.results, mapping);
        let (name, attrs, location) = (self.name.clone(), self.attrs.clone(), self.location.clone());
        Self { name, operands, results, attrs, regions, location }
    }
}

fn redefine(values: &[Value], mapping: &mut ValueMap<Value>) -> Vec<Value> {
    let fresh: Vec<_> = types_of(values).into_iter().map(Value::new).collect();
    mapping.extend(values.iter().cloned().zip(fresh.iter().cloned()));
    fresh
}

/// One block: arguments, then ops in order, of which the last is a terminator.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub args: Vec<Value>,
    pub ops: Vec<Op>,
}

impl Region {
    /// The operands of the terminator.
    pub fn yielded(&self) -> &[Value] {
        self.ops.last().map_or(&[], |terminator| &terminator.operands)
    }

    /// The ops before the terminator.
    pub fn body(&self) -> &[Op] {
        self.ops.split_last().map_or(&[], |(_, body)| body)
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        self.ops.iter().for_each(|op| op.walk(visit));
    }

    /// How often each value is an operand, at any depth.
    pub fn use_counts(&self) -> ValueMap<usize> {
        let mut counts = ValueMap::default();
        self.walk(&mut |op| op.operands.iter().for_each(|operand| *counts.entry(operand.clone()).or_default() += 1));
        counts
    }

    /// The op of this block that defines a value. For many such questions, make a [`UseDef`](super::UseDef).
    pub fn defining_op(&self, value: &Value) -> Option<&Op> {
        self.ops.iter().find(|op| op.results.contains(value))
    }

    /// Replaces every use of some values, at any depth.
    pub fn replace_all_uses(&mut self, replacements: impl IntoIterator<Item = (Value, Value)>) {
        let replacements = replacements.into_iter().collect();
        self.ops.iter_mut().for_each(|op| op.substitute(&replacements));
    }

    /// As [`Op::duplicate`].
    pub fn duplicate(&self, mapping: &mut ValueMap<Value>) -> Self {
        let args = redefine(&self.args, mapping);
        Self { args, ops: self.ops.iter().map(|op| op.duplicate(mapping)).collect() }
    }
}

/// A file of IR: functions, of which a model has one.
///
/// ```
/// let text = r#"module {
///   func.func @model(%arg0: tensor<4xf32>) -> tensor<4xf32> {
///     %0 = "nn.relu"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
///     return %0 : tensor<4xf32>
///   }
/// }"#;
/// let module = gaia_dialects::ir::parse("relu.mlir", text)?;
/// gaia_dialects::ir::verify(&module, &gaia_dialects::registry())?;
/// assert_eq!(module.model()?.regions[0].body()[0].mnemonic(), "relu");
/// assert_eq!(module.to_string().trim(), text);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub attrs: Attrs,
    pub ops: Vec<Op>,
}

impl Module {
    pub fn functions(&self) -> impl Iterator<Item = &Op> {
        self.ops.iter().filter(|op| op.name == FUNC)
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Op> {
        self.ops.iter_mut().filter(|op| op.name == FUNC)
    }

    /// The body of each function.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        self.functions_mut().flat_map(|function| &mut function.regions)
    }

    /// The model: the module's only function.
    pub fn model(&self) -> Result<&Op> {
        let functions: Vec<_> = self.functions().collect();
        ensure!(functions.len() == 1, "expected a module with one function, found {}", functions.len());
        Ok(functions[0])
    }
}
