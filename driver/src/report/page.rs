//! The frame of a page that needs no other file, and the parts that pages share.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// The browser refuses any request, whatever the page holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
/// The classes `c0` and up in the style sheet.
const COLOURS: usize = 8;

pub fn page(title: &str, subtitle: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) " · GAIA" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    header { h1 { (title) } p.quiet { (subtitle) } }
                    (body)
                    footer.quiet {
                        "Written by GAIA " (env!("CARGO_PKG_VERSION")) ". Every latency here is modelled, not measured."
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string() + "\n"
}

pub fn section(id: &str, title: &str, lead: Markup, body: Markup) -> Markup {
    html! { section id=(id) { h2 { (title) } p.lead { (lead) } (body) } }
}

/// A headline figure.
pub fn card(id: &str, title: &str, figure: &str, unit: &str, remark: &str) -> Markup {
    html! {
        div.card id=(id) {
            div.quiet { (title) }
            div.figure { b { (figure) } " " (unit) }
            div.quiet { (remark) }
        }
    }
}

/// The class that sets a colour, or grey for none.
pub fn colour(index: Option<usize>) -> String {
    index.map_or_else(|| "grey".to_owned(), |index| format!("c{}", index % COLOURS))
}

/// A bar of parts, each with its class and its share of the whole.
pub fn bar(parts: &[(&str, f64)]) -> Markup {
    html! {
        span.bar {
            @for (class, share) in parts.iter().filter(|part| part.1 > 0.0) {
                i class=(class) style=(format!("width:{:.1}%", share.min(1.0) * 100.0)) {}
            }
        }
    }
}

/// Each entry is the classes of a swatch, and its meaning.
pub fn legend(entries: &[(&str, &str)]) -> Markup {
    html! { p.legend { @for (class, meaning) in entries { span { i class=(class) {} (meaning) } } } }
}

/// The value of `data-k`, by which the script finds all that concerns some kernels.
pub fn kernel_list(kernels: impl IntoIterator<Item = usize>) -> Option<String> {
    Some(kernels.into_iter().join(" ")).filter(|list| !list.is_empty())
}
