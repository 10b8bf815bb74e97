//! The user's own expected outputs, in a file beside the data file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gaia_dialects::ir::{Diagnostic, Elem, Module, Severity};
use gaia_dialects::rows::{Columns, Reader, Spool};
use gaia_dialects::{Result, ensure};
use itertools::Itertools;

use super::{Difference, EventFlags, Events};

/// Wider than the tolerance against the interpreter: another runtime made the file, and it may have been rounded.
pub const TOLERANCE: f64 = 1e-3;

pub struct GoldenFile {
    /// Without its folder, so that a project is the same wherever its data lie.
    pub name: String,
    pub rows: Arc<Spool>,
    /// Whether the project must reproduce it. A quantised model is not expected to.
    pub is_binding: bool,
}

impl Events {
    /// Looks for the golden file of these events. `module` is the model at stage `math`.
    pub fn find_golden_file(&mut self, flags: &EventFlags, module: &Module) -> Result<()> {
        let Some(path) = flags.data_file.as_deref().and_then(|data| candidates(data).find(|path| path.is_file()))
        else {
            return Ok(());
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        let rows = match self.read_golden(&path, flags.simulation_events.is_some()) {
            Ok(rows) => rows,
            // Only its name ties it to this model.
            Err(error) => {
                let message = format!("the golden file is not used: {}", error.message());
                self.notes.push(Diagnostic::new(Severity::Warning, message));
                return Ok(());
            }
        };
        let is_binding = computes_in_floats(module)?;
        let difference = Difference::between(&self.interpreted, &rows, TOLERANCE)?;
        let largest = format!("the interpreter differs from {name} by at most {:.1e}", difference.max_absolute_error);
        self.notes.push(match difference.first_mismatch(&name) {
            _ if !is_binding => Diagnostic::new(
                Severity::Note,
                format!("{largest}; the model is quantised, so the golden outputs are the interpreter's"),
            ),
            Some(mismatch) => Diagnostic {
                help: Some(format!("if {name} belongs to another model, rename it")),
                ..Diagnostic::new(Severity::Warning, format!("the interpreter's {mismatch}"))
            },
            None => Diagnostic::new(Severity::Note, largest),
        });
        self.golden_file = Some(GoldenFile { name, rows: rows.into(), is_binding });
        Ok(())
    }

    fn read_golden(&mut self, path: &Path, may_have_more: bool) -> Result<Spool> {
        let mut reader = Reader::open(path, &Columns::any(self.interpreted.width()))?;
        let events = self.inputs.len();
        let rows = Spool::collect(reader.by_ref().take(events))?;
        let found =
            rows.len() + if may_have_more { 0 } else { reader.by_ref().process_results(|rest| rest.count())? };
        ensure!(found == events, "{} has {found} rows, for {events} events", path.display());
        self.notes.extend(reader.notes.into_iter().filter(|note| note.severity == Severity::Warning));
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

fn computes_in_floats(module: &Module) -> Result<bool> {
    let ops = module.model()?.regions.iter().flat_map(|body| &body.ops);
    Ok(ops.flat_map(|op| &op.results).all(|result| matches!(result.ty().elem(), Elem::F32 | Elem::I1)))
}
