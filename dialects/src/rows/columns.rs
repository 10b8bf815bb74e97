//! What a row must hold.

use itertools::Itertools;

use super::limits::{Limits, MAX_WHOLE};
use crate::builtin::{INPUT_LIMITS, INPUT_NAMES, INPUT_TYPES, OUTPUT_NAMES, events_per_call};
use crate::ir::{Op, Tensor, Value};
use crate::{Result, ensure};

#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub width: usize,
    /// The tensors of a row, in order, if they are known.
    pub fields: Vec<Field>,
    /// The headings that the user chose, one for each value, or none.
    pub chosen: Vec<String>,
    /// Whether a file without those headings is read by position.
    pub may_lack_chosen: bool,
    /// Whether the caller knows how many rows there must be, and so notices a header that is read as one.
    pub is_counted: bool,
}

/// One tensor of a row.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub shape: Vec<usize>,
    /// For each element, or one for them all.
    limits: Vec<Limits>,
}

impl Field {
    /// An input of which only ONNX's element type is known. It must keep its whole units.
    pub fn new(name: &str, shape: &[usize], element_type: &str) -> Self {
        let own = Limits::of_type(element_type);
        let limits = if own.whole || element_type == "double" { Limits { rounded: MAX_WHOLE, ..own } } else { own };
        Self { name: name.to_owned(), shape: shape.to_vec(), limits: vec![limits] }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Columns {
    /// So many values, in the file's order.
    pub fn any(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn of_fields(fields: Vec<Field>) -> Self {
        Self { width: fields.iter().map(Field::count).sum(), fields, ..Self::default() }
    }

    /// The inputs of a model.
    pub fn of_model(function: &Op) -> Result<Self> {
        let mut fields = fields(function, INPUT_NAMES, function.regions.iter().flat_map(|body| &body.args))?;
        let types: Vec<&str> = function.attrs.optional(INPUT_TYPES)?.unwrap_or_default();
        let limits: Vec<Tensor> = function.attrs.optional(INPUT_LIMITS)?.unwrap_or_default();
        let complete = types.len() == limits.len() && [0, fields.len()].contains(&types.len());
        ensure!(complete, "'{INPUT_TYPES}' and '{INPUT_LIMITS}' need an entry for each argument");
        for (field, (element_type, limits)) in fields.iter_mut().zip(types.into_iter().zip(limits)) {
            field.limits = Limits::from_tensor(element_type, &limits, field.count())?;
        }
        Ok(Self::of_fields(fields))
    }

    /// The outputs of a model, in a file that has a row for each event of another.
    pub fn of_outputs(function: &Op) -> Result<Self> {
        let results = function.regions.iter().flat_map(|body| body.yielded());
        Ok(Self::of_fields(fields(function, OUTPUT_NAMES, results)?).counted())
    }

    /// The same columns with these limits, one for each.
    pub fn limited(mut self, mut limits: impl Iterator<Item = Limits>) -> Self {
        self.fields.iter_mut().for_each(|field| field.limits = limits.by_ref().take(field.count()).collect());
        self
    }

    /// For a file whose number of rows is checked.
    pub fn counted(self) -> Self {
        Self { is_counted: true, ..self }
    }

    /// The columns under these headings, in this order. An empty list changes nothing.
    pub fn named(self, names: &[String]) -> Result<Self> {
        let fits = [0, self.width].contains(&names.len());
        ensure!(fits, "{} columns are named, but the model takes {}", names.len(), self.width);
        Ok(Self { chosen: names.to_vec(), ..self })
    }

    /// For a file that need not have the named headings. Those that it has must not contradict their order.
    pub fn or_by_position(self) -> Self {
        Self { may_lack_chosen: true, ..self }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The shape of an event, if it is known. Tensors of one shape may be stacked, and others make a flat row.
    pub fn shape(&self) -> Option<Vec<usize>> {
        match self.fields.iter().map(|field| &field.shape).all_equal_value() {
            Ok(shape) if self.fields.len() == 1 => Some(shape.clone()),
            Ok(shape) => Some([&[self.fields.len()], &shape[..]].concat()),
            Err(differing) => differing.map(|_| vec![self.width]),
        }
    }

    /// The limits of each column in turn.
    pub fn limits(&self) -> impl Iterator<Item = Limits> {
        let known = self.fields.iter().flat_map(|field| field.limits.iter().copied().cycle().take(field.count()));
        known.pad_using(self.width, |_| Limits::NONE)
    }
}

fn fields<'f>(function: &Op, names: &str, values: impl Iterator<Item = &'f Value>) -> Result<Vec<Field>> {
    let names: Vec<&str> = function.attrs.optional(names)?.unwrap_or_default();
    let stacked = usize::from(events_per_call(function)? > 1);
    let field = |(at, value): (usize, &Value)| Field::new(names.get(at).unwrap_or(&""), &value.shape()[stacked..], "");
    Ok(values.enumerate().map(field).collect())
}
