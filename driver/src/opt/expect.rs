//! `--verify-diagnostics`: checks diagnostics against `expected-error @+1 {{text}}` comments.

use gaia_dialects::ir::{Diagnostic, Location, Position, Severity};
use gaia_dialects::{Result, bail, ensure, error};

use crate::ir_file::Source;

const SEVERITIES: [Severity; 4] = [Severity::Error, Severity::Warning, Severity::Remark, Severity::Note];
const MARK: &str = "expected-";

struct Expectation<'a> {
    severity: Severity,
    /// None for `@unknown`: a diagnostic that does not point into the input.
    line: Option<usize>,
    text: &'a str,
    written_at: Location,
}

/// One error for each diagnostic that was not expected, and for each expectation that was not met.
pub fn mismatches(source: &Source, diagnostics: &[Diagnostic]) -> Result<Vec<Diagnostic>> {
    let (mut unmet, mut errors) = (expectations(source)?, Vec::new());
    for diagnostic in diagnostics {
        let position = diagnostic.location.position.as_ref();
        let line = position.filter(|position| *position.file == source.name).map(|position| position.line);
        let headline = diagnostic.headline();
        let fits = |expected: &Expectation| {
            expected.severity == diagnostic.severity && expected.line == line && headline.contains(expected.text)
        };
        match unmet.iter().position(fits) {
            Some(index) => drop(unmet.remove(index)),
            None => {
                let location = position.cloned().map(Location::from).unwrap_or_default();
                errors.extend(error!("unexpected {}: {headline}", diagnostic.severity).at(&location).0);
            }
        }
    }
    for Expectation { severity, text, written_at, .. } in unmet {
        errors.extend(error!("expected {severity} \"{text}\" was not produced").at(&written_at).0);
    }
    Ok(errors)
}

/// The column, the severity and the remaining text of the expectation in a line's comment.
fn find_mark(line: &str) -> Option<(usize, Severity, &str)> {
    let comment = line.find("//")?;
    line.match_indices(MARK).filter(|(at, _)| *at > comment).find_map(|(at, _)| {
        let after = |severity: &Severity| line[at + MARK.len()..].strip_prefix(&severity.to_string());
        SEVERITIES.iter().find_map(|severity| Some((at + 1, *severity, after(severity)?)))
    })
}

fn expectations(source: &Source) -> Result<Vec<Expectation<'_>>> {
    let marks: Vec<_> = source.text.lines().map(find_mark).collect();
    let unmarked = |line: &usize| marks[line - 1].is_none();
    let mut found = Vec::new();
    for (line, mark) in (1..).zip(&marks) {
        let Some((column, severity, rest)) = *mark else { continue };
        let written_at = Position { file: source.name.as_str().into(), line, column }.into();
        let parse = || {
            ensure!(!rest.starts_with("-re"), "regular expressions are not supported; give a part of the message");
            let parts = rest.split_once("{{").and_then(|(target, rest)| Some((target, rest.rsplit_once("}}")?.0)));
            let Some((target, text)) = parts else { bail!("expected the message between '{{{{' and '}}}}'") };
            let target = match target.trim() {
                "" => Some(line),
                "@unknown" => return Ok((None, text)),
                "@above" => (1..line).rev().find(unmarked),
                "@below" => (line..=marks.len()).find(unmarked),
                offset if offset.starts_with("@+") || offset.starts_with("@-") => {
                    offset[1..].parse().ok().and_then(|offset| line.checked_add_signed(offset))
                }
                other => bail!("expected @+N, @-N, @above, @below or @unknown, found '{other}'"),
            };
            ensure!(target.is_some(), "this expectation points at no line");
            Ok((target, text))
        };
        let (line, text) = parse().map_err(|error: gaia_dialects::Error| error.at(&written_at))?;
        found.push(Expectation { severity, line, text, written_at });
    }
    Ok(found)
}
