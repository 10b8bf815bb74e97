//! An exploration in plain text: a table and a plot.

use itertools::Itertools;

use super::Exploration;
use super::axis::Axis;
use super::point::OWN;
use crate::report::text::percent;
use crate::report::text::table;

const WIDTH: usize = 60;
const HEIGHT: usize = 13;

pub fn text(exploration: &Exploration) -> String {
    let has_projects = exploration.points.iter().any(|point| point.project.is_some());
    let header = [
        "",
        "Precision",
        "Budget",
        "Tiles",
        "First output",
        "Interval",
        "Error",
        if has_projects { "Project" } else { "" },
    ];
    let rows = exploration.compiled().map(|(_, point, figures)| {
        [
            if point.on_front { "*" } else { "" }.to_owned(),
            point.request.precision.clone(),
            format!("{:>6}", point.budget()),
            format!("{:>5}", figures.tiles),
            format!("{:>9.3} us", figures.first_output),
            format!("{:>7.3} us", figures.interval),
            figures.error.map_or_else(|| "-".to_owned(), percent),
            point.project.clone().unwrap_or_default(),
        ]
    });
    let rows = std::iter::once(header.map(String::from)).chain(rows).collect_vec();
    let remarks = exploration.remarks().into_iter().map(|(heading, remark)| format!("{heading}: {remark}\n"));
    format!(
        "Explored {}; every latency is modelled\n\n{}\n* marks the front: no other point is as good in tiles, error and {}.\n{}\n{}",
        exploration.model_name,
        table(&rows),
        exploration.metric.title,
        remarks.collect::<String>(),
        plot(exploration),
    )
}

/// Each precision has a letter, which is a capital on the front.
fn letter(precision: &str) -> char {
    match precision {
        "int32" => 'w',
        "int16" => 'h',
        "int8" => 'b',
        OWN => 'o',
        _ => 'f',
    }
}

fn plot(exploration: &Exploration) -> String {
    let across = Axis::over(exploration.compiled().map(|(.., figures)| figures.tiles as f64), 1.0);
    let up = Axis::over(exploration.compiled().map(|(.., figures)| figures.latency), 1.0);
    let column = |tiles: f64| (across.share(tiles) * (WIDTH - 1) as f64).round() as usize;
    let mut grid = [[' '; WIDTH + 4]; HEIGHT];
    for (_, point, figures) in exploration.compiled().sorted_by_key(|(_, point, _)| !point.on_front) {
        let (row, letter) =
            ((up.share(figures.latency) * (HEIGHT - 1) as f64).round() as usize, letter(&point.request.precision));
        // Precisions that fall on one spot stand side by side.
        let spot = grid[row][column(figures.tiles as f64)..]
            .iter_mut()
            .find(|cell| **cell == ' ' || cell.eq_ignore_ascii_case(&letter));
        if let Some(cell @ ' ') = spot {
            *cell = if point.on_front { letter.to_ascii_uppercase() } else { letter };
        }
    }
    let lines = grid.iter().enumerate().rev().map(|(row, cells)| {
        let label =
            if row % 3 == 0 { format!("{:.3} +", up.value(row as f64 / (HEIGHT - 1) as f64)) } else { "|".into() };
        format!("{label:>11} {}", String::from_iter(cells)).trim_end().to_owned() + "\n"
    });
    let (mut rule, mut labels) = (['-'; WIDTH + 1], String::new());
    let ends = exploration.compiled().map(|(.., figures)| figures.tiles as f64).minmax().into_option();
    let ticks = across.powers_of_two().chain(ends.into_iter().flat_map(<[f64; 2]>::from)).sorted_by(f64::total_cmp);
    for tiles in ticks {
        if labels.is_empty() || labels.len() < column(tiles) {
            rule[column(tiles) + 1] = '+';
            labels = format!("{labels:0$}{tiles}", column(tiles));
        }
    }
    let keys = exploration
        .precisions()
        .into_iter()
        .map(|name| format!("{} {name}", letter(name).to_ascii_uppercase()))
        .join(", ");
    format!(
        "  {} in us, on logarithmic axes\n{}{:>11}{}\n{:12}{labels} tiles\n  {keys}; in small letters if off the front\n",
        exploration.metric.title,
        lines.collect::<String>(),
        "+",
        String::from_iter(rule),
        "",
    )
}
