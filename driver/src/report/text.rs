//! Names and numbers, as people read them.

use itertools::Itertools;

/// A user's text on one line, with nothing in it that moves a cursor or turns the text around.
pub fn plain(text: &str) -> String {
    let acts =
        |letter: char| letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::new();
    text.chars()
        .for_each(|letter| if acts(letter) { shown.extend(letter.escape_default()) } else { shown.push(letter) });
    shown
}

/// At most so many letters, and an ellipsis if there were more.
pub fn shortened(text: &str, letters: usize) -> String {
    text.char_indices().nth(letters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// With commas between the thousands.
pub fn grouped(number: usize) -> String {
    number.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A share, with two significant digits if it is small.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".to_owned(),
        value if value >= 9.95 => format!("{value:.0}%"),
        value if value >= 1e-4 => format!("{value:.*}%", (1.0 - value.log10().floor()) as usize),
        value => format!("{value:.1e}%"),
    }
}

pub fn kibibytes(bytes: usize) -> String {
    format!("{:.1} KiB", bytes as f64 / 1024.0)
}

/// The events a second at an interval in microseconds.
pub fn rate(interval: f64) -> String {
    match 1.0 / interval {
        millions if millions >= 1.0 => format!("{millions:.1} million events a second"),
        millions if millions >= 0.01 => format!("{:.0} thousand events a second", millions * 1e3),
        millions => format!("{} a second", counted((millions * 1e6).round() as usize, "event")),
    }
}

/// Round numbers from 0 up to `end`, about `count` of them, each with its label.
pub fn ticks(end: f64, count: usize) -> Vec<(f64, String)> {
    let rough = (end / count as f64).max(1e-9);
    let decade = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|unit| unit * decade).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * decade);
    let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let values = (0..=count).map(|index| index as f64 * step).filter(|&value| value <= end);
    values.map(|value| (value, format!("{value:.decimals$}"))).collect()
}

pub fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let widths: [_; COLUMNS] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0).min(40));
    let line =
        |row: &[String; COLUMNS]| row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).join("");
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").join("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([0, 999, 1000, 1234567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(
            [0.0, 1.0, 0.0996, 0.0123, 3.4e-5, 2e-9].map(percent),
            ["0%", "100%", "10%", "1.2%", "0.0034%", "2.0e-7%"]
        );
        assert_eq!([0.156, 250.0].map(rate), ["6.4 million events a second", "4,000 events a second"]);
        let labels = |end| ticks(end, 5).into_iter().map(|tick| tick.1).join(" ");
        assert_eq!([0.45, 0.9, 1300.0].map(labels), ["0.0 0.1 0.2 0.3 0.4", "0.0 0.2 0.4 0.6 0.8", "0 500 1000"]);
    }

    #[test]
    fn names_cannot_steer_a_terminal() {
        assert_eq!(plain("a\n\u{1b}[2J\u{202e}'\u{5c42}"), "a\\n\\u{1b}[2J\\u{202e}'\u{5c42}");
        assert_eq!(shortened("\u{5c42}\u{5c42}\u{5c42}", 2), "\u{5c42}\u{5c42}...");
    }
}
