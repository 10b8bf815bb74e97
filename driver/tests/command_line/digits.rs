//! Integers and doubles that float32 cannot hold are computed rightly or refused.

use std::fs;

use super::Shell;

const DOUBLES: &str = "$DATA/cases/doubles.onnx --data-file rows.csv";
const ORDINARY: [&str; 10] =
    ["0.1", "20.3", "86400.25", "91.3", "1.5", "1700000025.1", "30000.3", "40000.4", "45123.456", "0.3"];

fn write_doubles(shell: &Shell, column: usize, value: &str) {
    let mut row = ORDINARY;
    row[column] = value;
    fs::write(shell.path("rows.csv"), row.join(",")).unwrap();
}

#[test]
fn ordinary_doubles_are_read() {
    let shell = Shell::new();
    write_doubles(&shell, 0, "0.1");
    let found = shell.ok(&format!("gaia_ml run {DOUBLES}"));
    let expected = [20.2, 0.25, 0.1124, 5e7, 1699998976.0, 50000.5, -0.2876667];
    assert_eq!(found.split(',').count(), expected.len());
    for (cell, expected) in found.trim().split(',').zip(expected) {
        assert!((cell.parse::<f64>().unwrap() / expected - 1.0).abs() < 1e-4, "{cell} is not {expected}");
    }
}

#[test]
fn a_double_whose_lost_digits_would_show_is_named() {
    let shell = Shell::new();
    for (column, value, reason) in [
        (0, "1700000025", "1700000025 is outside -16777216.0 to 16777216.0"),
        (1, "1000.001", "1000.001 would become 1000.0009765625 in float32"),
        (2, "86400.001", "86400.001 would become 86400.0 in float32"),
        (3, "1e-60", "1e-60 would become 0.0 in float32"),
        (4, "1.00000001", "1.00000001 would become 1.0 in float32"),
        (5, "1e39", "1e39 is too large for float32"),
        (6, "1e25", "1e25 is outside"),
        (9, "45123.456", "45123.456 would become"),
    ] {
        write_doubles(&shell, column, value);
        shell.refuses(&format!("gaia_ml run {DOUBLES}"), &format!("rows.csv, line 1, column {}: {reason}", column + 1));
    }
}

#[test]
fn the_limits_hold_wherever_a_file_is_read() {
    let shell = Shell::new();
    write_doubles(&shell, 2, "86400.001");
    for command in [
        format!("gaia_ml run {DOUBLES} --stage aie1"),
        format!("gaia_ml compile {DOUBLES} -o out"),
        "gaia_ml compile $DATA/cases/doubles.onnx -o out --quantize int16 --calibration-data rows.csv".to_owned(),
        "gaia-translate --import-onnx $DATA/cases/doubles.onnx | gaia-opt --gaia-aie1-pipeline=search-effort=0.02 \
         | gaia-translate --emit-adf -o out --data-file rows.csv"
            .to_owned(),
    ] {
        shell.refuses(&command, "86400.001 would become 86400.0");
    }
}

#[test]
fn integers_keep_their_units() {
    let shell = Shell::new();
    let run = |row: &str| format!("echo {row} > rows.csv; gaia_ml run $DATA/cases/integers.onnx --data-file rows.csv");
    assert_eq!(shell.ok(&run("4096,4095,16773119,-16777216,1700000025")), "1.0,-16777216.0,1700000000.0\n");
    shell.refuses(&run("4097,4097,16777216,0,0"), "column 1: 4097 is outside -4096.0 to 4096.0");
    shell.refuses(&run("0,0,0,16777217,0"), "column 4: 16777217 is outside");
    shell.refuses(&run("0,0,0.5,0,0"), "column 3: 0.5 is not a whole number");
    shell.refuses(&run("0,0,0,0,nan"), "column 5: nan is not a whole number");
    let pixels = "echo 0,256,0,0,1,1,1,1 > rows.csv; gaia_ml run $DATA/cases/pixels.onnx --data-file rows.csv";
    shell.refuses(pixels, "column 2: 256 is outside 0.0 to 255.0");
    // Random events are whole numbers too.
    let sent =
        shell.ok("gaia_ml compile $DATA/cases/integers.onnx -o out --verify > log; cat out/testVectors/input_0.txt");
    assert!(sent.split_whitespace().all(|cell| cell.parse::<f64>().unwrap().fract() == 0.0), "{sent}");
}

#[test]
fn a_constant_whose_lost_digits_would_show_is_named() {
    let shell = Shell::new();
    shell.refuses(
        "gaia-translate --import-onnx $DATA/cases/epoch.onnx",
        "'since': the constant 1700000030 would become 1700000000",
    );
    shell.refuses("gaia-translate --import-onnx $DATA/cases/vanishing_guard.onnx", "1e-300 is too small for float32");
}
