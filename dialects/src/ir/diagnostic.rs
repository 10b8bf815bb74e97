//! Errors, warnings and notes, and how they are shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

use super::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Remark,
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
            Self::Note => "note",
        })
    }
}

/// The class of an error, for scripts. The names are gaia-ml's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    CompileError,
    /// A file that cannot be read or written, or that is not what it should be.
    CompileException,
    UnsupportedOp,
    LoopLowering,
    ScheduleIllegal,
    TargetImpossible,
    AieLowering,
    MemoryFit,
    ResourceFit,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::CompileError => "GAIA-COMPILE-ERROR",
            Self::CompileException => "GAIA-COMPILE-EXCEPTION",
            Self::UnsupportedOp => "GAIA-UNSUPPORTED-OP",
            Self::LoopLowering => "GAIA-LOOP-LOWERING",
            Self::ScheduleIllegal => "GAIA-SCHEDULE-ILLEGAL",
            Self::TargetImpossible => "GAIA-TARGET-II-IMPOSSIBLE",
            Self::AieLowering => "GAIA-AIE-LOWERING",
            Self::MemoryFit => "GAIA-AIE-MEMORY-FIT",
            Self::ResourceFit => "GAIA-AIE-RESOURCE-FIT",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub location: Location,
    /// A way out.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let (code, location) = (Code::CompileError, Location::default());
        Self { severity, code, message: message.into(), location, help: None }
    }

    pub fn at(self, location: &Location) -> Self {
        Self { location: location.clone(), ..self }
    }

    /// The message, after the ONNX nodes that it concerns.
    pub fn headline(&self) -> String {
        let names = self.location.names.iter().map(|name| format!("'{}'", name.escape_debug())).join(", ");
        if names.is_empty() { self.message.clone() } else { format!("node {names}: {}", self.message) }
    }

    /// As `Display`, but quoting the line with a caret. `source` is the text of the file that it points into.
    pub fn render(&self, source: &str) -> String {
        let quoted = self.location.position.as_ref().and_then(|position| {
            let line = source.lines().nth(position.line.checked_sub(1)?)?;
            let start = position.column.checked_sub(1)?;
            let width = line.get(start..)?.chars().next().map_or(0, char::len_utf8);
            let caret = AnnotationKind::Primary.span(start..start + width);
            let snippet = Snippet::source(line).line_start(position.line).annotation(caret);
            Some(Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]))
        });
        quoted.map_or_else(|| self.to_string(), |quoted| format!("{self}\n{quoted}"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.location.position {
            write!(f, "{position}: ")?;
        }
        write!(f, "{}: {}", self.severity, self.headline())?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// One or more diagnostics that stopped the work. Make one with [`error!`](crate::error).
#[derive(Clone, Debug)]
pub struct Error(pub Vec<Diagnostic>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(vec![Diagnostic::new(Severity::Error, message)])
    }

    fn each(mut self, change: impl FnMut(&mut Diagnostic)) -> Self {
        self.0.iter_mut().for_each(change);
        self
    }

    /// Locates the diagnostics that have no location yet.
    pub fn at(self, location: &Location) -> Self {
        self.each(|diagnostic| {
            if diagnostic.location.is_unknown() {
                diagnostic.location = location.clone();
            }
        })
    }

    /// Classifies the diagnostics that have no class yet.
    pub fn code(self, code: Code) -> Self {
        self.each(|diagnostic| {
            if diagnostic.code == Code::CompileError {
                diagnostic.code = code;
            }
        })
    }

    pub fn help(self, help: impl fmt::Display) -> Self {
        self.each(|diagnostic| diagnostic.help = Some(help.to_string()))
    }

    /// Puts `context: ` before each message.
    pub fn context(self, context: impl fmt::Display) -> Self {
        self.each(|diagnostic| diagnostic.message = format!("{context}: {}", diagnostic.message))
    }

    /// The messages alone, on one line.
    pub fn message(&self) -> String {
        self.0.iter().map(|diagnostic| &diagnostic.message).join("; ")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format("\n"))
    }
}

impl std::error::Error for Error {}

/// An [`Error`] with a formatted message.
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::Error::new(format!($($message)+)) };
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::error!($($message)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::bail!($($message)+);
        }
    };
}
