//! Time and memory from ONNX bytes through saturation, for chains of dense layers.
//!
//! `cargo bench -p gaia-passes --bench dense_chain`

use std::path::Path;
use std::time::Instant;

use gaia_dialects::Result;
use gaia_dialects::onnx::{ImportOptions, Model};
use gaia_passes::{Context, PassManager};
use prost::encoding::{bytes, int64};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const WIDTH: i64 = 64;

/// A protobuf message. The field numbers are those of `dialects/src/onnx/onnx.proto`.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn int(mut self, field: u32, value: i64) -> Self {
        int64::encode(field, &value, &mut self.0);
        self
    }

    fn bytes(mut self, field: u32, value: impl Into<Vec<u8>>) -> Self {
        bytes::encode(field, &value.into(), &mut self.0);
        self
    }
}

fn port(name: &str) -> Vec<u8> {
    let shape =
        [1, WIDTH].iter().fold(Message::default(), |shape, &dim| shape.bytes(1, Message::default().int(1, dim).0));
    let tensor = Message::default().int(1, 1).bytes(2, shape.0);
    Message::default().bytes(1, name).bytes(2, Message::default().bytes(1, tensor.0).0).0
}

fn initializer(name: &str, dims: &[i64], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let data: Vec<u8> = (0..dims.iter().product()).flat_map(|_| rng.random_range(-0.2f32..0.2).to_le_bytes()).collect();
    dims.iter().fold(Message::default(), |tensor, &dim| tensor.int(1, dim)).int(2, 1).bytes(8, name).bytes(9, data).0
}

fn node(op_type: &str, inputs: &[&str], output: &str) -> Vec<u8> {
    let node = inputs.iter().fold(Message::default(), |node, input| node.bytes(1, *input));
    node.bytes(2, output).bytes(3, output).bytes(4, op_type).0
}

/// Each layer is MatMul, Add and Relu.
fn chain(layers: usize) -> Vec<u8> {
    let (mut graph, mut rng) = (Message::default().bytes(11, port("y0")), ChaCha8Rng::seed_from_u64(0));
    for layer in 1..=layers {
        let [w, b, product, sum, y] = ["w", "b", "product", "sum", "y"].map(|name| format!("{name}{layer}"));
        graph = graph
            .bytes(5, initializer(&w, &[WIDTH, WIDTH], &mut rng))
            .bytes(5, initializer(&b, &[WIDTH], &mut rng))
            .bytes(1, node("MatMul", &[&format!("y{}", layer - 1), &w], &product))
            .bytes(1, node("Add", &[&product, &b], &sum))
            .bytes(1, node("Relu", &[&sum], &y));
    }
    let graph = graph.bytes(12, port(&format!("y{layers}")));
    Message::default().bytes(7, graph.0).bytes(8, Message::default().int(2, 17).0).0
}

/// The most that this process has held so far, as Linux reports it.
fn peak_megabytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<usize>().ok()? / 1024)
}

fn main() -> Result<()> {
    let (dialects, passes) = (gaia_dialects::registry(), gaia_passes::registry());
    let mut manager = PassManager::new(&passes);
    manager.add_pipeline("convert-onnx-to-nn, simplify, canonicalize")?;
    println!("layers  seconds  peak MB");
    for layers in [100, 300, 1000] {
        let (file, mut best) = (chain(layers), f64::INFINITY);
        for _ in 0..5 {
            let (start, mut context) = (Instant::now(), Context::new(&dialects));
            let mut module = Model::read("chain", &file[..], Path::new("."))?.import(ImportOptions::default())?.module;
            manager.run(&mut module, &mut context, &mut [])?;
            best = best.min(start.elapsed().as_secs_f64());
            let computed = module.model()?.regions[0].body().iter().filter(|op| op.constant().is_none());
            assert!(computed.map(|op| &op.name).eq(std::iter::repeat_n("nn.dense", layers)));
            assert!(context.diagnostics.is_empty());
        }
        println!("{layers:6} {best:8.3} {:>8}", peak_megabytes().map_or("unknown".to_owned(), |peak| peak.to_string()));
    }
    Ok(())
}
