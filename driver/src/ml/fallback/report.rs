//! What a project says and holds of its placement.

use std::fs;

use gaia_dialects::onnx::{Part, Place, PlacedNode, Port};
use itertools::Itertools;

use super::Placement;
use crate::project::{Draft, Files};
use crate::report::text::table;
use gaia_target_aie1::manifest::{self, ModelPart, NodePlace, PartPort};

const FORMAT: u32 = 1;
pub(super) const RUNNER: &str = "host/run.py";

impl Placement {
    fn parts(&self) -> impl Iterator<Item = (&'static str, &Part)> {
        let partition = &self.partition;
        let parts = [
            ("before", partition.before.as_ref()),
            ("array", Some(&partition.array)),
            ("after", partition.after.as_ref()),
        ];
        parts.into_iter().filter_map(|(name, part)| Some((name, part?)))
    }

    /// The manifest's `placement`.
    pub fn entry(&self) -> manifest::Placement {
        let port = |port: &Port| PartPort { name: port.name.clone(), dtype: port.data_type, shape: port.shape.clone() };
        let (ports, partition) = (|ports: &[Port]| ports.iter().map(port).collect(), &self.partition);
        let part = |name, part: &Part| ModelPart {
            file: self.is_split().then(|| path(name)),
            inputs: ports(&part.inputs),
            outputs: ports(&part.outputs),
        };
        let node = |node: &PlacedNode| NodePlace {
            name: node.name.clone(),
            op_type: node.op_type.clone(),
            place: name(node.place),
            reason: node.reason.clone(),
        };
        manifest::Placement {
            format: FORMAT,
            inputs: ports(&partition.inputs),
            outputs: ports(&partition.outputs),
            before: partition.before.as_ref().map(|before| part("before", before)),
            array: part("array", &partition.array),
            after: partition.after.as_ref().map(|after| part("after", after)),
            nodes: partition.nodes.iter().map(node).collect(),
        }
    }

    /// A line for each node.
    pub fn summary(&self) -> String {
        let row = |node: &PlacedNode| {
            let [label, op_type] = [&node.name, &node.op_type].map(|text| text.escape_debug().to_string());
            [name(node.place).to_owned(), label, op_type, node.reason.clone()]
        };
        let [before, array, after] = [Place::Before, Place::Array, Place::After].map(|place| self.count(place));
        let rows = table(&self.partition.nodes.iter().map(row).collect_vec());
        format!("Placement: {before} before the array, {array} on it, {after} after it\n{rows}")
    }

    pub fn add_to(&self, draft: &mut Draft) {
        draft.manifest.placement = Some(self.entry());
        self.add_files(&mut draft.files);
        if let Some(schedule) = &mut draft.manifest.schedule {
            schedule.layer_config.placement.clone_from(&self.config.placement);
        }
    }

    pub(super) fn add_files(&self, files: &mut Files) {
        for (name, part) in self.parts().filter(|_| self.is_split()) {
            let bytes = part.bytes.clone();
            files.add_writer(vec![path(name)], move |root| fs::write(root.join(path(name)), &bytes));
            files.insert(RUNNER.to_owned(), include_str!("../../../python/gaia_ml/project.py").to_owned());
        }
    }
}

fn path(part: &str) -> String {
    format!("host/{part}.onnx")
}

fn name(place: Place) -> &'static str {
    match place {
        Place::Before => "before",
        Place::Array => "array",
        Place::After => "after",
        Place::Constant => "constant",
        Place::Unused => "unused",
    }
}
