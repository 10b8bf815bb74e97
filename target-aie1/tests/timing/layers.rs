//! The layers of rehohoho/onnx2versal, whose figures are the cycles inside a kernel.
//!
//! Of the integer figures, every third in the order of this file is held out.

use serde_json::{Value, json};

use super::published::{Grade, Row, time};

/// The return, which a count inside the function leaves out.
const RETURN: f64 = 6.0;

fn row(grade: Grade, label: String, published: u32, file: &str, parameters: Value) -> Row {
    let predicted = time(file, parameters).kernels[0].function as f64 - RETURN;
    Row { grade, label, published: published.into(), predicted }
}

fn dense(grade: Grade, name: &str, relu: bool, [m, k, n, cycles]: [u32; 4]) -> Row {
    let parameters = json!({
        "m": m, "k": k, "n": n, "relu": relu, "two": n > 8, "inputs": m * k, "outputs": m * n, "weights": k * n,
        "blocks": n.div_ceil(16), "trips": k / 8, "chunk": 8 * n,
    });
    let label = format!("{name} {m} x {k} x {n}{}", if relu { ", ReLU" } else { "" });
    row(grade, label, cycles, "m18-dense", parameters)
}

/// The op for an innermost integer loop. Short ones must have been unrolled: a block of 8 trips of M19 takes 12
/// cycles more than its loads, which is less than a loop needs to fill and drain.
fn innermost(trips: u32) -> &'static str {
    if trips <= 8 { "timing.unrolled" } else { "timing.unhinted" }
}

fn dense_int8([m, k, n, cycles]: [u32; 4]) -> Row {
    let parameters = json!({
        "m": m, "n": n, "inputs": m * k / 4, "outputs": m * n / 4, "weights": k * n / 4, "in_row": k / 4,
        "out_row": n / 4, "blocks": n / 16, "trips": k / 16, "trip_loop": innermost(k / 16),
        "chunk": 4 * n, "half_chunk": 2 * n,
        "row_offsets": Vec::from_iter((0..8).map(|row| row * n / 4)),
    });
    row(Grade::Integer, format!("M19 int8 dense {m} x {k} x {n}"), cycles, "m19-dense-int8", parameters)
}

/// The width includes the padding.
fn convolution_int8([height, width, out_height, channels, filters, cycles]: [u32; 6]) -> Row {
    let words = width / 4;
    let parameters = json!({
        "channels": channels, "filters": filters, "row_pairs": out_height / 2, "blocks": width / 16, "row": words,
        "two_rows": 2 * words, "plane": height * words, "out_plane": out_height * words,
        "inputs": channels * height * words + 8, "outputs": filters * out_height * words,
        "channel_loop": innermost(channels), "block_loop": if channels == 1 { innermost(width / 16) } else { "timing.unhinted" },
        "filter": 20 * channels, "weights": 20 * channels * filters,
    });
    let label = format!("M20 int8 convolution {height} x {width}, {channels} to {filters}");
    row(Grade::Integer, label, cycles, "m20-convolution-int8", parameters)
}

fn scale_int8([width, cycles]: [u32; 2]) -> Row {
    let words = 14 * width / 4;
    let parameters = json!({"width": width, "row": width / 4, "blocks": width / 16, "inputs": words, "outputs": words});
    row(Grade::Integer, format!("M22 int8 scale 14 x {width}"), cycles, "m22-scale-int8", parameters)
}

fn integers() -> Vec<Row> {
    let jet_tagger = [[1, 16, 64, 170], [1, 64, 32, 197], [1, 32, 32, 133], [1, 32, 16, 73]];
    let lenet = [[1, 256, 128, 2177], [1, 128, 96, 877], [1, 96, 16, 149]];
    let autoencoder = [[14, 640, 16, 9366], [14, 128, 128, 15722], [14, 128, 16, 2196], [14, 16, 128, 4118]];
    let mut rows = Vec::from_iter(jet_tagger.into_iter().chain(lenet).chain(autoencoder).map(dense_int8));
    rows.extend([[28, 32, 24, 1, 6, 3237], [12, 16, 8, 6, 16, 4885], [30, 32, 26, 1, 6, 3513]].map(convolution_int8));
    let sizes = json!({"inputs": 1152, "outputs": 288});
    rows.push(row(Grade::Integer, "M21 int8 pool 6 x 24 x 32".into(), 324, "m21-pool-int8", sizes));
    rows.extend([[128, 1252], [16, 199]].map(scale_int8));
    rows.iter_mut().skip(1).step_by(3).for_each(|row| row.grade = Grade::IntegerHeldOut);
    rows
}

pub fn rows() -> Vec<Row> {
    let m18 = [(true, [1, 16, 64, 412]), (true, [1, 64, 32, 518]), (true, [1, 32, 32, 306]), (false, [1, 32, 8, 116])];
    let with_relu = [[1, 256, 16, 903], [1, 120, 32, 888]].map(|figures| (true, figures));
    let without = [[14, 128, 8, 5412], [14, 8, 128, 4704], [14, 128, 32, 7770]].map(|figures| (false, figures));
    let m18 = m18.into_iter().map(|(relu, figures)| dense(Grade::A, "M18 dense", relu, figures));
    let others =
        with_relu.into_iter().chain(without).map(|(relu, figures)| dense(Grade::B, "dense as M18", relu, figures));
    m18.chain(others).chain(integers()).collect()
}
