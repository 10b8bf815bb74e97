//! Chooses how each tensor of a convolutional network is stored.
//!
//! One sweep in program order. A tensor stays in the layout in which it was made until a reader needs another.
//!
//! ONNX states every image as `[batch, channels, height, width]`. GAIA computes convolutions and pools channels-last,
//! so that a pixel is finished at once and the next layer can start on it.
//!
//! # Ops
//!
//! - `nn.pack` stores a tensor in another order, and `nn.unpack` in row-major order. Both move elements, as a
//!   `loop.view`.
//! - `nn.reinterpret` gives the same memory another shape and order. It becomes a `loop.reshape`, or nothing.
//! - `nn.border` adds the padding that a convolution or pool really reads. It becomes a `loop.pad`.
//!
//! `nn.conv` and `nn.pool` take an image that is channels-last or not packed, and give one alike. Elementwise ops,
//! `pad`, `concat`, `slice`, `reduce`, `softmax` and `log_softmax` take operands in any one layout and keep it. Every
//! other op refuses a packed operand. Rules leave a function with packed tensors as it is.
//!
//! # What the pass does
//!
//! It changes only functions that have a convolution, a pool or a packed tensor.
//!
//! - **Convolution, pool.** Its image is made channels-last, unless it already is.
//! - **An op that takes any layout.** It follows a run-time operand of its own shape, a channels-last one if there is a
//!   choice.
//! - **Transpose.** It only renames the stored axes. The transposes around a Keras layer therefore move nothing.
//! - **Reshape.** It moves nothing if it only splits axes, or merges axes that are stored together.
//! - **Flatten before a dense layer.** The image is flattened as it lies, and the weights are permuted to match. This
//!   reaches through elementwise ops and through a concatenation of features.
//! - **Constant.** It is reordered when compiling.
//! - **Existing pack and unpack.** They are dropped and made anew where needed, so pairs cancel. A tensor is converted
//!   once for all readers that want one order.
//! - **Anything else.** Its operands are unpacked.
//!
//! Two orders that differ only in axes of size 1 need no conversion: an image of one channel is already channels-last.
//!
//! # Conversions that remain
//!
//! A conversion is a view, so the kernel beside it gathers the elements, and the timing model counts that work. One at
//! an input also delays the start: a channels-first image has no whole pixel until its last channel arrives. Export
//! with channels last to avoid it.
//!
//! A conversion between layers remains before a dense layer along an axis that is not stored last, at a reshape that
//! merges axes which are stored apart, and where a dense layer's result is reshaped into a channels-first image.

mod flatten;
mod forms;
mod regroup;
mod report;

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Builder, Elem, Layout, Op, Region, Value, ValueMap, convert_region, shape, types_of};
use gaia_dialects::{Result, attrs, nn, qnn};
use itertools::Itertools;

use self::flatten::Shuffles;
use self::forms::Forms;
pub use self::report::{CONVERSIONS, Conversion};
use crate::PassDef;
use crate::cleanup::eliminate_dead;

pub fn pass() -> PassDef {
    let summary = "Stores the images of convolutions and pools channels-last, and reports the conversions that remain.";
    PassDef::new("nn-assign-layouts", summary, |module, _, context| {
        let mut conversions = Vec::new();
        for function in module.functions_mut() {
            for body in function.regions.iter_mut().filter(|body| has_images(body)) {
                let mut assigner = Assigner { outputs: body.yielded().to_vec(), ..Assigner::default() };
                convert_region(body, context.registry, |op, builder| assigner.convert(op, builder))?;
                eliminate_dead(body, context.registry);
            }
            conversions.extend(report::conversions(function)?.iter().map(Conversion::attrs));
        }
        context.count("conversions", conversions.len());
        module.attrs.set(CONVERSIONS, conversions);
        Ok(())
    })
}

fn has_images(body: &Region) -> bool {
    body.ops.iter().any(|op| matches!(&*op.name, nn::CONV | nn::POOL | qnn::CONV | qnn::POOL)) || nn::has_packed(body)
}

fn is_elementwise(op: &Op) -> bool {
    let converts = matches!(&*op.name, qnn::QUANTIZE | qnn::DEQUANTIZE | qnn::REQUANTIZE | qnn::CAST);
    converts || (matches!(op.dialect(), "nn" | "qnn") && Function::named(op.mnemonic()).is_some())
}

#[derive(Default)]
struct Assigner {
    forms: Forms,
    shuffles: Shuffles,
    outputs: Vec<Value>,
}

impl Assigner {
    /// The operands are in the layouts in which they were made.
    fn convert(&mut self, op: &mut Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
        let is_real = |value: &Value| matches!(value.ty().elem(), Elem::F32 | Elem::Quant(_)) || op.dialect() == "qnn";
        let reals = op.operands.iter().all(|value| is_real(value) && value.ty().count() > 0);
        let value = match &*op.name {
            nn::CONSTANT => self.forms.constant(builder, op.attrs.get("value")?)?,
            // Conversions are made where they are needed, which is how pairs cancel.
            nn::PACK | nn::UNPACK | nn::BORDER => op.operands[0].clone(),
            _ if let Some(op) = nn::Reinterpret::of(op) => {
                let x = self.forms.stored_as(builder, op.x(), &op.from()?.into())?;
                self.forms.reinterpret(builder, &x, op.result()?.shape(), &op.result()?.ty().layout())?
            }
            // The host converts an output, so it must be in row-major order by then.
            qnn::DEQUANTIZE if self.outputs.contains(op.result()?) => return self.unpack_operands(op, builder),
            nn::CONV | nn::POOL | qnn::CONV | qnn::POOL => self.window(op, builder)?,
            "nn.transpose" | "nn.reshape" if reals => self.view(op, builder)?,
            "nn.dense" | "nn.matmul" | qnn::DENSE => {
                match self.shuffles.fold_into_weights(op, &mut self.forms, builder)? {
                    Some(value) => value,
                    None => return self.unpack_operands(op, builder),
                }
            }
            name if reals && builder.registry.get(name)?.keeps_layout => self.in_any_layout(op, builder)?,
            _ => return self.unpack_operands(op, builder),
        };
        self.shuffles.follow(op, &value, &mut self.forms, builder)?;
        Ok(Some(vec![value]))
    }

    /// Keeps an op that knows no layouts.
    fn unpack_operands(&mut self, op: &mut Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
        let (mut packed, mut replacements) = (Vec::new(), ValueMap::default());
        op.walk(&mut |nested| packed.extend(nested.operands.iter().filter(|value| value.ty().is_packed())));
        for value in packed {
            replacements.insert(value.clone(), self.forms.row_major(builder, value)?);
        }
        op.substitute(&replacements);
        Ok(None)
    }

    fn window(&mut self, op: &Op, builder: &mut Builder) -> Result<Value> {
        let image = &op.operands[0];
        let mut operands = vec![self.forms.stored_as(builder, image, &Layout::channels_last(image.shape().len()))?];
        if let Some(border) = nn::border_read(&types_of(&op.operands), &op.attrs)? {
            operands = builder.op(nn::BORDER, &operands, border.attrs())?;
        }
        for parameter in &op.operands[1..] {
            operands.push(self.forms.row_major(builder, parameter)?);
        }
        builder.value(op.name.clone(), &operands, op.attrs.clone())
    }

    /// A transpose only renames the stored axes, and so do most reshapes.
    fn view(&mut self, op: &Op, builder: &mut Builder) -> Result<Value> {
        let (x, to) = (&op.operands[0], op.result()?.shape());
        if let Some(tensor) = self.forms.known(x) {
            let folded = builder.registry.get(&op.name)?.evaluate(std::slice::from_ref(tensor), &op.attrs)?;
            return self.forms.constant(builder, folded[0].clone());
        }
        let layout = match nn::Transpose::of(op).map(nn::Transpose::perm).transpose()?.as_deref().map(shape::inverse) {
            Some(renamed) => {
                let rename = |axis| renamed.get(axis).copied().unwrap_or(axis);
                Some(x.ty().layout().order.into_iter().map(rename).collect_vec().into())
            }
            None => regroup::layout_after_reshape(x.ty(), to),
        };
        match layout {
            Some(layout) => self.forms.reinterpret(builder, x, to, &layout),
            None => {
                let x = self.forms.row_major(builder, x)?;
                builder.value("nn.reshape", &[x], attrs! { shape = to })
            }
        }
    }

    /// An op that works in any layout takes that of its largest run-time operand, channels-last if there is a choice.
    fn in_any_layout(&mut self, op: &Op, builder: &mut Builder) -> Result<Value> {
        let shape = op.result()?.shape();
        let (rank, candidates) = (shape.len(), op.operands.iter().filter(|value| self.forms.known(value).is_none()));
        let leader = candidates
            .filter(|value| value.shape().len() == rank)
            .min_by_key(|value| (value.shape() != shape, value.ty().layout() != Layout::channels_last(rank)));
        let layout = leader.map_or(Layout::row_major(rank), |value| value.ty().layout());
        let mut operands = Vec::new();
        for operand in &op.operands {
            operands.push(if layout == Layout::row_major(rank) {
                self.forms.row_major(builder, operand)?
            } else if is_elementwise(op) && operand.ty().count() == 1 && Some(operand) != leader {
                self.forms.reshape(builder, operand, &[])?
            } else {
                let widened = [&vec![1; rank - operand.shape().len()], operand.shape()].concat();
                let operand = self.forms.reshape(builder, operand, &widened)?;
                self.forms.stored_as(builder, &operand, &layout)?
            });
        }
        builder.value(op.name.clone(), &operands, op.attrs.clone())
    }
}
