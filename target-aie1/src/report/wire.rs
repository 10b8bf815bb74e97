//! The manifest's `input_data` and `output_data`: how rows cross the PLIOs.

use gaia_dialects::host::{EVERYTHING, Host, RangeSource, Runs};
use itertools::Itertools;

use crate::aie1::{End, Graph, Plio};
use crate::device::DMA_FIFO_WORDS;
use crate::manifest::{ColumnRange, InputData, OutputData, Partition};
use crate::names;

/// A PLIO, and the scale of each column that it carries.
struct Scaled<'g> {
    plio: &'g Plio<'g>,
    scales: Vec<f64>,
}

impl<'g> Scaled<'g> {
    fn all(plios: &'g [Plio<'g>], columns: &Runs) -> Vec<Self> {
        let partition = |plio: &'g Plio<'g>| {
            let scale = plio.port.format.map_or(1.0, |format| f64::from(format.scale));
            let units = columns.units().skip(plio.row_offset).take(plio.port.count);
            Self { plio, scales: units.map(|unit| scale * f64::from(unit)).collect() }
        };
        plios.iter().map(partition).collect()
    }

    fn dtype(&self) -> &'static str {
        names::dtype(self.plio.port.elem())
    }

    /// That of all its columns, if they agree.
    fn scale(&self) -> Option<f64> {
        self.scales.iter().copied().all_equal_value().ok()
    }

    fn zero_point(&self) -> i64 {
        self.plio.port.format.map_or(0, |format| format.zero_point)
    }

    /// Only a format that is plain binary fixed point has any.
    fn fractional_bits(&self) -> Option<i32> {
        let bits = -self.scale()?.log2().round() as i32;
        (self.zero_point() == 0 && self.scale() == Some(2f64.powi(-bits))).then_some(bits)
    }

    fn entry(&self, graph: &Graph, end: End) -> Partition {
        let Self { plio, scales } = self;
        let tlast = match end {
            End::Input(_) => graph.platform.beat_words() == 1 && !plio.port.wire.is_multiple_of(2),
            _ => graph.nets[plio.net].readers.iter().any(|it| it.end == end && it.fifo_depth < DMA_FIFO_WORDS),
        };
        Partition {
            plio: names::node(graph, end),
            column: plio.column,
            tensor: plio.tensor,
            offset: plio.port.offset,
            row_offset: plio.row_offset,
            group: plio.port.turn.group,
            groups: plio.port.turn.groups,
            logical_width: plio.port.count,
            physical_width: plio.port.wire_samples(),
            tlast,
            dtype: self.dtype(),
            scale: self.scale(),
            zero_point: self.zero_point(),
            fractional_bits: self.fractional_bits(),
            scales: self.scale().is_none().then(|| scales.clone()),
        }
    }
}

/// What all the ports agree on, if they do.
fn common<'g, T: PartialEq>(partitions: &[Scaled<'g>], fact: fn(&Scaled<'g>) -> T) -> Option<T> {
    partitions.iter().map(fact).all_equal_value().ok()
}

fn listed(graph: &Graph, partitions: &[Scaled], end: fn(usize) -> End) -> Vec<Partition> {
    partitions.iter().enumerate().map(|(index, partition)| partition.entry(graph, end(index))).collect()
}

fn files(stem: &str, plios: &[Plio], ending: &str) -> Vec<String> {
    (0..plios.len()).map(|index| names::vector_file(stem, index, plios.len(), ending)).collect()
}

pub fn input_data(graph: &Graph, host: &Host) -> InputData {
    let partitions = Scaled::all(&graph.inputs, &host.inputs);
    let bounds = |range: [f32; 2]| range.map(|bound| Some(bound).filter(|bound| bound.is_finite()));
    let ranges =
        host.inputs.runs().filter(|run| run.2.range != EVERYTHING).map(|(offset, count, column)| ColumnRange {
            row_offset: offset,
            count,
            range: bounds(column.range),
            covered: bounds(column.covered),
            accepted: bounds(column.accepted),
        });
    InputData {
        input_width: graph.input_width,
        dtype: common(&partitions, Scaled::dtype),
        files: files("input", &graph.inputs, "_axi.csv"),
        golden_output: files("golden_output", &graph.outputs, ".csv").first().cloned(),
        event_count: None,
        partitions: listed(graph, &partitions, End::Input),
        range_source: host.source.map(RangeSource::name),
        ranges: Vec::from_iter(ranges),
    }
}

pub fn output_data(graph: &Graph, host: &Host) -> OutputData {
    let (paths, partitions) = (files("output", &graph.outputs, ".csv"), Scaled::all(&graph.outputs, &host.outputs));
    OutputData {
        dtype: common(&partitions, Scaled::dtype),
        files: Vec::from_iter(paths.iter().filter_map(|path| path.rsplit('/').next()).map(str::to_owned)),
        paths,
        golden_files: files("golden_output", &graph.outputs, ".csv"),
        fractional_bits: common(&partitions, Scaled::fractional_bits).flatten(),
        dequantization_scale: common(&partitions, Scaled::scale).flatten(),
        zero_point: common(&partitions, Scaled::zero_point),
        partitions: listed(graph, &partitions, End::Output),
    }
}
