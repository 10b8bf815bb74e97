//! One event on its way through the kernels, from the timing model's trace.

use gaia_target_aie1::timing::{Party, Track};
use itertools::Itertools;
use maud::{Markup, html};

use super::facts::Facts;
use super::layers::Mapping;
use super::page::{bar, colour, legend, section};
use super::text::{percent, ticks};

/// A track is drawn in so many slices of time, each filled to one of so many heights.
const SLICES: usize = 400;
const LEVELS: usize = 8;
/// With more tracks than this, most are thin and have no label.
const MOST_LABELLED: usize = 48;

pub fn timeline(facts: &Facts, mapping: &Mapping) -> Markup {
    let tracks = tracks(facts);
    let cycles = (facts.first_output / facts.microseconds(1.0)).max(1.0) * 1.03;
    let span = facts.microseconds(cycles);
    let (ticks, finish) = (ticks(span, 10), facts.first_output / span);
    let grid = ticks.iter().map(|(time, _)| format!("M{:.1} -2V{}", time / span * SLICES as f64, LEVELS + 2)).join("");
    let left = |share: f64| format!("left:{:.2}%", share * 100.0);

    let is_thin = |track: &Track| {
        let is_among_few = tracks.iter().filter(|other| other.party == track.party).count() <= 4;
        tracks.len() > MOST_LABELLED && !facts.is_busiest(track) && (kernel_of(track).is_some() || !is_among_few)
    };
    let thin = tracks.iter().map(|track| is_thin(track)).collect_vec();
    // A thin track keeps its label if its neighbours leave room for it.
    let is_labelled = |at: usize| at % 4 == 2 && thin.iter().skip(at - 1).take(3).all(|&thin| thin);

    let row = |at: usize, track: &Track| {
        let (kernel, name, marked) = (kernel_of(track), facts.track_name(track), facts.is_marked(track));
        let colour = colour(kernel.and_then(|kernel| mapping.kernel_colour(kernel)));
        let [work, blocked, starved] = shares(track, cycles);
        let total = |slices: &[f64]| facts.microseconds(slices.iter().sum::<f64>() * cycles / SLICES as f64);
        let about = format!(
            "{name}\nWorks {:.3} µs, and waits {:.3} µs for data and {:.3} µs for room (modelled)",
            total(&work),
            total(&starved),
            total(&blocked),
        );
        let both = work.iter().zip(&blocked).map(|(work, blocked)| work + blocked).collect_vec();
        let end = track.end.clamp(0.0, cycles) / cycles * SLICES as f64;
        html! {
            div class={ "track " (colour) @if marked { " marked" } @if thin[at] { " thin" } @if is_labelled(at) { " labelled" } } data-k=[kernel] title=(about) {
                span { (name) }
                svg viewBox=(format!("0 -2 {SLICES} {}", LEVELS + 4)) preserveAspectRatio="none" {
                    path.grid d=(grid) {}
                    rect.starved y=(LEVELS - 1) width=(format!("{end:.1}")) height="1" {}
                    @if blocked.iter().any(|&share| share > 0.0) { path.blocked d=(outline(&both)) {} }
                    path.work d=(outline(&work)) {}
                    path.finish d=(format!("M{:.1} -2V{}", finish * SLICES as f64, LEVELS + 2)) {}
                }
                (bar(&[(if marked { "red" } else { "grey" }, track.load)]))
                span { (percent(track.load)) @if marked { span.roomy { " " (facts.mark()) } } }
            }
        }
    };
    let lead = html! {
        "The timing model's simulation of one event through an idle graph, from its first input word. "
        @if facts.replicas() > 1 {
            "The graph's " (facts.replicas()) " replicas take events in turn, so the next events are already coming in. "
            @if tracks.iter().filter_map(|track| kernel_of(track)).count() < facts.kernels.len() {
                "The kernels that work on those are left out"
                @if tracks.iter().any(|track| facts.is_of_later_replica(track)) { ", but for the busiest" } ". "
            }
        }
        "The interval is set by " b { (facts.bottleneck()) } ". " (remedy(facts))
    };
    let body = html! {
        div.wide { div.timeline {
            div.track.axis {
                span {}
                div.scale { span.flag.early[finish < 0.5] style=(left(finish)) { "first output " (format!("{:.3}", facts.first_output)) " µs" } }
                span.both { "Busy" span.roomy { " in the steady state" } }
            }
            @for (at, track) in tracks.iter().enumerate() { (row(at, track)) }
            div.track.axis {
                span { "µs, modelled" }
                div.scale.ticks { @for (time, label) in &ticks { span style=(left(time / span)) { (label) } } }
            }
        } }
        (legend(&[
            ("rainbow", "works; the height is the share of the time"),
            ("pale", "waits for data"),
            ("amber", "waits for room to write"),
        ]))
    };
    section("timeline", "Timeline", lead, body)
}

/// What to try for a shorter interval. While a port is a bottleneck, nothing else helps.
fn remedy(facts: &Facts) -> Markup {
    let is_port = |track: &Track| matches!(track.party, Party::Input | Party::Output);
    html! {
        @if facts.trace.iter().any(|track| is_port(track) && track.is_bottleneck()) {
            "More tiles would not shorten it, but wider or further ports can: see "
            code { "--plio-bits" } " and " code { "--max-plios" } "."
        } @else {
            "To shorten it, try " code { "--latency-metric interval" } " with a larger " code { "--max-tiles" } "."
        }
    }
}

fn kernel_of(track: &Track) -> Option<usize> {
    if let Party::Kernel(index) = track.party { Some(index) } else { None }
}

/// The tracks that concern the first event: the inputs, the kernels in the order in which they end, and the outputs.
fn tracks<'m>(facts: &Facts<'m>) -> Vec<&'m Track> {
    let is_shown = |track: &Track| track.party != Party::Dma && !facts.is_of_later_replica(track);
    // The busiest is named in the text, so it is shown whatever it works on.
    let mut tracks = facts.trace.iter().filter(|track| is_shown(track) || facts.is_busiest(track)).collect_vec();
    let rank = |track: &Track| (track.party != Party::Input, track.party == Party::Output);
    let end = |track: &Track| if kernel_of(track).is_some() { track.end } else { 0.0 };
    tracks.sort_by(|a, b| rank(a).cmp(&rank(b)).then(end(a).total_cmp(&end(b))));
    tracks
}

/// For each slice of the first `cycles`: the shares in which it works, waits for room, and waits for data.
fn shares(track: &Track, cycles: f64) -> [Vec<f64>; 3] {
    let cover = |slices: &mut [f64], from: f64, to: f64| {
        let [from, to] = [from, to].map(|time| (time / cycles).clamp(0.0, 1.0) * SLICES as f64);
        for (slice, share) in slices.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
            *share += to.min(slice as f64 + 1.0) - from.max(slice as f64);
        }
    };
    let ([mut work, mut blocked, mut starved], mut now) = ([(); 3].map(|()| vec![0.0; SLICES]), track.start);
    for wait in &track.waits {
        cover(&mut work, now, wait.from);
        cover(if wait.for_data { &mut starved } else { &mut blocked }, wait.from, wait.to);
        now = wait.to;
    }
    cover(&mut work, now, track.end);
    [work, blocked, starved]
}

/// The path of an area chart. The least share still shows.
fn outline(shares: &[f64]) -> String {
    let level =
        |&share: &f64| if share > 1e-9 { ((share * LEVELS as f64).round() as usize).clamp(1, LEVELS) } else { 0 };
    let steps =
        shares.iter().map(level).dedup_with_count().map(|(width, level)| format!("V{}h{width}", LEVELS - level));
    format!("M0 {LEVELS}{}V{LEVELS}z", steps.collect::<String>())
}

#[cfg(test)]
mod tests {
    use gaia_target_aie1::timing::Wait;

    use super::*;

    #[test]
    fn slices_keep_each_kind_of_time() {
        let waits =
            vec![Wait { from: -5.0, to: 101.0, for_data: true }, Wait { from: 200.0, to: 300.5, for_data: false }];
        let track = Track { party: Party::Kernel(0), label: String::new(), start: -9.0, end: 400.0, waits, load: 0.5 };
        let shares = shares(&track, 2.0 * SLICES as f64);
        let cycles = shares.each_ref().map(|slices| (slices.iter().sum::<f64>() * 2.0 * 1e6).round() / 1e6);
        assert_eq!(cycles, [99.0 + 99.5, 100.5, 101.0]);
        assert_eq!(outline(&shares[0]), "M0 8V8h50V4h1V0h49V8h50V2h1V0h49V8h200V8z");
    }
}
