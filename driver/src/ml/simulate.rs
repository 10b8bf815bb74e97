//! `gaia_ml simulate`: runs a project's C++ on the host emulation, and compares it with the golden outputs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, error};
use serde::Serialize;

use super::failure::{During, Failure};
use super::print;
use crate::emulation::{Emulation, Mode, RESULTS};
use crate::ir_file::show_diagnostics;
use crate::project::{Difference, Leeway, Tolerance, not_negative};
use crate::rows::{Columns, Reader, Spool};

#[derive(clap::Args)]
pub struct SimulateFlags {
    /// A project that GAIA or gaia-ml generated
    project: PathBuf,
    /// Run these events, one a row, instead of the test vectors
    #[arg(long, visible_alias = "input-data", value_name = "CSV")]
    data_file: Option<PathBuf>,
    /// The outputs to expect, one event a row, instead of the project's golden outputs
    #[arg(long, value_name = "CSV")]
    golden_file: Option<PathBuf>,
    /// A value may be off by T times its own size, plus T times the golden outputs' root mean square
    #[arg(long, value_name = "T", value_parser = not_negative)]
    tolerance: Option<f64>,
    #[command(flatten)]
    mode: Mode,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    generator: &'static str,
    /// Absent if there was nothing to compare with.
    passed: Option<bool>,
    /// These two are absent if the C++ gave no results.
    events: Option<usize>,
    output: Option<String>,
    #[serde(flatten)]
    difference: Option<Difference>,
    message: Option<String>,
}

pub fn simulate(flags: &SimulateFlags) -> Result<ExitCode, Failure> {
    let emulation = Emulation::open(&flags.project).during("project")?;
    let rows = |path: &Option<PathBuf>, columns: Columns| {
        path.as_deref().map(|path| read(path, &columns, flags)).transpose().during("data")
    };
    let events = rows(&flags.data_file, emulation.input_columns())?;
    let expected = match rows(&flags.golden_file, Columns::any(emulation.output_width()).counted())? {
        None if events.is_none() => emulation.golden().during("project")?,
        given => given,
    };
    if let Some((events, expected)) = events.as_ref().zip(expected.as_ref()).filter(|(a, b)| a.len() != b.len()) {
        let refusal = error!("the data file has {} events, and the golden file {}", events.len(), expected.len());
        return Err(refusal.code(Code::CompileException)).during("data");
    }
    if flags.tolerance.is_some() && expected.is_none() {
        return Err(error!("--tolerance has no golden outputs to apply to").help("give --golden-file"))
            .during("options");
    }

    let generator = if emulation.is_foreign() { "gaia-ml" } else { "gaia" };
    let mut report = Report { generator, passed: None, events: None, output: None, difference: None, message: None };
    match emulation.run(events.as_ref(), flags.mode).during("simulate")? {
        Err(message) => report.message = Some(message),
        Ok(results) => {
            report.events = Some(results.len());
            report.output = Some(flags.project.join(RESULTS).to_string_lossy().into_owned());
            if let Some(expected) = &expected {
                report.compare(&results, expected, flags, &emulation).during("simulate")?;
            }
        }
    }
    let failed = report.message.is_some();
    report.passed = (failed || expected.is_some()).then_some(!failed);
    print(&if flags.json { format!("{:#}\n", serde_json::json!(report)) } else { format!("{report}\n") })?;
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn read(path: &Path, columns: &Columns, flags: &SimulateFlags) -> Result<Spool> {
    if path.canonicalize().is_ok_and(|path| flags.project.join(RESULTS).canonicalize().is_ok_and(|own| own == path)) {
        let refusal = error!("{} is the file that this run would replace", path.display());
        return Err(refusal.help("copy it first").code(Code::CompileException));
    }
    let mut reader = Reader::open(path, columns)?;
    let rows = Spool::collect(reader.by_ref())?;
    show_diagnostics(&reader.notes, None);
    Ok(rows)
}

/// With the widths of the parts of a row that are judged apart.
fn leeway(flags: &SimulateFlags, emulation: &Emulation) -> (Leeway, Vec<usize>) {
    let of_rows = |share| (Leeway::of_tensors(share), vec![emulation.output_width()]);
    match (flags.tolerance, &flags.golden_file) {
        (Some(tolerance), _) => of_rows(tolerance),
        (_, None) if emulation.has_exact_golden() => of_rows(0.0),
        // gaia-ml's float kernels take exp from a table, but its golden outputs do not.
        _ if emulation.is_foreign() => of_rows(Tolerance::FILE),
        (_, None) => (Leeway::of_project(&emulation.manifest()), emulation.output_widths()),
        _ => (Leeway::of_file(), emulation.output_widths()),
    }
}

impl Report {
    fn compare(
        &mut self,
        results: &Spool,
        expected: &Spool,
        flags: &SimulateFlags,
        emulation: &Emulation,
    ) -> Result<()> {
        if results.len() == expected.len() {
            let (leeway, widths) = leeway(flags, emulation);
            let difference = Difference::within(results, expected, &widths, &leeway)?;
            self.message = difference.first_mismatch("the golden file");
            self.difference = Some(difference);
        } else {
            self.message = Some(format!("the golden outputs are of {} events", expected.len()));
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Simulation {}", self.passed.map_or("ran", |passed| if passed { "passed" } else { "FAILED" }))?;
        self.events.iter().try_for_each(|events| write!(f, " on {events} events"))?;
        if let Some(difference) = &self.difference {
            write!(f, ": the C++ differs from the golden outputs by {difference}")?;
        } else if self.passed.is_none() {
            write!(f, ", with no golden outputs to compare them with")?;
        }
        self.message.iter().try_for_each(|message| write!(f, "\n{message}"))?;
        self.output.iter().try_for_each(|output| write!(f, "\nResults: {output}"))
    }
}
