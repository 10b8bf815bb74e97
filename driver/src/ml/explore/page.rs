//! `explore.html`: latency against tiles and against error, and the table of points.

use itertools::Itertools;
use maud::{Markup, html};

use super::Exploration;
use super::axis::Axis;
use super::point::{Figures, Point};
use crate::project::REPORT;
use crate::report::page::{colour, legend, page, section};
use crate::report::text::{counted, percent};

/// The plot's own area within a picture of 560 by 340.
const LEFT: f64 = 72.0;
const RIGHT: f64 = 545.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 290.0;
/// The share of the error's axis that is set aside for points without an error.
const EXACT: f64 = 0.16;
/// Their labels are long.
const MOST_ERROR_TICKS: usize = 4;

fn colour_of(precision: &str) -> String {
    colour(super::PRECISIONS.iter().position(|name| *name == precision))
}

pub fn html(exploration: &Exploration) -> String {
    let (metric, front) = (exploration.metric.title, exploration.points.iter().filter(|point| point.on_front).count());
    let tiles = Axis::over(exploration.compiled().map(|(.., figures)| figures.tiles as f64), 1.15);
    let tile_ticks = tiles.powers_of_two().map(|value| (tiles.share(value), value.to_string())).collect_vec();
    let errors = exploration.compiled().filter_map(|(.., figures)| figures.error).filter(|&error| error > 0.0);
    let (has_errors, errors) = (errors.clone().next().is_some(), Axis::over(errors, 2.0));
    let error_share = |error: Option<f64>| {
        error.filter(|&error| error > 0.0).map_or(EXACT / 3.0, |error| EXACT + (1.0 - EXACT) * errors.share(error))
    };
    let values = errors.round_values();
    let step = values.len().div_ceil(MOST_ERROR_TICKS).max(1);
    let error_ticks = values.into_iter().step_by(step).map(|value| (error_share(Some(value)), percent(value)));
    let error_ticks = error_ticks.chain([(error_share(None), "none".to_owned())]).collect_vec();

    let swatches = exploration.precisions().into_iter().map(|name| (colour_of(name) + " round", name)).collect_vec();
    let mut keys = swatches.iter().map(|(class, name)| (class.as_str(), *name)).collect_vec();
    keys.push(("grey round open", "off the front"));
    let lead = html! {
        "A point is on the front if no other is as good in tiles, in error and in " b { (metric) } ". Both axes are logarithmic."
    };
    let plots = html! {
        div.plots {
            (plot(exploration, "tiles", &tile_ticks, true, |figures| tiles.share(figures.tiles as f64)))
            @if has_errors { (plot(exploration, "relative RMS error", &error_ticks, false, |figures| error_share(figures.error))) }
        }
        (legend(&keys))
    };
    let about_points =
        html! { "Each point on the front is a project beside this page. The budget is " code { "--max-tiles" } "." };
    let body = html! {
        @for (heading, remark) in exploration.remarks() { p.note.amber { b { (heading) ": " } (remark) } }
        (section("plots", "What tiles and precision buy", lead, plots))
        (section("points", "Points", about_points, table(exploration)))
    };
    let subtitle = format!("{} compiled, {front} on the front", counted(exploration.compiled().count(), "point"));
    page(&exploration.model_name, &subtitle, body)
}

/// `across` and the ticks give shares of the width. `joined` draws each precision's part of the front as a line.
fn plot(
    exploration: &Exploration,
    title: &str,
    ticks: &[(f64, String)],
    joined: bool,
    across: impl Fn(&Figures) -> f64,
) -> Markup {
    let up = Axis::over(exploration.compiled().map(|(.., figures)| figures.latency), 1.12);
    let x = |share: f64| format!("{:.1}", LEFT + share * (RIGHT - LEFT));
    let y = |latency: f64| format!("{:.1}", BOTTOM - up.share(latency) * (BOTTOM - TOP));
    let line = |precision: &str| {
        let own = exploration.compiled().filter(|(_, point, _)| point.on_front && point.request.precision == precision);
        own.map(|(.., figures)| format!("{},{}", x(across(&figures)), y(figures.latency))).join(" ")
    };
    html! {
        svg.plot viewBox="0 0 560 340" role="img" aria-label={ "Latency against " (title) } {
            @for value in up.round_values() {
                path.grid d=(format!("M{LEFT} {}H{RIGHT}", y(value))) {}
                text.end x=(LEFT - 8.0) y=(y(value)) dy="0.32em" { (value) }
            }
            @for (share, label) in ticks {
                path.grid d=(format!("M{} {TOP}V{BOTTOM}", x(*share))) {}
                text x=(x(*share)) y=(BOTTOM + 18.0) { (label) }
            }
            text x=(x(0.5)) y=(BOTTOM + 40.0) { (title) }
            text transform=(format!("translate(15 {}) rotate(-90)", (TOP + BOTTOM) / 2.0)) { (exploration.metric.title) " in µs, modelled" }
            @for precision in exploration.precisions().into_iter().filter(|_| joined) {
                polyline class=(colour_of(precision)) points=(line(precision)) {}
            }
            @for (index, point, figures) in exploration.compiled().sorted_by_key(|(_, point, _)| point.on_front) {
                circle class={ (colour_of(&point.request.precision)) @if point.on_front { " front" } } data-k=(index)
                    cx=(x(across(&figures))) cy=(y(figures.latency)) r=(if point.on_front { 5 } else { 4 }) {
                    title { (about(point, &figures)) }
                }
            }
        }
    }
}

fn about(point: &Point, figures: &Figures) -> String {
    let (precision, tiles) = (&point.request.precision, counted(figures.tiles, "tile"));
    let error = figures.error.map(|error| format!("\nError {}", percent(error))).unwrap_or_default();
    format!(
        "{precision} on {tiles}\nFirst output {:.3} µs, interval {:.3} µs (modelled){error}",
        figures.first_output, figures.interval
    )
}

fn table(exploration: &Exploration) -> Markup {
    html! {
        div.scroll { table {
            thead { tr {
                th { "Precision" } th.number { "Budget" } th.number { "Tiles" }
                th.number { "First output, modelled" } th.number { "Interval, modelled" } th.number { "Relative RMS error" }
                th { "On the front" }
            } }
            tbody {
                @for (index, point, figures) in exploration.compiled() {
                    tr.quiet[!point.on_front] data-k=(index) {
                        td { i class={ "dot " (colour_of(&point.request.precision)) } {} (point.request.precision) }
                        td.number { (point.budget()) }
                        td.number { (figures.tiles) }
                        td.number { (format!("{:.3} µs", figures.first_output)) }
                        td.number { (format!("{:.3} µs", figures.interval)) }
                        td.number { (figures.error.map_or_else(|| "none".to_owned(), percent)) }
                        td { @if let Some(folder) = &point.project { a href={ (folder) "/" (REPORT) } { (folder) } } }
                    }
                }
            }
        } }
    }
}
