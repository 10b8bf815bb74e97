//! Appends ops to a block, inferring their types.

use std::borrow::Cow;

use super::{Attrs, Location, Op, Region, Registry, Value, ValueMap, types_of};
use crate::{Result, attrs};

/// Builds the ops of a block in order.
///
/// ```
/// use gaia_dialects::builtin::{RETURN, function};
/// use gaia_dialects::ir::{Builder, Elem, Type, Value};
/// use gaia_dialects::{Interpreter, attrs};
///
/// let registry = gaia_dialects::registry();
/// let (mut builder, x) = (Builder::new(&registry), Value::new(Type::tensor(&[2, 2], Elem::F32)));
/// let sums = builder.value("nn.reduce", &[x.clone()], attrs! { kind = "add", axes = vec![1usize] })?;
/// assert_eq!(sums.shape(), [2, 1]);
/// let model = function("sums", builder.finish(vec![x], RETURN, vec![sums]));
/// let rows = Interpreter::for_function(&model, &registry)?.run_rows(&[vec![1.0, 2.0, 3.0, 4.0]])?;
/// assert_eq!(rows, [[3.0, 7.0]]);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub struct Builder<'r> {
    pub registry: &'r Registry,
    /// Given to every op that is added without one.
    pub location: Location,
    pub ops: Vec<Op>,
}

impl<'r> Builder<'r> {
    pub fn new(registry: &'r Registry) -> Self {
        Self { registry, location: Location::default(), ops: Vec::new() }
    }

    /// Adds a finished op and returns its results.
    pub fn push(&mut self, mut op: Op) -> Vec<Value> {
        if op.location.is_unknown() {
            op.location = self.location.clone();
        }
        let results = op.results.clone();
        self.ops.push(op);
        results
    }

    /// Adds an op with any number of results.
    pub fn op(&mut self, name: impl Into<Cow<'static, str>>, operands: &[Value], attrs: Attrs) -> Result<Vec<Value>> {
        let name = name.into();
        let types = self.registry.get(&name)?.result_types(&types_of(operands), &attrs);
        let types = types.map_err(|error| error.context(format_args!("'{name}' op")).at(&self.location))?;
        Ok(self.push(Op::new(name, operands.to_vec(), attrs, types)))
    }

    /// Adds an op with one result.
    pub fn value(&mut self, name: impl Into<Cow<'static, str>>, operands: &[Value], attrs: Attrs) -> Result<Value> {
        self.op(name, operands, attrs)?.pop().ok_or_else(|| crate::error!("expected an op with a result"))
    }

    /// The op added so far that defines a value. The search starts from the latest.
    pub fn defining_op(&self, value: &Value) -> Option<&Op> {
        self.ops.iter().rfind(|op| op.results.contains(value))
    }

    /// Adds a copy of a region's body, with `args` for its arguments, and returns what it yields.
    pub fn inline(&mut self, region: &Region, args: &[Value]) -> Vec<Value> {
        let mut mapping: ValueMap<Value> = region.args.iter().cloned().zip(args.iter().cloned()).collect();
        for op in region.body() {
            self.push(op.duplicate(&mut mapping));
        }
        region.yielded().iter().map(|value| mapping.get(value).unwrap_or(value).clone()).collect()
    }

    /// Ends the block with a terminator.
    pub fn finish(mut self, args: Vec<Value>, terminator: &'static str, yielded: Vec<Value>) -> Region {
        self.ops.push(Op::new(terminator, yielded, attrs!(), Vec::new()));
        Region { args, ops: self.ops }
    }
}
