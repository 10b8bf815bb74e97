//! Reads a PLIO's file as Vitis's simulators write it: text with `T 1600 ns` lines, or CSV with a `TIME_NS` column.
//!
//! The content decides the format, not the file's name. Memory does not grow with the file.
//!
//! Both of aiesimulator's formats are read, whatever the file is called: CSV with a `TIME_NS` column, and text with
//! stamps such as `T 1600 ns`, in any mix of `ps`, `ns`, `us`, `ms` and `s`. An event ends with its last sample on the
//! slowest port. In CSV, a column `D` holds one sample, or 32 bits of them if the header has a column for each 32 bits
//! of the PLIO.

use std::io::{BufRead, Read};

use gaia_dialects::ir::Code;
use gaia_dialects::{Error, Result, bail, ensure, error};
use itertools::Itertools;

/// A beat has at most 16 samples, so no true line comes near this.
const MAX_LINE_BYTES: usize = 1 << 16;
const NANOSECONDS: [(&str, f64); 5] = [("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];

/// What crossed a PLIO at once.
#[derive(Clone, Debug, PartialEq)]
pub struct Beat {
    /// Never empty.
    pub values: Vec<f64>,
    /// From the start of the simulation. It is finite, and never before that of an earlier beat.
    pub time_ns: Option<f64>,
    /// How often it crossed, as in `DATA:3`. At least once.
    pub repeats: usize,
}

/// What a PLIO carries, which gives `TKEEP` and the columns `D` their meaning.
#[derive(Clone, Copy)]
pub struct Samples {
    /// 1, 2 or 4.
    pub bytes: usize,
    pub is_signed: bool,
    /// The PLIO's width, where it is known.
    pub beat_bytes: Option<usize>,
}

impl Samples {
    /// Those in a word of 32 bits, the low one first.
    fn of_word(self, cell: &str) -> Result<impl Iterator<Item = f64>> {
        let word = cell.parse::<i64>().ok().filter(|word| (i64::from(i32::MIN)..=u32::MAX.into()).contains(word));
        let word = word.ok_or_else(|| error!("{} is not a word of 32 bits", quoted(cell)))?;
        let bits = 8 * self.bytes;
        Ok((0..32).step_by(bits).map(move |low| {
            let at_top = word << (64 - bits - low);
            if self.is_signed { (at_top >> (64 - bits)) as f64 } else { (at_top as u64 >> (64 - bits)) as f64 }
        }))
    }
}

/// All the beats of a file.
pub fn parse(bytes: &[u8], samples: Samples) -> Result<Vec<Beat>> {
    Beats::new(bytes, samples).collect()
}

/// The beats of a file, one at a time. They end at the first error, which names the line.
pub struct Beats<R> {
    source: Option<R>,
    samples: Samples,
    line: usize,
    /// After a CSV header.
    columns: Option<Columns>,
    /// In the text format, for the next beat.
    stamp: Option<f64>,
    latest: f64,
}

struct Columns {
    count: usize,
    data: Vec<usize>,
    keep: Option<usize>,
    time: Option<usize>,
}

impl<R: BufRead> Beats<R> {
    pub fn new(source: R, samples: Samples) -> Self {
        Self { source: Some(source), samples, line: 0, columns: None, stamp: None, latest: 0.0 }
    }

    fn next_beat(&mut self) -> Result<Option<Beat>> {
        let mut bytes = Vec::new();
        while let Some(source) = &mut self.source {
            bytes.clear();
            self.line += 1;
            let read = source.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes);
            if read.map_err(|cause| error!("cannot read it: {cause}"))? == 0 {
                break;
            }
            ensure!(bytes.len() < MAX_LINE_BYTES, "it is longer than {MAX_LINE_BYTES} bytes");
            let line = str::from_utf8(&bytes).map_err(|_| error!("it is not text"))?;
            let line = line.trim_start_matches('\u{feff}').trim();
            let beat = match &self.columns {
                _ if line.is_empty() => None,
                _ if cells(line).next() == Some("CMD") => {
                    self.columns = Some(Columns::of(line)?);
                    None
                }
                Some(columns) => columns.beat(line, self.samples)?,
                None => self.text_beat(line)?,
            };
            if let Some(beat) = beat.filter(|beat| beat.repeats > 0 && !beat.values.is_empty()) {
                let time = beat.time_ns.unwrap_or(self.latest);
                // Two units can round one time differently.
                ensure!(time >= self.latest * (1.0 - 1e-12), "time runs back from {} to {time} ns", self.latest);
                self.latest = self.latest.max(time);
                return Ok(Some(Beat { time_ns: beat.time_ns.map(|_| self.latest), ..beat }));
            }
        }
        Ok(None)
    }

    fn text_beat(&mut self, line: &str) -> Result<Option<Beat>> {
        match line.split_whitespace().collect_vec()[..] {
            ["TLAST"] => {}
            ["T", number, unit] => self.stamp = Some(time(number, unit)?),
            ["T", ..] => bail!("expected a time stamp such as 'T 1600 ns'"),
            ref values => {
                let values = values.iter().copied().map(value).try_collect()?;
                return Ok(Some(Beat { values, time_ns: self.stamp.take(), repeats: 1 }));
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for Beats<R> {
    type Item = Result<Beat>;

    fn next(&mut self) -> Option<Result<Beat>> {
        let located = |error: Error, line| error.context(format!("line {line}")).code(Code::CompileException);
        let next = self.next_beat().map_err(|error| located(error, self.line)).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.source = None;
        }
        next
    }
}

impl Columns {
    fn of(header: &str) -> Result<Self> {
        let names = cells(header.trim_end_matches(',')).collect_vec();
        let find = |wanted| names.iter().position(|name| *name == wanted);
        let data = names.iter().positions(|name| *name == "D").collect_vec();
        ensure!(!data.is_empty(), "the header has no column D");
        Ok(Self { count: names.len(), data, keep: find("TKEEP"), time: find("TIME_NS") })
    }

    fn beat(&self, line: &str, samples: Samples) -> Result<Option<Beat>> {
        let cells = cells(line).collect_vec();
        let (command, repeats) = cells[0].split_once(':').unwrap_or((cells[0], "1"));
        match command.trim() {
            "DATA" => {}
            "STALL" | "COMMENT" => return Ok(None),
            other => bail!("expected DATA, STALL or COMMENT, found {}", quoted(other)),
        }
        let fits = cells.get(self.count..).is_some_and(|rest| rest.iter().all(|cell| cell.is_empty()));
        ensure!(fits, "it has {} cells, and the header {}", cells.len(), self.count);
        let repeats = repeats.trim().parse().map_err(|_| error!("{} is not a count", quoted(repeats)))?;
        let kept = self.keep.map_or(Ok(usize::MAX), |column| kept_bytes(cells[column]))?;
        // Sources disagree on whether a column holds a narrow sample or 32 bits of them. The header tells.
        let holds_words = samples.bytes < 4 && samples.beat_bytes == Some(4 * self.data.len());
        let cell_bytes = if holds_words { 4 } else { samples.bytes };
        let data = self.data.iter().map(|&column| cells[column]).take(kept.div_ceil(cell_bytes)).collect_vec();
        let filled = data[..data.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)].iter().copied();
        Ok(Some(Beat {
            values: if holds_words {
                filled
                    .map(|cell| samples.of_word(cell))
                    .flatten_ok()
                    .take(kept.div_ceil(samples.bytes))
                    .try_collect()?
            } else {
                filled.map(value).try_collect()?
            },
            time_ns: self.time.map(|column| time(cells[column], "ns")).transpose()?,
            repeats,
        }))
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(',').map(|cell| cell.trim().trim_matches('"'))
}

/// `TKEEP` is a mask of a beat's first bytes, or -1 for all.
fn kept_bytes(cell: &str) -> Result<usize> {
    let mask = match cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
        _ if cell.is_empty() || cell == "-1" => return Ok(usize::MAX),
        Some(digits) => u64::from_str_radix(digits, 16),
        None => cell.parse(),
    };
    let mask = mask.map_err(|_| error!("TKEEP cannot be {}", quoted(cell)))?;
    Ok((u64::BITS - mask.leading_zeros()) as usize)
}

fn value(text: &str) -> Result<f64> {
    text.parse().map_err(|_| error!("{} is not a number", quoted(text)))
}

fn time(number: &str, unit: &str) -> Result<f64> {
    let Some((_, scale)) = NANOSECONDS.iter().find(|(name, _)| *name == unit) else {
        bail!("{} is not a unit of time: expected ps, ns, us, ms or s", quoted(unit))
    };
    let time = value(number)? * scale;
    ensure!(time.is_finite() && time >= 0.0, "{} is not a time", quoted(number));
    Ok(time)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.chars().take(40).flat_map(char::escape_debug).collect::<String>())
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn of(bytes: usize) -> Samples {
        Samples { bytes, is_signed: true, beat_bytes: Some(4) }
    }

    #[test]
    fn a_column_holds_a_word_where_the_header_has_one_for_each() {
        let values = |text: &str, samples| parse(text.as_bytes(), samples).unwrap().remove(0).values;
        assert_eq!(values("CMD,D\nDATA,-130816", of(2)), [256.0, -2.0]);
        assert_eq!(values("CMD,D\nDATA,4294836480", of(1)), [0.0, 1.0, -2.0, -1.0]);
        assert_eq!(values("CMD,D\nDATA,-130816", Samples { is_signed: false, ..of(1) }), [0.0, 1.0, 254.0, 255.0]);
        let wide = Samples { beat_bytes: Some(8), ..of(2) };
        assert_eq!(values("CMD,D,D,TKEEP\nDATA,65538,3,0x3f", wide), [2.0, 1.0, 3.0]);
        assert_eq!(values("CMD,D,D,D,D\nDATA,1,2,3,4", wide), [1.0, 2.0, 3.0, 4.0]);
        assert!(parse(b"CMD,D\nDATA,1.5", of(2)).unwrap_err().message().contains("'1.5' is not a word"));
    }

    fn read(text: &str, sample_bytes: usize) -> Vec<(Vec<f64>, Option<f64>, usize)> {
        let beats = parse(text.as_bytes(), of(sample_bytes)).unwrap();
        beats.into_iter().map(|beat| (beat.values, beat.time_ns, beat.repeats)).collect()
    }

    #[test]
    fn text_has_stamps_in_any_unit() {
        let text = "T 1500000 ps\r\n2.5e-01 -1.0e+00 \r\n\r\nT 1600 ns\nTLAST\n0 3 \nT 2 us\n4\nT 1 ms\n5\nT 1 s\n6\n7";
        let times = [Some(1500.0), Some(1600.0), Some(2e3), Some(1e6), Some(1e9), None];
        let values = [vec![0.25, -1.0], vec![0.0, 3.0], vec![4.0], vec![5.0], vec![6.0], vec![7.0]];
        assert_eq!(read(text, 4), values.into_iter().zip(times).map(|(values, time)| (values, time, 1)).collect_vec());
    }

    #[test]
    fn csv_has_repeats_and_short_beats() {
        let text = "\u{feff}CMD, D, D, TLAST, TKEEP, TIME_NS\nDATA:1, 7, -2, 0, -1, 1596.8\nSTALL:3\nCOMMENT, a\n\
                    DATA:3, 1, 2, 0, , 1600,\nDATA, 5, 9, 1, 0x3, 1.7e3\nDATA, 6, , 1, 15, 1800\n";
        let expected = [
            (vec![7.0, -2.0], Some(1596.8), 1),
            (vec![1.0, 2.0], Some(1600.0), 3),
            (vec![5.0], Some(1700.0), 1),
            (vec![6.0], Some(1800.0), 1),
        ];
        assert_eq!(read(text, 2), expected);
        assert_eq!(read("CMD,D,TLAST,TKEEP\nDATA,1,0,-1", 4), [(vec![1.0], None, 1)]);
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, message) in [
            ("T 5 ns\n1\nT 4999 ps\n2", "line 4: time runs back"),
            ("T 5 days", "line 1: 'days' is not a unit"),
            ("T nan ns", "line 1: 'nan' is not a time"),
            ("T -1 ns", "line 1: '-1' is not a time"),
            ("1\nT 16", "line 2: expected a time stamp"),
            ("T 1 ns\n1.5e", "line 2: '1.5e' is not a number"),
            ("CMD,TIME_NS", "line 1: the header has no column D"),
            ("CMD,D,TIME_NS\nDATA,1", "line 2: it has 2 cells, and the header 3"),
            ("CMD,D,TIME_NS\nDATA,1,5,7", "line 2: it has 4 cells"),
            ("CMD,D,D\nDATA,,1", "line 2: '' is not a number"),
            ("CMD,D\nDATA:-1,1", "line 2: '-1' is not a count"),
            ("CMD,D\nDAT,1", "line 2: expected DATA"),
            (&"1 ".repeat(MAX_LINE_BYTES), "line 1: it is longer"),
        ] {
            let found = parse(text.as_bytes(), of(4)).unwrap_err().message();
            assert!(found.starts_with(message), "{found}");
        }
    }

    #[test]
    fn any_text_gives_sound_beats_or_an_error() {
        let pieces =
            ["\nT 1 ns\n", "\nT 9e9 us\n", "CMD,D,TKEEP,TIME_NS\n", "\nDATA", ":", ",", ",", "\n", " ", "1", "0", "é"];
        let (mut random, mut seen) = (rand_chacha::ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..5000 {
            let text: String = (0..random.random_range(0..10)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let beats = parse(text.as_bytes(), of(1 << random.random_range(0..3))).unwrap_or_default();
            assert!(beats.iter().all(|beat| beat.repeats > 0 && !beat.values.is_empty()), "{text:?}");
            assert!(beats.iter().filter_map(|beat| beat.time_ns).is_sorted(), "{text:?}");
            seen += beats.len();
        }
        assert!(seen > 100);
    }
}
