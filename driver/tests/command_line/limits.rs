//! Input beyond the limits of docs/limits.md is refused, in a process that has little memory.

use std::fs;

use super::Shell;

const IMPORT: &str = "gaia-translate --import-onnx";

#[track_caller]
fn refused(shell: &Shell, command: &str, reasons: &[&str]) {
    let stderr = shell.exits(2, &format!("ulimit -d 200000; {command}")).stderr;
    assert!(reasons.iter().all(|reason| stderr.contains(reason)), "{command}: {stderr}");
}

/// A protobuf field that has a length.
fn field(number: u8, payload: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], payload.len());
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&bytes[..], &[length as u8], payload].concat()
}

#[test]
fn large_files_are_not_read() {
    let shell = Shell::new();
    shell.ok("truncate -s 2G large");
    refused(&shell, &format!("{IMPORT} large"), &["2 GiB or larger"]);
    refused(&shell, "gaia-opt large", &["1 GiB or larger"]);
    refused(&shell, "gaia_ml inspect $DATA/tiny_mlp.onnx --rules large", &["too large for a rule file"]);
}

#[test]
fn crowded_or_deep_models_are_not_decoded() {
    let shell = Shell::new();
    let nested = (0..33).fold(Vec::new(), |graph, _| field(1, &field(5, &field(6, &graph))));
    for (graph, reason) in [
        (field(1, &[]).repeat(1 << 22), "more than 262144 nodes"),
        (field(5, &[]).repeat(1 << 22), "more than 2097152 records"),
        (field(5, &field(7, &vec![1; 1 << 25])), "more than 33554432 names and numbers"),
        (nested, "nest more than 32 deep"),
    ] {
        fs::write(shell.path("model.onnx"), field(7, &graph)).unwrap();
        refused(&shell, &format!("{IMPORT} model.onnx"), &[reason]);
    }
}

#[test]
fn small_models_cannot_ask_for_much() {
    let shell = Shell::new();
    let nodes = ["ConstantOfShape", "Range", "Expand", "Tile", "Pad", "Resize", "OneHot", "ConvTranspose", "Add"];
    refused(
        &shell,
        &format!("{IMPORT} $DATA/cases/bombs.onnx"),
        &nodes.map(|op| format!("': {op}: ")).each_ref().map(String::as_str),
    );
    refused(&shell, &format!("{IMPORT} $DATA/cases/recursive_branch.onnx"), &["nest more than 32 deep"]);
    refused(&shell, &format!("{IMPORT} $DATA/cases/doubling_calls.onnx"), &["local functions expand to more than"]);
    refused(&shell, "gaia_ml compile $DATA/cases/vast_event.onnx -o project", &["more than 16777216 elements"]);
}

#[test]
fn external_data_stays_in_the_folder_of_the_model() {
    let shell = Shell::new();
    shell.ok("mkdir model && cp $DATA/cases/weights.bin . && ln -s .. model/up");
    let entry = |location: &str| field(13, &[field(1, b"location"), field(2, location.as_bytes())].concat());
    for location in ["../weights.bin", "up/weights.bin", shell.path("weights.bin").to_str().unwrap()] {
        // One float named w, kept outside the file.
        let tensor = [&[2 << 3, 1, 14 << 3, 1][..], &field(8, b"w"), &entry(location)].concat();
        let node = [field(1, b"w"), field(2, b"y"), field(4, b"Neg")].concat();
        let model = [field(7, &[field(1, &node), field(5, &tensor)].concat()), field(8, &[2 << 3, 17])].concat();
        fs::write(shell.path("model/model.onnx"), model).unwrap();
        refused(&shell, &format!("{IMPORT} model/model.onnx"), &["lies outside the model's folder"]);
    }
}

#[test]
fn ir_and_rules_cannot_nest_or_multiply_without_bound() {
    let shell = Shell::new();
    let many: String = (0..4097).map(|index| format!("exact rule r{index}: x * 1 => x\n")).collect();
    let (ir, rules) = ("gaia-opt input", "gaia_ml inspect $DATA/tiny_mlp.onnx --rules input");
    for (command, text, reason) in [
        (ir, "module {".to_owned() + &"\"a.b\"() ({".repeat(9999), "nested more than 64 deep"),
        (ir, "#a = dense<0.0> : tensor<8192x8192xf32>".to_owned(), "too large together"),
        (rules, "exact rule deep: ".to_owned() + &"(".repeat(9999), "nested more than 64 deep"),
        (rules, "exact rule long: x".to_owned() + &" + x".repeat(9999), "at most 400 terms"),
        (rules, "exact rule ".to_owned() + &"n".repeat(1025), "at most 1024 bytes"),
        (rules, many, "at most 4096 rules"),
    ] {
        fs::write(shell.path("input"), text).unwrap();
        refused(&shell, command, &[reason]);
    }
}
