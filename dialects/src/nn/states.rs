//! Turns pairs of a model's outputs and inputs into [states](crate::state).

use std::str::FromStr;

use itertools::Itertools;

use super::{KEEP, STATE};
use crate::builtin::{INPUT_LIMITS, INPUT_NAMES, INPUT_TYPES, OUTPUT_NAMES};
use crate::categories::INPUT_CATEGORIES;
use crate::ir::{Attr, Location, Op, Value};
use crate::{Error, Result, attrs, bail, ensure, error};

/// An output that becomes an input of the next event.
#[derive(Clone, Debug)]
pub struct Pair {
    output: String,
    input: String,
}

impl FromStr for Pair {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (output, input) = text.split_once('=').ok_or_else(|| error!("expected OUTPUT=INPUT"))?;
        Ok(Self { output: output.into(), input: input.into() })
    }
}

/// Takes a port out of the lists of a function's attributes, of which the first has the names, and gives its number.
fn unlist(function: &mut Op, lists: &[&'static str], name: &str, kind: &str) -> Result<usize> {
    let names: Vec<String> = function.attrs.optional(lists[0])?.unwrap_or_default();
    let Some(index) = names.iter().position(|own| own == name) else {
        let error = error!("--state: the model has no {kind} '{}' to spare", name.escape_debug());
        return Err(error.help(format!("its {kind}s are {}", names.iter().map(|own| own.escape_debug()).join(", "))));
    };
    ensure!(names.len() > 1, "--state: '{}' is the last {kind}, and an event needs one", name.escape_debug());
    for &list in lists {
        if let Some(Attr::Array(entries)) = function.attrs.raw(list) {
            let others = entries.iter().enumerate().filter(|entry| entry.0 != index).map(|entry| entry.1.clone());
            function.attrs.set(list, others.collect_vec());
        }
    }
    Ok(index)
}

/// Turns some inputs and outputs of an imported model into states.
pub fn connect(function: &mut Op, pairs: &[Pair]) -> Result<()> {
    for (id, pair) in pairs.iter().enumerate() {
        let input =
            unlist(function, &[INPUT_NAMES, INPUT_TYPES, INPUT_LIMITS, INPUT_CATEGORIES], &pair.input, "input")?;
        let output = unlist(function, &[OUTPUT_NAMES], &pair.output, "output")?;
        let [body] = &mut function.regions[..] else { bail!("expected a function") };
        let (old, end) = (body.args.remove(input), body.ops.len() - 1);
        let new: Value = body.ops[end].operands.remove(output);
        let names = [&pair.output, &pair.input].map(|name| name.escape_debug());
        let fits = new.ty().count() == old.ty().count();
        ensure!(fits, "--state: '{}' has shape {:?}, and '{}' {:?}", names[0], new.shape(), names[1], old.shape());
        let (kept, state) = (new.ty().clone(), attrs! { id = id, shape = old.shape() });
        body.ops
            .insert(end, Op::new(KEEP, vec![new], attrs! { id = id }, vec![kept]).at(&Location::named(&pair.output)));
        let state = Op { results: vec![old], ..Op::new(STATE, Vec::new(), state, Vec::new()) };
        body.ops.insert(0, state.at(&Location::named(&pair.input)));
    }
    Ok(())
}
