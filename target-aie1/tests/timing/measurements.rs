//! The model's error on published measurements, and the tables of src/timing/validation.md.

use std::sync::LazyLock;

use gaia_target_aie1::device::PROGRAM_BYTES;
use gaia_target_aie1::timing::MOST_CODE_BYTES;
use itertools::Itertools;

use super::published::{Grade, Row, rows};

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(rows);

/// In percent. Negative if the model is optimistic.
fn error(row: &Row) -> f64 {
    100.0 * (row.predicted / row.published - 1.0)
}

fn graded(grade: Grade) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.grade == grade)
}

fn median_error(grade: Grade) -> f64 {
    let errors: Vec<_> = graded(grade).map(|row| error(row).abs()).sorted_by(f64::total_cmp).collect();
    (errors[(errors.len() - 1) / 2] + errors[errors.len() / 2]) / 2.0
}

#[test]
fn grade_a_is_within_bounds() {
    assert!(median_error(Grade::A) <= 10.0, "the median error is {:.1}%", median_error(Grade::A));
    for row in graded(Grade::A) {
        assert!(error(row) >= -25.0, "{}: predicted {}, published {}", row.label, row.predicted, row.published);
    }
}

#[test]
fn each_figure_of_m18_is_close() {
    let m18 = ROWS.iter().filter(|row| row.label.starts_with("M18")).map(error).collect_vec();
    assert!(m18.len() == 4 && m18.iter().all(|error| error.abs() <= 15.0), "{m18:?}");
}

#[test]
fn integer_layers_are_within_bounds() {
    for grade in [Grade::Integer, Grade::IntegerHeldOut] {
        assert!(median_error(grade) <= 15.0, "the median error is {:.1}%", median_error(grade));
    }
}

#[test]
fn code_at_the_cap_fits_at_every_published_error() {
    for row in ROWS.iter().filter(|row| row.label.ends_with("program bytes")) {
        assert!(MOST_CODE_BYTES as f64 * row.published / row.predicted <= PROGRAM_BYTES as f64, "{}", row.label);
    }
}

fn tables() -> String {
    let mut lines = vec![
        "| Grade | Figures | Median error | Most optimistic | Most pessimistic |\n|---|---|---|---|---|".to_string(),
    ];
    let grades = [
        (Grade::A, "A"),
        (Grade::B, "B"),
        (Grade::HeldOut, "held out"),
        (Grade::Integer, "integer"),
        (Grade::IntegerHeldOut, "integer, held out"),
        (Grade::Aside, "aside"),
    ];
    for (grade, name) in &grades[..5] {
        let (least, most) = graded(*grade).map(error).minmax().into_option().unwrap();
        lines.push(format!(
            "| {name} | {} | {:.1}% | {least:+.0}% | {most:+.0}% |",
            graded(*grade).count(),
            median_error(*grade)
        ));
    }
    lines.push("\n| Figure | Grade | Published | Predicted | Error |\n|---|---|---|---|---|".to_string());
    for (grade, name) in grades {
        let line = |row: &Row| {
            format!("| {} | {name} | {:.0} | {:.0} | {:+.1}% |", row.label, row.published, row.predicted, error(row))
        };
        lines.extend(graded(grade).map(line));
    }
    lines.join("\n")
}

#[test]
fn the_manual_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/timing/validation.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (prose, _) = page.split_once("| Grade | Figures |").expect("the page ends with the tables");
    let current = format!("{prose}{}\n", tables());
    if std::env::var_os("GAIA_BLESS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "validation.md is stale: run this test with GAIA_BLESS=1\n{}", tables());
    }
}

#[test]
fn the_error_that_projects_state_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/timing/error.json");
    let (least, most) = graded(Grade::A).map(error).minmax().into_option().unwrap();
    let fraction = |percent: f64| (10.0 * percent).round() / 1000.0;
    let current = serde_json::json!({
        "figures": graded(Grade::A).count(),
        "median": fraction(median_error(Grade::A)),
        "most_optimistic": fraction(-least),
        "most_pessimistic": fraction(most),
    });
    let current = format!("{current:#}\n");
    if std::env::var_os("GAIA_BLESS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert_eq!(std::fs::read_to_string(path).unwrap(), current, "run this test with GAIA_BLESS=1");
    }
}
