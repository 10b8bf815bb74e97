//! Small graphs, written as text.

use gaia_dialects::ir::{Module, parse};
use itertools::Itertools;

pub const STREAM: &str = "!kernel.stream<f32>";
pub const LINK: &str = "!kernel.link<f32>";

pub fn parsed(text: &str) -> Module {
    parse("test.mlir", text).unwrap()
}

/// A program that adds a constant vector to each 8 words.
pub fn adder(name: &str, from: (&str, &str), to: (&str, &str), vectors: usize, constant: &str) -> String {
    let ((input, reads), (output, writes)) = (from, to);
    format!(
        r#"{output} = "kernel.program"({input}) ({{
        ^bb0(%in: {reads}, %out: {writes}):
          %k = "kernel.constant"() {{value = dense<{constant}> : tensor<8xf32>}} : () -> vector<8xf32>
          "kernel.for"() ({{
          ^bb0(%i: index):
            %v = "kernel.get"(%in) {{lanes = 8}} : ({reads}) -> vector<8xf32>
            %sum = "kernel.add"(%v, %k) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
            "kernel.put"(%sum, %out) : (vector<8xf32>, {writes}) -> ()
            "kernel.yield"() : () -> ()
          }}) {{count = {vectors}}} : () -> ()
          "kernel.yield"() : () -> ()
        }}) {{name = "{name}"}} : ({reads}) -> {writes}
        "#
    )
}

/// Programs from `%first` to `%last`, between PLIOs of 8 words.
fn model(programs: &str) -> Module {
    parsed(&format!(
        r#"func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> attributes {{gaia.model = "m`\0A#error \\"}} {{
          %first = "kernel.input"(%x) {{offset = 0, count = 8, wire = 8}} : (tensor<8xf32>) -> {STREAM}
          {programs}
          %y = "kernel.output"(%last) {{shape = [8], ports = [{{offset = 0, count = 8, wire = 8}}]}}
            : ({STREAM}) -> tensor<8xf32>
          return %y : tensor<8xf32>
        }}"#
    ))
}

pub fn chain(names: &[&str], channel: &str, constant: &str) -> Module {
    mixed_chain(names, |_| channel, constant)
}

/// `channel` gives what leads into a kernel, by its number.
pub fn mixed_chain<'c>(names: &[&str], channel: impl Fn(usize) -> &'c str, constant: &str) -> Module {
    let end = |index: usize| match index {
        0 => ("%first".to_owned(), STREAM),
        _ if index == names.len() => ("%last".to_owned(), STREAM),
        _ => (format!("%s{index}"), channel(index)),
    };
    let program = |(index, name): (usize, &&str)| {
        let (from, to) = (end(index), end(index + 1));
        adder(name, (&from.0, from.1), (&to.0, to.1), 1, constant)
    };
    model(&names.iter().enumerate().map(program).join(""))
}

/// Copies of one chain of two kernels, side by side, each with its own PLIOs.
pub fn side_by_side(copies: usize, channel: &str) -> Module {
    let copy = |n: usize| {
        let [input, between, output] = ["in", "between", "out"].map(|name| format!("%{name}{n}"));
        format!(
            r#"{input} = "kernel.input"(%x) {{offset = 0, count = 8, wire = 8}} : (tensor<8xf32>) -> {STREAM}
            {} {}
            %y{n} = "kernel.output"({output}) {{shape = [8], ports = [{{offset = 0, count = 8, wire = 8}}]}}
              : ({STREAM}) -> tensor<8xf32>
            "#,
            adder("a", (&input, STREAM), (&between, channel), 1, "1.0"),
            adder("b", (&between, channel), (&output, STREAM), 1, "1.0"),
        )
    };
    let (body, types) = ((0..copies).map(copy).join(""), vec!["tensor<8xf32>"; copies].join(", "));
    let results = (0..copies).map(|n| format!("%y{n}")).join(", ");
    parsed(&format!("func.func @main(%x: tensor<8xf32>) -> ({types}) {{ {body} return {results} : {types} }}"))
}

/// A pipeline in which each kernel also adds the output of an earlier one, which `earlier` picks by its number.
pub fn with_skips(kernels: usize, mut earlier: impl FnMut(usize) -> usize) -> Module {
    let name = |index: usize| match index {
        0 => "%first".to_owned(),
        _ if index == kernels => "%last".to_owned(),
        _ => format!("%s{index}"),
    };
    let program = |index: usize| {
        let (output, previous, skipped) = (name(index + 1), name(index), name(earlier(index)));
        format!(
            r#"{output} = "kernel.program"({previous}, {skipped}) ({{
            ^bb0(%a: {STREAM}, %b: {STREAM}, %out: {STREAM}):
              %u = "kernel.get"(%a) {{lanes = 8}} : ({STREAM}) -> vector<8xf32>
              %v = "kernel.get"(%b) {{lanes = 8}} : ({STREAM}) -> vector<8xf32>
              %sum = "kernel.add"(%u, %v) : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
              "kernel.put"(%sum, %out) : (vector<8xf32>, {STREAM}) -> ()
              "kernel.yield"() : () -> ()
            }}) {{name = "k"}} : ({STREAM}, {STREAM}) -> {STREAM}
            "#
        )
    };
    model(&(0..kernels).map(program).join(""))
}
