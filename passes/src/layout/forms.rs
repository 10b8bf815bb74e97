//! Gives a tensor in the layout that a reader wants, converting it at most once for each.

use gaia_dialects::ir::{Builder, Layout, Tensor, Type, Value, ValueMap};
use gaia_dialects::{Result, attrs, nn};

use super::regroup::layout_after_reshape;

#[derive(Default)]
pub(super) struct Forms {
    constants: ValueMap<Tensor>,
    /// For a reinterpretation, the value that owns the memory.
    owners: ValueMap<Value>,
    /// For a value that owns memory, its reinterpretations.
    aliases: ValueMap<Vec<Value>>,
    /// The same tensor in other layouts.
    converted: ValueMap<Vec<Value>>,
}

impl Forms {
    pub fn known(&self, value: &Value) -> Option<&Tensor> {
        self.constants.get(value)
    }

    pub fn constant(&mut self, builder: &mut Builder, tensor: Tensor) -> Result<Value> {
        let value = builder.value(nn::CONSTANT, &[], attrs! { value = tensor.clone() })?;
        self.constants.insert(value.clone(), tensor);
        Ok(value)
    }

    pub fn reinterpret(&mut self, builder: &mut Builder, x: &Value, shape: &[usize], layout: &Layout) -> Result<Value> {
        let (owner, ty) =
            (self.owners.get(x).unwrap_or(x).clone(), Type::stored(shape, x.ty().elem(), layout.clone())?);
        let aliases = self.aliases.entry(owner.clone()).or_insert_with(|| vec![owner.clone()]);
        if let Some(alias) = aliases.iter().find(|alias| *alias.ty() == ty) {
            return Ok(alias.clone());
        }
        let (name, attrs) = if ty.is_packed() || owner.ty().is_packed() {
            (nn::REINTERPRET, attrs! { from = owner.ty().layout().order, shape = shape, order = &layout.order[..] })
        } else {
            ("nn.reshape", attrs! { shape = shape })
        };
        let alias = builder.value(name, std::slice::from_ref(&owner), attrs)?;
        aliases.push(alias.clone());
        self.owners.insert(alias.clone(), owner);
        Ok(alias)
    }

    /// A reshape that only adds or drops axes of size 1.
    pub fn reshape(&mut self, builder: &mut Builder, x: &Value, shape: &[usize]) -> Result<Value> {
        match (self.known(x), layout_after_reshape(x.ty(), shape)) {
            _ if x.shape() == shape && !shape.is_empty() => Ok(x.clone()),
            (Some(tensor), _) => self.constant(builder, tensor.reshaped(shape)?),
            (None, Some(layout)) if !shape.is_empty() => self.reinterpret(builder, x, shape, &layout),
            (None, _) => self.reinterpret(builder, x, shape, &Layout::row_major(shape.len())),
        }
    }

    pub fn row_major(&mut self, builder: &mut Builder, x: &Value) -> Result<Value> {
        self.stored_as(builder, x, &Layout::row_major(x.shape().len()))
    }

    pub fn stored_as(&mut self, builder: &mut Builder, x: &Value, layout: &Layout) -> Result<Value> {
        let (shape, wanted) = (x.shape(), layout.effective_order(x.shape()));
        if x.ty().layout() == *layout {
            return Ok(x.clone());
        }
        let mut forms = std::iter::once(x).chain(self.converted.get(x).into_iter().flatten());
        if let Some(form) = forms.find(|form| form.ty().layout().effective_order(shape) == wanted).cloned() {
            return self.reinterpret(builder, &form, shape, layout);
        }
        let converted = match self.known(x) {
            Some(tensor) => {
                let memory = self.constant(builder, nn::store(tensor, layout)?)?;
                self.reinterpret(builder, &memory, shape, layout)?
            }
            None if *layout == Layout::row_major(shape.len()) => {
                builder.value(nn::UNPACK, std::slice::from_ref(x), attrs!())?
            }
            None => builder.value(nn::PACK, std::slice::from_ref(x), attrs! { order = &layout.order[..] })?,
        };
        self.converted.entry(x.clone()).or_default().push(converted.clone());
        Ok(converted)
    }
}
