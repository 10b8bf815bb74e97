//! The columns of a row that take only certain values, such as those that a one-hot encoder knows. A kernel cannot
//! fail, so the host refuses any other value.

use std::collections::BTreeMap;

use crate::builtin::events_per_call;
use crate::ir::{Attrs, Code, Op};
use crate::{Result, ensure, error};

/// Function attribute: for each argument, a list of its restricted elements, each with its `element` and `values`.
pub const INPUT_CATEGORIES: &str = "gaia.input_categories";

/// Whether a value is listed. NaN may be.
pub fn contains(values: &[f32], wanted: f32) -> bool {
    values.iter().any(|&value| value == wanted || (value.is_nan() && wanted.is_nan()))
}

/// The values of each restricted column of a row of inputs.
pub struct Categories(pub BTreeMap<usize, Vec<f32>>);

impl Categories {
    pub fn of(function: &Op) -> Result<Self> {
        let lists: Vec<Vec<Attrs>> = function.attrs.optional(INPUT_CATEGORIES)?.unwrap_or_default();
        let (mut columns, mut first) = (BTreeMap::new(), 0);
        for (arg, list) in function.regions.iter().flat_map(|body| &body.args).zip(lists) {
            let count = arg.ty().count() / events_per_call(function)?;
            for entry in list {
                let (element, values) = (entry.get::<usize>("element")?, entry.get::<Vec<f32>>("values")?);
                ensure!(element < count && !values.is_empty(), "'{INPUT_CATEGORIES}' needs an element and its values");
                columns.insert(first + element, values);
            }
            first += count;
        }
        Ok(Self(columns))
    }

    pub fn check(&self, rows: impl Iterator<Item = Result<Vec<f32>>>) -> Result<()> {
        for (event, row) in (1..).zip(rows.take_while(|_| !self.0.is_empty())) {
            let row = row?;
            let unknown = |(&column, values): (&usize, &Vec<f32>)| {
                row.get(column).filter(|&&value| !contains(values, value)).map(|value| (column + 1, value))
            };
            if let Some((at, value)) = self.0.iter().find_map(unknown) {
                return Err(error!(
                    "value {at} of event {event} is {value:?}, which is no category that the model knows"
                )
                .help("to encode it as zeros, use OneHotEncoder(handle_unknown=\"ignore\")")
                .code(Code::CompileException));
            }
        }
        Ok(())
    }

    /// Puts a category into each restricted column of a made-up row. The bits of the random number there choose it.
    pub fn fill(&self, row: &mut [f32]) {
        for (value, values) in row.iter_mut().enumerate().filter_map(|(at, value)| Some((value, self.0.get(&at)?))) {
            *value = values[value.to_bits().reverse_bits() as usize % values.len()];
        }
    }
}
