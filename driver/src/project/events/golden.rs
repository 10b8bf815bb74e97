//! The user's own expected outputs, in a file beside the data file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::rows::{Columns, Reader, Spool};
use gaia_dialects::ir::{Diagnostic, Module, Op, Severity};
use gaia_dialects::{Result, ensure};
use gaia_passes::quantize::Accuracy;
use itertools::Itertools;

use crate::project::{Difference, EventFlags, Events, Leeway, output_widths, worst_output};

pub struct GoldenFile {
    /// Without its folder, so that a project is the same wherever its data lie.
    pub name: String,
    /// Or why they cannot be used.
    pub rows: Result<Arc<Spool>, String>,
    /// Whether they are the project's golden outputs. A quantised model only comes near them.
    pub is_adopted: bool,
}

impl Events {
    /// Looks for the golden file of these events. `module` is the model at stage `math`.
    pub fn find_golden_file(&mut self, flags: &EventFlags, module: &Module) -> Result<()> {
        let Some(path) = flags.data_file.as_deref().and_then(|data| candidates(data).find(|path| path.is_file()))
        else {
            return Ok(());
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        let (function, accuracy) = (module.model()?, Accuracy::of(module)?);
        let rows = self.read_golden(&path, function, flags.simulation_events.is_some()).map_err(|it| it.message());
        let (fault, remark) = match (&rows, &accuracy) {
            (Err(cause), _) => (Some(format!("the golden file is not used: {cause}")), String::new()),
            (Ok(rows), None) => {
                let found = Difference::within(&self.interpreted, rows, &output_widths(function), &Leeway::of_file())?;
                let remark = format!("the interpreter differs from {name} by at most {:.1e}", found.max_absolute_error);
                (found.first_mismatch(&name).map(|mismatch| format!("the interpreter's {mismatch}")), remark)
            }
            (Ok(rows), Some(accuracy)) => {
                let worst = worst_output(&self.interpreted, rows, function)?;
                let remark = format!(
                    "the model is quantised, so the golden outputs are the interpreter's; their relative RMS error \
                     against {name} is at most {:.2e}",
                    worst.error
                );
                (worst.beyond(accuracy.max_error).map(|fault| format!("against {name}, {fault}")), remark)
            }
        };
        // Only its name ties the file to this model, so it takes --verify to make a fault of it.
        self.notes.push(fault.map_or(Diagnostic::new(Severity::Note, remark), |fault| Diagnostic {
            help: Some(format!("if {name} belongs to another model, rename it")),
            ..Diagnostic::new(Severity::Warning, fault)
        }));
        self.golden_file = Some(GoldenFile { name, rows: rows.map(Arc::new), is_adopted: accuracy.is_none() });
        Ok(())
    }

    fn read_golden(&self, path: &Path, function: &Op, may_have_more: bool) -> Result<Spool> {
        let mut reader = Reader::open(path, &Columns::of_outputs(function)?)?;
        let events = self.inputs.len();
        let rows = Spool::collect(reader.by_ref().take(events))?;
        let found =
            rows.len() + if may_have_more { 0 } else { reader.by_ref().process_results(|rest| rest.count())? };
        ensure!(found == events, "{} has {found} rows, for {events} events", path.display());
        Ok(rows)
    }
}

/// `X_input.csv` pairs with `X_output.csv`, and any `STEM.csv` with `STEM_output.csv`. Either may be `.npy`.
fn candidates(data: &Path) -> impl Iterator<Item = PathBuf> {
    let stem = data.file_stem().unwrap_or_default().to_string_lossy();
    let stems = stem.strip_suffix("_input").into_iter().chain([&*stem]).map(str::to_owned).collect_vec();
    let own = data.extension().map(|extension| extension.to_string_lossy().into_owned());
    let extensions = own.into_iter().chain(["csv", "npy"].map(str::to_owned));
    let names = stems.into_iter().cartesian_product(extensions);
    names.map(|(stem, extension)| data.with_file_name(format!("{stem}_output.{extension}")))
}
