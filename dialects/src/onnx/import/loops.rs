//! Loop and Scan, whose trips are known when compiling. They are unrolled, which folds their counters and conditions.
//! If the trips then turn out to be those of a recurrent layer, that layer replaces them.

use itertools::{Itertools, izip};

use super::cells::{self, Trip};
use super::subgraphs::plain_attributes;
use super::{Importer, Outcome, Slot, present};
use crate::ir::{Attrs, Code, Elem, Location, Value};
use crate::onnx::{numbers, proto};
use crate::{Error, Result, bail, ensure, error};

/// The most nodes that all the loops of a model may unroll to.
const MAX_UNROLLED: usize = 1 << 16;
const BODY: &str = "body";
/// Before it, Scan has a batch axis and a length for each sequence.
const SCAN_OPSET: i64 = 9;

/// The trips of a loop so far.
struct Unrolling<'m> {
    node: &'m proto::Node,
    body: &'m proto::Graph,
    /// How many of the body's inputs come before the carried ones.
    leading: usize,
    /// The latest value of each carried tensor.
    carried: Vec<&'m str>,
    /// Whether the body hands it on unchanged.
    invariant: Vec<bool>,
    /// For each trip, the carried tensors that it starts from and its scanned outputs.
    trips: Vec<(Vec<&'m str>, Vec<&'m str>)>,
    /// Where in the importer's ops each trip starts.
    starts: Vec<usize>,
}

/// Whether a body's output is one of its inputs, or a copy of it.
fn passes_through(body: &proto::Graph, input: usize, output: usize) -> bool {
    let Some((input, output)) = body.inputs.get(input).zip(body.outputs.get(output)) else { return false };
    let copies = |node: &proto::Node| {
        node.op_type() == "Identity" && node.inputs == [input.name()] && node.outputs == [output.name()]
    };
    input.name() == output.name() || body.nodes.iter().any(copies)
}

fn varying_trips(what: &str) -> Error {
    error!("its {what} depends on the model's inputs, but the number of trips must be constant")
        .help("export the model with a fixed sequence length")
        .code(Code::UnsupportedOp)
}

/// A list of Scan's that has an item for each of `count` tensors, and is all zeros by default.
fn per_tensor(attrs: &Attrs, name: &str, count: usize) -> Result<Vec<i64>> {
    let items = attrs.optional(name)?.unwrap_or_else(|| vec![0; count]);
    ensure!(items.len() == count, "expected {count} items in '{name}', found {}", items.len());
    ensure!(
        !name.ends_with("directions") || items.iter().all(|item| (0..=1).contains(item)),
        "'{name}' must hold 0 or 1"
    );
    Ok(items)
}

impl<'m> Importer<'m, '_> {
    pub(super) fn import_loop(&mut self, node: &'m proto::Node) -> Outcome<'m> {
        plain_attributes(node, &[BODY], &[])?;
        let Some(inputs) = self.typed_inputs(node)? else { return Ok(None) };
        let given = |index: usize| inputs.get(index).copied().filter(|name| !name.is_empty());
        let count = given(0).map(|count| self.number(count, "trip count")?.ok_or_else(|| varying_trips("trip count")));
        let (count, is_conditional) = (count.transpose()?.unwrap_or(f64::INFINITY), given(1).is_some());
        let mut condition = given(1).map_or_else(|| self.define_integers(&[], Elem::I1, vec![1]), Ok)?;
        self.in_subgraph(node, BODY, |importer, body| {
            let mut unrolling = importer.start(node, body, inputs.get(2..).unwrap_or_default(), [2, 1])?;
            while (unrolling.trips.len() as f64) < count {
                if importer.number(condition, "condition")?.ok_or_else(|| varying_trips("condition"))? == 0.0 {
                    break;
                }
                if !is_conditional || passes_through(body, 1, 0) {
                    importer.check_room(body, count as usize - unrolling.trips.len())?;
                }
                let counter = importer.define_integers(&[], Elem::I64, vec![unrolling.trips.len() as i64])?;
                let inputs = [&[counter, condition], &unrolling.carried[..]].concat();
                let Some(outputs) = importer.trip(&mut unrolling, &inputs)? else { return Ok(None) };
                condition = if is_conditional { outputs[0] } else { condition };
            }
            let scanned = vec![0; body.outputs.len() - 1 - unrolling.carried.len()];
            importer.finish_loop(unrolling, &scanned, &scanned)
        })
    }

    pub(super) fn import_scan(&mut self, node: &'m proto::Node) -> Outcome<'m> {
        let lists = ["scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"];
        if self.model.opset("").is_none_or(|opset| opset < SCAN_OPSET) {
            let message = error!("it is not supported before opset {SCAN_OPSET}").code(Code::UnsupportedOp);
            return Err(message.help("upgrade the model with onnx.version_converter"));
        }
        let attrs = plain_attributes(node, &[BODY], &[&lists[..], &["num_scan_inputs"]].concat())?;
        let Some(inputs) = self.typed_inputs(node)? else { return Ok(None) };
        let count = attrs.get::<usize>("num_scan_inputs")?;
        ensure!((1..=inputs.len()).contains(&count), "cannot scan {count} of {} inputs", inputs.len());
        let (initial, sequences) = inputs.split_at(inputs.len() - count);
        let (mut axes, mut lengths) = (Vec::new(), Vec::new());
        for (&sequence, axis) in sequences.iter().zip(per_tensor(&attrs, lists[0], count)?) {
            let Some(ty) = self.type_of(sequence)? else { return Ok(None) };
            let axis = numbers::axis(axis, ty.shape().len())?;
            axes.push(axis);
            lengths.push(ty.shape()[axis]);
        }
        let Ok(&length) = lengths.iter().all_equal_value() else {
            bail!("its sequences differ in length: {lengths:?}")
        };
        let backwards = per_tensor(&attrs, lists[1], count)?;
        self.in_subgraph(node, BODY, |importer, body| {
            importer.check_room(body, length)?;
            let mut unrolling = importer.start(node, body, initial, [0, 0])?;
            let [output_axes, output_directions] =
                [lists[2], lists[3]].map(|name| per_tensor(&attrs, name, body.outputs.len() - initial.len()));
            for step in 0..length {
                let mut inputs = unrolling.carried.clone();
                for (&sequence, &axis, &backwards) in izip!(sequences, &axes, &backwards) {
                    let index = if backwards == 1 { length - 1 - step } else { step };
                    let index = importer.define_integers(&[], Elem::I64, vec![index as i64])?;
                    inputs.push(importer.add_node(node, "Gather", &[sequence, index], Some(axis)));
                }
                if importer.trip(&mut unrolling, &inputs)?.is_none() {
                    return Ok(None);
                }
            }
            importer.finish_loop(unrolling, &output_axes?, &output_directions?)
        })
    }

    /// `None` if a fault hides the type of one.
    fn typed_inputs(&mut self, node: &'m proto::Node) -> Result<Option<Vec<&'m str>>> {
        let inputs = present(&node.inputs).iter().map(String::as_str).collect_vec();
        let types: Vec<_> =
            inputs.iter().filter(|name| !name.is_empty()).map(|name| self.type_of(name)).try_collect()?;
        Ok(types.iter().all(Option::is_some).then_some(inputs))
    }

    /// The nodes that one trip counts as. Its ports take nodes too.
    fn check_room(&self, body: &proto::Graph, trips: usize) -> Result<usize> {
        let size = body.nodes.len() + body.inputs.len() + body.outputs.len();
        if size.saturating_mul(trips) > MAX_UNROLLED - self.unrolled {
            let message =
                error!("the model's loops unroll to more than {MAX_UNROLLED} nodes").code(Code::UnsupportedOp);
            return Err(message.help("export a recurrent layer as LSTM, GRU or RNN, or one step of it for --state"));
        }
        Ok(size)
    }

    /// The body has so many `leading` inputs and outputs before the carried ones.
    fn start(
        &mut self,
        node: &'m proto::Node,
        body: &'m proto::Graph,
        initial: &[&'m str],
        [leading_inputs, leading]: [usize; 2],
    ) -> Result<Unrolling<'m>> {
        let (found, needed) = (body.outputs.len(), leading + initial.len());
        ensure!(found >= needed, "its body must have at least {needed} outputs, but has {found}");
        let invariant =
            (0..initial.len()).map(|at| passes_through(body, leading_inputs + at, leading + at)).collect_vec();
        let mut carried = Vec::new();
        for (&name, &invariant) in initial.iter().zip(&invariant) {
            // Two states may start from one tensor, but must be told apart.
            carried.push(if invariant { name } else { self.add_node(node, "Identity", &[name], None) });
        }
        Ok(Unrolling { node, body, leading, carried, invariant, trips: Vec::new(), starts: Vec::new() })
    }

    /// Gives the body's outputs, or `None` if one of its nodes is at fault.
    fn trip(&mut self, unrolling: &mut Unrolling<'m>, inputs: &[&'m str]) -> Result<Option<Vec<&'m str>>> {
        self.unrolled += self.check_room(unrolling.body, 1)?;
        unrolling.starts.push(self.ops.len());
        let Some(outputs) = self.run(unrolling.body, inputs)? else { return Ok(None) };
        let (carried, scanned) = outputs[unrolling.leading..].split_at(unrolling.carried.len());
        unrolling.trips.push((unrolling.carried.clone(), scanned.to_vec()));
        for (old, &new, &invariant) in izip!(&mut unrolling.carried, carried, &unrolling.invariant) {
            *old = if invariant { old } else { new };
        }
        Ok(Some(outputs))
    }

    /// Stacks each scanned output along its axis, backwards if its direction is 1.
    fn finish_loop(&mut self, unrolling: Unrolling<'m>, axes: &[i64], directions: &[i64]) -> Outcome<'m> {
        self.recognize_layer(&unrolling)?;
        let Unrolling { node, carried: mut results, trips, .. } = unrolling;
        for (index, (&axis, &direction)) in axes.iter().zip(directions).enumerate() {
            let mut steps = trips.iter().map(|(_, scanned)| scanned[index]).collect_vec();
            if direction == 1 {
                steps.reverse();
            }
            let types: Vec<_> = steps.iter().map(|step| self.type_of(step)).flatten_ok().try_collect()?;
            let mut shape = match types.iter().map(|ty| ty.shape()).all_equal_value() {
                Ok(shape) => shape.to_vec(),
                Err(Some((first, other))) => bail!("its trips give shapes {first:?} and {other:?} for one output"),
                Err(None) => {
                    results.push(self.define(Slot::Unsupported("the result of a loop that makes no trip")));
                    continue;
                }
            };
            let axis = numbers::axis(axis, shape.len() + 1)?;
            shape.insert(axis, 1);
            let parts: Vec<_> = steps.into_iter().map(|step| self.add_reshape(node, step, &shape)).try_collect()?;
            results.push(self.add_node(node, "Concat", &parts, Some(axis)));
        }
        self.conclude(node, &results)
    }

    fn value(&self, name: &str) -> Option<Value> {
        if let Slot::Computed(value, _) = self.slots.get(name)? { Some(value.clone()) } else { None }
    }

    fn recognize_layer(&mut self, unrolling: &Unrolling<'m>) -> Result<()> {
        let Unrolling { node, carried, invariant, trips, starts, .. } = unrolling;
        let varies = |name| matches!(self.slots.get(name), Some(Slot::Computed(_, None))) && !self.integers.holds(name);
        let states = (0..carried.len()).filter(|&at| !invariant[at] && varies(carried[at])).collect_vec();
        let values = |names: &[&str]| states.iter().map(|&at| self.value(names[at])).collect::<Option<Vec<_>>>();
        let boundaries = trips.iter().map(|(before, _)| before).chain([carried]).map(|names| values(names));
        let (Some(boundaries), Some(&first)) = (boundaries.collect::<Option<Vec<_>>>(), starts.first()) else {
            return Ok(());
        };
        let ranges = starts.iter().copied().chain([self.ops.len()]).tuple_windows();
        let trip = |((start, end), states): (_, &'_ [Vec<Value>])| Trip {
            ops: &self.ops[start..end],
            before: states[0].clone(),
            after: states[1].clone(),
        };
        let used = trips.iter().flat_map(|(_, scanned)| scanned).chain(carried).filter_map(|name| self.value(name));
        let trips = ranges.zip(boundaries.windows(2)).map(trip).collect_vec();
        let location = Location::named(&node.label());
        if let Some(ops) = cells::roll_up(&self.ops[first..], &trips, &self.constants, used.collect(), location)? {
            self.ops.splice(first.., ops);
        }
        Ok(())
    }
}
