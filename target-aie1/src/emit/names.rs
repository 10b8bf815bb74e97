//! The names in a project, and how users' text and numbers are written into it.

use gaia_dialects::ir::Elem;
use itertools::Itertools;

use crate::aie1::{Array, End, Kernel, Role};

const IDENTIFIER_LETTERS: usize = 40;
const COMMENT_LETTERS: usize = 100;

/// The name of a kernel's function and files. Its index makes it unique, and never a keyword.
pub fn kernel(index: usize, kernel: &Kernel) -> String {
    let words = kernel.name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let label: String =
        words.flat_map(|word| std::iter::once('_').chain(word.chars())).take(IDENTIFIER_LETTERS).collect();
    format!("k{index}{}", label.trim_end_matches('_'))
}

/// A kernel's tables and buffers, each with the name of its global array.
pub fn arrays<'k, 'm>(index: usize, kernel: &'k Kernel<'m>) -> Vec<(String, &'k Array<'m>)> {
    let globals = kernel.arrays.iter().filter(|array| array.op.is_some()).enumerate();
    let kind = |array: &Array| if array.role == Role::Table { "table" } else { "buffer" };
    globals.map(|(number, array)| (format!("{}{number}_of_k{index}", kind(array)), array)).collect_vec()
}

/// The name of a PLIO, or a kernel's member of the graph class.
pub fn node(end: End) -> String {
    match end {
        End::Input(index) => format!("modelInput{index}"),
        End::Output(index) => format!("modelOutput{index}"),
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
