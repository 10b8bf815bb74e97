//! Shorthand for writing an operator's `nn` form.

use crate::ir::{Attrs, Builder, Op, Tensor, Value};
use crate::{Result, attrs};

pub struct Nn<'b, 'r>(pub &'b mut Builder<'r>);

impl Nn<'_, '_> {
    pub fn op(&mut self, mnemonic: &str, operands: &[&Value], attrs: Attrs) -> Result<Value> {
        self.add(format!("nn.{mnemonic}"), &operands.iter().copied().cloned().collect::<Vec<_>>(), attrs)
    }

    /// Another operator, which is lowered in its turn.
    pub fn onnx(&mut self, op_type: &str, operands: &[Value], attrs: Attrs) -> Result<Value> {
        self.add(format!("onnx.{op_type}"), operands, attrs)
    }

    fn add(&mut self, name: String, operands: &[Value], attrs: Attrs) -> Result<Value> {
        // The builder would blame an `nn` op, which means nothing to the model's author.
        self.0.registry.get(&name)?.result_types(&crate::ir::types_of(operands), &attrs)?;
        self.0.value(name, operands, attrs)
    }

    pub fn constant(&mut self, value: Tensor) -> Result<Value> {
        self.op("constant", &[], attrs! { value = value })
    }

    pub fn unary(&mut self, function: &str, x: &Value) -> Result<Value> {
        self.op(function, &[x], attrs!())
    }

    pub fn binary(&mut self, function: &str, a: &Value, b: &Value) -> Result<Value> {
        self.op(function, &[a, b], attrs!())
    }

    pub fn scalar(&mut self, value: f32) -> Result<Value> {
        self.constant(Tensor::splat(&[], value)?)
    }

    pub fn filled(&mut self, shape: &[usize], value: f32) -> Result<Value> {
        self.scalar(value).and_then(|scalar| self.broadcast(&scalar, shape))
    }

    /// The op that made a value. While only types are inferred, a node's operands have none.
    pub fn defining_op(&self, value: &Value) -> Option<&Op> {
        self.0.ops.iter().rfind(|op| op.results.contains(value))
    }

    /// What a value is made of by these views alone.
    pub fn source_through(&self, value: &Value, views: &[&str]) -> Value {
        let earlier = |value: Value, op: &Op| {
            if op.results.contains(&value) && views.contains(&op.mnemonic()) { op.operands[0].clone() } else { value }
        };
        self.0.ops.iter().rev().fold(value.clone(), earlier)
    }

    /// A function of `x` and one number.
    pub fn with_scalar(&mut self, function: &str, x: &Value, scalar: f32) -> Result<Value> {
        let scalar = self.scalar(scalar)?;
        self.binary(function, x, &scalar)
    }

    /// A function of `x` and a constant.
    pub fn with_tensor(&mut self, function: &str, x: &Value, constant: &Tensor) -> Result<Value> {
        let constant = self.constant(constant.clone())?;
        self.binary(function, x, &constant)
    }

    pub fn scale(&mut self, x: &Value, factor: f32) -> Result<Value> {
        if factor == 1.0 { Ok(x.clone()) } else { self.with_scalar("mul", x, factor) }
    }

    /// Rules make a product of it, except on the way into a decision.
    pub fn divide(&mut self, x: &Value, divisor: f32) -> Result<Value> {
        if divisor == 1.0 { Ok(x.clone()) } else { self.with_scalar("div", x, divisor) }
    }

    pub fn reshape(&mut self, x: &Value, shape: &[usize]) -> Result<Value> {
        if x.shape() == shape { Ok(x.clone()) } else { self.op("reshape", &[x], attrs! { shape = shape }) }
    }

    pub fn broadcast(&mut self, x: &Value, shape: &[usize]) -> Result<Value> {
        if x.shape() == shape { Ok(x.clone()) } else { self.op("broadcast", &[x], attrs! { shape = shape }) }
    }

    pub fn transpose(&mut self, x: &Value, perm: &[usize]) -> Result<Value> {
        self.op("transpose", &[x], attrs! { perm = perm })
    }

    pub fn reduce(&mut self, kind: &str, x: &Value, axes: &[usize]) -> Result<Value> {
        if axes.is_empty() { Ok(x.clone()) } else { self.op("reduce", &[x], attrs! { kind = kind, axes = axes }) }
    }

    pub fn slice(&mut self, x: &Value, axis: usize, start: usize, size: usize) -> Result<Value> {
        if start == 0 && x.shape().get(axis) == Some(&size) {
            return Ok(x.clone());
        }
        self.op("slice", &[x], attrs! { axis = axis, start = start, size = size })
    }

    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        match parts {
            [only] => Ok(only.clone()),
            _ => self.op("concat", &parts.iter().collect::<Vec<_>>(), attrs! { axis = axis }),
        }
    }
}
