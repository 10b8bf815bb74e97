//! What a project says and holds of its placement.

use std::fs;

use gaia_dialects::onnx::{Part, Place, PlacedNode, Port};
use itertools::Itertools;
use serde_json::{Value, json};

use super::Placement;
use crate::project::{Draft, Files, LAYER_CONFIG};
use crate::report::text::table;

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
    pub fn json(&self) -> Value {
        let port = |port: &Port| json!({ "name": port.name, "dtype": port.data_type, "shape": port.shape });
        let ports = |ports: &[Port]| ports.iter().map(port).collect_vec();
        let node = |node: &PlacedNode| json!({ "name": node.name, "op_type": node.op_type, "place": name(node.place), "reason": node.reason });
        let mut placement = json!({
            "format": FORMAT,
            "inputs": ports(&self.partition.inputs),
            "outputs": ports(&self.partition.outputs),
            "before": null,
            "array": null,
            "after": null,
            "nodes": self.partition.nodes.iter().map(node).collect_vec(),
        });
        for (name, part) in self.parts() {
            let file = self.is_split().then(|| path(name));
            placement[name] = json!({ "file": file, "inputs": ports(&part.inputs), "outputs": ports(&part.outputs) });
        }
        placement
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
        draft.manifest["placement"] = self.json();
        self.add_files(&mut draft.files);
        if let Some(config) = draft.manifest.pointer_mut("/schedule/layer_config")
            && !self.config.placement.is_empty()
        {
            config["placement"] = json!(self.config.placement);
            draft.files.insert(LAYER_CONFIG.to_owned(), format!("{config:#}\n"));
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
