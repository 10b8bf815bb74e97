//! What a header says about the columns below it.

use itertools::Itertools;

use super::number::shown;
use super::{Columns, Field};
use gaia_dialects::{Error, Result, error};

/// How many headings a message quotes.
const QUOTED: usize = 8;

/// The heading to look for above each value: those that the user chose, or the inputs' names if each is one value.
pub fn wanted(columns: &Columns) -> Vec<String> {
    let name = |field: &Field| (field.count() == 1 && !field.name.is_empty()).then(|| field.name.clone());
    let own = || columns.fields.iter().map(name).collect::<Option<_>>().unwrap_or_default();
    if columns.chosen.is_empty() { own() } else { columns.chosen.clone() }
}

/// Where a line has each of the names. Letter case counts only where it tells two of them apart.
pub fn find(line: &[String], names: &[String]) -> Option<Vec<usize>> {
    let find = |name: &String| {
        let name = name.trim();
        let loosely = |cell: &String| cell.eq_ignore_ascii_case(name) && !names.contains(cell);
        line.iter().position(|cell| cell == name).or_else(|| line.iter().positions(loosely).exactly_one().ok())
    };
    names.iter().map(find).collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

pub fn missing(file: &str, lines: &[Vec<String>], names: &[String]) -> Error {
    let has = |line: &[String], name: &String| find(line, std::slice::from_ref(name)).is_some();
    let best = lines.iter().max_by_key(|line| names.iter().filter(|name| has(line, name)).count());
    let Some(header) = best else { return error!("{file} has no header in which to find the named columns") };
    let missing = names.iter().filter(|name| !has(header, name));
    error!("{file} has no column {}", quote(missing)).help(format!("its columns are {}", quote(header.iter())))
}

/// Refuses to take columns by position if one's heading is more like another tensor's name than like its own.
pub fn check_order<'h>(headings: impl Iterator<Item = &'h String>, fields: &[Field]) -> Result<()> {
    let names = fields.iter().map(|field| words(&field.name)).collect_vec();
    let owners = fields.iter().enumerate().flat_map(|(at, field)| std::iter::repeat_n(at, field.count()));
    for (heading, owner) in headings.zip(owners) {
        let own = words(heading);
        let likeness = |at: &usize| overlap(&own, &names[*at]).max(overlap(&names[*at], &own));
        if let Some(other) = (0..fields.len()).max_by_key(likeness).filter(|other| likeness(other) > likeness(&owner)) {
            let [heading, other, owner] = [heading, &fields[other].name, &fields[owner].name].map(|text| shown(text));
            let fault = error!("the heading {heading:?} seems to name {other:?}, but its column is that of {owner:?}");
            return Err(fault.help("put the columns in the model's order, or list their headings in it with --columns"));
        }
    }
    Ok(())
}

/// A name in lower case, cut at each sign, capital and number: `jetPt_1 [GeV]` starts with jet, pt and 1.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for next in name.chars() {
        let is_capital = next.is_uppercase() && last.is_lowercase();
        let continues = last.is_alphanumeric() && last.is_numeric() == next.is_numeric() && !is_capital;
        match words.last_mut() {
            _ if !next.is_alphanumeric() => {}
            Some(word) if continues => word.extend(next.to_lowercase()),
            _ => words.push(next.to_lowercase().collect()),
        }
        last = next;
    }
    words
}

/// The length of `part`, if it is no mere number and some of the words of `whole` in a row spell it.
fn overlap(whole: &[String], part: &[String]) -> usize {
    let part = part.concat();
    let spells_from = |start: usize| {
        let rests = whole[start..].iter().scan(part.as_str(), |rest, word| {
            *rest = rest.strip_prefix(word.as_str())?;
            Some(*rest)
        });
        rests.last() == Some("")
    };
    if part.contains(char::is_alphabetic) && (0..whole.len()).any(spells_from) { part.len() } else { 0 }
}

pub fn quote<'c>(cells: impl Iterator<Item = &'c String>) -> String {
    let quoted = cells.take(QUOTED + 1).enumerate();
    quoted.map(|(at, cell)| if at < QUOTED { format!("{:?}", shown(cell)) } else { "...".to_owned() }).join(", ")
}
