//! Appends ops to a block, inferring their types.

use std::borrow::Cow;

use super::{Attrs, Location, Op, Region, Registry, Value, ValueMap, types_of};
use crate::{Result, attrs};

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

/// Rebuilds a block op by op. `convert` sees each op with its operands already replaced. It adds ops and
/// returns the values that replace the results, or returns `None` to keep the op.
pub fn convert_region(
    region: &mut Region,
    registry: &Registry,
    mut convert: impl FnMut(&mut Op, &mut Builder) -> Result<Option<Vec<Value>>>,
) -> Result<()> {
    let mut builder = Builder::new(registry);
    let mut replacements = ValueMap::default();
    builder.ops.reserve(region.ops.len());
    for mut op in std::mem::take(&mut region.ops) {
        op.substitute(&replacements);
        builder.location.clone_from(&op.location);
        match convert(&mut op, &mut builder).map_err(|error| error.at(&op.location))? {
            Some(values) => replacements.extend(op.results.into_iter().zip(values)),
            None => builder.ops.push(op),
        }
    }
    region.ops = builder.ops;
    Ok(())
}
