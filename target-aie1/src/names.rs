//! The names in a project, and how users' text and numbers are written into it.

use gaia_dialects::ir::{Elem, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aie1::{Array, End, Graph, Kernel, Role};

pub const HEADER: &str = "graph/model_graph.hpp";
pub const ENTRY_POINT: &str = "graph/model_graph.cpp";

const IDENTIFIER_LETTERS: usize = 40;
const LAYER_LETTERS: usize = 24;
const COMMENT_LETTERS: usize = 100;

/// The words of a text, each after an underscore, up to so many letters.
fn words(text: &str, letters: usize) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let label: String = words.flat_map(|word| std::iter::once('_').chain(word.chars())).take(letters).collect();
    label.trim_end_matches('_').into()
}

/// The name of a kernel's function and files. Its index makes it unique, and never a keyword.
pub fn kernel(graph: &Graph, index: usize) -> String {
    let label = words(graph.kernels[index].name, IDENTIFIER_LETTERS);
    format!("{}k{index}{}", graph.interface.prefix(), if label.is_empty() { "_kernel" } else { &label })
}

/// A lower-case identifier for something of an op's layer.
pub fn stem(op: &Op, role: &str) -> String {
    let layer = op.location.names.first().map(|name| words(name, LAYER_LETTERS)).unwrap_or_default();
    let text = (layer + &words(role, IDENTIFIER_LETTERS)).to_ascii_lowercase();
    let plain = text.strip_prefix('_').filter(|rest| rest.starts_with(|letter: char| letter.is_ascii_alphabetic()));
    plain.map_or_else(|| format!("layer{text}"), str::to_owned)
}

/// The identifiers of one kernel.
#[derive(Default)]
pub struct Scope {
    taken: FxHashSet<String>,
    counts: FxHashMap<String, usize>,
}

impl Scope {
    /// The stem with the next number, which no keyword has.
    pub fn numbered(&mut self, stem: &str) -> String {
        let count = self.counts.entry(stem.to_owned()).or_default();
        loop {
            *count += 1;
            let name = format!("{stem}_{count}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// The name of an array. Its ending says what it is, and keeps it from being a keyword.
    fn array(&mut self, op: &Op, role: Role) -> String {
        let stem = stem(op, op.attrs.get("name").unwrap_or(if role == Role::Table { "constant" } else { "scratch" }));
        let kind = if role == Role::Table { "table" } else { "buffer" };
        let name = format!("{stem}_{kind}");
        if self.taken.insert(name.clone()) { name } else { format!("{}_{kind}", self.numbered(&stem)) }
    }
}

/// A kernel's tables and buffers, each with the name of its pointer.
pub fn arrays<'k, 'm>(kernel: &'k Kernel<'m>) -> Vec<(String, &'k Array<'m>)> {
    let mut scope = Scope::default();
    kernel.arrays.iter().filter_map(|array| Some((scope.array(array.op?, array.role), array))).collect()
}

/// The global array behind a pointer of a kernel.
pub fn global(graph: &Graph, pointer: &str, kernel: usize) -> String {
    format!("{pointer}_of_{}k{kernel}", graph.interface.prefix())
}

/// The name of a PLIO, or a kernel's member of the graph class.
pub fn node(graph: &Graph, end: End) -> String {
    match end {
        End::Input(index) => format!("{}Input{index}", graph.interface.name),
        End::Output(index) => format!("{}Output{index}", graph.interface.name),
        End::Kernel { kernel, .. } => format!("layer_{kernel}"),
    }
}

/// The name of a port's number type in manifests and in the emulation's port list.
pub fn dtype(elem: Elem) -> &'static str {
    match elem {
        Elem::F32 => "float32",
        Elem::I8 => "int8",
        Elem::U8 => "uint8",
        Elem::I16 => "int16",
        _ => "int32",
    }
}

/// A file of test vectors. PLIOs are numbered only when there are several.
pub fn vector_file(stem: &str, index: usize, plios: usize, ending: &str) -> String {
    let number = if plios > 1 { format!("_{index}") } else { String::new() };
    format!("testVectors/{stem}{number}{ending}")
}

/// Text that means nothing in a C++ comment or a Markdown code span, on one line of bounded length.
pub fn inert(text: &str) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || " _-+./:,=()[]".contains(letter);
    let kept: String =
        text.chars().take(COMMENT_LETTERS).map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    if text.chars().nth(COMMENT_LETTERS).is_some() { kept + "..." } else { kept }
}

pub fn element_type(elem: Elem) -> &'static str {
    match elem {
        Elem::F32 => "float",
        Elem::I48 => "acc48",
        Elem::I64 => "acc80",
        _ => dtype(elem),
    }
}
