//! The PLIO files that the simulators read, and the outputs to expect of them.

use gaia_dialects::ir::{Interpreter, Module, Registry, element_count};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::{Files, names};
use crate::aie1::{Graph, Plio};

/// Events as rows: every input, or every output, flattened and in order.
#[derive(Clone, Debug, Default)]
pub struct TestVectors {
    /// With none, the project runs one event of zeros.
    pub inputs: Vec<Vec<f32>>,
    /// A row for each input row. With none, the module is interpreted.
    pub golden: Vec<Vec<f32>>,
}

impl TestVectors {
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
        let output_width: usize = graph.outputs.iter().map(|plio| plio.port.count).sum();
        ensure!(inputs.iter().all(|row| row.len() == graph.input_width), "an event has {} values", graph.input_width);
        let matches = golden.len() == inputs.len() && golden.iter().all(|row| row.len() == output_width);
        ensure!(matches, "the golden outputs must be a row of {output_width} values for each event");

        let (beat, filled) = (graph.platform.beat_words(), inputs.len().next_multiple_of(graph.events));
        for (index, plio) in graph.inputs.iter().enumerate() {
            let path = |ending| names::vector_file("input", index, graph.inputs.len(), ending);
            let words = wire_words(plio, inputs, filled)?;
            files.insert(path(".txt"), words.chunks(beat).map(|beat| beat.join(" ") + "\n").collect());
            files.insert(path("_axi.csv"), axi_beats(&words, beat, plio.port.wire));
        }
        for (index, plio) in graph.outputs.iter().enumerate() {
            let path = |stem, ending| names::vector_file(stem, index, graph.outputs.len(), ending);
            let words = wire_words(plio, golden, golden.len())?;
            files.insert(path("output", ".csv"), String::new());
            files.insert(path("golden_output", ".csv"), words.iter().flat_map(|word| [word, "\n"]).collect());
            files.insert(path("golden_output", "_axi.csv"), axi_beats(&words, beat, plio.port.wire));
        }
        Ok(inputs.len())
    }
}

/// What crosses a PLIO in so many events. Those beyond the rows are zeros.
fn wire_words(plio: &Plio, rows: &[Vec<f32>], events: usize) -> Result<Vec<String>> {
    let mut words = vec![0.0; element_count(&[events, plio.port.wire])?];
    for (event, row) in words.chunks_mut(plio.port.wire).zip(rows) {
        event[..plio.port.count].copy_from_slice(&row[plio.row_offset..][..plio.port.count]);
    }
    Ok(words.into_iter().map(|word| format!("{word:e}").to_lowercase()).collect())
}

/// TLAST marks a beat that ends an event.
fn axi_beats(words: &[String], beat: usize, wire: usize) -> String {
    let mut text = format!("CMD,{}TLAST,TKEEP\n", "D,".repeat(beat));
    for (number, values) in words.chunks(beat).enumerate() {
        let values = values.iter().map(String::as_str).pad_using(beat, |_| "0").join(",");
        text += &format!("DATA,{values},{},-1\n", u8::from(((number + 1) * beat).is_multiple_of(wire)));
    }
    text
}
