//! Each published figure in cycles or bytes, beside what the model predicts for the kernel in testdata/measurements.

use gaia_target_aie1::timing::{Timing, analyse};
use handlebars::Handlebars;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Grade {
    /// The loop and the conditions are known.
    A,
    /// Some detail is inferred.
    B,
    /// The compiler's artefact, which the model does not try to follow.
    Aside,
    /// No constant or rule was set from it.
    HeldOut,
    /// A layer on 8-bit integers.
    Integer,
    IntegerHeldOut,
}

pub struct Row {
    pub grade: Grade,
    pub label: String,
    pub published: f64,
    pub predicted: f64,
}

/// From reset to the first call (M7), which a profile of `main` includes.
const START_UP: f64 = 52.0;

pub fn time(name: &str, parameters: Value) -> Timing {
    let path = format!("{}/../testdata/measurements/{name}.mlir.hbs", env!("CARGO_MANIFEST_DIR"));
    let mut templates = Handlebars::new();
    templates.register_escape_fn(handlebars::no_escape);
    let text = templates.render_template(&std::fs::read_to_string(path).unwrap(), &parameters).unwrap();
    analyse(&super::harness::module(&text)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[derive(Default)]
struct Rows(Vec<Row>);

impl Rows {
    fn add(&mut self, grade: Grade, label: impl Into<String>, published: f64, predicted: f64) {
        self.0.push(Row { grade, label: label.into(), published, predicted });
    }

    /// A row of a DSP library benchmark: the samples of a call, then nanoseconds and Msample/s as published.
    fn benchmark(&mut self, grade: Grade, label: &str, timing: &Timing, mhz: f64, [samples, ns, rate]: [u32; 3]) {
        self.add(grade, format!("{label}: interval"), f64::from(samples) * mhz / f64::from(rate), timing.interval);
        self.add(grade, format!("{label}: latency"), f64::from(ns) * mhz / 1e3, timing.loaded_latency().unwrap());
    }

    fn periods(&mut self, grade: Grade, label: &str, name: &str, published: &[(&str, u32)]) {
        let periods = time(name, json!({})).kernels.remove(0).loop_periods;
        assert_eq!(periods.len(), published.len());
        for (&(which, published), predicted) in published.iter().zip(periods) {
            self.add(grade, format!("{label} {which}: II"), published.into(), predicted as f64);
        }
    }

    fn filters(&mut self) {
        let kernel = time("m1-one-accumulator", json!({})).kernels.remove(0);
        self.add(Grade::A, "M1 8 x 12 float: function", 72.0, kernel.function as f64);
        self.add(Grade::A, "M1 8 x 12 float: main, 32 calls", 4579.0, START_UP + 32.0 * kernel.busy);
        let m2 = [(1, 186), (8, 250), (16, 458), (32, 874), (64, 1706), (128, 3370), (256, 6698)];
        for (grade, label, cases) in [(Grade::A, "M2", &m2[..]), (Grade::Aside, "M3", &[(256, 14379)])] {
            for &(trips, published) in cases {
                let timing = time(
                    "m2-two-accumulators",
                    json!({"trips": trips, "words": 8 * trips, "extracted": label == "M3"}),
                );
                self.add(
                    grade,
                    format!("{label} n = {trips}: main"),
                    published.into(),
                    START_UP + timing.kernels[0].busy,
                );
            }
        }
        self.add(Grade::A, "M4 FIR: interval", 512.0 * 1250.0 / 295.61, time("m4-fir", json!({})).interval);
    }

    fn copies(&mut self) {
        let copy = |from: &str, to: &str, words: u32, outputs: u32| {
            let ty = |kind| if kind == "window" { format!("memref<{words}xf32>") } else { "!aie1.stream<f32>".into() };
            let parameters = json!({
                "from": from, "to": to, "in_type": ty(from), "out_type": ty(to), "words": words, "trips": words / 8,
                "outputs": Vec::from_iter((0..outputs).map(|output| output * words)), "total": outputs * words,
            });
            time("m5-copy", parameters)
        };
        let m5 = [(1, [64, 236, 695]), (1, [128, 250, 907]), (1, [256, 352, 1053]), (1, [1024, 966, 1193])];
        let cloned = [(2, [64, 265, 615]), (3, [64, 282, 561]), (4, [64, 309, 500])];
        let unseen = [(2, [256, 365, 988]), (4, [512, 588, 1055])];
        for (grade, name, cases) in
            [(Grade::B, "M5 ", &m5[..]), (Grade::B, "M5 ", &cloned), (Grade::HeldOut, "", &unseen)]
        {
            for &(outputs, figures) in cases {
                let label = format!("{name}stream to {outputs} x {} words", figures[0]);
                self.benchmark(grade, &label, &copy("stream", "window", figures[0], outputs), 1250.0, figures);
            }
        }
        self.add(
            Grade::B,
            "M5: program bytes",
            1314.0,
            copy("stream", "window", 64, 1).kernels[0].footprint.code_bytes as f64,
        );
        for figures in [[64, 277, 1185], [512, 401, 2461], [1024, 632, 2479], [2048, 1093, 2488]] {
            let label = format!("M6 buffer copy, {} words", figures[0] / 2);
            self.benchmark(Grade::B, &label, &copy("window", "window", figures[0] / 2, 1), 1250.0, figures);
        }
        for figures in [[256, 405, 1053], [1024, 1020, 1194]] {
            let label = format!("buffer to stream, {} words", figures[0]);
            self.benchmark(Grade::HeldOut, &label, &copy("window", "stream", figures[0], 1), 1250.0, figures);
        }
        let [alone, through] = [false, true].map(|dma| time("m7-dma", json!({"through_dma": dma})).first_output);
        self.add(Grade::A, "M7 DMA of 512 words", 530.0, through - alone);
    }

    fn matrix_vector(&mut self) {
        let m8 = [(16, 32, [614, 566]), (32, 64, [2167, 1968]), (8, 512, [4189, 3778])];
        for (grade, name, cases) in
            [(Grade::A, "M8 ", &m8[..]), (Grade::HeldOut, "matrix-vector ", &[(512, 8, [4034, 3778])])]
        {
            for &(rows, columns, latencies) in cases {
                for (ty, ns) in ["float", "int32"].into_iter().zip(latencies) {
                    let parameters = json!({
                        "float": ty == "float", "rows": rows, "columns": columns, "words": rows * columns,
                        "row_trips": rows / 8, "column_trips": columns / 8, "chunk": 8 * rows,
                    });
                    let latency = time("m8-matrix-vector", parameters).loaded_latency().unwrap();
                    self.add(grade, format!("{name}{rows} x {columns} {ty}: latency"), f64::from(ns) * 1.25, latency);
                }
            }
        }
    }

    /// Each case is a type, the words of a frame, the frames, and the benchmark's figures.
    fn products(&mut self, grade: Grade, name: &str, file: &str, cases: &[(&str, u32, u32, [u32; 3])]) -> Vec<Timing> {
        let product = |&(ty, frame, frames, figures): &(&str, u32, u32, [u32; 3])| {
            let parameters = json!({"float": ty == "float", "frame": frame, "frames": frames, "trips": frame / 8, "words": frame * frames});
            let timing = time(file, parameters);
            self.benchmark(grade, &format!("{name} {ty}, {frames} x {frame} words"), &timing, 1000.0, figures);
            timing
        };
        cases.iter().map(product).collect()
    }

    fn element_wise(&mut self) {
        let m9 = [
            ("int32", 16, 16, [256, 71, 955]),
            ("cint16", 16, 4, [64, 75, 800]),
            ("int16", 32, 1, [64, 105, 1142]),
            ("float", 2048, 1, [2048, 77, 961]),
        ];
        let timings = self.products(Grade::A, "M9", "m9-product-streams", &m9);
        for (case, bytes) in [(0, 1372.0), (3, 13792.0)] {
            let predicted = timings[case].kernels[0].footprint.code_bytes as f64;
            self.add(Grade::A, format!("M9 {}: program bytes", m9[case].0), bytes, predicted);
        }
        let m10 = [("int16", 8, 1, [16, 523, 222]), ("cint16", 32, 1, [32, 293, 432])];
        self.products(Grade::A, "M10", "m10-product-buffers", &m10);
        let unseen = [("int16", 8, 8, [128, 248, 1523]), ("int16", 512, 1, [1024, 721, 2000])];
        self.products(Grade::HeldOut, "buffer product", "m10-product-buffers", &unseen);
    }

    fn loops(&mut self) {
        self.add(
            Grade::A,
            "M11 pipeline: 100 iterations",
            12665.0,
            time("m11-pipeline", json!({})).burst(100).unwrap(),
        );
        self.periods(Grade::A, "M12", "m12-multiply-add", &[("multiply-add", 3)]);
        let m13 = [("all in one", 41), ("loop 1", 5), ("loop 2", 4), ("loop 3", 2), ("loop 4", 2)];
        self.periods(Grade::B, "M13", "m13-bilinear", &m13);
        self.add(Grade::A, "M14 softmax: interval", 20.256 * 1250.0, time("m14-softmax", json!({})).interval);
        self.periods(Grade::B, "M15", "m15-differences", &[("wide", 15), ("no restrict", 44), ("restrict", 9)]);
        self.add(Grade::B, "M16 matrix product: interval", 4700.0, time("m16-matrix-product", json!({})).interval);
        self.periods(Grade::B, "M17", "m17-lane-sums", &[("lane sums", 23)]);
    }
}

pub fn rows() -> Vec<Row> {
    let mut rows = Rows::default();
    rows.filters();
    rows.copies();
    rows.matrix_vector();
    rows.element_wise();
    rows.loops();
    rows.0.extend(super::layers::rows());
    rows.0
}
