//! A node whose operator is built in. It becomes an `onnx` op, or is folded if it computes shapes.

use super::{Importer, Outcome, Slot, present};
use crate::ir::{Attrs, Code, Elem, Location, Op, Tensor, Type, Value};
use crate::onnx::data_type::{four_bit_code, in_bytes};
use crate::onnx::file::plain_domain;
use crate::onnx::numbers::as_floats;
use crate::onnx::numbers::checked_count;
use crate::onnx::operator::{GIVEN, OPSET, Operator, Role};
use crate::onnx::operators::{self, SOFTMAX_OPSET, qonnx};
use crate::onnx::{attributes, proto};
use crate::{Error, Result, bail, ensure, error};

const OLDEST_OPSET: i64 = 6;

pub fn operator(node: &proto::Node) -> Option<&'static Operator> {
    let (domain, name) = match (plain_domain(node.domain()), node.op_type()) {
        ("com.microsoft", name @ ("QuantizeLinear" | "DequantizeLinear")) => ("", name),
        (domain, name) => qonnx::canonical(domain, name).unwrap_or((domain, name)),
    };
    operators::find(name).filter(|operator| operator.domain == domain)
}

/// The inputs of a node that do not become attributes.
#[derive(Default)]
struct Operands<'m> {
    names: Vec<&'m String>,
    types: Vec<Type>,
    constants: Vec<Option<Tensor>>,
}

impl<'m> Importer<'m, '_> {
    pub(super) fn import_built_in(
        &mut self,
        operator: &Operator,
        node: &'m proto::Node,
        location: &Location,
    ) -> Outcome<'m> {
        let mut attrs = self.read_attributes(operator, node)?;
        let Some(Operands { names, mut types, mut constants }) = self.read_inputs(operator, node, &mut attrs)? else {
            return Ok(None);
        };
        self.doubles.follow(operator, node, &mut attrs)?;
        let in_floats = self.integers.follow(operator, node, &types, self.varies(node), &mut attrs)?;
        let mut converted = vec![None; types.len()];
        for (index, constant) in constants.iter_mut().enumerate().filter(|_| in_floats) {
            if let Some(tensor) = constant.as_mut().filter(|tensor| tensor.elem() != Elem::F32) {
                *tensor = as_floats(tensor)?;
                (types[index], converted[index]) = (tensor.ty(), Some(tensor.clone()));
            }
        }
        if let Some((index, cuts)) = self.doubles.cut(node, &mut self.tensors)?
            && let Some(operand) = converted.get_mut(index)
        {
            *operand = Some(cuts);
        }
        let constants: Option<Vec<Tensor>> = constants.into_iter().collect();
        let results = operator.result_types(&types, &attrs).and_then(check_results);
        let foreseen = results.iter().flatten().map(Type::count).sum();
        let fold = |constants: Vec<Tensor>| self.tensors.fold(foreseen, || operator.evaluate(&constants, &attrs));
        let folded = constants.map(fold).transpose()?;
        let all_floats = types.iter().all(|ty| ty.elem() == Elem::F32)
            && folded.iter().flatten().all(|tensor| tensor.elem() == Elem::F32);
        // Arithmetic on weights stays in the graph, for the rules. All else that is constant goes here.
        let folded = match folded {
            Some(folded) if results.is_err() || !all_floats => {
                return Ok(Some(folded.into_iter().map(Slot::Folded).collect()));
            }
            folded => folded.unwrap_or_default(),
        };
        let operand = |(name, converted): (&'m String, Option<Tensor>)| match converted {
            Some(tensor) => self.constant(name, tensor),
            None => self.operand(name),
        };
        let operands: Vec<_> = names.into_iter().zip(converted).map(operand).collect::<Result<_>>()?;
        let (results, remarks) = (results?, (operator.remarks)(&types, &attrs)?);
        if let Some(categories) = (operator.categories)(&operator.with_defaults(&attrs))? {
            self.categories.require(&self.ops, &operands[0], &categories)?;
        }
        self.remarks.extend(remarks.into_iter().map(|remark| remark.at(location)));
        let values = self.push(Op::new(operator.op_name(), operands, attrs, results).at(location));
        let slot = |(index, value): (usize, Value)| match value.ty().count() {
            0 => Slot::Unsupported("a part with no elements"),
            _ => Slot::Computed(value, folded.get(index).cloned()),
        };
        Ok(Some(values.into_iter().enumerate().map(slot).collect()))
    }

    /// The node's attributes, checked against its opset, which joins them.
    fn read_attributes(&mut self, operator: &Operator, node: &'m proto::Node) -> Result<Attrs> {
        // Exporters of QONNX often leave its domain out of the imports.
        let implied = (operator.domain == qonnx::GENERAL).then_some(1);
        // A node that qonnx turned channels last keeps the attributes that it had.
        let domain = if operator.domain == qonnx::CHANNELS_LAST { "" } else { operator.domain };
        let Some(opset) = self.model.opset(domain).or(implied) else {
            let domain = if domain.is_empty() { "the default domain" } else { domain };
            let error = error!("the model imports no opset for {domain}").code(Code::CompileException);
            return Err(error.help("the file may be truncated; export it again"));
        };
        if operator.domain.is_empty() && opset < OLDEST_OPSET {
            let message = error!("opset {opset} is older than {OLDEST_OPSET}, the oldest that is supported");
            return Err(message.help("upgrade the model with onnx.version_converter").code(Code::UnsupportedOp));
        }
        let mut attrs = attributes::read_all(node, &operator.unrounded, &mut self.tensors)?;
        if let Some(own) = attrs.remove(OPSET) {
            attrs.set(if operator.name == "QLinearSoftmax" { SOFTMAX_OPSET } else { OPSET }, own);
        }
        operator.check_attributes(&attrs, opset)?;
        attrs.set(OPSET, opset);
        (operator.count_outputs)(present(&node.outputs).len(), &mut attrs)?;
        if let Some(to) = attrs.optional::<i64>("to")? {
            self.tensors.data_type(to)?;
        }
        Ok(attrs)
    }

    /// Puts each input among the operands or into `attrs`, by its role. Gives `None` if an earlier fault hides one.
    fn read_inputs(
        &mut self,
        operator: &Operator,
        node: &'m proto::Node,
        attrs: &mut Attrs,
    ) -> Result<Option<Operands<'m>>> {
        let (mut operands, mut trailing) = (Operands::default(), 0);
        for (index, name) in present(&node.inputs).iter().enumerate() {
            let Some(input) = operator.input_at(index) else {
                bail!("expected at most {index} inputs, found {}", node.inputs.len());
            };
            if name.is_empty() {
                let optional = matches!(input.role, Role::Constant(_) | Role::Skippable { .. });
                ensure!(optional, "input '{}' is missing", input.name);
                continue;
            }
            let slot = self.resolve(name)?;
            let Some(ty) = slot.ty() else { return Ok(None) };
            if let Role::Constant(convert) = input.role {
                ensure!(attrs.raw(input.name).is_none(), "'{}' is both an attribute and an input", input.name);
                let constant = slot.constant().ok_or_else(|| must_be_constant(input.name))?;
                attrs.set(input.name, convert(&in_bytes(constant)?).map_err(|error| error.context(input.name))?);
                // The type of a zero point is that of the result, which its bytes no longer tell.
                if let ("y_zero_point", Some(code)) = (input.name, four_bit_code(constant.elem())) {
                    ensure!(operator.name == "QuantizeLinear", "its result cannot have 4 bits");
                    attrs.set("output_dtype", code);
                }
                continue;
            }
            if let Role::Listed = input.role {
                let constant = as_floats(slot.constant().ok_or_else(|| must_be_constant(input.name))?)?;
                ensure!(constant.count() == 1, "'{}' must be one value, not {}", input.name, constant.ty());
                let earlier = attrs.optional(input.name)?.unwrap_or(Tensor::splat(&[0], 0.0)?);
                let listed = [earlier.floats()?, constant.floats()?].concat();
                attrs.set(input.name, Tensor::from_floats(&[listed.len()], listed)?);
                continue;
            }
            if let (Role::Either | Role::Skippable { or_constant: true }, Some(constant)) =
                (input.role, slot.constant())
            {
                attrs.set(input.name, in_bytes(constant)?);
                continue;
            }
            if let Role::Skippable { .. } = input.role {
                let earlier: Vec<String> = attrs.optional(GIVEN)?.unwrap_or_default();
                attrs.set(GIVEN, [earlier, vec![input.name.into()]].concat());
            }
            let type_only = matches!(input.role, Role::TypeOnly) && slot.constant().is_none();
            let at = operands.names.len() - if matches!(input.role, Role::Operand) { trailing } else { 0 };
            trailing += usize::from(matches!(input.role, Role::Either));
            operands.constants.insert(at, if type_only { Some(placeholder(&ty)?) } else { slot.constant().cloned() });
            operands.names.insert(at, name);
            operands.types.insert(at, ty);
        }
        Ok(Some(operands))
    }
}

fn must_be_constant(input: &str) -> Error {
    error!("input '{input}' depends on the model's inputs, but must be constant")
        .help("export the model with static shapes and constant parameters")
        .code(Code::UnsupportedOp)
}

/// A tensor of this type whose elements are never read, so that its zeroed pages are never touched.
fn placeholder(ty: &Type) -> Result<Tensor> {
    match ty.elem() {
        Elem::F32 => Tensor::splat(ty.shape(), 0.0),
        elem => Tensor::from_ints(ty.shape(), elem, vec![0; checked_count(ty.shape())?]),
    }
}

/// One part of a Split may be empty if nothing reads it, as in Keras's GRU.
fn check_results(types: Vec<Type>) -> Result<Vec<Type>> {
    match types.first().filter(|_| types.iter().all(|ty| ty.count() == 0)) {
        Some(empty) => Err(error!("its result {empty} has no elements").code(Code::UnsupportedOp)),
        None => Ok(types),
    }
}
