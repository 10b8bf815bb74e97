//! Which columns of a row each PLIO carries: the emulation's `ports.txt`.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use crate::rows::{self, Limits, Spool};
use gaia_dialects::ir::{Code, element_count};
use gaia_dialects::kernel::Turn;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;

pub const FLOAT: &str = "float32";

pub struct Port {
    pub name: String,
    pub dtype: String,
    pub offset: usize,
    pub count: usize,
    /// The samples of an event, with its padding.
    pub wire: usize,
    pub integers: Option<Integers>,
    pub turn: Turn,
}

#[derive(Clone, Copy)]
pub struct Integers {
    pub scale: f32,
    pub zero_point: i32,
    /// An event's later samples take a word each.
    pub packed: usize,
}

#[derive(Default)]
pub struct Ports {
    pub input_width: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The columns of the outputs that have a unit, and that unit.
    pub units: Vec<(Range<usize>, f32)>,
    /// The columns of the inputs that hold integers or doubles, in order.
    pub limits: Vec<(Range<usize>, Limits)>,
}

impl Port {
    /// The emulation checks the line in full. This takes what the driver needs of it.
    fn parse(fields: &[&str]) -> Option<Self> {
        let [name, dtype, rest @ ..] = fields else { return None };
        let wire = value(rest, "wire")?;
        let integers = match *dtype {
            FLOAT => None,
            _ => Some(Integers {
                scale: value(rest, "scale")?,
                zero_point: value(rest, "zero_point")?,
                packed: value(rest, "packed").unwrap_or(wire),
            }),
        };
        let (offset, count) = (value(rest, "offset")?, value(rest, "count")?);
        Some(Self {
            name: (*name).to_owned(),
            dtype: (*dtype).to_owned(),
            offset,
            count,
            wire,
            integers,
            turn: Turn::ALWAYS,
        })
    }

    fn end(&self) -> usize {
        self.offset.saturating_add(self.count)
    }

    fn decode(&self, sample: &str) -> Option<f32> {
        match self.integers {
            None => sample.parse().ok(),
            Some(Integers { scale, zero_point, .. }) => {
                Some((i64::from(sample.parse::<i32>().ok()?) - i64::from(zero_point)) as f32 * scale)
            }
        }
    }

    /// The events of a file that has a sample a line.
    fn events(&self, path: &Path) -> Result<Spool> {
        let name = path.display().to_string();
        let samples =
            BufReader::new(rows::open(path)?).lines().zip(1..).filter_map(|(line, row): (_, usize)| match line {
                Ok(line) if line.trim().is_empty() => None,
                Ok(line) => {
                    Some(self.decode(line.trim()).ok_or_else(|| error!("{name}, row {row}: expected a {}", self.dtype)))
                }
                Err(cause) => Some(Err(rows::unreadable(&name, cause))),
            });
        Spool::collect(samples.chunks(self.wire).into_iter().map(|event| {
            let mut event: Vec<_> = event.try_collect()?;
            ensure!(event.len() == self.wire, "{name} ends inside an event of {} samples", self.wire);
            event.truncate(self.count);
            Ok(event)
        }))
    }
}

fn value<T: FromStr>(fields: &[&str], key: &str) -> Option<T> {
    fields.iter().tuples().find(|&(name, _)| *name == key)?.1.parse().ok()
}

/// The columns that a line is about, and what it says of them.
fn of_columns<T>(fields: &[&str], read: impl Fn(&[&str]) -> Option<T>) -> Option<(Range<usize>, T)> {
    let offset: usize = value(fields, "offset")?;
    Some((offset..offset.checked_add(value(fields, "count")?)?, read(fields.get(4..)?)?))
}

fn limits(fields: &[&str]) -> Option<Limits> {
    let [kind, low, high, "rounded", rounded, "poles", first, second] = fields else { return None };
    let [low, high, rounded, first, second] = [low, high, rounded, first, second].map(|number| number.parse().ok());
    Some(Limits { whole: *kind == "whole", low: low?, high: high?, rounded: rounded?, poles: [first?, second?] })
}

impl Ports {
    pub fn parse(text: &str) -> Result<Self> {
        let mut ports = Self::default();
        for (line, row) in text.lines().zip(1..) {
            let fields = line.split_whitespace().collect_vec();
            let port = || Port::parse(&fields[1..]).ok_or_else(|| error!("row {row} does not describe a port"));
            let damaged = || error!("row {row} does not describe some columns");
            match fields.first() {
                Some(&"input") => ports.inputs.push(port()?),
                Some(&"output") => ports.outputs.push(port()?),
                Some(&"turn") => {
                    let turn =
                        value(&fields, "group").zip(value(&fields, "groups")).filter(|(group, groups)| group < groups);
                    let (group, groups) = turn.ok_or_else(|| error!("row {row} does not describe a turn"))?;
                    let named = ports.outputs.iter_mut().filter(|port| port.name == fields[1]);
                    named.for_each(|port| port.turn = Turn { group, groups });
                }
                Some(&"output_unit") => {
                    ports.units.push(of_columns(&fields[1..], |unit| unit.first()?.parse().ok()).ok_or_else(damaged)?);
                }
                Some(&"input_limits") => ports.limits.push(of_columns(&fields[1..], limits).ok_or_else(damaged)?),
                _ => ports.input_width = value(&fields, "input_columns").unwrap_or(ports.input_width),
            }
        }
        ports.input_width = ports.inputs.iter().map(Port::end).fold(ports.input_width, usize::max);
        ports.checked()
    }

    pub fn checked(self) -> Result<Self> {
        ensure!(!self.outputs.is_empty(), "no output is listed");
        for port in self.inputs.iter().chain(&self.outputs) {
            ensure!(
                port.wire > 0 && port.count <= port.wire,
                "{} has {} of {} samples",
                port.name,
                port.count,
                port.wire
            );
            element_count(&[port.wire.max(port.end())])?;
        }
        Ok(self)
    }

    /// Of each column of the inputs.
    pub fn input_limits(&self) -> impl Iterator<Item = Limits> {
        (0..self.input_width).map(|column| {
            let run = self.limits.get(self.limits.partition_point(|run| run.0.end <= column));
            run.filter(|run| run.0.contains(&column)).map_or(Limits::NONE, |run| run.1)
        })
    }

    pub fn output_width(&self) -> usize {
        self.outputs.iter().map(Port::end).max().unwrap_or(0)
    }

    /// Joins each output's golden file into rows.
    pub fn golden(&self, project: &Path) -> Result<Option<Spool>> {
        let number = |index| if self.outputs.len() > 1 { format!("_{index}") } else { String::new() };
        let paths = (0..self.outputs.len())
            .map(|index| project.join(format!("testVectors/golden_output{}.csv", number(index))));
        let paths = paths.collect_vec();
        if !paths.iter().any(|path| path.exists()) {
            return Ok(None);
        }
        self.join(&paths.iter().map(AsRef::as_ref).collect_vec()).map_err(|error| error.code(Code::CompileException))
    }

    fn join(&self, paths: &[&Path]) -> Result<Option<Spool>> {
        let parts: Vec<_> = self.outputs.iter().zip(paths).map(|(port, path)| port.events(path)).try_collect()?;
        let counts = parts.iter().map(Spool::len).collect_vec();
        let events = self.outputs.iter().zip(&counts).map(|(port, &count)| port.turn.event(count)).min().unwrap_or(0);
        let is_whole = self.outputs.iter().zip(&counts).all(|(port, &count)| port.turn.share(events) == count);
        ensure!(is_whole, "the golden files of the outputs hold {counts:?} events");
        let mut parts = parts.iter().map(Spool::rows).collect_vec();
        let rows = Spool::collect((0..events).map(|event| {
            let mut row = vec![0.0; self.output_width()];
            for (port, rows) in self.outputs.iter().zip(&mut parts).filter(|(port, _)| port.turn.own(event).is_some()) {
                rows.next().transpose()?.iter().for_each(|values| row[port.offset..port.end()].copy_from_slice(values));
            }
            for (columns, unit) in &self.units {
                row.iter_mut().take(columns.end).skip(columns.start).for_each(|value| *value *= unit);
            }
            Ok(row)
        }))?;
        Ok(Some(rows).filter(|rows| !rows.is_empty()))
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "gaia-ports 1\nevents_per_iteration 1\ninput_columns {}", self.input_width)?;
        for (direction, ports) in [("input", &self.inputs), ("output", &self.outputs)] {
            for Port { name, dtype, offset, count, wire, integers, .. } in ports {
                write!(f, "{direction} {name} {dtype} offset {offset} count {count} wire {wire}")?;
                if let Some(Integers { scale, zero_point, packed }) = integers {
                    write!(f, " scale {scale:e} zero_point {zero_point} packed {packed}")?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
