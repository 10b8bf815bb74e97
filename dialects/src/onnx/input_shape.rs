//! Gives every input a static shape.

use std::str::FromStr;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::proto::{Dimension, ValueInfo};
use crate::ir::element_count;
use crate::{Result, bail, ensure, error};

/// A value of `--input-shape`: `1,18,18,2`, or `NAME=1,18,18,2`.
#[derive(Clone, Debug)]
pub struct InputShape {
    pub name: Option<String>,
    pub dims: Vec<usize>,
}

impl FromStr for InputShape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, dims) = text.rsplit_once('=').map_or((None, text), |(name, dims)| (Some(name.to_owned()), dims));
        let size = |dim: &str| dim.trim().parse().ok().filter(|&size| size > 0);
        let dims = dims.trim_matches(['[', ']', '(', ')', ' ', ',']).split([',', 'x']).map(size).collect::<Option<_>>();
        Ok(Self { name, dims: dims.ok_or("expected positive sizes such as 1,18,18,2, or NAME=1,18,18,2")? })
    }
}

/// The sizes that the model's symbolic dimensions stand for.
#[derive(Default)]
pub struct Symbols<'m>(FxHashMap<&'m str, usize>);

impl<'m> Symbols<'m> {
    /// Binds the symbols of the inputs, and returns each input's shape. A batch that nothing fixes is 1.
    pub fn bind(&mut self, inputs: &[&'m ValueInfo], given: &[InputShape]) -> Result<Vec<Vec<usize>>> {
        let mut shapes = vec![None; inputs.len()];
        for shape in given {
            let index = addressee(inputs, shape)?;
            let name = inputs[index].name().escape_debug();
            ensure!(shapes[index].is_none(), "--input-shape is given twice for input '{name}'");
            self.fix(inputs[index], &shape.dims).map_err(|error| error.context(format_args!("input '{name}'")))?;
            shapes[index] = Some(shape.dims.clone());
        }
        for batch in inputs.iter().filter_map(|input| input.dims()?.first()).filter(|dim| !dim.symbol().is_empty()) {
            self.0.entry(batch.symbol()).or_insert(1);
        }
        let complete = |(shape, input): (Option<Vec<usize>>, &&ValueInfo)| {
            let shape = shape.or_else(|| self.shape(input)).ok_or_else(|| dynamic(input, inputs.len()))?;
            element_count(&shape).map(|_| shape)
        };
        shapes.into_iter().zip(inputs).map(complete).collect()
    }

    /// A declared shape, if every size after the batch is known.
    pub fn shape(&self, info: &ValueInfo) -> Option<Vec<usize>> {
        let size = |(axis, dim): (usize, &Dimension)| {
            dim.fixed().or_else(|| self.0.get(dim.symbol()).copied()).or((axis == 0).then_some(1))
        };
        info.dims()?.iter().enumerate().map(size).collect()
    }

    fn fix(&mut self, input: &'m ValueInfo, sizes: &[usize]) -> Result<()> {
        let Some(dims) = input.dims() else { return Ok(()) };
        // A fixed batch may be replaced: exporters often freeze that of their sample.
        let agree = |(dim, &size): (&Dimension, &usize)| dim.fixed().is_none_or(|fixed| fixed == size);
        if dims.len() != sizes.len() || !dims.iter().zip(sizes).skip(1).all(agree) {
            let message = error!("--input-shape {} does not fit its shape {}", sizes.iter().join(","), describe(dims));
            return Err(message.help("give every axis; only the first and the dynamic ones can change"));
        }
        for (dim, &size) in dims.iter().zip(sizes).filter(|(dim, _)| !dim.symbol().is_empty()) {
            // Exporters reuse one name, such as "?", for unrelated axes, so sizes may differ and the first stands.
            self.0.entry(dim.symbol()).or_insert(size);
        }
        Ok(())
    }
}

impl Dimension {
    /// Some exporters write 0 or -1 for a dynamic size.
    pub(super) fn fixed(&self) -> Option<usize> {
        usize::try_from(self.size()).ok().filter(|&size| size > 0)
    }

    fn text(&self) -> String {
        match (self.fixed(), self.symbol()) {
            (Some(size), _) => size.to_string(),
            (None, "") => "?".to_owned(),
            (None, symbol) => symbol.escape_debug().to_string(),
        }
    }
}

fn addressee(inputs: &[&ValueInfo], shape: &InputShape) -> Result<usize> {
    let names = || inputs.iter().map(|input| format!("'{}'", input.name().escape_debug())).join(", ");
    match &shape.name {
        None if inputs.len() == 1 => Ok(0),
        None => Err(error!("--input-shape must name its input, since the model has {}: {}", inputs.len(), names())
            .help("repeat it as --input-shape NAME=1,16")),
        Some(name) => match inputs.iter().position(|input| input.name() == name) {
            Some(index) => Ok(index),
            None => bail!("--input-shape names '{}', but the model's inputs are {}", name.escape_debug(), names()),
        },
    }
}

pub fn describe(dims: &[Dimension]) -> String {
    format!("[{}]", dims.iter().map(Dimension::text).join(", "))
}

fn dynamic(input: &ValueInfo, input_count: usize) -> crate::Error {
    let name = input.name().escape_debug();
    let prefix = if input_count > 1 { format!("{name}=") } else { String::new() };
    let fault = input.dims().map_or("no shape".to_owned(), |dims| format!("the dynamic shape {}", describe(dims)));
    error!("input '{name}' has {fault}").help(format!("give its sizes with --input-shape {prefix}D0,D1,..."))
}
