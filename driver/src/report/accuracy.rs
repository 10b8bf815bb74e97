//! What quantisation costs, and whether the C++ was checked.

use maud::{Markup, html};
use serde_json::Value;

use super::facts::{Facts, list, real, text, whole};
use super::page::{bar, card, section};
use super::text::{counted, grouped, percent, plain};

/// A larger share of clipped values or of lost weights is shown in red.
const NOTABLE: f64 = 0.01;

/// The headline figure. `verification` is null if there was none.
pub fn accuracy_card(facts: &Facts, verification: &Value) -> Markup {
    let checked = match verification["passed"].as_bool() {
        Some(true) => "passed",
        Some(false) => "FAILED",
        None => "not run",
    };
    match facts.error() {
        Some(error) => {
            card("error", "Quantisation error", &percent(error), "", &format!("relative RMS; verification {checked}"))
        }
        None => {
            let remark = match verification["max_absolute_error"].as_f64() {
                Some(error) => format!("the C++ is off by at most {error:.1e}"),
                None if verification.is_null() => "compile with --verify to check the C++".to_owned(),
                None => "see Accuracy below".to_owned(),
            };
            card("verification", "Verification", checked, "", &remark)
        }
    }
}

pub fn accuracy(facts: &Facts, verification: &Value) -> Markup {
    let (model, layers) = (&facts.manifest["accuracy"]["model"], list(&facts.manifest["accuracy"]["layers"]));
    let lead = html! {
        @if let Some(error) = facts.error() {
            "On " (counted(whole(&model["events"]), "event")) ", the quantised model's outputs differ from the float model's by "
            b { (percent(error)) } " of their root mean square, and by at most " (format!("{:.2e}", real(&model["max_absolute_error"]))) ". "
            @if let Some(changed) = facts.changed_classes() {
                "The highest score moves to another class in " b { (grouped(changed)) } " of them."
            }
        } @else if facts.precision() == "float32" {
            "The kernels compute in float32. They regroup sums and approximate functions such as exp, so results \
             can differ from the model's in their last bits."
        } @else {
            "There is no float model to compare this one with."
        }
    };
    let body = html! {
        @if !layers.is_empty() { (layer_table(layers)) }
        @if let Some(trials) = facts.manifest["precision_trials"].as_array() { h3 { "Precisions tried" } (trial_table(trials)) }
        h3 { "The generated C++" }
        (verdict(verification))
    };
    section("accuracy", "Accuracy", lead, body)
}

fn trial_table(trials: &[Value]) -> Markup {
    let time = |value: &Value| value.as_f64().map(|us| format!("{us:.3} µs")).unwrap_or_default();
    html! {
        div.scroll { table {
            thead { tr {
                th { "Precision" } th.number { "Worst error" } th.number { "First output, modelled" }
                th.number { "Interval, modelled" } th.number { "Tiles" } th { "Outcome" }
            } }
            tbody {
                @for trial in trials {
                    tr {
                        td {
                            (text(&trial["precision"]))
                            @if let Some(layers) = trial["layers"].as_object() && let Some(narrow) = layers.values().next() {
                                ", and " (text(narrow)) " in " (counted(layers.len(), "layer"))
                            }
                        }
                        td.number { (trial["error"].as_f64().map(percent).unwrap_or_default()) }
                        td.number { (time(&trial["first_output_us"])) }
                        td.number { (time(&trial["steady_state_ii_us"])) }
                        td.number { @if let Some(tiles) = trial["tiles"].as_u64() { (tiles) } }
                        td.prose { (text(&trial["reason"])) }
                    }
                }
            }
        } }
    }
}

fn layer_table(layers: &[Value]) -> Markup {
    let worst = layers.iter().map(|layer| real(&layer["relative_rms_error"])).fold(f64::MIN_POSITIVE, f64::max);
    let has_reasons = layers.iter().any(|layer| layer["float_reason"].is_string());
    let shown = |share: &Value| share.as_f64().map(percent).unwrap_or_default();
    html! {
        div.scroll { table {
            thead { tr {
                th { "Layer" } th { "Type" } th colspan="2" { "Relative RMS error of its result" }
                th.number { "Values clipped" } th.number { "Weights lost" }
                @if has_reasons { th { "Why it stays float" } }
            } }
            tbody {
                @for layer in layers {
                    tr {
                        td.name title=(text(&layer["name"])) { (text(&layer["name"])) }
                        td { (text(&layer["type"])) }
                        td.long { (bar(&[("c0", real(&layer["relative_rms_error"]) / worst)])) }
                        td.number { (shown(&layer["relative_rms_error"])) }
                        @for share in [&layer["clipped_share"], &layer["weights_lost_share"]] {
                            td.number.bad[real(share) > NOTABLE] { (shown(share)) }
                        }
                        @if has_reasons { td.prose.quiet { (text(&layer["float_reason"])) } }
                    }
                }
            }
        } }
    }
}

fn verdict(verification: &Value) -> Markup {
    let Some(passed) = verification["passed"].as_bool() else {
        return html! { p.quiet {
            "It was not run when this page was written. " code { "gaia_ml compile --verify" }
            " runs it on the host emulation, and compares its results with the interpreter's."
        } };
    };
    let figure = |key: &str| format!("{:.1e}", real(&verification[key]));
    html! {
        p {
            @if passed { b.good { "Verification passed" } } @else { b.bad { "Verification failed" } }
            " on " (counted(whole(&verification["events"]), "event")) "."
            @if verification["max_absolute_error"].is_number() {
                " On the host emulation, the C++ differs from the interpreter by at most " (figure("max_absolute_error"))
                ", where " (figure("absolute_tolerance")) " + " (figure("relative_tolerance")) " × |value| is allowed."
            }
        }
        @if let Some(message) = verification["message"].as_str() { pre { @for line in message.lines() { (plain(line)) "\n" } } }
    }
}
