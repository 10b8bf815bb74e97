//! The PLIO files that the simulators read, and the outputs to expect of them.

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::host::Host;
use gaia_dialects::ir::{Module, Registry, element_count};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::Files;
use crate::aie1::{Graph, Plio};
use crate::names;
use gaia_dialects::Interpreter;

/// So many events fill whole beats, whatever their width and number type.
const MOST_VALUES_IN_A_BEAT: usize = 16;

/// Events as rows: every input, or every output, flattened and in order.
#[derive(Clone, Debug, Default)]
pub struct TestVectors {
    /// With none, the project runs one event of zeros.
    pub inputs: Vec<Vec<f32>>,
    /// A row for each input row. With none, the module is interpreted.
    pub golden: Vec<Vec<f32>>,
}

impl TestVectors {
    /// Vectors that are too long for memory are written in [parts](Self::part). Each but the last must have a multiple
    /// of this many events.
    pub fn round(module: &Module) -> Result<usize> {
        Ok(Graph::new(module)?.events * MOST_VALUES_IN_A_BEAT)
    }

    /// What to append to each file of `testVectors/`, if these events are part `index` of the whole.
    pub fn part(&self, index: usize, module: &Module, registry: &Registry) -> Result<Files> {
        let mut files = Files::new();
        self.write(&Graph::new(module)?, module, registry, &mut files)?;
        for text in files.values_mut().filter(|text| index > 0 && text.starts_with("CMD,")) {
            text.drain(..text.find('\n').map_or(0, |end| end + 1));
        }
        Ok(files)
    }

    /// Adds `testVectors/`, and returns how many events it holds.
    pub(super) fn write(
        &self,
        graph: &Graph,
        module: &Module,
        registry: &Registry,
        files: &mut Files,
    ) -> Result<usize> {
        let zeros = [vec![0.0; element_count(&[graph.input_width])?]];
        let inputs = if self.inputs.is_empty() { &zeros[..] } else { &self.inputs };
        let golden = match self.golden.is_empty() {
            true => &Interpreter::new(module, registry)?.run_rows(inputs)?,
            false => &self.golden,
        };
        let output_width: usize = graph.outputs.iter().map(|plio| plio.port.count).sum::<usize>() / graph.groups;
        ensure!(inputs.iter().all(|row| row.len() == graph.input_width), "an event has {} values", graph.input_width);
        let matches = golden.len() == inputs.len() && golden.iter().all(|row| row.len() == output_width);
        ensure!(matches, "the golden outputs must be a row of {output_width} values for each event");

        let host = Host::of(module.model()?)?;
        let inputs = &inputs.iter().map(|row| host.inputs.in_units(row)).collect_vec();
        let golden = &golden.iter().map(|row| host.outputs.in_units(row)).collect_vec();
        let filled = inputs.len().next_multiple_of(graph.events);
        let beat = |plio: &Plio| graph.platform.beat_words() * per_word(plio.port.elem());
        for (index, plio) in graph.inputs.iter().enumerate() {
            let path = |ending| names::vector_file("input", index, graph.inputs.len(), ending);
            let (samples, beat) = (wire_samples(plio, inputs, filled)?, beat(plio));
            files.insert(path(".txt"), samples.chunks(beat).map(|beat| beat.join(" ") + "\n").collect());
            files.insert(path("_axi.csv"), axi_beats(&samples, beat, plio.port.wire_samples()));
        }
        for (index, plio) in graph.outputs.iter().enumerate() {
            let path = |stem, ending| names::vector_file(stem, index, graph.outputs.len(), ending);
            let samples = wire_samples(plio, golden, golden.len())?;
            files.insert(path("output", ".csv"), String::new());
            files.insert(path("golden_output", ".csv"), samples.iter().flat_map(|sample| [sample, "\n"]).collect());
            files.insert(path("golden_output", "_axi.csv"), axi_beats(&samples, beat(plio), plio.port.wire_samples()));
        }
        Ok(inputs.len())
    }
}

/// What crosses a PLIO in so many events of the model. Those beyond the rows are zeros.
fn wire_samples(plio: &Plio, rows: &[Vec<f32>], events: usize) -> Result<Vec<String>> {
    let (port, zeros) = (plio.port, vec![0.0; plio.row_offset + plio.port.count]);
    let text = |&value: &f32| {
        port.format.map_or_else(|| format!("{value:e}").to_lowercase(), |format| format.encode(value).to_string())
    };
    let padding = if port.format.is_some() { "0" } else { "0e0" };
    let mut samples = Vec::with_capacity(element_count(&[events, port.wire_samples()])?);
    for row in port.turn.pick(rows.iter().pad_using(events, |_| &zeros)) {
        let event = &row[plio.row_offset..][..port.count];
        let is_carried = port.format.is_none() || !event.iter().any(|value| value.is_nan());
        ensure!(is_carried, "a test vector has a NaN, which an integer port cannot carry");
        samples.extend(event.iter().map(text).pad_using(port.wire_samples(), |_| padding.into()));
    }
    Ok(samples)
}

/// TLAST marks a beat that ends an event.
fn axi_beats(samples: &[String], beat: usize, wire: usize) -> String {
    let mut text = format!("CMD,{}TLAST,TKEEP\n", "D,".repeat(beat));
    for (number, values) in samples.chunks(beat).enumerate() {
        let values = values.iter().map(String::as_str).pad_using(beat, |_| "0").join(",");
        text += &format!("DATA,{values},{},-1\n", u8::from(((number + 1) * beat).is_multiple_of(wire)));
    }
    text
}
