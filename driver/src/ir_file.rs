//! Reads IR from a file or standard input, and writes results and diagnostics.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use gaia_dialects::ir::{self, Code, Diagnostic, Module};
use gaia_dialects::{Result, error};

use crate::{mlir, progress};

/// The path that stands for standard input or output.
pub const STANDARD: &str = "-";

const MAX_FILE_BYTES: u64 = 1 << 30;

/// A file of IR, as text.
pub struct Source {
    /// What diagnostics call it.
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads text, or MLIR bytecode.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == STANDARD {
            ("<stdin>".to_owned(), read_bounded(io::stdin(), 0))
        } else {
            (path.display().to_string(), read_file(path))
        };
        let source = match bytes {
            Err(cause) => Err(error!("{cause}")),
            Ok(bytes) if mlir::is_bytecode(&bytes) => {
                mlir::read_bytecode(&bytes).map(|text| Self { name: format!("<{name} as text>"), text })
            }
            Ok(bytes) => String::from_utf8(bytes).map(|text| Self { name: name.clone(), text }).map_err(|_| {
                error!("it is neither text nor MLIR bytecode").help("gaia-translate --import-onnx reads ONNX files")
            }),
        };
        source.map_err(|error| error.context(format_args!("cannot read {name}")).code(Code::CompileException))
    }

    /// The module, not yet verified.
    pub fn parse(&self) -> Result<Module> {
        ir::parse(&self.name, &self.text)
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    read_bounded(&file, file.metadata()?.len())
}

/// `size` is 0 for a stream, which shows its length only as it is read.
fn read_bounded(source: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size >= MAX_FILE_BYTES || source.take(MAX_FILE_BYTES).read_to_end(&mut bytes)? as u64 == MAX_FILE_BYTES {
        return Err(io::Error::other("a file of IR cannot be 1 GiB or larger"));
    }
    Ok(bytes)
}

/// Shows diagnostics on standard error, each with the line that it points at, in `source` or in another file.
pub fn show_diagnostics(diagnostics: &[Diagnostic], source: Option<&Source>) {
    for diagnostic in diagnostics {
        let file = diagnostic.location.position.as_ref().map_or("", |position| &position.file);
        let rendered = match source {
            Some(source) if source.name == file => diagnostic.render(&source.text),
            // Only a regular file: a pipe has been drained, and a device may never end.
            _ if Path::new(file).is_file() => {
                diagnostic.render(&String::from_utf8_lossy(&read_file(Path::new(file)).unwrap_or_default()))
            }
            _ => diagnostic.to_string(),
        };
        show(format_args!("{rendered}\n"));
    }
}

/// As `eprint!`, but a closed standard error is no reason to stop.
pub fn show(text: impl Display) {
    progress::suspend(|| drop(io::stderr().write_all(text.to_string().as_bytes())));
}

/// Writes a file whole or not at all, or writes to standard output, whose reader may leave early.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let (name, written) = if path == STANDARD {
        let mut out = io::stdout().lock();
        ("standard output".to_owned(), out.write_all(bytes).and_then(|()| out.flush()))
    } else {
        (path.display().to_string(), replace(path, bytes))
    };
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!("cannot write {name}: {}", cause.kind()).code(Code::CompileException))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe, such as /dev/null, would destroy it.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let create = |draft: &Path| fs::File::create_new(draft);
    let mut draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create)?;
    draft.write_all(bytes)?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    // Else a power cut could leave the new name with no content.
    draft.as_file().sync_data()?;
    draft.persist(target)?;
    Ok(())
}
