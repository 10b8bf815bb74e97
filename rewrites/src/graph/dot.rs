//! The e-graph as Graphviz.

use egg::Id;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Graph, Kind, Node};

/// Longer labels are cut: an attribute may hold a whole tensor.
const MAX_LABEL: usize = 80;

fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(MAX_LABEL).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("\"{}\"", shown.replace('\\', "\\\\").replace('"', "\\\""))
}

impl Graph {
    fn label(&self, node: &Node) -> String {
        match &self.head(node).kind {
            Kind::Argument(index) => format!("argument {index}"),
            Kind::Constant(_) => "constant".to_owned(),
            Kind::Op(operation) if operation.attrs.is_empty() => operation.def.name.clone(),
            Kind::Op(operation) => format!("{} {}", operation.def.name, operation.attrs),
            Kind::Result(index) => format!("result {index}"),
            Kind::Kept(_) => "root".to_owned(),
        }
    }

    /// A box for each class, with the chosen nodes filled.
    pub fn dot(&self, title: &str, chosen: &[(Id, Node)]) -> String {
        let chosen: FxHashMap<_, _> = chosen.iter().map(|(class, node)| (*class, node)).collect();
        let mut lines = vec![format!("digraph {} {{", quoted(title)), "  compound=true".to_owned()];
        let mut edges = Vec::new();
        for class in self.egraph.classes().sorted_by_key(|class| class.id) {
            let (id, types) = (class.id, self.types(class.id).iter().join(", "));
            lines.push(format!("  subgraph cluster_{id} {{\n    style=dotted label={}", quoted(&types)));
            for (index, node) in class.nodes.iter().enumerate() {
                let style = if chosen.get(&id) == Some(&node) { " style=filled" } else { "" };
                lines.push(format!("    n{id}_{index} [label={}{style}]", quoted(&self.label(node))));
                for (position, &child) in node.children.iter().enumerate() {
                    let clip = if child == id { String::new() } else { format!(" lhead=cluster_{child}") };
                    edges.push(format!("  n{id}_{index} -> n{child}_0 [label={position}{clip}]"));
                }
            }
            lines.push("  }".to_owned());
        }
        lines.into_iter().chain(edges).chain(["}\n".to_owned()]).join("\n")
    }
}
